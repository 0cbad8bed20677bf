"""A detection's mask, from its poselets' masks to the aligned and refined result (section 7)."""

from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QButtonGroup, QGridLayout, QRadioButton, QStackedWidget

from poselet_studio.canvas import LegendEntry
from poselet_studio.canvas.masks import draw_mask
from poselet_studio.inspect.levels import Levels
from poselet_studio.inspect.mask_pictures import AFTER, BEFORE, FINAL, PICTURES, TRUTH, Easel, draw_map
from poselet_studio.inspect.proposal import offer_to_merge, propose
from poselet_studio.inspect.state import Inspection
from poselet_studio.inspect.view import Commands, View, check_box, hint
from poselet_studio.jobs import Job
from poselet_studio.pictures import Picture
from poselet_studio.session import ObjectRef
from poselet_studio.view import Viewport
from poselet_studio.views import marks
from poselet_studio.views.bars import Bar, Bars
from poselet_studio.views.slider import Slider
from poselet_studio.views.words import poselet_name, share
from poselet_studio.widgets import boxed, button, column, label, row
from poselets.detection.explain import members
from poselets.detection.model import Model
from poselets.detection.poser import Poser
from poselets.detection.trace import Detections, Trace
from poselets.errors import PoseletsError
from poselets.features.pyramid import Octaves
from poselets.labels import Instance, Mask
from poselets.labels.masks import run_lengths, to_rle
from poselets.segmentation import explain
from poselets.segmentation.prior import supports
from poselets.segmentation.segmenter import Segmenter, Shape, Stage

_NAMES = list(PICTURES)
_LAID = 4  # the strongest members, whose masks are shown together
_RANGE = 30  # α goes this many times below and above the model's, and the threshold as far below
_STAGES = {"prior": ("Prior", BEFORE), "aligned": ("Aligned", AFTER), "refined": ("Final", FINAL)}


class _Wish(NamedTuple):
    trace: int  # its identity
    hypothesis: int
    truth: Mask | None
    alpha: float | None
    threshold: float | None


class Study(NamedTuple):
    wish: _Wish
    trace: Trace
    found: Detections  # the one hypothesis, with its keypoints placed on the photo
    shape: Shape
    overlaps: dict[Stage, float]  # with the true mask, if there is one


class MaskView(View):
    shows_tuning = False

    def __init__(self, state: Inspection, commands: Commands) -> None:
        super().__init__(state, commands)
        self.study: Study | None = None
        self._alpha: float | None = None
        self._threshold: float | None = None
        self._job: Job | None = None
        self._octaves: tuple[Picture, Octaves] | None = None
        self.canvas = self.add_canvas(self._paint)
        self.canvas.clicked.connect(self.on(self.click_detection))
        state.models.changed.connect(self._forget_settings)

        self.title = label(role="title")
        self.pictures, grid = QButtonGroup(self), QGridLayout()
        grid.setSpacing(2)
        for index, name in enumerate(_NAMES):
            self.pictures.addButton(choice := QRadioButton(name), index)
            choice.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            grid.addWidget(choice, index % 4, index // 4)
        self.pictures.button(_NAMES.index("Before and after")).setChecked(True)
        self.pictures.idClicked.connect(self.repick)
        self.meaning = label(role="muted", wrap=True)
        self.meaning.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.meaning.setMinimumHeight(2 * self.fontMetrics().lineSpacing())
        self.overlaps, self.members = Bars(), Bars()
        self.overlaps.setFixedHeight(len(_STAGES) * self.overlaps.row_height)
        self.members.chosen.connect(
            self.on(
                lambda member: state.pick(self.hypothesis, None if member == state.activation else member)
            )
        )
        self.cutoff = hint("")
        self.cutoff.setToolTip("poselets detect --masks leaves out detections that score less")
        self.take = button(
            "Propose in Annotate",
            commands["propose"].trigger,
            primary=True,
            tip="Take the final mask there, with its box and keypoints (M)",
        )
        self.alpha = Slider(
            "α",
            1,
            2,
            "The stiffness of the field: a higher α bends the silhouette less",
            log=True,
            form=".3g",
        )
        self.threshold = Slider(
            "Threshold", 1, 2, "The least soft prior that counts as the object", log=True, form=".3f"
        )
        self.alpha.name.setFixedWidth(self.threshold.name.sizeHint().width())
        self.alpha.moved.connect(partial(self._tune, "_alpha"))
        self.threshold.moved.connect(partial(self._tune, "_threshold"))
        self.reset_button = button(
            "Reset", commands["reset"].trigger, tip="Go back to the values fitted in training (R)"
        )

        self.levels = Levels()
        self.levels.slider.valueChanged.connect(self.on(self._walk))
        measures = column(label("IoU with the true mask", "heading"), self.overlaps, self.levels, spacing=2)
        measures.setStretch(2, 1)
        self.pages = QStackedWidget()
        self.pages.addWidget(
            boxed(column(label("Its activations, by Q", "heading"), self.members, spacing=2))
        )
        self.pages.addWidget(boxed(measures))
        details = column(
            self.title,
            grid,
            self.meaning,
            self.pages,
            self.alpha,
            self.threshold,
            row(self.take, self.reset_button),
            spacing=4,
        )
        details.setStretch(3, 1)
        tools = [self.detection_chooser(), commands["zoom"], None, check_box(commands["truth"]), self.cutoff]
        self.arrange(tools, details)

    @property
    def status(self) -> tuple[str, str] | None:
        if (model := self.state.models.model) and model.shapes is None:
            return (
                "This model cannot segment",
                "It was trained without masks. Give some objects a mask in Annotate, and train again.",
            )
        return self.state.status

    @property
    def picture(self) -> str:
        return _NAMES[self.pictures.checkedId()]

    def follow(self) -> None:
        study, wish, segmenter = self.study, self._wish, Segmenter(self._model)
        if study and study.wish[:2] != wish[:2]:
            self.study = study = None
        self._update()
        (threshold, cutoff), alpha = segmenter.limits(self.trace), segmenter.shapes.alpha
        self.alpha.set_range(alpha / _RANGE, alpha * _RANGE)
        self.alpha.set_value(self._alpha or alpha)
        self.threshold.set_range(threshold / _RANGE, 1)
        self.threshold.set_value(self._threshold or (study.shape.threshold if study else threshold))
        picture = PICTURES[self.picture]
        self.title.setText(self.name(self.hypothesis))
        self.meaning.setText(picture.meaning)
        weak = self.trace.hypotheses.score[self.hypothesis] < cutoff
        self.cutoff.setText(f"Its score is under the mask cut-off, {cutoff:.2f}." if weak else "")
        self.take.setEnabled(study is not None)
        self.reset_button.setEnabled(bool(self._alpha or self._threshold))
        self.pages.setCurrentIndex(int(picture.paint is not None))
        self._list_overlaps(wish) if picture.paint else self._list_members()
        self.levels.present(study.shape if study else None)
        truth = [LegendEntry("True mask", TRUTH, "fill")] if self._shown_truth else []
        self.canvas.legend, self.canvas.title = (
            self.legend(*picture.legend, *truth),
            "" if study else "Segmenting…",
        )
        if study and study.shape.prior.soft.max() <= study.shape.threshold:
            self.canvas.title = "The prior is nowhere above the threshold. Lower it."
        self.canvas.refresh()

    def step(self, steps: int) -> None:
        self.pictures.button(int(np.clip(self.pictures.checkedId() + steps, 0, len(_NAMES) - 1))).click()

    def reset(self) -> None:
        self._forget_settings()
        self.repick()

    def propose(self) -> None:
        session, study = self.session, self.study
        if study is None or study.wish != self._wish:
            session.notify("The mask is not ready yet")
        elif session.problem:
            session.alert(f"Nothing was proposed: {session.problem}.")
        elif len(run_lengths(mask := study.shape.mask("refined", self.trace.photo_size))) == 1:
            session.notify("The mask is empty. Lower the threshold.")
        else:
            labelled = self._labelled
            if (made := propose(self.state, study.found, mask)) is not None:
                self.left_for.emit("Annotate", ObjectRef(made))
                if labelled:
                    offer_to_merge(session, made, labelled.id)

    @property
    def _model(self) -> Model:
        assert self.state.models.model
        return self.state.models.model

    @property
    def _labelled(self) -> Instance | None:
        return explain.labelled_object(self.labelled(), self.trace.hypotheses.box[self.hypothesis])

    @property
    def _wish(self) -> _Wish:
        truth = labelled.mask if (labelled := self._labelled) else None
        return _Wish(id(self.trace), self.hypothesis, truth, self._alpha, self._threshold)

    @property
    def _shown_truth(self) -> Mask | None:
        return self.study.wish.truth if self.study and self.commands["truth"].isChecked() else None

    def _forget_settings(self) -> None:
        self._alpha = self._threshold = None

    def _tune(self, name: str, value: float) -> None:
        setattr(self, name, value)
        if self.ready:
            self._update()

    def _update(self) -> None:
        """One job at a time, as for the trace."""
        wish, picture = self._wish, self.session.picture
        if (
            picture
            and self._job not in self.session.jobs.active
            and not (self.study and self.study.wish == wish)
        ):
            work = partial(self._segment, self._model, picture, self.trace, wish)
            self._job = self.session.jobs.run(work, self._arrive)

    def _segment(self, model: Model, picture: Picture, trace: Trace, wish: _Wish, _: Job) -> Study:
        if self._octaves is None or self._octaves[0] is not picture:
            self._octaves = picture, Octaves(picture.pixels)
        shape = Segmenter(model).shape(
            self._octaves[1], trace, wish.hypothesis, threshold=wish.threshold, alpha=wish.alpha
        )
        try:
            overlaps = explain.overlaps(shape, to_rle(wish.truth, *picture.size[::-1])) if wish.truth else {}
        except PoseletsError:  # an imported mask that is damaged
            overlaps = {}
        found, last = trace.hypotheses[wish.hypothesis : wish.hypothesis + 1], self.study
        if last and last.wish[:2] == wish[:2]:
            found = last.found
        elif model.poses:
            found = Poser(model).refine(picture.pixels, found)
        return Study(wish, trace, found, shape, overlaps)

    def _arrive(self, study: Study) -> None:
        self.study = study
        if self.isVisible():
            self.repick()

    def _walk(self, _: int) -> None:
        if not PICTURES[self.picture].has_levels:
            self.pictures.button(_NAMES.index("Before and after")).setChecked(True)
        self.repick()

    def _list_members(self) -> None:
        trace, group = self.trace, members(self.trace, self.hypothesis)
        tip = "Its Q, which weighs its mask in the prior"
        rows = [
            Bar(
                member,
                poselet_name(poselet),
                score,
                share(score),
                marks.hue(poselet),
                tip,
                self.state.patch(poselet),
            )
            for member, poselet, score in zip(
                group.tolist(),
                trace.activations.poselet[group].tolist(),
                trace.context.Q[group].tolist(),
                strict=True,
            )
        ]
        if rows != self.members.rows:
            self.members.present(rows, (0, 1))
        self.members.choose(self.state.activation)

    def _list_overlaps(self, wish: _Wish) -> None:
        tip = "Pixels in both masks, over pixels in either"
        self.overlaps.placeholder = (
            "" if wish.truth else "No labelled object here has a mask to compare with."
        )
        overlaps = self.study.overlaps if self.study else {}
        self.overlaps.present(
            [
                Bar(None, _STAGES[stage][0], iou, f"{iou:.3f}", _STAGES[stage][1], tip)
                for stage, iou in overlaps.items()
            ],
            (0, 1),
        )

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        picture, study = PICTURES[self.picture], self.study
        marks.dim(painter, viewport, self.trace.photo_size, picture.darkness)
        if picture.paint is None:
            self._lay_masks(painter, viewport)
        elif study:
            picture.paint(Easel(painter, viewport, study.shape, self.levels.slider.value()))
        if truth := self._shown_truth:
            draw_mask(painter, viewport, truth, TRUTH, 0.25)

    def _lay_masks(self, painter: QPainter, viewport: Viewport) -> None:
        trace, group = self.trace, members(self.trace, self.hypothesis)
        alone = self.state.activation in group.tolist()
        laid = np.array([self.state.activation]) if alone else group[:_LAID][::-1]
        for member, corners in zip(laid, supports(trace, laid, self._model.poselets).tolist(), strict=True):
            poselet = int(trace.activations.poselet[member])
            color, mask = marks.hue(poselet), explain.poselet_mask(self._model, poselet) / 255
            draw_map(painter, viewport, mask, corners, color, 0.85 if alone else 0.3)
            marks.draw_frame(
                painter, viewport, corners, color, poselet_name(poselet) if alone else "", width=1
            )
