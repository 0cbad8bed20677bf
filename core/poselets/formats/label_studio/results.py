"""The results of one Label Studio annotation: regions in percent of the photo, and what ties them together."""

from collections import defaultdict
from collections.abc import Hashable
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct, field

from poselets._utils.errors import PoseletsError
from poselets.formats.common.builder import DatasetBuilder, ParsedObject, box_of_corners
from poselets.formats.common.parsing import Coordinate
from poselets.formats.common.shapes import DrawnShape, ellipse, polygon, rotated_box, set_attributes
from poselets.labels import Rle, Visibility
from poselets.labels.masks import encode_mask
from poselets.media.images import Size

_ANSWERS = ("choices", "text", "number", "rating", "taxonomy")


class ResultRecord(Struct):
    """A region, a label or answer for the region with the same id, or a relation between two regions."""

    id: str | int | None = None
    type: str = ""
    from_name: str = ""
    to_name: str = ""
    value: dict[str, Any] = {}
    original_width: Coordinate | None = None
    original_height: Coordinate | None = None
    parent: str | int | None = field(default=None, name="parentID")
    from_id: str | int | None = None
    to_id: str | int | None = None
    score: float | None = None
    meta: dict[str, Any] | None = None


class _Geometry(Struct, rename="camel"):
    x: Coordinate | None = None
    y: Coordinate | None = None
    width: Coordinate = 0
    height: Coordinate | None = None
    radius_x: Coordinate | None = None
    radius_y: Coordinate = 0
    rotation: Coordinate = 0
    points: list[tuple[Coordinate, Coordinate]] = []
    rle: list[int] = []


def read_shapes(
    results: list[ResultRecord], size: Size, score: float | None, builder: DatasetBuilder
) -> list[DrawnShape]:
    """`score` is that of a prediction, for its regions that have none; None for an annotation."""
    regions: dict[Hashable, list[ResultRecord]] = defaultdict(list)
    for each in results:
        if each.type != "relation":  # JSON-MIN has no ids, but repeats a region's geometry
            place = [each.value.get(key) for key in ("x", "y", "width", "height", "points", "rle")]
            regions[msgspec.json.encode(place) if each.id is None else each.id].append(each)
    shapes: dict[Hashable, ParsedObject] = {}
    for key, records in regions.items():
        if found := _shape(records, size, builder):
            own = next((each.score for each in records if each.score is not None), score)
            found.score = None if score is None else own
            shapes[key] = found
    if len({regions[key][0].to_name for key in shapes} - {""}) > 1:
        raise PoseletsError("has regions on several pictures; only tasks of one photo are read")

    ties: list[tuple[Hashable, Hashable]] = [(e.from_id, e.to_id) for e in results if e.type == "relation"]
    ties += dict.fromkeys((key, each.parent) for key in shapes for each in regions[key] if each.parent)
    groups: dict[Hashable, list[Hashable]] = {}
    for a, b in ties:
        if a not in shapes or b not in shapes or not _belong_together(shapes[a], shapes[b]):
            builder.remark("Relations between different objects, which were not read")
            continue
        smaller, larger = sorted((groups.setdefault(a, [a]), groups.setdefault(b, [b])), key=len)
        if smaller is not larger:
            larger += smaller
            groups.update(dict.fromkeys(smaller, larger))
    return [DrawnShape(groups[key][0] if key in groups else None, found) for key, found in shapes.items()]


def _belong_together(a: ParsedObject, b: ParsedObject) -> bool:
    return bool(a.points or b.points) or (a.category == b.category and bool(a.box) != bool(b.box))


def _shape(records: list[ResultRecord], size: Size, builder: DatasetBuilder) -> ParsedObject | None:
    value = {key: each for record in records for key, each in record.value.items()}
    geometry = msgspec.convert(value, _Geometry, strict=False)
    if not (geometry.rle or geometry.points or None not in (geometry.x, geometry.y)):
        builder.remark(f"Results that were not read ({records[0].type or records[0].from_name})")
        return None
    if not all(size):
        raise PoseletsError("has regions in percent but no size; give the folder of the photos", "images")
    lists = (each for key, each in value.items() if key.endswith("labels") and isinstance(each, list))
    labels = [str(name) for each in lists for name in each if name]
    label, *others = labels or [records[0].from_name or "object"]
    builder.remark("Labels after a region's first, which were not read", len(others))

    found, scale = ParsedObject(label), np.divide(size, 100)
    x, y = (scale * (geometry.x or 0, geometry.y or 0)).round(6).tolist()
    width, height = (scale * (geometry.width, geometry.height or 0)).round(6).tolist()
    if geometry.rle:
        found.mask = _brush_mask(geometry.rle, size)
    elif geometry.points:
        found.mask = polygon(geometry.points * scale)
    elif geometry.radius_x is not None:
        radii = (scale * (geometry.radius_x, geometry.radius_y)).tolist()
        found.mask = ellipse((x, y), radii, geometry.rotation)
    elif geometry.height is None:
        found = ParsedObject("", points={label: (x, y, Visibility.VISIBLE.value)})
    elif geometry.rotation % 360:  # about its top left corner
        found.mask = rotated_box(box_of_corners(x, y, x + width, y + height), (x, y), geometry.rotation)
    else:
        found.box = box_of_corners(x, y, x + width, y + height)

    answers = {each.from_name: each.value[key] for each in records for key in _ANSWERS if key in each.value}
    set_attributes(found, {name: _as_text(answer) for name, answer in answers.items()})
    if note := next((each.meta["text"] for each in records if each.meta and each.meta.get("text")), None):
        found.extra["description"] = _as_text(note)
    return found


def _as_text(answer: object) -> str:
    return ", ".join(map(str, answer)) if isinstance(answer, list) else str(answer)


def _brush_mask(packed: list[int], size: Size) -> Rle:
    """The bytes of an RGBA picture, as runs in a stream of bits.

    The stream starts with the number of bytes (32 bits), their size in bits (5) and four sizes of a run's
    length (4 each). A run is whether it repeats one byte (1), which of those sizes it uses (2), its length,
    and its byte or bytes. Sizes and lengths are stored less one.
    """
    position, total, picture = 0, 4 * size[0] * size[1], bytearray()

    def take(count: int) -> int:
        nonlocal position
        start, position = position, position + count
        if position > 8 * len(stream):
            raise ValueError
        bits = int.from_bytes(stream[start // 8 : (position + 7) // 8]) >> (-position % 8)
        return bits % (1 << count)

    try:
        stream = bytes(packed)
        if (take(32), take(5) + 1) != (total, 8):
            raise ValueError
        length_bits = [take(4) + 1 for _ in range(4)]
        while len(picture) < total:
            repeats, length = take(1), take(length_bits[take(2)]) + 1
            picture += take(8).to_bytes() * length if repeats else take(8 * length).to_bytes(length)
    except ValueError:
        raise PoseletsError(f"a brush mask does not fill a photo of {size[0]} × {size[1]} pixels") from None
    alpha = np.frombuffer(picture, np.uint8, total)[3::4].reshape(size[::-1])
    return encode_mask(alpha > alpha.max() // 2)
