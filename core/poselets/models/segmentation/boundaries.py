"""Cues to whether a pixel lies on an object's outline: colour and texture gradients at several scales."""

from functools import reduce

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets.models.segmentation.appearance import Appearance, blur

_SCALES = (0.7, 1.5, 3.0)  # pixels


def boundary_features(appearance: Appearance, belief: NDArray[np.floating]) -> NDArray[np.floating]:
    """(features, height, width) float32. `belief` is a rough soft mask, which tells the object's colours.

    At each scale: the gradients of lightness, of colour, of texture and of likeness to the object; how far they
    stand out from their surroundings, which tells an outline from texture; and how well they agree on a direction.
    """
    lightness, *colours = appearance.lab.astype(np.float32)
    texture = 12 * np.sqrt(blur(abs(lightness - blur(lightness, 1)), 1))
    likeness = np.tanh(appearance.spread(8, appearance.likeness(belief))[0])
    features = []
    for scale in _SCALES:
        gradients = [_gradient(each, scale) for each in (lightness, *colours, texture)]
        light, a, b, rough = (dx * dx + dy * dy for dx, dy in gradients)
        colour = 4 * (a + b)
        strength = np.log1p(np.sqrt(light + colour))
        xx, xy, yy = (
            blur(reduce(np.add, (each[p] * each[q] for each in gradients)), 2 * scale)
            for p, q in ((0, 0), (0, 1), (1, 1))
        )
        features += [
            *(np.log1p(np.sqrt(energy)) for energy in (light, colour, rough)),
            np.sqrt(_length(*_gradient(likeness, scale))),
            strength - blur(strength, 1.5 * scale),
            _length(xx - yy, 2 * xy) / (xx + yy + 1),
        ]
    busy = np.log1p(texture)
    return np.array([*features, blur(strength, 8), busy, blur(busy, 5), blur(likeness, 2)])


def outline(mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The (height, width) pixels on either side of a boolean mask's edge. The frame's own edge is none."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, cross) > 0


def _length(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """`np.hypot` is slow, and the rounding of `cv2.magnitude` depends on where the arrays lie in memory."""
    return np.sqrt(x * x + y * y)


def _gradient(values: np.ndarray, scale: float) -> tuple[np.ndarray, ...]:
    smooth = blur(values, scale)
    return tuple(cv2.Sobel(smooth, -1, dx, dy, scale=scale / 8) for dx, dy in ((1, 0), (0, 1)))
