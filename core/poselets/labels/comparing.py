"""Whether two people, or two files, say the same of an object."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from poselets import boxes
from poselets.labels.dataset import Instance
from poselets.labels.masks import Mask, decode_mask

_POINT_SLACK = 0.05  # pixels that a format's rounding may move a keypoint
_BOX_SLACK = 1.0  # VOC keeps whole pixels
_SAME_MASK = 0.98  # intersection over union
_SAME_OBJECT = 0.5


class Comparer(NamedTuple):
    size: tuple[int, int]  # of the photo; zeros if unknown
    exact: bool = False  # otherwise a format may have rounded their object, or left parts of it out
    occlusion: bool = True  # whether theirs can tell an occluded keypoint from a visible one

    def twins(self, ours: Sequence[Instance], theirs: Sequence[Instance]) -> list[Instance | None]:
        """For each of their objects, one of ours that says all that it says. None of ours serves twice."""
        left, places = dict(enumerate(ours)), defaultdict(list)
        for index, each in left.items():
            places[each.box].append(index)
        found: list[Instance | None] = []
        for each in theirs:
            candidates = (i for group in (places.get(each.box, ()), left) for i in group if i in left)
            twin = next((index for index in candidates if self.covers(left[index], each)), None)
            found.append(None if twin is None else left.pop(twin))
        return found

    def covers(self, ours: Instance, theirs: Instance) -> bool:
        if ours.category_id != theirs.category_id or ours.crowd != theirs.crowd:
            return False
        if self.exact:
            return (ours.box, ours.mask, ours.difficult) == (theirs.box, theirs.mask, theirs.difficult) and (
                self._has_points(ours, theirs, 0) and self._has_points(theirs, ours, 0)
            )
        derived = theirs.auto_box and (theirs.has_keypoints or theirs.mask is not None)
        return (
            (derived or self._same_box(ours, theirs))
            and ours.difficult >= theirs.difficult
            and self._has_points(ours, theirs, _POINT_SLACK)
            and (theirs.mask is None or self._same_mask(ours.mask, theirs.mask))
        )

    def _same_box(self, ours: Instance, theirs: Instance) -> bool:
        """As far as they lie in the photo, to which some formats clip them."""
        return ours.box == theirs.box or all(
            abs(a - b) <= _BOX_SLACK or max(a, b) <= 0 or 0 < limit <= min(a, b) + _POINT_SLACK
            for a, b, limit in zip(ours.box.corners, theirs.box.corners, self.size * 2, strict=True)
        )

    def _has_points(self, ours: Instance, theirs: Instance, slack: float) -> bool:
        a, b = ours.keypoints, theirs.keypoints
        return a == b or all(
            a
            and (a[i + 2] == b[i + 2] if self.occlusion else a[i + 2])
            and max(abs(a[i] - b[i]), abs(a[i + 1] - b[i + 1])) <= slack
            for i in range(0, len(b), 3)
            if b[i + 2]
        )

    def _same_mask(self, ours: Mask | None, theirs: Mask) -> bool:
        if ours is None or ours == theirs or not all(self.size):
            return ours == theirs
        a, b = (decode_mask(each, self.size[1], self.size[0]) for each in (ours, theirs))
        return a.shape == b.shape and (a & b).sum() >= _SAME_MASK * (a | b).sum()


def pair_up(ours: Sequence[Instance], theirs: Sequence[Instance]) -> dict[int, int]:
    """For those of their objects that we have a version of, the index of that one: the closest pairs first."""
    if not (ours and theirs):
        return {}
    a, b = (np.array([each.box.corners for each in side]) for side in (ours, theirs))
    overlap = np.where((a[:, None] == b).all(axis=2), 1, boxes.iou(a[:, None], b))  # even boxes with no area
    overlap *= np.equal.outer([each.category_id for each in ours], [each.category_id for each in theirs])
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for row, column in sorted(np.argwhere(overlap >= _SAME_OBJECT).tolist(), key=lambda at: -overlap[*at]):
        if row not in taken and column not in pairs:
            pairs[column] = row
            taken.add(row)
    return pairs


def not_among(ours: Sequence[Instance], theirs: Sequence[Instance]) -> list[Instance]:
    """Those of their objects that we have no version of."""
    pairs = pair_up(ours, theirs)
    return [each for index, each in enumerate(theirs) if index not in pairs]


class Difference(NamedTuple):
    mine: Instance | None
    theirs: Instance | None
    keypoints: tuple[int, ...] = ()  # those that are not placed alike


def differences(ours: Sequence[Instance], theirs: Sequence[Instance], comparer: Comparer) -> list[Difference]:
    """The objects that only one side has, or has otherwise."""
    pairs = pair_up(ours, theirs)
    paired = set(pairs.values())
    found = [Difference(each, None) for index, each in enumerate(ours) if index not in paired]
    for index, other in enumerate(theirs):
        if index not in pairs:
            found.append(Difference(None, other))
        elif not comparer.covers(own := ours[pairs[index]], other):
            a, b = (each.points * (each.points[:, 2:] > 0) for each in (own, other))
            a, b = (a if len(a) else 0 * b), (b if len(b) else 0 * a)
            a[:, 2], b[:, 2] = (rows[:, 2] if comparer.occlusion else rows[:, 2] > 0 for rows in (a, b))
            unlike = np.abs(a - b).max(axis=1) > (0 if comparer.exact else _POINT_SLACK)
            found.append(Difference(own, other, tuple(np.flatnonzero(unlike).tolist())))
    return found
