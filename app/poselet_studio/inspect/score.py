"""A detection's score, split by poselet (section 6, step 5)."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QGridLayout

from poselet_studio.canvas import LegendEntry, palette
from poselet_studio.inspect.state import Inspection
from poselet_studio.inspect.view import Commands, View, hint
from poselet_studio.view import Viewport
from poselet_studio.views import marks
from poselet_studio.views.bars import Bar, Bars
from poselet_studio.views.words import poselet_name, share
from poselet_studio.widgets import boxed, button, column, label, row
from poselets import boxes
from poselets.detection import explain

_RIVAL = palette.VERMILION.lighter(125)
_WINDOWS = 5  # the poselets that count most are framed
_TERMS = (
    (
        "Poselets add",
        "Each poselet's best score among the members, times a learned weight that is never negative",
    ),
    (
        "Damping",
        "A box that repeats a stronger one, its rival, or lies inside it keeps only this share of the sum",
    ),
    ("Strength", "The sum times the damping"),
    ("Score", "How often a hypothesis of this strength was right on the training photos"),
)


class ScoreView(View):
    def __init__(self, state: Inspection, commands: Commands) -> None:
        super().__init__(state, commands)
        self.canvas = self.add_canvas(
            lambda painter, viewport: marks.dim(painter, viewport, self.trace.photo_size), self._paint
        )
        self.canvas.clicked.connect(self.on(self._click))
        self.title = label(role="title")
        self.terms = {name: (label(name, tip=tip), label(tip=tip)) for name, tip in _TERMS}
        sums = QGridLayout()
        sums.setVerticalSpacing(2)
        for line, (name, value) in enumerate(self.terms.values()):
            sums.addWidget(name, line, 0)
            sums.addWidget(value, line, 1, Qt.AlignmentFlag.AlignRight)
        self.list = Bars()
        self.list.chosen.connect(self.on(lambda member: state.pick(self.hypothesis, member)))
        self.list.opened.connect(self.on(lambda _: commands["poselet"].trigger()))
        self.rival = button(
            "Its Rival",
            self.on(lambda: state.pick(self._rival)),
            tip="Select the stronger detection that damps it",
        )
        self.member = button(
            "See the Activation",
            lambda: self.led_to.emit("Activations"),
            tip="See what made the chosen poselet's score",
        )
        details = column(
            self.title,
            boxed(sums, "card"),
            label("What each poselet adds", "heading"),
            self.list,
            row(self.member, self.rival),
        )
        details.setStretch(3, 1)
        self.arrange(
            [
                self.detection_chooser(),
                commands["zoom"],
                hint("Click a poselet to find it; double-click to open it."),
            ],
            details,
        )

    def present(self) -> None:
        self._listed: int | None = None

    def follow(self) -> None:
        if self._listed != self.hypothesis:
            self._split(self.hypothesis)
        self.list.choose(self.state.activation)
        self.member.setEnabled(self.state.activation is not None)

    def lead_on(self) -> None:
        onwards = "Verification" if self.trace.verification else "Mask"
        self.led_to.emit(onwards if self.state.activation is None else "Activations")

    def _split(self, hypothesis: int) -> None:
        trace, scoring, threshold = self.trace, self.trace.scoring, self.state.threshold
        self._listed = hypothesis
        self._scorers, self._rival = explain.scorers(trace, hypothesis), int(scoring.rival[hypothesis])
        poselets = trace.activations.poselet[self._scorers]
        shares, score = scoring.contributions[hypothesis, poselets], scoring.scores[hypothesis]
        self._radii = marks.blob_radii(shares / max(shares.max(), 1e-9), 12)
        self.title.setText(self.name(hypothesis))
        values = (
            share(shares.sum()),
            "none"
            if self._rival < 0
            else f"× {scoring.damping[hypothesis]:.2f} by {self.name(self._rival).lower()}",
            share(scoring.strength[hypothesis]),
            f"{share(score)}, verified as {share(trace.verification.scores[hypothesis])}"
            if trace.verification
            else f"{share(score)} {'≥' if score >= threshold else '<'} threshold {threshold:.2f}",
        )
        for (_, shown), value in zip(self.terms.values(), values, strict=True):
            shown.setText(value)
        self.rival.setEnabled(self._rival >= 0)
        self.canvas.legend = self.legend(
            LegendEntry("Area by share of the score, colour by poselet", marks.hue(0)),
            LegendEntry(f"Windows of the top {_WINDOWS}", palette.GREY, "box"),
            LegendEntry("Detection", marks.DETECTION, "box"),
            *[LegendEntry("Its rival", _RIVAL, "dashed")] * (self._rival >= 0),
        )
        best, weights = scoring.features[hypothesis].reshape(2, -1), trace.layers.scoring.reshape(2, -1)

        def terms(p: int) -> str:
            if trace.scores == "q":
                return f"Its best q here, {best[0, p]:.3f}, times its weight, {weights[:, p].sum():.2f}"
            return (
                f"Its best Q here, {best[0, p]:.3f}, times {weights[0, p]:.2f}, "
                f"plus its best q, {best[1, p]:.3f}, times {weights[1, p]:.2f}"
            )

        rows = [
            Bar(
                member,
                poselet_name(p),
                value,
                share(value),
                marks.hue(p),
                terms(p),
                self.state.patch(p),
            )
            for member, p, value in zip(
                self._scorers.tolist(), poselets.tolist(), shares.tolist(), strict=True
            )
        ]
        self.list.present(rows)

    def _click(self, x: float, y: float) -> None:
        if (found := self.activation_at(x, y, self._scorers, self._radii)) is not None:
            self.state.pick(self.hypothesis, found)
        else:
            self.click_detection(x, y)

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        trace, chosen = self.trace, self.state.activation
        windows, poselets = trace.activations.window[self._scorers], trace.activations.poselet[self._scorers]
        for window, poselet in zip(windows[:_WINDOWS], poselets.tolist(), strict=False):
            marks.draw_frame(painter, viewport, window, marks.hue(poselet), width=1)
        marks.draw_blobs(painter, viewport, boxes.centers(windows), self._radii, poselets)
        if self._rival >= 0:
            name = f"Rival: {self.name(self._rival).lower()}"
            marks.draw_frame(
                painter, viewport, trace.bounds.boxes[self._rival], _RIVAL, name, dashed=True, below=True
            )
        marks.draw_frame(
            painter,
            viewport,
            trace.bounds.boxes[self.hypothesis],
            marks.DETECTION,
            self.name(self.hypothesis),
        )
        if chosen is not None:
            marks.draw_frame(
                painter,
                viewport,
                trace.activations.window[chosen],
                marks.SELECTED,
                poselet_name(trace.activations.poselet[chosen]),
            )
