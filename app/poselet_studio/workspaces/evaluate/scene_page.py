"""Evaluate's page for a scene model."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QWidget

from poselet_studio.state.navigation import Place
from poselet_studio.state.selection import AlarmRef, ObjectRef
from poselet_studio.state.session import Session
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import boxed, button, column, grow, header, label, row
from poselet_studio.widgets.inputs import combo_box
from poselet_studio.widgets.model_chooser import ModelChooser, choose_model
from poselet_studio.workspaces.evaluate.curves import CurvesPanel, run_color
from poselet_studio.workspaces.evaluate.galleries import KEYPOINTS, Galleries
from poselet_studio.workspaces.evaluate.marks import describe_pose
from poselet_studio.workspaces.evaluate.photo import OutcomeCanvas, PhotoOutcomes
from poselet_studio.workspaces.evaluate.scene_state import SceneEvaluation
from poselet_studio.workspaces.evaluate.scope import ScopePanel, beside_details
from poselets.analysis import SceneAnalysis
from poselets.labels import Box

_ABOUT_ALONE = (
    "A detector alone is measured against the labels of its own part. Its raw detections are grouped where "
    "they overlap, and a group's score is how many it has: its votes."
)
_DETECTORS_IN_VIEW = 4


class ScenePage(QWidget):
    def __init__(self, session: Session, leave: Callable[[], None]) -> None:
        """`leave` goes to the poselet model's page."""
        super().__init__()
        self._session = session
        self.state = state = SceneEvaluation(session, self)
        self.outcomes = PhotoOutcomes(state, self)
        self.canvas = OutcomeCanvas(state, self.outcomes)
        self.galleries, self.curves = Galleries(state, self.canvas, near_misses=False), CurvesPanel(state)
        self.scope = ScopePanel(state)
        self.against = combo_box("Compare with", f"What the second curve shows. {_ABOUT_ALONE}")
        self.against.setMaximumWidth(240)
        self.against.activated.connect(self._choose_baseline)
        self.recall = label(role="heading", tip=_ABOUT_ALONE)
        self.precisions = Bars(fixed_rows=_DETECTORS_IN_VIEW)
        self.precisions.chosen.connect(state.compare_with)
        self.title, self.message = label(role="title"), label(lines=2)
        self._buttons = boxed(
            row(
                button("Open in Scenes", self.inspect, primary=True),
                button("Open in Annotate", self.annotate),
                None,
            )
        )
        card = boxed(column(self.title, self.message, self._buttons, margin=8, spacing=3), "card")
        details = column(
            self.scope, grow(self.curves), self.recall, self.precisions, card, margin=10, spacing=4
        )
        details.addStretch()
        chooser = ModelChooser(state.models, ("Evaluate a Poselet Model", leave))
        bar = header(self.galleries.tabs, chooser, label("against"), self.against)
        self.setLayout(column(bar, beside_details(self.galleries, details), spacing=0))

        self.galleries.opened.connect(
            lambda: self.annotate() if self.galleries.tabs.currentIndex() == KEYPOINTS else self.inspect()
        )
        self.canvas.double_clicked.connect(lambda *_: self.inspect())
        for signal in state.analyser_changed, state.models.available_changed:
            signal.connect(self._list_baselines)
        for signal in state.changed, state.threshold_changed:
            signal.connect(self._compare)
        for signal in self.outcomes.changed, session.current.selection_changed:
            signal.connect(self._explain)
        self._list_baselines()
        self._explain()

    def inspect(self) -> None:
        self._open("Scenes")

    def annotate(self) -> None:
        self._open("Annotate")

    def _open(self, workspace: str) -> None:
        """Closed in on the selection."""
        current = self._session.current
        alarm, labelled = current.selection, current.instance
        box = Box.from_corners(*alarm.box) if isinstance(alarm, AlarmRef) else labelled and labelled.box
        self._session.navigation.jump(Place(workspace, None, ObjectRef(labelled.id) if labelled else None))
        if box and (workspace == "Scenes" or not labelled):
            self._session.view.show_box(box)

    def open_model(self) -> None:
        if path := choose_model(self, "Compare with a Model", self.state.models.folder):
            self.state.compare_with_model(path.resolve())

    def _list_baselines(self) -> None:
        """Those that are measured come first, in the order of their runs."""
        state, box = self.state, self.against
        box.clear()
        box.addItems(
            [f"the {name} detector alone" for name in (state.finds.detectors if state.finds else ())]
        )
        if state.other:
            box.addItem(state.other[0].stem)
        for path, name, _ in state.models.available:
            if path not in (state.models.path, state.other and state.other[0]):
                box.addItem(name, str(path))
        box.addItem("Another Model…")
        self._compare()

    def _choose_baseline(self, index: int) -> None:
        self.against.setCurrentIndex(self.state.detector)  # until another model has loaded
        if path := self.against.itemData(index):
            self.state.compare_with_model(Path(path))
        elif index == self.against.count() - 1:
            self.open_model()
        else:
            self.state.compare_with(index)

    def _compare(self) -> None:
        """Each detector's precision where it finds as many as the scene model does."""
        state, bars = self.state, []
        self.against.setCurrentIndex(state.detector)
        self.recall.setText("Precision of others at the same recall" if state.runs else " ")
        for detector, run in enumerate(state.runner.result.runs[1:] if state.runner.result else ()):
            bar, curve = partial(Bar, detector, run.name, color=run_color(1)), run.errors.curve
            if equal := curve.precision_at(state.recall):
                is_alone = state.finds and detector < len(state.finds.detectors)
                tip = f"With {equal[1]:.0f} votes or more. {_ABOUT_ALONE}" if is_alone else ""
                bars.append(bar(equal[0], f"{equal[0]:.0%}", tip=tip))
            else:
                tip = f"Its recall is {curve.recall.max(initial=0):.0%} at most. {_ABOUT_ALONE}"
                bars.append(bar(0, "never", tip=tip, faint=True))
        self.precisions.present(bars, (0, 1), rewind=False)
        self.precisions.choose(state.detector if bars else None)

    def _explain(self) -> None:
        selection, analysis, state = self._session.current.selection, self.outcomes.analysis, self.state
        told = self.outcomes.describe_alarm()
        if isinstance(selection, ObjectRef) and isinstance(analysis, SceneAnalysis):
            told = analysis.why(selection.id, state.scene_threshold)
            if told and not state.is_current_model:
                told = told[0], f"With the scene model: {told[1]}"
            elif told and (pose := self.outcomes.pose) is not None:
                told = told[0], f"{told[1]} {describe_pose(pose, analysis.scan.layout.skeleton)}"
        title, message = told or (
            "What went wrong?",
            "Select a miss or a false alarm to see what happened.",
        )
        self.title.setText(title)
        self.message.setText(message)
        self._buttons.setEnabled(told is not None)
