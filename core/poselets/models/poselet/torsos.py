"""Torso prediction, and the merging of clusters that predict the same one (section 6, steps 1 and 2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord
from poselets._utils.kernels import kernel, pair_iou
from poselets.labels import Skeleton, boxes
from poselets.labels.torsos import ASPECT, torso_ends, torsos_between
from poselets.models.poselet.activations import Activations
from poselets.models.poselet.clustering import DROPPED, Clusters


@dataclass(frozen=True)
class Merges(ArrayRecord):
    """Torsos are rows of centre x and y, length and angle."""

    cluster_torsos: NDArray[np.floating]  # (C, 4) before merging
    # (C, 4) the weight of the votes for their ends, which a merge averages by
    cluster_mass: NDArray[np.floating]
    steps: NDArray[np.integer]  # (C - H, 2) in order: the cluster that stays and the one that joins it
    overlaps: NDArray[np.floating]  # (C - H,) the IoU of their torso bounds at that step
    hypothesis: NDArray[np.integer]  # (C,) the hypothesis that each cluster ends in
    torsos: NDArray[np.floating]  # (H, 4) after merging
    assignment: NDArray[np.integer]  # (n,) each activation's hypothesis, or DROPPED

    def totals(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """The (H, k) sums of the activations' (n, k) values over each hypothesis."""
        return _totals(values, self.assignment + 1, len(self.torsos) + 1)[1:]  # the dropped are group 0


def merge_clusters(
    activations: Activations,
    scores: NDArray[np.floating],
    clusters: Clusters,
    voters: NDArray[np.bool_],
    skeleton: Skeleton,
    overlap: float,
) -> Merges:
    """`voters` is (n, C): whether each activation helps to place each cluster's torso."""
    ends, variance = _torso_ends(activations, skeleton)
    weights = (scores[:, None] + 1e-9) / variance
    voter, chosen = np.divmod(np.flatnonzero(voters), max(clusters.count, 1))
    sums, mass = (_totals(each[voter], chosen, clusters.count) for each in (ends * weights, weights))
    cluster_torsos, cluster_mass = torsos_between(sums / mass), mass.copy()
    steps, overlaps, owner = _agglomerate(sums, mass, overlap)
    survivors, hypothesis = np.unique(owner, return_inverse=True)
    assignment = np.append(hypothesis, DROPPED)[clusters.assignment]
    torsos = torsos_between((sums / mass)[survivors])
    return Merges(cluster_torsos, cluster_mass, steps, overlaps, hypothesis, torsos, assignment)


def _totals(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    return np.column_stack([np.bincount(groups, each, count) for each in values.T]).astype(float)


def _torso_ends(activations: Activations, skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """Each activation's (n, 4) torso ends and their variances. With no torso, its bounds stand in for one."""
    if skeleton.torso:
        variance = np.diagonal(activations.covariance, axis1=-2, axis2=-1)
        return torso_ends(activations.keypoints, skeleton), torso_ends(variance, skeleton)
    # It lies along their longer side and has their area, so that thin objects side by side stay apart.
    center, size = boxes.centers(activations.bounds), boxes.sizes(activations.bounds).clip(1)
    half = np.sqrt(ASPECT * size.prod(axis=1, keepdims=True)) / 2 * np.eye(2)[size.argmax(axis=1)]
    variance = activations.bounds_variance.mean(axis=1, keepdims=True)
    return np.hstack([center - half, center + half]), variance.repeat(4, axis=1)


@kernel
def _agglomerate(
    sums: np.ndarray, mass: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Merge the most overlapping pair until none passes, adding up their (C, 4) votes in place."""
    count = len(sums)
    owner, bounds, overlap = np.arange(count), np.empty((count, 4)), np.zeros((count, count))
    steps, overlaps, done = np.empty((count, 2), np.int64), np.empty(count), 0
    for i in range(count):
        _place(sums[i] / mass[i], bounds[i])
        for j in range(i):
            overlap[j, i] = pair_iou(bounds[i], bounds[j])
    while count:
        stays, joins = divmod(int(np.argmax(overlap)), count)
        if not overlap[stays, joins] > max(threshold, 0.0):
            break
        steps[done, 0], steps[done, 1], overlaps[done] = stays, joins, overlap[stays, joins]
        done += 1
        for side in range(4):
            sums[stays, side] += sums[joins, side]
            mass[stays, side] += mass[joins, side]
        _place(sums[stays] / mass[stays], bounds[stays])
        for other in range(count):
            overlap[joins, other] = overlap[other, joins] = 0
            if owner[other] == joins:
                owner[other] = stays
            elif owner[other] == other and other != stays:
                overlap[min(stays, other), max(stays, other)] = pair_iou(bounds[stays], bounds[other])
    return steps[:done], overlaps[:done], owner


@kernel
def _place(ends: np.ndarray, bounds: np.ndarray) -> None:
    """Write the upright box round the torso between (4,) ends."""
    for axis in range(2):
        along, across = abs(ends[axis + 2] - ends[axis]), abs(ends[3 - axis] - ends[1 - axis])
        center, half = (ends[axis] + ends[axis + 2]) / 2, (along + across / ASPECT) / 2
        bounds[axis], bounds[axis + 2] = center - half, center + half
