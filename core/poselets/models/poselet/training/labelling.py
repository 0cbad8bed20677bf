"""Step 3: which activations are true, which false, and which cannot be told."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from poselets._utils.arrays import Table
from poselets._utils.kernels import kernel, pair_iou
from poselets.evaluation.matching import GroundTruth
from poselets.labels import boxes
from poselets.models.poselet.activations import Peaks
from poselets.models.poselet.model import Seeds
from poselets.models.poselet.training.alignment import MAX_DISTANCE, align

TRUE_OVERLAP = 0.35
FALSE_OVERLAP = 0.1
_ON_UNPOSED = 0.3  # share of a window in a box without keypoints from which it may show that object
SECONDARY_DISTANCE = 0.8  # from the seed; a primary patch is within MAX_DISTANCE


class Verdict(IntEnum):
    UNKNOWN = -1
    FALSE = 0
    TRUE = 1


@dataclass(frozen=True)
class ActivationLabels(Table):
    verdict: np.ndarray  # (n,) Verdict
    owner: np.ndarray  # (n,) the object whose patch, of either rank, it overlaps by TRUE_OVERLAP; or -1


def label_activations(
    peaks: Peaks, seeds: Seeds, truth: GroundTruth, complete: bool, visibility_weight: float
) -> ActivationLabels:
    """Label one photo's activations.

    Aligning a poselet's seed with an object gives the patch where it should fire. The patch is primary truth if
    it is near enough to the seed to be an example, and secondary if farther. An activation is true if it overlaps
    a primary patch, and false if it is clear of both kinds and of whatever has no keypoints, in a complete photo.
    """
    overlap, distance = patch_overlaps(peaks, seeds, truth, visibility_weight)
    clear = np.full(len(peaks), complete)
    for box in truth.box[~truth.posed]:
        clear &= boxes.share_inside(peaks.window, box) < _ON_UNPOSED
    return ActivationLabels(*_label(overlap, distance, clear))


def patch_overlaps(
    peaks: Peaks, seeds: Seeds, truth: GroundTruth, visibility_weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """(n, m) each window's IoU with its poselet's patch on each object, and that patch's distance from the seed.

    Past SECONDARY_DISTANCE the object has no patch, and the IoU is 0.
    """
    found = align(seeds.points, seeds.shape, truth.points, visibility_weight)
    size = np.abs(found.scale)[..., None] * seeds.shape[:, None, ::-1]
    patches = boxes.around(np.stack([found.center.real, found.center.imag], axis=-1), size)
    windows, poselets = np.ascontiguousarray(peaks.window, float), peaks.poselet.astype(int)
    return _overlaps(windows, poselets, patches, found.distance), found.distance.take(poselets, axis=0)


@kernel
def _overlaps(
    windows: np.ndarray, poselets: np.ndarray, patches: np.ndarray, distance: np.ndarray
) -> np.ndarray:
    overlap = np.zeros((len(windows), patches.shape[1]))
    for n, p in enumerate(poselets):
        for m in range(patches.shape[1]):
            if distance[p, m] < SECONDARY_DISTANCE:
                overlap[n, m] = pair_iou(windows[n], patches[p, m])
    return overlap


@kernel
def _label(overlap: np.ndarray, distance: np.ndarray, clear: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Verdicts and owners. A primary patch comes before any secondary one."""
    verdict, owner = np.full(len(overlap), Verdict.UNKNOWN.value, np.int8), np.full(len(overlap), -1)
    for n in range(len(overlap)):
        best, most = (False, TRUE_OVERLAP), 0.0
        for m in range(overlap.shape[1]):
            rank, most = (distance[n, m] < MAX_DISTANCE, overlap[n, m]), max(most, overlap[n, m])
            if overlap[n, m] > TRUE_OVERLAP and rank > best:
                best, owner[n] = rank, m
        if best[0]:
            verdict[n] = Verdict.TRUE.value
        elif clear[n] and most < FALSE_OVERLAP:
            verdict[n] = Verdict.FALSE.value
    return verdict, owner
