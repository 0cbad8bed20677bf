"""The suggestions for an object whose keypoints are being clicked."""

from collections.abc import Callable, Collection, Hashable

import numpy as np
from numpy.typing import NDArray

from poselets.assist.correction import steadied
from poselets.labels import Box, Instance, Skeleton
from poselets.labels.poses import LIKELY

_ANOTHER_POSE = 0.2  # the median move of the points, as a share of their extent

Complete = Callable[[NDArray[np.floating], frozenset[int], Box | None], NDArray[np.floating] | None]


class PartialPose:
    """Remembers what was suggested at each step, so that sure points stay put and undo brings back what was shown."""

    def __init__(
        self, start: Instance, skeleton: Skeleton, wanted: Collection[int], alone: bool = False
    ) -> None:
        """`start` is the object before any click. If it is `alone` in its photo, suggestions need no click."""
        self.start, self.wanted, self.alone = start, list(wanted), alone
        self.skipped: set[int] = set()  # keypoints that the user says the object lacks
        self.dragged = False  # whether the last point was dragged, and not clicked
        self._skeleton = skeleton
        self._box = None if start.auto_box and not start.mask else start.box
        self.forget()

    def forget(self) -> None:
        """Start from a new estimate."""
        self._shown: dict[Hashable, NDArray[np.floating]] = {}
        self._saved = np.zeros((len(self._skeleton.names), 3))  # the last step that was not part of a drag

    def suggestions(
        self, placed: NDArray[np.floating], complete: Complete, saved: bool = True
    ) -> NDArray[np.floating] | None:
        """(K, 4) for the open keypoints, and NaN for the others. `placed` is (K, 3), and not `saved` in a drag."""
        given = placed.astype(float)
        given[list(self.skipped), 2] -= 0.5  # so that it differs from an open keypoint
        step, before = given.tobytes(), self._shown.get(self._saved.tobytes())
        if (
            step not in self._shown
            and (found := complete(placed, frozenset(self.skipped), self._box)) is not None
        ):
            if before is not None and _is_same_pose(before, found):
                changed = (given != self._saved).any(axis=1)
                found = steadied(before, found, self._skeleton, changed, int(np.count_nonzero(given[:, 2])))
            elif before is not None and self.dragged:  # a drag may move the pose, but takes no point away
                found = np.column_stack([found[:, :2], np.maximum(found, before)[:, 2], found[:, 3]])
            self._shown[step] = found
        if saved and step in self._shown:
            self._saved = given
        if (pose := self._shown.get(step, before if placed.any() else None)) is None:
            return None
        keypoints = np.arange(len(placed))
        pose = np.where((np.isin(keypoints, self.wanted) & (placed[:, 2] == 0))[:, None], pose, np.nan)
        pose[list(self.skipped), 2] *= 0
        return pose


def _is_same_pose(before: NDArray[np.floating], after: NDArray[np.floating]) -> bool:
    """False if a click has shown that another object was meant, or that it faces the other way."""
    if not (shown := before[:, 2] >= LIKELY).any():
        return False
    moves = np.hypot(*(after - before)[shown, :2].T)
    return bool(np.median(moves) <= _ANOTHER_POSE * np.ptp(before[shown, :2], axis=0).max())
