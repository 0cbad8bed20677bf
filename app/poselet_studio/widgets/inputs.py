"""Small controls that take the keyboard focus only by Tab, so that a click leaves the keys with the workspace."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QLineEdit

from poselet_studio.widgets.builders import tooltip


def combo_box(name: str, tip: str, items: Sequence[str] = ()) -> QComboBox:
    made = QComboBox()
    made.addItems(items)
    made.setPlaceholderText(name)
    made.setAccessibleName(name)
    made.setToolTip(tooltip(tip))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    return made


def check_box(text: str, tip: str, checked: bool = False) -> QCheckBox:
    made = QCheckBox(text)
    made.setChecked(checked)
    made.setToolTip(tooltip(tip))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return made


def check_box_for(command: QAction) -> QCheckBox:
    """A check box that stays in step with a toggling action."""
    made = check_box(f"{command.text()} ", "", command.isChecked())
    made.setToolTip(command.toolTip())
    made.clicked.connect(command.trigger)
    command.toggled.connect(made.setChecked)
    return made


class TextBox(QLineEdit):
    """Keeps every plain key to itself, so that typing never edits labels. Esc and Tab leave it."""

    def event(self, event: QEvent) -> bool:
        pressed = isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key()
        if pressed in (Qt.Key.Key_Escape, Qt.Key.Key_Tab):
            self.clearFocus()
            return True
        return keep_plain_key(event) or super().event(event)


def keep_plain_key(event: QEvent) -> bool:
    """For a text field's `event`: keeps a key without Ctrl from the menus, and says whether it did."""
    if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.ShortcutOverride:
        return False
    event.setAccepted(not event.modifiers() & Qt.KeyboardModifier.ControlModifier)
    return event.isAccepted()
