"""Which of a project's categories and keypoints those of an import become."""

import re
from collections.abc import Mapping
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from poselets.labels.categories import Sources, rearranged
from poselets.labels.dataset import Category
from poselets.labels.edits import Categories
from poselets.labels.skeleton import Skeleton, match_keypoints

_PLACEHOLDER = re.compile(r"(?i)animal|object|item|(class|category)[_ ]?\d+|\d+")
_NUMBERED = re.compile(r"(point_)?\d+")


class Placement(NamedTuple):
    """Where an incoming category goes."""

    category_id: int
    sources: Sources  # for each of that category's keypoints, the incoming one


def likely_targets(ours: Categories, theirs: Categories) -> dict[int, int | None]:
    """For each incoming category, the id of ours that has or once had its name; None for a new one.

    One that comes alone under a placeholder name, as from DeepLabCut, is matched by its keypoints instead.
    """
    by_name = {each.name.casefold(): each.id for each in ours}
    incoming = {each.name.casefold() for each in theirs}
    for each in ours:
        former = incoming & {old.category.casefold() for old in each.skeleton.history}
        if len(former) == 1 and each.name.casefold() not in incoming:
            by_name.setdefault(former.pop(), each.id)
    targets = {each.id: by_name.get(each.name.casefold()) for each in theirs}
    if len(theirs) == 1 and targets[theirs[0].id] is None and _PLACEHOLDER.fullmatch(theirs[0].name):
        alike = [
            each.id
            for each in ours
            if each.skeleton.names and None not in keypoint_sources(each.skeleton, theirs[0].skeleton)
        ]
        targets[theirs[0].id] = alike[0] if len(alike) == 1 else None
    return targets


def place_categories(
    ours: Categories, theirs: Categories, targets: Mapping[int, int | None]
) -> tuple[Categories, dict[int, Placement]]:
    """Our categories with the new ones, and any keypoints that ours lack added at their end."""
    result, placements = {each.id: each for each in ours}, {}
    for category in theirs:
        if (target := targets[category.id]) is not None:
            result[target] = replace(
                result[target], skeleton=_extended(result[target].skeleton, category.skeleton)
            )
        else:
            target = category.id if category.id not in result else max(*result, *targets) + 1
            result[target] = replace(category, id=target, name=_free_name(category.name, result))
        placements[category.id] = target
    return tuple(result.values()), {
        each.id: Placement(
            placements[each.id], keypoint_sources(result[placements[each.id]].skeleton, each.skeleton)
        )
        for each in theirs
    }


def goes_by_position(a: Skeleton, b: Skeleton) -> bool:
    """Whether two skeletons of one length can only be matched by position, because one has numbers for names."""
    if len(a.names) != len(b.names) or not any(all(map(_NUMBERED.fullmatch, each.names)) for each in (a, b)):
        return False
    unmatched = match_keypoints(a, b).count(None)
    return unmatched > 0 and (unmatched == len(a.names) or not (a.history or b.history))


def keypoint_sources(wanted: Skeleton, given: Skeleton) -> Sources:
    """`match_keypoints`, or the same order if the skeletons go by position."""
    return (
        list(range(len(wanted.names))) if goes_by_position(wanted, given) else match_keypoints(wanted, given)
    )


def _extended(ours: Skeleton, theirs: Skeleton) -> Skeleton:
    if not ours.names:
        return theirs
    sources, old = list(keypoint_sources(ours, theirs)), len(ours.names)
    lacking = [index for index in range(len(theirs.names)) if index not in sources]
    if not lacking:
        return ours
    grown = rearranged(ours, [*range(old), *[None] * len(lacking)])
    added = rearranged(theirs, sources + list(lacking))
    paired = {index for pair in ours.mirror_pairs for index in pair}
    pairs = (pair for pair in added.mirror_pairs if max(pair) >= old and paired.isdisjoint(pair))
    return replace(
        grown,
        names=ours.names + added.names[old:],
        history=ours.history,
        edges=ours.edges + tuple(edge for edge in added.edges if max(edge) >= old),
        mirror_pairs=ours.mirror_pairs + tuple(pairs),
        torso=ours.torso or (added.torso if added.torso and max(added.torso) >= old else None),
    )


def _free_name(name: str, categories: Mapping[int, Category]) -> str:
    taken = {each.name.casefold() for each in categories.values()}
    names = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each.casefold() not in taken)
