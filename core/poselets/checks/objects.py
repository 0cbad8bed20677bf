"""The labelled objects of one category, as arrays."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from poselets.checks.findings import Finding, FindingKind
from poselets.evaluation.matching import GroundTruth
from poselets.labels import Category, Dataset, Instance, Photo, boxes
from poselets.media.sources import ImageSource

_REACH = 1e7  # pixels; a coordinate past this is no more wrong, and would overflow


@dataclass(frozen=True)
class CategoryObjects:
    category: Category
    photos: list[Photo]  # of each
    sources: list[ImageSource]
    instances: list[Instance]
    points: NDArray[np.floating]  # (n, K, 3)
    boxes: NDArray[np.floating]  # (n, 4)

    @classmethod
    def of(cls, dataset: Dataset, category: Category) -> "CategoryObjects":
        """All but crowds, and those in excluded photos."""
        photos = (photo for photo in dataset.photos if not photo.excluded)
        pairs = [(photo, each) for photo in photos for each in photo.instances_of(category) if not each.crowd]
        instances = [each for _, each in pairs]
        truth = GroundTruth.of(instances, len(category.skeleton.names))
        points, corners = (each.clip(-_REACH, _REACH) for each in (truth.points, truth.box))
        owners = [photo for photo, _ in pairs]
        return cls(category, owners, list(map(dataset.source, owners)), instances, points, corners)

    @cached_property
    def placed(self) -> NDArray[np.bool_]:
        """(n, K)"""
        return self.points[..., 2] > 0

    @cached_property
    def sizes(self) -> NDArray[np.floating]:
        """(n,) pixels: the root of the box's area, but half of its length at least."""
        sides = np.maximum(boxes.sizes(self.boxes), 1)
        return np.maximum(np.sqrt(sides.prod(axis=1)), sides.max(axis=1) / 2)

    def finding(self, row: int, kind: FindingKind, score: float, message: str, **details: Any) -> Finding:
        """`details` are the optional fields of a `Finding`."""
        return Finding(
            kind, float(score), message, self.photos[row], self.category, self.instances[row], **details
        )

    def name(self, keypoint: int) -> str:
        return self.category.skeleton.names[keypoint].replace("_", " ")
