"""Beyond the paper: a second look at each hypothesis as a whole, which corrects its box and scores it anew."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord, sigmoid
from poselets.features.pyramid import Level
from poselets.models.poselet.bounds import move_sides
from poselets.models.poselet.foreground import PhotoCells
from poselets.models.poselet.model import Verifier
from poselets.models.poselet.scoring import rivals

MOVE_UNIT = 0.25  # of the box's size
# Of two like boxes, the one with more activations should stay: it has the better pose and mask.
_STRENGTH_POWER = 0.1


@dataclass(frozen=True)
class Verification(ArrayRecord):
    """The score is `damping × sigmoid(log_odds)`."""

    inputs: NDArray[np.floating]  # (H, inputs) each hypothesis's description, less the average one
    learned: NDArray[np.floating]  # (H, 5) what updates added to the log-odds, and to each move
    boxes: NDArray[np.floating]  # (H, 4)
    log_odds: NDArray[np.floating]  # (H,)
    # (H,) the likelier or stronger hypothesis whose box it repeats or lies in, or -1
    rival: NDArray[np.integer]
    damping: NDArray[np.floating]  # (H,) 1 where there is no rival
    scores: NDArray[np.floating]  # (H,) from 0 to 1


def verify(
    descriptions: NDArray[np.floating],
    corners: NDArray[np.floating],
    total: NDArray[np.floating],
    photo_size: tuple[int, int],
    verifier: Verifier,
    octaves: Sequence[Level] = (),
) -> Verification:
    """From the hypotheses' (H, inputs) descriptions, (H, 4) boxes and (H,) undamped strengths.

    Only an updated model needs the photo's features, with a level for each of its `octaves`.
    """
    # A tiny photo has no rows or levels.
    inputs = descriptions.reshape(-1, len(verifier.mean)) - verifier.mean
    moves = verifier.box_regressor(inputs.T).mean(axis=0).T
    moved, learned = move_sides(corners, MOVE_UNIT * moves, photo_size), np.zeros((len(inputs), 5))
    for adaptation in verifier.adaptations if len(inputs) else ():
        learned += adaptation(inputs, moved, PhotoCells.of(octaves, photo_size))
        moved = move_sides(corners, MOVE_UNIT * (moves + learned[:, 1:]), photo_size)
    log_odds = verifier.score_head(inputs.T).mean(axis=0, dtype=float)[0] + learned[:, 0]
    probability = sigmoid(log_odds) + 1e-12
    rival, damping = rivals(moved, probability * (total + 1e-6) ** _STRENGTH_POWER)
    return Verification(
        inputs, learned, moved, log_odds, rival, damping, np.minimum(probability * damping, 1)
    )
