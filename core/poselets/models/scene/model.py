"""A trained scene model."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from poselets._utils.arrays import Table, sigmoid
from poselets.media.sources import ImageSource
from poselets.models.recorded_photos import RecordedPhotos
from poselets.models.scene.cascades import Cascades
from poselets.models.scene.grid import SMALLEST
from poselets.models.scene.layout import Layout
from poselets.models.scene.prior import ScenePrior
from poselets.models.scene.responses import Responses

FULL_SIZE = 56  # pixels: from here on, the grid has nearly all the positions at which parts are detected


class SceneMetadata(Struct, frozen=True):
    layout: Layout
    objects: int  # with keypoints, in its training photos
    photos: tuple[tuple[str, str], ...]  # the name and identity of each training photo
    photo_sizes: tuple[tuple[int, int], ...] = ()  # the width and height of each; empty in old files


@dataclass(frozen=True)
class Acceptance(Table):
    """How likely an object is to be real, given what it adds to the log likelihood.

    At a gain of its margin the score is one half, and the search removes objects that do not exceed that.
    The margin is less for small objects, whose parts can add nothing.
    """

    margins: NDArray[np.floating]  # (2,) at SMALLEST, and from FULL_SIZE on
    sharpness: NDArray[np.floating]  # the slope of the log odds against the log of the gain

    def margin(self, sizes: NDArray[np.floating]) -> NDArray[np.floating]:
        return np.exp(np.interp(np.log(sizes), np.log([SMALLEST, FULL_SIZE]), np.log(self.margins)))

    def log_odds(self, gains: NDArray[np.floating], sizes: NDArray[np.floating]) -> NDArray[np.floating]:
        return self.sharpness * np.log(np.maximum(gains, 1e-9) / self.margin(sizes))

    def score(self, gains: NDArray[np.floating], sizes: NDArray[np.floating]) -> NDArray[np.floating]:
        return sigmoid(self.log_odds(gains, sizes))


@dataclass(frozen=True)
class SceneModel:
    info: SceneMetadata
    cascades: Cascades
    responses: Responses
    prior: ScenePrior
    acceptance: Acceptance  # for all the detectors together
    alone: Acceptance  # with a row for each one by itself

    @property
    def layout(self) -> Layout:
        return self.info.layout

    @cached_property
    def part_precisions(self) -> NDArray[np.floating]:
        return np.linalg.inv(self.prior.part_covariances)

    def only(self, detector: int) -> "SceneModel":
        """The model of one detector by itself: the others are taken to see nothing."""
        peak = self.responses.peak * (np.arange(len(self.responses)) == detector)
        return replace(self, responses=replace(self.responses, peak=peak), acceptance=self.alone[detector])

    def trained_on(self, photo: ImageSource) -> bool:
        return photo in self._training_photos

    @cached_property
    def _training_photos(self) -> RecordedPhotos:
        return RecordedPhotos(self.info.photos, self.info.photo_sizes)

    def __repr__(self) -> str:
        return f"<SceneModel of {self.layout.category!r}: detectors of {', '.join(self.layout.detectors)}>"
