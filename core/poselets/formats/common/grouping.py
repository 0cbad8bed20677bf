"""Makes objects from drawn shapes: by their groups, or else by the box or outline that keypoints lie in."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from poselets._utils.errors import PoseletsError
from poselets.formats.common.builder import DatasetBuilder, ParsedObject
from poselets.formats.common.fields import numbered
from poselets.formats.common.parsing import error_context
from poselets.formats.common.shapes import DrawnPhoto
from poselets.labels import Box, Mask, Polygons
from poselets.labels.masks import mask_corners, union
from poselets.media.images import Size

_MARGIN = 0.1  # how far a keypoint may lie outside its object, as a share of the object's longer side
_MOST_REPEATS = 1.5  # a name that one object has more often than this, on average, is no keypoint

Owners = dict[str, Counter[str]]  # for each keypoint name, how often each category has it


def group_shapes(drawings: Sequence[DrawnPhoto], builder: DatasetBuilder) -> list[list[ParsedObject]]:
    """The objects of each photo. The clear cases of the whole set help to decide the unclear ones."""
    photos = []
    for drawing in drawings:
        with error_context(drawing.name):
            photos.append(_PhotoGrouping(drawing, builder))
    owners: Owners = defaultdict(Counter)
    poses = Counter(
        (each.category, *each.points) for photo in photos for each in photo.objects if each.category
    )
    poses.update((each.name, *each.skeleton.names) for each in builder.manifest.categories)
    for (category, *names), count in poses.items():
        for name in names:
            owners[name][category] += count
    object_labels = _object_labels(photos) - owners.keys()
    for photo in photos:
        photo.place_clear_points(object_labels, owners)
    posed = [each.name for each in builder.manifest.categories if each.skeleton.names]
    for photo in photos:
        photo.place_other_points(owners)
        photo.place_poses(owners)
        for found in photo.objects:
            found.category = found.category or next(iter(_categories(found, owners) or posed), "object")
    return [photo.objects for photo in photos]


class _Region:
    """An object with a box or mask, which keypoints without a group may join."""

    def __init__(self, found: ParsedObject, extent: Box) -> None:
        self.found, self.extent, self.corners = found, extent, extent.corners
        self.area = math.prod(extent[2:])

    def is_near(self, point: Sequence[float], share: float = _MARGIN) -> bool:
        (left, top, right, bottom), margin = self.corners, share * max(self.extent[2:])
        return left - margin <= point[0] <= right + margin and top - margin <= point[1] <= bottom + margin

    def contains(self, point: Sequence[float]) -> bool:
        left, top, right, bottom = self.corners
        if not (left <= point[0] <= right and top <= point[1] <= bottom):
            return False
        if self.found.box or not isinstance(self.found.mask, Polygons):
            return True
        return any(_in_outline(outline, *point[:2]) for outline in self.found.mask.outlines)


class _PhotoGrouping:
    def __init__(self, drawing: DrawnPhoto, builder: DatasetBuilder) -> None:
        self.size, self.builder = drawing.size, builder
        groups: dict[Hashable, list[ParsedObject]] = defaultdict(list)
        points = []
        for place, shape in enumerate(drawing.shapes):
            if shape.group is None and not shape.found.category:
                points.append(shape.found)
            else:
                groups[(place,) if shape.group is None else shape.group].append(shape.found)
        self.objects: list[ParsedObject] = []
        self.poses: list[ParsedObject] = []  # those that have no box or outline yet
        for group in groups.values():
            objects = _objects_of_group(group, self.size, builder)
            self.objects += objects
            if len(objects) == 1 and objects[0].points and not (objects[0].box or objects[0].mask):
                self.poses += objects
        extents = ((each, _extent(each)) for each in (self.objects if points or self.poses else ()))
        self.regions = [_Region(each, extent) for each, extent in extents if extent]
        # Each point without a group, and the regions that it lies in.
        self.points = [(each, [r for r in self.regions if r.contains(_position(each))]) for each in points]

    def place_clear_points(self, object_labels: set[str], owners: Owners) -> None:
        """Those that are objects themselves, and those that lie in exactly one region."""
        unclear = []
        for point, around in self.points:
            name = _name(point)
            if name in object_labels:
                self.builder.remark(f"Points labelled {name!r} that were read as objects, not as keypoints")
                point.category, point.points = name, {numbered(1)[0]: _position(point)}
                self.objects.append(point)
            elif len(around) == 1 and name not in around[0].found.points:
                _add_keypoints(around[0].found, point, self.builder)
                owners[name][around[0].found.category] += 1
            else:
                unclear.append((point, around))
        self.points = sorted(unclear, key=lambda each: len(each[1]))

    def place_other_points(self, owners: Owners) -> None:
        """A point joins the one region in reach that lacks it. The points beyond all regions are one pose."""
        outside, alone = list[ParsedObject](), list[ParsedObject]()
        for point, around in self.points:
            name = _name(point)
            near = around or [each for each in self.regions if each.is_near(_position(point))]
            near = [each for each in near if not owners[name] or each.found.category in owners[name]]
            free = sorted((each for each in near if name not in each.found.points), key=lambda r: r.area)
            if free and all(_is_part_of(free[0], each) for each in free[1:]):
                _add_keypoints(free[0].found, point, self.builder)
            else:
                (alone if near else outside).append(point)
        if len({_name(each) for each in outside}) < len(outside):
            alone += outside
        elif outside:
            self.objects += _objects_of_group(outside, self.size, self.builder)
        self.builder.remark(
            "Points without a group that fit no single object, and became objects of their own", len(alone)
        )
        self.objects += alone

    def place_poses(self, owners: Owners) -> None:
        """A pose joins the smallest region of its category that holds the most of its points, at least half."""
        merged: dict[int, ParsedObject | None] = {}
        for pose in self.poses:
            categories = [pose.category] if pose.category else _categories(pose, owners)
            fits = [
                (sum(map(each.is_near, pose.points.values())), -each.area, each.found)
                for each in self.regions
                if not (each.found.points or id(each.found) in merged)
                and (not categories or each.found.category in categories)
            ]
            inside, _, found = max(fits, key=lambda fit: fit[:2], default=(0, 0, pose))
            if 2 * inside >= len(pose.points):
                merged[id(found)], merged[id(pose)] = _merge([pose, found], self.size, self.builder), None
        self.objects = list(filter(None, (merged.get(id(each), each) for each in self.objects)))


def _objects_of_group(group: list[ParsedObject], size: Size, builder: DatasetBuilder) -> list[ParsedObject]:
    """Usually one. A group may also tie a person to a face, and then the largest gets the keypoints."""
    if len(group) == 1:
        return group
    shapes = [each for each in group if each.category]
    pose, repeated = ParsedObject(""), []
    for point in (each for each in group if not each.category):
        if pose.points.keys().isdisjoint(point.points):
            _add_keypoints(pose, point, builder)
        else:
            builder.remark("Points that repeat a name within one object, and became objects of their own")
            repeated.append(point)
    shapes += [pose] if pose.points else []
    parts = _split(shapes)
    builder.remark("Groups of several objects, which were read as separate objects", len(parts) > 1)
    return [_merge(each, size, builder) for each in parts] + repeated


def _add_keypoints(target: ParsedObject, point: ParsedObject, builder: DatasetBuilder) -> None:
    target.points.update(point.points)
    target.individual = target.individual or point.individual
    target.score = point.score if target.score is None else target.score
    if point.extra:
        builder.remark("Keypoints whose attributes, flags or description were not read")


def _merge(shapes: list[ParsedObject], size: Size, builder: DatasetBuilder) -> ParsedObject:
    """One object from at most one box, at most one pose, and any outlines. A skeleton names it."""
    if len(shapes) == 1:
        return shapes[0]
    shapes = sorted(shapes, key=lambda each: not each.points)
    masks: list[Mask] = [each.mask for each in shapes if each.mask]
    if not all(size) and not all(isinstance(each, Polygons) for each in masks):
        raise PoseletsError("has a mask but no size")
    category, *others = dict.fromkeys(each.category for each in shapes if each.category)
    for label in others:
        builder.remark(f"Shapes labelled {label!r} that became part of the {category!r} of their group")
    individuals = [each.individual for each in shapes if each.individual]
    extra: dict[str, Any] = {}
    differ = len(set(individuals)) > 1
    for key, value in (field for each in shapes for field in each.extra.items()):
        earlier = extra.setdefault(key, value)
        if isinstance(value, dict):
            extra[key] = value | earlier
            differ |= extra[key] != earlier | value
        else:
            differ |= earlier != value
    if differ:
        builder.remark("Objects whose shapes disagree about an attribute, of which one value was read")
    return ParsedObject(
        category,
        next((each.box for each in shapes if each.box), None),
        shapes[0].points,
        union(masks, size[1], size[0]) if masks else None,
        any(each.crowd for each in shapes),
        any(each.difficult for each in shapes),
        extra,
        individuals[0] if individuals else "",
        max((each.score for each in shapes if each.score is not None), default=None),
    )


def _split(shapes: list[ParsedObject]) -> list[list[ParsedObject]]:
    """The shapes of each object in a group."""
    labels = {each.category for each in shapes if not each.points}
    if len(labels) <= 1 and _is_one_object(shapes):
        return [shapes]
    largest = max(shapes, key=lambda each: (math.prod(each.box[2:]) if each.box else -1, each.category != ""))
    by_category: dict[str, list[ParsedObject]] = defaultdict(list)
    for each in shapes:
        by_category[each.category or largest.category].append(each)
    parts = []
    for alike in by_category.values():
        parts += [alike] if _is_one_object(alike) else [[each] for each in alike]
    return parts


def _is_one_object(shapes: list[ParsedObject]) -> bool:
    boxes, poses = sum(each.box is not None for each in shapes), sum(bool(each.points) for each in shapes)
    return boxes <= 1 and poses <= 1


def _object_labels(photos: list[_PhotoGrouping]) -> set[str]:
    """The labels of points that each mark a whole object, as when cells are counted.

    Such a label repeats within one region or photo, or is the only one and lies in no region.
    """
    points: Counter[str] = Counter()
    places: Counter[str] = Counter()
    for photo in photos:
        points.update(_name(point) for point, _ in photo.points)
        held = {(_name(point), each) for point, around in photo.points for each in [*map(id, around)] or [0]}
        places.update(name for name, _ in held)
    if len(points) == 1 and not any(around for photo in photos for _, around in photo.points):
        return set(points)
    return {name for name, count in points.items() if count > _MOST_REPEATS * places[name]}


def _categories(pose: ParsedObject, owners: Owners) -> list[str]:
    """Those that have any of the pose's keypoints, the best fit first."""
    shared = Counter(category for name in pose.points for category in owners[name])
    return sorted(shared, key=lambda each: (-shared[each], -sum(owners[name][each] for name in pose.points)))


def _is_part_of(inner: _Region, outer: _Region) -> bool:
    """As a fish is of a tank. Of two fish, either may own a point."""
    inside = outer.is_near(inner.corners[:2], 0) and outer.is_near(inner.corners[2:], 0)
    return inside and inner.found.category != outer.found.category


def _name(point: ParsedObject) -> str:
    return next(iter(point.points))


def _position(point: ParsedObject) -> Sequence[float]:
    return next(iter(point.points.values()))


def _extent(found: ParsedObject) -> Box | None:
    if found.box or not found.mask or not len(corners := mask_corners(found.mask)):
        return found.box
    return Box.from_corners(*corners.min(axis=0), *corners.max(axis=0))


def _in_outline(outline: Sequence[float], x: float, y: float) -> bool:
    """Whether a ray from the point to the right crosses the outline an odd number of times."""
    starts = np.reshape(outline, (-1, 2)) - (x, y)
    (x1, y1), (x2, y2) = starts.T, np.roll(starts, 1, axis=0).T
    return bool(np.count_nonzero(((y1 > 0) != (y2 > 0)) & ((x1 * y2 > x2 * y1) == (y2 > y1))) % 2)
