"""The skeletons that an export would give: the detector's rough keypoints, fitted to the photo."""

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_skeleton, draw_suggested_point, side_colors
from poselet_studio.canvas.legend import SIDES, LegendEntry
from poselet_studio.state.viewport import Viewport
from poselet_studio.workspaces.inspect.state import InspectState
from poselets.assist import DOUBTFUL
from poselets.labels import Detections, Skeleton, Visibility, boxes

_PAUSE_MS = 200  # that a slider must rest before the keypoints are fitted again


class FittedPoses(QObject):
    arrived = Signal()

    def __init__(self, state: InspectState, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self.found: Detections | None = None  # None until they are fitted
        self._of: object = None  # the activations that they belong to
        self._asked: Detections | None = None
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._fit)

    def ask(self, detections: Detections) -> None:
        """For some of the present trace's."""
        assert self._state.trace
        is_new, asked = self._of is not self._state.trace.activations, self._asked
        fields = "box", "keypoints", "hypothesis"
        if (
            is_new
            or asked is None
            or not all(np.array_equal(getattr(asked, e), getattr(detections, e)) for e in fields)
        ):
            self._state.session.jobs.cancel(self)
            self._of, self._asked = self._state.trace.activations, detections
            self.found = None
            self._fit() if is_new else self._pause.start()

    def _fit(self) -> None:
        self._pause.stop()
        state, asked = self._state, self._asked
        model, pixels = state.models.model, state.session.current.pixels
        if (
            model
            and asked is not None
            and pixels is not None
            and state.trace
            and self._of is state.trace.activations
        ):
            state.session.jobs.run(
                lambda _: model.pose_estimator.refine(pixels, asked) if model.poses else asked,
                self._take,
                key=self,
            )

    def _take(self, found: Detections) -> None:
        self.found = found
        self.arrived.emit()


def pose_legend(skeleton: Skeleton) -> list[LegendEntry]:
    sides = SIDES if skeleton.mirror_pairs else [LegendEntry("Keypoint", palette.MIDDLE)]
    return [
        *(each._replace(mark="diamond") for each in sides),
        LegendEntry("Hollow: doubtful", palette.WHITE, "hollow"),
    ]


def draw_poses(
    painter: QPainter, viewport: Viewport, skeleton: Skeleton, found: Detections, lines_only: bool = False
) -> None:
    radii = np.clip(boxes.sizes(found.box).max(axis=1) * viewport.scale / 110, 1.5, 3.5)
    colors = side_colors(skeleton)
    for points, shown, confidence, radius in zip(
        found.keypoints, found.shown, found.confidence, radii, strict=True
    ):
        states = np.column_stack([points[:, :2], shown * Visibility.VISIBLE])
        draw_skeleton(painter, viewport, skeleton, states, radius=0, width=1 if lines_only else 2)
        for k in np.flatnonzero(shown & (not lines_only)):
            at = viewport.point(*points[k, :2].tolist())
            draw_suggested_point(painter, at, colors[k], radius, doubtful=confidence[k] < DOUBTFUL)
