"""Naming the individuals in a photo. Edits give no name to two objects of a category, though an import may."""

from collections.abc import Callable

from msgspec.structs import replace

from poselets.labels.dataset import Instance, Photo
from poselets.labels.edits import with_instance


def is_taken(photo: Photo, instance: Instance) -> bool:
    """Whether another labelled object in the photo is the same individual."""
    return any(_same_individual(each, instance) for each in photo.instances)


def with_individual(photo: Photo, instance: Instance, name: str) -> Photo:
    """The photo with an object named. Another that had this name gets the object's old one in exchange."""
    named, old = replace(instance, individual=name), "" if is_taken(photo, instance) else instance.individual
    swapped = _renamed(photo, lambda each: _same_individual(each, named), old)
    return with_instance(swapped, named)


def with_individual_renamed(photo: Photo, old: str, new: str) -> Photo:
    return _renamed(photo, lambda each: each.individual == old, new)


def without_repeats(before: Photo, after: Photo) -> Photo:
    """A photo after an edit, in which an object that brings a name that is taken is left unnamed."""
    earlier = {(each.id, each.category_id, each.individual) for each in before.instances}
    for each in reversed(after.instances):
        if (each.id, each.category_id, each.individual) not in earlier and is_taken(after, each):
            after = with_instance(after, replace(each, individual=""))
    return after


def _same_individual(a: Instance, b: Instance) -> bool:
    return (
        bool(b.individual) and a.id != b.id and (a.category_id, a.individual) == (b.category_id, b.individual)
    )


def _renamed(photo: Photo, chosen: Callable[[Instance], bool], name: str) -> Photo:
    def rename(objects: tuple[Instance, ...]) -> tuple[Instance, ...]:
        return tuple(replace(each, individual=name) if chosen(each) else each for each in objects)

    return replace(photo, instances=rename(photo.instances), proposals=rename(photo.proposals))
