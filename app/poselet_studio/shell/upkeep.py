"""Looking after the open project: following its folder, and backing it up."""

import math
import time
from contextlib import suppress
from functools import partial
from itertools import islice

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer

from poselet_studio.jobs import Job
from poselet_studio.session import Session
from poselet_studio.widgets import count
from poselets.labels import backups, folder
from poselets.labels.database import StoreError
from poselets.labels.project import Change, Project

_BACKUP_MS = 10 * 60 * 1000
_SURVEY_DELAY_MS = 300  # lets the first photo come first
_SURVEY_REST = 30  # times its own duration, so that a huge folder is not read over and over


class Upkeep(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self._survey_started, self._survey_rests_until = 0.0, math.inf
        self._survey_soon = QTimer(self, singleShot=True, interval=_SURVEY_DELAY_MS)
        self._survey_soon.timeout.connect(self.survey)
        self._backups = QTimer(self, interval=_BACKUP_MS)
        self._backups.timeout.connect(self._back_up)
        session.project_changed.connect(self._begin)
        session.edited.connect(self._edited)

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
        self._survey_soon.stop()
        self._backups.stop()

    def _begin(self) -> None:
        self._survey_soon.start()
        self._backups.start()
        self._back_up()

    def _edited(self, change: Change) -> None:
        """Labels that were imported, refitted or brought back by an undo have yet to be held to their files."""
        project = self._session.project
        if any(
            not project.stored_fingerprint(each) and project.status(each).objects
            for each in islice(change.photos - project.missing - project.unfit, 50)
        ):
            self._survey_soon.start()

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


def _survey(project: Project, job: Job) -> folder.Survey:
    found = folder.survey(project, job.check)
    with suppress(StoreError):  # the next survey tries again
        folder.keep_fingerprints(project, found)
    return replace(found, fingerprints={})
