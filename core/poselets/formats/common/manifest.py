"""What an export keeps for us beside a format's own files, such as which photos are unfinished.

It only adds to what those files say, so they may be edited in another tool and read again.
"""

import os
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import EXPORT_MARK, holds_any
from poselets.formats.common.parsing import MAX_SET_BYTES, error_context, read_json
from poselets.labels import Category, Dataset
from poselets.media.images import Size

NAME = EXPORT_MARK
OWN_NAMES = ".photos"  # second names for the copies, where the format's layout cannot keep the photos' names
VERSION = 1


class ManifestPhoto(Struct, omit_defaults=True, gc=False):
    id: int
    name: str
    size: Size = (0, 0)
    complete: frozenset[int] | None = None  # category ids; None for all
    held_out: bool = False


class Manifest(Struct, omit_defaults=True):
    version: int = 0
    format: str = ""
    categories: tuple[Category, ...] = ()
    photos: dict[str, ManifestPhoto] = {}  # by path from the export's folder, or by name if it is one file
    photo_folder: str | None = None  # of an export without photos, from its folder or a single file's
    individuals: dict[str, tuple[int, str]] = {}  # the category id and individual of each DeepLabCut column
    files: list[str] = []  # all that was written, which the next export here replaces


def manifest_path(export: Path) -> Path:
    return export / NAME if export.is_dir() else export.with_name(f".{export.name}{NAME}")


def read_manifest(export: Path) -> Manifest:
    """That of an exported folder or file; an empty one if we did not write it."""
    if not (path := manifest_path(export)).is_file():
        return Manifest()
    with error_context(path):
        return validate_manifest(read_json(path, Manifest, MAX_SET_BYTES))


def validate_manifest(manifest: Manifest) -> Manifest:
    if manifest.version > VERSION:
        raise PoseletsError("was written by a newer Poselet Studio; upgrade to read it")
    if not all(each.skeleton.is_sound for each in manifest.categories):
        raise PoseletsError("has a damaged skeleton")
    return manifest


def make_manifest(dataset: Dataset, key: str, paths: Sequence[str]) -> Manifest:
    """`paths` says where each photo is in the export."""
    declared = frozenset(each.id for each in dataset.categories)
    photos = {}
    for path, each in zip(paths, dataset.photos, strict=True):
        complete = None if each.complete >= declared else each.complete
        photos[path] = ManifestPhoto(each.id, each.name, (each.width, each.height), complete, each.held_out)
    return Manifest(VERSION, key, dataset.categories, photos)


def common_folder(photos: dict[str, ManifestPhoto]) -> str | None:
    """The folder of an export from which each photo's own name leads to its file, if there is one."""
    if not all(f"/{path}".endswith(f"/{entry.name}") for path, entry in photos.items()):
        return None
    folders = {path.removesuffix(entry.name) for path, entry in photos.items()}
    return folders.pop() if len(folders) == 1 else None


def restore_names(dataset: Dataset, manifest: Manifest, folder: Path, prefix: str) -> Dataset:
    """The photos with the names, ids and order that they had, unless others have joined them."""
    by_path = {prefix + photo.name: photo for photo in dataset.photos}
    known = {path: entry for path, entry in manifest.photos.items() if path in by_path}
    if not known or len({entry.id for entry in known.values()}) < len(dataset.photos):
        return dataset
    names, found = [entry.name for entry in known.values()], [photo.name for photo in dataset.photos]
    stated = None
    if manifest.photo_folder is not None:
        stated = Path(os.path.normpath(folder.resolve() / manifest.photo_folder))
    if stated and (holds_any(stated, names) or not holds_any(dataset.root, found)):
        root = stated
    elif all(by_path[path].name == entry.name for path, entry in known.items()):
        root = dataset.root
    elif (common := common_folder(known)) is not None:
        root = folder / common
    else:
        root = folder / OWN_NAMES
        if holds_any(folder, known) and not holds_any(root, names):
            return dataset
    photos, ids = [], count(1)
    for path, entry in known.items():
        photo = by_path[path]
        instances = tuple(replace(each, id=next(ids)) for each in photo.instances)
        proposals = tuple(replace(each, id=next(ids)) for each in photo.proposals)
        photos.append(replace(photo, id=entry.id, name=entry.name, instances=instances, proposals=proposals))
    return replace(dataset, root=root, photos=tuple(photos))
