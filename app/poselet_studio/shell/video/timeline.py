"""The strip under a video: its marked frames, and a handle to drag."""

import math

import numpy as np
from PySide6.QtCore import QEvent, QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QPixmap, QWheelEvent
from PySide6.QtWidgets import QWidget

from poselet_studio.state import theme
from poselet_studio.state.player import Marks, Player

_MARGIN = 12  # screen pixels before the first frame and after the last
_TRACK = 20  # its height
_SNAP = 4  # a click this near a mark goes to its frame
_TICK_GAP = 90  # at least, between two numbers
_STEPS = {Qt.Key.Key_Left: -1, Qt.Key.Key_Right: 1, Qt.Key.Key_Home: -(10**9), Qt.Key.Key_End: 10**9}


class TimeAxis(QWidget):
    """A strip over the player's span. The wheel zooms it. After a click on it, the arrow keys step and Space plays."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        self._cached: QPixmap | None = None
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        player.moved.connect(self.update)
        for signal in player.span_changed, theme.changed:
            signal.connect(self._redraw)

    def x_of(self, frames: np.ndarray | int) -> np.ndarray:
        """Where the middles of frames are, in screen pixels."""
        return _MARGIN + (np.asarray(frames) + 0.5 - self._player.span[0]) * self._scale

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        x = min(max(event.position().x(), _MARGIN), self.width() - _MARGIN - 1)
        self._player.seek(int(self._frame_at(x)))

    def wheelEvent(self, event: QWheelEvent) -> None:
        (first, last), turn, at = self._player.span, event.angleDelta(), self._frame_at(event.position().x())
        factor, shift = 1.4 ** (-turn.y() / 120), -turn.x() / 1200 * (last - first)
        self._player.show_span(at - (at - first) * factor + shift, (last - first) * factor)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.key() in (*_STEPS, Qt.Key.Key_Space):
            player, held = self._player, event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier
            if held in (Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ShiftModifier):
                if event.type() == QEvent.Type.KeyPress and event.key() in _STEPS:
                    player.step(_STEPS[Qt.Key(event.key())] * (10 if held else 1))
                elif event.type() == QEvent.Type.KeyPress:
                    player.toggle()
                event.accept()  # which also keeps the key from the menus' shortcuts
                return True
        return super().event(event)

    def _paint_backdrop(self, painter: QPainter) -> None:
        """All that does not move with the frame."""
        raise NotImplementedError

    def _backdrop(self) -> QPixmap:
        """Cached until `_redraw`."""
        ratio = self.devicePixelRatioF()
        if self._cached is None or self._cached.size() != self.size() * ratio:
            self._cached = QPixmap(self.size() * ratio)
            self._cached.setDevicePixelRatio(ratio)
            self._cached.fill(QColor(theme.colors().window))
            with QPainter(self._cached) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QColor(theme.colors().border))
                painter.setBrush(QColor(theme.colors().base))
                self._paint_backdrop(painter)
        return self._cached

    def _redraw(self) -> None:
        self._cached = None
        self.update()

    @property
    def _scale(self) -> float:
        first, last = self._player.span
        return max(self.width() - 2 * _MARGIN, 1) / (last - first)

    def _frame_at(self, x: float) -> float:
        return self._player.span[0] + (x - _MARGIN) / self._scale


class VideoTimeline(TimeAxis):
    def __init__(self, player: Player) -> None:
        super().__init__(player)
        self.setFixedHeight(_TRACK + self.fontMetrics().height() + 10)
        self.setToolTip("Click or drag to go to a frame; the arrow keys then step. The wheel zooms.")
        for signal in player.video_changed, player.marks_changed:
            signal.connect(self._redraw)

    def paintEvent(self, event: QPaintEvent) -> None:
        look = theme.colors()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop())
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            if self.hasFocus():
                painter.setPen(QColor(look.accent))
                painter.drawRoundedRect(self._track, 4, 4)
            if self._player.video:
                x = float(self.x_of(self._player.number))
                painter.setPen(QPen(QColor(look.text), 2, c=Qt.PenCapStyle.RoundCap))
                painter.drawLine(QLineF(x, 1, x, _TRACK + 7))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        x, near = event.position().x(), self._frame_at(event.position().x())
        marked = np.concatenate([[], *(each.frames for each in self._player.marks.values())])
        if len(marked) and (gaps := abs(self.x_of(marked) - x)).min() <= _SNAP:
            near = marked[gaps.argmin()]
        self._player.seek(int(near))

    @property
    def _track(self) -> QRectF:
        return QRectF(_MARGIN / 2 + 0.5, 4.5, self.width() - _MARGIN - 1, _TRACK - 1)

    def _paint_backdrop(self, painter: QPainter) -> None:
        look, (first, last) = theme.colors(), self._player.span
        painter.drawRoundedRect(self._track, 4, 4)
        if not self._player.video:
            return
        power = 10 ** max(math.floor(math.log10(_TICK_GAP / self._scale)), 0)
        step = next(each * power for each in (1, 2, 5, 10) if each * power * self._scale >= _TICK_GAP)
        painter.setFont(self.font())
        painter.setPen(QColor(look.muted))
        for frame in range(math.ceil(first / step) * step, int(last), step):
            x, text = float(self.x_of(frame)), f"{frame:,}"
            painter.drawLine(QLineF(x, _TRACK + 4, x, _TRACK + 9))
            if x + 4 + self.fontMetrics().horizontalAdvance(text) < self.width():
                painter.drawText(QPointF(x + 4, self.height() - 6), text)
        for marks in self._player.marks.values():
            frames = np.asarray(marks.frames)
            shown = frames[slice(*np.searchsorted(frames, (first - 0.5, last - 0.5)))]
            spacing = 1 if marks.shape == "bar" else 3  # nearer ones could not be told apart
            places = self.x_of(shown)
            places = places[np.unique(places // spacing, return_index=True)[1]]
            draw_marks(painter, marks, places.tolist(), self._track.center().y())


def draw_marks(painter: QPainter, marks: Marks, places: list[float], y: float) -> None:
    color = QColor(getattr(theme.colors(), marks.color))
    painter.setPen(QPen(color, 3 if marks.shape == "bar" else 1.2, c=Qt.PenCapStyle.FlatCap))
    painter.setBrush(color if marks.shape == "diamond" else Qt.BrushStyle.NoBrush)
    for x in places:
        if marks.shape == "bar":
            painter.drawLine(QLineF(x, y - 7, x, y + 7))
        elif marks.shape == "diamond":
            painter.drawPolygon([QPointF(x + dx, y + dy) for dx, dy in ((-3, 0), (0, 4), (3, 0), (0, -4))])
        elif marks.shape == "cross":
            painter.drawLines([QLineF(x - 3, y - side, x + 3, y + side) for side in (-3, 3)])
        else:
            painter.drawEllipse(QPointF(x, y), 3, 3)
