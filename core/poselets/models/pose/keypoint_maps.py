"""Where each keypoint seems to be, from the features of a window that is laid over the object.

A small convolutional network reads blocks of 2×2 cells. Blocks outside the photo are left out, so the blocks
of any number of windows are one list, and a convolution gathers each block's neighbours from it.
"""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from poselets.features.extractor import PhotoFeatures
from poselets.models.pose.prior import as_pairs

CELLS_PER_UNIT = 7  # of the template
SAMPLES = 4  # of a map along one side of a block
STEP = 2 / (SAMPLES * CELLS_PER_UNIT)  # units between samples
FIELD = 4  # cells along one side of what the first layer sees
DILATIONS = (1, 2, 1)  # of the 3×3 layers after it
MAX_REACH = 12  # blocks from the middle of a frame to the edge of its window


@dataclass(frozen=True)
class KeypointWindow:
    features: NDArray[np.int8]  # (2 rows + 2, 2 columns + 2, channels) int8
    inside: NDArray[np.bool_]  # (rows, columns) the blocks that touch the photo
    origin: complex  # the pixel of the maps' first sample
    step: complex  # and from there to the next in its row

    @classmethod
    def cut(
        cls,
        features: PhotoFeatures,
        extent: NDArray[np.integer],
        factor: complex,
        origin: complex,
        mirror: bool = False,
    ) -> "KeypointWindow":
        """The (4,) left, top, right and bottom `extent`, in blocks, of the frame with that factor and origin.

        With `mirror`, all places are in the photo's mirror image.
        """
        left, top, right, bottom = extent.tolist()
        cell = factor / CELLS_PER_UNIT
        middle = origin + cell * complex(left + right, top + bottom)
        transform = as_pairs(np.array([cell, 1j * cell, middle])).T
        if mirror:
            transform[0] = (0, 0, features.photo.width) - transform[0]
        cells = features.window(transform, (2 * (bottom - top) + 2, 2 * (right - left) + 2))[1]
        blocks = origin + 2 * cell * (
            np.arange(left, right) + 0.5 + 1j * (np.arange(top, bottom)[:, None] + 0.5)
        )
        half = np.array([features.photo.width, features.photo.height]) / 2
        inside = (abs(as_pairs(blocks) - half) < half + abs(cell)).all(axis=-1)
        step = factor * STEP
        return cls(cells, inside, origin + 2 * cell * complex(left, top) + step * (0.5 + 0.5j), step)


def block_inputs(features: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """(n, FIELD² × channels) float32 for the blocks inside, from several windows' stacked arrays."""
    fields = sliding_window_view(features, (FIELD, FIELD), axis=(1, 2))[:, ::2, ::2]
    return np.moveaxis(fields, 3, -1)[inside].reshape(-1, FIELD**2 * features.shape[-1]).astype(np.float32)


def neighbours(inside: NDArray[np.bool_], dilation: int) -> NDArray[np.integer]:
    """(n, 9) the row of each neighbour of the blocks inside, or -1."""
    count, rows, columns = inside.shape
    index = np.full((count, rows + 2 * dilation, columns + 2 * dilation), -1)
    index[:, dilation:-dilation, dilation:-dilation][inside] = np.arange(inside.sum())
    steps = np.array([-dilation, 0, dilation])
    return index.take(np.flatnonzero(index >= 0)[:, None] + (steps[:, None] * index.shape[2] + steps).ravel())


def gather(values: NDArray[np.floating], near: NDArray[np.integer]) -> NDArray[np.floating]:
    """(n, 9 × width) the (n, width) values of each block's neighbours, with zeros for those it lacks."""
    padded = np.concatenate([values, np.zeros((1, values.shape[1]), values.dtype)])
    return padded.take(near, axis=0).reshape(len(near), 9 * values.shape[1])


@dataclass(frozen=True)
class KeypointNetwork:
    """Each matrix has its bias as a last row."""

    extent: NDArray[np.integer]  # (4,) of its window
    first: NDArray[np.floating]  # (FIELD² × channels + 1, width)
    middle: NDArray[np.floating]  # (len(DILATIONS), 9 × width + 1, width)
    last: NDArray[np.floating]  # (width + 1, SAMPLES² × K)

    def layers(
        self, inputs: NDArray[np.floating], near: list[NDArray[np.integer]]
    ) -> list[NDArray[np.floating]]:
        """The (n, width) output of each hidden layer, then the (n, SAMPLES² × K) logarithms of the maps."""
        outputs = [np.maximum(inputs @ self.first[:-1] + self.first[-1], 0)]
        for weights, each in zip(self.middle, near, strict=True):
            outputs.append(
                outputs[-1] + np.maximum(gather(outputs[-1], each) @ weights[:-1] + weights[-1], 0)
            )
        return [*outputs, outputs[-1] @ self.last[:-1] + self.last[-1]]

    def maps(self, window: KeypointWindow) -> NDArray[np.floating]:
        """(K, rows, columns) how much likelier the window looks with a keypoint at each sample than without it."""
        inside = window.inside[None]
        near = {each: neighbours(inside, each) for each in set(DILATIONS)}
        inputs = block_inputs(window.features[None], inside)
        logits = self.layers(inputs, [near[each] for each in DILATIONS])[-1]
        rows, columns = window.inside.shape
        ratios = np.zeros((rows, columns, logits.shape[1]), np.float32)
        ratios[window.inside] = np.exp(logits.clip(-20, 20))
        by_keypoint = ratios.reshape(rows, columns, SAMPLES, SAMPLES, -1).transpose(4, 0, 2, 1, 3)
        return np.ascontiguousarray(by_keypoint).reshape(-1, rows * SAMPLES, columns * SAMPLES)
