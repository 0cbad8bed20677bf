"""A model's average precision on the held-out photos."""

import hashlib
from collections.abc import Callable

from msgspec.structs import replace

from poselets.batch import Target, detect_all
from poselets.detection.detector import Detector
from poselets.detection.model import Model
from poselets.evaluation.matching import Truth
from poselets.evaluation.report import evaluate
from poselets.labels import Category, Dataset, Photo
from poselets.labels.database import to_json
from poselets.training.shelf import Measurement


def measuring_photos(dataset: Dataset, category: Category) -> list[Photo]:
    return [photo for photo in dataset.photos if photo.held_out and category.id in photo.complete]


def held_out_digest(dataset: Dataset, category: Category) -> str:
    """Changes whenever the held-out photos do, or the labels that a model is measured against."""
    labels = [
        (
            photo.id,
            [
                [float(value) for value in (*each.box, *each.keypoints, each.crowd, each.difficult)]
                for each in photo.instances_of(category)
            ],
        )
        for photo in measuring_photos(dataset, category)
    ]
    return hashlib.sha256(to_json(labels).encode()).hexdigest()[:16]


def measure(
    model: Model, dataset: Dataset, category: Category, report: Callable[[float], object] = lambda done: None
) -> Measurement | None:
    """On the readable held-out photos that it was not trained on; None if they show nothing to find."""
    held_out = measuring_photos(dataset, category)
    unseen = [photo for photo in held_out if not model.trained_on(dataset.path(photo))]
    targets = [Target.of(dataset, photo, category) for photo in unseen]
    photos, results = [], []
    for done, (photo, found) in enumerate(zip(unseen, detect_all(Detector(model), targets), strict=True), 1):
        report(done / len(unseen))
        if isinstance(found, list):
            photos.append(photo)
            results += found
    if not any(Truth.of(photo.instances_of(category)).required.any() for photo in photos):
        return None
    measured = evaluate(replace(dataset, photos=tuple(photos)), category, results)
    return Measurement(
        measured.ap,
        measured.coco_keypoints["ap"] if measured.coco_keypoints else None,
        measured.photos,
        measured.objects,
        len(held_out) - len(photos),
        held_out_digest(dataset, category),
    )
