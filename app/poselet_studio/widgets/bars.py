"""A scrolling list of numbers as bars."""

from collections.abc import Sequence
from typing import NamedTuple

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QPainter

from poselet_studio.state import theme
from poselet_studio.widgets.row_list import RowList

_BAR_SHARE = 0.26  # of the width


class Bar(NamedTuple):
    key: int | None  # what `chosen` gives; None for a row that cannot be chosen
    text: str
    value: float
    number: str  # the value as it is shown
    color: QColor | None  # of the bar; None is the theme's accent
    tip: str = ""
    mark: QImage | QColor | None = None  # before the text
    note: str = ""  # after the text
    faint: bool = False


class Bars(RowList[Bar]):
    _span: tuple[float, float] = (0, 1)
    _limit: float | None = None
    _number_width = 0
    _named = False  # rows with a poselet's picture have long names, so their bars and numbers go under them

    def present(
        self,
        rows: Sequence[Bar],
        span: tuple[float, float] | None = None,
        limit: float | None = None,
        rewind: bool = True,
    ) -> None:
        """Bars grow from 0 within `span`, by default that of the values. `limit` is drawn as a line."""
        values = [0.0, *(each.value for each in rows)]
        self._span, self._limit = span or (min(values), max(*values, 1e-9)), limit
        longest = max(("−00.00", *(each.number for each in rows)), key=len)
        self._number_width = self.fontMetrics().horizontalAdvance(longest) + 6
        self._named = any(isinstance(each.mark, QImage) for each in rows)
        self.row_height = self.fontMetrics().height() * (1 + self._named) + 8
        self.set_rows(rows)
        if rewind:
            self.verticalScrollBar().setValue(0)

    def paint_row(self, painter: QPainter, rect: QRectF, bar: Bar) -> None:
        look, metrics, middle = theme.colors(), self.fontMetrics(), Qt.AlignmentFlag.AlignVCenter
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setOpacity(0.7 if bar.faint else 1)
        rect, y = rect.adjusted(4, 0, -6, 0), rect.center().y()
        side = self.row_height - (6 if self._named else 3)
        if bar.mark is not None:
            self._paint_mark(painter, QPointF(rect.left() + side / 2 - 1, y), bar.mark, side)
        if bar.mark is not None or self._named:
            rect.adjust(side + 3, 0, 0, 0)
        right = rect.right() - self._number_width
        track = QRectF(QPointF(right - _BAR_SHARE * self.viewport().width(), y - 4), QPointF(right, y + 4))
        room = int(track.left() - rect.left() - 4)
        beside = QRectF(rect)  # the bar's line
        if self._named:
            rect.setTop(rect.top() + 2)
            rect.setBottom(y + 1)
            beside.adjust(0, self.row_height / 2 - 2, 0, -5)
            track = QRectF(rect.left(), beside.center().y() - 3, right - rect.left(), 6)
            room = int(rect.width())
        start, end = sorted((self._along(track, 0), self._along(track, bar.value)))
        painter.fillRect(track.toRect(), QColor(look.hover))
        filled = QRectF(start, track.toRect().top(), end - start, track.height())
        painter.fillRect(filled, bar.color or QColor(look.accent))
        painter.setPen(QColor(look.text))
        if self._limit is not None:
            x = int(self._along(track, self._limit)) + 0.5
            painter.drawLine(QLineF(x, y - 7, x, y + 7))
        painter.drawText(beside, middle | Qt.AlignmentFlag.AlignRight, bar.number)
        painter.drawText(rect, middle, metrics.elidedText(bar.text, Qt.TextElideMode.ElideRight, room))
        used = metrics.horizontalAdvance(bar.text) + 6 if bar.note else 0
        if used and used + metrics.horizontalAdvance(bar.note) <= room:
            painter.setPen(QColor(look.muted))
            painter.drawText(rect.adjusted(used, 0, 0, 0), middle, bar.note)
        painter.setOpacity(1)

    def _paint_mark(self, painter: QPainter, center: QPointF, mark: QImage | QColor, side: int) -> None:
        if isinstance(mark, QColor):
            painter.setBrush(mark)
            painter.drawEllipse(center, 5, 5)
        else:
            place = QRectF(mark.rect())
            place.setSize(place.size().scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio))
            place.moveCenter(center)
            painter.drawImage(place, mark)

    def _along(self, track: QRectF, value: float) -> float:
        low, high = self._span
        return track.left() + track.width() * min(max((value - low) / (high - low), 0), 1)
