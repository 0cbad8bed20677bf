"""The current poselet model, what it is measured against, and at which threshold."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from poselet_studio.state.jobs import Job
from poselet_studio.state.scanning import Plan
from poselet_studio.state.selection import AlarmRef
from poselet_studio.state.session import Session
from poselet_studio.workspaces.evaluate.runs import Evaluation, Measured, MeasuringPass, Run, cannot_compare
from poselet_studio.workspaces.exporting import Outcomes, detecting, export_detections
from poselets._utils import PoseletsError
from poselets.analysis import Comparison, ComparisonPass, PhotoAnalyser, ScanSchedule, plain_threshold
from poselets.evaluation import likely_category
from poselets.formats import Result, read_results
from poselets.labels import Category
from poselets.models import found_category
from poselets.models.poselet import Detector, ModelMetadata, Tuning, load_metadata

# What the model is without, when it is compared with itself.
Variant = Literal["context", "verification", "settings"]


class Baseline(NamedTuple):
    """What the current model is compared with: another model, or another detector's results."""

    path: Path
    name: str
    analyser: PhotoAnalyser | None = None
    results: list[Result] | None = None


class PoseletEvaluation(Evaluation):
    baseline_changed = Signal()  # or the choice of baselines

    def __init__(self, session: Session, view: QWidget) -> None:
        super().__init__(session, view)
        self.models = session.models
        self.baseline: Baseline | None = None  # None compares it with its `variant`
        self._variant: Variant | None = None  # the user's choice
        self._tuning = self.models.tuning
        self._known: dict[Path, ModelMetadata] = {}
        self._baseline_threshold: float | None = None
        session.document.opened.connect(self._reset)
        self.models.changed.connect(self._model_changed)
        self.models.available_changed.connect(self._read_models)
        self.models.tuned.connect(self._retuned)
        self.models.derived.connect(self._compare_with_original)
        self._read_models()
        self.runner.follow_session()
        self.models.changed.connect(self.analyser_changed)
        self.models.tuned.connect(self.analyser_changed)
        self.models.threshold_changed.connect(self.threshold_changed)

    @property
    def finds(self) -> ModelMetadata | None:
        return self.models.model.info if self.models.model else None

    @property
    def category(self) -> Category | None:
        return self.models.category

    @property
    def analyser(self) -> PhotoAnalyser | None:
        return self.session.scans.tuned

    @property
    def verifies(self) -> bool:
        return bool(self.models.model and self.models.model.verifier and self.models.tuning.verify)

    @property
    def variants(self) -> list[Variant]:
        """Those that would differ from the model as it runs now. The first is the default."""
        tuning = self.models.tuning
        differs: dict[Variant, bool] = {
            "settings": tuning != Tuning(),
            "context": tuning.scores == "Q",
            "verification": self.verifies,
        }
        return [each for each in differs if differs[each]]

    @property
    def variant(self) -> Variant:
        return self._variant if self._variant in self.variants else self.variants[0]

    @property
    def comparable(self) -> dict[Path, str]:
        """The names of the other models that find the same category."""
        others = (each for each in self.models.available if each.path != self.models.path)
        return {
            path: name
            for path, name, _ in others
            if path in self._known and self._finds_the_same(self._known[path])
        }

    @property
    def threshold(self) -> float:
        if self.is_current_model or self.run is None:
            return self.models.tuned_threshold
        return self.run.threshold if self._baseline_threshold is None else self._baseline_threshold

    def set_threshold(self, value: float | None) -> None:
        if self.is_current_model:
            self.models.set_threshold(value)
        else:
            self._baseline_threshold = value
            self.threshold_changed.emit()

    def compare_with_itself(self, variant: Variant | None = None) -> None:
        self.session.jobs.cancel(Baseline)
        self._variant = variant
        self._set_baseline(None)

    def compare_with_model(self, path: Path, name: str) -> None:
        cache = self.session.scans.cache

        def loaded(detector: Detector) -> None:
            ours, theirs = self.models.model, detector.model.info
            if ours and not self._finds_the_same(theirs):
                self.session.messages.alert(cannot_compare(name, theirs, ours.info))
            else:
                self._set_baseline(Baseline(path, name, PhotoAnalyser(detector, cache)))

        def failed(error: Exception) -> None:
            self.models.weights.explain(error, lambda: self.compare_with_model(path, name))

        load = self.models.kind.load
        self.session.jobs.run(
            lambda _: load(path), loaded, key=Baseline, title="Loading the model", failed=failed
        )

    def compare_with_results(self, path: Path) -> None:
        self.session.jobs.run(
            lambda _: Baseline(path, path.name, results=read_results(path)),
            self._set_baseline,
            key=Baseline,
            title="Reading the results",
        )

    def export(self, parent: QWidget, masks: bool = False) -> None:
        """The current model's detections in every photo, measured or not."""
        project, category = self.session.project, self.models.category
        analyser = self.session.scans.tuned
        if analyser is None:
            self.session.messages.notify("The model is still loading")
            return

        def from_scans() -> Outcomes:
            dataset = project.dataset()
            return len(dataset.photos), ScanSchedule().map(
                lambda photo: analyser.results(dataset, photo, category), dataset.photos
            )

        ids = (
            each for each in project.names if not (project.status(each).excluded or each in project.replaced)
        )
        detect = detecting(project, ids, lambda: analyser.detector, category, masks) if masks else from_scans
        export_detections(self.session, parent, detect, self.models.tuned_threshold)

    def _set_baseline(self, baseline: Baseline | None) -> None:
        self.baseline, self._chosen, self._baseline_threshold = baseline, 0, None
        self.baseline_changed.emit()
        self.runner.start_afresh()

    def _reset(self) -> None:
        self.include_trained = False
        self.compare_with_itself()

    def _read_models(self) -> None:
        paths = [each.path for each in self.models.available]

        def read(_: Job) -> dict[Path, ModelMetadata]:
            known = {}
            for path in paths:
                with suppress(PoseletsError, OSError):
                    known[path] = load_metadata(path)
            return known

        def take(known: dict[Path, ModelMetadata]) -> None:
            self._known = known
            self.baseline_changed.emit()

        self.session.jobs.run(read, take, key=ModelMetadata)

    def _retuned(self) -> None:
        """New settings are first held against the model's own."""
        was_tuned, self._tuning = self._tuning != Tuning(), self.models.tuning
        if not was_tuned:
            self._variant = None
        self._set_baseline(self.baseline)

    def _compare_with_original(self, path: Path, name: str) -> None:
        """Unless the user chose otherwise. A new model may be measured on fewer photos, so its AP alone misleads."""
        if self.baseline is None and self._variant is None:
            self.compare_with_model(path, name)

    def _model_changed(self) -> None:
        if self.models.model is None and isinstance(self.session.current.selection, AlarmRef):
            self.session.current.select(None)  # it was the last model's
        baseline = self.baseline
        self._baseline_threshold, self._tuning = None, self.models.tuning
        other = baseline.analyser.detector.model if baseline and baseline.analyser else None
        if (
            baseline
            and other
            and self.models.model
            and (baseline.path == self.models.path or not self._finds_the_same(other.info))
        ):
            self.compare_with_itself()

    def _finds_the_same(self, other: ModelMetadata) -> bool:
        """Whether another model finds the same category as the current one."""
        if category := self.models.category:
            return found_category(other, self.session.project.categories) == category
        ours = self.models.model
        return ours is None or ours.info.category.casefold() == other.category.casefold()

    def _plan(self) -> Plan[Measured] | None:
        analyser, category, baseline = self.session.scans.tuned, self.models.category, self.baseline
        variant, name = self.variant, self.models.name
        without = None if baseline or variant == "settings" else variant
        if self.models.tuning != Tuning():
            name = "With your settings"
        elif without:
            name = "With context (Q)" if without == "context" else "With verification"
        if not (baseline or without):
            baseline = Baseline(self.models.path, "With its own settings", self.session.scans.analyser)
        results = baseline.results if baseline else None
        if analyser is None or (category is None and results is None):
            return None
        analysers = [each for each in (analyser, baseline and baseline.analyser) if each and category]
        project, include_trained = self.session.project, self.include_trained

        def plan(_: Job, schedule: ScanSchedule) -> MeasuringPass:
            dataset = project.dataset()
            chosen = category or likely_category(dataset, results or ())
            comparison_pass = ComparisonPass(
                dataset, chosen, analysers, results, include_trained, schedule, without
            )
            return MeasuringPass(comparison_pass, partial(_runs, name, analyser.detector, baseline, variant))

        return plan


def _runs(
    name: str, detector: Detector, baseline: Baseline | None, variant: Variant, found: Comparison
) -> list[Run]:
    runs = [Run.of(name, each, detector.threshold) for each in found.models[:1]]
    if baseline and found.results:
        runs.append(Run.of(baseline.name, found.results, None))
    elif baseline and baseline.analyser:
        runs.append(Run.of(baseline.name, found.models[1], baseline.analyser.detector.threshold))
    elif found.ablated and variant == "verification":
        runs.append(Run.of("Without, as in the paper", found.ablated, detector.layers.threshold))
    elif found.ablated:
        runs.append(Run.of("Without context (q)", found.ablated, plain_threshold(detector)))
    return runs
