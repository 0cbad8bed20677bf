"""The tile of a piece of a photo, with the boxes of hits, false alarms, misses and labels on it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.marks import draw_frame
from poselet_studio.widgets.tiles import Tile
from poselets.analysis import square_picture
from poselets.labels import Box
from poselets.media import ImageSource

HIT = LegendEntry("Hit", palette.TRUE, "box")
FALSE_ALARM = LegendEntry("False alarm", palette.FALSE, "box")
MISS = LegendEntry("Missed label", palette.FALSE, "dashed")
LABEL = LegendEntry("Label", palette.LABEL, "dashed")
_SIDE = 220  # pixels in a tile's picture


def boxes_tile(
    source: ImageSource, marks: list[tuple[np.ndarray, LegendEntry]], caption: str, tip: str
) -> Tile:
    def draw(painter: QPainter, viewport: Viewport) -> None:
        for corners, style in marks:
            width = 1.5 if style is LABEL else 2
            draw_frame(painter, viewport, corners, style.color, width=width, dashed=style.mark == "dashed")

    return square_tile(source, np.array([corners for corners, _ in marks]).reshape(-1, 2), caption, tip, draw)


def square_tile(
    source: ImageSource,
    points: np.ndarray,
    caption: str,
    tip: str,
    draw: Callable[[QPainter, Viewport], None],
) -> Tile:
    """A square round the (n, 2) points."""
    side = max(1.15 * np.ptp(points, axis=0).max(), 32)
    left, top = ((points.min(axis=0) + points.max(axis=0) - side) / 2).tolist()

    def overlay(painter: QPainter, place: QRectF) -> None:
        draw(painter, Viewport.placed(Box(left, top, side, side), place))

    picture = (source, left, top, side), partial(square_picture, source, left, top, side, _SIDE)
    return Tile(picture, caption, f"{source.name}\n{tip}", overlay=overlay)
