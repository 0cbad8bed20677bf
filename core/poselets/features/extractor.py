"""The interface between photos and everything that learns from them: a grid of cells, each a vector of features."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from poselets._utils.kernels import kernel
from poselets._utils.parallel import parallel_map
from poselets.features.hog import BLANK_CELL, CELL, MIRROR_ORDER, MIRROR_SIGN, OUTSIDE, hog
from poselets.features.pyramid import PADDING, ImagePyramid, Level, Scales


class PhotoFeatures:
    """One photo's cells, at any scale and place. These are HOG's; other extractors add channels after them."""

    def __init__(self, photo: ImagePyramid) -> None:
        self.photo = photo

    def cells(self, pixels: NDArray[np.uint8], transform: NDArray[np.floating]) -> NDArray[np.int8]:
        """The (rows, columns, channels) features of (height, width, 3) pixels that were resampled from the photo.

        `transform` (2, 3) takes cells, counted from the top-left corner of those pixels, to photo pixels.
        """
        return hog(pixels)

    def levels(self, scales: Scales, which: slice = slice(None)) -> list[Level]:
        """The feature pyramid, finest first; empty if the photo is too small for a window."""

        def level(scale: float) -> Level:
            cells = self.cells(self.photo.resized(scale), np.eye(2, 3) * CELL / scale)
            rows, columns, channels = cells.shape
            padded = np.zeros((rows + 2 * PADDING, columns + 2 * PADDING, channels), np.int8)
            padded[..., OUTSIDE] = BLANK_CELL[OUTSIDE]
            padded[PADDING:-PADDING, PADDING:-PADDING] = cells
            return Level(padded, CELL / scale)

        return list(parallel_map(level, scales.all(self.photo.width, self.photo.height)[which]))

    def window(
        self, transform: NDArray[np.floating], shape: tuple[int, int]
    ) -> tuple[NDArray[np.uint8], NDArray[np.int8]]:
        """A window's pixels and its (rows, columns, channels) features. Arguments are as for `ImagePyramid.patch`."""
        rows, columns = shape
        pixels = self.photo.patch(transform, (rows + 2, columns + 2))  # a cell's norm needs its neighbours
        from_corner = transform.astype(float)
        from_corner[:, 2] = transform @ (-1 - columns / 2, -1 - rows / 2, 1)
        features = self.cells(pixels, from_corner)
        _blank_outside(features, from_corner, self.photo.width, self.photo.height)
        return pixels[CELL:-CELL, CELL:-CELL], features[1:-1, 1:-1]


@dataclass(frozen=True)
class FeatureExtractor(ABC):
    """A kind of features. A model file holds its `name` and its fields, which are whatever it has learnt."""

    name: ClassVar[str]

    @property
    @abstractmethod
    def mirror(self) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        """The (channels,) order and signs that give a cell's features in the mirrored photo."""

    @property
    def channels(self) -> int:
        return len(self.mirror[0])

    @abstractmethod
    def of(self, photo: ImagePyramid) -> PhotoFeatures:
        """Any number of threads may call this at once."""


@dataclass(frozen=True)
class HogExtractor(FeatureExtractor):
    """Histograms of oriented gradients, and colour. It has nothing to learn."""

    name = "hog"

    @property
    def mirror(self) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        return MIRROR_ORDER, MIRROR_SIGN

    def of(self, photo: ImagePyramid) -> PhotoFeatures:
        return PhotoFeatures(photo)


@kernel
def _blank_outside(features: np.ndarray, transform: np.ndarray, width: int, height: int) -> None:
    """Mark the cells whose middles lie beyond the photo's edge. `transform` is as for `PhotoFeatures.cells`."""
    for r in range(features.shape[0]):
        for c in range(features.shape[1]):
            x = transform[0, 0] * (c + 0.5) + transform[0, 1] * (r + 0.5) + transform[0, 2]
            y = transform[1, 0] * (c + 0.5) + transform[1, 1] * (r + 0.5) + transform[1, 2]
            if not (0 <= x <= width and 0 <= y <= height):
                features[r, c] = 0
                features[r, c, OUTSIDE] = BLANK_CELL[OUTSIDE]
