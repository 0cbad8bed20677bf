"""The votes for each side of a box, their mode, and the regression's correction (section 6, steps 3 and 4)."""

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state import theme
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import count, signed, with_minus
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import column, grow, label, tooltip
from poselet_studio.widgets.plots import Plot, plot_pen
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import Commands, StageView, hint
from poselets.labels import boxes
from poselets.models.poselet import explain, vote_density

_SIDES = ("Left", "Top", "Right", "Bottom")
_WRONG = ("too far left", "too far right"), ("too high", "too low")
_CLOSE = 0.05  # of the label's width or height: a side this near is right
_SAMPLES, _FRAMING = 100, 8  # points along the plot, and the sharpest votes, which set its range
_DRAWN = 5  # the strongest votes, on the photo


class BoxView(StageView):
    next_view = "Score"

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.side = 1
        self._opened: tuple[object, ...] = ()  # what `side` was last chosen for
        self.canvas = self.add_canvas(self.darken, self._paint)
        self.canvas.clicked.connect(self.on(self._click))
        self.plot = Plot()
        self.plot.setToolTip(
            tooltip(
                "Each vote is a bell curve, weighted by score and size. The side is first put at the peak of their sum."
            )
        )
        self.plot.getAxis("left").setTicks([[]])
        self.plot.add_legend((-6, 1)).setColumnCount(3)
        self._stems = self.plot.line([], [], palette.GREY, 1)
        self._density = self.plot.line(
            [], [], palette.GREY, 1, fillLevel=0, brush=palette.faded(palette.GREY, 0.25)
        )
        self._mode = self.plot.line([], [], palette.BEFORE, name="Peak of the votes")
        self._final = self.plot.line([], [], palette.GREY, name="Final box")
        self._label = self.plot.line([], [], palette.LABEL, name="Label")
        for upright in (self._stems, self._mode, self._final, self._label):
            upright.opts["antialias"] = False  # sharper, and quicker
        self.sides = Bars(fixed_rows=len(_SIDES))
        self.sides.chosen.connect(self.on(self._choose))
        self.heading = label(
            role="heading", tip="Each activation's vote ± its standard deviation, in pixels, and its score"
        )
        self.votes = Bars()
        self.votes.chosen.connect(self.on(self._point))
        self.compared = label(role="heading")
        details = column(
            self.title,
            self.answer,
            self.compared,
            self.sides,
            self.heading,
            grow(self.votes),
            spacing=3,
        )
        how = hint("Click near a side of the box to see its votes.")
        self.arrange([*self.detection_tools(), how], details, self.plot)

    def show_selection(self) -> None:
        trace, hypothesis = self.trace, self.hypothesis
        self._members = members = explain.members(trace, hypothesis)
        self._truth = self.label_box(hypothesis)
        if (opened := (id(trace.activations), hypothesis, self._truth)) != self._opened:
            self._opened, self.side = opened, int(self._doubts().argmax())
        side = self.side
        self._describe()
        mode, box = trace.bounds.modes[hypothesis], trace.hypotheses.box[hypothesis]
        self.title.setText(self.name(hypothesis))
        self.compared.setText(
            "Each side against the label, in pixels"
            if self._truth
            else "Each side's move from the peak of its votes"
        )
        errors = box - (self._truth or mode)
        notes = [
            _WRONG[side % 2][int(each > 0)] * bool(self._truth and round(each))
            for side, each in enumerate(errors.tolist())
        ]
        rows = [
            Bar(
                index, _SIDES[index], each, signed(each, 0), None, "Click to see its votes", note=notes[index]
            )
            for index, each in enumerate(errors.tolist())
        ]
        self.sides.present(rows, (-(widest := max(abs(errors).max(), 1)), widest))
        self.sides.choose(side)
        found, scores = trace.activations, trace.activation_scores[members].astype(float)
        votes, variances = found.bounds[members, side], found.bounds_variance[members, side]
        self.heading.setText(
            f"{count(len(members), 'vote')} for the {_SIDES[side].lower()} side (bar: score)"
        )
        tip = f"An activation's vote in pixels. The bar is its score {trace.scores}. Click to show it on the photo."
        rows = [
            self.activation_bar(member, score, tip)._replace(
                number=with_minus(f"{vote:z.0f} ± {spread:.0f} px")
            )
            for member, score, vote, spread in zip(
                members.tolist(), scores, votes, np.sqrt(variances), strict=True
            )
        ]
        self.votes.present(rows, (0, 1))
        self.votes.choose(None)
        self._plot(
            votes,
            variances,
            trace.bounds.weights[members],
            mode[side],
            trace.hypotheses.box[hypothesis, side],
        )

    def step(self, steps: int) -> None:
        self._choose(int(np.clip(self.side + steps, 0, len(_SIDES) - 1)))

    def _doubts(self) -> np.ndarray:
        """(4,) how far each side is from the label's, or without one how far its votes scatter, in box sizes."""
        trace, members, box = self.trace, self._members, self.trace.hypotheses.box[self.hypothesis]
        if self._truth:
            return abs(box - self._truth) / np.tile(boxes.sizes(np.array(self._truth)).clip(1), 2)
        offsets = abs(trace.activations.bounds[members] - trace.bounds.modes[self.hypothesis])
        return np.average(offsets, 0, trace.bounds.weights[members] + 1e-9) / np.tile(
            boxes.sizes(box).clip(1), 2
        )

    def _describe(self) -> None:
        trace, hypothesis, side, doubts = self.trace, self.hypothesis, self.side, self._doubts()
        name, final = _SIDES[side].lower(), trace.hypotheses.box[hypothesis, side]
        if self._truth:
            error = final - self._truth[side]
            self._verdict = (
                f"{abs(error):.0f} px {_WRONG[side % 2][int(error > 0)]}" if abs(error) >= 0.5 else "exact"
            )
            text = f"Against the label, the {name} side is {self._verdict}"
            text += (
                ", which is close."
                if doubts[side] < _CLOSE
                else ", the worst of the four."
                if side == doubts.argmax()
                else "."
            )
        else:
            self._verdict = (
                "votes disagree most" if side == doubts.argmax() else count(len(self._members), "vote")
            )
            text = f"The votes disagree most about the {_SIDES[doubts.argmax()].lower()} side."
        voted = trace.bounds.modes[hypothesis, side]
        moved = f", and learnt corrections moved it to {final:.0f}" * (round(voted) != round(final))
        self.answer.setText(
            f"{text} The parts' votes for that side peak at {'xy'[side % 2]} = {voted:.0f}{moved}."
        )
        color = self.color(hypothesis)
        self.canvas.legend = [
            LegendEntry("Strongest votes", palette.faded(color, 0.6), "line"),
            LegendEntry("Peak of the votes", palette.BEFORE, "line"),
            LegendEntry("Final box", color, "box"),
            *[LegendEntry("Label", palette.LABEL, "dashed")] * bool(self._truth),
        ]

    def _plot(
        self, votes: np.ndarray, variances: np.ndarray, scores: np.ndarray, mode: float, final: float
    ) -> None:
        strongest = np.argsort(-scores / np.sqrt(variances))[:_FRAMING]
        near, reach = votes[strongest], 3 * np.sqrt(variances[strongest])
        truth = [self._truth[self.side]] if self._truth else []
        low, high = min(*near - reach, mode, final, *truth), max(*near + reach, mode, final, *truth)
        look, color = theme.colors(), self.color(self.hypothesis)
        self._density.setPen(plot_pen(look.muted, 1))
        self._stems.setPen(plot_pen(palette.faded(color, 0.6), 1))
        x = np.linspace(low, high, _SAMPLES)
        density = vote_density(x, votes, variances, scores)
        self._density.setData(x, density / max(density.max(), 1e-12))
        self._stems.setData(
            votes.repeat(2), np.outer(scores, (0, 0.6 / max(scores.max(), 1e-12))).ravel(), connect="pairs"
        )
        self._mode.setData([mode, mode], [0, 1.1], pen=plot_pen(look.muted))
        self._final.setData([final, final], [0, 1.1], pen=plot_pen(color, 3))
        self._label.setData(2 * truth, [0, 1.1] * len(truth), pen=plot_pen(look.text, dashed=True))
        self.plot.setRange(xRange=(low, high), yRange=(0, 1.6), padding=0.01)
        self.plot.set_labels(
            f"{_SIDES[self.side]} of the box: {'xy'[self.side % 2]} in pixels", "Weight of votes"
        )

    def _choose(self, side: int) -> None:
        self.side = side
        self.refresh_selection()

    def _point(self, member: int) -> None:
        self.votes.choose(member)
        self.canvas.update()

    def _click(self, x: float, y: float) -> None:
        found = self.detection_at(x, y)
        if found is None or found == self.hypothesis:
            self._choose(int(abs(self.trace.hypotheses.box[self.hypothesis] - (x, y, x, y)).argmin()))
        else:
            self.state.pick(found)

    def _across(self, places: np.ndarray, box: np.ndarray) -> np.ndarray:
        """(n, 2, 2) lines along the chosen side of a box, at (n,) places."""
        lines = np.tile(box.reshape(2, 2), (len(places), 1, 1))
        lines[:, :, self.side % 2] = places[:, None]
        return lines

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        trace, members, side = self.trace, self._members, self.side
        mode, box = trace.bounds.modes[self.hypothesis], trace.hypotheses.box[self.hypothesis]
        votes, color = trace.activations.bounds[:, side], self.color(self.hypothesis)
        strongest = members[np.argsort(-trace.bounds.weights[members])[:_DRAWN]]
        marks.draw_lines(painter, viewport, self._across(votes[strongest], box), palette.faded(color, 0.6))
        if self._truth:
            marks.draw_frame(painter, viewport, self._truth, palette.LABEL, width=1.5, dashed=True)
        marks.draw_frame(painter, viewport, box, color)
        chosen = self._across(box[[side]], box)
        marks.draw_lines(painter, viewport, chosen, color, 4)
        longer = boxes.around(boxes.centers(box), 1.15 * boxes.sizes(box))  # so that it shows beside the side
        marks.draw_lines(painter, viewport, self._across(mode[[side]], longer), palette.BEFORE, 2)
        at = viewport.point(*(chosen[0, 1] if side % 2 else chosen[0].mean(axis=0)).tolist()) + QPointF(8, 0)
        marks.draw_tags(painter, viewport, [(at, f"{_SIDES[side]}: {self._verdict}", palette.SELECTED)])
        if (member := self.votes.current) is not None:
            self.state.draw_activation(painter, viewport, member)
            marks.draw_lines(painter, viewport, self._across(votes[[member]], mode), palette.SELECTED, 2)
