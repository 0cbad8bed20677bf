"""How detections and scenes are drawn. Each detector has a colour and, as in the paper's Figure 5, a shape."""

import numpy as np
from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QColor, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_keypoint, outlined, pen
from poselet_studio.canvas.legend import STROKES, LegendEntry, Mark
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.marks import draw_frame, draw_lines
from poselets.models.scene import Layout, RawDetections, Scene

_PART_MARKS: tuple[Mark, ...] = "x", "upright", "line"
_STROKE_SHARE = 0.16  # of a part's size, either side of its middle
_MOST_MARKS = 1000  # of one detector in view: the strongest are drawn


def color(detector: int) -> QColor:
    return palette.object_color(detector)


def _mark(detector: int) -> Mark:
    return _PART_MARKS[(detector - 1) % len(_PART_MARKS)] if detector else "ring"


def legend(layout: Layout) -> list[LegendEntry]:
    return [LegendEntry(name, color(d), _mark(d) if d else "box") for d, name in enumerate(layout.detectors)]


def raw_legend(layout: Layout, counts: np.ndarray) -> list[LegendEntry]:
    """With the (detectors,) numbers of detections."""
    return [
        LegendEntry(f"{name} ×{counts[d]:,}", color(d), _mark(d)) for d, name in enumerate(layout.detectors)
    ]


def draw_raw(
    painter: QPainter, viewport: Viewport, raw: RawDetections, opacity: float, width: float = 1
) -> None:
    """The size of a mark shows the size at which the detection was made."""
    places, reach = viewport.to_screen(raw.pose[:, :2]), raw.pose[:, 2:] * viewport.scale / 2
    raw = raw[((places > -reach) & (places - reach < (viewport.width, viewport.height))).all(axis=1)]
    for detector in np.unique(raw.detector).tolist():
        own, tint = raw[raw.detector == detector], palette.faded(color(detector), opacity)
        pose = own.pose[np.argsort(-own.score)[:_MOST_MARKS]]
        if detector:
            arms = np.array(STROKES[_mark(detector)]) * _STROKE_SHARE * pose[:, None, 2:]
            ends = np.stack([pose[:, None, :2] - arms, pose[:, None, :2] + arms], axis=2)
            draw_lines(painter, viewport, ends, tint, width)
            continue
        painter.setPen(pen(tint, width))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        for x, y, size in pose.tolist():
            painter.drawEllipse(viewport.point(x, y), size * viewport.scale / 2, size * viewport.scale / 2)


def draw_object(
    painter: QPainter,
    viewport: Viewport,
    layout: Layout,
    scene: Scene,
    row: int,
    frame: QColor,
    text: str = "",
) -> None:
    """Its box, and its parts in their detectors' shapes; those that are absent are grey rings."""
    pose = scene.pose[row]
    across = pose[0, 2] * viewport.scale
    width, radius = 2 if across > 40 else 1.5, min(max(across / 22, 1.5), 4.5)
    box = layout.box(pose[0])
    text *= viewport.bounds.contains(viewport.point(*box[:2]))
    draw_frame(painter, viewport, box, frame, text, width=width)
    for (x, y), detector, present in zip(
        viewport.to_screen(pose[1:, :2]).tolist(), layout.detector_of[1:], scene.present[row, 1:], strict=True
    ):
        at = QPointF(x, y)
        if not present:
            draw_keypoint(painter, at, palette.GREY, radius, occluded=True)
            continue
        arms = [QPointF(*arm) * 1.5 * radius for arm in STROKES[_mark(detector)]]
        for line in outlined(color(detector), width, False):
            painter.setPen(line)
            painter.drawLines([QLineF(at - arm, at + arm) for arm in arms])
