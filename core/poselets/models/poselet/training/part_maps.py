"""Which part maps a category gets, and what they should show in a labelled photo."""

from dataclasses import dataclass

import cv2
import numpy as np

from poselets.labels import Skeleton, boxes
from poselets.labels.masks import decode_mask
from poselets.training.training_set import TrainingPhoto, TrainingSet

_MAX_KEYPOINTS = 20  # that get a map, besides their mirror twins
_ROWS, _COLUMNS = ("top", "upper", "lower", "bottom"), ("left", "middle", "right")  # the regions of a box
_SPREAD, _MIN_SPREAD = 0.045, 0.7  # of a keypoint's peak: over its object's size, and at least in samples


@dataclass(frozen=True)
class PartMaps:
    """In order: keypoints, the box's centre, its regions, and the mask with its outline."""

    skeleton: Skeleton
    keypoints: list[int]
    regions: bool  # a box's regions mean nothing once an object is turned
    masks: bool

    @classmethod
    def of(cls, training_set: TrainingSet, any_rotation: bool, masks: bool) -> "PartMaps":
        skeleton = training_set.skeleton
        chosen = range(0, len(skeleton.names), -(-len(skeleton.names) // _MAX_KEYPOINTS))
        keypoints = sorted({*chosen, *(skeleton.mirror_order[each] for each in chosen)})
        return cls(skeleton, keypoints, not any_rotation, masks)

    @property
    def names(self) -> list[str]:
        regions = [f"{row} {column} of the box" for row in _ROWS for column in _COLUMNS] * self.regions
        keypoints = [self.skeleton.names[each] for each in self.keypoints]
        return [*keypoints, "centre of the box", *regions, *["mask", "outline"] * self.masks]

    @property
    def twins(self) -> np.ndarray:
        """(M,) the map that each becomes in the mirrored photo."""
        twins, count = np.arange(len(self.names)), len(self.keypoints)
        twins[:count] = [self.keypoints.index(self.skeleton.mirror_order[each]) for each in self.keypoints]
        regions = twins[count + 1 :][: len(_ROWS) * len(_COLUMNS) * self.regions].reshape(-1, len(_COLUMNS))
        regions[:] = regions[:, ::-1].copy()
        return twins

    def targets(self, photo: TrainingPhoto, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
        """(M, rows, columns) probabilities on a grid over the photo, and where the labels say what they are."""
        truth, scale = photo.truth, np.divide(shape[::-1], photo.size)
        corners, single = truth.box * np.tile(scale, 2), ~truth.crowd
        size = np.maximum(boxes.sizes(corners), 1)
        x, y = (np.arange(count, dtype=np.float32) + 0.5 for count in shape[::-1])
        # How much of each column and row lies in each box, and where in it, from 0 to 1.
        (in_x, across), (in_y, down) = (
            (
                (
                    np.minimum(at + 0.5, corners[:, axis + 2, None])
                    - np.maximum(at - 0.5, corners[:, axis, None])
                ).clip(0),
                (at - corners[:, axis, None]) / size[:, axis, None],
            )
            for axis, at in enumerate((x, y))
        )
        inside = _outer(in_y, in_x) > 0
        judged = (photo.complete | inside.any(axis=0)) & ~inside[truth.crowd].any(axis=0)

        points = truth.points[:, self.keypoints]
        spread = np.maximum(_SPREAD * np.sqrt(size.prod(axis=1)), _MIN_SPREAD)[:, None, None]
        peak_x, peak_y = (
            _gaussian((at - points[..., axis, None] * scale[axis]) / spread) for axis, at in enumerate((x, y))
        )
        peaks = _outer(peak_y * (points[..., 2:] > 0), peak_x).max(axis=0, initial=0)
        centres = _outer(_gaussian(6 * down - 3), _gaussian(6 * across - 3))[single].max(axis=0, initial=0)
        maps = [*peaks, centres]
        known = [judged & ~inside[~truth.posed].any(axis=0)] * len(peaks) + [judged]
        if self.regions:
            rows = in_y[:, None] * _shares(down, len(_ROWS))
            columns = in_x[:, None] * _shares(across, len(_COLUMNS))
            maps += [
                *_outer(rows[:, :, None], columns[:, None])[single].max(axis=0, initial=0).reshape(-1, *shape)
            ]
            known += [judged] * (len(maps) - len(known))
        if self.masks:
            masked = {each.id: each.mask for each in photo.instances if each.mask and not each.crowd}
            figures = np.zeros((len(masked), *shape), np.float32)
            for figure, mask in zip(figures, masked.values(), strict=True):
                pixels = np.ascontiguousarray(decode_mask(mask, *photo.size[::-1])) * np.uint8(255)
                figure[:] = cv2.resize(pixels, shape[::-1], interpolation=cv2.INTER_AREA) / 255
            maps += [figures.sum(axis=0).clip(max=1), (4 * figures * (1 - figures)).max(axis=0, initial=0)]
            known += [judged & ~inside[~np.isin(truth.instance, list(masked))].any(axis=0)] * 2
        return np.array(maps, np.float32), np.array(known)


def _outer(down: np.ndarray, across: np.ndarray) -> np.ndarray:
    return down.astype(np.float32)[..., None] * across.astype(np.float32)[..., None, :]


def _gaussian(offsets: np.ndarray) -> np.ndarray:
    return np.exp(-0.5 * np.minimum(offsets**2, 30))


def _shares(places: np.ndarray, count: int) -> np.ndarray:
    """(n, count, samples) how much (n, samples) places from 0 to 1 belong to each of so many equal regions."""
    return (1 - abs((places * count - 0.5).clip(0, count - 1)[:, None] - np.arange(count)[:, None])).clip(0)
