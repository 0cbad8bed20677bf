"""Detections as a COCO results list: making, writing and reading it, and tying it to a data set."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from msgspec import Struct

from poselets.errors import PoseletsError
from poselets.files import replacing
from poselets.formats.coco import RunLengths, parse_mask
from poselets.keypoints import keypoint_columns, take_keypoints
from poselets.labels import Box, Category, Dataset, Mask, Rle, Skeleton
from poselets.labels.masks import mask_corners, run_lengths

if TYPE_CHECKING:
    from poselets.detection.trace import Detections


class Result(Struct, omit_defaults=True, kw_only=True):
    file_name: str | None = None
    image_id: int | str | None = None
    category_id: int | None = None
    bbox: Box | None = None
    score: float
    keypoints: tuple[float, ...] = ()  # flat x, y and confidence
    torso: tuple[float, float, float, float] | None = None  # centre x and y, length, and angle in radians
    segmentation: RunLengths | tuple[tuple[float, ...], ...] | None = None

    @property
    def mask(self) -> Mask | None:
        return parse_mask(self.segmentation)

    @property
    def points(self) -> np.ndarray:
        """(K, 3)."""
        return np.array(self.keypoints).reshape(-1, 3)

    @property
    def corners(self) -> tuple[float, ...]:
        """Of the box or, as in COCO, of the mask or the keypoints if there is none."""
        if self.bbox:
            return self.bbox.corners
        points = mask_corners(mask) if (mask := self.mask) else self.points[:, :2]
        return (*points.min(axis=0), *points.max(axis=0)) if len(points) else (0, 0, 0, 0)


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
            file_name=file_name,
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


def read_results(path: Path) -> list[Result]:
    try:
        results = msgspec.json.decode(path.read_text("utf-8-sig"), type=list[Result], strict=False)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise PoseletsError(f"{path} is not a COCO results list: {error}") from None
    for number, result in enumerate(results, 1):
        try:
            if isinstance(mask := result.mask, Rle):
                run_lengths(mask)
            if len(result.keypoints) % 3 or not (result.bbox or result.keypoints or mask):
                raise PoseletsError("needs a bbox, a segmentation, or keypoints in threes")
        except PoseletsError as error:
            raise PoseletsError(f"{path}, record {number}: {error}") from None
    return results


def group_by_photo(
    results: Sequence[Result], dataset: Dataset, category: Category
) -> dict[int, list[Result]]:
    """The records for each photo id, matched by id, then path, then unique base name.

    An id does not count if the record names another file. Records of other photos or categories are left out.
    """
    base_names = {photo.id: PurePosixPath(photo.name).name for photo in dataset.photos}
    uses = Counter(base_names.values())
    by_id = {str(photo.id): photo.id for photo in dataset.photos}
    by_path = {photo.name: photo.id for photo in dataset.photos}
    by_base_name = {name: photo_id for photo_id, name in base_names.items() if uses[name] == 1}
    several_categories = len({result.category_id for result in results} - {None}) > 1

    grouped: dict[int, list[Result]] = {photo.id: [] for photo in dataset.photos}
    for result in results:
        path = PurePosixPath((result.file_name or "").replace("\\", "/"))
        photo_id = by_id.get(str(result.image_id))
        if photo_id is None or (result.file_name and path.name != base_names[photo_id]):
            photo_id = by_path.get(str(path), by_base_name.get(path.name))
        if photo_id is not None and (result.category_id in (None, category.id) or not several_categories):
            grouped[photo_id].append(result)
    if results and not any(grouped.values()):
        raise PoseletsError(
            f"None of the {len(results)} results is for {category.name!r} in a photo of this data set"
        )
    return grouped
