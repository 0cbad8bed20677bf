"""How far found keypoints lie from the labelled ones."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from poselets.evaluation.error_summary import TOLERANCE, ErrorSummary, KeypointErrors
from poselets.evaluation.matching import MIN_OVERLAP, GroundTruth, Outcome, match
from poselets.labels.poses import pose_length

_CUT_OFFS = 0.0, 0.25, 0.5, 0.75, 0.9
_LEAST_TOLERANCE = 2.0  # pixels; two people's clicks differ by as much


def tolerance(points: NDArray[np.floating]) -> NDArray[np.floating]:
    """(...) pixels for (..., K, 3) poses."""
    return np.maximum(TOLERANCE * pose_length(points, points[..., 2] > 0), _LEAST_TOLERANCE)


def is_right(places: NDArray[np.floating], truth: NDArray[np.floating]) -> NDArray[np.bool_]:
    """(..., K) which (..., K, 2 or more) places are within the `tolerance` of (..., K, 3) labels that have them."""
    distance = np.linalg.norm(places[..., :2] - truth[..., :2], axis=-1)
    return (distance <= tolerance(truth)[..., None]) & (truth[..., 2] > 0)


def posed_hits(
    corners: NDArray[np.floating],
    scores: NDArray[np.floating],
    truth: GroundTruth,
    min_overlap: float = MIN_OVERLAP,
) -> tuple[NDArray[np.integer], GroundTruth]:
    """The rows of one photo's (n, 4) boxes that hit an object with keypoints, and those objects."""
    matches = match(corners, scores, truth, min_overlap)
    rows = np.flatnonzero(matches.outcome == Outcome.HIT)
    rows = rows[truth.posed[matches.nearest[rows]]]
    return rows, truth[matches.nearest[rows]]


def keypoint_errors(
    found: NDArray[np.floating],
    labelled: NDArray[np.floating],
    names: Sequence[str],
) -> KeypointErrors | None:
    """From (m, K, 3) x, y and confidence and (m, K, 3) labels; None if no point is in both.

    A found point of 0, 0, 0 is one that was not predicted.
    """
    measured = (labelled[..., 2] > 0) & found.any(axis=-1)
    if not measured.any():
        return None
    distance, correct = np.linalg.norm(found[..., :2] - labelled[..., :2], axis=-1), is_right(found, labelled)

    def summary(chosen: np.ndarray) -> ErrorSummary:
        apart = distance[chosen]
        return ErrorSummary(
            len(apart), float(apart.mean()), float(np.median(apart)), float(correct[chosen].mean())
        )

    named = {name: measured & (np.arange(len(names)) == index) for index, name in enumerate(names)}
    confident = {least: measured & (np.fmax(found[..., 2], 0) >= least) for least in _CUT_OFFS}
    return KeypointErrors(
        int(measured.any(axis=1).sum()),
        summary(measured),
        {name: summary(chosen) for name, chosen in named.items() if chosen.any()},
        {least: summary(chosen) for least, chosen in confident.items() if chosen.any()},
    )
