"""The interface of whatever places an object's keypoints on a photo."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from poselets.features.pyramid import ImagePyramid
from poselets.labels import Skeleton, boxes
from poselets.labels.detections import Detections
from poselets.labels.poses import LIKELY, box_around
from poselets.media.images import Size
from poselets.models.pose.prior import PosePrior, as_complex
from poselets.models.pose.statistics import PoseStatistics

_SAME_OBJECT = 0.6  # the median gap between two poses, over the spread of the keypoints


@dataclass(frozen=True)
class PosePrompt:
    """What is known of one object, in photo pixels."""

    placed: NDArray[np.floating]  # (K, 3) x, y and visibility, which is 0 unless the user has placed it
    absent: NDArray[np.bool_] | bool = False  # (K,) the keypoints that the user has said it lacks
    votes: NDArray[np.floating] | None = None  # (K, 3) the `keypoints` of its detection, or its last pose
    box: NDArray[np.floating] | None = None  # (4,) left, top, right, bottom

    @property
    def states(self) -> NDArray[np.integer]:
        """(K,) 1 for placed, -1 for absent, 0 for open."""
        return np.where(self.placed[:, 2] > 0, 1, -np.asarray(self.absent, int))

    @property
    def is_sufficient(self) -> bool:
        """Whether it gives the object a place and a size."""
        return self.votes is not None or self.box is not None or self.clicks >= 2

    @property
    def clicks(self) -> int:
        """In how many different places the user has put keypoints."""
        return len(set(as_complex(self.placed[self.placed[:, 2] > 0])))

    def allows(self, region: NDArray[np.floating]) -> bool:
        """Whether the object may be in a (4,) region: its box, or else its votes, overlap it or are not known."""
        known = self.box if self.box is not None or self.votes is None else keypoint_extent(self.votes)
        return known is None or bool((known[:2] <= region[2:]).all() and (region[:2] <= known[2:]).all())

    def settle(
        self, places: NDArray[np.floating], presence: NDArray[np.floating], confidence: NDArray[np.floating]
    ) -> NDArray[np.floating]:
        """An estimate's (K, 4), from (K, 2), (K,) and (K,), in which the user has the last word."""
        states = self.states
        places = np.where(states[:, None] > 0, self.placed[:, :2], places)
        return np.column_stack(
            [places, np.where(states, states > 0, presence), np.where(states > 0, 1, confidence)]
        )


class PoseEstimator(ABC):
    """It holds its own weights. One estimator can serve several threads at once."""

    skeleton: Skeleton
    poses: PoseStatistics
    prior: PosePrior  # over the poses that it was trained on

    @abstractmethod
    def estimate(
        self, photo: ImagePyramid, prompt: PosePrompt, prior: PosePrior | None = None
    ) -> NDArray[np.floating]:
        """(K, 4) x, y, presence and confidence. `prior` stands in for its own.

        Presence is how likely the object is to show the keypoint. Confidence is the chance that, if it does, the
        place is right, as `keypoint_errors.is_right` defines it.
        """

    @abstractmethod
    def heat_maps(
        self, photo: ImagePyramid, prompt: PosePrompt
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        """(K, rows, columns) from 0 to 1, and the (2, 3) transform from a sample's (column, row) to photo pixels."""

    def is_ready(self, photo: ImagePyramid, prompt: PosePrompt) -> bool:
        """Whether `estimate` would take only a few milliseconds."""
        return True

    def find(self, photo: ImagePyramid) -> Detections | None:
        """The objects that it finds with no prompt, likeliest first; None if it needs a detector for that."""
        return None

    def refine(self, image: NDArray[np.uint8], detections: Detections, min_score: float = 0) -> Detections:
        """The detections in a (height, width, 3) photo, with better keypoints for those that reach a score."""
        keypoints, rows = detections.keypoints.copy(), np.flatnonzero(detections.score >= min_score)
        confidence = detections.confidence.copy()
        if len(rows):
            photo, nothing = ImagePyramid(image), np.zeros_like(keypoints[0])
            for row in rows:
                pose = self.estimate(
                    photo, PosePrompt(nothing, votes=keypoints[row], box=detections.box[row])
                )
                keypoints[row], confidence[row] = pose[:, :3], pose[:, 3]
        return replace(detections, keypoints=keypoints, confidence=confidence)


def detections_of(poses: NDArray[np.floating], scores: NDArray[np.floating], size: Size) -> Detections:
    """(n, K, 4) estimates, best first, in a photo of that width and height. Those that repeat a better one go."""
    places, rows = as_complex(poses), list[int]()
    for row, own in enumerate(places):
        if all(np.median(abs(own - places[other])) > _SAME_OBJECT * own.std() for other in rows):
            rows.append(row)
    poses = poses[rows]
    shown = poses[..., 2] >= np.minimum(LIKELY, np.median(poses[..., 2], axis=1, keepdims=True))
    around = (box_around(each, None, size) for each in np.dstack([poses[..., :2], shown]))
    box = np.reshape([each.corners for each in around if each], (-1, 4))
    torso = np.column_stack([boxes.centers(box), boxes.sizes(box).max(axis=1) / 2, np.zeros(len(box))])
    return Detections(box, scores[rows], torso, poses[..., :3], np.arange(len(rows)), poses[..., 3])


def keypoint_extent(points: NDArray[np.floating]) -> NDArray[np.floating]:
    """The (4,) box round the (K, 3) keypoints that an object has, or probably has."""
    return boxes.extent(points[points[:, 2] >= min(LIKELY, np.sort(points[:, 2])[-2:][0]), :2])
