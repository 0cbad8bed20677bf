"""Opening projects, remembering them, and looking after the one that is open."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from poselet_studio import preferences
from poselet_studio.jobs import Job
from poselet_studio.session import Session
from poselet_studio.shell.mirror_pairs import MirrorPairsDialog, describe_pairs
from poselet_studio.widgets import confirm, count, literal
from poselets.errors import PoseletsError
from poselets.formats import datasets_in, open_project, project_file
from poselets.images import PHOTO_SUFFIXES
from poselets.labels import backups, folder
from poselets.labels.database import Damaged, StoreError
from poselets.labels.project import SUFFIX, Change, Project
from poselets.shipped import SAMPLE_DATA

SAMPLE = SAMPLE_DATA / "photos"
_RECENT = 12
_BACKUP_MS = 10 * 60 * 1000
_SURVEY_DELAY_MS = 300  # lets the first photo come first
_SURVEY_REST = 30  # times its own duration, so that a huge folder is not read over and over


def recent() -> list[dict[str, Any]]:
    """Newest first; each has the `path` that was opened, its `title`, and the last `photo` and `workspace`."""
    return preferences.get("recent", [])


def is_installed(path: Path) -> bool:
    """Whether a path is part of the installed product, which is never written to."""
    return path.resolve().is_relative_to(SAMPLE_DATA.resolve())


def _survey(project: Project, job: Job) -> folder.Survey:
    found = folder.survey(project, job.check)
    with suppress(StoreError):  # the next survey tries again
        folder.keep_fingerprints(project, found)
    return replace(found, fingerprints={})


class Opener(QObject):
    opened = Signal(str)  # the workspace that the project was last in, or ""
    failed = Signal()
    import_wanted = Signal(object)  # the path

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window
        self.source: Path | None = None  # what was opened
        self._survey_started, self._survey_rests_until = 0.0, math.inf
        self._survey_soon = QTimer(self, singleShot=True, interval=_SURVEY_DELAY_MS)
        self._survey_soon.timeout.connect(self.survey)
        self._backups = QTimer(self, interval=_BACKUP_MS)
        self._backups.timeout.connect(self._back_up)
        self._remember_soon = QTimer(self, singleShot=True, interval=2000)
        self._remember_soon.timeout.connect(self.remember)
        session.photo_changed.connect(self._remember_soon.start)
        session.edited.connect(self._edited)
        session.ask_where_to_keep = self._ask_where_to_keep

    def open(self, path: Path) -> None:
        path, photo = path.resolve(), None
        if path.suffix.lower() in PHOTO_SUFFIXES and path.is_file():
            path, photo = path.parent, path.name
        kept_at = self._kept_at(path)
        self._session.jobs.run(
            lambda job: open_project(path, kept_at, job.report),
            partial(self._adopt, path, photo),
            key="open",
            title=f"Opening {path.name}",
            failed=partial(self._explain, path),
            on_cancel=self.failed.emit,
        )

    def remember(self) -> None:
        """Note where the user is, for next time."""
        session = self._session
        if self.source:
            photo = session.photo.name if session.photo else None
            entry = {"path": str(self.source), "title": session.project.title, "photo": photo}
            others = [each for each in recent() if each["path"] != entry["path"]]
            preferences.put("recent", [entry | {"workspace": session.workspace}, *others][:_RECENT])

    def survey(self) -> None:
        """Look for photos that were added, moved or removed."""
        project = self._session.project
        if self._session.is_open:
            self._survey_started, self._survey_rests_until = time.monotonic(), math.inf
            self._session.jobs.run(partial(_survey, project), partial(self._follow, project), key="survey")

    def returned(self) -> None:
        """The user is back from another window, where files may have changed."""
        self._session.catch_up()
        if time.monotonic() > self._survey_rests_until:
            self.survey()

    def close(self) -> None:
        self.remember()
        for timer in (self._survey_soon, self._remember_soon, self._backups):
            timer.stop()

    def _edited(self, change: Change) -> None:
        """Labels that were imported, refitted or brought back by an undo have yet to be held to their files."""
        project = self._session.project
        if any(
            not project.stored_fingerprint(each) and project.status(each).objects
            for each in islice(change.photos - project.missing - project.unfit, 50)
        ):
            self._survey_soon.start()

    def _kept_at(self, path: Path) -> Path | None:
        if is_installed(path):
            return (
                preferences.data_folder() / f"{'Sample' if path == SAMPLE.resolve() else path.stem}{SUFFIX}"
            )
        elsewhere = preferences.get("kept_elsewhere", {}).get(str(path))
        return Path(elsewhere) if elsewhere and Path(elsewhere).exists() else None

    def _adopt(self, path: Path, photo: str | None, project: Project) -> None:
        self.remember()
        self.source = path
        if is_installed(path) and path.is_dir() and project.root != path:  # the product was reinstalled
            project.set_root(path)
        last = next((each for each in recent() if each["path"] == str(path)), {})
        wanted = photo or last.get("photo")
        self._session.set_project(
            project, next((i for i, name in project.names.items() if name == wanted), None)
        )
        self.opened.emit(last.get("workspace", ""))
        self.remember()
        self._survey_soon.start()
        self._backups.start()
        self._back_up()
        if not project.on_disk and not project.follows_folder:
            self._introduce(project)
        elif not project.on_disk:
            self._session.jobs.run(lambda _: datasets_in(path), partial(self._offer_data_sets, project))
        elif path.is_file() and path != project.path and path.stat().st_mtime > project.path.stat().st_mtime:
            text = f"{path.name} has changed since it became {project.path.name}, which is what you see here."
            self._session.alert(
                text, ("Import the Changes…", partial(self.import_wanted.emit, path)), error=False
            )

    def _introduce(self, project: Project) -> None:
        """Say what was assumed of a data set, and offer to correct it."""
        session, texts = self._session, list(project.remarks)
        actions: list[tuple[str, Callable[[], object]]] = []

        def check_pairs() -> None:
            dialog = MirrorPairsDialog(self._window, session)
            dialog.finished.connect(lambda: self._introduce(project))
            dialog.open()

        def decline() -> None:
            session.mark("reopen all photos", project.names, lambda each: replace(each, complete=frozenset()))
            self._introduce(project)

        if project.progress()[0]:
            texts.append(
                "These photos count as complete: training takes whatever is not labelled for background."
            )
            actions.append(("Mark All Unfinished", decline))
        if pairs := describe_pairs(project.categories):
            texts.append(pairs)
            actions.append(("Mirror Pairs…", check_pairs))
        if texts:
            session.alert("\n".join(texts), *actions, error=False)

    def _offer_data_sets(self, project: Project, files: list[Path]) -> None:
        if files and project is self._session.project:
            choices = [(literal(f"Open {file.name}"), partial(self.open, file)) for file in files[:4]]
            text = "This folder holds several data sets, so its photos are shown without labels."
            self._session.alert(text, *choices, error=False)

    def _explain(self, path: Path, error: Exception) -> None:
        self.failed.emit()
        actions = []
        if isinstance(error, Damaged):
            file = self._kept_at(path) or project_file(path)
            actions = [
                (
                    f"Restore Backup of {each.time.astimezone():%d %b, %H:%M}",
                    partial(self._recover, path, file, each),
                )
                for each in backups.list_backups(file)[:1]
            ]
        text = str(error).replace("give --images", "open their folder and import these labels into it")
        self._session.alert(text, *actions)

    def _recover(self, path: Path, file: Path, backup: backups.Backup) -> None:
        self._session.jobs.run(lambda _: backups.recover(file, backup), lambda _: self.open(path))

    def _follow(self, project: Project, found: folder.Survey) -> None:
        session = self._session
        if project is not session.project:
            return
        self._survey_rests_until = self._survey_started + _SURVEY_REST * (
            time.monotonic() - self._survey_started
        )
        session.catch_up()
        lost_before, misfits_before = project.missing | project.replaced, project.misfits
        with suppress(StoreError):  # a project that cannot be written can still be looked at
            change = folder.follow(project, found)
            lost = (lost_before ^ (project.missing | project.replaced)) | (misfits_before ^ project.misfits)
            session.maintain(lambda: Change(change.photos | lost, change.listing, change.categories))
            if session.problem and session.photo_id in lost - project.missing - project.unfit:
                session.reload_photo()
            if project.misfits - misfits_before:
                session.notify(
                    f"The labels of {count(len(project.misfits), 'photo')} were made at another size; list “Wrong size”"
                )
            if found.moved:
                session.notify(f"Labels followed {count(len(found.moved), 'moved photo')}")

    def _back_up(self) -> None:
        project = self._session.project
        if project.on_disk:
            self._session.jobs.run(
                lambda _: backups.back_up(project.path),
                key="backup",
                failed=lambda error: self._session.notify(f"No backup was made: {error}"),
            )

    def _ask_where_to_keep(self, reason: str) -> bool:
        project = self._session.project
        if not confirm(
            self._window, f"{reason}.\n\nThe photos can stay where they are.", "Keep Project Elsewhere…"
        ):
            return False
        suggestion = str(Path.home() / f"{project.title}{SUFFIX}")
        chosen, _ = QFileDialog.getSaveFileName(
            self._window,
            "Keep Project",
            suggestion,
            f"Projects (*{SUFFIX})",
            options=QFileDialog.Option.DontConfirmOverwrite,
        )
        if not chosen:
            return False
        try:
            project.move_to(Path(chosen if chosen.endswith(SUFFIX) else chosen + SUFFIX))
        except FileExistsError as error:
            return self._ask_where_to_keep(f"{error} exists already")
        except PoseletsError as error:
            return self._ask_where_to_keep(str(error))
        preferences.put(
            "kept_elsewhere", preferences.get("kept_elsewhere", {}) | {str(self.source): str(project.path)}
        )
        return True
