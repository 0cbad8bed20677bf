"""The region round one object, resampled to a limited number of pixels.

Every stage works in a frame, so time and memory do not depend on the photo's size, nor α on the object's.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from poselets.features.pyramid import ImagePyramid
from poselets.labels import boxes

_FEWEST, _MOST = 2_500, 14_000  # pixels
_MOST_DEEP = 20_000  # deep features place an outline well enough to gain from more
_FULL_SCORE = 0.4  # from which a frame has the most; below it, they fall with the score
_MARGIN = 0.25  # round the box, as a share of its geometric mean side
_MAX_ENLARGEMENT = 2
_MIN_SIDE = 8


@dataclass(frozen=True)
class Frame:
    region: tuple[int, int, int, int]  # left, top, right, bottom in the photo
    size: tuple[int, int]  # its own width and height

    @classmethod
    def around(
        cls, box: NDArray[np.floating], photo_size: tuple[int, int], score: float = 1, deep: bool = False
    ) -> "Frame":
        """Most detections are weak, and their masks count for little, so a lower score gets fewer pixels."""
        wider = boxes.clip(box + _MARGIN * np.sqrt(boxes.area(box)) * boxes.OUTWARD, photo_size)
        region = np.concatenate([np.floor(wider[:2]), np.ceil(wider[2:])]).astype(int)
        pixels = max(_FEWEST, (_MOST_DEEP if deep else _MOST) * min(score / _FULL_SCORE, 1))
        scale = min(np.sqrt(pixels / boxes.area(region)), _MAX_ENLARGEMENT)
        size = np.maximum(np.rint(boxes.sizes(region) * scale), _MIN_SIDE).astype(int)
        return cls(tuple(region.tolist()), tuple(size.tolist()))

    @property
    def window(self) -> tuple[slice, slice]:
        """Indexes the region in an array the size of the photo."""
        left, top, right, bottom = self.region
        return slice(top, bottom), slice(left, right)

    @property
    def step(self) -> NDArray[np.floating]:
        """(2,) photo pixels per frame pixel, in x and y."""
        return np.subtract(self.region[2:], self.region[:2]) / self.size

    def local(self, corners: NDArray[np.floating]) -> NDArray[np.floating]:
        """(..., 4) boxes in the photo as boxes in the frame."""
        return (corners - self.region[:2] * 2) / (self.step.tolist() * 2)

    def place(self, corners: NDArray[np.floating]) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """Its (..., 1, width) columns and (..., height, 1) rows, from -1 to 1 across a (4,) box or (n, 4) boxes."""
        left, top, right, bottom = self.local(corners).T[..., None, None]
        x, y = np.arange(1, 2 * self.size[0], 2), np.arange(1, 2 * self.size[1], 2)[:, None]
        return (x - left - right) / (right - left), (y - top - bottom) / (bottom - top)

    def cut(self, pyramid: ImagePyramid) -> NDArray[np.uint8]:
        """The frame's (height, width, ...) pixels."""
        transform = np.column_stack([np.diag(self.step), boxes.centers(np.array(self.region))])
        return pyramid.patch(transform, self.size[::-1], cell=1)

    def stack(self, maps: Sequence[ArrayLike]) -> NDArray[np.float32]:
        """(maps, height, width), from maps, rows, columns and numbers that broadcast over the frame."""
        stacked = np.empty((len(maps), *self.size[::-1]), np.float32)
        for index, values in enumerate(maps):
            stacked[index] = values
        return stacked

    def enlarge(self, values: NDArray[np.floating]) -> NDArray[np.uint8]:
        """(height, width) values from 0 to 1 as uint8 over the region, at the photo's resolution."""
        size = boxes.sizes(np.array(self.region)).tolist()
        return np.asarray(cv2.resize(cv2.convertScaleAbs(values, alpha=255), size), np.uint8)
