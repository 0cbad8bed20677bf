"""What the evaluations of all kinds of model share: their curves, and the threshold on the chosen one."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from poselet_studio.state.scanning import PassRunner, Plan
from poselet_studio.state.session import Session
from poselets.analysis import Comparison, ComparisonPass, PhotoAnalyser, SceneAnalyser, SceneComparisonPass
from poselets.evaluation import MIN_OVERLAP, ErrorAnalysis
from poselets.labels import Category
from poselets.models import ModelCategory

_CURVE_POINTS = 1200


class Run(NamedTuple):
    """One curve."""

    name: str
    errors: ErrorAnalysis
    ap: float
    threshold: float  # the one to start from
    outline: np.ndarray  # (n, 3) recall, precision and score at the corners of its curve

    @classmethod
    def of(cls, name: str, errors: ErrorAnalysis, threshold: float | None) -> "Run":
        curve = errors.curve
        outline = errors.outline(_CURVE_POINTS)
        return cls(name, errors, curve.ap, curve.best_threshold if threshold is None else threshold, outline)


class Measured(NamedTuple):
    comparison: Comparison
    runs: list[Run]  # the current model's comes first, if the project has its category


class MeasuringPass:
    """A comparison's pass over the photos, whose summary is ready to draw."""

    def __init__(
        self, comparing: ComparisonPass | SceneComparisonPass, runs: Callable[[Comparison], list[Run]]
    ) -> None:
        self._pass, self._runs = comparing, runs

    def __len__(self) -> int:
        return len(self._pass)

    def __iter__(self) -> Iterator[None]:
        return iter(self._pass)

    def summary(self) -> Measured:
        runs = self._runs(found := self._pass.summary())
        return Measured(found, runs if runs and len(runs[0].errors.objects) else [])


def cannot_compare(name: str, theirs: ModelCategory, ours: ModelCategory) -> str:
    return f"{name} finds “{theirs.category}” and the current model “{ours.category}”, so they cannot be compared."


class Evaluation(QObject):
    changed = Signal()  # the runs, or which is chosen
    threshold_changed = Signal()
    analyser_changed = Signal()
    min_overlap = MIN_OVERLAP  # of a hit

    def __init__(self, session: Session, view: QWidget) -> None:
        super().__init__(view)
        self.session = session
        self.include_trained = False
        self._chosen = 0
        self.runner: PassRunner[Measured] = PassRunner(session, view, "Evaluating", self._plan)
        self.runner.changed.connect(self.changed)

    @property
    def finds(self) -> ModelCategory | None:
        """The name and skeleton of the model's category; None while it loads."""
        raise NotImplementedError

    @property
    def category(self) -> Category | None:
        """The project's category that the model finds."""
        raise NotImplementedError

    @property
    def analyser(self) -> PhotoAnalyser | SceneAnalyser | None:
        raise NotImplementedError

    @property
    def threshold(self) -> float:
        """That of the chosen run."""
        raise NotImplementedError

    def set_threshold(self, value: float | None) -> None:
        """None goes back to the run's own."""
        raise NotImplementedError

    def _plan(self) -> Plan[Measured] | None:
        raise NotImplementedError

    @property
    def verifies(self) -> bool:
        return False

    @property
    def comparison(self) -> Comparison | None:
        return self.runner.result.comparison if self.runner.result else None

    @property
    def runs(self) -> list[Run]:
        return self.runner.result.runs if self.runner.result else []

    @property
    def chosen(self) -> int:
        """The run whose errors are shown."""
        return self._chosen if self._chosen < len(self.runs) else 0

    @property
    def run(self) -> Run | None:
        return self.runs[self.chosen] if self.runs else None

    @property
    def is_current_model(self) -> bool:
        """Whether the chosen run is the model that the other tabs show."""
        return self.chosen == 0 and self.category is not None

    def choose(self, run: int) -> None:
        if run != self._chosen:
            self._chosen = run
            self.changed.emit()

    def set_include_trained(self, include: bool) -> None:
        self.include_trained = include
        self.runner.start_afresh()
