"""The Annotate workspace: its parts, and the keys and menus that work them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QMargins, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QInputDialog, QMenu, QSizePolicy, QStackedWidget, QToolButton, QWidget

from poselet_studio.annotate.canvas import AnnotateCanvas
from poselet_studio.annotate.commands import Commands
from poselet_studio.annotate.editor import Editor
from poselet_studio.annotate.panel import Panel
from poselet_studio.annotate.place_tool import PlaceTool
from poselet_studio.annotate.shape_tools import BoxTool, BrushTool, PolygonTool
from poselet_studio.annotate.tones import TonesMenu
from poselet_studio.annotate.tool import Tool
from poselet_studio.session import ObjectRef, Session
from poselet_studio.widgets import action, boxed, button, column, label, literal, split, toolbar
from poselet_studio.workspace import Workspace

if TYPE_CHECKING:
    from poselet_studio.annotate.crops import CropsPage

_NUDGES = {"Left": (-1, 0), "Right": (1, 0), "Up": (0, -1), "Down": (0, 1)}


class AnnotateWorkspace(Workspace):
    gestures = (
        ("Pan with any tool", "Middle drag or Ctrl+drag"),
        ("Place or toggle as occluded", "Right-click"),
        ("Move an object", "Alt+drag"),
        ("Rotate an object", "Alt+wheel"),
        ("Zoom to an object", "Double-click"),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.editor = editor = Editor(session, self)
        self.commands = Commands(editor)
        self.canvas = AnnotateCanvas(editor)
        self.panel = Panel(editor, self.commands)
        self.crops: CropsPage | None = None
        self._tools: dict[QAction, Callable[[Tool], bool]] = {}  # each with whether a tool is its kind
        self._needs: dict[QAction, Callable[[], object]] = {}  # enabled only while this holds
        self._complete = button(
            "Complete",
            self.commands.complete_and_next,
            primary=True,
            tip="Every object here is labelled: go to the next unfinished photo (C)",
        )
        self.hint = label(role="muted")
        self.hint.setContentsMargins(QMargins(10, 5, 10, 5))
        self.hint.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.canvas)
        tools = self._make_tools_menu()
        self._make_keypoint_menu()
        self._object_menu = self._make_object_menu()
        space = QWidget()
        space.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        bar = toolbar(*tools, None, *self._make_review_menu(), space, self._complete)
        if isinstance(first := bar.widgetForAction(self._new), QToolButton):
            first.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setLayout(column(split(boxed(column(bar, self._pages, self.hint, spacing=0)), self.panel)))

        editor.changed.connect(self._refresh)
        self.panel.keypoint_chosen.connect(self._choose_keypoint)
        self.canvas.turned.connect(self.commands.turn)
        self.canvas.menu_wanted.connect(self._object_menu.popup)

    def activated(self) -> None:
        self.canvas.setFocus()
        self.editor.changed.emit()

    def deactivated(self) -> None:
        self.canvas.put_tool_away()

    def reveal(self, selection: Any) -> None:
        self.show_crops(False)
        if isinstance(selection, ObjectRef) and self.session.instance:
            self.session.view.show_box(self.session.instance.box)

    def picture_widget(self) -> QWidget:
        return self._pages.currentWidget() or self.canvas

    def show_crops(self, shown: bool, keypoint: int | None = None) -> None:
        """Swap the photo for the grid of one keypoint across all objects."""
        category = (
            self.editor.category_of(self.editor.selected) if self.editor.selected else self.editor.category
        )
        if shown and category and category.skeleton.names:
            if self.crops is None:
                from poselet_studio.annotate.crops import CropsPage

                self.crops = CropsPage(self.editor)
                self.crops.left.connect(lambda: self.show_crops(False))
                self._pages.addWidget(self.crops)
            self.canvas.put_tool_away()
            self._pages.setCurrentWidget(self.crops)
            self.crops.load(category, (self.editor.keypoint or 0) if keypoint is None else keypoint)
        else:
            self._pages.setCurrentWidget(self.canvas)
        self.editor.changed.emit()

    # Menus

    def _add(
        self,
        menu: QMenu,
        text: str,
        slot: Callable[..., object],
        keys: str | Sequence[str] = (),
        needs: Callable[[], object] | None = None,
        **options: Any,
    ) -> QAction:
        made = action(menu, text, slot, keys, **options)
        if needs:
            self._needs[made] = needs
        return made

    def _add_tool(
        self,
        menu: QMenu,
        text: str,
        key: str,
        icon: str,
        start: Callable[[], object],
        kind: Callable[[Tool], bool],
    ) -> QAction:
        def chosen(_: bool) -> None:
            self.show_crops(False)
            if self.editor.photo and self.editor.category:
                start()

        made = action(menu, text, chosen, key, icon=icon, checked=False)
        self._tools[made] = kind
        return made

    def _make_tools_menu(self) -> list[QAction | None]:
        menu, editor, use = self.add_menu("&Tools"), self.editor, self.canvas.use
        tool = partial(self._add_tool, menu)
        select = tool(
            "Select", "V", "select", self.canvas.put_tool_away, lambda each: each is self.canvas.select_tool
        )
        self._new = tool(
            "New Object", "N", "pose", self._start_object, lambda each: isinstance(each, PlaceTool)
        )
        box = tool(
            "Box",
            "B",
            "box",
            lambda: self._start_box(False),
            lambda each: isinstance(each, BoxTool) and not each.ignore,
        )
        ignore = tool(
            "Ignore Region",
            "I",
            "ignore",
            lambda: self._start_box(True),
            lambda each: isinstance(each, BoxTool) and each.ignore,
        )
        menu.addSeparator()
        cut = self._add(
            menu,
            "Start Mask from Box and Keypoints",
            self.commands.start_mask,
            "G",
            lambda: editor.selected,
            icon="wand",
        )
        outline = tool(
            "Mask Polygon",
            "P",
            "polygon",
            lambda: use(PolygonTool(editor)),
            lambda each: isinstance(each, PolygonTool),
        )
        brush = tool(
            "Mask Brush",
            "R",
            "brush",
            lambda: use(BrushTool(editor)),
            lambda each: isinstance(each, BrushTool) and not each.erase,
        )
        eraser = tool(
            "Mask Eraser",
            "E",
            "eraser",
            lambda: use(BrushTool(editor, True)),
            lambda each: isinstance(each, BrushTool) and each.erase,
        )
        action(menu, "Smaller Brush", partial(self._resize_brush, 1 / 1.3), "[")
        action(menu, "Larger Brush", partial(self._resize_brush, 1.3), "]")
        menu.addSeparator()
        action(menu, "Finish, or Accept Proposal", self._confirm, ["Return", "Enter"])
        action(menu, "End or Deselect", self._escape, "Esc")
        menu.addSeparator()
        action(menu, "Categories and Skeletons…", self._edit_skeletons, "Ctrl+T")
        return [select, self._new, box, ignore, None, cut, outline, brush, eraser]

    def _make_keypoint_menu(self) -> None:
        menu, editor, commands = self.add_menu("&Keypoint"), self.editor, self.commands
        add = partial(self._add, menu)
        add("Skip", self._skip, "S", lambda: editor.next_keypoint is not None)
        add("Go Back One", self._back, "Backspace")
        add("Place Missing Keypoints", self._place_missing, "Shift+N", self._missing)
        menu.addSeparator()
        add("Next Keypoint", partial(self._step_keypoint, 1), "Tab")
        add("Previous Keypoint", partial(self._step_keypoint, -1), "Shift+Tab")
        add("Toggle Occluded", commands.toggle_occluded, "Q")
        add("Delete Keypoint or Object", commands.delete, "Del", lambda: editor.selected)
        add("Swap This Pair", partial(commands.swap, True), "Shift+X", lambda: editor.keypoint is not None)
        for title, prefix, step in (("Nudge by 1 Pixel", "", 1), ("Nudge by 10 Pixels", "Shift+", 10)):
            nudges = menu.addMenu(title)
            nudges.setProperty("keys", f"{prefix}Arrows")
            for key, (dx, dy) in _NUDGES.items():
                action(nudges, key, partial(self._nudge, dx * step, dy * step), prefix + key)

    def _make_object_menu(self) -> QMenu:
        menu, editor, commands = self.add_menu("&Object"), self.editor, self.commands

        def add(text: str, slot: Callable[[], object], keys: str | Sequence[str] = ()) -> QAction:
            return self._add(menu, text, slot, keys, lambda: editor.selected)

        action(menu, "Next Object", commands.step_object, "O")
        numbered = menu.addMenu("Select Object")
        numbered.setProperty("keys", "1 to 9")
        for number in range(1, 10):
            action(numbered, f"Object {number}", partial(commands.select_object, number - 1), str(number))
        menu.addSeparator()
        add("Swap Left and Right", commands.swap, "X")
        add("Rotate Left", partial(commands.turn, -5), ",")
        add("Rotate Right", partial(commands.turn, 5), ".")
        add("Shrink", partial(commands.turn, 0, 1 / 1.05), "<")
        add("Enlarge", partial(commands.turn, 0, 1.05), ">")
        add("Let the Box Follow", commands.follow_box, "Shift+B")
        menu.addSeparator()
        add("Copy", commands.copy, "Ctrl+C")
        self._add(menu, "Paste", commands.paste, "Ctrl+V", lambda: commands.copied)
        add("Duplicate", commands.duplicate, "Ctrl+D")
        action(menu, "Carry Over from Previous Photo", commands.carry_over, "T")
        menu.addSeparator()
        categories = menu.addMenu("Change Category")
        categories.aboutToShow.connect(partial(self._list_categories, categories))
        add("Toggle Difficult", commands.toggle_difficult)
        add("Flag Object with a Note…", self._flag, "Shift+F")
        add("Remove Flag", partial(commands.change, "unflag object", note=None))
        self._add(
            menu, "Delete Mask", commands.delete_mask, (), lambda: editor.selected and editor.selected.mask
        )
        add("Delete Object, or Reject Proposal", commands.delete_object, "Shift+Del")
        return menu

    def _make_review_menu(self) -> list[QAction | QWidget | None]:
        menu, editor = self.add_menu("&Review"), self.editor
        action(menu, "Mark Complete and Go On", self._complete_and_next, "C")
        action(menu, "Next Unfinished Photo", self.commands.next_unfinished, ["U", "Ctrl+Shift+D"])
        menu.addSeparator()
        zoom = self._add(
            menu, "Zoom to Object", self._zoom_to_object, "Z", lambda: editor.selected, icon="target"
        )
        fit = action(self, "Fit Photo", self.session.view.fit, icon="fit", tip="Fit Photo  (F)")
        self._hide = action(
            menu, "Hide Labels", partial(self._set, "labels_hidden"), "H", icon="hide", checked=False
        )
        action(menu, "Show Keypoint Names", partial(self._set, "names_shown"), "Shift+H", checked=False)
        action(menu, "Show Loupe", partial(self._set, "loupe_shown"), "L", checked=True)
        self.tones = TonesMenu(self.session.view, self)
        menu.addMenu(self.tones)
        menu.addSeparator()
        self._grid = action(
            menu,
            "Keypoint Grid",
            self.show_crops,
            "K",
            icon="grid",
            checked=False,
            tip="One keypoint across all objects",
        )
        action(menu, "Progress and Counts…", self._show_counts, "Ctrl+I")
        skeletons = action(
            self, "Skeletons", self._edit_skeletons, icon="skeleton", tip="Categories and Skeletons  (Ctrl+T)"
        )
        return [fit, zoom, self.tones.tool_button(), self._hide, None, self._grid, skeletons]

    def _list_categories(self, menu: QMenu) -> None:
        menu.clear()
        for category in self.session.project.categories:
            made = action(menu, literal(category.name), partial(self.commands.set_category, category))
            made.setEnabled(self.editor.selected is not None)

    def _refresh(self) -> None:
        if not self.isVisible():
            return
        editor, session, in_grid = self.editor, self.session, self._pages.currentWidget() is not self.canvas
        self.panel.refresh()
        for its_action, needed in self._needs.items():
            its_action.setEnabled(bool(needed()))
        for its_action, is_kind in self._tools.items():
            its_action.setChecked(is_kind(self.canvas.tool) and not in_grid)
        self._hide.setChecked(editor.labels_hidden)
        self._grid.setChecked(in_grid)
        done = session.photo_id is not None and session.project.is_complete(session.photo_id)
        self._complete.setText("Next Unfinished" if done else "Mark Complete")
        hint = self.crops.hint if self.crops and in_grid else self.canvas.tool.hint()
        self.hint.setText(hint if session.photo and not session.problem else "")

    # What the menus do beyond `Commands`: whatever involves a tool, the view or a dialog

    def _start_object(self) -> None:
        editor = self.editor
        self.canvas.put_tool_away()
        if editor.category and (names := editor.category.skeleton.names):
            editor.select(None)
            self.canvas.use(PlaceTool(editor, editor.new_instance(), range(len(names))))
        else:
            self._start_box(False)

    def _start_box(self, ignore: bool) -> None:
        self.canvas.use(BoxTool(self.editor, ignore))
        self.editor.select(None)

    def _missing(self) -> list[int]:
        if (instance := self.editor.selected) is None or instance.crowd:
            return []
        states = instance.keypoints[2::3] or [0] * len(self.editor.skeleton(instance).names)
        return [index for index, state in enumerate(states) if not state]

    def _place_missing(self, only: int | None = None) -> None:
        self.show_crops(False)
        self.canvas.put_tool_away()
        if self.editor.selected and (missing := self._missing()):
            self.canvas.use(PlaceTool(self.editor, self.editor.selected, missing if only is None else [only]))

    def _choose_keypoint(self, index: int) -> None:
        editor, tool = self.editor, self.canvas.tool
        if self.crops and self.crops.isVisible():
            self.show_crops(True, index)
        elif isinstance(tool, PlaceTool) and tool.jump_to(index):
            pass
        elif index in self._missing():
            self._place_missing(index)
        elif editor.selected:
            self.canvas.put_tool_away()
            editor.select(editor.selected, index)
            self._keep_in_view()

    def _skip(self) -> None:
        if isinstance(tool := self.canvas.tool, PlaceTool):
            tool.skip()

    def _back(self) -> None:
        """Backspace deletes when there is nothing to go back in: it is the Delete key of a Mac."""
        self.commands.delete() if self.canvas.tool is self.canvas.select_tool else self.canvas.tool.back()

    def _step_keypoint(self, step: int) -> None:
        if isinstance(tool := self.canvas.tool, PlaceTool):
            tool.skip(step)
        elif self.crops and self.crops.isVisible():
            self.crops.step(step)
        else:
            self.commands.step_keypoint(step)
            self._keep_in_view()

    def _keep_in_view(self) -> None:
        instance, index, viewport = self.editor.selected, self.editor.keypoint, self.canvas.viewport
        if instance and instance.keypoints and index is not None:
            x, y, _ = instance.points[index].clip(0, (*self.editor.size, 2))
            if not viewport.bounds.adjusted(8, 8, -8, -8).contains(viewport.point(x, y)):
                self.session.view.look_at(x, y, viewport.scale)

    def _nudge(self, dx: int, dy: int) -> None:
        self.canvas.select_tool.nudged = True
        self.commands.nudge(dx, dy)

    def _confirm(self) -> None:
        if self.crops and self.crops.isVisible():
            self.reveal(self.session.selection)
        elif self.canvas.tool is self.canvas.select_tool:
            self.commands.accept_proposal()
        else:
            self.canvas.tool.confirm()

    def _escape(self) -> None:
        self.show_crops(False) if self.crops and self.crops.isVisible() else self.canvas.escape()

    def _complete_and_next(self) -> None:
        if self.canvas.isVisible():  # only a photo that has been seen whole
            self.canvas.put_tool_away()
            self.commands.complete_and_next()

    def _resize_brush(self, factor: float) -> None:
        self.editor.brush_size = min(max(self.editor.brush_size * factor, 3), 240)
        self.canvas.update()

    def _zoom_to_object(self) -> None:
        if self.editor.selected:
            self.session.view.show_box(self.editor.selected.box)

    def _set(self, option: str, value: bool) -> None:
        setattr(self.editor, option, value)
        self.editor.changed.emit()

    def _flag(self) -> None:
        if instance := self.editor.selected:
            note, accepted = QInputDialog.getText(self, "Flag Object", "Note:", text=instance.note or "")
            if accepted:
                self.commands.change("flag object", note=note)

    def _edit_skeletons(self) -> None:
        from poselet_studio.annotate.skeleton_dialog import SkeletonDialog

        SkeletonDialog(self.editor, self).open()

    def _show_counts(self) -> None:
        from poselet_studio.annotate.counts import CountsDialog

        CountsDialog(self.editor, self).open()
