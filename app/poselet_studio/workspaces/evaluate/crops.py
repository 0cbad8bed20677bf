"""The tile of a hit, a false alarm, a miss or a pose: a piece of its photo, with marks on it."""

import numpy as np

from poselet_studio.widgets.box_tiles import FALSE_ALARM, HIT, LABEL, MISS, boxes_tile, square_tile
from poselet_studio.widgets.tiles import Tile
from poselet_studio.workspaces.evaluate.marks import (
    CAUSES,
    KINDS,
    NEAR_MISS,
    describe_pose,
    draw_pose,
    pose_pixels,
)
from poselets.analysis import Cause, PoseErrors
from poselets.evaluation import ErrorType, RequiredObjects, ScoredDetections
from poselets.labels import Skeleton
from poselets.media import ImageSource


def detection_crop(source: ImageSource, detection: ScoredDetections) -> Tile:
    """`detection` is one row, as in the functions below."""
    kind = ErrorType(int(detection.kind))
    name, tip = KINDS.get(kind, ("Hit", "A hit: it matches a labelled object."))
    marks = [(detection.instance_box, LABEL)] * (kind != ErrorType.BACKGROUND)
    marks.append((detection.box, HIT if kind == ErrorType.HIT else FALSE_ALARM))
    tip += f"\nScore {detection.score:.3f}, overlap {detection.overlap:.2f}"
    return boxes_tile(source, marks, f"{detection.score:.2f}  {name}", tip)


def miss_crop(
    source: ImageSource, missed: RequiredObjects, cause: Cause | None, cluster_box: np.ndarray | None
) -> Tile:
    marks = [(missed.box, MISS)]
    if cause is None:
        return boxes_tile(source, marks, "Missed", "No detection above the threshold matches it")
    if cluster_box is not None and cause in (Cause.MERGED, Cause.BAD_BOX):
        marks.insert(0, (cluster_box, NEAR_MISS))
    return boxes_tile(source, marks, *CAUSES[cause])


def pose_crop(source: ImageSource, pose: PoseErrors, skeleton: Skeleton) -> Tile:
    placed = pose.labelled[:, 2] > 0
    return square_tile(
        source,
        np.vstack([pose.box.reshape(2, 2), pose.labelled[placed, :2], pose.found[placed]]),
        f"{pose_pixels(pose):,.0f} px, {pose.error:.0%} of size",
        describe_pose(pose, skeleton),
        lambda painter, viewport: draw_pose(painter, viewport, pose, skeleton, radius=2.5, worst=3),
    )
