"""Random gestures. They enter Qt where the system's do, so focus, menus and modal dialogs behave as for a user."""

import random
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from PySide6.QtCore import QKeyCombination, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QApplication,
    QLabel,
    QLineEdit,
    QMenu,
    QWidget,
)
from scratch import Scratch
from shiboken6 import isValid

from poselet_studio.canvas.widget import PhotoCanvas
from poselet_studio.shell.export_dialog import ExportDialog
from poselet_studio.shell.team.share_dialog import ShareDialog
from poselet_studio.shell.video.timeline import TimeAxis
from poselet_studio.shell.window import MainWindow

Gesture = Iterator[tuple[str, Callable[[], object]]]  # its events, each with a description
Button, Modifier = Qt.MouseButton, Qt.KeyboardModifier
_BUTTONS = [Button.LeftButton] * 10 + [Button.RightButton, Button.MiddleButton]
_MODIFIERS = [Modifier.NoModifier] * 9 + [
    Modifier.ShiftModifier,
    Modifier.ControlModifier,
    Modifier.AltModifier,
]
_KEYS = [
    "Esc",
    "Return",
    "Tab",
    "Space",
    "Del",
    "Backspace",
    "Up",
    "Down",
    "Left",
    "Right",
    "Home",
    "End",
    "F2",
]
_MENU_ODDS = {"Tracks": 8, "Fix": 8, "Video": 4, "Team": 2, "File": 0.5, "View": 0.3}
_TEXTS = ["0", "1", "7", "-1", "0.5", "999999", "nose", "left_ear", "person", " ", "<b>&", "%'\"", "a,b;c"]


class Hands:
    def __init__(self, window: MainWindow, scratch: Scratch, rng: random.Random) -> None:
        self._window, self._scratch, self._rng = window, scratch, rng
        self._uses: dict[str, int] = {}  # how often `_command` has chosen each menu item that it has seen

    @property
    def unused(self) -> list[str]:
        return [name for name, uses in self._uses.items() if not uses]

    @property
    def front(self) -> QWidget:
        """The window that takes input."""
        shown = (
            each for each in QApplication.topLevelWidgets() if each.isVisible() and each.inherits("QDialog")
        )
        return (
            QApplication.activePopupWidget() or QApplication.activeModalWidget() or next(shown, self._window)
        )

    def gesture(self) -> Gesture:
        front = self.front
        if isinstance(front, ExportDialog):
            front.target.setReadOnly(True)  # paths can be typed only here and in the next
        if isinstance(front, ShareDialog):
            front.place.setReadOnly(True)
        if front is QApplication.activePopupWidget():
            odds = {self._pick: 8, self._key: 1}
        elif front is not self._window:
            odds = {self._point: 14, self._key: 3, self._type: 3, self._wheel: 1, self._dismiss: 1}
            odds[self._confirm] = 5
            odds[self._dismiss] += 10 * (not front.isModal())  # the F1 sheet has nothing to do
        else:
            odds = {self._point: 40, self._shortcut: 20, self._command: 35, self._key: 5, self._menu: 2}
            odds |= {self._wheel: 4, self._type: 1, self._drop: 0.3, self._resize: 0.3}
        return self._rng.choices(list(odds), list(odds.values()))[0](front)

    def activate(self) -> Gesture:
        """Do what a window manager would once a dialog has closed, or no shortcut would work."""
        if not (front := self.front).isActiveWindow() and front is not QApplication.activePopupWidget():
            front.activateWindow()
            yield "", QApplication.processEvents  # as an event, since it may bring up a dialog that blocks

    def press(self, front: QWidget, key: QKeyCombination) -> Gesture:
        text = f"press {QKeySequence(key).toString()}"
        yield text, partial(_send, QTest.keyClick, front, key.key(), key.keyboardModifiers())

    def _point(self, front: QWidget) -> Gesture:
        """A click, a double click or a drag, which a key may interrupt."""
        rng, widget = self._rng, self._widget(front)
        spots = [self._spot(widget) for _ in range(rng.choice([1] * 5 + [2, 4]))]
        if isinstance(widget, QAbstractButton):
            spots = [widget.mapTo(front, QPoint(8, widget.height() // 2))]
        elif rng.random() < 0.05:
            spots.append(QPoint(rng.randint(-200, 1600), rng.randint(-200, 1000)))
        keys, name = (rng.choice(_BUTTONS), rng.choice(_MODIFIERS)), _name(widget)
        told = f"{keys[0].name} {keys[1].name} on {name} at {spots[0].toTuple()}"
        yield f"hover over {name}", partial(_send, QTest.mouseMove, front, spots[0])
        if len(spots) == 1 and rng.random() < 0.15:
            yield f"double-click {told}", partial(_send, QTest.mouseDClick, front, *keys, spots[0])
            return
        yield f"push {told}", partial(_send, QTest.mousePress, front, *keys, spots[0])
        for spot in spots[1:]:
            yield f"drag to {spot.toTuple()}", partial(_send, QTest.mouseMove, front, spot)
            if rng.random() < 0.1 and front is self._window is self.front:
                yield from self._shortcut(front)
        yield "release", partial(_send, QTest.mouseRelease, front, *keys, spots[-1])

    def _wheel(self, front: QWidget) -> Gesture:
        widget, turn = self._widget(front), QPoint(0, 120 * self._rng.choice([-9, -2, -1, 1, 2, 9]))
        at, modifier = QPointF(self._spot(widget)), self._rng.choice(_MODIFIERS)
        yield (
            f"wheel over {_name(widget)}",
            partial(_send, QTest.wheelEvent, front, at, turn, QPoint(), modifier),
        )

    def _shortcut(self, front: QWidget) -> Gesture:
        """Mostly one of the workspace's own."""
        menus = self._window.workspace.menus if self._window.workspace and self._rng.random() < 0.7 else []
        paths = _menu_paths([each.menuAction() for each in menus] or self._window.menuBar().actions())
        actions = [path[-1] for path in paths]
        keys = [each.shortcut()[0] for each in actions if each.shortcuts() and each.isEnabled()]
        if keys:
            yield from self.press(front, self._rng.choice(keys))

    def _command(self, front: QWidget) -> Gesture:
        """A menu item, most likely one that has seldom been chosen. Items that are often disabled get their turn."""
        paths = {_title(path): path for path in _menu_paths(self._window.menuBar().actions())}
        self._uses = dict.fromkeys(paths, 0) | self._uses
        usable = [name for name, path in paths.items() if all(e.isEnabled() and e.isVisible() for e in path)]
        odds = [_MENU_ODDS.get(name.split(" > ")[0], 1) / (1 + self._uses[name]) ** 2 for name in usable]
        (name,), menu = self._rng.choices(usable, odds), self._window.menuBar()
        self._uses[name] += 1
        for item in paths[name]:
            if not (isValid(item) and menu.isVisible()):
                return
            yield from self._click(menu.window(), menu, item)
            menu = item.menu() if isValid(item) else None

    def _confirm(self, front: QWidget) -> Gesture:
        return self.press(front, QKeySequence("Return")[0])

    def _key(self, front: QWidget) -> Gesture:
        return self.press(front, QKeySequence(self._rng.choice(_KEYS))[0])

    def _type(self, front: QWidget) -> Gesture:
        if isinstance(QApplication.focusWidget(), QLineEdit):
            yield from self.press(front, QKeySequence("Ctrl+A")[0])
        for letter in self._rng.choice(_TEXTS):
            yield f"type {letter}", partial(_send, QTest.keyClick, front, letter)

    def _dismiss(self, front: QWidget) -> Gesture:
        yield f"close {_name(front)}", front.close

    def _menu(self, front: QWidget) -> Gesture:
        bar = self._window.menuBar()
        return self._click(front, bar, self._rng.choice(bar.actions()))

    def _pick(self, popup: QWidget) -> Gesture:
        if not isinstance(popup, QMenu):  # a combo box's list
            for key in ["Home", *["Down"] * self._rng.randrange(8), "Return"]:
                yield from self.press(popup, QKeySequence(key)[0])
        elif items := [each for each in popup.actions() if each.isEnabled() and each.text()]:
            yield from self._click(popup, popup, self._rng.choice(items))

    def _click(self, front: QWidget, menu: QWidget, item: QAction) -> Gesture:
        at = menu.mapTo(front, menu.actionGeometry(item).center())
        click = partial(_send, QTest.mouseClick, front, Button.LeftButton, Modifier.NoModifier, at)
        yield f"hover over {item.text()}", partial(_send, QTest.mouseMove, front, at)
        yield f"choose {item.text()}", click

    def _drop(self, front: QWidget) -> Gesture:
        path, data = self._scratch.anything(), QMimeData()
        data.setUrls([QUrl.fromLocalFile(path)])
        for kind in QDragEnterEvent, QDropEvent:
            event = kind(
                QPointF(600, 300), Qt.DropAction.CopyAction, data, Button.LeftButton, Modifier.NoModifier
            )
            yield f"drop {path.name}", partial(QApplication.sendEvent, front, event)

    def _resize(self, front: QWidget) -> Gesture:
        size = self._rng.choice([(640, 400), (1280, 720), (1280, 720), (1600, 900)])
        yield f"resize to {size}", partial(front.resize, *size)

    def _widget(self, front: QWidget) -> QWidget:
        widgets = [
            each for each in front.findChildren(QWidget) if each.isVisible() and each.window() is front
        ]
        widgets = [each for each in widgets if each.isEnabled() and not each.visibleRegion().isEmpty()]
        return self._rng.choices([front, *widgets], [0.1, *map(self._appeal, widgets)])[0]

    def _appeal(self, widget: QWidget) -> float:
        if isinstance(widget, PhotoCanvas):
            return 25
        if isinstance(widget, TimeAxis):
            return 6
        if isinstance(widget, QLabel) or widget.layout() or widget is self._window.tabs:
            return 0.03
        if self._window.photo_list.isAncestorOf(widget):
            return 0.15
        return 4 if widget.width() > 150 and widget.height() > 100 else 1

    def _spot(self, widget: QWidget) -> QPoint:
        """In its window. In a canvas it is often a labelled or tracked point, and in a list one of the first rows."""
        rng, area, session = self._rng, widget.visibleRegion().boundingRect(), self._window.session
        at = QPoint(rng.randint(area.left(), area.right()), rng.randint(area.top(), area.bottom()))
        objects = (photo := session.current.photo) and photo.instances + photo.proposals
        targets = [[each.box[:2], each.box.center, *each.points[:, :2].tolist()] for each in objects or ()]
        targets += [np.nan_to_num(pose[:, :2]).tolist() for pose in session.tracks.poses.values()]
        if isinstance(widget, PhotoCanvas) and targets and rng.random() < 0.5:
            point = rng.choice(rng.choice(targets))
            at = aimed if area.contains(aimed := widget.viewport.point(*point).toPoint()) else at
        elif isinstance(widget.parent(), QAbstractItemView):
            at.setY(round(at.y() * rng.random()))
        return widget.mapTo(widget.window(), at)


def _send(event: Callable, front: QWidget, *arguments: object) -> None:
    if isValid(front) and front.isVisible():  # an earlier event may have closed it
        event(front.windowHandle(), *arguments)


def _menu_paths(items: list[QAction], *above: QAction) -> Iterator[tuple[QAction, ...]]:
    """Each command, after the menus that lead to it."""
    for each in items:
        if each.menu():
            yield from _menu_paths(each.menu().actions(), *above, each)
        elif each.text():
            yield *above, each


def _title(path: tuple[QAction, ...]) -> str:
    return " > ".join(each.iconText() for each in path)


def _name(widget: QWidget) -> str:
    text = widget.text() if isinstance(widget, QAbstractButton) else ""
    return f"{type(widget.parent()).__name__}/{type(widget).__name__} {text}".strip()
