"""What a model knows of whole poses."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Poses:
    presence: np.ndarray  # (K,) the share of objects that have each keypoint
