"""Turned copies of the training photos, so that training meets objects that face every way.

A copy is a recipe, `TrainingPhoto.warp`, with labels to match; its pixels are made whenever they are read.
"""

import hashlib
from dataclasses import replace

import numpy as np

from poselets import boxes
from poselets.evaluation.matching import Truth
from poselets.training.corpus import Corpus, TrainingPhoto
from poselets.training.settings import Settings

_TURNED_OBJECTS = 500  # at least; a poselet is calibrated on the sixth of them that face its way
_GOLDEN_ANGLE = np.pi * (3 - 5**0.5)  # any run of its multiples spreads evenly round the circle
_MOSTLY_INSIDE = 0.7  # of its box; an object that a copy shows less of is neither an example nor background


def with_copies(corpus: Corpus, settings: Settings) -> Corpus:
    """The corpus, followed by the copies that its settings call for. Each is in the fold of its original."""
    if not settings.any_rotation:
        return corpus
    posed = [photo for photo in corpus.photos if photo.truth.posed.any()]
    each = -(-_TURNED_OBJECTS // int(corpus.objects.posed.sum()))
    random = np.random.default_rng(settings.seed)
    copies = [
        turned(posed[turn // each], (turn + 1) * _GOLDEN_ANGLE, random) for turn in range(each * len(posed))
    ]
    return replace(corpus, photos=(*corpus.photos, *copies))


def turned(photo: TrainingPhoto, angle: float, random: np.random.Generator) -> TrainingPhoto:
    """A copy of the same size, turned about its centre and then moved until one of its objects is wholly inside.

    Its labels are in `truth` alone: it has no `instances`, and so no masks.
    """
    size, linear = (
        np.array(photo.size),
        np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]),
    )
    warp = np.column_stack([linear, size / 2 - linear @ size / 2])
    kept = _warped(photo.truth, warp).box[random.choice(np.flatnonzero(photo.truth.posed))]
    warp[:, 2] += np.maximum(-kept[:2], 0) + np.minimum(size - kept[2:], 0)
    truth = _cut_to(_warped(photo.truth, warp), photo.size)
    digest = hashlib.sha256(photo.digest.encode() + warp.tobytes()).hexdigest()
    return replace(photo, instances=(), truth=truth, digest=digest, warp=warp)


def _warped(truth: Truth, warp: np.ndarray) -> Truth:
    """A box keeps its margin round the keypoints. Without keypoints, it goes round the ellipse that filled it."""
    linear, shift = warp[:, :2], warp[:, 2]
    points = truth.points.copy()
    points[..., :2] = points[..., :2] @ linear.T + shift
    corners = boxes.around(
        boxes.centers(truth.box) @ linear.T + shift, np.sqrt(boxes.sizes(truth.box) ** 2 @ linear.T**2)
    )
    outward = np.array([-1, -1, 1, 1])
    for row in np.flatnonzero(truth.posed):
        margin = np.median(outward * (truth.box[row] - _extent(truth.points[row])))
        corners[row] = _extent(points[row]) + outward * max(margin, 1)
    return replace(truth, box=corners, points=points)


def _extent(points: np.ndarray) -> np.ndarray:
    placed = points[points[:, 2] > 0, :2]
    return np.concatenate([placed.min(axis=0), placed.max(axis=0)])


def _cut_to(truth: Truth, size: tuple[int, int]) -> Truth:
    share = boxes.share_inside(truth.box, np.array([0, 0, *size]))
    whole, places = share >= _MOSTLY_INSIDE, truth.points[..., :2]
    shown = whole[:, None] & (truth.points[..., 2] > 0) & ((places >= 0) & (places <= size)).all(axis=-1)
    return replace(
        truth,
        box=boxes.clip(truth.box, size),
        points=truth.points * shown[..., None],
        difficult=truth.difficult | ~whole,
    )[share > 0]
