"""The base class of the window's tabs."""

from collections.abc import Callable, Mapping
from functools import partial

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMenu, QWidget

from poselet_studio.state.selection import Selected
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import action


class Workspace(QWidget):
    """One tab. It is imported and built when it is first shown, and reads its state from the session."""

    shows_photo_list = True
    gestures: tuple[tuple[str, str], ...] = ()  # (what it does, mouse gesture), for the F1 sheet

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.menus: list[QMenu] = []

    def add_menu(self, title: str) -> QMenu:
        """A menu that is in the menu bar, with its shortcuts live, while this workspace is in front."""
        self.menus.append(QMenu(title, self))
        return self.menus[-1]

    def add_views(
        self, menu: QMenu, tips: Mapping[str, str], show: Callable[[str], object]
    ) -> dict[str, QAction]:
        """An action for each view, by title, on the keys 1 to 9 and then 0. One is checked at a time."""
        group, actions = QActionGroup(self), {}
        for number, (title, tip) in enumerate(tips.items(), 1):
            actions[title] = group.addAction(
                action(menu, title, partial(show, title), str(number % 10), tip=tip)
            )
            actions[title].setCheckable(True)
            actions[title].setChecked(number == 1)
        return actions

    def activated(self) -> None:
        """It has come to the front."""

    def deactivated(self) -> None:
        """Another workspace is about to come to the front."""

    def reveal(self, selection: Selected) -> None:
        """A jump ended here: bring its selection, which may be None, into view."""

    def shut_down(self) -> None:
        """The window is closing: stop timers and child processes."""

    def picture_widget(self) -> QWidget:
        """What File > Save View saves. A `PhotoCanvas` is saved with vector overlays."""
        return self
