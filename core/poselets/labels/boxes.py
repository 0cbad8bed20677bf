"""Geometry of boxes held as (..., 4) arrays of left, top, right, bottom. All functions broadcast,
and take integers or floats.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

OUTWARD = np.array([-1, -1, 1, 1])  # the sign with which each side moves as a box grows


def sizes(boxes: NDArray) -> NDArray:
    """(..., 2) width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def centers(boxes: NDArray) -> NDArray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def area(boxes: NDArray) -> NDArray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def around(center: NDArray, size: NDArray) -> NDArray:
    """The boxes of (..., 2) centres and (..., 2) widths and heights."""
    return np.concatenate([center - size / 2, center + size / 2], axis=-1)


def extent(places: NDArray) -> NDArray:
    """The boxes round (..., n, 2) places."""
    return np.concatenate([places.min(axis=-2), places.max(axis=-2)], axis=-1)


def contain(boxes: NDArray, places: ArrayLike) -> NDArray:
    """Whether (..., 2) places are in them, or on their edge."""
    return np.asarray(((boxes[..., :2] <= places) & (boxes[..., 2:] >= places)).all(axis=-1))


def intersection(a: NDArray, b: NDArray) -> NDArray:
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: NDArray, b: NDArray) -> NDArray:
    """Intersection over union. `iou(a[:, None], b)` gives every pair."""
    shared = intersection(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-12)


def share_inside(a: NDArray, b: NDArray) -> NDArray:
    """The fraction of `a` that lies in `b`."""
    return intersection(a, b) / np.maximum(area(a), 1e-12)


def clip(boxes: NDArray, size: tuple[int, int]) -> NDArray:
    """Boxes cut to a photo of (width, height)."""
    return np.clip(boxes, 0, np.tile(size, 2))
