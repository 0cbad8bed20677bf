"""A sequence of decisions, each a value against a limit, to scrub, step or play through."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QHideEvent, QMouseEvent, QPainter, QPaintEvent, QPixmap
from PySide6.QtWidgets import QSizePolicy, QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_keypoint, pen
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state import theme
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets import marks
from poselet_studio.widgets.builders import action, column, label, toolbar, tooltip
from poselet_studio.widgets.inputs import combo_box

_SPEEDS = (2, 10, 50)  # steps a second
_OTHERS = LegendEntry("Faint: for other detections", palette.GREY.darker(200))
_ALL_STEPS = 10**6
STEP_COMMANDS = (  # text, steps and key
    ("Next Step", 1, "Right"),
    ("Previous Step", -1, "Left"),
    ("First Step", -_ALL_STEPS, "Home"),
    ("Last Step", _ALL_STEPS, "End"),
)


class TimelineSteps(NamedTuple):
    heights: np.ndarray  # (n,) of each step, from 0 to 1
    kinds: np.ndarray  # (n,) its entry in the legend
    legend: Sequence[LegendEntry]
    limit: float  # the height of the line
    ticks: tuple[str, str, str]  # what to write at the bottom, the line and the top
    stops: np.ndarray  # the steps that can be visited, rising; the others are faint


class Timeline(QWidget):
    """Its position runs from 0 to n, which is the end: after the last step."""

    moved = Signal(int)

    def __init__(self, tip: str, title: str = "") -> None:
        super().__init__()
        self.position, self._stops = 0, np.zeros(1, int)
        self.track = _Track()
        self.track.setToolTip(tooltip(tip))
        self.track.scrubbed.connect(lambda step: self._go(self._stops[abs(self._stops - step).argmin()]))
        self._timer = QTimer(self, interval=1000 // _SPEEDS[0])
        self._timer.timeout.connect(self._advance)
        self._play = action(self, "Play", self.play, icon="play", tip="Play or pause  (Space)")
        speed = combo_box("Speed", "Steps per second", [f"{each} steps/s" for each in _SPEEDS])
        speed.activated.connect(lambda index: self._timer.setInterval(1000 // _SPEEDS[index]))
        self.counter = label(tip="The step that is shown")
        self.counter.setFixedWidth(self.fontMetrics().horizontalAdvance("   Step 0,000 of 0,000 "))
        bar = toolbar(
            action(self, "First", lambda: self.step(-_ALL_STEPS), icon="first", tip="First step  (Home)"),
            action(self, "Previous", lambda: self.step(-1), icon="previous", tip="Previous step  (Left)"),
            self._play,
            action(self, "Next", lambda: self.step(1), icon="next", tip="Next step  (Right)"),
            action(self, "Last", lambda: self.step(_ALL_STEPS), icon="last", tip="Final result  (End)"),
            speed,
            self.counter,
            label(title, "muted"),
        )
        self.setLayout(column(bar, self.track, spacing=0))

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    def present(self, history: TimelineSteps) -> None:
        self._stops = np.append(history.stops, len(history.heights))
        self.track.present(history)

    def show_position(self, position: int) -> None:
        self.position = self.track.position = position
        end = self._stops[-1]
        self.counter.setText(f"   Step {position + 1:,} of {end:,}" if position < end else "   Final result")
        self.track.update()

    def step(self, steps: int) -> None:
        at = np.searchsorted(self._stops, self.position, "right" if steps > 0 else "left") - (steps > 0)
        self._go(self._stops[np.clip(at + steps, 0, len(self._stops) - 1)])

    def play(self) -> None:
        if self.playing:
            self.pause()
            return
        if self.position == self._stops[-1]:
            self._go(self._stops[0])
        self._timer.start()
        self._play.setIcon(theme.icon("pause"))

    def pause(self) -> None:
        self._timer.stop()
        self._play.setIcon(theme.icon("play"))

    def hideEvent(self, event: QHideEvent) -> None:
        self.pause()

    def _advance(self) -> None:
        self.step(1)
        if self.position == self._stops[-1]:
            self.pause()

    def _go(self, position: int) -> None:
        if position != self.position:
            self.moved.emit(int(position))


class _Track(QWidget):
    """Steps lie along it by their square root, because the first ones matter most."""

    scrubbed = Signal(float)

    def __init__(self) -> None:
        super().__init__()
        self.position = 0
        self._history: TimelineSteps | None = None
        self._cached: QPixmap | None = None
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setCursor(Qt.CursorShape.SplitHCursor)

    def present(self, history: TimelineSteps) -> None:
        self._history, self._cached = history, None
        self.update()

    def place(self, steps: np.ndarray | int, heights: np.ndarray | float = 0.5) -> np.ndarray:
        """(..., 2) positions in the widget."""
        area, along = self._area, (np.sqrt(np.add(steps, 1)) - 1) / self._stretch
        return np.stack(
            [area.left() + area.width() * along, area.bottom() - area.height() * np.add(heights, 0 * along)],
            -1,
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        if (history := self._history) is None:
            return
        with QPainter(self) as painter:
            if self.window().property("saving"):
                self._paint_history(painter, history)
            else:
                painter.drawPixmap(0, 0, self._picture(history))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            x, area = self.place(self.position)[0], self._area
            painter.fillRect(
                QRectF(round(x) - 1, area.top() - 4, 2, area.height() + 8), QColor(theme.colors().accent)
            )
            if self.position < len(history.heights):
                at = QPointF(*self.place(self.position, history.heights[self.position]).tolist())
                draw_keypoint(painter, at, palette.SELECTED, 5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        along = max((event.position().x() - self._area.left()) / self._area.width(), 0)
        self.scrubbed.emit((along * self._stretch + 1) ** 2 - 1)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    @property
    def _area(self) -> QRectF:
        line = self.fontMetrics().height()
        return QRectF(self.rect()).adjusted(68, line + 12, -20, -line - 12)

    @property
    def _stretch(self) -> float:
        return max(np.sqrt(len(self._history.heights) + 1) - 1, 1e-9) if self._history else 1

    def _picture(self, history: TimelineSteps) -> QPixmap:
        ratio = self.devicePixelRatioF()
        if self._cached is None or self._cached.size() != self.size() * ratio:
            self._cached = QPixmap(self.size() * ratio)
            self._cached.setDevicePixelRatio(ratio)
            with QPainter(self._cached) as painter:
                self._paint_history(painter, history)
        return self._cached

    def _paint_history(self, painter: QPainter, history: TimelineSteps) -> None:
        look, area, metrics, total = theme.colors(), self._area, self.fontMetrics(), len(history.heights)
        painter.fillRect(self.rect(), QColor(look.base))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self.font())
        painter.setPen(QColor(look.muted))
        last = -np.inf
        for number in (digit * 10**power for power in range(5) for digit in (1, 2, 5)):
            x, text = self.place(number - 1)[0], f"{number:,}"
            if number <= total and x - last > 44:
                painter.drawText(QPointF(x - metrics.horizontalAdvance(text) / 2, self.height() - 5), text)
                last = x
        y = round(self.place(0, history.limit)[1]) + 0.5
        for height, text in zip((area.bottom(), y, area.top()), history.ticks, strict=True):
            if height == y or abs(height - y) > metrics.height():
                painter.drawText(QPointF(8, height + metrics.ascent() / 2 - 1), text)
        painter.drawText(QPointF(8, self.height() - 5), "Step")
        painter.setPen(pen(QColor(look.muted), 1, dashed=True))
        painter.drawLine(QLineF(area.left() - 6, y, area.right(), y))
        x = area.left()
        for entry in [*history.legend, *[_OTHERS] * (len(history.stops) < total)]:
            draw_keypoint(painter, QPointF(x, metrics.height() / 2 + 4), entry.color, 3.5)
            painter.setPen(QColor(look.muted))
            painter.drawText(QPointF(x + 9, metrics.ascent() + 4), entry.text)
            x += metrics.horizontalAdvance(entry.text) + 26
        places = self.place(np.arange(total), history.heights)
        plain = Viewport(1, 0, 0, self.width(), self.height())
        radii = np.full(total, 3 if total < 150 else marks.MIN_RADIUS)
        colors = [each.color for each in history.legend]
        if len(history.stops) < total:
            painter.setOpacity(0.3)
            marks.draw_blobs(painter, plain, places, radii, history.kinds, [palette.GREY])
            painter.setOpacity(1)
        marks.draw_blobs(
            painter, plain, places[history.stops], radii[history.stops], history.kinds[history.stops], colors
        )
