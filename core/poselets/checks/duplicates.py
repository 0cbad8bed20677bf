"""Objects that are labelled twice, and individuals that appear twice in a photo."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from poselets._utils.arrays import sigmoid
from poselets.checks import mistakes
from poselets.checks.findings import Finding, FindingKind
from poselets.checks.objects import CategoryObjects
from poselets.labels import Instance, boxes
from poselets.models.pose.prior import as_complex

# Two labels are as likely one object as two when:
_SAME_POSE = 0.08  # their keypoints are this far apart on average, in object sizes
_SAME_BOX = 0.88  # or, if they share too few, their boxes have this IoU
_TWO_BOXES = 0.75  # below this IoU, boxes that were drawn belong to two objects
_MIN_SHARED = 3
_MIN_OVERLAP = 0.3
_NEIGHBOURS = 4
_SAME_INDIVIDUAL = 0.95  # the score; below a clear duplicate's, which has a fix


def find_duplicates(objects: CategoryObjects, min_score: float) -> Iterator[Finding]:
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
    name = objects.category.name
    for pair in np.flatnonzero(scores >= min_score):
        rows = [copy[pair], original[pair]]
        message = f"This {name} seems to be labelled twice: another has nearly the same "
        message += "keypoints." if by_pose[pair] else "box."
        repeated: tuple[int, ...] = ()
        if (
            by_pose[pair]
            and overlap[pair] < _TWO_BOXES
            and not any(objects.instances[row].auto_box for row in rows)
        ):
            # Two objects, such as a child and whoever holds it, of which one got the other's keypoints.
            extents = mistakes.extent(as_complex(objects.points[rows]), objects.placed[rows])
            rows = [
                rows[index] for index in np.argsort(boxes.iou(extents, objects.boxes[rows]), kind="stable")
            ]
            message = f"The keypoints of this {name} repeat those of another, whose box they fit better."
            repeated = tuple(np.flatnonzero(objects.placed[rows[0]]).tolist())
        lesser, other = (objects.instances[row] for row in rows)
        has_more = (lesser.mask and not other.mask) or lesser.individual not in ("", other.individual)
        fixable = bool(repeated) or not has_more  # deleting it must lose nothing
        yield objects.finding(
            rows[0],
            FindingKind.DUPLICATE,
            scores[pair],
            message,
            original=other,
            keypoints=repeated,
            fixable=fixable,
        )


def find_repeated_individuals(objects: CategoryObjects, min_score: float) -> Iterator[Finding]:
    """Each object that has the individual of an earlier one in its photo. Only the user can tell which is wrong."""
    first: dict[tuple[int, str], Instance] = {}
    for row, (photo, instance) in enumerate(zip(objects.photos, objects.instances, strict=True)):
        if instance.individual and min_score <= _SAME_INDIVIDUAL:
            other = first.setdefault((photo.id, instance.individual), instance)
            if other is not instance:
                message = f"Two objects in this photo are both the individual {instance.individual!r}."
                yield objects.finding(
                    row, FindingKind.SAME_INDIVIDUAL, _SAME_INDIVIDUAL, message, original=other, fixable=False
                )


def _neighbours(objects: CategoryObjects) -> tuple[np.ndarray, np.ndarray]:
    """The rows of overlapping pairs in one photo; the second of each is the one to keep."""
    photo = np.unique([each.id for each in objects.photos], return_inverse=True)[1]
    places = np.column_stack([objects.boxes, photo * (4 * np.ptp(objects.boxes) + 1)])
    near = KDTree(places).query(places, min(_NEIGHBOURS, len(places)))[1]
    a, b = np.repeat(np.arange(len(near)), near.shape[1]), near.ravel()
    worth = 2 * objects.placed.sum(axis=1) + [each.mask is not None for each in objects.instances]
    lesser = (worth[a] < worth[b]) | ((worth[a] == worth[b]) & (a > b))
    close = (photo[a] == photo[b]) & (boxes.iou(objects.boxes[a], objects.boxes[b]) > _MIN_OVERLAP)
    return a[lesser & close], b[lesser & close]
