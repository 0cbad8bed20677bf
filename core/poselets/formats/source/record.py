"""What a project remembers of the data set that it was made from, and recognising that data set's photos by it."""

import posixpath
from array import array
from collections.abc import Callable
from zlib import crc32

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from poselets._utils.paths import as_text, holds_any, relative_name
from poselets._utils.progress import Progress
from poselets.formats.registry import FORMATS
from poselets.labels import Dataset, Instance, Photo
from poselets.labels.comparing import field_values
from poselets.project.folder import scan_folder
from poselets.project.photo_matching import IncomingLabels, PhotoMatch, match_photos
from poselets.project.store import Project


class PhotoState(Struct, frozen=True, array_like=True, gc=False):
    """What the source said of a photo when it was last read."""

    objects: tuple[int, ...] = ()  # a checksum for each, in the project's categories
    proposals: tuple[int, ...] = ()
    checksum: int = 0  # of them all, in the source's own categories
    complete: bool = False
    held_out: bool = False
    fields: int = 0  # a checksum of the photo's own flags and attributes
    name: str = ""  # that the source gave it, as a path from the project's photo folder


class SourceRecord(Struct, frozen=True):
    """What `Project.source_record` holds, as JSON."""

    format: str
    path: str  # from the project's folder
    from_root: str  # the same from the photos' folder, in case the project is kept elsewhere
    files: str  # `Snapshot.digest`
    skeletons: int  # a checksum of the names of its categories and keypoints
    categories: dict[str, int]  # the project's category id for each of the source's names
    photos: dict[int, PhotoState]  # by the project's photo id
    keypoints: dict[str, tuple[str, ...]] = {}  # the source's, by its category names
    own_names: dict[int, tuple[str, tuple[str, ...]]] = {}  # of the project's categories and their keypoints


def object_checksum(each: Instance) -> int:
    """Of an object's labels. Absent keypoints that are added at the end of the skeleton do not change it."""
    box = (0, 0, 0, 0) if each.auto_box else each.box  # a derived box depends on the photo's size too
    numbers = array("d", (each.category_id, each.crowd, each.difficult, *box, *each.keypoints))
    rest = each.mask, each.individual, _fields_checksum(each.extra)
    return crc32(msgspec.msgpack.encode(rest), crc32(numbers.tobytes().rstrip(b"\0")))


def _fields_checksum(extra: str) -> int:
    values = extra and sorted(field_values(extra, FORMATS["project"].holds.fields))
    return crc32(msgspec.msgpack.encode(values)) if values else 0


def skeleton_checksum(dataset: Dataset) -> int:
    return crc32(msgspec.msgpack.encode([(e.id, e.name, e.skeleton.names) for e in dataset.categories]))


def photo_state(photo: Photo, original: Photo, name: str = "") -> PhotoState:
    """`photo` is in the project's categories, and `original` is the same photo in the source's."""
    objects = tuple(map(object_checksum, photo.instances))
    proposals = tuple(map(object_checksum, photo.proposals))
    own = objects + proposals
    if photo is not original:
        own = tuple(map(object_checksum, original.instances + original.proposals))
    marks = bool(original.complete), original.held_out
    return PhotoState(
        objects, proposals, sum(own) % 2**32, *marks, _fields_checksum(original.extra), as_text(name)
    )


def decode_record(text: str) -> SourceRecord | None:
    return msgspec.json.decode(text, type=SourceRecord) if text else None


def namer(project: Project, dataset: Dataset) -> Callable[[str], str]:
    """A function that turns a photo's name in the data set into its path from the project's photo folder."""
    folder = relative_name(dataset.root, project.root)
    return lambda name: posixpath.normpath(posixpath.join(folder, name))


def match_source_photos(project: Project, incoming: IncomingLabels, progress: Progress) -> list[PhotoMatch]:
    """`match_photos` for the project's own source, whose photos may have been renamed or saved again.

    Labels that have not changed stay with their photo, whatever has happened to its file. Other labels go to
    the photo whose file they name. If that file is gone, they go to the photo that it was.
    """
    record, dataset = decode_record(project.source_record), incoming.dataset
    scan = scan_folder(project, lambda: progress(0, 0), first_fingerprint=None)
    gone, name_of = set(scan.dropped), namer(project, dataset)
    files = {i: name for i, name in project.names.items() if i not in gone} | scan.moved
    states = {i: each for i, each in record.photos.items() if i in files} if record else {}
    by_file = {files[i]: i for i in sorted(files, key=lambda i: i not in scan.replaced)}
    by_name = {each.name: i for i, each in states.items()}
    by_labels = {each.checksum: i for i, each in states.items() if each.objects}

    def unchanged(photo: Photo) -> int | None:
        found = by_name.get(as_text(name := name_of(photo.name)))
        if found is None or found == by_file.get(name):
            return found
        return found if states[found].checksum == photo_state(photo, photo).checksum else None

    def same_file(photo: Photo) -> int | None:
        return by_file.get(name_of(photo.name))

    def former_file(photo: Photo) -> int | None:
        if holds_any(dataset.root, [photo.name]):
            return None
        return by_name.get(as_text(name_of(photo.name)), by_labels.get(photo_state(photo, photo).checksum))

    known, taken = dict[str, int](), set[int]()
    labelled = [each for each in dataset.photos if each.instances or each.proposals]
    steps = [(rule, labelled) for rule in (unchanged, same_file, former_file)]
    for rule, photos in (*steps, (same_file, dataset.photos), (former_file, dataset.photos)):
        for photo in photos:
            if photo.name not in known and (found := rule(photo)) is not None and found not in taken:
                known[photo.name] = found
                taken.add(found)
    # A folder lists a renamed photo twice: with its labels under the old name, and bare under the new one.
    listed = (e for e in dataset.photos if e.name in known or e.instances or same_file(e) not in taken)
    incoming = replace(incoming, dataset=replace(dataset, photos=tuple(listed)))
    return match_photos(project, incoming, progress, known, scan.moved)
