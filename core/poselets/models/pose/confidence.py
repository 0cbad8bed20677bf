"""How an estimator's cues become the chance that a keypoint is right."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import sigmoid
from poselets.evaluation.keypoint_errors import is_right

_WEIGHT_PENALTY, _OFFSET_PENALTY = 2.0, 2.0  # precisions of the Gaussian priors


@dataclass(frozen=True)
class Calibration:
    """A logistic regression from any cues to the chance that a keypoint is right, if the object shows it."""

    weights: NDArray[np.floating]  # (C,)
    offsets: NDArray[np.floating]  # (K,)

    def __call__(self, cues: NDArray[np.floating]) -> NDArray[np.floating]:
        """(..., K) for (..., K, C) cues."""
        return sigmoid(cues @ self.weights + self.offsets)


def fit_calibration(
    cues: NDArray[np.floating],
    places: NDArray[np.floating],
    truth: NDArray[np.floating],
    start: Calibration | None = None,
    weight: float = 1,
) -> Calibration:
    """From the (n, K, C) cues and (n, K, 2) places that an estimator gave for objects that it did not train on.

    `truth` is their (n, K, 3) labels; give visibility 0 to points that the prompt had placed. Cues should vary by
    about 1. With few objects, the result stays near `start`. A `weight` under 1 is for objects that are repeated.
    """
    from scipy.optimize import minimize  # slow to import, and detection has no use for it

    count, labelled, right = cues.shape[2], weight * (truth[..., 2] > 0), is_right(places, truth)
    start = start or Calibration(np.zeros(count), np.zeros(cues.shape[1]))
    before = np.concatenate([start.weights, start.offsets])

    def objective(change: np.ndarray) -> tuple[float, np.ndarray]:
        weights, offsets = np.split(before + change, [count])
        log_odds = cues @ weights + offsets
        error = (sigmoid(log_odds) - right) * labelled
        own = change[count:] - 0.9 * change[count:].mean()  # the offsets may move together more freely
        pull = np.concatenate([_WEIGHT_PENALTY * change[:count], _OFFSET_PENALTY * own])
        loss = ((np.logaddexp(0, log_odds) - right * log_odds) * labelled).sum() + pull @ change / 2
        return loss, np.concatenate([np.tensordot(error, cues, 2), error.sum(axis=0)]) + pull

    change = minimize(objective, np.zeros_like(before), jac=True, method="L-BFGS-B").x
    return Calibration(*np.split(before + change, [count]))
