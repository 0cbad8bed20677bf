"""The features that the pose anomaly model takes from a pose."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets.checks.mistakes import centred
from poselets.labels import Skeleton, Visibility
from poselets.models.pose.prior import as_complex

_NEIGHBOURS = 4  # each keypoint is measured against so many of those that are usually nearest
_PARALLELS = 7  # and each mirror pair against so many of the next pairs


@dataclass(frozen=True)
class PoseEncoder:
    """Describes poses of one skeleton, whatever their position, size and rotation."""

    shape: NDArray[np.complexfloating]  # (K,) complex; poses are turned to face the way that it does
    links: NDArray[np.integer]  # (L, 2) pairs of keypoints
    lengths: NDArray[np.floating]  # (L,) their usual logarithmic distance, in radii
    parallels: NDArray[np.integer]  # (C, 2) links that both join a mirror pair, and so tend to be parallel

    @classmethod
    def fit(cls, points: NDArray[np.floating], skeleton: Skeleton) -> "PoseEncoder":
        """The encoder that suits (n, K, 3) poses."""
        placed = points[..., 2] > 0
        offsets, radius = centred(as_complex(points), placed)
        offsets /= radius
        if skeleton.mirror_pairs:
            order = skeleton.mirror_order
            offsets = np.vstack([offsets, -offsets[:, order].conj()])
            placed = np.vstack([placed, placed[:, order]])
        shape = np.linalg.eigh(offsets.T @ offsets.conj())[1][:, -1]  # the Procrustes mean
        usual, seen = np.zeros((2, len(shape), len(shape)))
        for index in range(len(shape)):
            both = placed & placed[:, index, None]
            seen[index] = both.sum(axis=0)
            usual[index] = (_log_length(offsets - offsets[:, index, None]) * both).sum(axis=0)
        usual /= np.maximum(seen, 1)
        nearest = np.argsort(np.where(seen > 0, usual, np.inf), axis=1)[:, : _NEIGHBOURS + 1]
        near = [(index, other) for index, row in enumerate(nearest.tolist()) for other in row]
        every = (*skeleton.edges, *skeleton.mirror_pairs, *near)
        links = np.array(sorted({(min(pair), max(pair)) for pair in every if pair[0] != pair[1]}))
        across = [row for row, link in enumerate(links.tolist()) if skeleton.mirror_order[link[0]] == link[1]]
        parallels = [
            pair for step in range(1, _PARALLELS + 1) for pair in zip(across, across[step:], strict=False)
        ]
        lengths = usual[*links.T].astype(np.float32)
        return cls(shape.astype(np.complex64), links, lengths, np.array(parallels, int).reshape(-1, 2))

    def features(self, points: NDArray[np.floating], boxes: NDArray[np.floating]) -> NDArray[np.floating]:
        """(n, features) float32 of (n, K, 3) poses and their (n, 4) boxes."""
        points, boxes = points.astype(np.float32), boxes.astype(np.float32)
        x, y, states = np.ascontiguousarray(points.transpose(2, 0, 1))
        placed = states > 0
        offsets, radius = centred(x + 1j * y, placed)
        facing = np.sign(offsets @ self.shape.conj() + 1e-6)[:, None]
        offsets *= facing.conj() / radius
        first, second = self.links.T
        linked, steps = placed[:, first] & placed[:, second], offsets[:, first] - offsets[:, second]
        directions = steps * (linked / (abs(steps) + 0.03))
        left, top, right, bottom = boxes.T[..., None]
        outside = np.maximum(np.maximum(left - x, x - right), np.maximum(top - y, y - bottom)) / radius
        agreement = directions[:, self.parallels[:, 0]] * directions[:, self.parallels[:, 1]].conj()
        return np.concatenate(
            [
                offsets.real,
                offsets.imag,
                placed - np.float32(0.5),
                states == Visibility.OCCLUDED,
                (np.tanh(8 * outside) + 1) * placed,
                facing.real,
                facing.imag,
                1.5 * (_log_length(steps) - self.lengths) * linked,
                directions.real,
                directions.imag,
                agreement.real,
            ],
            axis=1,
            dtype=np.float32,
        )


def _log_length(steps: np.ndarray) -> np.ndarray:
    return np.log(abs(steps) + 0.05)
