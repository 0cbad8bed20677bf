"""Q: an activation's score in the light of the activations that agree with it (section 4)."""

from dataclasses import dataclass

import numpy as np

from poselets.arrays import sigmoid
from poselets.detection.activations import Activations
from poselets.kernels import kernel


@dataclass(frozen=True)
class Context:
    """Q is the sigmoid of `bias + contributions.sum(axis=1)`."""

    neighbours: np.ndarray  # (n, N) the best consistent activation of each poselet, itself included; or -1
    contributions: np.ndarray  # (n, N) that neighbour's q times its weight
    bias: np.ndarray  # (n,)
    Q: np.ndarray  # (n,)


def rescore(activations: Activations, distances: np.ndarray, tau: float, weights: np.ndarray) -> Context:
    """`weights` is (N, N + 1): for each poselet, a weight for every poselet and then a bias."""
    neighbours, features = context_features(activations, distances, tau, len(weights))
    rows = weights[activations.poselet]
    contributions, bias = features * rows[:, :-1], rows[:, -1]
    return Context(neighbours, contributions, bias, sigmoid(bias + contributions.sum(axis=1, dtype=float)))


def context_features(
    activations: Activations, distances: np.ndarray, tau: float, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The (n, N) best consistent activation of each poselet, and its q or 0."""
    neighbours = _best_neighbours(distances, tau, activations.poselet, count)
    return neighbours, np.append(activations.q, 0).astype(np.float32)[neighbours]


@kernel
def _best_neighbours(distances: np.ndarray, tau: float, poselet: np.ndarray, count: int) -> np.ndarray:
    neighbours = np.full((len(poselet), count), -1, np.int32)
    for i in range(len(poselet)):
        for j in range(len(poselet) - 1, -1, -1):  # towards higher q, so the best is written last
            if distances[i, j] < tau or i == j:
                neighbours[i, poselet[j]] = j
    return neighbours
