"""Step 4: what each poselet's activations say about its reliability and about the object."""

import numpy as np

from poselets._utils.arrays import rows_by_group
from poselets._utils.parallel import parallel_map
from poselets.evaluation.matching import GroundTruth
from poselets.learning.linear import fit_logistic
from poselets.models.poselet.activations import frames
from poselets.models.poselet.model import Seeds, Statistics
from poselets.models.poselet.training.classifiers import MARGIN_FLOOR
from poselets.models.poselet.training.labelling import Verdict
from poselets.models.poselet.training.scanning import LabelledActivations

KEPT_SHARE = 0.9  # of the true and unknown activations stay above the threshold
_PRIOR_DEVIATION = 7.0  # cells; counts as one more observation, so that few observations predict loosely
_MIN_DEVIATION = 0.5  # cells; added to every prediction


def calibrate(
    scanned: LabelledActivations, seeds: Seeds, objects: GroundTruth, posed_count: int
) -> Statistics:
    """`posed_count` is how many objects with keypoints the scanned photos hold."""

    def fit(rows: np.ndarray) -> Statistics:
        peaks, labels = scanned.peaks[rows], scanned.labels[rows]
        true, false = labels.verdict == Verdict.TRUE, labels.verdict == Verdict.FALSE
        threshold = np.quantile(peaks.margin[~false], 1 - KEPT_SHARE) if (~false).any() else -MARGIN_FLOOR
        logistic = fit_logistic(peaks.margin[true | false], true[true | false])
        center, cell = frames(peaks[true], seeds.shape)
        owners = objects[labels.owner[true]]
        labelled = owners.points[..., 2] > 0
        mean, covariance = gaussians((owners.points[..., :2] - center[:, None]) / cell[:, None], labelled)
        bounds = ((owners.box - np.tile(center, 2)) / cell)[..., None]
        bounds_mean, bounds_variance = gaussians(bounds, np.ones(bounds.shape[:2]))
        above = peaks.margin > threshold
        return Statistics(
            np.array(threshold),
            np.array(logistic),
            mean,
            covariance,
            labelled.sum(axis=0) / max(len(labelled), 1),
            bounds_mean[:, 0],
            bounds_variance[:, 0, 0],
            np.array((true & above).sum() / max(((true | false) & above).sum(), 1)),
            np.array(len(set(labels.owner[above]) - {-1}) / max(posed_count, 1)),
        )[None]

    return Statistics.concatenate(list(parallel_map(fit, rows_by_group(scanned.peaks.poselet, len(seeds)))))


def gaussians(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (K, d) means and (K, d, d) covariances of (n, K, d) points with (n, K) weights."""
    total = weights.sum(axis=0)[:, None]
    mean = (weights[..., None] * points).sum(axis=0) / np.maximum(total, 1e-9)
    scatter = np.einsum("nk,nki,nkj->kij", weights, points - mean, points - mean)
    identity = np.eye(points.shape[-1])
    covariance = (scatter + _PRIOR_DEVIATION**2 * identity) / (total[..., None] + 1)
    return mean, covariance + _MIN_DEVIATION**2 * identity
