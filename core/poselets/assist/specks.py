"""Stray pieces of a predicted mask, which are too small to notice but would stretch a box that is fitted to it."""

import cv2
import numpy as np

from poselets.labels.masks import Rle, mask_patch, patch_mask

_SPECK = 0.02  # of the area of the largest piece


def without_specks(mask: Rle) -> Rle:
    """The mask must not be empty."""
    left, top, pixels = mask_patch(mask)
    _, pieces, stats, _ = cv2.connectedComponentsWithStats(np.ascontiguousarray(pixels, np.uint8))
    areas = stats[:, cv2.CC_STAT_AREA]
    return patch_mask(
        left, top, pixels & (areas >= _SPECK * areas[1:].max())[pieces], mask.height, mask.width
    )
