"""The scales at which a photo is searched, and the photo resampled to any of them."""

from dataclasses import dataclass
from math import floor, hypot, log2, sqrt

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from poselets.features.hog import CELL

PADDING = 3  # blank cells round each level, so that a window can hang over the photo's edge
_SMALLEST_LEVEL = 4  # cells


class Scales(Struct, frozen=True):
    """Which scales of a photo are searched."""

    levels_per_octave: int = 5
    max_enlargement: float = 2.0
    min_pixels: int = 750_000  # a smaller photo is enlarged towards this
    max_pixels: int = 2_250_000  # a larger one is shrunk to this

    @property
    def octaves(self) -> slice:
        """The first level of each octave."""
        return slice(None, None, self.levels_per_octave)

    def first(self, width: int, height: int) -> float:
        """The finest scale for a photo of that size."""
        pixels = width * height
        return min(sqrt(np.clip(pixels, self.min_pixels, self.max_pixels) / pixels), self.max_enlargement)

    def all(self, width: int, height: int) -> NDArray[np.floating]:
        first = self.first(width, height)
        octaves = log2(first * min(width, height) / (_SMALLEST_LEVEL * CELL))
        return first * 0.5 ** (
            np.arange(floor(octaves * self.levels_per_octave) + 1) / self.levels_per_octave
        )


@dataclass(frozen=True)
class Level:
    features: NDArray[np.int8]  # (rows, columns, channels) int8, padding included
    cell: float  # photo pixels per cell


class ImagePyramid:
    """A photo at full size, half size and so on, so that it can be resampled without aliasing."""

    def __init__(self, image: NDArray[np.uint8]) -> None:
        """`image` is (height, width, channels) uint8."""
        self.image, (self.height, self.width) = image, image.shape[:2]
        self._images: list[np.ndarray] = [image]
        while min(self._images[-1].shape[:2]) >= 4:
            self._images.append(
                cv2.resize(self._images[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            )

    def resized(self, scale: float) -> NDArray[np.uint8]:
        source, source_scale = self._source(scale)
        return np.asarray(
            cv2.resize(source, None, fx=scale / source_scale, fy=scale / source_scale), np.uint8
        )

    def patch(
        self, transform: NDArray[np.floating], shape: tuple[int, int], cell: int = CELL
    ) -> NDArray[np.uint8]:
        """The pixels of a window of (rows, columns) cells, drawn at `cell` pixels a cell.

        `transform` (2, 3) takes cells, counted from the window's centre, to photo pixels.
        """
        size = int(shape[1] * cell), int(shape[0] * cell)
        source, source_scale = self._source(cell / hypot(transform[0, 0], transform[1, 0]))
        matrix = np.multiply(transform, source_scale / cell, dtype=float)
        # OpenCV counts from the centre of the first pixel.
        matrix[:, 2] = matrix @ (0.5 - size[0] / 2, 0.5 - size[1] / 2, cell) - 0.5
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        pixels = cv2.warpAffine(source, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(pixels, np.uint8)

    def _source(self, scale: float) -> tuple[np.ndarray, float]:
        octave = min(max(floor(1e-6 - log2(scale)), 0), len(self._images) - 1)
        return self._images[octave], 0.5**octave
