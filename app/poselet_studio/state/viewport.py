"""How the current photo is looked at. Canvases that share a `ViewState` zoom and pan together."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PySide6.QtCore import QObject, QPointF, QRectF, Signal

from poselets.labels import Box

MAX_SCALE = 96.0  # screen pixels to a photo pixel
_LEAST_SHOWN = 48  # photo pixels; fewer show too little to tell what an object is
_MARGIN = 14  # screen pixels around a fitted photo, so that points on its edge can be grabbed


class Viewport(NamedTuple):
    """Maps photo pixels to a canvas of `width` by `height`: screen = photo * scale + (left, top)."""

    scale: float
    left: float
    top: float
    width: float
    height: float

    def to_screen(self, points: ArrayLike) -> np.ndarray:
        """(..., 2) photo positions as canvas positions."""
        return np.asarray(points, dtype=float) * self.scale + (self.left, self.top)

    def to_photo(self, position: QPointF) -> tuple[float, float]:
        return (position.x() - self.left) / self.scale, (position.y() - self.top) / self.scale

    def point(self, x: float, y: float) -> QPointF:
        return QPointF(x * self.scale + self.left, y * self.scale + self.top)

    def rect(self, box: Box) -> QRectF:
        corner = self.point(box.x, box.y)
        return QRectF(corner.x(), corner.y(), box.width * self.scale, box.height * self.scale)

    @property
    def bounds(self) -> QRectF:
        return QRectF(0, 0, self.width, self.height)

    @classmethod
    def centred(cls, x: float, y: float, scale: float, width: float, height: float) -> "Viewport":
        return cls(scale, width / 2 - x * scale, height / 2 - y * scale, width, height)

    @classmethod
    def placed(cls, region: Box, place: QRectF) -> "Viewport":
        """Shows a region of the photo at a place of the same shape."""
        scale = place.width() / region.width
        left, top = place.left() - region.x * scale, place.top() - region.y * scale
        return cls(scale, left, top, place.right(), place.bottom())


class ViewState(QObject):
    changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.keep_zoom = False  # from one photo to the next
        self.brightness = 0.0  # -1 to 1
        self.contrast = 0.0  # -1 to 1
        self._region: Box | None = None  # what to fit; None for the whole photo
        self._fixed: tuple[float, float, float] | None = None  # centre x, y and scale, once set by hand

    def viewport(
        self, photo_size: tuple[int, int], width: float, height: float, subject: Box | None = None
    ) -> Viewport:
        """Until the user zooms, it fits `subject`, or else the whole photo."""
        if self._fixed:
            return Viewport.centred(*self._fixed, width, height)
        x, y, across, down = self._region or subject or Box(0, 0, *photo_size)
        scale = min(max(width - 2 * _MARGIN, 1) / across, max(height - 2 * _MARGIN, 1) / down, MAX_SCALE)
        middle = np.array([x + across / 2, y + down / 2])
        if subject and not self._region:
            # It is slid so that the photo fills the view, and is never shown smaller than whole.
            scale = max(scale, self.viewport(photo_size, width, height).scale)
            half = np.minimum((np.array([width, height]) / 2 - 2 * _MARGIN) / scale, np.divide(photo_size, 2))
            middle = middle.clip(half, photo_size - half)
        return Viewport.centred(middle.item(0), middle.item(1), scale, width, height)

    def fit(self) -> None:
        self._region = self._fixed = None
        self.changed.emit()

    def show_box(self, box: Box) -> None:
        """Zoom to a box, with some room around it."""
        side = max(box.width, box.height)
        pad = max(0.12 * side, (_LEAST_SHOWN - side) / 2)
        self._region = Box(box.x - pad, box.y - pad, box.width + 2 * pad, box.height + 2 * pad)
        self._fixed = None
        self.changed.emit()

    def look_at(self, x: float, y: float, scale: float) -> None:
        self._fixed = x, y, scale
        self.changed.emit()

    def adjust(self, brightness: float, contrast: float) -> None:
        self.brightness, self.contrast = brightness, contrast
        self.changed.emit()

    def tones(self) -> np.ndarray | None:
        """The (256,) table that applies brightness and contrast; None if it would change nothing."""
        if not (self.brightness or self.contrast):
            return None
        levels = np.linspace(0, 1, 256) ** (4.0**-self.brightness)  # a gamma curve keeps the highlights
        return np.rint(255 * np.clip((levels - 0.5) * 4.0**self.contrast + 0.5, 0, 1)).astype(np.uint8)
