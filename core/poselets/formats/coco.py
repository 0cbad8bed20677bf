"""COCO keypoint and box annotations.

What COCO has no field for is kept under a "poselet_studio" key, which other tools pass over.
"""

import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from pycocotools import mask as coco_mask

from poselets.errors import PoseletsError, UnreadablePhoto
from poselets.files import replacing
from poselets.images import MAX_PIXELS, holds_any, image_size, relative_name
from poselets.labels import Box, Category, Dataset, Instance, Mask, Photo, Polygons, Rle, Skeleton
from poselets.labels.masks import mask_area
from poselets.labels.poses import box_around

_STATES = {0, 1, 2}
_SNIFFED_BYTES = 65536
_NAN = re.compile(r"([\[,:]\s*)NaN(?=\s*[,\]}])")  # not JSON, but Python writes it for points that are absent


class _ImageExtra(Struct, omit_defaults=True):
    complete: frozenset[int] | None = None  # category ids; None for all
    held_out: bool = False


class _Image(Struct, omit_defaults=True, gc=False):
    id: int
    file_name: str
    width: int | None = None
    height: int | None = None
    poselet_studio: _ImageExtra | None = None


class RunLengths(Struct):
    size: tuple[int, int]
    counts: str | list[int]


class _Annotation(Struct, gc=False):
    image_id: int
    category_id: int
    id: int | None = None
    bbox: tuple[float | None, ...] | None = None
    keypoints: tuple[float | None, ...] | None = None
    segmentation: tuple[tuple[float, ...] | float, ...] | RunLengths | None = None
    area: float | None = None
    iscrowd: int | bool | None = 0
    difficult: int | bool | None = 0


class _Category(Struct):
    id: int
    name: str
    keypoints: tuple[str, ...] | None = None
    skeleton: tuple[tuple[int, int], ...] | None = None
    poselet_studio: Skeleton | None = None


class _File(Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation] | None = None
    info: Any = None


def find(path: Path) -> Path | None:
    """The annotation file that `path` is, or the only one in that folder or its annotations folder."""
    if path.is_file():
        return path if path.suffix.lower() == ".json" or _looks_like_coco(path) else None
    found = files_in(path)
    return found[0] if len(found) == 1 else None


def files_in(folder: Path) -> list[Path]:
    """The COCO files of a folder. One with very many JSON files holds a file a photo, which COCO does not."""
    files = [*folder.glob("[!.]*.json"), *folder.glob("annotations/[!.]*.json")]
    return sorted(filter(_looks_like_coco, files)) if len(files) <= 50 else []


def recognises(path: Path) -> bool:
    return find(path) is not None


def read(path: Path, images: Path | None = None) -> Dataset:
    path = find(path) or path
    try:
        text = path.read_text("utf-8-sig")
        file = msgspec.json.decode(
            _NAN.sub(r"\1null", text) if "NaN" in text else text, type=_File, strict=False
        )
        dataset = _dataset(file)
    except (msgspec.DecodeError, RecursionError) as error:
        raise PoseletsError(f"{path} is not a COCO annotation file: {error}") from None
    except UnicodeDecodeError:
        raise PoseletsError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except PoseletsError as error:
        raise PoseletsError(f"{path}: {error}") from None
    return replace(dataset, root=images or _photo_folder(path, file.info, dataset.photos))


def write(dataset: Dataset, path: Path) -> None:
    photos = [sized(dataset, photo) for photo in dataset.photos]
    declared = frozenset(each.id for each in dataset.categories)
    lengths = {each.id: len(each.skeleton.names) for each in dataset.categories}
    instances = [(photo, each) for photo in photos for each in photo.instances]
    ids = _unique_ids([each.id or None for _, each in instances])  # pycocotools takes id 0 for "unmatched"
    document = {
        "info": {
            "description": "Written by Poselet Studio",
            "photo_folder": relative_name(dataset.root, path.parent),
        },
        "licenses": [],
        "categories": [_category_record(each) for each in dataset.categories],
        "images": [_image_record(photo, declared) for photo in photos],
        "annotations": [
            _annotation_record(number, photo, each, lengths[each.category_id])
            for number, (photo, each) in zip(ids, instances, strict=True)
        ],
    }
    try:
        content = msgspec.json.encode(document, order="deterministic")
    except UnicodeEncodeError as error:
        raise PoseletsError(f"JSON cannot hold the file name {error.object!r}; rename that photo") from None
    with replacing(path) as partial:
        partial.write_bytes(content)


def _looks_like_coco(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_SNIFFED_BYTES)
    is_object = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
    return is_object and re.search(rb'"(images|annotations|categories)"\s*:\s*\[', head) is not None


def _dataset(file: _File) -> Dataset:
    for kind, ids in (
        ("image", [each.id for each in file.images]),
        ("category", [e.id for e in file.categories]),
    ):
        if repeated := [number for number, times in Counter(ids).items() if times > 1]:
            raise PoseletsError(f"more than one {kind} has the id {repeated[0]}")
        if any(abs(number) >= 2**62 for number in ids):
            raise PoseletsError(f"{kind} ids must be below 2^62")
    annotations = file.annotations or []
    lengths = {each.category_id: len(each.keypoints) // 3 for each in annotations if each.keypoints}
    categories = {
        each.id: Category(each.id, each.name, _skeleton(each, lengths.get(each.id, 0)))
        for each in file.categories
    }
    sizes = {each.id: (each.width or 0, each.height or 0) for each in file.images}
    instances: dict[int, list[Instance]] = {each.id: [] for each in file.images}
    for place, (number, each) in enumerate(
        zip(_unique_ids([e.id for e in annotations]), annotations, strict=True)
    ):
        try:
            if each.image_id not in sizes:
                raise PoseletsError(f"belongs to image {each.image_id}, which is not listed")
            if each.category_id not in categories:
                raise PoseletsError(f"has category {each.category_id}, which is not listed")
            instances[each.image_id].append(
                _instance(number, each, categories[each.category_id], sizes[each.image_id])
            )
        except PoseletsError as error:
            raise PoseletsError(f"annotations[{place}] (id {each.id}) {error}") from None
    declared, photos = frozenset(categories), []
    for image in file.images:
        extra = image.poselet_studio or _ImageExtra()
        complete = declared if extra.complete is None else extra.complete & declared
        name = image.file_name.replace("\\", "/")
        photos.append(
            Photo(
                image.id,
                name,
                *sizes[image.id],
                tuple(instances[image.id]),
                complete,
                held_out=extra.held_out,
            )
        )
    return Dataset(Path(), tuple(categories.values()), tuple(photos))


def _unique_ids(ids: list[int | None]) -> Iterator[int]:
    """The ids, with new numbers for those that are missing or repeated."""
    spare, seen = count(max(filter(None, ids), default=0) + 1), set()
    for number in ids:
        yield next(spare) if number is None or number in seen else number
        seen.add(number)


def _skeleton(category: _Category, unnamed: int) -> Skeleton:
    names = category.keypoints or tuple(f"point_{number}" for number in range(1, unnamed + 1))
    edges = category.skeleton or ()
    first = 0 if any(0 in edge for edge in edges) else 1  # COCO counts from 1; some tools do not
    inside = range(first, first + len(names))
    edges = tuple((a - first, b - first) for a, b in edges if a != b and a in inside and b in inside)
    own = category.poselet_studio
    if own and own.names == names and own.is_sound:
        return replace(own, edges=edges)
    return Skeleton.from_names(names, edges)


def _instance(number: int, found: _Annotation, category: Category, size: tuple[int, int]) -> Instance:
    keypoints, mask = _keypoints(found.keypoints or (), category), parse_mask(found.segmentation)
    box: Box | None
    numbers: Any = found.bbox
    if numbers and None not in numbers and math.isfinite(sum(numbers)):
        if len(numbers) != 4 or min(numbers[2:]) < 0:
            raise PoseletsError(f"has the bbox {list(numbers)}, which is not x, y, width, height")
        box, derived = Box(*numbers), False
    else:
        box, derived = box_around(np.reshape(keypoints, (-1, 3)), mask, size), True
    if box is None:
        raise PoseletsError("has no bbox, keypoints or segmentation")
    area = found.area if found.area and 0 < found.area < math.inf else None
    crowd, difficult = bool(found.iscrowd), bool(found.difficult)
    return Instance(number, category.id, box, keypoints, mask, area, crowd, difficult, auto_box=derived)


def _keypoints(values: Any, category: Category) -> tuple[float, ...]:
    if not values:
        return ()
    if len(values) != 3 * len(category.skeleton.names):
        if not any(values):
            return ()
        raise PoseletsError(
            f"has {len(values)} keypoint numbers, but the {len(category.skeleton.names)} keypoints"
            f" of {category.name} need three each"
        )
    if None in values or not math.isfinite(sum(values)):
        rows = np.array(values, float).reshape(-1, 3)
        rows[~np.isfinite(rows).all(axis=1)] = 0
        values = tuple(rows.ravel().tolist())
    if odd := set(values[2::3]) - _STATES:
        raise PoseletsError(f"has a keypoint visibility of {min(odd):g}; it must be 0, 1 or 2")
    return values


def parse_mask(found: Any) -> Mask | None:
    """A record's `segmentation`. An error's message goes on from the name of the record."""
    if not found:
        return None
    if not isinstance(found, RunLengths):
        outlines = (found,) if all(isinstance(each, float) for each in found) else found
        if any(isinstance(each, float) or len(each) % 2 or not math.isfinite(sum(each)) for each in outlines):
            raise PoseletsError("has a segmentation that is not a list of x, y, x, y... outlines")
        return Polygons(tuple(filter(None, outlines))) if any(outlines) else None
    height, width = found.size
    if min(found.size) < 1 or height * width > MAX_PIXELS:
        raise PoseletsError(f"has a mask of {width} × {height} pixels")
    if isinstance(found.counts, str):
        return Rle(height, width, found.counts)
    if min(found.counts, default=-1) < 0 or sum(found.counts) != height * width:
        raise PoseletsError(f"has run lengths that do not fill its mask of {width} × {height} pixels")
    compressed = coco_mask.frPyObjects({"size": found.size, "counts": found.counts}, height, width)
    return Rle(height, width, compressed["counts"].decode())


def _photo_folder(path: Path, info: Any, photos: tuple[Photo, ...]) -> Path:
    """The usual place that holds the photos, such as val2017 for annotations/instances_val2017.json."""
    here, split = path.resolve().parent, path.stem.rsplit("_", 1)[-1]
    places = [base / sub for base in (here, here.parent) for sub in ("", "images", split, f"images/{split}")]
    if isinstance(info, dict) and isinstance(stated := info.get("photo_folder"), str):
        places.insert(0, Path(os.path.normpath(here / stated)))
    return next((place for place in places if holds_any(place, (photo.name for photo in photos))), here)


def sized(dataset: Dataset, photo: Photo) -> Photo:
    """The photo with its width and height, from its file if they are not yet known."""
    if not photo.width:
        with suppress(UnreadablePhoto):
            width, height = image_size(dataset.path(photo))
            return replace(photo, width=width, height=height)
    return photo


def _category_record(category: Category) -> dict[str, Any]:
    record: dict[str, Any] = {"id": category.id, "name": category.name, "supercategory": category.name}
    if (skeleton := category.skeleton).names:
        record |= {"keypoints": skeleton.names, "skeleton": [(a + 1, b + 1) for a, b in skeleton.edges]}
        if skeleton != Skeleton.from_names(skeleton.names, skeleton.edges):
            record["poselet_studio"] = skeleton
    return record


def _image_record(photo: Photo, declared: frozenset[int]) -> _Image:
    extra = _ImageExtra(None if photo.complete >= declared else photo.complete, photo.held_out)
    return _Image(photo.id, photo.name, photo.width, photo.height, None if extra == _ImageExtra() else extra)


def _annotation_record(number: int, photo: Photo, instance: Instance, keypoint_count: int) -> dict[str, Any]:
    mask, area = instance.mask, instance.area
    if area is None:
        area = (
            mask_area(mask, photo.height, photo.width)
            if mask and photo.width
            else math.prod(instance.box[2:])
        )
    record: dict[str, Any] = {
        "id": number,
        "image_id": photo.id,
        "category_id": instance.category_id,
        "bbox": instance.box,
        "area": area,
        "iscrowd": int(instance.crowd),
        "segmentation": mask.outlines if isinstance(mask, Polygons) else [],
    }
    if isinstance(mask, Rle):
        record["segmentation"] = {"size": (mask.height, mask.width), "counts": mask.counts}
    if keypoint_count:
        values = instance.keypoints or (0, 0, 0) * keypoint_count
        rows = [
            (x, y, int(v)) if v else (0, 0, 0)
            for x, y, v in zip(values[::3], values[1::3], values[2::3], strict=True)
        ]
        record["keypoints"] = [value for row in rows for value in row]
        record["num_keypoints"] = sum(row[2] > 0 for row in rows)
    if instance.difficult:
        record["difficult"] = 1
    return record
