"""One poselet's top activations by q and by Q, and their ROC curves: Figs. 3 and 4 of the paper."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtWidgets import QWidget

from poselet_studio.state import theme
from poselet_studio.state.navigation import Place
from poselet_studio.state.scanning import PassRunner, Plan
from poselet_studio.state.selection import ActivationRef
from poselet_studio.state.session import Session
from poselet_studio.state.words import ABOUT_SCORES, count
from poselet_studio.widgets.builders import button, column, label, row, tooltip
from poselet_studio.widgets.crops import CropGrid
from poselet_studio.widgets.legend_bar import LegendBar
from poselet_studio.widgets.plots import Plot
from poselet_studio.widgets.tiles import Tile
from poselet_studio.workspaces.poselets.tiles import VERDICTS, activation_tile, jump_from
from poselets.analysis import AnalysedPhotos, AnalysisPass, PoseletActivations, RocCurve, has_seed_keypoints
from poselets.models.poselet import Verdict

SCORE_STYLES = {"q": ("muted", True), "Q": ("accent", False)}  # the theme's colour, and whether dashed
_HEADINGS = {"q": "Highest q (without context)", "Q": "Highest Q (with context)"}
_TOP = 10  # how many the headings count mistakes in
_CURVE_POINTS = 400


class _Ranking(NamedTuple):
    activations: PoseletActivations
    roc: RocCurve | None


class ActivationsPane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._models = session, session.models
        self._poselet: int | None = None
        self.rankings: dict[str, _Ranking] = {}
        self.grids = {score: CropGrid(session.jobs, 100, one_row=True) for score in _HEADINGS}
        self._headings = {
            score: label(text, "heading", tip=ABOUT_SCORES) for score, text in _HEADINGS.items()
        }
        self.note = label(role="muted", wrap=True)
        self._resume = button("Resume", lambda: self.runner.resume(), tip="Scan the rest of the photos")
        self.plot = Plot("False positive rate", "True positive rate")
        self.plot.setRange(xRange=(0, 1), yRange=(0, 1), padding=0.02)
        self.plot.add_legend((-6, -6))
        self.plot.setToolTip(
            tooltip(
                "ROC curves: as the threshold falls, the share of the true activations that pass it against the "
                "share of the false ones. The area under a curve is 1 for a perfect ranking and 0.5 for chance"
            )
        )
        self._roc_heading = label("ROC curve", "heading")
        rows = column(spacing=2)
        for score, grid in self.grids.items():
            grid.clicked.connect(partial(self._open, score))
            rows.addWidget(self._headings[score])
            rows.addWidget(grid, 1)
        middle = row(rows, column(self._roc_heading, self.plot, spacing=2), spacing=10)
        middle.setStretch(0, 7)
        middle.setStretch(1, 3)
        bottom = row(LegendBar(list(VERDICTS.values())), self.note, self._resume, spacing=10)
        bottom.setStretch(1, 1)
        layout = column(middle, bottom, margin=8)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.runner = PassRunner(session, self, "Scanning photos", self._plan)
        self.runner.follow_session()
        self.runner.changed.connect(self._rank)
        theme.changed.connect(self._rank)

    def show_poselet(self, poselet: int | None) -> None:
        self._poselet = poselet
        self._clear("")
        self._rank()
        for grid in self.grids.values():
            grid.rewind()

    def _plan(self) -> Plan | None:
        project = self._session.project
        category = self._models.category
        analyser = self._session.scans.analyser
        return (
            (lambda _, schedule: AnalysisPass(project.dataset(), category, analyser, schedule))
            if analyser
            else None
        )

    def _clear(self, message: str) -> None:
        self._session.jobs.cancel(ActivationsPane)
        self.rankings = {}
        self.plot.clear()
        for score, grid in self.grids.items():
            grid.say(message)
            self._headings[score].setText(_HEADINGS[score])

    def _rank(self) -> None:
        analysed, poselet = self.runner.result, self._poselet
        self._resume.setVisible(self.runner.paused and (analysed is None or analysed.waiting > 0))
        if analysed is None or poselet is None:
            self.note.clear()
            self._clear(
                self.runner.problem
                or ("The scan is paused." if self.runner.paused else "Scanning the photos…")
            )
        elif self.isVisible():
            self.note.setText(self._describe(analysed, poselet))
            self._session.jobs.run(lambda _: _rankings(analysed, poselet), self._fill, key=ActivationsPane)

    def _describe(self, analysed: AnalysedPhotos, poselet: int) -> str:
        detector, category = self._models.detector, self._models.category
        notes = [
            f"In {count(len(analysed.analyses), 'photo')}"
            + f", with {analysed.waiting:,} to go" * bool(analysed.waiting)
            + ".",
            f"The model trained on {analysed.trained_on:,} of them, so it does better there than on new photos."
            * bool(analysed.trained_on),
            f"{analysed.unreadable:,} cannot be read." * bool(analysed.unreadable),
        ]
        if category is None:
            notes.append("The project has no labels of this model's category to judge them by.")
        elif detector and not has_seed_keypoints(detector, category)[poselet]:
            notes.append(
                "The labels lack its keypoints, so an activation is true if it predicts a labelled box."
            )
        return " ".join(filter(None, notes))

    def _fill(self, rankings: dict[str, _Ranking]) -> None:
        assert self._models.model and self._poselet is not None
        self.rankings = rankings
        shape = tuple(self._models.model.poselets.seeds.shape[self._poselet].tolist())

        def tile(score: str, index: int) -> Tile:
            activation = rankings[score].activations[index]
            tip = f"q = {activation.q:.3f} without context, and Q = {activation.Q:.3f} with it."
            caption = f"{getattr(activation, score):.2f}"
            return activation_tile(
                self._session.project, activation, shape, caption, f"{tip}\nClick to open it in Inspect."
            )

        self.plot.clear()
        for score, (activations, roc) in rankings.items():
            empty = "No activations yet." if self.runner.is_running else "No activations in these photos."
            self.grids[score].present(len(activations), partial(tile, score), shape[0] / shape[1], empty)
            top = activations.verdict[:_TOP]
            mistakes = f"  ·  {(top == Verdict.FALSE).sum()} of its best {len(top)} are wrong"
            self._headings[score].setText(_HEADINGS[score] + mistakes * bool((top != Verdict.UNKNOWN).any()))
            if roc:
                rows = np.linspace(0, len(roc.true) - 1, _CURVE_POINTS).astype(int)
                color, dashed = SCORE_STYLES[score]
                self.plot.line(
                    roc.false[rows],
                    roc.true[rows],
                    getattr(theme.colors(), color),
                    dashed=dashed,
                    name=f"{score}, area {roc.area:.2f}",
                )
        self._roc_heading.setText("ROC curve" if rankings["q"].roc else "ROC curve: too few labels")

    def _open(self, score: str, index: int) -> None:
        assert self._poselet is not None
        activation = self.rankings[score].activations[index]
        jump_from(
            self._session,
            self._poselet,
            Place(
                "Inspect",
                int(activation.photo),
                ActivationRef(self._poselet, tuple(activation.window.tolist())),
            ),
        )


def _rankings(analysed: AnalysedPhotos, poselet: int) -> dict[str, _Ranking]:
    activations = PoseletActivations.of(analysed.analyses, poselet)
    scores = {"q": activations.q, "Q": activations.Q}
    return {
        name: _Ranking(activations.ranked(each), RocCurve.of(each, activations.verdict))
        for name, each in scores.items()
    }
