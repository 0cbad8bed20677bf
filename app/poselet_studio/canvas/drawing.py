"""Overlays for any QPainter. Sizes are in screen pixels, so marks stay the same at every zoom."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPaintDevice, QPainter, QPen, QPolygonF

from poselet_studio.canvas import palette
from poselet_studio.state import theme
from poselet_studio.state.viewport import Viewport
from poselets.labels import Box, Skeleton, Visibility

_NAME_WIDTH = 160  # screen pixels
_RIM = palette.faded(palette.WHITE, 0.9)


def pen(color: QColor, width: float = 1.5, dashed: bool = False) -> QPen:
    made = QPen(color, width, Qt.PenStyle.SolidLine, Qt.PenCapStyle.FlatCap, Qt.PenJoinStyle.RoundJoin)
    if dashed:
        made.setDashPattern([5 / width, 4 / width])
    return made


def outlined(color: QColor, width: float = 1.5, dashed: bool = False) -> list[QPen]:
    """The pens to draw a line with in turn: a shadow, unless it is a hairline, and then its colour."""
    shadow = [pen(palette.SHADOW, width + 1.5, dashed)] if width > 1 else []
    return [*shadow, pen(color, width, dashed)]


def smooth_painter(device: QPaintDevice) -> QPainter:
    painter = QPainter(device)
    painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
    return painter


def polygon(points: np.ndarray) -> QPolygonF:
    """(n, 2) screen positions as a polygon."""
    return QPolygonF([QPointF(x, y) for x, y in points.tolist()])


@lru_cache(maxsize=32)
def side_colors(skeleton: Skeleton) -> list[QColor]:
    """Each keypoint's colour: left, right or middle."""
    colors = [palette.MIDDLE] * len(skeleton.names)
    for left, right in skeleton.mirror_pairs:
        colors[left], colors[right] = palette.LEFT, palette.RIGHT
    return colors


def draw_keypoint(
    painter: QPainter, at: QPointF, color: QColor, radius: float, occluded: bool = False, rim: bool = False
) -> None:
    """A filled dot, or a ring if occluded. A light rim round a dark one shows it on any background."""
    if rim:
        painter.setPen(pen(_RIM, 1))
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.drawEllipse(at, radius + 1.2, radius + 1.2)
    if occluded:
        painter.setPen(QPen(color, 1.6))
        painter.setBrush(palette.PLATE)
    else:
        painter.setPen(QPen(palette.PLATE, 1.5 if rim else 1))
        painter.setBrush(color)
    painter.drawEllipse(at, radius, radius)


def draw_suggested_point(
    painter: QPainter, at: QPointF, color: QColor, radius: float, likely: bool = True, doubtful: bool = False
) -> None:
    """A diamond for a keypoint that is only predicted, or a faint cross if the object probably lacks it.

    A `doubtful` diamond is larger, and hollow.
    """
    across, down = QPointF(radius, 0), QPointF(0, radius)
    if likely:
        diamond = QPolygonF(
            [at + each * (1.7 if doubtful else 1.35) for each in (across, down, -across, -down)]
        )
        painter.setBrush(Qt.BrushStyle.NoBrush if doubtful else color)
        lines = [(palette.PLATE, 3.6), (color, 1.6)] if doubtful else [(_RIM, 3.4), (palette.PLATE, 1.5)]
        for shade, width in lines:
            painter.setPen(pen(shade, width))
            painter.drawPolygon(diamond)
    else:
        for shade, width in ((palette.faded(palette.SHADOW, 0.45), 3), (palette.faded(color, 0.8), 1.2)):
            painter.setPen(pen(shade, width))
            painter.drawLines([QLineF(at - across, at + across), QLineF(at - down, at + down)])


def draw_skeleton(
    painter: QPainter,
    viewport: Viewport,
    skeleton: Skeleton,
    points: np.ndarray,
    color: QColor | None = None,
    *,
    radius: float = 3.5,
    width: float = 2.0,
    dashed: bool = False,
) -> None:
    """(K, 3) rows of x, y, visibility, or (K, 2) if all are visible. Without `color`, sides are told apart.

    A `radius` of 0 draws only the edges.
    """
    if not len(points):
        return
    states = points[:, 2].tolist() if points.shape[1] > 2 else [Visibility.VISIBLE] * len(points)
    places = [QPointF(x, y) for x, y in viewport.to_screen(points[:, :2]).tolist()]
    colors = [color] * len(points) if color else side_colors(skeleton)
    edges = [(a, b) for a, b in skeleton.edges if states[a] and states[b]]
    lines = [QLineF(places[a], places[b]) for a, b in edges]
    if width > 1:
        painter.setPen(pen(palette.SHADOW, width + 1.5, dashed))
        painter.drawLines(lines)
    for (a, b), line in zip(edges, lines, strict=True):
        painter.setPen(pen(_edge_color(colors[a], colors[b]), width, dashed))
        painter.drawLine(line)
    for place, state, its_color in zip(places, states, colors, strict=True):
        if state and radius:
            draw_keypoint(painter, place, its_color, radius, state == Visibility.OCCLUDED)


def draw_box(
    painter: QPainter,
    viewport: Viewport,
    box: Box,
    color: QColor,
    *,
    width: float = 1.5,
    dashed: bool = False,
) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for line in outlined(color, width, dashed):
        painter.setPen(line)
        painter.drawRect(viewport.rect(box))


def draw_ring(
    painter: QPainter, at: QPointF, radius: float, color: QColor, width: float = 2, dashed: bool = False
) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for line in outlined(color, width, dashed):
        painter.setPen(line)
        painter.drawEllipse(at, radius, radius)


def draw_tag(
    painter: QPainter, viewport: Viewport, corner: QPointF, text: str, color: QColor = palette.WHITE
) -> QRectF:
    """Text on a dark plate whose bottom-left is at a screen position, moved if need be to stay in view."""
    metrics = painter.fontMetrics()
    width, height = metrics.horizontalAdvance(text) + 12, metrics.height() + 4
    left = max(min(corner.x(), viewport.width - width), 0)
    plate = QRectF(left, max(min(corner.y(), viewport.height) - height, 0), width, height)
    draw_plate(painter, plate, 4)
    painter.setPen(color)
    painter.drawText(plate, Qt.AlignmentFlag.AlignCenter, text)
    return plate


def draw_name_tag(
    painter: QPainter, viewport: Viewport, rect: QRectF, name: str, color: QColor, taken: list[QRectF]
) -> None:
    """An object's name under its screen rectangle, or else near it, clear of the `taken` tags. It joins those."""
    metrics = painter.fontMetrics()
    name = metrics.elidedText(name, Qt.TextElideMode.ElideMiddle, _NAME_WIDTH)
    width, height = metrics.horizontalAdvance(name) + 12, metrics.height() + 4
    below = min(rect.bottom() + 6, viewport.height - 2 * height - 14)  # above the legend
    tops = below, rect.top() - height - 6, below + height + 2, rect.top() - 2 * height - 8
    places = [QRectF(rect.center().x() - width / 2, max(top, 0), width, height) for top in tops]
    free = next((each for each in places if not any(map(each.intersects, taken))), places[0])
    taken.append(draw_tag(painter, viewport, free.bottomLeft(), name, color))


def draw_tag_under(
    painter: QPainter, viewport: Viewport, rect: QRectF, text: str, color: QColor, second: bool = False
) -> None:
    """A tag under a screen rectangle, but above the legend. A `second` one leaves room for the first."""
    pitch = painter.fontMetrics().height() + 8
    lowest = viewport.height - pitch - 10
    y = min(rect.bottom() + pitch, lowest)
    if second:
        y += pitch if y + pitch <= lowest else -pitch
    draw_tag(painter, viewport, QPointF(rect.left(), y), text, color)


def draw_plate(painter: QPainter, rect: QRectF, radius: float = 6) -> None:
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(palette.PLATE)
    painter.drawRoundedRect(rect, radius, radius)


def draw_highlight(painter: QPainter, rect: QRect | QRectF) -> None:
    """The background of a selected row."""
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(QColor(theme.colors().selected))
    painter.drawRoundedRect(rect, 5, 5)


def draw_placeholder(painter: QPainter, area: QRect, text: str, margin: int = 24) -> None:
    """What a view says while it has nothing to show."""
    painter.setPen(QColor(theme.colors().muted))
    flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
    painter.drawText(area.adjusted(margin, 0, -margin, 0), flags, text)


def _edge_color(a: QColor, b: QColor) -> QColor:
    if b in (a, palette.MIDDLE):
        return a
    return b if a == palette.MIDDLE else palette.MIDDLE
