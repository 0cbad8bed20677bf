"""What any pose estimator knows before it looks at a photo."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets.labels.detections import Detections
from poselets.models.pose.prior import PosePrior, Template, as_complex

MIN_SIZE = 2.0  # pixels in one unit of the template
_CHANCE = 0.02  # the odds of an object that no hypothesis is on, beside a hypothesis's score


@dataclass(frozen=True)
class PoseStatistics:
    """The training poses, and how near the activations' votes came to them."""

    template: Template
    prior: PosePrior
    vote_spread: NDArray[np.floating]  # (K,) how far off a vote usually is, in units of the template

    def __post_init__(self) -> None:
        (k,), (c,) = self.vote_spread.shape, self.prior.count.shape
        require_shapes(
            (self.template.points, (k, 2)),
            (self.template.spans, (k, k)),
            (self.template.turns, ()),
            *([] if self.template.steadiness is None else [(self.template.steadiness, (k,))]),
            (self.prior.mean, (max(c, 1), k, 2)),
            (self.prior.covariance, (c, 2 * k, 2 * k)),
            (self.prior.presence, (c, k)),
            (self.prior.turns, (c,)),
        )

    def choose(
        self, detections: Detections, placed: NDArray[np.floating], odds: NDArray[np.floating], area: float
    ) -> int | None:
        """The detection whose votes best explain the (K, 3) placed keypoints, if any does better than chance.

        `odds` (H,) are theirs beforehand, and `area` is the photo's.
        """
        seen = placed[:, 2] > 0
        misfit, variance = (each[:, seen] for each in self.misfit(detections.keypoints, placed))
        density = -np.log(2 * np.pi * variance) - 3 * np.log1p(misfit / 4)
        # By chance, the first click is anywhere, and the others are within reach of it.
        reach = as_complex(placed[seen]).var() + 1
        chance = np.log(_CHANCE / area) - (seen.sum() - 1) * np.log(2 * np.pi * 3 * reach)
        best = int(np.argmax(np.append(chance, np.log(odds + 1e-9) + density.sum(axis=1))))
        return best - 1 if best else None

    def misfit(self, votes: np.ndarray, placed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For (..., K, 3) votes, the (..., K) squared standard errors against `placed`, and their variances."""
        size = abs(self.template.frames(as_complex(votes), votes[..., 2] + 0.01)[0])
        variance = (np.maximum(size, MIN_SIZE)[..., None] * self.vote_spread) ** 2
        return abs(as_complex(votes) - as_complex(placed)) ** 2 / variance, variance


def require_shapes(*arrays: tuple[NDArray, tuple[int, ...]]) -> None:
    """Kernels do not check their indices, so the sizes in a model file must agree."""
    if not all(array.shape == shape and np.isfinite(array).all() for array, shape in arrays):
        raise ValueError("the arrays of the poses do not fit together")
