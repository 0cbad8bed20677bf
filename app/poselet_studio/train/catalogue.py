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
from poselets.training.shelf import Record, Shelf


class Catalogue(QObject):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._models = session, session.shared(Models)
        self._planner = session.shared(Planner)
        self.records: dict[Path, Record] = {}  # unreadable models have none
        self._caught_up: Path | None = None
        for signal in self.changed, self._planner.changed:
            signal.connect(self._catch_up)
        self._models.available_changed.connect(self._read)
        session.project_changed.connect(self._reset)
        self._read()

    @property
    def previous(self) -> Path | None:
        """The project's model of the same category that was trained last before the current one."""
        trained, current = self._models.trained, self.records.get(self._models.path)
        if current is None or self._models.path not in trained:
            return None
        earlier = trained[trained.index(self._models.path) + 1 :]
        return next(
            (
                each
                for each in earlier
                if each in self.records and self.records[each].category == current.category
            ),
            None,
        )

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
                self._start(plan, self.due())

        self._planner.with_plan(lambda plan: self._planner.adopt(plan, partial(run, plan)), key="measure")

    def _start(self, plan: Plan, paths: list[Path]) -> None:
        work = partial(_measure, self._models.shelf, plan, paths)
        self._session.jobs.run(work, self._measured, key="measure", title="Measuring", on_cancel=self._read)

    def _catch_up(self) -> None:
        """Once a new model has its AP, give the one before it an AP on the same photos and labels."""
        plan, path, previous = self._planner.plan, self._models.path, self.previous
        record = self.records.get(path)
        measured = (
            plan and record and record.measurement and record.measurement.held_out == plan.held_out_digest
        )
        if plan and measured and previous and self.is_outdated(previous) and path != self._caught_up:
            self._caught_up = path
            self._start(plan, [previous])

    def _reset(self) -> None:
        self._session.jobs.cancel("measure")
        self._keep({})
        self._read()

    def _read(self) -> None:
        paths = [each.path for each in self._models.available]
        self._session.jobs.run(partial(_records, self._models.shelf, paths), self._keep, key="records")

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
        return f"AP {100 * found.ap:.1f} on {count(found.photos, 'held-out photo')}. {text}"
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
