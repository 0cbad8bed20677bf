"""What a data set lacks for training, and what would make its model better."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from poselets import boxes
from poselets.features.hog import CELL
from poselets.labels import Category, Dataset, Photo
from poselets.paths import holds_any
from poselets.training.adapting import adapt, faces_any_way
from poselets.training.corpus import Corpus, gather
from poselets.training.measuring import measuring_photos
from poselets.training.settings import Settings

_FEW_OBJECTS = 100
_FEW_HELD_OUT = 30  # objects
_RARE_KEYPOINT = 0.1  # share of the objects with keypoints
_NOTABLE = 0.1  # share of the objects from which a fault is worth a word


class Finding(NamedTuple):
    text: str
    blocking: bool = False  # training cannot start
    photos: tuple[int, ...] = ()  # the ids of those that it is about


class Readiness(NamedTuple):
    photos: int  # that training would use
    objects: int  # with keypoints, in those photos
    findings: list[Finding]  # blocking ones first
    faces_any_way: bool  # the labels turn `Settings.any_rotation` on, if it is left to them

    @property
    def ready(self) -> bool:
        return not any(finding.blocking for finding in self.findings)


def likeliest_category(dataset: Dataset) -> Category:
    """Of those with a skeleton, the one that has the most objects with keypoints."""
    posed = Counter(
        each.category_id for photo in dataset.photos for each in photo.instances if each.has_keypoints
    )
    return max(dataset.categories, key=lambda each: (bool(each.skeleton.names), posed[each.id]))


def needs(dataset: Dataset, category: Category, negatives: Sequence[Path] = ()) -> list[str]:
    """What must be labelled before training can start, from the labels alone."""
    return gather([dataset], category, negatives).lacks()


def check_readiness(
    dataset: Dataset,
    category: Category,
    settings: Settings = Settings(),  # noqa: B008 (it is frozen)
    negatives: Sequence[Path] = (),
    model_advice: Callable[[Corpus], Iterable[Finding]] | None = None,
) -> Readiness:
    """It looks for the photos' files, but does not read them. `model_advice` replaces the advice on poselets."""
    labelled = [
        photo for photo in dataset.photos if photo.instances_of(category) or category.id in photo.complete
    ]
    missing = [photo for photo in labelled if not holds_any(dataset.root, [photo.name])]
    gone = {photo.id for photo in missing}
    dataset = replace(dataset, photos=tuple(photo for photo in labelled if photo.id not in gone))
    corpus = gather([dataset], category, negatives)
    findings = [Finding(f"Training needs {need}.", blocking=True) for need in corpus.lacks()]
    if findings and (held_out := [photo for photo in dataset.photos if photo.held_out]):
        findings.append(_about(held_out, "Held-out photos do not count towards that"))
    ready = not findings
    if missing:
        findings.append(_about(missing, "Photos whose file is missing are left out"))
    findings += _label_advice(dataset, category)
    if ready:
        findings += model_advice(corpus) if model_advice else _model_advice(corpus, adapt(settings, corpus))
        findings += _measuring_advice(dataset, category)
    return Readiness(len(corpus.photos), int(corpus.objects.posed.sum()), findings, faces_any_way(corpus))


def _about(photos: Sequence[Photo], text: str) -> Finding:
    return Finding(
        f"{text} ({len(photos):,} {'photo' if len(photos) == 1 else 'photos'}).",
        photos=tuple(photo.id for photo in photos),
    )


def _label_advice(dataset: Dataset, category: Category) -> Iterator[Finding]:
    if unfinished := [photo for photo in dataset.photos if category.id not in photo.complete]:
        yield _about(unfinished, "Mark finished photos complete: only then do they teach what background is")
    boxed = [
        photo
        for photo in dataset.photos
        if not photo.held_out
        and any(
            not (each.has_keypoints or each.crowd or each.difficult) for each in photo.instances_of(category)
        )
    ]
    if boxed:
        yield _about(boxed, "Objects with only a box teach no part; keypoints on them would")


def _model_advice(corpus: Corpus, settings: Settings) -> Iterator[Finding]:
    rows = np.flatnonzero(corpus.objects.posed)
    objects = corpus.objects[rows]
    if len(rows) < _FEW_OBJECTS:
        yield Finding(
            f"{len(rows)} objects give a rough model. Aim for {_FEW_OBJECTS}, or more if their poses vary much."
        )
    rates = (objects.points[..., 2] > 0).mean(axis=0)
    if rare := [
        name for name, rate in zip(corpus.skeleton.names, rates, strict=True) if rate < _RARE_KEYPOINT
    ]:
        names = ", ".join(rare[:4]) + (f" and {len(rare) - 4} more" if len(rare) > 4 else "")
        yield Finding(f"Rarely labelled keypoints will be placed poorly: {names}.")
    scale = np.array(
        [settings.scales.first(*photo.size) if all(photo.size) else np.inf for photo in corpus.photos]
    )
    window = np.max(settings.shapes, axis=1).min() * CELL
    small = boxes.sizes(objects.box).max(axis=1) * scale[corpus.object_photo[rows]] < window
    if small.mean() >= _NOTABLE:
        yield Finding(
            f"{small.mean():.0%} of the objects are smaller than a poselet, and will rarely be found."
        )
    if not corpus.skeleton.mirror_pairs:
        yield Finding(
            "Training also uses mirror images. If any keypoints have a left and a right, pair them in the skeleton."
        )


def _measuring_advice(dataset: Dataset, category: Category) -> Iterator[Finding]:
    photos = measuring_photos(dataset, category)
    objects = sum(
        not (each.crowd or each.difficult) for photo in photos for each in photo.instances_of(category)
    )
    if not objects:
        yield Finding("No complete photo with an object is held out, so the model will have no AP.")
    elif objects < _FEW_HELD_OUT:
        yield Finding(f"The held-out photos have few objects ({objects}), so AP will be a rough figure.")
