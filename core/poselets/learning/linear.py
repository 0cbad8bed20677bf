"""Linear classifiers, and the logistic that turns their margins into probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize

from poselets._utils.arrays import sigmoid
from poselets._utils.kernels import kernel

_TOLERANCE = 0.05  # of the dual gradient, in units of the margin
_MAX_PASSES = 60


def fit_svm(
    features: np.ndarray, positive: np.ndarray, costs: np.ndarray, prior: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """The (D,) weights and the bias that minimise ½‖weights - prior‖² + Σ cost × hinge², for (n, D) features.

    A row with no cost is left out. Features may be int8, which is several times faster than a copy as floats.
    """
    signs = np.where(positive, 1, -1).astype(np.float32)
    weights = np.zeros(features.shape[1], np.float32) if prior is None else prior.astype(np.float32)
    return weights, _descend(features, signs, costs.astype(np.float32), weights)


def fit_nonnegative_svm(
    features: sparse.csr_array, positive: NDArray[np.bool_], cost: float
) -> NDArray[np.floating]:
    """As `fit_svm` with no weight below 0. Gives the (D + 1,) weights and bias."""
    signs = sparse.diags_array(np.where(positive, 1.0, -1.0))
    signed = signs @ sparse.hstack([features, np.ones((len(positive), 1))], "csr")

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        hinge, penalised = np.maximum(1 - signed @ weights, 0), np.append(weights[:-1], 0)
        return penalised @ penalised / 2 + cost * hinge @ hinge, penalised - 2 * cost * (hinge @ signed)

    bounds = [(0, None)] * features.shape[1] + [(None, None)]
    return minimize(objective, np.zeros(len(bounds)), jac=True, bounds=bounds, options={"maxiter": 200}).x


def fit_logistic(margins: NDArray[np.floating], positive: NDArray[np.bool_]) -> tuple[float, float]:
    """The slope, always above 0, and the offset of Platt's fit, whose softened targets suit few examples."""
    count = positive.sum()
    targets = np.where(positive, (count + 1) / (count + 2), 1 / (len(positive) - count + 2))
    margins = margins.astype(float)

    def objective(line: np.ndarray) -> tuple[float, np.ndarray]:
        log_odds = line[0] * margins + line[1]
        error = sigmoid(log_odds) - targets
        return np.logaddexp(0, log_odds).sum() - targets @ log_odds, np.array([error @ margins, error.sum()])

    slope, offset = minimize(objective, [1.0, 0.0], jac=True, bounds=[(0.1, None), (None, None)]).x
    return float(slope), float(offset)


@kernel
def dot_rows(features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`features @ weights`, without the copy as floats that NumPy makes of (n, D) int8 features."""
    products = np.empty(len(features), np.float32)
    for i in range(len(features)):
        total = np.float32(0)
        for j in range(len(weights)):
            total += weights[j] * np.float32(features[i, j])
        products[i] = total
    return products


@kernel
def _descend(features: np.ndarray, signs: np.ndarray, costs: np.ndarray, weights: np.ndarray) -> float:
    """Dual coordinate descent (Hsieh et al., 2008), updating `weights` in place. Gives the bias.

    Features are centred between the classes, so that the bias is small and its own penalty harmless.
    """
    rows, size = np.flatnonzero(costs), len(weights)
    center = np.zeros(size, np.float32)
    positives = np.count_nonzero(signs[rows] > 0)
    for i in rows:
        share = np.float32(0.5 / (positives if signs[i] > 0 else len(rows) - positives))
        for j in range(size):
            center[j] += share * features[i, j]
    squares, alphas = np.zeros(len(features), np.float32), np.zeros(len(features), np.float32)
    for i in rows:
        square = np.float32(0)
        for j in range(size):
            square += (np.float32(features[i, j]) - center[j]) ** 2
        squares[i] = square
    bias_square, bias = squares.sum() / max(len(rows), 1) + 1e-12, 0.0  # the bias's constant feature, squared
    np.random.seed(0)  # noqa: NPY002 (Numba keeps this generator for each thread)
    active = rows
    for _ in range(_MAX_PASSES):
        np.random.shuffle(active)  # noqa: NPY002
        worst, near = 0.0, np.zeros(len(active), np.bool_)
        for turn, i in enumerate(active):
            margin = np.float32(0)
            for j in range(size):
                margin += weights[j] * (np.float32(features[i, j]) - center[j])
            gradient = signs[i] * (margin + bias) - 1 + alphas[i] / (2 * costs[i])
            near[turn] = alphas[i] > 0 or gradient < 0.2
            if alphas[i] > 0 or gradient < 0:
                worst = max(worst, abs(gradient))
                step = max(-gradient / (squares[i] + bias_square + 0.5 / costs[i]), -alphas[i])
                alphas[i] += step
                push = np.float32(step * signs[i])
                bias += push * bias_square
                for j in range(size):
                    weights[j] += push * (np.float32(features[i, j]) - center[j])
        if worst < _TOLERANCE and len(active) == len(rows):
            break
        active = rows if worst < _TOLERANCE else active[near]  # rows far past the margin rest until the end
    return bias - (weights * center).sum()
