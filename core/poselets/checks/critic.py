"""A small network that says which mistake, if any, a pose shows.

It needs no examples of real mistakes: it learns from labelled poses, into which mistakes are put.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import msgspec
import numpy as np

from poselets.arrays import flatten, unflatten
from poselets.checks import mistakes
from poselets.checks.view import View
from poselets.labels import Skeleton

_ROUND = 4096  # fresh examples at a time
_VIEW_POSES = 5000
_SECOND_LOOK = -5  # the evidence from which a swap is tried out


@dataclass(frozen=True)
class Critic:
    skeleton: Skeleton
    view: View
    layers: tuple[np.ndarray, ...]  # each (inputs + 1, outputs): weights, then the bias

    def evidence(self, points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """(n, classes) the log likelihood ratio of each mistake against none, for (n, K, 3) poses in (n, 4) boxes."""
        found = self._both_ways(points, boxes)
        # What speaks for a swap must speak as much against swapping back.
        rows, swaps = np.nonzero(found[:, 1 : mistakes.first_point(self.skeleton)] > _SECOND_LOOK)
        swaps += 1
        undone = points[rows[:, None], mistakes.orders(self.skeleton)[swaps]]
        against = self._both_ways(undone, boxes[rows])[np.arange(len(rows)), swaps]
        found[rows, swaps] = (found[rows, swaps] - against) / 2
        return found

    def save(self, path: Path) -> None:
        skeleton = np.frombuffer(msgspec.json.encode(self.skeleton), np.uint8)
        layers = {f"layer{index}": layer.astype(np.float16) for index, layer in enumerate(self.layers)}
        np.savez_compressed(
            path, allow_pickle=False, skeleton=skeleton, **flatten(self.view, "view"), **layers
        )

    @classmethod
    def load(cls, path: Path) -> "Critic":
        with np.load(path) as arrays:
            skeleton = msgspec.json.decode(arrays["skeleton"].tobytes(), type=Skeleton)
            layers = (arrays[name].astype(np.float32) for name in sorted(arrays) if name.startswith("layer"))
            return cls(skeleton, unflatten(View, arrays, "view"), tuple(layers))

    def _both_ways(self, points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """The mean of the network's answers for the poses and for their mirror images."""
        skeleton, found = self.skeleton, self._ratios(points, boxes)
        if not skeleton.mirror_pairs:
            return found
        start = mistakes.first_point(skeleton)
        twins = np.append(np.arange(start), start + np.array(skeleton.mirror_order))
        return (found + self._ratios(*mistakes.mirrored(points, boxes, skeleton))[:, twins]) / 2

    def _ratios(self, points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        values = self.view.features(points, boxes)
        for layer in self.layers[:-1]:
            values = np.maximum(values @ layer[:-1] + layer[-1], 0)
        values = values @ self.layers[-1][:-1] + self.layers[-1][-1]
        shares = mistakes.log_shares(points[..., 2] > 0, self.skeleton, mistakes.SHARES)
        values -= np.where(np.isfinite(shares), shares, np.inf)
        return values - values[:, :1]


def improving_critics(
    points: np.ndarray, boxes: np.ndarray, skeleton: Skeleton, units: tuple[int, ...]
) -> Iterator[Critic]:
    """The critic after each round of learning from (n, K, 3) poses in (n, 4) boxes, most of which are right.

    `units` sizes the hidden layers.
    """
    from sklearn.neural_network import MLPClassifier  # takes a second to import

    random = np.random.default_rng(0)
    view = View.of(points[random.permutation(len(points))[:_VIEW_POSES]], skeleton)
    network = MLPClassifier(
        units, alpha=0.02, batch_size=256, learning_rate_init=0.003, shuffle=False, random_state=0
    )
    every = np.arange(len(mistakes.groups(skeleton)))
    mean: list[np.ndarray] = []
    for done in count():
        wrong, its_boxes, classes = mistakes.examples(points, boxes, skeleton, _ROUND, random)
        network.partial_fit(view.features(wrong, its_boxes), classes, classes=every)
        layers = [np.vstack(each) for each in zip(network.coefs_, network.intercepts_, strict=True)]
        share = 4 / (done + 4)  # a mean that favours late rounds is steadier than the last one
        mean = [old + share * (new - old) for old, new in zip(mean or layers, layers, strict=True)]
        yield Critic(skeleton, view, tuple(mean))
