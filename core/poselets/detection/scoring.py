"""The score of each hypothesis (section 6, step 5)."""

from dataclasses import dataclass

import numpy as np

from poselets import boxes
from poselets.arrays import sigmoid
from poselets.detection.clustering import DROPPED
from poselets.detection.torsos import Merges

_DUPLICATE_OVERLAP = 0.4  # IoU past which a box starts to count as a repeat of a stronger one


@dataclass(frozen=True)
class Scoring:
    """The score is `damping × sigmoid(bias + contributions.sum(axis=1))`."""

    features: np.ndarray  # (H, N) the best score of each poselet among the members, or 0
    contributions: np.ndarray  # (H, N) that score times the poselet's weight
    bias: float
    rival: np.ndarray  # (H,) the stronger hypothesis whose box it repeats, or -1
    damping: np.ndarray  # (H,) 1 where there is no rival
    scores: np.ndarray  # (H,) from 0 to 1


def best_scores(poselet: np.ndarray, scores: np.ndarray, merges: Merges, count: int) -> np.ndarray:
    """(H, N) each poselet's best score in each hypothesis, from the activations' (n,) poselets and scores."""
    features = np.zeros((len(merges.torsos), count))
    members = merges.assignment != DROPPED
    np.maximum.at(features, (merges.assignment[members], poselet[members]), scores[members])
    return features


def score(features: np.ndarray, corners: np.ndarray, weights: np.ndarray) -> Scoring:
    """`features` are the (H, N) best scores, `corners` the (H, 4) boxes, and `weights` (N + 1,)."""
    contributions = features * weights[:-1]
    log_odds = weights[-1] + contributions.sum(axis=1)
    rival, damping = _repeats(corners, log_odds)
    return Scoring(features, contributions, float(weights[-1]), rival, damping, damping * sigmoid(log_odds))


def _repeats(corners: np.ndarray, strength: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Clusters of one object can disagree on its torso and still give the same box."""
    overlap = np.where(strength > strength[:, None], boxes.iou(corners[:, None], corners), 0)
    overlap = np.column_stack([np.full(len(corners), _DUPLICATE_OVERLAP), overlap])
    return overlap.argmax(axis=1) - 1, ((1 - overlap.max(axis=1)) / (1 - _DUPLICATE_OVERLAP)) ** 4
