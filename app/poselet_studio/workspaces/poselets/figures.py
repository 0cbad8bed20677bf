"""Pictures of what one poselet has learned."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import (
    draw_box,
    draw_keypoint,
    draw_skeleton,
    draw_tag,
    pen,
    side_colors,
    smooth_painter,
)
from poselet_studio.state import theme
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.builders import display_name, tooltip
from poselet_studio.widgets.marks import draw_gaussian
from poselet_studio.workspaces.poselets.tiles import Shape, in_cells
from poselets.analysis import edge_weights
from poselets.labels import Box, Skeleton, boxes
from poselets.models.poselet import MIN_RATE, Filters, Statistics
from poselets.models.segmentation import MASK_MARGIN

Painting = Callable[[QPainter, QRectF], None]
_NEAR = 3  # cells round the window that the keypoint figure shows at first
_DARK = QColor(theme.DARK.canvas)  # behind glyphs and ellipses, in either theme


class PoseletFigure(QWidget):
    """A painting in the shape of a poselet's window, with a title under it."""

    def __init__(self, title: str, tip: str) -> None:
        super().__init__()
        self._title = title
        self._shape: Shape | None = None
        self._painting: Painting | None = None
        self.setToolTip(tooltip(tip))
        self.setAccessibleName(title)
        self.setMinimumSize(60, 90)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def present(self, painting: Painting | None, shape: Shape | None = None) -> None:
        """Without a shape, the painting gets all the room."""
        self._painting, self._shape = painting, shape
        self.update()

    @property
    def place(self) -> QRectF:
        room = QRectF(self.rect()).adjusted(0, 0, 0, -self.fontMetrics().height() - 4)
        return _fitted(self._shape[1], self._shape[0], room) if self._shape else room

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._painting:
            with smooth_painter(self) as painter:
                painter.setPen(QColor(theme.colors().muted))
                below = QRectF(0, self.place.bottom() + 4, self.width(), self.height())
                painter.drawText(below, Qt.AlignmentFlag.AlignHCenter, self._title)
                painter.setClipRect(self.place, Qt.ClipOperation.IntersectClip)
                painter.fillRect(self.place, _DARK)
                self._painting(painter, self.place)


class FilterFigures:
    """The average example with the seed's keypoints, and the filter's weights as glyphs."""

    def __init__(self) -> None:
        self.average = PoseletFigure(
            "Average example", "The average of its examples, with the keypoints of the one that defines it"
        )
        self.positive = PoseletFigure(
            "Edges it seeks", "Edges that raise its score. The brighter a stroke, the larger its weight"
        )
        self.negative = PoseletFigure(
            "Edges it avoids", "Edges that lower its score. The brighter a stroke, the larger its weight"
        )
        self.widgets = self.average, self.positive, self.negative

    def present(self, patch: QImage, filters: Filters, seed: np.ndarray, skeleton: Skeleton) -> None:
        """`filters` is one row."""
        shape = tuple(filters.shape.tolist())
        weights, directions = edge_weights(filters.weights, filters.shape)

        def average(painter: QPainter, place: QRectF) -> None:
            painter.drawImage(place, patch)
            draw_skeleton(painter, in_cells(place, shape), skeleton, seed, radius=2.5, width=1)

        self.average.present(average, shape)
        self.positive.present(partial(_draw_glyphs, weights, directions), shape)
        self.negative.present(partial(_draw_glyphs, -weights, directions), shape)


class MaskFigure(PoseletFigure):
    def __init__(self) -> None:
        super().__init__(
            "Mask, with its window",
            "The average mask of its examples: the whiter a pixel, the more often it was on the object. "
            "The box is the poselet's window",
        )

    def show_poselet(self, mask: QImage | None, shape: Shape) -> None:
        rows, columns = (side + 2 * MASK_MARGIN for side in shape)

        def paint(painter: QPainter, place: QRectF) -> None:
            if mask is None:
                painter.setPen(palette.GREY)
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(place, flags, "None: the model was trained without masks")
                return
            painter.drawImage(place, mask)
            window = Box(-shape[1] / 2, -shape[0] / 2, shape[1], shape[0])
            draw_box(painter, in_cells(place, (rows, columns)), window, palette.SELECTED, width=1.2)

        self.present(paint, (rows, columns))


class KeypointFigure(PoseletFigure):
    """Where an activation expects each keypoint: Fig. 2 of the paper."""

    def __init__(self) -> None:
        super().__init__(
            "Keypoints and their spread",
            "Where each keypoint lay when this poselet was right. An ellipse is one standard deviation: "
            "the smaller, the surer. Point at one for its name; click to zoom out or in",
        )
        self.pointed: int | None = None
        self._means, self._predicted = np.zeros((0, 2)), np.zeros(0, int)
        self._extents = (np.array([0, 0, 1, 1]),) * 2  # in cells: near the window, and the whole object
        self._zoomed_out = False
        self.setMouseTracking(True)

    def show_poselet(self, patch: QImage, shape: Shape, statistics: Statistics, skeleton: Skeleton) -> None:
        """`statistics` is one row."""
        self._means, self.pointed = statistics.keypoint_mean, None
        self._predicted = np.flatnonzero(statistics.keypoint_rate >= MIN_RATE)
        covariance = statistics.keypoint_covariance
        spreads = np.sqrt(np.trace(covariance, axis1=1, axis2=2) / 2)
        half = np.array(shape[::-1]) / 2
        reach = self._means[self._predicted] + np.multiply.outer([-1, 1], spreads[self._predicted, None])
        whole = boxes.extent(np.vstack([-half, half, *reach]))
        near = np.tile(half + _NEAR, 2)
        self._extents = np.clip(whole, -near, near), whole

        def paint(painter: QPainter, place: QRectF) -> None:
            viewport, colors = self.viewport, side_colors(skeleton)
            painter.setOpacity(0.7)
            painter.drawImage(viewport.rect(Box.from_corners(*-half, *half)), patch)
            painter.setOpacity(1)
            for k in self._predicted:
                opacity = np.clip(2 / spreads[k], 0.4, 1) if self.pointed is None else 0.12
                draw_gaussian(
                    painter, viewport, self._means[k], covariance[k], colors[k], opacity, k == self.pointed
                )
            for k in self._predicted:
                draw_keypoint(painter, viewport.point(*self._means[k]), colors[k], 2.5)
            if (pointed := self.pointed) is not None:
                text = f"{display_name(skeleton.names[pointed])}: ±{spreads[pointed]:.1f} cells"
                draw_tag(painter, viewport, QPointF(0, 0), text)

        self.present(paint)

    @property
    def viewport(self) -> Viewport:
        extent = self._extents[self._zoomed_out]
        place, size = self.place, extent[2:] - extent[:2]
        room = place.adjusted(4, 4, -4, -4)
        scale, center = _fitted(size[0], size[1], room).width() / size[0], extent[:2] + size / 2
        left, top = (room.center().x(), room.center().y()) - scale * center
        return Viewport(scale, left, top, place.width(), place.height())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        at = event.position().x(), event.position().y()
        apart = np.hypot(*(self.viewport.to_screen(self._means[self._predicted]) - at).T)
        self.pointed = int(self._predicted[apart.argmin()]) if apart.min(initial=np.inf) < 24 else None
        self.update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._zoomed_out = not self._zoomed_out
        self.update()

    def leaveEvent(self, event: QEvent) -> None:
        self.pointed = None
        self.update()


def _fitted(width: float, height: float, room: QRectF) -> QRectF:
    """The largest rectangle of those proportions in the middle of `room`."""
    rect = QRectF(QPointF(), QSizeF(width, height).scaled(room.size(), Qt.AspectRatioMode.KeepAspectRatio))
    rect.moveCenter(room.center())
    return rect


def _draw_glyphs(weights: np.ndarray, directions: np.ndarray, painter: QPainter, place: QRectF) -> None:
    """A stroke for each positive one of the (rows, columns, bins) weights, the strongest on top."""
    cell = place.width() / weights.shape[1]
    rows, columns, bins = np.nonzero(weights > 0.05)
    strengths = weights[rows, columns, bins]
    centers = (np.column_stack([columns, rows]) + 0.5) * cell + (place.left(), place.top())
    lines = np.hstack([centers + side * cell * directions[bins] for side in (-0.48, 0.48)]).tolist()
    for stroke in np.argsort(strengths):
        painter.setPen(pen(palette.faded(palette.WHITE, min(1.3 * strengths[stroke], 1)), max(cell / 14, 1)))
        painter.drawLine(QLineF(*lines[stroke]))
