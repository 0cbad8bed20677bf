"""A torso is its centre's x and y, its length, and its angle, which is 0 when the hips lie straight below."""

import numpy as np
from numpy.typing import NDArray

from poselets.labels import boxes
from poselets.labels.skeleton import Skeleton

ASPECT = 1.5  # a torso's length over its width


def torso_ends(points: NDArray[np.floating], skeleton: Skeleton) -> NDArray[np.floating]:
    """(n, 4) the x and y midway between the shoulders, then the hips, of (n, K, 2) keypoints."""
    return points[:, list(skeleton.torso or ())].reshape(-1, 2, 2, 2).mean(axis=2).reshape(-1, 4)


def torsos_between(ends: NDArray[np.floating]) -> NDArray[np.floating]:
    """The (n, 4) torsos of (n, 4) ends."""
    dx, dy = (ends[:, 2:] - ends[:, :2]).T
    return np.column_stack([(ends[:, :2] + ends[:, 2:]) / 2, np.hypot(dx, dy), np.arctan2(-dx, dy)])


def torso_corners(torsos: NDArray[np.floating]) -> NDArray[np.floating]:
    """The (n, 4, 2) corners of (n, 4) torsos, going round from the shoulders."""
    x, y, length, angle = torsos.T[:, :, None]
    upright = np.array([-1 / ASPECT - 1j, 1 / ASPECT - 1j, 1 / ASPECT + 1j, -1 / ASPECT + 1j]) / 2
    corners = x + 1j * y + length * np.exp(1j * angle) * upright
    return np.stack([corners.real, corners.imag], axis=-1)


def torso_bounds(torsos: NDArray[np.floating]) -> NDArray[np.floating]:
    """The (n, 4) upright boxes round (n, 4) torsos."""
    return boxes.extent(torso_corners(torsos))
