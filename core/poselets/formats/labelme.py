"""labelme and X-AnyLabeling: a JSON file of shapes for each photo. A pose is points and a box in one group."""

import base64
import io
import math
import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Raw, Struct
from PIL import Image

from poselets._utils.errors import PoseletsError
from poselets._utils.files import write_new
from poselets._utils.paths import PHOTO_SUFFIXES, holds_any, relative_name
from poselets._utils.progress import tracked
from poselets.formats.common.builder import DatasetBuilder, ParsedObject, box_of_corners, placed_points
from poselets.formats.common.export_output import ExportOutput, safe_name
from poselets.formats.common.fields import checked_size, extra_fields, track_numbers
from poselets.formats.common.folders import Folder, files_below, head_of, is_json_object, stem
from poselets.formats.common.grouping import group_shapes
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.parsing import MAX_RECORD_BYTES, Coordinate, error_context, read_json
from poselets.formats.common.photo_search import unpack_folder
from poselets.formats.common.shapes import (
    DrawnPhoto,
    DrawnShape,
    attributes_of,
    ellipse,
    polygon,
    set_attributes,
)
from poselets.formats.common.splits import in_held_out_folder
from poselets.labels import Category, Dataset, Instance, Photo, Polygons, Rle, Visibility
from poselets.labels.masks import mask_patch, patch_mask
from poselets.media.images import Size

PHOTO_FOLDER = ""
_KEYS = re.compile(rb'"shapes"\s*:\s*\[|"image(Path|Data)"\s*:')
_OCCLUDED, _VISIBLE = Visibility.OCCLUDED.value, Visibility.VISIBLE.value
_OUTLINES = ("polygon", "rotation", "oriented_rectangle", "quadrilateral")
_CORNER_COUNTS = {"point": (1,), "rectangle": (2, 4), "circle": (2,), "mask": (2,)}


class _ShapeRecord(Struct, gc=False):
    label: str
    points: list[tuple[Coordinate, Coordinate]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    description: str | None = None
    difficult: bool | None = None  # X-AnyLabeling's; on a point it means occluded
    mask: str | None = None
    attributes: dict[str, Any] | None = None  # X-AnyLabeling's
    track_id: int | str | None = None


class _LabelFile(Struct, rename="camel"):
    shapes: list[_ShapeRecord]
    image_path: str | None = None
    image_data: Raw = Raw(b"null")
    image_width: Coordinate | None = None
    image_height: Coordinate | None = None
    flags: dict[str, Any] | None = None


class _PlainShapeRecord(_ShapeRecord, forbid_unknown_fields=True):
    visible: Any = None  # whether X-AnyLabeling draws it
    direction: Any = None  # of a rotated box, which its corners give too


class _PlainLabelFile(_LabelFile, forbid_unknown_fields=True):
    """A file with no field that would be lost."""

    shapes: list[_PlainShapeRecord]  # type: ignore[assignment]
    version: Any = None


def claims(path: Path, head: bytes) -> Path | None:
    return path if is_json_object(path, head) and _KEYS.search(head) else None


def find(folder: Folder) -> list[Path]:
    has_labels = folder.files(".json", ".xml", most=1) or folder.folder("annotations")
    below = () if has_labels else folder.folders(10)
    files = (file for each in (folder, *below) for file in each.files(".json", most=5))
    return [folder.path] if any(claims(file, head_of(file)) for file in files) else []


def read(path: Path, options: ReadOptions) -> Dataset:
    folder = path if path.is_dir() else path.parent
    builder = DatasetBuilder(folder, folder)
    present = files_below(folder, ".json", *PHOTO_SUFFIXES) if path.is_dir() else [path.name]
    photos = [name for name in present if not name.lower().endswith(".json") and path.is_dir()]
    by_stem = {stem(name): name for name in photos}
    labelled: dict[str, str] = {}
    drawings, extras = [], []
    for name in tracked(sorted(set(present) - set(photos)), options.progress):
        with error_context(folder / name):
            try:
                file = _read_file(folder / name, builder)
            except msgspec.ValidationError:
                if path.is_file() or claims(folder / name, head_of(folder / name)):
                    raise
                builder.remark("JSON files of another kind, which were not read")
                continue
            photo = _photo_name(file, name, folder, by_stem, options.images)
            if labelled.setdefault(photo, name) != name:
                raise PoseletsError(f"labels {photo}, as {labelled[photo]} does too")
            size = checked_size(file.image_width or 0, file.image_height or 0)
            size = size if all(size) else builder.size(photo)
            drawings.append(DrawnPhoto(photo, size, list(_shapes(file.shapes, size, builder))))
            extras.append({"flags": file.flags} if file.flags else None)
    if not builder.manifest.format:
        _read_tracks(drawings, builder)
    with error_context(path):
        for drawing, objects, extra in zip(drawings, group_shapes(drawings, builder), extras, strict=True):
            held_out = not builder.manifest.format and in_held_out_folder(drawing.name)
            builder.add(drawing.name, drawing.size, objects, held_out=held_out, extra=extra)
    for photo in photos:
        if photo not in labelled:
            builder.add(photo, (0, 0), finished=False)
    return builder.dataset()


def place(photo: Photo, split: bool) -> str:
    return f"{'val' if photo.held_out else 'train'}/{photo.name}" if split else photo.name


def write(dataset: Dataset, output: ExportOutput) -> None:
    categories = {each.id: each for each in dataset.categories}
    tracks = track_numbers(dataset)  # X-AnyLabeling takes a group number as a track
    reserved = set(tracks.values())
    for photo in output.each(dataset):
        shapes: list[dict[str, Any]] = []
        used, free = set(), (number for number in count(1) if number not in reserved)
        for each in photo.instances:
            group = tracks.get(each.individual)
            if group is None or group in used:
                group = next(free) if each.has_keypoints or each.mask else None
            used.add(group)
            shapes += _written(each, categories[each.category_id], group)
        document = {
            "version": "5.0.0",
            "flags": _flags(extra_fields(photo.extra)),
            "shapes": shapes,
            "imagePath": posixpath.basename(photo.name),
            "imageData": None,
            "imageHeight": photo.height or None,
            "imageWidth": photo.width or None,
        }
        output.put(f"{stem(photo.name)}.json", msgspec.json.format(msgspec.json.encode(document)))


def _read_tracks(drawings: list[DrawnPhoto], builder: DatasetBuilder) -> None:
    """Group numbers tie shapes within a photo, but X-AnyLabeling also keeps a video's tracks in them.

    They can be tracks only if they recur in photos that have one size. They are taken as tracks if they tie
    nothing together, or if in most photos they do not just count the objects.
    """
    grouped = [[shape for shape in drawing.shapes if shape.group is not None] for drawing in drawings]
    shapes, groups = list(chain(*grouped)), [{each.group for each in photo} for photo in grouped if photo]
    uses, sizes = Counter(chain(*groups)), {each.size for each in drawings}
    named = any(shape.found.individual for drawing in drawings for shape in drawing.shapes)
    if named or len(sizes) > 1 or uses.total() == len(uses):
        return
    ties = len(shapes) > uses.total() or any(each.found.points for each in shapes)
    counting = sum(each in ({*range(len(each))}, {*range(1, len(each) + 1)}) for each in groups)
    if not ties or 2 * counting < len(groups):
        for shape in shapes:
            shape.found.individual = str(shape.group)
        builder.remark("Group ids that were read as individuals", len(uses))
    elif len(uses) > 1:
        builder.remark(
            "Group ids that were not read as individuals, because they only number the objects in each photo",
            len(uses),
        )


def _read_file(path: Path, builder: DatasetBuilder) -> _LabelFile:
    with suppress(msgspec.ValidationError):
        return read_json(path, _PlainLabelFile, MAX_RECORD_BYTES)
    file, fields = (read_json(path, kind, MAX_RECORD_BYTES) for kind in (_LabelFile, dict[str, Any]))
    for kind, records in ((_PlainLabelFile, [fields]), (_PlainShapeRecord, fields["shapes"])):
        known = {each.encode_name for each in msgspec.structs.fields(kind)}
        for key in (key for each in records for key in sorted(each.keys() - known) if each[key]):
            builder.remark(f"Fields that were not read ({key})")
    return file


def _photo_name(
    file: _LabelFile, name: str, folder: Path, by_stem: dict[str, str], images: Path | None
) -> str:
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
        unpacked = unpack_folder(folder)
        suffix = bare[len(stem(bare)) :] if bare.lower().endswith(tuple(PHOTO_SUFFIXES)) else ".png"
        return relative_name(write_new(unpacked / safe_name(stem(name) + suffix), content), folder)
    return photo


def _decoded(text: str, what: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise PoseletsError(f"{what} is not base64") from None


def _shapes(shapes: list[_ShapeRecord], size: Size, builder: DatasetBuilder) -> Iterator[DrawnShape]:
    poses: dict[int | str | None, ParsedObject] = {}
    for index, shape in enumerate(shapes):
        kind, label = shape.shape_type or "polygon", builder.spelled(shape.label)
        if not label or len(shape.points) not in _CORNER_COUNTS.get(kind, (len(shape.points) or 1,)):
            raise PoseletsError(f"shapes[{index}] is a {kind} of {len(shape.points)} points called {label!r}")
        flags = dict(shape.flags) if shape.flags else {}
        if kind == "point":
            hidden = flags.pop("occluded", None) is True or shape.difficult
            point = *shape.points[0], _OCCLUDED if hidden else _VISIBLE
            flags = {name: on for name, on in flags.items() if on} if flags else flags
            pose = poses.get(shape.group_id)
            if pose and not (label in pose.points or flags or shape.description or shape.attributes):
                pose.points[label] = point  # quicker than a shape for each keypoint
                continue
            found = ParsedObject("", points={label: point})
            if shape.group_id is not None:
                poses.setdefault(shape.group_id, found)
        elif kind in _CORNER_COUNTS or kind in _OUTLINES:
            found = ParsedObject(label, crowd=flags.pop("crowd", None) is True)
            found.difficult = flags.pop("difficult", None) is True or bool(shape.difficult)
            with error_context(f"shapes[{index}]"):
                _set_region(found, shape, kind, size)
        else:
            builder.remark(f"Shapes of the type {kind}, which were not read")
            continue
        if flags:
            found.extra["flags"] = flags
        if shape.description:
            found.extra["description"] = shape.description
        if shape.attributes or shape.track_id is not None:
            set_attributes(found, {"track_id": shape.track_id} | (shape.attributes or {}))
        yield DrawnShape(shape.group_id, found)


def _set_region(found: ParsedObject, shape: _ShapeRecord, kind: str, size: Size) -> None:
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
        found.mask = polygon(shape.points)


def _flags(extra: dict[str, Any]) -> dict[str, bool]:
    flags = extra.get("flags")
    return {key: on for key, on in flags.items() if isinstance(on, bool)} if isinstance(flags, dict) else {}


def _written(instance: Instance, category: Category, group: int | None) -> Iterator[dict[str, Any]]:
    def shape(label: str, kind: str, values: Sequence[float], **fields: object) -> dict[str, object]:
        points = [[round(x, 6), round(y, 6)] for x, y in zip(values[::2], values[1::2], strict=True)]
        common = {"label": label, "points": points, "group_id": group, "description": "", "shape_type": kind}
        return common | {"flags": {}, "mask": None} | fields

    extra, mask = extra_fields(instance.extra), instance.mask
    own_flags = {name: True for name in ("crowd", "difficult") if getattr(instance, name)}
    fields = {"flags": _flags(extra) | own_flags, "description": str(extra.get("description") or "")}
    if attributes := attributes_of(instance):
        fields["attributes"] = attributes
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
