"""Greedy clustering, one activation at a time (section 5 and Fig. 5 of the paper)."""

from functools import partial

import numpy as np
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import ABOUT_TAU, count
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import button, column, grow, label, stack
from poselet_studio.widgets.inputs import check_box_for
from poselet_studio.widgets.timeline import Timeline, TimelineSteps
from poselet_studio.workspaces.inspect import comparison
from poselet_studio.workspaces.inspect.card import ActivationCard
from poselet_studio.workspaces.inspect.comparison import (
    AGREES,
    DISAGREES,
    SPAN,
    KeypointComparison,
    compared_with_tau,
    distance_bar,
)
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import OWNERS, Commands, StageView, hint
from poselets._utils import rank_within
from poselets.labels import boxes
from poselets.models.poselet import DROPPED, MAX_CLUSTERS, explain

_OUTCOMES = {
    explain.JOINS: LegendEntry("Near a cluster: joins it", AGREES),
    explain.STARTS: LegendEntry("Far from all: starts one", DISAGREES),
    explain.DROPS: LegendEntry(f"Dropped: over {MAX_CLUSTERS} clusters", palette.GREY),
}
_DRAWN = 10  # the strongest activations of a cluster
_CLUSTERS = 3  # that are drawn for the selected detection
_OCTAVES = 4  # doublings of distance on each side of τ, on the timeline


class ClustersView(StageView):
    next_view = "Torsos"

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.canvas = self.add_canvas(partial(self.darken, opacity=0.45), self._paint)
        self.canvas.clicked.connect(self.on(self._click))
        self.timeline = Timeline(
            "Each activation's distance to the nearest cluster, strongest first. Drag to step through them.",
            "Distance to the nearest cluster",
        )
        self.timeline.moved.connect(self.on(self._go))
        self.card = ActivationCard(state)
        self.verdict = label(
            wrap=True,
            tip=f"What happened to this activation, and its distance to the nearest cluster. {ABOUT_TAU}",
        )
        self.destination = label(
            role="muted", tip="The detection that its cluster becomes part of, and the score of that"
        )
        self.distances = Bars("There is no cluster yet.")
        self.distances.chosen.connect(
            self.on(lambda c: state.pick(state.hypothesis, state.activation, int(self._firsts[c])))
        )
        self.comparison = KeypointComparison(state)
        self.comparison.emphasised.connect(self.canvas.update)
        heading = label(
            "Distance to each cluster",
            "heading",
            tip="The mean distance to the activations already in the cluster, weighted by their scores",
        )
        step = column(
            self.card,
            self.verdict,
            self.destination,
            heading,
            grow(self.distances, 2),
            grow(self.comparison, 3),
            spacing=3,
        )
        self.sizes = Bars()
        self.sizes.chosen.connect(self.on(lambda c: self._select(int(self._firsts[c]))))
        advice = (
            "A cluster is a group of found parts that fit one object. Each activation joins the nearest cluster if "
            "their predicted keypoints are closer than τ, and else starts a new one."
        )
        play = button(
            "Play from the Start",
            self.play,
            primary=True,
            tip="Or drag along the timeline, or click an activation",
        )
        result = column(
            self.title,
            label(advice, "muted", wrap=True),
            self.answer,
            label("Activations in each cluster", "heading"),
            grow(self.sizes),
            play,
            spacing=4,
        )
        self.pages = stack(result, step)
        how = hint("Click a dot to go to its step.")
        tools = [*self.detection_tools("All detections"), check_box_for(commands["all"]), how]
        self.arrange(tools, column(self.pages), self.timeline)

    @property
    def subject(self) -> np.ndarray | None:
        if self.state.hypothesis is None and self.state.activation is None and len(self.drawn):
            return boxes.extent(self._centers[self.drawn])
        return super().subject

    def present(self) -> None:
        trace = self.trace
        self._steps = explain.clustering_steps(trace.clusters)
        self._centers = boxes.centers(trace.activations.window)
        self._radii = marks.blob_radii(trace.activation_scores, 6)
        self._ranks = rank_within(trace.clusters.assignment, trace.activation_scores)
        # The first of each cluster, after that of the dropped activations if there are any.
        firsts = np.unique(trace.clusters.assignment[trace.clusters.order], return_index=True)[1]
        self._firsts = trace.clusters.order[firsts[len(firsts) - trace.clusters.count :]]
        self._scope: int | None = -1

    def show_selection(self) -> None:
        state = self.state
        self.canvas.legend = self.legend(
            LegendEntry("Activation, in its detection's colour", OWNERS[0]),
            LegendEntry("Link to the best in its cluster", OWNERS[0], "line"),
            *(() if state.activation is None else comparison.LEGEND),
        )
        if state.hypothesis != self._scope:
            self._restrict_to(state.hypothesis)
        self.pages.setCurrentIndex(int(state.activation is not None))
        if state.activation is None:
            self.timeline.show_position(len(self._centers))
        else:
            self.timeline.show_position(int(self._steps.step[state.activation]))
            self._explain(state.activation)
        members, assignment = self._members, self.trace.clusters.assignment
        if state.activation is not None:
            members = members[self._steps.step[members] <= self.timeline.position]
        elif not self.shows_all:
            members = members[np.isin(assignment[members], self._main) & (self._ranks[members] < _DRAWN)]
        self.drawn = members[assignment[members] != DROPPED]

    def _restrict_to(self, hypothesis: int | None) -> None:
        """Keep to the activations of one hypothesis, or of all."""
        trace, tau, self._scope = self.trace, self.trace.layers.tau, hypothesis
        order, assignment = trace.clusters.order, trace.clusters.assignment
        self._members = order if hypothesis is None else explain.members(trace, hypothesis)
        heights = np.clip(0.5 + np.log2(self._steps.distance / tau + 1e-9) / (2 * _OCTAVES), 0, 1)
        stops = self._steps.step[self._members]
        legend, ticks = list(_OUTCOMES.values()), ("near", f"τ {tau:.2f}", "far")
        self.timeline.present(TimelineSteps(heights, self._steps.outcome, legend, 0.5, ticks, stops))
        self._owners = self.owners(trace.merges.hypothesis)  # of each cluster
        sizes = np.bincount(assignment[self._members] + 1, minlength=trace.clusters.count + 1)[1:]
        listed = np.flatnonzero(sizes)
        strong = listed[self._owners[listed] < len(OWNERS) - 1]
        # Of several detections, each shows only its first cluster.
        firsts = np.unique(trace.merges.hypothesis[strong], return_index=True)[1]
        self._main = np.sort(strong[firsts]) if hypothesis is None else strong[:_CLUSTERS]
        clusters = count(len(listed), "cluster")
        self.title.setText(clusters if hypothesis is None else self.name(hypothesis))
        text = f"{count(len(self._members), 'activation')} formed {clusters}"
        if hypothesis is None:
            text += f". Of those, {len(strong)} became the {count(len(self.found), 'detection')}. "
            text += f"The photo shows the best {_DRAWN} activations of each one's main cluster."
        else:
            text += ", which were merged because their torsos overlap." if len(listed) > 1 else "."
        self.answer.setText(text)
        tip, rows = "Its number of activations. Click to go to the one that started it.", []
        for c in [
            *strong.tolist(),
            *np.setdiff1d(listed, strong).tolist() * (self.shows_all or not len(strong)),
        ]:
            weak = bool(self._owners[c] == len(OWNERS) - 1)
            note = "too weak" if weak else f"in {self.name(trace.merges.hypothesis[c]).lower()}"
            rows.append(
                Bar(c, _name(c), sizes[c], f"{sizes[c]:,}", OWNERS[self._owners[c]], tip, None, note, weak)
            )
        self.sizes.present(rows)

    def _explain(self, activation: int) -> None:
        trace, steps, step, tau = self.trace, self._steps, self.timeline.position, self.trace.layers.tau
        chosen, linkage = trace.clusters.assignment[activation], trace.clusters.linkage[activation]
        nearest = steps.nearest[step]
        self.card.present(trace, activation)
        reason = "it is the strongest" if nearest < 0 else compared_with_tau(steps.distance[step], tau)
        if chosen == DROPPED:
            self.verdict.setText(f"Dropped: {reason}, and {MAX_CLUSTERS} clusters is the limit")
        else:
            self.verdict.setText(
                f"{'Joins' if chosen == nearest else 'Starts'} {_name(chosen).lower()}: {reason}"
            )
        self.destination.setText(self._destination(chosen))
        order = np.argsort(linkage, kind="stable")[: np.isfinite(linkage).sum()]
        tip = "Its distance to this cluster; the line is τ. Click to compare it with the strongest in the cluster."
        rows = [
            distance_bar(c, _name(c), linkage[c], tau, tip)._replace(mark=OWNERS[self._owners[c]])
            for c in order.tolist()
        ]
        self.distances.present(rows, (0, SPAN * tau), tau)
        partner = self.state.partner
        if partner is None and nearest >= 0:
            partner = int(self._firsts[nearest])
        self.distances.choose(None if partner is None else int(trace.clusters.assignment[partner]))
        self.comparison.compare(trace, activation, partner)

    def _destination(self, cluster: int) -> str:
        if cluster == DROPPED:
            return "It is part of no detection."
        merges = self.trace.merges
        hypothesis = merges.hypothesis[cluster]
        name = f"{self.name(hypothesis).lower()} ({self.trace.hypotheses.score[hypothesis]:.2f})"
        verb = "is later merged into" if cluster in merges.steps[:, 1] else "becomes part of"
        return f"It {verb} {name}."

    def _go(self, step: int) -> None:
        order = self.trace.clusters.order
        self.state.pick(self.state.hypothesis, int(order[step]) if step < len(order) else None)

    def _select(self, activation: int | None) -> None:
        within = activation is None or self.trace.merges.assignment[activation] == self.state.hypothesis
        self.state.pick(self.state.hypothesis if within else None, activation)

    def _click(self, x: float, y: float) -> None:
        found, state = self.activation_at(x, y, self.drawn, self._radii[self.drawn]), self.state
        if self.canvas.shift and state.activation is not None:
            state.pick(state.hypothesis, state.activation, found)
        elif found is not None:
            self._select(found)

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        trace, drawn, state = self.trace, self.drawn, self.state
        clusters = trace.clusters.assignment[drawn]
        owners, ends = self._owners[clusters], self._centers[np.column_stack([drawn, self._firsts[clusters]])]
        for kind in np.unique(owners[owners < len(OWNERS) - 1]):
            tied = (owners == kind) & (self._ranks[drawn] < _DRAWN) & np.isin(clusters, self._main)
            marks.draw_lines(painter, viewport, ends[tied], OWNERS[kind])
        radii = self._radii[drawn] * marks.shrinkage(
            viewport, trace.photo_size, ends[:, 0], self._radii[drawn]
        )
        marks.draw_blobs(painter, viewport, ends[:, 0], radii, owners, OWNERS)
        if state.activation is not None:
            self.comparison.paint(painter, viewport)
            return
        frames = []
        for c in self._main.tolist():
            around = ends[(clusters == c) & (self._ranks[drawn] < _DRAWN), 0]
            corners = boxes.extent(around) + np.repeat([-10, 10], 2) / viewport.scale
            frames.append(marks.Frame(corners, OWNERS[self._owners[c]], _name(c), 1))
        marks.draw_frames(painter, viewport, frames)


def _name(cluster: int) -> str:
    return f"Cluster {cluster + 1}"
