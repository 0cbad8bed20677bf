"""The canvas that edits: it shows the labels and hands the mouse to the current tool."""

from contextlib import suppress

from PySide6.QtCore import QEvent, QPoint, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter, QWheelEvent

from poselet_studio.canvas.widget import PhotoCanvas
from poselet_studio.state.viewport import Viewport
from poselet_studio.workspaces.annotate import tracked
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.painting import draw_keypoint_names, draw_object, legend
from poselet_studio.workspaces.annotate.select_tool import SelectTool
from poselet_studio.workspaces.annotate.tool import Gesture, Pointer, Tool
from poselets.labels import Box
from poselets.project import ProjectChange

_LEFT, _RIGHT = Qt.MouseButton.LeftButton, Qt.MouseButton.RightButton
_MODIFIERS = Qt.KeyboardModifier
_LEGEND_ZONE = 90  # screen pixels from the bottom


class AnnotateCanvas(PhotoCanvas):
    """The selected object is drawn live and the others are cached, so a drag costs the same in a crowd."""

    turned = Signal(float)  # degrees, by Alt and the wheel
    menu_wanted = Signal(QPoint)

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor.session)
        self.editor = editor
        self.select_tool = SelectTool(editor)
        self.tool: Tool = self.select_tool
        self._gesture: Gesture | None = None
        self._button = Qt.MouseButton.NoButton  # the one that a tool is following
        self._mouse: QPointF | None = None
        self._near_legend = False
        self._dragged = ""  # the name of the individual that a gesture is changing
        self._cached: object = None  # what the cached layer shows
        self._tags: list[QRectF] = []  # where it has names
        editor.changed.connect(self._sync)
        self.session.document.edited.connect(self._edited)
        self.current.selection_changed.connect(self._drop_gesture)
        self.current.photo_changed.connect(self.put_tool_away)
        self.session.tracks.poses_changed.connect(self.refresh)
        self.session.tracks.changed.connect(self.refresh)
        self.session.tracks.pointed_at.connect(self._bring_into_view)
        self.session.tracks.changed.connect(editor.changed, Qt.ConnectionType.QueuedConnection)

    def use(self, tool: Tool) -> None:
        self._drop_gesture()
        old, self.tool = self.tool, tool
        if old is not tool:
            old.leave()
            self.editor.hovered = None
        tool.finished = self.put_tool_away
        self.editor.labels_hidden &= tool is self.select_tool
        self.setCursor(Qt.CursorShape.ArrowCursor if tool is self.select_tool else tool.cursor)
        self.editor.changed.emit()

    def put_tool_away(self) -> None:
        self.use(self.select_tool)

    def escape(self) -> None:
        """Back out one step: the drag, then the tool, the keypoint and the object."""
        if self._gesture:
            self._drop_gesture()
        elif self.tool is not self.select_tool:
            self.put_tool_away()
        else:
            self.editor.select(self.editor.selected if self.editor.keypoint is not None else None)

    def hover(self, alt: bool = False) -> None:
        """Let the tool see what is under the mouse."""
        if self.isVisible() and self._is_editable and (pointer := self._hovering):
            self.setCursor(self.tool.hover(pointer._replace(alt=alt)))

    def paint_overlay(self, painter: QPainter, viewport: Viewport) -> None:
        editor = self.editor
        self._tags = []
        if not editor.labels_hidden:
            if editor.photo and editor.photo.frame is not None:
                tracked.draw_tracks(
                    painter, viewport, self.session.tracks, editor.photo.frame, self._dragged, self._tags
                )
            selected, visible = editor.selected, viewport.bounds
            for instance in editor.objects:
                if instance is not selected and (
                    instance.keypoints or viewport.rect(instance.box).intersects(visible)
                ):
                    draw_object(painter, viewport, editor, instance, False, self._tags)
        super().paint_overlay(painter, viewport)

    def paint_live(self, painter: QPainter, viewport: Viewport) -> None:
        editor = self.editor
        if not self._is_editable:
            return
        if editor.selected and editor.draft and editor.draft.id != editor.selected.id:
            draw_object(painter, viewport, editor, editor.selected, False, list(self._tags))
        if instance := editor.draft or editor.active:
            draw_object(painter, viewport, editor, instance, True, list(self._tags))
        if editor.names_shown:
            draw_keypoint_names(painter, viewport, editor, [instance] if instance else editor.objects)
        if not self.window().property("saving"):
            self.tool.paint(painter, viewport, self._hovering, self._gesture is not None)
        super().paint_live(painter, viewport)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self._gesture:
            return
        self._mouse, self._button = event.position(), Qt.MouseButton.NoButton
        if self._is_for_tool(event):
            self._button = event.button()
            if gesture := self.tool.press(self._pointer(event)):
                next(gesture)
                self._gesture, self.editor.suggestions.dragging = gesture, True
                self.update()
                return
        super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._mouse = event.position()
        self._uncover(self._mouse.y() > self.height() - _LEGEND_ZONE)
        if self._gesture:
            self._gesture.send(self._pointer(event))
            self._note_dragged()
        else:
            super().mouseMoveEvent(event)
            if not event.buttons():
                self.hover(alt=bool(event.modifiers() & _MODIFIERS.AltModifier))
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        pointer = self._pointer(event)._replace(released=True)
        if self._gesture is None:
            was_click = self.is_click and event.button() == self._button and self.editor.photo
            super().mouseReleaseEvent(event)
            if was_click:
                self.tool.click(pointer)
                if pointer.right and self.tool is self.select_tool:
                    self.menu_wanted.emit(event.globalPosition().toPoint())
        elif event.button() == self._button:
            gesture, self._gesture = self._gesture, None
            try:
                with suppress(StopIteration):
                    gesture.send(pointer)
            finally:
                self._drop_gesture()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        for_tool = self._gesture is None and event.button() == _LEFT and self._is_for_tool(event)
        if not (for_tool and self.tool.double_click(self._pointer(event))):
            self.mousePressEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if event.modifiers() & _MODIFIERS.AltModifier:  # which makes some systems report a sideways turn
            self.turned.emit((event.angleDelta().x() + event.angleDelta().y()) / 120 * -5)
        else:
            super().wheelEvent(event)

    def leaveEvent(self, event: QEvent) -> None:
        self._mouse = self.editor.hovered = None
        self._uncover(False)
        self.update()

    @property
    def _is_editable(self) -> bool:
        return self.editor.photo is not None and not self.editor.labels_hidden

    @property
    def _hovering(self) -> Pointer | None:
        at, viewport = self._mouse, self.viewport
        return None if at is None else Pointer(viewport.to_photo(at), at, viewport)

    def _is_for_tool(self, event: QMouseEvent) -> bool:
        """The middle button, and Ctrl with any other, always pan."""
        pans = event.button() not in (_LEFT, _RIGHT) or event.modifiers() & _MODIFIERS.ControlModifier
        return self._is_editable and not pans

    def _pointer(self, event: QMouseEvent) -> Pointer:
        viewport, at, held = self.viewport, event.position(), event.modifiers()
        return Pointer(
            viewport.to_photo(at), at, viewport, self._button == _RIGHT, bool(held & _MODIFIERS.AltModifier)
        )

    def _uncover(self, near_legend: bool) -> None:
        """The legend makes way for the mouse, since feet are often under it."""
        if near_legend != self._near_legend:
            self._near_legend = near_legend
            self._sync()

    def _drop_gesture(self) -> None:
        self._gesture = self.editor.draft = None
        self.editor.suggestions.dragging = False
        self._note_dragged()
        self.update()

    def _bring_into_view(self, x: float, y: float) -> None:
        viewport, margin = self.viewport, min(self.width(), self.height()) / 5
        whole = viewport.bounds.contains(viewport.rect(Box(0, 0, *self.current.size)))
        if not (
            whole or viewport.bounds.adjusted(margin, margin, -margin, -margin).contains(viewport.point(x, y))
        ):
            self.view.look_at(x, y, viewport.scale)

    def _note_dragged(self) -> None:
        if (name := self.editor.draft.individual if self.editor.draft else "") != self._dragged:
            self._dragged = name
            self.refresh()

    def _edited(self, change: ProjectChange) -> None:
        """A gesture that began on other labels must not finish on these."""
        if change.categories:
            self.put_tool_away()
        elif self.current.photo_id in change.photos:
            self._drop_gesture()

    def _sync(self) -> None:
        editor, session = self.editor, self.session
        self.tool.labels_changed()
        selected = editor.selected
        others = [each for each in editor.objects if each is not selected]
        entries = [*legend(editor), *(tracked.LEGEND if session.tracks.poses else ())]
        self.legend = (
            [] if editor.labels_hidden or self._near_legend else list({e.text: e for e in entries}.values())
        )
        self.caption = "Labels hidden: H shows them" if editor.labels_hidden else ""
        shown = (
            others,
            editor.object_colors(),
            editor.labels_hidden,
            editor.masks_shown,
            session.project.categories,
        )
        if shown != self._cached:
            self._cached = shown
            self.refresh()
        self.update()
