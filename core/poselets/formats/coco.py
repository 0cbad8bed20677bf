"""COCO keypoint and box annotations."""

from collections import defaultdict
from pathlib import Path

import msgspec
from msgspec import Struct
from pycocotools import mask as coco_mask

from poselets.errors import PoseletsError
from poselets.labels import Box, Category, Dataset, Instance, Mask, Photo, Polygons, Rle, Skeleton


class _Image(Struct):
    id: int
    file_name: str
    width: int = 0
    height: int = 0


class _Rle(Struct):
    size: tuple[int, int]
    counts: str | list[int]


class _Annotation(Struct):
    id: int
    image_id: int
    category_id: int
    bbox: Box
    keypoints: tuple[float, ...] = ()
    segmentation: tuple[tuple[float, ...], ...] | _Rle | None = None
    area: float | None = None
    iscrowd: int = 0


class _Category(Struct):
    id: int
    name: str
    keypoints: tuple[str, ...] = ()
    skeleton: tuple[tuple[int, int], ...] = ()


class _File(Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] = []


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".json" and path.is_file()


def read(path: Path, images: Path | None = None) -> Dataset:
    try:
        file = msgspec.json.decode(path.read_text("utf-8-sig"), type=_File, strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise PoseletsError(f"{path} is not a COCO annotation file: {error}") from None
    categories = tuple(Category(each.id, each.name, _skeleton(each)) for each in file.categories)
    declared = frozenset(each.id for each in categories)
    instances = defaultdict(list)
    for each in file.annotations:
        instances[each.image_id].append(
            Instance(
                each.id,
                each.category_id,
                each.bbox,
                each.keypoints,
                _mask(each),
                each.area,
                bool(each.iscrowd),
            )
        )
    photos = tuple(
        Photo(
            each.id,
            each.file_name.replace("\\", "/"),
            each.width,
            each.height,
            tuple(instances[each.id]),
            declared,
        )
        for each in file.images
    )
    return Dataset(images or _photo_folder(path, photos), categories, photos)


def _skeleton(category: _Category) -> Skeleton:
    first = 0 if any(0 in edge for edge in category.skeleton) else 1  # COCO counts from 1; some tools do not
    return Skeleton.from_names(category.keypoints, [(a - first, b - first) for a, b in category.skeleton])


def _mask(annotation: _Annotation) -> Mask | None:
    found = annotation.segmentation
    if not isinstance(found, _Rle):
        return Polygons(found) if found else None
    if isinstance(found.counts, str):
        return Rle(*found.size, found.counts)
    compressed = coco_mask.frPyObjects({"size": found.size, "counts": found.counts}, *found.size)
    return Rle(*found.size, compressed["counts"].decode())


def _photo_folder(path: Path, photos: tuple[Photo, ...]) -> Path:
    """The usual place that holds the photos, such as val2017 for annotations/instances_val2017.json."""
    here, split = path.absolute().parent, path.stem.rsplit("_", 1)[-1]
    places = [base / sub for base in (here, here.parent) for sub in ("", "images", split, f"images/{split}")]
    return next(
        (place for place in places if any((place / photo.name).is_file() for photo in photos[:20])), here
    )
