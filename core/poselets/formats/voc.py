"""PASCAL VOC boxes: a folder that holds Annotations, a split list in its ImageSets, or XML beside photos."""

import math
import re
from itertools import count, islice
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from defusedxml import ElementTree

from poselets.errors import PoseletsError
from poselets.images import PHOTO_SUFFIXES, holds_any
from poselets.labels import Box, Category, Dataset, Instance, Photo


class _Record(NamedTuple):
    name: str
    width: int
    height: int
    objects: list[tuple[str, Box, bool]]  # category, box, difficult


def recognises(path: Path) -> bool:
    if path.is_file():
        return _is_record(path) if path.suffix.lower() == ".xml" else _root_of_list(path) is not None
    return _records_folder(path) is not None


def read(path: Path, images: Path | None = None) -> Dataset:
    if root := _root_of_list(path):
        folder = root / "Annotations"
        files = [folder / f"{stem}.xml" for stem in _listed_stems(path, folder)]
    else:
        folder = _records_folder(path) or path.parent
        files = sorted(folder.glob("[!.]*.[xX][mM][lL]")) if path.is_dir() else [path]
    if images is None:
        apart = [folder.absolute().parent / name for name in ("JPEGImages", "images")]
        images = next(filter(Path.is_dir, apart), folder) if folder.name.lower() == "annotations" else folder
    records = [_read_record(file, images) for file in files]
    names = sorted({name for record in records for name, _, _ in record.objects})
    ids = {name: number for number, name in enumerate(names, 1)}
    declared, instance_ids = frozenset(ids.values()), count(1)
    photos = tuple(
        Photo(
            number,
            record.name,
            record.width,
            record.height,
            tuple(
                Instance(next(instance_ids), ids[name], box, difficult=hard)
                for name, box, hard in record.objects
            ),
            declared,
        )
        for number, record in enumerate(records, 1)
    )
    return Dataset(images, tuple(Category(ids[name], name) for name in names), photos)


def _is_record(file: Path) -> bool:
    with file.open("rb") as opened:
        head = opened.read(4096).replace(b"\0", b"")  # so that UTF-16 matches too
    return re.search(rb"<annotation[\s>].*<(filename|size|object)", head, re.DOTALL) is not None


def _records_folder(path: Path) -> Path | None:
    for folder in (path / "Annotations", path / "annotations", path):
        if any(map(_is_record, islice(filter(Path.is_file, folder.glob("[!.]*.[xX][mM][lL]")), 5))):
            return folder
    return None


def _root_of_list(path: Path) -> Path | None:
    if path.suffix.lower() != ".txt" or not path.is_file():
        return None
    return next((each for each in path.absolute().parents[:3] if (each / "Annotations").is_dir()), None)


def _listed_stems(path: Path, folder: Path) -> list[str]:
    try:
        lines = [line.strip() for line in path.read_text("utf-8-sig").splitlines() if line.strip()]
    except UnicodeDecodeError:
        raise PoseletsError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    # A category's list has a flag after each name, but a name may have spaces too.
    stems = (line if " " in line and (folder / f"{line}.xml").exists() else line.split()[0] for line in lines)
    return list(dict.fromkeys(stems))


def _read_record(file: Path, images: Path) -> _Record:
    try:
        root = ElementTree.parse(file).getroot()
        objects = [_read_object(element, number) for number, element in enumerate(root.findall("object"), 1)]
        width, height = (
            int(float(root.findtext(f"size/{side}", "").strip() or 0)) for side in ("width", "height")
        )
    except FileNotFoundError:
        raise PoseletsError(f"{file} is missing") from None
    except (ElementTree.ParseError, ValueError, LookupError, OverflowError) as error:
        raise PoseletsError(f"{file} is not a PASCAL VOC annotation: {error}") from None
    return _Record(_photo_name(file, root.findtext("filename", "").strip(), images), width, height, objects)


def _read_object(element: Any, number: int) -> tuple[str, Box, bool]:
    name, corners = element.findtext("name", "").strip(), []
    if not name:
        raise ValueError(f"object {number} has no name")
    for tag in ("xmin", "ymin", "xmax", "ymax"):
        text = element.findtext(f"bndbox/{tag}", "").strip()
        try:
            corners.append(float(text))
        except ValueError:
            corners.append(math.nan)
        if not math.isfinite(corners[-1]):
            raise ValueError(f"the {tag} of object {number} is {text!r}, not a number")
    (left, right), (top, bottom) = sorted(corners[::2]), sorted(corners[1::2])
    box = Box.from_corners(left - 1, top - 1, right, bottom)  # VOC counts from 1, both ends included
    return name, box, element.findtext("difficult", "").strip().lower() in ("1", "true")


def _photo_name(file: Path, stated: str, images: Path) -> str:
    """VOC pairs files by stem; the stated name goes stale when they are renamed."""
    stated = stated.replace("\\", "/")
    names = [stated] if PurePosixPath(stated).stem == file.stem else []
    names += [
        file.stem + case(suffix) for suffix in sorted(PHOTO_SUFFIXES) for case in (str.lower, str.upper)
    ]
    found = (name for name in (*names, stated) if holds_any(images, [name]))
    return next(found, stated or f"{file.stem}.jpg")
