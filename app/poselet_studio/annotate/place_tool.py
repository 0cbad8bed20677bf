"""Clicking through an object's keypoints in order."""

from collections.abc import Sequence

from PySide6.QtGui import QPainter

from poselet_studio.annotate.editor import Editor
from poselet_studio.annotate.painting import draw_loupe, draw_name, spoken
from poselet_studio.annotate.tool import Gesture, Pointer, Tool
from poselet_studio.canvas.drawing import side_colors
from poselet_studio.view import Viewport
from poselets.labels import Instance, Visibility, poses

_EDGE_SLACK = 12  # screen pixels beyond the photo in which a click still lands on its edge


class PlaceTool(Tool):
    """Places the keypoints in `queue` on an object, which is saved with its first point."""

    name = "pose"

    def __init__(self, editor: Editor, instance: Instance, queue: Sequence[int]) -> None:
        super().__init__(editor)
        self._blank, self._queue, self._position = instance, list(queue), 0
        self._skeleton = editor.skeleton(instance)
        self._placed = self._placed_now()
        self._existed, self._committing = instance in editor.objects, False
        editor.next_keypoint = self._queue[0]

    @property
    def _instance(self) -> Instance:
        photo = self.editor.photo
        return (photo and photo.find(self._blank.id)) or self._blank

    def hint(self) -> str:
        name = spoken(self._skeleton.names[self._queue[self._position]])
        return (
            f"Click the {name}  ·  Right-click if occluded  ·  S skips  ·  Backspace goes back  ·  Esc ends"
        )

    def press(self, pointer: Pointer) -> Gesture | None:
        slack = _EDGE_SLACK / pointer.viewport.scale
        if all(
            -slack <= value <= side + slack for value, side in zip(pointer.at, self.editor.size, strict=True)
        ):
            return self._place(pointer)
        return None

    def skip(self, step: int = 1) -> None:
        self._go(max(self._position + step, 0))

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
                index = self._queue[self._position]
                self._commit(
                    "remove",
                    poses.with_keypoint(self._instance, self._skeleton, index, (0, 0), 0, self.editor.size),
                )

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
        if pointer:
            index = self._queue[self._position]
            color = side_colors(self._skeleton)[index]
            draw_loupe(painter, viewport, self.editor, pointer.at, color)
            draw_name(painter, viewport, pointer.screen, spoken(self._skeleton.names[index]), color)

    def _place(self, pointer: Pointer) -> Gesture:
        editor, index = self.editor, self._queue[self._position]
        state = Visibility.OCCLUDED if pointer.right else Visibility.VISIBLE
        while True:
            editor.draft = poses.with_keypoint(
                self._instance, self._skeleton, index, pointer.at, state, editor.size
            )
            if pointer.released:
                break
            pointer = yield
        if self._commit("place", editor.draft):
            self.skip()

    def _commit(self, verb: str, instance: Instance) -> bool:
        index, self._committing = self._queue[self._position], True
        saved = self.editor.commit(f"{verb} {spoken(self._skeleton.names[index])}", instance, index)
        self._placed, self._committing = self._placed_now(), False
        return saved

    def _placed_now(self) -> set[int]:
        """The positions in the queue whose keypoint is placed."""
        states = self._instance.keypoints[2::3]
        return {position for position, index in enumerate(self._queue) if states and states[index]}

    def _go(self, position: int) -> None:
        if position == len(self._queue):
            self.finished()
            return
        self._position, self.editor.next_keypoint = position, self._queue[position]
        self.editor.changed.emit()

    def leave(self) -> None:
        self.editor.next_keypoint = None
        if self.editor.selected and self.editor.selected.id == self._blank.id and len(self._queue) > 1:
            self.editor.select(self.editor.selected)
