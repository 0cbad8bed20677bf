"""What a model has learned since its training: hypotheses that change the verification of those like them."""

from dataclasses import dataclass
from functools import cached_property
from math import prod

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord, Table, flatten
from poselets.features.hog import CHANNELS, UNIT
from poselets.learning.mlp import MLP
from poselets.models.poselet.foreground import CERTAIN, FIELD, LAYOUT_GRID, SILHOUETTE_GRID, PhotoCells

# The similarity is a sum of three terms. Each has a weight, and falls exponentially with squared distances.
_DESCRIPTION_RATE, _SCENE_RATE = 0.75, 2.5
_ANYWHERE_WEIGHT, _ANYWHERE_RATE = 0.7, 2.5
_SILHOUETTE_WEIGHT, _SILHOUETTE_RATE, _LAYOUT_RATE = 4.0, 0.15, 3.3


@dataclass(frozen=True)
class Exemplars(Table):
    """Hypotheses, by what makes them similar. A scene is the mean appearance of a photo's hypotheses."""

    description: NDArray[np.int8]  # (n, inputs) only its direction matters
    scene: NDArray[np.int8]  # (n, appearance) likewise; zeros are like every scene
    silhouette: NDArray[np.int8]  # (n, grid cells) as in `PhotoCells`
    layout: NDArray[np.int8]  # (n, grid cells × channels) likewise

    @classmethod
    def of(
        cls,
        inputs: NDArray[np.floating],
        corners: NDArray[np.floating],
        cells: PhotoCells,
        foreground: MLP,
        appearance: int,
    ) -> "Exemplars":
        """All of a photo's (H, inputs) hypotheses, with (H, 4) boxes. The last inputs are the `appearance`."""
        scene = _packed(inputs[:, -appearance:].sum(axis=0, keepdims=True))
        scenes, layouts = (np.repeat(each, len(inputs), axis=0) for each in (scene, cells.layout()))
        return cls(_packed(inputs), scenes, cells.silhouettes(foreground, corners), layouts)

    def similarity(self, others: "Exemplars") -> NDArray[np.float32]:
        """(n, m) the kernel. What is learned in one kind of scene must leave the others alone.

        So a loosely similar description counts only in a similar scene, and a silhouette only in a similar layout.
        """
        apart, scenes, silhouettes, layouts = map(_squared_distances, self._vectors, others._vectors)
        scenes *= others.scene.any(axis=1)
        return (
            np.exp(-_DESCRIPTION_RATE * apart - _SCENE_RATE * scenes)
            + _ANYWHERE_WEIGHT * np.exp(-_ANYWHERE_RATE * apart)
            + _SILHOUETTE_WEIGHT * np.exp(-_SILHOUETTE_RATE * silhouettes - _LAYOUT_RATE * layouts)
        )

    @cached_property
    def _vectors(self) -> tuple[np.ndarray, ...]:
        lengths = (np.float32(1 / CERTAIN) * self.silhouette, np.float32(1 / UNIT) * self.layout)
        return _unit(self.description), _unit(self.scene), *lengths


@dataclass(frozen=True)
class Adaptation(ArrayRecord):
    """What one update learned: a kernel expansion that is added to the outputs of the verifier's MLPs."""

    foreground: MLP  # the log-odds that a cell lies in an object's box
    exemplars: Exemplars
    photo: NDArray[np.integer]  # (n,) each exemplar's index into `ModelMetadata.photos`
    weights: NDArray[np.floating]  # (n, 5) for the log-odds, and the move of each side

    def __call__(
        self, inputs: NDArray[np.floating], corners: NDArray[np.floating], cells: PhotoCells
    ) -> NDArray[np.floating]:
        """(H, 5) what it adds, for all of a photo's (H, inputs) hypotheses with (H, 4) boxes."""
        hypotheses = Exemplars.of(inputs, corners, cells, self.foreground, self.exemplars.scene.shape[1])
        return hypotheses.similarity(self.exemplars) @ self.weights

    def fits(self, inputs: int, appearance: int, channels: int) -> bool:
        """Whether its arrays have the sizes that a model with such descriptions and features needs."""
        widths = inputs, appearance, prod(SILHOUETTE_GRID), prod(LAYOUT_GRID) * CHANNELS, 5
        shapes = [each.shape for each in (*flatten(self.exemplars, "").values(), self.weights)]
        cells = self.foreground.sizes[0] == FIELD**2 * channels
        return cells and shapes == [(len(self.photo), width) for width in widths]

    def only(self, rows: NDArray[np.bool_]) -> "Adaptation":
        return Adaptation(self.foreground, self.exemplars[rows], self.photo[rows], self.weights[rows])


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    own, other = (np.einsum("ij,ij->i", each, each) for each in (first, second))
    return own[:, None] + other - 2 * (first @ second.T)


def _unit(rows: np.ndarray) -> np.ndarray:
    rows = rows.astype(np.float32)
    return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)


def _packed(rows: np.ndarray) -> np.ndarray:
    return np.rint(127 * rows / (abs(rows).max(axis=1, keepdims=True) + 1e-9)).astype(np.int8)
