"""Galleries of hits, false alarms, misses and keypoint errors, and the current photo with them all."""

from collections.abc import Mapping, Sequence

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from poselet_studio.state.selection import AlarmRef, ObjectRef
from poselet_studio.widgets.box_tiles import FALSE_ALARM, HIT, LABEL, MISS
from poselet_studio.widgets.builders import boxed, column, label, row, stack, tabs, tooltip
from poselet_studio.widgets.crops import CropGrid
from poselet_studio.widgets.legend_bar import LegendBar
from poselet_studio.widgets.tiles import Tile
from poselet_studio.workspaces.evaluate.crops import detection_crop, miss_crop, pose_crop
from poselet_studio.workspaces.evaluate.keypoint_errors import KeypointErrorTables
from poselet_studio.workspaces.evaluate.marks import (
    CAUSES,
    KINDS,
    NEAR_MISS,
    POSE,
    alarm_ref,
)
from poselet_studio.workspaces.evaluate.runs import Evaluation
from poselets.analysis import Cause, PoseErrors
from poselets.evaluation import ErrorType, RequiredObjects, ScoredDetections
from poselets.labels import boxes, correction_at

HITS, FALSE_ALARMS, MISSES, KEYPOINTS, PHOTO = range(5)
_TAB_TIPS = (
    "Detections that match a labelled object, highest score first",
    "Detections that match no label, or one that is already found; highest score first",
    "Labelled objects that the model did not find, largest first",
    "The hits that are furthest off for their size, each with its three worst points",
    "The current photo. Click any labelled object to see why it was found or missed",
)
_ALL = 100  # the id of the button that filters nothing out


class Galleries(QWidget):
    TABS = "Hits", "False Alarms", "Misses", "Keypoints", "This Photo"
    opened = Signal()  # the selection was double-clicked

    def __init__(self, state: Evaluation, photo: QWidget, near_misses: bool = True) -> None:
        """`near_misses` is whether a miss can be drawn with its nearest detection."""
        super().__init__()
        self._state, self._session = state, state.session
        self.rows: ScoredDetections | RequiredObjects | PoseErrors | None = None  # what the grid shows
        self._groups = np.zeros(0, int)  # the kind or cause of each
        self._cluster_boxes = np.zeros((0, 4))  # for each miss
        self.tabs = tabs(*self.TABS)  # for the workspace's header
        for index, tip in enumerate(_TAB_TIPS):
            self.tabs.setTabToolTip(index, tip)
        self.tabs.setCurrentIndex(MISSES)
        self.tabs.currentChanged.connect(self._switch)
        self._filters = QButtonGroup(self)
        self._filters.idClicked.connect(self._refill)
        chips = row(margin=4, spacing=2)
        for group in (_ALL, *range(len(CAUSES))):
            chip = QToolButton()
            chip.setCheckable(True)
            chip.setChecked(group == _ALL)
            chip.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            self._filters.addButton(chip, group)
            chips.addWidget(chip)
        chips.addStretch()
        self._chips = boxed(chips)
        self._chips.setMinimumWidth(200)
        self.grid = CropGrid(self._session.jobs, 118, selectable=True)
        self.grid.clicked.connect(self._choose)
        self.grid.double_clicked.connect(lambda _: self.opened.emit())
        keys = [HIT, LABEL], [FALSE_ALARM, LABEL], [MISS, *[NEAR_MISS] * near_misses], [*POSE]
        self._legends, self._about = [LegendBar(each) for each in keys], label(role="muted", wrap=True)
        self._about.setContentsMargins(8, 4, 0, 2)
        legend = row(*self._legends, None, margin=6)
        self.pixel_errors = KeypointErrorTables()
        self._pages = stack(
            column(self.pixel_errors, self._about, self._chips, self.grid, legend, spacing=0), photo
        )
        self.setLayout(column(self._pages))
        state.changed.connect(self._fill)
        state.threshold_changed.connect(self._fill)
        self._session.current.selection_changed.connect(self._mark)
        self._explain_tab(MISSES)
        self._fill()

    def show_photo(self) -> None:
        self.tabs.setCurrentIndex(PHOTO)

    def _switch(self, tab: int) -> None:
        self._pages.setCurrentIndex(tab == PHOTO)
        self._explain_tab(tab)
        self._filters.button(_ALL).setChecked(True)
        self._refill()
        if tab != PHOTO:
            self.grid.setFocus()

    def _explain_tab(self, tab: int) -> None:
        self._about.setText(_TAB_TIPS[tab])
        for index, legend in enumerate(self._legends):
            legend.setVisible(index == tab)

    def _refill(self) -> None:
        self._fill()
        self.grid.rewind()

    def _fill(self) -> None:
        state, tab, threshold = self._state, self.tabs.currentIndex(), self._state.threshold
        if state.run is None or state.comparison is None:
            self.rows = None
            self._name_tabs(())
            self._chips.hide()
            self.pixel_errors.hide()
            self.grid.say(why_empty(state))
            return
        errors = state.run.errors
        hits, false_alarms = errors.counts(threshold)
        self._name_tabs((hits, false_alarms, len(errors.objects) - hits))
        names: Mapping[int, tuple[str, str]] = {}
        evidence = None
        rows: ScoredDetections | RequiredObjects | PoseErrors
        if tab == MISSES:
            order = np.flatnonzero(errors.missed(threshold))
            order = order[np.argsort(-boxes.area(errors.objects.box[order]), kind="stable")]
            rows, groups = errors.objects[order], np.full(len(order), _ALL)
            if state.is_current_model and state.comparison.evidence:
                evidence = state.comparison.evidence[order]
                verifies = state.verifies
                groups = evidence.causes(threshold)
                names = {
                    cause: text for cause, text in CAUSES.items() if verifies or cause != Cause.UNVERIFIED
                }
        elif tab == KEYPOINTS:
            poses = state.comparison.poses
            rows = poses.worst_first(threshold) if poses and state.is_current_model else errors.objects[:0]
            groups = np.full(len(rows), _ALL)
        else:
            rows = errors.hits(threshold) if tab == HITS else errors.false_alarms(threshold)
            groups, names = rows.kind, {} if tab == HITS else KINDS
        self._name_filters(names, groups)
        finds = state.finds
        posed = rows.in_pixels(finds.skeleton.names) if finds and isinstance(rows, PoseErrors) else None
        self.pixel_errors.present(posed)
        kept = (groups == self._filters.checkedId()) | (self._filters.checkedId() == _ALL)
        self.rows, self._groups = rows[kept], groups[kept]
        if evidence is not None:
            self._cluster_boxes = evidence.cluster.box[kept]
        self.grid.present(len(self.rows), self._tile, message=self._why_none(tab))
        self._mark()

    def _why_none(self, tab: int) -> str:
        poses = self._state.comparison and self._state.comparison.poses
        if tab == KEYPOINTS and not self._state.is_current_model:
            return "Keypoints are compared for the current model only. Press C to switch to it."
        if tab == KEYPOINTS and not poses:
            return "No object that the model finds has labelled keypoints."
        more = ", or see Keypoints for the worst poses" if poses and tab in (FALSE_ALARMS, MISSES) else ""
        fact = {MISSES: "Every labelled object is found", FALSE_ALARMS: "No detection is wrong"}
        return f"{fact.get(tab, 'Nothing is found')} at this threshold. Click the curve to try another{more}."

    def _name_tabs(self, counts: Sequence[int]) -> None:
        for tab, name in enumerate(self.TABS):
            self.tabs.setTabText(tab, f"{name}  {counts[tab]:,}" if tab < len(counts) else name)

    def _name_filters(self, names: Mapping[int, tuple[str, str]], groups: np.ndarray) -> None:
        self._chips.setVisible(bool(names))
        if self._filters.checkedId() not in names:
            self._filters.button(_ALL).setChecked(True)
        for chip in self._filters.buttons():
            group = self._filters.id(chip)
            name, tip = names.get(group, ("All", ""))
            chip.setVisible(group == _ALL or group in names)
            chip.setText(name if group == _ALL else f"{name}: {(groups == group).sum():,}")
            chip.setToolTip(tooltip(tip))

    def _tile(self, index: int) -> Tile:
        """With a tick if it has been corrected."""
        assert self.rows is not None
        tile, item = self._crop(index), self.rows[index]
        project, category = self._session.project, self._state.category
        if category and project.status(int(item.photo)).corrections:
            photo = project.photo(int(item.photo))
            targets = photo.find(int(item.instance)), item.box.tolist()
            if any(target and correction_at(photo, category, target) for target in targets):
                return tile._replace(caption=f"✓ {tile.caption}", tip=f"{tile.tip}\nYou have corrected this")
        return tile

    def _crop(self, index: int) -> Tile:
        assert self.rows is not None and self._state.finds
        item, group = self.rows[index], self._groups[index]
        source = self._session.project.source(int(item.photo))
        if isinstance(item, ScoredDetections):
            return detection_crop(source, item)
        if isinstance(item, PoseErrors):
            return pose_crop(source, item, self._state.finds.skeleton)
        return miss_crop(
            source, item, *((None, None) if group == _ALL else (Cause(group), self._cluster_boxes[index]))
        )

    def _choose(self, index: int) -> None:
        assert self.rows is not None
        item = self.rows[index]
        self._session.navigation.show_photo(int(item.photo))
        false = isinstance(item, ScoredDetections) and item.kind != ErrorType.HIT
        self._session.current.select(
            alarm_ref(item) if isinstance(item, ScoredDetections) and false else ObjectRef(int(item.instance))
        )
        self.grid.set_current(index)

    def _mark(self) -> None:
        rows, selection, found = self.rows, self._session.current.selection, np.zeros(0, int)
        if rows is not None:
            here = rows.photo == self._session.current.photo_id
            if isinstance(selection, AlarmRef):
                found = np.flatnonzero(here & (rows.box == selection.box).all(axis=1))
            elif isinstance(selection, ObjectRef) and self.tabs.currentIndex() != FALSE_ALARMS:
                found = np.flatnonzero(here & (rows.instance == selection.id))
        self.grid.set_current(int(found[0]) if len(found) else None, scroll=False)


def why_empty(state: Evaluation) -> str:
    """What to do when there is no curve."""
    found, model, runner = state.comparison, state.finds, state.runner
    if runner.problem:
        return f"{runner.problem}."
    if model is None:
        return "Loading the model…"
    if runner.is_running:
        return "Scanning the photos…"
    if runner.paused and (found is None or found.waiting):
        return "The scan is paused. Press Resume to go on."
    if found is None:
        return (
            f"This model finds “{model.category}”, and the project has no such category. "
            "Choose another model at the top right, or train one."
        )
    if found.trained_on and not state.include_trained:
        return (
            "The model was trained on every photo that is complete. Hold some out in Train, label new ones, "
            "or tick Include training photos."
        )
    if found.problems:
        return f"The labelled photos cannot be used: {found.problems[0]}."
    return (
        "There is nothing to measure against yet. In Annotate, label every object in some photos and mark them "
        "complete; or open a labelled data set."
    )
