"""Annotation formats, recognised from the file or folder."""

from pathlib import Path

from poselets.errors import PoseletsError
from poselets.formats import coco, voc
from poselets.labels import Dataset

_FORMATS = (coco, voc)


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
    raise PoseletsError(
        f"{path} is not a data set: give a COCO .json file, or a PASCAL VOC folder or split list"
    )
