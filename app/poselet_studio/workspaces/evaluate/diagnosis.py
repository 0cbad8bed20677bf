"""Why was this one missed? The selected object's result at each stage, with a link to it."""

from functools import partial
from itertools import zip_longest

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon, QPixmap
from PySide6.QtWidgets import QGridLayout, QToolButton, QWidget

from poselet_studio.state import theme
from poselet_studio.state.navigation import Place
from poselet_studio.state.selection import ActivationRef, AlarmRef, ObjectRef, Selected, Stage, StageRef
from poselet_studio.widgets.builders import boxed, button, column, label, row, tooltip
from poselet_studio.workspaces.correcting import Subject
from poselet_studio.workspaces.evaluate.marks import describe_cause, describe_pose
from poselet_studio.workspaces.evaluate.photo import PhotoOutcomes
from poselet_studio.workspaces.evaluate.state import PoseletEvaluation
from poselets.analysis import Cause, Diagnosis
from poselets.labels import Box

_STAGES: tuple[tuple[Stage, str, str], ...] = (  # in the order of `Cause`
    (
        "activations",
        "Activations",
        "How many parts of it the poselets found, and their best score without context, q",
    ),
    ("context", "Context", "The best part's score without context, q, and with it, Q"),
    ("clusters", "Cluster", "Whether those parts were grouped by themselves, or with another object's"),
    ("bounds", "Box", "The overlap of the detected box and the labelled one; a hit needs 0.5"),
    (
        "score",
        "Score",
        "The detection's score. If the model verifies, only the verified score has to pass the threshold",
    ),
    (
        "verification",
        "Verification",
        "The box and score after the model's second check. They decide the result",
    ),
)
_MARKS = {True: ("done", "good"), False: ("close", "error")}
_ADVICE = "Select a miss in the gallery, or any labelled object under This Photo, to see which stage lost it."


def subject(state: PoseletEvaluation) -> Subject:
    """The selected error of the current model."""
    current, category = state.session.current, state.models.category
    if not (current.photo and category and state.is_current_model):
        return Subject()
    labels = [each for each in current.photo.instances_of(category) if not each.crowd]
    if isinstance(alarm := current.selection, AlarmRef):
        return Subject(alarm.box, next((each for each in labels if each.box.corners == alarm.label), None))
    return Subject(None, current.instance if current.instance in labels else None)


class DiagnosisCard(QWidget):
    def __init__(self, state: PoseletEvaluation, current: PhotoOutcomes, fixes: QWidget) -> None:
        super().__init__()
        self._state, self._session, self._current = state, state.session, current
        self.diagnosis: Diagnosis | None = None
        self.title, self.message = label(role="title"), label(lines=2)
        grid = QGridLayout()
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(0)
        grid.setColumnStretch(1, 1)
        self._rows = []
        (blank := QPixmap(32, 32)).fill(Qt.GlobalColor.transparent)
        self._undecided = QIcon(blank)  # keeps the names in line
        for index, (_, name, tip) in enumerate(_STAGES):
            link, fact = QToolButton(), label(role="muted", tip=tip)
            link.setText(f" {name}")
            link.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
            link.setStyleSheet("QToolButton { padding: 0 4px; }")
            link.setCursor(Qt.CursorShape.PointingHandCursor)
            link.setFocusPolicy(Qt.FocusPolicy.TabFocus)
            link.setToolTip(tooltip("See this stage in Inspect"))
            link.clicked.connect(partial(self._open_stage, index))
            grid.addWidget(link, index, 0)
            grid.addWidget(fact, index, 1, Qt.AlignmentFlag.AlignRight)
            self._rows.append((link, fact))
        self._stages = boxed(grid)
        self._inspect = button(
            "Open in Inspect", self.inspect, primary=True, tip="See the stage that decided the result"
        )
        self._buttons = boxed(row(self._inspect, button("Open in Annotate", self.annotate), None))
        card = boxed(
            column(self.title, self.message, self._stages, None, self._buttons, fixes, margin=8, spacing=3),
            "card",
        )
        self.setLayout(column(card))
        self.title.setText(" ")
        for link, _ in self._rows:
            link.setIcon(theme.icon("done"))
        self.setMinimumHeight(self.sizeHint().height())  # so that the plot above never jumps
        current.changed.connect(self._fill)
        self._session.current.selection_changed.connect(self._fill)
        self._fill()

    def inspect(self) -> None:
        selection = self._session.current.selection
        if self.diagnosis:
            cause, last = self.diagnosis.cause, len(self.diagnosis.facts) - 1
            self._open_stage(cause if cause < Cause.LOW_SCORE else last)  # which set the final score
        elif isinstance(selection, AlarmRef):
            self._jump("Inspect", StageRef("detections", *selection))
        elif instance := self._session.current.instance:
            self._jump("Inspect", StageRef("detections", instance.box.corners))

    def annotate(self) -> None:
        selection = self._session.current.selection
        labelled = self._session.current.instance or subject(self._state).label
        self._jump("Annotate", ObjectRef(labelled.id) if labelled else None)
        if isinstance(selection, AlarmRef):
            self._session.view.show_box(Box.from_corners(*selection.box))

    def _open_stage(self, index: int) -> None:
        if self.diagnosis and (instance := self._session.current.instance):
            stage, labelled = _STAGES[index][0], instance.box.corners
            box = self.diagnosis.box if index >= Cause.BAD_BOX else None
            best = self.diagnosis.activation and ActivationRef(*self.diagnosis.activation)
            self._jump(
                "Inspect", StageRef(stage, box, labelled) if box else StageRef(stage, labelled, None, best)
            )

    def _jump(self, workspace: str, selection: Selected) -> None:
        self._session.navigation.jump(Place(workspace, None, selection))

    def _fill(self) -> None:
        selection, current = self._session.current.selection, self._current
        self.diagnosis = found = (
            current.diagnoses.get(selection.id) if isinstance(selection, ObjectRef) else None
        )
        title, message, linked = "Why was this one missed?", _ADVICE, False
        if found:
            title, message, linked = describe_cause(found.cause), found.message, True
            if not self._state.is_current_model:
                message = f"With the current model: {message}"
            elif (pose := current.pose) is not None and (model := self._state.models.model):
                message = describe_pose(pose, model.info.skeleton)
            self._show_stages(found)
        elif told := current.describe_alarm():
            (title, message), linked = told, True
        elif isinstance(selection, ObjectRef):
            other = "This object is not evaluated: it is a crowd, a proposal or of another category."
            message = other if current.analysis else current.problem or "Looking…"
        self.title.setText(title)
        self.message.setText(message)
        self._stages.setVisible(found is not None)
        self._buttons.setVisible(linked)

    def _show_stages(self, found: Diagnosis) -> None:
        for (link, text), fact in zip_longest(self._rows, found.facts):
            link.setVisible(fact is not None)
            text.setVisible(fact is not None)
            if fact:
                link.setIcon(self._undecided if fact.passed is None else theme.icon(*_MARKS[fact.passed]))
                text.setText(fact.text)
