"""What the tracker knows of each individual and each recent frame. Poses are (K, 4) x, y, presence and confidence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from poselets.features.pyramid import ImagePyramid
from poselets.labels.dataset import Instance
from poselets.tracking.pixels import Resting
from poselets.tracking.tracks import Tracks, label_pose


@dataclass(eq=False)
class Track:
    number: int
    name: str
    pose: NDArray[np.floating] | None = None  # when it was last seen
    seen: int = -1  # that frame
    velocity: NDArray[np.floating] = field(default_factory=lambda: np.zeros(2))
    appearance: NDArray[np.floating] | None = None
    usual_score: float = 0
    unconfirmed: int = 0  # searches in a row that have missed it
    resting: Resting | None = None


@dataclass
class Frame:
    number: int
    photo: ImagePyramid | None  # None if it is damaged
    poses: dict[Track, NDArray[np.floating]] = field(default_factory=dict)
    labels: dict[Track, Instance] = field(default_factory=dict)


def score(pose: NDArray[np.floating]) -> float:
    """The mean confidence of the keypoints that it shows."""
    return float(pose[:, 3] @ pose[:, 2] / max(pose[:, 2].sum(), 1))


def as_tracks(frames: Sequence[Frame], tracks: Sequence[Track], keypoints: int) -> Tracks:
    """Consecutive frames as arrays. A keypoint's confidence is the chance that it is both there and right."""
    found = Tracks.empty(frames[0].number, frames[-1].number + 1, [each.name for each in tracks], keypoints)
    for row, frame in enumerate(frames):
        for track, pose in frame.poses.items():
            at = row, tracks.index(track)
            if label := frame.labels.get(track):
                found.keypoints[at], found.scores[at], found.labelled[at] = label_pose(label), 1, True
            else:
                found.keypoints[at] = np.column_stack([pose[:, :2], pose[:, 2] * pose[:, 3]])
                found.scores[at] = score(pose)
    return found
