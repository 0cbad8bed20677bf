"""The frames in which the tracks are most likely to be wrong."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets._utils.progress import Progress, unwatched
from poselets.labels.poses import LIKELY
from poselets.tracking.edits import runs
from poselets.tracking.geometry import body_lengths, lengths, pose_distances
from poselets.tracking.store import BLOCK, TrackFile
from poselets.tracking.tracks import Tracks

_JUMP = 0.3  # body lengths between a keypoint and where both its last place and its last speed would put it
_NEAR = 0.4  # body lengths between a pose and another track's last pose
_LOST = 0.1  # the confidence under which a keypoint is lost
_USUALLY = 0.95  # of poses; a keypoint that is likely in fewer is often hidden, so its loss says little
_PAUSE = 5  # frames; suspects of one kind that are no further apart count as one


class Reason(StrEnum):
    JUMP = "jump"
    LOW_CONFIDENCE = "low confidence"
    LOST_KEYPOINT = "lost keypoint"
    GAP = "gap"
    NEAR_SWAP = "near swap"


class Suspect(NamedTuple):
    """A stretch of one track. A near swap is listed for the first of its two tracks."""

    start: int
    stop: int
    track: int
    reason: Reason


def find_suspects(file: TrackFile, progress: Progress = unwatched) -> list[Suspect]:
    """In the order of their first frames. The user's own poses are not suspected of a jump or a low confidence."""
    found: dict[tuple[int, Reason], list[Suspect]] = {}
    length, count = len(file), file.info.count or 0
    last_seen = dict.fromkeys(file.tracks_in() if count else (), -1)  # with a count, all should be there
    if len(last_seen) > count:  # but not once the user has split them
        last_seen.clear()
    expected, usual = list(last_seen), _usually_found(file, progress)

    def add(start: int, stop: int, track: int, reason: Reason) -> None:
        earlier = found.setdefault((track, reason), [])
        if earlier and start - earlier[-1].stop <= _PAUSE:
            start = earlier.pop().start
        earlier.append(Suspect(start, stop, track, reason))

    for start in range(0, length, 4 * BLOCK):
        progress(start, length)
        numbers = file.tracks_in(start - 2, start + 4 * BLOCK)
        tracks = file.read(start - 2, start + 4 * BLOCK, numbers)
        lead = start - tracks.start
        for reason, flags in _flags(tracks, usual).items():
            for track, column in zip(numbers, flags[lead:].T, strict=True):
                for first, stop in runs(column):
                    add(start + first, start + stop, track, reason)
        for track, column in zip(numbers, tracks.present[lead:].T, strict=True):
            for first, stop in runs(column):
                if last_seen.get(track, length) + 1 < start + first:
                    add(last_seen[track] + 1, start + first, track, Reason.GAP)
                last_seen[track] = start + stop - 1
    for track in expected:
        if last_seen[track] + 1 < length:
            add(last_seen[track] + 1, length, track, Reason.GAP)
    return sorted(each for group in found.values() for each in group)


def _usually_found(file: TrackFile, progress: Progress) -> NDArray[np.bool_]:
    """(K,) for each keypoint."""
    likely, poses = np.zeros(len(file.info.skeleton.names)), 0
    for chunk in file.chunks():
        progress(0, len(file))
        likely += (chunk.keypoints[..., 2] >= LIKELY).sum(axis=(0, 1))
        poses += int(chunk.present.sum())
    return likely >= _USUALLY * poses


def _flags(tracks: Tracks, usual: NDArray[np.bool_]) -> dict[Reason, np.ndarray]:
    """(F, T) for each reason that a frame and the two before it can show."""
    poses = tracks.keypoints
    places = np.where(poses[..., 2:] >= LIKELY, poses[..., :2], np.nan)
    step = np.diff(places, axis=0, prepend=np.nan)
    surprise = np.fmin(lengths(step), lengths(np.diff(step, axis=0, prepend=np.nan)))
    near = np.zeros(tracks.scores.shape, bool)
    for track in range(len(tracks.names) - 1):
        rows = np.flatnonzero(tracks.present[1:, track])
        own, others = poses[:, track, None], poses[:, track + 1 :]
        apart = np.fmin(
            pose_distances(own[rows + 1], others[rows]), pose_distances(own[rows], others[rows + 1])
        )
        near[rows + 1, track] = (apart < _NEAR).any(axis=1)
    return {
        Reason.JUMP: (surprise > _JUMP * body_lengths(poses)[..., None]).any(axis=-1) & ~tracks.labelled,
        Reason.LOW_CONFIDENCE: tracks.scores < LIKELY,
        Reason.LOST_KEYPOINT: (poses[..., usual, 2] < _LOST).any(axis=-1) & (tracks.scores >= LIKELY),
        Reason.NEAR_SWAP: near,
    }
