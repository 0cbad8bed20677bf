"""The windows that the keypoint network learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poselets.features.extractor import PhotoFeatures
from poselets.features.hog import CELL
from poselets.labels import Skeleton
from poselets.models.pose.keypoint_maps import MAX_REACH, SAMPLES, STEP, KeypointWindow
from poselets.models.pose.prior import Template, as_complex, as_pairs
from poselets.models.pose.training.augmentation import Augmentation
from poselets.models.pose.training.prior import usable
from poselets.training.mirroring import mirrored
from poselets.training.progress import StepProgress
from poselets.training.training_set import FeatureReader, TrainingPhoto

_SHIFT, _SCALE, _TURN = 0.15, 0.15, 0.13  # how wrong a frame is made: units, log of size, radians
_ANY_TURN = 0.22  # radians, where objects face any way
_PLAIN = 2  # windows of each object that are not augmented
_NEIGHBOURS, _MISSES = 0.35, 0.12  # shares of the other windows
_MISS_DISTANCE = 1.5, 5  # units
_PIXELS = 2 * CELL / SAMPLES  # of a window, between samples of the maps


@dataclass(frozen=True)
class TrainingSamples:
    extent: np.ndarray  # (4,) of the windows
    features: np.ndarray  # (n, ...) as in `KeypointWindow`
    inside: np.ndarray  # (n, rows, columns)
    places: np.ndarray  # (n, K) complex, in samples of the maps
    present: np.ndarray  # (n, K)
    photo: np.ndarray  # (n,)


def cut_samples(
    photos: Sequence[TrainingPhoto],
    copies: Sequence[np.ndarray],
    read: FeatureReader,
    skeleton: Skeleton,
    template: Template,
    fixed: tuple[complex, complex] | None,
    progress: StepProgress,
) -> TrainingSamples:
    """So many windows over each usable object of each photo, mirrored in turn and misplaced as by a detection.

    Some miss their object, and show no keypoint. With a `fixed` frame, all lie there instead, unmirrored.
    """
    poses = [photo.truth.points[usable(photo.truth.points)] for photo in photos]
    starts = np.cumsum([0, *(each.sum() for each in copies)])
    count, keypoints, mirrors = starts[-1], len(skeleton.names), bool(skeleton.mirror_pairs) and not fixed
    points = np.concatenate(poses)
    extent = _extent(
        np.concatenate([points, mirrored(points, skeleton)]) if mirrors else points, template, fixed
    )
    columns, rows = extent[2:] - extent[:2]
    channels = read(photos[0]).window(np.eye(2, 3), (1, 1))[1].shape[2]
    samples = TrainingSamples(
        extent,
        np.empty((count, 2 * rows + 2, 2 * columns + 2, channels), np.int8),
        np.empty((count, rows, columns), bool),
        np.empty((count, keypoints), complex),
        np.empty((count, keypoints), bool),
        np.repeat(np.arange(len(photos)), np.diff(starts)),
    )

    def cut(index: int) -> None:
        features, random = read(photos[index]), np.random.default_rng(index)
        views = poses[index], mirrored(poses[index], skeleton) + np.array([features.photo.width, 0, 0])
        turns = [(which, turn) for which, each in enumerate(copies[index]) for turn in range(each)]
        for row, (which, turn) in enumerate(turns, starts[index]):
            mirror = mirrors and bool((which + turn + index) % 2)
            pose, varied = views[mirror][which], turn >= _PLAIN
            places, present = as_complex(pose), pose[:, 2] > 0
            factor, origin = fixed or map(complex, template.frames(places, present))
            miss = varied and not fixed and random.random() < _MISSES
            factor, origin = _misplaced(factor, origin, bool(template.turns), miss, random)
            places = (places - origin) / (factor * STEP) - SAMPLES * complex(*extent[:2]) - (0.5 + 0.5j)
            # Other features do not come from these pixels alone.
            if varied and type(features) is PhotoFeatures:
                corner = (2 * CELL + _PIXELS / 2 - 0.5) * (1 + 1j)
                neighbour = not (fixed or miss) and random.random() < _NEIGHBOURS
                change = Augmentation(corner + _PIXELS * places, present, neighbour, random)
                window = KeypointWindow.cut(_Augmented(features, change), extent, factor, origin, mirror)
                places[:] = (change.places - corner) / _PIXELS
            else:
                window = KeypointWindow.cut(features, extent, factor, origin, mirror)
            samples.features[row], samples.inside[row] = window.features, window.inside
            samples.inside[row, rows // 2, columns // 2] = True  # even if the labels lie outside the photo
            samples.places[row], samples.present[row] = places, present & (not miss)

    list(progress.map(cut, np.flatnonzero(np.diff(starts))))
    return samples


class _Augmented(PhotoFeatures):
    def __init__(self, features: PhotoFeatures, change: Augmentation) -> None:
        super().__init__(features.photo)
        self._change = change

    def cells(self, pixels: np.ndarray, transform: np.ndarray) -> np.ndarray:
        return super().cells(self._change(pixels), transform)


def _misplaced(
    factor: complex, origin: complex, turns: bool, miss: bool, random: np.random.Generator
) -> tuple[complex, complex]:
    """A frame that is a little off. One that misses is elsewhere, or faces the wrong way."""
    origin += factor * complex(*random.normal(0, _SHIFT, 2))
    factor *= np.exp(complex(random.normal(0, _SCALE), random.normal(0, _ANY_TURN if turns else _TURN)))
    if miss and turns and random.random() < 0.5:
        return factor * np.exp(1j * random.normal(np.pi, 0.7)), origin
    if miss:
        origin += factor * random.uniform(*_MISS_DISTANCE) * np.exp(2j * np.pi * random.random())
    return factor, origin


def _extent(points: np.ndarray, template: Template, fixed: tuple[complex, complex] | None) -> np.ndarray:
    """The blocks that hold nearly all keypoints of (M, K, 3) poses, with a margin."""
    places, present = as_complex(points), points[..., 2] > 0
    factor, origin = (np.reshape(each, (-1, 1)) for each in fixed or template.frames(places, present))
    blocks = as_pairs(((places - origin) / factor)[present]) / (STEP * SAMPLES)
    # In per cent. From above, a rare place is a limb that is stretched out.
    spared = 0.1 if template.turns else 1.5
    low, high = np.percentile(blocks, (spared, 100 - spared), axis=0)
    margin = 2.3 if fixed else 1.3  # a fixed window cannot follow a part
    return np.concatenate([low - margin, high + margin]).round().clip(-MAX_REACH, MAX_REACH).astype(int)
