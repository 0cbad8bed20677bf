"""Beyond the paper: a second look at each hypothesis as a whole, which corrects its box and scores it anew."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord, sigmoid
from poselets.models.poselet.bounds import move_sides
from poselets.models.poselet.model import Verifier
from poselets.models.poselet.scoring import rivals

MOVE_UNIT = 0.25  # of the box's size
_SENIORITY = (
    0.1  # of two like boxes, the one with more activations should stay: it has the better pose and mask
)


@dataclass(frozen=True)
class Verification(ArrayRecord):
    """The score is `damping × sigmoid(log_odds)`."""

    inputs: NDArray[np.floating]  # (H, inputs) each hypothesis's description, less the average one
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
) -> Verification:
    """From the hypotheses' (H, inputs) descriptions, (H, 4) boxes and (H,) undamped strengths."""
    inputs = (
        descriptions.reshape(-1, len(verifier.mean)) - verifier.mean
    )  # a tiny photo has no rows or levels
    learned = verifier.exemplars(inputs) if verifier.exemplars else np.zeros((len(inputs), 5), np.float32)
    moves = verifier.box_regressor(inputs.T).mean(axis=0).T + learned[:, 1:]
    moved = move_sides(corners, MOVE_UNIT * moves, photo_size)
    log_odds = verifier.score_head(inputs.T).mean(axis=0, dtype=float)[0] + learned[:, 0]
    probability = sigmoid(log_odds) + 1e-12
    rival, damping = rivals(moved, probability * (total + 1e-6) ** _SENIORITY)
    return Verification(inputs, moved, log_odds, rival, damping, np.minimum(probability * damping, 1))
