"""Small builders that keep the workspaces looking alike. Users' text always stays plain text."""

import html
from collections.abc import Callable, Sequence
from typing import NamedTuple

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import (
    QBoxLayout,
    QDialog,
    QHBoxLayout,
    QLabel,
    QLayout,
    QMenu,
    QMessageBox,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QSplitter,
    QStackedWidget,
    QTabBar,
    QToolBar,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from poselet_studio.state import theme

DETAILS_WIDTH = 300
_HEADER_HEIGHT = 40


class Growing(NamedTuple):
    item: QWidget | QLayout
    share: int


Item = QWidget | QLayout | Growing | None  # None is stretchable space
Margin = int | tuple[int, int, int, int]  # left, top, right, bottom


def action(
    parent: QWidget,
    text: str,
    slot: Callable[..., object],
    keys: str | Sequence[str] = (),
    *,
    icon: str = "",
    tip: str = "",
    checked: bool | None = None,
) -> QAction:
    """An action, added to `parent` if that is a menu. Given `checked` it toggles, and `slot` gets its state."""
    made = QAction(text, parent)
    made.setShortcuts([QKeySequence(each) for each in ([keys] if isinstance(keys, str) else keys)])
    if icon:
        made.setIcon(theme.icon(icon))
        made.setIconVisibleInMenu(False)
    shown = made.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
    made.setToolTip((tip or made.iconText()) + (f"  ({shown})" if shown else ""))
    if checked is None:
        made.triggered.connect(lambda: slot())
    else:
        made.setCheckable(True)
        made.setChecked(checked)
        made.triggered.connect(lambda: slot(made.isChecked()))
    if isinstance(parent, QMenu):
        parent.addAction(made)
    return made


def label(text: str = "", role: str = "", *, tip: str = "", wrap: bool = False, lines: int = 0) -> QLabel:
    """Plain text. `role` is "heading", "title" or "muted". Given `lines`, it wraps and keeps room for that many."""
    made = QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap or lines > 0)
    made.setProperty("role", role)
    made.setToolTip(tooltip(tip))
    if lines:
        made.setAlignment(Qt.AlignmentFlag.AlignTop)
        made.setMinimumHeight(lines * made.fontMetrics().lineSpacing())
    return made


def button(text: str, slot: Callable[[], object], *, primary: bool = False, tip: str = "") -> QPushButton:
    """A click leaves the keys with the workspace. In a dialog it takes them, so that what was being typed counts."""

    def click() -> None:
        if isinstance(made.window(), QDialog):
            made.setFocus()
        slot()

    made = QPushButton(text, autoDefault=False)
    made.setProperty("role", "primary" if primary else "")
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setToolTip(tooltip(tip))
    made.clicked.connect(click)
    return made


def button_for(command: QAction) -> QPushButton:
    """It is enabled whenever the action is."""
    made = button(command.iconText(), command.trigger, tip=command.toolTip())
    made.setEnabled(command.isEnabled())
    command.enabledChanged.connect(made.setEnabled)
    return made


def icon_button(icon: str, tip: str = "", color: str = "text") -> QToolButton:
    made = QToolButton()
    made.setIcon(theme.icon(icon, color))
    made.setToolTip(tip)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return made


def tooltip(text: str) -> str:
    """Text for a tooltip, which would otherwise read it as HTML."""
    return f"<qt>{html.escape(text).replace(chr(10), '<br>')}</qt>" if text else ""


def literal(text: str) -> str:
    """Text for a menu item, tab or button, which would otherwise read & as a mnemonic."""
    return text.replace("&", "&&")


def display_name(name: str) -> str:
    """A keypoint's name in running text."""
    return name.replace("_", " ")


def row(*items: Item, margin: Margin = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing)


def column(*items: Item, margin: Margin = 0, spacing: int = 6) -> QBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing)


def grow(item: QWidget | QLayout, share: int = 1) -> Growing:
    """An item of a row or column that takes a share of the spare room."""
    return Growing(item, share)


def stack(*pages: QWidget | QLayout) -> QStackedWidget:
    made = QStackedWidget()
    for page in pages:
        made.addWidget(boxed(page) if isinstance(page, QLayout) else page)
    return made


def scrolling(content: QWidget) -> QScrollArea:
    made = QScrollArea(widgetResizable=True)
    made.setWidget(content)
    return made


def boxed(layout: QLayout, role: str = "") -> QWidget:
    """A widget around a layout. `role` is "card", "panel" or "bar"."""
    made = QWidget()
    made.setLayout(layout)
    made.setProperty("role", role)
    return made


def toolbar(*items: QAction | QWidget | None) -> QToolBar:
    """The strip above a canvas. None is a separator."""
    made = QToolBar(iconSize=QSize(18, 18))
    made.setProperty("role", "bar")
    for item in items:
        if isinstance(item, QAction):
            made.addAction(item)
        else:
            made.addWidget(item) if item else made.addSeparator()
    return made


def header(views: QWidget, *controls: QWidget) -> QWidget:
    """A workspace's top strip: its views or tools on the left, and its model and main command on the right."""
    views.setProperty("role", "views")
    made = boxed(row(views, None, *controls, margin=(0, 0, 8, 1)), "bar")
    made.setMinimumHeight(_HEADER_HEIGHT)
    made.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    return made


def tabs(*titles: str) -> QTabBar:
    made = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    for title in titles:
        made.addTab(title)
    return made


def split(main: QWidget, details: QWidget, width: int = DETAILS_WIDTH) -> QSplitter:
    """A workspace's usual layout: the view, and details on its right."""
    made = QSplitter(handleWidth=1, childrenCollapsible=False)
    made.addWidget(main)
    made.addWidget(details)
    made.setStretchFactor(0, 1)
    made.setSizes([1, width])
    return made


def empty_state(title: str, advice: str, *buttons: QPushButton) -> QWidget:
    """What a view shows when it has nothing to show: what to do next."""
    texts = label(title, "title", wrap=True), label(advice, "muted", wrap=True)
    for each in texts:
        each.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return boxed(column(None, *texts, row(None, *buttons, None), None, margin=40, spacing=12))


def question_box(parent: QWidget, title: str, question: str) -> QMessageBox:
    """It has only Cancel, until the caller adds the answers."""
    box = QMessageBox(QMessageBox.Icon.Question, title, question, QMessageBox.StandardButton.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    return box


def confirm(parent: QWidget, question: str, verb: str) -> bool:
    box = question_box(parent, verb, question)
    yes = box.addButton(verb, QMessageBox.ButtonRole.AcceptRole)
    box.setDefaultButton(yes)
    box.exec()
    return box.clickedButton() is yes


def _filled(layout: QBoxLayout, items: Sequence[Item], margin: Margin, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(*(margin if isinstance(margin, tuple) else [margin] * 4))
    layout.setSpacing(spacing)
    for each in items:
        item, share = each if isinstance(each, Growing) else (each, 0)
        if isinstance(item, QLayout):
            layout.addLayout(item, share)
        else:
            layout.addWidget(item, share) if item else layout.addStretch(1)
    return layout
