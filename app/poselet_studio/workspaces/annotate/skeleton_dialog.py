"""The editor for a project's categories and their skeletons."""

from collections.abc import Callable
from functools import partial
from itertools import count as count_from

from msgspec.structs import replace
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import (
    QAbstractItemView,
    QButtonGroup,
    QHeaderView,
    QLineEdit,
    QListWidget,
    QMenu,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from poselet_studio.state.jobs import Cancelled
from poselet_studio.state.starting import needs_category
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, button, column, confirm, grow, label, row
from poselet_studio.widgets.dialogs import Dialog
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.skeleton_figure import EditableDiagram, Mode
from poselets._utils import PoseletsError
from poselets.labels import (
    PRESETS,
    Category,
    Skeleton,
    Sources,
    Visibility,
    load_preset,
    match_keypoints,
    rearranged,
    recategorise,
    what_is_lost,
)


class SkeletonDialog(Dialog):
    """Nothing changes until Save, which is one undo step."""

    def __init__(self, editor: Editor, parent: QWidget) -> None:
        super().__init__(parent, "Categories and Skeletons")
        self._editor, self._session = editor, editor.session
        self._before = self._session.project.categories
        self._opened_with = [replace(each, skeleton=editor.guide(each)) for each in self._before]
        self.categories = list(self._opened_with)
        self._sources: dict[int, Sources] = {
            each.id: range(len(each.skeleton.names)) for each in self._before
        }
        self._filling = False

        self.list = QListWidget()
        self.list.setFixedWidth(170)
        self.name = QLineEdit()
        self.figure = EditableDiagram()
        self._advice = label(role="muted", lines=2)
        self.table = QTableWidget(0, 2)
        self.table.setHorizontalHeaderLabels(["Name", "Definition, shown while placing"])
        self.table.horizontalHeader().setSectionResizeMode(1, QHeaderView.ResizeMode.Stretch)
        self.table.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        self.table.setColumnWidth(0, 130)
        self.table.setWordWrap(False)
        self.table.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.problem = label(wrap=True)
        self._lay_out()

        self.list.currentRowChanged.connect(self._show)
        self.name.textEdited.connect(self._rename_category)
        self.table.itemChanged.connect(self._text_edited)
        self.table.currentCellChanged.connect(self._show_figure)
        self.figure.chosen.connect(self.table.selectRow)
        self.figure.edited.connect(self._set_skeleton)
        self.figure.added.connect(self._add_keypoint)
        self._list_categories(self._before.index(editor.category) if editor.category else -1)

    @property
    def _skeleton(self) -> Skeleton:
        return self.categories[self.list.currentRow()].skeleton if self.categories else Skeleton()

    def accept(self) -> None:
        session = self._session
        if self.categories != self._opened_with:
            project, change = session.project, (self._before, tuple(self.categories), self._sources)
            try:
                edit = session.document.run_blocking(
                    "Carrying labels over",
                    len(project.names),
                    lambda job: recategorise(project.photos(progress=job.report), *change),
                )
            except Cancelled:
                return
            except PoseletsError as error:
                self.problem.setText(f"{error}.")
                return
            objects, points = what_is_lost(edit)
            lost = [
                count(number, noun)
                for number, noun in ((objects, "object"), (points, "placed keypoint"))
                if number
            ]
            if lost and not confirm(self, f"This deletes {' and '.join(lost)}. You can undo it.", "Delete"):
                return
            if not session.document.apply(edit):
                self.problem.setText("This could not be saved; the main window says why.")
                return
            self._editor.choose_category(self.categories[self.list.currentRow()].id)
            if {each.id for each in self.categories} - {each.id for each in self._before}:
                session.messages.notify(
                    "Photos count as unfinished until the new category is labelled in them too"
                )
        super().accept()

    def reject(self) -> None:
        if self.categories == self._opened_with or confirm(self, "Discard your changes here?", "Discard"):
            super().reject()

    def _lay_out(self) -> None:
        modes = QButtonGroup(self)
        for mode in Mode:
            modes.addButton(made := button(mode.value[0], partial(self._set_mode, mode)))
            made.setCheckable(True)
        modes.buttons()[0].click()
        left = column(
            label("Categories", "heading"),
            self.list,
            row(self._presets("Add", self._add_category), button("Remove", self._remove_category)),
        )
        middle = column(row(*modes.buttons(), None), grow(self.figure), self._advice)
        right = column(
            row(label("Name", "heading"), self.name, self._presets("Use Preset", self._use_preset)),
            self.table,
            row(
                button("Add Keypoint", self._add_keypoint),
                button("Remove Keypoint", self._remove_keypoint),
                None,
                button("Up", partial(self._move_keypoint, -1), tip="Place it earlier"),
                button("Down", partial(self._move_keypoint, 1), tip="Place it later"),
            ),
        )
        body = row(left, grow(middle, 4), grow(right, 5), spacing=16)
        self.arrange(body, self.footer("Save", grow(self.problem)), spacing=12)
        self.resize(1140, 640)

    def _presets(self, text: str, use: Callable[[str, Skeleton], None]) -> QPushButton:
        made = QPushButton(text, autoDefault=False)
        menu = QMenu(made)
        for preset in map(load_preset, PRESETS):
            action(
                menu,
                f"{preset.title} ({len(preset.keypoints)} keypoints)",
                partial(use, preset.category, preset.skeleton),
            )
        action(menu, "Empty: boxes only, or your own keypoints", partial(use, "object", Skeleton()))
        made.setMenu(menu)
        return made

    def _set_mode(self, mode: Mode) -> None:
        self.figure.set_mode(mode)
        self._advice.setText(mode.value[2])

    # Categories

    def _list_categories(self, current: int) -> None:
        with QSignalBlocker(self.list):
            self.list.clear()
            self.list.addItems([each.name for each in self.categories])
            self.list.setCurrentRow(current)
        self._show()

    def _add_category(self, name: str, skeleton: Skeleton) -> None:
        new_id = max((each.id for each in (*self._before, *self.categories)), default=0) + 1
        if self.categories == self._opened_with and needs_category(self._session.project):
            self.categories.clear()  # the default, which was never chosen
        self.categories.append(
            Category(new_id, _unused(name, [each.name for each in self.categories]), skeleton)
        )
        self._sources[new_id] = [None] * len(skeleton.names)
        self._list_categories(len(self.categories) - 1)
        self.name.setFocus()
        self.name.selectAll()

    def _remove_category(self) -> None:
        if len(self.categories) > 1:
            del self.categories[self.list.currentRow()]
            self._list_categories(0)
        else:
            self.problem.setText("A project needs a category. Add another first, or change this one.")

    def _rename_category(self, name: str) -> None:
        if self.categories:
            index = self.list.currentRow()
            self.categories[index] = replace(self.categories[index], name=name.strip())
            self.list.item(index).setText(name)

    def _use_preset(self, name: str, skeleton: Skeleton) -> None:
        """Labels stay with the keypoints that the preset also has."""
        if self.name.text() in [load_preset(each).category for each in PRESETS] and self.name.text() != name:
            self._rename_category(_unused(name, [each.name for each in self.categories]))
        self._rearrange(match_keypoints(skeleton, self._skeleton), skeleton, 0)

    # Keypoints

    def _set_skeleton(self, skeleton: Skeleton) -> None:
        index = self.list.currentRow()
        self.categories[index] = replace(self.categories[index], skeleton=skeleton)
        self._show_figure()

    def _rearrange(self, order: Sources, skeleton: Skeleton, current: int) -> None:
        if self.categories:
            category_id = self.categories[self.list.currentRow()].id
            self._sources[category_id] = [None if i is None else self._sources[category_id][i] for i in order]
            self.figure.present(Skeleton(), (), None)
            self._set_skeleton(skeleton)
            self._show()
            self.table.selectRow(min(current, len(order) - 1))

    def _add_keypoint(self, x: float | None = None, y: float = 0.5) -> None:
        old, number = self._skeleton, len(self._skeleton.names)
        place = (0.1 + 0.2 * (number % 5), 0.1 + 0.2 * (number // 5 % 5)) if x is None else (x, y)
        names = (*old.names, _unused(f"point_{number + 1}", list(old.names)))
        grown = replace(old, names=names, definitions=(*old.definitions, ""), layout=(*old.layout, place))
        self._rearrange([*range(number), None], grown, number)
        if item := self.table.item(number, 0):
            self.table.setCurrentItem(item)
            self.table.editItem(item)

    def _remove_keypoint(self) -> None:
        if (index := self.table.currentRow()) >= 0:
            order = [each for each in range(self.table.rowCount()) if each != index]
            self._rearrange(order, rearranged(self._skeleton, order), index)

    def _move_keypoint(self, step: int) -> None:
        index, order = self.table.currentRow(), list(range(self.table.rowCount()))
        if index >= 0 and index + step in order:
            order.insert(index + step, order.pop(index))
            self._rearrange(order, rearranged(self._skeleton, order), index + step)

    def _text_edited(self, item: QTableWidgetItem) -> None:
        if self._filling:
            return
        field = ("names", "definitions")[item.column()]
        texts = list(getattr(self._skeleton, field))
        texts[item.row()] = item.text().strip()
        skeleton = replace(self._skeleton, **{field: tuple(texts)})
        if field == "names":  # naming the second of left_x and right_x pairs them
            paired = {index for pair in skeleton.mirror_pairs for index in pair}
            named = Skeleton.from_names(skeleton.names).mirror_pairs
            fresh = [pair for pair in named if item.row() in pair and paired.isdisjoint(pair)]
            skeleton = replace(skeleton, mirror_pairs=(*skeleton.mirror_pairs, *fresh))
        self._set_skeleton(skeleton)

    def _show(self) -> None:
        skeleton, self._filling = self._skeleton, True
        self.problem.clear()
        self.name.setText(self.categories[self.list.currentRow()].name if self.categories else "")
        self.table.setRowCount(0)
        self.table.setRowCount(len(skeleton.names))
        for index, texts in enumerate(zip(skeleton.names, skeleton.definitions, strict=True)):
            for place, text in enumerate(texts):
                self.table.setItem(index, place, QTableWidgetItem(text))
        self._filling, self.figure.picked = False, []
        self._show_figure()

    def _show_figure(self) -> None:
        skeleton, index = self._skeleton, self.table.currentRow()
        current = index if 0 <= index < len(skeleton.names) else None
        self.figure.present(skeleton, (Visibility.VISIBLE,) * len(skeleton.names), current)


def _unused(name: str, taken: list[str]) -> str:
    candidates = (name if number == 1 else f"{name}_{number}" for number in count_from(1))
    return next(each for each in candidates if each not in taken)
