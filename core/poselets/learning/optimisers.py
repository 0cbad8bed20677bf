"""Gradient descent on weight matrices of shape (inputs + 1, outputs), whose last row is the bias."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from poselets._utils.kernels import kernel
from poselets._utils.parallel import parallel_map

Matrix = NDArray[np.float32]
Sample = TypeVar("Sample")
_BETA1, _BETA2 = 0.9, 0.99  # the decay of Adam's first and second moments


def random_matrix(inputs: int, outputs: int, gain: float, random: np.random.Generator) -> Matrix:
    """Initial weights, with a bias of zero."""
    weights = random.standard_normal((inputs, outputs), np.float32) * np.float32(gain / inputs**0.5)
    return np.pad(weights, ((0, 1), (0, 0)))


def rate_schedule(step: int, steps: int, warm_up: int, cool_down: float) -> float:
    """The factor on the learning rate: it rises for `warm_up` steps, and falls over the last share `cool_down`."""
    return min(step / warm_up, 1, (1 - step / steps) / cool_down)


def batches_by_shape(
    samples: Sequence[Sample], shape: Callable[[Sample], Hashable], size: int, random: np.random.Generator
) -> list[list[Sample]]:
    """Every sample once, shuffled, in batches of one shape."""
    groups = defaultdict(list)
    for index in random.permutation(len(samples)):
        groups[shape(samples[index])].append(samples[index])
    batches = [each[start : start + size] for each in groups.values() for start in range(0, len(each), size)]
    return [batches[index] for index in random.permutation(len(batches))]


class Optimiser(ABC):
    """Changes its matrices in place. Weight decay is decoupled from the gradient, and spares the biases."""

    def __init__(self, matrices: Sequence[Matrix], weight_decay: float) -> None:
        self.matrices, self._weight_decay = matrices, weight_decay
        self._moments = [np.zeros((2, *each.shape), np.float32) for each in matrices]
        self.steps = 0

    @abstractmethod
    def step(self, gradients: Sequence[Matrix], rate: float) -> None:
        """Move each matrix against its gradient."""


class AdamW(Optimiser):
    """Loshchilov and Hutter (2019)."""

    def step(self, gradients: Sequence[Matrix], rate: float) -> None:
        self.steps += 1
        unbiased = rate * (1 - _BETA2**self.steps) ** 0.5 / (1 - _BETA1**self.steps)
        for matrix, gradient, moments in zip(self.matrices, gradients, self._moments, strict=True):
            matrix[:-1] *= np.float32(1 - rate * self._weight_decay)
            _adam(matrix.ravel(), gradient.ravel(), moments.reshape(2, -1), unbiased)


class Muon(Optimiser):
    """Momentum with its singular values set to 1. A convolutional network needs far fewer steps than with Adam."""

    def step(self, gradients: Sequence[Matrix], rate: float) -> None:
        def move(index: int) -> None:
            matrix, momentum, gradient = self.matrices[index], self._moments[index][0], gradients[index]
            momentum += (1 - _BETA1) * (gradient - momentum)
            direction = _BETA1 * momentum + (1 - _BETA1) * gradient
            matrix[:-1] *= 1 - self._weight_decay * rate
            matrix[:-1] -= rate * (2 if matrix is self.matrices[-1] else 1) * _orthogonalised(direction[:-1])
            matrix[-1] -= 0.3 * rate * direction[-1] / (np.sqrt(np.mean(direction[-1] ** 2)) + 1e-12)

        self.steps += 1
        list(parallel_map(move, range(len(gradients))))


def _orthogonalised(matrix: np.ndarray) -> np.ndarray:
    if len(matrix) < matrix.shape[1]:
        return _orthogonalised(matrix.T).T
    values, vectors = np.linalg.eigh(matrix.T @ matrix)
    return matrix @ ((vectors / np.sqrt(values.clip(0) + 1e-5 * values[-1] + 1e-20)) @ vectors.T)


@kernel
def _adam(weights: np.ndarray, gradient: np.ndarray, moments: np.ndarray, rate: float) -> None:
    f = np.float32
    mean, square = moments[0], moments[1]
    for i in range(len(weights)):
        mean[i] += f(1 - _BETA1) * (gradient[i] - mean[i])
        square[i] += f(1 - _BETA2) * (gradient[i] * gradient[i] - square[i])
        weights[i] -= f(rate) * mean[i] / (np.sqrt(square[i]) + f(1e-8))
