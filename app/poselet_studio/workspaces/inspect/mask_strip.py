"""The stages of a mask, as a row of small pictures to choose from."""

from collections.abc import Callable

import numpy as np
from PySide6.QtCore import QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QResizeEvent

from poselet_studio.canvas.drawing import smooth_painter
from poselet_studio.state import theme
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.tiles import Tile, TileGrid
from poselet_studio.workspaces.inspect.mask_pictures import PICTURES
from poselets.labels import Box, boxes

NAMES = list(PICTURES)
_SHARPNESS = 2  # pixels of a picture to one of the screen
_PAUSE_MS = 120  # that a slider must rest before the pictures are drawn again


class StageStrip(TileGrid):
    def __init__(self) -> None:
        super().__init__(self._tile, QSize(60, 60), selectable=True)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.images: dict[int, QImage] = {}
        self._paint: Callable[[str, QPainter, Viewport], None] | None = None
        self._corners, self._waiting = np.zeros(4), list[int]()
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._draw_next)
        self.fill(len(NAMES))

    def present(self, paint: Callable[[str, QPainter, Viewport], None], corners: np.ndarray) -> None:
        """`paint` draws the picture of that name. They show a (4,) box, and are drawn one to a frame."""
        self._paint, self._corners, self._waiting = paint, corners, list(range(len(NAMES)))
        self._timer.start(_PAUSE_MS if self.images else 0)

    def clear(self) -> None:
        self._timer.stop()
        self._paint, self.images = None, {}
        self.viewport().update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        room = self.viewport().size()
        self.set_picture_size(
            QSize((room.width() - 8) // len(NAMES) - 8, room.height() - self.fontMetrics().height() - 16)
        )
        if self._paint:
            self.present(self._paint, self._corners)

    def _tile(self, index: int) -> Tile:
        return Tile(self.images.get(index), NAMES[index], PICTURES[NAMES[index]].meaning)

    def _draw_next(self) -> None:
        if not (self._paint and self._waiting):
            return
        index = self._waiting.pop()
        image = QImage(self.picture_rect(0).size() * _SHARPNESS, QImage.Format.Format_RGB32)
        shape = np.array([image.width(), image.height()])
        size = 1.1 * shape * (boxes.sizes(self._corners).clip(1) / shape).max()
        region = Box.from_corners(*boxes.around(boxes.centers(self._corners), size))
        image.fill(QColor(theme.DARK.canvas))
        with smooth_painter(image) as painter:
            self._paint(NAMES[index], painter, Viewport.placed(region, QRectF(image.rect())))
        self.images[index] = image
        self.viewport().update()
        self._timer.start(0)
