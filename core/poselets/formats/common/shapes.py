"""The shapes of a drawing tool (labelme, CVAT, Label Studio): their geometry and attributes."""

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from poselets.formats.common.builder import ParsedObject
from poselets.formats.common.fields import extra_fields, pop_individual
from poselets.labels import Box, Instance, Polygons
from poselets.media.images import Size


class DrawnShape(Struct, gc=False):
    """A box, an outline, a skeleton, or one keypoint, which has no category."""

    group: Hashable  # None if it has none
    found: ParsedObject


class DrawnPhoto(Struct):
    """The shapes on one photo."""

    name: str
    size: Size
    shapes: list[DrawnShape]


def polygon(corners: ArrayLike) -> Polygons:
    return Polygons((tuple(np.ravel(corners).round(6).tolist()),))


def ellipse(center: Sequence[float], radii: Sequence[float], degrees: float = 0) -> Polygons:
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return _rotated(np.column_stack([np.cos(angles), np.sin(angles)]) * radii, center, degrees)


def rotated_box(box: Box, pivot: Sequence[float], degrees: float) -> Polygons:
    """The box turned clockwise about a point."""
    left, top, right, bottom = box.corners
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    return _rotated(corners - pivot, pivot, degrees)


def _rotated(offsets: NDArray[np.float64], pivot: Sequence[float], degrees: float) -> Polygons:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return polygon((offsets @ [[cos, sin], [-sin, cos]] + pivot).round(2))


def set_attributes(found: ParsedObject, attributes: dict[str, Any]) -> None:
    """Keep a shape's attributes. One called "individual" or "track_id" names its individual."""
    kept = {name: value for name, value in attributes.items() if value not in ("", None)}
    named = {name: kept.pop(name) for name in list(kept) if name.lower() == "individual"}
    found.individual = pop_individual(named or kept)  # beside a name, a track id stays an attribute
    if kept:
        found.extra["attributes"] = kept


def attributes_of(instance: Instance) -> dict[str, Any]:
    """The inverse of `set_attributes`. The COCO files that CVAT writes have this field too."""
    own = extra_fields(instance.extra).get("attributes")
    named = {"individual": instance.individual} if instance.individual else {}
    return (own if isinstance(own, dict) else {}) | named
