"""Equation 2: the probability of every detection and non-detection in a photo, given a scene.

All values are gains: log likelihoods less that of the empty scene. An element changes only the positions in its
reach, so a gain is summed over those alone. Positions that the grid lacks, such as the sizes below its finest
level, count neither for nor against.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets._utils.kernels import kernel
from poselets._utils.parallel import parallel_map
from poselets.models.scene.cascades import RawDetections
from poselets.models.scene.channels import CELL
from poselets.models.scene.grid import LEVELS_PER_OCTAVE, grid_shapes, level_step
from poselets.models.scene.layout import Scene
from poselets.models.scene.model import SceneModel
from poselets.models.scene.responses import CUTOFF, FLOOR

_LEVEL = np.log(2) / LEVELS_PER_OCTAVE
_PARTS = 8  # into which the candidates are split, to use every core
_BITS = 24  # of a row or column in a key


class LikelihoodArrays(NamedTuple):
    """A photo's detections and the detection model, as kernels take them."""

    keys: NDArray[np.integer]  # (n,) of the detections, rising
    weights: NDArray[np.floating]  # (n,) `Responses.weights`
    shapes: NDArray[np.integer]  # (L, 2)
    steps: NDArray[np.floating]  # (L,)
    detector_of: NDArray[np.integer]  # (E,)
    cells: NDArray[np.floating]  # (D,)
    peak: NDArray[np.floating]  # (D,)
    mean: NDArray[np.floating]  # (D, 3)
    precision: NDArray[np.floating]  # (D, 3, 3)
    reach: NDArray[np.floating]  # (D, 3) how far from the mean the Gaussian extends
    false_rate: NDArray[np.floating]  # (D,)


class Likelihood:
    """Scores any scene against one photo's detections."""

    def __init__(self, model: SceneModel, found: RawDetections, size: tuple[int, int]) -> None:
        responses, shapes = model.responses, grid_shapes(size)
        keys = _key.py_func(found.detector, *found.place.T)  # type: ignore[attr-defined]
        order = np.argsort(keys)
        reach = np.sqrt(CUTOFF * np.diagonal(responses.covariance, axis1=1, axis2=2))
        self.arrays = LikelihoodArrays(
            keys[order],
            responses.weights(found)[order],
            shapes,
            level_step(np.arange(len(shapes))),
            model.layout.detector_of,
            model.cascades.cells,
            responses.peak,
            responses.mean,
            np.linalg.inv(responses.covariance),
            reach,
            responses.false_rate,
        )
        self._radius = (reach + np.abs(responses.mean))[model.layout.detector_of, :2]

    def total(self, scene: Scene) -> float:
        """The gain of a whole scene."""
        return sum(self.gain(scene[i : i + 1], scene[:i]) for i in range(len(scene)))

    def gain(self, one: Scene, others: Scene) -> float:
        """What a scene of one object adds to the others."""
        return float(object_gain(self.arrays, *self.among(one, others)).sum())

    def shares(self, scene: Scene) -> NDArray[np.floating]:
        """(n, E) what each element adds to the other objects and to the elements before it. A row sums to `gain`."""
        rows = np.arange(len(scene))
        each = [object_gain(self.arrays, *self.among(scene[i : i + 1], scene[rows != i])) for i in rows]
        return np.array(each).reshape(scene.present.shape)

    def alone(self, candidates: Scene) -> NDArray[np.floating]:
        """(n,) the gain of each object as the only one."""
        parts = zip(
            *(np.array_split(each, _PARTS) for each in (candidates.pose, candidates.present)), strict=True
        )
        return np.concatenate(list(parallel_map(lambda part: _alone(self.arrays, *part), parts)))

    def among(
        self, one: Scene, others: Scene, slack: float = 0
    ) -> tuple[NDArray[np.floating], NDArray[np.bool_]]:
        """The poses and presence of the others within reach of `one`, widened by `slack` pixels, and lastly its own."""
        near = _within_reach(one.pose[0], others.pose, self._radius, slack)
        return np.concatenate([others.pose[near], one.pose]), np.concatenate(
            [others.present[near], one.present]
        )


@kernel
def object_gain(arrays: LikelihoodArrays, pose: np.ndarray, present: np.ndarray) -> np.ndarray:
    """(E,) what the elements of the last of (n, E, 3) objects add, in turn."""
    so_far, gains = present.copy(), np.zeros(pose.shape[1])
    so_far[-1] = False
    for element in range(pose.shape[1]):
        if present[-1, element]:
            gains[element] = element_gain(arrays, pose, so_far, element)
            so_far[-1, element] = True
    return gains


@kernel
def element_gain(arrays: LikelihoodArrays, pose: np.ndarray, present: np.ndarray, element: int) -> float:
    """What one element of the last object adds to all the others that are present."""
    d = arrays.detector_of[element]
    if arrays.peak[d] == 0:
        return 0.0
    (x, y, size), mean, reach = pose[-1, element], arrays.mean[d], arrays.reach[d]
    # Found by the same detector, and near enough to share positions.
    others, count = np.empty((present.size, 3)), 0
    for i in range(len(pose)):
        for e in range(pose.shape[1]):
            if present[i, e] and arrays.detector_of[e] == d and (i < len(pose) - 1 or e != element):
                u, v, other = pose[i, e]
                apart_x, apart_y = u - x + mean[0] * (other - size), v - y + mean[1] * (other - size)
                if abs(apart_x) < reach[0] * (size + other) and abs(apart_y) < reach[1] * (size + other):
                    others[count, 0], others[count, 1], others[count, 2] = u, v, other
                    count += 1
    gain, shape = 0.0, (arrays.peak[d], mean, arrays.precision[d])
    middle = np.log(size / (arrays.cells[d] * CELL)) + mean[2]
    finest, coarsest = int(np.ceil((middle - reach[2]) / _LEVEL)), int(np.floor((middle + reach[2]) / _LEVEL))
    for level in range(max(finest, 0), min(coarsest + 1, len(arrays.steps))):
        step = arrays.steps[level]
        extent = arrays.cells[d] * step
        scale = np.log(extent / size)
        top, bottom = _span(y + mean[1] * size, reach[1] * size, step, arrays.shapes[level, 0])
        left, right = _span(x + mean[0] * size, reach[0] * size, step, arrays.shapes[level, 1])
        at = np.searchsorted(arrays.keys, _key(d, level, top, left))
        for row in range(top, bottom):
            for column in range(left, right):
                new = _response(shape, (column * step - x) / size, (row * step - y) / size, scale)
                if new == 0:
                    continue
                old = 0.0
                for r in range(count):
                    u, v, other = others[r, 0], others[r, 1], others[r, 2]
                    du, dv = (column * step - u) / other, (row * step - v) / other
                    old = max(old, _response(shape, du, dv, np.log(extent / other)))
                if new <= old:  # only the closest counts
                    continue
                key = _key(d, level, row, column)
                while at < len(arrays.keys) and arrays.keys[at] < key:
                    at += 1
                if at < len(arrays.keys) and arrays.keys[at] == key:
                    rate, weight = arrays.false_rate[d], arrays.weights[at]
                    gain += np.log(_detection(new, rate, weight) / _detection(old, rate, weight))
                else:
                    gain -= new - old
    return gain


@kernel
def _key(detector: int, level: int, row: int, column: int) -> int:
    return ((detector * 128 + level) << 2 * _BITS) + (row << _BITS) + column


@kernel
def _span(middle: float, reach: float, step: float, count: int) -> tuple[int, int]:
    """The range of rows or columns within reach."""
    return max(int(np.ceil((middle - reach) / step)), 0), min(
        int(np.floor((middle + reach) / step)) + 1, count
    )


@kernel
def _response(shape: tuple, x: float, y: float, scale: float) -> float:
    """The scaled Gaussian at a relative pose."""
    distance = mahalanobis(shape[1], shape[2], x, y, scale)
    return shape[0] * (np.exp(-distance / 2) - FLOOR) if distance < CUTOFF else 0.0


@kernel
def mahalanobis(mean: np.ndarray, precision: np.ndarray, x: float, y: float, z: float) -> float:
    """The squared distance."""
    x, y, z = x - mean[0], y - mean[1], z - mean[2]
    mixed = precision[0, 1] * x * y + precision[0, 2] * x * z + precision[1, 2] * y * z
    return precision[0, 0] * x * x + precision[1, 1] * y * y + precision[2, 2] * z * z + 2 * mixed


@kernel
def _detection(response: float, rate: float, weight: float) -> float:
    """The probability of a detection, times the density of its score relative to that of a false one's."""
    return -np.expm1(-rate - response) * (rate + response * weight) / (rate + response)


@kernel
def _alone(arrays: LikelihoodArrays, pose: np.ndarray, present: np.ndarray) -> np.ndarray:
    gains = np.empty(len(pose))
    for i in range(len(pose)):
        gains[i] = object_gain(arrays, pose[i : i + 1], present[i : i + 1]).sum()
    return gains


@kernel
def _within_reach(own: np.ndarray, others: np.ndarray, radius: np.ndarray, slack: float) -> np.ndarray:
    """(n,) whether the bounds of what an (E, 3) object affects meet those of each other one."""
    near = np.ones(len(others), np.bool_)
    for axis in range(2):
        low = (own[:, axis] - radius[:, axis] * own[:, 2]).min() - slack
        high = (own[:, axis] + radius[:, axis] * own[:, 2]).max() + slack
        for i in range(len(others)):
            before = after = True
            for e in range(len(own)):
                before &= others[i, e, axis] + radius[e, axis] * others[i, e, 2] < low
                after &= others[i, e, axis] - radius[e, axis] * others[i, e, 2] > high
            near[i] &= not (before or after)
    return near
