"""What the records of many formats have: sizes, keypoint names, ids, individuals, and fields that we only keep."""

import re
from contextlib import suppress
from functools import cache
from itertools import count
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets.labels import Dataset, Photo
from poselets.media.images import MAX_PIXELS, Size

ANIMAL = "animal"  # the category of a skeleton that nobody has named
MAX_KEYPOINTS = 1000  # of one category


def checked_size(width: float, height: float) -> Size:
    """A size that a file states, in pixels; (0, 0) if it states none."""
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
    """The `extra` of a record: its other fields as JSON."""
    return msgspec.json.encode(fields).decode() if fields else ""


def extra_fields(text: str, kind: Any = Any) -> dict[str, Any]:
    return msgspec.json.decode(text, type=dict[str, kind]) if text else {}


def sized(dataset: Dataset, photo: Photo) -> Photo:
    """The photo with its width and height, from its file if they are not yet known."""
    if not photo.width:
        with suppress(UnreadablePhoto):
            width, height = dataset.source(photo).size()
            return replace(photo, width=width, height=height)
    return photo


def integer_id(value: int | str) -> int | None:
    """An id as a number, if it is one."""
    return value if isinstance(value, int) else int(value) if re.fullmatch(r"[0-9]{1,18}", value) else None


def unique_ids(ids: list[int | None]) -> list[int]:
    """The ids, with new numbers for those that are None or repeated."""
    left = {each for each in ids if each is not None}
    if len(left) == len(ids):
        return cast(list[int], ids)
    spare = count(max(left, default=0) + 1)
    unique = []
    for each in ids:
        unique.append(each if each is not None and each in left else next(spare))
        left.discard(unique[-1])
    return unique


def track_numbers(dataset: Dataset) -> dict[str, int]:
    """A number for each individual: its name, if that is a number."""
    names = dict.fromkeys(each.individual for photo in dataset.photos for each in photo.instances)
    names.pop("", None)
    return dict(zip(names, unique_ids(list(map(integer_id, names))), strict=True))


def pop_individual(*places: dict[str, Any]) -> str:
    """Remove the fields "individual" and "track_id", and give the name in them. Trackers write -1 for none."""
    names = []
    for wanted in ("individual", "track_id"):
        for place in places:
            for key in [
                key for key in place if key.lower() == wanted and type(place[key]) in (int, float, str)
            ]:
                value = place.pop(key)
                name = f"{value:.15g}" if isinstance(value, float) else str(value)
                names.append("" if (wanted, name) == ("track_id", "-1") else name)
    return next(filter(None, names), "")
