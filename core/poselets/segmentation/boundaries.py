"""How likely each pixel is to lie on an object's outline, from colour and texture gradients at several scales."""

import cv2
import numpy as np

from poselets.arrays import sigmoid

_SCALES = (0.7, 1.5, 3.0)  # pixels
BOUNDARY_FEATURES = 5 * len(_SCALES) + 4


def boundary_map(pixels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(height, width) float32 from 0 to 1, for (height, width, 3) RGB and (BOUNDARY_FEATURES,) weights."""
    return sigmoid(np.tensordot(weights.astype(np.float32), boundary_features(pixels), 1))


def boundary_features(pixels: np.ndarray) -> np.ndarray:
    """(BOUNDARY_FEATURES, height, width) float32.

    At each scale: the gradients of lightness, of colour and of texture; how far they stand out from their
    surroundings, which is what tells an outline from texture; and how well they agree on a direction.
    """
    lab = cv2.cvtColor(pixels, cv2.COLOR_RGB2Lab).astype(np.float32)
    lightness = lab[..., 0]
    texture = 12 * np.sqrt(_blur(abs(lightness - _blur(lightness, 1)), 1))
    channels = np.dstack([lab, texture])
    features = []
    for scale in _SCALES:
        smooth = _blur(channels, scale)
        dx, dy = (cv2.Sobel(smooth, -1, *order, scale=scale / 8) for order in ((1, 0), (0, 1)))
        light, a, b, rough = cv2.split(dx * dx + dy * dy)
        strength = np.log1p(np.sqrt(light + 4 * (a + b)))
        xx, xy, yy = (
            _blur(np.einsum("yxc,yxc->yx", p, q), 2 * scale) for p, q in ((dx, dx), (dx, dy), (dy, dy))
        )
        features += [
            *(np.log1p(np.sqrt(energy)) for energy in (light, 4 * (a + b), rough)),
            np.maximum(strength - _blur(strength, 1.5 * scale), 0),
            np.sqrt((xx - yy) ** 2 + 4 * xy**2) / (xx + yy + 1),
        ]
    busy = np.log1p(texture)
    return np.array([*features, _blur(strength, 8), busy, _blur(busy, 5), np.ones_like(busy)])


def outline(mask: np.ndarray) -> np.ndarray:
    """The (height, width) pixels on either side of a boolean mask's edge. The frame's own edge is none."""
    cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
    return cv2.morphologyEx(mask.astype(np.uint8), cv2.MORPH_GRADIENT, cross) > 0


def _blur(values: np.ndarray, sigma: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (2 * round(2.5 * sigma) + 1,) * 2, sigma)
