"""How labels look while they are edited."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QBrush, QColor, QImage, QPainter, QRegion, QTransform

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import (
    draw_box,
    draw_keypoint,
    draw_name_tag,
    draw_ring,
    draw_skeleton,
    draw_suggested_point,
    draw_tag,
    outlined,
)
from poselet_studio.canvas.keypoint_colors import keypoint_colors
from poselet_studio.canvas.legend import SIDES, LegendEntry
from poselet_studio.canvas.masks import draw_mask
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.builders import display_name
from poselet_studio.workspaces.annotate.editor import Editor, Point
from poselets.assist import DOUBTFUL
from poselets.labels import LIKELY, Instance, Visibility, within_reach

PROPOSAL = palette.YELLOW
_LOUPE_SIDE, _LOUPE_GAP, _LOUPE_POWER = 128, 30, 3
_LOUPE_USELESS = 12  # from this zoom on, the canvas shows as much as a loupe would
SMALL = 110  # screen pixels; a smaller object gets smaller marks
_NAME_PLACES = [(dx, dy) for dy in (0, -1, 1, -2, 2, -3, 3) for dx in (1, -1)]  # outward or inward, and lines


def color_of(editor: Editor, instance: Instance) -> QColor:
    """That of its box and its row: the object's own, unless it is a proposal or an ignore region."""
    if instance.crowd:
        return palette.GREY
    return PROPOSAL if editor.is_proposal(instance) else _own_color(editor, instance)


def _own_color(editor: Editor, instance: Instance) -> QColor:
    colors = editor.object_colors()
    return palette.object_color(colors.get(instance.id, len(colors)))


def sureness(suggestions: NDArray[np.floating] | None, index: int) -> str:
    """The confidence of one of (K, 4) suggestions in words; empty if it has none."""
    if suggestions is None or not (suggestions[index, 2] >= LIKELY and suggestions[index, 3] >= 0):
        return ""
    return f"{suggestions[index, 3]:.0%} sure"


def legend(editor: Editor) -> list[LegendEntry]:
    """Only what the photo shows."""
    objects = editor.objects
    entries: list[LegendEntry] = []
    if posed := [each for each in objects if each.has_keypoints]:
        if any(editor.skeleton(each).mirror_pairs for each in posed):
            entries += [each._replace(mark="line") for each in SIDES]
        if any(Visibility.OCCLUDED in each.keypoints[2::3] for each in posed):
            entries += [LegendEntry("Visible", palette.WHITE), LegendEntry("Occluded", palette.WHITE, "ring")]
    if (suggestions := editor.suggestions.on(editor.active)) is not None:
        likely = suggestions[:, 2] >= LIKELY
        entries.append(LegendEntry("Suggested", palette.WHITE, "diamond"))
        if (suggestions[likely, 3] < DOUBTFUL).any():
            entries.append(LegendEntry("Doubtful", palette.WHITE, "hollow"))
        if (suggestions[:, 2] < LIKELY).any():
            entries.append(LegendEntry("Left out", palette.WHITE, "cross"))
    if any(each.crowd for each in objects):
        entries.append(LegendEntry("Ignored", palette.GREY, "fill"))
    if editor.photo and editor.photo.proposals:
        entries.append(LegendEntry("Proposed", PROPOSAL, "dashed"))
    return entries


def draw_object(
    painter: QPainter,
    viewport: Viewport,
    editor: Editor,
    instance: Instance,
    active: bool,
    tags: list[QRectF],
) -> None:
    """The active object is drawn bold, and the others faint. `tags` are the names that are drawn so far."""
    color, proposed = color_of(editor, instance), editor.is_proposal(instance)
    rect = viewport.rect(instance.box)
    if instance.mask and editor.masks_shown:
        own = _own_color(editor, instance) if proposed else color
        draw_mask(painter, viewport, instance.mask, own, 0.24 if active else 0.14)
    elif instance.crowd:
        painter.fillRect(rect, palette.faded(color, 0.15))
        painter.fillRect(rect, QBrush(palette.faded(color, 0.7), Qt.BrushStyle.BDiagPattern))
    if instance.auto_box and editor.next_keypoint is not None and active:  # the box would jump at each click
        _draw_pose(painter, viewport, editor, instance, active)
        return
    bold = active or not (instance.has_keypoints or instance.mask)
    shade = color if bold else palette.faded(color, 0.7)
    draw_box(painter, viewport, instance.box, shade, width=1.5 if bold else 1, dashed=proposed)
    _draw_pose(painter, viewport, editor, instance, active)
    several = len({each.category_id for each in editor.objects}) > 1 and not instance.crowd
    if (name := instance.individual or editor.title(instance) * several) and rect.intersects(viewport.bounds):
        draw_name_tag(painter, viewport, rect, name, color, tags)


def _draw_pose(
    painter: QPainter, viewport: Viewport, editor: Editor, instance: Instance, active: bool
) -> None:
    """Edges tell the sides apart, and each keypoint has a colour of its own."""
    skeleton, proposed = editor.skeleton(instance), editor.is_proposal(instance)
    suggestions = editor.suggestions.on(instance) if active else None
    if suggestions is None and not instance.keypoints:
        return
    points = (
        within_reach(instance.points, editor.size)
        if suggestions is None
        else editor.suggestions.placed(instance)
    )
    if suggestions is None and instance.confidence:
        suggestions = np.where(points[:, 2:] > 0, np.column_stack([points, instance.confidence]), np.nan)
        points = np.zeros_like(points)
    pose = points
    if suggestions is not None:
        pose = np.where(suggestions[:, 2:3] >= LIKELY, suggestions[:, :3] + (0, 0, 1), points)
    shown = pose[pose[:, 2] > 0, :2]
    small = not len(shown) or np.ptp(shown, axis=0).max() * viewport.scale < SMALL
    radius, width = (4.4 if active else 3.6) - small, 1.8 if active else 1 if small else 1.4
    plain = PROPOSAL if proposed and not active else None
    colors = [plain] * len(points) if plain else keypoint_colors(skeleton)
    if suggestions is not None:
        draw_skeleton(painter, viewport, skeleton, pose, plain, radius=0, width=min(width, 1.4), dashed=True)
    draw_skeleton(painter, viewport, skeleton, points, plain, radius=0, width=width, dashed=proposed)
    for index, (x, y, presence, confidence) in enumerate([] if suggestions is None else suggestions.tolist()):
        if presence >= 0:  # not NaN
            at, likely = viewport.point(x, y), presence >= LIKELY
            draw_suggested_point(painter, at, colors[index], radius, likely, confidence < DOUBTFUL)
    for (x, y, state), color in zip(points.tolist(), colors, strict=True):
        if state:
            draw_keypoint(
                painter, viewport.point(x, y), color, radius, state == Visibility.OCCLUDED, rim=True
            )


def draw_keypoint_names(
    painter: QPainter, viewport: Viewport, editor: Editor, objects: Iterable[Instance]
) -> None:
    """Each name goes where it hides no other name and no point, or is left out."""
    metrics, named = painter.fontMetrics(), []
    for instance in objects:
        skeleton, suggestions = editor.skeleton(instance), editor.suggestions.on(instance)
        points = editor.suggestions.handles(instance)
        centre = np.average(points[:, 0], weights=points[:, 2]) if points[:, 2].any() else 0
        for index, (x, y, state) in enumerate(points.tolist()):
            left_out = suggestions is not None and suggestions[index, 2] < LIKELY
            if state and not left_out and viewport.bounds.contains(at := viewport.point(x, y)):
                outward, color = 1 if x >= centre else -1, keypoint_colors(skeleton)[index]
                named.append((at, outward, display_name(skeleton.names[index]), color))
    taken, height = QRegion(), metrics.height() + 4
    for at, *_ in named:
        taken += QRectF(at.x() - 5, at.y() - 5, 10, 10).toRect()
    for at, outward, name, color in named:
        width = metrics.horizontalAdvance(name) + 12
        for side, line in np.multiply(_NAME_PLACES, (outward, 1)).tolist():
            middle = at + QPointF(side * (width / 2 + 12), line * (height + 1))
            plate = QRectF(middle.x() - width / 2, middle.y() - height / 2, width, height)
            if viewport.bounds.contains(plate) and not taken.intersects(plate.toRect()):
                taken += plate.toRect()
                for stroke in outlined(color, 1.1):
                    painter.setPen(stroke)
                    painter.drawLine(at + QPointF(5 * side, 0), middle - QPointF(side * width / 2, 0))
                draw_tag(painter, viewport, plate.bottomLeft(), name, _readable(color))
                break


def _readable(color: QColor) -> QColor:
    """Light enough for text on a dark plate."""
    return QColor.fromHslF(color.hslHueF(), color.hslSaturationF(), max(color.lightnessF(), 0.72))


def draw_halo(painter: QPainter, at: QPointF, strong: bool = True) -> None:
    draw_ring(painter, at, 8.5, palette.faded(palette.WHITE, 1 if strong else 0.7), 1.5)


def draw_name(painter: QPainter, viewport: Viewport, at: QPointF, text: str, color: QColor) -> None:
    """A tag below and to the right of a point, clear of the cursor."""
    draw_tag(painter, viewport, at + QPointF(15, 19 + painter.fontMetrics().height()), text, _readable(color))


def draw_loupe(
    painter: QPainter,
    viewport: Viewport,
    editor: Editor,
    point: Point,
    color: QColor,
    keep_clear: Sequence[QPointF] = (),
) -> None:
    """The photo around a point, enlarged and without labels, in the corner beside it that hides least."""
    picture = editor.current.picture
    if not (picture and editor.loupe_shown) or viewport.scale >= _LOUPE_USELESS:
        return
    side, ratio, at = _LOUPE_SIDE, painter.device().devicePixelRatioF(), viewport.point(*point)
    glass = QImage(round(side * ratio), round(side * ratio), QImage.Format.Format_RGB32)
    glass.fill(palette.PLATE)
    with QPainter(glass) as inner:
        enlarged = Viewport.centred(*point, _LOUPE_POWER * viewport.scale * ratio, side * ratio, side * ratio)
        picture.draw(inner, enlarged, editor.session.view.tones(), 9 * ratio)
    reach = side + _LOUPE_GAP
    rows, columns = (max(at.y() - reach, 4), at.y() + 2 * _LOUPE_GAP), (at.x() - reach, at.x() + _LOUPE_GAP)
    frame = min(
        (QRectF(left, top, side, side) for top in rows for left in columns),
        key=lambda each: (not viewport.bounds.contains(each), sum(map(each.contains, keep_clear))),
    )
    brush = QBrush(glass)
    brush.setTransform(QTransform(1 / ratio, 0, 0, 1 / ratio, frame.left(), frame.top()))
    painter.setBrush(brush)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.drawEllipse(frame)
    draw_ring(painter, frame.center(), side / 2, color, 1.5)
    for line in outlined(color, 1.2):
        painter.setPen(line)
        for direction in (QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)):
            painter.drawLine(frame.center() + direction * 4, frame.center() + direction * 13)
