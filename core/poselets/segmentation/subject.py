"""One hypothesis in its frame: what the stages after the prior start from."""

from dataclasses import dataclass

import numpy as np

from poselets import boxes
from poselets.detection.model import Poselets
from poselets.detection.trace import Trace
from poselets.features.pyramid import Octaves
from poselets.segmentation.appearance import Appearance
from poselets.segmentation.frame import Frame
from poselets.segmentation.prior import Prior, other_support, shape_prior


@dataclass(frozen=True)
class Subject:
    octaves: Octaves
    trace: Trace
    hypothesis: int
    frame: Frame
    pixels: np.ndarray  # (height, width, 3) uint8
    appearance: Appearance
    prior: Prior
    expected: tuple[np.ndarray, ...]  # (height, width) maps of the prior, and of all other activations

    @classmethod
    def of(
        cls, octaves: Octaves, trace: Trace, hypothesis: int, poselets: Poselets, masks: np.ndarray
    ) -> "Subject":
        frame = Frame.around(trace.hypotheses.box[hypothesis], trace.photo_size)
        pixels, prior = frame.cut(octaves), shape_prior(trace, hypothesis, poselets, masks, frame)
        others = other_support(trace, hypothesis, poselets, masks, frame)
        expected = prior.mean, np.sqrt(prior.soft), np.log1p(prior.total), np.log1p(others)
        return cls(octaves, trace, hypothesis, frame, pixels, Appearance.of(pixels), prior, expected)

    @property
    def box(self) -> np.ndarray:
        return self.trace.hypotheses.box[self.hypothesis]

    @property
    def score(self) -> float:
        return self.trace.hypotheses.score[self.hypothesis]

    def situation(self, grid: Frame) -> tuple[np.ndarray, ...]:
        """Each pixel's place in the box and in the photo, and the box's score, shape and size. They broadcast."""
        photo_size, (width, height) = self.trace.photo_size, boxes.sizes(self.box)
        (across, down), (x, y) = grid.place(self.box), grid.place(np.array([0, 0, *photo_size]))
        overall = self.score + 0.01, width / height, width * height / np.prod(photo_size)
        return abs(across), down, *np.log(overall), abs(x), y
