"""Precision against recall, and the threshold that a click on a curve sets."""

import numpy as np
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from poselet_studio.canvas import palette
from poselet_studio.state import theme
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import column, grow, label, row, tooltip
from poselet_studio.widgets.plots import Plot, pg, plot_pen
from poselet_studio.widgets.slider import Slider, reset_button
from poselet_studio.workspaces.evaluate.runs import Evaluation

_STICKINESS = 0.02  # how much nearer the other curve must be to take a click from the chosen one
_AP = (
    "Average precision (AP) sums up the curve in one number, from 0 to 100, as in PASCAL VOC 2007. "
    "Click to see this curve's hits and errors"
)


def run_color(index: int) -> QColor:
    """The second curve is also dashed."""
    return QColor(theme.colors().muted) if index else palette.object_color(0)


class CurvesPanel(QWidget):
    def __init__(self, state: Evaluation) -> None:
        super().__init__()
        self._state = state
        self.plot = Plot("Recall", "Precision")
        self.plot.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.04)
        self.plot.getAxis("left").setTickSpacing(levels=[(0.5, 0)])  # more would collide in a short window
        self.plot.setToolTip(
            tooltip("Precision against recall as the threshold falls. Click a curve to set the threshold")
        )
        self.plot.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
        self.plot.setMinimumHeight(120)
        self.plot.clicked.connect(self._clicked)
        self._marker = self.plot.plot([], [], pen=None, symbol="o", symbolSize=11)
        self._lines: list[pg.PlotDataItem] = []
        self.runs = Bars(fixed_rows=2)
        self.runs.chosen.connect(state.choose)
        self.slider = Slider("Threshold", 0, 1, "The minimum score of a detection")
        self.slider.moved.connect(state.set_threshold)
        reset = reset_button(
            lambda: state.set_threshold(None),
            "Go back to the threshold that best balances precision and recall (F1)",
        )
        self.precision = label(tip="The share of the detections above the threshold that are hits")
        self.recall = label(tip="The share of the labelled objects that are found")
        self._rate = label(role="muted", tip="False alarms above the threshold, per photo")
        numbers = column(row(self.recall, None, self._rate), self.precision, spacing=0)
        self.setLayout(column(grow(self.plot), self.runs, row(self.slider, reset), numbers, spacing=4))
        state.changed.connect(self._draw)
        theme.changed.connect(self._draw)
        state.threshold_changed.connect(self._mark)
        self._draw()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.setMaximumHeight(self.width() + self.height() - self.plot.height())  # the plot is at most square

    def _draw(self) -> None:
        state, bars = self._state, []
        for line in self._lines:
            self.plot.removeItem(line)
        self._lines = []
        for index, run in enumerate(state.runs):
            color, tip = run_color(index), f"{run.name}\n{_AP}"
            self._lines.append(
                self.plot.line(run.outline[:, 0], run.outline[:, 1], color, 2, dashed=index > 0)
            )
            self._lines[-1].setZValue(-index)  # the current model's stays on top where they coincide
            bars.append(Bar(index, run.name, run.ap, f"{100 * run.ap:.1f}", color, tip, color, "AP"))
        self.runs.present(bars, (0, 1))
        self.runs.choose(state.chosen)
        self._mark()

    def _mark(self) -> None:
        state, run, threshold = self._state, self._state.run, self._state.threshold
        if run is None or state.comparison is None:
            self.slider.set_range(0, 1)
            self.slider.set_value(threshold)
            self._marker.setData([], [])
            for each in (self.precision, self.recall, self._rate):
                each.setText(" ")
            return
        scores = run.errors.detections.score
        self.slider.set_range(scores.min(initial=0), scores.max(initial=1))
        self.slider.set_value(threshold)
        hits, false_alarms = run.errors.counts(threshold)
        precision, recall = hits / max(hits + false_alarms, 1), hits / max(len(run.errors.objects), 1)
        self._marker.setData(
            [recall],
            [precision],
            symbolBrush=run_color(state.chosen),
            symbolPen=plot_pen(theme.colors().text, 1.5),
        )
        self._marker.setZValue(1)
        self.precision.setText(
            f"Precision: {precision:.0%} of its detections are right"
            if hits + false_alarms
            else "Precision –"
        )
        self.recall.setText(f"Recall: finds {recall:.0%}")
        self._rate.setText(f"{false_alarms / state.comparison.photos:.2f} false alarms per photo")

    def _clicked(self, recall: float, precision: float) -> None:
        state, nearest = self._state, []
        for index, run in enumerate(state.runs):
            if len(apart := np.hypot(*(run.outline[:, :2] - (recall, precision)).T)):
                distance = apart.min() - _STICKINESS * (index == state.chosen)
                nearest.append((distance, index, run.outline[apart.argmin(), 2]))
        if nearest:
            _, index, score = min(nearest)
            state.choose(index)
            state.set_threshold(float(score))
