"""Text, JSON, YAML and numbers, read within limits and with errors that name the place."""

import codecs
import math
import re
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import msgspec

from poselets._utils.errors import PoseletsError

MAX_SET_BYTES = 2 * 2**30  # a file with the labels of a whole set
MAX_RECORD_BYTES = 256 * 2**20  # a file for one photo, which labelme may embed in it
MAX_SETTINGS_BYTES = 2**20  # YAML
MAX_COORDINATE = 1e9
Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
_STRING_OR_NAN = re.compile(r'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')


@contextmanager
def error_context(place: object) -> Iterator[None]:
    """Puts the file or record in front of the message of an error in the block."""
    try:
        yield
    except (PoseletsError, msgspec.DecodeError) as error:
        argument = error.argument if isinstance(error, PoseletsError) else ""
        raise PoseletsError(f"{place}: {error}".replace("\n", " "), argument) from None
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
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise PoseletsError("is not a file")
    if status.st_size > limit:
        raise PoseletsError(f"is larger than the limit of {limit // 2**20:,} MB")
    return status.st_size


def read_text(path: Path, limit: int) -> str:
    return "".join(read_lines(path, limit))


def read_lines(path: Path, limit: int) -> list[str]:
    """With their ends. Unlike one long text, they can be made without keeping other threads waiting."""
    check_file(path, limit)
    with path.open(encoding="utf-8-sig") as file:
        lines = [line for line in file]  # noqa: C416 (`list` would hold the GIL)
    if any("\0" in line for line in lines):
        raise PoseletsError("has zero bytes in it, so it is damaged or is not UTF-8 text")
    return lines


def read_json(path: Path, kind: object, limit: int) -> Any:
    """NaN is not JSON, but Python writes it for points that are absent; it is read as null."""
    check_file(path, limit)
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    try:
        return msgspec.json.decode(content, type=kind, strict=False)
    except msgspec.DecodeError:
        text = content.decode()
        if "NaN" not in text and "Infinity" not in text:
            raise
    text = _STRING_OR_NAN.sub(lambda found: found[1] or "null", text)
    return msgspec.json.decode(text, type=kind, strict=False)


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


def parse_number(text: str | None, what: str) -> float:
    try:
        value = float(text or "")
    except ValueError:
        value = math.nan
    if not abs(value) <= MAX_COORDINATE:
        raise PoseletsError(f"{what} is {(text or '').strip()[:40]!r}, not a number")
    return value


def format_number(value: float) -> str:
    """A coordinate as short text, without the noise of floating-point sums."""
    return f"{value:.6f}".rstrip("0").rstrip(".")


def count_remarks(remarks: Mapping[str, int]) -> tuple[str, ...]:
    """A sentence for each thing that happened at all."""
    return tuple(f"{what}: {times:,}" for what, times in remarks.items() if times)
