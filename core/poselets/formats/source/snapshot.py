"""Whether a source's files have changed, without reading them."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from poselets._utils.paths import EXPORT_MARK, PHOTO_SUFFIXES, suffix_of
from poselets.formats.locating import Located

_LABEL_SUFFIXES = frozenset({".json", ".xml", ".txt", ".csv", ".h5", ".slp", ".yaml", ".yml", ".names"})


class Snapshot(NamedTuple):
    digest: str  # of the photos' names, and of the label files' names, sizes and modification times
    newest: float  # the latest of those times


def take_snapshot(source: Located, root: Path) -> Snapshot:
    """Of the source's files. A YOLO configuration and a VOC list have their labels in other folders."""
    kind, path = source
    if kind.key == "yolo" and path.is_file():
        return _snapshot_of(path, next((p.parent for p in (root, *root.parents) if p.name == "images"), root))
    if kind.key == "voc" and path.suffix.lower() == ".txt":
        return _snapshot_of(path, *(each / "Annotations" for each in path.absolute().parents[:3]))
    return _snapshot_of(path)


def _snapshot_of(*paths: Path) -> Snapshot:
    """The state of these files and of those below these folders, without reading any."""
    entries, seen = [(each.name, each.stat()) for each in paths if each.is_file()], set()
    photos, folders = [], [("", str(each)) for each in paths if each.is_dir()]
    while folders:
        prefix, folder = folders.pop()
        if (real := os.path.realpath(folder)) in seen or (prefix and Path(folder, EXPORT_MARK).exists()):
            continue
        seen.add(real)
        with suppress(OSError), os.scandir(folder) as found:
            for entry in (each for each in found if not each.name.startswith(".")):
                suffix = suffix_of(entry.name)
                if suffix in PHOTO_SUFFIXES:
                    photos.append(prefix + entry.name)
                elif suffix in _LABEL_SUFFIXES and entry.is_file():
                    entries.append((prefix + entry.name, entry.stat()))
                elif suffix != ".models" and entry.is_dir():
                    folders.append((f"{prefix}{entry.name}/", entry.path))
    lines = photos + [f"{name} {each.st_size} {each.st_mtime_ns}" for name, each in entries]
    digest = hashlib.sha256(os.fsencode("\n".join(sorted(lines)))).hexdigest()
    return Snapshot(digest, max((each.st_mtime for _, each in entries), default=0))
