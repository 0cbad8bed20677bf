"""A skeleton drawn as a small figure, which says which keypoint is meant and whose left."""

from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_keypoint, draw_plate, pen, polygon, smooth_painter
from poselet_studio.canvas.keypoint_colors import keypoint_colors
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.builders import display_name, tooltip
from poselets.labels import Skeleton, Visibility

_UNPLACED = QColor("#59616c")


class SkeletonDiagram(QWidget):
    """Always on a dark plate, so that its colours are those on the photo."""

    chosen = Signal(int)
    margin, radius = 16, 3.6

    def __init__(self) -> None:
        super().__init__()
        self.skeleton = Skeleton()  # with a layout
        self.states: Sequence[float] = ()
        self.current: int | None = None
        self.setMouseTracking(True)

    def present(self, skeleton: Skeleton, states: Sequence[float], current: int | None) -> None:
        if (skeleton, states, current) != (self.skeleton, self.states, self.current):
            self.skeleton, self.states, self.current = skeleton, states, current
            self.update()

    @property
    def viewport(self) -> Viewport:
        side = max(min(self.width(), self.height()) - 2 * self.margin, 1)
        return Viewport.centred(0.5, 0.5, side, self.width(), self.height())

    def keypoint_at(self, position: QPointF) -> int | None:
        if not self.skeleton.layout:
            return None
        gaps = np.hypot(*(self.viewport.to_screen(self.skeleton.layout) - (position.x(), position.y())).T)
        return int(gaps.argmin()) if gaps.min() < 3.5 * self.radius else None

    def paintEvent(self, event: QPaintEvent) -> None:
        with smooth_painter(self) as painter:
            draw_plate(painter, QRectF(self.rect()), 8)
            if self.skeleton.layout:
                self.paint_figure(painter, [self.viewport.point(*each) for each in self.skeleton.layout])

    def paint_figure(self, painter: QPainter, places: list[QPointF]) -> None:
        skeleton, colors = self.skeleton, keypoint_colors(self.skeleton)
        states = self.states or [Visibility.ABSENT] * len(places)
        if skeleton.torso:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(palette.faded(palette.WHITE, 0.08))
            corners = np.take(skeleton.layout, np.take(skeleton.torso, (0, 1, 3, 2)), axis=0)
            painter.drawPolygon(polygon(self.viewport.to_screen(corners)))
        for a, b in skeleton.edges:
            painter.setPen(pen(palette.GREY if states[a] and states[b] else _UNPLACED, 1.5))
            painter.drawLine(places[a], places[b])
        for place, state, color in zip(places, states, colors, strict=True):
            shade = color if state else color.darker(190)
            draw_keypoint(
                painter, place, shade, self.radius - (not state) * 0.6, state == Visibility.OCCLUDED
            )
        if self.current is not None:
            color = colors[self.current]
            painter.setPen(pen(color, 2))
            painter.setBrush(palette.faded(color, 0.3))
            painter.drawEllipse(places[self.current], self.radius + 5.5, self.radius + 5.5)
            draw_keypoint(
                painter, places[self.current], color, self.radius, states[self.current] == Visibility.OCCLUDED
            )
        self._paint_sides(painter, places)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if (index := self.keypoint_at(event.position())) is not None:
            self.chosen.emit(index)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        index = self.keypoint_at(event.position())
        self.setToolTip("" if index is None else tooltip(display_name(self.skeleton.names[index])))
        self.setCursor(Qt.CursorShape.ArrowCursor if index is None else Qt.CursorShape.PointingHandCursor)

    def _paint_sides(self, painter: QPainter, places: list[QPointF]) -> None:
        if pairs := self.skeleton.mirror_pairs:
            left_is_right = sum(places[left].x() - places[right].x() for left, right in pairs) > 0
            sides = [("Subject's\nleft", palette.LEFT), ("Subject's\nright", palette.RIGHT)][
                :: -1 if left_is_right else 1
            ]
            for (text, color), edge in zip(
                sides, (Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight), strict=True
            ):
                painter.setPen(color)
                painter.drawText(
                    self.rect().adjusted(10, 8, -10, -8), edge | Qt.AlignmentFlag.AlignBottom, text
                )
