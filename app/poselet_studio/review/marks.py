"""A finding, and what its fix would do, drawn over the photo."""

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QColor, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_box, draw_skeleton, draw_tag, pen
from poselet_studio.view import Viewport
from poselet_studio.widgets import spoken
from poselets.checks.findings import Finding, Kind
from poselets.labels import Box, Photo

_SUSPECT, _FIX = QColor("#ff8a75"), palette.YELLOW
_RING = 13  # screen pixels, clear of the halo of a selected point


def draw_finding(painter: QPainter, viewport: Viewport, finding: Finding, photo: Photo) -> None:
    instance, skeleton, kind = finding.instance, finding.category.skeleton, finding.kind
    repaired, points = finding.repaired(photo), instance.points
    faults = [viewport.point(*points[index, :2]) for index in finding.keypoints if points[index, 2]]
    for at in faults if kind is not Kind.DUPLICATE else ():
        _ring(painter, at, _SUSPECT)
    if kind is Kind.DISPLACED and finding.place:
        target = viewport.point(*finding.place)
        for color, width in ((palette.SHADOW, 3), (_FIX, 1.5)):
            painter.setPen(pen(color, width, dashed=True))
            painter.drawLine(faults[0], target)
        _ring(painter, target, _FIX, dashed=True)
        _tag(painter, viewport, target, faults[0], "expected here", _FIX)
    elif kind is Kind.PAIR_SWAPPED:
        for which, at in enumerate(faults):
            _tag(
                painter,
                viewport,
                at,
                faults[which - 1],
                f"should be the {_name(finding, 1 - which)}",
                _SUSPECT,
            )
    elif kind is Kind.BODY_SWAPPED:
        _frame(painter, viewport, instance.box, "left and right swapped?", _SUSPECT)
    elif finding.original:
        draw_box(painter, viewport, finding.original.box, _FIX, width=2)
        draw_tag(
            painter, viewport, viewport.rect(finding.original.box).topRight() - QPointF(40, 3), "kept", _FIX
        )
        _frame(painter, viewport, instance.box, "copy", _SUSPECT)
    elif kind is Kind.OUTSIDE_BOX and repaired:
        _frame(painter, viewport, repaired.box, "enlarged box", _FIX)
    elif kind is Kind.UNLABELLED:
        draw_skeleton(painter, viewport, skeleton, points, _FIX, width=1.4, dashed=True)
        _frame(painter, viewport, instance.box, "not labelled", _FIX)


def _name(finding: Finding, which: int) -> str:
    return spoken(finding.category.skeleton.names[finding.keypoints[which]])


def _ring(painter: QPainter, at: QPointF, color: QColor, dashed: bool = False) -> None:
    painter.setBrush(Qt.BrushStyle.NoBrush)
    for shade, width in ((palette.SHADOW, 4), (color, 2)):
        painter.setPen(pen(shade, width, dashed))
        painter.drawEllipse(at, _RING, _RING)


def _tag(
    painter: QPainter, viewport: Viewport, at: QPointF, other: QPointF, text: str, color: QColor
) -> None:
    """Beside a ring, on the side away from the other one."""
    metrics = painter.fontMetrics()
    across = _RING + 5 if at.x() >= other.x() else -_RING - 17 - metrics.horizontalAdvance(text)
    draw_tag(painter, viewport, at + QPointF(across, metrics.height() / 2 + 2), text, color)


def _frame(painter: QPainter, viewport: Viewport, box: Box, text: str, color: QColor) -> None:
    draw_box(painter, viewport, box, color, width=2, dashed=True)
    draw_tag(
        painter,
        viewport,
        viewport.rect(box).bottomLeft() + QPointF(4, -4),
        text,
        color,
    )
