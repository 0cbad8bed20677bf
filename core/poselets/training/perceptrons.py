"""Fitting a perceptron to any loss, by Adam with weight decay (Loshchilov and Hutter, 2019) and dropout."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poselets.arrays import sigmoid
from poselets.detection.perceptron import Perceptron
from poselets.kernels import kernel

Gradient = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of the loss, at the (n, outputs) of (n,) rows
_MIN_STEPS = 200
_WARM_UP = 30  # steps
_MOMENTUM, _MEMORY = 0.9, 0.99


class Recipe(NamedTuple):
    units: int
    passes: float  # over the rows
    batch: int = 256
    rate: float = 0.002
    decay: float = 1.0
    dropout: float = 0.2


def log_loss(targets: np.ndarray, weights: np.ndarray) -> Gradient:
    """For one output that is the log-odds of (n,) `targets` from 0 to 1."""
    return lambda outputs, rows: (sigmoid(outputs) - targets[rows, None]) * weights[rows, None]


def fit_perceptron(
    inputs: Callable[[np.ndarray], np.ndarray],
    rows: np.ndarray,
    gradient: Gradient,
    recipe: Recipe,
    outputs: int = 1,
) -> Perceptron:
    """`inputs` gives the centred (n, inputs) float32 of some of the `rows`."""
    random, size, units = np.random.default_rng(len(rows)), inputs(rows[:1]).shape[1], recipe.units
    first = random.standard_normal((size, units), np.float32) * np.float32(0.5 / size**0.5)
    second = random.standard_normal((units, outputs), np.float32) * np.float32(0.3 / units**0.5)
    first_bias, second_bias = np.zeros(units, np.float32), np.zeros(outputs, np.float32)
    parts = first, first_bias, second, second_bias
    moments = [np.zeros((2, part.size), np.float32) for part in parts]
    steps = max(int(recipe.passes * len(rows) / recipe.batch), _MIN_STEPS)
    order = np.concatenate([random.permutation(rows) for _ in range(steps * recipe.batch // len(rows) + 1)])
    for step, batch in enumerate(order[: steps * recipe.batch].reshape(steps, -1), 1):
        given = inputs(batch)
        hidden = given @ first + first_bias
        gate = ((hidden > 0) & (random.random(hidden.shape, np.float32) >= recipe.dropout)) / np.float32(
            1 - recipe.dropout
        )
        hidden *= gate
        error = (gradient(hidden @ second + second_bias, batch) / recipe.batch).astype(np.float32)
        back = error @ second.T * gate
        rate = recipe.rate * min(step / _WARM_UP, 1, 2 * (1 - step / steps))
        unbiased = rate * (1 - _MEMORY**step) ** 0.5 / (1 - _MOMENTUM**step)
        slopes = given.T @ back, back.sum(axis=0), hidden.T @ error, error.sum(axis=0)
        for part, slope, moment in zip(parts, slopes, moments, strict=True):
            _update(part.ravel(), slope.ravel(), moment, unbiased, 1 - rate * recipe.decay * (part.ndim > 1))
    return Perceptron(np.column_stack([first.T, first_bias]), np.column_stack([second.T, second_bias]))


def uncentred(fitted: Perceptron, mean: np.ndarray, deviation: np.ndarray | int) -> Perceptron:
    """A perceptron that was fitted on `(inputs - mean) / deviation`, for the inputs themselves."""
    hidden = fitted.hidden[:, :-1] / deviation
    return replace(fitted, hidden=np.column_stack([hidden, fitted.hidden[:, -1] - hidden @ mean]))


@kernel
def _update(weights: np.ndarray, slope: np.ndarray, moments: np.ndarray, rate: float, kept: float) -> None:
    f = np.float32
    mean, square = moments[0], moments[1]
    for i in range(len(weights)):
        mean[i] += f(1 - _MOMENTUM) * (slope[i] - mean[i])
        square[i] += f(1 - _MEMORY) * (slope[i] * slope[i] - square[i])
        weights[i] = f(kept) * weights[i] - f(rate) * mean[i] / (np.sqrt(square[i]) + f(1e-8))
