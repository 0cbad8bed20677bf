"""The files of a YOLO set: the photos that its settings name, and the label file of each."""

import os
import re
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import PHOTO_SUFFIXES
from poselets.formats.common.folders import Folder, files_below, head_of, stem
from poselets.formats.common.manifest import ManifestPhoto
from poselets.formats.common.parsing import MAX_SET_BYTES, error_context, read_text
from poselets.formats.common.photo_search import photos_by_stem
from poselets.formats.common.splits import SPLITS, in_held_out_folder

_ROW = re.compile(rb"\d+([ \t]+-?([01]?\.\d+|[01]|\d(\.\d+)?e-\d+)){4}(\s|$)")


class LabelFile(NamedTuple):
    path: Path | None
    held_out: bool
    finished: bool = True  # a photo with no label file is background, unless its whole folder has none


class YoloFiles(NamedTuple):
    pairs: dict[str, LabelFile]  # by the photo's full path
    lone: int = 0  # label files without a photo
    absent_splits: int = 0


def has_rows(file: Path) -> bool:
    return bool(_ROW.match(head_of(file)))


def holds_rows(folder: Folder) -> bool:
    return any(map(has_rows, folder.files(".txt", most=5)))


def texts(value: Any, key: str) -> list[str]:
    """A setting that may be absent, one text or several."""
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str) for each in values):
        raise PoseletsError(f"{key} must be text or a list of texts")
    return [] if value in ("", "null", "~") else values


def paired(settings: dict[str, Any], folder: Path, exported: dict[str, ManifestPhoto]) -> YoloFiles:
    """The photos of the splits, and those of a manifest, whose sizes are known even where they are missing."""
    held_out: dict[str, bool] = {}
    splits = _splits(settings, folder)
    if ("train", None) in splits and not exported:
        return YoloFiles({})
    for split, place in ((split, place) for split, place in splits if place):
        for file in _photos_at(place):
            apart = split != "train" if split else in_held_out_folder(file.relative_to(place).as_posix())
            held_out.setdefault(os.path.normpath(file), apart)
    missing = {os.path.normpath(f"{folder}/{name}"): each.held_out for name, each in exported.items()}
    label_files, pairs = cache(_label_files), {}
    for photo in held_out | missing:
        parent, name = os.path.split(photo)
        listed = label_files(parent)
        labels = listed.get(stem(name)) or listed.get(stem(name).casefold())
        if labels or photo in held_out:
            apart = held_out[photo] if photo in held_out else missing[photo]
            pairs[photo] = LabelFile(labels, apart, bool(listed))
    every = {file for parent in set(map(os.path.dirname, pairs)) for file in label_files(parent).values()}
    absent = 0 if exported else sum(place is None for _, place in splits)
    return YoloFiles(pairs, _count_lone(every, pairs), absent)


def paired_by_stem(folder: Path, images: Path) -> YoloFiles:
    """The photos of another folder that have a label file, with or without the folder of its split."""
    labels = (Folder(folder).folder("labels") or Folder(folder)).path
    photos, pairs, names = photos_by_stem(images), dict[str, LabelFile](), files_below(labels, ".txt")
    for name in names:
        if photo := photos.get(stem(name)) or photos.get(stem(name).partition("/")[2]):
            pair = LabelFile(labels / name, in_held_out_folder(name))
            if pairs.setdefault(os.path.normpath(images.absolute() / photo), pair) != pair:
                raise PoseletsError(f"more than one label file fits {photo}")
    return YoloFiles(pairs, _count_lone([labels / name for name in names], pairs))


def _count_lone(label_files: Iterable[Path], pairs: dict[str, LabelFile]) -> int:
    used = {str(each.path) for each in pairs.values()}
    return sum(has_rows(file) for file in label_files if str(file) not in used)


def _splits(settings: dict[str, Any], folder: Path) -> list[tuple[str, Path | None]]:
    """Each folder or list of photos that the settings name, with its split; None if it cannot be found.

    If they name none, it is the folder of all the photos, with "" for its split.
    """
    stated = [Path(each.replace("\\", "/")) for each in texts(settings.get("path", ""), "path")]
    bases = [*(base / each for each in stated for base in (folder, folder.parent)), folder]
    entries = [(split, each) for split in SPLITS for each in texts(settings.get(split, ""), split)]
    if not entries:
        return [("", (Folder(folder).folder("images") or Folder(folder)).path)]
    found = []
    for split, entry in dict.fromkeys(entries):
        entry = entry.replace("\\", "/")
        tail = entry[max(entry.rfind("images"), 0) :]  # of a path on the machine that it was made on
        places = (base / each for each in (entry, entry.removeprefix("../"), tail) for base in bases)
        found.append((split, next(filter(os.path.exists, places), None)))
    return found


def _photos_at(place: Path) -> list[Path]:
    """Those in a folder, or those that a text file lists."""
    if place.is_dir():
        return [place / name for name in files_below(place, *PHOTO_SUFFIXES)]
    with error_context(place):
        lines = (line.strip().replace("\\", "/") for line in read_text(place, MAX_SET_BYTES).split("\n"))
    names = (
        line.removeprefix("data/") if not (place.parent / line).exists() else line for line in lines if line
    )
    return [place.parent / name for name in names]  # CVAT puts data/ before each


def _label_files(photo_folder: str) -> dict[str, Path]:
    """By stem: those under "labels" in place of the last "images", as for Ultralytics.

    Failing that, those beside the photos, or in a folder "labels" beside them, where predictions are saved.
    """
    parts, beside = Path(photo_folder).parts, Folder(Path(photo_folder))
    depths = [depth for depth, part in enumerate(parts) if part.lower() == "images"]
    found = []
    if depths and (labels := Folder(Path(*parts[: depths[-1]])).folder("labels")):
        found = Folder(labels.path.joinpath(*parts[depths[-1] + 1 :])).files(".txt")
    for place in (beside, beside.folder("labels")):
        if not found and place and any(map(has_rows, place.files(".txt"))):
            found = place.files(".txt")
    return {file.stem.casefold(): file for file in found} | {file.stem: file for file in found}
