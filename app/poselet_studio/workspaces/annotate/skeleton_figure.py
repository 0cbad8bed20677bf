"""The figure in the skeleton editor, on which keypoints are arranged, joined and paired."""

from enum import Enum

from msgspec.structs import replace
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_tag, pen
from poselet_studio.widgets.builders import display_name
from poselet_studio.workspaces.annotate.painting import draw_halo
from poselet_studio.workspaces.annotate.skeleton_diagram import SkeletonDiagram
from poselets.labels import Skeleton


class Mode(Enum):
    """A title, how many keypoints it takes, and what to do."""

    ARRANGE = "Arrange", 0, "Drag a keypoint to arrange the figure. Double-click an empty spot to add one."
    EDGES = "Edges", 2, "Click two keypoints to join them. The same two again remove the edge."
    MIRROR = (
        "Mirror Pairs",
        2,
        "Click a left keypoint, then the matching right one. The same two again unpair them.",
    )
    TORSO = (
        "Torso",
        4,
        "Click the left shoulder, right shoulder, left hip and right hip. The same four remove it.",
    )


class EditableDiagram(SkeletonDiagram):
    edited = Signal(object)  # the new `Skeleton`
    added = Signal(float, float)
    margin, radius = 34, 5.5

    def __init__(self) -> None:
        super().__init__()
        self.mode = Mode.ARRANGE
        self.picked: list[int] = []
        self._dragged: int | None = None
        self.setMinimumSize(300, 300)

    def set_mode(self, mode: Mode) -> None:
        self.mode, self.picked = mode, []
        self.update()

    def paint_figure(self, painter: QPainter, places: list[QPointF]) -> None:
        if self.mode is Mode.MIRROR:
            painter.setPen(pen(palette.YELLOW, 1.5, dashed=True))
            for left, right in self.skeleton.mirror_pairs:
                painter.drawLine(places[left], places[right])
        super().paint_figure(painter, places)
        for index in self.picked:
            draw_halo(painter, places[index])
        if self.current is not None:
            draw_tag(
                painter,
                self.viewport,
                places[self.current] + QPointF(14, -6),
                display_name(self.skeleton.names[self.current]),
            )

    def mousePressEvent(self, event: QMouseEvent) -> None:
        index = self.keypoint_at(event.position())
        if index is None or index in self.picked:
            self.picked = []
        elif self.mode is Mode.ARRANGE:
            self._dragged = index
        else:
            self.picked.append(index)
            if len(self.picked) == self.mode.value[1]:
                picked, self.picked = self.picked, []
                self.edited.emit(_toggled(self.skeleton, self.mode, picked))
        super().mousePressEvent(event)
        self.update()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._dragged is not None and event.buttons() & Qt.MouseButton.LeftButton:
            layout = list(self.skeleton.layout)
            layout[self._dragged] = self._place(event)
            self.edited.emit(replace(self.skeleton, layout=tuple(layout)))
        else:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragged = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.keypoint_at(event.position()) is None:
            self.added.emit(*self._place(event))
        else:
            self.mousePressEvent(event)

    def _place(self, event: QMouseEvent) -> tuple[float, float]:
        x, y = (round(min(max(value, 0), 1), 3) for value in self.viewport.to_photo(event.position()))
        return x, y


def _toggled(skeleton: Skeleton, mode: Mode, picked: list[int]) -> Skeleton:
    a, b, *rest = picked
    if mode is Mode.TORSO:
        torso = (a, b, rest[0], rest[1])
        return replace(skeleton, torso=None if torso == skeleton.torso else torso)
    if mode is Mode.EDGES:
        others = tuple(edge for edge in skeleton.edges if set(edge) != {a, b})
        return replace(skeleton, edges=others if others != skeleton.edges else (*others, (a, b)))
    pairs = tuple(pair for pair in skeleton.mirror_pairs if not {a, b} & set(pair))
    return replace(skeleton, mirror_pairs=pairs if (a, b) in skeleton.mirror_pairs else (*pairs, (a, b)))
