"""Opening projects, and remembering them."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypedDict

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from poselet_studio.shell.mirror_pairs import MirrorPairsDialog, describe_pairs
from poselet_studio.state import preferences
from poselet_studio.state.jobs import Job
from poselet_studio.state.paths import is_installed
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import confirm, literal
from poselets._utils import PHOTO_SUFFIXES, SAMPLE_DATA, PoseletsError, is_video, photo_name, split_name
from poselets.formats import (
    SourceUpdate,
    datasets_in,
    find_update,
    is_dataset,
    open_project,
    project_file,
    read_dataset,
    store_record,
)
from poselets.project import (
    SUFFIX,
    Backup,
    DamagedProject,
    Project,
    StoreError,
    add_videos,
    latest_sound_backup,
    recover,
)

SAMPLE = SAMPLE_DATA / "photos"
_RECENT = 12
_CHECK_PAUSE = 10  # times the last check's duration, so that a huge source is not read over and over


class RecentProject(TypedDict):
    path: str  # what was opened
    title: str
    photo: str | None  # the name of the last one shown
    workspace: str


def recent() -> list[RecentProject]:
    """Newest first."""
    return preferences.get("recent", [])


class Opener(QObject):
    opened = Signal(str)  # the workspace that the project was last in, or ""
    failed = Signal()
    import_wanted = Signal(object)  # the path

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window
        self.source: Path | None = None  # what was opened
        self._next_check = 0.0
        self._remember_soon = QTimer(self, singleShot=True, interval=2000)
        self._remember_soon.timeout.connect(self.remember)
        session.current.photo_changed.connect(self._remember_soon.start)
        session.document.damaged.connect(lambda error: self.source and self._show_error(self.source, error))

    def open(self, path: Path, message: str = "") -> None:
        """`message` is shown in the status bar once it is open."""
        path, photo = path.resolve(), None
        if path.suffix.lower() in PHOTO_SUFFIXES and path.is_file():
            path, photo = path.parent, path.name
        kept_at = self._kept_at(path)
        self._session.jobs.run(
            # `Maintenance` looks for damage once the project is showing, before it makes a backup.
            lambda job: open_project(path, kept_at, job.report, check=False),
            partial(self._finish_opening, path, photo, message),
            key="open",
            title=f"Opening {path.name}",
            failed=partial(self._fail, path),
            on_cancel=self.failed.emit,
        )

    def remember(self) -> None:
        """Note where the user is, for next time."""
        session = self._session
        if self.source:
            photo = session.current.photo.name if session.current.photo else None
            path, title, workspace = str(self.source), session.project.title, session.navigation.workspace
            entry = RecentProject(path=path, title=title, photo=photo, workspace=workspace)
            others = [each for each in recent() if each["path"] != path]
            preferences.put("recent", [entry, *others][:_RECENT])

    def check_source(self) -> None:
        """Tell the user if the data set that the project was made from has changed."""
        session, project = self._session, self._session.project
        if not self.source or is_installed(self.source):
            return

        def look(job: Job) -> SourceUpdate | None:
            self._next_check, started = math.inf, time.monotonic()
            try:
                return find_update(project, lambda done, total: job.check())
            finally:
                self._next_check = started + _CHECK_PAUSE * (time.monotonic() - started)

        def failed(error: Exception) -> None:
            if project is not session.project:
                return
            if isinstance(error, DamagedProject):  # the comparison reads the project too
                session.document.report(error, str(error))
            else:
                session.messages.alert(
                    f"The data set that {project.path.name} was made from cannot be read: {error}"
                )

        session.jobs.run(look, self._offer_update, key="source", failed=failed)

    def returned(self) -> None:
        """The user is back from another program, which may have changed the source."""
        if time.monotonic() > self._next_check:
            self.check_source()

    def close(self) -> None:
        self.remember()
        self._remember_soon.stop()

    def _kept_at(self, path: Path) -> Path | None:
        if is_installed(path):
            return (
                preferences.data_folder() / f"{'Sample' if path == SAMPLE.resolve() else path.stem}{SUFFIX}"
            )
        elsewhere = preferences.get("kept_elsewhere", {}).get(str(path))
        return Path(elsewhere) if elsewhere and Path(elsewhere).exists() else None

    def _finish_opening(self, path: Path, photo: str | None, message: str, project: Project) -> None:
        self.remember()
        self.source = path
        if is_installed(path) and not is_installed(project.root):  # it was made by another install
            project.set_root(
                read_dataset(path).root if is_dataset(path) else path.parent if is_video(path) else path
            )
        last = next((each for each in recent() if each["path"] == str(path)), None)
        wanted = photo or (last["photo"] if last else None)
        video, number = split_name(wanted or "")
        if is_video(path) and video != (opened := photo_name(path, project.root)):
            video, number = opened, 0
            if opened not in project.videos and project.follows_folder:  # it is new in the project's folder
                with suppress(StoreError):
                    add_videos(project, [opened])
        if number is not None and video in project.videos:
            self._session.open(project, project.frame_id(video, number))
        else:
            self._session.open(project, project.find(wanted))
        self.opened.emit(last["workspace"] if last else "")
        self.remember()
        if message:
            self._session.messages.notify(message)
        if is_installed(path):  # nothing had to be assumed of a sample
            return
        if not project.on_disk and not project.follows_folder:
            if not is_video(path):
                self._show_assumptions(project)
        elif not project.on_disk:
            self._session.jobs.run(lambda _: datasets_in(path), partial(self._offer_data_sets, project))
        else:
            self.check_source()

    def _offer_update(self, update: SourceUpdate | None) -> None:
        if not update or update.project is not self._session.project:
            return
        if update.is_empty:  # its files were only touched or copied, so the next check can be quick
            with suppress(StoreError):
                store_record(update.project, update.record())
        else:
            self._session.messages.alert(
                f"{update.notice}. This project does not have those changes yet.",
                ("Import the Changes…", partial(self.import_wanted.emit, update.source[1])),
                error=False,
            )

    def _show_assumptions(self, project: Project) -> None:
        """Say what was assumed of a data set, and offer to correct it."""
        session, texts = self._session, list(project.remarks)
        actions: list[tuple[str, Callable[[], object]]] = []

        def check_pairs() -> None:
            dialog = MirrorPairsDialog(self._window, session)
            dialog.finished.connect(lambda: self._show_assumptions(project))
            dialog.open()

        def mark_unfinished() -> None:
            session.document.mark(
                "reopen all photos", project.names, lambda each: replace(each, complete=frozenset())
            )
            self._show_assumptions(project)

        if project.progress()[0]:
            texts.append("These photos count as complete: training treats anything unlabelled as background.")
            actions.append(("Mark All Unfinished", mark_unfinished))
        if pairs := describe_pairs(project.categories):
            texts.append(pairs)
            actions.append(("Mirror Pairs…", check_pairs))
        if texts:
            session.messages.alert("\n".join(texts), *actions, error=False)

    def _offer_data_sets(self, project: Project, files: list[Path]) -> None:
        if files and project is self._session.project:
            choices = [(literal(f"Open {file.name}"), partial(self.open, file)) for file in files[:4]]
            text = "This folder holds several data sets, so its photos are shown without labels."
            self._session.messages.alert(text, *choices, error=False)

    def _fail(self, path: Path, error: Exception) -> None:
        self.failed.emit()
        self._show_error(path, error)

    def _show_error(self, path: Path, error: Exception) -> None:
        actions = []
        if isinstance(error, DamagedProject):
            file = self._kept_at(path) or project_file(path)
            if backup := latest_sound_backup(file):
                title = f"Restore Backup of {backup.time.astimezone():%d %b, %H:%M}"
                actions.append((title, partial(self._recover, path, file, backup)))
        self._session.messages.alert(str(error), *actions)

    def _recover(self, path: Path, file: Path, backup: Backup) -> None:
        def reopen(damaged: Path) -> None:
            self.open(path, f"Restored the backup. The damaged file is kept as {damaged.name}")

        if self._session.project.path == file:
            self._session.project.close()  # Windows cannot rename an open file
        self._session.jobs.run(lambda _: recover(file, backup), reopen)

    def relocate_project(self, reason: str) -> bool:
        project = self._session.project
        if not confirm(
            self._window, f"{reason}.\n\nThe photos can stay where they are.", "Save Project Elsewhere…"
        ):
            return False
        suggestion = str(Path.home() / f"{project.title}{SUFFIX}")
        chosen, _ = QFileDialog.getSaveFileName(
            self._window,
            "Save Project",
            suggestion,
            f"Projects (*{SUFFIX})",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )
        if not chosen:
            return False
        try:
            project.move_to(Path(chosen if chosen.endswith(SUFFIX) else chosen + SUFFIX))
        except FileExistsError as error:
            return self.relocate_project(f"{error} already exists")
        except PoseletsError as error:
            return self.relocate_project(str(error))
        preferences.put(
            "kept_elsewhere", preferences.get("kept_elsewhere", {}) | {str(self.source): str(project.path)}
        )
        self._session.tracks.close()
        self._session.tracks.load()
        return True
