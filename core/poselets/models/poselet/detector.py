"""A model made ready to run on photos."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from poselets._utils.parallel import one_blas_thread
from poselets._utils.resources import PERSON_MODEL
from poselets.features.pyramid import ImagePyramid, Level
from poselets.features.scan import FilterBank
from poselets.labels.detections import Detections
from poselets.media.images import PhotoLike, as_pixels
from poselets.models.poselet.activations import activate, find_peaks
from poselets.models.poselet.consistency import distances
from poselets.models.poselet.model import PoseletModel, Scores
from poselets.models.poselet.model_file import load_model
from poselets.models.poselet.trace import Evidence, Trace, interpret

_FAST_LEVELS = 3  # in an octave
_NEVER = 1e6  # a margin that no window reaches


class Detector:
    """Finds a model's category in photos. One detector can serve several threads at once."""

    def __init__(
        self,
        model: PoseletModel | Path | str | None = None,
        *,
        scores: Scores = "Q",
        poselets: int | None = None,
        fast: bool = False,
        verify: bool = True,
        tau: float | None = None,
    ) -> None:
        """`model` defaults to the shipped person model.

        `poselets` takes its first N, `fast` searches fewer scales, and without `verify` it stops where the paper does.
        Activations closer than `tau` are consistent; by default it is the model's own τ.
        """
        self.model = model if isinstance(model, PoseletModel) else load_model(model or PERSON_MODEL)
        if tau is not None:
            layers = {key: replace(each, tau=tau) for key, each in self.model.layers.items()}
            self.model = replace(self.model, layers=layers)
        count = self.model.counts[-1] if poselets is None else poselets
        self.scores, self.layers = scores, self.model.layers_for(count, scores)
        self.verifier = self.model.verifier if verify else None
        self.poselets = self.model.poselets[:count]
        if muted := self.model.info.muted:
            fitted = self.poselets.statistics
            least = np.where(np.isin(np.arange(count), muted), _NEVER, fitted.threshold)
            self.poselets = replace(self.poselets, statistics=replace(fitted, threshold=least))
        self.scales = self.model.info.scales
        if fast:
            levels = min(_FAST_LEVELS, self.scales.levels_per_octave)
            self.scales = msgspec.structs.replace(self.scales, levels_per_octave=levels)

    def __repr__(self) -> str:
        settings = f"scores {self.scores}, τ {self.layers.tau:.3g}, threshold {self.threshold:.2f}"
        return f"<Detector of {self.model.info.category!r}: {len(self.poselets)} poselets, {settings}>"

    @cached_property
    def _bank(self) -> FilterBank:
        filters = self.poselets.filters
        return FilterBank(filters.weights, filters.bias, filters.shape, self.model.info.slack)

    @property
    def threshold(self) -> float:
        """The score from which a hypothesis is worth showing."""
        return (self.verifier or self.layers).threshold

    def levels(self, image: NDArray[np.uint8]) -> list[Level]:
        """The feature pyramid that it scans."""
        return self.model.extractor.of(ImagePyramid(image)).levels(self.scales)

    @one_blas_thread
    def trace(self, image: PhotoLike) -> Trace:
        """Every stage of the detection in a photo: a path, a Pillow image or (height, width, 3) uint8 RGB."""
        image = as_pixels(image)
        levels = self.levels(image)
        peaks, _ = find_peaks(self._bank, levels, self.poselets.statistics.threshold)
        activations = activate(peaks, self.poselets)
        size = image.shape[1], image.shape[0]
        evidence = Evidence(
            size, self.model.info.skeleton, activations, distances(activations), levels[self.scales.octaves]
        )
        return interpret(evidence, self.layers, self.scores, self.verifier)

    def detect(self, image: PhotoLike) -> Detections:
        """Every hypothesis, however weak; `.above(detector.threshold)` keeps the likely ones."""
        return self.trace(image).detections
