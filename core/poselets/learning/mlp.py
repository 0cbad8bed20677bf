"""A multilayer perceptron (MLP) with rectified linear units."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import rounded_weights, sigmoid

_PIXELS = 2000  # at a time, so that their units stay in the cache


@dataclass(frozen=True)
class MLP:
    """One network, or an ensemble of them stacked along a first axis."""

    weights: tuple[NDArray[np.float32], ...]  # each layer's (..., outputs, inputs + 1), with the bias last

    @classmethod
    def stack(cls, members: Sequence["MLP"]) -> "MLP":
        return cls(tuple(map(np.stack, zip(*(each.weights for each in members), strict=True))))

    @property
    def sizes(self) -> tuple[int, ...]:
        """How many inputs it has, and how many outputs each layer has."""
        return self.weights[0].shape[-1] - 1, *(layer.shape[-2] for layer in self.weights)

    def __len__(self) -> int:
        """The size of an ensemble."""
        return len(self.weights[0])

    def __getitem__(self, members: int | slice) -> "MLP":
        return MLP(tuple(layer[members] for layer in self.weights))

    def __call__(self, inputs: NDArray[np.floating]) -> NDArray[np.float32]:
        """(..., outputs, n) for (inputs, n)."""
        return self._outputs(inputs)[-1]

    def probabilities(self, maps: NDArray[np.float32]) -> NDArray[np.float32]:
        """The (height, width) sigmoid of its one output, for (inputs, height, width) maps."""
        pixels = maps.reshape(len(maps), -1)
        parts = [self(pixels[:, start : start + _PIXELS]) for start in range(0, pixels.shape[1], _PIXELS)]
        return sigmoid(np.hstack(parts)).reshape(maps.shape[1:])

    def jacobian(self, inputs: NDArray[np.float32]) -> NDArray[np.float32]:
        """(..., outputs, inputs) at one (inputs,) point. It holds exactly until a unit switches on or off."""
        product = self.weights[-1][..., :-1]
        for layer, units in zip(self.weights[-2::-1], self._outputs(inputs[:, None])[-2::-1], strict=True):
            product = product @ (layer[..., :-1] * (units > 0))
        return product

    def for_raw_inputs(self, mean: NDArray[np.floating], deviation: NDArray[np.floating] | int = 1) -> "MLP":
        """This network, which was fitted on `(inputs - mean) / deviation`, for the inputs themselves."""
        first, *others = self.weights
        scaled = first[:, :-1] / deviation
        return MLP((np.column_stack([scaled, first[:, -1] - scaled @ mean]), *others))

    def rounded(self) -> "MLP":
        return MLP(tuple(map(rounded_weights, self.weights)))

    def _outputs(self, values: np.ndarray) -> list[np.ndarray]:
        outputs = []
        for number, layer in enumerate(self.weights, 1):
            values = layer[..., :-1] @ values
            values += layer[..., -1:]
            if number < len(self.weights):  # NumPy is many times quicker with a row of zeros than with one 0
                np.maximum(values, np.zeros(values.shape[-1], values.dtype), out=values)
            outputs.append(values)
        return outputs
