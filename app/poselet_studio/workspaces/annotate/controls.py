"""What the keys and menus do where that depends on the tool or the view, or needs a dialog."""

from typing import TYPE_CHECKING

from PySide6.QtWidgets import QInputDialog, QStackedWidget

from poselet_studio.widgets.keys import native_keys
from poselet_studio.workspaces.annotate.canvas import AnnotateCanvas
from poselet_studio.workspaces.annotate.click_tool import ClickTool
from poselet_studio.workspaces.annotate.commands import EditCommands
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.masking import Masker
from poselet_studio.workspaces.annotate.one_object import OneObject
from poselet_studio.workspaces.annotate.place_tool import PlaceTool
from poselet_studio.workspaces.annotate.shape_tools import BoxTool, BrushTool, PolygonTool
from poselets.labels import within_reach

if TYPE_CHECKING:
    from poselet_studio.workspaces.annotate.keypoint_grid import KeypointGridPage


class Controls:
    def __init__(self, editor: Editor, commands: EditCommands) -> None:
        self._editor, self._commands = editor, commands
        self.canvas = AnnotateCanvas(editor)
        self.masker = Masker(editor)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.canvas)
        self.one_object = OneObject(editor, commands, self.canvas)
        self._grid: KeypointGridPage | None = None

    @property
    def grid(self) -> "KeypointGridPage | None":
        """The keypoint grid, while it is shown in place of the photo."""
        return self._grid if self.pages.currentWidget() is self._grid else None

    def show_grid(self, shown: bool, keypoint: int | None = None) -> None:
        editor = self._editor
        category = editor.category_of(editor.selected) if editor.selected else editor.category
        if shown and category and category.skeleton.names:
            if self._grid is None:
                from poselet_studio.workspaces.annotate.keypoint_grid import KeypointGridPage

                self._grid = KeypointGridPage(editor)
                self._grid.left.connect(lambda: self.show_grid(False))
                self.pages.addWidget(self._grid)
            self.canvas.put_tool_away()
            self.pages.setCurrentWidget(self._grid)
            self._grid.load(category, (editor.keypoint or 0) if keypoint is None else keypoint)
        else:
            if shown:
                editor.session.messages.notify("The grid shows keypoints, and this category has none")
            self.pages.setCurrentWidget(self.canvas)
        editor.changed.emit()

    def use_tool(self, name: str) -> None:
        editor, canvas = self._editor, self.canvas
        canvas.put_tool_away()
        self.show_grid(False)
        if name == "select" or editor.current.photo is None or editor.current.problem:
            return
        if editor.category is None:
            editor.session.messages.notify(
                native_keys("Add a category first, in Categories and Skeletons (Ctrl+T)")
            )
        elif name == ClickTool.name:
            self.masker.use_sam(True, lambda: canvas.use(ClickTool(editor, self.masker)))
        elif name == "polygon":
            canvas.use(PolygonTool(editor))
        elif name in ("brush", "eraser"):
            canvas.use(BrushTool(editor, erase=name == "eraser"))
        else:
            editor.select(None)
            if name == "pose" and editor.category.skeleton.names:
                canvas.use(self.one_object.place_tool())
            else:
                canvas.use(BoxTool(editor, ignore=name == "ignore"))

    # Keypoints

    def missing(self) -> list[int]:
        """The selected object's keypoints that are not placed."""
        if (instance := self._editor.selected) is None or instance.crowd:
            return []
        states = instance.keypoints[2::3] or [0] * len(self._editor.skeleton(instance).names)
        return [index for index, state in enumerate(states) if not state]

    def place_missing(self, only: int | None = None) -> None:
        self.use_tool("select")
        if self._editor.selected and (missing := self.missing()):
            self.canvas.use(
                PlaceTool(self._editor, self._editor.selected, missing if only is None else [only])
            )

    def choose_keypoint(self, index: int) -> None:
        """A keypoint was clicked in the panel."""
        editor, tool = self._editor, self.canvas.tool
        if self.grid:
            self.show_grid(True, index)
        elif isinstance(tool, PlaceTool) and tool.jump_to(index):
            pass
        elif index in self.missing():
            self.place_missing(index)
        elif editor.selected:
            self.canvas.put_tool_away()
            editor.select(editor.selected, index)
            self._keep_in_view()

    def skip(self) -> None:
        if isinstance(tool := self.canvas.tool, PlaceTool):
            tool.skip()

    def leave_out(self) -> None:
        self.canvas.hover()  # the points may have changed since the mouse last moved
        if isinstance(tool := self.canvas.tool, PlaceTool):
            tool.leave_out()
        else:
            self._commands.leave_out()

    def step_keypoint(self, step: int) -> None:
        if isinstance(tool := self.canvas.tool, PlaceTool):
            tool.step(step)
        elif self.grid:
            self.grid.step(step)
        else:
            self._commands.step_keypoint(step)
            self._keep_in_view()

    def nudge(self, dx: int, dy: int) -> None:
        self.canvas.select_tool.nudged = True
        self._commands.nudge(dx, dy)

    # Keys that every tool reads in its own way

    def back(self) -> None:
        """Backspace deletes when there is nothing to go back in: it is the Delete key of a Mac."""
        if self.canvas.tool is self.canvas.select_tool:
            self._commands.delete()
        else:
            self.canvas.tool.back()

    def confirm(self) -> None:
        if self.grid:
            self.zoom_to_object()
        elif self.canvas.tool is self.canvas.select_tool:
            self.accept()
        else:
            self.canvas.tool.confirm()

    def accept(self) -> None:
        self._commands.accept_proposal()
        self.one_object.go_on()

    def escape(self) -> None:
        if self.grid:
            self.show_grid(False)
        else:
            self.canvas.escape()

    def complete_and_next(self) -> None:
        if self.canvas.tool.is_drawing:
            self._editor.session.messages.notify("Finish this object first, or press Esc")
        elif not (self.grid or self.canvas.tool.blocks_completing):  # only a photo that is seen whole
            self.canvas.put_tool_away()
            self._commands.complete_and_next()
            self.one_object.offer()

    # The view

    def resize_brush(self, factor: float) -> None:
        self._editor.brush_size = min(max(self._editor.brush_size * factor, 3), 240)
        self.canvas.update()

    def zoom_to_object(self) -> None:
        self.show_grid(False)
        if instance := self._editor.current.instance:
            self._editor.session.view.show_box(instance.box)

    def set_option(self, option: str, value: bool) -> None:
        setattr(self._editor, option, value)
        self._editor.hovered = None  # the point may be hidden now
        self._editor.changed.emit()

    # Dialogs

    def flag(self) -> None:
        if instance := self._editor.selected:
            note, accepted = QInputDialog.getText(
                self.pages, "Flag Object", "Note:", text=instance.note or ""
            )
            if accepted:
                self._commands.change("flag object", note=note)

    def edit_skeletons(self) -> None:
        from poselet_studio.workspaces.annotate.skeleton_dialog import SkeletonDialog

        SkeletonDialog(self._editor, self.pages).open()

    def show_counts(self) -> None:
        from poselet_studio.workspaces.annotate.counts import CountsDialog

        CountsDialog(self._editor, self.pages).open()

    def _keep_in_view(self) -> None:
        editor, viewport = self._editor, self.canvas.viewport
        if (instance := editor.selected) and instance.keypoints and editor.keypoint is not None:
            x, y, _ = within_reach(instance.points, editor.size)[editor.keypoint]
            if not viewport.bounds.adjusted(8, 8, -8, -8).contains(viewport.point(x, y)):
                editor.session.view.look_at(x, y, viewport.scale)
