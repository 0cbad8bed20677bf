"""Fitting section 4: the consistency threshold τ, and the context classifiers that give Q."""

import numpy as np

from poselets.learning.linear import fit_logistic, fit_svm
from poselets.models.poselet.training.labelling import ActivationLabels, Verdict
from poselets.training.training_set import FOLDS

TAUS = np.geomspace(0.5, 60, 100)  # the thresholds tried
_RECALL_WEIGHT = 0.1  # a missed link is mended by merging torsos; a wrong one joins two objects for good
_COST = 0.03


def count_pairs(distances: np.ndarray, labels: ActivationLabels) -> np.ndarray:
    """(2, len(TAUS) + 1) one photo's inconsistent and consistent pairs, binned by distance.

    Two activations are consistent if both are true and on one object. Only pairs with a true activation count.
    """
    true = np.flatnonzero(labels.verdict == Verdict.TRUE)
    labelled = np.flatnonzero(labels.verdict != Verdict.UNKNOWN)
    consistent = (labels.owner[true, None] == labels.owner[labelled]) & (
        labels.verdict[labelled] == Verdict.TRUE
    )
    bins = np.searchsorted(TAUS, distances[np.ix_(true, labelled)], side="right")
    distinct = true[:, None] != labelled
    return np.array(
        [np.bincount(bins[distinct & kind], minlength=len(TAUS) + 1) for kind in (~consistent, consistent)]
    )


def fit_tau(counts: np.ndarray) -> float:
    """The threshold that best separates the pairs that `count_pairs` binned, by a weighted F-measure."""
    wrong, right = np.cumsum(counts, axis=1)[:, :-1]
    return float(
        TAUS[np.argmax(right / (right + wrong + _RECALL_WEIGHT * counts[1].sum() + 1))]
        if right.any()
        else np.median(TAUS)
    )


def fit_context(poselet: int, features: np.ndarray, true: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """(FOLDS, D + 1) weights and bias for one poselet, each row fitted without that fold.

    `features` are the (n, D) context vectors of its labelled activations. The SVMs start from the poselet's own q,
    and share one logistic, fitted on the margins that each gives to its held-out fold.
    """
    features = features.astype(np.float32)
    own = np.eye(features.shape[1])[poselet] * 2
    weights = np.tile(np.append(own, -1), (FOLDS, 1))
    for fold in range(FOLDS):
        if len(set(true[folds != fold])) == 2:
            weights[fold, :-1], weights[fold, -1] = fit_svm(features, true, _COST * (folds != fold), own)
    margins = np.einsum("np,np->n", features, weights[folds, :-1]) + weights[folds, -1]
    slope, offset = fit_logistic(margins, true)
    weights *= slope
    weights[:, -1] += offset
    return weights.astype(np.float32)
