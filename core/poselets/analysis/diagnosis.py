"""Why was this one missed? The stage of the detector that lost a labelled object."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import Table
from poselets.analysis.photos import PhotoAnalyser, PhotoAnalysis
from poselets.analysis.scans import Scan
from poselets.evaluation.matching import MIN_OVERLAP, GroundTruth, Matches
from poselets.labels import Category, Dataset, Photo, boxes
from poselets.labels.poses import LIKELY
from poselets.models.categories import required_category
from poselets.models.poselet.clustering import DROPPED, MAX_CLUSTERS
from poselets.models.poselet.detector import Detector

Corners = tuple[float, float, float, float]

_WEAK_SCORE = 0.1  # activations whose q and Q are both lower are no evidence of an object
_VOTE_OVERLAP = 0.3  # IoU from which an activation's vote is for an object


class Cause(IntEnum):
    """In the order of the stages."""

    NO_ACTIVATION = 0
    WEAK_CONTEXT = 1
    MERGED = 2
    BAD_BOX = 3
    LOW_SCORE = 4
    UNVERIFIED = 5
    FOUND = 6

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = (
    "No activation",
    "Weak context",
    "Merged into a neighbour",
    "Bad box",
    "Low score",
    "Lost in verification",
    "Found",
)


@dataclass(frozen=True)
class ObjectDetection(Table):
    """One detection for each object, after verification and before it."""

    score: NDArray[np.floating]  # (m,) -inf where there is none
    box: NDArray[np.floating]  # (m, 4)
    overlap: NDArray[np.floating]  # (m,) its IoU with the object
    unsuppressed: NDArray[np.floating]  # (m,) its score before overlap with a likelier box lowered it
    early_score: NDArray[np.floating]  # (m,)
    early_overlap: NDArray[np.floating]  # (m,)

    @classmethod
    def of(cls, scan: Scan, truth: GroundTruth, numbers: NDArray[np.integer]) -> "ObjectDetection":
        """(m,) `numbers` count the scan's detections from 1, so that 0 stands for none."""
        (score, box), (early_score, early_box) = (
            (np.append(-np.inf, found.score)[numbers], np.vstack([np.zeros(4), found.box])[numbers])
            for found in (scan.detections, scan.unverified)
        )
        overlap, early_overlap = (boxes.iou(each, truth.box) for each in (box, early_box))
        return cls(
            score, box, overlap, np.append(-np.inf, scan.unsuppressed)[numbers], early_score, early_overlap
        )

    @property
    def exists(self) -> NDArray[np.bool_]:
        return np.isfinite(self.score)


@dataclass(frozen=True)
class MissEvidence(Table):
    """What became of each object's activations. Nothing here depends on the threshold."""

    instance: NDArray[np.integer]  # (m,) id
    activations: NDArray[np.integer]  # (m,) how many are on it
    q: NDArray[np.floating]  # (m,) the best among them
    Q: NDArray[np.floating]  # (m,) of that same activation
    poselet: NDArray[np.integer]  # (m,) whose activation it is; -1 if there is none
    window: NDArray[np.floating]  # (m, 4)
    strongest: NDArray[np.floating]  # (m,) the highest q or Q of any
    weak_context: NDArray[np.bool_]  # (m,) context lowered them enough to matter
    cluster: ObjectDetection  # the detection that took most of their Q
    merged: NDArray[np.bool_]  # (m,) that detection is another object's
    hit: ObjectDetection  # the detection that matches the object, however weak
    early_hit: ObjectDetection  # the one that matched it before verification
    lost_in_verification: NDArray[np.bool_]  # (m,) at the model's thresholds, found only without it

    @classmethod
    def of(cls, analysis: PhotoAnalysis) -> "MissEvidence":
        """One row for each of `analysis.truth`."""
        scan, activations, truth = analysis.scan, analysis.scan.activations, analysis.truth
        objects = np.arange(len(truth))
        owned = _owners(analysis) == objects[:, None]  # (m, n)
        best = np.column_stack([np.zeros(len(truth)), owned * activations.q]).argmax(axis=1)  # counted from 1
        q, Q = (np.append(0, scores)[best] for scores in (activations.q, activations.Q))
        best_Q = np.max(owned * activations.Q, axis=1, initial=0)

        matches, early, plain = analysis.matches
        hit, early_hit = (
            ObjectDetection.of(scan, truth, _hits(each, len(truth))) for each in (matches, early)
        )
        missed = hit.score < analysis.threshold  # otherwise it is only lost to a raised threshold
        found_plain = np.append(-np.inf, plain.score)[_hits(plain, len(truth))] >= analysis.plain_threshold
        weak_context = (found_plain & (q > best_Q)) | ((q >= LIKELY) & (q / 2 > best_Q))
        needed = np.inf if analysis.unverified_threshold is None else analysis.unverified_threshold

        mass = np.zeros((len(truth), len(scan.detections) + 1))
        holder, member = np.nonzero(owned & (activations.detection != DROPPED))
        np.add.at(mass, (holder, activations.detection[member] + 1), activations.Q[member])
        cluster = mass.argmax(axis=1)
        claimant = np.vstack([np.zeros(mass.shape[1]), mass]).argmax(axis=0) - 1
        claimant[1:] = np.where(matches.overlap >= MIN_OVERLAP, matches.nearest, claimant[1:])
        return cls(
            truth.instance,
            owned.sum(axis=1),
            q,
            Q,
            np.append(-1, activations.poselet)[best],
            np.vstack([np.zeros(4), activations.window])[best],
            np.maximum(q, best_Q),
            weak_context & missed,
            ObjectDetection.of(scan, truth, cluster),
            (cluster > 0) & (claimant[cluster] != objects),
            hit,
            early_hit,
            (early_hit.early_score >= needed) & missed,
        )

    def causes(self, threshold: float) -> NDArray[np.integer]:
        """(m,) the first stage that failed, or FOUND."""
        placed, weak = self.hit.exists, self.strongest < _WEAK_SCORE
        misplaced = np.where(self.cluster.early_overlap >= MIN_OVERLAP, Cause.UNVERIFIED, Cause.BAD_BOX)
        rules: list[tuple[np.ndarray, Cause | np.ndarray]] = [
            (self.hit.score >= threshold, Cause.FOUND),
            (self.lost_in_verification, Cause.UNVERIFIED),
            (~self.merged & (self.cluster.score >= threshold), misplaced),  # nothing else failed
            (weak & ~placed, Cause.NO_ACTIVATION),
            (self.weak_context, Cause.WEAK_CONTEXT),
            (self.merged & ~weak, Cause.MERGED),
            (self.cluster.exists & ~placed, misplaced),
        ]
        return np.select([rule for rule, _ in rules], [cause for _, cause in rules], Cause.LOW_SCORE)


class StageResult(NamedTuple):
    """A few words on one stage."""

    text: str
    passed: bool | None  # None if it decides nothing, or had nothing of the object's own to work on


class Diagnosis(NamedTuple):
    instance: int  # the object's id
    cause: Cause
    message: str  # the reason, in a sentence or two
    facts: tuple[StageResult, ...]  # in the order of `Cause`; the last is verification, if any
    box: Corners | None  # of the detection in question, if there is one
    activation: tuple[int, Corners] | None  # the poselet and window whose q and Q it gives


def why_missed(
    detector: Detector,
    dataset: Dataset,
    photo: Photo,
    threshold: float | None = None,
    category: Category | None = None,
) -> list[Diagnosis]:
    """A diagnosis for each labelled object in a photo, found or not. The defaults are the model's own."""
    analysis = PhotoAnalyser(detector).analyse(
        dataset, photo, category or required_category(detector.model.info, dataset)
    )
    return diagnose(analysis, detector.threshold if threshold is None else threshold)


def diagnose(analysis: PhotoAnalysis, threshold: float) -> list[Diagnosis]:
    """`why_missed` for a photo that has been analysed. Crowds are left out."""
    evidence = MissEvidence.of(analysis)[~analysis.truth.crowd]
    return [
        _explain(evidence[row], Cause(cause), threshold, analysis.unverified_threshold is not None)
        for row, cause in enumerate(evidence.causes(threshold))
    ]


def _owners(analysis: PhotoAnalysis) -> np.ndarray:
    """(n,) the object that each activation is on, or -1: by its keypoints, or else by the box it votes for."""
    overlap = analysis.scan.vote_overlaps(analysis.truth)
    by_vote = np.column_stack([np.full(len(overlap), _VOTE_OVERLAP), overlap]).argmax(axis=1) - 1
    return np.where(analysis.labels.owner >= 0, analysis.labels.owner, by_vote)


def _hits(matches: Matches, objects: int) -> np.ndarray:
    """(m,) the detection that matches each object, counted from 1; 0 for none."""
    rows, numbers = np.flatnonzero(matches.first), np.zeros(objects, int)
    numbers[matches.nearest[rows]] = rows + 1
    return numbers


def _explain(evidence: MissEvidence, cause: Cause, threshold: float, verifies: bool) -> Diagnosis:
    """`evidence` is one row."""
    if evidence.lost_in_verification and cause == Cause.UNVERIFIED:
        found = evidence.early_hit
    elif evidence.hit.exists and cause not in (Cause.MERGED, Cause.BAD_BOX, Cause.UNVERIFIED):
        found = evidence.hit
    else:
        found = evidence.cluster
    score, needed = _apart(found.score, threshold)
    texts = (
        f"{evidence.activations} found, best score {evidence.q:.2f}" if evidence.activations else "none",
        f"q {evidence.q:.2f} → Q {evidence.Q:.2f}" if evidence.activations else "–",
        "mixed with a neighbour"
        if evidence.merged and found is evidence.cluster
        else "not mixed with others",
        f"overlap {_apart(found.early_overlap, MIN_OVERLAP)[0]}",
        f"{found.early_score:.2f} before verification" if verifies else f"{score}, needs {needed}",
        f"overlap {_apart(found.overlap, MIN_OVERLAP)[0]}, score {score}",
    )
    passed: list[bool | None] = [stage < cause if stage <= cause else None for stage in range(len(texts))]
    if cause >= Cause.BAD_BOX and found.exists:  # verification can make up for the box
        scored = None if verifies else bool(found.score >= threshold)  # only the last score has a threshold
        passed[Cause.BAD_BOX :] = bool(found.early_overlap >= MIN_OVERLAP), scored, cause == Cause.FOUND
    facts = tuple(
        StageResult(text if found.exists or stage < Cause.MERGED else "–", passed[stage])
        for stage, text in enumerate(texts if verifies else texts[: Cause.UNVERIFIED])
    )
    message = _message(evidence, cause, found, threshold, verifies)
    if cause == Cause.FOUND and False in passed[: len(facts)]:
        message += " Verification corrected its box."
    box = tuple(found.box.tolist()) if found.exists else None
    activation = (int(evidence.poselet), tuple(evidence.window.tolist())) if evidence.poselet >= 0 else None
    return Diagnosis(int(evidence.instance), cause, message, facts, box, activation)


def _message(
    evidence: MissEvidence, cause: Cause, found: ObjectDetection, threshold: float, verifies: bool
) -> str:
    (score, needed), (overlap, _) = _apart(found.score, threshold), _apart(found.overlap, MIN_OVERLAP)
    match cause:
        case Cause.FOUND:
            return f"A detection with score {score} overlaps it by {overlap}."
        case Cause.NO_ACTIVATION if evidence.activations:
            return f"Poselets found parts of it only faintly: no score is over {_WEAK_SCORE}."
        case Cause.NO_ACTIVATION:
            return "No poselet found a part of it. It may be too small, too hidden, or unlike the training examples."
        case Cause.WEAK_CONTEXT:
            return (
                "Too few of its parts agree, "
                f"so context lowered the best part's score from {evidence.q:.2f} to {evidence.Q:.2f}."
            )
        case Cause.MERGED if found.overlap < MIN_OVERLAP:
            return f"It shares a neighbour's box, which overlaps it by {overlap}. A hit needs {MIN_OVERLAP}."
        case Cause.MERGED:
            return "Most of its parts were grouped with another object's."
        case Cause.BAD_BOX:
            return f"The detected box overlaps it by {overlap}, and a hit needs {MIN_OVERLAP}."
        case Cause.UNVERIFIED if found.overlap < MIN_OVERLAP:
            return (
                f"Verification moved its box until it overlapped by {overlap}, and a hit needs {MIN_OVERLAP}."
            )
        case Cause.UNVERIFIED if found.score >= threshold:
            return "Verification moved its box, which now fits another object better."
        case Cause.UNVERIFIED | Cause.LOW_SCORE if verifies and found.unsuppressed >= threshold:
            return (
                f"Verification lowered its score from {found.unsuppressed:.2f} to {score}: "
                "it overlaps a likelier box."
            )
        case Cause.UNVERIFIED:
            return f"The stages before found it, but verification scored it {score}, under the threshold of {needed}."
    if not found.exists:
        return f"Its activations were dropped: {MAX_CLUSTERS} stronger ones had already started clusters."
    if verifies and found.early_overlap < MIN_OVERLAP:
        return f"Verification corrected its box, but scored it {score}, under the threshold of {needed}."
    scored = "verification's score" if verifies else "the score"
    return f"Its box is right, but {scored} of {score} is under the threshold of {needed}."


def _apart(value: np.ndarray, limit: float) -> tuple[str, str]:
    """Both numbers, with enough digits to tell them apart."""
    digits = next((count for count in (2, 3, 4) if round(float(value), count) != round(limit, count)), 2)
    return f"{value:.{digits}f}", f"{limit:.{digits}f}"
