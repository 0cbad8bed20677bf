"""Finding the data sets that a file or folder holds, and running their readers."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import holds_any
from poselets._utils.progress import Progress
from poselets.formats import native
from poselets.formats.common.folders import Folder, head_of
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.manifest import manifest_path, read_manifest
from poselets.formats.registry import FILE_READERS, FOLDER_READERS, FORMATS, Format
from poselets.labels import Dataset
from poselets.labels.comparing import Capabilities
from poselets.project.store import Project


class Located(NamedTuple):
    """A data set that has been recognised but not read."""

    format: Format
    path: Path  # that its reader takes

    def read(self, options: ReadOptions) -> Dataset:
        try:
            with gc_paused():
                dataset = self.format.reader.read(self.path, options)
        except MemoryError:
            raise PoseletsError(f"{self.path} does not fit in memory") from None
        return _in_folder(dataset, options.images) if options.images else dataset

    def read_for(self, project: Project, progress: Progress) -> Dataset:
        """As `read`, for a data set whose photos may be the project's."""
        known = Dataset(
            project.root, project.categories, tuple(project.bare_photos()), videos=tuple(project.videos)
        )
        try:
            return self.read(ReadOptions(None, progress, known))
        except PoseletsError as first:
            try:  # some formats cannot be read without their photos
                dataset = self.read(ReadOptions(project.root, progress, known))
            except PoseletsError:
                raise first from None
        # The project's other photos may be no part of the data set.
        return replace(dataset, photos=tuple(p for p in dataset.photos if p.instances or p.proposals))

    def capabilities(self, dataset: Dataset) -> Capabilities:
        """What it can hold, so that an import can tell a deletion from a limit of the format."""
        key, places = self.format.key, (self.path, self.path.parent)
        # Our exports list every object of an unfinished photo. Only they mark COCO and CVAT photos unfinished.
        exported = key in ("coco", "cvat") or any(manifest_path(each).is_file() for each in places)
        predicted = any(each.proposals for each in dataset.photos)
        # Most tools write no individuals, even where the format has a place for them.
        individuals = any(each.individual for photo in dataset.photos for each in photo.instances)
        return self.format.holds._replace(
            individuals=individuals, lists_unfinished=exported and not predicted
        )


def locate(path: Path) -> list[Located]:
    """The data sets that a file or folder is or holds. A project takes the place of all others."""
    found = native.find(path)
    return [Located(FORMATS["project"], found)] if found else locate_sources(path)


def locate_sources(path: Path) -> list[Located]:
    """As `locate`, but ignoring projects."""
    if not path.is_dir():
        head = head_of(path)
        for each in FILE_READERS:
            if found := each.reader.claims(path, head):
                return [Located(each, found)]
        is_json = path.suffix.lower() == ".json"  # COCO's reader then says what is wrong with it
        return [Located(FORMATS["coco"], path)] if is_json else []
    folder = Folder(path)
    if exported := FORMATS.get(read_manifest(path).format):
        return [Located(exported, path / "data.yaml" if exported.key == "yolo" else path)]
    for each in FOLDER_READERS:
        if paths := each.reader.find(folder):
            return [Located(each, path) for path in paths]
    return []


def locate_one(path: Path) -> Located:
    """The one data set that `path` is or holds."""
    if not path.exists():
        raise PoseletsError(f"{path} does not exist")
    if len(found := locate(path)) > 1:
        names = ", ".join(each.path.name for each in found)
        raise PoseletsError(f"{path} holds several data sets; name one: {names}")
    if not found:
        *titles, last = (each.title for each in FILE_READERS)
        hint = "; give the folder of the whole set" if path.suffix.lower() == ".txt" else ""
        raise PoseletsError(
            f"{path} is not a data set: neither a project nor {', '.join(titles)} or {last}{hint}"
        )
    return found[0]


def is_dataset(path: Path) -> bool:
    """Whether `path` looks like labels in a known format, rather than plain photos."""
    return len(locate(path)) == 1


def datasets_in(folder: Path) -> list[Path]:
    return [path for _, path in locate(folder)]


def _in_folder(dataset: Dataset, images: Path) -> Dataset:
    """With its photos in another folder, which may be further down than the names start."""
    names = [photo.name for photo in dataset.photos]
    if dataset.root.resolve().is_relative_to(images.resolve()) and holds_any(dataset.root, names):
        return dataset
    while names and not holds_any(images, names) and all("/" in name for name in names):
        names = [name.partition("/")[2] for name in names]
    if not holds_any(images, names) or len(set(names)) < len({photo.name for photo in dataset.photos}):
        return replace(dataset, root=images)
    photos = (replace(photo, name=name) for photo, name in zip(dataset.photos, names, strict=True))
    return replace(dataset, root=images, photos=tuple(photos))


@contextmanager
def gc_paused() -> Iterator[None]:
    """Labels hold no reference cycles, and garbage collection would double the time to read millions."""
    if not gc.isenabled():
        yield
        return
    gc.disable()
    try:
        yield
    finally:
        if gc.get_count()[0] > 100_000 and not gc.get_freeze_count():
            gc.freeze()  # with the next line, this moves them to the oldest generation unsearched
            gc.unfreeze()
        gc.enable()
