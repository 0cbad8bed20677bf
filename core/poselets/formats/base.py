"""What every reader shares: limits, folder listings, text, numbers and progress."""

import math
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from poselets.errors import PoseletsError, UnreadablePhoto
from poselets.images import (
    EXPORT_MARK,
    MAX_PIXELS,
    PHOTO_SUFFIXES,
    find_files,
    holds_any,
    image_size,
    natural_order,
)
from poselets.labels import Dataset, Photo

MAX_SET_BYTES = 2 * 2**30  # a file with the labels of a whole set
MAX_RECORD_BYTES = 256 * 2**20  # a file for one photo, which labelme may embed in it
MAX_SETTINGS_BYTES = 2**20  # YAML
MAX_KEYPOINTS = 1000  # of one category
MAX_COORDINATE = 1e9

Progress = Callable[[int, int], object]  # given the steps done and their total; it cancels by raising
Size = tuple[int, int]  # width and height; 0 where unknown
Item = TypeVar("Item")

_HEAD_BYTES = 65536
_BOM = b"\xef\xbb\xbf"
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')


def silent(done: int, total: int) -> None:
    """Progress that nobody watches."""


class Reading(Struct, frozen=True):
    """What a reader is given besides the path."""

    images: Path | None = None
    progress: Progress = silent
    into: Dataset | None = None  # the data set that results refer to


class Listing:
    """A folder's visible entries, listed once however many formats ask."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._children: dict[str, Listing] = {}

    @cached_property
    def _entries(self) -> dict[str, list[str]]:
        """Names by lower-case suffix, with folders under "/"."""
        found: dict[str, list[str]] = {}
        try:
            with os.scandir(self.path) as entries:
                for entry in entries:
                    if not (name := entry.name).startswith("."):
                        kind = "/" if entry.is_dir() else name[name.rfind(".") :].lower()
                        found.setdefault(kind, []).append(name)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            pass
        return found

    def files(self, *suffixes: str, most: int | None = None) -> list[Path]:
        names = sorted(name for suffix in suffixes for name in self._entries.get(suffix, ()))
        return [self.path / name for name in names[:most]]

    def folders(self, most: int | None = None) -> list["Listing"]:
        """The sub-folders, less our own exports."""
        names = sorted(self._entries.get("/", ()))[:most]
        return [self._child(name) for name in names if not os.path.lexists(self.path / name / EXPORT_MARK)]

    def folder(self, name: str) -> "Listing | None":
        """The sub-folder of that lower-case name, in any letter case."""
        return next((self._child(each) for each in self._entries.get("/", ()) if each.lower() == name), None)

    def _child(self, name: str) -> "Listing":
        return self._children.setdefault(name, Listing(self.path / name))


def files_below(folder: Path, *suffixes: str) -> list[str]:
    """Relative POSIX paths of the visible files with these lower-case suffixes, in natural order."""
    names = find_files(folder, suffixes)
    return [names[index] for index in natural_order(names)]


def stem(name: str) -> str:
    """A relative path without its suffix."""
    return os.path.splitext(name)[0]  # noqa: PTH122 (several times quicker than pathlib)


def photos_by_stem(folder: Path) -> dict[str, str]:
    return {stem(name): name for name in files_below(folder, *PHOTO_SUFFIXES)}


def head_of(path: Path) -> bytes:
    """The start of a file, to recognise it by. Without zero bytes, UTF-16 looks like ASCII."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return (
            file.read(_HEAD_BYTES).replace(b"\0", b"").replace(b"\r", b"\n").lstrip(_BOM + b"\xff\xfe \t\r\n")
        )


def is_json_object(path: Path, head: bytes) -> bool:
    """Or is meant to be one, so that its reader can say what is wrong."""
    return head.startswith(b"{") or (path.suffix.lower() == ".json" and not head.startswith(b"["))


def tracked(items: Sequence[Item], progress: Progress) -> Iterator[Item]:
    for done, item in enumerate(items):
        if not done % 64:
            progress(done, len(items))
        yield item


def part_of(progress: Progress, part: int, parts: int) -> Progress:
    """The progress of one of several equal steps."""
    return lambda done, total: progress(part * total + done, parts * total)


@contextmanager
def naming(place: object) -> Iterator[None]:
    """Puts the file or record in front of the message of an error in the block."""
    try:
        yield
    except (PoseletsError, msgspec.DecodeError) as error:
        raise PoseletsError(f"{place}: {error}".replace("\n", " ")) from None
    except UnicodeDecodeError:
        raise PoseletsError(f"{place}: is not UTF-8 text; save it as UTF-8") from None
    except RecursionError:
        raise PoseletsError(f"{place}: is nested too deeply") from None
    except MemoryError:
        raise PoseletsError(f"{place}: does not fit in memory") from None
    except FileNotFoundError:
        raise PoseletsError(f"{place} is missing") from None


def check_file(path: Path, limit: int) -> int:
    """The file's size in bytes, if that is within the limit."""
    size = path.stat().st_size
    if not path.is_file():
        raise PoseletsError("is not a file")
    if size > limit:
        raise PoseletsError(f"is larger than the limit of {limit // 2**20:,} MB")
    return size


def check_text(path: Path, limit: int) -> None:
    check_file(path, limit)
    with path.open("rb") as file:
        if b"\0" in file.read(4096):
            raise PoseletsError("is not UTF-8 text; save it as UTF-8")


def read_text(path: Path, limit: int) -> str:
    check_text(path, limit)
    text = path.read_text("utf-8-sig")
    if "\0" in text:
        raise PoseletsError("has zero bytes in it, so it is damaged or is not text")
    return text


def read_json(path: Path, kind: Any, limit: int) -> Any:
    """NaN is not JSON, but Python writes it for points that are absent; it is read as null."""
    check_text(path, limit)
    content = path.read_bytes().removeprefix(_BOM)
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.DecodeError:
        if b"NaN" not in content and b"Infinity" not in content:
            raise
    content = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", content)
    return msgspec.json.decode(content, type=kind, strict=False)


def read_yaml(path: Path) -> dict[str, Any]:
    """Lists, maps and text only: no tag is obeyed, and a keypoint called "no" stays a name."""
    import yaml

    try:
        found = yaml.load(read_text(path, MAX_SETTINGS_BYTES), yaml.BaseLoader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise PoseletsError(f"is not YAML: {cause}" + (f" in line {mark.line + 1}" if mark else "")) from None
    if not isinstance(found, dict):
        raise PoseletsError("does not hold named settings")
    return found


def yaml_text(settings: dict[str, Any]) -> str:
    import yaml

    return yaml.safe_dump(settings, allow_unicode=True, sort_keys=False, default_flow_style=None, width=110)


def number(text: str | None, what: str) -> float:
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_COORDINATE:
        raise PoseletsError(f"{what} is {(text or '').strip()[:40]!r}, not a number")
    return value


def decimal(value: float) -> str:
    """A coordinate as short text, without the noise of floating-point sums."""
    return f"{value:.6f}".rstrip("0").rstrip(".")


def checked_size(width: float, height: float) -> Size:
    if min(width, height) < 0 or width * height > MAX_PIXELS:
        raise PoseletsError(
            f"a photo of {width:.0f} × {height:.0f} pixels is outside the limit of {MAX_PIXELS // 10**6} megapixels"
        )
    return (int(width), int(height)) if width >= 1 and height >= 1 else (0, 0)


def check_keypoint_count(count: int) -> None:
    if count > MAX_KEYPOINTS:
        raise PoseletsError(f"a category has more than the limit of {MAX_KEYPOINTS:,} keypoints")


@cache
def numbered(count: int) -> tuple[str, ...]:
    """Names for keypoints that have none."""
    check_keypoint_count(count)
    return tuple(f"point_{each}" for each in range(1, count + 1))


def extra_text(fields: dict[str, Any]) -> str:
    return msgspec.json.encode(fields).decode() if fields else ""


def extra_fields(text: str, kind: Any = Any) -> dict[str, Any]:
    return msgspec.json.decode(text, type=dict[str, kind]) if text else {}


def photo_folder(file: Path, names: Sequence[str], stated: str | None = None) -> Path:
    """The usual place that holds a file's photos, such as val2017 for annotations/instances_val2017.json."""
    here, split = file.resolve().parent, file.stem.rsplit("_", 1)[-1]
    places = [base / sub for base in (here, here.parent) for sub in ("", "images", split, f"images/{split}")]
    if stated is not None:
        places.insert(0, Path(os.path.normpath(here / stated)))
    return next((place for place in places if holds_any(place, names)), here)


def sized(dataset: Dataset, photo: Photo) -> Photo:
    """The photo with its width and height, from its file if they are not yet known."""
    if not photo.width:
        with suppress(UnreadablePhoto):
            width, height = image_size(dataset.path(photo))
            return replace(photo, width=width, height=height)
    return photo
