"""The colours of what is drawn on photos. Each has one meaning.

The named hues are Okabe and Ito's. Pairs that must be told apart also differ for colour-blind viewers.
"""

import numpy as np
from numpy.typing import NDArray

ORANGE = "#e69f00"
SKY = "#56b4e9"
GREEN = "#009e73"
YELLOW = "#f0e442"
PINK = "#cc79a7"
GREY = "#b8bec6"

LEFT, RIGHT, MIDDLE = ORANGE, SKY, "#ffffff"  # the subject's sides
TRUE, FALSE = "#2ee0b4", "#f0453a"  # right and wrong; also what raises a score, and what lowers it
# Which object or individual. So many cannot all be told apart, so a number or a name goes with each.
OBJECTS = "#b48cff", "#b5e853", "#ff8ad0", "#5b7cff", "#e3c5a0", "#d94fe8", "#7fa650", "#c9d4ff"

_MAX_GAIN = 4


def stretch_contrast(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """RGB pixels whose brightness spans the whole range. Their colours are strengthened only half as much."""
    grey = image.mean(axis=2, keepdims=True)
    low, high = np.percentile(grey, [0.5, 99.5])
    gain = min(235 / max(high - low, 1), _MAX_GAIN)
    stretched = 128 + gain * (grey - (low + high) / 2) + np.sqrt(gain) * (image - grey)
    return stretched.clip(0, 255).astype(np.uint8)
