"""Hits, the kinds of false alarm (after Hoiem et al., 2012) and misses, at any threshold."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import Table
from poselets.evaluation.curves import PrecisionRecallCurve
from poselets.evaluation.matching import MIN_OVERLAP, GroundTruth, Matches, Outcome, match

NEAR_OVERLAP = 0.1  # IoU from which a false alarm is about an object, not the background


class ErrorType(IntEnum):
    HIT = 0
    BACKGROUND = 1
    DUPLICATE = 2  # of an object that a stronger detection has found
    POORLY_PLACED = 3


@dataclass(frozen=True)
class ScoredDetections(Table):
    """Detections that count: those on crowds and difficult objects are left out."""

    photo: NDArray[np.integer]  # (n,) id
    box: NDArray[np.floating]  # (n, 4) left, top, right, bottom
    score: NDArray[np.floating]  # (n,)
    kind: NDArray[np.integer]  # (n,) ErrorType
    instance: NDArray[np.integer]  # (n,) the id of the object that it overlaps most, unless BACKGROUND
    instance_box: NDArray[np.floating]  # (n, 4)
    overlap: NDArray[np.floating]  # (n,) their IoU


@dataclass(frozen=True)
class RequiredObjects(Table):
    """Objects that should be found."""

    photo: NDArray[np.integer]  # (m,) id
    instance: NDArray[np.integer]  # (m,) id
    box: NDArray[np.floating]  # (m, 4)
    score: NDArray[np.floating]  # (m,) of its hit; -inf if no detection at any score found it


@dataclass(frozen=True)
class ErrorAnalysis:
    """A detector's results on one photo or many."""

    detections: ScoredDetections
    objects: RequiredObjects

    @classmethod
    def of(
        cls,
        photo_id: int,
        corners: NDArray[np.floating],
        scores: NDArray[np.floating],
        truth: GroundTruth,
        min_overlap: float = MIN_OVERLAP,
    ) -> "ErrorAnalysis":
        """One photo's (n, 4) boxes and (n,) scores."""
        return cls.of_matches(
            photo_id, corners, match(corners, scores, truth, min_overlap), truth, min_overlap
        )

    @classmethod
    def of_matches(
        cls,
        photo_id: int,
        corners: NDArray[np.floating],
        matches: Matches,
        truth: GroundTruth,
        min_overlap: float = MIN_OVERLAP,
    ) -> "ErrorAnalysis":
        """`of`, for boxes that have been matched."""
        scores, hit = matches.score, matches.outcome == Outcome.HIT
        kind = np.full(len(scores), ErrorType.BACKGROUND)
        kind[matches.overlap >= NEAR_OVERLAP] = ErrorType.POORLY_PLACED
        kind[matches.overlap >= min_overlap] = ErrorType.DUPLICATE
        kind[hit] = ErrorType.HIT
        instance = np.append(truth.instance, -1)[matches.nearest]
        instance_box = np.vstack([truth.box, np.zeros(4)])[matches.nearest]
        photo = np.full(len(scores), photo_id)
        detections = ScoredDetections(photo, corners, scores, kind, instance, instance_box, matches.overlap)
        found = np.full(len(truth), -np.inf)
        found[matches.nearest[hit]] = scores[hit]
        objects = RequiredObjects(np.full(len(truth), photo_id), truth.instance, truth.box, found)
        return cls(detections[matches.outcome != Outcome.IGNORED], objects[truth.required])

    @classmethod
    def together(cls, photos: Sequence["ErrorAnalysis"]) -> "ErrorAnalysis":
        """Several photos, with the strongest detections first."""
        photos = photos or [cls.of(0, np.zeros((0, 4)), np.zeros(0), GroundTruth.of([]))]
        detections = ScoredDetections.concatenate([each.detections for each in photos])
        objects = RequiredObjects.concatenate([each.objects for each in photos])
        return cls(detections[np.argsort(-detections.score, kind="stable")], objects)

    @cached_property
    def curve(self) -> PrecisionRecallCurve:
        outcomes = np.where(self.detections.kind == ErrorType.HIT, Outcome.HIT, Outcome.FALSE)
        return PrecisionRecallCurve.of(self.detections.score, outcomes, len(self.objects))

    def outline(self, most: int) -> NDArray[np.floating]:
        """Up to about `most` rows of recall, precision and score that trace the curve."""
        curve = self.curve
        ends = np.flatnonzero(curve.cuts)
        rows = ends[np.linspace(0, len(ends) - 1, min(most // 4, len(ends))).astype(int)]
        rises = np.flatnonzero(np.diff(curve.hits[ends], prepend=0))
        rises = rises[:: 1 + 3 * len(rises) // most]
        rows = np.unique([*rows, *ends[rises], *ends[np.maximum(rises - 1, 0)]]).astype(int)
        points = np.column_stack([curve.recall[rows], curve.precision[rows], curve.scores[rows]])
        return np.vstack([points[:1] * (0, 1, 1), points])  # level from recall 0, as AP counts it

    def in_photo(self, photo_id: int | None) -> "ErrorAnalysis":
        return ErrorAnalysis(
            self.detections[self.detections.photo == photo_id], self.objects[self.objects.photo == photo_id]
        )

    def counts(self, threshold: float) -> tuple[int, int]:
        """How many hits and false alarms there are."""
        hit = self.detections.kind[self.detections.score >= threshold] == ErrorType.HIT
        return int(hit.sum()), int((~hit).sum())

    def hits(self, threshold: float) -> ScoredDetections:
        return self.detections[(self.detections.score >= threshold) & (self.detections.kind == ErrorType.HIT)]

    def false_alarms(self, threshold: float) -> ScoredDetections:
        return self.detections[(self.detections.score >= threshold) & (self.detections.kind != ErrorType.HIT)]

    def missed(self, threshold: float) -> NDArray[np.bool_]:
        """(m,) a mask of `objects`."""
        return self.objects.score < threshold
