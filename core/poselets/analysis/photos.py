"""Scans compared with labels. A photo is scanned once, however often its labels change."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from poselets.analysis.scans import Scan, ScanCache, ScoredBoxes, detector_key, plain_threshold
from poselets.evaluation.error_kinds import ErrorAnalysis
from poselets.evaluation.matching import MIN_OVERLAP, GroundTruth, Matches, match
from poselets.formats.coco.detections import to_results
from poselets.formats.coco.results import Result
from poselets.labels import Category, Dataset, Detections, Photo
from poselets.labels.keypoint_matching import keypoint_columns
from poselets.labels.sizes import check_size
from poselets.media.sources import ImageSource
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.training.alignment import MIN_SHARED
from poselets.models.poselet.training.labelling import ActivationLabels, Verdict, label_activations


@dataclass(frozen=True, eq=False)
class PhotoAnalysis:
    """One photo's scan and its labels."""

    photo: Photo
    category: Category | None
    truth: GroundTruth  # with keypoints in the model's order
    scan: Scan
    labels: ActivationLabels  # of the scan's activations
    threshold: float  # the model's own
    plain_threshold: float  # and for scores from q alone
    unverified_threshold: float | None = None  # and for scores before verification, if it verifies

    @cached_property
    def matches(self) -> tuple[Matches, ...]:
        """Of the scan's final, unverified and plain detections."""
        return tuple(match(each.box, each.score, self.truth) for each in self._stages)

    @cached_property
    def errors(self) -> tuple[ErrorAnalysis, ...]:
        """In the same order."""
        pairs = zip(self._stages, self.matches, strict=True)
        return tuple(
            ErrorAnalysis.of_matches(self.photo.id, each.box, found, self.truth) for each, found in pairs
        )

    @property
    def _stages(self) -> tuple[Detections | ScoredBoxes, ...]:
        return self.scan.detections, self.scan.unverified, self.scan.plain


class _FromAnalysis(Protocol):
    @classmethod
    def of(cls, analysis: PhotoAnalysis) -> Self: ...


Outcome = TypeVar("Outcome", bound=_FromAnalysis)


@dataclass
class _KnownPhoto:
    """What is known of a photo, for as long as it keeps its `version`."""

    version: tuple[int, ...]
    digest: str
    trained_on: bool | None = None
    scan: Scan | None = None
    analysis: PhotoAnalysis | None = None
    outcome: tuple[Photo, Category, object] | None = None


class PhotoAnalyser:
    """One detector's analyses. It holds the scans of the photos that it is asked about; any thread may ask."""

    def __init__(self, detector: Detector, cache: ScanCache | None = None) -> None:
        self.detector, self._cache = detector, cache
        self._known: dict[ImageSource, _KnownPhoto] = {}

    def analyse(self, dataset: Dataset, photo: Photo, category: Category | None) -> PhotoAnalysis:
        """`category` is the one that the detector finds. Raises `UnreadablePhoto`."""
        source = dataset.source(photo)
        known = self._about(source)
        analysis = known.analysis
        if analysis is None or (analysis.photo, analysis.category) != (photo, category):
            scan = self._scan(source, known)
            check_size(photo, tuple(scan.size.tolist()))
            truth = GroundTruth.in_photo(photo, category, self.detector.model.info.skeleton)
            labels = self._label(scan, truth, photo, category)
            detector = self.detector
            unverified = detector.layers.threshold if detector.verifier else None
            thresholds = detector.threshold, plain_threshold(detector), unverified
            known.analysis = analysis = PhotoAnalysis(photo, category, truth, scan, labels, *thresholds)
        return analysis

    def outcome(self, dataset: Dataset, photo: Photo, category: Category, kind: type[Outcome]) -> Outcome:
        """`kind.of` the photo's analysis. It is cached on disk, so the same labels need neither that nor the scan."""
        known = self._about(source := dataset.source(photo))
        if (last := known.outcome) and last[:2] == (photo, category) and isinstance(last[2], kind):
            return last[2]
        labels = kind.__name__, photo.id, photo.width, photo.height, photo.instances, photo.complete, category
        key = f"{self._key}-{known.digest}-{hashlib.sha256(msgspec.msgpack.encode(labels)).hexdigest()[:16]}"
        if (found := self._cache.get(key, kind) if self._cache else None) is None:
            found = kind.of(self.analyse(dataset, photo, category))
            if self._cache and self._about(source) is known:
                self._cache.put(key, found)
        known.outcome = photo, category, found
        return found

    def results(self, dataset: Dataset, photo: Photo, category: Category | None) -> list[Result]:
        """The photo's detections as COCO records."""
        source = dataset.source(photo)
        found = self._scan(source, self._about(source)).detections
        found = replace(found, keypoints=found.keypoints.astype(float))
        return to_results(found, self.detector.model.info.skeleton, photo.name, photo.id, category)

    def forget(self) -> None:
        """Free the scans one by one, so that other threads get their turn meanwhile."""
        for source in list(self._known):
            self._known.pop(source, None)

    def has_seen(self, source: ImageSource) -> bool:
        """Whether that photo has been scanned or found to be a training photo."""
        known = self._known.get(source)
        return bool(known and (known.scan or known.outcome or known.trained_on))

    def trained_on(self, source: ImageSource) -> bool:
        known = self._about(source)
        if known.trained_on is None:
            known.trained_on = self.detector.model.trained_on(source)
        return known.trained_on

    @cached_property
    def _key(self) -> str:
        return detector_key(self.detector)

    def _about(self, source: ImageSource) -> _KnownPhoto:
        version = source.version()
        if (known := self._known.get(source)) is None or known.version != version:
            self._known[source] = known = _KnownPhoto(version, source.digest())
        return known

    def _scan(self, source: ImageSource, known: _KnownPhoto) -> Scan:
        key = f"{self._key}-{known.digest}"
        scan = known.scan or (self._cache.get(key, Scan) if self._cache else None)
        if scan is None:
            scan = Scan.of(self.detector, source.read())
            if self._cache and self._about(source) is known:  # it may have been replaced meanwhile
                self._cache.put(key, scan)
        known.scan = scan
        return scan

    def _label(
        self, scan: Scan, truth: GroundTruth, photo: Photo, category: Category | None
    ) -> ActivationLabels:
        """Where the category lacks a poselet's keypoints, an activation is true if it votes for a labelled box."""
        info, seeds = self.detector.model.info, self.detector.poselets.seeds
        complete = category is not None and category.id in photo.complete
        labels = label_activations(scan.activations, seeds, truth, complete, info.visibility_weight)
        foreign = ~has_seed_keypoints(self.detector, category)[scan.activations.poselet]
        if foreign.any():
            boxes_only = replace(truth, points=np.zeros_like(truth.points))
            coarse = label_activations(scan.activations, seeds, boxes_only, complete, info.visibility_weight)
            coarse.verdict[(scan.vote_overlaps(truth) >= MIN_OVERLAP).any(axis=1)] = Verdict.TRUE
            labels.verdict[foreign] = coarse.verdict[foreign]
        return labels


def has_seed_keypoints(detector: Detector, category: Category | None) -> NDArray[np.bool_]:
    """(P,) whether the category has enough of each poselet's keypoints to judge its activations by pose."""
    seeds = detector.poselets.seeds.points[..., 2] > 0
    if category is None:
        return np.zeros(len(seeds), bool)
    shared = np.array(keypoint_columns(detector.model.info.skeleton, category.skeleton)) >= 0
    return (seeds & shared).sum(axis=1) >= np.maximum(3, MIN_SHARED * seeds.sum(axis=1))
