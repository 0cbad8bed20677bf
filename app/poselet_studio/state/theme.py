"""Light and dark looks, and icons that follow them.

Widgets opt in to a style with `setProperty("role", ...)`: heading, title, muted, primary, card, panel, bar,
views, notice, error.
"""

from functools import cache
from typing import NamedTuple

from PySide6.QtCore import QByteArray, QObject, QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QApplication

from poselets._utils import RESOURCES

MODES = ("system", "light", "dark")
_ICONS = RESOURCES / "icons"


class Colors(NamedTuple):
    window: str  # bars and panels
    base: str  # lists, fields and plots
    canvas: str  # behind a photo
    border: str
    hover: str
    text: str
    muted: str
    accent: str
    on_accent: str
    selected: str  # behind a selected row
    good: str
    warning: str
    error: str
    disabled: str


LIGHT = Colors(
    window="#f6f7f9", base="#ffffff", canvas="#e3e6ea", border="#d5d9df", hover="#e9ecf0",
    text="#1c2128", muted="#626c78", accent="#0b6bcb", on_accent="#ffffff", selected="#d9e9fb",
    good="#00805d", warning="#a86400", error="#c4352b", disabled="#b4bac3",
)  # fmt: skip
DARK = Colors(
    window="#22252a", base="#1a1c20", canvas="#121316", border="#383d45", hover="#2f333a",
    text="#e4e7eb", muted="#98a1ad", accent="#5aa9f7", on_accent="#0c1826", selected="#233d59",
    good="#3fc79a", warning="#eab04b", error="#f4776b", disabled="#5a616b",
)  # fmt: skip

_STYLE = """
QToolTip {{ background: {base}; color: {text}; border: 1px solid {border}; padding: 4px 6px; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QMenuBar {{ background: {window}; }}
QMenuBar::item {{ padding: 5px 9px; background: transparent; border-radius: 4px; }}
QMenuBar::item:selected {{ background: {hover}; }}
QStatusBar {{ border-top: 1px solid {border}; color: {muted}; }}
QStatusBar::item {{ border: none; }}
QSplitter::handle {{ background: {border}; }}
QTabBar::tab {{ padding: 7px 14px; border: none; border-bottom: 2px solid transparent; color: {muted}; }}
QTabBar::tab:hover {{ color: {text}; }}
QTabBar::tab:selected {{ color: {text}; border-bottom-color: {accent}; }}
QTabBar[role="views"]::tab {{ padding: 6px 8px; margin-left: 2px; border: none; border-radius: 5px; color: {text}; }}
QTabBar[role="views"]::tab:first {{ margin-left: 6px; }}
QTabBar[role="views"]::tab:hover {{ background: {hover}; }}
QTabBar[role="views"]::tab:selected {{ background: {selected}; }}
QTabWidget::pane {{ border: none; border-top: 1px solid {border}; }}
QToolBar {{ border: none; spacing: 0; padding: 3px 6px; }}
QToolBar::separator {{ background: {border}; width: 1px; height: 1px; margin: 5px; }}
QToolButton {{ border: none; border-radius: 5px; padding: 4px; }}
QToolButton:hover {{ background: {hover}; }}
QToolButton:checked, QToolButton:pressed {{ background: {selected}; }}
QToolBarExtension {{ padding: 0; }}
QToolButton::menu-indicator {{ image: none; }}
QPushButton {{ background: {base}; border: 1px solid {border}; border-radius: 5px; padding: 5px 12px; }}
QPushButton:hover {{ background: {hover}; }}
QPushButton:checked, QPushButton:pressed {{ background: {selected}; }}
QPushButton:focus {{ border-color: {accent}; }}
QPushButton[role="primary"] {{ background: {accent}; border-color: {accent}; color: {on_accent}; }}
QPushButton:disabled {{ background: {window}; border-color: {border}; color: {muted}; }}
QComboBox {{ background: {base}; border: 1px solid {border}; border-radius: 5px; padding: 4px 8px;
    combobox-popup: 0; }}
QComboBox:hover {{ border-color: {muted}; }}
QComboBox::drop-down {{ border: none; width: 22px; }}
QComboBox::down-arrow {{ image: url("{icons}/chevron.svg"); width: 12px; height: 12px; }}
QComboBox QAbstractItemView {{ background: {base}; }}
QLineEdit, QAbstractSpinBox {{ background: {base}; border: 1px solid {border}; border-radius: 5px; padding: 4px 6px; }}
QLineEdit:focus, QAbstractSpinBox:focus {{ border-color: {accent}; }}
QLineEdit:disabled, QAbstractSpinBox:disabled, QComboBox:disabled {{ background: {window}; color: {muted}; }}
QInputDialog QLineEdit {{ min-width: 360px; }}
QAbstractItemView QLineEdit {{ border-radius: 0; padding: 0 2px; }}
QAbstractSpinBox::up-button, QAbstractSpinBox::down-button {{ border: none; border-radius: 3px; width: 20px; }}
QAbstractSpinBox::up-button {{ margin: 2px 2px 0 0; }}
QAbstractSpinBox::down-button {{ margin: 0 2px 2px 0; }}
QAbstractSpinBox::up-button:hover, QAbstractSpinBox::down-button:hover {{ background: {hover}; }}
QAbstractSpinBox::up-arrow {{ image: url("{icons}/chevron_up.svg"); width: 11px; height: 11px; }}
QAbstractSpinBox::down-arrow {{ image: url("{icons}/chevron.svg"); width: 11px; height: 11px; }}
QTableView, QListView, QTreeView {{ border: 1px solid {border}; outline: none; gridline-color: {hover};
    selection-background-color: {selected}; selection-color: {text}; }}
QHeaderView::section, QTableCornerButton::section {{ background: {window}; color: {muted}; border: none;
    border-bottom: 1px solid {border}; padding: 4px 6px; }}
QProgressBar {{ background: {border}; border: none; border-radius: 2px; max-height: 5px; color: transparent; }}
QProgressBar::chunk {{ background: {accent}; border-radius: 2px; }}
QCheckBox::indicator, QRadioButton::indicator {{ width: 12px; height: 12px; background: {base};
    border: 1px solid {muted}; border-radius: 3px; }}
QCheckBox::indicator:checked {{ background: {accent}; border-color: {accent}; image: url("{icons}/tick.svg"); }}
QRadioButton::indicator {{ border-radius: 7px; }}
QRadioButton::indicator:checked {{ width: 6px; height: 6px; border: 4px solid {accent}; }}
QCheckBox::indicator:checked:disabled {{ background: {disabled}; border-color: {disabled}; }}
QSlider:horizontal {{ min-height: 18px; }}
QSlider::groove:horizontal {{ height: 4px; background: {border}; border-radius: 2px; }}
QSlider::sub-page:horizontal {{ background: {accent}; border-radius: 2px; }}
QSlider::sub-page:horizontal:disabled {{ background: {disabled}; }}
QSlider::handle:horizontal {{ width: 12px; margin: -5px 0; background: {base}; border: 1px solid {muted};
    border-radius: 7px; }}
QSlider::handle:horizontal:hover, QSlider::handle:horizontal:focus {{ border-color: {accent}; }}
QScrollArea {{ border: none; }}
QScrollBar {{ background: transparent; }}
QScrollBar:vertical {{ width: 10px; }}
QScrollBar:horizontal {{ height: 10px; }}
QScrollBar::handle {{ background: {border}; border-radius: 3px; margin: 2px; }}
QScrollBar::handle:vertical {{ min-height: 28px; }}
QScrollBar::handle:horizontal {{ min-width: 28px; }}
QScrollBar::handle:hover {{ background: {muted}; }}
QScrollBar::handle:disabled {{ background: transparent; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: none; }}
[role="heading"] {{ color: {muted}; font-weight: 600; }}
[role="title"] {{ font-size: {title_size}pt; font-weight: 600; }}
[role="muted"] {{ color: {muted}; }}
[role="card"] {{ background: {base}; border: 1px solid {border}; border-radius: 6px; }}
[role="panel"] {{ background: {window}; border: none; }}
QTableView[role="panel"] {{ selection-background-color: transparent; }}
[role="bar"] {{ border: none; border-bottom: 1px solid {border}; }}
[role="notice"] {{ background: {selected}; border-left: 3px solid {accent}; }}
[role="error"] {{ background: {base}; border: 1px solid {error}; border-left-width: 4px; }}
"""


class _Theme(QObject):
    changed = Signal()
    colors = LIGHT
    mode = ""


_theme = _Theme()
changed = _theme.changed


def colors() -> Colors:
    """Read these when painting, or again on `changed`."""
    return _theme.colors


def is_dark() -> bool:
    return _theme.colors is DARK


def apply(mode: str) -> None:
    """Use one of `MODES` throughout the application."""
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    first = not _theme.mode
    _theme.mode = mode
    if first:
        app.setStyle("Fusion")
        app.styleHints().colorSchemeChanged.connect(lambda: apply(_theme.mode))
    dark = mode == "dark" or (mode == "system" and app.styleHints().colorScheme() == Qt.ColorScheme.Dark)
    if first or dark != is_dark():
        _theme.colors = DARK if dark else LIGHT
        app.setPalette(_palette(colors()))
        title_size = round(app.font().pointSizeF() * 1.3)
        app.setStyleSheet(_STYLE.format(**colors()._asdict(), icons=_ICONS.as_posix(), title_size=title_size))
        changed.emit()


def icon(name: str, color: str = "text") -> QIcon:
    """One of resources/icons, in a field of `Colors`."""
    return QIcon(_ThemedIcon(name, color))


@cache
def icon_pixmap(name: str, color: str, side: int) -> QPixmap:
    drawing = (_ICONS / f"{name}.svg").read_bytes().replace(b"currentColor", color.encode())
    pixmap = QPixmap(side, side)
    pixmap.fill(Qt.GlobalColor.transparent)
    with QPainter(pixmap) as painter:
        QSvgRenderer(QByteArray(drawing)).render(painter, QRectF(pixmap.rect()))
    return pixmap


def draw_icon(painter: QPainter, rect: QRect, name: str, color: str) -> None:
    painter.drawPixmap(
        rect, icon_pixmap(name, color, round(rect.width() * painter.device().devicePixelRatioF()))
    )


class _ThemedIcon(QIconEngine):
    def __init__(self, name: str, color: str) -> None:
        super().__init__()
        self._name, self._color = name, color

    def clone(self) -> QIconEngine:
        return _ThemedIcon(self._name, self._color)

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        color = colors().disabled if mode == QIcon.Mode.Disabled else getattr(colors(), self._color)
        return QPixmap(icon_pixmap(self._name, color, max(min(size.width(), size.height()), 1)))

    def scaledPixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State, scale: float) -> QPixmap:
        return self.pixmap(size * scale, mode, state)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        square = QRect(QPoint(), QSize(1, 1) * min(rect.width(), rect.height()))
        square.moveCenter(rect.center())
        painter.drawPixmap(
            square, self.pixmap(square.size() * painter.device().devicePixelRatioF(), mode, state)
        )


def _palette(look: Colors) -> QPalette:
    palette = QPalette(QColor(look.window), QColor(look.window))
    role = QPalette.ColorRole
    for color, roles in (
        (look.base, (role.Base, role.ToolTipBase)),
        (look.window, (role.AlternateBase,)),
        (look.text, (role.WindowText, role.Text, role.ButtonText, role.ToolTipText)),
        (look.muted, (role.PlaceholderText,)),
        (look.border, (role.Mid,)),
        (look.accent, (role.Highlight, role.Accent, role.Link)),
        (look.on_accent, (role.HighlightedText,)),
    ):
        for each in roles:
            palette.setColor(each, QColor(color))
    faded = QColor(look.muted)
    faded.setAlphaF(0.65)
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, faded)
    return palette
