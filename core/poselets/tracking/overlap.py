"""Keeping the poses of animals that touch apart. Poses are (K, 4) x, y, presence and confidence."""

from collections.abc import Iterable, Iterator

import numpy as np

from poselets.tracking.geometry import body_lengths, lengths, separations

# In body lengths:
_SAME_BODY = 0.12  # poses that are less far apart lie on one animal
_LEAP = 0.1  # from where a keypoint was expected
_TOUCHING = 0.5  # between the nearest keypoints of two animals
_FADE = 0.9  # of the confidence, in each frame that a pose goes by the flow alone


def faded(pose: np.ndarray) -> np.ndarray:
    return pose * (1, 1, 1, _FADE)


def is_distinct(pose: np.ndarray, others: list[np.ndarray]) -> bool:
    """Whether it lies on none of the other animals."""
    places = np.array([each[:, :2] for each in others])
    return not others or bool(separations(pose, places).min() >= _SAME_BODY)


def touches(pose: np.ndarray, others: list[np.ndarray]) -> bool:
    """Whether another animal is so near that it may be hiding a part of this one."""
    return bool(_gaps(pose, others).min() < _TOUCHING * body_lengths(pose))


def without_leaps(pose: np.ndarray, expected: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """The pose, but where a keypoint has leapt onto one of another animal's, it is as expected."""
    leapt = lengths(pose - expected) > np.maximum(_LEAP * body_lengths(expected), 2 * _gaps(pose, others))
    return np.where(leapt[:, None], faded(expected), pose)


def distinct(poses: Iterable[np.ndarray], known: list[np.ndarray]) -> Iterator[np.ndarray]:
    """Those that are neither on a known animal nor made of parts of several. Each one is added to the known."""
    for pose in poses:
        if is_distinct(pose, known) and _gaps(pose, known).mean() >= _SAME_BODY * body_lengths(pose):
            known.append(pose)
            yield pose


def _gaps(pose: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """(K,) pixels from each keypoint to the nearest of the others'."""
    points = np.array([each[:, :2] for each in others]).reshape(-1, 2)
    return lengths(pose[:, None, :2] - points).min(axis=1, initial=np.inf)
