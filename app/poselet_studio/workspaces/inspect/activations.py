"""Activations before and after context: q against Q (Fig. 1 of the paper)."""

from functools import partial
from itertools import islice

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_ring
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import (
    ABOUT_POSELET,
    ABOUT_SCORES,
    EVIDENCE_SCALE,
    count,
    format_score,
    signed,
)
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import boxed, button, column, grow, label, row, stack, tooltip
from poselet_studio.widgets.inputs import check_box_for
from poselet_studio.widgets.slider import Slider
from poselet_studio.workspaces.inspect import comparison
from poselet_studio.workspaces.inspect.card import ActivationCard, scores_of
from poselet_studio.workspaces.inspect.comparison import KeypointComparison
from poselet_studio.workspaces.inspect.heat import HeatMap
from poselet_studio.workspaces.inspect.scatter import LOWEST, ScoreScatter
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import OWNERS, Commands, StageCanvas, StageView
from poselets.analysis import spread_out
from poselets.labels import Box, boxes
from poselets.models.poselet import explain

_ALL = -1
_LINKS = 10  # neighbours that are drawn
_PARTS = 3  # activations that are drawn for each detection
_NAMED = 4  # with more detections, their tags are only numbers
_LISTED = 4  # of what context raised most, and of what it lowered most


class ActivationsView(StageView):
    next_view = "Clusters"

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.heat = HeatMap(state, self)
        self.heat.arrived.connect(lambda: self.refresh() if self.isVisible() else None)
        for side in range(2):
            canvas = self.add_canvas(partial(self._paint, side), partial(self._paint_selected, side))
            canvas.clicked.connect(self.on(partial(self._click, canvas)))
            canvas.double_clicked.connect(
                self.on(lambda *_: None if state.activation is None else commands["poselet"].trigger())
            )
            canvas.hovered.connect(self.on(partial(self._hover, canvas)))
        self.min_score = Slider(
            "Minimum score", LOWEST, 1, "Hide activations whose q and Q are both lower", log=True, form=".3f"
        )
        self.min_score.setFixedWidth(250)
        self.min_score.moved.connect(self.refresh)
        self.scatter = ScoreScatter()
        self.scatter.chosen.connect(self.on(self._pick))
        self.poselets = Bars()
        self.poselets.chosen.connect(self.on(lambda key: state.filter(None if key == _ALL else key)))
        self.poselets.opened.connect(
            self.on(lambda key: None if key == _ALL else commands["poselet"].trigger())
        )
        heading = label("Poselets: click one to show only its activations", "heading", tip=ABOUT_POSELET)
        strip = row(
            grow(self.scatter), grow(boxed(column(heading, self.poselets, margin=6, spacing=2))), spacing=0
        )
        self.card = ActivationCard(state)
        self.reason = label(
            wrap=True,
            tip="Q comes from the sum of the rows below, which is its log-odds. Each poselet adds a learnt weight "
            "times the square root of the q of its best activation that agrees with this one.",
        )
        self.neighbours = Bars()
        self.neighbours.chosen.connect(self.neighbours.choose)
        self.neighbours.chosen.connect(self.repaint_live)
        self.neighbours.opened.connect(self.on(self._pick))
        self.comparison = KeypointComparison(state)
        self.comparison.emphasised.connect(self.repaint_live)
        self.reasons = stack(column(self.reason, self.neighbours, spacing=2), self.comparison)
        links = row(
            button(
                "Open Poselet", commands["poselet"].trigger, tip="Open its poselet in the Poselets tab (P)"
            ),
            button("Show Cluster", self.open_next, tip="See how it was assigned to a cluster (Enter)"),
        )
        self.changes = Bars()
        self.changes.chosen.connect(self.on(self._pick))
        self.title.setText("Parts found, and their context")
        about = label(
            "Each dot is an activation: a place where a poselet found its part. Its score rises if the parts "
            "around it fit the same object, and falls if they do not. This is called context.",
            "muted",
            wrap=True,
        )
        heading = label("Score alone (q) → with context (Q)", "heading", tip=ABOUT_SCORES)
        overview = column(self.title, about, self.answer, heading, grow(self.changes), spacing=4)
        self.pages = stack(overview, column(self.card, self.reasons, links))
        tools = [*(check_box_for(commands[name]) for name in ("all", "sides", "heat")), None, self.min_score]
        self.arrange(tools, column(self.pages), boxed(strip), 170)

    def present(self) -> None:
        trace, poselet = self.trace, self.state.poselet
        found, rescored = trace.activations, trace.context.Q
        self._owners = self.owners(trace.merges.assignment)
        owned, change = self._owners < len(OWNERS) - 1, rescored - found.q
        raised, lowered = np.flatnonzero(owned & (change > 0)), np.flatnonzero(~owned & (change < 0))
        most = [
            spread_out(found, rows[np.argsort(-abs(change[rows]))], _LISTED) for rows in (raised, lowered)
        ]
        self._examples = most[0][:1] + most[1][:1]  # which are framed, as is the next of each that has room
        for its in most:
            clear = (
                row for row in its if not boxes.iou(found.window[row], found.window[self._examples]).any()
            )
            self._examples += islice(clear, 1)
        self._is_full = self.shows_all or poselet is not None or self._wants_heat
        wanted = np.maximum(np.maximum(found.q, rescored), LOWEST) >= self.min_score.value
        if not self._is_full:
            best = (spread_out(found, explain.members(trace, each), _PARTS) for each in self.found.hypothesis)
            wanted &= np.isin(
                np.arange(len(found)), [*self._examples, *(each for its in best for each in its)]
            )
        self.shown = np.flatnonzero(wanted if poselet is None else wanted & (found.poselet == poselet))
        self._centers = boxes.centers(found.window)
        self._radii = [marks.blob_radii(each, 8) for each in (found.q, rescored)]
        self._is_split = self.commands["sides"].isChecked()
        self.strip.setVisible(self._is_full)
        if self._is_full:
            self.scatter.present(found.q, rescored, self.shown)
            self._list_poselets()
        self.answer.setText(
            f"Context raised {len(raised) / max(owned.sum(), 1):.0%} of the activations in detections, and lowered "
            f"{len(lowered) / max((~owned).sum(), 1):.0%} of the rest. The photo shows each detection's best "
            "few, and the largest changes."
            if owned.any()
            else f"Nothing is detected here. Context lowered {len(lowered):,} of {count(len(found), 'activation')}."
        )
        rows = [
            self.activation_bar(
                each, change[each], "Click to see which activations changed its score"
            )._replace(number=self._change(each), color=marks.by_sign(change[each]))
            for each in most[0] + most[1]
        ]
        self.changes.present(rows)
        self.heat.ask(poselet if self._wants_heat else None)

    def refresh(self) -> None:
        self.canvases[0].setVisible(self.commands["sides"].isChecked())
        super().refresh()

    def show_selection(self) -> None:
        activation, partner = self.state.activation, self.state.partner
        self.pages.setCurrentIndex(int(activation is not None))
        self.reasons.setCurrentIndex(int(partner is not None))
        if activation is not None:
            self.card.present(self.trace, activation)
            if partner is None:
                self._list_neighbours(activation)
            else:
                self.comparison.compare(self.trace, activation, partner)
        if self._is_full:
            self.scatter.mark(activation, self._others if activation is not None and partner is None else [])
        self._write_legends()

    def step(self, steps: int) -> None:
        order = self.shown[np.argsort(-self.trace.context.Q[self.shown], kind="stable")]
        if len(order):
            at = np.flatnonzero(order == self.state.activation)
            self._pick(int(order[np.clip(at[0] + steps, 0, len(order) - 1) if len(at) else 0]))

    def _change(self, activation: int) -> str:
        return f"{self.trace.activations.q[activation]:.2f} → {self.trace.context.Q[activation]:.2f}"

    def _pick(self, activation: int | None) -> None:
        self.state.pick(self.state.hypothesis_of(activation), activation)

    def _at(self, canvas: StageCanvas, x: float, y: float) -> int | None:
        return self.activation_at(x, y, self.shown, self._radii[self.canvases.index(canvas)][self.shown])

    def _click(self, canvas: StageCanvas, x: float, y: float) -> None:
        found, state = self._at(canvas, x, y), self.state
        if canvas.shift and state.activation is not None:
            state.pick(state.hypothesis, state.activation, found)
        else:
            self._pick(found)

    def _hover(self, canvas: StageCanvas, x: float, y: float) -> None:
        found, trace = self._at(canvas, x, y), self.trace
        if found is None:
            canvas.setToolTip("")
        else:
            name = self.state.activation_name(found)
            canvas.setToolTip(tooltip(f"{name}\n{scores_of(trace, found)}"))

    def _list_poselets(self) -> None:
        trace = self.trace
        best = np.zeros(len(trace.layers.context))
        np.maximum.at(best, trace.activations.poselet, trace.context.Q)
        fired = np.bincount(trace.activations.poselet, minlength=len(best)).tolist()
        tip = "Its number of activations in this photo, and their best Q. Double-click to open the poselet."
        top, total = best.max(), f"×{sum(fired):,}"
        rows = [
            Bar(_ALL, "All poselets", top, format_score(top), None, "The best Q in this photo", note=total)
        ]
        for p in np.argsort(-best, kind="stable").tolist():
            rows.append(self.poselet_bar(p, best[p], tip)._replace(note=f"×{fired[p]}", faint=not fired[p]))
        self.poselets.present(rows, (0, 1), rewind=self.state.poselet is None)
        self.poselets.choose(_ALL if self.state.poselet is None else self.state.poselet)

    def _list_neighbours(self, activation: int) -> None:
        trace = self.trace
        neighbours = trace.context.neighbours[activation]
        contributions = trace.context.contributions[activation]
        order = np.argsort(-abs(contributions), kind="stable")
        order = order[neighbours[order] >= 0]
        apart = neighbours[order] != activation
        self._others, self._contributions = neighbours[order][apart], contributions[order][apart]
        bias = float(trace.context.bias[activation])
        q, rescored = trace.activations.q[activation], trace.context.Q[activation]
        self.reason.setText(
            f"Context {'raised' if rescored > q else 'lowered'} its score: "
            f"{count(len(self._others), 'other activation')} fit the same object. "
            f"The evidence below totals {signed(bias + contributions.sum())}. {EVIDENCE_SCALE}"
        )
        tip = "What this activation's own filter response, size and position add, before any context"
        rows = [Bar(None, "Its poselet's baseline", bias, signed(bias), marks.by_sign(bias), tip)]
        for neighbour, amount in zip(neighbours[order].tolist(), contributions[order].tolist(), strict=True):
            tip = f"Its weight times the square root of its q, which is {trace.activations.q[neighbour]:.3f}."
            bar = self.activation_bar(
                neighbour, amount, f"{tip} Click to show it; double-click to select it."
            )
            is_own = trace.activations.poselet[neighbour] == trace.activations.poselet[activation]
            name = "How well its own poselet matches" if is_own else bar.text
            rows.append(bar._replace(text=name, number=signed(amount), color=marks.by_sign(amount)))
        self.neighbours.present(rows)
        self.neighbours.choose(None)

    def _write_legends(self) -> None:
        keys = [
            LegendEntry("Dot: in its detection's colour", OWNERS[0]),
            LegendEntry("In no detection", OWNERS[-1]),
        ]
        if self.state.partner is not None:
            marked = [*comparison.LEGEND]
        elif self.state.activation is not None:
            marked = [
                LegendEntry("Raises its score most", palette.TRUE, "ring"),
                LegendEntry("Lowers it", palette.FALSE, "ring"),
            ]
        else:
            marked = [
                LegendEntry("Raised: other parts agree", palette.TRUE, "box"),
                LegendEntry("Lowered: few do", palette.FALSE, "box"),
            ]
            marked *= not self._is_full
        before, after = self.canvases
        before.legend = keys
        after.legend = self.legend(*keys * (not self._is_split), *marked, *self.heat.legend)
        before.caption = "q: without context"
        after.caption = (
            "Q: with context"
            if self._is_split
            else f"{len(self.shown):,} of {count(len(self._centers), 'activation')} (larger dot: higher score)"
        )
        if self._wants_heat and self.state.poselet is None:
            after.caption = "Choose a poselet below to see its heat map"

    @property
    def _wants_heat(self) -> bool:
        return self.commands["heat"].isChecked()

    def _paint(self, side: int, painter: QPainter, viewport: Viewport) -> None:
        trace, shown = self.trace, self.shown
        self.darken(painter, viewport)
        if self.heat.image is not None and side == 1:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(viewport.rect(Box(0, 0, *trace.photo_size)), self.heat.image)
        centers = self._centers[shown]  # both photos keep one scale
        factor = min(
            marks.shrinkage(viewport, trace.photo_size, centers, each[shown]) for each in self._radii
        )
        marks.draw_blobs(
            painter, viewport, centers, factor * self._radii[side][shown], self._owners[shown], OWNERS
        )

    def _paint_examples(self, painter: QPainter, viewport: Viewport) -> None:
        """The largest changes, and beside the best dot of each detection, its number."""
        trace, tags, named = self.trace, [], len(self.found) <= _NAMED
        for rank, hypothesis in enumerate(self.found.hypothesis):
            at = viewport.point(*self._centers[explain.members(trace, hypothesis)[0]].tolist())
            tags.append(
                (
                    at + QPointF(8, 10),
                    self.name(hypothesis) if named else str(rank + 1),
                    palette.object_color(rank),
                )
            )
        marks.draw_tags(painter, viewport, tags)
        frames = [
            self.part_frame(
                each,
                marks.by_sign(trace.context.Q[each] - trace.activations.q[each]),
                f"{self.part_name(each)} {self._change(each)}",
            )
            for each in self._examples
        ]
        marks.draw_frames(painter, viewport, frames)

    def _paint_selected(self, side: int, painter: QPainter, viewport: Viewport) -> None:
        activation = self.state.activation
        if activation is None:
            if side and not self._is_full:
                self._paint_examples(painter, viewport)
        elif self.state.partner is not None:
            self.comparison.paint(painter, viewport)
        else:
            for other, amount in zip(self._others[:_LINKS], self._contributions.tolist(), strict=False):
                ends, color = self._centers[[activation, other]], marks.by_sign(amount)
                width = 1 + 3 * abs(amount) / max(abs(self._contributions[0]), 0.2)
                marks.draw_lines(painter, viewport, ends[None], color, width)
                draw_ring(painter, viewport.point(*ends[1].tolist()), 4, color, 1.5)
            if (pointed := self.neighbours.current) is not None:
                self.state.draw_activation(painter, viewport, pointed, palette.WHITE)
            self.state.draw_activation(painter, viewport, activation)
            draw_ring(painter, viewport.point(*self._centers[activation].tolist()), 6, palette.SELECTED)
