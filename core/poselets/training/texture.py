"""Fitting the classifier that gives each cell of a frame its first belief."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from poselets.arrays import Table
from poselets.detection.perceptron import Perceptron
from poselets.segmentation.texture import Cells, mirror_inputs
from poselets.training.perceptrons import Recipe, fit_perceptron, log_loss, uncentred
from poselets.training.progress import Progress

PARTS = 2  # each classifier leaves out one part of the frames that the refinement learns from
_RECIPE = Recipe(units=96, passes=3, batch=512, rate=0.003, decay=0.2, dropout=0.1)
_KEPT = 0.6  # of a frame's cells; neighbours say much the same
_STORED = 24  # inputs are kept as int8 multiples of 1 / _STORED


@dataclass(frozen=True)
class CellSamples(Table):
    inputs: np.ndarray  # (n, inputs) int8
    figure: np.ndarray  # (n,) the weighted share of figure in the cell
    weight: np.ndarray  # (n,)
    part: np.ndarray  # (n,) the classifier that must not see it, or -1

    @classmethod
    def of(cls, cells: Cells, figure: np.ndarray, weights: np.ndarray, part: int) -> "CellSamples":
        """From a frame's (height, width) boolean figure and the weights of its pixels."""
        stored, weight = (
            np.rint(cells.inputs() * _STORED).clip(-127, 127).astype(np.int8),
            cells.means(weights),
        )
        every = cls(
            stored, cells.means(weights * figure) / (weight + 1e-9), weight, np.full(len(weight), part)
        )
        return every[np.random.default_rng(cells.frame.region).random(len(weight)) < _KEPT * (weight > 0)]


def fit_texture(frames: Sequence[CellSamples], progress: Progress) -> Perceptron:
    """A (2 × PARTS,) stack: each part's classifier, followed by its mirror image."""
    samples = CellSamples.concatenate(frames)
    order, sign = mirror_inputs(samples.inputs.shape[1])
    mean = samples.inputs[::10].mean(axis=0, dtype=np.float32)
    mean = (mean + sign * mean[order]) / 2
    loss = log_loss(samples.figure, samples.weight / samples.weight.mean())

    def inputs(rows: np.ndarray) -> np.ndarray:
        given = samples.inputs[rows]
        given[::2] = sign * given[::2, order]  # rows come in random order
        return (given - mean) / np.float32(_STORED)

    def fit(part: int) -> Perceptron:
        rows = np.flatnonzero((samples.part != part) | (samples.part == part).all())
        fitted = uncentred(fit_perceptron(inputs, rows, loss, _RECIPE), mean / _STORED, 1)
        mirrored = np.column_stack([(fitted.hidden[:, :-1] * sign)[:, order], fitted.hidden[:, -1]])
        return Perceptron.concatenate([fitted[None], replace(fitted, hidden=mirrored)[None]])

    return Perceptron.concatenate(list(progress.map(fit, range(PARTS))))
