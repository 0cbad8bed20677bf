"""A picture of each step in making a mask."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QColor, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import pen, polygon
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.canvas.masks import draw_mask
from poselet_studio.state.pictures import to_qimage
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets import marks
from poselets.labels import Box
from poselets.models.poselet import FinalMask
from poselets.models.segmentation import MaskTrace, explain

BEFORE = palette.BEFORE
OWN = QColor()  # in a legend, it stands for the colour of the detection
_LOST = palette.GREY.darker(180)  # unlike the white of a label
_SPACING = 7  # frame pixels between arrows or grid lines


class MaskPainter(NamedTuple):
    painter: QPainter
    viewport: Viewport
    final: FinalMask
    level: int
    color: QColor  # of the detection

    @property
    def shape(self) -> MaskTrace:
        return self.final.shape

    def tint(self, values: np.ndarray, color: QColor, opacity: float, smooth: bool = True) -> None:
        draw_map(self.painter, self.viewport, values, self.shape.frame.region, color, opacity, smooth)

    def outline(self, belief: np.ndarray, color: QColor, width: float = 2) -> None:
        for curve in explain.outlines(belief, self.shape.frame):
            marks.draw_outline(self.painter, self.viewport, curve, color, width)

    def before_and_after(self, width: float = 2) -> None:
        self.outline(self.shape.belief("prior"), BEFORE, width)
        self.outline(self.shape.belief("aligned", self.level), self.color, width)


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
    pixels = palette.tinted(opacity * np.clip(values, 0, 1), color)
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, smooth)
    painter.drawImage(viewport.rect(Box.from_corners(*corners)), to_qimage(pixels))


def _prior(draw: MaskPainter) -> None:
    soft = draw.shape.prior.soft
    draw.tint(soft / max(soft.max(), 1e-9), palette.WHITE, 0.9)
    draw.outline(draw.shape.belief("prior"), draw.color, 1.5)


def _silhouette(draw: MaskPainter) -> None:
    assert draw.shape.levels
    silhouette = draw.shape.levels[draw.level].silhouette
    draw.tint(silhouette / max(silhouette.max(), 1e-9), palette.WHITE, 1, smooth=False)


def _boundaries(draw: MaskPainter) -> None:
    assert draw.shape.levels
    boundaries = draw.shape.levels[draw.level].boundaries
    draw.tint(np.ones((1, 1)), QColor(0, 0, 0), 0.75)
    draw.tint(boundaries / max(boundaries.max(), 1e-9), palette.WHITE, 1, smooth=False)
    draw.before_and_after(1)


def _arrows(draw: MaskPainter) -> None:
    assert draw.shape.levels
    ends = np.stack(explain.moved_grid(draw.shape.levels[draw.level], draw.shape.frame, _SPACING), axis=2)
    draw.before_and_after(1)
    marks.draw_arrows(draw.painter, draw.viewport, ends.reshape(-1, 2, 2), palette.WHITE)


def _grid(draw: MaskPainter) -> None:
    assert draw.shape.levels
    points = explain.moved_grid(draw.shape.levels[draw.level], draw.shape.frame, _SPACING)[1]
    draw.painter.setPen(pen(palette.faded(palette.WHITE, 0.8), 1))
    for line in (*points, *points.swapaxes(0, 1)):
        draw.painter.drawPolyline(polygon(draw.viewport.to_screen(line)))
    draw.outline(draw.shape.belief("aligned", draw.level), draw.color)


def _final(draw: MaskPainter) -> None:
    if draw.final.lost:
        draw_mask(draw.painter, draw.viewport, draw.final.lost, _LOST, 0.6)
    draw_mask(draw.painter, draw.viewport, draw.final.mask, draw.color, 0.4)


class MaskPicture(NamedTuple):
    paint: Callable[[MaskPainter], None] | None
    darkness: float  # of the photo behind it
    legend: tuple[LegendEntry, ...]
    meaning: str
    has_levels: bool = True


_OUTLINES = LegendEntry("Before alignment", BEFORE, "line"), LegendEntry("After", OWN, "line")
PICTURES = {
    "Poselets": MaskPicture(
        None,
        0.5,
        (LegendEntry("Average masks of its strongest poselets", OWN, "fill"),),
        "Each poselet's average mask, drawn at its activation. Click one below to see it alone.",
        has_levels=False,
    ),
    "Combined": MaskPicture(
        _prior,
        0.6,
        (
            LegendEntry("Whiter: more likely the object", palette.WHITE, "fill"),
            LegendEntry("At the cut-off", OWN, "line"),
        ),
        "The average of the poselets' masks at each pixel, each multiplied by its score Q.",
        has_levels=False,
    ),
    "Outline": MaskPicture(
        _silhouette,
        0.5,
        (LegendEntry("Initial outline", palette.WHITE, "fill"),),
        "The outline of the combined mask, blurred to this level's resolution.",
    ),
    "Edges": MaskPicture(
        _boundaries,
        0.35,
        (LegendEntry("Whiter: more likely an edge", palette.WHITE, "fill"), *_OUTLINES),
        "How likely each pixel is to lie on an object's edge, at this level's resolution.",
    ),
    "Warp": MaskPicture(
        _arrows,
        0.5,
        (LegendEntry("Movement, to scale", palette.WHITE, "line"), *_OUTLINES),
        "The smooth warp that moves the outline onto the photo's edges.",
    ),
    "Grid": MaskPicture(
        _grid,
        0.5,
        (
            LegendEntry("A square grid, moved", palette.WHITE, "line"),
            LegendEntry("After alignment", OWN, "line"),
        ),
        "The same warp, applied to a square grid.",
    ),
    "Aligned": MaskPicture(
        MaskPainter.before_and_after,
        0.15,
        _OUTLINES,
        "The mask's outline before and after it is aligned to the photo's edges.",
    ),
    "Final": MaskPicture(
        _final,
        0.15,
        (LegendEntry("Final mask", OWN, "fill"), LegendEntry("Given up to other detections", _LOST, "fill")),
        "The poselets' masks were combined, bent to fit the photo's edges, and refined by its colours.",
        has_levels=False,
    ),
}
