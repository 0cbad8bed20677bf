"""COCO's records, decoded quickly and without losing the fields that we do not know."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from operator import attrgetter
from types import GenericAlias
from typing import Annotated, Any, Literal, cast

import msgspec
from msgspec import Meta, Raw, Struct

from poselets._utils.errors import PoseletsError
from poselets._utils.progress import Progress, unwatched
from poselets.formats.common.fields import extra_text
from poselets.formats.common.parsing import Coordinate
from poselets.labels import Box, Mask, Polygons, Rle, Skeleton
from poselets.labels.masks import from_run_lengths, run_lengths
from poselets.media.images import MAX_PIXELS

Id = Annotated[int, Meta(ge=-(2**62), le=2**62)]
_MAX_EXTRA_FIELDS = 32  # a file with more is read more slowly
_BATCH = 256  # records


class _Record(Struct, forbid_unknown_fields=True, gc=False):
    pass


class ImageMarks(Struct, omit_defaults=True):
    complete: frozenset[int] | None = None  # category ids; None for all
    held_out: bool = False
    backslashes: bool = False  # are part of the name, not a Windows path


class ImageRecord(_Record):
    id: Id | str
    file_name: str
    width: Id | None = None
    height: Id | None = None
    poselet_studio: ImageMarks | None = None


class RunLengths(Struct):
    size: tuple[int, int]
    counts: str | list[int]


Segmentation = tuple[tuple[Coordinate, ...], ...] | RunLengths | None


class AnnotationRecord(_Record):
    image_id: int | str
    category_id: int
    id: Id | None = None
    bbox: Box | None = None
    keypoints: tuple[Coordinate, ...] = ()
    segmentation: Segmentation = None
    area: float | None = None
    iscrowd: bool | int | None = 0
    difficult: bool | int | None = 0
    num_keypoints: Any = None


class CategoryRecord(_Record):
    id: Id
    name: str
    keypoints: tuple[str, ...] | None = None
    skeleton: tuple[tuple[int, int], ...] | None = None
    poselet_studio: Skeleton | None = None


@cache
def regular_annotation(keypoint_count: int) -> type[_Record]:
    """An annotation with nothing to correct, whose keypoints the decoder itself checks."""
    points = GenericAlias(tuple, (Coordinate, Coordinate, Literal[0, 1, 2]) * keypoint_count)
    fields: list[Any] = [
        ("image_id", int),
        ("id", Id),
        ("category_id", int),
        ("bbox", Box),
        ("keypoints", points if keypoint_count else Annotated[tuple, Meta(max_length=0)], ()),
        ("segmentation", Segmentation, None),
        ("area", Annotated[float, Meta(gt=0)] | None, None),
        ("iscrowd", bool, False),
        ("difficult", bool, False),
        ("num_keypoints", Any, None),
    ]
    return cast(type[_Record], msgspec.defstruct("Annotation", fields, bases=(_Record,)))


class RecordList:
    """Decodes one list of a file. It learns the names of its other fields, so that they cost no second pass."""

    def __init__(self, kind: type[_Record], title: str, raws: list[Raw]) -> None:
        self._kind, self._title, self._raws = kind, title, raws
        self._extra_fields: tuple[str, ...] = ()

    def batches(self, progress: Progress) -> Iterator[slice]:
        for start in range(0, len(self._raws), _BATCH):
            progress(start, len(self._raws))
            yield slice(start, start + _BATCH)

    def decode_strictly(self, batch: slice, kind: type[_Record]) -> tuple[list[Any], list[str]]:
        """The records and their other fields as text. Raises `ValidationError` if any is irregular."""
        decode, others = _decoder(kind, self._extra_fields)
        records = list(map(decode, self._raws[batch]))
        return records, others(records)

    def decode(self, batch: slice) -> Iterator[tuple[Any, str]]:
        try:
            return zip(*self.decode_strictly(batch, self._kind), strict=True)
        except msgspec.ValidationError:
            return map(self._one, range(len(self._raws))[batch])

    def all(self, progress: Progress = unwatched) -> list[tuple[Any, str]]:
        return [each for batch in self.batches(progress) for each in self.decode(batch)]

    def _one(self, place: int) -> tuple[Any, str]:
        try:
            fields = msgspec.json.decode(self._raws[place], type=dict[str, Raw])
            extra = {key: value for key, value in fields.items() if key not in self._kind.__struct_fields__}
            known = {key: msgspec.json.decode(value) for key, value in fields.items() if key not in extra}
            record = msgspec.convert(_normalised(known), self._kind, strict=False)
        except msgspec.ValidationError as error:
            raise PoseletsError(f"{self._title}[{place}]: {error}") from None
        fresh = (key for key in extra if key not in self._extra_fields and key.isidentifier())
        self._extra_fields = (*self._extra_fields, *fresh)[:_MAX_EXTRA_FIELDS]
        return record, extra_text(extra)


def parse_mask(found: Segmentation) -> Mask | None:
    """A record's `segmentation`. An error's message goes on from the name of the record."""
    if not found:
        return None
    if not isinstance(found, RunLengths):
        for outline in found:
            if len(outline) % 2:
                raise PoseletsError("has a segmentation that is not a list of x, y, x, y... outlines")
        outlines = found if all(found) else tuple(filter(None, found))
        return Polygons(outlines) if outlines else None
    height, width = found.size
    if min(found.size) < 1 or height * width > MAX_PIXELS:
        raise PoseletsError(f"has a mask of {width} × {height} pixels")
    if isinstance(found.counts, str):
        mask = Rle(height, width, found.counts)
        with suppress(PoseletsError):
            run_lengths(mask)  # pycocotools never returns from damaged ones
            return mask
    elif min(found.counts, default=-1) >= 0 and sum(found.counts) == height * width:
        return from_run_lengths(found.counts, height, width)
    raise PoseletsError(f"has run lengths that do not fill its mask of {width} × {height} pixels")


@lru_cache
def _decoder(kind: type[_Record], names: tuple[str, ...]) -> tuple[Callable, Callable[[list], list[str]]]:
    """For records with those other fields, and a function that gives these as text."""
    absent = Raw()
    fields = [(f"other_{place}", Raw, absent) for place in range(len(names))]
    rename = {field[0]: name for field, name in zip(fields, names, strict=True)}
    wider = msgspec.defstruct(kind.__name__, fields, bases=(kind,), rename=rename)
    only = msgspec.defstruct("Others", fields, rename=rename, omit_defaults=True, gc=False)

    def others(records: list[Any]) -> list[str]:
        if not names:
            return [""] * len(records)
        parts = map(only, *(map(attrgetter(field), records) for field in rename))
        return ["" if text == b"{}" else text.decode() for text in map(msgspec.json.encode, parts)]

    return msgspec.json.Decoder(wider, strict=False).decode, others


def _normalised(fields: dict[str, Any]) -> dict[str, Any]:
    """Corrects the placeholders and the nesting of lists that other tools write."""
    box, points, outlines = (fields.get(key) for key in ("bbox", "keypoints", "segmentation"))
    if isinstance(box, list) and (not box or None in box):
        del fields["bbox"]
    if "image_id" not in fields:
        return fields
    if isinstance(fields.get("id"), str) and not fields["id"].isdecimal():
        del fields["id"]
    if points is None:
        fields.pop("keypoints", None)
    elif isinstance(points, list):
        points = [value for each in points for value in (each if isinstance(each, list) else [each])]
        rows = (points[start : start + 3] for start in range(0, len(points), 3))
        fields["keypoints"] = [value for row in rows for value in ([0] * len(row) if None in row else row)]
    if isinstance(outlines, list) and outlines and not isinstance(outlines[0], list):
        fields["segmentation"] = [outlines]
    return fields
