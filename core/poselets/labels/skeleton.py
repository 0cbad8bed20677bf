"""The keypoints of a category and how they relate."""

from collections.abc import Container, Iterable, Sequence

from msgspec import Struct

from poselets.labels.names import match_names, parse_names

Pair = tuple[int, int]
Torso = tuple[int, int, int, int]

_TORSO_PARTS = ("shoulder", "hip")


class Revision(Struct, frozen=True):
    """A skeleton's names before an edit, so that models and files from that time still match it."""

    category: str
    names: tuple[str, ...]
    indices: tuple[int | None, ...]  # where each of those keypoints is now; None if it was removed


class Skeleton(Struct, frozen=True):
    """Keypoint names in order. Every other field refers to them by index."""

    names: tuple[str, ...] = ()
    edges: tuple[Pair, ...] = ()
    mirror_pairs: tuple[Pair, ...] = ()  # (left, right)
    torso: Torso | None = None  # left shoulder, right shoulder, left hip, right hip
    definitions: tuple[str, ...] = ()  # where exactly each keypoint goes, in words; may be empty
    layout: tuple[tuple[float, float], ...] = ()  # x, y from 0 to 1 in the guide figure; may be empty
    history: tuple[Revision, ...] = ()  # oldest first

    @classmethod
    def from_names(cls, names: Sequence[str], edges: Iterable[Pair] = ()) -> "Skeleton":
        """A skeleton whose mirror pairs and torso are read from its keypoint names."""
        parsed = parse_names(tuple(names))
        index = {name: i for i, name in reversed(list(enumerate(parsed)))}
        pairs = tuple(
            (i, index[name.mirrored])
            for i, name in enumerate(parsed)
            if name.side.startswith("l") and index[name] == i and name.mirrored in index
        )
        torso = [[pair for pair in pairs if part in parsed[pair[0]].part] for part in _TORSO_PARTS]
        return cls(tuple(names), tuple(edges), pairs, (*torso[0][0], *torso[1][0]) if all(torso) else None)

    @property
    def is_sound(self) -> bool:
        """Whether every index names a keypoint, and no keypoint has two mirror twins."""
        count, paired = len(self.names), [index for pair in self.mirror_pairs for index in pair]
        indices = [*paired, *(index for edge in self.edges for index in edge), *(self.torso or ())]
        indices += [index for each in self.history for index in each.indices if index is not None]
        return (
            all(0 <= index < count for index in indices)
            and len(set(paired)) == len(paired)
            and {len(self.definitions), len(self.layout)} <= {0, count}
            and all(len(each.names) == len(each.indices) for each in self.history)
        )

    @property
    def mirror_order(self) -> list[int]:
        """The permutation that swaps left and right."""
        order = list(range(len(self.names)))
        for left, right in self.mirror_pairs:
            order[left], order[right] = right, left
        return order


def match_keypoints(wanted: Skeleton, given: Skeleton) -> list[int | None]:
    """For each keypoint of `wanted`, its index in `given`, or None. No index is used twice.

    This is `match_names`, but it also follows keypoints that were renamed. If one skeleton is an earlier version of
    the other, the edits since then decide. Otherwise current names come first, and then former ones.
    """
    if len(wanted.history) < len(given.history):
        inverse = {index: i for i, index in enumerate(match_keypoints(given, wanted))}
        return [inverse.get(i) for i in range(len(wanted.names))]
    count = len(wanted.names)
    versions = [*wanted.history, Revision("", wanted.names, tuple(range(count)))]
    newest_first = versions[::-1]
    ancestors = [
        each
        for each in (versions[len(given.history)], *newest_first)
        if each.names[: len(given.names)] == given.names
    ]
    matches: list[int | None] = [None] * count
    used: set[int | None] = {None}
    for version in ancestors[:1] + newest_first:
        for index, match in zip(version.indices, match_names(version.names, given.names), strict=True):
            if index is not None and matches[index] is None and match not in used:
                matches[index] = match
                used.add(match)
    return matches


def first_keypoint_names(skeleton: Skeleton) -> list[str]:
    """The name that each keypoint had before it was renamed, with a # if another keypoint had that name earlier."""
    now = Revision("", skeleton.names, tuple(range(len(skeleton.names))))
    found, earlier = dict[int, str](), set[str]()
    for version in (*skeleton.history, now):
        for name, index in zip(version.names, version.indices, strict=True):
            if index is not None and index not in found:
                found[index] = distinct(name, earlier)
                earlier.add(found[index])
            earlier.add(name)
    return [found[index] for index in range(len(skeleton.names))]


def distinct(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "#"
    return name


def unmatched_keypoints(wanted: Skeleton, given: Skeleton) -> list[str]:
    """The names of the keypoints of `wanted` that `given` lacks."""
    matches = match_keypoints(wanted, given)
    return [name for name, match in zip(wanted.names, matches, strict=True) if match is None]
