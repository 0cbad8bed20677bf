"""Fits the classifier that tells the cells in labelled boxes from the rest of the same photos."""

from collections.abc import Sequence

import numpy as np

from poselets.features.pyramid import PADDING
from poselets.labels import boxes
from poselets.learning.mlp import MLP
from poselets.learning.mlp_training import Hyperparameters, fit_mlp, log_loss
from poselets.models.poselet.foreground import PhotoCells

_CELLS = 100_000  # at most, which bounds time and memory
_LEAST_DEVIATION = 3  # of a feature, so that a nearly constant one is not amplified
_CLASSIFIER = Hyperparameters((32,), epochs=3, learning_rate=0.005, weight_decay=0.3, dropout=0)


def fit_foreground(photos: Sequence[tuple[PhotoCells, np.ndarray]]) -> MLP:
    """From photos, each with the (n, 4) boxes of its objects."""
    random, fields, labels = np.random.default_rng(0), [], []
    for cells, corners in photos:
        rows, columns, _ = cells.level.features.shape
        row, column = np.divmod(random.permutation(rows * columns)[: _CELLS // len(photos)], columns)
        centres = (np.column_stack([column, row])[:, None] + 0.5 - PADDING) * cells.level.cell
        labels.append(boxes.contain(corners, centres).any(axis=1))
        fields.append(cells.fields[row, column].reshape(len(row), -1))
    inputs, inside = np.concatenate(fields), np.concatenate(labels)
    mean = inputs.mean(axis=0, dtype=np.float32)
    deviation = inputs.std(axis=0, dtype=np.float32) + _LEAST_DEVIATION
    loss, every = log_loss(inside, np.ones(len(inside))), np.arange(len(inside))
    fitted = fit_mlp(lambda rows: (inputs[rows] - mean) / deviation, every, loss, _CLASSIFIER)
    return fitted.for_raw_inputs(mean, deviation).rounded()
