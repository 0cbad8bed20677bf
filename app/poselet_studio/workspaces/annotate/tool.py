"""The base of the canvas's tools."""

from collections.abc import Callable, Generator
from typing import NamedTuple

from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QPainter

from poselet_studio.state.viewport import Viewport
from poselet_studio.workspaces.annotate.editor import Editor, Point


class Pointer(NamedTuple):
    at: Point  # photo pixels
    screen: QPointF
    viewport: Viewport
    right: bool = False  # the button
    alt: bool = False
    released: bool = False


# A gesture is one generator: it starts at the press, is sent each move, and last the release.
# It only sets `Editor.draft` until then, so one gesture is one edit, and closing it early changes nothing.
Gesture = Generator[None, Pointer, None]


class Tool:
    name = ""  # that of its icon
    blocks_completing = False  # for as long as it is in use
    cursor = Qt.CursorShape.CrossCursor

    def __init__(self, editor: Editor) -> None:
        self.editor = editor
        self.finished: Callable[[], None] = lambda: None  # hands the canvas back to the select tool

    @property
    def is_drawing(self) -> bool:
        """Whether it shows a label that is not saved yet."""
        return False

    def hint(self) -> str:
        """What to do next, for the line under the canvas."""
        raise NotImplementedError

    def press(self, pointer: Pointer) -> Gesture | None:
        """The gesture that this press starts; None lets it pan, or be a `click`."""
        return None

    def click(self, pointer: Pointer) -> None:
        """A press that started no gesture was released in place."""

    def double_click(self, pointer: Pointer) -> bool:
        """Whether it was used; if not, it counts as another press."""
        return False

    def hover(self, pointer: Pointer) -> Qt.CursorShape:
        return self.cursor

    def paint(self, painter: QPainter, viewport: Viewport, pointer: Pointer | None, dragging: bool) -> None:
        """Draw on top of the labels. `pointer` is None while the mouse is elsewhere."""

    def confirm(self) -> None:
        """Enter."""
        self.finished()

    def back(self) -> None:
        """Backspace."""

    def labels_changed(self) -> None:
        """The labels or the selection changed, perhaps by undo."""

    def leave(self) -> None:
        """Another tool has taken over."""
