"""Ultralytics YOLO: a YAML file that names folders of photos, and for each photo a text file of objects."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from poselets.errors import PoseletsError
from poselets.formats.base import Reading, check_keypoint_count, numbered
from poselets.formats.collector import Collector, Found, placed_points
from poselets.formats.listing import Listing, files_below, head_of, photos_by_stem, stem
from poselets.formats.manifest import Entry, read_manifest
from poselets.formats.output import Output
from poselets.formats.text import (
    MAX_RECORD_BYTES,
    MAX_SET_BYTES,
    naming,
    number,
    read_text,
    read_yaml,
    yaml_text,
)
from poselets.images import Size, image_size
from poselets.labels import Box, Dataset, Photo, Polygons, Skeleton, Visibility
from poselets.paths import PHOTO_SUFFIXES
from poselets.progress import tracked

PHOTO_FOLDER = "images/"
_YAML = (".yaml", ".yml")
_SPLITS = ("train", "val", "test")
_SETTINGS = re.compile(rb"^[\"']?(kpt_shape|names|has_visible)[\"']?\s*:", re.MULTILINE)
_ROW = re.compile(rb"\d+([ \t]+-?([01]?\.\d+|[01]|\d(\.\d+)?e-\d+)){4}(\s|$)")
_FARTHEST = 10  # photo sizes; a row with more is in pixels

_Files = dict[str, tuple[Path, bool]]  # by a photo's full path: its label file, and whether it is held out


class _Rows(NamedTuple):
    """What the rows of the label files mean."""

    classes: dict[int, str]  # empty if no file names them
    keypoints: dict[int, tuple[str, ...]]
    points: int  # in a row
    dims: int  # numbers for each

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
    texts = (file for each in places for file in each.files(".txt", most=5))
    return [folder.path] if any(_ROW.match(head_of(each)) for each in texts) else []


def read(path: Path, reading: Reading) -> Dataset:
    folder = Path(os.path.normpath(path.absolute() if path.is_dir() else path.absolute().parent))
    manifest = read_manifest(folder)
    with naming(path):
        settings = {} if path.is_dir() else read_yaml(path)
        files = (
            _paired_by_stem(folder, reading.images)
            if reading.images and not manifest.photos
            else _paired(settings, folder, manifest.photos)
        )
        if not files:
            raise PoseletsError("its photos cannot be found; give --images, the folder that holds them")
        rows = _meaning(settings, [labels for labels, _ in files.values()])
        root = os.path.commonpath(list(set(map(os.path.dirname, files))))
        collector = Collector(Path(root), folder, manifest)
        for index, name in rows.classes.items():
            collector.declare(name, rows.names(index), mirror_pairs=_pairs(settings, rows.names(index)))
    unpaired = {
        each: set(Listing(each).files(".txt")) for each in {labels.parent for labels, _ in files.values()}
    }
    labelled = {
        each for each, found in unpaired.items() if found
    }  # a split with no label file is not background
    for file in tracked(list(files), reading.progress):
        name, (labels, held_out) = file[len(root) :].lstrip(os.sep).replace(os.sep, "/"), files[file]
        size, objects = collector.size(name), []
        if labels.exists():
            unpaired[labels.parent].discard(labels)
            with naming(labels):
                if lines := _lines(labels):
                    size = size if all(size) else image_size(file)  # raises, saying what is wrong
                objects = [_object(line, cells, rows, size) for line, cells in lines]
        for each in objects if not rows.classes else ():
            collector.declare(each.category, rows.names(0))
        collector.add(name, size, objects, finished=labels.parent in labelled, held_out=held_out)
    lone = [file for each in unpaired.values() for file in each if _ROW.match(head_of(file))]
    collector.remark("Label files without a photo, which were not read", len(lone))
    return collector.dataset()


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


def _texts(value: Any, key: str) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        raise PoseletsError(f"{key} must be text or a list of texts")
    return [] if value in ("", "null", "~") else values


def _by_class(value: Any, key: str) -> dict[int, Any]:
    if not isinstance(value, dict):
        return dict(enumerate(value if isinstance(value, list) else _texts(value, key)))
    return dict(
        sorted({int(number(str(index), f"a class in {key}")): each for index, each in value.items()}.items())
    )


def _paired(settings: dict[str, Any], folder: Path, exported: dict[str, Entry]) -> _Files:
    stated = [Path(each.replace("\\", "/")) for each in _texts(settings.get("path", ""), "path")]
    bases = [*(base / each for each in stated for base in (folder, folder.parent)), folder]
    entries = [(split, each) for split in _SPLITS for each in _texts(settings.get(split, ""), split)]
    held_out: dict[Path, bool] = {}
    for split, entry in dict.fromkeys(
        entries or [("train", "images" if (folder / "images").is_dir() else ".")]
    ):
        entry = entry.replace("\\", "/")
        tail = entry[max(entry.rfind("images"), 0) :]  # of a path on the machine that it was made on
        places = (base / each for each in (entry, entry.removeprefix("../"), tail) for base in bases)
        found = next(filter(os.path.exists, places), None)
        if found is None and split == "train" and not exported:
            return {}
        for file in _photos_at(found) if found else ():
            held_out.setdefault(file, split != "train")
    for name, each in exported.items():  # their sizes are known even where the photos are missing
        if folder / name not in held_out and _label_file(str(folder / name)).exists():
            held_out[folder / name] = each.held_out
    files: _Files = {}
    for photo, apart in held_out.items():
        files.setdefault(full := os.path.normpath(photo), (_label_file(full), apart))
    return files


def _paired_by_stem(folder: Path, images: Path) -> _Files:
    """The photos of another folder that have a label file, with or without the folder of its split."""
    labels = folder / "labels" if (folder / "labels").is_dir() else folder
    photos, files = photos_by_stem(images), _Files()
    for name in files_below(labels, ".txt"):
        split, _, rest = stem(name).partition("/")
        if photo := photos.get(stem(name)) or photos.get(rest):
            pair = labels / name, bool(rest) and split.startswith(_SPLITS[1:])
            if files.setdefault(os.path.normpath(images.absolute() / photo), pair) != pair:
                raise PoseletsError(f"more than one label file fits {photo}")
    return files


def _photos_at(place: Path) -> list[Path]:
    """Those in a folder, or those that a text file lists."""
    if place.is_dir():
        return [place / name for name in files_below(place, *PHOTO_SUFFIXES)]
    with naming(place):
        lines = (line.strip().replace("\\", "/") for line in read_text(place, MAX_SET_BYTES).split("\n"))
    names = (
        line.removeprefix("data/") if not (place.parent / line).exists() else line for line in lines if line
    )
    return [place.parent / name for name in names]  # CVAT puts data/ before each


def _label_file(photo: str) -> Path:
    swapped = f"{os.sep}labels{os.sep}".join(stem(photo).rsplit(f"{os.sep}images{os.sep}", 1))
    return Path(f"{swapped}.txt")


def _lines(file: Path) -> list[tuple[int, list[str]]]:
    lines = enumerate(read_text(file, MAX_RECORD_BYTES).split("\n"), 1)
    return [(place, line.split()) for place, line in lines if line.strip()]


def _meaning(settings: dict[str, Any], labels: list[Path]) -> _Rows:
    named, shape = settings.get("kpt_names", {}), _texts(settings.get("kpt_shape", ""), "kpt_shape")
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
        keypoints[index] = tuple(_texts(names, "kpt_names"))
    return _Rows(classes, keypoints, count, per_point)


def _shape(labels: list[Path]) -> tuple[int, int]:
    """Without kpt_shape, rows have keypoints if every third number is a visibility."""
    for file in filter(Path.exists, labels):
        with naming(file):
            for _, cells in _lines(file)[:1]:
                if len(cells) % 3 == 2 and all(re.fullmatch(r"[012](\.0*)?", each) for each in cells[7::3]):
                    return (len(cells) - 5) // 3, 3
                return 0, 3
    return 0, 3


def _pairs(settings: dict[str, Any], names: tuple[str, ...]) -> list[tuple[str, str]] | None:
    order = [int(number(each, "flip_idx")) for each in _texts(settings.get("flip_idx", ""), "flip_idx")]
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
            raise PoseletsError(
                f"has {len(cells)} numbers, but the kpt_shape of the data.yaml makes {wanted}"
            )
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
