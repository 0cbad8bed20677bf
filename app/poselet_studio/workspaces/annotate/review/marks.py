"""A finding, and what its fix would do, drawn over the photo."""

from PySide6.QtCore import QLineF, QPointF, QRectF
from PySide6.QtGui import QColor, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import (
    draw_box,
    draw_ring,
    draw_skeleton,
    draw_tag,
    draw_tag_under,
    outlined,
    pen,
)
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.builders import display_name
from poselets.checks import Finding, FindingKind
from poselets.labels import Instance, Photo

_SUSPECT, _FIX = QColor("#ff8a75"), palette.YELLOW
_RING = 13  # screen pixels, clear of the halo of a selected point


def draw_finding(painter: QPainter, viewport: Viewport, finding: Finding, photo: Photo) -> None:
    instance, skeleton, kind = finding.instance, finding.category.skeleton, finding.kind
    repaired, points = finding.repaired(photo), instance.points
    faults = [viewport.point(*points[index, :2]) for index in finding.keypoints if points[index, 2]]
    for at in faults if kind is not FindingKind.DUPLICATE else ():
        draw_ring(painter, at, _RING, _SUSPECT)
    if kind is FindingKind.DISPLACED and finding.place:
        target = viewport.point(*finding.place)
        for line in outlined(_FIX, dashed=True):
            painter.setPen(line)
            painter.drawLine(faults[0], target)
        draw_ring(painter, target, _RING, _FIX, dashed=True)
        _draw_tags(painter, viewport, finding, [(target, "expected here")], _FIX)
    elif kind is FindingKind.PAIR_SWAPPED:
        texts = (f"should be the {display_name(skeleton.names[twin])}" for twin in finding.keypoints[::-1])
        _draw_tags(painter, viewport, finding, list(zip(faults, texts, strict=False)), _SUSPECT)
    elif kind is FindingKind.BODY_SWAPPED:
        _frame(painter, viewport, instance, "left and right swapped?", _SUSPECT)
    elif kind is FindingKind.SAME_INDIVIDUAL and finding.original:
        for each in finding.original, instance:
            _frame(painter, viewport, each, "same individual", _SUSPECT)
    elif finding.original:
        draw_box(painter, viewport, finding.original.box, _FIX, width=2)
        corner = viewport.rect(finding.original.box).topRight() - QPointF(40, 3)
        draw_tag(painter, viewport, corner, "kept", _FIX)
        _frame(painter, viewport, instance, "copy", _SUSPECT)
    elif kind is FindingKind.OUTSIDE_BOX and repaired:
        _frame(painter, viewport, repaired, "enlarged box", _FIX)
    elif kind is FindingKind.UNLABELLED:
        draw_skeleton(painter, viewport, skeleton, points, _FIX, width=1.4, dashed=True)
        _frame(painter, viewport, instance, "not labelled", _FIX)


def _draw_tags(
    painter: QPainter, viewport: Viewport, finding: Finding, tags: list[tuple[QPointF, str]], color: QColor
) -> None:
    """Each text goes in the nearest free place beside its ring, clear of the keypoints and their names."""
    metrics, names = painter.fontMetrics(), finding.category.skeleton.names
    height = metrics.height() + 4
    taken = [  # Annotate writes a name to the right of its point, above or below it
        QRectF(
            -6, -height - 4, metrics.horizontalAdvance(display_name(name)) + 36, 2 * height + 22
        ).translated(viewport.point(x, y))
        for name, (x, y, state) in zip(names, finding.instance.points, strict=True)
        if state
    ]
    for at, text in tags:
        width = metrics.horizontalAdvance(text) + 12
        places = [
            QRectF(across, (line - 0.5) * height, width, height).translated(at)
            for gap in range(_RING + 4, 400, 20)
            for line in (0, -1, 1, -2, 2)
            for across in (-gap - width, gap)
        ]
        free = (
            each for each in places if viewport.bounds.contains(each) and not any(map(each.intersects, taken))
        )
        place = next(free, places[0])
        leader = QLineF(at, QPointF(min(max(at.x(), place.left()), place.right()), place.center().y()))
        painter.setPen(pen(color, 1))
        painter.drawLine(leader.pointAt(_RING / leader.length()), leader.p2())
        taken.append(draw_tag(painter, viewport, place.bottomLeft(), text, color))


def _frame(painter: QPainter, viewport: Viewport, instance: Instance, text: str, color: QColor) -> None:
    draw_box(painter, viewport, instance.box, color, width=2, dashed=True)
    draw_tag_under(
        painter, viewport, viewport.rect(instance.box), text, color, second=bool(instance.individual)
    )
