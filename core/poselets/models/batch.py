"""Running a detector over many photos, one to a core."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.files import atomic_write
from poselets._utils.parallel import map_photos
from poselets._utils.paths import DRAWN, find_photos, image_name, is_video
from poselets.formats.coco.detections import to_results
from poselets.formats.coco.results import Result
from poselets.formats.common.export_output import safe_name
from poselets.formats.common.folders import head_of
from poselets.formats.locating import is_dataset
from poselets.formats.reading import read_dataset, unlisted_photos
from poselets.labels import Category, Dataset, Photo, Rle, Skeleton
from poselets.labels.detections import Detections
from poselets.media.sources import ImageSource, PhotoFile
from poselets.models.categories import ModelCategory, found_category
from poselets.models.drawing import draw_detections

DetectionsAndMasks = tuple[Detections, Sequence[Rle]]  # the masks are those of the first detections


@dataclass(frozen=True)
class DetectionTarget:
    """A photo to search, with the name, id and category that its results will carry."""

    source: ImageSource
    name: str
    image_id: int | None = None
    category: Category | None = None

    @classmethod
    def of(cls, dataset: Dataset, photo: Photo, category: Category | None) -> "DetectionTarget":
        return cls(dataset.source(photo), photo.name, photo.id, category)


def find_targets(
    path: Path,
    model: ModelCategory,
    images: Path | None = None,
    remark: Callable[[str], object] = lambda text: None,
) -> list[DetectionTarget]:
    """The photos of a data set or of a folder, or a single photo. `remark` is told what the reader passed over."""
    if path.exists() and is_dataset(path):
        dataset = read_dataset(path, images)
        category = found_category(model, dataset.categories)
        for text in dataset.remarks:
            remark(text)
        others = [
            DetectionTarget(PhotoFile(path / name), name, category=category)
            for name in unlisted_photos(path, dataset)
        ]
        return [DetectionTarget.of(dataset, photo, category) for photo in dataset.photos] + others
    if not path.is_dir():
        if is_video(path):
            raise PoseletsError(
                f"{path} is a video: track it, or give a project that lists some of its frames"
            )
        return [DetectionTarget(PhotoFile(path), path.name)]
    if names := find_photos(path):
        return [DetectionTarget(PhotoFile(path / name), name) for name in names]
    raise PoseletsError(f"There are no photos in {path}")


def find_all(
    find: Callable[[NDArray[np.uint8]], DetectionsAndMasks],
    skeleton: Skeleton,
    threshold: float,
    targets: Sequence[DetectionTarget],
    draw: Path | None,
) -> Iterator[list[Result] | UnreadablePhoto]:
    """`detect_all` for any kind of model. Pictures show the detections that reach `threshold`."""
    pictures = _picture_paths(targets, draw) if draw else []

    def records(index: int) -> list[Result]:
        target = targets[index]
        image = target.source.read()
        detections, masks = find(image)
        if pictures:
            with atomic_write(pictures[index]) as partial:
                likely = detections.above(threshold)
                picture = draw_detections(image, likely, skeleton, masks[: len(likely)])
                picture.save(partial, quality=92, comment=DRAWN.encode())
        return to_results(detections, skeleton, target.name, target.image_id, target.category, masks)

    return map_photos(records, range(len(targets)))


def _picture_paths(targets: Sequence[DetectionTarget], folder: Path) -> list[Path]:
    """A JPEG path in the folder for each target. The only files that they overwrite are earlier pictures."""
    if folder.resolve() in {target.source.file.parent.resolve() for target in targets}:
        raise PoseletsError(f"{folder} holds the photos themselves; draw into another folder")
    folder = folder.resolve()
    taken, paths = {os.path.abspath(target.source.file).casefold() for target in targets}, []  # noqa: PTH100 (never raises)
    for target in targets:
        path = (folder / safe_name(image_name(target.name))).with_suffix(".jpg")
        stem, copy = path.stem, 1
        while str(path).casefold() in taken or (path.exists() and DRAWN.encode() not in head_of(path)):
            copy += 1
            path = path.with_stem(f"{stem}-{copy}")
        taken.add(str(path).casefold())
        paths.append(path)
    return paths
