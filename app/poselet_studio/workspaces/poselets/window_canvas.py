"""The photo with its labelled skeletons, on which a drag draws a window."""

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_box, draw_skeleton, draw_tag
from poselet_studio.canvas.legend import SIDES, LegendEntry
from poselet_studio.canvas.widget import PhotoCanvas
from poselet_studio.state.session import Session
from poselet_studio.state.viewport import Viewport
from poselet_studio.workspaces.poselets.tiles import VERDICTS
from poselets.analysis import PoseletActivations
from poselets.labels import Box

_LEAST_SIDE = 8  # screen pixels
_WINDOW = LegendEntry("Your window", palette.YELLOW, "box")


class WindowCanvas(PhotoCanvas):
    """The right and middle buttons pan."""

    drawn = Signal(object)  # the (4,) corners, at each move of the drag

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.drawn_window: tuple[int, np.ndarray] | None = None  # its photo's id, and its corners
        self._activations = PoseletActivations.none()
        self._start: tuple[float, float] | None = None
        self.setCursor(Qt.CursorShape.CrossCursor)
        self.show_activations(self._activations)
        session.document.edited.connect(self.refresh)
        session.current.photo_changed.connect(self._drop)

    def show_activations(self, activations: PoseletActivations) -> None:
        self._activations = activations
        self.legend = [*SIDES, _WINDOW, *(VERDICTS.values() if len(activations) else ())]
        self.refresh()

    def paint_overlay(self, painter: QPainter, viewport: Viewport) -> None:
        photo = self.session.current.photo
        if photo is None or self.session.current.problem:
            return
        for category in self.session.project.categories:
            for instance in photo.instances_of(category):
                draw_skeleton(painter, viewport, category.skeleton, instance.points, radius=3, width=1.5)
        here = self._activations[self._activations.photo == photo.id]
        for row in reversed(range(len(here))):
            box, style = Box.from_corners(*here.window[row]), VERDICTS[here.verdict[row]]
            draw_box(painter, viewport, box, style.color, width=2)
            draw_tag(painter, viewport, viewport.point(box.x, box.y), f"{here.q[row]:.2f}", style.color)

    def paint_live(self, painter: QPainter, viewport: Viewport) -> None:
        if self.drawn_window and self.drawn_window[0] == self.session.current.photo_id:
            draw_box(painter, viewport, Box.from_corners(*self.drawn_window[1]), _WINDOW.color, width=2)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            super().mousePressEvent(event)
        elif self.session.current.picture and not self.session.current.problem:
            self._start = self.viewport.to_photo(event.position())

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._start is None:
            super().mouseMoveEvent(event)
            return
        ends = np.sort([self._start, self.viewport.to_photo(event.position())], axis=0)
        if (ends[1] - ends[0]).min() * self.viewport.scale >= _LEAST_SIDE:
            self.drawn.emit(ends.ravel())

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._drop()
        super().mouseReleaseEvent(event)

    def _drop(self) -> None:
        self._start = None
