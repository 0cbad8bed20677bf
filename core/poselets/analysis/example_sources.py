"""The best examples of a poselet that are at hand, down to its best matches in photos without labels."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from poselets._utils.errors import UnreadablePhoto
from poselets.analysis.examples import Example, ExampleFinder, TrainingPhotos
from poselets.analysis.photos import PhotoAnalyser
from poselets.analysis.pictures import window_transform
from poselets.features.scan import FilterBank
from poselets.labels import Category, Dataset, Photo, boxes
from poselets.models.poselet.activations import find_peaks

_NEW_PHOTOS = 12  # the first ones, which are searched for matches
_SCANNED_PHOTOS = 200  # and others whose scans are ready
_DENSE_PHOTOS = 5  # searched with no threshold, for a poselet that is active on no object in those
_MATCHES = 24
_INSIDE = 0.7  # the share of a window within a detection's box, from which it is on that object


class _Match(NamedTuple):
    photo: Photo
    window: np.ndarray  # (4,)
    q: float
    on_object: bool


class ExampleSources:
    """The first data set is the open one, and `category` is the model's in it. Others may hold training photos."""

    def __init__(
        self, analyser: PhotoAnalyser, datasets: Sequence[Dataset], category: Category | None
    ) -> None:
        self._analyser, self._dataset, self._category = analyser, datasets[0], category
        self._detector, self._model = analyser.detector, analyser.detector.model
        self.training = TrainingPhotos(self._model, datasets)

    def labelled(self, poselet: int) -> list[Example]:
        """The labelled objects whose pose is most like the poselet's, nearest first."""
        return self._finder.best_matches(self._model, poselet) if self._finder else []

    def in_photos(self, poselet: int, check: Callable[[], None] = lambda: None) -> list[Example]:
        """The windows that it scores highest, best first: only those on detected objects, if there are any.

        `check` is called between photos, and may raise.
        """
        found = list(self._activations(poselet, check))
        if not any(each.on_object for each in found):
            found += self._best_windows(poselet, check)
        found = [each for each in found if each.on_object] or found
        shape = tuple(self._model.poselets.seeds.shape[poselet].tolist())
        return [
            Example(self._dataset.source(photo), photo.id, None, window_transform(window, shape), q=q)
            for photo, window, q, _ in sorted(found, key=lambda each: -each.q)[:_MATCHES]
        ]

    def best(self, poselet: int, check: Callable[[], None] = lambda: None) -> list[Example]:
        return self.training.examples(poselet) or self.labelled(poselet) or self.in_photos(poselet, check)

    @cached_property
    def _finder(self) -> ExampleFinder | None:
        info, category = self._model.info, self._category
        return ExampleFinder(self._dataset, category, info.skeleton, info.scales) if category else None

    def _activations(self, poselet: int, check: Callable[[], None]) -> Iterator[_Match]:
        dataset, analyser = self._dataset, self._analyser
        scanned = (each for each in dataset.photos[_NEW_PHOTOS:] if analyser.has_seen(dataset.source(each)))
        for photo in (*dataset.photos[:_NEW_PHOTOS], *islice(scanned, _SCANNED_PHOTOS)):
            check()
            with suppress(UnreadablePhoto):
                scan = analyser.analyse(dataset, photo, self._category).scan
                found = scan.activations
                detected = np.flatnonzero(scan.detections.score >= self._detector.threshold)
                for row in np.flatnonzero(found.poselet == poselet):
                    yield _Match(
                        photo, found.window[row], float(found.q[row]), found.detection[row] in detected
                    )

    def _best_windows(self, poselet: int, check: Callable[[], None]) -> Iterator[_Match]:
        poselets = self._model.poselets
        filters = poselets.filters[poselet : poselet + 1]
        bank = FilterBank(filters.weights, filters.bias, filters.shape)
        for photo in self._dataset.photos[:_DENSE_PHOTOS]:
            check()
            with suppress(UnreadablePhoto):
                levels = self._detector.levels(self._dataset.source(photo).read())
                peaks, _ = find_peaks(bank, levels, np.array([-np.inf]))
                scan = self._analyser.analyse(self._dataset, photo, self._category).scan
                objects = scan.detections.above(self._detector.threshold).box
                inside = boxes.share_inside(peaks.window[:, None], objects).max(axis=1, initial=0) >= _INSIDE
                for row in np.lexsort((-peaks.margin, ~inside))[:1]:
                    q = poselets.statistics.q(np.array([poselet]), peaks.margin[[row]])
                    yield _Match(photo, peaks.window[row], q.item(), inside[row])
