"""Maintenance of the open project: following its folder, taking fingerprints, and backing it up."""

import math
import time
from contextlib import suppress
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer

from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselets.project import (
    DamagedProject,
    FolderChanges,
    Project,
    ProjectChange,
    StoreError,
    apply_folder_changes,
    back_up,
    scan_folder,
    store_fingerprints,
    upgrade_fingerprints,
)

_BACKUP_MS = 10 * 60 * 1000
_SCAN_DELAY_MS = 300  # lets the first photo come first
_SCAN_PAUSE = 30  # in durations of the last scan, so that a huge folder is not read over and over
_MOST_READ_UNSAVED = 1000  # photos; a larger data set that is only being looked at is not read in full


class Maintenance(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._project = session, session.project
        self._scan_started, self._next_scan = 0.0, math.inf
        self._upgrade_put_off = False
        self._scan_soon = QTimer(self, singleShot=True, interval=_SCAN_DELAY_MS)
        self._scan_soon.timeout.connect(self.scan)
        self._backups = QTimer(self, interval=_BACKUP_MS)
        self._backups.timeout.connect(self._back_up)
        session.document.opened.connect(self._begin)
        session.document.edited.connect(self._edited)

    def scan(self) -> None:
        """Look for photos that were added, moved or removed."""
        project = self._session.project
        if self._session.document.is_open:
            self._scan_started, self._next_scan = time.monotonic(), math.inf
            self._session.jobs.run(partial(_scan, project), partial(self._follow, project), key="scan folder")

    def returned(self) -> None:
        """The user is back from another window, where files may have changed."""
        self._session.document.reload_external_edits()
        if time.monotonic() > self._next_scan:
            self.scan()

    def close(self) -> None:
        self._scan_soon.stop()
        self._backups.stop()
        _finish_fingerprints(self._project)

    def _begin(self) -> None:
        previous, self._project = self._project, self._session.project
        self._session.jobs.cancel("fingerprints")
        self._session.jobs.run(lambda _: _finish_fingerprints(previous))
        self._scan_soon.start()
        self._backups.start()
        self._back_up()

    def _edited(self, change: ProjectChange) -> None:
        """Check the files of photos that were imported, relinked or brought back by an undo."""
        just_saved = self._upgrade_put_off and self._project.on_disk
        if just_saved or change.links or self._project.lacks_fingerprints(change.photos):
            self._scan_soon.start()

    def _follow(self, project: Project, found: FolderChanges) -> None:
        session = self._session
        if project is not session.project:
            return
        self._next_scan = self._scan_started + _SCAN_PAUSE * (time.monotonic() - self._scan_started)
        self._upgrade_put_off = not project.on_disk and len(project.names) > _MOST_READ_UNSAVED
        session.document.reload_external_edits()
        lost_before, misfits_before = project.missing | project.replaced, project.misfits
        with suppress(StoreError):  # a project that cannot be written can still be looked at
            change = apply_folder_changes(project, found)
            lost = (lost_before ^ (project.missing | project.replaced)) | (misfits_before ^ project.misfits)
            session.document.write(lambda: change._replace(photos=change.photos | lost))
            if session.current.problem and session.current.photo_id in lost - project.missing - project.unfit:
                session.navigation.load(session.current.photo_id)
            if project.misfits - misfits_before:
                session.messages.notify(
                    f"The labels of {count(len(project.misfits), 'photo')} were made at another size. "
                    "Choose “Wrong size” above the photo list."
                )
            if found.moved:
                session.messages.notify(f"Found {count(len(found.moved), 'moved photo')} and kept the labels")
        if not self._upgrade_put_off:
            session.jobs.run(partial(_upgrade_fingerprints, project), key="fingerprints")

    def _back_up(self) -> None:
        project = self._session.project
        if project.on_disk:
            self._session.jobs.run(lambda _: back_up(project.path), key="backup", failed=self._backup_failed)
        if project.videos and not self._session.tracks.run:
            self._session.jobs.run(partial(_back_up_tracks, project), failed=self._backup_failed)

    def _backup_failed(self, error: Exception) -> None:
        if isinstance(error, DamagedProject):
            self._session.document.report(error, str(error))
        else:
            self._session.messages.notify(f"No backup was made: {error}")


def _back_up_tracks(project: Project, _: Job) -> None:
    with IMPORT_LOCK:
        from poselets.tracking import back_up_tracks
    back_up_tracks(project.path)


def _scan(project: Project, job: Job) -> FolderChanges:
    found = scan_folder(project, job.check)
    with suppress(StoreError):  # the next scan tries again
        store_fingerprints(project, found.fingerprints)
    return replace(found, fingerprints=[])


def _upgrade_fingerprints(project: Project, job: Job) -> None:
    with suppress(StoreError):
        upgrade_fingerprints(project, lambda done, total: job.check())


def _finish_fingerprints(project: Project) -> None:
    """Before a project is left, so that no labelled photo can be replaced unnoticed."""
    with suppress(StoreError):
        if project.on_disk and project.lacks_fingerprints(project.names):
            _scan(project, Job())
