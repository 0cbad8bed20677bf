"""A three-way merge of one photo's objects, which have no lasting ids and so are known by their checksums."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from poselets.labels import Instance, Origin
from poselets.labels.comparing import not_among, pair_up


def merge_objects(
    base: Sequence[int],
    mine: tuple[Instance, ...],
    theirs: tuple[Instance, ...],
    key: Callable[[Instance], int],
) -> tuple[tuple[Instance, ...], tuple[Instance, ...]]:
    """My objects with their changes since `base`, which lists the `key` of each object as it was.

    Where we both changed an object, the first result has my version and the second has theirs.
    """
    same, fresh = partition(theirs, Counter(base), key)
    gone = Counter(base) - Counter(map(key, same))
    outdated, kept = partition(mine, gone, key)
    untouched, edited = partition(kept, Counter(base), key)
    shared, edited = partition(edited, Counter(map(key, fresh)), key)
    fresh = partition(fresh, Counter(map(key, shared)), key)[1]  # what we both did is done
    pairs = pair_up(outdated, fresh)
    added = [each for index, each in enumerate(fresh) if index not in pairs]
    rivals = pair_up(edited, added)
    own, other = [edited[row] for row in rivals.values()], [added[column] for column in rivals]
    if len(outdated) + len(rivals) < gone.total():
        # One of us deleted an object that the other changed, or moved it far. It could be any that is unpaired.
        only_mine = not_among(partition(same, Counter(map(key, untouched)), key)[1], edited)
        own, other = own + [each for each in only_mine if each.origin == Origin.IMPORTED], added
    successors = dict.fromkeys(each.id for each in outdated) | {
        outdated[row].id: replace(fresh[column], id=outdated[row].id, note=outdated[row].note)
        for column, row in pairs.items()
    }
    merged = [*filter(None, (successors.get(each.id, each) for each in mine)), *added]
    return _without(merged, other), _without(merged, own)


def partition(
    objects: Iterable[Instance], checksums: Counter[int], key: Callable[[Instance], int]
) -> tuple[list[Instance], list[Instance]]:
    """The objects that have one of these checksums, each of which counts once, and the others."""
    left, found, others = checksums.copy(), list[Instance](), list[Instance]()
    for each in objects:
        (found if left[checksum := key(each)] > 0 else others).append(each)
        left[checksum] -= 1
    return found, others


def _without(objects: Iterable[Instance], unwanted: Iterable[Instance]) -> tuple[Instance, ...]:
    identities = set(map(id, unwanted))  # the two sides' own ids may clash
    return tuple(each for each in objects if id(each) not in identities)
