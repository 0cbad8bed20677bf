"""Running the current model over videos."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QCheckBox, QSpinBox, QWidget

from poselet_studio.shell.tracks.editing import forget_steps
from poselet_studio.state.jobs import Cancelled, Job
from poselet_studio.state.navigation import Place
from poselet_studio.state.proposals import category_for
from poselet_studio.state.session import Session
from poselet_studio.state.track_files import frames_of, path_for, remove_if_damaged
from poselet_studio.state.tracks import WORKSPACE
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import button, confirm, label, row
from poselet_studio.widgets.dialogs import Dialog
from poselet_studio.widgets.model_chooser import ModelChooser
from poselets._utils import PoseletsError, UnreadablePhoto
from poselets.labels import Edit
from poselets.media import VideoFrame
from poselets.models import ModelCategory
from poselets.models.poselet import Detector
from poselets.project import PhotoStatus, Project, is_empty
from poselets.tracking import MAX_COUNT, TrackFile, back_up_tracks, track_source, track_video, video_labels

Result = TypeVar("Result")
_LOOK_MS = 1000  # between looks at a growing file, and longer for a long one
_STEADY_FRAMES = 5
LOST = "Your labelled frames are kept. Your edits of the tracks are not, but Tracks > Restore Tracks brings them back."


def track(session: Session, window: QWidget) -> None:
    TrackDialog(window, session).open()


class TrackDialog(Dialog):
    def __init__(self, window: QWidget, session: Session) -> None:
        super().__init__(window, "Track")
        self._session, self._window, self._name = session, window, session.player.name or ""
        frames = [*map(session.project.status, session.project.videos.get(self._name, {}).values())]
        known = session.tracks.info.count if session.tracks.info else _steady_count(session.project, frames)
        self.exact = QCheckBox("The number of individuals is exactly")
        self.exact.setChecked(bool(known))
        labelled = max((each.objects for each in frames), default=1)
        self.count = QSpinBox(minimum=1, maximum=MAX_COUNT, value=known or labelled)
        self.count.valueChanged.connect(lambda _: self.exact.setChecked(True))
        self.everywhere = QCheckBox(f"Track all {len(session.project.videos):,} videos")
        self.about, self._start = label(wrap=True, lines=3), button("Track", self.accept, primary=True)
        self.arrange(
            label(session.player.title, "title"),
            row(label("Model"), ModelChooser(session.models), None),
            self.about,
            row(self.exact, self.count, None),
            label(
                "Give it if you know it: an individual that hides then keeps its track.", "muted", wrap=True
            ),
            self.everywhere,
            row(None, button("Cancel", self.reject), self._start),
        )
        self.everywhere.setVisible(len(session.project.videos) > 1)
        self.setMinimumWidth(480)
        session.models.changed.connect(self._show_model)
        self._show_model()

    def accept(self) -> None:
        session, detector = self._session, self._session.models.detector
        names = list(session.project.videos) if self.everywhere.isChecked() else [self._name]
        super().accept()
        if detector and session.document.write(session.project.save):
            number = self.count.value() if self.exact.isChecked() else None
            _Run(session, self._window, detector, number).plan(names)

    def _show_model(self) -> None:
        models, tracks = self._session.models, self._session.tracks
        usable = bool(models.model and (models.category or is_empty(self._session.project)))
        advice = "label about 20 frames (Suggest Frames chooses them), and train a model in the Train tab."
        if not models.model:
            text = "Loading the model…"
        elif not usable:
            text = f"This model finds “{models.model.info.category}”, which is no category of this project. "
            text += f"Choose another, or {advice}"
        else:
            text = f"Your labels are kept. This model follows each “{models.model.info.category}”."
            if tracks.info and tracks.length < tracks.info.frames:
                text += f" With the same model and number as before, it goes on from frame {tracks.length:,}."
            elif models.path not in models.trained:
                text += f" To follow anything else, {advice}"
        self.about.setText(text)
        self._start.setEnabled(usable)


def _steady_count(project: Project, frames: list[PhotoStatus]) -> int | None:
    """The number of individuals, if enough complete frames all show the same."""
    counts = [each.objects for each in frames if each.complete and not each.excluded]
    names = {name for each in frames for name in each.individuals}
    steady = len(project.categories) == 1 and len(counts) >= _STEADY_FRAMES and len(set(counts)) == 1
    return counts[0] if steady and len(names) <= counts[0] else None


def write_files(
    session: Session,
    title: str,
    replaced: set[str],
    work: Callable[[Job], Result],
    done: Callable[[Result], object],
) -> None:
    """Run work that writes track files, and show them as they grow. `done` is not called if it is cancelled.

    The work takes a video out of `replaced` once that one's new file is there.
    """
    tracks, project, outcome = session.tracks, session.project, list[Result]()
    at_risk: dict[str, str] = {}  # the identity of each video in `replaced`
    look = QTimer(tracks, interval=_LOOK_MS)

    def show_progress() -> None:
        if session.project is not project:
            job.cancel()
        elif not tracks.is_reading:
            look.setInterval(_LOOK_MS + tracks.length // 20)
            tracks.load()

    def attempt(_: Job) -> None:
        """Its own job is never cancelled, so that `end` is called only when the files are closed."""
        if replaced:
            at_risk.update({name: path_for(project, name).stem for name in replaced})
            back_up_tracks(project.path, thin_out=False)
        with suppress(Cancelled):
            outcome.append(work(job))

    def end(error: Exception | None) -> None:
        look.deleteLater()
        look.stop()
        session.jobs.finish(job)
        tracks.replacing = set()
        tracks.set_option("run", None)
        tracks.load()
        if session.project is project:
            forget_steps(session, {at_risk[name] for name in at_risk.keys() - replaced})
            if error:
                session.messages.alert(str(error))
            elif outcome:
                done(outcome[0])
            else:
                session.messages.notify("Stopped. What was done is kept")

    if session.player.name in replaced:
        tracks.close()
    tracks.replacing, job = replaced, session.jobs.track(title)
    tracks.set_option("run", job)
    session.jobs.run(attempt, end, failed=end)
    if session.navigation.workspace != WORKSPACE:
        session.navigation.jump(Place(WORKSPACE))
    look.timeout.connect(show_progress)
    look.start()


def add_category(session: Session, finder: ModelCategory) -> None:
    """If the project lacks it, since the poses could not become labels."""
    known, category = session.project.categories, category_for(session.project, finder)
    if category not in known:
        after = (*(each for each in known if each.id != category.id), category)
        session.document.apply(Edit(f"add the category {category.name}", categories=(known, after)))


class _Existing(NamedTuple):
    same: bool  # whether the same model and count made them
    finished: bool


class _Run:
    def __init__(self, session: Session, window: QWidget, detector: Detector, number: int | None) -> None:
        self._session, self._window, self._detector, self._count = session, window, detector, number
        self._project: Project = session.project

    def plan(self, names: list[str]) -> None:
        def look(job: Job) -> dict[str, _Existing | None]:
            return {name: self._existing(name, job) for name in names}

        self._session.jobs.run(look, self._ask, key=_Run, title="Reading the videos")

    def _existing(self, name: str, job: Job) -> _Existing | None:
        try:
            video = VideoFrame(self._project.root / name, 0).video(job.report)
            if not (path := path_for(self._project, name)).exists():
                return None
            with TrackFile(path) as file:
                source = track_source(video, self._detector, self._count)
                return _Existing(file.info.source == source, len(file) == len(video))
        except UnreadablePhoto:
            return None  # tracking it says what is wrong
        except PoseletsError:
            return _Existing(False, False)

    def _ask(self, found: dict[str, _Existing | None]) -> None:
        """Finished videos are passed over, unless they are all that was asked for."""
        session, wanted = self._session, [name for name, old in found.items() if old != (True, True)]
        replaced = (
            {name for name in wanted if (old := found[name]) and not old.same} if wanted else set(found)
        )
        which = Path(*replaced).name if len(replaced) == 1 else count(len(replaced), "video")
        why = "They were not made with this model and number." if wanted else "Tracking has already finished."
        if session.project is not self._project or session.tracks.run:
            return
        if not replaced or confirm(
            self._window, f"Replace the tracks of {which}? {why}\n\n{LOST}", "Replace"
        ):
            names = wanted or list(found)
            add_category(session, self._detector.model.info)
            write_files(
                session, "Tracking", replaced, lambda job: self._track(names, replaced, job), self._tell
            )

    def _track(self, names: list[str], replaced: set[str], job: Job) -> tuple[int, list[str]]:
        """Gives the number of videos that were tracked, and what went wrong."""
        finished, problems = 0, []
        for name in names:
            try:
                problems.append(self._track_one(name, replaced, job))
                finished += 1
            except (PoseletsError, OSError) as error:
                problems.append(str(error) if name in str(error) else f"{name}: {error}")
        return finished, [each for each in problems if each]

    def _track_one(self, name: str, replaced: set[str], job: Job) -> str:
        project, model, video = self._project, self._detector.model.info, self._project.root / name

        def progress(done: int, total: int) -> None:
            replaced.discard(name)
            job.report(done, total, f"{video.name}, frame {done:,}")

        job.check()
        path, labels = path_for(project, name), video_labels(frames_of(project, name), video, model)
        if not (resume := name not in replaced):
            remove_if_damaged(path)
        with track_video(
            video, path, self._detector, count=self._count, labels=labels, resume=resume, progress=progress
        ) as file:
            nothing = f"No “{model.category}” was found in {name}. Is it the right model?"
            return file.info.problem or ("" if file.tracks_in() else nothing)

    def _tell(self, outcome: tuple[int, list[str]]) -> None:
        (finished, problems), messages = outcome, self._session.messages
        if problems:
            messages.alert("\n".join(problems))
        if finished:
            messages.notify(f"Tracked {count(finished, 'video')}. Press / for the next suspect frame.")
