"""Step 3: which activations are true, which false, and which cannot be told."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from poselets._utils.arrays import Table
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
    primary = overlap * (distance < MAX_DISTANCE)
    true = (primary > TRUE_OVERLAP).any(axis=1)
    unposed = boxes.share_inside(peaks.window[:, None], truth.box[~truth.posed]) >= _ON_UNPOSED
    false = complete & (overlap < FALSE_OVERLAP).all(axis=1) & ~unposed.any(axis=1)
    best = np.column_stack([np.full(len(peaks), TRUE_OVERLAP), np.where(true[:, None], primary, overlap)])
    verdict = np.select([true, false], [Verdict.TRUE, Verdict.FALSE], Verdict.UNKNOWN)
    return ActivationLabels(verdict.astype(np.int8), best.argmax(axis=1) - 1)


def patch_overlaps(
    peaks: Peaks, seeds: Seeds, truth: GroundTruth, visibility_weight: float
) -> tuple[np.ndarray, np.ndarray]:
    """(n, m) each window's IoU with its poselet's patch on each object, and that patch's distance from the seed.

    Past SECONDARY_DISTANCE the object has no patch, and the IoU is 0.
    """
    found = align(seeds.points, seeds.shape, truth.points, visibility_weight)
    size = np.abs(found.scale)[..., None] * seeds.shape[:, None, ::-1]
    patches = boxes.around(np.stack([found.center.real, found.center.imag], axis=-1), size)
    patches, distance = (each.take(peaks.poselet, axis=0) for each in (patches, found.distance))
    return boxes.iou(peaks.window[:, None], patches) * (distance < SECONDARY_DISTANCE), distance
