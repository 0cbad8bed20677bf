"""The current photo's hits, false alarms and misses, whether or not it is among the measured ones."""

import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.canvas.widget import PhotoCanvas
from poselet_studio.state.jobs import Job
from poselet_studio.state.selection import AlarmRef, ObjectRef
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import count
from poselet_studio.widgets.box_tiles import FALSE_ALARM, HIT, LABEL, MISS
from poselet_studio.widgets.marks import Frame, dim, draw_frames
from poselet_studio.workspaces.evaluate.marks import (
    KINDS,
    POSE,
    UNLABELLED,
    alarm_ref,
    describe_cause,
    draw_pose,
)
from poselet_studio.workspaces.evaluate.runs import Evaluation
from poselets.analysis import Diagnosis, PhotoAnalysis, PoseErrors, SceneAnalysis, diagnose
from poselets.evaluation import ErrorAnalysis, ErrorType
from poselets.labels import Dataset, boxes

_TAGGED_MISSES = 3  # with more, only the selected one has a tag


class PhotoOutcomes(QObject):
    """The current model's analysis of the current photo, kept up to date while `view` shows."""

    changed = Signal()

    def __init__(self, state: Evaluation, view: QWidget) -> None:
        super().__init__(view)
        self._state, self._view = state, view
        self.analysis: PhotoAnalysis | SceneAnalysis | None = None
        self.problem = ""
        session = state.session
        for signal in (
            session.current.photo_changed,
            session.document.edited,
            state.analyser_changed,
        ):
            signal.connect(self.refresh)
        state.changed.connect(self.changed)
        state.threshold_changed.connect(self.changed)

    @property
    def diagnoses(self) -> dict[int, Diagnosis]:
        """By object id."""
        if not isinstance(self.analysis, PhotoAnalysis):
            return {}
        found = diagnose(self.analysis, self._state.session.models.tuned_threshold)
        return {each.instance: each for each in found}

    @property
    def pose(self) -> PoseErrors | None:
        """One row: the selected object's keypoints and its hit's, if it has both."""
        state, selection = self._state, self._state.session.current.selection
        if not (self.analysis and isinstance(selection, ObjectRef) and state.is_current_model):
            return None
        analysis = self.analysis
        poses = analysis.poses if isinstance(analysis, SceneAnalysis) else PoseErrors.of(analysis)
        poses = poses.worst_first(state.threshold)
        return next((poses[row] for row in np.flatnonzero(poses.instance == selection.id)), None)

    @property
    def is_complete(self) -> bool:
        """Whether whatever is not labelled here is background."""
        category, photo = self._state.category, self._state.session.current.photo
        if category is None:
            return self._state.run is not None  # a results file shows in measured photos only
        return photo is not None and category.id in photo.complete

    @property
    def errors(self) -> ErrorAnalysis | None:
        """The chosen run's results here."""
        state = self._state
        if state.is_current_model or state.run is None:
            if isinstance(analysis := self.analysis, SceneAnalysis):
                return analysis.errors
            return analysis.errors[0] if analysis else None
        return state.run.errors.in_photo(state.session.current.photo_id)

    def describe_alarm(self) -> tuple[str, str] | None:
        """A title and a message, if a false alarm is selected."""
        selection, errors = self._state.session.current.selection, self.errors
        if not (isinstance(selection, AlarmRef) and errors):
            return None
        alarms = errors.false_alarms(self._state.threshold)
        if not (alarms := alarms[(alarms.box == selection.box).all(axis=1)]):
            return None
        name, meaning = KINDS[ErrorType(int(alarms.kind[0]))]
        overlap = f"best overlap {alarms.overlap[0]:.2f}; a hit needs {self._state.min_overlap}"
        title = f"False alarm: {name.lower()}" if self.is_complete else UNLABELLED.text
        return title, f"{meaning}\nScore {alarms.score[0]:.2f}, {overlap}."

    def refresh(self) -> None:
        session, category = self._state.session, self._state.category
        project, photo_id, analyser = session.project, session.current.photo_id, self._state.analyser
        session.jobs.cancel(PhotoOutcomes)
        self._take(None)
        if self._view.isVisible() and analyser and photo_id is not None and photo_id in project:

            def work(_: Job) -> PhotoAnalysis | SceneAnalysis:
                return analyser.analyse(Dataset(project.root), project.photo(photo_id), category)

            session.jobs.run(
                work, self._take, key=PhotoOutcomes, failed=lambda error: self._take(None, str(error))
            )

    def _take(self, analysis: PhotoAnalysis | SceneAnalysis | None, problem: str = "") -> None:
        self.analysis, self.problem = analysis, problem
        self.changed.emit()


class OutcomeCanvas(PhotoCanvas):
    def __init__(self, state: Evaluation, current: PhotoOutcomes) -> None:
        super().__init__(state.session)
        self._state, self._outcomes = state, current
        self.clicked.connect(self._pick)
        current.changed.connect(self._update_caption)
        state.session.current.selection_changed.connect(self._update_caption)

    def paint_overlay(self, painter: QPainter, viewport: Viewport) -> None:
        errors, selection, threshold = self._outcomes.errors, self.current.selection, self._state.threshold
        if errors is None or self.current.problem:
            return
        causes = self._outcomes.diagnoses if self._state.is_current_model else {}
        missed = set(errors.objects.instance[errors.missed(threshold)].tolist())
        frames: list[tuple[Frame, bool]] = []  # with whether each belongs to the selection
        detections = errors.detections[errors.detections.score >= threshold]
        for detection in (detections[row] for row in range(len(detections))):
            ref, style = alarm_ref(detection), HIT if detection.kind == ErrorType.HIT else self._unmatched
            text = "" if style is UNLABELLED else style.text
            if ref == selection and style is FALSE_ALARM:
                text += f", {KINDS[ErrorType(int(detection.kind))][0].lower()}"
            is_its = ref == selection or (style is HIT and ObjectRef(int(detection.instance)) == selection)
            frames.append(
                (Frame(detection.box, style.color, f"{text} {detection.score:.2f}".strip()), is_its)
            )
        for instance, corners in self._labels(errors):
            style, is_its = MISS if instance in missed else LABEL, ObjectRef(instance) == selection
            cause = describe_cause(causes[instance].cause) if instance in causes else MISS.text
            text = cause * (style is MISS and (is_its or len(missed) <= _TAGGED_MISSES))
            frames.append((Frame(corners, style.color, text, 2 if style is MISS else 1, True), is_its))
        drawn = [frame._replace(width=3.5) for frame, is_its in frames if is_its]
        others = [frame for frame, is_its in frames if not is_its]
        if drawn:  # the selection stands out
            others = [each._replace(text="", width=1.2) for each in others]
        dim(painter, viewport, self.photo_size or (1, 1), 0.3)
        draw_frames(painter, viewport, drawn + others)
        if (pose := self._outcomes.pose) is not None and (finds := self._state.finds):
            draw_pose(painter, viewport, pose, finds.skeleton, radius=4)

    @property
    def _unmatched(self) -> LegendEntry:
        return FALSE_ALARM if self._outcomes.is_complete else UNLABELLED

    def _labels(self, errors: ErrorAnalysis) -> list[tuple[int, np.ndarray]]:
        """The ids and corners of the objects, with the difficult ones."""
        analysis = self._outcomes.analysis
        objects = analysis.truth[~analysis.truth.crowd] if analysis and analysis.category else errors.objects
        return list(zip(objects.instance.tolist(), objects.box, strict=True))

    def _update_caption(self) -> None:
        state, analysis = self._state, self._outcomes.analysis
        if analysis is None:
            self.caption = self._outcomes.problem or "Detecting…"
        elif state.run and not state.is_current_model:
            self.caption = state.run.name
        elif state.category is None and state.finds:
            self.caption = f"This model finds “{state.finds.category}”, and the project has no such category"
        elif not self._outcomes.is_complete:
            self.caption = "Not marked complete, so an unmatched detection may be a real object"
        elif errors := self._outcomes.errors:
            hits, false_alarms = errors.counts(state.threshold)
            missed = len(errors.objects) - hits
            self.caption = (
                f"In this photo: {hits} found, {missed} missed, {count(false_alarms, 'false alarm')}"
            )
        self.legend = HIT, self._unmatched, MISS, LABEL, *(() if self._outcomes.pose is None else POSE)
        self.refresh()

    def _pick(self, x: float, y: float) -> None:
        """Select the smallest object or false alarm under the pointer."""
        if (errors := self._outcomes.errors) is None:
            return
        alarms = errors.false_alarms(self._state.threshold)
        choices: list[tuple[ObjectRef | AlarmRef, np.ndarray]] = [
            *((ObjectRef(instance), corners) for instance, corners in self._labels(errors)),
            *((alarm_ref(alarms[row]), alarms.box[row]) for row in range(len(alarms))),
        ]
        under = [(ref, box) for ref, box in choices if boxes.contain(box, (x, y))]
        self.current.select(min(under, key=lambda each: float(boxes.area(each[1])))[0] if under else None)
