"""Beyond the paper: each pixel decided by the object's own colours, in a few rounds of logistic regression."""

from dataclasses import dataclass

import cv2
import numpy as np

from poselets.arrays import sigmoid
from poselets.kernels import kernel
from poselets.segmentation.prior import Prior

ROUNDS = 3
REFINEMENT_FEATURES = 15
_BINS = 16  # of each Lab channel
_SPREADS = (4.0, 25.0)  # pixels over which belief spreads where nothing changes


@dataclass(frozen=True)
class Cues:
    """What stays the same in every round, over one frame."""

    shape: np.ndarray  # (8, height, width) features of the prior, the aligned mask and the box
    colour: np.ndarray  # (height, width) each pixel's colour bin
    gaps: np.ndarray  # (2, height, width) how different it is from the pixel to its left, and above

    @classmethod
    def of(
        cls, pixels: np.ndarray, prior: Prior, aligned: np.ndarray, box: np.ndarray, score: float
    ) -> "Cues":
        """`aligned` is the (height, width) boolean mask, and `box` the hypothesis's (4,) box in the frame."""
        rows, columns = np.indices(aligned.shape, np.float32, sparse=True)
        left, top, right, bottom = box.tolist()
        across = np.minimum(columns - left, right - columns) / (right - left)
        down = np.minimum(rows - top, bottom - rows) / (bottom - top)
        near = cv2.GaussianBlur(aligned.astype(np.float32), (0, 0), 3)
        shape = (
            _log_odds(prior.mean),
            prior.mean,
            np.sqrt(prior.soft),
            near,
            np.tanh(6 * across),
            np.tanh(6 * down),
            score,
            1,
        )
        lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab).astype(np.float32)
        bins = np.clip(
            (lab - np.float32([0, 88, 88])) * np.float32([1 / 256, 1 / 96, 1 / 96]) * _BINS, 0, _BINS - 1
        ).astype(np.int32)
        smooth = cv2.GaussianBlur(lab, (3, 3), 0.6) * np.float32([1, 2, 2])
        gaps = [abs(smooth - np.roll(smooth, 1, axis)) @ np.ones(3, np.float32) for axis in (1, 0)]
        return cls(
            np.array(np.broadcast_arrays(*shape), np.float32),
            bins @ np.int32([_BINS**2, _BINS, 1]),
            np.array(gaps),
        )

    @property
    def first_belief(self) -> np.ndarray:
        return (self.shape[1] + self.shape[3]) / 2

    def features(self, belief: np.ndarray) -> np.ndarray:
        """(REFINEMENT_FEATURES, height, width), given the (height, width) probability from the round before."""
        inside, outside = (_density(self.colour, weights) for weights in (belief, 1 - belief))
        colour = np.log(inside / outside)[self.colour]
        spread = [
            _spread(values, np.exp(-(1 + self.gaps / 3) / np.float32(reach)))
            for values in (belief, colour)
            for reach in _SPREADS
        ]
        return np.array(
            [*self.shape, colour, cv2.GaussianBlur(belief, (0, 0), 2), cv2.blur(belief, (25, 25)), *spread]
        )

    def update(self, belief: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return sigmoid(np.tensordot(weights.astype(np.float32), self.features(belief), 1))


def refine(cues: Cues, weights: np.ndarray) -> np.ndarray:
    """The (height, width) probability of the object, from (ROUNDS, REFINEMENT_FEATURES) weights."""
    belief = cues.first_belief
    for row in weights:
        belief = cues.update(belief, row)
    return belief


def _log_odds(probability: np.ndarray) -> np.ndarray:
    return np.log((probability + 0.02) / (1.02 - probability))


def _density(colour: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(_BINS³,) a smoothed histogram of the weighted colours."""
    counts = np.bincount(colour.ravel(), weights.ravel(), _BINS**3).astype(np.float32).reshape((_BINS,) * 3)
    return cv2.GaussianBlur(counts, (3, 3), 0.6).ravel() / np.float32(weights.sum() + 1) + np.float32(3e-5)


@kernel
def _spread(values: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Smoothing that stops at edges (Gastal and Oliveira, 2011). `links` (2, h, w) tie pixels left and up."""
    result = values.copy()
    height, width = result.shape
    for _ in range(2):
        for y in range(height):
            for x in range(1, width):
                result[y, x] += links[0, y, x] * (result[y, x - 1] - result[y, x])
            for x in range(width - 1, 0, -1):
                result[y, x - 1] += links[0, y, x] * (result[y, x] - result[y, x - 1])
        for y in range(1, height):
            for x in range(width):
                result[y, x] += links[1, y, x] * (result[y - 1, x] - result[y, x])
        for y in range(height - 1, 0, -1):
            for x in range(width):
                result[y - 1, x] += links[1, y, x] * (result[y, x] - result[y - 1, x])
    return result
