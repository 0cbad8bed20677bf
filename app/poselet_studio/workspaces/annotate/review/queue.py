"""The findings of the label checks, and the user's place among them."""

from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, Qt, Signal

from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.model_jobs import CurrentModel, with_model
from poselet_studio.state.navigation import Place
from poselet_studio.state.selection import ObjectRef
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselets._utils import UnreadablePhoto
from poselets.checks import MIN_SCORE, Finding, FindingKind, most_suspect
from poselets.labels import Box, Dataset

if TYPE_CHECKING:
    from poselets.checks import CheckReport

SHOWN_SCORE = 0.2  # less likely findings are shown only on request
BY_HAND = "No fix is clearly right, so correct it by hand"


class ReviewQueue(QObject):
    changed = Signal()
    _arrived = Signal(object, object)  # the searching job, and one photo's findings

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self.is_open = False
        self.unlikely_shown = False
        self.kinds = set(FindingKind)
        self.remarks: list[str] = []
        self.checking: Job | None = None  # checks the labels alone
        self.searching: Job | None = None  # searches the photos for unlabelled objects
        self.seen: list[Finding] = []
        self.position = -1  # in `seen`; past its end when nothing is left
        self._waiting: list[Finding] = []  # the most suspect first
        self._arrived.connect(self._add, Qt.ConnectionType.QueuedConnection)
        session.document.opened.connect(self.close)
        session.document.edited.connect(
            lambda change: self.close() if change.categories else self.changed.emit()
        )
        for signal in (session.current.photo_changed, session.current.pixels_changed):
            signal.connect(self.changed)

    @property
    def current(self) -> Finding | None:
        return self.seen[self.position] if 0 <= self.position < len(self.seen) else None

    @property
    def actionable(self) -> Finding | None:
        """The current finding, if the user can see it and has not dealt with it."""
        finding, photo = self.current, self._session.current.editable
        return (
            finding if finding and photo and photo.id == finding.photo.id and finding.stands(photo) else None
        )

    @property
    def total(self) -> int:
        return len(self.seen) + sum(map(self._is_wanted, self._waiting))

    @property
    def hidden(self) -> int:
        """How many findings the filters keep back."""
        return len(self.seen) + len(self._waiting) - self.total

    def check(self, search_all: bool = False) -> None:
        """Start afresh. The photos of a large project are searched only with `search_all`."""
        self.close()
        project, started = self._session.project, self._user_state

        def work(job: Job) -> "tuple[Dataset, CheckReport]":
            with IMPORT_LOCK:
                from poselets.checks import check_geometry

            dataset = project.dataset(job.report)
            return dataset, check_geometry(dataset, MIN_SCORE, job.report)

        def done(result: "tuple[Dataset, CheckReport]") -> None:
            dataset, report = result
            self.checking, self._waiting, self.remarks = None, report.findings, report.remarks
            if any(photo.complete for photo in dataset.photos):
                self._search(dataset, search_all)
            self._advance(go=self._user_state == started)  # never away from work that has begun meanwhile

        def failed(error: Exception) -> None:
            self.close()
            self._session.messages.alert(str(error))

        self.is_open = True
        jobs = self._session.jobs
        self.checking = jobs.run(work, done, title="Checking labels", failed=failed, on_cancel=self.close)
        self.changed.emit()

    def close(self) -> None:
        jobs, self.checking, self.searching = (self.checking, self.searching), None, None
        for job in filter(None, jobs):
            job.cancel()
        self.is_open, self.seen, self.position, self._waiting, self.remarks = False, [], -1, [], []
        self.changed.emit()

    def next(self) -> None:
        if not self.is_open:
            self.check()
        elif self.checking:
            pass
        elif self.current or self.searching or self.total > len(self.seen):
            self._advance()
        else:
            self.check()

    def previous(self) -> None:
        if self.position > 0:
            self.position -= 1
            self.show_current()

    def fix(self) -> None:
        """Stay on the object, so that the user sees the result and can refine it."""
        session, finding, photo = self._session, self.actionable, self._session.current.photo
        if finding and not finding.fix:
            session.messages.notify(BY_HAND)
        elif finding and photo:
            new_id = session.project.new_id() if finding.kind is FindingKind.UNLABELLED else 0
            if session.document.edit(finding.fix.lower(), finding.fixed(photo, new_id)) and new_id:
                session.current.select(ObjectRef(new_id))

    def dismiss(self) -> None:
        finding, photo = self.actionable, self._session.current.photo
        if finding and photo and self._session.document.edit("dismiss finding", finding.dismissed(photo)):
            self._advance()

    def restore_dismissed(self) -> None:
        session, project = self._session, self._session.project

        def restore(ids: list[int]) -> None:
            if project is not session.project:
                return
            ids = [each for each in ids if each in project.names]
            if not ids:
                session.messages.notify("No finding has been dismissed")
            elif session.document.edit_each(
                "restore dismissed findings", ids, lambda photo: replace(photo, dismissed=())
            ):
                session.messages.notify(f"Restored the dismissed findings of {count(len(ids), 'photo')}")
                self.check()

        session.jobs.run(lambda _: [photo.id for photo in project.photos() if photo.dismissed], restore)

    def show_unlikely(self, shown: bool) -> None:
        self.unlikely_shown = shown
        self.changed.emit()

    def show_kind(self, kind: FindingKind, shown: bool) -> None:
        self.kinds = self.kinds | {kind} if shown else self.kinds - {kind}
        self.changed.emit()

    @property
    def _user_state(self) -> tuple[int | None, int]:
        return self._session.current.photo_id, self._session.project.revision

    def _is_wanted(self, finding: Finding) -> bool:
        return finding.kind in self.kinds and (self.unlikely_shown or finding.score >= SHOWN_SCORE)

    def _advance(self, go: bool = True) -> None:
        """To the next finding that was seen, or else the most suspect one that still stands."""
        project = self._session.project
        self.position = min(self.position + 1, len(self.seen))
        while self.position == len(self.seen):
            index = next((i for i, each in enumerate(self._waiting) if self._is_wanted(each)), None)
            if index is None:
                break
            finding = self._waiting.pop(index)
            if finding.photo.id in project.names and finding.stands(project.photo(finding.photo.id)):
                self.seen.append(finding)
        self.show_current() if go else self.changed.emit()

    def show_current(self) -> None:
        if finding := self.current:
            session, selection = self._session, None
            if finding.kind is not FindingKind.UNLABELLED:
                stray = finding.kind in (FindingKind.DISPLACED, FindingKind.OUTSIDE_BOX)
                selection = ObjectRef(finding.instance.id, finding.keypoints[0] if stray else None)
            if session.navigation.workspace == "Annotate" and finding.photo.id in session.project.names:
                session.navigation.jump(Place("Annotate", finding.photo.id, selection))
                if session.current.instance is None:
                    session.current.select(None)
                session.view.show_box(Box.from_corners(*finding.region))
        self.changed.emit()

    def _search(self, dataset: Dataset, search_all: bool) -> None:
        """Look for unlabelled objects while the user walks through the other findings."""

        def work(job: Job, model: CurrentModel) -> list[str]:
            with IMPORT_LOCK:
                from poselets.checks import AUTO_SEARCH_LIMIT, complete_photos, search_photos, unsearched

            errors = []
            if (category := model.category) is None:
                return ["Unlabelled objects were not looked for: the current model finds another category."]
            total = len(complete_photos(dataset, category))
            if total > AUTO_SEARCH_LIMIT and not search_all:
                return [
                    f"To search the {total:,} complete photos too, use Check > Check and Search All Photos."
                ]
            for done, found in enumerate(
                search_photos(model.analyser, dataset, category, MIN_SCORE, True), 1
            ):
                job.report(done, total, f"{done:,} of {total:,}")
                if isinstance(found, UnreadablePhoto):
                    errors.append(found)
                elif found:
                    named = [
                        replace(each, instance=replace(each.instance, model=model.name)) for each in found
                    ]
                    self._arrived.emit(job, named)
            return unsearched(errors)

        def done(remarks: list[str]) -> None:
            self.searching = None
            self.remarks += remarks
            self.changed.emit()

        title = "Looking for unlabelled objects"
        self.searching = with_model(self._session, title, work, done, lambda: done([]))

    def _add(self, job: Job, findings: list[Finding]) -> None:
        if job is self.searching:
            self._waiting = sorted(self._waiting + most_suspect(findings), key=lambda each: -each.score)
            self.changed.emit()
