"""Suggested points: where the keypoints that the user has not placed probably are."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from poselets.features.pyramid import ImagePyramid
from poselets.labels import Box, Skeleton, boxes
from poselets.labels.detections import Detections
from poselets.labels.keypoint_matching import keypoint_columns, take_keypoints
from poselets.labels.skeleton import unmatched_keypoints
from poselets.media.images import Size
from poselets.models.pose.estimator import PoseEstimator, PosePrompt
from poselets.models.pose.mixture import guess_pose
from poselets.models.pose.prior import PosePrior
from poselets.models.pose.training.prior import fit_prior, usable
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.model import PoseletModel

_UNSEEN_ROTATIONS = 0.1  # the share of objects that may face in a direction that no labelled one does
_HALF_WEIGHT_POSES = 40  # a project with this many poses weighs half as much as the model
_SAME_BOX = 0.5  # IoU
_BOX_ODDS = 1000  # how much likelier a hypothesis is to be on an object if their boxes coincide


Finder = Detector | PoseEstimator  # a model, or what was learned from a few labels


@dataclass(frozen=True)
class PhotoEvidence:
    """What a model sees in one photo."""

    estimator: PoseEstimator
    pyramid: ImagePyramid
    detections: Detections | None  # every hypothesis, with its votes for keypoints

    @classmethod
    def of(cls, image: NDArray[np.uint8], finder: Finder) -> "PhotoEvidence":
        pyramid = ImagePyramid(image)
        if isinstance(finder, PoseEstimator):
            return cls(finder, pyramid, finder.find(pyramid))
        return cls(finder.model.pose_estimator, pyramid, finder.detect(image))


class PoseCompleter:
    """Completes poses of one skeleton in one photo, from the project's (M, K, 3) `labelled` poses and a model.

    Either may be missing. The `evidence` must come from a model that `can_complete` the skeleton.
    """

    def __init__(
        self,
        skeleton: Skeleton,
        size: Size,
        labelled: NDArray[np.floating] | None = None,
        evidence: PhotoEvidence | None = None,
    ) -> None:
        self.skeleton, self.size = skeleton, size
        self._evidence = evidence
        known = self._evidence.estimator.skeleton if self._evidence else skeleton
        self._to_known = keypoint_columns(known, skeleton)
        self._from_known = keypoint_columns(skeleton, known)
        self._prior = self._evidence.estimator.prior if self._evidence else None
        if labelled is not None and min(self._to_known, default=-1) >= 0 and usable(labelled).any():
            own = fit_prior(labelled[:, self._to_known], known).or_turned(_UNSEEN_ROTATIONS)
            if self._prior:
                weight = self._prior.count.sum() / (own.count.sum() + _HALF_WEIGHT_POSES)
                own = PosePrior.concatenate([self._prior, replace(own, count=weight * own.count)])
            self._prior = own

    def complete(
        self, placed: NDArray[np.floating], absent: Collection[int] = (), box: Box | None = None
    ) -> NDArray[np.floating] | None:
        """(K, 4) x, y, presence and confidence, which is NaN without a model. None until enough is known.

        `placed` is (K, 3) as in a label, `absent` are keypoints that it lacks, and `box` is its box, if it has one.
        """
        return self.estimate(self.prompt(placed, absent, box))

    def prompt(
        self,
        placed: NDArray[np.floating],
        absent: Collection[int] = (),
        box: Box | None = None,
        alone: bool = False,
    ) -> PosePrompt:
        """What is known of an object. One that is `alone` in the photo is at first taken for the likeliest found."""
        placed = take_keypoints(placed[None], self._to_known)[0]
        corners = np.array(box.corners) if box and self._evidence else None
        prompt = PosePrompt(placed, np.isin(self._to_known, list(absent)), box=corners)
        if self._evidence is None or not (found := self._evidence.detections):
            return prompt
        overlap = np.zeros(len(found)) if corners is None else boxes.iou(found.box, corners)
        if placed[:, 2].any():
            odds = found.score * _BOX_ODDS**overlap**2
            row = self._evidence.estimator.poses.choose(found, placed, odds, self.size[0] * self.size[1])
        elif box:
            row = int(overlap.argmax()) if (overlap >= _SAME_BOX).any() else None
        else:
            row = int(found.score.argmax()) if alone else None
        if row is None:
            return prompt
        return replace(prompt, votes=found.keypoints[row], box=found.box[row] if corners is None else corners)

    def is_ready(self, prompt: PosePrompt) -> bool:
        """Whether `estimate` would take only a few milliseconds."""
        return not (self._evidence and prompt.is_sufficient) or self._evidence.estimator.is_ready(
            self._evidence.pyramid, prompt
        )

    def estimate(self, prompt: PosePrompt) -> NDArray[np.floating] | None:
        """The second half of `complete`."""
        if self._prior is None or not prompt.is_sufficient:
            return None
        if self._evidence:
            pose = self._evidence.estimator.estimate(self._evidence.pyramid, prompt, self._prior)
        else:
            pose = guess_pose(self._prior, prompt) * (1, 1, 1, np.nan)
        return np.clip(pose[self._from_known], 0, (*self.size, 1, 1))

    def prepare(self, box: Box) -> None:
        """Do ahead whatever is slow for the object in a box."""
        if not self.is_ready(prompt := self.prompt(np.zeros((len(self.skeleton.names), 3)), box=box)):
            self.estimate(prompt)

    def warm_up(self) -> None:
        """Run once, so that the first real call does not wait for kernels to load or compile."""
        prompt = self.prompt(np.array([[9.0 * k, 0, 2 * (k < 2)] for k in range(len(self.skeleton.names))]))
        if self.is_ready(prompt):
            self.estimate(prompt)


def can_complete(model: PoseletModel, skeleton: Skeleton) -> bool:
    return (
        bool(model.poses) and bool(skeleton.names) and not unmatched_keypoints(skeleton, model.info.skeleton)
    )
