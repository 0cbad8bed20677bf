"""A frame's colours: which of them belong to the object, and where they change."""

from dataclasses import dataclass

import cv2
import numpy as np

from poselets.kernels import kernel

_BINS = 16  # of each Lab channel
_LOWEST, _RANGE = np.array([[0, 88, 88], [256, 96, 96]], np.float32)  # of the bins


@dataclass(frozen=True)
class Appearance:
    lab: np.ndarray  # (height, width, 3) uint8
    colour: np.ndarray  # (height, width) each pixel's bin
    gaps: np.ndarray  # (2, height, width) how different it is from the pixel to its left, and above

    @classmethod
    def of(cls, pixels: np.ndarray) -> "Appearance":
        lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
        bins = np.clip((lab - _LOWEST) * (_BINS / _RANGE), 0, _BINS - 1).astype(np.int16)
        smooth = blur(lab * np.array([1, 2, 2], np.float32), 0.6)
        gaps = [abs(smooth - np.roll(smooth, 1, axis)) @ np.ones(3, np.float32) for axis in (1, 0)]
        return cls(lab, (bins[..., 0] * _BINS + bins[..., 1]) * _BINS + bins[..., 2], np.array(gaps))

    def likeness(self, belief: np.ndarray) -> np.ndarray:
        """The log ratio of how common each pixel's colour is inside and outside a (height, width) soft mask."""
        inside, outside = (self._density(weights) for weights in (belief, 1 - belief))
        return np.log(inside / outside)[self.colour]

    def rarity(self, photo: "Appearance", background: np.ndarray) -> np.ndarray:
        """Minus the log of how common each pixel's colour is in the soft `background` of a view of the photo."""
        return -np.log(photo._density(background))[self.colour]

    def spread(self, reach: float, *maps: np.ndarray) -> list[np.ndarray]:
        """(height, width) maps smoothed over `reach` pixels, but not across edges."""
        links = np.exp((1 + self.gaps / 3) / np.float32(-reach))
        return [edge_aware(values, links) for values in maps]

    def _density(self, weights: np.ndarray) -> np.ndarray:
        counts = np.bincount(self.colour.ravel(), weights.ravel(), _BINS**3).astype(np.float32)
        return blur(counts.reshape((_BINS,) * 3), 0.5).ravel() / np.float32(weights.sum() + 1) + np.float32(
            3e-5
        )


def blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (2 * round(2.5 * sigma) + 1,) * 2, sigma)


@kernel
def edge_aware(values: np.ndarray, links: np.ndarray) -> np.ndarray:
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
