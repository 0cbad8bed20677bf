"""A COCO results list: reading it, matching its records to photos, and taking them as proposals."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from poselets.errors import PoseletsError
from poselets.formats.base import Reading, numbered
from poselets.formats.coco_records import Segmentation, parse_mask
from poselets.formats.listing import photo_folder, stem
from poselets.formats.text import MAX_SET_BYTES, naming, read_json
from poselets.labels import Box, Category, Dataset, Instance, Mask, Origin, Photo, Skeleton, Visibility
from poselets.labels.masks import mask_corners
from poselets.labels.poses import LIKELY, box_around
from poselets.labels.presets import default_category
from poselets.paths import as_text, find_photos
from poselets.progress import tracked


class Result(Struct, omit_defaults=True, kw_only=True):
    file_name: str | None = None
    image_id: int | str | None = None
    category_id: int | None = None
    bbox: Box | None = None
    score: float
    keypoints: tuple[float, ...] = ()  # flat x, y and confidence
    torso: tuple[float, float, float, float] | None = None  # centre x and y, length, and angle in radians
    segmentation: Segmentation = None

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


def read_results(path: Path) -> list[Result]:
    with naming(path):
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
        except PoseletsError as error:
            raise PoseletsError(f"{path}, record {number}: {error}") from None
    return results


def match_photos(results: Sequence[Result], dataset: Dataset) -> list[int | None]:
    """Each record's photo id, by id, then path, then unique base name. An id that names another file is void.

    Ids that are not all the data set's, but are all its file names (139 for 000000000139.jpg), mean those files.
    """
    base_names = {photo.id: PurePosixPath(as_text(photo.name)).name for photo in dataset.photos}
    uses = Counter(base_names.values())
    by_id = {str(photo.id): photo.id for photo in dataset.photos}
    by_number = {
        stem(name).lstrip("0") or "0": photo_id for photo_id, name in base_names.items() if uses[name] == 1
    }
    if not (ids := {str(result.image_id) for result in results}) <= by_id.keys() and ids <= by_number.keys():
        by_id = by_number
    by_path = {as_text(photo.name): photo.id for photo in dataset.photos}
    by_base_name = {name: photo_id for photo_id, name in base_names.items() if uses[name] == 1}
    matched = []
    for result in results:
        path = PurePosixPath((result.file_name or "").replace("\\", "/"))
        photo_id = by_id.get(str(result.image_id))
        if photo_id is None or (result.file_name and path.name != base_names[photo_id]):
            photo_id = by_path.get(str(path), by_base_name.get(path.name))
        matched.append(photo_id)
    return matched


def claims(path: Path, head: bytes) -> Path | None:
    return path if re.match(rb"\[\s*\{", head) and b'"score"' in head else None


def read(path: Path, reading: Reading) -> Dataset:
    results = read_results(path)
    with naming(path):
        dataset = reading.into or _implied(results, path, reading.images)
        by_id, several = (
            {each.id: each for each in dataset.categories},
            len({r.category_id for r in results}) > 1,
        )
        proposals: dict[int | None, list[Instance]] = {photo.id: [] for photo in dataset.photos}
        sizes = {photo.id: (photo.width, photo.height) for photo in dataset.photos}
        matched = zip(tracked(results, reading.progress), match_photos(results, dataset), strict=True)
        for number, (result, photo_id) in enumerate(matched, 1):
            fitting = [
                each
                for each in dataset.categories
                if len(result.keypoints) in (0, 3 * len(each.skeleton.names))
            ]
            named = by_id.get(result.category_id)  # type: ignore[arg-type]
            category = (
                named if named in fitting else fitting[0] if len(fitting) == 1 and not several else None
            )
            if photo_id is not None and category:
                proposals[photo_id].append(_proposal(number, result, category, sizes[photo_id], path.stem))
        if not (taken := sum(map(len, proposals.values()))):
            raise PoseletsError(
                f"none of its {len(results):,} results is for a photo and a skeleton of this data set"
            )
    photos = tuple(
        Photo(p.id, p.name, p.width, p.height, proposals=tuple(proposals[p.id])) for p in dataset.photos
    )
    remark = (
        f"Results for other photos, categories or skeletons, which were not read: {len(results) - taken:,}"
    )
    return replace(dataset, photos=photos, remarks=(remark,) if taken < len(results) else ())


def _implied(results: list[Result], path: Path, images: Path | None) -> Dataset:
    """The photos and categories that the records speak of. COCO's own photos are named after their ids."""
    names = list(dict.fromkeys(each.file_name.replace("\\", "/") for each in results if each.file_name))
    photos = [Photo(number, name) for number, name in enumerate(names, 1)]
    if not names and images:
        stems = {stem(PurePosixPath(name).name): name for name in find_photos(images)}
        photos = list(
            {
                int(each): Photo(int(each), name)
                for each, name in stems.items()
                if re.fullmatch(r"[0-9]{1,18}", each)
            }.values()
        )
    if not photos:
        raise PoseletsError(
            "is a COCO results list that names no files; import it into the project of its data set"
        )
    lengths = {
        1 if each.category_id is None else each.category_id: len(each.keypoints) // 3 for each in results
    }
    person = default_category()
    categories = (
        person
        if (number, count) == (person.id, len(person.skeleton.names))
        else Category(number, f"category_{number}", Skeleton(numbered(count)))
        for number, count in sorted(lengths.items())
    )
    return Dataset(photo_folder(path, names), tuple(categories), tuple(photos))


def _proposal(number: int, result: Result, category: Category, size: tuple[int, int], model: str) -> Instance:
    """A keypoint's third number is a confidence, and only the likely ones are placed."""
    points, mask = result.points, result.mask
    points[:, 2] = np.where(points[:, 2] >= LIKELY, Visibility.VISIBLE, Visibility.ABSENT)
    points[points[:, 2] == 0] = 0
    box = result.bbox or box_around(points, mask, size) or Box.from_corners(*result.corners)
    keypoints, derived = tuple(points.ravel().tolist()), result.bbox is None
    return Instance(
        number,
        category.id,
        box,
        keypoints,
        mask,
        origin=Origin.MODEL,
        model=model,
        score=result.score,
        auto_box=derived,
    )
