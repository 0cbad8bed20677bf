"""Clicking through an object's keypoints in order."""

from collections.abc import Callable, Sequence

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter

from poselet_studio.canvas.keypoint_colors import keypoint_colors
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.builders import display_name
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.painting import draw_halo, draw_loupe, draw_name
from poselet_studio.workspaces.annotate.tool import Gesture, Pointer, Tool
from poselets.assist import PartialPose
from poselets.labels import LIKELY, Instance, Visibility

_EDGE_SLACK = 12  # screen pixels beyond the photo in which a click still lands on its edge
_REACH = 6  # screen pixels within which a suggestion is grabbed
_DRAG = 4  # a press that moves less is a click


class PlaceTool(Tool):
    """Places the keypoints in `queue` on an object, which is saved with its first point.

    The rest of the queue is shown as suggested points. They are not saved until Enter.
    """

    name = "pose"

    def __init__(
        self,
        editor: Editor,
        instance: Instance,
        queue: Sequence[int],
        go_on: Callable[[], None] | None = None,
    ) -> None:
        """Given `go_on`, this is the photo's only object, and that is called once it is finished."""
        super().__init__(editor)
        self._blank, self._queue, self._position = instance, list(queue), 0
        self._skeleton = editor.skeleton(instance)
        self._placed = self._placed_now()
        self._existed, self._committing = instance in editor.objects, False
        self._go_on = go_on
        self._pose = PartialPose(instance, self._skeleton, self._queue, alone=go_on is not None)
        self._skipped = self._pose.skipped
        self._tabbed: int | None = None  # the keypoint that Tab last went to
        self.under: int | None = None  # the keypoint or suggestion under the mouse
        editor.next_keypoint = self._queue[0]
        if len(self._queue) > 1:
            editor.suggestions.begin(self._pose)

    @property
    def is_waiting(self) -> bool:
        """Whether this is to be the photo's only object, and has no point yet."""
        return self._go_on is not None and self.instance is self._blank

    @property
    def instance(self) -> Instance:
        photo = self.editor.photo
        return (photo and photo.find(self._blank.id)) or self._blank

    def hint(self) -> str:
        name = display_name(self._skeleton.names[self._queue[self._position]])
        if self.editor.suggestions.on(self.instance) is not None:
            return f"Click the {name}  ·  Enter accepts  ·  Drag a suggestion  ·  Tab finds the least sure  ·  S skips"
        return (
            f"Click the {name}  ·  Right-click if occluded  ·  S skips  ·  Backspace goes back  ·  Esc ends"
        )

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        points, self.under = self.editor.suggestions.handles(self.instance), None
        if self.editor.suggestions.on(self.instance) is not None:
            gaps = np.where(points[:, 2], np.hypot(*(points[:, :2] - pointer.at).T), np.inf)
            if gaps.min() * pointer.viewport.scale < _REACH:
                self.under = int(gaps.argmin())
        return self.cursor

    def press(self, pointer: Pointer) -> Gesture | None:
        slack = _EDGE_SLACK / pointer.viewport.scale
        if all(
            -slack <= value <= side + slack for value, side in zip(pointer.at, self.editor.size, strict=True)
        ):
            return self._place(pointer)
        return None

    def skip(self, step: int = 1) -> None:
        if step > 0:
            self._skipped.add(self._queue[self._position])
            self._advance()
        else:
            self._go(max(self._position + step, 0))

    def step(self, step: int) -> None:
        """Tab asks for the least sure suggestion that it has not been to, or else skips."""
        suggestions = self.editor.suggestions
        if step < 0 or (pose := suggestions.on(self.instance)) is None or np.isnan(pose[:, 3]).all():
            self.skip(step)
        elif order := [each for each in suggestions.visiting_order(self.instance) if pose[each, 2] >= LIKELY]:
            after = order.index(self._tabbed) + 1 if self._tabbed in order else 0
            self._tabbed = order[after % len(order)]
            suggestions.visit(self._tabbed)
            self.jump_to(self._tabbed)

    def leave_out(self) -> None:
        """Say that the object lacks the keypoint under the mouse."""
        if (index := self.under) is None:
            return
        self._skipped.add(index)
        if self.instance.keypoints and self.instance.points[index, 2]:
            self._remove(index)
        if index == self._queue[self._position]:
            self._advance()
        self.editor.changed.emit()

    def confirm(self) -> None:
        if (filled := self.editor.suggestions.filled(self.instance)) is None and self.is_waiting:
            return  # the suggestions are not here yet
        self._committing = True
        if filled is None or self.editor.commit("accept suggested points", filled):
            self._finish()
        self._committing = False

    def jump_to(self, index: int) -> bool:
        """Carry on from another keypoint, if it is one of those being placed."""
        if index in self._queue:
            self._go(self._queue.index(index))
        return index in self._queue

    def back(self) -> None:
        """Return to the keypoint before this one, and take it away if it was placed."""
        if self._position:
            self._go(self._position - 1)
            if self._position in self._placed:
                self._remove(self._queue[self._position])

    def labels_changed(self) -> None:
        """Undo and redo move through the keypoints too."""
        if self._committing:
            return
        before, self._placed = self._placed, self._placed_now()
        selected = self.editor.selected
        if selected.id != self._blank.id if selected else self._existed:  # the user turned to something else
            self.finished()
        elif before - self._placed:
            self._go(min(before - self._placed))
        elif self._placed - before:
            self._go(max(self._placed - before) + 1)

    def paint(self, painter: QPainter, viewport: Viewport, pointer: Pointer | None, dragging: bool) -> None:
        editor, asked, under = self.editor, self._queue[self._position], self.under
        points = editor.suggestions.handles(self.instance)
        if (pose := editor.suggestions.on(self.instance)) is not None and not dragging:
            draw_halo(painter, viewport.point(*points[asked, :2]))
        if pointer:
            index = under if dragging and under is not None else asked
            color, text = keypoint_colors(self._skeleton)[index], display_name(self._skeleton.names[index])
            suggested = (
                [] if pose is None else [viewport.point(x, y) for x, y, _, _ in pose[pose[:, 2] >= LIKELY]]
            )
            draw_loupe(painter, viewport, editor, pointer.at, color, suggested)
            if under not in (None, index) and len(points):
                draw_halo(painter, viewport.point(*points[under, :2]), strong=False)
                text += f"  ·  drag: {display_name(self._skeleton.names[under])}"
            draw_name(painter, viewport, pointer.screen, text, color)

    def _place(self, pointer: Pointer) -> Gesture:
        """A click places the keypoint that is asked for; a drag from a suggestion or a point moves that one."""
        self.hover(pointer)
        editor, start, grabbed, asked = self.editor, pointer.screen, self.under, self._queue[self._position]
        state, index = Visibility.OCCLUDED if pointer.right else Visibility.VISIBLE, asked
        self._pose.dragged = False
        while True:
            if grabbed is not None and (pointer.screen - start).manhattanLength() > _DRAG:
                index, self._pose.dragged = grabbed, True
            self.under = index
            editor.draft = editor.with_keypoint(self.instance, index, pointer.at, state)
            if pointer.released:
                break
            pointer = yield
        if self._commit("place", editor.draft, index) and index == asked:
            self._advance()
        self._pose.dragged = False

    def _remove(self, index: int) -> None:
        self._commit("remove", self.editor.with_keypoint(self.instance, index, (0, 0), 0), index)

    def _advance(self) -> None:
        """Go to the next keypoint. Among suggestions, that is the next one that is open, even if it was passed over."""
        after, count = self._position + 1, len(self._queue)
        if self.editor.suggestions.on(self.instance) is not None:
            turn = (each % count for each in range(after, after + count))
            after = next(
                (e for e in turn if e not in self._placed and self._queue[e] not in self._skipped), count
            )
        self._finish() if after == count else self._go(after)

    def _finish(self) -> None:
        self.finished()
        if self._go_on:
            self._go_on()

    def _commit(self, verb: str, instance: Instance, index: int) -> bool:
        self._committing = True
        saved = self.editor.commit(f"{verb} {display_name(self._skeleton.names[index])}", instance, index)
        self._placed, self._committing = self._placed_now(), False
        return saved

    def _placed_now(self) -> set[int]:
        """The positions in the queue whose keypoint is placed."""
        states = self.instance.keypoints[2::3]
        return {position for position, index in enumerate(self._queue) if states and states[index]}

    def _go(self, position: int) -> None:
        if position == len(self._queue):
            self.finished()
            return
        self._position, self.editor.next_keypoint = position, self._queue[position]
        self._skipped.discard(self._queue[position])
        self.editor.changed.emit()

    def leave(self) -> None:
        self.editor.next_keypoint = None
        self.editor.suggestions.end()
        if self.editor.selected and self.editor.selected.id == self._blank.id and len(self._queue) > 1:
            self.editor.select(self.editor.selected)
