"""Why verification gave a detection its score, and why it moved each side of the box."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import pen
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import EVIDENCE_SCALE, format_score, signed
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import column, grow, label, tabs, tooltip
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import Commands, StageView
from poselets.labels import Box
from poselets.models.poselet import explain

_OUTPUTS = ("Score", "Left", "Top", "Right", "Bottom")
_DIRECTIONS = (("up", "down"), *[("right", "left"), ("down", "up")] * 2)  # of each output
_GROUPS = {
    "appearance": ("How it looks", "Edges, texture, colour and any part maps in the grid on the photo"),
    "poselets": ("Which parts were found", "The poselets that are in it, and those that are missing"),
    "strength": (
        "Its score before",
        "The score before verification, and the number and scores of its activations",
    ),
    "place": ("Its size and position", "The box's shape, and its size and position in the photo"),
    "votes": ("How its parts agree", "How well its activations' votes, windows and torso agree with the box"),
    "outsiders": ("Other parts nearby", "Activations of other clusters that vote for nearly this box"),
    "neighbours": ("Detections nearby", "Other detections on, around, inside and beside it"),
    "corrections": ("Your corrections", "What Update Model learnt from detections and scenes like this one"),
    "base": (
        "Baseline for any detection",
        "The value for an average detection. The other rows show how this one differs.",
    ),
}
_CELLS = 6  # of the grid: those that count most are drawn
_NOTABLE = 0.2  # a cell that adds less is not drawn


class VerificationView(StageView):
    next_view = "Mask"

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.canvas = self.add_canvas(self.darken, self._paint)
        self.canvas.clicked.connect(self.on(self.click_detection))
        self.answer.setToolTip(
            tooltip(
                "Verification is a second check of each detection. It gives the chance that the box is right, "
                "lowered if the box repeats a stronger one."
            )
        )
        self.outputs, self.reasons = tabs(*_OUTPUTS), Bars()
        self.outputs.setStyleSheet("QTabBar::tab { padding: 4px 8px; }")  # so that all five fit
        self.outputs.currentChanged.connect(self.on(lambda _: self.refresh_selection()))
        self.heading = label(
            role="heading",
            tip="The rows add up to the score's log-odds, or to the move.",
        )
        about = label(
            "Verification is a second look at the whole box, which corrects its score and sides.",
            "muted",
            wrap=True,
        )
        self.scale = label(EVIDENCE_SCALE, "muted", wrap=True)
        details = column(
            self.title,
            about,
            self.answer,
            self.outputs,
            self.heading,
            self.scale,
            grow(self.reasons),
            spacing=3,
        )
        self.arrange(self.detection_tools(), details)

    @property
    def status(self) -> tuple[str, str] | None:
        if super().status or self.trace.verification:
            return super().status
        if (model := self.state.models.model) and model.verifier:
            return "Verification is off", "Turn it on in the Inspect menu."
        return (
            "This model has no verification stage",
            "Verification is kept only where it helps on the training photos, which takes a few hundred objects. "
            "Here the box and score of the Box and Score views are final.",
        )

    def show_selection(self) -> None:
        trace, hypothesis, found = self.trace, self.hypothesis, self.trace.verification
        assert found
        self._reasons = reasons = explain.attribution(trace, hypothesis)
        rival = int(found.rival[hypothesis])
        score = found.scores[hypothesis]
        before = trace.scoring.scores[hypothesis]
        threshold, verb = self.state.threshold, "raised" if score > before else "lowered"
        terms = {
            name: np.sign(score - before) * each[0] for name, each in reasons.groups.items() if name != "base"
        }
        text = f"It {verb} the score from {format_score(before)} to {format_score(score, threshold)}"
        text += "." if score >= threshold else f", under the threshold of {format_score(threshold, score)}."
        if max(terms.values()) > 0:
            text += f" The main reason is {_GROUPS[max(terms, key=terms.__getitem__)][0].lower()}."
        if rival >= 0:
            text += f" Overlap with {self.name(rival).lower()} cost it {1 - found.damping[hypothesis]:.0%}."
        moves = trace.hypotheses.box[hypothesis] - trace.bounds.boxes[hypothesis]
        if round(move := moves[side := int(abs(moves).argmax())]):
            way = _DIRECTIONS[1 + side][int(move < 0)]
            text += f" The {_OUTPUTS[1 + side].lower()} side moved most: {abs(move):.0f} px {way}."
        self.title.setText(self.scored_name(hypothesis))
        self.answer.setText(text)
        self._list(reasons)

    @property
    def output(self) -> int:
        """Which of the score and the sides is explained."""
        return self.outputs.currentIndex()

    def step(self, steps: int) -> None:
        self.outputs.setCurrentIndex(int(np.clip(self.output + steps, 0, len(_OUTPUTS) - 1)))

    def _list(self, reasons: explain.Attribution) -> None:
        output = self.output
        more, less = _DIRECTIONS[output]
        values = {group: each[output] for group, each in reasons.groups.items()}
        total = sum(values.values())
        self.heading.setText(
            f"Why this side moved {abs(total):.1f} px {more if total > 0 else less}"
            if output
            else f"Evidence for and against, in total {signed(total, 1)}"
        )
        areas = [
            LegendEntry(
                f"This area moves it {more}" if output else "This area looks right", palette.TRUE, "fill"
            ),
            LegendEntry(less.capitalize() if output else "Looks wrong", palette.FALSE, "fill"),
        ]
        self.canvas.legend = self.legend(
            *areas * bool(abs(reasons.appearance[output]).max() >= _NOTABLE),
            LegendEntry("Box before", palette.BEFORE, "box"),
            LegendEntry("Box after", self.color(self.hypothesis), "box"),
        )

        rows = [
            Bar(None, _GROUPS[group][0], value, signed(value, 1), marks.by_sign(value), _GROUPS[group][1])
            for group, value in sorted(values.items(), key=lambda each: -abs(each[1]))
        ]
        self.reasons.present(rows)
        self.scale.setVisible(not output)

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        values, cells = self._reasons.appearance[self.output].ravel(), self._reasons.grid.reshape(-1, 4)
        largest = np.argsort(-abs(values))[:_CELLS]
        for cell in largest[abs(values[largest]) >= _NOTABLE]:
            rect = viewport.rect(Box.from_corners(*cells[cell])).adjusted(1, 1, -1, -1)
            color = marks.by_sign(values[cell])
            painter.setPen(pen(color, 1))
            painter.setBrush(palette.faded(color, 0.15 + 0.35 * abs(values[cell]) / abs(values).max()))
            painter.drawRect(rect)
        before, after = self.trace.bounds.boxes[self.hypothesis], self.trace.hypotheses.box[self.hypothesis]
        marks.draw_frame(painter, viewport, before, palette.BEFORE, width=1.5)
        scores = (
            format_score(each[self.hypothesis])
            for each in (self.trace.scoring.scores, self.trace.hypotheses.score)
        )
        marks.draw_moves(painter, viewport, before, after)
        color, text = self.color(self.hypothesis), f"Score {' → '.join(scores)}"
        marks.draw_frame(painter, viewport, after, color)
        corner = viewport.point(*np.minimum(before, after)[:2].tolist()) - QPointF(0, 3)
        marks.draw_tags(painter, viewport, [(corner, text, color)])
