"""Ultralytics YOLO: a YAML file that names folders of photos, and for each photo a text file of objects."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from poselets.errors import PoseletsError
from poselets.formats.base import Reading, check_keypoint_count, numbered
from poselets.formats.collector import Collector, Found, placed_points
from poselets.formats.listing import Listing, head_of, stem
from poselets.formats.manifest import read_manifest
from poselets.formats.output import Output
from poselets.formats.text import (
    MAX_RECORD_BYTES,
    naming,
    number,
    read_text,
    read_yaml,
    yaml_text,
)
from poselets.formats.yolo_files import holds_rows, paired, paired_by_stem, texts
from poselets.images import Size, image_size
from poselets.labels import Box, Dataset, Photo, Polygons, Skeleton, Visibility
from poselets.paths import natural_order
from poselets.progress import tracked

PHOTO_FOLDER = "images/"
_YAML = (".yaml", ".yml")
_SETTINGS = re.compile(rb"^[\"']?(kpt_shape|names|has_visible)[\"']?\s*:", re.MULTILINE)
_FARTHEST = 10  # photo sizes; a row with more is in pixels


class _Rows(NamedTuple):
    """What the rows of the label files mean."""

    classes: dict[int, str]  # empty if no file names them
    keypoints: dict[int, tuple[str, ...]]
    points: int  # in a row
    dims: int  # numbers for each
    stated: bool  # by a kpt_shape, and not guessed from the first row

    def names(self, index: int) -> tuple[str, ...]:
        return self.keypoints.get(index) or numbered(self.points)


def claims(path: Path, head: bytes) -> Path | None:
    usual = path.name == "data.yaml" and (path.parent / "labels").is_dir()
    return path if usual or (path.suffix.lower() in _YAML and _SETTINGS.search(head)) else None


def find(folder: Listing) -> list[Path]:
    if files := [each for each in folder.files(*_YAML, most=50) if claims(each, head_of(each))]:
        return files
    labels = folder.folder("labels")
    places = (labels, *labels.folders(3)) if labels else (folder,)
    return [folder.path] if any(map(holds_rows, places)) else []


def read(path: Path, reading: Reading) -> Dataset:
    folder = Path(os.path.normpath(path.absolute() if path.is_dir() else path.absolute().parent))
    manifest = read_manifest(folder)
    with naming(path):
        settings = {} if path.is_dir() else read_yaml(path)
        files = (
            paired_by_stem(folder, reading.images)
            if reading.images and not manifest.photos
            else paired(settings, folder, manifest.photos)
        )
        if not files.pairs:
            raise PoseletsError("its photos cannot be found; give --images, the folder that holds them")
        label_files = [each.labels for each in files.pairs.values() if each.labels]
        if "names" not in settings:
            settings["names"] = _listed_classes(folder, label_files)
        rows = _meaning(settings, label_files)
        root = os.path.commonpath(list(set(map(os.path.dirname, files.pairs))))
        collector = Collector(Path(root), folder, manifest)
        for index, name in rows.classes.items():
            collector.declare(name, rows.names(index), mirror_pairs=_pairs(settings, rows.names(index)))
    for file, (labels, held_out, finished) in tracked(list(files.pairs.items()), reading.progress):
        name = file[len(root) :].lstrip(os.sep).replace(os.sep, "/")
        size, objects = collector.size(name), []
        if labels:
            with naming(labels):
                if lines := _lines(labels):
                    size = size if all(size) else image_size(file)  # raises, saying what is wrong
                objects = [_object(line, cells, rows, size) for line, cells in lines]
        for each in objects if not rows.classes else ():
            collector.declare(each.category, rows.names(0))
        collector.add(name, size, objects, finished=finished, held_out=held_out)
    collector.remark("Label files without a photo, which were not read", files.lone)
    collector.remark("Splits whose photos cannot be found, which were not read", files.absent_splits)
    collector.remark("Photos for which no label file was found", 0 if label_files else len(files.pairs))
    dataset = collector.dataset()
    if rows.classes:
        return dataset
    order = natural_order([each.name for each in dataset.categories])  # an export numbers them in this order
    return replace(dataset, categories=tuple(dataset.categories[each] for each in order))


def place(photo: Photo, split: bool) -> str:
    """Ultralytics finds labels by swapping the last folder called images, so there must be only one."""
    name = re.sub(r"(?<![^/])images/", "images_/", photo.name.removeprefix("images/"))
    return f"{'val' if photo.held_out else 'train'}/{name}"


def write(dataset: Dataset, output: Output) -> None:
    """One list of keypoints serves all classes, so it has the names of all."""
    skeletons = [each.skeleton for each in dataset.categories]
    names = list(dict.fromkeys(name for each in skeletons for name in each.names))
    classes = {each.id: (index, each.skeleton) for index, each in enumerate(dataset.categories)}
    for photo in output.each(dataset):
        lines, width, height = [], photo.width, photo.height
        for instance in photo.instances:
            (index, skeleton), (x, y) = classes[instance.category_id], instance.box.center
            box = x / width, y / height, instance.box.width / width, instance.box.height / height
            cells = [str(index), *(f"{value:.8f}" for value in box)]
            for point in map(placed_points(instance, skeleton).get, names):
                cells.append(
                    f"{point[0] / width:.8f} {point[1] / height:.8f} {point[2]:.0f}" if point else "0 0 0"
                )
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
        settings["kpt_names"] = {index: list(names) for index in range(len(skeletons))}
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
    return dict(
        sorted({int(number(str(index), f"a class in {key}")): each for index, each in value.items()}.items())
    )


def _listed_classes(folder: Path, label_files: list[Path]) -> list[str]:
    """labelImg and Label Studio name the classes in a text file, one a line."""
    for file in (each / "classes.txt" for each in (folder, *(each.parent for each in label_files[:1]))):
        if file.is_file() and file not in label_files:
            with naming(file):
                return [line.strip() for line in read_text(file, MAX_RECORD_BYTES).rstrip().splitlines()]
    return []


def _lines(file: Path) -> list[tuple[int, list[str]]]:
    lines = enumerate(read_text(file, MAX_RECORD_BYTES).split("\n"), 1)
    return [(place, line.split()) for place, line in lines if line.strip()]


def _meaning(settings: dict[str, Any], labels: list[Path]) -> _Rows:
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
    count, per_point = (int(number(each, "kpt_shape")) for each in shape) if shape else _shape(labels)
    check_keypoint_count(count)
    keypoints = {}
    for index, names in _by_class(named, "kpt_names").items():
        if len(names) > count:
            raise PoseletsError(f"kpt_names has {len(names)} names for class {index}, but rows have {count}")
        keypoints[index] = tuple(texts(names, "kpt_names"))
    return _Rows(classes, keypoints, count, per_point, bool(shape))


def _shape(labels: list[Path]) -> tuple[int, int]:
    """Without kpt_shape, rows have keypoints if every third number is a visibility."""
    for file in labels:
        with naming(file):
            for _, cells in _lines(file)[:1]:
                if len(cells) % 3 == 2 and all(re.fullmatch(r"[012](\.0*)?", each) for each in cells[7::3]):
                    return (len(cells) - 5) // 3, 3
                return 0, 3
    return 0, 3


def _pairs(settings: dict[str, Any], names: tuple[str, ...]) -> list[tuple[str, str]] | None:
    order = [int(number(each, "flip_idx")) for each in texts(settings.get("flip_idx", ""), "flip_idx")]
    if not order:
        return None
    if len(order) < len(names) or any(not 0 <= b < len(order) or order[b] != a for a, b in enumerate(order)):
        raise PoseletsError(f"flip_idx must give each of the {len(names)} keypoints its mirror twin, from 0")
    return [(names[a], names[b]) for a, b in enumerate(order) if a < b < len(names)]


def _object(line: int, cells: list[str], rows: _Rows, size: Size) -> Found:
    """A row is a class and a box, then the keypoints; or, in a set without keypoints, a class and an outline."""
    with naming(f"line {line}"):
        try:
            values = np.array(cells, float)
        except ValueError:
            values = np.array([number(each, "a value") for each in cells])
        index, wanted = int(number(cells[0], "the class")), 5 + rows.points * rows.dims
        if index != values[0] or index < 0 or (rows.classes and index not in rows.classes):
            raise PoseletsError(f"the class {cells[0]} is not among the names")
        if not np.abs(values[1:]).max(initial=0) <= _FARTHEST:
            raise PoseletsError("coordinates must be fractions of the photo's size")
        found = Found(rows.classes.get(index, f"class_{index}"))
        if not rows.points and rows.classes and len(cells) > 5 and len(cells) % 2:
            found.mask = Polygons((tuple((values[1:].reshape(-1, 2) * size).round(3).ravel().tolist()),))
            return found
        if len(cells) not in (5, wanted):
            why = "the kpt_shape makes" if rows.stated else "with no kpt_shape in a data.yaml, a row has"
            raise PoseletsError(f"has {len(cells)} numbers, but {why} {wanted}")
        x, y, width, height = (values[1:5] * (*size, *size)).tolist()
        if min(width, height) < 0:
            raise PoseletsError("has a box of a negative size")
        found.box = Box(*(round(each, 3) + 0.0 for each in (x - width / 2, y - height / 2, width, height)))
        points = (values[5:].reshape(-1, rows.dims) * (*size, 1)[: rows.dims]).round(3).tolist()
        if rows.dims == 2:  # some tools mark a missing point by negative numbers, others by zeros
            points = [(x, y, Visibility.VISIBLE * (min(x, y) >= 0 and max(x, y) > 0)) for x, y in points]
        if odd := {point[2] for point in points} - {0, 1, 2}:
            raise PoseletsError(f"has a keypoint visibility of {min(odd):g}; it must be 0, 1 or 2")
        names = rows.names(index)
        if any(point[2] for point in points[len(names) :]):
            raise PoseletsError(f"places more keypoints than the {len(names)} that {found.category} has")
        found.points = {name: point for name, point in zip(names, points, strict=False) if point[2]}
        return found
