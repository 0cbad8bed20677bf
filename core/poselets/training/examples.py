"""Step 1: random seed windows, and the objects whose keypoints lie as theirs do."""

from dataclasses import dataclass

import numpy as np

from poselets import boxes
from poselets.arrays import Table
from poselets.detection.model import Examples, Seeds
from poselets.errors import PoseletsError
from poselets.features.hog import CELL
from poselets.training.alignment import MAX_DISTANCE, align, mirrored
from poselets.training.corpus import MIN_KEYPOINTS, Corpus
from poselets.training.progress import Progress
from poselets.training.settings import Settings

_WINDOW_SIZES = 0.25, 1.15  # a seed's longer side, over its object's
_MIN_ON_OBJECT = 0.5  # share of a seed window in its object's box
_MIN_IN_PHOTO = 0.6  # share of any window in the photo
_MIN_SPREAD = 0.12  # of a seed's keypoints, over the window's size; a tighter knot cannot place the window
_MAX_OFF_CENTER = 0.22  # of their mean, over the window's size
_MAX_TILT = np.radians(8)  # of the mean example; a seed that needs them all turned shows a rare pose
_MIN_RESOLUTION = 0.8  # an example may be this much smaller than the finest scale finds
_MIN_FOUND = 0.5  # a seed must find this share of the wanted examples
_TRIES = 500  # for each candidate


@dataclass(frozen=True)
class Candidates(Table):
    seeds: Seeds
    examples: Examples


class ExampleSearch:
    """Every object of a corpus that has keypoints, followed by their mirrored copies."""

    def __init__(self, corpus: Corpus, scales_first: np.ndarray) -> None:
        rows = np.flatnonzero(corpus.objects.posed)
        objects, photo = corpus.objects[rows], corpus.object_photo[rows]
        frames = np.array([(0, 0, *each.size) for each in corpus.photos], float)[photo]
        self.points = np.concatenate([objects.points, mirrored(objects.points, corpus.skeleton)])
        self.box, self.frame = (
            np.concatenate([b, b[:, [2, 1, 0, 3]] * [-1, 1, -1, 1]]) for b in (objects.box, frames)
        )
        self.photo, self.instance = np.tile(photo, 2), np.tile(objects.instance, 2)
        self.finest_cell = CELL / scales_first[self.photo]

    def seed(self, copy: int, window: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """The (K, 3) keypoints of one copy inside a (4,) window of (rows, columns) cells."""
        points = self.points[copy]
        cells = (points[:, :2] - boxes.centers(window)) * shape[1] / boxes.sizes(window)[0]
        inside = (points[:, 2] > 0) & (2 * np.abs(cells) <= shape[::-1]).all(axis=1)
        return np.column_stack([cells, points[:, 2]]) * inside[:, None]

    def nearest(
        self, seed: np.ndarray, shape: tuple[int, int], count: int, visibility_weight: float
    ) -> Candidates:
        """One candidate: a seed and up to `count` of its nearest examples."""
        found = align(seed[None], np.array([shape]), self.points, visibility_weight)[0]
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
        spread, off_center = (
            np.sqrt(inside.var(axis=0).sum() / np.prod(shape)),
            abs(inside.mean(axis=0)) / shape[::-1],
        )
        return seed if spread >= _MIN_SPREAD and off_center.max() <= _MAX_OFF_CENTER else None


def find_candidates(corpus: Corpus, settings: Settings, progress: Progress) -> Candidates:
    search = ExampleSearch(corpus, np.array([settings.scales.first(*photo.size) for photo in corpus.photos]))

    def candidate(index: int) -> Candidates | None:
        random = np.random.default_rng([settings.seed, index])
        for _ in range(_TRIES):
            shape = settings.shapes[random.integers(len(settings.shapes))]
            if (seed := search.random_seed(shape, random)) is not None:
                found = search.nearest(seed, shape, settings.examples, settings.visibility_weight)
                transforms = found.examples.transform[found.examples.photo >= 0]
                tilts = np.arctan2(transforms[:, 1, 0], transforms[:, 1, 1])  # the same for mirrored copies
                if len(tilts) >= _MIN_FOUND * settings.examples and abs(tilts.mean()) <= _MAX_TILT:
                    return found
        return None

    found = [each for each in progress.map(candidate, range(settings.candidates or 0)) if each is not None]
    if not found:
        raise PoseletsError(
            f"No pose recurs in {_MIN_FOUND * settings.examples:.0f} objects: training needs more objects, "
            f"about {np.min(settings.shapes) * search.finest_cell.min():.0f} pixels across or larger"
        )
    return Candidates.concatenate(found)
