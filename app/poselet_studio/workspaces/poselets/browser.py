"""The gallery of a model's poselets, beside everything about the chosen one."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QShowEvent
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from poselet_studio.state.navigation import Place
from poselet_studio.state.pictures import to_qimage
from poselet_studio.state.selection import PoseletRef
from poselet_studio.state.session import Session
from poselet_studio.state.words import ABOUT_ACTIVATION, ABOUT_POSELET, count
from poselet_studio.widgets.builders import boxed, button, column, grow, label, row, tooltip
from poselet_studio.widgets.crops import CropGrid
from poselet_studio.widgets.inputs import check_box, combo_box
from poselet_studio.widgets.tiles import Tile
from poselet_studio.workspaces.poselets.activations import ActivationsPane
from poselet_studio.workspaces.poselets.context import ContextPane
from poselet_studio.workspaces.poselets.examples import ExamplesPane
from poselet_studio.workspaces.poselets.figures import FilterFigures, KeypointFigure, MaskFigure
from poselet_studio.workspaces.poselets.part_maps import ABOUT_PART_MAPS, PartMapsPane
from poselet_studio.workspaces.poselets.tiles import jump_from, poselet_caption
from poselets.analysis import mask_picture

ORDERS = "Usefulness", "Coverage", "Precision"
_COVERAGE = "Coverage: the share of the training objects with keypoints in which it found its part"
_PRECISION = "Precision: the share of its activations in training that were true, not counting unclear ones"


class PoseletBrowser(QSplitter):
    def __init__(self, session: Session) -> None:
        super().__init__(handleWidth=1, childrenCollapsible=False)
        self._session, self._models = session, session.models
        self.poselet = 0
        self.order = np.zeros(0, int)  # the poselets as the gallery lists them
        self._masks: list[QImage] = []  # empty if the model has none
        self._key = ""  # of the model that `poselet` belongs to
        self.grid = CropGrid(session.jobs, 116, selectable=True)
        self.grid.clicked.connect(lambda index: self.choose(int(self.order[index])))
        self.grid.double_clicked.connect(lambda _: self.inspect())
        tip = "Usefulness: each poselet finds the most objects that the earlier ones miss"
        self.sorting = combo_box("Sort by", f"{tip}\n{_COVERAGE}\n{_PRECISION}", ORDERS)
        self.sorting.currentIndexChanged.connect(self._sort)
        self.show_masks = check_box("Masks", "Show each poselet's average mask, in which white is the object")
        self.show_masks.toggled.connect(lambda: self.grid.viewport().update())
        self._count = label(role="heading", tip=ABOUT_POSELET)
        about = label("Each detects one part. A tile is its average example.", "muted", wrap=True)
        top = column(row(self._count, None, self.show_masks, self.sorting), about, margin=8, spacing=2)
        self.addWidget(boxed(column(top, self.grid, spacing=0)))
        self._details = self._lay_out_details()
        self.addWidget(self._details)
        self.setStretchFactor(0, 1)
        self.setStretchFactor(1, 3)
        self.setSizes([410, 870])
        self._models.changed.connect(self._load)
        self._models.tuned.connect(self.grid.viewport().update)
        self._models.tuned.connect(self._name_poselet)
        self._load()

    def choose(self, poselet: int) -> None:
        """The model may still be loading."""
        changed, self.poselet = poselet != self.poselet, poselet
        if self.isVisible():
            self._session.current.select(PoseletRef(poselet))
        if changed and len(self.order):
            self._show_poselet()

    def step(self, by: int) -> None:
        if self.grid.current is not None:
            self.choose(int(self.order[(self.grid.current + by) % len(self.order)]))

    def show_tab(self, index: int) -> None:
        if self.tabs.isTabVisible(index):
            self.tabs.setCurrentIndex(index)
        else:
            self._session.messages.notify("Only a model with deep features has part maps")

    def inspect(self) -> None:
        jump_from(self._session, self.poselet, Place("Inspect", None, PoseletRef(self.poselet)))

    def showEvent(self, event: QShowEvent) -> None:
        self.grid.setFocus()

    def _lay_out_details(self) -> QWidget:
        session = self._session
        self.title = label(role="title", tip=ABOUT_POSELET)
        self._coverage, self._precision = label(tip=_COVERAGE), label(tip=_PRECISION)
        show = button("Open in Inspect", self.inspect, tip="Its activations in the current photo")
        facts = row(self._coverage, self._precision, None, spacing=14)
        header = row(grow(column(self.title, facts, spacing=0)), show, spacing=14)
        self._filter, self._mask, self.keypoints = FilterFigures(), MaskFigure(), KeypointFigure()
        figures = row(*self._filter.widgets, self._mask, self.keypoints, spacing=10)
        for index, share in enumerate((2, 2, 2, 2, 3)):
            figures.setStretch(index, share)
        self.examples, self.activations = ExamplesPane(session), ActivationsPane(session)
        self.context, self.part_maps = ContextPane(session), PartMapsPane(session)
        self.tabs = QTabWidget()
        self.tabs.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for pane, name, tip in (
            (self.examples, "Examples", "The parts of labelled objects that this poselet learnt from"),
            (self.activations, "Activations", ABOUT_ACTIVATION),
            (self.context, "Context", "Which other poselets raise or lower this one's score"),
            (self.part_maps, "Part Maps", ABOUT_PART_MAPS),
        ):
            self.tabs.setTabToolTip(self.tabs.addTab(pane, name), tooltip(tip))
        details = QSplitter(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        details.addWidget(boxed(column(header, figures, margin=8)))
        details.addWidget(self.tabs)
        details.setStretchFactor(0, 2)
        details.setStretchFactor(1, 3)
        details.setSizes([240, 350])
        return details

    def _load(self) -> None:
        model = self._models.model
        self._details.setVisible(model is not None)
        if model is None:
            self.order = np.zeros(0, int)
            self._count.clear()
            self.grid.say("Loading the model…")
            self.grid.set_current(None)
            self.activations.show_poselet(None)
            self.part_maps.show_poselet(None)
            return
        if self._key not in ("", self._models.key):
            self.poselet = 0
        self._key, poselets = self._models.key, model.poselets
        masks = (mask_picture(model, index) for index in range(len(poselets)))
        self._masks = [to_qimage(each) for each in masks if each is not None]
        self.tabs.setTabVisible(self.tabs.indexOf(self.part_maps), bool(self._models.map_names))
        self.show_masks.setVisible(bool(self._masks))
        self._count.setText(count(len(poselets), "poselet"))
        self._sort()
        self._show_poselet()

    def _sort(self) -> None:
        if not (model := self._models.model):
            return
        statistics = model.poselets.statistics
        values = (None, statistics.coverage, statistics.precision)[self.sorting.currentIndex()]
        self.order = order = (
            np.arange(len(statistics)) if values is None else np.argsort(-values, kind="stable")
        )

        def tile(index: int) -> Tile:
            poselet = int(order[index])
            muted = poselet in self._models.tuning.muted_in(model)
            value = "" if values is None else f"{values[poselet]:.0%}"
            return Tile(
                self._masks[poselet]
                if self._masks and self.show_masks.isChecked()
                else self._models.patch(poselet),
                f"#{poselet} is muted" if muted else poselet_caption(self._models, poselet, value),
                f"{self._models.poselet_name(poselet)}\n"
                f"Coverage {statistics.coverage[poselet]:.1%}, precision {statistics.precision[poselet]:.1%}",
                faded=muted,
            )

        self.grid.caption_lines = 2 if values is None else 3
        self.grid.present(len(order), tile, 0.75)
        self.grid.rewind()
        self._mark(scroll=False)

    def _mark(self, scroll: bool) -> None:
        self.poselet = min(self.poselet, len(self.order) - 1)
        self.grid.set_current(self.order.tolist().index(self.poselet), scroll)

    def _name_poselet(self) -> None:
        if model := self._models.model:
            muted = self.poselet in self._models.tuning.muted_in(model)
            self.title.setText(self._models.poselet_name(self.poselet) + " (muted: it finds nothing)" * muted)

    def _show_poselet(self) -> None:
        assert self._models.detector
        self._mark(scroll=True)
        detector, index = self._models.detector, self.poselet
        poselet = detector.poselets[index]
        patch = self._models.patch(index)
        skeleton = detector.model.info.skeleton
        rows, columns = poselet.filters.shape.tolist()
        self._name_poselet()
        self._coverage.setText(f"Coverage: in training it found {poselet.statistics.coverage:.0%} of objects")
        self._precision.setText(
            f"Precision: {poselet.statistics.precision:.0%} of all its matches were right"
        )
        self._filter.present(patch, poselet.filters, poselet.seeds.points, skeleton)
        self.keypoints.show_poselet(patch, (rows, columns), poselet.statistics, skeleton)
        self._mask.show_poselet(self._masks[index] if self._masks else None, (rows, columns))
        self.examples.show_poselet(index)
        self.activations.show_poselet(index)
        self.part_maps.show_poselet(index if self._models.map_names else None)
        self.context.show_poselet(index, detector.layers.context[index])
