"""What the detector found, and the poselets behind the selected detection."""

import numpy as np
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.selection import Corners
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import ABOUT_POSELET, count, format_score
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.box_tiles import FALSE_ALARM, LABEL, MISS
from poselet_studio.widgets.builders import button, column, grow, label, row, stack, tooltip
from poselet_studio.widgets.inputs import check_box_for
from poselet_studio.workspaces.inspect.parts import PartList, part_headings
from poselet_studio.workspaces.inspect.poses import FittedPoses, draw_poses, pose_legend
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import Commands, StageView
from poselets.analysis import PhotoMatches, expected_outlines
from poselets.evaluation import MIN_OVERLAP, NEAR_OVERLAP
from poselets.labels import boxes, torso_corners
from poselets.models.poselet import explain

_LAYERS = ("boxes", "skeletons", "torsos", "misses", "labels")
_CROWD = 7  # with more detections and misses than this, tags are only numbers, and skeletons only lines
_WEAK_ROWS = 5  # detections under the threshold that are listed


class DetectionsView(StageView):
    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.canvas = self.add_canvas(self._paint)
        self.canvas.overlays.append(self.paint_preview)
        self.canvas.clicked.connect(self.on(self._click))
        self.canvas.double_clicked.connect(
            self.on(lambda x, y: None if state.hypothesis is None else self.open_next())
        )
        self.poses = FittedPoses(state, self)
        self.poses.arrived.connect(self._redraw)
        self.list, self.parts = Bars(), PartList(state)
        self.list.chosen.connect(self.on(state.pick))
        self.parts.chosen.connect(self.on(lambda activation: state.pick(state.hypothesis, activation)))
        self.parts.opened.connect(self.on(lambda _: commands["poselet"].trigger()))
        self.advice = label(role="muted", wrap=True)
        links = row(
            button("Back", self.on(lambda: state.pick(None)), tip="Back to the list of detections (Esc)"),
            button("Clusters", self.open_next, tip="See how its activations were grouped (Enter)"),
            button("Box", lambda: self.view_requested.emit("Box"), tip="See how its box was placed"),
            button("Score", self.on(self._explain_score), tip="See how its score was reached"),
        )
        self.answer.setToolTip(tooltip(ABOUT_POSELET))
        heading = label("Scores; the line is the threshold", "heading")
        self.pages = stack(
            column(heading, grow(self.list), self.advice, spacing=4),
            column(part_headings(), grow(self.parts), links, spacing=4),
        )
        tools = [*(check_box_for(commands[name]) for name in _LAYERS), None, commands["export"]]
        self.arrange(tools, column(self.title, self.answer, grow(self.pages), spacing=4))

    def present(self) -> None:
        found, threshold, photo = self.trace.detections, self.state.threshold, self.session.current.photo
        assert photo
        self._shown = self.found
        category = None if self.session.current.problem else self.state.models.category
        self.matches = matches = PhotoMatches.of(self._shown, photo, category)
        self.poses.ask(self._shown)
        rows = []
        for rank, score in enumerate(found.score[: len(self._shown) + _WEAK_ROWS].tolist()):
            weak = rank >= len(self._shown)
            note = (
                "too weak"
                if weak
                else "hit"
                if matches.hit[rank]
                else "false alarm" * bool(matches.false[rank])
            )
            key, name = int(found.hypothesis[rank]), f"Detection {rank + 1}"
            mark = palette.GREY if weak else self._color(rank)
            rows.append(
                Bar(key, name, score, format_score(score), None, "Click to see its parts", mark, note, weak)
            )
        self.list.present(rows, (0, 1), threshold)
        self.advice.setText(
            "Click a detection to see why it was found. Press D for the next photo, or drop your own here."
            if len(self._shown)
            else "Lower the threshold, click a weaker detection, or press D for another photo."
        )

    def show_selection(self) -> None:
        chosen, skeleton = self.state.hypothesis, self.trace.skeleton
        self.pages.setCurrentIndex(int(chosen is not None))
        self.parts.present(chosen)
        if chosen is None:
            self._summarise()
        else:
            keys = [each.key for each in self.parts.rows]
            self.parts.choose(self.state.activation if self.state.activation in keys else keys[0])
            self._describe(chosen)
        keys_of = {
            "boxes": [LegendEntry("Detection", palette.object_color(0), "box")],
            "skeletons": pose_legend(skeleton),
            "torsos": [LegendEntry("Torso", palette.object_color(0), "fill")],
            "labels": [LABEL] if self.labelled() else [],
        }
        keys_of["boxes"] += [FALSE_ALARM] * bool(self.matches.false.any())
        if chosen is None and self._is_crowded:
            keys_of["skeletons"] = [each._replace(mark="line") for each in keys_of["skeletons"][:-1]]
        keys_of["misses"] = [MISS] * bool(len(self.matches.missed))
        if chosen is not None:
            keys_of["misses"], keys_of["boxes"] = [], [LegendEntry("Detection", self.color(chosen), "box")]
        picked = [LegendEntry("Chosen part and its usual outline", palette.SELECTED, "box")]
        picked += [LABEL] * (self._nearest_label is not None and not self._shows("labels"))
        layers = (key for name, its in keys_of.items() if self._shows(name) for key in its)
        self.canvas.legend = self.legend(*layers, *picked * (chosen is not None))
        self._redraw()

    def _redraw(self) -> None:
        if self.ready:
            waiting = self._shows("skeletons") and self.poses.found is None and len(self._shown)
            self.canvas.caption = "Fitting the skeletons…" if waiting else ""
        self.canvas.refresh()

    def open_next(self) -> None:
        self.state.pick(self.hypothesis)
        self.view_requested.emit("Clusters")

    def picture_widget(self) -> QWidget | None:
        return self.canvas if self.state.hypothesis is None else None

    def _summarise(self) -> None:
        matches, model, shown = self.matches, self.state.models.model, len(self._shown)
        assert model
        self.title.setText(count(shown, "detection") if shown else "Nothing found")
        text = f"The model looks for “{model.info.category}”."
        if matches.objects:
            text += f" It found {matches.hit.sum()} of the {count(matches.objects, 'labelled object')}"
            text += f", with {count(matches.false.sum(), 'false alarm')}." if matches.false.any() else "."
            unjudged = shown - matches.hit.sum() - matches.false.sum()
            why = (
                "on ignore regions or difficult objects"
                if matches.complete
                else "unlabelled, in an unfinished photo"
            )
            text += f" Not counted: {count(unjudged, 'detection')} {why}." * bool(unjudged)
        elif matches.false.any():
            text += " None is labelled in this complete photo, so these are false alarms."
        self.answer.setText(text)

    def _describe(self, hypothesis: int) -> None:
        rank, matches, threshold = self.rank(hypothesis), self.matches, self.state.threshold
        score = self.trace.hypotheses.score[hypothesis]
        self.title.setText(self.scored_name(hypothesis))
        if rank >= len(self._shown):
            verdict = f"That is too weak for the threshold of {format_score(threshold, score)}."
        elif matches.hit[rank]:
            verdict = f"A hit: it overlaps a label by {matches.overlap[rank]:.2f}."
        elif not matches.false[rank]:
            verdict = ""
        elif (overlap := matches.overlap[rank]) >= MIN_OVERLAP:
            verdict = "A false alarm: a stronger detection has already found this object."
        elif overlap >= NEAR_OVERLAP:
            verdict = (
                f"A false alarm: it overlaps a label by only {overlap:.2f}, and a hit needs {MIN_OVERLAP}."
            )
        else:
            verdict = "A false alarm: nothing is labelled here."
        self.answer.setText(f"{verdict} Poselets, or part detectors, found these parts of it:".strip())

    @property
    def _nearest_label(self) -> Corners | None:
        """That of the selected detection, if it is a false alarm that is on a label."""
        if (chosen := self.state.hypothesis) is None or self.state.target:
            return None
        rank = self.rank(chosen)
        return self.label_box(chosen) if rank < len(self._shown) and self.matches.false[rank] else None

    def _click(self, x: float, y: float) -> None:
        """A missed object becomes the target, and selects the detection that came closest."""
        state, missed = self.state, self.matches.missed[: None if self._shows("misses") else 0]
        found, missed = self.detection_at(x, y), missed[boxes.contain(missed, (x, y))]
        limit = np.inf if found is None else boxes.area(self.trace.hypotheses.box[found])
        target = None
        if boxes.area(missed).min(initial=np.inf) < limit:
            box = missed[boxes.area(missed).argmin()]
            target, found = tuple(box.tolist()), explain.hypothesis_on(self.trace, box)
        if target != state.target:
            state.target = target
            state.changed.emit()
        state.pick(found)

    def _explain_score(self) -> None:
        self.view_requested.emit("Verification" if self.trace.verification else "Score")

    @property
    def _is_crowded(self) -> bool:
        return len(self._shown) + len(self.matches.missed) > _CROWD

    def _color(self, rank: int) -> QColor:
        """That of a box among all the others."""
        return FALSE_ALARM.color if self.matches.false[rank] else palette.object_color(rank)

    def _shows(self, layer: str) -> bool:
        return self.commands[layer].isChecked()

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        """With a selection, the other detections keep only a thin box."""
        trace, chosen, poses, frames = self.trace, self.state.hypothesis, self.poses.found, []
        found = self._shown if chosen is None else trace.hypotheses[chosen : chosen + 1]
        self.darken(
            painter, viewport, 0.2 if chosen is None else 0.5, None if chosen is None else found.box[0]
        )
        for hypothesis, corners in zip(found.hypothesis, torso_corners(found.torso), strict=True):
            if self._shows("torsos"):
                marks.draw_outline(painter, viewport, corners, self.color(hypothesis), 1.5, fill=0.25)
        if self._shows("skeletons") and poses is not None:
            draw_poses(
                painter,
                viewport,
                trace.skeleton,
                poses if chosen is None else poses[poses.hypothesis == chosen],
                lines_only=chosen is None and self._is_crowded,
            )
        if chosen is not None:
            frames += self._paint_part(painter, viewport, chosen)
        for rank, corners in enumerate(self._shown.box if self._shows("boxes") else ()):
            text = marks.tag(rank, self._shown.score[rank]) if not self._is_crowded else str(rank + 1)
            text += " false alarm" * bool(self.matches.false[rank] and not self._is_crowded)
            color = self._color(rank)
            faint = marks.Frame(corners, palette.faded(color, 0.5), width=1)
            frames.append(marks.Frame(corners, color, text, 2.5) if chosen is None else faint)
        if self._shows("misses") and chosen is None:
            width = 1.5 if self._is_crowded else 2
            frames += [marks.Frame(each, MISS.color, "", width, True) for each in self.matches.missed]
        if nearest := self._nearest_label:
            frames.append(marks.Frame(nearest, palette.LABEL, "", 1.5, True))
        if self._shows("labels"):
            frames += [marks.Frame(each.box.corners, palette.LABEL, "", 1, True) for each in self.labelled()]
        marks.draw_frames(painter, viewport, frames)

    def _paint_part(self, painter: QPainter, viewport: Viewport, hypothesis: int) -> list[marks.Frame]:
        """The chosen poselet's outline. Gives the frames of its window and of the detection."""
        trace, model, part = self.trace, self.state.models.model, self.parts.current
        assert model and part is not None
        for curve in expected_outlines(model, trace, part):
            marks.draw_outline(painter, viewport, curve, palette.SELECTED, 1, fill=0.12)
        return [
            marks.Frame(trace.hypotheses.box[hypothesis], self.color(hypothesis), self.name(hypothesis), 3),
            self.part_frame(part, palette.SELECTED, self.state.activation_name(part)),
        ]
