"""Fitting the classifier that gives each cell of a frame its first belief."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from poselets._utils.arrays import Table
from poselets.features.extractor import FeatureExtractor
from poselets.learning.mlp import MLP
from poselets.learning.mlp_training import Hyperparameters, fit_mlp, log_loss
from poselets.models.segmentation.texture import TextureCells, mirror_inputs
from poselets.training.progress import StepProgress

PARTS = 2  # each classifier leaves out one part of the frames that the refinement learns from
_HYPERPARAMETERS = Hyperparameters(
    (96,), epochs=3, batch_size=512, learning_rate=0.003, weight_decay=0.2, dropout=0.1
)
_KEPT = 0.6  # of a frame's cells; neighbours say much the same
_STORED = 24  # inputs are kept as int8 multiples of 1 / _STORED


@dataclass(frozen=True)
class CellSamples(Table):
    inputs: np.ndarray  # (n, inputs) int8
    figure: np.ndarray  # (n,) the weighted share of figure in the cell
    weight: np.ndarray  # (n,)
    part: np.ndarray  # (n,) the classifier that must not see it

    @classmethod
    def of(cls, cells: TextureCells, figure: np.ndarray, weights: np.ndarray, part: int) -> "CellSamples":
        """From a frame's (height, width) boolean figure and the weights of its pixels."""
        stored = np.rint(cells.inputs() * _STORED).clip(-127, 127).astype(np.int8)
        weight = cells.means(weights)
        every = cls(
            stored, cells.means(weights * figure) / (weight + 1e-9), weight, np.full(len(weight), part)
        )
        return every[np.random.default_rng(cells.frame.region).random(len(weight)) < _KEPT * (weight > 0)]


def fit_texture(frames: Sequence[CellSamples], extractor: FeatureExtractor, progress: StepProgress) -> MLP:
    """A (2 × PARTS,) stack: each part's classifier, followed by its mirror image."""
    samples = CellSamples.concatenate(frames)
    order, sign = mirror_inputs(samples.inputs.shape[1], extractor)
    mean = samples.inputs[::10].mean(axis=0, dtype=np.float32)
    mean = (mean + sign * mean[order]) / 2
    loss = log_loss(samples.figure, samples.weight / samples.weight.mean())

    def inputs(rows: np.ndarray) -> np.ndarray:
        given = samples.inputs[rows]
        given[::2] = sign * given[::2, order]  # rows come in random order
        return (given - mean) / np.float32(_STORED)

    def fit(part: int) -> tuple[MLP, MLP]:
        rows = np.flatnonzero((samples.part != part) | (samples.part == part).all())
        fitted = fit_mlp(inputs, rows, loss, _HYPERPARAMETERS).for_raw_inputs(mean / _STORED)
        first, last = fitted.weights
        return fitted, MLP((np.column_stack([(first[:, :-1] * sign)[:, order], first[:, -1]]), last))

    return MLP.stack([each for pair in progress.map(fit, range(PARTS)) for each in pair]).rounded()
