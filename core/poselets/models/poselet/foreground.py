"""Which cells of a photo belong to an object and not to a familiar background, such as that of a fixed camera."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from poselets._utils.arrays import sigmoid
from poselets.features.hog import CHANNELS
from poselets.features.pooling import pool
from poselets.features.pyramid import Level
from poselets.labels import boxes
from poselets.learning.mlp import MLP

FIELD = 3  # cells along one side of what decides a cell
SILHOUETTE_GRID, LAYOUT_GRID = (8, 7), (3, 3)  # rows and columns
CERTAIN = 100  # a probability of 1, as stored
_SURROUND = 1.75, 1.33  # the silhouette's width and height, over the box's


@dataclass(frozen=True)
class PhotoCells:
    """The one level of a photo's features that its foreground is found in."""

    level: Level
    size: tuple[int, int]  # of the photo

    @classmethod
    def of(cls, octaves: Sequence[Level], size: tuple[int, int]) -> "PhotoCells":
        """At half the finest scale, which is enough for the outline of an object."""
        return cls(octaves[:2][-1], size)

    @property
    def fields(self) -> NDArray[np.int8]:
        """(rows, columns, channels, FIELD, FIELD) a view of the features round each cell."""
        padded = np.pad(self.level.features, [(FIELD // 2,), (FIELD // 2,), (0,)], "edge")
        return sliding_window_view(padded, (FIELD, FIELD), axis=(0, 1))

    def layout(self) -> NDArray[np.int8]:
        """The mean edges and colours in each part of the photo, as one row. It hardly changes for a fixed camera."""
        whole = np.array([[0.0, 0, *self.size]])
        return pool([self.level], whole, LAYOUT_GRID, 1)[..., :CHANNELS].reshape(1, -1)

    def silhouettes(self, classifier: MLP, corners: NDArray[np.floating]) -> NDArray[np.int8]:
        """The mean probability of foreground on a grid in and round (H, 4) boxes, as a row for each."""
        rows, columns, _ = self.level.features.shape
        log_odds = classifier(self.fields.reshape(rows * columns, -1).astype(np.float32).T)
        found = np.rint(CERTAIN * sigmoid(log_odds)).astype(np.int8).reshape(rows, columns, 1)
        regions = boxes.around(boxes.centers(corners), boxes.sizes(corners) * _SURROUND)
        return pool([Level(found, self.level.cell)], regions, SILHOUETTE_GRID, 1).reshape(len(corners), -1)
