"""Which of a project's categories and keypoints those of an import become."""

import re
from collections.abc import Callable, Iterable, Mapping
from itertools import count, product
from typing import NamedTuple

from msgspec.structs import replace

from poselets.labels.categories import Sources, rearranged, with_history
from poselets.labels.dataset import Category
from poselets.labels.edits import Categories
from poselets.labels.skeleton import Skeleton, first_keypoint_names, match_keypoints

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


def copied_targets(ours: Categories, theirs: Categories) -> dict[int, int | None]:
    """`likely_targets` for two copies of a project, which go by first names. No two get the same target."""
    likely, targets = likely_targets(ours, theirs), dict[int, int | None]()
    rules: tuple[Callable[[Category, Category], bool], ...] = (
        lambda own, other: own.id == other.id and first_name(own) == first_name(other),
        lambda own, other: first_name(own) == first_name(other),
        lambda own, other: own.id == likely[other.id],
    )
    for fits, other, own in product(rules, theirs, ours):
        if other.id not in targets and own.id not in targets.values() and fits(own, other):
            targets[other.id] = own.id
    return {each.id: targets.get(each.id) for each in theirs}


def first_name(category: Category) -> str:
    """The name that it had before it was renamed. Another category may have had it too."""
    history = category.skeleton.history
    return history[0].category if history else category.name


def place_categories(
    ours: Categories, theirs: Categories, targets: Mapping[int, int | None], copied: bool = False
) -> tuple[Categories, dict[int, Placement]]:
    """Our categories with the new ones, and any keypoints that ours lack added at their end.

    `copied` says that the two sides are copies of one project.
    """
    result, found = {each.id: each for each in ours}, {}
    for category in theirs:
        length = len(category.skeleton.names)
        if (target := targets[category.id]) is not None:
            match = _copied_sources if copied else keypoint_sources
            sources = list(match(result[target].skeleton, category.skeleton))
            sources += [index for index in range(length) if index not in sources]
            result[target] = _extended(result[target], category.skeleton, sources)
        else:
            target = category.id if category.id not in result else max(*result, *targets) + 1
            name, sources = _free_name(category.name, [e.name for e in result.values()]), [*range(length)]
            result[target] = with_history(category, replace(category, id=target, name=name), sources)
        found[category.id] = target, sources
    return tuple(result.values()), {
        key: Placement(target, sources + [None] * (len(result[target].skeleton.names) - len(sources)))
        for key, (target, sources) in found.items()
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


def _copied_sources(wanted: Skeleton, given: Skeleton) -> Sources:
    """By first names, and as in an import where those find nothing."""
    known = {name: index for index, name in enumerate(first_keypoint_names(given))}
    found = [known.get(name) for name in first_keypoint_names(wanted)]
    guesses = (None if each in found else each for each in keypoint_sources(wanted, given))
    return [guess if index is None else index for index, guess in zip(found, guesses, strict=True)]


def _extended(category: Category, theirs: Skeleton, sources: Sources) -> Category:
    """With those of their keypoints that `sources` has past the end of its own. They keep their first names."""
    ours, old = category.skeleton, len(category.skeleton.names)
    if not old:
        return replace(category, skeleton=theirs)
    if len(sources) == old:
        return category
    added, names = rearranged(theirs, sources), list(ours.names)
    for name in added.names[old:]:
        names.append(_free_name(name, names))
    paired = {index for pair in ours.mirror_pairs for index in pair}
    pairs = (pair for pair in added.mirror_pairs if max(pair) >= old and paired.isdisjoint(pair))
    grown = replace(
        rearranged(ours, [*range(old), *[None] * (len(sources) - old)]),
        names=tuple(names),
        edges=ours.edges + tuple(edge for edge in added.edges if max(edge) >= old),
        mirror_pairs=ours.mirror_pairs + tuple(pairs),
        torso=ours.torso or (added.torso if added.torso and max(added.torso) >= old else None),
    )
    first = first_keypoint_names(theirs)
    earlier = ours.names + tuple(first[index] for index in sources[old:] if index is not None)
    before = replace(category, skeleton=Skeleton(earlier, history=ours.history))
    return with_history(before, replace(category, skeleton=grown), range(len(names)))


def _free_name(name: str, others: Iterable[str]) -> str:
    taken = set(map(str.casefold, others))
    names = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each.casefold() not in taken)
