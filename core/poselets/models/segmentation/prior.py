"""The shape prior: the masks of a hypothesis's poselets, laid where they fired (equation 4)."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets._utils.kernels import kernel
from poselets.labels import boxes
from poselets.labels.detections import Detections
from poselets.models.segmentation.frame import Frame
from poselets.models.segmentation.model import MASK_CELL, MASK_MARGIN


@dataclass(frozen=True)
class ShapePrior:
    """(height, width) maps over a frame."""

    # equation 4: the sum of Q × mask, over the number of poselets that cover the pixel
    soft: NDArray[np.floating]
    # the same sum over that of Q: a probability, whatever the hypothesis's strength
    mean: NDArray[np.floating]
    total: NDArray[np.floating]  # the sum itself


@dataclass(frozen=True)
class ShapeVotes:
    """The activations in one photo, each of which votes for the shape of its hypothesis with its poselet's mask."""

    photo_size: tuple[int, int]
    hypotheses: Detections
    masks: NDArray[np.uint8]  # as in `ShapeModel`
    poselet: NDArray[np.integer]  # (n,)
    window: NDArray[np.floating]  # (n, 4)
    shape: NDArray[np.integer]  # (n, 2) rows and columns of cells in the window
    Q: NDArray[np.floating]  # (n,)
    assignment: NDArray[np.integer]  # (n,) its hypothesis, or a negative number

    @property
    def mask_boxes(self) -> NDArray[np.floating]:
        """The (n, 4) boxes in the photo that the masks fill."""
        window = self.window.astype(float)
        size = boxes.sizes(window)
        return boxes.around(boxes.centers(window), size + 2 * MASK_MARGIN * size[:, :1] / self.shape[:, 1:])


def shape_prior(votes: ShapeVotes, hypothesis: int, frame: Frame) -> ShapePrior:
    total, count, mass = _sums(votes, votes.assignment == hypothesis, frame)
    return ShapePrior(
        total / np.maximum(count, 1), total / (mass + np.float32(0.02 * mass.max() + 1e-9)), total
    )


def other_support(votes: ShapeVotes, hypothesis: int, frame: Frame) -> NDArray[np.floating]:
    """(height, width) the sum of Q × mask over the activations outside a hypothesis, which may hold its other parts."""
    coarse = replace(frame, size=(frame.size[0] // 4, frame.size[1] // 4))
    return cv2.resize(_sums(votes, votes.assignment != hypothesis, coarse)[0], frame.size)


def _sums(votes: ShapeVotes, chosen: np.ndarray, frame: Frame) -> np.ndarray:
    rows = np.flatnonzero(chosen)
    extents = (votes.shape[rows] + 2 * MASK_MARGIN) * MASK_CELL
    return lay_masks(votes.masks, votes.poselet[rows], extents, votes.mask_boxes[rows], votes.Q[rows], frame)


def lay_masks(
    masks: NDArray[np.uint8],
    chosen: NDArray[np.integer],
    extents: NDArray[np.integer],
    places: NDArray[np.floating],
    scores: NDArray[np.floating],
    frame: Frame,
) -> NDArray[np.floating]:
    """(3, height, width) sums of score × mask, of 1, and of score, over the masks that cover each pixel.

    The (n,) `chosen` masks, cut to (n, 2) rows and columns, fill (n, 4) boxes in the photo. A blank one covers nothing.
    """
    chosen, extents = chosen.astype(np.int64), extents.astype(np.int64, order="C")  # one compiled version
    return _lay(masks, chosen, extents, frame.local(places), scores.astype(float), *frame.size)


@kernel
def _lay(
    masks: np.ndarray,
    chosen: np.ndarray,
    extents: np.ndarray,
    places: np.ndarray,
    scores: np.ndarray,
    width: int,
    height: int,
) -> np.ndarray:
    sums, line = np.zeros((3, height, width), np.float32), np.empty(masks.shape[2], np.float32)
    column, across = np.empty(width, np.uint32), np.empty(width, np.float32)
    for i in range(len(chosen)):
        mask, (rows, columns), (left, top, right, bottom) = masks[chosen[i]], extents[i], places[i]
        start, end, score = max(round(left), 0), min(round(right), width), np.float32(scores[i])
        if start >= end or not mask.any():
            continue
        for x in range(end - start):
            u = min(max((start + x + 0.5 - left) / (right - left) * columns - 0.5, 0), columns - 1.001)
            column[x], across[x] = int(u), u - int(u)
        for y in range(max(round(top), 0), min(round(bottom), height)):
            v = min(max((y + 0.5 - top) / (bottom - top) * rows - 0.5, 0), rows - 1.001)
            above, below, down = mask[int(v)], mask[int(v) + 1], np.float32(score / 255 * (v - int(v)))
            up = np.float32(score / 255) - down
            for j in range(columns):
                line[j] = up * np.float32(above[j]) + down * np.float32(below[j])
            total, count, mass = sums[0, y, start:], sums[1, y, start:], sums[2, y, start:]
            for x in range(end - start):
                total[x] += line[column[x]] + across[x] * (line[column[x] + np.uint32(1)] - line[column[x]])
            for x in range(end - start):
                count[x] += np.float32(1)
                mass[x] += score
    return sums
