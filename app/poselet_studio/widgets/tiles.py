"""A scrolling grid of small pictures. Only those in view are asked for, so it can hold any number."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QColor, QHelpEvent, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QFrame, QToolTip

from poselet_studio.canvas.drawing import draw_placeholder, pen, smooth_painter
from poselet_studio.state import theme
from poselet_studio.widgets.builders import tooltip

_GAP = 4


class Tile(NamedTuple):
    # A `CropGrid` can also load a key and the function that makes its pixels.
    picture: QImage | tuple[Hashable, Callable[[], np.ndarray]] | None
    caption: str = ""
    tip: str = ""
    frame: QColor | None = None
    faded: bool = False
    overlay: Callable[[QPainter, QRectF], None] | None = None  # is given the picture's place


class TileGrid(QAbstractScrollArea):
    """`tile(index)` is called while painting. If `selectable`, clicks select, with Ctrl and Shift as usual."""

    clicked = Signal(int)
    double_clicked = Signal(int)
    selection_changed = Signal()

    def __init__(self, tile: Callable[[int], Tile], picture: QSize, selectable: bool = False) -> None:
        super().__init__()
        self.tile, self._picture, self._selectable = tile, picture, selectable
        self.count = self._anchor = 0
        self.selected: set[int] = set()
        self.message = ""
        self.caption_lines = 1  # a caption's lines are parted by newlines
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.verticalScrollBar().setSingleStep(24)

    def fill(self, count: int, message: str = "") -> None:
        """Show that many tiles, asking for them anew."""
        self.count, self.message = count, message
        self._fit_scroll_bar()
        self.viewport().update()

    def set_picture_size(self, picture: QSize) -> None:
        self._picture = picture
        self.fill(self.count, self.message)

    def select(self, indices: set[int]) -> None:
        self.selected = indices
        self.viewport().update()
        self.selection_changed.emit()

    def image(self, tile: Tile) -> QImage | None:
        """None while it loads, and a null image if it cannot be read."""
        return tile.picture if isinstance(tile.picture, QImage) else None

    def tile_rect(self, index: int) -> QRect:
        return self._tile_rects([index])[0]

    def picture_rect(self, index: int) -> QRect:
        return self._picture_in(self.tile_rect(index))

    def paintEvent(self, event: QPaintEvent) -> None:
        look, area = theme.colors(), self.viewport().rect()
        with smooth_painter(self.viewport()) as painter:
            painter.fillRect(area, QColor(look.base))
            if not self.count:
                draw_placeholder(painter, area, self.message)
            indices = self._in_view()[::-1]  # `Thumbnails` makes the last that is asked for first
            for index, cell in zip(indices, self._tile_rects(indices), strict=True):
                self._paint_tile(painter, index, cell)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_scroll_bar()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index, held = self.index_at(event.position().toPoint()), event.modifiers()
        if event.button() != Qt.MouseButton.LeftButton or index is None:
            return
        if self._selectable and held & Qt.KeyboardModifier.ShiftModifier:
            anchor = min(self._anchor, self.count - 1)
            self.select(set(range(min(anchor, index), max(anchor, index) + 1)))
        elif self._selectable:
            self._anchor = index
            self.select(self.selected ^ {index} if held & Qt.KeyboardModifier.ControlModifier else {index})
        self.clicked.emit(index)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (index := self.index_at(event.position().toPoint())) is not None:
            self.double_clicked.emit(index)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (index := self.index_at(event.pos())) is not None:
            QToolTip.showText(
                event.globalPos(), tooltip(self.tile(index).tip), self.viewport(), self.tile_rect(index)
            )
            return True
        return super().viewportEvent(event)

    @property
    def _columns(self) -> int:
        return max((self.viewport().width() - 2 * _GAP) // (self._picture.width() + 2 * _GAP), 1)

    @property
    def _cell(self) -> QSize:
        height = self._picture.height() + self.caption_lines * self.fontMetrics().height() + 2 * _GAP
        return QSize((self.viewport().width() - 2 * _GAP) // self._columns, height)

    def _tile_rects(self, indices: Sequence[int]) -> list[QRect]:
        columns, top = self._columns, _GAP - self.verticalScrollBar().value()
        width, height = self._cell.width(), self._cell.height()
        places = (divmod(index, columns) for index in indices)
        return [QRect(_GAP + column * width, top + row * height, width, height) for row, column in places]

    def _picture_in(self, cell: QRect) -> QRect:
        corner = QPoint(cell.center().x() - self._picture.width() // 2 + 1, cell.top() + _GAP)
        return QRect(corner, self._picture)

    def _in_view(self) -> range:
        top, height = max(self.verticalScrollBar().value() - _GAP, 0), self._cell.height()
        rows = top // height, (top + self.viewport().height()) // height + 1
        return range(rows[0] * self._columns, min(rows[1] * self._columns, self.count))

    def index_at(self, point: QPoint) -> int | None:
        return next((index for index in self._in_view() if self.tile_rect(index).contains(point)), None)

    def _fit_scroll_bar(self) -> None:
        height = -(-self.count // self._columns) * self._cell.height() + 2 * _GAP
        self.verticalScrollBar().setRange(0, max(height - self.viewport().height(), 0))
        self.verticalScrollBar().setEnabled(height > self.viewport().height())
        self.verticalScrollBar().setPageStep(self.viewport().height())

    def _paint_tile(self, painter: QPainter, index: int, cell: QRect) -> None:
        tile, look = self.tile(index), theme.colors()
        if index in self.selected:
            painter.setPen(QColor(look.accent))
            painter.setBrush(QColor(look.selected))
            painter.drawRoundedRect(cell.adjusted(1, 1, -1, -1), 5, 5)
        place, image = self._picture_in(cell), self.image(tile)
        painter.setOpacity(0.3 if tile.faded else 1)
        if image is None or image.isNull():
            painter.fillRect(place, QColor(look.canvas))
        else:
            fitted = QRect(QPoint(), image.size().scaled(self._picture, Qt.AspectRatioMode.KeepAspectRatio))
            fitted.moveCenter(place.center())
            painter.drawImage(fitted, image)
            _decorate(painter, tile, fitted)
        painter.setOpacity(1)
        painter.setPen(QColor(look.text if index in self.selected else look.muted))
        caption = "Unreadable" if image is not None and image.isNull() else tile.caption
        elide, room = self.fontMetrics().elidedText, cell.width() - _GAP
        text = "\n".join(elide(line, Qt.TextElideMode.ElideMiddle, room) for line in caption.split("\n"))
        bottom = Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom
        painter.drawText(cell.adjusted(0, 0, 0, -_GAP + 1), bottom, text)


def _decorate(painter: QPainter, tile: Tile, place: QRect) -> None:
    painter.save()
    painter.setClipRect(place, Qt.ClipOperation.IntersectClip)
    if tile.frame:
        painter.setBrush(Qt.BrushStyle.NoBrush)
        painter.setPen(pen(tile.frame, 8))  # the outer half is clipped
        painter.drawRect(place)
    if tile.overlay:
        tile.overlay(painter, QRectF(place))
    painter.restore()
