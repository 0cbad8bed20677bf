"""The keypoints of each hypothesis, from its activations."""

import numpy as np

from poselets.detection.activations import Activations
from poselets.detection.bounds import weighted_means
from poselets.detection.torsos import Merges


def predict_keypoints(activations: Activations, vote_weights: np.ndarray, merges: Merges) -> np.ndarray:
    """(H, K, 3) x, y and how likely the object is to show that keypoint. Surer predictions count for more."""
    weights = (vote_weights[:, None] / np.trace(activations.covariance, axis1=-2, axis2=-1)) ** 2
    votes = np.concatenate([activations.keypoints, activations.keypoint_rate[..., None]], axis=-1)
    return weighted_means(votes, weights[..., None], merges)
