"""Saying so when a tab shows a model that finds none of the project's categories."""

from typing import TYPE_CHECKING

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFrame

from poselet_studio.state.navigation import Place
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import button, grow, label, row

if TYPE_CHECKING:
    from poselet_studio.state.models.slot import ModelSlot


class OtherModelBanner(QFrame):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._models: ModelSlot | None = None
        self.text = label(wrap=True)
        train = button("Go to Train", lambda: session.navigation.jump(Place("Train")))
        self.setLayout(row(grow(self.text), train, margin=(12, 3, 8, 3)))
        self.setProperty("role", "notice")
        self.hide()
        session.document.edited.connect(lambda change: self._refresh() if change.categories else None)

    def follow(self, models: "ModelSlot | None") -> None:
        """Those of the tab in front."""
        self._models = models
        if models:
            models.changed.connect(self._refresh, Qt.ConnectionType.UniqueConnection)
        self._refresh()

    def _refresh(self) -> None:
        self.text.setText(self._models.mismatch if self._models else "")
        self.setVisible(bool(self.text.text()))
