"""What the window tells the user: notices in the status bar, and alerts above the workspace."""

from collections.abc import Callable
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

AlertAction = tuple[str, Callable[[], object]]  # a button's label, and what it does


class Alert(NamedTuple):
    """A message that stays above the workspace until it is dealt with."""

    text: str
    actions: tuple[AlertAction, ...] = ()
    error: bool = False
    transient: bool = False  # it goes with the photo or the tab; if it has buttons, with the next edit too


class Messages(QObject):
    notified = Signal(str)
    alerted = Signal(object)  # the `Alert`

    def notify(self, text: str) -> None:
        """Say something briefly, in the status bar."""
        self.notified.emit(text)

    def alert(self, text: str, *actions: AlertAction, error: bool = True, transient: bool = False) -> None:
        """Say something that must be seen."""
        self.alerted.emit(Alert(text, actions, error, transient))
