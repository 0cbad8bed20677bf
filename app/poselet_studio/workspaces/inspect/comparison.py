"""Two activations' predictions, keypoint by keypoint (Fig. 5 of the paper)."""

import numpy as np
from PySide6.QtCore import QPointF, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_tag
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import ABOUT_TAU
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import column, display_name, grow, label
from poselet_studio.workspaces.inspect.state import InspectState
from poselets.models.poselet import MIN_RATE, Trace, keypoint_divergences

AGREES, DISAGREES = palette.TRUE, palette.FALSE
LEGEND = (
    LegendEntry("Selected, with its predicted keypoints", palette.SELECTED, "ring"),
    LegendEntry("Compared with", palette.WHITE, "ring"),
)
_CLEAR = 4  # keypoints that differ most; the other ellipses are faint
SPAN = 3  # bars of distances reach at least this many times τ


class KeypointComparison(QWidget):
    emphasised = Signal()

    def __init__(self, state: InspectState) -> None:
        super().__init__()
        self._state = state
        self.heading = label(
            role="heading",
            wrap=True,
            tip=f"{ABOUT_TAU} The distance allows for each prediction's uncertainty, drawn as an ellipse. "
            "It is their symmetrised KL divergence, averaged over the keypoints.",
        )
        self.list = Bars()
        self.list.chosen.connect(self._emphasise)
        self.setLayout(column(self.heading, grow(self.list), spacing=2))
        self._pair: tuple[Trace, int, int | None] | None = None

    def compare(self, trace: Trace, first: int, second: int | None) -> None:
        self._pair = trace, first, second
        if second is None:
            self._shared = np.flatnonzero(trace.activations.keypoint_rate[first] >= MIN_RATE)
            self.heading.setText("Distance at each keypoint")
            self.list.placeholder = "Shift+click another activation to compare the two."
            self.list.present(())
            self.list.choose(None)
            return
        tau, distance = trace.layers.tau, trace.distances[first, second]
        divergences = np.maximum(keypoint_divergences(trace.activations, first, second), 0)
        self._shared = np.argsort(-divergences)[: np.isfinite(divergences).sum()]
        other = self._state.activation_name(second).lower()
        self.heading.setText(f"Distance to {other}: {compared_with_tau(distance, tau)}")
        self.list.placeholder = "They predict no keypoint in common."
        tip = "How far apart the two predictions of this keypoint are. The line is τ. Click to show them."
        names = trace.skeleton.names
        rows = [
            distance_bar(k, display_name(names[k]), divergences[k], tau, tip) for k in self._shared.tolist()
        ]
        self.list.present(rows, (0, max(SPAN * tau, rows[0].value if rows else 0)), tau)
        places = trace.activations.keypoints[first, self._shared]
        in_photo = self._shared[((places >= 0) & (places <= trace.photo_size)).all(axis=1)]
        self.list.choose(int(in_photo[0]) if len(in_photo) else None)

    def paint(self, painter: QPainter, viewport: Viewport) -> None:
        assert self._pair
        trace, first, second = self._pair
        found, bold = trace.activations, self.list.current
        pair = [(first, palette.SELECTED)]
        if second is not None:
            pair.insert(0, (second, palette.WHITE))
        for index, color in pair:
            for place, k in enumerate(self._shared.tolist()):
                opacity = 0.9 if place < _CLEAR else 0.35
                mean, covariance = found.keypoints[index, k], found.covariance[index, k]
                marks.draw_gaussian(painter, viewport, mean, covariance, color, opacity, k == bold)
        if second is not None:
            ends = found.keypoints[[first, second]][:, self._shared].swapaxes(0, 1)
            marks.draw_lines(painter, viewport, ends, palette.faded(palette.WHITE, 0.7))
        for index, color in pair:
            self._state.draw_activation(painter, viewport, index, color)
        if bold is not None:
            row = next(each for each in self.list.rows if each.key == bold)
            at = viewport.point(*found.keypoints[first, bold].tolist())
            if viewport.bounds.contains(at):
                draw_tag(painter, viewport, at + QPointF(8, -6), f"{row.text} {row.number}")

    def _emphasise(self, keypoint: int) -> None:
        self.list.choose(keypoint)
        self.emphasised.emit()


def distance_bar(key: int, text: str, distance: float, tau: float, tip: str) -> Bar:
    return Bar(key, text, distance, format_distance(distance), AGREES if distance < tau else DISAGREES, tip)


def format_distance(distance: float) -> str:
    return f"{distance:.2f}" if distance < 10 else f"{distance:.0f}" if distance < 999.5 else "999+"


def compared_with_tau(distance: float, tau: float) -> str:
    return f"{format_distance(distance)} {'<' if distance < tau else '≥'} τ {tau:.2f}"
