"""Which detections found which objects, by the rules of PASCAL VOC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import Table
from poselets.labels import Category, Instance, Photo, Skeleton, boxes
from poselets.labels.keypoint_matching import keypoint_columns, take_keypoints

MIN_OVERLAP = 0.5


class Outcome(IntEnum):
    IGNORED = -1
    FALSE = 0
    HIT = 1


@dataclass(frozen=True)
class GroundTruth(Table):
    """Labelled objects as arrays."""

    instance: NDArray[np.integer]  # (m,) ids
    box: NDArray[np.floating]  # (m, 4) left, top, right, bottom
    points: NDArray[np.floating]  # (m, K, 3) x, y and visibility; all 0 for a box-only object
    crowd: NDArray[np.bool_]  # (m,)
    difficult: NDArray[np.bool_]  # (m,)

    @classmethod
    def of(cls, instances: Sequence[Instance], keypoints: int = 0) -> "GroundTruth":
        """`keypoints` is K, the length of their skeleton; 0 leaves the keypoints out."""
        points = np.zeros((len(instances), keypoints, 3))
        for row, instance in enumerate(instances):
            if keypoints and instance.keypoints and not instance.crowd:
                points[row] = instance.points
        return cls(
            np.array([instance.id for instance in instances], np.int64),
            np.array([instance.box.corners for instance in instances], float).reshape(-1, 4),
            points,
            np.array([instance.crowd for instance in instances], bool),
            np.array([instance.difficult for instance in instances], bool),
        )

    @classmethod
    def in_photo(
        cls, photo: Photo, category: Category | None, skeleton: Skeleton | None = None
    ) -> "GroundTruth":
        """A photo's objects of that category, with the keypoints that `skeleton` names; by default their own."""
        own = category.skeleton if category else Skeleton()
        truth = cls.of(photo.instances_of(category) if category else [], len(own.names))
        if skeleton is None:
            return truth
        return replace(truth, points=take_keypoints(truth.points, keypoint_columns(skeleton, own)))

    @property
    def required(self) -> NDArray[np.bool_]:
        """(m,) the objects that a detector should find."""
        return ~(self.crowd | self.difficult)

    @property
    def posed(self) -> NDArray[np.bool_]:
        """(m,) the objects that have keypoints."""
        return self.points[..., 2].sum(axis=1) > 0


@dataclass(frozen=True)
class Matches(Table):
    """One row a detection, in the order given."""

    score: NDArray[np.floating]  # (n,)
    outcome: NDArray[np.integer]  # (n,) Outcome
    nearest: NDArray[np.integer]  # (n,) the row of the object that it overlaps most, or -1
    overlap: NDArray[np.floating]  # (n,) their IoU
    first: NDArray[
        np.bool_
    ]  # (n,) it is that object's best-scored match: a hit, unless the object is difficult


def match(
    corners: NDArray[np.floating],
    scores: NDArray[np.floating],
    truth: GroundTruth,
    min_overlap: float = MIN_OVERLAP,
) -> Matches:
    """Match one photo's (n, 4) boxes.

    Each goes to the object that it overlaps most. The best-scored match of an object is a hit and later ones
    are false. Matches of difficult objects are ignored, and so are false boxes that lie mostly in a crowd.
    """
    overlaps = np.column_stack(
        [np.zeros(len(corners)), boxes.iou(corners[:, None], truth.box) * ~truth.crowd]
    )
    nearest, overlap = overlaps.argmax(axis=1) - 1, overlaps.max(axis=1)
    close = overlap >= min_overlap
    outcome = np.full(len(corners), Outcome.FALSE)
    for crowd in truth.box[truth.crowd]:
        outcome[boxes.share_inside(corners, crowd) >= 0.5] = Outcome.IGNORED
    order = np.argsort(-scores, kind="stable")
    order = order[close[order]]
    first = np.zeros(len(corners), bool)
    first[order[np.unique(nearest[order], return_index=True)[1]]] = True
    outcome[first] = Outcome.HIT
    outcome[close & np.append(truth.difficult, False)[nearest]] = Outcome.IGNORED
    return Matches(scores, outcome, nearest, overlap, first)
