"""A detection's mask, from its poselets' masks to the aligned and refined result (section 7)."""

from collections import defaultdict
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QColor, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.canvas.masks import draw_mask
from poselet_studio.state.jobs import Job
from poselet_studio.state.pictures import Picture
from poselet_studio.state.selection import ObjectRef
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import ABOUT_IOU, ABOUT_SCORES
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import button, column, grow, label, row, stack
from poselet_studio.widgets.inputs import check_box_for
from poselet_studio.widgets.slider import Slider
from poselet_studio.workspaces.inspect.levels import AlignmentLevels
from poselet_studio.workspaces.inspect.mask_pictures import OWN, PICTURES, MaskPainter, draw_map
from poselet_studio.workspaces.inspect.mask_strip import NAMES, StageStrip
from poselet_studio.workspaces.inspect.proposal import offer_to_merge, propose
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import Commands, StageView, hint
from poselets._utils import PoseletsError
from poselets.labels import Detections, Mask, run_lengths, to_rle
from poselets.models.poselet import (
    FinalMask,
    PhotoMasks,
    PoseletModel,
    Segmenter,
    Trace,
    members,
    poselet_mask,
)
from poselets.models.segmentation import MaskStage, explain

_MASKS_SHOWN = 4  # the strongest members, whose masks are shown together
_RANGE = 30  # α goes this many times below and above the model's, and the threshold as far below
_LEAST_TAKEN = 0.01  # of a mask, for the detection that took it to be named
_STAGES = {"prior": "Combined", "aligned": "Aligned", "refined": "Final"}


class _Request(NamedTuple):
    trace: int  # its identity
    hypothesis: int
    truth: Mask | None
    alpha: float | None
    threshold: float | None


class _MaskResult(NamedTuple):
    request: _Request
    trace: Trace
    found: Detections  # the one hypothesis, with its keypoints placed on the photo
    final: FinalMask
    overlaps: dict[MaskStage, float]  # with the true mask, if there is one


class MaskView(StageView):
    shows_tuning = False

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.result: _MaskResult | None = None
        self._alpha: float | None = None
        self._threshold: float | None = None
        self._job: Job | None = None
        self._masks: PhotoMasks | None = None
        self.canvas = self.add_canvas(self._paint)
        self.canvas.clicked.connect(self.on(self.click_detection))
        state.models.changed.connect(self._forget_settings)

        self.picture, self.stages = NAMES[-1], StageStrip()
        self.stages.clicked.connect(self._choose)
        self.taken = label(wrap=True)
        self.overlaps, self.members = Bars(fixed_rows=len(_STAGES)), Bars()
        self.members.chosen.connect(
            self.on(
                lambda member: state.pick(self.hypothesis, None if member == state.activation else member)
            )
        )
        self.cutoff = hint("")
        self.cutoff.setToolTip("Exports with masks leave out detections that score less")
        self.take = button(
            "Propose in Annotate",
            commands["propose"].trigger,
            primary=True,
            tip="Add the final mask, box and keypoints as a proposal (M)",
        )
        tip = "The higher this is (α in the paper), the less the outline bends to fit the photo's edges"
        self.alpha = Slider("Outline stiffness", 1, 2, tip, log=True, form=".3g")
        tip = "Pixels where the combined mask is above this count as the object"
        self.threshold = Slider("Mask cut-off", 1, 2, tip, log=True, form=".3f")
        self.threshold.name.setFixedWidth(self.alpha.name.sizeHint().width())
        self.alpha.moved.connect(partial(self._tune, "_alpha"))
        self.threshold.moved.connect(partial(self._tune, "_threshold"))
        self.reset_button = button(
            "Reset", commands["reset"].trigger, tip="Go back to the values chosen in training (R)"
        )

        self.levels = AlignmentLevels()
        self.levels.slider.valueChanged.connect(lambda _: self.refresh_selection())
        measures = column(
            label("Overlap with the label, by main stage", "heading"),
            self.overlaps,
            grow(self.levels, 100),
            None,
            spacing=2,
        )
        heading = label("Activations, highest Q first", "heading", tip=ABOUT_SCORES)
        self.pages = stack(column(heading, self.members, spacing=2), measures)
        self.pages.setContentsMargins(0, 6, 0, 0)
        details = column(
            self.title,
            self.answer,
            self.taken,
            grow(self.pages),
            self.alpha,
            self.threshold,
            row(self.take, self.reset_button),
            spacing=4,
        )
        truth = check_box_for(commands["truth"])
        tools = [*self.detection_tools(), truth, self.cutoff]
        self.arrange(tools, details, self.stages, 120)

    @property
    def status(self) -> tuple[str, str] | None:
        if (model := self.state.models.model) and model.shapes is None:
            return (
                "This model cannot segment",
                "It was trained without masks. Give some objects a mask in Annotate, and train again.",
            )
        return self.state.status

    def show_selection(self) -> None:
        result, request, segmenter = self.result, self._request, Segmenter(self._model)
        if result and result.request[:2] != request[:2]:
            self.result = result = None
            self.stages.clear()
        self._update()
        shape = result.final.shape if result else None
        (threshold, cutoff), alpha = segmenter.limits(self.trace), segmenter.shapes.alpha
        self.alpha.set_range(alpha / _RANGE, alpha * _RANGE)
        self.alpha.set_value(self._alpha or alpha)
        self.threshold.set_range(threshold / _RANGE, 1)
        self.threshold.set_value(self._threshold or (shape.threshold if shape else threshold))
        picture = PICTURES[self.picture]
        self.title.setText(
            f"{self.name(self.hypothesis)}: {self.picture.lower()}"
            + " mask" * (self.picture in _STAGES.values())
        )
        self.answer.setText(picture.meaning)
        self.taken.setText(self._describe_taken(result.final) if result and self.picture == "Final" else "")
        self.taken.setVisible(bool(self.taken.text()))
        self.stages.select({NAMES.index(self.picture)})
        self.levels.setVisible(picture.has_levels)
        weak = self.trace.hypotheses.score[self.hypothesis] < cutoff
        self.cutoff.setText(f"Exported only from a score of {cutoff:.2f}." if weak else "")
        self.take.setEnabled(result is not None)
        self.reset_button.setEnabled(bool(self._alpha or self._threshold))
        self.pages.setCurrentIndex(int(picture.paint is not None))
        self._list_overlaps(request) if picture.paint else self._list_members()
        self.levels.present(shape)
        truth = [LegendEntry("Labelled mask", palette.LABEL, "line")] if self._shown_truth else []
        color = self.color(self.hypothesis)
        keys = (each._replace(color=color) if each.color is OWN else each for each in picture.legend)
        self.canvas.legend = self.legend(*keys, *truth)
        self.canvas.caption = "" if result else "Segmenting…"
        if shape and shape.prior.soft.max() <= shape.threshold:
            self.canvas.caption = "The combined mask is below the cut-off everywhere. Lower the cut-off."
        self.canvas.refresh()

    def step(self, steps: int) -> None:
        self._choose(int(np.clip(NAMES.index(self.picture) + steps, 0, len(NAMES) - 1)))

    def reset(self) -> None:
        self._forget_settings()
        self.refresh_selection()

    def propose(self) -> None:
        session, result = self.session, self.result
        if result is None or result.request != self._request:
            session.messages.notify("The mask is not ready yet")
        elif session.current.problem:
            session.messages.alert(f"Nothing was proposed: {session.current.problem}.")
        elif len(run_lengths(mask := result.final.mask)) == 1:
            reason = "Other detections took all of it" if result.final.taken else "Lower the cut-off"
            session.messages.notify(f"The mask is empty. {reason}.")
        else:
            labelled = self.labelled_for(self.hypothesis)
            if (made := propose(self.state, result.found, mask)) is not None:
                self.workspace_requested.emit("Annotate", ObjectRef(made))
                if labelled:
                    offer_to_merge(session, made, labelled.id)

    @property
    def _model(self) -> PoseletModel:
        assert self.state.models.model
        return self.state.models.model

    @property
    def _request(self) -> _Request:
        truth = labelled.mask if (labelled := self.labelled_for(self.hypothesis)) else None
        return _Request(id(self.trace), self.hypothesis, truth, self._alpha, self._threshold)

    @property
    def _shown_truth(self) -> Mask | None:
        return self.result.request.truth if self.result and self.commands["truth"].isChecked() else None

    def _describe_taken(self, final: FinalMask) -> str:
        shares, strong = defaultdict[str, float](float), self.found.hypothesis.tolist()
        for other, share in final.taken.items():
            shares[self.name(other).lower() if other in strong else "detections under the threshold"] += share
        parts = [f"{share:.0%} went to {name}" for name, share in shares.items() if share >= _LEAST_TAKEN]
        return (
            f"The grey areas were in this mask at first, but fit other detections better: {', '.join(parts)}."
            if parts
            else ""
        )

    def _forget_settings(self) -> None:
        self._alpha = self._threshold = None

    def _tune(self, name: str, value: float) -> None:
        setattr(self, name, value)
        if self.ready:
            self._update()

    def _update(self) -> None:
        """One job at a time, as for the trace."""
        request, picture = self._request, self.session.current.picture
        is_answered = self.result is not None and self.result.request == request
        if picture and not is_answered and self._job not in self.session.jobs.active:
            work = partial(self._segment, self._model, picture, self.trace, request)
            self._job = self.session.jobs.run(work, self._arrive)

    def _segment(
        self, model: PoseletModel, picture: Picture, trace: Trace, request: _Request, _: Job
    ) -> _MaskResult:
        if self._masks is None or self._masks.trace is not trace:
            self._masks = PhotoMasks(Segmenter(model), picture.pixels, trace)
        final = self._masks.final(request.hypothesis, request.threshold, request.alpha)
        try:
            truth = to_rle(request.truth, *picture.size[::-1]) if request.truth else None
            overlaps = explain.overlaps(final.shape, final.mask, truth) if truth else {}
        except PoseletsError:  # an imported mask that is damaged
            overlaps = {}
        found, last = trace.hypotheses[request.hypothesis : request.hypothesis + 1], self.result
        if last and last.request[:2] == request[:2]:
            found = last.found
        elif model.poses:
            found = model.pose_estimator.refine(picture.pixels, found)
        return _MaskResult(request, trace, found, final, overlaps)

    def _arrive(self, result: _MaskResult) -> None:
        self.result = result
        self.stages.present(self._draw_small, result.trace.hypotheses.box[result.request.hypothesis])
        if self.isVisible():
            self.refresh_selection()

    def _choose(self, stage: int) -> None:
        self.picture = NAMES[stage]
        self.refresh_selection()

    def _list_members(self) -> None:
        trace, group = self.trace, members(self.trace, self.hypothesis)
        tip = "Its score Q, which is its weight in the combined mask"
        rows = [self.activation_bar(member, trace.context.Q[member], tip) for member in group.tolist()]
        if rows != self.members.rows:
            self.members.present(rows, (0, 1))
        self.members.choose(self.state.activation)

    def _list_overlaps(self, request: _Request) -> None:
        self.overlaps.placeholder = (
            "" if request.truth else "No labelled object here has a mask to compare with."
        )
        overlaps = self.result.overlaps if self.result else {}
        rows = [
            Bar(None, _STAGES[stage], iou, f"{iou:.2f}", None, ABOUT_IOU) for stage, iou in overlaps.items()
        ]
        self.overlaps.present(rows, (0, 1))

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        self._draw(self.picture, painter, viewport)
        if truth := self._shown_truth:
            draw_mask(painter, viewport, truth, palette.LABEL, 0)

    def _draw_small(self, name: str, painter: QPainter, viewport: Viewport) -> None:
        if self.ready and self.state.trace and (picture := self.session.current.picture):
            picture.draw(painter, viewport)
            self._draw(name, painter, viewport)

    def _draw(self, name: str, painter: QPainter, viewport: Viewport) -> None:
        picture, color = PICTURES[name], self.color(self.hypothesis)
        self.darken(painter, viewport, picture.darkness)
        if picture.paint is None:
            self._draw_poselet_masks(painter, viewport, color)
        elif self.result:
            picture.paint(
                MaskPainter(painter, viewport, self.result.final, self.levels.slider.value(), color)
            )

    def _draw_poselet_masks(self, painter: QPainter, viewport: Viewport, color: QColor) -> None:
        trace, group = self.trace, members(self.trace, self.hypothesis)
        alone = self.state.activation in group.tolist()
        drawn = np.array([self.state.activation]) if alone else group[:_MASKS_SHOWN][::-1]
        places = Segmenter(self._model).votes(trace).mask_boxes[drawn]
        for member, corners in zip(drawn, places.tolist(), strict=True):
            mask = poselet_mask(self._model, int(trace.activations.poselet[member])) / 255
            draw_map(painter, viewport, mask, corners, color, 0.85 if alone else 0.3)
            name = self.state.activation_name(member) if alone else ""
            marks.draw_frame(painter, viewport, trace.activations.window[member], color, name, width=1)
