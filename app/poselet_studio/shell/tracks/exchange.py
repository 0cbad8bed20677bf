"""Exporting tracks, and importing another tool's predictions."""

from pathlib import Path

from PySide6.QtWidgets import QCheckBox, QFileDialog, QRadioButton, QSpinBox, QWidget

from poselet_studio.shell.tracks.running import LOST, add_category, write_files
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.track_files import open_tracks, path_for, remove_if_damaged
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import confirm, label, row
from poselet_studio.widgets.dialogs import Dialog, choose_save_file
from poselets._utils import UnreadablePhoto
from poselets.formats import unique_names
from poselets.project import Project
from poselets.tracking import TRACK_PATTERNS, TrackInfo, draw_tracks, import_tracks, tracks_path, write_tracks

_FORMATS = {".csv": "DeepLabCut table", ".h5": "SLEAP analysis file", ".mp4": "Video with the poses drawn"}


def export(session: Session, window: QWidget) -> None:
    ExportTracksDialog(window, session).open()


def import_predictions(session: Session, window: QWidget) -> None:
    """As the tracks of the video that is being shown."""
    project, name, video = session.project, session.player.name or "", session.player.video
    video_title = session.player.title
    kinds = f"SLEAP, DeepLabCut and CVAT files ({' '.join(TRACK_PATTERNS)});;All files (*)"
    chosen, _ = QFileDialog.getOpenFileName(
        window, f"Import Predictions for {video_title}", str(project.root), kinds
    )
    if not (chosen and video and session.document.write(project.save)):
        return
    path, replaced, categories = tracks_path(project.path, video.identity), {name}, project.categories
    if path.exists() and not confirm(window, f"Replace the tracks of {video_title}?\n\n{LOST}", "Replace"):
        return

    def work(job: Job) -> TrackInfo:
        remove_if_damaged(path)
        with import_tracks(Path(chosen), path, video.path, job.report, categories=categories) as file:
            replaced.clear()
            return file.info

    def done(info: TrackInfo) -> None:
        add_category(session, info)
        session.messages.notify(
            f"Imported {count(len(info.names), 'track')}. Press / for the next suspect frame."
        )
        if info.problem:
            session.messages.alert(info.problem, error=False)

    write_files(session, f"Importing {Path(chosen).name}", replaced, work, done)


class ExportTracksDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Export Tracks")
        self._session, self._name, tracks = session, session.player.name or "", session.tracks
        self.formats = {suffix: QRadioButton(f"{title} ({suffix})") for suffix, title in _FORMATS.items()}
        self.formats[".csv"].setChecked(True)
        self.smooth, self.radius = QCheckBox("Smooth over"), QSpinBox(minimum=1, maximum=100, value=2)
        self.radius.valueChanged.connect(lambda _: self.smooth.setChecked(True))
        self.everywhere = QCheckBox("Export every video that has tracks, into a folder")
        about = "Your labels take the place of the poses that they correct. The project keeps the unsmoothed values."
        if tracks.info and tracks.length < tracks.info.frames:
            about += f" Only the first {tracks.length:,} of {tracks.info.frames:,} frames are tracked."
        self.arrange(
            label(session.player.title, "title"),
            *self.formats.values(),
            row(self.smooth, self.radius, label("frames each way"), None),
            self.everywhere,
            label(about, "muted", wrap=True),
            self.footer("Export…"),
        )
        self.everywhere.setVisible(len(session.project.videos) > 1)
        self.setMinimumWidth(440)

    def accept(self) -> None:
        session, project = self._session, self._session.project
        suffix = next(suffix for suffix, each in self.formats.items() if each.isChecked())
        radius, several = self.radius.value() * self.smooth.isChecked(), self.everywhere.isChecked()

        def work(job: Job) -> str:
            written = [path for name, path in targets.items() if _write(project, name, path, radius, job)]
            left = f" {count(len(targets) - len(written), 'video')} had no tracks, or could not be read."
            where = f"{count(len(written), 'file')} to {next(iter(targets.values())).parent}"
            return f"Wrote {written[0] if len(targets) == len(written) == 1 else where}." + left * (
                len(written) < len(targets)
            )

        if not (targets := self._ask_folder(suffix) if several else self._ask_file(suffix)):
            return
        super().accept()
        videos = {(project.root / name).resolve() for name in project.videos}
        if taken := [each for each in targets.values() if each.resolve() in videos]:
            session.messages.alert(
                f"{taken[0].name} is one of the project's videos. Export under another name."
            )
        else:
            session.jobs.run(work, session.messages.notify, title="Exporting tracks")

    def _ask_file(self, suffix: str) -> dict[str, Path]:
        suggested = self._session.project.path.parent / f"{Path(self._name).stem}-tracks{suffix}"
        path = choose_save_file(self, "Export Tracks", suggested, {suffix: _FORMATS[suffix]})
        return {self._name: path} if path else {}

    def _ask_folder(self, suffix: str) -> dict[str, Path]:
        project, targets = self._session.project, dict[str, Path]()
        if folder := QFileDialog.getExistingDirectory(self, "Export Tracks", str(project.path.parent)):
            unique = unique_names(Path(each).name for each in project.videos)
            files = (Path(folder, f"{Path(each).stem}-tracks{suffix}") for each in unique)
            targets = dict(zip(project.videos, files, strict=True))
        return self._unless_refused(targets)

    def _unless_refused(self, targets: dict[str, Path]) -> dict[str, Path]:
        there = [each.name for each in targets.values() if each.exists()]
        others = f" and {count(len(there) - 1, 'other file')}" if there[1:] else ""
        return targets if not there or confirm(self, f"Replace {there[0]}{others}?", "Replace") else {}


def _write(project: Project, name: str, path: Path, radius: int, job: Job) -> bool:
    """False if the video has no tracks."""
    try:
        if not path_for(project, name).exists():
            return False
    except UnreadablePhoto:
        return False
    with open_tracks(project, name) as file:
        file.detach()  # the user may go on proofreading
        if path.suffix.lower() == ".mp4":
            individuals = project.individuals(file.names)
            draw_tracks(
                file, project.root / name, path, radius, job.report, [*map(individuals.index, file.names)]
            )
        else:
            write_tracks(file, path, radius, job.report)
    return True
