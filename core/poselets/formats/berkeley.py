"""Berkeley's keypoint XML, as in the poselets release: a file for each object, with pixels counted from 1."""

import re
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from poselets._utils.errors import PoseletsError
from poselets._utils.progress import part_of, tracked
from poselets.formats.common import xml_files
from poselets.formats.common.builder import DatasetBuilder, ParsedObject, placed_points
from poselets.formats.common.export_output import ExportOutput
from poselets.formats.common.fields import extra_fields
from poselets.formats.common.folders import Folder, claimed, stem
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.parsing import error_context, format_number, parse_number
from poselets.formats.common.photo_search import photos_by_stem
from poselets.formats.common.xml_files import DECLARATION, add_children, is_true, text_of, xml_text
from poselets.labels import Box, Category, Dataset, Instance, Polygons, Visibility

PHOTO_FOLDER = "images/"
_FIELDS = ("subcategory", "pose", "voc_id")
_KNOWN = {"image", "category", "visible_bounds", "keypoints", "polylinesegments", "segments", *_FIELDS}
_BOUNDS = ("xmin", "ymin", "width", "height")
_RECORD = re.compile(rb"<annotation[\s>].*?<(visible_bounds|category)\b", re.DOTALL)


def claims(path: Path, head: bytes) -> Path | None:
    return path if _RECORD.search(head[:4096]) and b"<bndbox" not in head else None


def find(folder: Folder) -> list[Path]:
    """The release has a folder of files for each category."""
    below = (file for each in folder.folders(3) for file in each.files(".xml", most=1))
    found = xml_files.records_folder(folder, claims) or claimed(below, claims)
    return [folder.path] if found else []


def read(path: Path, options: ReadOptions) -> Dataset:
    records = xml_files.RecordFiles.at(path, claims, options.images, PHOTO_FOLDER)
    builder = DatasetBuilder(records.photos, records.export)
    objects: dict[str, list[ParsedObject]] = {}
    for name in tracked(records.names, part_of(options.progress, 0, 2)):
        with error_context(records.folder / name):
            record = xml_files.read_record(records.folder / name)
            if not (image := text_of(record, "image").replace("\\", "/")):
                raise PoseletsError("names no image, so it is not a Berkeley annotation")
            objects.setdefault(image, []).append(_object(record, builder))
        builder.remark("H3D region maps that were not read", len(record.findall("segments")))
        depths = (e.get(key, "") for e in record.iterfind("keypoints/keypoint") for key in ("z", "zorder"))
        builder.remark("Objects whose keypoint depths were not read", any(e.strip("-0. ") for e in depths))
        regions = {each.get("name", "foreground") for each in record.iterfind("polylinesegments/segment")}
        builder.remark("Objects whose named outlines were joined in one mask", bool(regions - {"foreground"}))
        for tag in sorted({each.tag for each in record} - _KNOWN):
            builder.remark(f"Objects whose <{tag}> was not read")
    exported = (each.removeprefix(PHOTO_FOLDER) for each in builder.manifest.photos)
    photos = {stem(name): name for name in exported} | photos_by_stem(records.photos)
    for image in tracked(list(objects), part_of(options.progress, 1, 2)):
        name = photos.get(image) or (image if stem(image) in photos else f"{image}.jpg")
        builder.add(name, builder.size(name), objects.pop(image), finished=path.is_dir())
    return builder.dataset()


def write(dataset: Dataset, output: ExportOutput) -> None:
    categories = {each.id: each for each in dataset.categories}
    for photo in output.each(dataset):
        for place, instance in enumerate(photo.instances, 1):
            record = _record(stem(photo.name), instance, categories[instance.category_id])
            output.put(f"annotations/{stem(photo.name)}_{place}.xml", DECLARATION + xml_text(record))
    for part, photos in output.parts(dataset).items() if output.split else ():
        output.put(f"{part}.txt", "".join(f"{stem(photo.name)}\n" for photo in photos))


def _from_one(text: str | None, what: str) -> float:
    return round(parse_number(text, what) - 1, 6)


def _object(record: Element, builder: DatasetBuilder) -> ParsedObject:
    found = ParsedObject(builder.spelled(text_of(record, "category")) or "person")
    if (bounds := record.find("visible_bounds")) is not None:
        left, top, width, height = (parse_number(bounds.get(e), f"the {e} of the bounds") for e in _BOUNDS)
        if min(width, height) < 0:
            raise PoseletsError("has bounds of a negative size")
        found.box = Box(round(left - 1, 6), round(top - 1, 6), width, height)
    for place, point in enumerate(record.findall("keypoints/keypoint"), 1):
        if not (name := point.get("name", "").strip()) or name in found.points:
            raise PoseletsError(f"keypoint {place} needs a name of its own")
        state = Visibility.VISIBLE if is_true(point.get("visible", "1")) else Visibility.OCCLUDED
        x, y = (_from_one(point.get(axis), f"the {axis} of {name}") for axis in "xy")
        found.points[name] = x, y, state.value
    outlines = []
    for place, segment in enumerate(record.findall("polylinesegments/segment"), 1):
        xs, ys = (segment.get(axis, "").split() for axis in "xy")
        if len(xs) != len(ys):
            raise PoseletsError(f"segment {place} has {len(xs)} x but {len(ys)} y")
        values = (value for pair in zip(xs, ys, strict=True) for value in pair)
        outlines.append(tuple(_from_one(each, f"a corner of segment {place}") for each in values))
    found.mask = Polygons(tuple(filter(None, outlines))) if any(outlines) else None
    found.extra = {tag: text for tag in _FIELDS if (text := text_of(record, tag))}
    return found


def _record(image: str, instance: Instance, category: Category) -> Element:
    extra, (left, top, width, height) = extra_fields(instance.extra), instance.box
    record = add_children(Element("annotation"), image=image, category=category.name)
    add_children(record, **{tag: extra[tag] for tag in _FIELDS if tag in extra})
    bounds = map(format_number, (left + 1, top + 1, width, height))
    SubElement(record, "visible_bounds", dict(zip(_BOUNDS, bounds, strict=True)))
    points = SubElement(record, "keypoints")
    for name, (x, y, state) in placed_points(instance, category.skeleton).items():
        visible = str(int(state == Visibility.VISIBLE))
        position = {"x": format_number(x + 1), "y": format_number(y + 1), "z": "0"}
        SubElement(points, "keypoint", {"name": name, "visible": visible} | position)
    if isinstance(instance.mask, Polygons):
        segments = SubElement(record, "polylinesegments")
        for outline in instance.mask.outlines:
            xs, ys = (" ".join(format_number(value + 1) for value in outline[axis::2]) for axis in (0, 1))
            SubElement(segments, "segment", name="foreground", x=xs, y=ys)
    return record
