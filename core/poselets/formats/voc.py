"""PASCAL VOC boxes: a folder that holds Annotations, or a split list in its ImageSets."""

from itertools import count
from pathlib import Path
from typing import NamedTuple

from defusedxml import DefusedXmlException, ElementTree

from poselets.errors import PoseletsError
from poselets.labels import Box, Category, Dataset, Instance, Photo


class _Record(NamedTuple):
    name: str
    width: int
    height: int
    objects: list[tuple[str, Box, bool]]  # category, box, difficult


def recognises(path: Path) -> bool:
    return (path.suffix.lower() == ".txt" and _root(path) is not None) or _has_annotations(path)


def read(path: Path, images: Path | None = None) -> Dataset:
    root = _root(path) or path
    if path.is_dir():
        files = sorted((root / "Annotations").glob("*.xml"))
    else:
        lines = path.read_text("utf-8-sig").splitlines()
        files = [root / "Annotations" / f"{line.split()[0]}.xml" for line in lines if line.strip()]
    records = [_read_record(file) for file in files]
    names = sorted({name for record in records for name, _, _ in record.objects})
    ids = {name: number for number, name in enumerate(names, 1)}
    instance_ids = count(1)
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
            frozenset(ids.values()),
        )
        for number, record in enumerate(records, 1)
    )
    return Dataset(images or root / "JPEGImages", tuple(Category(ids[name], name) for name in names), photos)


def _has_annotations(folder: Path) -> bool:
    return any((folder / "Annotations").glob("*.xml"))


def _root(path: Path) -> Path | None:
    return next(
        (folder for folder in path.absolute().parents[:3] if path.is_file() and _has_annotations(folder)),
        None,
    )


def _read_record(file: Path) -> _Record:
    try:
        root = ElementTree.parse(file).getroot()
        objects = []
        for element in root.findall("object"):
            left, top, right, bottom = (
                float(element.findtext(f"bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax")
            )
            box = Box.from_corners(left - 1, top - 1, right, bottom)  # VOC counts from 1, both ends included
            objects.append(
                (element.findtext("name", "").strip(), box, element.findtext("difficult", "").strip() == "1")
            )
        width, height = (int(float(root.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
    except FileNotFoundError:
        raise PoseletsError(f"{file} is missing") from None
    except (ElementTree.ParseError, DefusedXmlException, ValueError) as error:
        raise PoseletsError(f"{file} is not a PASCAL VOC annotation: {error}") from None
    return _Record((root.findtext("filename") or f"{file.stem}.jpg").strip(), width, height, objects)
