"""Galleries of hits, false alarms and misses, and the current photo with all three."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QButtonGroup, QStackedWidget, QTabBar, QToolButton, QWidget

from poselet_studio.canvas.drawing import draw_box
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.evaluate.marks import FALSE_ALARM, HIT, KINDS, LABEL, MISS, NEAR_MISS, AlarmRef
from poselet_studio.evaluate.state import Evaluation
from poselet_studio.session import ObjectRef
from poselet_studio.view import Viewport
from poselet_studio.views.crops import Crop, CropGrid
from poselet_studio.views.legend_bar import LegendBar
from poselet_studio.widgets import boxed, column, row, tooltip
from poselets import boxes
from poselets.analysis.diagnosis import Cause
from poselets.analysis.pictures import square_picture
from poselets.evaluation.error_kinds import Calls, Kind, Wanted
from poselets.labels import Box

HITS, FALSE_ALARMS, MISSES, PHOTO = range(4)
_TAB_TIPS = (
    "Detections that match a labelled object, strongest first",
    "Detections that match no object, or one that is already found; strongest first",
    "Labelled objects that no detection above the threshold matches, largest first",
    "The current photo. Click any labelled object to see why it was found or missed",
)
_CAUSES = {
    Cause.NO_ACTIVATION: ("No activation", "No poselet fired on it, or only faintly"),
    Cause.DAMPED: ("Damped", "Poselets fired on it, but context lowered their scores"),
    Cause.MERGED: ("Merged", "Its activations joined a neighbour's cluster"),
    Cause.BAD_BOX: ("Bad box", "Its cluster's box does not overlap it enough"),
    Cause.LOW_SCORE: ("Low score", "Its box is right, but scores under the threshold"),
}
_ALL = 100  # the id of the button that filters nothing out
_SIDE = 220  # pixels in a tile's picture


class Galleries(QWidget):
    TABS = "Hits", "False Alarms", "Misses", "This Photo"
    opened = Signal()  # the selection was double-clicked

    def __init__(self, state: Evaluation, photo: QWidget) -> None:
        super().__init__()
        self._state, self._session = state, state.session
        self.rows: Calls | Wanted | None = None  # what the grid shows
        self._groups = np.zeros(0, int)  # the kind or cause of each
        self._cluster_boxes = np.zeros((0, 4))  # for each miss
        self.tabs = QTabBar(drawBase=False, expanding=False, usesScrollButtons=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for name, tip in zip(self.TABS, _TAB_TIPS, strict=True):
            self.tabs.setTabToolTip(self.tabs.addTab(name), tip)
        self.tabs.setCurrentIndex(MISSES)
        self.tabs.currentChanged.connect(self._switch)
        self._filters = QButtonGroup(self)
        self._filters.idClicked.connect(self._refill)
        chips = row(margin=4, spacing=2)
        for group in (_ALL, *range(len(_CAUSES))):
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
        legend = row(LegendBar([HIT, FALSE_ALARM, MISS, NEAR_MISS, LABEL]), None, margin=6)
        self._pages = QStackedWidget()
        self._pages.addWidget(boxed(column(self._chips, self.grid, legend, spacing=0)))
        self._pages.addWidget(photo)
        self.setLayout(column(boxed(row(self.tabs, None), "bar"), self._pages, spacing=0))
        state.changed.connect(self._fill)
        state.threshold_changed.connect(self._fill)
        self._session.selection_changed.connect(self._mark)
        self._fill()

    def show_photo(self) -> None:
        self.tabs.setCurrentIndex(PHOTO)

    def _switch(self, tab: int) -> None:
        self._pages.setCurrentIndex(tab == PHOTO)
        self._filters.button(_ALL).setChecked(True)
        self._refill()
        if tab != PHOTO:
            self.grid.setFocus()

    def _refill(self) -> None:
        self._fill()
        self.grid.rewind()

    def _fill(self) -> None:
        state, tab, threshold = self._state, self.tabs.currentIndex(), self._state.threshold
        if state.run is None or state.comparison is None:
            self.rows = None
            self._name_tabs(())
            self._chips.hide()
            self.grid.say(why_empty(state))
            return
        judged = state.run.judged
        hits, false_alarms = judged.counts(threshold)
        self._name_tabs((hits, false_alarms, len(judged.wanted) - hits))
        names: dict = {}
        clues = None
        rows: Calls | Wanted
        if tab == MISSES:
            order = np.flatnonzero(judged.missed(threshold))
            order = order[np.argsort(-boxes.area(judged.wanted.box[order]), kind="stable")]
            rows, groups = judged.wanted[order], np.full(len(order), _ALL)
            if state.is_current_model and state.comparison.clues:
                clues = state.comparison.clues[order]
                groups, names = clues.causes(threshold), _CAUSES
        else:
            rows = judged.hits(threshold) if tab == HITS else judged.false_alarms(threshold)
            groups, names = rows.kind, {} if tab == HITS else KINDS
        self._name_filters(names, groups)
        kept = (groups == self._filters.checkedId()) | (self._filters.checkedId() == _ALL)
        self.rows, self._groups = rows[kept], groups[kept]
        if clues is not None:
            self._cluster_boxes = clues.cluster_box[kept]
        self.grid.present(
            len(self.rows), self._crop, message="None at this threshold. Click the curve to try another."
        )
        self._mark()

    def _name_tabs(self, counts: Sequence[int]) -> None:
        for tab, name in enumerate(self.TABS):
            self.tabs.setTabText(tab, f"{name}  {counts[tab]:,}" if tab < len(counts) else name)

    def _name_filters(self, names: dict, groups: np.ndarray) -> None:
        self._chips.setVisible(bool(names))
        if self._filters.checkedId() not in names:
            self._filters.button(_ALL).setChecked(True)
        for chip in self._filters.buttons():
            group = self._filters.id(chip)
            name, tip = names.get(group, ("All", ""))
            chip.setVisible(group == _ALL or group in names)
            chip.setText(name if group == _ALL else f"{name} {(groups == group).sum():,}")
            chip.setToolTip(tooltip(tip))

    def _crop(self, index: int) -> Crop:
        assert self.rows is not None
        item, group = self.rows[index], self._groups[index]
        if isinstance(item, Wanted):
            cause, tip = _CAUSES.get(group, ("Missed", "No detection above the threshold matches it"))
            marks, caption = [(item.box, MISS)], cause
            if group in (Cause.MERGED, Cause.BAD_BOX):
                marks.insert(0, (self._cluster_boxes[index], NEAR_MISS))
        else:
            name, tip = KINDS.get(group, ("", "A hit."))
            marks = [(item.instance_box, LABEL)] * int(group != Kind.BACKGROUND)
            marks.append((item.box, HIT if group == Kind.HIT else FALSE_ALARM))
            caption = f"{item.score:.2f}  {name}".strip()
            tip += f"\nScore {item.score:.3f}, overlap (IoU) {item.overlap:.2f}"
        corners = np.array([each for each, _ in marks]).reshape(-1, 2)
        side = max(1.15 * np.ptp(corners, axis=0).max(), 32)
        left, top = ((corners.min(axis=0) + corners.max(axis=0) - side) / 2).tolist()
        path, square = self._session.project.file(int(item.photo)), Box(left, top, side, side)
        picture = (path, square), partial(square_picture, path, left, top, side, _SIDE)
        return Crop(picture, caption, f"{path.name}\n{tip}", overlay=partial(_draw_marks, square, marks))

    def _choose(self, index: int) -> None:
        assert self.rows is not None
        item = self.rows[index]
        self._session.show_photo(int(item.photo))
        false = isinstance(item, Calls) and item.kind != Kind.HIT
        self._session.select(
            AlarmRef.of(item) if isinstance(item, Calls) and false else ObjectRef(int(item.instance))
        )
        self.grid.set_current(index)

    def _mark(self) -> None:
        rows, selection, found = self.rows, self._session.selection, np.zeros(0, int)
        if rows is not None:
            here = rows.photo == self._session.photo_id
            if isinstance(selection, AlarmRef):
                found = np.flatnonzero(here & (rows.box == selection.box).all(axis=1))
            elif isinstance(selection, ObjectRef) and self.tabs.currentIndex() != FALSE_ALARMS:
                found = np.flatnonzero(here & (rows.instance == selection.id))
        self.grid.set_current(int(found[0]) if len(found) else None, scroll=False)


def why_empty(state: Evaluation) -> str:
    """What to do when there is no curve."""
    found, model, feed = state.comparison, state.models.model, state.feed
    if feed.problem:
        return f"{feed.problem}."
    if model is None:
        return "Loading the model…"
    if feed.is_running:
        return "Scanning the photos…"
    if feed.paused and (found is None or found.waiting):
        return "The scan is paused. Press Resume to go on."
    if found is None:
        return (
            f"This model finds {model.info.category!r}, and the project has no such category. "
            "Choose another model, train one, or open a results file to compare."
        )
    if found.trained_on and not state.include_trained:
        return (
            "The model was trained on every photo that could measure it. Hold some out in Train, label new ones, "
            "or tick Include training photos."
        )
    if found.problems:
        return f"The labelled photos cannot be used: {found.problems[0]}."
    return (
        "There is nothing to measure against yet. In Annotate, label every object in some photos and mark them "
        "complete; or open a labelled data set."
    )


def _draw_marks(
    square: Box, marks: list[tuple[np.ndarray, LegendEntry]], painter: QPainter, place: QRectF
) -> None:
    scale = place.width() / square.width
    viewport = Viewport(
        scale, place.left() - square.x * scale, place.top() - square.y * scale, place.right(), place.bottom()
    )
    for corners, style in marks:
        label = style is LABEL
        draw_box(
            painter,
            viewport,
            Box.from_corners(*corners),
            style.color,
            width=1.2 if label else 2,
            dashed=label,
        )
