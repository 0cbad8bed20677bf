"""Turned or mirrored copies of the training photos, so that training meets objects that face other ways.

A copy is only a transform, `TrainingPhoto.warp`, and its pixels are made whenever they are read. Its labels are in
`truth` alone: it has no `instances`, and so no masks.
"""

import hashlib
from dataclasses import replace

import numpy as np

from poselets.evaluation.matching import GroundTruth
from poselets.labels import Skeleton, boxes
from poselets.models.poselet.training.settings import Settings
from poselets.training.mirroring import mirrored, mirrored_boxes
from poselets.training.training_set import TrainingPhoto, TrainingSet

_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # any run of its multiples spreads evenly round the circle
_MOSTLY_INSIDE = 0.7  # of its box; an object that a copy shows less of is neither an example nor background


def with_copies(training_set: TrainingSet, settings: Settings) -> TrainingSet:
    """The training set, followed by the copies that its settings call for. Each is in the fold of its original."""
    posed = [photo for photo in training_set.photos if photo.truth.posed.any()]
    objects, random = int(training_set.objects.posed.sum()), np.random.default_rng(settings.seed)
    if settings.any_rotation:
        each = max(-(-settings.copied_objects // objects), 1)
        turns = range(each * len(posed))
        copies = [turned(posed[turn // each], (turn + 1) * _GOLDEN_ANGLE, random) for turn in turns]
    elif objects < settings.copied_objects and training_set.skeleton.mirror_pairs:
        # Without pairs, a keypoint may have a side that nobody named, and a mirror image would contradict it.
        copies = [flipped(photo, training_set.skeleton) for photo in posed]
    else:
        return training_set
    return replace(training_set, photos=(*training_set.photos, *copies))


def turned(photo: TrainingPhoto, angle: float, random: np.random.Generator) -> TrainingPhoto:
    """A copy of the same size, turned about its centre and then moved until one of its objects is wholly inside."""
    size = np.array(photo.size)
    linear = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    warp = np.column_stack([linear, size / 2 - linear @ size / 2])
    kept = _warped(photo.truth, warp).box[random.choice(np.flatnonzero(photo.truth.posed))]
    warp[:, 2] += np.maximum(-kept[:2], 0) + np.minimum(size - kept[2:], 0)
    return _copy(photo, warp, _cut_to(_warped(photo.truth, warp), photo.size))


def flipped(photo: TrainingPhoto, skeleton: Skeleton) -> TrainingPhoto:
    truth, width = photo.truth, photo.size[0]
    points = mirrored(truth.points, skeleton) + np.array([width, 0, 0])
    corners = mirrored_boxes(truth.box) + np.array([width, 0, width, 0])
    return _copy(photo, np.array([[-1.0, 0, width], [0, 1, 0]]), replace(truth, box=corners, points=points))


def _copy(photo: TrainingPhoto, warp: np.ndarray, truth: GroundTruth) -> TrainingPhoto:
    digest = hashlib.sha256(photo.digest.encode() + warp.tobytes()).hexdigest()
    return replace(photo, instances=(), truth=truth, digest=digest, warp=warp)


def _warped(truth: GroundTruth, warp: np.ndarray) -> GroundTruth:
    """A box keeps its margin round the keypoints. Without keypoints, it goes round the ellipse that filled it."""
    linear, shift = warp[:, :2], warp[:, 2]
    points = truth.points.copy()
    points[..., :2] = points[..., :2] @ linear.T + shift
    corners = boxes.around(
        boxes.centers(truth.box) @ linear.T + shift, np.sqrt(boxes.sizes(truth.box) ** 2 @ linear.T**2)
    )
    for row in np.flatnonzero(truth.posed):
        placed = truth.points[row, :, 2] > 0
        margin = np.median(boxes.OUTWARD * (truth.box[row] - boxes.extent(truth.points[row, placed, :2])))
        corners[row] = boxes.extent(points[row, placed, :2]) + boxes.OUTWARD * max(margin, 1)
    return replace(truth, box=corners, points=points)


def _cut_to(truth: GroundTruth, size: tuple[int, int]) -> GroundTruth:
    share = boxes.share_inside(truth.box, np.array([0, 0, *size]))
    whole, places = share >= _MOSTLY_INSIDE, truth.points[..., :2]
    shown = whole[:, None] & (truth.points[..., 2] > 0) & ((places >= 0) & (places <= size)).all(axis=-1)
    return replace(
        truth,
        box=boxes.clip(truth.box, size),
        points=truth.points * shown[..., None],
        difficult=truth.difficult | ~whole,
    )[share > 0]
