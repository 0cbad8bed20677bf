"""The keypoints of a category and how they relate."""

import re
from collections.abc import Iterable, Sequence

from msgspec import Struct

Pair = tuple[int, int]
Torso = tuple[int, int, int, int]

_TORSO_PARTS = ("shoulder", "hip")


class Skeleton(Struct, frozen=True):
    """Keypoint names in order. Every other field refers to them by index."""

    names: tuple[str, ...] = ()
    edges: tuple[Pair, ...] = ()
    mirror_pairs: tuple[Pair, ...] = ()  # (left, right)
    torso: Torso | None = None  # left shoulder, right shoulder, left hip, right hip
    definitions: tuple[str, ...] = ()  # where exactly each keypoint goes, in words; may be empty
    layout: tuple[tuple[float, float], ...] = ()  # x, y from 0 to 1 in the guide figure; may be empty

    @classmethod
    def from_names(cls, names: Sequence[str], edges: Iterable[Pair] = ()) -> "Skeleton":
        """A skeleton whose mirror pairs and torso are read from its keypoint names."""
        pairs = _mirror_pairs(names)
        torso = [[pair for pair in pairs if part in names[pair[0]].lower()] for part in _TORSO_PARTS]
        return cls(tuple(names), tuple(edges), pairs, (*torso[0][0], *torso[1][0]) if all(torso) else None)

    @property
    def is_sound(self) -> bool:
        """Whether every index names a keypoint, and no keypoint has two mirror twins."""
        count, paired = len(self.names), [index for pair in self.mirror_pairs for index in pair]
        indices = [*paired, *(index for edge in self.edges for index in edge), *(self.torso or ())]
        return (
            all(0 <= index < count for index in indices)
            and len(set(paired)) == len(paired)
            and {len(self.definitions), len(self.layout)} <= {0, count}
        )

    @property
    def mirror_order(self) -> list[int]:
        """The permutation that swaps left and right."""
        order = list(range(len(self.names)))
        for left, right in self.mirror_pairs:
            order[left], order[right] = right, left
        return order


def _mirror_pairs(names: Sequence[str]) -> tuple[Pair, ...]:
    """Pairs of names that differ in one "left" or in an L at the edge of a word: L_Hip, leftear, earL."""
    index = {name.lower(): i for i, name in enumerate(names)}
    pairs: list[Pair] = []
    taken: set[int] = set()
    for left, name in enumerate(names):
        for side in re.finditer(r"(?i:left|(?<![a-z])l|l(?![a-z]))|(?<=[a-z])L", name):
            twin = name[: side.start()] + ("right" if len(side[0]) > 1 else "r") + name[side.end() :]
            if twin.lower() in index and taken.isdisjoint(pair := (left, index[twin.lower()])):
                pairs.append(pair)
                taken.update(pair)
                break
    return tuple(pairs)
