"""The figures of every model that can be made current."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from poselet_studio.importing import IMPORTING
from poselet_studio.jobs import Job
from poselet_studio.models.state import Models
from poselet_studio.session import Session
from poselet_studio.train.planner import Plan, Planner
from poselet_studio.widgets import count
from poselets.errors import PoseletsError
from poselets.shipped import PERSON_MODEL
from poselets.training.shelf import Record, Shelf


class Catalogue(QObject):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._models = session, session.shared(Models)
        self._planner = session.shared(Planner)
        self.records: dict[Path, Record] = {}  # unreadable models have none
        self._models.available_changed.connect(self._read)
        session.project_changed.connect(self._reset)
        self._read()

    def is_measurable(self, path: Path) -> bool:
        """Whether it finds the chosen category, and there are held-out photos."""
        plan, record = self._planner.plan, self.records.get(path)
        return bool(
            plan
            and record
            and plan.split.held_out
            and plan.dataset.find_category(record.category) == plan.category
        )

    def is_outdated(self, path: Path) -> bool:
        """Whether its AP is of other held-out photos or labels than today's."""
        plan, record = self._planner.plan, self.records.get(path)
        if not (plan and record and record.measurement):
            return False
        return (
            plan.dataset.find_category(record.category) == plan.category
            and record.measurement.held_out != plan.held_out_digest
        )

    def due(self) -> list[Path]:
        """The models that have no AP on today's held-out photos, and could have."""
        unknown = (
            path for path, record in self.records.items() if not record.measurement or self.is_outdated(path)
        )
        return list(filter(self.is_measurable, unknown))

    def measure(self) -> None:
        def run(plan: Plan, adopted: bool) -> None:
            if adopted:
                work = partial(_measure, self._shelf, plan, self.due())
                self._session.jobs.run(
                    work, self._measured, key="measure", title="Measuring", on_cancel=self._read
                )

        self._planner.with_plan(lambda plan: self._planner.adopt(plan, partial(run, plan)), key="measure")

    def delete(self, path: Path) -> None:
        try:
            self._shelf.delete(path)
        except OSError as error:
            self._session.alert(f"{path.name} was not deleted: {error.strerror}")
            return
        if path == self._models.path:
            self._models.use(next(iter(self._shelf.models()), PERSON_MODEL))
        self._models.refresh()

    @property
    def _shelf(self) -> Shelf:
        return Shelf(self._session.project.path)

    def _reset(self) -> None:
        self._session.jobs.cancel("measure")
        self._keep({})
        self._read()

    def _read(self) -> None:
        paths = [each.path for each in self._models.available]
        self._session.jobs.run(partial(_records, self._shelf, paths), self._keep, key="records")

    def _keep(self, records: dict[Path, Record]) -> None:
        self.records = records
        self.changed.emit()

    def _measured(self, unmeasured: list[str]) -> None:
        if unmeasured:
            text = (
                f"No AP for {', '.join(unmeasured)}: no complete held-out photo with an object is new to it."
            )
            self._session.alert(text, error=False)
        self._read()


def describe(record: Record) -> str:
    text = f"Its poselets cover {record.coverage:.0%} of {count(record.objects, 'training object')}."
    if found := record.measurement:
        return f"AP {found.ap:.1%} on {count(found.photos, 'held-out photo')}. {text}"
    return text


def _records(shelf: Shelf, paths: list[Path], job: Job) -> dict[Path, Record]:
    records = {}
    for path in paths:
        job.check()
        with suppress(PoseletsError, OSError), IMPORTING:
            records[path] = shelf.record(path)
    return records


def _measure(shelf: Shelf, plan: Plan, paths: list[Path], job: Job) -> list[str]:
    """Gives the names of the models that could not be measured."""
    from poselets.detection.model_file import load_model
    from poselets.training.measuring import measure

    def report(index: int, done: float) -> None:
        job.report(index + done, len(paths), paths[index].stem)

    unmeasured = []
    for index, path in enumerate(paths):
        if found := measure(load_model(path), plan.dataset, plan.category, partial(report, index)):
            shelf.keep_record(path, replace(shelf.record(path), measurement=found))
        else:
            unmeasured.append(path.stem)
    return unmeasured
