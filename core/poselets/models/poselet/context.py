"""Q: an activation's score in the light of the activations that agree with it (section 4)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord, sigmoid
from poselets._utils.kernels import kernel
from poselets.labels import boxes
from poselets.models.poselet.activations import Activations

NEIGHBOURHOOD = 0.45  # of τ. Looser neighbours lend a clear object's Q to stray activations round it
OWN_FEATURES = 6  # an activation's margin, and its size and place in the photo


@dataclass(frozen=True)
class Context(ArrayRecord):
    """Q is the sigmoid of `bias + contributions.sum(axis=1)`."""

    # (n, N) the best consistent activation of each poselet, itself included; or -1
    neighbours: NDArray[np.integer]
    contributions: NDArray[np.floating]  # (n, N) the square root of that neighbour's q, times its weight
    # (n,) the poselet's own, plus what the activation's margin, size and place add
    bias: NDArray[np.floating]
    Q: NDArray[np.floating]  # (n,)


def rescore(
    activations: Activations,
    distances: NDArray[np.floating],
    photo_size: tuple[int, int],
    tau: float,
    weights: NDArray[np.floating],
) -> Context:
    """`weights` is (N, N + OWN_FEATURES + 1): for each poselet, one for each feature and then a bias."""
    count, poselet = len(weights), activations.poselet
    neighbours, own = _neighbours(activations, distances, tau, count), _own_features(activations, photo_size)
    contributions, total = _weigh(_roots(activations), neighbours, weights, poselet)
    bias = weights[poselet, -1] + (own * weights[poselet, count:-1]).sum(axis=1)
    return Context(neighbours, contributions, bias, sigmoid(bias + total))


def context_features(
    activations: Activations, distances: np.ndarray, photo_size: tuple[int, int], tau: float, count: int
) -> np.ndarray:
    """(n, N + OWN_FEATURES) from the best consistent activation of each poselet, and from the activation itself."""
    neighbours = _neighbours(activations, distances, tau, count)
    return np.hstack([_roots(activations)[neighbours], _own_features(activations, photo_size)])


def _roots(activations: Activations) -> np.ndarray:
    """Most q are small; their square roots let a linear classifier hear weak neighbours too. Index -1 gives 0."""
    return np.sqrt(np.append(activations.q, 0), dtype=np.float32)


def _own_features(activations: Activations, photo_size: tuple[int, int]) -> np.ndarray:
    size = np.log(16 * boxes.area(activations.window) / np.prod(photo_size)) / 4
    x, y = (boxes.centers(activations.window) / photo_size - 0.5).T
    return np.array([activations.margin, size, size**2, y, 2 * y**2, 2 * x**2], np.float32).T


def _neighbours(activations: Activations, distances: np.ndarray, tau: float, count: int) -> np.ndarray:
    return _best_neighbours(distances, np.float32(NEIGHBOURHOOD * tau), activations.poselet, count)


@kernel
def _best_neighbours(distances: np.ndarray, tau: np.float32, poselet: np.ndarray, count: int) -> np.ndarray:
    """Each pair is seen once, going towards higher q, so that the best is written last.

    Few pairs are near, so they are tested eight at a time. The tests have no branch, which would be guessed wrong.
    """
    n = len(poselet)
    neighbours, is_near = np.full((n, count), -1, np.int32), np.zeros(n // 8 * 8 + 8, np.uint8)
    eights, starts, near = is_near.view(np.uint64), np.empty(n + 1, np.uint32), np.empty(n + 8, np.uint32)
    for i in range(n - 1, -1, -1):
        row, busy, found = distances[i], np.uint32(0), np.uint32(0)
        for j in range(i):
            is_near[j] = row[j] < tau
        is_near[i] = 0
        for k in range(i // 8 + 1):
            starts[busy] = 8 * k
            busy = np.uint32(busy + (eights[k] != 0))
        for start in starts[:busy]:
            for step in range(8):
                near[found] = start + step
                found = np.uint32(found + is_near[np.uint32(start + step)])
        neighbours[i, poselet[i]] = i
        for j in near[:found][::-1]:
            neighbours[i, poselet[j]], neighbours[j, poselet[i]] = j, i
    return neighbours


@kernel
def _weigh(
    roots: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, poselet: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, N) contributions and their (n,) sums, in one pass."""
    contributions, totals = np.empty(neighbours.shape, np.float32), np.empty(len(poselet))
    for i in range(len(poselet)):
        row, total = weights[poselet[i]], 0.0
        for p in range(neighbours.shape[1]):
            contributions[i, p] = roots[neighbours[i, p]] * row[p]
        for p in range(neighbours.shape[1]):
            total += contributions[i, p]
        totals[i] = total
    return contributions, totals
