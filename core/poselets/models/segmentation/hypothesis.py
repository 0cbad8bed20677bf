"""One hypothesis in its frame: what the stages after the prior start from."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from poselets.features.deep import DeepFeatures
from poselets.features.extractor import PhotoFeatures
from poselets.labels import boxes
from poselets.models.segmentation.appearance import Appearance
from poselets.models.segmentation.frame import Frame
from poselets.models.segmentation.prior import ShapeVotes, other_support, shape_prior

_SURE, _OF_PEAK = 0.7, 0.5  # from this score, the threshold is at most this share of the prior's peak


class FramedHypothesis:
    """Maps are (height, width) over the frame. Those that the prior does not need are made on first use."""

    def __init__(self, features: PhotoFeatures, votes: ShapeVotes, hypothesis: int) -> None:
        self.features, self.votes, self._hypothesis = features, votes, hypothesis
        self.box, self.score = votes.hypotheses.box[hypothesis], votes.hypotheses.score[hypothesis]
        self.frame = Frame.around(self.box, votes.photo_size, self.score, isinstance(features, DeepFeatures))
        self.prior = shape_prior(votes, hypothesis, self.frame)

    @cached_property
    def pixels(self) -> NDArray[np.uint8]:
        return self.frame.cut(self.features.photo)

    @cached_property
    def appearance(self) -> Appearance:
        return Appearance.of(self.pixels)

    @cached_property
    def expected(self) -> tuple[NDArray[np.floating], ...]:
        """Maps of the prior, and of all other activations."""
        prior, others = self.prior, other_support(self.votes, self._hypothesis, self.frame)
        return prior.mean, np.sqrt(prior.soft), np.log1p(prior.total), np.log1p(others)

    def threshold(self, fitted: float) -> float:
        """On the soft prior. Verification can be sure of an object whose Q are low, and it too needs a silhouette."""
        peak = float(self.prior.soft.max())
        return min(fitted, _OF_PEAK * peak) if peak and self.score >= _SURE else fitted

    def situation(self, grid: Frame) -> tuple[NDArray[np.floating], ...]:
        """Each pixel's place in the box and in the photo, and the box's score, shape and size. They broadcast."""
        photo_size, (width, height) = self.votes.photo_size, boxes.sizes(self.box)
        (across, down), (x, y) = grid.place(self.box), grid.place(np.array([0, 0, *photo_size]))
        overall = self.score + 0.01, width / height, width * height / np.prod(photo_size)
        return abs(across), down, *np.log(overall), abs(x), y
