"""A COCO results list: reading it, matching its records to photos, and taking them as proposals."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import as_text, find_photos
from poselets._utils.progress import tracked
from poselets.formats.coco.records import Segmentation, parse_mask
from poselets.formats.common.fields import check_keypoint_count, integer_id, numbered, pop_individual
from poselets.formats.common.folders import Folder, stem
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.parsing import MAX_SET_BYTES, error_context, read_json
from poselets.formats.common.photo_search import photo_folder
from poselets.labels import Box, Category, Dataset, Instance, Mask, Origin, Photo, Skeleton, Visibility
from poselets.labels.keypoint_matching import keypoint_columns, mismatch_notice
from poselets.labels.names import match_names
from poselets.labels.poses import LIKELY, box_around
from poselets.labels.presets import default_category


class Result(Struct, omit_defaults=True, kw_only=True):
    file_name: str | None = None
    image_id: int | str | None = None
    category_id: int | None = None
    bbox: Box | None = None
    score: float
    keypoints: tuple[float, ...] = ()  # flat x, y and confidence
    keypoint_names: tuple[str | None, ...] = ()  # None for a keypoint that the model lacks, which is 0, 0, 0
    keypoint_confidence: tuple[float, ...] = ()  # the chance that each is in the right place, if it is known
    torso: tuple[float, float, float, float] | None = None  # centre x and y, length, and angle in radians
    segmentation: Segmentation = None
    track_id: int | str | None = None

    @property
    def mask(self) -> Mask | None:
        return parse_mask(self.segmentation)

    @property
    def points(self) -> NDArray[np.float64]:
        """(K, 3)."""
        return np.array(self.keypoints, float).reshape(-1, 3)

    @property
    def box(self) -> Box:
        """Its bbox or, if that is absent or empty, a box around its mask or keypoints."""
        if self.bbox and min(self.bbox[2:]) > 0:
            return self.bbox
        points = self.points
        points[:, 2] = points[:, :2].any(axis=1)
        return box_around(points, self.mask, (0, 0)) or self.bbox or Box(0, 0, 0, 0)

    @property
    def corners(self) -> tuple[float, ...]:
        return self.box.corners


class KeypointMatch(NamedTuple):
    """How the keypoints of a record go to a category."""

    columns: list[int]  # for each of the category's keypoints, the record's; -1 if it has none
    remark: str  # for the user; empty if they all match by name

    @property
    def shared(self) -> int:
        return sum(column >= 0 for column in self.columns)


def match_result(result: Result, category: Category) -> KeypointMatch:
    """By name. Keypoints without names are taken in the category's order, if they are as many."""
    return _match(result.keypoint_names, len(result.keypoints) // 3, category)


@lru_cache(maxsize=256)
def _match(names: tuple[str | None, ...], count: int, category: Category) -> KeypointMatch:
    wanted, name = len(category.skeleton.names), f"“{category.name}”"
    if names:
        given = Skeleton(tuple(each or "" for each in names))
        columns = [-1 if i < 0 or not names[i] else i for i in keypoint_columns(category.skeleton, given)]
        return KeypointMatch(columns, mismatch_notice(given, category, "the results"))
    if not (count and wanted):
        return KeypointMatch([-1] * wanted, "")
    if count == wanted:
        remark = f"The results do not name their keypoints, so they are taken in the order of {name}."
        return KeypointMatch(list(range(count)), remark)
    remark = f"The results have {count} keypoints without names and {name} has {wanted}, so they cannot be matched."
    return KeypointMatch([-1] * wanted, remark)


def in_category_order(result: Result, category: Category) -> Result:
    """The record with the category's keypoints, or with none if it has none of them."""
    match, values = match_result(result, category), result.keypoints
    if match.columns != list(range(len(values) // 3)):
        rows = (values[3 * i : 3 * i + 3] if i >= 0 else (0, 0, 0) for i in match.columns)
        values = tuple(value for row in rows for value in row) if match.shared else ()
    known = result.keypoint_confidence
    confidence = tuple(known[i] if i >= 0 else 0 for i in match.columns) if known and values else ()
    return replace(
        result, bbox=result.box, keypoints=values, keypoint_names=(), keypoint_confidence=confidence
    )


def read_results(path: Path) -> list[Result]:
    with error_context(path):
        try:
            results = read_json(path, list[Result], MAX_SET_BYTES)
        except msgspec.DecodeError as error:
            raise PoseletsError(f"is not a COCO results list: {error}") from None
    for number, result in enumerate(results, 1):
        try:
            mask = result.mask
            if result.bbox and min(result.bbox[2:]) < 0:
                raise PoseletsError(f"has the bbox {list(result.bbox)}, which is not x, y, width, height")
            if len(result.keypoints) % 3 or not (result.bbox or result.keypoints or mask):
                raise PoseletsError("needs a bbox, a segmentation, or keypoints in threes")
            for key in "keypoint_names", "keypoint_confidence":
                if len(getattr(result, key)) not in (0, len(result.keypoints) // 3):
                    raise PoseletsError(f"does not have one of its {key} for each keypoint")
        except PoseletsError as error:
            raise PoseletsError(f"{path}, record {number}: {error}") from None
    return results


def match_photos(results: Sequence[Result], dataset: Dataset) -> list[int | None]:
    """Each record's photo id, by path, then id, then unique base name. An id is ignored if the base name differs.

    Ids that are not all the data set's, but are all its file names (139 for 000000000139.jpg), mean those files.
    """
    base_names = {photo.id: PurePosixPath(as_text(photo.name)).name for photo in dataset.photos}
    uses = Counter(base_names.values())
    by_id = {str(photo.id): photo.id for photo in dataset.photos}
    by_base_name = {name: photo_id for photo_id, name in base_names.items() if uses[name] == 1}
    by_number = {stem(name).lstrip("0") or "0": photo_id for name, photo_id in by_base_name.items()}
    if not (ids := {str(result.image_id) for result in results}) <= by_id.keys() and ids <= by_number.keys():
        by_id = by_number
    by_path = {as_text(photo.name): photo.id for photo in dataset.photos}
    matched = []
    for result in results:
        path = PurePosixPath((result.file_name or "").replace("\\", "/"))
        photo_id = by_path.get(str(path), by_id.get(str(result.image_id)))
        if photo_id is None or (result.file_name and path.name != base_names[photo_id]):
            photo_id = by_base_name.get(path.name)
        matched.append(photo_id)
    return matched


def claims(path: Path, head: bytes) -> Path | None:
    return path if re.match(rb"\[\s*\{", head) and b'"score"' in head else None


def find(folder: Folder) -> list[Path]:
    """Results are read only when their file is named."""
    return []


def read(path: Path, options: ReadOptions) -> Dataset:
    results = read_results(path)
    with error_context(path):
        dataset = options.into or _implied(results, path, options.images)
        several = len({each.category_id for each in results}) > 1
        kinds = {(each.category_id, each.keypoint_names, len(each.keypoints)): each for each in results}
        categories = {key: _category_of(each, dataset.categories, several) for key, each in kinds.items()}
        proposals: dict[int, list[Instance]] = {photo.id: [] for photo in dataset.photos}
        sizes = {photo.id: (photo.width, photo.height) for photo in dataset.photos}
        matched = zip(tracked(results, options.progress), match_photos(results, dataset), strict=True)
        for number, (result, photo_id) in enumerate(matched, 1):
            category = categories[result.category_id, result.keypoint_names, len(result.keypoints)]
            if photo_id is not None and category:
                proposals[photo_id].append(_proposal(number, result, category, sizes[photo_id], path.stem))
        if not (taken := sum(map(len, proposals.values()))):
            names = ", ".join(filter(None, results[0].keypoint_names)) if results else ""
            raise PoseletsError(
                f"none of its {len(results):,} results is for a photo and a skeleton of this data set"
                + f" (its keypoints are {names})" * bool(names)
            )
    photos = tuple(
        Photo(p.id, p.name, p.width, p.height, proposals=tuple(proposals[p.id])) for p in dataset.photos
    )
    remarks = [match_result(kinds[key], each).remark for key, each in categories.items() if each]
    if left := len(results) - taken:
        remarks.insert(0, f"Results for other photos, categories or skeletons, which were not read: {left:,}")
    return replace(dataset, photos=photos, remarks=tuple(dict.fromkeys(filter(None, remarks))))


def best_matching(result: Result, categories: Sequence[Category]) -> list[Category]:
    """The categories that have most of the record's keypoints; all of them if it has no keypoints."""
    shared = [match_result(result, each).shared for each in categories]
    most = max([*shared, int(bool(result.keypoints))])
    return [each for each, count in zip(categories, shared, strict=True) if count == most]


def _category_of(result: Result, categories: Sequence[Category], several: bool) -> Category | None:
    """The one with its id, if the keypoints fit. A file of one category may go to the only one that they fit."""
    fitting = best_matching(result, categories)
    by_id = next((each for each in fitting if each.id == result.category_id), None)
    return by_id or (fitting[0] if len(fitting) == 1 and not several else None)


def _implied(results: list[Result], path: Path, images: Path | None) -> Dataset:
    """The photos and categories that the records speak of. COCO's own photos are named after their ids."""
    names = list(dict.fromkeys(each.file_name.replace("\\", "/") for each in results if each.file_name))
    photos = [Photo(number, name) for number, name in enumerate(names, 1)]
    if not names and images:
        numbers = {integer_id(PurePosixPath(name).stem): name for name in find_photos(images)}
        photos = [Photo(number, name) for number, name in numbers.items() if number is not None]
    if not photos:
        raise PoseletsError(
            "is a COCO results list that names no files; import it into the project of its data set"
        )
    examples = {1 if each.category_id is None else each.category_id: each for each in results}
    categories = tuple(_implied_category(number, examples[number]) for number in sorted(examples))
    return Dataset(photo_folder(path, names), categories, tuple(photos))


def _implied_category(number: int, result: Result) -> Category:
    person, names = default_category(), tuple(filter(None, result.keypoint_names))
    check_keypoint_count(count := len(result.keypoints) // 3)
    like_person = None not in match_names(person.skeleton.names, names or person.skeleton.names)
    if like_person and (number, count) == (person.id, len(person.skeleton.names)):
        return person
    return Category(number, f"category_{number}", Skeleton.from_names(names or numbered(count)))


def _proposal(number: int, result: Result, category: Category, size: tuple[int, int], model: str) -> Instance:
    """A keypoint's third number is a confidence, and only the likely ones are placed."""
    ordered = in_category_order(result, category)
    points, mask = ordered.points, result.mask
    confidence = tuple(np.clip(ordered.keypoint_confidence or points[:, 2], 0, 1).tolist())
    points[:, 2] = np.where(points[:, 2] >= LIKELY, Visibility.VISIBLE, Visibility.ABSENT)
    points[points[:, 2] == 0] = 0
    derived = not (result.bbox and min(result.bbox[2:]) > 0)
    return Instance(
        number,
        category.id,
        (box_around(points, mask, size) if derived else None) or result.box,
        tuple(points.ravel().tolist()),
        mask,
        origin=Origin.MODEL,
        model=model,
        score=result.score,
        auto_box=derived,
        individual=pop_individual({"track_id": result.track_id}),
        confidence=confidence,
    )
