"""The current scene model, measured against one of its detectors alone or another scene model."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from poselet_studio.state.scanning import Plan
from poselet_studio.state.session import Session
from poselet_studio.workspaces.evaluate.runs import Evaluation, Measured, MeasuringPass, Run, cannot_compare
from poselets.analysis import SceneAnalyser, SceneComparisonPass
from poselets.labels import Category
from poselets.models import found_category
from poselets.models.scene import MIN_OVERLAP, MIN_VOTES, Layout

if TYPE_CHECKING:
    from poselets.models.scene import SceneDetector

_ACCEPTED = 0.5  # the search keeps no object with a lower score


class SceneEvaluation(Evaluation):
    min_overlap = MIN_OVERLAP

    def __init__(self, session: Session, view: QWidget) -> None:
        super().__init__(session, view)
        self.models = session.scene_models
        self.detector = 0  # the one of the second curve; one past the last stands for `other`
        self.other: tuple[Path, SceneAnalyser] | None = None
        self._thresholds: dict[int, float | None] = {}  # the user's, by run
        self._analyser: SceneAnalyser | None = None
        session.document.edited.connect(self.runner.restart)
        self.models.changed.connect(self._reset)  # which opening a project gives too
        self._reset()

    @property
    def finds(self) -> Layout | None:
        return self.models.model.layout if self.models.model else None

    @property
    def category(self) -> Category | None:
        return self.models.category

    @property
    def analyser(self) -> SceneAnalyser | None:
        return self._analyser

    @property
    def runs(self) -> list[Run]:
        every = super().runs
        return every and [every[0], every[1 + self.detector]]

    @property
    def scene_threshold(self) -> float:
        chosen = self._thresholds.get(0)
        return _ACCEPTED if chosen is None else chosen

    @property
    def threshold(self) -> float:
        """A detector alone starts from the votes that give it the scene model's recall."""
        if not self.chosen:
            return self.scene_threshold
        if (chosen := self._thresholds.get(1)) is not None:
            return chosen
        if self.finds and self.detector == len(self.finds.detectors):
            return _ACCEPTED
        equal = self.runs[1].errors.curve.precision_at(self.recall)
        return equal[1] if equal else MIN_VOTES

    @property
    def recall(self) -> float:
        """The scene model's, at its threshold. There must be runs."""
        errors = self.runs[0].errors
        return errors.counts(self.scene_threshold)[0] / len(errors.objects)

    def set_threshold(self, value: float | None) -> None:
        self._thresholds[self.chosen] = value
        self.threshold_changed.emit()

    def compare_with(self, detector: int) -> None:
        self.detector, self._thresholds[1] = detector, None
        self.changed.emit()

    def compare_with_model(self, path: Path) -> None:
        def loaded(detector: "SceneDetector") -> None:
            ours, theirs = self.finds, detector.model.layout
            if ours and found_category(theirs, self.session.project.categories) != self.category:
                self.session.messages.alert(cannot_compare(path.stem, theirs, ours))
            elif ours:
                self.other, self.detector = (path, SceneAnalyser(detector)), len(ours.detectors)
                self._thresholds[1] = None
                self.runner.start_afresh()
                self.analyser_changed.emit()

        load = self.models.kind.load
        self.session.jobs.run(lambda _: load(path), loaded, key=self, title="Loading the model")

    def _reset(self) -> None:
        self.session.jobs.cancel(self)
        self.other = None
        self._analyser = SceneAnalyser(self.models.detector) if self.models.detector else None
        self.detector, self._chosen, self._thresholds, self.include_trained = 0, 0, {}, False
        self.runner.start_afresh()
        self.analyser_changed.emit()

    def _plan(self) -> Plan[Measured] | None:
        analyser, category, project = self.analyser, self.category, self.session.project
        if analyser is None or category is None:
            return None
        include_trained, (path, other) = self.include_trained, self.other or (None, None)
        alone = (f"{name[:1].upper()}{name[1:]} alone" for name in analyser.detector.model.layout.detectors)
        names = ("Scene model", *alone) if path is None else (self.models.path.stem, *alone, path.stem)
        return lambda _, schedule: MeasuringPass(
            SceneComparisonPass(project.dataset(), category, analyser, include_trained, schedule, other),
            lambda found: [Run.of(*each, None) for each in zip(names, found.models, strict=False)],
        )
