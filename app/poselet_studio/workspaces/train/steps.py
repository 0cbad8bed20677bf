"""The list of training's steps, with those that are done ticked off."""

from collections.abc import Iterable

from PySide6.QtCore import QEvent, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QHelpEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QToolTip, QWidget

from poselet_studio.state import theme
from poselet_studio.widgets.builders import tooltip
from poselets.training import MEASURING

_MEANINGS = {
    "Checking photos": "Each photo is read once. Any that is damaged or missing is left out.",
    "Describing the photos": "A pretrained network describes each photo. This is kept for the next training.",
    "Learning where parts lie": "A small network learns to turn those descriptions into a map of each part.",
    "Choosing parts to try": "Each candidate starts as a random part of one object. Similar poses are its examples.",
    "Collecting examples": "Each candidate's examples are aligned and cut out. Their average is its picture.",
    "Collecting background": "Whatever is not labelled in a complete photo is background.",
    "Learning each part": "Each candidate gets a classifier that tells its examples from background.",
    "Keeping the best parts": "The candidates scan the photos. Those that together find the most objects are kept.",
    "Learning from mistakes": "Each poselet is trained again, on the background that it mistook for its part.",
    "Testing the parts": "This shows how reliable each poselet is, and where the keypoints lie when it matches.",
    "Combining the parts": "Learns to combine the poselets' matches into objects, each with a box and a score.",
    "Improving the boxes": "Learns to correct the box and the score of each detection from a second look at the photo.",
    "Learning poses": "Learns how keypoints lie together, to propose and complete poses.",
    "Learning masks": "If objects have masks, each poselet learns which of its pixels belong to the object.",
    "Learning the detectors": "Trains a fast detector for the object and for each part, in several rounds.",
    "Testing the detectors": "The detectors run on the quarter of the photos that they were not trained on.",
    "Combining the detectors": "Those photos show how much evidence an object needs to count as real.",
    MEASURING: "The model runs on photos that it has never seen, to measure its accuracy.",
}  # fmt: skip
_INDENT = 24
_FEWEST_SHOWN = 5


class StepList(QWidget):
    def __init__(self, steps: Iterable[str]) -> None:
        super().__init__()
        self._reached, self._done = -1, 0.0
        self.set_steps(steps)

    def set_steps(self, steps: Iterable[str]) -> None:
        self._steps = *steps, MEASURING
        self.setFixedWidth(_INDENT + max(map(self.fontMetrics().horizontalAdvance, self._steps)) + 8)

    def present(self, step: str, done: float) -> None:
        """`step` is empty before the first."""
        self._reached, self._done = self._steps.index(step) if step else -1, done
        self.update()

    def minimumSizeHint(self) -> QSize:
        return QSize(self.width(), _FEWEST_SHOWN * self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        look = theme.colors()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for place, index in enumerate(self._shown):
                line = QRect(0, place * self._pitch, self.width(), self._pitch)
                mark = QRect(0, line.center().y() - 7, 16, 16)
                ring = QRectF(mark).adjusted(2, 2, -2, -2)
                finished = index < self._reached or (
                    index == len(self._steps) - 1 == self._reached and self._done >= 1
                )
                if finished:
                    theme.draw_icon(painter, mark, "done", look.good)
                else:
                    painter.setPen(
                        QPen(QColor(look.accent if index == self._reached else look.disabled), 1.2)
                    )
                    painter.setBrush(Qt.BrushStyle.NoBrush)
                    painter.drawEllipse(ring)
                    if index == self._reached:
                        painter.setBrush(QColor(look.accent))
                        painter.drawPie(ring, 90 * 16, -round(self._done * 360 * 16))
                painter.setPen(QColor(look.text if index == self._reached and not finished else look.muted))
                painter.drawText(
                    line.adjusted(_INDENT, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, self._steps[index]
                )

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (place := event.y() // self._pitch) < len(self._shown):
            QToolTip.showText(
                event.globalPos(), tooltip(_MEANINGS.get(self._steps[self._shown[place]], "")), self
            )
            return True
        return super().event(event)

    @property
    def _pitch(self) -> int:
        line = self.fontMetrics().height()
        return min(max(self.height() // len(self._steps), line), line + 12)

    @property
    def _shown(self) -> range:
        """All the steps or, in a short window, those round the present one."""
        number = min(self.height() // self._pitch, len(self._steps))
        first = min(max(self._reached - number // 2, 0), len(self._steps) - number)
        return range(first, first + number)
