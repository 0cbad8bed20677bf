"""Merging one photo of two copies of a project, part by part."""

from collections.abc import Iterator, Mapping
from copy import copy
from itertools import count, product
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from poselets.labels import Instance, Origin, Photo
from poselets.labels.comparing import not_among, pair_up
from poselets.labels.sizes import labelled_size
from poselets.project.changes import DoubleLabel, PhotoLog, Version, Versions, latest_digest, maker
from poselets.project.digests import OBJECT_FIELDS, Part, PartSplitter, assembled
from poselets.project.merging import Choice

_NEAR = 0.25  # of the box's diagonal: the median keypoint distance between two labels of one object
_FIRST_UNNUMBERED = -(2**61)  # the ids of objects that the project has yet to number count down from here

Keys = tuple[str, str]  # of my part and of theirs. They differ if each of us added the same object


class Side(NamedTuple):
    """A photo in one copy."""

    photo: Photo
    log: PhotoLog
    parts: dict[str, Part]


def newer(mine: Versions, theirs: Versions) -> Choice | None:
    """The side that alone has changed a part since the last version that both know; None if there is none."""
    own, other = set(mine), set(theirs)
    if own == other:
        return None
    if own > other or own < other:
        return Choice.MINE if own > other else Choice.THEIRS
    bases = {latest_digest(tuple(e for e in side if e in own and e in other)) for side in (mine, theirs)}
    both_settled = all(any(each.settles for each in news) for news in (own - other, other - own))
    if both_settled or len(bases) > 1:
        return None
    if latest_digest(theirs) in bases:  # they have undone what they did
        return Choice.MINE
    return Choice.THEIRS if latest_digest(mine) in bases else None


def joined(losing: Versions, winning: Versions) -> Versions:
    return (*(each for each in dict.fromkeys(losing + winning) if (each,) != winning[-1:]), *winning[-1:])


def keypoint_distances(a: Instance, b: Instance) -> dict[int, float]:
    """In pixels, by the index of each keypoint that both have."""
    rows = enumerate(zip(a.points.tolist(), b.points.tolist(), strict=False))
    return {i: float(np.hypot(p[0] - q[0], p[1] - q[1])) for i, (p, q) in rows if p[2] and q[2]}


class PhotoMerge:
    """My photo with what only they changed, and the `conflicts` that are left."""

    def __init__(self, mine: Side, theirs: Side, splitter: PartSplitter, change: int) -> None:
        self.mine, self.theirs, self._splitter, self._change = mine, theirs, splitter, change
        self._parts, self._versions = dict(mine.parts), dict(mine.log.versions)
        self._unnumbered = count(_FIRST_UNNUMBERED, -1)
        known = mine.log.double_labels
        self._double_labels = known + [each for each in theirs.log.double_labels if each not in known]
        self.conflicts: list[Keys] = []
        keys = {**mine.parts, **theirs.parts, **mine.log.versions, **theirs.log.versions}
        winners = {key: newer(*self.versions((key, key))) for key in keys}
        only_mine = {
            k: e for k, e in mine.parts.items() if k not in theirs.parts and winners[k] != Choice.THEIRS
        }
        only_theirs = {
            k: e for k, e in theirs.parts.items() if k not in mine.parts and winners[k] != Choice.MINE
        }
        for pair in _same_objects(_objects(only_mine, "instances"), _objects(only_theirs, "instances")):
            del winners[pair[0]], winners[pair[1]]
            self._note_double_label(pair)
            if self._agree(pair):  # whichever way the copies are merged, the same key survives
                self._settle(pair, Choice.MINE if pair[0] < pair[1] else Choice.THEIRS)
            else:
                self.conflicts.append(pair)
        for kept, other, side in (
            (only_mine, only_theirs, Choice.MINE),
            (only_theirs, only_mine, Choice.THEIRS),
        ):
            for key, each in _objects(kept, *OBJECT_FIELDS).items():
                if winners.get(key, side) is None and _covered(other, {key: each}):
                    winners[key] = side  # the other side has only put a new proposal in its place
        for key in _covered(only_theirs, _objects(only_mine, *OBJECT_FIELDS)):
            if winners[key]:
                del winners[key]
        for key, winner in winners.items():
            self._merge_part(key, winner)
        for key in _covered(only_mine, _objects(only_theirs, "instances")):
            if winners[key]:
                del self._parts[key]

    @property
    def has_news(self) -> bool:
        """Whether the log has learned anything, even if the photo stays as it is."""
        return (self._versions, self._double_labels) != (self.mine.log.versions, self.mine.log.double_labels)

    @property
    def photo(self) -> Photo:
        photo, theirs = assembled(self.mine.photo, self._parts.values()), self.theirs.photo
        resized = theirs.width and theirs.instances and self._holds_only(self.theirs)
        if resized and photo.instances != self.mine.photo.instances:
            return replace(photo, width=theirs.width, height=theirs.height)
        return photo

    @property
    def mixes_sizes(self) -> bool:
        """Whether it would have labels that were made at two sizes of the photo."""
        sizes = {labelled_size(each.photo) for each in (self.mine, self.theirs) if each.photo.instances}
        is_mixed = len(sizes - {None}) > 1
        return is_mixed and bool(self.conflicts or not any(map(self._holds_only, (self.mine, self.theirs))))

    def parts(self, keys: Keys) -> tuple[Part | None, Part | None]:
        return self.mine.parts.get(keys[0]), self.theirs.parts.get(keys[1])

    def versions(self, keys: Keys) -> tuple[Versions, Versions]:
        return self.mine.log.versions.get(keys[0], ()), self.theirs.log.versions.get(keys[1], ())

    def their_way(self, keys: Keys) -> Photo:
        """`photo` with their side of one conflict, to be shown."""
        others = [each for key, each in self._parts.items() if key != keys[0]]
        return assembled(self.mine.photo, others + [each for each in self.parts(keys)[1:] if each])

    def settled(self, choices: Mapping[Keys, Choice]) -> "PhotoMerge":
        """With these conflicts decided. Any other keeps my part, and comes up again in the next merge."""
        result = copy(self)
        result._parts, result._versions = dict(self._parts), dict(self._versions)
        for keys, choice in choices.items():
            result._settle(keys, choice)
        return result

    def one_sided(self, choice: Choice) -> "PhotoMerge":
        """With one side's objects alone."""
        objects = _objects(self.mine.parts, *OBJECT_FIELDS) | _objects(self.theirs.parts, *OBJECT_FIELDS)
        result = self.settled(dict.fromkeys(self.conflicts, choice))
        marks = {key: each for key, each in result._parts.items() if key not in objects}
        result._parts = marks | {key: each for key, each in self.mine.parts.items() if key in objects}
        choice = Choice.THEIRS if choice == Choice.THEIRS else Choice.MINE
        return result.settled({(key, key): choice for key in objects})

    def log(self, stored: Photo, splitter: PartSplitter) -> PhotoLog:
        """The log for `photo` as it is `stored`, with the project's ids and in the categories of `splitter`."""
        keys = dict(self.mine.log.keys)
        for field in OBJECT_FIELDS:
            pairs = zip(getattr(stored, field), _objects(self._parts, field), strict=True)
            keys |= {each.id: key for each, key in pairs}
        keys = {number: key for number, key in keys.items() if key != str(number)}
        log = PhotoLog(dict(self._versions), keys, self._double_labels)
        log.catch_up(self._versions, stored, splitter, self._change)
        return log

    def _holds_only(self, side: Side) -> bool:
        """Whether each merged object is as that side has it."""
        own = _objects(side.parts, "instances")
        merged = _objects(self._parts, "instances").items()
        return all(key in own and replace(each, id=own[key].id) == own[key] for key, each in merged)

    def _agree(self, keys: Keys) -> bool:
        mine, theirs = self.parts(keys)
        return mine == theirs or self._splitter.digest(mine) == self._splitter.digest(theirs)

    def _merge_part(self, key: str, winner: Choice | None) -> None:
        own, other = self.versions(keys := (key, key))
        if winner is None and set(own) != set(other):
            self._note_double_label(keys)
        if winner is None and not self._agree(keys):
            self.conflicts.append(keys)
        elif winner == Choice.THEIRS:
            self._versions[key] = joined(own, other)
            self._take(keys)
        elif not set(other) <= set(own):
            self._versions[key] = joined(other, own)

    def _take(self, keys: Keys) -> None:
        """Their part in place of mine, whose id it gets."""
        mine, theirs = self.parts(keys)
        if keys[0] != keys[1] or not theirs:
            self._parts.pop(keys[0], None)
        if theirs:
            self._parts[keys[1]] = self._numbered(theirs, mine)

    def _numbered(self, part: Part, like: Part | None = None) -> Part:
        if part.field not in OBJECT_FIELDS:
            return part
        return Part(part.field, replace(part.value, id=like.value.id if like else next(self._unnumbered)))

    def _settle(self, keys: Keys, choice: Choice) -> None:
        mine, theirs = self.parts(keys)
        if choice == Choice.THEIRS or (choice == Choice.BOTH and not mine):
            self._take(keys)
        elif choice == Choice.BOTH and theirs and theirs.field in OBJECT_FIELDS:
            key = keys[1] if keys[0] != keys[1] else f"{self._change:x}-{keys[1]}"
            self._parts[key], self._versions[key] = self._numbered(theirs), self.versions(keys)[1]
        for key in set(keys):
            own, other = self.versions((key, key))
            answer = Version(self._change, self._splitter.digest(self._parts.get(key)), settles=True)
            self._versions[key] = (*joined(other, own), answer)

    def _note_double_label(self, keys: Keys) -> None:
        objects = [each.value for each in self.parts(keys) if each and each.field == "instances"]
        if len(objects) < 2 or objects[0].category_id != objects[1].category_id:
            return
        if self._agree(keys) and objects[0].origin == Origin.IMPORTED:  # from one file, not by two people
            return
        category, names = self._splitter.names[objects[0].category_id]
        a, b = (
            {name: (x, y) for name, (x, y, state) in zip(names, each.points.tolist(), strict=False) if state}
            for each in objects
        )
        first, second = map(maker, self.versions(keys))
        found = DoubleLabel(category, keys, (first, second), (a, b))
        if first > second:
            found = DoubleLabel(category, (keys[1], keys[0]), (second, first), (b, a))
        if a.keys() & b.keys() and found not in self._double_labels:
            self._double_labels.append(found)


def _objects(parts: Mapping[str, Part], *fields: str) -> dict[str, Instance]:
    return {key: each.value for key, each in parts.items() if each.field in fields}


def _covered(parts: Mapping[str, Part], objects: Mapping[str, Instance]) -> list[str]:
    """The keys of the proposals among `parts` that repeat one of these objects."""
    proposals = _objects(parts, "proposals")
    fresh = set(map(id, not_among([*objects.values()], [*proposals.values()])))
    return [key for key, each in proposals.items() if id(each) not in fresh]


def _same_objects(mine: dict[str, Instance], theirs: dict[str, Instance]) -> Iterator[Keys]:
    """Pairs that show one object: as in an import, and then the closest poses, since one stray point spoils a box."""
    own, other = list(mine), list(theirs)
    pairs = [(own[i], other[j]) for j, i in pair_up([*mine.values()], [*theirs.values()]).items()]
    left = product(mine.keys() - {a for a, _ in pairs}, theirs.keys() - {b for _, b in pairs})
    gaps = sorted((_pose_gap(mine[a], theirs[b]), a, b) for a, b in left)
    taken: set[str] = set()
    for a, b in pairs + [(a, b) for gap, a, b in gaps if gap <= _NEAR]:
        if taken.isdisjoint((a, b)) and len({mine[a].individual, theirs[b].individual} - {""}) < 2:
            taken |= {a, b}
            yield a, b


def _pose_gap(a: Instance, b: Instance) -> float:
    if a.category_id != b.category_id or not (distances := keypoint_distances(a, b)):
        return np.inf
    return float(np.median([*distances.values()]) / max(np.hypot(*a.box[2:]), np.hypot(*b.box[2:]), 1))
