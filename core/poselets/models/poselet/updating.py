"""Updating a model from corrections and new labels, without its training photos."""

import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

import numpy as np

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.parallel import map_photos, one_blas_thread
from poselets._utils.progress import Progress, unwatched
from poselets.evaluation.error_kinds import ErrorAnalysis
from poselets.evaluation.matching import MIN_OVERLAP
from poselets.labels import Category, Correction, Dataset, Photo, boxes, ready_corrections
from poselets.models.categories import required_category
from poselets.models.poselet.derived import LATER, photo_record, with_photos
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.model import PoseletModel, Verifier
from poselets.models.poselet.training.exemplars import (
    DescribedPhoto,
    fit_exemplars,
    paper_verifier,
    recentred,
)
from poselets.models.recorded_photos import RecordedPhotos

MOST_PHOTOS = 200  # of new labels to learn from, and again to measure on
_ONE_IN = 4  # one in so many of the new complete photos measures the update, if none is held out


class ChangeType(IntEnum):
    FOUND = 0  # an object that was missed
    ALARM_GONE = 1
    LOST = 2  # an object that was found
    NEW_ALARM = 3
    NOT_FIXED = 4  # a correction that the new model gets wrong


class Change(NamedTuple):
    kind: ChangeType
    photo: int  # id
    box: tuple[float, float, float, float]  # corners
    instance: int | None  # the object's id; None for a false alarm
    learned: bool  # whether the update learned from that photo
    corrected: bool  # whether this object or false alarm has a correction


@dataclass(frozen=True, repr=False)
class ModelUpdate:
    model: PoseletModel
    before: ErrorAnalysis  # in the photos that measure it
    after: ErrorAnalysis
    threshold: float
    measured_on: int  # photos
    unseen: bool  # neither model learned from them. If not, they are the complete photos that it learned from
    learned_from: int  # photos
    corrections: int
    followed: int  # corrections that the new model gets right
    changes: tuple[Change, ...]  # the corrected ones first, then those in the photos that measure it
    problems: tuple[str, ...]  # why each unreadable photo is left out

    @property
    def ap(self) -> tuple[float, float] | None:
        """Before and after; None if no complete photo shows an object."""
        return (self.before.curve.ap, self.after.curve.ap) if len(self.before.objects) else None

    def __repr__(self) -> str:
        text = f"{self.followed} of {self.corrections} corrections followed"
        if self.ap:
            photos = f"{self.measured_on} photos that it {'did not learn' if self.unseen else 'learned'} from"
            text += f", AP {100 * self.ap[0]:.1f} → {100 * self.ap[1]:.1f} on {photos}"
        return f"<ModelUpdate: {text}>"


@one_blas_thread
def update_model(
    model: PoseletModel,
    dataset: Dataset,
    category: str | None = None,
    *,
    new_labels: bool = True,
    progress: Progress = unwatched,
) -> ModelUpdate:
    """A new model that has learned from the photos with corrections and, with `new_labels`, other labelled ones.

    It changes how hypotheses are verified, so it cannot find an object on which no poselet fires. Held-out photos
    measure it, or else a quarter of the new ones. What earlier updates learned from these photos is replaced.
    """
    chosen = required_category(model.info, dataset, category)
    learning, measuring = _split(model, dataset, chosen, new_labels, progress)
    detector, problems, done = Detector(model, verify=False), [], 0

    def described(photos: Sequence[Photo]) -> Iterator[DescribedPhoto]:
        nonlocal done
        for each in map_photos(lambda photo: DescribedPhoto.of(detector, dataset, photo, chosen), photos):
            progress(done := done + 1, len(learning) + len(measuring))
            if isinstance(each, UnreadablePhoto):
                problems.append(str(each))
            else:
                yield each

    learned = list(described(learning))
    if not any(len(each.box) for each in learned):
        raise PoseletsError(
            problems[0] if problems and not learned
            else "No poselet fires in these photos, so an update cannot help. Train a new model" if learned
            else "There is nothing to learn from. Correct some of the model's errors, or label more photos"
        )  # fmt: skip
    records = [photo_record(model.info, dataset.source(each.photo)) for each in learned]
    info = with_photos(model.info, zip((each.photo.name for each in learned), records, strict=True))
    indices = {record: index for index, (_, _, record) in enumerate(info.photos)}
    start = _without_photos(model, dataset) or recentred(paper_verifier(model), learned)
    verifier = fit_exemplars(model, start, {indices[a]: b for a, b in zip(records, learned, strict=True)})

    def outcome(photo: DescribedPhoto) -> _Outcome:
        complete, corrections = chosen.id in photo.photo.complete, ready_corrections(photo.photo, chosen)
        before, after = photo.errors(model.verifier), photo.errors(verifier)
        return _Outcome(photo.photo, complete, corrections, photo.background, before, after)

    taught, tested = list(map(outcome, learned)), list(map(outcome, described(measuring)))
    unseen, threshold = any(len(each.before.objects) for each in tested), verifier.threshold
    measured = tested if unseen else [each for each in taught if each.complete]
    corrections = sum(len(each.corrections) for each in taught)
    unfixed = [change for each in taught for change in each.unfixed(threshold)]
    changes = [change for each in tested for change in each.changes(threshold, False)]
    changes += [change for each in taught for change in each.changes(threshold, True)]
    return ModelUpdate(
        replace(model, info=info, verifier=verifier),
        ErrorAnalysis.together([each.before for each in measured]),
        ErrorAnalysis.together([each.after for each in measured]),
        threshold,
        len(measured),
        unseen,
        len(learned),
        corrections,
        corrections - len(unfixed),
        tuple(sorted(changes + unfixed, key=lambda each: not each.corrected)),
        tuple(problems),
    )


def _split(
    model: PoseletModel, dataset: Dataset, category: Category, new_labels: bool, progress: Progress
) -> tuple[list[Photo], list[Photo]]:
    """The photos to learn from and to measure on. Names decide, so that each update makes the same choice."""

    def number(photo: Photo) -> int:
        return zlib.crc32(photo.name.encode(errors="surrogateescape"))

    def is_new(photo: Photo) -> bool:
        progress(0, 0)
        return dataset.source(photo) not in original

    info, corrected, fresh, measuring = model.info, [], list[Photo](), list[Photo]()
    first = [each[1:] for each in info.photos if info.sources[each[0]] != LATER]
    original = RecordedPhotos(first, info.photo_sizes)
    any_held_out = any(each.held_out and category.id in each.complete for each in dataset.photos)
    photos = sorted(dataset.photos, key=number)
    free = (
        each for each in photos if category.id in each.complete and not (any_held_out or each.corrections)
    )
    # Photos with objects and empty ones each give their share.
    sizes = Counter(
        bool(each.instances_of(category)) for each in islice(filter(is_new, free), _ONE_IN * MOST_PHOTOS)
    )
    quota = Counter({occupied: round(size / _ONE_IN) for occupied, size in sizes.items()})
    for photo in photos:
        progress(0, 0)
        complete, source = category.id in photo.complete, dataset.source(photo)
        occupied = bool(photo.instances_of(category))
        spare = complete and (photo.held_out or not new_labels or quota[occupied] > 0)
        wanted = new_labels and not photo.held_out and (complete or occupied)
        if ready_corrections(photo, category):
            corrected.append(photo)
        elif spare and len(measuring) < MOST_PHOTOS and not model.trained_on(source):
            measuring.append(photo)
            quota[occupied] -= 1
        elif wanted and len(fresh) < MOST_PHOTOS and is_new(photo):
            fresh.append(photo)
    return corrected + fresh, measuring


def _without_photos(model: PoseletModel, dataset: Dataset) -> Verifier | None:
    """Its verifier, without the exemplars from that data set's photos."""
    if model.verifier is None:
        return None
    named, here = {photo.name: photo for photo in dataset.photos}, []
    for index in {index for each in model.verifier.adaptations for index in each.photo.tolist()}:
        _, name, record = model.info.photos[index]
        if name in named and dataset.source(named[name]).is_among([record]):
            here.append(index)
    left = (each.only(~np.isin(each.photo, here)) for each in model.verifier.adaptations)
    return replace(model.verifier, adaptations=tuple(each for each in left if len(each.photo)))


class _Outcome(NamedTuple):
    """Both models in one photo."""

    photo: Photo
    complete: bool
    corrections: Sequence[Correction]
    background: np.ndarray  # (n, 4) the boxes that were called background
    before: ErrorAnalysis
    after: ErrorAnalysis

    def unfixed(self, threshold: float) -> Iterator[Change]:
        alarms, missed = self.after.false_alarms(threshold), self.after.objects[self.after.missed(threshold)]
        for each in self.corrections:
            box = each.box.corners
            if (
                _is_among(np.array(box), alarms.box)
                if each.instance is None
                else each.instance in missed.instance
            ):
                yield Change(ChangeType.NOT_FIXED, self.photo.id, box, each.instance, True, True)

    def changes(self, threshold: float, learned: bool) -> Iterator[Change]:
        """In an unfinished photo, a detection is known to be false only if it was called background."""
        for one, other, gained, gone in (
            (self.before, self.after, ChangeType.FOUND, ChangeType.ALARM_GONE),
            (self.after, self.before, ChangeType.LOST, ChangeType.NEW_ALARM),
        ):
            objects = one.objects[one.missed(threshold) & ~other.missed(threshold)]
            for box, instance in zip(objects.box.tolist(), objects.instance.tolist(), strict=True):
                corrected = any(each.instance == instance for each in self.corrections)
                yield Change(gained, self.photo.id, tuple(box), instance, learned, corrected)
            for box in one.false_alarms(threshold).box:
                corrected = _is_among(box, self.background)
                if (self.complete or corrected) and not _is_among(box, other.false_alarms(threshold).box):
                    yield Change(gone, self.photo.id, tuple(box.tolist()), None, learned, corrected)


def _is_among(box: np.ndarray, others: np.ndarray) -> bool:
    return bool((boxes.iou(others, box) >= MIN_OVERLAP).any())
