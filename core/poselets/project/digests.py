"""A photo's labels as separate parts, and digests that tell whether a part has changed."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from poselets.labels import Photo
from poselets.labels.digests import digest, object_digest
from poselets.labels.edits import Categories
from poselets.labels.placements import first_name
from poselets.labels.skeleton import distinct, first_keypoint_names

ABSENT = 0  # the digest of a part that is not there
OBJECT_FIELDS = "instances", "proposals", "rejected"
_NO_PARTS = "id", "name", "width", "height", "corrections"  # corrections are for one copy's own model
_BLANKS = {name: blank for name, blank in asdict(Photo(0, "")).items() if name not in _NO_PARTS}


class Part(NamedTuple):
    """What changes and merges as one: an object, a mark, or an item of a set such as `Photo.complete`."""

    field: str  # of `Photo`
    value: Any


def first_names(categories: Categories) -> dict[int, tuple[str, list[str]]]:
    """By id, the names that each category and its keypoints had before any was renamed, made distinct."""
    names: dict[int, tuple[str, list[str]]] = {}
    for each in sorted(categories, key=lambda each: each.id):
        name = distinct(first_name(each), [taken for taken, _ in names.values()])
        names[each.id] = name, first_keypoint_names(each.skeleton)
    return names


class PartSplitter:
    """Splits photos into parts. Keys and digests stay the same if keypoints are renamed, added or reordered."""

    def __init__(self, categories: Categories) -> None:
        self.names = first_names(categories)

    def of(self, photo: Photo, keys: Mapping[int, str]) -> dict[str, Part]:
        """By key. That of an object is in `keys`, or else is its id."""
        parts: dict[str, Part] = {}
        for key, part in self._items(photo, keys):
            while key in parts:  # objects that were given one id
                key += "+"
            parts[key] = part
        return parts

    def digest(self, part: Part | None) -> int:
        if part is None:
            return ABSENT
        if part.field in OBJECT_FIELDS:
            category, names = self.names.get(part.value.category_id, ("", None))
            return object_digest(part.value, f"{part.field} {category}", names)
        if part.field == "review":
            return digest(replace(part.value, carried=0))
        return digest(part.field == "complete" or part.value)

    def _items(self, photo: Photo, keys: Mapping[int, str]) -> Iterator[tuple[str, Part]]:
        for field, blank in _BLANKS.items():
            if (value := getattr(photo, field)) == blank:
                continue
            if field in OBJECT_FIELDS:
                yield from ((keys.get(each.id) or str(each.id), Part(field, each)) for each in value)
            elif field == "complete":
                yield from ((f"complete {self.names.get(i, (i,))[0]}", Part(field, i)) for i in value)
            elif blank == ():
                yield from ((f"{field} {digest(each)}", Part(field, each)) for each in value)
            else:
                yield field, Part(field, value)


def assembled(photo: Photo, parts: Iterable[Part]) -> Photo:
    """A photo of that name and size with these parts alone."""
    values: dict[str, Any] = dict(_BLANKS)
    for field, value in parts:
        if field == "complete":
            values[field] |= {value}
        else:
            values[field] = (*values[field], value) if _BLANKS[field] == () else value
    return replace(photo, **values)
