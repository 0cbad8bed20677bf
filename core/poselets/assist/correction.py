"""Putting suggested points into an object, and keeping them steady while the user corrects others."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets.assist.proposals import as_labels
from poselets.labels import Box, Instance, Skeleton, Visibility, poses
from poselets.labels.poses import LIKELY
from poselets.media.images import Size

SURE = 0.8  # a suggestion with this confidence does not move
DOUBTFUL = 0.5  # one with less is more often wrong than right
_WORTH_MOVING = 1.85  # log-odds that a move mends a point rather than spoils it
_ABSENT = 0.2  # the presence below which a doubtful point may go
_MARGIN = 0.2  # of the longer side of a box: it is left alone if a pose comes this close to its side


def steadied(
    before: NDArray[np.floating],
    after: NDArray[np.floating],
    skeleton: Skeleton,
    changed: NDArray[np.bool_],
    given: int,
) -> NDArray[np.floating]:
    """What to show of a new (K, 4) estimate, in place of the (K, 4) suggestions `before`.

    The user has just set or left out the (K,) `changed` keypoints, which makes `given` in all. Another point on show
    moves only if that is very likely to help. It goes only if a point was left out.
    """
    shown, near = (before[:, 2] >= LIKELY) & ~changed, np.zeros(len(before), bool)
    for a, b in skeleton.edges:
        near[[a, b]] |= changed[[b, a]]
    old, new = (np.log(each / (1 - each)) for each in np.clip([before[:, 3], after[:, 3]], 0.02, 0.98))
    far = np.hypot(*(after - before)[:, :2].T) / max(
        float(poses.pose_length(after, after[:, 2] >= LIKELY)), 1
    )
    # A logistic regression, fitted to simulated corrections of proposed people.
    odds = (
        1.4 + 0.4 * new - 0.25 * old + 0.55 * np.log(far + 0.02) + 0.85 * near + 0.4 * np.log(max(given, 1))
    )
    stays = shown & ((before[:, 3] >= SURE) | (odds < _WORTH_MOVING))  # with no confidence, it moves
    goes = (after[changed, 2] < LIKELY).any() & (after[:, 2] < _ABSENT) & ~(before[:, 3] >= DOUBTFUL)
    result = np.where(stays[:, None], before, after)
    result[:, 2] = np.where(shown & ~goes, before[:, 2], after[:, 2])
    return result


def with_suggestions(
    instance: Instance, placed: NDArray[np.floating], suggestions: NDArray[np.floating], size: Size
) -> Instance:
    """The object with the (K, 3) placed keypoints and, for the rest, the likely ones of (K, 4) suggestions."""
    return poses.with_points(
        instance, np.where(placed[:, 2:] > 0, placed, as_labels(suggestions[:, :3], size)), size
    )


class PoseCorrection:
    """A proposal that is being corrected. A point counts as suggested for as long as it is where the model put it.

    So whatever changes a point makes it the user's, and undoing that makes it suggested again.
    """

    def __init__(self, proposal: Instance, skeleton: Skeleton) -> None:
        self.id, self.proposal, self._skeleton = proposal.id, proposal, skeleton
        confidence = proposal.confidence or [np.nan] * len(proposal.points)
        self._confidence = dict(zip(_rows(proposal.points), confidence, strict=True))  # of suggested points
        self._removed: set[int] = set()
        self._boxes = {proposal.box}  # that the user did not set

    def placed(self, instance: Instance) -> NDArray[np.floating]:
        """(K, 3) the user's own points."""
        return instance.points * [[row not in self._confidence] for row in _rows(instance.points)]

    def absent(self, instance: Instance) -> frozenset[int]:
        return frozenset(index for index in self._removed if not instance.points[index, 2])

    def pose(self, instance: Instance) -> NDArray[np.floating]:
        """(K, 4) its points as an estimate. The user's have confidence 1, and it is NaN where it is not known."""
        points = instance.points
        confidence = [self._confidence.get(row, 1.0) for row in _rows(points)]
        return np.column_stack([points[:, :2], points[:, 2] > 0, confidence])

    def pin(self, instance: Instance, index: int) -> None:
        """The user has just placed or removed this keypoint."""
        self._confidence.pop(_rows(instance.points)[index], None)
        if not instance.points[index, 2]:
            self._removed.add(index)

    def followed(
        self, before: Instance, after: Instance, estimate: NDArray[np.floating] | None, size: Size
    ) -> Instance:
        """The object `after` the user changed a point, with suggestions and box to suit a new (K, 4) estimate."""
        if estimate is not None:
            shown, placed = self.pose(after), self.placed(after)
            given = int(np.count_nonzero(placed[:, 2])) + len(self.absent(after))
            pose = steadied(
                shown, estimate, self._skeleton, (before.points != after.points).any(axis=1), given
            )
            stays = (shown[:, 2] > 0) & (pose[:, :3] == shown[:, :3]).all(axis=1)
            after = with_suggestions(after, np.where(stays[:, None], after.points, placed), pose, size)
            for index, row in enumerate(_rows(after.points)):
                if not placed[index, 2]:
                    self._confidence[row] = pose[index, 3]
        if self.sets_box(before):
            after = self.with_box(after, _box_following(self.proposal, after.points, size))
        return after

    def sets_box(self, instance: Instance) -> bool:
        """Whether its box is still the model's, and so may follow the pose."""
        return instance.box in self._boxes and not instance.auto_box

    def with_box(self, instance: Instance, box: Box) -> Instance:
        self._boxes.add(box)
        return replace(instance, box=box)


def _box_following(proposal: Instance, points: NDArray[np.floating], size: Size) -> Box:
    """Its box, grown round (K, 3) points that have left it, and drawn in on each side that they have withdrawn from."""
    old, new = proposal.points, points[points[:, 2] == Visibility.VISIBLE, :2]
    old = old[old[:, 2] > 0, :2]
    if len(new) < 2 or not len(old):
        return proposal.box
    outward = np.array([[-1], [1]])
    sides = outward * np.reshape(proposal.box.corners, (2, 2))
    was, now = (outward * [each.min(axis=0), each.max(axis=0)] for each in (old, new))
    sides = np.minimum(sides, now + np.maximum(sides - was, _MARGIN * max(proposal.box[2:])))
    shrunk = replace(proposal, box=poses.clipped_box(outward * sides, size))
    return poses.with_points(shrunk, points, size).box


def _rows(points: NDArray[np.floating]) -> list[tuple]:
    return [(index, *row) for index, row in enumerate(points.tolist())]
