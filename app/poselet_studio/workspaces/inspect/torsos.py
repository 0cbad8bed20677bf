"""Clusters that predict the same torso, merging one pair at a time (section 6, steps 1 and 2)."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import ABOUT_IOU, count
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import column, grow, stack, tabs
from poselet_studio.widgets.inputs import check_box_for
from poselet_studio.widgets.timeline import Timeline, TimelineSteps
from poselet_studio.workspaces.inspect.roc import TorsoRocPane
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import OWNERS, Commands, StageView
from poselets._utils import rank_within
from poselets.labels import boxes, torso_corners
from poselets.models.poselet import explain

_CLUSTERS = 3  # the strongest, whose own torsos are drawn within a merged one


class TorsosView(StageView):
    next_view = "Box"

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.canvas = self.add_canvas(partial(self.darken, opacity=0.5), self._paint)
        self.canvas.clicked.connect(self.on(lambda x, y: state.pick(self.detection_at(x, y))))
        self.timeline = Timeline(
            "The overlap of the two torsos at each merge. Drag to step through them.",
            "Overlap of the two torsos",
        )
        self.timeline.moved.connect(self.on(self._go))
        self.list = Bars(
            "No torsos overlap enough to merge. Lower the torso overlap below to see some that would."
        )
        self.list.chosen.connect(self.on(self._go))
        self.roc, self.tabs = TorsoRocPane(state), tabs("Overlap of Each Merge", "ROC Curve")
        self.tabs.setTabToolTip(
            1, "How many of the project's labelled torsos are found, against false alarms"
        )
        pages = stack(self.list, self.roc)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        tools = [*self.detection_tools("All detections"), check_box_for(commands["all"])]
        self.arrange(tools, column(self.title, self.answer, self.tabs, grow(pages), spacing=4), self.timeline)

    @property
    def subject(self) -> np.ndarray | None:
        if self.state.hypothesis is None and self._wanted.any():
            return boxes.extent(torso_corners(self.trace.merges.cluster_torsos[self._wanted]).reshape(-1, 2))
        return super().subject

    def show_selection(self) -> None:
        merges, hypothesis, limit = self.trace.merges, self.state.hypothesis, self.trace.layers.torso_overlap
        self._owners = self.owners(merges.hypothesis)
        strong = self.shows_all | (self._owners < len(OWNERS) - 1)
        self._wanted = strong if hypothesis is None else merges.hypothesis == hypothesis
        stops = np.flatnonzero(self._wanted[merges.steps[:, 0]])
        legend = [LegendEntry("A merge; the line is the least overlap allowed", palette.TRUE)]
        kinds, ticks = np.zeros(len(merges.overlaps), int), ("0", f"{limit:.2f}", "1")
        self.timeline.present(TimelineSteps(merges.overlaps, kinds, legend, limit, ticks, stops))
        tip = f"The overlap of the boxes round their torsos. The line is the minimum for a merge. {ABOUT_IOU}"
        rows = [
            Bar(
                step,
                f"Clusters {stays + 1} and {joins + 1}",
                overlap,
                f"{overlap:.2f}",
                palette.TRUE,
                tip,
            )
            for step, (stays, joins), overlap in zip(
                stops.tolist(), merges.steps[stops].tolist(), merges.overlaps[stops].tolist(), strict=True
            )
        ]
        self.list.present(rows, (0, 1), limit)
        self.title.setText(
            count(self._wanted.sum() - len(stops), "torso") if hypothesis is None else self.name(hypothesis)
        )
        self._go(len(merges.steps))

    def _go(self, step: int) -> None:
        merges, clusters = self.trace.merges, int(self._wanted.sum())
        torsos = clusters - len(self.list.rows)
        self.timeline.show_position(step)
        self.list.choose(step)
        if step < len(merges.steps):
            stays, joins = merges.steps[step] + 1
            self.answer.setText(
                f"Cluster {joins} joins cluster {stays}, as their torsos overlap by {merges.overlaps[step]:.2f}."
            )
            keys = [
                LegendEntry("Torsos that merge", palette.SELECTED, "fill"),
                LegendEntry("Result", palette.WHITE, "box"),
            ]
        else:
            hidden = len(merges.torsos) - torsos if self.state.hypothesis is None else 0
            self.answer.setText(
                "Each cluster of parts predicts a torso. Clusters whose torsos overlap are merged into one detection. "
                f"Here {count(clusters, 'cluster')} gave {count(torsos, 'torso')}."
                + f" Not shown: {count(hidden, 'torso')} under the threshold."
                * bool(hidden)
            )
            keys = [
                LegendEntry("A detection's torso", OWNERS[0], "fill"),
                LegendEntry("One cluster's torso", OWNERS[0], "box"),
            ]
        self.canvas.legend = self.legend(*keys)
        self.canvas.update()

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        merges, step = self.trace.merges, self.timeline.position
        torsos, owner = explain.torsos_after(merges, step)
        corners, finished, tags = torso_corners(torsos), step == len(merges.steps), []
        clusters, own = np.arange(len(owner)), torso_corners(merges.cluster_torsos)
        strong = self._wanted & (self._owners < len(OWNERS) - 1)
        for cluster in clusters[strong & finished & (rank_within(owner, -clusters) < _CLUSTERS)]:
            marks.draw_outline(painter, viewport, own[cluster], OWNERS[self._owners[cluster]], 1)
        for cluster in clusters[self._wanted & (owner == clusters)][::-1]:
            color, bold = OWNERS[self._owners[cluster]], finished and strong[cluster]
            marks.draw_outline(
                painter, viewport, corners[cluster], color, 2.5 if bold else 1, fill=0.3 * bold
            )
            if bold:
                merged_from = int((owner == cluster).sum())
                text = f"{self.name(merges.hypothesis[cluster])}: {count(merged_from, 'cluster')}"
                tags.append((viewport.point(*corners[cluster].min(axis=0)) - QPointF(0, 3), text, color))
        if not finished:
            for cluster in merges.steps[step]:
                marks.draw_outline(painter, viewport, corners[cluster], palette.SELECTED, fill=0.2)
                tags.append(
                    (
                        viewport.point(*corners[cluster].min(axis=0)),
                        f"Cluster {cluster + 1}",
                        palette.SELECTED,
                    )
                )
            merged = explain.torsos_after(merges, step + 1)[0][merges.steps[step, :1]]
            marks.draw_outline(painter, viewport, torso_corners(merged)[0], palette.WHITE, 1)
        marks.draw_tags(painter, viewport, tags[::-1])
