"""The current photo's trace, the scene that is shown of it, and what is selected there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from poselet_studio.state.session import Session
from poselets.evaluation import ErrorAnalysis, GroundTruth
from poselets.models.scene import (
    MIN_OVERLAP,
    Scene,
    SceneDetector,
    SceneScore,
    SceneTrace,
    resized,
    score_scene,
)


class Pick(NamedTuple):
    row: int  # of the scene
    element: int = 0  # 0 for the whole object


class SceneState(QObject):
    traced = Signal()  # `trace` is another one
    changed = Signal()  # so is the scene, or the selection

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session, self.models = session, session.scene_models
        self.trace: SceneTrace | None = None
        self.shown: SceneScore | None = None
        self.position = 0  # the step of the search that is shown; after the last comes its result
        self.edited = False  # the scene has been changed by hand since
        self.pick: Pick | None = None
        self.problem = ""  # why the search failed
        self.shows_labels = True
        self._active = False
        for signal in session.current.photo_changed, session.current.pixels_changed, self.models.changed:
            signal.connect(self._retrace)
        session.document.edited.connect(lambda *_: self.changed.emit())

    def against_labels(self) -> tuple[GroundTruth, ErrorAnalysis] | None:
        """The photo's labels, and the errors of the scene that is shown. Only a complete photo has false alarms."""
        photo, category = self.session.current.photo, self.models.category
        if not (self.shows_labels and self.shown and photo and category) or self.session.current.problem:
            return None
        found, truth = self.shown.detections, GroundTruth.in_photo(photo, category)
        errors = ErrorAnalysis.of(photo.id, found.box, found.score, truth, MIN_OVERLAP)
        return truth, errors if category.id in photo.complete else ErrorAnalysis(
            errors.hits(0), errors.objects
        )

    def show_labels(self, shown: bool) -> None:
        self.shows_labels = shown
        self.changed.emit()

    def set_active(self, active: bool) -> None:
        """Photos are searched only while somebody looks."""
        self._active = active
        if active and self.trace is None:
            self._retrace()

    def go_to(self, position: int) -> None:
        if trace := self.trace:
            search, self.position = trace.search, position
            final = position >= len(search.steps)
            self._show(search.scene if final else search.scene_after(position + 1), None, edited=False)

    def reset(self) -> None:
        self.go_to(len(self.trace.search.steps) if self.trace else 0)

    def select(self, pick: Pick | None) -> None:
        self.pick = pick
        self.changed.emit()

    def edit(self, scene: Scene, pick: Pick | None) -> None:
        self._show(scene, pick, edited=True)

    def change_picked(self, change: Callable[[Scene, int, int], Scene]) -> None:
        """`change` gets the scene, and the selected object and element."""
        if self.shown and self.pick:
            self.edit(change(self.shown.scene, *self.pick), self.pick)

    def resize_picked(self, notches: float) -> None:
        self.change_picked(lambda scene, row, element: resized(scene, row, element, 1.05**notches))

    def _show(self, scene: Scene, pick: Pick | None, edited: bool) -> None:
        assert self.trace
        self.shown, self.edited = score_scene(self.trace, scene), edited
        self.select(pick)

    def _retrace(self) -> None:
        self.session.jobs.cancel(SceneState)
        self._take(None)
        detector, pixels = self.models.detector, self.session.current.pixels
        if self._active and detector and pixels is not None:
            self.session.jobs.run(
                lambda _: _traced(detector, pixels), self._take, key=SceneState, failed=self._fail
            )

    def _fail(self, error: Exception) -> None:
        self._take(None, str(error))

    def _take(self, result: tuple[SceneTrace, SceneScore] | None, problem: str = "") -> None:
        self.problem = problem
        self.trace, self.shown = result or (None, None)
        self.position, self.edited = len(self.trace.search.steps) if self.trace else 0, False
        self.traced.emit()
        self.select(None)


def _traced(detector: SceneDetector, pixels: np.ndarray) -> tuple[SceneTrace, SceneScore]:
    trace = detector.trace(pixels)
    return trace, score_scene(trace, trace.search.scene)
