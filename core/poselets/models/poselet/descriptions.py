"""What verification knows of each hypothesis, as groups of numbers of about unit size."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from poselets._utils.kernels import kernel, pair_iou
from poselets.features.hog import UNIT
from poselets.features.pooling import pool
from poselets.features.pyramid import Level
from poselets.labels import boxes
from poselets.models.poselet.activations import Activations
from poselets.models.poselet.bounds import Bounds
from poselets.models.poselet.scoring import Scoring
from poselets.models.poselet.torsos import Merges

GRID = 6, 5  # rows and columns over which the features round a box are averaged
_SURROUND = 1.67, 1.33  # the grid's width and height, over the box's
_CELLS = 16  # across that grid, in the level that is read
_VOTE_BANDS = 0.15, 0.35, 0.55, 0.7, 1.0  # IoU of an activation's vote with the box


def group_sizes(poselets: int, channels: int) -> dict[str, int]:
    """The groups in order, for a model of that many poselets and feature channels."""
    return {
        "strength": 8,
        "place": 13,
        "votes": 32,
        "outsiders": 8,
        "neighbours": 7,
        "poselets": 2 * poselets,
        "appearance": GRID[0] * GRID[1] * channels,
    }


def surround(corners: NDArray[np.floating]) -> NDArray[np.floating]:
    """The (..., 4) regions that the grid covers."""
    return boxes.around(boxes.centers(corners), boxes.sizes(corners) * _SURROUND)


def describe(
    activations: Activations,
    scores: NDArray[np.floating],
    merges: Merges,
    bounds: Bounds,
    scoring: Scoring,
    levels: Sequence[Level],
    photo_size: tuple[int, int],
    poselets: int,
    with_context: bool,
) -> NDArray[np.floating]:
    """(H, inputs) float32. `scores` are the activations' q or Q, and `poselets` is how many the model has."""
    corners, total = bounds.boxes, scoring.contributions.sum(axis=1) + 1e-3
    count, used = scoring.contributions.shape
    weights, votes = np.sqrt(activations.q * scores), boxes.clip(activations.bounds, photo_size)
    best = np.zeros((count, 2, poselets))
    best[..., :used] = scoring.features.reshape(count, 2, used)
    strength = [
        np.log(total) / 2,
        np.sqrt(total),
        _log(merges.totals(np.column_stack([np.ones_like(weights), weights]))),
        2 * best.max(axis=2)[:, ::-1],  # of q, and of the scores
        np.full(count, np.log(used / poselets) / 2),
        np.full(count, with_context),
    ]
    appearance = pool(levels, surround(corners), GRID, _CELLS)
    groups = [
        *strength,
        *_place(corners, photo_size),
        *_layout(activations, weights, merges, bounds),
        *_support(corners, votes, weights, merges.assignment),
        *_neighbours(corners, merges.torsos[:, 2] + 1e-3, total),
        np.sqrt(best).reshape(count, 2 * poselets),
        appearance.reshape(count, np.prod(appearance.shape[1:])) * (3 / UNIT),
    ]
    return np.column_stack(groups).astype(np.float32)


def _place(corners: np.ndarray, photo_size: tuple[int, int]) -> list[np.ndarray]:
    """A box's shape, its size and place in the photo, and how near each side is to the photo's."""
    size = boxes.sizes(corners)
    gap = abs(corners - (0, 0, *photo_size)) / np.tile(size, 2)
    center = 2 * boxes.centers(corners) / photo_size
    return [np.log(size[:, 0] / size[:, 1]), np.log(size / photo_size), center, gap.clip(0, 1), gap < 0.03]


def _layout(
    activations: Activations, weights: np.ndarray, merges: Merges, bounds: Bounds
) -> list[np.ndarray]:
    """Where the torso, the members' votes and their windows lie in the box, and how they scatter."""
    corners, size, torsos = bounds.boxes, boxes.sizes(bounds.boxes), merges.torsos
    found = [
        np.clip(3 * (torsos[:, :2] - boxes.centers(corners)) / size, -2, 2),
        np.log(torsos[:, 2:3] / size + 0.05).clip(max=2),
        5 * bounds.features[:, :4],
    ]
    size = np.tile(size, 2)
    for sides in activations.bounds, activations.window.astype(float):
        powers = np.column_stack([np.ones(len(sides)), sides, sides**2])
        sums = merges.totals(powers * weights[:, None]) + 1e-9 * powers.sum(axis=0)
        mean, square = np.hsplit(sums[:, 1:] / sums[:, :1], 2)
        deviation = np.sqrt(abs(square - mean**2))
        found += [np.clip(3 * (mean - corners) / size, -3, 3), np.minimum(5 * deviation / size, 3)]
    return found


def _support(
    corners: np.ndarray, votes: np.ndarray, weights: np.ndarray, assignment: np.ndarray
) -> list[np.ndarray]:
    """How much weight votes for nearly this box, and where it would move each side: of members, then of the rest."""
    found, size = [], np.tile(boxes.sizes(corners), 2)
    for bands, pull, mass in zip(*_tally(corners, votes, weights, assignment), strict=True):
        move = (pull - mass * corners) / (mass + 0.02) / size
        found += [_log(bands), np.clip(5 * move, -3, 3)]
    return found


def _neighbours(corners: np.ndarray, lengths: np.ndarray, total: np.ndarray) -> list[np.ndarray]:
    """The strongest other hypothesis that stands in each of several relations to this one."""
    overlap, inside = boxes.iou(corners[:, None], corners), boxes.share_inside(corners[:, None], corners)
    larger = np.log(lengths / lengths[:, None])
    lower = (corners[:, 1] - corners[:, 1:2]) / boxes.sizes(corners)[:, 1:]
    relations = (
        overlap,
        np.maximum(2 * inside - 1, 0) * (overlap < 0.5),  # round it
        np.maximum(2 * inside.T - 1, 0) * (overlap < 0.5),  # within it
        (inside < 0.2) * (inside.T < 0.2) * np.exp(-4 * larger**2 - 4 * lower**2),  # beside it, and alike
        (inside < 0.2) * (larger > 0.7),
        (inside.T < 0.2) * (larger < -0.7),
        1,
    )
    others = total * (1 - np.eye(len(total)))
    return [_log((others * relation).max(axis=1, initial=0)) for relation in relations]


def _log(amounts: np.ndarray) -> np.ndarray:
    return np.log(amounts + 0.05) / 2


@kernel
def _tally(
    corners: np.ndarray, votes: np.ndarray, weights: np.ndarray, assignment: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(2, H, ...) the weight in each band of IoU, and the sums of weight × IoU² with and without the vote."""
    count = len(corners)
    bands = np.zeros((2, count, len(_VOTE_BANDS) - 1))
    pull, mass = np.zeros((2, count, 4)), np.zeros((2, count, 1))
    overlaps = np.empty(len(votes))
    for h in range(count):
        for i in range(len(votes)):
            overlaps[i] = pair_iou(corners[h], votes[i])
        for i, overlap in enumerate(overlaps):
            if overlap > 0:
                group, weight = int(assignment[i] != h), weights[i] * overlap**2
                for band in range(bands.shape[2]):
                    bands[group, h, band] += weights[i] * (
                        _VOTE_BANDS[band] < overlap <= _VOTE_BANDS[band + 1]
                    )
                mass[group, h, 0] += weight
                for side in range(4):
                    pull[group, h, side] += weight * votes[i, side]
    return bands, pull, mass
