"""The score of each hypothesis (section 6, step 5)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord, sigmoid
from poselets.labels import boxes
from poselets.models.poselet.clustering import DROPPED
from poselets.models.poselet.torsos import Merges

_DUPLICATE_OVERLAP = 0.45  # IoU past which a box starts to count as a repeat of a stronger one
_NESTED_DAMPING = 0.9  # the most that a box loses by lying inside a much stronger one


@dataclass(frozen=True)
class Scoring(ArrayRecord):
    """The strength is `damping × contributions.sum(axis=1)`, and the score a logistic of its logarithm."""

    # (H, 2N) the best score of each poselet among the members, or 0; then its best q
    features: NDArray[np.floating]
    contributions: NDArray[np.floating]  # (H, N) those two, each times its weight
    rival: NDArray[np.integer]  # (H,) the stronger hypothesis whose box it repeats or lies in, or -1
    damping: NDArray[np.floating]  # (H,) 1 where there is no rival
    strength: NDArray[np.floating]  # (H,) above 0
    scores: NDArray[np.floating]  # (H,) from 0 to 1


def best_scores(
    poselet: NDArray[np.integer], scores: NDArray[np.floating], merges: Merges, count: int
) -> NDArray[np.floating]:
    """(H, N) each poselet's best score in each hypothesis, from the activations' (n,) poselets and scores."""
    features = np.zeros((len(merges.torsos), count))
    members = merges.assignment != DROPPED
    np.maximum.at(features, (merges.assignment[members], poselet[members]), scores[members])
    return features


def score(
    features: NDArray[np.floating],
    corners: NDArray[np.floating],
    weights: NDArray[np.floating],
    logistic: NDArray[np.floating],
) -> Scoring:
    """`features` are as in `Scoring`, `corners` the (H, 4) boxes; the rest is as in `StageParameters`."""
    contributions = np.add(*np.hsplit(features * weights, 2))
    total = contributions.sum(axis=1) + 1e-6
    rival, damping = rivals(corners, total)
    strength = total * damping + 1e-6
    return Scoring(
        features,
        contributions,
        rival,
        damping,
        strength,
        sigmoid(logistic[0] * np.log(strength) + logistic[1]),
    )


def rivals(corners: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clusters of one object can disagree on its torso and still give the same box, or a part of it."""
    repeat = np.minimum((1 - boxes.iou(corners[:, None], corners)) / (1 - _DUPLICATE_OVERLAP), 1) ** 4
    inside = np.maximum(2 * boxes.share_inside(corners[:, None], corners) - 1, 0)
    lead = 1 - total[:, None] / total
    damping = np.where(lead > 0, repeat * (1 - _NESTED_DAMPING * lead * inside), 1)
    damping = np.column_stack([np.ones(len(corners)), damping])
    return damping.argmin(axis=1) - 1, damping.min(axis=1)
