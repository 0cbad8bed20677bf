"""A perceptron with one hidden layer of rectified units."""

from dataclasses import dataclass

import numpy as np

from poselets.arrays import Table, sigmoid

_PIXELS = 2000  # at a time, so that their units stay in the cache


@dataclass(frozen=True)
class Perceptron(Table):
    """Or several, stacked along a first axis. Each row of weights ends with its bias."""

    hidden: np.ndarray  # (units, inputs + 1) float32
    output: np.ndarray  # (outputs, units + 1) float32

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """(..., outputs, n) for (inputs, n) float32."""
        return self.output[..., :-1] @ self._units(inputs) + self.output[..., -1:]

    def probabilities(self, maps: np.ndarray) -> np.ndarray:
        """The (height, width) sigmoid of its one output, for (inputs, height, width) float32 maps."""
        pixels = maps.reshape(len(maps), -1)
        parts = [self(pixels[:, start : start + _PIXELS]) for start in range(0, pixels.shape[1], _PIXELS)]
        return sigmoid(np.hstack(parts)).reshape(maps.shape[1:])

    def slopes(self, inputs: np.ndarray) -> np.ndarray:
        """(..., outputs, inputs) at one (inputs,) point. Until a unit switches, it is linear with these weights."""
        active = self._units(inputs[:, None]) > 0
        return self.output[..., :-1] @ (self.hidden[..., :-1] * active)

    def _units(self, inputs: np.ndarray) -> np.ndarray:
        units = self.hidden[..., :-1] @ inputs
        units += self.hidden[..., -1:]
        return np.maximum(units, 0, out=units)
