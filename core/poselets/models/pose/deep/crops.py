"""The crop round one object that the backbone reads. Places in a crop are in patches, from its top-left corner."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets.features import backbone
from poselets.features.pyramid import ImagePyramid
from poselets.labels import Skeleton, boxes

_SHAPES = np.array([(21, 9), (19, 10), (16, 12), (14, 14), (12, 16), (10, 19)])  # rows, columns
_PADDING = 1.2
_LEAST_SIDE = 8.0  # pixels


@dataclass(frozen=True)
class Crop:
    shape: tuple[int, int]  # rows and columns of patches
    transform: NDArray[np.floating]  # (2, 3) from patches, counted from its centre, to photo pixels
    extent: NDArray[np.floating]  # (2,) the width and height of the object's box, in patches

    @classmethod
    def around(cls, box: NDArray[np.floating], linear: NDArray[np.floating] | None = None) -> "Crop":
        """The shape that shows a (4,) box largest. The box is in the photo as turned or mirrored by (2, 2) `linear`."""
        size = np.maximum(boxes.sizes(box), _LEAST_SIDE)
        patches = _PADDING * (size[::-1] / _SHAPES).max(axis=1)
        rows, columns = _SHAPES[patches.argmin()].tolist()
        transform = np.column_stack([patches.min() * np.eye(2), boxes.centers(box)])
        return cls(
            (rows, columns), transform if linear is None else linear.T @ transform, size / patches.min()
        )

    @property
    def patch(self) -> float:
        """Photo pixels along one side of a patch."""
        return float(np.hypot(*self.transform[:, 0]))

    def pixels(self, photo: ImagePyramid) -> NDArray[np.uint8]:
        return photo.patch(self.transform, self.shape, backbone.PATCH)

    def from_photo(self, places: NDArray[np.floating]) -> NDArray[np.floating]:
        """For (..., 2) photo pixels."""
        return (places - self.transform[:, 2]) @ np.linalg.inv(self.transform[:, :2]).T + self._centre

    def to_photo(self, places: NDArray[np.floating]) -> NDArray[np.floating]:
        return (places - self._centre) @ self.transform[:, :2].T + self.transform[:, 2]

    def holds(self, places: NDArray[np.floating]) -> NDArray[np.bool_]:
        return (abs(self.from_photo(places) - self._centre) < self._centre).all(axis=-1)

    @property
    def _centre(self) -> np.ndarray:
        return np.array(self.shape[::-1]) / 2


def mirrors(skeleton: Skeleton, view: NDArray[np.floating] | None) -> bool:
    """Whether to use mirrored crops. Without pairs, or in a fixed view, a keypoint may have an unnamed side."""
    return bool(skeleton.mirror_pairs) and view is None
