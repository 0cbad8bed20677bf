"""Greedy clustering of activations into hypotheses, strongest first (section 5)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord
from poselets._utils.kernels import kernel

MAX_CLUSTERS = 100
DROPPED = -1


@dataclass(frozen=True)
class Clusters(ArrayRecord):
    """Clusters are numbered in the order in which they start."""

    order: NDArray[np.integer]  # (n,) activations as they were taken
    assignment: NDArray[np.integer]  # (n,) each activation's cluster, or DROPPED
    # (n, C) its distance to each cluster when its turn came; inf for later clusters
    linkage: NDArray[np.floating]

    @property
    def count(self) -> int:
        return self.linkage.shape[1]


def cluster(distances: NDArray[np.floating], scores: NDArray[np.floating], tau: float) -> Clusters:
    """The distance to a cluster is the mean distance to its members, weighted by their (n,) scores."""
    order = np.argsort(-scores, kind="stable")
    assignment, linkage = _assign(distances, np.maximum(scores, 1e-6).astype(np.float32), order, tau)
    return Clusters(order, assignment, linkage)


@kernel
def _assign(
    distances: np.ndarray, scores: np.ndarray, order: np.ndarray, tau: float
) -> tuple[np.ndarray, np.ndarray]:
    n = len(order)
    assignment = np.full(n, DROPPED)
    linkage = np.full((n, MAX_CLUSTERS), np.inf, np.float32)
    sums, mass = np.zeros((MAX_CLUSTERS, n), np.float32), np.zeros(MAX_CLUSTERS, np.float32)
    count = 0
    for i in order:
        for c in range(count):
            linkage[i, c] = sums[c, i] / mass[c]
        chosen = int(np.argmin(linkage[i]))
        if linkage[i, chosen] >= tau:
            if count == MAX_CLUSTERS:
                continue
            chosen = count
            count += 1
        assignment[i] = chosen
        mass[chosen] += scores[i]
        for j in range(n):
            sums[chosen, j] += scores[i] * distances[i, j]
    return assignment, linkage[:, :count]
