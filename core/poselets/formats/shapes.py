"""Objects from the loose shapes of a drawing tool, where only a group number ties a box to its keypoints."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from poselets.errors import PoseletsError
from poselets.formats.collector import Found
from poselets.images import Size
from poselets.labels import Mask, Polygons
from poselets.labels.masks import union

Shape = tuple[Hashable, Found]  # its group, or None; its category is empty if it is only keypoints


def polygon(corners: Sequence[float] | np.ndarray) -> Polygons:
    return Polygons((tuple(np.ravel(corners).round(6).tolist()),))


def ellipse(center: Sequence[float], radii: Sequence[float], degrees: float = 0) -> Polygons:
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return turned_polygon(center, np.column_stack([np.cos(angles), np.sin(angles)]) * radii, degrees)


def turned_polygon(center: Sequence[float], offsets: np.ndarray, degrees: float) -> Polygons:
    """(n, 2) offsets from a centre, turned clockwise."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return polygon((offsets @ [[cos, sin], [-sin, cos]] + center).round(2))


def objects_of(shapes: Iterable[Shape], size: Size, unnamed: str) -> list[Found]:
    """`unnamed` is the category of keypoints that have no box or outline to name them."""
    groups: dict[Hashable, list[Found]] = defaultdict(list)
    for place, (group, shape) in enumerate(shapes):
        groups[(place,) if group is None else group].append(shape)
    found = [_merged(each, size) for group in groups.values() for each in _objects_in(group)]
    for each in found:
        each.category = each.category or unnamed
    return found


def _objects_in(group: list[Found]) -> list[list[Found]]:
    """A group may also tie several objects, such as a person and a face. The largest gets nameless keypoints."""
    poses = [each for each in group if each.points]
    if len(poses) == 1 and _is_one(group) and len({each.category for each in group if not each.points}) <= 1:
        return [group]
    largest = max(group, key=lambda each: (math.prod(each.box[2:]) if each.box else -1, each.category != ""))
    by_category: dict[str, list[Found]] = defaultdict(list)
    for each in group:
        by_category[each.category or largest.category].append(each)
    return [
        part
        for alike in by_category.values()
        for part in ([alike] if _is_one(alike) else ([e] for e in alike))
    ]


def _is_one(shapes: list[Found]) -> bool:
    return (
        sum(each.box is not None for each in shapes) <= 1 and sum(bool(each.points) for each in shapes) <= 1
    )


def _merged(shapes: list[Found], size: Size) -> Found:
    if len(shapes) == 1:
        return shapes[0]
    shapes = sorted(shapes, key=lambda each: not each.points)  # a skeleton names the object
    masks: list[Mask] = [each.mask for each in shapes if each.mask]
    if not all(size) and not all(isinstance(each, Polygons) for each in masks):
        raise PoseletsError("has a mask but no size")
    return Found(
        next((each.category for each in shapes if each.category), ""),
        next((each.box for each in shapes if each.box), None),
        shapes[0].points,
        union(masks, size[1], size[0]) if masks else None,
        any(each.crowd for each in shapes),
        any(each.difficult for each in shapes),
        {key: value for each in shapes for key, value in each.extra.items()},
    )
