"""Step 1: random seed windows, and the objects whose keypoints lie as theirs do."""

from dataclasses import dataclass

import numpy as np

from poselets._utils.arrays import Table
from poselets._utils.errors import PoseletsError
from poselets.features.hog import CELL
from poselets.labels import boxes
from poselets.models.poselet.model import Examples, Seeds
from poselets.models.poselet.training.alignment import ANY_ROTATION, MAX_DISTANCE, MAX_ROTATION, align
from poselets.models.poselet.training.settings import Settings
from poselets.training.mirroring import mirrored, mirrored_boxes
from poselets.training.progress import StepProgress
from poselets.training.training_set import MIN_KEYPOINTS, TrainingSet

_WINDOW_SIZES = 0.25, 1.15  # a seed's longer side, over its object's
_MIN_ON_OBJECT = 0.5  # share of a seed window in its object's box
_MIN_IN_PHOTO = 0.6  # share of any window in the photo
_MIN_SPREAD = 0.12  # of a seed's keypoints, over the window's size; a tighter knot cannot place the window
_MAX_OFF_CENTER = 0.22  # of their mean, over the window's size
_MAX_TILT = np.radians(8)  # of the mean example; a seed that needs them all turned shows a rare pose
_MIN_RESOLUTION = 0.8  # an example may be this much smaller than the finest scale finds
_MIN_FOUND = 0.5  # a seed must find this share of the wanted examples
_TRIES = 500  # for each candidate
_FEW_KEYPOINTS = 8  # with fewer, or with boxes that are this many times longer than wide,
_THIN = 3  # a window at random rarely holds enough keypoints or enough of the object
_GROUP_MARGINS = 1.2, 1.7  # a window round some keypoints, over the least that holds them


@dataclass(frozen=True)
class Candidates(Table):
    seeds: Seeds
    examples: Examples


class ExampleSearch:
    """Every object of a training set that has keypoints, followed by their mirrored copies."""

    def __init__(
        self, training_set: TrainingSet, scales_first: np.ndarray, any_rotation: bool = False
    ) -> None:
        self._max_rotation = ANY_ROTATION if any_rotation else MAX_ROTATION
        rows = np.flatnonzero(training_set.objects.posed)
        objects, photo = training_set.objects[rows], training_set.object_photo[rows]
        frames = np.array([(0, 0, *each.size) for each in training_set.photos], float).reshape(-1, 4)[photo]
        self.points = np.concatenate([objects.points, mirrored(objects.points, training_set.skeleton)])
        self.box, self.frame = (np.concatenate([b, mirrored_boxes(b)]) for b in (objects.box, frames))
        self.photo, self.instance = np.tile(photo, 2), np.tile(objects.instance, 2)
        self.finest_cell = CELL / scales_first[self.photo]

    def seed(self, copy: int, window: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The (K, 3) keypoints of one copy inside a (4,) window of (rows, columns) cells."""
        points = self.points[copy]
        cells = (points[:, :2] - boxes.centers(window)) * shape[1] / boxes.sizes(window)[0]
        return _inside(cells, points[:, 2], shape)

    def nearest(
        self, seed: np.ndarray, shape: tuple[int, int], count: int, visibility_weight: float
    ) -> Candidates:
        """One candidate: a seed and up to `count` of its nearest examples."""
        found = align(seed[None], np.array([shape]), self.points, visibility_weight, self._max_rotation)[0]
        cell = np.abs(found.scale)
        windows = boxes.around(
            np.column_stack([found.center.real, found.center.imag]), np.outer(cell, shape[::-1])
        )
        usable = np.flatnonzero(
            (found.distance < MAX_DISTANCE)
            & (cell >= _MIN_RESOLUTION * self.finest_cell)
            & (boxes.share_inside(windows, self.frame) >= _MIN_IN_PHOTO)
        )
        copies = usable[np.argsort(found.distance[usable], kind="stable")[:count]]
        transforms = found[copies].transforms()
        transforms[copies >= len(self.points) // 2, 0] *= -1

        def padded(values: np.ndarray, filler: float) -> np.ndarray:
            return np.concatenate(
                [values, np.full((count - len(values), *values.shape[1:]), filler, values.dtype)]
            )[None]

        return Candidates(
            Seeds(seed[None], np.array([shape])),
            Examples(
                padded(self.photo[copies].astype(np.int32), -1),
                padded(self.instance[copies], -1),
                padded(transforms.astype(np.float32), 0),
                padded(found.distance[copies].astype(np.float32), np.inf),
            ),
        )

    def random_seed(self, shape: tuple[int, int], random: np.random.Generator) -> np.ndarray | None:
        """The keypoints of a window of uniform place and size on a random copy; None if it makes a poor seed."""
        copy = int(random.integers(len(self.points)))
        box = self.box[copy]
        cell = random.uniform(*_WINDOW_SIZES) * boxes.sizes(box).max() / max(shape)
        window = boxes.around(box[:2] + random.random(2) * boxes.sizes(box), cell * np.array(shape[::-1]))
        if (
            cell < self.finest_cell[copy]
            or boxes.share_inside(window, box) < _MIN_ON_OBJECT
            or boxes.share_inside(window, self.frame[copy]) < _MIN_IN_PHOTO
        ):
            return None
        seed = self.seed(copy, window, shape)
        inside = seed[seed[:, 2] > 0, :2]
        if len(inside) < max(MIN_KEYPOINTS, min(4, len(seed) // 4)):
            return None
        off_center = abs(inside.mean(axis=0)) / shape[::-1]
        return seed if _spread(seed, shape) >= _MIN_SPREAD and off_center.max() <= _MAX_OFF_CENTER else None

    def group_seed(
        self, shapes: np.ndarray, heading: float | None, random: np.random.Generator
    ) -> tuple[np.ndarray, tuple[int, int]] | None:
        """The keypoints and shape of a window round some neighbouring keypoints of a random copy.

        It needs no box, and takes the best fitting of (S, 2) shapes. With a `heading` in radians, the copy is first
        turned so that the line between its farthest keypoints points that way.
        """
        copy = int(random.integers(len(self.points)))
        points = self.points[copy]
        labelled = np.flatnonzero(points[:, 2])
        if len(labelled) < MIN_KEYPOINTS:
            return None
        places = points[:, 0] + 1j * points[:, 1]
        links = places[labelled, None] - places[labelled]
        if heading is not None:
            places = places * np.exp(1j * (heading - np.angle(links.flat[np.argmax(abs(links))])))
        xy = np.column_stack([places.real, places.imag])
        count = random.integers(MIN_KEYPOINTS, len(labelled) + 1)
        group = xy[labelled[np.argsort(abs(random.choice(links)))[:count]]]
        cells = (np.ptp(group, axis=0) / shapes[:, ::-1]).max(axis=1)
        best = np.argmin(cells**2 * shapes.prod(axis=1))
        cell = max(cells[best] * random.uniform(*_GROUP_MARGINS), self.finest_cell[copy])
        center = (group.min(axis=0) + group.max(axis=0)) / 2 + cell * random.uniform(-0.5, 0.5, 2)
        shape = int(shapes[best, 0]), int(shapes[best, 1])
        seed = _inside((xy - center) / cell, points[:, 2], shape)
        return (seed, shape) if _spread(seed, shape) >= _MIN_SPREAD else None


def _inside(cells: np.ndarray, visibility: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """(K, 3) keypoints from their (K, 2) places, all 0 where they are outside a window of that shape."""
    inside = (visibility > 0) & (2 * np.abs(cells) <= shape[::-1]).all(axis=1)
    return np.column_stack([cells, visibility]) * inside[:, None]


def _spread(seed: np.ndarray, shape: tuple[int, int]) -> float:
    return np.sqrt(seed[seed[:, 2] > 0, :2].var(axis=0).sum() / np.prod(shape))


def find_candidates(training_set: TrainingSet, settings: Settings, progress: StepProgress) -> Candidates:
    """Their examples are all in original photos. With any rotation, seeds face evenly round the circle."""
    training_set = training_set.originals
    turning = bool(settings.any_rotation)
    count = settings.candidates or 0
    first = np.array([settings.scales.first(*photo.size) for photo in training_set.photos])
    search = ExampleSearch(training_set, first, turning)
    sides = np.sort(boxes.sizes(search.box))
    by_groups = (
        turning
        or len(training_set.skeleton.names) < _FEW_KEYPOINTS
        or np.median(sides[:, 1] - _THIN * sides[:, 0]) > 0
    )

    def draw(index: int, random: np.random.Generator) -> tuple[np.ndarray, tuple[int, int]] | None:
        if by_groups:
            heading = 2 * np.pi * index / count if turning else None
            return search.group_seed(np.array(settings.shapes), heading, random)
        shape = settings.shapes[random.integers(len(settings.shapes))]
        seed = search.random_seed(shape, random)
        return None if seed is None else (seed, shape)

    def candidate(index: int) -> Candidates | None:
        random = np.random.default_rng([settings.seed, index])
        for _ in range(_TRIES):
            if drawn := draw(index, random):
                found = search.nearest(*drawn, settings.examples, settings.visibility_weight)
                transforms = found.examples.transform[found.examples.photo >= 0]
                tilts = np.arctan2(transforms[:, 1, 0], transforms[:, 1, 1])  # the same for mirrored copies
                if len(tilts) >= _MIN_FOUND * settings.examples and (
                    turning or abs(tilts.mean()) <= _MAX_TILT
                ):
                    return found
        return None

    found = [each for each in progress.map(candidate, range(count)) if each is not None]
    if not found:
        raise PoseletsError(
            f"No pose recurs in {_MIN_FOUND * settings.examples:.0f} objects: training needs more objects, "
            f"about {np.min(settings.shapes) * search.finest_cell.min():.0f} pixels across or larger"
        )
    return Candidates.concatenate(found)
