"""Annotation formats, recognised from the file or folder."""

import os
from pathlib import Path

from poselets.errors import PoseletsError
from poselets.formats import coco, project, voc
from poselets.images import find_photos
from poselets.labels import Dataset, Photo
from poselets.labels.presets import default_category
from poselets.labels.project import DEFAULT_NAME, SUFFIX, Project

_FORMATS = (project, voc, coco)
_LABEL_ENDINGS = (
    SUFFIX,
    ".json",
    ".xml",
    "annotations",
)  # a folder without these is spared each format's search


def is_dataset(path: Path) -> bool:
    """Whether `path` looks like labels in a known format, rather than plain photos."""
    return any(each.recognises(path) for each in _FORMATS)


def read_dataset(path: Path | str, images: Path | None = None) -> Dataset:
    """Read labels in any known format. `images` is the photo folder, where it cannot be found."""
    path = Path(path)
    if not path.exists():
        raise PoseletsError(f"{path} does not exist")
    for each in _FORMATS:
        if each.recognises(path):
            return each.read(path, images)
    if several := coco.files_in(path):
        raise PoseletsError(f"{path} holds several data sets; name one: {', '.join(p.name for p in several)}")
    raise PoseletsError(
        f"{path} is not a data set: give a project, a COCO .json file, or a PASCAL VOC folder or split list"
    )


def project_file(path: Path) -> Path:
    """Where the project for a folder or data set is kept, whether or not it exists yet."""
    if found := project.find(path):
        return found
    if path.is_dir() and not voc.recognises(path):
        path = coco.find(path) or path  # the same project, whether its file or its folder is opened
    return path / DEFAULT_NAME if path.is_dir() else path.with_suffix(SUFFIX)


def open_project(path: Path, kept_at: Path | None = None) -> Project:
    """The project for a folder of photos, a project or any data set. Nothing is written until it is edited.

    `kept_at` is its file, where that is not the usual one.
    """
    if not path.exists():
        raise PoseletsError(f"{path} does not exist")
    plain = path.is_dir() and not any(name.lower().endswith(_LABEL_ENDINGS) for name in os.listdir(path))  # noqa: PTH208
    file = kept_at or (path / DEFAULT_NAME if plain else project_file(path))
    if file.exists():
        return Project.open(file)
    if path.is_file() or (not plain and is_dataset(path)):
        return Project.new(read_dataset(path), file)
    photos = tuple(Photo(number, name) for number, name in enumerate(find_photos(path), 1))
    return Project.new(Dataset(path, (default_category(),), photos), file, follows_folder=True)
