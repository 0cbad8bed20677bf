"""Changing a project's categories and skeletons, with the labels carried along."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets.labels.dataset import Category, Instance, Photo, Visibility
from poselets.labels.digests import with_review_carried
from poselets.labels.edits import Categories, Edit
from poselets.labels.skeleton import Revision, Skeleton, match_keypoints

Sources = Sequence[int | None]  # for each new keypoint, its old index; None if it is new


def rearranged(skeleton: Skeleton, sources: Sources) -> Skeleton:
    """The skeleton with keypoints reordered, removed or added. A new one has no name yet."""
    index = {old: new for new, old in enumerate(sources)}

    def pick(values: Sequence, blank: object) -> tuple:
        return tuple(blank if old is None else values[old] for old in sources) if values else ()

    def carry(groups: Iterable[Sequence[int]]) -> tuple:
        return tuple(tuple(index[i] for i in group) for group in groups if all(i in index for i in group))

    torso = carry([skeleton.torso] if skeleton.torso else [])
    return Skeleton(
        pick(skeleton.names, "") or ("",) * len(sources),
        carry(skeleton.edges),
        carry(skeleton.mirror_pairs),
        torso[0] if torso else None,
        pick(skeleton.definitions, ""),
        pick(skeleton.layout, (0.5, 0.5)),
    )


def check_categories(categories: Sequence[Category]) -> None:
    """Raises unless every category and keypoint has a name of its own."""
    groups = [("category", [each.name for each in categories])]
    groups += [(f"keypoint of {each.name}", list(each.skeleton.names)) for each in categories]
    for what, names in groups:
        if not all(name.strip() for name in names):
            raise PoseletsError(f"Every {what} needs a name")
        if repeated := [name for name, times in Counter(map(str.casefold, names)).items() if times > 1]:
            raise PoseletsError(f"More than one {what} is called “{repeated[0]}”")


def recategorise(
    photos: Iterable[Photo], before: Categories, after: Categories, sources: Mapping[int, Sources]
) -> Edit:
    """The edit that gives a project new categories. `sources` has an entry for each old one that stays."""
    check_categories(after)
    new = {each.id: each.skeleton.names for each in after}
    altered = {
        each.id
        for each in before
        if new.get(each.id) != each.skeleton.names
        or list(sources[each.id]) != list(range(len(each.skeleton.names)))
    }

    def carry(instances: tuple[Instance, ...]) -> tuple[Instance, ...]:
        return tuple(
            with_sources(each, sources[each.category_id]) if each.category_id in altered else each
            for each in instances
            if each.category_id in new
        )

    pairs, used = [], set[int]()
    for photo in photos:
        complete = photo.complete.intersection(new)
        held = photo.all_objects
        used.update(each.category_id for each in held)
        kept = tuple(each for each in photo.corrections if each.category_id in new)
        carried = replace(photo, complete=complete, corrections=kept)
        if carried != photo or any(each.category_id in altered for each in held):
            carried = replace(carried, instances=carry(photo.instances), proposals=carry(photo.proposals))
            carried = replace(carried, rejected=carry(photo.rejected))
            pairs.append((photo, with_review_carried(photo, carried)))
    # An unused category with a new name and other keypoints, such as a new project's "person", is a new one.
    old = {each.id: each for each in before}
    after = tuple(
        with_history(old[each.id], each, sources[each.id])
        if each.id in old and (each.id in used or _is_alike(old[each.id], each))
        else replace(each, skeleton=replace(each.skeleton, history=()))
        for each in after
    )
    return Edit("edit categories", tuple(pairs), (before, after) if pairs or before != after else None)


def _is_alike(old: Category, new: Category) -> bool:
    return old.name == new.name or old.skeleton.names == new.skeleton.names != ()


def with_history(old: Category, new: Category, sources: Sources) -> Category:
    """`new`, with a record of the names that it and its keypoints had before."""
    index = {source: i for i, source in enumerate(sources) if source is not None}
    last = Revision(old.name, old.skeleton.names, tuple(range(len(old.skeleton.names))))
    history = tuple(
        replace(each, indices=tuple(None if i is None else index.get(i) for i in each.indices))
        for each in (*old.skeleton.history, last)
    )
    if history[-1] == last and (new.name, new.skeleton.names) == (last.category, last.names):
        history = history[:-1]
    return replace(new, skeleton=replace(new.skeleton, history=history))


def what_is_lost(edit: Edit) -> tuple[int, int]:
    """How many objects an edit deletes, and how many placed keypoints from the objects that stay."""
    objects = points = 0
    for before, after in edit.photos:
        kept = {each.id: each for each in after.instances} if after else {}
        for each in before.instances if before else ():
            if each.id in kept:
                points += sum(map(bool, each.keypoints[2::3])) - sum(map(bool, kept[each.id].keypoints[2::3]))
            else:
                objects += 1
    return objects, points


def reassigned(instance: Instance, old: Category, new: Category) -> Instance:
    """The object in another category. Raises rather than lose a placed keypoint that it lacks."""
    sources = match_keypoints(new.skeleton, old.skeleton)
    for index, state in enumerate(instance.keypoints[2::3]):
        if state and index not in sources:
            name = old.skeleton.names[index]
            raise PoseletsError(f"{new.name} has no keypoint called {name}; delete that point first")
    return replace(with_sources(instance, sources), category_id=new.id)


def keypoint_counts(photos: Iterable[Photo], category: Category) -> tuple[int, NDArray[np.integer]]:
    """The number of objects, and (K, 3) counts of absent, occluded and visible for each keypoint."""
    instances = [each for photo in photos for each in photo.instances_of(category) if not each.crowd]
    blank = (0,) * len(category.skeleton.names)
    states = np.array([each.keypoints[2::3] or blank for each in instances]).reshape(
        len(instances), len(blank)
    )
    return len(instances), np.stack([(states == state).sum(axis=0) for state in Visibility], axis=1)


def with_sources(instance: Instance, sources: Sources) -> Instance:
    if not (old := instance.keypoints):
        return instance
    rows = ((0.0, 0.0, 0.0) if i is None else old[3 * i : 3 * i + 3] for i in sources)
    confidence = instance.confidence and tuple(0.0 if i is None else instance.confidence[i] for i in sources)
    carried = replace(
        instance, keypoints=tuple(value for row in rows for value in row), confidence=confidence
    )
    return carried if carried.has_keypoints or carried.mask else replace(carried, auto_box=False)
