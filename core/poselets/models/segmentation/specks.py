"""Stray pieces of a predicted mask, which are too small to notice but would stretch a box that is fitted to it."""

import cv2
import numpy as np
from numpy.typing import NDArray

_SPECK = 0.02  # of the area of the largest piece


def without_specks(pixels: NDArray[np.bool_]) -> NDArray[np.bool_]:
    count, pieces = cv2.connectedComponents(pixels.view(np.uint8))
    if count <= 2:  # the background counts as one
        return pixels
    areas = np.bincount(pieces[pixels])
    return (areas >= _SPECK * areas.max()).take(pieces)
