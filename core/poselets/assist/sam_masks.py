"""Masks from SAM: a whole one from an object's box and keypoints, and changes to one from clicks."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets.assist.clicks import Click
from poselets.features import sam
from poselets.labels import Instance, Mask, Origin, Rle, Visibility
from poselets.labels.masks import mask_corners, mask_patch, patch_mask, to_rle
from poselets.models.segmentation.specks import without_specks

_GRID = 256  # cells along each side of SAM's masks
_CONTEXT = 6  # a region's side, in lengths of its object
_SMALLEST_REGION = 512  # pixels
_REGIONS_KEPT = 4  # of up to 16 MB each
_THRESHOLD = -0.5  # logits; SAM's outlines are a little tighter than people's
_ALIKE = 1.0  # logits
_PREVIOUS = 8.0  # the logits that stand for an existing mask
_MOST_KEYPOINTS = 3  # in a prompt; more make SAM's masks spill over
_BEYOND_JOINTS = 0.08  # of the longer side, round a box that follows the keypoints


class _Region(NamedTuple):
    low: NDArray[np.integer]  # (2,) left and top
    size: NDArray[np.integer]  # (2,)
    embedding: sam.Embedding


class SamMasker:
    """For one photo, from one thread at a time. A small object in a large photo is cut from a region round it."""

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        self.pixels = pixels
        self._size = np.array(pixels.shape[1::-1])
        self._regions: deque[_Region] = deque(maxlen=_REGIONS_KEPT)

    def prepare(self, instance: Instance | None) -> None:
        """Do the slow part ahead, for an object or else the whole photo."""
        corners = np.reshape(instance.box.corners if instance else (0, 0, *self._size), (2, 2))
        self._region(corners, _CONTEXT * np.ptp(corners, axis=0).max())

    def start(self, instance: Instance) -> Rle | None:
        """The object's mask, from its box and visible keypoints; None if it is empty."""
        corners = np.reshape(instance.box.corners, (2, 2))
        if instance.auto_box and instance.has_keypoints:
            corners = corners + np.array([[-1], [1]]) * _BEYOND_JOINTS * max(instance.box[2:])
        corners = corners.clip(0, self._size)
        if np.ptp(corners, axis=0).min() < 1:
            return None
        region = self._region(corners, _CONTEXT * max(instance.box[2:]))
        points, labels = _prompt(instance, corners, ())
        first = _decode(region, points, labels)[0]
        second = _decode(region, points, labels, first)[0]  # which mends holes
        found = without_specks(_enlarged(second, region) > _THRESHOLD)
        if instance.auto_box or instance.origin == Origin.MODEL:  # the box is only a guess
            return self._encoded(region.low, found)
        low, high = np.rint(corners).astype(int) - region.low
        return self._encoded(region.low + low, found[low[1] : high[1], low[0] : high[0]])

    def click(self, instance: Instance, clicks: Sequence[Click], view: float) -> Mask | None:
        """The object's mask after the last of its clicks, which adds or removes one piece and leaves the rest.

        `view` is the longer side of what the user sees, in pixels: the scale of an object that is still empty.
        """
        at, adds = np.clip(clicks[-1].at, 0, self._size - 1), clicks[-1].adds
        side = max(instance.box[2:])
        corners = np.reshape(instance.box.corners, (2, 2))
        extent = np.vstack(
            [at, *([corners] if side else []), *([mask_corners(instance.mask)] if instance.mask else [])]
        )
        region = self._region(extent.clip(0, self._size), _CONTEXT * side or view)
        x, y = at.astype(int) - region.low
        before = self._decoded(instance.mask, region)
        if before[y, x] == adds:
            return instance.mask
        points, labels = _prompt(instance, None if instance.auto_box else corners, clicks)
        previous = None
        if instance.mask:
            shares = cv2.resize(before.astype(np.float32), (_GRID, _GRID), interpolation=cv2.INTER_AREA)
            previous = _PREVIOUS * (2 * shares - 1)
        ambiguous = len(points) == 1 and previous is None
        logits = _enlarged(_decode(region, points, labels, previous, ambiguous)[0], region)
        found = logits > _THRESHOLD
        if found[y, x] != adds:  # it was outweighed: change what is as likely, in the smallest thing under it
            parts = _decode(region, at[None], np.ones(1, int), several=True)
            part = _enlarged(min(parts, key=lambda part: (part > 0).sum()), region) > _THRESHOLD
            alike = (logits - logits[y, x]) * (1 if adds else -1) > -_ALIKE
            found = (part & alike) == adds
        changed = ((found == adds) & (before != adds)).astype(np.uint8)
        if not changed[y, x]:
            return instance.mask
        if not instance.mask and len(points) > 1:  # the box or keypoints speak for the other pieces
            return self._encoded(region.low, found)
        cv2.floodFill(changed, None, (int(x), int(y)), (2,))
        return self._encoded(region.low, before ^ (changed == 2))

    def _region(self, points: np.ndarray, side: float) -> _Region:
        """One that holds the (n, 2) points and is about `side` pixels long."""
        low, high = np.floor(points.min(axis=0)).clip(0), np.minimum(points.max(axis=0) // 1 + 1, self._size)
        side = max(side, 2 * (high - low).max(), _SMALLEST_REGION)
        for each in reversed(self._regions):
            margin = (high - low).max() / 4
            holds = (each.low <= (low - margin).clip(0)) & (
                np.minimum(high + margin, self._size) <= each.low + each.size
            )
            if holds.all() and each.size.max() <= 2 * side:
                return each
        size = self._size if 2 * side > self._size.max() else np.minimum(round(side), self._size)
        left, top = low = np.clip((low + high - size) // 2, 0, self._size - size).astype(int)
        self._regions.append(
            _Region(low, size, sam.embed(self.pixels[top : top + size[1], left : left + size[0]]))
        )
        return self._regions[-1]

    def _decoded(self, mask: Mask | None, region: _Region) -> np.ndarray:
        """The region's pixels of a mask that lies in it."""
        pixels = np.zeros(region.size[::-1], bool)
        if mask:
            left, top, patch = mask_patch(to_rle(mask, *self.pixels.shape[:2]))
            pixels[top - region.low[1] :, left - region.low[0] :][: len(patch), : patch.shape[1]] = patch
        return pixels

    def _encoded(self, low: np.ndarray, pixels: np.ndarray) -> Rle | None:
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(pixels).view(np.uint8))
        patch = pixels[top : top + height, left : left + width]
        return patch_mask(low[0] + left, low[1] + top, patch, *self.pixels.shape[:2]) if width else None


def _prompt(
    instance: Instance, corners: np.ndarray | None, clicks: Sequence[Click]
) -> tuple[np.ndarray, np.ndarray]:
    """(n, 2) points and their (n,) labels."""
    rows = [] if corners is None else [(*corners[0], 2), (*corners[1], 3)]
    rows += [
        (x, y, 1)
        for x, y in _farthest_points(instance.points[instance.points[:, 2] == Visibility.VISIBLE, :2])
    ]
    rows += [(*each.at, each.adds) for each in clicks]
    return np.array(rows, float)[:, :2], np.array(rows)[:, 2].astype(int)


def _farthest_points(points: np.ndarray) -> np.ndarray:
    """A few of (n, 2) points: the most central, and then each time the farthest from those chosen."""
    if len(points) <= _MOST_KEYPOINTS:
        return points
    distances = np.linalg.norm(points[:, None] - points, axis=-1)
    chosen = [distances.sum(axis=1).argmin()]
    while len(chosen) < _MOST_KEYPOINTS:
        chosen.append(distances[chosen].min(axis=0).argmax())
    return points[chosen]


def _decode(
    region: _Region,
    points: np.ndarray,
    labels: np.ndarray,
    previous: np.ndarray | None = None,
    several: bool = False,
) -> np.ndarray:
    return sam.decode(
        region.embedding, ((points - region.low) / region.size).clip(0, 1), labels, previous, several
    )


def _enlarged(logits: np.ndarray, region: _Region) -> np.ndarray:
    return cv2.resize(logits, region.size.tolist())
