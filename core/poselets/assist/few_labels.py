"""Learning to place keypoints from the first few labelled objects, with no detector."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from poselets._utils.errors import PoseletsError
from poselets.evaluation.matching import GroundTruth
from poselets.features.extra import require_extra
from poselets.features.extractor import HogExtractor, PhotoFeatures
from poselets.features.pyramid import ImagePyramid
from poselets.labels import Instance, Skeleton
from poselets.media.sources import ImageSource
from poselets.models.pose.estimator import PoseEstimator
from poselets.models.pose.mixture import MixturePoseEstimator
from poselets.models.pose.training.pipeline import fit_poses
from poselets.models.pose.training.prior import usable
from poselets.training.minimums import MIN_EXAMPLES
from poselets.training.progress import Observer, StepProgress
from poselets.training.training_set import TrainingPhoto, TrainingSet


@dataclass(frozen=True)
class PoseExample:
    """One labelled object."""

    source: ImageSource
    instance: Instance  # with keypoints in the order of the skeleton


def fit_pose_estimator(
    examples: Sequence[PoseExample],
    skeleton: Skeleton,
    features: Literal["hog", "deep"] = "hog",
    progress: Callable[[float, float], object] = lambda done, total: None,
) -> PoseEstimator:
    """It takes seconds, or half a minute with deep features. An exception raised by `progress` stops it.

    Raises `PoseletsError` unless `MIN_EXAMPLES` of the objects have three or more keypoints.
    """
    if examples_lacking(examples):
        raise PoseletsError(f"Learning to place keypoints needs {MIN_EXAMPLES} labelled objects")
    training_set = _training_set(examples, skeleton)
    extractor, step = HogExtractor(), StepProgress(_Reporter(progress), "")

    def read(photo: TrainingPhoto) -> PhotoFeatures:
        return extractor.of(ImagePyramid(photo.read()))

    if features == "hog":
        return MixturePoseEstimator(
            fit_poses(training_set, extractor, read, None, 0, step), skeleton, extractor
        )
    require_extra()
    from poselets.models.pose.deep.estimator import DeepPoseEstimator  # imports PyTorch
    from poselets.models.pose.deep.training import fit_deep_poses

    return DeepPoseEstimator(fit_deep_poses(training_set, read, None, 0, step), skeleton)


def examples_lacking(examples: Sequence[PoseExample]) -> int:
    """How many more objects `fit_pose_estimator` needs."""
    have = int(usable(np.array([each.instance.points for each in examples])).sum()) if examples else 0
    return max(MIN_EXAMPLES - have, 0)


def _training_set(examples: Sequence[PoseExample], skeleton: Skeleton) -> TrainingSet:
    objects: dict[ImageSource, list[Instance]] = {}
    for example in examples:
        objects.setdefault(example.source, []).append(example.instance)
    photos = [
        TrainingPhoto(0, source.name, source, (0, 0), (), GroundTruth.of(own, len(skeleton.names)), False)
        for source, own in objects.items()
    ]
    return TrainingSet("", skeleton, (), tuple(photos))


@dataclass
class _Reporter(Observer):
    report: Callable[[float, float], object]

    def progress(self, step: str, done: float) -> None:
        self.report(done, 1)
