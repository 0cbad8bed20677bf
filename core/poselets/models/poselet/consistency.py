"""How well two activations agree on the keypoints: equations 1 and 2 of the poselets paper."""

import numpy as np
from numpy.typing import NDArray

from poselets._utils.kernels import kernel
from poselets.models.poselet.activations import Activations

UNRELATED = 1000.0  # distances stop here, which is also the distance of activations that share no keypoint
MIN_RATE = 0.3  # a poselet predicts a keypoint if at least this share of its objects have it
_BAND = 128  # activations at a time, so that their products stay in the cache


def distances(activations: Activations) -> NDArray[np.floating]:
    """(n, n) float32 symmetrised KL divergence, averaged over the keypoints that both predict."""
    precision, moments, predicted = _factors(activations)
    count, width = len(predicted), 12 * predicted.shape[1]
    left, right = (
        np.hstack(pair, dtype=np.float32).reshape(count, width)
        for pair in ((precision, moments), (moments, precision))
    )
    result = np.empty((count, count), np.float32)
    for start in range(0, count, _BAND):
        band, before = slice(start, start + _BAND), slice(start + _BAND)
        _fill(result, start, left[band] @ right[before].T, predicted[band] @ predicted[before].T)
    return result


def keypoint_divergences(activations: Activations, first: int, second: int) -> NDArray[np.floating]:
    """(K,) the divergence of two activations at each keypoint; NaN where either does not predict it."""
    precision, moments, predicted = _factors(activations[[first, second]])
    return np.where(predicted.all(axis=0), (precision * moments[::-1]).sum(axis=(0, 2)) / 2 - 2, np.nan)


def _factors(activations: Activations) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Two (n, K, 6) factors, and the (n, K) keypoints that each activation predicts.

    The dot product of i's first factor and j's second is the expected squared Mahalanobis distance of j's
    Gaussian under i's. So one matrix product compares every pair.
    """
    places = activations.keypoints
    middle = places.sum(axis=(0, 1)) / max(places.size // 2, 1)  # small numbers keep float32 exact enough
    x, y = np.moveaxis(places - middle, -1, 0)
    xx, xy, yy = (activations.covariance[..., row, column] for row, column in ((0, 0), (0, 1), (1, 1)))
    a, b, c = np.array([yy, -xy, xx]) / (xx * yy - xy**2)  # the inverse covariance
    pull_x, pull_y = a * x + b * y, b * x + c * y
    precision = np.stack([a, 2 * b, c, -2 * pull_x, -2 * pull_y, pull_x * x + pull_y * y], axis=-1)
    moments = np.stack([xx + x * x, xy + x * y, yy + y * y, x, y, np.ones_like(x)], axis=-1)
    predicted = (activations.keypoint_rate >= MIN_RATE).astype(np.float32)
    return precision * predicted[..., None], moments * predicted[..., None], predicted


@kernel
def _fill(result: np.ndarray, start: int, both_ways: np.ndarray, shared: np.ndarray) -> None:
    """Write a band of rows up to the diagonal, and its mirror image, from the sums over `shared` keypoints."""
    f = np.float32
    rows, columns = both_ways.shape
    for i in range(rows):
        line, sums, counts = result[start + i], both_ways[i], shared[i]
        for j in range(columns):
            mean = sums[j] / (f(2) * counts[j]) - f(2) if counts[j] > 0 else f(UNRELATED)
            line[j] = f(UNRELATED) if mean > f(UNRELATED) else mean if mean > 0 else f(0)
        line[start + i] = 0
    for j in range(columns):
        for i in range(max(j + 1, start), start + rows):
            result[j, np.uint32(i)] = result[np.uint32(i), j]
