"""A detection's score, split by poselet (section 6, step 5)."""

from collections import Counter

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGridLayout

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import ABOUT_POSELET, count, format_score
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bars
from poselet_studio.widgets.builders import boxed, button, column, grow, label, row
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import Commands, StageView, hint
from poselets.models.poselet import explain

_WINDOWS = 2  # the parts that count most are framed
_TERMS = (
    ("Sum over poselets", "Each poselet's best score in this detection, times a learnt weight"),
    (
        "Penalty as a duplicate",
        "A box that repeats a stronger one, or lies inside it, keeps only this share of the sum",
    ),
    (
        "As a chance of being right",
        "How often a detection with this sum and penalty was right on the training photos",
    ),
    ("Final score", "After verification, if the model has that stage"),
)


class ScoreView(StageView):
    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.canvas = self.add_canvas(self.darken, self._paint)
        self.canvas.clicked.connect(self.on(self.click_detection))
        self.terms = {name: (label(name, tip=tip), label(tip=tip)) for name, tip in _TERMS}
        sums = QGridLayout()
        sums.setVerticalSpacing(2)
        for line, (name, value) in enumerate(self.terms.values()):
            sums.addWidget(name, line, 0)
            sums.addWidget(value, line, 1, Qt.AlignmentFlag.AlignRight)
        self.list = Bars()
        self.list.chosen.connect(self.on(lambda member: state.pick(self.hypothesis, member)))
        self.list.opened.connect(self.on(lambda _: commands["poselet"].trigger()))
        self.suppressor = button(
            "Show Overlap",
            self.on(lambda: state.pick(self._suppressor)),
            tip="Select the stronger, overlapping detection that lowers this one's score",
        )
        self.member = button(
            "Show Activation",
            lambda: self.view_requested.emit("Activations"),
            tip="See how the chosen poselet's score was reached",
        )
        details = column(
            self.title,
            self.answer,
            boxed(sums, "card"),
            label("What each poselet adds", "heading", tip=ABOUT_POSELET),
            grow(self.list),
            row(self.member, self.suppressor),
            spacing=4,
        )
        how = hint("Click a poselet in the list to show it on the photo.")
        self.arrange([*self.detection_tools(), how], details)

    def present(self) -> None:
        self._listed: int | None = None

    def show_selection(self) -> None:
        if self._listed != self.hypothesis:
            self._split(self.hypothesis)
        self.list.choose(self.state.activation)
        self.member.setEnabled(self.state.activation is not None)

    def open_next(self) -> None:
        onwards = "Verification" if self.trace.verification else "Mask"
        self.view_requested.emit(onwards if self.state.activation is None else "Activations")

    def _split(self, hypothesis: int) -> None:
        trace, scoring, threshold = self.trace, self.trace.scoring, self.state.threshold
        self._listed = hypothesis
        self._scorers, self._suppressor = explain.scorers(trace, hypothesis), int(scoring.rival[hypothesis])
        poselets = trace.activations.poselet[self._scorers]
        shares, score = scoring.contributions[hypothesis, poselets], scoring.scores[hypothesis]
        self._shares, parts = shares[shares > 0], Counter[str]()
        for member, share in zip(self._scorers.tolist(), shares.tolist(), strict=True):
            parts[self.part_name(member).partition(",")[0].lower()] += share / max(shares.sum(), 1e-9)
        most = " and ".join(f"“{part}” ({share:.0%})" for part, share in parts.most_common(2))
        self.answer.setText(
            f"Of the {count(len(trace.layers.context), 'poselet')}, {np.count_nonzero(shares)} add to its score, "
            f"mostly those for {most}."
        )
        final = trace.hypotheses.score[hypothesis]
        self.title.setText(self.scored_name(hypothesis))
        values = (
            format_score(shares.sum()),
            "none"
            if self._suppressor < 0
            else f"× {scoring.damping[hypothesis]:.2f} ({self.name(self._suppressor).lower()})",
            format_score(score),
            f"{format_score(final, threshold)} after verification"
            if trace.verification
            else format_score(final, threshold),
        )
        for (_, shown), value in zip(self.terms.values(), values, strict=True):
            shown.setText(value)
        self.suppressor.setEnabled(self._suppressor >= 0)
        self.canvas.legend = self.legend(
            LegendEntry("Detection", self.color(hypothesis), "box"),
            LegendEntry("Parts that add most", palette.TRUE, "box"),
            *[LegendEntry("Stronger, overlapping detection", self.color(max(self._suppressor, 0)), "box")]
            * (self._suppressor >= 0),
        )
        best, weights = scoring.features[hypothesis].reshape(2, -1), trace.layers.scoring.reshape(2, -1)

        def terms(p: int) -> str:
            if trace.scores == "q":
                return f"Its best q here, {best[0, p]:.3f}, times its weight, {weights[:, p].sum():.2f}"
            return (
                f"Its best Q here, {best[0, p]:.3f}, times {weights[0, p]:.2f}, "
                f"plus its best q, {best[1, p]:.3f}, times {weights[1, p]:.2f}"
            )

        rows = map(self.activation_bar, self._scorers.tolist(), shares, map(terms, poselets))
        self.list.present(list(rows))

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        trace, chosen, hypothesis = self.trace, self.state.activation, self.hypothesis
        frames = [
            marks.Frame(trace.bounds.boxes[hypothesis], self.color(hypothesis), self.name(hypothesis), 3)
        ]
        best: dict[str, marks.Frame] = {}  # of each part
        for member, share in zip(self._scorers, self._shares, strict=False):
            name = self.part_name(member)
            best.setdefault(name, self.part_frame(member, palette.TRUE, f"{name} +{share:.2f}"))
        frames += list(best.values())[: _WINDOWS * (chosen is None)]
        if self._suppressor >= 0:
            rival = self._suppressor
            frames.append(marks.Frame(trace.bounds.boxes[rival], self.color(rival), self.name(rival)))
        marks.draw_frames(painter, viewport, frames)
        if chosen is not None:
            self.state.draw_activation(painter, viewport, chosen)
