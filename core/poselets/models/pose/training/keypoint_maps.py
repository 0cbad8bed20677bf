"""Training the network that makes keypoint maps."""

from dataclasses import replace
from functools import partial

import numpy as np

from poselets._utils.arrays import rounded_weights
from poselets._utils.parallel import parallel_map
from poselets.learning.mlp_training import shuffled_batches
from poselets.learning.optimisers import Muon, random_matrix, rate_schedule
from poselets.models.pose.keypoint_maps import (
    DILATIONS,
    FIELD,
    SAMPLES,
    KeypointNetwork,
    block_inputs,
    gather,
    neighbours,
)
from poselets.models.pose.training.samples import TrainingSamples
from poselets.training.progress import StepProgress

_WIDTH = 64
_BATCH = 24
_RATE = 0.03
_BLUR = 0.7  # samples; the spread of a target


class NetworkTrainer:
    """A network that can learn from some of the samples, be tried out, and go on with all."""

    def __init__(self, samples: TrainingSamples) -> None:
        self._samples, self._random = samples, np.random.default_rng(0)
        self._mean, self._whitening = _whitening(samples)
        self._baseline = _baseline(samples)
        self._first = random_matrix(len(self._mean), _WIDTH, 1, self._random)  # of whitened features
        self._middle = np.stack([random_matrix(9 * _WIDTH, _WIDTH, 0.5, self._random) for _ in DILATIONS])
        self._last = random_matrix(_WIDTH, SAMPLES**2 * samples.present.shape[1], 0.05, self._random)
        self._optimiser = Muon([self._first, *self._middle, self._last], weight_decay=0.05)

    def train(self, rows: np.ndarray, shown: int, rate: float, progress: StepProgress) -> KeypointNetwork:
        """Show it so many windows of those rows. `rate` is a factor on the learning rate."""
        steps = shown // _BATCH + 1
        for step, batch in enumerate(shuffled_batches(rows, steps, _BATCH, self._random), 1):
            of_half = partial(gradients, self._network(), self._samples, self._baseline)
            total = [
                one + other for one, other in zip(*parallel_map(of_half, batch.reshape(2, -1)), strict=True)
            ]
            total[0][:-1] = self._whitened(total[0][:-1] - np.outer(self._mean, total[0][-1]))
            self._optimiser.step(total, rate * _RATE * rate_schedule(step, steps + 1, 10, 0.77))
            progress.report(step / steps)
        return replace(self._network(), middle=rounded_weights(self._middle), last=self._last.copy())

    def _network(self) -> KeypointNetwork:
        raw = self._whitened(self._first[:-1])
        first = np.vstack([raw, self._first[-1] - self._mean @ raw])
        return KeypointNetwork(self._samples.extent, first, self._middle, self._last)

    def _whitened(self, matrix: np.ndarray) -> np.ndarray:
        return (self._whitening @ matrix.reshape(FIELD**2, -1, _WIDTH)).reshape(-1, _WIDTH)


def gradients(
    network: KeypointNetwork, samples: TrainingSamples, baseline: np.ndarray, rows: np.ndarray
) -> list[np.ndarray]:
    """Of the cross-entropy of each keypoint's place, with "absent" as one more place, for each matrix."""
    inside = samples.inside[rows]
    inputs, near = block_inputs(samples.features[rows], inside), [neighbours(inside, d) for d in DILATIONS]
    *hidden, logits = network.layers(inputs, near)
    window, row, column = np.nonzero(inside)
    starts = np.searchsorted(window, np.arange(len(rows)))

    odds = np.exp(logits.clip(-20, 20)).reshape(len(window), SAMPLES, SAMPLES, -1) * baseline[row, column]
    places, present = samples.places[rows][window], samples.present[rows]
    down, across = (
        _gaussian(block[:, None, None] * SAMPLES + np.arange(SAMPLES)[:, None] - at[:, None], _BLUR).astype(
            "f"
        )
        for block, at in ((row, places.imag), (column, places.real))
    )
    down *= present[window, None]
    # A keypoint that lies outside the window teaches nothing.
    mass = np.where(present, np.add.reduceat(down.sum(axis=1) * across.sum(axis=1), starts), 1)
    odds *= (mass / (1 + np.add.reduceat(odds, starts).sum(axis=(1, 2))))[window, None, None]
    error = (odds - down[:, :, None] * across[:, None]).reshape(logits.shape)

    result = [np.vstack([hidden[-1].T @ error, error.sum(axis=0)])]
    error = error @ network.last[:-1].T
    for layer in reversed(range(len(DILATIONS))):
        own = error * (hidden[layer + 1] > hidden[layer])
        spread = gather(own, near[layer][:, ::-1])  # a block is the opposite neighbour of its neighbour
        width = own.shape[1]
        by_offset = (hidden[layer].T @ spread).reshape(width, 9, width).swapaxes(0, 1)
        result.append(np.vstack([by_offset.reshape(-1, width), own.sum(axis=0)]))
        error += spread @ network.middle[layer, :-1].reshape(9, width, width).swapaxes(1, 2).reshape(
            -1, width
        )
    error *= hidden[0] > 0
    return [np.vstack([inputs.T @ error, error.sum(axis=0)]), *result[::-1]]


def _whitening(samples: TrainingSamples) -> tuple[np.ndarray, np.ndarray]:
    """The mean of a block's inputs, and the symmetric matrix that decorrelates a cell's channels."""
    cells = (
        samples.features[:: -(-len(samples.features) // 200)]
        .reshape(-1, samples.features.shape[3])
        .astype(float)
    )
    values, vectors = np.linalg.eigh(np.cov(cells.T))
    whitening = (vectors / np.sqrt(values + 0.1 * values.mean() + 1e-6)) @ vectors.T
    return np.tile(cells.mean(axis=0), FIELD**2).astype("f"), whitening.astype("f")


def _baseline(samples: TrainingSamples) -> np.ndarray:
    """(rows, columns, SAMPLES, SAMPLES, K) the odds of each place against absence, before looking.

    The network learns a factor on these, which is the likelihood ratio that the pose prior needs.
    """
    present = samples.present
    weights = (present + 1e-6) / (present + 1e-6).sum(axis=0)
    gaussians = []
    for at, blocks in zip((samples.places.imag, samples.places.real), samples.inside.shape[1:], strict=True):
        at = at.clip(0, blocks * SAMPLES)
        middle = (weights * at).sum(axis=0)
        spread = np.sqrt(1.5 * (weights * (at - middle) ** 2).sum(axis=0) + 4)
        gaussians.append(_gaussian(np.arange(blocks * SAMPLES).reshape(-1, SAMPLES, 1) - middle, spread))
    share = present.mean(axis=0).clip(0.02, 0.98)
    return (gaussians[0][:, None, :, None] * gaussians[1][:, None] * share / (1 - share)).astype("f")


def _gaussian(offsets: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
    """A normal density, whose tails stop before float32 arithmetic on them turns slow."""
    return np.exp(-0.5 * np.minimum((offsets / spread) ** 2, 36)) / (spread * np.sqrt(2 * np.pi))
