"""The selected activation, at the top of the details."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QLabel, QWidget

from poselet_studio.state.words import ABOUT_POSELET, ABOUT_SCORES, format_score
from poselet_studio.widgets.builders import column, grow, label, row, tooltip
from poselet_studio.workspaces.inspect.state import InspectState
from poselets.models.poselet import Trace

_PATCH = QSize(44, 48)


class ActivationCard(QWidget):
    def __init__(self, state: InspectState) -> None:
        super().__init__()
        self._state = state
        self._patch = QLabel(alignment=Qt.AlignmentFlag.AlignCenter)
        self._patch.setFixedSize(_PATCH)
        self._patch.setToolTip(tooltip("The average of this poselet's training examples"))
        self.title = label(role="title", wrap=True, tip=ABOUT_POSELET)
        self.scores = label(tip=ABOUT_SCORES)
        self.setLayout(row(self._patch, grow(column(self.title, self.scores, spacing=0)), spacing=8))

    def present(self, trace: Trace, activation: int) -> None:
        poselet, ratio = int(trace.activations.poselet[activation]), self.devicePixelRatioF()
        patch = self._state.models.patch(poselet).scaled(
            _PATCH * ratio, Qt.AspectRatioMode.KeepAspectRatio, Qt.TransformationMode.SmoothTransformation
        )
        patch.setDevicePixelRatio(ratio)
        self._patch.setPixmap(QPixmap.fromImage(patch))
        self.title.setText(self._state.activation_name(activation))
        self.scores.setText(scores_of(trace, activation))


def scores_of(trace: Trace, activation: int) -> str:
    return (
        f"Alone, q {format_score(trace.activations.q[activation])}  →  "
        f"in context, Q {format_score(trace.context.Q[activation])}"
    )
