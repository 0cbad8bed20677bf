"""The photos and objects of one category, gathered from several data sets."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.paths import as_text, find_photos
from poselets.evaluation.matching import GroundTruth
from poselets.labels import Category, Dataset, Instance, Photo, Skeleton
from poselets.labels.keypoint_matching import keypoint_columns, mismatch_notice, take_keypoints
from poselets.labels.sizes import check_size
from poselets.labels.stretches import deal_folds
from poselets.media.sources import ImageSource, PhotoFile, as_source
from poselets.training.minimums import FOLDS, MIN_KEYPOINTS, MIN_OBJECTS, MIN_PHOTOS
from poselets.training.progress import Observer, StepProgress

if TYPE_CHECKING:
    from poselets.features.extractor import PhotoFeatures


@dataclass(frozen=True)
class TrainingPhoto:
    source: int  # which data set it came from
    name: str
    image: ImageSource
    size: tuple[int, int]  # width, height
    instances: tuple[Instance, ...]
    truth: GroundTruth  # the same objects, with keypoints in the order of the training set's skeleton
    complete: bool  # everything else in it is background
    digest: str = ""  # the identity of its picture, once it has been checked
    fold: int = 0
    warp: NDArray[np.floating] | None = None  # (2, 3) from the image to a turned or mirrored copy

    def read(self) -> NDArray[np.uint8]:
        """The (height, width, 3) pixels that `truth` and `size` refer to."""
        pixels = self.image.read()
        if self.warp is None:
            return pixels
        matrix = self.warp.copy()
        matrix[:, 2] += matrix[:, :2].sum(axis=1) / 2 - 0.5  # OpenCV counts from the first pixel's centre
        return np.asarray(cv2.warpAffine(pixels, matrix, self.size, borderMode=cv2.BORDER_REPLICATE))


FeatureReader = Callable[[TrainingPhoto], "PhotoFeatures"]  # with features that never saw the photo's labels


@dataclass(frozen=True)
class TrainingSet:
    category: str
    skeleton: Skeleton
    sources: tuple[str, ...]
    photos: tuple[TrainingPhoto, ...]
    remarks: tuple[str, ...] = ()  # keypoints that the data sets do not share

    @cached_property
    def objects(self) -> GroundTruth:
        return GroundTruth.concatenate(
            [GroundTruth.of([], len(self.skeleton.names)), *(photo.truth for photo in self.photos)]
        )

    @cached_property
    def object_photo(self) -> NDArray[np.integer]:
        """(M,) the photo of each object."""
        return np.repeat(np.arange(len(self.photos)), [len(photo.truth) for photo in self.photos])

    @cached_property
    def folds(self) -> NDArray[np.integer]:
        """The fold of each photo."""
        return np.array([photo.fold for photo in self.photos])

    @cached_property
    def originals(self) -> "TrainingSet":
        """Without the turned and mirrored copies. Those come last, so photos and objects keep their numbers."""
        return replace(self, photos=tuple(photo for photo in self.photos if photo.warp is None))

    def fingerprint(self) -> str:
        """Changes whenever a photo or label does."""
        digest = hashlib.sha256(repr(self.skeleton).encode())
        for photo in self.photos:
            digest.update(repr((photo.digest, photo.complete, photo.instances)).encode())
            digest.update(photo.truth.points.tobytes())  # which depend on each data set's keypoint names
        return digest.hexdigest()

    def lacks(self) -> list[str]:
        """What must be labelled before training can start, in plain words."""
        usable = (self.objects.points[..., 2] > 0).sum(axis=1) >= MIN_KEYPOINTS
        objects, photos = usable.sum(), len(set(self.object_photo[usable]))
        needs = []
        if objects < MIN_OBJECTS or photos < MIN_PHOTOS:
            needs.append(
                f"at least {MIN_OBJECTS} {self.category!r} objects with {MIN_KEYPOINTS} or more keypoints, "
                f"in at least {MIN_PHOTOS} photos (so far: {f'{objects} in {photos}' if objects else 'none'})"
            )
        if (complete := sum(photo.complete for photo in self.photos)) < MIN_PHOTOS:
            needs.append(
                f"at least {MIN_PHOTOS} photos that are marked complete or are given as background, "
                f"to learn the background from (so far: {complete})"
            )
        return needs


def keypoint_category(datasets: Sequence[Dataset], name: str | None = None) -> Category:
    """The category to train: the named one, or the only one with keypoints."""
    posed: dict[str, Category] = {}
    for dataset in datasets:
        used = dataset.posed_counts()
        for category in dataset.categories:
            if used[category.id]:
                posed.setdefault(category.name.casefold(), category)
    names = ", ".join(category.name for category in posed.values())
    if not posed:
        raise PoseletsError(
            f"Training needs at least {MIN_OBJECTS} objects with keypoints, and none is labelled"
        )
    if name is None and len(posed) > 1:
        raise PoseletsError(
            f"Several categories have keypoints; choose the one to train: {names}", "category"
        )
    if name is not None and name.casefold() not in posed:
        raise PoseletsError(f"No {name!r} object has keypoints; these categories have them: {names}")
    return posed[name.casefold()] if name else next(iter(posed.values()))


def gather_training_set(
    datasets: Sequence[Dataset],
    category: Category | str | None = None,
    negatives: Sequence[ImageSource | Path | str] = (),
) -> TrainingSet:
    """Collect one category's labels, reading no photo. `negatives` are photos, or folders of them, without it."""
    chosen = category if isinstance(category, Category) else keypoint_category(datasets, category)
    count = len(chosen.skeleton.names)
    photos, remarks = [], []
    for source, dataset in enumerate(datasets):
        local = dataset.find_category(chosen.name)
        if local is None:
            raise PoseletsError(
                f"The data set of {dataset.root} has no category {chosen.name!r}; "
                "if its photos show none, give their folder as more background",
                "negatives",
            )
        columns, label = keypoint_columns(chosen.skeleton, local.skeleton), f"data set {source + 1}"
        remarks.append(notice := mismatch_notice(local.skeleton, chosen, label))
        if local.skeleton.names and count - columns.count(-1) < min(MIN_KEYPOINTS, count):
            raise PoseletsError(
                f"The data sets name their keypoints too differently to be combined. {notice}"
            )
        for photo in dataset.photos:
            instances, complete = tuple(photo.instances_of(local)), local.id in photo.complete
            truth = GroundTruth.of(instances, len(local.skeleton.names))
            truth = replace(truth, points=take_keypoints(truth.points, columns))
            if (instances or complete) and not photo.held_out:
                size = photo.width, photo.height
                photos.append(
                    TrainingPhoto(
                        source, as_text(photo.name), dataset.source(photo), size, instances, truth, complete
                    )
                )
    nothing = GroundTruth.of([], count)
    for source, place in enumerate(negatives, len(datasets)):
        photos += [
            TrainingPhoto(source, as_text(name), image, (0, 0), (), nothing, True)
            for name, image in _photos_at(place).items()
        ]
    places = [*(dataset.root for dataset in datasets), *(as_source(each).file for each in negatives)]
    sources = tuple(as_text("/".join(place.resolve().parts[1:][-2:])) for place in places)
    return TrainingSet(chosen.name, chosen.skeleton, sources, tuple(photos), tuple(filter(None, remarks)))


def _photos_at(place: ImageSource | Path | str) -> dict[str, ImageSource]:
    """By name."""
    image = as_source(place)
    if image.file.is_file():
        return {image.name: image}
    if names := find_photos(image.file):
        return {name: PhotoFile(image.file / name) for name in names}
    raise PoseletsError(f"There are no photos at {place}")


def check_training_photos(
    training_set: TrainingSet, observer: Observer, progress: StepProgress
) -> TrainingSet:
    """Leave out the photos that cannot be trained on, and divide the rest into folds."""
    for remark in training_set.remarks:
        observer.remark(remark)
    _require_enough(training_set)
    photos, reasons = [], []
    for result in progress.map(_verified, training_set.photos):
        if isinstance(result, str):
            reasons.append(result)
        else:
            photos.append(result)
    if not photos:
        raise PoseletsError(
            f"No photo could be used ({reasons[0]}). If the photos have moved, say which folder holds them",
            "images",
        )
    for reason in reasons:
        observer.skipped(reason)
    folds: dict[str, int] = {}  # by digest, so that copies of one photo share a fold
    for posed in True, False:  # each fold gets its share of both
        kind = (each for each in photos if each.truth.posed.any() == posed and each.digest not in folds)
        images = {each.digest: each.image for each in sorted(kind, key=lambda each: each.digest)}
        folds |= zip(images, deal_folds(list(images.values()), FOLDS, len(folds)).tolist(), strict=True)
    return _require_enough(
        replace(training_set, photos=tuple(replace(photo, fold=folds[photo.digest]) for photo in photos))
    )


def _verified(photo: TrainingPhoto) -> TrainingPhoto | str:
    try:
        pixels = photo.image.read()
        size = pixels.shape[1], pixels.shape[0]
        check_size(Photo(0, str(photo.image), *photo.size, photo.instances), size)
        return replace(photo, size=size, digest=photo.image.identity(pixels))
    except UnreadablePhoto as error:
        return str(error)


def _require_enough(training_set: TrainingSet) -> TrainingSet:
    if needs := training_set.lacks():
        raise PoseletsError(f"Training needs {', and '.join(needs)}")
    return training_set
