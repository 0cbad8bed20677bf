"""The pictures of a mask in the making."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QColor, QPainter

from poselet_studio.canvas import LegendEntry, palette
from poselet_studio.canvas.drawing import pen, polygon
from poselet_studio.pictures import to_qimage
from poselet_studio.view import Viewport
from poselet_studio.views import marks
from poselets.labels import Box
from poselets.segmentation import explain
from poselets.segmentation.segmenter import Shape

BEFORE, AFTER, FINAL, TRUTH = palette.ORANGE, palette.SKY, marks.DETECTION, palette.PINK.lighter(125)
_SPACING = 7  # frame pixels between arrows or grid lines


class Easel(NamedTuple):
    painter: QPainter
    viewport: Viewport
    shape: Shape
    level: int

    def tint(self, values: np.ndarray, color: QColor, opacity: float, smooth: bool = True) -> None:
        draw_map(self.painter, self.viewport, values, self.shape.frame.region, color, opacity, smooth)

    def outline(self, belief: np.ndarray, color: QColor, width: float = 2) -> None:
        for curve in explain.outlines(belief, self.shape.frame):
            marks.draw_outline(self.painter, self.viewport, curve, color, width)

    def before_and_after(self, width: float = 2) -> None:
        self.outline(self.shape.belief("prior"), BEFORE, width)
        self.outline(self.shape.belief("aligned", self.level), AFTER, width)


def draw_map(
    painter: QPainter,
    viewport: Viewport,
    values: np.ndarray,
    corners: tuple[float, ...],
    color: QColor,
    opacity: float,
    smooth: bool = True,
) -> None:
    """(height, width) values from 0 to 1 as the opacity of a colour, stretched over a box."""
    pixels = np.empty((*values.shape, 4), np.uint8)
    pixels[..., :3], pixels[..., 3] = (
        (color.red(), color.green(), color.blue()),
        255 * opacity * np.clip(values, 0, 1),
    )
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.drawImage(viewport.rect(Box.from_corners(*corners)), to_qimage(pixels))


def _prior(easel: Easel) -> None:
    soft = easel.shape.prior.soft
    easel.tint(soft / max(soft.max(), 1e-9), palette.WHITE, 0.9)
    easel.outline(easel.shape.belief("prior"), BEFORE, 1.5)


def _silhouette(easel: Easel) -> None:
    assert easel.shape.levels
    silhouette = easel.shape.levels[easel.level].silhouette
    easel.tint(silhouette / max(silhouette.max(), 1e-9), BEFORE, 1, smooth=False)


def _boundaries(easel: Easel) -> None:
    assert easel.shape.levels
    boundaries = easel.shape.levels[easel.level].boundaries
    easel.tint(np.ones((1, 1)), QColor(0, 0, 0), 0.75)
    easel.tint(boundaries / max(boundaries.max(), 1e-9), palette.WHITE, 1, smooth=False)
    easel.before_and_after(1)


def _arrows(easel: Easel) -> None:
    assert easel.shape.levels
    ends = np.stack(explain.moved_grid(easel.shape.levels[easel.level], easel.shape.frame, _SPACING), axis=2)
    easel.before_and_after(1)
    marks.draw_arrows(easel.painter, easel.viewport, ends.reshape(-1, 2, 2), palette.WHITE)


def _grid(easel: Easel) -> None:
    assert easel.shape.levels
    points = explain.moved_grid(easel.shape.levels[easel.level], easel.shape.frame, _SPACING)[1]
    easel.painter.setPen(pen(palette.faded(palette.WHITE, 0.8), 1))
    for line in (*points, *points.swapaxes(0, 1)):
        easel.painter.drawPolyline(polygon(easel.viewport.to_screen(line)))
    easel.outline(easel.shape.belief("aligned", easel.level), AFTER)


def _final(easel: Easel) -> None:
    belief = easel.shape.belief("refined")
    easel.tint(8 * (belief - 0.5) + 0.5, FINAL, 0.35)
    easel.outline(belief, FINAL)


class Picture(NamedTuple):
    paint: Callable[[Easel], None] | None
    darkness: float  # of the photo behind it
    legend: tuple[LegendEntry, ...]
    meaning: str
    has_levels: bool = True


_OUTLINES = LegendEntry("Before alignment", BEFORE, "line"), LegendEntry("After", AFTER, "line")
PICTURES = {
    "Poselet masks": Picture(
        None,
        0.5,
        (LegendEntry("Mask: colour by poselet", marks.hue(0), "fill"),),
        "Each poselet's average mask, laid where it fired. Click one below to see it alone.",
        has_levels=False,
    ),
    "Soft prior": Picture(
        _prior,
        0.6,
        (
            LegendEntry("Prior: white at its highest", palette.WHITE, "fill"),
            LegendEntry("At the threshold", BEFORE, "line"),
        ),
        "The masks times their Q, averaged over those that cover each pixel (equation 4).",
        has_levels=False,
    ),
    "Silhouette": Picture(
        _silhouette,
        0.5,
        (LegendEntry("Silhouette", BEFORE, "fill"),),
        "The edge of the thresholded prior, g, blurred as this level of the alignment sees it.",
    ),
    "Boundary map": Picture(
        _boundaries,
        0.35,
        (LegendEntry("Boundary: white where likeliest", palette.WHITE, "fill"), *_OUTLINES),
        "How likely each pixel is to lie on an object's outline, f, as this level sees it.",
    ),
    "Field as arrows": Picture(
        _arrows,
        0.5,
        (LegendEntry("Movement, to scale", palette.WHITE, "line"), *_OUTLINES),
        "The smooth field that moves the silhouette onto the boundaries (equation 5).",
    ),
    "Field as a grid": Picture(
        _grid,
        0.5,
        (
            LegendEntry("A square grid, moved", palette.WHITE, "line"),
            LegendEntry("After alignment", AFTER, "line"),
        ),
        "The same field, bending a square grid. A higher α keeps it stiffer.",
    ),
    "Before and after": Picture(
        Easel.before_and_after,
        0.15,
        _OUTLINES,
        "The outline of the prior, and where the alignment has moved it by this level.",
    ),
    "Final mask": Picture(
        _final,
        0.15,
        (LegendEntry("Final mask", FINAL, "fill"),),
        "The aligned mask, refined by the photo's own colours.",
        has_levels=False,
    ),
}
