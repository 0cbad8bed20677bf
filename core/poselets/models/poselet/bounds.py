"""The visible bounds of each hypothesis (section 6, steps 3 and 4)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord
from poselets._utils.kernels import kernel
from poselets.labels import boxes
from poselets.labels.torsos import torso_bounds
from poselets.models.poselet.activations import Activations
from poselets.models.poselet.torsos import Merges

REGRESSION_FEATURES = 10


@dataclass(frozen=True)
class Bounds(ArrayRecord):
    """The votes themselves are the activations' `bounds` and `bounds_variance`."""

    weights: NDArray[np.floating]  # (n,) of each activation's votes
    modes: NDArray[np.floating]  # (H, 4) the mean-shift mode of each bound, cut to the photo
    features: NDArray[np.floating]  # (H, REGRESSION_FEATURES) what the regression sees
    boxes: NDArray[np.floating]  # (H, 4) after its correction


def locate(
    activations: Activations,
    scores: NDArray[np.floating],
    merges: Merges,
    regression: NDArray[np.floating],
    photo_size: tuple[int, int],
) -> Bounds:
    count = len(merges.torsos)
    # A small window votes with a small variance, and would shrink the box if size did not count too.
    weights = (scores + 1e-9) * boxes.area(activations.bounds)
    modes = _modes(activations.bounds, activations.bounds_variance, weights, merges.assignment, count)
    modes = _valid(modes, photo_size)
    size = np.tile(boxes.sizes(modes), 2)
    precision = weights[:, None] / activations.bounds_variance + 1e-100
    means = merges.totals(activations.bounds * precision) / merges.totals(precision)
    torsos = torso_bounds(merges.torsos)
    offsets = [np.clip((boxes.clip(other, photo_size) - modes) / size, -1, 1) for other in (means, torsos)]
    features = np.column_stack([*offsets, np.clip(np.log(size[:, 0] / size[:, 1]), -2, 2), np.ones(count)])
    return Bounds(weights, modes, features, correct(modes, features, regression, photo_size))


def correct(
    modes: NDArray[np.floating],
    features: NDArray[np.floating],
    regression: NDArray[np.floating],
    photo_size: tuple[int, int],
) -> NDArray[np.floating]:
    """The regression works in units of the box's own size, so it is the same at every place and scale."""
    return move_sides(modes, features @ regression, photo_size)


def move_sides(
    corners: NDArray[np.floating], shares: NDArray[np.floating], photo_size: tuple[int, int]
) -> NDArray[np.floating]:
    """(H, 4) boxes with each side moved by that share of the box's size, and kept in the photo."""
    return _valid(corners + np.tile(boxes.sizes(corners), 2) * shares, photo_size)


def vote_density(
    positions: NDArray[np.floating],
    votes: NDArray[np.floating],
    variances: NDArray[np.floating],
    scores: NDArray[np.floating],
) -> NDArray[np.floating]:
    """The density that mean shift climbs, at (m,) positions, for the (n,) votes on one bound."""
    return np.array([_climb(float(position), votes, variances, scores)[0] for position in positions])


def _valid(corners: np.ndarray, photo_size: tuple[int, int]) -> np.ndarray:
    """Boxes inside the photo and at least a pixel each way."""
    start = np.clip(corners[:, :2], 0, np.subtract(photo_size, 1))
    return np.column_stack([start, np.clip(corners[:, 2:], start + 1, photo_size)])


@kernel
def _modes(
    votes: np.ndarray, variances: np.ndarray, scores: np.ndarray, assignment: np.ndarray, count: int
) -> np.ndarray:
    """Mean shift on each bound of each hypothesis, from the vote where the density is highest."""
    modes = np.empty((count, 4))
    for hypothesis in range(count):
        members = np.flatnonzero(assignment == hypothesis)
        weight = scores[members]
        for side in range(4):
            vote, variance = votes[:, side][members], variances[:, side][members]
            best, mode = -1.0, 0.0
            for start in vote[:30]:  # the members of highest q
                density, shifted = _climb(start, vote, variance, weight)
                if density > best:
                    best, mode = density, shifted
            for _ in range(100):
                previous, mode = mode, _climb(mode, vote, variance, weight)[1]
                if abs(mode - previous) < 0.02:  # pixels
                    break
            modes[hypothesis, side] = mode
    return modes


@kernel
def _climb(
    position: float, votes: np.ndarray, variances: np.ndarray, scores: np.ndarray
) -> tuple[float, float]:
    """The density of a mixture of Gaussians at `position`, and where one mean-shift step leads."""
    density = pull = mass = 0.0
    for i in range(len(votes)):
        height = scores[i] * np.exp(-0.5 * (position - votes[i]) ** 2 / variances[i]) / np.sqrt(variances[i])
        density += height
        pull += height / variances[i] * votes[i]
        mass += height / variances[i]
    return density, pull / mass
