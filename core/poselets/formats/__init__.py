"""Annotation formats, recognised from the file or folder."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from poselets.errors import PoseletsError
from poselets.formats import project
from poselets.formats.base import Reading
from poselets.formats.listing import Listing, head_of
from poselets.formats.manifest import read_manifest
from poselets.formats.registry import FILE_PATTERNS, FORMATS, Format
from poselets.labels import Dataset, Photo
from poselets.labels.presets import default_category
from poselets.labels.project import DEFAULT_NAME, SUFFIX, Project
from poselets.paths import find_photos, holds_any
from poselets.progress import Progress, part_of, unwatched

__all__ = [
    "FILE_PATTERNS",
    "FORMATS",
    "Format",
    "datasets_in",
    "is_dataset",
    "locate",
    "open_project",
    "project_file",
    "read_dataset",
    "recognise",
]

_RESULTS = Format(
    "coco_results",
    "COCO results",
    "A model's detections, read as proposals",
    ".json",
    FORMATS["project"].holds,
)
_FILE_ORDER = [
    *(FORMATS[key] for key in ("coco", "labelme", "cvat", "berkeley", "voc", "dlc", "yolo")),
    _RESULTS,
]
_FOLDER_ORDER = [FORMATS[key] for key in ("dlc", "yolo", "berkeley", "voc", "labelme", "coco", "cvat")]


def locate(path: Path) -> list[tuple[Format, Path]]:
    """The data sets that a file or folder is or holds: the format of each, and the path that its reader takes."""
    if found := project.find(path):
        return [(FORMATS["project"], found)]
    if not path.is_dir():
        head = head_of(path)
        claimed = ((each, found) for each in _FILE_ORDER if (found := each.module.claims(path, head)))
        if first := next(claimed, None):
            return [first]
        is_json = path.suffix.lower() == ".json"  # COCO's reader then says what is wrong with it
        return [(FORMATS["coco"], path)] if is_json else []
    listing = Listing(path)
    if exported := FORMATS.get(read_manifest(path).format):
        return [(exported, path / "data.yaml" if exported.key == "yolo" else path)]
    for each in _FOLDER_ORDER:
        if paths := each.module.find(listing):
            return [(each, found) for found in paths]
    return []


def recognise(path: Path) -> Format | None:
    found = locate(path)
    return found[0][0] if len(found) == 1 else None


def is_dataset(path: Path) -> bool:
    """Whether `path` looks like labels in a known format, rather than plain photos."""
    return recognise(path) is not None


def datasets_in(folder: Path) -> list[Path]:
    return [path for _, path in locate(folder)]


def read_dataset(
    path: Path | str,
    images: Path | str | None = None,
    progress: Progress | None = None,
    *,
    into: Dataset | None = None,
) -> Dataset:
    """Read labels in any known format. `images` is the photo folder, where it cannot be found.

    `progress(done, total)` is called often, and cancels by raising. A COCO results list is read as proposals,
    for the photos of `into` if that is given.
    """
    path, folder = Path(path), Path(images) if images else None
    if folder and not folder.is_dir():
        raise PoseletsError(f"{folder} is given for the photos, but is not a folder")
    return _read(*_the_one(path, locate(path)), Reading(folder, progress or unwatched, into))


def project_file(path: Path) -> Path:
    """Where the project for a folder or data set is kept, whether or not it exists yet."""
    return _project_file(path, locate(path))


def open_project(path: Path, kept_at: Path | None = None, progress: Progress | None = None) -> Project:
    """The project for a folder of photos, a project or any data set. Nothing is written until it is edited.

    `kept_at` is its file, where that is not the usual one.
    """
    found, progress = locate(path), progress or unwatched
    file = kept_at or _project_file(path, found)
    if path.exists() and file.exists():
        return Project.open(file)
    if len(found) == 1 or not path.is_dir():
        dataset = _read(*_the_one(path, found), Reading(progress=part_of(progress, 0, 2)))
        return Project.new(dataset, file, progress=part_of(progress, 1, 2))
    photos = tuple(Photo(number, name) for number, name in enumerate(find_photos(path), 1))
    return Project.new(Dataset(path, (default_category(),), photos), file, follows_folder=True)


def _the_one(path: Path, found: list[tuple[Format, Path]]) -> tuple[Format, Path]:
    if not path.exists():
        raise PoseletsError(f"{path} does not exist")
    if len(found) > 1:
        raise PoseletsError(
            f"{path} holds several data sets; name one: {', '.join(p.name for _, p in found)}"
        )
    if not found:
        *titles, last = (each.title for each in FORMATS.values() if each.key != "project")
        hint = "; give the folder of the whole set" if path.suffix.lower() == ".txt" else ""
        raise PoseletsError(
            f"{path} is not a data set: neither a project nor {', '.join(titles)} or {last}{hint}"
        )
    return found[0]


def _project_file(path: Path, found: list[tuple[Format, Path]]) -> Path:
    if len(found) == 1:  # the same project, whether a set's file or its folder is opened
        kind, path = found[0]
        if kind.key == "project":
            return path
    return path / DEFAULT_NAME if path.is_dir() or not path.name else path.with_suffix(SUFFIX)


def _read(kind: Format, path: Path, reading: Reading) -> Dataset:
    if kind.key == "project":
        return project.read(path, reading.images, reading.progress)
    try:
        with _gc_paused():
            dataset = kind.module.read(path, reading)
    except MemoryError:
        raise PoseletsError(f"{path} does not fit in memory") from None
    return _in_folder(dataset, reading.images) if reading.images else dataset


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
def _gc_paused() -> Iterator[None]:
    """Labels hold no cycles, and searching millions of new objects for them takes as long as making them."""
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
