"""CVAT for images 1.1: one XML file of label definitions and, for each photo, its shapes."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

import msgspec
import numpy as np

from poselets.errors import PoseletsError
from poselets.formats import cvat_labels
from poselets.formats.base import Reading, checked_size, numbered
from poselets.formats.collector import Collector, Found, box_of_corners, placed_points
from poselets.formats.listing import Listing, head_of, photo_folder
from poselets.formats.manifest import Manifest, checked, read_manifest
from poselets.formats.output import Output
from poselets.formats.shapes import Shape, ellipse, objects_of, polygon, turned_polygon
from poselets.formats.text import MAX_SET_BYTES, decimal, naming, number
from poselets.formats.xml_files import DECLARATION, elements, is_true, xml_text
from poselets.images import Size
from poselets.labels import Category, Dataset, Instance, Polygons, Rle, Visibility
from poselets.labels.masks import mask_patch, patch_mask
from poselets.progress import part_of, tracked

PHOTO_FOLDER = "images/"
_START = re.compile(rb"<annotations[\s>]")
_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_SHAPES = ("box", "polygon", "ellipse", "mask", "skeleton", "points")


def claims(path: Path, head: bytes) -> Path | None:
    return path if head.startswith(b"<") and _START.search(head[:4096]) else None


def find(folder: Listing) -> list[Path]:
    return [each for each in folder.files(".xml", most=20) if claims(each, head_of(each))]


def read(path: Path, reading: Reading) -> Dataset:
    """A folder is an export of ours, which may be split into two files."""
    files, exported = find(Listing(path)) if path.is_dir() else [path], path if path.is_dir() else path.parent
    ours = read_manifest(exported).format == "cvat"
    collector = Collector(exported / PHOTO_FOLDER, exported) if ours else Collector(exported, path)
    names: list[str] = []
    for done, file in enumerate(files):
        with naming(file):
            for element in elements(file, MAX_SET_BYTES, part_of(reading.progress, done, len(files))):
                if element.tag == "meta":
                    if not names and (own := element.findtext("poselet_studio")):
                        collector = Collector(
                            file.parent, file, checked(msgspec.json.decode(own, type=Manifest))
                        )
                    cvat_labels.declare(element, collector)
                elif element.tag == "track":
                    raise PoseletsError("holds video tracks; export it from CVAT as “CVAT for images 1.1”")
                elif element.tag == "image":
                    names.append(element.get("name", "").replace("\\", "/"))
                    with naming(f"image {len(names)} ({names[-1]})"):
                        _read_photo(element, names[-1], collector)
    if not ours:
        collector.root = photo_folder(path, names)
    return collector.dataset()


def write(dataset: Dataset, output: Output) -> None:
    labels = cvat_labels.definitions(dataset)
    meta = cvat_labels.meta(labels)
    if output.is_folder:
        output.put("labels.json", msgspec.json.format(msgspec.json.encode(labels)))
    else:
        SubElement(meta, "poselet_studio").text = msgspec.json.encode(output.manifest).decode()
    categories, parts = {each.id: each for each in dataset.categories}, output.parts(dataset)
    for done, (part, photos) in enumerate(parts.items()):
        with output.file(f"{part if output.split else 'annotations'}.xml").open(
            "w", encoding="utf-8"
        ) as file:
            file.write(f"{DECLARATION}<annotations>\n  <version>1.1</version>\n{xml_text(meta, 1)}")
            for frame, photo in enumerate(tracked(photos, part_of(output.progress, done, len(parts)))):
                size = {"width": str(photo.width), "height": str(photo.height)}
                image = Element("image", {"id": str(frame), "name": photo.name} | size)
                for group, each in enumerate(photo.instances, 1):
                    image.extend(list(_written(each, categories[each.category_id], group)))
                file.write(xml_text(image, 1))
            file.write("</annotations>\n")


def _read_photo(image: Element, name: str, collector: Collector) -> None:
    if not name:
        raise PoseletsError("has no name")
    size = checked_size(*(number(image.get(side, "0"), f"the {side}") for side in ("width", "height")))
    shapes: list[Shape] = []
    poses: dict[str, Found] = {}
    for place, element in enumerate(image, 1):
        label, group = element.get("label", ""), element.get("group_id", "0").strip().lstrip("0") or None
        if element.tag not in _SHAPES or not label:
            collector.remark(f"Shapes that were not read ({element.tag if label else 'no label'})")
            continue
        with naming(f"shape {place} ({element.tag})"):
            found = _shape(element, label, size)
        named_point = group and element.tag == "points" and len(found.points) == 1  # as before skeletons
        if named_point and label not in (pose := poses.setdefault(group or "", Found(""))).points:
            pose.points[label] = found.points["point_1"]
            continue
        shapes.append((group, found))
    collector.add(name, size, objects_of([*shapes, *poses.items()], size, "object"))


def _numbers(element: Element, *names: str) -> list[float]:
    return [number(element.get(name), name) for name in names]


def _coordinates(element: Element) -> list[float]:
    pairs = [pair.split(",") for pair in element.get("points", "").strip("; ").split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise PoseletsError(f"the points {element.get('points', '')[:40]!r} are not x,y;x,y")
    return [number(value, "a coordinate") for pair in pairs for value in pair]


def _state(element: Element) -> int:
    return (Visibility.OCCLUDED if is_true(element.get("occluded")) else Visibility.VISIBLE).value


def _shape(element: Element, label: str, size: Size) -> Found:
    attributes: dict[str, object] = {
        each.get("name", ""): each.text or "" for each in element.findall("attribute")
    }
    found = Found(label, crowd=is_true(str(attributes.pop("is_crowd", ""))))
    found.difficult = is_true(str(attributes.pop("difficult", "")))
    if is_true(element.get("occluded")) and element.tag not in ("skeleton", "points"):
        attributes["occluded"] = True
    if attributes := {name: value for name, value in attributes.items() if value != ""}:
        found.extra = {"attributes": attributes}
    degrees = number(element.get("rotation", "0"), "the rotation")
    if element.tag == "box":
        box = box_of_corners(*_numbers(element, *_CORNERS))
        if degrees % 180:
            offsets = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * box[2:] / 2
            found.mask = turned_polygon(box.center, offsets, degrees)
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
            if not is_true(point.get("outside")):
                found.points[name] = *_coordinates(point)[:2], _state(point)
    return found


def _mask(element: Element, size: Size) -> Rle:
    """CVAT's runs go along the rows of a patch, and start outside the mask."""
    left, top, width, height = map(int, _numbers(element, "left", "top", "width", "height"))
    runs = [int(number(each, "a run length")) for each in element.get("rle", "").split(",")]
    if (
        not (0 < width <= size[0] + 1 and 0 < height <= size[1] + 1)
        or min(runs) < 0
        or sum(runs) != width * height
    ):
        raise PoseletsError(f"the run lengths do not fill a patch of {width} × {height} pixels in the photo")
    pixels = np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)
    return patch_mask(left, top, pixels, size[1], size[0])


def _pairs_text(values: tuple[float, ...]) -> str:
    return ";".join(f"{decimal(x)},{decimal(y)}" for x, y in zip(values[::2], values[1::2], strict=True))


def _written(instance: Instance, category: Category, group: int) -> Iterator[Element]:
    common = {
        "label": category.name,
        "source": "manual",
        "occluded": "0",
        "z_order": "0",
        "group_id": str(group),
    }
    box = Element("box", common | dict(zip(_CORNERS, map(decimal, instance.box.corners), strict=True)))
    for name, text in cvat_labels.attributes(instance).items():
        if name == "occluded":
            box.set(name, str(int(is_true(text))))
        else:
            SubElement(box, "attribute", name=name).text = text
    yield box
    if points := placed_points(instance, category.skeleton):
        skeleton = Element("skeleton", common)
        for name in category.skeleton.names:
            x, y, state = points.get(name) or (*instance.box.center, Visibility.ABSENT)
            outside, occluded = (str(int(state == each)) for each in (Visibility.ABSENT, Visibility.OCCLUDED))
            fields = {"label": name, "source": "manual", "outside": outside, "occluded": occluded}
            SubElement(skeleton, "points", fields, points=f"{decimal(x)},{decimal(y)}")
        yield skeleton
    if isinstance(instance.mask, Polygons):
        yield from (Element("polygon", common, points=_pairs_text(each)) for each in instance.mask.outlines)
    elif instance.mask:
        left, top, pixels = mask_patch(instance.mask)
        if pixels.size:
            changes = np.flatnonzero(np.diff(pixels.ravel(), prepend=False))
            runs = ", ".join(map(str, np.diff(changes, prepend=0, append=pixels.size)))
            patch = {
                "left": left,
                "top": top,
                "width": pixels.shape[1],
                "height": pixels.shape[0],
                "rle": runs,
            }
            yield Element("mask", common | {key: str(value) for key, value in patch.items()})
