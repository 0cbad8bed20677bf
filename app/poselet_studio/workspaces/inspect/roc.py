"""How many of the labelled torsos are found, against false alarms (Fig. 6 of the paper)."""

import numpy as np
from PySide6.QtWidgets import QWidget

from poselet_studio.canvas import palette
from poselet_studio.state import theme
from poselet_studio.state.scanning import PassRunner, Plan
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import column, grow, label, tooltip
from poselet_studio.widgets.plots import Plot, pg, plot_pen
from poselet_studio.workspaces.inspect.state import InspectState
from poselets.analysis import TorsoRoc, TorsoRocPass

_MAX_RATE = 3  # false alarms a photo


class TorsoRocPane(QWidget):
    """It scans the project's photos while it is shown."""

    def __init__(self, state: InspectState) -> None:
        super().__init__()
        self._state, self.plot = state, Plot("False alarms per photo", "Torsos found")
        self.plot.setRange(xRange=(0, _MAX_RATE), yRange=(0, 1), padding=0.02)
        self.plot.getAxis("left").setTicks([[(share, f"{share:.0%}") for share in np.linspace(0, 1, 5)]])
        self.plot.setToolTip(
            tooltip(
                "The ROC curve: what is found as the threshold falls. The dot is the present threshold. A torso is "
                "found if the box round it overlaps that of the labelled shoulders and hips by half."
            )
        )
        self.curve = self.plot.line([], [], palette.GREY)
        self._dot = pg.ScatterPlotItem(size=10, brush=palette.SELECTED, pen=plot_pen(palette.PLATE, 1.5))
        self.plot.addItem(self._dot)
        self.summary = label(wrap=True)
        self.setLayout(column(self.summary, grow(self.plot), spacing=4))
        self.runner = PassRunner[TorsoRoc](state.session, self, "Measuring torsos", self._plan)
        self.runner.follow_session()
        state.models.tuned.connect(self.runner.start_afresh)
        for signal in (self.runner.changed, state.models.threshold_changed, theme.changed):
            signal.connect(self._present)

    def _plan(self) -> Plan[TorsoRoc] | None:
        session, category = self._state.session, self._state.models.category
        project, analyser = session.project, session.scans.tuned
        if not (analyser and category):
            return None
        return lambda _, schedule: TorsoRocPass(project.dataset(), category, analyser, schedule)

    def _present(self) -> None:
        roc = self.runner.result
        if roc is None or not roc.curve.objects:
            self.curve.setData([], [])
            self._dot.clear()
            self.summary.setText(
                self.runner.problem
                or ("Scanning the photos…" if self.runner.is_running else "")
                or "The curve needs complete photos with labelled shoulders and hips, that the model did not train on."
            )
            return
        curve = roc.curve
        rates, found = np.append(0, curve.false_alarms / roc.photos), np.append(0, curve.recall)
        near, at = rates <= 1.1 * _MAX_RATE, int((curve.scores >= self._state.threshold).sum())
        self.curve.setData(rates[near], found[near], pen=plot_pen(theme.colors().accent))
        self._dot.setData([rates[at]], [found[at]])
        self.summary.setText(
            f"Over all {count(roc.photos, 'photo')}, it finds {found[at]:.0%} of the "
            f"{count(curve.objects, 'labelled torso')}, with {rates[at]:.2f} false alarms per photo. "
            "The dot marks this, at the present threshold."
        )
