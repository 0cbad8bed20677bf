"""Detectors and results files measured on the same photos, filling in as the photos are scanned."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from poselets._utils.errors import UnreadablePhoto
from poselets.analysis.diagnosis import MissEvidence
from poselets.analysis.passes import DEFAULT_SCHEDULE, PhotoPass, ScanSchedule
from poselets.analysis.photos import PhotoAnalyser, PhotoAnalysis
from poselets.analysis.pose_errors import PoseErrors
from poselets.evaluation.error_kinds import ErrorAnalysis
from poselets.evaluation.matching import GroundTruth
from poselets.formats.coco.detections import group_by_photo
from poselets.formats.coco.results import Result
from poselets.labels import Category, Dataset, Photo
from poselets.labels.sizes import file_size_mismatch

Ablation = Literal["context", "verification"]


@dataclass(frozen=True)
class Comparison:
    models: tuple[ErrorAnalysis, ...]  # with context, in the order given
    ablated: ErrorAnalysis | None  # the first model without the stage that was asked for
    evidence: MissEvidence | None  # the first model's, a row for each of its `objects`
    poses: PoseErrors | None  # the first model's
    results: ErrorAnalysis | None
    photos: int  # measured so far
    waiting: int  # not yet scanned
    trained_on: int  # met so far that a model was trained on, whether left out or not
    unfinished: int  # left out because they are not marked complete
    problems: tuple[str, ...]  # why each unreadable photo is left out


@dataclass(frozen=True)
class _PhotoOutcome:
    """All that a `Comparison` needs of one model in one photo."""

    errors: ErrorAnalysis
    without: dict[Ablation, ErrorAnalysis]
    evidence: MissEvidence
    poses: PoseErrors

    @classmethod
    def of(cls, analysis: PhotoAnalysis) -> "_PhotoOutcome":
        final, early, plain = analysis.errors
        evidence, poses = MissEvidence.of(analysis)[analysis.truth.required], PoseErrors.of(analysis)
        return cls(final, {"context": plain, "verification": early}, evidence, poses)


class _Row(NamedTuple):
    trained_on: bool
    outcomes: tuple[_PhotoOutcome, ...] | None = None  # one for each model; None if the photo is left out
    results: ErrorAnalysis | None = None


class ComparisonPass(PhotoPass[Photo, _Row]):
    """Measures detectors and a results file on the same photos.

    Only complete photos count, and unless `include_trained` none that any of the models was trained on.
    """

    def __init__(
        self,
        dataset: Dataset,
        category: Category,
        analysers: Sequence[PhotoAnalyser],
        results: Sequence[Result] | None = None,
        include_trained: bool = False,
        schedule: ScanSchedule = DEFAULT_SCHEDULE,
        without: Ablation | None = "context",
    ) -> None:
        self._dataset, self._category, self._analysers = dataset, category, analysers
        self._include_trained, self._without = include_trained, without
        self._grouped = None if results is None else group_by_photo(results, dataset, category)
        self._complete = [photo for photo in dataset.photos if category.id in photo.complete]
        photos = (
            photo
            for photo in self._complete
            if schedule.scanning or all(each.has_seen(dataset.source(photo)) for each in analysers)
        )
        super().__init__(list(photos), schedule)

    def summary(self) -> Comparison:
        measured = [row.outcomes for row in self._outcomes if row.outcomes is not None]
        models = ([each[model].errors for each in measured] for model in range(len(self._analysers)))
        first = [each[0] for each in measured if each]
        results = [row.results for row in self._outcomes if row.results]
        return Comparison(
            tuple(map(ErrorAnalysis.together, models)),
            ErrorAnalysis.together([each.without[self._without] for each in first])
            if self._without and self._analysers
            else None,
            MissEvidence.concatenate([each.evidence for each in first]) if first else None,
            PoseErrors.concatenate([each.poses for each in first]) if first else None,
            None if self._grouped is None else ErrorAnalysis.together(results),
            len(measured),
            len(self._complete) - self._done,
            sum(row.trained_on for row in self._outcomes),
            len(self._dataset.photos) - len(self._complete),
            tuple(self._problems),
        )

    def _process(self, photo: Photo) -> _Row:
        source = self._dataset.source(photo)
        trained_on = any(each.trained_on(source) for each in self._analysers)
        if trained_on and not self._include_trained:
            return _Row(trained_on)
        outcomes = tuple(
            each.outcome(self._dataset, photo, self._category, _PhotoOutcome) for each in self._analysers
        )
        if self._grouped is None:
            return _Row(trained_on, outcomes)
        if not outcomes and (reason := file_size_mismatch(photo, source)):
            raise UnreadablePhoto(reason)
        found, truth = self._grouped[photo.id], GroundTruth.of(photo.instances_of(self._category))
        corners = np.array([each.corners for each in found], float).reshape(-1, 4)
        scores = np.array([each.score for each in found], float)
        return _Row(trained_on, outcomes, ErrorAnalysis.of(photo.id, corners, scores, truth))
