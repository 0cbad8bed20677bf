"""The poses of each individual over a stretch of a video. Coordinates are pixels, as in `labels.dataset`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import correlate1d
from scipy.optimize import linear_sum_assignment

from poselets.labels.dataset import Instance
from poselets.tracking.geometry import pose_distances

Labels = Mapping[int, Sequence[Instance]]  # by frame, with keypoints in the order of the tracks' skeleton
_LABEL_REACH = 1.0  # body lengths within which a label stands for a tracked pose


@dataclass(frozen=True)
class Tracks:
    """F consecutive frames of T tracks. Whatever is missing is NaN."""

    start: int  # the number of the first frame
    names: tuple[str, ...]  # (T,)
    keypoints: NDArray[np.floating]  # (F, T, K, 3) x, y and confidence from 0 to 1
    scores: NDArray[np.floating]  # (F, T) the confidence in each whole pose
    labelled: NDArray[np.bool_]  # (F, T) whether the pose is the user's

    @classmethod
    def empty(cls, start: int, stop: int, names: Sequence[str], keypoints: int) -> "Tracks":
        shape = max(stop - start, 0), len(names)
        poses = np.full((*shape, keypoints, 3), np.nan, np.float32)
        return cls(start, tuple(names), poses, np.full(shape, np.nan, np.float32), np.zeros(shape, bool))

    @property
    def stop(self) -> int:
        return self.start + len(self.scores)

    @property
    def present(self) -> NDArray[np.bool_]:
        """(F, T)"""
        return ~np.isnan(self.scores)

    def between(self, start: int, stop: int) -> "Tracks":
        rows = slice(start - self.start, stop - self.start)
        return Tracks(start, self.names, self.keypoints[rows], self.scores[rows], self.labelled[rows])

    def smoothed(self, radius: int) -> "Tracks":
        """Each point moved onto a line fitted to the frames within `radius`. Near and confident ones count most.

        Gaps stay gaps, and the user's poses stay as they are.
        """
        if radius < 1:
            return self
        time = np.arange(-radius, radius + 1)
        window = 1 - (time / (radius + 1)) ** 2
        places, known = self.keypoints[..., :2], ~np.isnan(self.keypoints[..., :1])
        weights = np.where(known, np.nan_to_num(self.keypoints[..., 2:], nan=1) + 0.01, 0).astype(float)

        def moment(values: np.ndarray, power: int) -> np.ndarray:
            return correlate1d(values, window * time**power, axis=0, mode="constant")

        s0, s1, s2 = (moment(weights, power) for power in range(3))
        m0, m1 = (moment(weights * np.nan_to_num(places), power) for power in range(2))
        s2 += 1e-9  # a point that stands alone has no slope
        keypoints, moved = self.keypoints.copy(), known & ~self.labelled[..., None, None]
        np.divide(s2 * m0 - s1 * m1, s2 * s0 - s1**2, out=keypoints[..., :2], where=moved)
        return replace(self, keypoints=keypoints)


def label_pose(label: Instance) -> NDArray[np.floating]:
    """(K, 3) x, y and a confidence of 1, or NaN for a keypoint that is not placed."""
    points = label.points
    return np.where(points[:, 2:] > 0, points * (1, 1, 0) + (0, 0, 1), np.nan)


def assign(costs: NDArray[np.floating], limit: float) -> dict[int, int]:
    """The column of each row, by the cheapest pairing in which no pair costs `limit` or is NaN."""
    rows, columns = linear_sum_assignment(np.fmin(costs, limit))
    return {
        int(row): int(column) for row, column in zip(rows, columns, strict=True) if costs[row, column] < limit
    }


def match_labels(labels: Sequence[Instance], poses: NDArray[np.floating]) -> dict[int, int]:
    """Which of the (T, K, 3) poses each label stands for, by place alone."""
    given = np.array([label_pose(each) for each in labels]).reshape(-1, 1, *poses.shape[1:])
    return assign(pose_distances(given, poses), _LABEL_REACH)


def put_labels(
    tracks: Tracks, frame: int, labels: Sequence[Instance], complete: bool = False, counted: bool = False
) -> None:
    """Write a frame's labels over the poses that they stand for. A label that names a track goes to that one.

    If they are `complete`, any other pose is false and is left out. A label that is near no pose goes to a track
    that has none; else, if they are complete or the individuals are `counted`, in place of a pose that no label
    stands for; else to a spare track, which is one without a name.
    """
    row = frame - tracks.start
    columns = poses, scores, labelled = tracks.keypoints[row], tracks.scores[row], tracks.labelled[row]
    matches, labelled[:] = match_labels(labels, poses), False
    numbers = {name: number for number, name in enumerate(tracks.names) if name}
    for index, label in sorted(enumerate(labels), key=lambda each: each[1].individual not in numbers):
        near = matches.get(index)
        track = numbers.get(label.individual, near)
        if track is None or labelled[track]:
            empty = np.flatnonzero(np.isnan(scores)).tolist()
            false = [each for each in np.flatnonzero(~labelled).tolist() if each not in matches.values()]
            named = (each for each in empty + false * (complete or counted) if tracks.names[each])
            track = next(chain(named, empty), None)
        elif near not in (None, track):  # the pose that was there takes the other track
            for column in columns:
                column[[near, track]] = column[[track, near]]
            matches = {key: near if value == track else value for key, value in matches.items()}
        if track is not None:
            poses[track], scores[track], labelled[track] = label_pose(label), 1, True
    if complete:
        poses[~labelled], scores[~labelled] = np.nan, np.nan
