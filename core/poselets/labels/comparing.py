"""Comparing two versions of a photo's objects: the project's ("ours") and an import's ("theirs")."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from poselets.labels import boxes
from poselets.labels.dataset import Instance
from poselets.labels.masks import Mask, Polygons, decode_mask
from poselets.labels.poses import box_around

_POINT_TOLERANCE = 0.05  # pixels that a format's rounding may move a keypoint
_BOX_TOLERANCE = 1.0  # VOC keeps whole pixels
_SAME_MASK = 0.98  # intersection over union
_SAME_OBJECT = 0.5
_UNSET = ("", "0", "false", "null", "Unspecified")  # what one tool writes where another writes nothing
_COMPARED_APART = ("is_crowd", "difficult", "individual", "track_id")  # these are fields of `Instance`


class Capabilities(NamedTuple):
    """What a format can hold. An export loses the rest; an import that lacks such a thing has deleted it."""

    boxes: bool = True
    keypoints: bool = True
    occlusion: bool = True
    polygons: bool = True
    pixel_masks: bool = True
    crowds: bool = True
    difficult: bool = True
    outside: bool = True  # coordinates beyond the photo's edge
    individuals: bool = True
    empty_photos: bool = True
    edges: bool = True
    mirror_pairs: bool = True
    ids: bool = True
    fields: tuple[str, ...] = ()  # those of `extra` that it has a place for, and that an import compares
    any_field: bool = True  # it keeps all the others too
    any_keypoint: bool = False  # it declares no skeleton, so it can hold keypoints that it never names
    lists_unfinished: bool = False  # it lists all known objects of unfinished photos too
    exact: bool = False  # it is a project, which rounds nothing and holds notes


class Difference(NamedTuple):
    """An object that only one side has, or that the two label differently."""

    mine: Instance | None
    theirs: Instance | None
    fields: tuple[str, ...] = ()  # of `Instance`
    keypoints: tuple[int, ...] = ()


class LabelComparer(NamedTuple):
    """Compares the objects of one photo, ignoring what their format rounds or cannot hold."""

    size: tuple[int, int]  # of the photo; zeros if unknown
    holds: Capabilities
    declared: Mapping[int, frozenset[int]]  # by category id, the keypoints that their skeleton has

    def can_hold(self, ours: Instance) -> bool:
        """Whether their format has any place for this object."""
        if ours.crowd and not (self.holds.crowds or self.holds.difficult):
            return False
        states = enumerate(ours.keypoints[2::3])
        return self.holds.boxes or any(state and self._can_hold_point(ours, index) for index, state in states)

    def matches(self, ours: Sequence[Instance], theirs: Sequence[Instance]) -> dict[int, int]:
        """For each of their objects that equals one of ours, the index of that one. None is used twice."""
        left, by_box = dict(enumerate(ours)), defaultdict(list)
        for index, each in left.items():
            by_box[each.box].append(index)
        found = {}
        for column, other in enumerate(theirs):
            candidates = (i for group in (by_box.get(other.box, ()), left) for i in group if i in left)
            match = next((i for i in candidates if not any(self._changes(left[i], other))), None)
            if match is not None:
                found[column] = match
                del left[match]
        return found

    def differences(self, ours: Sequence[Instance], theirs: Sequence[Instance]) -> list[Difference]:
        same = self.matches(ours, theirs)
        matched = set(same.values())
        ours = [each for index, each in enumerate(ours) if index not in matched]
        theirs = [each for index, each in enumerate(theirs) if index not in same]
        pairs = pair_up(ours, theirs)
        paired = set(pairs.values())
        found = [Difference(e, None) for i, e in enumerate(ours) if i not in paired and self.can_hold(e)]
        for index, other in enumerate(theirs):
            if index in pairs:
                found.append(self.difference(ours[pairs[index]], other))
            else:
                found.append(Difference(None, other))
        return found

    def difference(self, ours: Instance, theirs: Instance) -> Difference:
        """Between two versions of one object."""
        fields = tuple(name for name, _ in self._changes(ours, theirs))
        return Difference(ours, theirs, fields, tuple(dict(self._moved_points(ours, theirs))))

    def take_theirs(self, ours: Sequence[Instance], theirs: Sequence[Instance]) -> list[Instance]:
        """Our objects changed to agree with theirs. Whatever their format cannot hold is kept."""
        found = self.differences(ours, theirs)
        changed = {id(own): other and self._updated(own, other) for own, other, *_ in found if own}
        added = [other for own, other, *_ in found if other and not own]
        for gone in (own for own, other, *_ in found if own and not other):
            alike = (e for e in added if e.category_id != gone.category_id and self._same_box(gone, e))
            if twin := next(alike, None):  # they changed its category, and so its skeleton
                added.remove(twin)
                auto_box = gone.auto_box and (twin.has_keypoints or not gone.has_keypoints)
                changed[id(gone)] = self._updated(
                    replace(gone, keypoints=twin.keypoints, auto_box=auto_box), twin
                )
        return [*filter(None, (changed.get(id(each), each) for each in ours)), *added]

    def _updated(self, ours: Instance, theirs: Instance) -> Instance:
        changes = dict(self._changes(ours, theirs))
        result = replace(ours, **changes)
        if changes.keys().isdisjoint(("box", "keypoints", "mask")):
            return result
        if theirs.auto_box and (ours.auto_box or self.holds.boxes):
            box = box_around(result.points, result.mask, self.size) or theirs.box
            return replace(result, box=theirs.box if self.holds.exact else box, auto_box=True, area=None)
        area = ours.area if changes.keys().isdisjoint(("box", "mask")) else ours.area and theirs.area
        return replace(result, auto_box=False, area=area)

    def _changes(self, ours: Instance, theirs: Instance) -> Iterator[tuple[str, object]]:
        """The fields in which theirs contradicts ours, with their new values. Cheap tests come first."""
        holds = self.holds
        if ours.category_id != theirs.category_id:
            yield "category_id", theirs.category_id
        derived = theirs.auto_box and (theirs.has_keypoints or theirs.mask is not None)
        if not (derived and (ours.auto_box or not holds.boxes)) and not self._same_box(ours, theirs):
            yield "box", theirs.box
        if ours.keypoints != theirs.keypoints and (moved := dict(self._moved_points(ours, theirs))):
            values = list(ours.keypoints or (0.0,) * len(theirs.keypoints))
            for index, point in moved.items():
                values[3 * index : 3 * index + 3] = point
            yield "keypoints", tuple(values)
        if (
            ours.individual
            and ours.individual != theirs.individual
            and (theirs.individual or holds.individuals)
        ):
            yield "individual", theirs.individual
        if ours.crowd != theirs.crowd and (theirs.crowd or holds.crowds):
            yield "crowd", theirs.crowd
        difficult = ours.difficult or (ours.crowd and not holds.crowds and holds.difficult)
        if difficult != theirs.difficult and (theirs.difficult or holds.difficult):
            yield "difficult", theirs.difficult
        if holds.exact and ours.note is not None and theirs.note is None:
            yield "note", None
        if (extra := with_fields(ours.extra, theirs.extra, holds.fields)) != ours.extra:
            yield "extra", extra
        holds_mask = holds.polygons if isinstance(ours.mask, Polygons) else holds.pixel_masks
        if (theirs.mask or holds_mask) and not self._same_mask(ours.mask, theirs.mask):
            yield "mask", theirs.mask

    def _moved_points(self, ours: Instance, theirs: Instance) -> Iterator[tuple[int, Sequence[float]]]:
        """The index and new x, y and visibility of each keypoint that they moved, added or deleted."""
        absent, tolerance = (0.0, 0.0, 0.0), 0 if self.holds.exact else _POINT_TOLERANCE
        for index in range(max(len(ours.keypoints), len(theirs.keypoints)) // 3):
            a = ours.keypoints[3 * index : 3 * index + 3] or absent
            b = theirs.keypoints[3 * index : 3 * index + 3] or absent
            if b[2]:
                state = b[2] if self.holds.occlusion else a[2] or b[2]
                if state != a[2] or max(abs(a[0] - b[0]), abs(a[1] - b[1])) > tolerance:
                    yield index, (b[0], b[1], state)
            elif a[2] and self._can_hold_point(ours, index):
                yield index, absent

    def _can_hold_point(self, ours: Instance, index: int) -> bool:
        if not self.holds.keypoints:
            return False
        x, y = ours.keypoints[3 * index : 3 * index + 2]
        return (self.holds.any_keypoint or index in self.declared.get(ours.category_id, ())) and (
            self.holds.outside or (0 <= x <= self.size[0] and 0 <= y <= self.size[1])
        )

    def _same_box(self, ours: Instance, theirs: Instance) -> bool:
        """Only the part inside the photo counts, since some formats clip boxes."""
        if ours.box == theirs.box or self.holds.exact:
            return ours.box == theirs.box
        return all(
            abs(a - b) <= _BOX_TOLERANCE or max(a, b) <= 0 or 0 < limit <= min(a, b) + _POINT_TOLERANCE
            for a, b, limit in zip(ours.box.corners, theirs.box.corners, self.size * 2, strict=True)
        )

    def _same_mask(self, ours: Mask | None, theirs: Mask | None) -> bool:
        if ours is None or theirs is None or ours == theirs or self.holds.exact or not all(self.size):
            return ours == theirs
        a, b = (decode_mask(each, self.size[1], self.size[0]) for each in (ours, theirs))
        return a.shape == b.shape and (a & b).sum() >= _SAME_MASK * (a | b).sum()


def field_values(extra: str, fields: Sequence[str]) -> set[tuple[str, str, str]]:
    """The field, attribute or flag name, and text of each value that is set in these fields of an `extra`."""
    stated, found = json.loads(extra) if any(name in extra for name in fields) else {}, set()
    for field in stated.keys() & fields:
        value = stated[field]
        if isinstance(value, dict) != (field in ("attributes", "flags")):
            continue
        for name, each in value.items() if isinstance(value, dict) else [("", value)]:
            text = (
                each if isinstance(each, str) else json.dumps(each, separators=(",", ":"), ensure_ascii=False)
            )
            if text not in _UNSET and name not in _COMPARED_APART and (field != "flags" or each is True):
                found.add((field, name, "1" if text == "true" else text))
    return found


def with_fields(ours: str, theirs: str, fields: Sequence[str]) -> str:
    """Our `extra` with their values in these fields. It is unchanged if they agree."""
    if ours == theirs or field_values(ours, fields) == field_values(theirs, fields):
        return ours
    kept = {key: each for key, each in json.loads(ours or "{}").items() if key not in fields}
    kept |= {key: each for key, each in json.loads(theirs or "{}").items() if key in fields}
    return json.dumps(kept) if kept else ""


def pair_up(ours: Sequence[Instance], theirs: Sequence[Instance]) -> dict[int, int]:
    """For each of their objects that we have a version of, the index of that one.

    Objects of one individual pair up first, and then those that overlap most or share keypoints.
    """
    if not (ours and theirs):
        return {}
    a, b = (np.array([each.box.corners for each in side]) for side in (ours, theirs))
    score = np.where((a[:, None] == b).all(axis=2), 1, boxes.iou(a[:, None], b))  # even boxes with no area
    # A box made from keypoints may be much smaller than a drawn one.
    if any(each.auto_box for each in (*ours, *theirs)):
        owners = {point: row for row, each in enumerate(ours) for point in _placed(each)}
        for column, each in enumerate(theirs):
            for row, shared in Counter(owners[p] for p in _placed(each) if p in owners).items():
                score[row, column] = max(score[row, column], shared / (shared + 1))
    names, others = (np.array([each.individual for each in side]) for side in (ours, theirs))
    score = score + 2 * ((names[:, None] == others) & (others != ""))
    score *= np.equal.outer([each.category_id for each in ours], [each.category_id for each in theirs])
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for row, column in sorted(np.argwhere(score >= _SAME_OBJECT).tolist(), key=lambda at: -score[*at]):
        if row not in taken and column not in pairs:
            pairs[column] = row
            taken.add(row)
    return pairs


def not_among(ours: Sequence[Instance], theirs: Sequence[Instance]) -> list[Instance]:
    """Those of their objects that we have no version of."""
    pairs = pair_up(ours, theirs)
    return [each for index, each in enumerate(theirs) if index not in pairs]


def _placed(instance: Instance) -> Iterator[tuple[int, float, float]]:
    values = instance.keypoints
    return (
        (i, round(values[i], 1), round(values[i + 1], 1)) for i in range(0, len(values), 3) if values[i + 2]
    )
