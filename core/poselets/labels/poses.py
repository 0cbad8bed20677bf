"""What can be done to one object. `size` is the photo's (width, height); nothing is put outside it."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets.labels.dataset import Box, Instance, Origin, Visibility
from poselets.labels.masks import Mask, Polygons, mask_corners
from poselets.labels.painting import warp_mask
from poselets.labels.skeleton import Skeleton
from poselets.media.images import Size

LIKELY = 0.5  # from this probability on, a predicted keypoint is put in
_PADDING = 0.1  # of the longer side of the keypoints' extent
_MARGIN = 0.06  # of the longer side of a box that grows, since a foot goes on beyond its ankle
_DECIMALS = 2


def box_around(points: NDArray[np.floating], mask: Mask | None, size: Size) -> Box | None:
    """The extent of (K, 3) keypoints, padded; with a mask, the extent of it and the visible keypoints."""
    if mask and len(corners := mask_corners(mask)):
        return clipped_box(np.vstack([corners, points[points[:, 2] == Visibility.VISIBLE, :2]]), size)
    placed = points[points[:, 2] > 0, :2]
    if not len(placed):
        return None
    low, high = placed.min(axis=0), placed.max(axis=0)
    padding = max(_PADDING * max(high - low), 1)
    return clipped_box(np.array([low - padding, high + padding]), size)


def pose_length(points: NDArray[np.floating], present: NDArray[np.bool_]) -> NDArray[np.floating]:
    """(...) the largest distance in pixels between those of (..., K, 2 or more) points that are (..., K) present."""
    places = points[..., 0] + 1j * points[..., 1]
    spans = abs(places[..., None] - places[..., None, :]) * (present[..., None] & present[..., None, :])
    return spans.max(axis=(-2, -1))


def clipped_box(points: NDArray[np.floating], size: Size) -> Box:
    """The extent of (n, 2) points, within the photo if its size is known."""
    points = np.clip(points, 0, size) if all(size) else points
    low = points.min(axis=0).round(_DECIMALS)
    return Box(*low.tolist(), *(points.max(axis=0) - low).round(_DECIMALS).tolist())


def within_reach(points: NDArray[np.floating], size: Size) -> NDArray[np.floating]:
    """(K, 3) keypoints, with any that were imported outside the photo brought to its edge."""
    return np.clip(points, 0, (*size, Visibility.VISIBLE))


def with_keypoint(
    instance: Instance, skeleton: Skeleton, index: int, at: tuple[float, float], state: int, size: Size
) -> Instance:
    """The object with one keypoint placed, moved, changed in visibility or, if ABSENT, removed."""
    points = instance.points if instance.keypoints else np.zeros((len(skeleton.names), 3))
    points[index] = (*np.clip(at, 0, size).round(_DECIMALS), state) if state else 0
    return with_points(instance, points, size)


def with_points(instance: Instance, points: NDArray[np.floating], size: Size) -> Instance:
    """The object with new (K, 3) keypoints. A model's box grows round the visible ones that are put outside it."""
    box = instance.box
    if instance.origin == Origin.MODEL:
        changed = (points != instance.points).any(axis=1) if instance.keypoints else True
        places = points[changed & (points[:, 2] == Visibility.VISIBLE), :2]
        outside = places[((places < box.corners[:2]) | (places > box.corners[2:])).any(axis=1)]
        if len(outside):
            margin = _MARGIN * max(box.width, box.height)
            box = box_holding(box, np.vstack([outside - margin, outside + margin]), size)
    return _fitted(replace(instance, keypoints=_flat(points), box=box), size)


def box_holding(box: Box, places: NDArray[np.floating], size: Size) -> Box:
    """The box, grown to hold (n, 2) places."""
    return clipped_box(np.vstack([np.reshape(box.corners, (2, 2)), places]), size)


def with_box(instance: Instance, box: Box) -> Instance:
    """The object with a box set by hand, which no longer follows its keypoints."""
    origin = Origin.ADJUSTED if instance.origin == Origin.MODEL else instance.origin
    area = instance.area if instance.mask else None
    return replace(instance, box=box, auto_box=False, origin=origin, area=area)


def with_mask(instance: Instance, mask: Mask | None, size: Size) -> Instance:
    """The object with a new mask. A model's box was only a guess, so it is fitted to the mask."""
    box = box_around(instance.points, mask, size) if mask and instance.origin == Origin.MODEL else None
    return _fitted(replace(instance, mask=mask, box=box or instance.box, area=None), size)


def with_following_box(instance: Instance, size: Size) -> Instance:
    return _fitted(replace(instance, auto_box=True), size)


def swapped(instance: Instance, skeleton: Skeleton, only: int | None = None) -> Instance:
    """Left and right exchanged: everywhere, or `only` for the pair that holds one keypoint."""
    if not instance.keypoints:
        return instance
    order = [
        twin if only is None or only in (index, twin) else index
        for index, twin in enumerate(skeleton.mirror_order)
    ]
    return replace(instance, keypoints=_flat(instance.points[order]))


def moved(instance: Instance, offset: tuple[float, float], size: Size) -> Instance:
    """The object shifted as far as it can go with all its keypoints, or else its box, in the photo."""
    points = instance.points
    anchors = (
        points[points[:, 2] > 0, :2] if instance.has_keypoints else np.reshape(instance.box.corners, (2, 2))
    )
    shift = np.clip(offset, np.minimum(-anchors.min(axis=0), 0), np.maximum(size - anchors.max(axis=0), 0))
    return transformed(instance, np.column_stack([np.eye(2), shift]), size) if shift.any() else instance


def turned(instance: Instance, degrees: float, scale: float, size: Size) -> Instance:
    """The object turned clockwise and scaled about the middle of its box."""
    cos, sin = scale * np.cos(np.radians(degrees)), scale * np.sin(np.radians(degrees))
    linear, middle = np.array([[cos, -sin], [sin, cos]]), np.array(instance.box.center)
    return transformed(instance, np.column_stack([linear, middle - linear @ middle]), size)


def pasted(instance: Instance, source: Size, target: Size) -> Instance:
    """The object at the same place and share of a photo of another size, keeping its shape."""
    if source == target:
        return instance
    scale = min(target[0] / source[0], target[1] / source[1])
    shift = (np.array(target) - scale * np.array(source)) / 2
    return transformed(instance, np.column_stack([scale * np.eye(2), shift]), target)


def transformed(instance: Instance, matrix: NDArray[np.floating], size: Size) -> Instance:
    """The keypoints, box and mask under a (2, 3) affine map."""
    linear, shift = matrix[:, :2], matrix[:, 2]
    points = instance.points
    placed = points[:, 2] > 0
    points[placed, :2] = np.clip(points[placed, :2] @ linear.T + shift, 0, size).round(_DECIMALS)
    # The box goes with the ellipse inside it; its corners would make it grow with every turn.
    half = np.linalg.norm(linear * instance.box[2:], axis=1) / 2
    middle = linear @ instance.box.center + shift
    mask = instance.mask
    if isinstance(mask, Polygons):
        outlines = (np.reshape(outline, (-1, 2)) @ linear.T + shift for outline in mask.outlines)
        mask = Polygons(tuple(_flat(np.clip(outline, 0, size).round(_DECIMALS)) for outline in outlines))
    elif mask:
        mask = warp_mask(mask, matrix, size)
    box = clipped_box(np.array([middle - half, middle + half]), size)
    area = instance.area and instance.area * abs(float(np.linalg.det(linear)))
    return _fitted(replace(instance, keypoints=_flat(points), box=box, mask=mask, area=area), size)


def _fitted(instance: Instance, size: Size) -> Instance:
    box = box_around(instance.points, instance.mask, size) if instance.auto_box else None
    return replace(instance, box=box) if box else instance


def _flat(values: NDArray[np.floating]) -> tuple[float, ...]:
    return tuple(values.ravel().tolist())
