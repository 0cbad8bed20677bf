"""Edits as values: what photos and categories were before, and what they are after."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from poselets.labels.dataset import Category, Instance, Origin, Photo
from poselets.labels.duplicates import with_mask_returned
from poselets.media.images import Size

Categories = tuple[Category, ...]


class FileLink(NamedTuple):
    """What ties a photo's labels to a file."""

    name: str
    fingerprint: str | None = None
    # Of the objects that were kept unscaled on a file of another size: the size they were made at, by `shape_key`.
    unscaled: dict[str, Size] | None = None


class Change(NamedTuple):
    """Who made an edit, and when."""

    id: int  # random, so that it is the same edit in every copy of the project
    author: str  # empty if they gave no name
    time: int  # seconds since 1970


class Edit(Struct, frozen=True):
    """One undoable step. A photo is None before it is added and after it is removed."""

    text: str  # completes "Undo ..."
    photos: tuple[tuple[Photo | None, Photo | None], ...] = ()
    categories: tuple[Categories, Categories] | None = None
    extra: tuple[str, str] | None = None  # of the data set
    source: tuple[str, str] | None = None  # the record of the data set that the project was made from
    marks_only: bool = False  # the photos come without their objects, which stay as they are
    fingerprints: dict[int, str] = {}  # of added photos, where their files cannot tell
    links: dict[int, tuple[FileLink, FileLink]] = {}  # of those of `photos` that get another file
    root: tuple[Path, Path] | None = None  # the photo folder
    logs: dict[int, tuple[str, str]] = {}  # by photo id, for a merge or a restore; others add to the logs
    changes: tuple[Change, ...] = ()  # those that `logs` brings into the project

    def __bool__(self) -> bool:
        return bool(self.photos or self.categories or self.extra or self.source or self.root or self.logs)

    @property
    def photo_ids(self) -> list[int]:
        return [photo.id for before, after in self.photos if (photo := before or after)]

    def inverse(self) -> "Edit":
        return replace(
            self,
            photos=tuple((after, before) for before, after in self.photos),
            categories=self.categories and (self.categories[1], self.categories[0]),
            extra=self.extra and (self.extra[1], self.extra[0]),
            source=self.source and (self.source[1], self.source[0]),
            links={photo_id: (after, before) for photo_id, (before, after) in self.links.items()},
            root=self.root and (self.root[1], self.root[0]),
            logs={photo_id: (after, before) for photo_id, (before, after) in self.logs.items()},
        )


def with_instance(photo: Photo, instance: Instance) -> Photo:
    """The photo with this object added, or in place of the one with its id. A proposal becomes a label."""
    instances = {each.id: each for each in photo.instances} | {instance.id: replace(instance, confidence=())}
    return replace(without(photo, instance.id), instances=tuple(instances.values()))


def without(photo: Photo, instance_id: int) -> Photo:
    """The photo with an object or a proposal deleted."""
    return replace(
        photo,
        instances=tuple(each for each in photo.instances if each.id != instance_id),
        proposals=tuple(each for each in photo.proposals if each.id != instance_id),
    )


def with_proposals(photo: Photo, proposals: Iterable[Instance], model: str) -> Photo:
    """The photo with a model's suggestions added. Give each an id from `Project.new_id`."""
    added = tuple(replace(each, origin=Origin.MODEL, model=model) for each in proposals)
    return replace(photo, proposals=photo.proposals + added)


def reject(photo: Photo, proposal_id: int) -> Photo:
    """The photo with a proposal turned down. Where it was is remembered, so that it is not made again."""
    if (proposal := next((each for each in photo.proposals if each.id == proposal_id), None)) is None:
        return photo
    rest = without(photo, proposal_id)
    objects = with_mask_returned(rest.instances + rest.proposals, proposal)
    labelled, rejected = len(rest.instances), (*photo.rejected, replace(proposal, mask=None, confidence=()))
    return replace(photo, instances=objects[:labelled], proposals=objects[labelled:], rejected=rejected)


def accept(photo: Photo, proposal_id: int) -> Photo:
    """The photo with a proposal turned into a label, which remembers its model."""
    proposal = photo.find(proposal_id)
    return with_instance(photo, proposal) if proposal else photo
