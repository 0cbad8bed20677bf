"""The panel in which the points that are clicked on a photo get their names."""

from functools import partial

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QWidget

from poselet_studio.widgets.builders import (
    boxed,
    button,
    column,
    display_name,
    grow,
    icon_button,
    label,
    row,
    scrolling,
)
from poselet_studio.widgets.inputs import TextBox, check_box
from poselet_studio.workspaces.annotate.controls import Controls
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.one_object import ABOUT_ONE_OBJECT
from poselet_studio.workspaces.annotate.start.adopting import adopt, list_first_frames
from poselet_studio.workspaces.annotate.start.sketch_tool import SketchPoint, SketchTool
from poselets._utils import PoseletsError

_SIDES = "Names such as left_ear and right_ear form a mirror pair. Left is the subject's own left."
_NAMED = 3  # mirror pairs that are spelled out


class SketchPage(QWidget):
    def __init__(self, editor: Editor, controls: Controls) -> None:
        super().__init__()
        self._editor, self._controls, self._canvas = editor, controls, controls.canvas
        self.tool = SketchTool(editor, self._list_points, self._finish)
        self.category = TextBox(placeholderText="Such as mouse")
        self._rows: dict[SketchPoint, tuple[QWidget, TextBox]] = {}
        self._advice = label("Click each keypoint and type its name.", wrap=True)
        self._list = column(None, spacing=4)
        self._scroller = scrolling(boxed(self._list))
        self.note = label(role="muted", wrap=True)
        self._one_object = check_box("One object in each photo", ABOUT_ONE_OBJECT)
        self._done = button("", self._finish, primary=True, tip="You can change the skeleton later (Ctrl+T)")
        self.setLayout(
            column(
                label("Your own keypoints", "title"),
                row(label("Category", "muted"), grow(self.category)),
                self._advice,
                grow(self._scroller),
                self.note,
                self._one_object,
                row(button("Back", self._canvas.put_tool_away), grow(self._done)),
                margin=10,
                spacing=8,
            )
        )
        self.category.returnPressed.connect(self._canvas.setFocus)
        editor.session.document.opened.connect(self._clear)
        editor.current.photo_changed.connect(self._carry_on)

    def begin(self) -> None:
        self._controls.use_tool("select")
        if self._editor.photo is None:
            self._editor.session.messages.notify("Show a photo first, to click its keypoints")
            return
        self._editor.select(None)
        self._one_object.setChecked(self._controls.one_object.enabled)
        self._use_tool()
        self._list_points()
        self.category.setFocus()

    def _use_tool(self) -> None:
        self.tool.photo_id = self._editor.current.photo_id
        self._canvas.use(self.tool)

    def _carry_on(self) -> None:
        """The user may look for a better photo."""
        if self.tool.photo_id is not None:
            self._use_tool()

    def _clear(self) -> None:
        self.tool.points, self.tool.current, self.tool.photo_id = [], None, None
        self.category.clear()

    def _list_points(self) -> None:
        tool = self.tool
        for point in [each for each in self._rows if each not in tool.points]:
            gone = self._rows.pop(point)[0]
            gone.hide()
            gone.deleteLater()
        for number, point in enumerate(tool.points, 1):
            if point not in self._rows:
                self._add_row(point)
            self._rows[point][1].setPlaceholderText(f"Name of keypoint {number}")
        self._describe()
        if tool.current:
            (name := self._rows[tool.current][1]).setFocus()
            QTimer.singleShot(50, name, partial(self._scroller.ensureWidgetVisible, name))  # once laid out
        else:
            self._canvas.setFocus()

    def _add_row(self, point: SketchPoint) -> None:
        name, remove = TextBox(), icon_button("close", "Remove this keypoint", "muted")
        name.textEdited.connect(partial(self._rename, point))
        name.returnPressed.connect(self._canvas.setFocus)
        remove.clicked.connect(lambda: self.tool.remove(point))
        self._rows[point] = boxed(row(grow(name), remove, spacing=2)), name
        self._list.insertWidget(self._list.count() - 1, self._rows[point][0])
        self._rows[point][0].show()

    def _rename(self, point: SketchPoint, name: str) -> None:
        point.name, self.tool.current = name, point
        self._describe()

    def _describe(self) -> None:
        skeleton = self.tool.skeleton
        pairs = [
            " ↔ ".join(display_name(skeleton.names[each]) for each in pair) for pair in skeleton.mirror_pairs
        ]
        more = f" and {len(pairs) - _NAMED} more" if pairs[_NAMED:] else ""
        self.note.setText(f"Mirror pairs: {', '.join(pairs[:_NAMED])}{more}." if pairs else _SIDES)
        self._done.setText("Done" if skeleton.names else "Label Boxes Only")
        self._done.setProperty("role", "primary" if skeleton.names else "")
        self._done.style().polish(self._done)
        self._editor.changed.emit()

    def _finish(self) -> None:
        editor, mode, wanted = self._editor, self._controls.one_object, self._one_object.isChecked()
        if editor.photo is None:
            return
        points = self.tool.rows
        try:
            saved = adopt(editor, [(self.category.text().strip() or "object", self.tool.skeleton)], points)
        except PoseletsError as error:
            editor.session.messages.alert(f"{error}.", transient=True)
            return
        if saved:
            self._clear()
            self._canvas.setFocus()
            if wanted != mode.enabled:
                mode.enable(wanted)
            is_only = len(editor.session.project.categories) == 1  # or the photo may not be complete
            list_first_frames(editor.session, mode.go_on if is_only else lambda: None)
