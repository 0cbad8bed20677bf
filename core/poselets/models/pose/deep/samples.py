"""Augmented crops of the labelled objects. The backbone reads each once, and the network then sees it many times."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets.features import backbone
from poselets.features.pyramid import ImagePyramid
from poselets.labels import Skeleton, boxes
from poselets.models.pose.deep.crops import Crop, mirrors
from poselets.models.pose.estimator import keypoint_extent
from poselets.models.pose.training.prior import usable
from poselets.training.training_set import TrainingPhoto

_LEAN = 0.3  # radians; the standard deviation, for the three crops in five that lean
_BOX_JITTER = 0.02, 0.06, 0.12  # how far a box's sides move, over its size; each crop draws one
_GREY = 0.08  # the share of crops


@dataclass(frozen=True)
class PoseSample:
    crop: Crop
    tokens: NDArray[np.int8]  # (rows, columns, width)
    points: NDArray[np.floating]  # (K, 3) photo pixels; left and right are swapped in a mirrored crop


@dataclass(frozen=True)
class CropAugmentation:
    skeleton: Skeleton
    turns: bool  # objects face any way
    view: NDArray[np.floating] | None  # (4,) the box of every object, in close-ups from a fixed camera

    def samples(
        self, photo: TrainingPhoto, copies: NDArray[np.integer], seed: Sequence[int]
    ) -> list[PoseSample]:
        """So many crops of each of the photo's `usable` objects."""
        pyramid, random = ImagePyramid(photo.read()), np.random.default_rng(seed)
        objects, found = photo.truth[usable(photo.truth.points)], []
        for points, box, count in zip(objects.points, objects.box, copies, strict=True):
            for copy in random.integers(2) + np.arange(count):
                mirror = bool(copy % 2) and mirrors(self.skeleton, self.view)
                crop = self._crop(points, box, mirror, random)
                tokens = backbone.describe(_recoloured(crop.pixels(pyramid), random))
                found.append(
                    PoseSample(crop, tokens, points[self.skeleton.mirror_order] if mirror else points)
                )
        return found

    def _crop(self, points: np.ndarray, box: np.ndarray, mirror: bool, random: np.random.Generator) -> Crop:
        angle = (
            random.uniform(0, 2 * np.pi) if self.turns else random.normal(0, _LEAN) * (random.random() < 0.6)
        )
        if self.view is not None:
            angle, box, points = angle / 3, self.view, np.insert(self.view.reshape(2, 2), 2, 1, axis=1)
        linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        margins = box - keypoint_extent(points)
        if self.turns:
            margins = np.median(margins * boxes.OUTWARD) * boxes.OUTWARD
        if mirror:
            linear, margins = linear * (-1, 1), margins[[2, 1, 0, 3]] * (-1, 1, -1, 1)
        box = keypoint_extent(np.column_stack([points[:, :2] @ linear.T, points[:, 2]])) + margins
        size = boxes.sizes(box).clip(1)
        shifts = random.normal(size=4).clip(-2, 2) * random.choice(_BOX_JITTER)
        return Crop.around(box + shifts * np.tile(np.sqrt(size * size.max()), 2), linear)


def _recoloured(pixels: np.ndarray, random: np.random.Generator) -> np.ndarray:
    saturation = 0 if random.random() < _GREY else random.uniform(0.6, 1.3)
    gain = random.uniform(0.75, 1.25) * random.uniform(0.93, 1.07, (3, 1))
    mixing = gain * (saturation * np.eye(3) + (1 - saturation) / 3)
    return cv2.transform(pixels, np.column_stack([mixing, np.full(3, random.normal(0, 12))]))
