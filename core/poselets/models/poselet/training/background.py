"""The photos that negatives come from, held in memory as one array of cells."""

from dataclasses import dataclass

import numpy as np

from poselets._utils.arrays import Table
from poselets._utils.errors import PoseletsError
from poselets._utils.parallel import parallel_map
from poselets.features.hog import UNIT
from poselets.features.pyramid import PADDING, Level
from poselets.features.scan import FilterBank
from poselets.labels import boxes
from poselets.models.poselet.activations import find_peaks
from poselets.models.poselet.model import Seeds
from poselets.models.poselet.training.alignment import ANY_ROTATION, align
from poselets.models.poselet.training.labelling import SECONDARY_DISTANCE, patch_overlaps
from poselets.models.poselet.training.settings import Settings
from poselets.models.poselet.training.strongest import strongest_hits
from poselets.training.progress import StepProgress
from poselets.training.training_set import FeatureReader, TrainingPhoto, TrainingSet

_MAX_BYTES = 1_792_000_000
_MAX_ON_OBJECT = 0.2  # share of a negative window that may lie in an object's box
_MAX_ON_PATCH = 0.25  # with deep features, the IoU that a negative may have with the poselet's own part
_TURNED_AWAY = np.radians(60)  # with any rotation, an object turned this far from a poselet is its negative


@dataclass(frozen=True)
class Windows(Table):
    """Places in the background."""

    origin: np.ndarray  # (n,) the top-left cell
    stride: np.ndarray  # (n,) cells in a row of its level
    fold: np.ndarray  # (n,) of its photo


@dataclass(frozen=True)
class HardNegatives(Table):
    filter: np.ndarray  # (n,)
    margin: np.ndarray  # (n,)
    windows: Windows


def _choose_photos(training_set: TrainingSet, settings: Settings) -> list[TrainingPhoto]:
    """Complete photos: those with the least of the category in them, and then some with keypoints."""

    def occupied(photo: TrainingPhoto) -> float:
        share = boxes.area(photo.truth.box).sum() / np.prod(photo.size)
        return share > 0 if settings.any_rotation else share  # small boxes would mean few objects at a slant

    complete = sorted(
        (each for each in training_set.photos if each.complete),
        key=lambda each: (occupied(each), each.digest),
    )
    wanted = settings.background_photos
    emptiest, others = (wanted // 10, wanted // 2) if settings.features == "deep" else (wanted, wanted // 3)
    posed = sorted(
        (each for each in complete[emptiest:] if each.truth.posed.any()), key=lambda each: each.digest
    )
    return complete[:emptiest] + posed[:others]


class Background:
    """The feature pyramids of complete photos.

    Deep features tell objects from empty background almost without fail. What a poselet must learn from them is
    place, scale and pose, so then most of its negatives are windows that lie on an object but miss its part.
    """

    def __init__(
        self, training_set: TrainingSet, features: FeatureReader, settings: Settings, progress: StepProgress
    ) -> None:
        self._turning, self._deep = bool(settings.any_rotation), settings.features == "deep"
        chosen = _choose_photos(training_set, settings)
        self._visibility_weight = settings.visibility_weight
        memory = np.empty(_MAX_BYTES, np.int8)  # only the part that is written is really taken
        stored, used, channels = [], 0, 1
        # Neighbouring levels give much the same negatives, so with photos to spare, take every other level.
        step = 2 if len(chosen) >= settings.background_photos // 2 else 1

        def levels_of(index: int) -> list[Level]:
            return features(chosen[index]).levels(settings.scales, slice(index % step, None, step))

        pyramids = progress.map(levels_of, range(len(chosen)))
        for photo, levels in zip(chosen, pyramids, strict=True):
            ends = used + np.cumsum([0, *(level.features.size for level in levels)])
            if ends[-1] > _MAX_BYTES:
                break
            views = []
            for level, start, end in zip(levels, ends, ends[1:], strict=False):
                views.append(Level(memory[start:end].reshape(level.features.shape), level.cell))
                views[-1].features[:] = level.features
            if views:
                channels = views[0].features.shape[2]
                stored.append((photo, views, ends[:-1] // channels))
            used = ends[-1]
        self.cells, self.channels = memory[:used].reshape(-1, channels), channels
        self._stored = sorted(stored, key=lambda each: each[0].digest)  # mixes the sources

    def __len__(self) -> int:
        return len(self._stored)

    def features(self, windows: Windows, shape: np.ndarray) -> np.ndarray:
        """(n, rows × columns × channels) int8."""
        cells = np.add.outer(
            windows.origin[:, None] + np.outer(windows.stride, np.arange(shape[0])), np.arange(shape[1])
        )
        return self.cells.take(cells.ravel(), axis=0).reshape(len(windows), shape.prod() * self.channels)

    def random_windows(self, shape: np.ndarray, count: int, random: np.random.Generator) -> Windows:
        """About `count` windows of (rows, columns) cells, uniform over photos, levels and places."""
        found = []
        for index, (photo, levels, _) in enumerate(self._stored):
            room = np.array([level.features.shape[:2] for level in levels]) - shape + 1
            places = room.clip(0).prod(axis=1)
            if places.any():
                level = random.choice(
                    len(levels), -(-count // len(self)), p=places**0.5 / (places**0.5).sum()
                )
                row, column = random.integers(room[level]).T
                corner = np.column_stack([column, row]) - PADDING
                cell = np.array([each.cell for each in levels])[level, None]
                places = cell * np.column_stack([corner, corner + shape[::-1]])
                clear = (boxes.share_inside(places[:, None], photo.truth.box) <= _MAX_ON_OBJECT).all(axis=1)
                found.append(self._windows(index, level, row, column)[clear | self._deep])
        if sum(map(len, found)) < 100:
            raise PoseletsError(
                "The objects fill the complete photos. Give some photos without any as more background",
                "negatives",
            )
        return Windows.concatenate(found)

    def mine(
        self,
        bank: FilterBank,
        seeds: Seeds,
        photos: np.ndarray,
        floor: float,
        keep: int,
        progress: StepProgress,
    ) -> HardNegatives:
        """Each filter's `keep` best windows in those photos, with margins over `floor`."""
        thresholds = np.full(len(bank.shapes), floor, np.float32)

        def scan(index: int) -> HardNegatives:
            peaks, hits = find_peaks(bank, self._stored[index][1], thresholds)
            windows = self._windows(index, hits.level, hits.row, hits.column)
            truth = self._stored[index][0].truth
            overlap, distance = patch_overlaps(peaks, seeds, truth, self._visibility_weight)
            # On an object whose patch is known, a window well away from that patch is a negative too.
            elsewhere = (distance < SECONDARY_DISTANCE) & (overlap < _MAX_ON_OBJECT)
            if self._deep:
                elsewhere = truth.posed & (overlap < _MAX_ON_PATCH)
            if self._turning:
                fits = align(seeds.points, seeds.shape, truth.points, 0, ANY_ROTATION)
                elsewhere |= (abs(np.angle(fits.scale)) > _TURNED_AWAY)[peaks.poselet]
            off = boxes.share_inside(peaks.window[:, None], truth.box) <= _MAX_ON_OBJECT
            return HardNegatives(hits.filter, hits.margin, windows)[(off | elsewhere).all(axis=1)]

        return strongest_hits(
            scan, lambda hard: (hard.filter, hard.margin), photos, thresholds, keep, progress
        )

    def statistics(self, shape: np.ndarray, windows: Windows) -> tuple[np.ndarray, np.ndarray]:
        """The (D,) mean and (D, D) covariance of the features of such windows."""

        def sums(start: int) -> tuple[np.ndarray, np.ndarray]:
            features = self.features(windows[start : start + 5000], shape) / np.float32(UNIT)
            return features.sum(axis=0, dtype=float), features.T @ features

        size = shape.prod() * self.channels
        total, products = np.zeros(size), np.zeros((size, size))
        for first, second in parallel_map(sums, range(0, len(windows), 5000)):
            total += first
            products += second
        mean = total / len(windows)
        return mean, products / len(windows) - np.outer(mean, mean)

    def _windows(self, index: int, level: np.ndarray, row: np.ndarray, column: np.ndarray) -> Windows:
        photo, levels, starts = self._stored[index]
        stride = np.array([each.features.shape[1] for each in levels])[level]
        return Windows(starts[level] + row * stride + column, stride, np.full(len(level), photo.fold))
