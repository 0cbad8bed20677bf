"""Selecting, and dragging keypoints, boxes and whole objects."""

import math
from collections.abc import Callable

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_box, draw_plate
from poselet_studio.canvas.keypoint_colors import keypoint_colors
from poselet_studio.state import theme
from poselet_studio.state.selection import ObjectRef
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.builders import display_name
from poselet_studio.workspaces.annotate.editor import Editor, Point
from poselet_studio.workspaces.annotate.painting import color_of, draw_halo, draw_loupe, draw_name, sureness
from poselet_studio.workspaces.annotate.tool import Gesture, Pointer, Tool
from poselet_studio.workspaces.annotate.tracked import (
    TrackedPoint,
    draw_hovered,
    tracked_point_at,
)
from poselets.labels import Instance, Rle, Visibility, poses

_REACH = 9  # screen pixels within which a keypoint is grabbed
_EDGE_REACH = 5
_SLACK = 2  # a click on a tracked point may move this far
_KNOB = 24
_KNOBS = {"move": "Drag to move", "rotate": "Drag to rotate", "scale": "Drag to scale"}
Sides = tuple[int, int]  # of a box, across and down: -1, 0 or 1


class SelectTool(Tool):
    name = "select"

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self.nudged = False  # show the loupe until the mouse moves
        self._tracks = editor.session.tracks
        self._tracked_keypoint = 0  # the one that is being dragged, of a pose that is no label yet

    def hint(self) -> str:
        editor, selected = self.editor, self.editor.selected
        if selected is None:
            if editor.photo and editor.photo.proposals:
                return (
                    "Enter goes to the first proposal  ·  Shift+Enter accepts them all  ·  N adds an object"
                )
            if self._tracks.poses:
                return "Drag a point to correct it and label this frame  ·  Shift+L labels it as it is"
            if editor.objects:
                return "Drag a point to move it  ·  N adds an object  ·  C completes the photo  ·  Space checks all"
            return "W proposes objects, Shift+W in all photos  ·  N starts one  ·  B a box  ·  C completes the photo"
        if editor.suggestions.on(selected) is not None:
            last = "  ·  Delete rejects" * (editor.is_proposal(selected) and editor.keypoint is None)
            return (
                f"Enter accepts  ·  Drag a point, or Shift+S leaves it out  ·  Tab finds the least sure{last}"
            )
        if editor.is_proposal(selected):
            return "Enter accepts this proposal, and so does correcting it  ·  Delete rejects it"
        if editor.keypoint is not None:
            return "Drag it, or nudge with the arrows  ·  Q occluded  ·  Delete removes  ·  Tab next point"
        mask = "G redoes the mask" if selected.mask else "G starts a mask"
        if selected.has_keypoints:
            return f"X swaps left and right  ·  {mask}  ·  N next object  ·  C photo complete"
        points = "Shift+N places its keypoints  ·  " * bool(editor.skeleton(selected).names)
        more = "" if selected.crowd else f"{mask}  ·  {points}"
        return f"Drag the box or its edges  ·  {more}Delete removes it"

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        editor, shapes = self.editor, Qt.CursorShape
        self.nudged, editor.hovered = False, None
        if self._knob_at(pointer):
            return shapes.OpenHandCursor
        editor.hovered = self._keypoint_at(pointer)
        if editor.hovered or tracked_point_at(self._tracks, pointer, _REACH):
            return shapes.CrossCursor
        if sides := self._sides_at(pointer):
            if all(sides):
                return shapes.SizeFDiagCursor if sides[0] == sides[1] else shapes.SizeBDiagCursor
            return shapes.SizeHorCursor if sides[0] else shapes.SizeVerCursor
        if instance := self._object_at(pointer):
            editor.hovered = ObjectRef(instance.id)
        return shapes.SizeAllCursor if self._movable_at(pointer) else shapes.ArrowCursor

    def press(self, pointer: Pointer) -> Gesture | None:
        editor, selected = self.editor, self.editor.selected
        if selected and not pointer.right and (knob := self._knob_at(pointer)):
            return self._transform(selected, pointer, knob)
        if not pointer.alt and (found := self._keypoint_at(pointer)):
            editor.current.select(found)
            assert editor.selected
            assert found.keypoint is not None
            return self._drag_keypoint(editor.selected, found.keypoint, pointer)
        if not pointer.alt and (point := tracked_point_at(self._tracks, pointer, _REACH)):
            editor.select(None)
            self._tracks.select(point.track)
            return self._drag_tracked(point, pointer)
        if pointer.right:
            return None
        if selected and not pointer.alt and (sides := self._sides_at(pointer)):
            return self._drag_box(selected, sides, pointer)
        if instance := self._movable_at(pointer):
            return self._transform(instance, pointer, "move")
        return None

    def click(self, pointer: Pointer) -> None:
        self.editor.select(self._object_at(pointer))

    def double_click(self, pointer: Pointer) -> bool:
        if self._keypoint_at(pointer) or self._knob_at(pointer):
            return False
        if tracked_point_at(self._tracks, pointer, _REACH):
            return self._tracks.label_frame()
        view, instance = self.editor.session.view, self._object_at(pointer)
        view.show_box(instance.box) if instance else view.fit()
        return True

    def paint(self, painter: QPainter, viewport: Viewport, pointer: Pointer | None, dragging: bool) -> None:
        editor = self.editor
        instance = editor.draft or editor.selected
        if instance and not (dragging and editor.keypoint is not None):
            self._paint_handles(painter, viewport, instance, None if dragging else pointer)
        if instance and editor.keypoint is not None:
            self._paint_keypoint(painter, viewport, instance, editor.keypoint, True, dragging or self.nudged)
        elif editor.draft and not editor.selected:
            self._paint_keypoint(painter, viewport, editor.draft, self._tracked_keypoint, True, True)
        elif pointer and not (dragging or editor.hovered):
            draw_hovered(painter, self._tracks, pointer, _REACH)
        hovered = editor.hovered
        if hovered and hovered != editor.current.selection and not dragging and editor.photo:
            under = editor.photo.find(hovered.id)
            if under and hovered.keypoint is not None:
                self._paint_keypoint(painter, viewport, under, hovered.keypoint, False, False)
            elif under and under != editor.selected:
                draw_box(painter, viewport, under.box, color_of(editor, under))

    # What is under the pointer

    def _keypoint_at(self, pointer: Pointer) -> ObjectRef | None:
        """The nearest, with a head start for the selection, so that one of two in a spot can be chosen."""
        editor, best, nearest = self.editor, None, float(_REACH)
        for instance in editor.objects:
            if instance.has_keypoints:
                points = editor.suggestions.handles(instance)
                gaps = np.hypot(*(points[:, :2] - pointer.at).T) * pointer.viewport.scale
                gaps[points[:, 2] == 0] = np.inf
                if instance is editor.selected:
                    gaps -= 1 + (np.arange(len(gaps)) == editor.keypoint)
                if gaps.min() < nearest:
                    best, nearest = ObjectRef(instance.id, int(gaps.argmin())), gaps.min()
        return best

    def _object_at(self, pointer: Pointer) -> Instance | None:
        """The smallest whose box is under the pointer."""
        reach, rect = _EDGE_REACH, pointer.viewport.rect
        under = (
            e
            for e in self.editor.objects
            if rect(e.box).adjusted(-reach, -reach, reach, reach).contains(pointer.screen)
        )
        return min(under, key=lambda each: each.box.width * each.box.height, default=None)

    def _movable_at(self, pointer: Pointer) -> Instance | None:
        """Plain dragging pans, except inside a selected bare box that leaves room to pan around it."""
        under, selected = self._object_at(pointer), self.editor.selected
        if pointer.alt:
            inside = selected and pointer.viewport.rect(selected.box).contains(pointer.screen)
            return selected if inside else under
        if under and under is selected and not under.has_keypoints:
            return None if pointer.viewport.rect(under.box).contains(pointer.viewport.bounds) else under
        return None

    def _sides_at(self, pointer: Pointer) -> Sides | None:
        if (selected := self.editor.selected) is None:
            return None
        rect, at, reach = pointer.viewport.rect(selected.box), pointer.screen, _EDGE_REACH
        if not rect.adjusted(-reach, -reach, reach, reach).contains(at):
            return None
        across = _side(at.x(), rect.left(), rect.right())
        down = _side(at.y(), rect.top(), rect.bottom())
        return (across, down) if across or down else None

    def _knob_at(self, pointer: Pointer) -> str | None:
        knobs = _knobs(pointer.viewport, self.editor.selected) if self.editor.selected else {}
        return next((name for name, rect in knobs.items() if rect.contains(pointer.screen)), None)

    # Gestures

    def _drag_keypoint(self, instance: Instance, index: int, start: Pointer) -> Gesture:
        editor, skeleton = self.editor, self.editor.skeleton(instance)
        x, y, state = editor.suggestions.handles(instance)[index]
        name, pointer = display_name(skeleton.names[index]), start
        left_out = not instance.points[index, 2]  # a click puts it in
        if start.right:
            state = Visibility.OCCLUDED if state == Visibility.VISIBLE else Visibility.VISIBLE
        while not pointer.released:
            pointer = yield
            if pointer.at != start.at or start.right or left_out or editor.draft:
                dx, dy = (0, 0) if start.right else _offset(start, pointer)
                editor.draft = editor.with_keypoint(instance, index, (x + dx, y + dy), state)
        if editor.draft:
            editor.commit(f"{'change' if start.right else 'move'} {name}", editor.draft, index)

    def _drag_tracked(self, point: TrackedPoint, start: Pointer) -> Gesture:
        """Moving one point makes labels of all the frame's poses. A click changes nothing."""
        editor, tracks, pointer = self.editor, self._tracks, start
        labels = tracks.as_labels()
        instance, index = labels.get(point.track), tracks.label_keypoint(point.keypoint)
        while not pointer.released:
            pointer = yield
            moved = (pointer.screen - start.screen).manhattanLength() > _SLACK
            if instance and index is not None and (moved or start.right or editor.draft):
                at = instance.points[index, :2] + (_offset(start, pointer) if not start.right else 0)
                state = Visibility.OCCLUDED if start.right else Visibility.VISIBLE
                editor.draft = editor.with_keypoint(instance, index, tuple(at), state)
                self._tracked_keypoint = index
        draft, photo = editor.draft, editor.photo
        if (
            draft
            and photo
            and editor.save("correct tracked pose", tracks.with_labels(photo, labels | {point.track: draft}))
        ):
            editor.select(draft, index)
            editor.session.messages.notify("This frame's poses are now labels")

    def _drag_box(self, instance: Instance, sides: Sides, start: Pointer) -> Gesture:
        def resized(instance: Instance, pointer: Pointer) -> Instance:
            moving = np.equal.outer((-1, 1), sides)
            corners = np.reshape(instance.box.corners, (2, 2)) + moving * _offset(start, pointer)
            box = poses.clipped_box(corners, self.editor.size)
            return poses.with_box(instance, box) if min(box[2:]) >= 1 else self.editor.draft or instance

        return self._reshape("resize box", instance, start, resized)

    def _transform(self, instance: Instance, start: Pointer, kind: str) -> Gesture:
        size, middle = self.editor.size, complex(*instance.box.center)

        def transformed(instance: Instance, pointer: Pointer) -> Instance:
            if kind == "move":
                return poses.moved(instance, _offset(start, pointer), size)
            ratio = (complex(*pointer.at) - middle) / (complex(*start.at) - middle or 1)
            if kind == "scale":
                return poses.turned(instance, 0, min(max(abs(ratio), 0.1), 10), size)
            return poses.turned(instance, math.degrees(math.atan2(ratio.imag, ratio.real)), 1, size)

        return self._reshape(f"{kind} object", instance, start, transformed)

    def _reshape(
        self, text: str, instance: Instance, start: Pointer, change: Callable[[Instance, Pointer], Instance]
    ) -> Gesture:
        self.editor.select(instance)
        # A painted mask is too slow to warp at every move, so it comes back at the end.
        light = replace(instance, mask=None, auto_box=False) if isinstance(instance.mask, Rle) else instance
        while not (pointer := (yield)).released:
            self.editor.draft = change(light, pointer)
        if pointer.at != start.at:
            self.editor.commit(text, change(instance, pointer))

    # Drawing

    def _paint_keypoint(
        self, painter: QPainter, viewport: Viewport, instance: Instance, index: int, strong: bool, loupe: bool
    ) -> None:
        if not instance.keypoints:
            return
        skeleton = self.editor.skeleton(instance)
        x, y, state = self.editor.suggestions.handles(instance)[index]
        at, color = viewport.point(x, y), keypoint_colors(skeleton)[index]
        if not (state and viewport.bounds.contains(at)):
            return
        draw_halo(painter, at, strong)
        hovered = self.editor.hovered
        if not strong or hovered in (None, self.editor.current.selection) or hovered.keypoint is None:
            occluded = " (occluded)" if state == Visibility.OCCLUDED else ""
            sure = sureness(self.editor.suggestions.on(instance), index)
            text = display_name(skeleton.names[index]) + occluded + (sure and f"  ·  {sure}")
            draw_name(painter, viewport, at, text, color)
        if loupe:
            draw_loupe(painter, viewport, self.editor, (x, y), color)

    def _paint_handles(
        self, painter: QPainter, viewport: Viewport, instance: Instance, pointer: Pointer | None
    ) -> None:
        rect = viewport.rect(instance.box)
        painter.setPen(QPen(palette.PLATE, 1))
        painter.setBrush(color_of(self.editor, instance))
        for corner in (rect.topLeft(), rect.topRight(), rect.bottomLeft(), rect.bottomRight()):
            painter.drawRect(QRectF(corner.x() - 3, corner.y() - 3, 6, 6))
        if self.editor.draft or not (knobs := _knobs(viewport, instance)):
            return
        draw_plate(painter, knobs["move"].united(knobs["scale"]))
        for name, knob in knobs.items():
            under = pointer is not None and knob.contains(pointer.screen)
            color = palette.WHITE if under else palette.GREY
            theme.draw_icon(painter, knob.toRect().adjusted(4, 4, -4, -4), name, color.name())
            if under:
                draw_name(painter, viewport, knob.center(), _KNOBS[name], palette.WHITE)


def _side(at: float, low: float, high: float) -> int:
    """-1 or 1 near that end of a range, and 0 between."""
    return -1 if at < min(low + _EDGE_REACH, (low + high) / 2) else int(at > high - _EDGE_REACH)


def _offset(start: Pointer, now: Pointer) -> Point:
    return now.at[0] - start.at[0], now.at[1] - start.at[1]


def _knobs(viewport: Viewport, instance: Instance) -> dict[str, QRectF]:
    """The handles that move, rotate and scale an object: above its box, or else beside it, and in view."""
    rect, width, gap = viewport.rect(instance.box), _KNOB * len(_KNOBS), 10
    if not ((instance.has_keypoints or instance.mask) and rect.intersects(viewport.bounds)):
        return {}
    corner = QPointF(rect.center().x() - width / 2, rect.top() - _KNOB - gap)
    if corner.y() < 2:
        corner = QPointF(rect.right() + gap, max(rect.top(), 2))
    corner.setX(max(min(corner.x(), viewport.width - width - 2), 2))
    return {name: QRectF(corner.x() + _KNOB * i, corner.y(), _KNOB, _KNOB) for i, name in enumerate(_KNOBS)}
