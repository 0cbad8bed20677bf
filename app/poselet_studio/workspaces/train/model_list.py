"""The table of models and their figures."""

import shutil
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QFileDialog, QHeaderView, QMenu, QTreeWidget, QTreeWidgetItem, QWidget

from poselet_studio.state import theme
from poselet_studio.state.models.slot import ModelEntry, ModelSlot
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import (
    action,
    boxed,
    button_for,
    column,
    confirm,
    display_name,
    label,
    row,
    tooltip,
)
from poselet_studio.widgets.figure_table import ABOUT_KEYPOINT_ERROR, ABOUT_PCK, error_cells, figure_table
from poselet_studio.widgets.model_chooser import open_model
from poselet_studio.workspaces.train.catalogue import Catalogue
from poselet_studio.workspaces.train.planner import Planner
from poselets._utils import atomic_write
from poselets.models.poselet import PoseletRecord

_COLUMNS = {
    "Model": "The ticked one is current: every view uses it. Double-click another to use that.",
    "Trained": "When its training finished.",
    "Preset": "Hover over a preset to see its settings.",
    "Objects": "How many objects with keypoints it was trained on.",
    "AP": "Average precision of its boxes (VOC2007). At 100, every object is found before any false alarm.",
    "Keypoint AP": "The same for whole poses, as in COCO: a hit needs its keypoints close to the labelled ones.",
    "Mean error": ABOUT_KEYPOINT_ERROR,
    "Median": ABOUT_KEYPOINT_ERROR,
    "PCK": ABOUT_PCK,
    "Measured on": "The held-out photos behind its AP. Compare only models that were measured on the same ones.",
}  # fmt: skip
_MOST_ROWS = 5  # in view
_FIRST_FIGURE, _AP, _ERRORS, _MEASURED_ON = 3, 4, 6, 9


class ModelList(QWidget):
    def __init__(self, session: Session, planner: Planner, catalogue: Catalogue, menu: QMenu) -> None:
        super().__init__()
        self._session, self._models = session, session.models
        self._catalogue = catalogue
        self._entries: list[ModelEntry] = []
        self._use = action(menu, "Use Model", self._use_chosen, tip="Make the selected model current")
        tip = "Measure every model on the current held-out photos, so that they can be compared"
        self._measure = action(menu, "Measure All", self._catalogue.measure, tip=tip)
        self._save = action(menu, "Save a Copy…", self._save_chosen, tip="Copy the selected model's file")
        self._delete = action(menu, "Delete…", self._delete_chosen, tip="Delete the selected model's file")
        opening = action(
            menu, "Open Model…", lambda: open_model(self._models, self), tip="Use a model from any file"
        )
        for each, text in (
            (self._measure, "Measure All Models"),
            (self._save, "Save a Copy of Model…"),
            (self._delete, "Delete Model…"),
        ):
            each.setIconText(each.text())
            each.setText(text)
        opening.setIconText("Open…")
        self.table = _make_table()
        buttons = map(button_for, (self._use, self._measure, self._save, self._delete, opening))
        card = column(row(label("Models", "heading"), None, *buttons), self.table, margin=10)
        self.setLayout(column(boxed(card, "card")))

        self.table.currentItemChanged.connect(self._enable)
        self.table.itemDoubleClicked.connect(self._use_chosen)
        for signal in (
            self._models.changed,
            self._catalogue.changed,
            planner.changed,
            theme.changed,
        ):
            signal.connect(self._fill)
        self._fill()

    @property
    def _chosen(self) -> ModelEntry | None:
        index = self.table.currentIndex().row()
        return self._entries[index] if 0 <= index < len(self._entries) else None

    def _fill(self) -> None:
        models, chosen = self._models, self._chosen
        wanted = chosen.path if chosen and self._entries == models.available else models.path
        scrolled = self.table.verticalScrollBar().value()
        self._entries = models.available
        self.table.clear()
        for entry in self._entries:
            self.table.addTopLevelItem(item := self._item(entry))
            if entry.path == wanted:
                self.table.setCurrentItem(item)
        rows = min(max(len(self._entries), 2), _MOST_ROWS) * self.table.sizeHintForRow(0)
        self.table.setFixedHeight(self.table.header().sizeHint().height() + rows + 2)
        self.table.verticalScrollBar().setValue(scrolled)
        self._enable()

    def _item(self, entry: ModelEntry) -> QTreeWidgetItem:
        record, outdated = self._catalogue.records.get(entry.path), self._catalogue.is_outdated(entry.path)
        item = QTreeWidgetItem([entry.name, *(_cells(record, outdated) if record else ())])
        look = ("done", "good") if entry.path == self._models.path else ("unticked", "disabled")
        item.setIcon(0, theme.icon(*look))
        for index, meaning in enumerate(_COLUMNS.values()):
            item.setToolTip(index, tooltip(meaning))
            item.setTextAlignment(index, _alignment(index))
            if outdated and index >= _AP:
                item.setForeground(
                    index, QColor(theme.colors().warning if index == _MEASURED_ON else theme.colors().muted)
                )
        item.setToolTip(0, tooltip(str(entry.path)))
        if record:
            text = f"{count(record.poselets, 'poselet')} cover {record.coverage:.0%} of its training objects."
            item.setToolTip(_FIRST_FIGURE, tooltip(text))
        if record and record.settings:
            lines = (
                f"{name.replace('_', ' ')}: {'automatic' if value is None else value}"
                for name, value in record.settings.items()
                if not isinstance(value, dict | list)
            )
            item.setToolTip(2, tooltip("\n".join(lines)))
        if record and (found := record.measurement):
            text = f"{count(found.objects, 'object')} in {count(found.photos, 'photo')}."
            text += f" Trained on or unreadable, so left out: {found.left_out}." * bool(found.left_out)
            text += " The held-out photos or their labels have changed since: use Measure All." * outdated
            item.setToolTip(_MEASURED_ON, tooltip(text))
            if errors := found.keypoint_errors:
                named = [(display_name(name), error_cells(each)) for name, each in errors.by_keypoint.items()]
                for figure in range(_MEASURED_ON - _ERRORS):
                    text = "\n".join(f"{name}: {cells[figure]}" for name, cells in named)
                    item.setToolTip(_ERRORS + figure, tooltip(text))
        return item

    def _enable(self) -> None:
        chosen = self._chosen
        self._use.setEnabled(bool(chosen and chosen.path != self._models.path))
        self._measure.setEnabled(bool(self._catalogue.due()))
        self._save.setEnabled(bool(chosen))
        self._delete.setEnabled(bool(chosen and chosen.origin == "trained"))

    def _use_chosen(self) -> None:
        if (chosen := self._chosen) and chosen.path != self._models.path:
            self._models.use(chosen.path)

    def _save_chosen(self) -> None:
        if chosen := self._chosen:
            save_copy(self._session, self, chosen.path)

    def _delete_chosen(self) -> None:
        if chosen := self._chosen:
            delete_model(self._models, self, chosen.path)


def delete_model(models: ModelSlot, parent: QWidget, model: Path) -> None:
    if confirm(parent, f"Delete {model.name}? This cannot be undone.", "Delete"):
        models.delete(model)


def save_copy(session: Session, parent: QWidget, model: Path) -> None:
    if name := QFileDialog.getSaveFileName(
        parent, "Save a Copy", str(Path.home() / model.name), "Models (*.npz)"
    )[0]:
        session.jobs.run(
            lambda _: _copy(model, Path(name)), lambda _: session.messages.notify(f"Saved {name}")
        )


def _make_table() -> QTreeWidget:
    table = figure_table(list(_COLUMNS))
    for index, meaning in enumerate(_COLUMNS.values()):
        table.headerItem().setToolTip(index, tooltip(meaning))
        table.headerItem().setTextAlignment(index, _alignment(index))
    table.header().setStretchLastSection(False)
    table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    return table


def _alignment(index: int) -> Qt.AlignmentFlag:
    side = Qt.AlignmentFlag.AlignRight if index >= _FIRST_FIGURE else Qt.AlignmentFlag.AlignLeft
    return side | Qt.AlignmentFlag.AlignVCenter


def _cells(record: PoseletRecord, outdated: bool) -> list[str]:
    found = record.measurement
    return [
        f"{record.finished.astimezone():%d %b, %H:%M}" if record.finished else "",
        record.preset.title() + ", deep" * ((record.settings or {}).get("features") == "deep"),
        f"{record.objects:,}",
        f"{100 * found.ap:.1f}" if found else "–",
        f"{100 * found.keypoint_ap:.1f}" if found and found.keypoint_ap is not None else "–",
        *(error_cells(found.keypoint_errors.overall) if found and found.keypoint_errors else "–––"),
        count(found.photos, "photo") + ", outdated" * outdated if found else "–",
    ]


def _copy(source: Path, target: Path) -> None:
    with atomic_write(target) as partial:
        shutil.copyfile(source, partial)
