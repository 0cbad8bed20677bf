"""CVAT 1.1: one XML file of label definitions and, for each photo, its shapes. Video tracks are only read."""

import re
from collections.abc import Container, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import msgspec
import numpy as np

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import holds_any
from poselets._utils.progress import part_of, tracked
from poselets.formats.common.builder import DatasetBuilder, ParsedObject, box_of_corners, placed_points
from poselets.formats.common.export_output import ExportOutput
from poselets.formats.common.fields import checked_size, numbered
from poselets.formats.common.folders import Folder, claimed
from poselets.formats.common.grouping import group_shapes
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.manifest import Manifest, read_manifest, validate_manifest
from poselets.formats.common.parsing import MAX_SET_BYTES, error_context, format_number, parse_number
from poselets.formats.common.photo_search import find_by_name, photo_folder
from poselets.formats.common.shapes import (
    DrawnPhoto,
    DrawnShape,
    ellipse,
    polygon,
    rotated_box,
    set_attributes,
)
from poselets.formats.common.splits import is_held_out
from poselets.formats.common.xml_files import DECLARATION, is_true, iter_elements, xml_text
from poselets.formats.cvat import definitions
from poselets.formats.cvat.tracks import TrackCollector
from poselets.labels import Category, Dataset, Instance, Polygons, Rle, Visibility
from poselets.labels.masks import mask_patch, patch_mask
from poselets.media.images import Size

PHOTO_FOLDER = "images/"
_START = re.compile(rb"<annotations[\s>]")
_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_VIDEO_FRAME = re.compile(r"(.*/)?frame_[0-9_]+")  # named without the suffix of its file
_SHAPES = ("box", "polygon", "ellipse", "mask", "skeleton", "points")


def claims(path: Path, head: bytes) -> Path | None:
    return path if head.startswith(b"<") and _START.search(head[:4096]) else None


def find(folder: Folder) -> list[Path]:
    return claimed(folder.files(".xml", most=20), claims)


def read(path: Path, options: ReadOptions) -> Dataset:
    """A folder is an export of ours, which may be split into two files."""
    files, exported = find(Folder(path)) if path.is_dir() else [path], path if path.is_dir() else path.parent
    ours = read_manifest(exported).format == "cvat"
    builder = DatasetBuilder(exported / PHOTO_FOLDER, exported) if ours else DatasetBuilder(exported, path)
    labels: dict[str, definitions.LabelDefinition] = {}
    drawings: list[DrawnPhoto] = []
    subsets: list[str] = []
    tasks: dict[str, str | None] = {}
    tracks, video_folder = TrackCollector(Element("meta")), None
    for done, file in enumerate(files):
        with error_context(file):
            for element in iter_elements(file, MAX_SET_BYTES, part_of(options.progress, done, len(files))):
                if element.tag == "meta":
                    if not drawings and (own := element.findtext("poselet_studio")):
                        manifest = validate_manifest(msgspec.json.decode(own, type=Manifest))
                        builder = DatasetBuilder(file.parent, file, manifest)
                    labels |= definitions.read_definitions(element)
                    tracks = tracks if tracks.frames else TrackCollector(element)
                elif element.tag == "track":
                    tracks.add(element)
                elif element.tag == "image":
                    with error_context(f"image {len(drawings) + 1} ({element.get('name', '')})"):
                        drawings.append(drawing := _drawing(element, builder))
                        if tasks.setdefault(drawing.name, element.get("task_id")) != element.get("task_id"):
                            raise PoseletsError(
                                "has the name of another task's photo; export the tasks one by one"
                            )
                    subsets.append(element.get("subset", ""))
    if tracks.frames:
        video_folder, images = tracks.images(path, options)
        for image in images:
            with error_context(f"{path}: {image.get('name')}"):
                drawings.append(_drawing(image, builder))
            subsets.append("")
    if video_folder:
        builder.root = video_folder
    elif not ours:
        _find_photos(path, drawings, builder, options)
    with error_context(path):
        for drawing, subset, objects in zip(
            drawings, subsets, _objects(drawings, labels, builder), strict=True
        ):
            builder.add(drawing.name, drawing.size, objects, held_out=is_held_out(subset))
    return builder.dataset()


def write(dataset: Dataset, output: ExportOutput) -> None:
    labels = definitions.definitions(dataset)
    meta = definitions.meta(labels)
    if output.is_folder:
        output.put("labels.json", msgspec.json.format(msgspec.json.encode(labels)))
    else:
        SubElement(meta, "poselet_studio").text = msgspec.json.encode(output.manifest).decode()
    categories, parts = {each.id: each for each in dataset.categories}, output.parts(dataset)
    taken = {each.name for each in dataset.categories}
    for done, (part, photos) in enumerate(parts.items()):
        name = f"{part}.xml" if output.split else "annotations.xml"
        with output.file(name).open("w", encoding="utf-8") as file:
            file.write(f"{DECLARATION}<annotations>\n  <version>1.1</version>\n{xml_text(meta, 1)}")
            for frame, photo in enumerate(tracked(photos, part_of(output.progress, done, len(parts)))):
                size = {"width": str(photo.width), "height": str(photo.height)}
                image = Element("image", {"id": str(frame), "name": photo.name} | size)
                for group, each in enumerate(photo.instances, 1):
                    image.extend(list(_written(each, categories[each.category_id], group, taken)))
                file.write(xml_text(image, 1))
            file.write("</annotations>\n")


def _drawing(image: Element, builder: DatasetBuilder) -> DrawnPhoto:
    """The export of a CVAT project has each subset's photos in a folder of that name."""
    if not (name := image.get("name", "").replace("\\", "/")):
        raise PoseletsError("has no name")
    size = checked_size(*(parse_number(image.get(side, "0"), f"the {side}") for side in ("width", "height")))
    shapes = []
    for place, element in enumerate(image, 1):
        label, group = element.get("label", ""), element.get("group_id", "0").strip().lstrip("0") or None
        if element.tag not in _SHAPES or not label:
            builder.remark(f"Shapes that were not read ({element.tag if label else 'no label'})")
            continue
        with error_context(f"shape {place} ({element.tag})"):
            shapes.append(DrawnShape(group, _shape(element, label, size, builder)))
    return DrawnPhoto(f"{subset}/{name}" if (subset := image.get("subset")) else name, size, shapes)


def _find_photos(
    path: Path, drawings: list[DrawnPhoto], builder: DatasetBuilder, options: ReadOptions
) -> None:
    names = [each.name for each in drawings]
    builder.root = photo_folder(path, names)
    if builder.manifest.format:
        return
    if holds_any(options.images or builder.root, names) and not any(map(_VIDEO_FRAME.fullmatch, names)):
        return
    root, matches = find_by_name(path, list(dict.fromkeys(names)), options)
    builder.root = root if matches else builder.root
    for each in drawings:
        suffix = ".PNG" if _VIDEO_FRAME.fullmatch(each.name) else ""
        each.name = matches.get(each.name) or each.name + suffix


def _objects(
    drawings: list[DrawnPhoto], labels: dict[str, definitions.LabelDefinition], builder: DatasetBuilder
) -> list[list[ParsedObject]]:
    """Also declares the categories: the labels that name neither a keypoint nor a skeleton's box or mask."""
    regions = definitions.region_categories(labels, builder)
    shapes = [each.found for drawing in drawings for each in drawing.shapes]
    # A label that only ever marks one point at a time names a keypoint, as was usual before skeletons.
    keypoints = {each.category for each in shapes}
    keypoints -= {each.category for each in shapes if tuple(each.points) != numbered(1)}
    keypoints -= {name for name, each in labels.items() if each.keypoints}
    for each in shapes:
        if each.category in keypoints:
            each.category, each.points = "", dict.fromkeys([each.category], *each.points.values())
        else:
            each.category = regions.get(each.category, each.category)
    objects = group_shapes(drawings, builder)
    used = {each.category for photo in objects for each in photo}
    for name, label in labels.items():
        is_keypoint = name in keypoints or (label.type == "points" and keypoints - used)
        if name in used or not (name in regions or is_keypoint):
            builder.declare(name, label.keypoints, label.edges, layout=label.layout)
    return objects


def _numbers(element: Element, *names: str) -> list[float]:
    return [parse_number(element.get(name), name) for name in names]


def _coordinates(element: Element) -> list[float]:
    pairs = [pair.split(",") for pair in element.get("points", "").strip("; ").split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise PoseletsError(f"the points {element.get('points', '')[:40]!r} are not x,y;x,y")
    return [parse_number(value, "a coordinate") for pair in pairs for value in pair]


def _state(element: Element) -> int:
    return (Visibility.OCCLUDED if is_true(element.get("occluded")) else Visibility.VISIBLE).value


def _shape(element: Element, label: str, size: Size, builder: DatasetBuilder) -> ParsedObject:
    attributes = dict[str, object]((e.get("name", ""), e.text or "") for e in element.findall("attribute"))
    found = ParsedObject(label, crowd=is_true(str(attributes.pop("is_crowd", ""))))
    found.difficult = is_true(str(attributes.pop("difficult", "")))
    if is_true(element.get("occluded")) and element.tag not in ("skeleton", "points"):
        attributes["occluded"] = True
    set_attributes(found, attributes)
    degrees = parse_number(element.get("rotation", "0"), "the rotation")
    if element.tag == "box":
        box = box_of_corners(*_numbers(element, *_CORNERS))
        if degrees % 180:
            found.mask = rotated_box(box, box.center, degrees)
        else:
            found.box = box
    elif element.tag == "polygon":
        found.mask = polygon(_coordinates(element))
    elif element.tag == "ellipse":
        found.mask = ellipse(_numbers(element, "cx", "cy"), _numbers(element, "rx", "ry"), degrees)
    elif element.tag == "mask":
        found.mask = _mask(element, size)
    elif element.tag == "points":
        values = _coordinates(element)
        rows = zip(numbered(len(values) // 2), values[::2], values[1::2], strict=True)
        found.points = {name: (x, y, _state(element)) for name, x, y in rows}
    else:
        for point in element.findall("points"):
            if not (name := point.get("label")) or name in found.points:
                raise PoseletsError(f"the keypoint {name!r} needs a label of its own")
            if any(each.text for each in point):
                builder.remark("Keypoints whose attributes were not read")
            if not is_true(point.get("outside")):
                found.points[name] = *_coordinates(point)[:2], _state(point)
    return found


def _mask(element: Element, size: Size) -> Rle:
    """CVAT's runs go along the rows of a patch, and start outside the mask."""
    left, top, width, height = map(int, _numbers(element, "left", "top", "width", "height"))
    runs = [int(parse_number(each, "a run length")) for each in element.get("rle", "").split(",")]
    fits = 0 < width <= size[0] + 1 and 0 < height <= size[1] + 1
    if not fits or min(runs) < 0 or sum(runs) != width * height:
        raise PoseletsError(f"the run lengths do not fill a patch of {width} × {height} pixels in the photo")
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return patch_mask(left, top, pixels, size[1], size[0])


def _pairs_text(values: tuple[float, ...]) -> str:
    texts = list(map(format_number, values))
    return ";".join(map(",".join, zip(texts[::2], texts[1::2], strict=True)))


def _written(instance: Instance, category: Category, group: int, taken: Container[str]) -> Iterator[Element]:
    common = {"source": "manual", "occluded": "0", "z_order": "0", "group_id": str(group)}
    corners = dict(zip(_CORNERS, map(format_number, instance.box.corners), strict=True))
    box = Element("box", {"label": definitions.region_label(category, "bbox", taken)} | common | corners)
    for name, text in definitions.attributes(instance).items():
        if name == "occluded":
            box.set(name, str(int(is_true(text))))
        else:
            SubElement(box, "attribute", name=name).text = text
    yield box
    if points := placed_points(instance, category.skeleton):
        skeleton = Element("skeleton", {"label": category.name} | common)
        for name in category.skeleton.names:
            x, y, state = points.get(name) or (*instance.box.center, Visibility.ABSENT)
            outside, occluded = (str(int(state == each)) for each in (Visibility.ABSENT, Visibility.OCCLUDED))
            fields = {"label": name, "source": "manual", "outside": outside, "occluded": occluded}
            SubElement(skeleton, "points", fields, points=_pairs_text((x, y)))
        yield skeleton
    common = {"label": definitions.region_label(category, "mask", taken)} | common
    if isinstance(instance.mask, Polygons):
        yield from (Element("polygon", common, points=_pairs_text(each)) for each in instance.mask.outlines)
    elif instance.mask:
        left, top, pixels = mask_patch(instance.mask)
        if pixels.size:
            changes = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
            runs = ", ".join(map(str, np.diff(changes, prepend=0, append=pixels.size)))
            height, width = pixels.shape
            patch = {"left": left, "top": top, "width": width, "height": height, "rle": runs}
            yield Element("mask", common | {key: str(value) for key, value in patch.items()})
