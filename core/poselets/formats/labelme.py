"""labelme and X-AnyLabeling: a JSON file of shapes for each photo. A pose is points and a box in one group."""

import base64
import binascii
import hashlib
import io
import math
import os
import posixpath
import re
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw, Struct
from PIL import Image

from poselets.errors import PoseletsError
from poselets.files import data_folder, write_new
from poselets.formats.base import Reading, checked_size, extra_fields
from poselets.formats.collector import Collector, Found, box_of_corners, placed_points
from poselets.formats.listing import Listing, files_below, head_of, is_json_object, stem
from poselets.formats.output import Output, safe_name
from poselets.formats.shapes import Shape, ellipse, objects_of, polygon
from poselets.formats.text import MAX_RECORD_BYTES, Coordinate, naming, read_json
from poselets.images import Size
from poselets.labels import Category, Dataset, Instance, Photo, Polygons, Rle, Visibility
from poselets.labels.masks import mask_patch, patch_mask
from poselets.paths import PHOTO_SUFFIXES, holds_any, relative_name
from poselets.progress import tracked

PHOTO_FOLDER = ""
_KEYS = re.compile(rb'"shapes"\s*:\s*\[|"image(Path|Data)"\s*:')
_OUTLINES = ("polygon", "rotation", "oriented_rectangle", "quadrilateral")
_CORNER_COUNTS = {"point": (1,), "rectangle": (2, 4), "circle": (2,), "mask": (2,)}


class _Shape(Struct, gc=False):
    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    description: str | None = None
    difficult: bool | None = None  # X-AnyLabeling's; on a point it means occluded
    mask: str | None = None


class _File(Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str | None = None
    image_data: Raw = Raw(b"null")
    image_width: Coordinate | None = None
    image_height: Coordinate | None = None
    flags: dict[str, Any] | None = None


def claims(path: Path, head: bytes) -> Path | None:
    return path if is_json_object(path, head) and _KEYS.search(head) else None


def find(folder: Listing) -> list[Path]:
    below = (
        () if folder.files(".json", ".xml", most=1) or folder.folder("annotations") else folder.folders(10)
    )
    files = (file for each in (folder, *below) for file in each.files(".json", most=5))
    return [folder.path] if any(claims(file, head_of(file)) for file in files) else []


def read(path: Path, reading: Reading) -> Dataset:
    folder = path if path.is_dir() else path.parent
    collector = Collector(folder, folder)
    present = files_below(folder, ".json", *PHOTO_SUFFIXES) if path.is_dir() else [path.name]
    photos = [name for name in present if not name.lower().endswith(".json") and path.is_dir()]
    by_stem = {stem(name): name for name in photos}
    posed = [each.name for each in collector.manifest.categories if each.skeleton.names]
    labelled: dict[str, str] = {}
    for name in tracked(sorted(set(present) - set(photos)), reading.progress):
        with naming(folder / name):
            try:
                file = read_json(folder / name, _File, MAX_RECORD_BYTES)
            except msgspec.ValidationError:
                if path.is_file() or claims(folder / name, head_of(folder / name)):
                    raise
                collector.remark("JSON files of another kind, which were not read")
                continue
            photo = _photo_name(file, name, folder, by_stem, reading.images)
            if labelled.setdefault(photo, name) != name:
                raise PoseletsError(f"labels {photo}, as {labelled[photo]} does too")
            size = checked_size(file.image_width or 0, file.image_height or 0)
            size = size if all(size) else collector.size(photo)
            objects = objects_of(_shapes(file.shapes, size, collector), size, posed[0] if posed else "object")
            collector.add(photo, size, objects, extra={"flags": file.flags} if file.flags else None)
    for photo in photos:
        if photo not in labelled:
            collector.add(photo, (0, 0), finished=False)
    return collector.dataset()


def place(photo: Photo, split: bool) -> str:
    return f"{'val' if photo.held_out else 'train'}/{photo.name}" if split else photo.name


def write(dataset: Dataset, output: Output) -> None:
    categories = {each.id: each for each in dataset.categories}
    for photo in output.each(dataset):
        shapes = (
            _written(each, categories[each.category_id], n) for n, each in enumerate(photo.instances, 1)
        )
        document = {
            "version": "5.0.0",
            "flags": _flags(extra_fields(photo.extra)),
            "shapes": [shape for group in shapes for shape in group],
            "imagePath": posixpath.basename(photo.name),
            "imageData": None,
            "imageHeight": photo.height or None,
            "imageWidth": photo.width or None,
        }
        output.put(f"{stem(photo.name)}.json", msgspec.json.format(msgspec.json.encode(document)))


def _photo_name(file: _File, name: str, folder: Path, by_stem: dict[str, str], images: Path | None) -> str:
    """The stated path goes stale when files are moved or renamed, and labelme then shows its embedded copy."""
    stated = (file.image_path or "").replace("\\", "/")
    inside, bare = posixpath.dirname(name), posixpath.basename(stated)
    photo, beside = (posixpath.normpath(posixpath.join(inside, each)) for each in (stated, bare))
    own = by_stem.get(stem(name), "")
    for each in filter(None, dict.fromkeys((photo if stem(photo) == stem(name) else own, photo, beside))):
        if each == own or holds_any(folder, [each]):
            return each
    if not bare:
        raise PoseletsError("has no imagePath")
    if images is None and (data := msgspec.json.decode(file.image_data, type=str | None)):
        content = _decoded(data, "imageData")
        unpacked = data_folder() / "unpacked" / hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
        suffix = bare[len(stem(bare)) :] if bare.lower().endswith(tuple(PHOTO_SUFFIXES)) else ".png"
        return relative_name(write_new(unpacked / safe_name(stem(name) + suffix), content), folder)
    return photo


def _decoded(text: str, what: str) -> bytes:
    try:
        return base64.b64decode(text)
    except (binascii.Error, ValueError):
        raise PoseletsError(f"{what} is not base64") from None


def _shapes(shapes: list[_Shape], size: Size, collector: Collector) -> list[Shape]:
    regions: list[Shape] = []
    points: list[_Shape] = []
    for index, shape in enumerate(shapes):
        kind, shape.label = shape.shape_type or "polygon", collector.spelled(shape.label)
        if not shape.label or len(shape.points) not in _CORNER_COUNTS.get(kind, (len(shape.points) or 1,)):
            raise PoseletsError(
                f"shapes[{index}] is a {kind} of {len(shape.points)} points called {shape.label!r}"
            )
        if kind == "point":
            points.append(shape)
        elif kind in _CORNER_COUNTS or kind in _OUTLINES:
            with naming(f"shapes[{index}]"):
                regions.append(
                    ((index,) if shape.group_id is None else shape.group_id, _region(shape, kind, size))
                )
        else:
            collector.remark(f"Shapes of the type {kind}, which were not read")
    boxes = [(group, each.box.corners) for group, each in regions if each.box and isinstance(group, tuple)]
    poses: dict[Hashable, Found] = {}
    for index, shape in enumerate(points):
        (x, y), group = shape.points[0], shape.group_id
        key: Hashable = group
        if group is None:  # it belongs to the one box around it
            around = [each for each, (x1, y1, x2, y2) in boxes if x1 <= x <= x2 and y1 <= y <= y2]
            key = around[0] if len(around) == 1 else ()
            collector.remark(
                "Points without a group that lie in several boxes, and joined none", len(around) > 1
            )
        if key in poses and shape.label in poses[key].points:
            collector.remark("Points that repeat a name within one object, and became objects of their own")
            key = "repeated", index
        hidden = shape.difficult or (shape.flags or {}).get("occluded") is True
        state = Visibility.OCCLUDED if hidden else Visibility.VISIBLE
        poses.setdefault(key, Found("")).points[shape.label] = x, y, state.value
    return [*regions, *poses.items()]


def _region(shape: _Shape, kind: str, size: Size) -> Found:
    flags = dict(shape.flags or {})
    found = Found(shape.label, crowd=flags.pop("crowd", None) is True)
    found.difficult = flags.pop("difficult", None) is True or bool(shape.difficult)
    found.extra = {
        key: value for key, value in (("flags", flags), ("description", shape.description)) if value
    }
    xs, ys = zip(*shape.points, strict=True)
    if kind == "rectangle":
        found.box = box_of_corners(min(xs), min(ys), max(xs), max(ys))
    elif kind == "circle":
        found.mask = ellipse(shape.points[0], [math.dist(*shape.points)] * 2)
    elif kind == "mask":
        try:
            with Image.open(io.BytesIO(_decoded(shape.mask or "", "the mask")), formats=["PNG"]) as image:
                if image.width > size[0] + 1 or image.height > size[1] + 1:
                    raise PoseletsError("the mask is larger than the photo")
                pixels = np.asarray(image.convert("L")) > 0
        except (OSError, ValueError, SyntaxError):
            raise PoseletsError("the mask is not a PNG picture") from None
        found.mask = patch_mask(int(min(xs)), int(min(ys)), pixels, size[1], size[0])
    else:
        found.mask = polygon(np.array(shape.points))
    return found


def _flags(extra: dict[str, Any]) -> dict[str, bool]:
    flags = extra.get("flags")
    return {key: on for key, on in flags.items() if isinstance(on, bool)} if isinstance(flags, dict) else {}


def _written(instance: Instance, category: Category, group: int) -> Iterator[dict[str, Any]]:
    def shape(label: str, kind: str, values: Any, **fields: Any) -> dict[str, Any]:
        points = [[round(x, 6), round(y, 6)] for x, y in zip(values[::2], values[1::2], strict=True)]
        common = {"label": label, "points": points, "group_id": group, "description": "", "shape_type": kind}
        return common | {"flags": {}, "mask": None} | fields

    extra, mask = extra_fields(instance.extra), instance.mask
    marks = {name: True for name in ("crowd", "difficult") if getattr(instance, name)}
    fields = {"flags": _flags(extra) | marks, "description": str(extra.get("description") or "")}
    yield shape(category.name, "rectangle", instance.box.corners, **fields)
    for name, (x, y, state) in placed_points(instance, category.skeleton).items():
        hidden = {"flags": {"occluded": True}, "difficult": True} if state == Visibility.OCCLUDED else {}
        yield shape(name, "point", (x, y), **hidden)
    if isinstance(mask, Polygons):
        yield from (shape(category.name, "polygon", outline) for outline in mask.outlines)
    elif isinstance(mask, Rle):
        left, top, pixels = mask_patch(mask)
        if pixels.size:
            Image.fromarray(pixels.astype(np.uint8)).save(picture := io.BytesIO(), "PNG")
            corners = left, top, left + pixels.shape[1] - 1, top + pixels.shape[0] - 1
            yield shape(category.name, "mask", corners, mask=base64.b64encode(picture.getvalue()).decode())
