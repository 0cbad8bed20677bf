"""A combo box that picks the current model."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from poselet_studio.models.state import Models
from poselet_studio.session import Session
from poselet_studio.widgets import tooltip


class ModelChooser(QComboBox):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._models = session, session.shared(Models)
        self.setAccessibleName("Model")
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
            self.addItem(entry.name, str(entry.path))
            self.setItemData(self.count() - 1, tooltip(str(entry.path)), Qt.ItemDataRole.ToolTipRole)
        self.insertSeparator(self.count())
        self.addItem("Open Model…")
        self.setCurrentIndex(self.findData(str(models.path)))
        self.setToolTip(tooltip(f"The model that every view uses\n{models.path}"))

    def _chosen(self, index: int) -> None:
        path = self.itemData(index)
        self._fill()
        if not path:
            open_model(self._session, self)
        elif Path(path) != self._models.path:
            self._models.use(Path(path))


def open_model(session: Session, parent: QWidget) -> None:
    """Ask for a model file and make it current."""
    start = str(session.project.path.parent)
    if name := QFileDialog.getOpenFileName(parent, "Open Model", start, "Models (*.npz)")[0]:
        session.shared(Models).use(Path(name))
