"""Ultralytics YOLO: a YAML file that names folders of photos, and for each photo a text file of objects."""

import os
import re
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import natural_order
from poselets._utils.progress import tracked
from poselets.formats.common.builder import DatasetBuilder, ParsedObject, placed_points
from poselets.formats.common.export_output import ExportOutput
from poselets.formats.common.fields import check_keypoint_count, numbered
from poselets.formats.common.folders import Folder, claimed, stem
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.manifest import read_manifest
from poselets.formats.common.parsing import (
    MAX_RECORD_BYTES,
    error_context,
    parse_number,
    read_text,
    read_yaml,
    yaml_text,
)
from poselets.formats.common.splits import split_folders
from poselets.formats.yolo.files import holds_rows, paired, paired_by_stem, texts
from poselets.formats.yolo.rows import Row, RowLayout, infer_layout, parse_row, stated_layout
from poselets.labels import Dataset, Photo, Skeleton
from poselets.media.images import Size, image_size

PHOTO_FOLDER = "images/"
MAX_CLASSES = 100_000
_YAML = (".yaml", ".yml")
_SETTINGS = re.compile(rb"^[\"']?(kpt_shape|names|has_visible|nc|task|train)[\"']?\s*:", re.MULTILINE)
_SAMPLED = 100  # files, and rows of them, that decide the layout


class _Schema(NamedTuple):
    """What the rows of the label files mean."""

    classes: dict[int, str]  # empty if no file names them
    keypoints: dict[int, tuple[str, ...]]
    layout: RowLayout

    def names(self, index: int) -> tuple[str, ...]:
        return self.keypoints.get(index) or numbered(self.layout.keypoints)


def claims(path: Path, head: bytes) -> Path | None:
    if path.suffix.lower() not in _YAML:
        return None
    keys = set(_SETTINGS.findall(head))  # nc, task and train are also in the settings of models and runs
    usual = path.name == "data.yaml" and (keys or (path.parent / "labels").is_dir())
    return path if usual or keys - {b"nc", b"task", b"train"} or keys >= {b"nc", b"train"} else None


def find(folder: Folder) -> list[Path]:
    if files := claimed(folder.files(*_YAML, most=50), claims):
        return files
    labels = folder.folder("labels")
    splits = (each.folder("labels") or each for each in split_folders(folder))
    places = (labels, *labels.folders(3)) if labels else (folder, *splits)
    return [folder.path] if any(map(holds_rows, places)) else []


def read(path: Path, options: ReadOptions) -> Dataset:
    folder = Path(os.path.normpath(path.absolute() if path.is_dir() else path.absolute().parent))
    manifest = read_manifest(folder)
    with error_context(path):
        settings = {} if path.is_dir() else read_yaml(path)
        images = None if manifest.photos else options.images
        files = paired_by_stem(folder, images) if images else paired(settings, folder, manifest.photos)
        if not files.pairs:
            raise PoseletsError("its photos cannot be found; name the folder that holds them", "images")
        label_files = [each.path for each in files.pairs.values() if each.path]
        if not settings.get("names"):
            settings["names"] = _listed_classes(folder, label_files) or _numbered_classes(settings)
        schema = _schema(settings, label_files)
        root = os.path.commonpath(list(set(map(os.path.dirname, files.pairs))))
        builder = DatasetBuilder(Path(root), folder, manifest)
        exported = {each.name: set(each.skeleton.names) for each in manifest.categories}
        for index, name in schema.classes.items():
            names = schema.names(index)  # in an export of ours, these lack the keypoints of an unused class
            pairs = _pairs(settings, names) if exported.get(name, set()) <= set(names) else None
            builder.declare(name, names, mirror_pairs=pairs)
    for file, (labels, held_out, finished) in tracked(list(files.pairs.items()), options.progress):
        name = file[len(root) :].lstrip(os.sep).replace(os.sep, "/")
        size, objects = builder.size(name), []
        if labels:
            with error_context(labels):
                if lines := _lines(labels):
                    size = size if all(size) else image_size(file)  # raises, saying what is wrong
                objects = _objects(lines, schema, size)
        for each in objects if not schema.classes else ():
            builder.declare(each.category, schema.names(0))
        builder.add(name, size, objects, finished=finished, held_out=held_out)
    builder.remark("Label files without a photo, which were not read", files.lone)
    builder.remark("Splits whose photos cannot be found, which were not read", files.absent_splits)
    builder.remark("Photos for which no label file was found", 0 if label_files else len(files.pairs))
    dataset = builder.dataset()
    if assumed := schema.layout.assumed:
        dataset = replace(dataset, remarks=(*dataset.remarks, f"Judging by the numbers, {assumed}"))
    if any(photo.proposals for photo in dataset.photos):  # that a model found nothing makes no photo empty
        photos = (each if each.instances else replace(each, complete=frozenset()) for each in dataset.photos)
        dataset = replace(dataset, photos=tuple(photos))
    if schema.classes:
        return dataset
    order = natural_order([each.name for each in dataset.categories])  # an export numbers them in this order
    return replace(dataset, categories=tuple(dataset.categories[each] for each in order))


def place(photo: Photo, split: bool) -> str:
    """Ultralytics finds labels by swapping the last folder called images, so there must be only one."""
    name = re.sub(r"(?<![^/])images/", "images_/", photo.name.removeprefix("images/"))
    return f"{'val' if photo.held_out else 'train'}/{name}"


def write(dataset: Dataset, output: ExportOutput) -> None:
    """One list of keypoints serves all classes, so it has the names of all that have objects."""
    used = {each.category_id for photo in dataset.photos for each in photo.instances}
    skeletons = [each.skeleton for each in dataset.categories if each.id in used or not used]
    names = list(dict.fromkeys(name for each in skeletons for name in each.names))
    classes = {each.id: (index, each.skeleton) for index, each in enumerate(dataset.categories)}
    for photo in output.each(dataset):
        lines, width, height = [], photo.width, photo.height
        for instance in photo.instances:
            (index, skeleton), (x, y) = classes[instance.category_id], instance.box.center
            box = x / width, y / height, instance.box.width / width, instance.box.height / height
            cells = [str(index), *(f"{value:.8f}" for value in box)]
            for point in map(placed_points(instance, skeleton).get, names):
                scaled = point and f"{point[0] / width:.8f} {point[1] / height:.8f} {point[2]:.0f}"
                cells.append(scaled or "0 0 0")
            lines.append(" ".join(cells) + "\n")
        output.put(f"labels/{stem(photo.name)}.txt", "".join(lines))
    parts = sorted({photo.name.partition("/")[0] for photo in dataset.photos})
    settings: dict[str, Any] = {
        "train": f"images/{parts[0]}",
        "val": f"images/{parts[-1]}",  # Ultralytics insists on one
        "names": {index: each.name for index, each in enumerate(dataset.categories)},
    }
    if names:
        settings |= {"kpt_shape": [len(names), 3], "flip_idx": _flip_order(names, skeletons)}
        settings["kpt_names"] = {index: list(names) for index in range(len(classes))}
    output.put("data.yaml", yaml_text(settings))


def _flip_order(names: list[str], skeletons: list[Skeleton]) -> list[int]:
    order = list(range(len(names)))
    for skeleton in skeletons:
        for pair in skeleton.mirror_pairs:
            a, b = (names.index(skeleton.names[each]) for each in pair)
            if (order[a], order[b]) == (a, b):
                order[a], order[b] = b, a
    return order


def _by_class(value: Any, key: str) -> dict[int, Any]:
    if not isinstance(value, dict):
        return dict(enumerate(value if isinstance(value, list) else texts(value, key)))
    by_number = {int(parse_number(str(index), f"a class in {key}")): each for index, each in value.items()}
    return dict(sorted(by_number.items()))


def _listed_classes(folder: Path, label_files: list[Path]) -> list[str]:
    """labelImg and Label Studio name the classes in a text file, one a line."""
    for file in (each / "classes.txt" for each in (folder, *(each.parent for each in label_files[:1]))):
        if file.is_file() and file not in label_files:
            with error_context(file):
                return [line.strip() for line in read_text(file, MAX_RECORD_BYTES).rstrip().splitlines()]
    return []


def _numbered_classes(settings: dict[str, Any]) -> list[str]:
    count = sum(int(parse_number(each, "nc")) for each in texts(settings.get("nc", ""), "nc"))
    if count > MAX_CLASSES:
        raise PoseletsError(f"nc is more than the limit of {MAX_CLASSES:,} classes")
    return [f"class_{index}" for index in range(count)]


def _lines(file: Path) -> list[tuple[int, Row]]:
    lines = enumerate(read_text(file, MAX_RECORD_BYTES).split("\n"), 1)
    return [(place, line.split()) for place, line in lines if line.strip()]


def _schema(settings: dict[str, Any], labels: list[Path]) -> _Schema:
    named, shape = settings.get("kpt_names", {}), texts(settings.get("kpt_shape", ""), "kpt_shape")
    classes = _by_class(settings.get("names", ""), "names")
    if isinstance(own := settings.get("classes"), dict):  # X-AnyLabeling's list of classes
        classes, named = dict(enumerate(own)), dict(enumerate(own.values()))
        dims = "2" if settings.get("has_visible") in ("false", "False") else "3"
        shape = [str(max(map(len, own.values()), default=0)), dims]
    elif isinstance(named, list) and all(isinstance(each, str) for each in named):
        named = dict.fromkeys(classes, named)
    elif isinstance(named, dict):  # by the number or the name of a class
        numbers = {name: index for index, name in classes.items() if isinstance(name, str)}
        named = {key if key.isdigit() else numbers.get(key, key): each for key, each in named.items()}
    if not all(isinstance(each, str) and each for each in classes.values()):
        raise PoseletsError("names must give each class a name")
    if shape and (len(shape) != 2 or shape[1] not in ("2", "3") or not shape[0].isdecimal()):
        raise PoseletsError("kpt_shape must be the number of keypoints, and 2 or 3")
    count, per_point = (int(parse_number(each, "kpt_shape")) for each in shape or ("0", "3"))
    sample, has_no_poses = _sample(labels), settings.get("task") in ("segment", "obb", "detect")
    layout = stated_layout(sample, count, per_point) if count else infer_layout(sample, has_no_poses)
    check_keypoint_count(count := layout.keypoints)
    keypoints = {}
    for index, names in _by_class(named, "kpt_names").items():
        if len(names) > count:
            raise PoseletsError(f"kpt_names has {len(names)} names for class {index}, but rows have {count}")
        keypoints[index] = tuple(texts(names, "kpt_names"))
    return _Schema(classes, keypoints, layout)


def _sample(labels: list[Path]) -> list[Row]:
    """Rows that are longer than a box, from files spread through the set."""
    rows = []
    for file in labels[:: max(len(labels) // _SAMPLED, 1)]:
        with error_context(file):
            for line, row in islice((each for each in _lines(file) if len(each[1]) > 5), _SAMPLED // 10):
                with error_context(f"line {line}"):
                    for cell in row:
                        parse_number(cell, "a value")
                rows.append(row)
    return rows[:: max(len(rows) // _SAMPLED, 1)]


def _pairs(settings: dict[str, Any], names: tuple[str, ...]) -> list[tuple[str, str]] | None:
    order = [int(parse_number(each, "flip_idx")) for each in texts(settings.get("flip_idx", ""), "flip_idx")]
    if not order:
        return None
    if len(order) < len(names) or any(not 0 <= b < len(order) or order[b] != a for a, b in enumerate(order)):
        raise PoseletsError(f"flip_idx must give each of the {len(names)} keypoints its mirror twin, from 0")
    return [(names[a], names[b]) for a, b in enumerate(order) if a < b < len(names)]


def _objects(lines: list[tuple[int, Row]], schema: _Schema, size: Size) -> list[ParsedObject]:
    """A file holds labels or predictions, so a row that differs from the rest is damaged."""
    objects, layout = [], schema.layout
    for line, row in lines:
        with error_context(f"line {line}"):
            index = int(stated := parse_number(row[0], "the class"))
            if index != stated or index < 0 or (schema.classes and index not in schema.classes):
                raise PoseletsError(f"the class {row[0]} is not among the names")
            category = schema.classes.get(index, f"class_{index}")
            objects.append(parse_row(row, layout, category, schema.names(index), size))
            if (objects[-1].score is None) != (objects[0].score is None):
                odd, other = (line, lines[0][0]) if objects[0].score is None else (lines[0][0], line)
                raise PoseletsError(
                    f"line {odd} has a confidence or track id, but line {other} has none;"
                    " a file holds either labels or predictions"
                )
    return objects
