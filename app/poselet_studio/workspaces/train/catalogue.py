"""The figures of every model that can be made current."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.workspaces.train.planner import Planner
from poselets._utils import DEEP_PERSON_MODEL, PoseletsError, part_of
from poselets.features import MissingExtra, UnusableWeights, has_extra
from poselets.models import ModelStore, TrainingPlan
from poselets.models.poselet import POSELETS, PoseletRecord


class Catalogue(QObject):
    changed = Signal()

    def __init__(self, session: Session, planner: Planner) -> None:
        super().__init__(session)
        self._session, self._models = session, session.models
        self._planner = planner
        self.records: dict[Path, PoseletRecord] = {}  # unreadable models have none
        self._caught_up: Path | None = None
        for signal in self.changed, self._planner.changed:
            signal.connect(self._catch_up)
        self._models.available_changed.connect(self._read)
        session.document.opened.connect(self._reset)
        self._read()

    @property
    def previous(self) -> Path | None:
        """The project's model of the same category that was trained last before the current one."""
        trained, current = self._models.trained, self.records.get(self._models.path)
        if current is None or self._models.path not in trained:
            return None
        earlier = trained[trained.index(self._models.path) + 1 :]
        categories = {path: record.category for path, record in self.records.items()}
        return next((each for each in earlier if categories.get(each) == current.category), None)

    def is_outdated(self, path: Path) -> bool:
        """Whether its AP was measured on other held-out photos or labels than the current ones."""
        plan, record = self._planner.plan, self.records.get(path)
        found = record.measurement if record else None
        return bool(
            plan and record and found and _finds(record, plan) and found.held_out != plan.held_out_digest
        )

    def due(self) -> list[Path]:
        """The models of the chosen category that lack a figure on the current held-out photos."""
        if not ((plan := self._planner.plan) and plan.split.held_out):
            return []
        unknown = (
            path for path, each in self.records.items() if _lacks_figures(each) or self.is_outdated(path)
        )
        unusable = None if has_extra() else DEEP_PERSON_MODEL.resolve()
        return [path for path in unknown if path != unusable and _finds(self.records[path], plan)]

    def measure(self) -> None:
        def run(plan: TrainingPlan, adopted: bool) -> None:
            if adopted:
                self._start(plan, self.due())

        self._planner.with_plan(lambda plan: self._planner.adopt(plan, partial(run, plan)), key="measure")

    def _start(self, plan: TrainingPlan, paths: list[Path]) -> None:
        work = partial(_measure, self._models.store, plan, paths)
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
        self._session.jobs.run(partial(_records, self._models.store, paths), self._keep, key="records")

    def _keep(self, records: dict[Path, PoseletRecord]) -> None:
        self.records = records
        self.changed.emit()

    def _measured(self, unmeasured: dict[str, list[str]]) -> None:
        if lines := [
            f"Could not measure {', '.join(names)}. {reason}" for reason, names in unmeasured.items()
        ]:
            self._session.messages.alert("\n".join(lines), error=False)
        self._read()


def describe(record: PoseletRecord, trained_here: bool) -> str:
    text = f"Its poselets cover {record.coverage:.0%} of {count(record.objects, 'training object')}."
    if found := record.measurement:
        return (
            f"Average precision (AP) {100 * found.ap:.1f} on {count(found.photos, 'held-out photo')}. {text}"
        )
    return f"It has not been measured on held-out photos. {text}" if trained_here else text


def _lacks_figures(record: PoseletRecord) -> bool:
    """Older records have a keypoint AP, but no errors in pixels."""
    found = record.measurement
    return found is None or bool(found.keypoint_ap and not found.keypoint_errors)


def _finds(record: PoseletRecord, plan: TrainingPlan) -> bool:
    """Whether the model finds the chosen category, under its present name or a former one."""
    names = plan.category.name, *(each.category for each in plan.category.skeleton.history)
    return record.category.casefold() in map(str.casefold, names)


def _records(store: ModelStore, paths: list[Path], job: Job) -> dict[Path, PoseletRecord]:
    records = {}
    for path in paths:
        job.check()
        with suppress(PoseletsError, OSError), IMPORT_LOCK:
            records[path] = POSELETS.record(store, path)
    return records


def _measure(store: ModelStore, plan: TrainingPlan, paths: list[Path], job: Job) -> dict[str, list[str]]:
    """Gives the names of the models that could not be measured, by reason."""
    unmeasured = defaultdict(list)
    for index, path in enumerate(paths):
        progress = part_of(partial(job.report, detail=path.stem), index, len(paths))
        try:
            detector = POSELETS.load(path)
        except (MissingExtra, UnusableWeights):
            unmeasured["Make it the current model to see what deep features need."].append(path.stem)
            continue
        if found := POSELETS.evaluate(detector, plan.dataset, plan.category, progress):
            store.keep_record(path, replace(POSELETS.record(store, path), measurement=found))
        else:
            advice = "Hold out a complete photo that shows an object and that it was not trained on."
            unmeasured[advice].append(path.stem)
    return unmeasured
