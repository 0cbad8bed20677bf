"""Why was this one missed? The stage of the detector that lost a labelled object."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from poselets import boxes
from poselets.analysis.reviews import Review, Reviewer
from poselets.arrays import Table
from poselets.detection.clustering import DROPPED, MAX_CLUSTERS
from poselets.detection.detector import Detector
from poselets.evaluation.matching import MIN_OVERLAP, Outcome, match
from poselets.labels import Category, Dataset, Photo

FAINT = 0.1  # activations whose q and Q are both lower are no evidence of an object
_VOTE_OVERLAP = 0.3  # IoU from which an activation's vote is for an object
_LIKELY = 0.5
_known: WeakKeyDictionary[Review, "Clues"] = WeakKeyDictionary()


class Cause(IntEnum):
    """In the order of the stages."""

    NO_ACTIVATION = 0
    DAMPED = 1
    MERGED = 2
    BAD_BOX = 3
    LOW_SCORE = 4
    FOUND = 5

    @property
    def label(self) -> str:
        return _LABELS[self]


_LABELS = "No activation", "Damped by context", "Merged into a neighbour", "Bad box", "Low score", "Found"


@dataclass(frozen=True)
class Clues(Table):
    """What became of each object's activations. Nothing here depends on the threshold."""

    instance: np.ndarray  # (m,) id
    activations: np.ndarray  # (m,) how many are on it
    q: np.ndarray  # (m,) the best among them
    Q: np.ndarray  # (m,)
    damped: np.ndarray  # (m,) context lowered them enough to matter
    cluster_score: np.ndarray  # (m,) of the detection that took most of their Q; -inf if none did
    cluster_box: np.ndarray  # (m, 4)
    cluster_overlap: np.ndarray  # (m,) its IoU with the object
    merged: np.ndarray  # (m,) that detection is another object's
    hit_score: np.ndarray  # (m,) of the detection that matches the object, however weak; or -inf
    hit_box: np.ndarray  # (m, 4)
    hit_overlap: np.ndarray  # (m,)

    @classmethod
    def of(cls, review: Review) -> "Clues":
        """One row for each of `review.truth`."""
        fired, found, plain = review.scan.fired, review.scan.detections, review.scan.plain
        truth = replace(review.truth, difficult=np.zeros(len(review.truth), bool))
        objects = np.arange(len(truth))
        owned = _owners(review) == objects[:, None]  # (m, n)
        q, Q = (np.max(owned * scores, axis=1, initial=0) for scores in (fired.q, fired.Q))

        without = match(plain.box, plain.score, truth)
        found_without = np.isin(
            objects,
            without.nearest[(without.outcome == Outcome.HIT) & (plain.score >= review.plain_threshold)],
        )
        damped = (found_without & (q > Q)) | ((q >= _LIKELY) & (q / 2 > Q))

        # Detections are counted from 1 here, so that 0 stands for none.
        matches = match(found.box, found.score, truth)
        hits = np.flatnonzero(matches.outcome == Outcome.HIT)
        hit = np.zeros(len(truth), int)
        hit[matches.nearest[hits]] = hits + 1
        mass = np.zeros((len(truth), len(found) + 1))
        holder, member = np.nonzero(owned & (fired.detection != DROPPED))
        np.add.at(mass, (holder, fired.detection[member] + 1), fired.Q[member])
        cluster = mass.argmax(axis=1)
        claimant = np.vstack([np.zeros(len(found) + 1), mass]).argmax(axis=0) - 1
        claimant[1:] = np.where(matches.overlap >= MIN_OVERLAP, matches.nearest, claimant[1:])
        score, box = np.append(-np.inf, found.score), np.vstack([np.zeros(4), found.box])
        return cls(
            truth.instance,
            owned.sum(axis=1),
            q,
            Q,
            damped & (score[hit] < review.threshold),  # otherwise it is only lost to a raised threshold
            *(score[cluster], box[cluster], boxes.iou(box[cluster], truth.box)),
            (cluster > 0) & (claimant[cluster] != objects),
            *(score[hit], box[hit], boxes.iou(box[hit], truth.box)),
        )

    def causes(self, threshold: float) -> np.ndarray:
        """(m,) the first stage that failed, or FOUND."""
        placed, clustered = np.isfinite(self.hit_score), np.isfinite(self.cluster_score)
        faint = np.maximum(self.q, self.Q) < FAINT
        rules = [
            (self.hit_score >= threshold, Cause.FOUND),
            (~self.merged & (self.cluster_score >= threshold), Cause.BAD_BOX),  # nothing else failed
            (faint & ~placed, Cause.NO_ACTIVATION),
            (self.damped, Cause.DAMPED),
            (self.merged & ~faint, Cause.MERGED),
            (clustered & ~placed, Cause.BAD_BOX),
        ]
        return np.select([rule for rule, _ in rules], [cause for _, cause in rules], Cause.LOW_SCORE)


class Diagnosis(NamedTuple):
    instance: int  # the object's id
    cause: Cause
    message: str  # the reason, in a sentence or two
    facts: tuple[str, ...]  # a few words on each of the five stages, in the order of `Cause`
    box: tuple[float, float, float, float] | None  # the corners of the detection in question, if there is one


def why_missed(
    detector: Detector,
    dataset: Dataset,
    photo: Photo,
    threshold: float | None = None,
    category: Category | None = None,
) -> list[Diagnosis]:
    """A diagnosis for each labelled object in a photo, found or not. The defaults are the model's own."""
    review = Reviewer(detector).review(
        dataset, photo, category or dataset.category(detector.model.info.category)
    )
    return diagnose(review, detector.threshold if threshold is None else threshold)


def diagnose(review: Review, threshold: float) -> list[Diagnosis]:
    """`why_missed` for a photo that has been reviewed. Crowds are left out."""
    clues = find_clues(review)[~review.truth.crowd]
    return [
        _explain(clues[row], Cause(cause), threshold) for row, cause in enumerate(clues.causes(threshold))
    ]


def find_clues(review: Review) -> Clues:
    """`Clues.of`, worked out once for each review."""
    if review not in _known:
        _known[review] = Clues.of(review)
    return _known[review]


def _owners(review: Review) -> np.ndarray:
    """(n,) the object that each activation is on, or -1: by its keypoints, or else by the box it votes for."""
    overlap = review.scan.vote_overlaps(review.truth)
    by_vote = np.column_stack([np.full(len(overlap), _VOTE_OVERLAP), overlap]).argmax(axis=1) - 1
    return np.where(review.labels.owner >= 0, review.labels.owner, by_vote)


def _explain(clue: Clues, cause: Cause, threshold: float) -> Diagnosis:
    """`clue` is one row."""
    by_hit = np.isfinite(clue.hit_score) and cause not in (Cause.MERGED, Cause.BAD_BOX)
    score, box, overlap = (
        (clue.hit_score, clue.hit_box, clue.hit_overlap)
        if by_hit
        else (clue.cluster_score, clue.cluster_box, clue.cluster_overlap)
    )
    exists = bool(np.isfinite(score))
    digits = next((count for count in (2, 3, 4) if round(float(score), count) != round(threshold, count)), 2)
    scored, needed = f"{score:.{digits}f}", f"{threshold:.{digits}f}"
    messages = {
        Cause.FOUND: f"A detection with score {scored} overlaps it by {overlap:.2f}.",
        Cause.NO_ACTIVATION: f"Poselets fired on it only faintly: none has q or Q over {FAINT}."
        if clue.activations
        else "No poselet fired on it. It may be too small, too hidden, or unlike the training examples.",
        Cause.DAMPED: f"Too few consistent poselets backed it: its best q of {clue.q:.2f} fell to a Q of {clue.Q:.2f}.",
        Cause.MERGED: "Most of its evidence went into the cluster of another object.",
        Cause.BAD_BOX: f"Its cluster's box overlaps it by {overlap:.2f}, and a hit needs {MIN_OVERLAP}.",
        Cause.LOW_SCORE: f"Its box is right, but the score of {scored} is under the threshold of {needed}."
        if exists
        else f"Its activations were dropped: {MAX_CLUSTERS} stronger ones had already started clusters.",
    }
    facts = (
        f"{clue.activations}, best q {clue.q:.2f}" if clue.activations else "none",
        f"best Q {clue.Q:.2f}" if clue.activations else "–",
        "–" if not exists else "a neighbour's" if clue.merged and not by_hit else "its own",
        f"overlap {overlap:.2f}" if exists else "–",
        f"{scored}, needs {needed}" if exists else "–",
    )
    return Diagnosis(
        int(clue.instance), cause, messages[cause], facts, tuple(box.tolist()) if exists else None
    )
