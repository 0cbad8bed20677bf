"""PASCAL VOC boxes: a folder that holds Annotations, a split list in its ImageSets, or XML beside photos."""

import re
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement

import msgspec

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import holds_any
from poselets._utils.progress import tracked
from poselets.formats.common import xml_files
from poselets.formats.common.builder import DatasetBuilder, ParsedObject, box_of_corners
from poselets.formats.common.export_output import ExportOutput
from poselets.formats.common.fields import checked_size, extra_fields, pop_individual
from poselets.formats.common.folders import Folder, stem
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.parsing import (
    MAX_SET_BYTES,
    error_context,
    format_number,
    parse_number,
    read_text,
)
from poselets.formats.common.photo_search import photos_by_stem
from poselets.formats.common.splits import in_held_out_folder, split_folders
from poselets.formats.common.xml_files import DECLARATION, add_children, is_true, text_of, xml_text
from poselets.labels import Dataset, Instance

PHOTO_FOLDER = "JPEGImages/"
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_KNOWN = {"name", "pose", "truncated", "occluded", "difficult", "bndbox", "part", "attributes", "trackid"}
_RECORD = re.compile(rb"<annotation[\s>].*?<(filename|size|object)\b", re.DOTALL)


def claims(path: Path, head: bytes) -> Path | None:
    return path if _RECORD.search(head[:4096]) or _root_of_list(path) else None


def find(folder: Folder) -> list[Path]:
    in_splits = (xml_files.records_folder(each, claims) == each.path for each in split_folders(folder))
    return [folder.path] if xml_files.records_folder(folder, claims) or any(in_splits) else []


def read(path: Path, options: ReadOptions) -> Dataset:
    root = _root_of_list(path)
    records = xml_files.RecordFiles.at(root or path, claims, options.images, PHOTO_FOLDER)
    names = _listed(path, records.folder) if root else records.names
    builder, photos = DatasetBuilder(records.photos, records.export), photos_by_stem(records.photos)
    entries, labelled = [], dict[str, str]()
    for name in tracked(names, options.progress):
        with error_context(records.folder / name):
            record = xml_files.read_record(records.folder / name)
            if record.tag != "annotation":
                raise PoseletsError("is not a PASCAL VOC annotation")
            objects = [_object(each, n, builder) for n, each in enumerate(record.findall("object"), 1)]
            sides = (
                parse_number(text_of(record, f"size/{e}") or "0", f"the {e}") for e in ("width", "height")
            )
            photo = _photo_name(name, text_of(record, "filename"), photos, records.photos)
            if labelled.setdefault(photo, name) != name:
                raise PoseletsError(f"labels {photo}, as {labelled[photo]} does too")
            entries.append((photo, checked_size(*sides), objects))
        builder.remark("Photos whose segmentation masks were not read", is_true(record.findtext("segmented")))
        builder.remark(
            "Parts of objects, such as hands, that were not read", len(record.findall("object/part"))
        )
    for category in sorted({each.category for _, _, objects in entries for each in objects}):
        builder.declare(category)
    for photo, size, objects in entries:
        builder.add(photo, size, objects, held_out=in_held_out_folder(photo))
    return builder.dataset()


def write(dataset: Dataset, output: ExportOutput) -> None:
    names = {each.id: each.name for each in dataset.categories}
    for photo in output.each(dataset):
        record = add_children(Element("annotation"), folder="JPEGImages", filename=photo.name)
        add_children(SubElement(record, "size"), width=photo.width, height=photo.height, depth=3)
        add_children(record, segmented=0)
        record.extend(_element(each, names[each.category_id]) for each in photo.instances)
        output.put(f"Annotations/{stem(photo.name)}.xml", DECLARATION + xml_text(record))
    for part, photos in output.parts(dataset).items():
        output.put(f"ImageSets/Main/{part}.txt", "".join(f"{stem(photo.name)}\n" for photo in photos))
    labels = list(dict.fromkeys(["background", *names.values()]))
    # Datumaro's other label map holds any name.
    if any(re.search(r"[:\r\n]|^[#\s]", name) for name in labels):
        output.put("dataset_meta.json", msgspec.json.encode({"labels": labels}))
    else:
        output.put("labelmap.txt", "".join(f"{name}:::\n" for name in labels))


def _root_of_list(path: Path) -> Path | None:
    if path.suffix.lower() != ".txt" or not path.is_file():
        return None
    return next((each for each in path.absolute().parents[:3] if (each / "Annotations").is_dir()), None)


def _listed(path: Path, folder: Path) -> list[str]:
    with error_context(path):
        lines = filter(None, (line.strip() for line in read_text(path, MAX_SET_BYTES).split("\n")))
    # A category's list has a flag after each name, but a name may have spaces too.
    stems = (line if (folder / f"{line}.xml").exists() else re.sub(r"\s+-?[01]$", "", line) for line in lines)
    return [each.replace("\\", "/") + ".xml" for each in dict.fromkeys(stems)]


def _object(element: Element, place: int, builder: DatasetBuilder) -> ParsedObject:
    if not (name := builder.spelled(text_of(element, "name"))):
        raise PoseletsError(f"object {place} has no name")
    corners = [parse_number(element.findtext(f"bndbox/{e}"), f"the {e} of object {place}") for e in _CORNERS]
    left, top, right, bottom = corners
    left, right = (right, left) if left - 1 > right else (left, right)  # a box may be under a pixel wide
    top, bottom = (bottom, top) if top - 1 > bottom else (top, bottom)
    extra: dict[str, Any] = {tag: 1 for tag in ("truncated", "occluded") if is_true(element.findtext(tag))}
    if (pose := text_of(element, "pose")) not in ("", "Unspecified"):
        extra["pose"] = pose
    # VOC counts from 1, with both ends included.
    box = box_of_corners(left - 1, top - 1, right, bottom) if any(corners) else None
    attributes = {text_of(e, "name"): text_of(e, "value") for e in element.iterfind("attributes/attribute")}
    individual = pop_individual(attributes, {"track_id": text_of(element, "trackid")})  # ImageNet VID's
    for what in sorted({f"<{each.tag}>" for each in element if each.tag not in _KNOWN} | set(attributes)):
        builder.remark(f"Objects whose {what} was not read")
    difficult = is_true(element.findtext("difficult"))
    return ParsedObject(name, box, difficult=difficult, extra=extra, individual=individual)


def _element(instance: Instance, name: str) -> Element:
    extra, (left, top, right, bottom) = extra_fields(instance.extra), instance.box.corners
    element = add_children(Element("object"), name=name, pose=extra.get("pose", "Unspecified"))
    add_children(element, truncated=int(bool(extra.get("truncated"))), difficult=int(instance.difficult))
    if extra.get("occluded"):
        add_children(element, occluded=1)
    corners = map(format_number, (left + 1, top + 1, right, bottom))
    add_children(SubElement(element, "bndbox"), **dict(zip(_CORNERS, corners, strict=True)))
    if instance.individual:
        attribute = SubElement(SubElement(element, "attributes"), "attribute")
        add_children(attribute, name="individual", value=instance.individual)
    return element


def _photo_name(record: str, stated: str, photos: dict[str, str], root: Path) -> str:
    """VOC pairs files by stem; the stated name goes stale when they are renamed."""
    stated, own = stated.replace("\\", "/"), photos.get(stem(record))
    if own is None or own == stated:
        return stated or f"{stem(record)}.jpg"
    return stated if stem(stated) == stem(record) and holds_any(root, [stated]) else own
