"""What the views draw on the photo. Positions are photo pixels, and sizes screen pixels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPaintEngine, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_box, draw_tag, draw_tag_under, pen, polygon
from poselet_studio.state.viewport import Viewport
from poselets.labels import Box, boxes

MIN_RADIUS = 2.0  # of the weakest blobs
_SMOOTH = 100  # the largest blobs are antialiased, and the others stamped
_MAX_COVER = 0.7  # blobs shrink until their areas add up to this share of the most crowded square
_SQUARES = 6  # along the photo's longer side
_SHORTEST_ARROW = 8
_RIM = palette.SHADOW.rgba()


class Frame(NamedTuple):
    corners: Sequence[float] | np.ndarray
    color: QColor
    text: str = ""
    width: float = 2
    dashed: bool = False
    below: bool = False  # where its tag goes


def by_sign(amount: float) -> QColor:
    """The colour of something that raises a score, or lowers it."""
    return palette.TRUE if amount > 0 else palette.FALSE


def tag(rank: int, score: float) -> str:
    """What a detection's box says."""
    return f"{rank + 1} · {score:.2f}"


def blob_radii(scores: np.ndarray, largest: float = 14) -> np.ndarray:
    """Radii that make area proportional to (n,) scores from 0 to 1."""
    return np.maximum(largest * np.sqrt(scores), MIN_RADIUS)


def shrinkage(viewport: Viewport, size: tuple[int, int], centers: np.ndarray, radii: np.ndarray) -> float:
    """The factor, at most 1, that keeps blobs at (n, 2) centres from hiding part of a photo of (width, height)."""
    side = max(size) / _SQUARES
    squares = np.clip(centers // side, 0, _SQUARES - 1).astype(int) @ (1, _SQUARES)
    covered = np.bincount(squares, np.pi * np.square(radii)).astype(float).max(initial=1e-9)
    return min(side * viewport.scale * np.sqrt(_MAX_COVER / covered), 1)


def draw_blobs(
    painter: QPainter,
    viewport: Viewport,
    centers: np.ndarray,
    radii: np.ndarray,
    kinds: np.ndarray,
    colors: Sequence[QColor],
) -> None:
    """Discs at (n, 2) centres. `kinds` (n,) picks among `colors`, and wraps round."""
    places, kinds = viewport.to_screen(centers), kinds % len(colors)
    reach = radii[:, None] + MIN_RADIUS
    wanted = ((places > -reach) & (places - reach < (viewport.width, viewport.height))).all(axis=1)
    rows = np.flatnonzero(wanted)
    rows = rows[np.argsort(-radii[rows], kind="stable")]  # small ones stay on top
    smooth = len(rows) if painter.paintEngine().type() == QPaintEngine.Type.SVG else _SMOOTH
    rows, rest = rows[:smooth], rows[smooth:]
    fills = [palette.faded(each, 0.8) for each in colors]
    painter.setPen(pen(palette.SHADOW, 1))
    sizes = radii[rows].tolist()
    for (x, y), radius, kind in zip(places[rows].tolist(), sizes, kinds[rows].tolist(), strict=True):
        painter.setBrush(fills[kind])
        painter.drawEllipse(QPointF(x, y), radius, radius)
    _stamp(
        painter, places[rest], radii[rest], np.array([each.rgb() for each in colors], np.uint32)[kinds[rest]]
    )


def dim(painter: QPainter, viewport: Viewport, size: tuple[int, int], opacity: float = 0.35) -> None:
    """Darken a photo of (width, height), so that small marks show."""
    photo = viewport.rect(Box(0, 0, *size)).intersected(viewport.bounds)
    painter.fillRect(photo, QColor(0, 0, 0, round(255 * opacity)))


def draw_frame(
    painter: QPainter,
    viewport: Viewport,
    corners: Sequence[float] | np.ndarray,
    color: QColor,
    text: str = "",
    *,
    width: float = 2,
    dashed: bool = False,
    below: bool = False,
) -> None:
    """A box given by its corners, with a tag above or below it."""
    box = Box.from_corners(*corners)
    draw_box(painter, viewport, box, color, width=width, dashed=dashed)
    rect = viewport.rect(box)
    if text and rect.intersects(viewport.bounds):
        if below:
            draw_tag_under(painter, viewport, rect, text, color.lighter(125))
        else:
            draw_tag(painter, viewport, rect.topLeft() - QPointF(0, 2), text, color.lighter(125))


def draw_frames(painter: QPainter, viewport: Viewport, frames: Sequence[Frame]) -> None:
    """Boxes whose tags keep clear of each other. The first is on top."""
    for each in reversed(frames):
        draw_frame(painter, viewport, each.corners, each.color, width=each.width, dashed=each.dashed)
    line = painter.fontMetrics().height() + 6
    lowest = viewport.height - 2 * line - 12  # with room for a second tag above the legend
    rects = (viewport.rect(Box.from_corners(*each.corners)) for each in frames)
    tags = [
        (
            QPointF(
                rect.left(),
                rect.bottom() + line if each.below and rect.bottom() + line < lowest else rect.top() - 2,
            ),
            each.text,
            each.color,
        )
        for each, rect in zip(frames, rects, strict=True)
        if each.text and rect.intersects(viewport.bounds)
    ]
    draw_tags(painter, viewport, tags)


def draw_tags(painter: QPainter, viewport: Viewport, tags: Sequence[tuple[QPointF, str, QColor]]) -> None:
    """Each is its bottom-left screen position, text and colour. It moves down until it hides no earlier one."""
    plates, metrics = list[QRectF](), painter.fontMetrics()
    for corner, text, color in tags:
        plate = QRectF(0, 0, metrics.horizontalAdvance(text) + 12, metrics.height() + 4)
        plate.moveTo(
            max(min(corner.x(), viewport.width - plate.width()), 0), max(corner.y() - plate.height(), 0)
        )
        while other := next((each for each in plates if each.intersects(plate)), None):
            plate.moveTop(other.bottom() + 1)
        plates.append(plate)
        draw_tag(painter, viewport, plate.bottomLeft(), text, color.lighter(125))


def draw_outline(
    painter: QPainter,
    viewport: Viewport,
    points: np.ndarray,
    color: QColor,
    width: float = 2,
    fill: float = 0,
) -> None:
    """A closed figure of (n, 2) points."""
    figure = polygon(viewport.to_screen(points))
    painter.setBrush(Qt.BrushStyle.NoBrush)
    if width > 1:
        painter.setPen(pen(palette.SHADOW, width + 1.5))
        painter.drawPolygon(figure)
    if fill:
        painter.setBrush(palette.faded(color, fill))
    painter.setPen(pen(color, width))
    painter.drawPolygon(figure)


def draw_lines(
    painter: QPainter, viewport: Viewport, ends: np.ndarray, color: QColor, width: float = 1
) -> None:
    """Lines between (n, 2, 2) pairs of points."""
    painter.setPen(pen(color, width))
    painter.drawLines([QLineF(*each) for each in viewport.to_screen(ends).reshape(-1, 4).tolist()])


def draw_arrows(
    painter: QPainter, viewport: Viewport, ends: np.ndarray, color: QColor, width: float = 1
) -> None:
    """Arrows between (n, 2, 2) tails and tips."""
    tail, tip = (ends @ (1, 1j)).T
    back = (tail - tip) * np.minimum(0.45, (4 + 2 * width) / viewport.scale / (abs(tail - tip) + 1e-9))
    starts = np.concatenate([tail, tip + back * np.exp(0.5j), tip + back * np.exp(-0.5j)])
    lines = np.column_stack([starts, np.tile(tip, 3)])
    draw_lines(painter, viewport, np.stack([lines.real, lines.imag], axis=-1), color, width)


def draw_moves(painter: QPainter, viewport: Viewport, before: np.ndarray, after: np.ndarray) -> None:
    """An arrow for each side of a box, between its (4,) corners before and after."""
    arrows = np.tile(boxes.centers(after), (4, 2, 1))
    arrows[np.arange(4), :, np.arange(4) % 2] = np.column_stack([before, after])
    draw_arrows(
        painter, viewport, arrows[abs(after - before) * viewport.scale > _SHORTEST_ARROW], palette.WHITE, 2
    )


def draw_gaussian(
    painter: QPainter,
    viewport: Viewport,
    mean: np.ndarray,
    covariance: np.ndarray,
    color: QColor,
    opacity: float,
    bold: bool,
) -> None:
    """The ellipse one standard deviation from a (2,) mean."""
    (xx, xy), (_, yy) = covariance.tolist()
    middle, spread = (xx + yy) / 2, np.hypot((xx - yy) / 2, xy)
    painter.save()
    painter.translate(viewport.point(*mean.tolist()))
    painter.rotate(np.degrees(np.arctan2(2 * xy, xx - yy)) / 2)
    painter.setPen(pen(color, 2) if bold else pen(palette.faded(color, opacity), 1))
    painter.setBrush(palette.faded(color, 0.25) if bold else Qt.BrushStyle.NoBrush)
    major, minor = viewport.scale * np.sqrt([middle + spread, max(middle - spread, 0)])
    painter.drawEllipse(QPointF(), major, minor)
    painter.restore()


def _stamp(painter: QPainter, places: np.ndarray, radii: np.ndarray, colors: np.ndarray) -> None:
    """Thousands of discs at (n, 2) screen positions, written into one image: far quicker than one by one."""
    if not len(places):
        return
    ratio, radii = painter.deviceTransform().m11(), np.rint(2 * np.maximum(radii, 1)) / 2
    reach = int(np.ceil(ratio * (radii.max() + 0.5)))
    spots = (places * ratio).astype(int)
    corner = spots.min(axis=0) - reach
    width, height = (spots.max(axis=0) + reach + 1 - corner).tolist()
    down, across = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    distance, offsets = np.hypot(down, across) / ratio, down * width + across
    middles = ((spots - corner) @ (1, width))[:, None]
    pixels = np.zeros(width * height, np.uint32)
    for radius in np.unique(radii)[::-1]:
        alike = radii == radius
        pixels[middles[alike] + offsets[distance <= radius + 0.4]] = _RIM
        pixels[middles[alike] + offsets[distance <= radius - 0.5]] = colors[alike, None]
    image = QImage(pixels.data, width, height, QImage.Format.Format_ARGB32_Premultiplied)
    left, top = (corner / ratio).tolist()
    painter.drawImage(QRectF(left, top, width / ratio, height / ratio), image)
