"""A model's detections as proposals, and which of them a photo does not have yet."""

from collections.abc import Callable, Container, Iterable, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets.labels import Box, Category, Instance, Origin, Photo, Rle, Skeleton, Visibility, boxes
from poselets.labels.duplicates import with_mask_returned
from poselets.labels.edits import with_proposals
from poselets.labels.keypoint_matching import keypoint_columns, take_keypoints
from poselets.labels.masks import mask_corners
from poselets.labels.poses import LIKELY
from poselets.media.images import Size

if TYPE_CHECKING:
    from poselets.labels.detections import Detections

_SAME_BOX = 0.5  # IoU
_SAME_POSE = 0.08  # the median gap between keypoints, as a share of the longer side of the proposal's box
_IN_CROWD = 0.5  # the share of the proposal's box
_MIN_POINTS = 3  # this many are proposed even if unlikely, so that there is something to correct


def as_labels(predicted: NDArray[np.floating], size: Size) -> NDArray[np.float64]:
    """(..., K, 3) x, y and probability as x, y and visibility, within a photo of (width, height)."""
    places = np.clip(predicted[..., :2], 0, size).round(2)
    return np.insert(places, 2, Visibility.VISIBLE, axis=-1) * (predicted[..., 2:] >= LIKELY)


def instances_of(
    detections: "Detections", skeleton: Skeleton, category: Category, size: Size, masks: Sequence[Rle] = ()
) -> list[Instance]:
    """Detections with that skeleton as objects of a category, all with id 0. `masks` belong to the first."""
    predicted = detections.keypoints.copy()
    np.put_along_axis(predicted[..., 2], np.argsort(-predicted[..., 2])[:, :_MIN_POINTS], 1, axis=1)
    columns = keypoint_columns(category.skeleton, skeleton)
    points = take_keypoints(as_labels(predicted, size), columns)
    confidence = take_keypoints(detections.confidence[..., None], columns)[..., 0].astype(float).round(3)
    return [
        Instance(
            0,
            category.id,
            Box(*np.round(Box.from_corners(*box), 2).tolist()),
            tuple(pose.ravel().tolist()) if pose.any() else (),
            mask if mask and len(mask_corners(mask)) else None,  # empty if its neighbours took every pixel
            score=float(score),
            confidence=tuple(sure.tolist()) if pose.any() and np.isfinite(sure).all() else (),
        )
        for box, pose, sure, score, mask in zip_longest(
            detections.box, points, confidence, detections.score, masks[: len(points)]
        )
    ]


def is_same_object(proposal: Instance, other: Instance) -> bool:
    """Whether their boxes, or else their keypoints, coincide; or the proposal lies in an ignore region."""
    if proposal.category_id != other.category_id:
        return False
    own, others = np.array(proposal.box.corners), np.array(other.box.corners)
    if other.crowd:
        return bool(boxes.share_inside(own, others) >= _IN_CROWD)
    if boxes.iou(own, others) >= _SAME_BOX:
        return True
    if not (proposal.keypoints and other.keypoints and boxes.intersection(own, others)):
        return False
    shared = (proposal.points[:, 2] > 0) & (other.points[:, 2] > 0)
    gaps = np.hypot(*(proposal.points - other.points)[shared, :2].T)
    return len(gaps) >= 2 and bool(np.median(gaps) < _SAME_POSE * max(proposal.box[2:]))


def with_new_proposals(
    photo: Photo,
    candidates: Iterable[Instance],
    model: str,
    new_id: Callable[[], int],
    replaces: Container[str] = (),
) -> Photo:
    """The photo with those candidates proposed that it has not had labelled, proposed or rejected.

    They take the place of proposals for the same objects from the models in `replaces`.
    """
    found = [replace(each, origin=Origin.MODEL, model=model) for each in candidates]
    corrected, boxes_found = {each.instance for each in photo.corrections}, {each.box for each in found}
    older = [
        each
        for each in photo.proposals
        if each.model in replaces
        and each.id not in corrected
        and (each.model != model or each.box not in boxes_found)
    ]
    known = [each for each in photo.all_objects if each not in older]
    fresh = tuple(
        replace(each, id=new_id())
        for each in found
        if not any(is_same_object(each, other) for other in known)
    )
    for each in found:  # a rejected duplicate may hold part of a new proposal's mask
        if any(is_same_object(each, other) for other in photo.rejected):
            fresh = with_mask_returned(fresh, each)
    replaced = [each for each in older if any(is_same_object(new, each) for new in fresh)]
    kept = tuple(each for each in photo.proposals if each not in replaced)
    return with_proposals(replace(photo, proposals=kept), fresh, model)
