"""Detections as a COCO results list: making, writing and reading it, and tying it to a data set."""

from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from poselets.errors import PoseletsError
from poselets.files import replacing
from poselets.formats.coco_records import RunLengths
from poselets.formats.coco_results import Result, match_photos, read_results
from poselets.keypoints import keypoint_columns, take_keypoints
from poselets.labels import Box, Category, Dataset, Rle, Skeleton
from poselets.paths import as_text

if TYPE_CHECKING:
    from poselets.detection.trace import Detections

__all__ = ["Result", "group_by_photo", "read_results", "to_results", "write_results"]


def to_results(
    detections: "Detections",
    skeleton: Skeleton,
    file_name: str,
    image_id: int | None = None,
    category: Category | None = None,
    masks: Sequence[Rle] = (),
) -> list[Result]:
    """One photo's records. Keypoints follow the category's own order, if it has any of the model's skeleton.

    `masks` belong to the first detections.
    """
    points = detections.keypoints
    if category and max(columns := keypoint_columns(category.skeleton, skeleton), default=-1) >= 0:
        points = take_keypoints(points, columns)
    corners = detections.box.round(2)
    boxes = np.column_stack([corners[:, :2], corners[:, 2:] - corners[:, :2]]).round(2).tolist()
    keypoints = points.reshape(len(points), 3 * points.shape[1]).round(2).tolist()
    return [
        Result(
            file_name=as_text(file_name),
            image_id=image_id,
            category_id=category.id if category else None,
            bbox=Box(*box),
            score=score,
            keypoints=tuple(flat),
            torso=tuple(torso),
            segmentation=RunLengths((mask.height, mask.width), mask.counts) if mask else None,
        )
        for box, score, flat, torso, mask in zip_longest(
            boxes, detections.score.tolist(), keypoints, detections.torso.round(3).tolist(), masks
        )
    ]


def write_results(results: Sequence[Result], path: Path) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(msgspec.json.encode(results))


def group_by_photo(
    results: Sequence[Result], dataset: Dataset, category: Category
) -> dict[int, list[Result]]:
    """The records for each photo id. Those of other photos or categories are left out."""
    several_categories = len({result.category_id for result in results} - {None}) > 1

    grouped: dict[int, list[Result]] = {photo.id: [] for photo in dataset.photos}
    for result, photo_id in zip(results, match_photos(results, dataset), strict=True):
        if photo_id is not None and (result.category_id in (None, category.id) or not several_categories):
            grouped[photo_id].append(result)
    if results and not any(grouped.values()):
        raise PoseletsError(
            f"None of the {len(results)} results is for {category.name!r} in a photo of this data set"
        )
    return grouped
