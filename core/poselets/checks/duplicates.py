"""Objects that are labelled twice."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from poselets import boxes
from poselets.arrays import sigmoid
from poselets.checks.findings import Finding, Kind
from poselets.checks.objects import Objects

# Two labels are as likely one object as two when:
_SAME_POSE = 0.08  # their keypoints are this far apart on average, in object sizes
_SAME_BOX = 0.88  # or, if they share too few, their boxes have this IoU
_MIN_SHARED = 3
_MIN_OVERLAP = 0.3
_NEIGHBOURS = 4


def find_duplicates(objects: Objects, min_score: float) -> Iterator[Finding]:
    """Of two objects in one place, the one with less in it, or else the later one."""
    if len(objects.instances) < 2:
        return
    copy, original = _neighbours(objects)
    overlap = boxes.iou(objects.boxes[copy], objects.boxes[original])
    shared = objects.placed[copy] & objects.placed[original]
    gaps = np.linalg.norm(objects.points[copy, :, :2] - objects.points[original, :, :2], axis=2)
    gap = (gaps * shared).sum(axis=1) / np.maximum(shared.sum(axis=1), 1) / objects.sizes[original]
    by_pose = shared.sum(axis=1) >= np.clip(shared.shape[1], 1, _MIN_SHARED)
    by_box = 40 * (overlap - _SAME_BOX)
    scores = sigmoid(np.where(by_pose, 7 * (1 - gap / _SAME_POSE), by_box))
    for pair in np.flatnonzero(scores >= min_score):
        same = "keypoints" if by_pose[pair] else "box"
        message = (
            f"This {objects.category.name} seems to be labelled twice: another has nearly the same {same}."
        )
        other = objects.instances[original[pair]]
        yield objects.finding(copy[pair], Kind.DUPLICATE, scores[pair], message, original=other)


def _neighbours(objects: Objects) -> tuple[np.ndarray, np.ndarray]:
    """The rows of overlapping pairs in one photo; the second of each is the one to keep."""
    photo = np.unique([each.id for each in objects.photos], return_inverse=True)[1]
    places = np.column_stack([objects.boxes, photo * (4 * np.ptp(objects.boxes) + 1)])
    near = KDTree(places).query(places, min(_NEIGHBOURS, len(places)))[1]
    a, b = np.repeat(np.arange(len(near)), near.shape[1]), near.ravel()
    worth = 2 * objects.placed.sum(axis=1) + [each.mask is not None for each in objects.instances]
    lesser = (worth[a] < worth[b]) | ((worth[a] == worth[b]) & (a > b))
    close = (photo[a] == photo[b]) & (boxes.iou(objects.boxes[a], objects.boxes[b]) > _MIN_OVERLAP)
    return a[lesser & close], b[lesser & close]
