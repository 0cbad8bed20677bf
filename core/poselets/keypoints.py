"""Carrying keypoints between skeletons, by name."""

import numpy as np

from poselets.labels import Skeleton


def keypoint_columns(wanted: Skeleton, given: Skeleton) -> list[int]:
    """Where each keypoint of `wanted` is in `given`, in any letter case; -1 where it is not."""
    index = {name.casefold(): column for column, name in enumerate(given.names)}
    return [index.get(name.casefold(), -1) for name in wanted.names]


def take_keypoints(points: np.ndarray, columns: list[int]) -> np.ndarray:
    """Those columns of (n, K, 3) keypoints, with zeros for -1."""
    return np.pad(points, ((0, 0), (0, 1), (0, 0)))[:, columns]
