"""Drawing masks."""

from functools import lru_cache

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QImage, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import pen, polygon
from poselet_studio.view import Viewport
from poselets.errors import PoseletsError
from poselets.labels import Box, Mask, Polygons, Rle
from poselets.labels.masks import mask_patch


def draw_mask(
    painter: QPainter, viewport: Viewport, mask: Mask, color: QColor, opacity: float = 0.35
) -> None:
    if isinstance(mask, Polygons):
        painter.setPen(pen(color, 1))
        painter.setBrush(palette.faded(color, opacity))
        for outline in mask.outlines:
            painter.drawPolygon(
                polygon(viewport.to_screen(np.reshape(outline, (-1, 2)))), Qt.FillRule.OddEvenFill
            )
        return
    left, top, width, height, bits = _packed(mask)
    image = QImage(bits.data, width, height, bits.shape[1], QImage.Format.Format_Mono)
    image.setColorTable([0, palette.faded(color, opacity + 0.1).rgba()])
    painter.drawImage(viewport.rect(Box(left, top, width, height)), image)


@lru_cache(maxsize=128)
def _packed(mask: Rle) -> tuple[int, int, int, int, np.ndarray]:
    """The left, top, width and height of a mask, and its rows at one bit a pixel."""
    try:
        left, top, pixels = mask_patch(mask)
    except PoseletsError:  # an imported mask that is damaged; editing or exporting it says so
        left, top, pixels = 0, 0, np.zeros((0, 0), bool)
    return left, top, pixels.shape[1], pixels.shape[0], np.packbits(np.ascontiguousarray(pixels), axis=1)
