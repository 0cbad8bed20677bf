"""The hierarchy of a scene model: an object, its named parts, and which detector finds each.

An object and its parts are its *elements*: element 0 is the whole, and element 1 + k is keypoint k.
"""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from poselets._utils.arrays import Table
from poselets.evaluation.matching import GroundTruth
from poselets.labels import Skeleton, boxes
from poselets.labels.names import parse_names

PART_SIZE = 0.5  # of the object's
MIN_OVERLAP = 0.3  # the IoU from which a box has found a labelled object


@dataclass(frozen=True)
class Scene(Table):
    """One row an object. An object's size is the square root of its box's area."""

    pose: NDArray[np.floating]  # (n, E, 3) x, y and size of each element, in pixels
    present: NDArray[np.bool_]  # (n, E)

    @classmethod
    def empty(cls, elements: int) -> "Scene":
        return cls(np.empty((0, elements, 3)), np.empty((0, elements), bool))

    @classmethod
    def of(cls, truth: GroundTruth) -> "Scene":
        size = np.sqrt(np.maximum(boxes.area(truth.box), 1))
        places = np.concatenate([boxes.centers(truth.box)[:, None], truth.points[..., :2]], axis=1)
        sizes = size[:, None] * np.r_[1, np.full(truth.points.shape[1], PART_SIZE)]
        return cls(np.dstack([places, sizes]), np.column_stack([truth.required, truth.points[..., 2] > 0]))


class Layout(Struct, frozen=True, dict=True):
    category: str
    skeleton: Skeleton
    aspect: float  # width over height of the object's box

    @property
    def elements(self) -> tuple[str, ...]:
        return self.category, *self.skeleton.names

    @cached_property
    def detector_of(self) -> NDArray[np.integer]:
        """(E,) the detector of each element. Mirror twins share one."""
        twins = np.minimum(self.skeleton.mirror_order, np.arange(len(self.skeleton.names)))
        return np.r_[0, 1 + np.unique(twins, return_inverse=True)[1]].astype(np.int64)

    @cached_property
    def detectors(self) -> tuple[str, ...]:
        """Their names: that of twins is what is left without the side."""
        names: list[str] = []
        for detector in range(self.detector_of.max() + 1):
            first, *twin = (self.elements[e] for e in np.flatnonzero(self.detector_of == detector))
            name = re.sub(r"(?i)[\W_]*(left|right)[\W_]*|^[lr][\W_]|[\W_][lr]$", " ", first).strip()
            name = parse_names((first, *twin))[0].part if name == first else name
            names.append(name if twin and name and name not in (*self.elements, *names) else first)
        return tuple(names)

    def box(self, pose: NDArray[np.floating]) -> NDArray[np.floating]:
        """(..., 4) left, top, right and bottom of objects at (..., 3) poses."""
        return boxes.around(pose[..., :2], pose[..., 2:] * self.aspect ** np.array([0.5, -0.5]))


def relative_pose(pose: NDArray[np.floating], origin: NDArray[np.floating]) -> NDArray[np.floating]:
    """Equation 4, for (..., 3) poses that broadcast: the shift in sizes of `origin`, and the log of the size ratio."""
    shift, ratio = (pose[..., :2] - origin[..., :2]) / origin[..., 2:], pose[..., 2:] / origin[..., 2:]
    return np.concatenate([shift, np.log(ratio)], axis=-1)


def absolute_pose(relative: NDArray[np.floating], origin: NDArray[np.floating]) -> NDArray[np.floating]:
    """The inverse of `relative_pose`."""
    place = origin[..., :2] + relative[..., :2] * origin[..., 2:]
    return np.concatenate([place, origin[..., 2:] * np.exp(relative[..., 2:])], axis=-1)
