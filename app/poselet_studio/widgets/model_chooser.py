"""A combo box that picks the current model."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from poselet_studio.state.models.slot import ModelSlot
from poselet_studio.widgets.builders import tooltip


def choose_model(parent: QWidget, title: str, folder: Path | str = "") -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, str(folder), "Models (*.npz)")
    return Path(name) if name else None


def open_model(models: ModelSlot, parent: QWidget) -> None:
    """Ask for a model file and make it current."""
    if path := choose_model(parent, f"Open {models.noun}", models.folder):
        models.use(path)


class ModelChooser(QComboBox):
    def __init__(self, models: ModelSlot, command: tuple[str, Callable[[], object]] | None = None) -> None:
        """`command` is the text and action of one more item, at the end."""
        super().__init__()
        self._models, self._command = models, command
        self.setAccessibleName(self._models.noun.capitalize())
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(220)
        self._models.changed.connect(self._fill)
        self._models.available_changed.connect(self._fill)
        self.activated.connect(self._chosen)
        self._fill()

    def showPopup(self) -> None:
        self._models.refresh()
        super().showPopup()

    def _fill(self) -> None:
        models = self._models
        self.clear()
        for entry in models.available:
            self.addItem(entry.path.stem, str(entry.path))
            self.setItemData(self.count() - 1, tooltip(str(entry.path)), Qt.ItemDataRole.ToolTipRole)
        self.insertSeparator(self.count())
        self.addItem(f"Open {models.noun}…")
        if self._command:
            self.addItem(self._command[0])
        self.setCurrentIndex(self.findData(str(models.path)))
        self.setToolTip(tooltip(f"The {models.noun.lower()} that every view uses\n{models.path}"))

    def _chosen(self, index: int) -> None:
        path = self.itemData(index)
        self._fill()
        if self._command and index == self.count() - 1:
            self._command[1]()
        elif not path:
            open_model(self._models, self)
        elif Path(path) != self._models.path:
            self._models.use(Path(path))
