"""What training learns. Lengths are in cells, counted from the centre of a poselet's window."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord, Table, sigmoid
from poselets._utils.errors import PoseletsError
from poselets.features.extra import require_extra
from poselets.features.extractor import FeatureExtractor, HogExtractor
from poselets.features.pyramid import Scales
from poselets.labels import Skeleton
from poselets.learning.mlp import MLP
from poselets.media.colours import stretch_contrast
from poselets.media.sources import ImageSource
from poselets.models.pose.deep.weights import DeepPoseWeights
from poselets.models.pose.estimator import PoseEstimator
from poselets.models.pose.mixture import MixturePoseEstimator
from poselets.models.pose.weights import MixturePoseWeights
from poselets.models.poselet.exemplars import Adaptation
from poselets.models.poselet.naming import name_poselet
from poselets.models.recorded_photos import RecordedPhotos
from poselets.models.segmentation.model import ShapeModel

Scores = Literal["q", "Q"]


@dataclass(frozen=True)
class Filters(Table):
    """The linear classifier of each poselet."""

    weights: NDArray[np.floating]  # (P, rows, columns, channels); a smaller shape fills the top-left corner
    bias: NDArray[np.floating]  # (P,)
    shape: NDArray[np.integer]  # (P, 2) rows and columns


@dataclass(frozen=True)
class Statistics(Table):
    """What each poselet's activations on the training photos showed."""

    threshold: NDArray[np.floating]  # (P,) the least margin that counts as an activation
    logistic: NDArray[np.floating]  # (P, 2) slope and offset from margin to q
    keypoint_mean: NDArray[np.float64]  # (P, K, 2)
    keypoint_covariance: NDArray[np.floating]  # (P, K, 2, 2)
    keypoint_rate: NDArray[np.floating]  # (P, K) the share of true activations whose object has that keypoint
    bounds_mean: NDArray[np.floating]  # (P, 4) left, top, right, bottom of the object
    bounds_variance: NDArray[np.floating]  # (P, 4)
    precision: NDArray[np.floating]  # (P,) the share of labelled activations that were true
    coverage: NDArray[np.floating]  # (P,) the share of objects with keypoints that it fired on

    def q(self, poselet: NDArray[np.integer], margin: NDArray[np.floating]) -> NDArray[np.floating]:
        """The probability that each of (n,) activations is true, from its margin alone."""
        slope, offset = self.logistic[poselet].T
        return sigmoid(slope * margin + offset)


@dataclass(frozen=True)
class Seeds(Table):
    """The keypoint configuration that defines each poselet."""

    points: NDArray[np.floating]  # (P, K, 3) x, y and visibility, which is 0 outside the window
    shape: NDArray[np.integer]  # (P, 2) rows and columns


@dataclass(frozen=True)
class Examples(Table):
    """Each poselet's training examples, nearest first; the first is its seed."""

    photo: NDArray[np.integer]  # (P, E) index into `ModelMetadata.photos`; -1 past the last example
    instance: NDArray[np.integer]  # (P, E) the object's id in its data set
    # (P, E, 2, 3) cells to photo pixels; a mirrored copy has a negative determinant
    transform: NDArray[np.floating]
    distance: NDArray[np.floating]  # (P, E)


@dataclass(frozen=True)
class Poselets(Table):
    """Poselets in the order of their selection."""

    filters: Filters
    statistics: Statistics
    seeds: Seeds
    examples: Examples
    # (P, rows × CELL, columns × CELL, 3) uint8 average example, placed as the weights are
    patch: NDArray[np.uint8]

    def average_patch(self, index: int) -> NDArray[np.uint8]:
        """One poselet's average example, without padding. Averaging greys it, so its contrast is stretched."""
        rows, columns = self.filters.shape[index] * len(self.patch[index]) // len(self.filters.weights[index])
        return stretch_contrast(self.patch[index, :rows, :columns])


@dataclass(frozen=True)
class StageParameters(ArrayRecord):
    """Everything after the scan, fitted for the first N poselets and one kind of score."""

    tau: float  # activations closer than this are consistent
    # (N, N + OWN_FEATURES + 1) a row of weights and a bias that give the log-odds of Q
    context: NDArray[np.floating]
    torso_overlap: float  # clusters whose torsos overlap more than this merge
    regression: NDArray[np.floating]  # (features, 4) corrects the bounds
    scoring: NDArray[np.floating]  # (2N,) non-negative weights that give a hypothesis its strength
    # (2,) slope and offset from the logarithm of that strength to the score
    score_logistic: NDArray[np.floating]
    threshold: float  # the score with the best F1 on the training photos, at most 0.5

    def __post_init__(self) -> None:
        if not 0 < self.tau < np.inf:
            raise PoseletsError(f"τ must be a positive number, not {self.tau}")
        if not 0 <= self.torso_overlap <= 1:
            raise PoseletsError(f"The torso overlap must be from 0 to 1, not {self.torso_overlap}")


@dataclass(frozen=True)
class Verifier(ArrayRecord):
    """Each MLP is an ensemble, with a member for each fold of the training photos; their outputs are averaged."""

    poselets: int  # how many its descriptions have room for
    mean: NDArray[np.floating]  # (inputs,) the average description, which they measure from
    box_regressor: MLP  # how far each side should move
    score_head: MLP  # the log-odds that the moved box is right
    threshold: float  # the score with the best F1 on the training photos, at most 0.5
    adaptations: tuple[Adaptation, ...] = ()  # from its updates, in order

    def without(self, fold: int) -> "Verifier":
        """With only the members that never saw that fold."""
        return replace(
            self,
            box_regressor=self.box_regressor[fold : fold + 1],
            score_head=self.score_head[fold : fold + 1],
        )


class ModelMetadata(Struct, frozen=True):
    category: str
    skeleton: Skeleton
    scales: Scales
    slack: float  # of the scan's first pass
    visibility_weight: float  # λ of the distance between keypoint configurations
    sources: tuple[str, ...]  # the names of the training sets
    photos: tuple[tuple[int, str, str], ...]  # each training photo's source, name and identity
    objects: int  # how many had keypoints
    seed: int
    coverage: tuple[float, ...]  # the share of those objects covered by the first 1, 2... poselets
    muted: tuple[int, ...] = ()  # the poselets that never fire
    # the width and height of the first of `photos`: those of its training, unless the file is old
    photo_sizes: tuple[tuple[int, int], ...] = ()


@dataclass(frozen=True)
class PoseletModel:
    info: ModelMetadata
    poselets: Poselets
    layers: dict[tuple[int, Scores], StageParameters]
    shapes: ShapeModel | None = None  # None if it was trained without masks
    poses: MixturePoseWeights | DeepPoseWeights | None = None  # None while it is being trained
    verifier: Verifier | None = None  # None if it did not improve on the paper's stages
    extractor: FeatureExtractor = field(default_factory=HogExtractor)

    @cached_property
    def pose_estimator(self) -> PoseEstimator:
        if self.poses is None:
            raise PoseletsError("This model has learned no poses for its skeleton; train it again")
        if isinstance(self.poses, DeepPoseWeights):
            require_extra()
            from poselets.models.pose.deep.estimator import DeepPoseEstimator  # imports PyTorch

            return DeepPoseEstimator(self.poses, self.info.skeleton)
        return MixturePoseEstimator(self.poses, self.info.skeleton, self.extractor)

    @cached_property
    def names(self) -> list[str]:
        """Each poselet's name, such as "head and shoulders, frontal". Several can have the same."""
        fitted = self.poselets.statistics
        rows = zip(self.poselets.filters.shape, fitted.keypoint_mean, fitted.keypoint_rate, strict=True)
        return [name_poselet(self.info.skeleton, *row) for row in rows]

    @property
    def counts(self) -> list[int]:
        """The numbers of poselets that it can run with, in rising order."""
        return sorted({count for count, _ in self.layers})

    def trained_on(self, photo: ImageSource) -> bool:
        return photo in self.training_photos

    @cached_property
    def training_photos(self) -> RecordedPhotos:
        return RecordedPhotos([each[1:] for each in self.info.photos], self.info.photo_sizes)

    def __repr__(self) -> str:
        return f"<PoseletModel of {self.info.category!r}: {len(self.poselets)} poselets>"

    def layers_for(self, count: int, scores: Scores) -> StageParameters:
        if count not in self.counts:
            raise PoseletsError(
                f"This model runs with {', '.join(map(str, self.counts))} poselets, not {count}"
            )
        if (count, scores) not in self.layers:
            raise PoseletsError(f"Scores are q or Q, not {scores!r}")
        return self.layers[count, scores]
