"""How hits, false alarms, misses and poses are named and drawn."""

import math

import numpy as np
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_keypoint, draw_skeleton, draw_suggested_point, pen
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.selection import AlarmRef
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.builders import display_name
from poselets.analysis import Cause, PoseErrors
from poselets.evaluation import NEAR_OVERLAP, ErrorType, ScoredDetections
from poselets.labels import Skeleton

UNLABELLED = LegendEntry("Unlabelled detection", palette.GREY, "box")  # in a photo that is not complete
NEAR_MISS = LegendEntry("Nearest detection", palette.BEFORE, "box")
POSE = (
    LegendEntry("Labelled keypoint", palette.LABEL, "dot"),
    LegendEntry("Predicted", palette.FALSE, "diamond"),
    LegendEntry("Error", palette.FALSE, "line"),
)

KINDS: dict[int, tuple[str, str]] = {
    ErrorType.BACKGROUND: (
        "Background",
        f"It overlaps no labelled object by as much as {NEAR_OVERLAP}. If it is a real object, label it.",
    ),
    ErrorType.DUPLICATE: ("Duplicate", "A stronger detection has already found this object."),
    ErrorType.POORLY_PLACED: (
        "Poorly placed",
        "It is on a labelled object, but does not overlap it enough for a hit.",
    ),
}
CAUSES: dict[int, tuple[str, str]] = {
    Cause.NO_ACTIVATION: ("No activation", "No poselet found a part of it with enough confidence"),
    Cause.WEAK_CONTEXT: ("Weak context", "Poselets found parts of it, but too few agreed with each other"),
    Cause.MERGED: ("Merged", "Its parts were grouped with those of a neighbouring object"),
    Cause.BAD_BOX: ("Bad box", "It was detected, but the box does not overlap it enough"),
    Cause.LOW_SCORE: ("Low score", "Its box is right, but scores under the threshold"),
    Cause.UNVERIFIED: ("Verification", "The model's second check lowered its score, or moved its box off it"),
}


def alarm_ref(detection: ScoredDetections) -> AlarmRef:
    """`detection` is one row."""
    label = None if detection.kind == ErrorType.BACKGROUND else tuple(detection.instance_box.tolist())
    return AlarmRef(tuple(detection.box.tolist()), label)


def describe_cause(cause: Cause) -> str:
    return cause.label if cause == Cause.FOUND else f"Missed: {cause.label.lower()}"


def pose_pixels(pose: PoseErrors) -> float:
    """The mean error of one row's keypoints."""
    return float(pose.error) * math.dist(pose.box[:2], pose.box[2:])


def describe_pose(pose: PoseErrors, skeleton: Skeleton) -> str:
    """`pose` is one row."""
    worst = display_name(skeleton.names[int(pose.worst)])
    return f"Its keypoints are off by {pose_pixels(pose):,.1f} px on average. The worst is the {worst}."


def draw_pose(
    painter: QPainter,
    viewport: Viewport,
    pose: PoseErrors,
    skeleton: Skeleton,
    radius: float,
    worst: int | None = None,
) -> None:
    """One row's labelled pose. Its keypoints, or only the `worst` few, are joined to where the model puts them."""
    draw_skeleton(painter, viewport, skeleton, pose.labelled, palette.LABEL, radius=0, width=1.2)
    placed = np.flatnonzero(pose.labelled[:, 2])
    errors = np.hypot(*(pose.labelled[placed, :2] - pose.found[placed]).T)
    for k in placed[np.argsort(-errors)[:worst]]:
        labelled = viewport.point(*pose.labelled[k, :2].tolist())
        found = viewport.point(*pose.found[k].tolist())
        painter.setPen(pen(palette.FALSE, 0.7 * radius))
        painter.drawLine(labelled, found)
        draw_keypoint(painter, labelled, palette.LABEL, radius)
        draw_suggested_point(painter, found, palette.FALSE, radius)
