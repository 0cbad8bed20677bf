"""COCO's records, decoded quickly and without losing the fields that we do not know."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct
from pycocotools import mask as coco_mask

from poselets.errors import PoseletsError
from poselets.formats.base import Progress, extra_text
from poselets.images import MAX_PIXELS
from poselets.labels import Box, Mask, Polygons, Rle, Skeleton

Id = Annotated[int, Meta(ge=-(2**62), le=2**62)]
_MOST_LEARNT = 32  # fields; a file with more is read at a slower pace
_STEP = 2048  # records between reports


class _Record(Struct, forbid_unknown_fields=True, gc=False):
    pass


class ImageMarks(Struct, omit_defaults=True):
    complete: frozenset[int] | None = None  # category ids; None for all
    held_out: bool = False


class ImageRecord(_Record):
    id: Id | str
    file_name: str
    width: Id | None = None
    height: Id | None = None
    poselet_studio: ImageMarks | None = None


class RunLengths(Struct):
    size: tuple[int, int]
    counts: str | list[int]


class Annotation(_Record):
    image_id: int | str
    category_id: int
    id: Id | None = None
    bbox: Box | None = None
    keypoints: tuple[float, ...] = ()
    segmentation: tuple[tuple[float, ...], ...] | RunLengths | None = None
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


def records(
    kind: type[_Record], title: str, raws: Sequence[Raw], progress: Progress
) -> Iterator[tuple[Any, str]]:
    """Each record, and its other fields as text. The decoder learns their names, so they cost no second pass."""
    known, learnt = kind.__struct_fields__, list[str]()
    decode, others = _decoder(kind, learnt)
    for start in range(0, len(raws), _STEP):
        progress(start, len(raws))
        for place, raw in enumerate(raws[start : start + _STEP], start):
            try:
                record = decode(raw)
                yield record, others(record) if others else ""
            except msgspec.ValidationError:
                try:
                    fields = msgspec.json.decode(raw, type=dict[str, Raw])
                    extra = {key: value for key, value in fields.items() if key not in known}
                    plain = {key: msgspec.json.decode(fields[key]) for key in fields.keys() - extra.keys()}
                    record = msgspec.convert(_mended(plain), kind, strict=False)
                except msgspec.ValidationError as error:
                    raise PoseletsError(f"{title}[{place}]: {error}") from None
                fresh = [
                    key for key in extra if key not in learnt and key.isprintable() and not {*key} & {*'"\\'}
                ]
                if fresh and len(learnt) + len(fresh) <= _MOST_LEARNT:
                    learnt += fresh
                    decode, others = _decoder(kind, learnt)
                yield record, extra_text(extra)


def parse_mask(found: Any) -> Mask | None:
    """A record's `segmentation`. An error's message goes on from the name of the record."""
    if not found:
        return None
    if not isinstance(found, RunLengths):
        for outline in found:
            if len(outline) % 2:
                raise PoseletsError("has a segmentation that is not a list of x, y, x, y... outlines")
        return (
            Polygons(outlines) if (outlines := found if all(found) else tuple(filter(None, found))) else None
        )
    height, width = found.size
    if min(found.size) < 1 or height * width > MAX_PIXELS:
        raise PoseletsError(f"has a mask of {width} × {height} pixels")
    if isinstance(found.counts, str):
        return Rle(height, width, found.counts)
    if min(found.counts, default=-1) < 0 or sum(found.counts) != height * width:
        raise PoseletsError(f"has run lengths that do not fill its mask of {width} × {height} pixels")
    compressed = coco_mask.frPyObjects({"size": found.size, "counts": found.counts}, height, width)
    return Rle(height, width, compressed["counts"].decode())


def _decoder(
    kind: type[_Record], names: list[str]
) -> tuple[Callable[[Raw], Any], Callable[[Any], str] | None]:
    """For records with those further fields, and a function that gives them as text."""
    if not names:
        return msgspec.json.Decoder(kind, strict=False).decode, None
    absent = Raw()
    fields = [(f"other_{place}", Raw, absent) for place in range(len(names))]
    rename = {field[0]: name for field, name in zip(fields, names, strict=True)}
    wider = msgspec.defstruct(kind.__name__, fields, bases=(kind,), rename=rename)
    only = msgspec.defstruct("Others", fields, rename=rename, omit_defaults=True, gc=False)
    start, encode, astuple = len(kind.__struct_fields__), msgspec.json.encode, msgspec.structs.astuple

    def others(record: Any) -> str:
        text = encode(only(*astuple(record)[start:])).decode()
        return "" if text == "{}" else text

    return msgspec.json.Decoder(wider, strict=False).decode, others


def _mended(fields: dict[str, Any]) -> dict[str, Any]:
    """What other tools write for nothing, or with a level of lists too few or too many."""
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
