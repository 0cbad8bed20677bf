"""Buttons for the actions of the Train menu."""

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QPushButton

from poselet_studio.widgets import button


def button_for(command: QAction) -> QPushButton:
    """It is enabled whenever the action is."""
    made = button(command.iconText(), command.trigger, tip=command.toolTip())
    made.setEnabled(command.isEnabled())
    command.enabledChanged.connect(made.setEnabled)
    return made
