"""A frame's colours: which of them belong to the object, and where they change."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets._utils.kernels import kernel

_BINS = 16  # of each Lab channel
_LOWEST, _RANGE = np.array([[0, 88, 88], [256, 96, 96]], np.float32)  # of the bins
_BIN_OF = np.clip((np.arange(256)[:, None, None] - _LOWEST) * (_BINS / _RANGE), 0, _BINS - 1).astype(np.int16)
_GAINS = np.array([1, 2, 2], np.float32)[:, None, None]  # of each Lab channel, in a difference of colour


@dataclass(frozen=True)
class Appearance:
    lab: np.ndarray  # (3, height, width) uint8
    colour: np.ndarray  # (height, width) each pixel's bin
    gaps: NDArray[np.floating]  # (2, height, width) how different it is from the pixel to its left, and above

    @classmethod
    def of(cls, pixels: NDArray[np.uint8]) -> "Appearance":
        lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab)
        planes = np.array(cv2.split(lab))
        smooth = np.array([blur(each, 0.6) for each in planes * _GAINS])
        gaps = [abs(smooth - np.roll(smooth, 1, axis)).sum(axis=0) for axis in (2, 1)]
        return cls(planes, _bins(lab), np.array(gaps))

    def likeness(self, belief: NDArray[np.floating]) -> NDArray[np.floating]:
        """The log ratio of how common each pixel's colour is inside and outside a (height, width) soft mask."""
        inside, outside = (_density(self.colour, weights) for weights in (belief, 1 - belief))
        return np.log(inside / outside).take(self.colour)

    def rarity(self, photo: NDArray[np.uint8], background: np.ndarray) -> np.ndarray:
        """Minus the log of how common each pixel's colour is in the `background` of a small view of the photo."""
        colours = _bins(cv2.cvtColor(photo, cv2.COLOR_RGB2Lab))
        return (-np.log(_density(colours, background))).take(self.colour)

    def spread(self, reach: float, *maps: np.ndarray) -> list[NDArray[np.floating]]:
        """(height, width) maps smoothed over `reach` pixels, but not across edges."""
        links = np.exp((3 + self.gaps) * np.float32(-1 / (3 * reach)))
        return [edge_aware(values, links) for values in maps]


def blur(values: NDArray[np.floating], sigma: float) -> NDArray[np.floating]:
    return np.asarray(cv2.GaussianBlur(values, (2 * round(2.5 * sigma) + 1,) * 2, sigma), values.dtype)


def _bins(lab: np.ndarray) -> np.ndarray:
    light, a, b = cv2.split(cv2.LUT(lab, _BIN_OF))
    return (light * _BINS + a) * _BINS + b


def _density(colour: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The share of each bin, from the (height, width) bins and weights of pixels."""
    counts = np.bincount(colour.ravel(), weights.ravel(), _BINS**3).astype(np.float32)
    shares = blur(counts.reshape((_BINS,) * 3), 0.5).ravel() / np.float32(weights.sum() + 1)
    return shares + np.float32(3e-5)


@kernel
def edge_aware(values: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Smoothing that stops at edges (Gastal and Oliveira, 2011). `links` (2, h, w) tie pixels left and up."""
    result = values.copy()
    height, width = result.shape
    for _ in range(2):
        for top in range(0, height, 8):  # several rows in step, since each pixel waits for its neighbour
            band, ties = result[top : top + 8], links[0, top : top + 8]
            for x in range(1, width):
                for y in range(len(band)):
                    band[y, x] += ties[y, x] * (band[y, x - 1] - band[y, x])
            for x in range(width - 1, 0, -1):
                for y in range(len(band)):
                    band[y, x - 1] += ties[y, x] * (band[y, x] - band[y, x - 1])
        for y in range(1, height):
            for x in range(width):
                result[y, x] += links[1, y, x] * (result[y - 1, x] - result[y, x])
        for y in range(height - 1, 0, -1):
            for x in range(width):
                result[y - 1, x] += links[1, y, x] * (result[y, x] - result[y - 1, x])
    return result
