"""Fits the verifier, on the hypotheses that the paper's stages give for the training photos."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from poselets.evaluation.curves import PrecisionRecallCurve
from poselets.evaluation.matching import MIN_OVERLAP, GroundTruth, Matches, Outcome, match
from poselets.labels import boxes
from poselets.learning.mlp import MLP
from poselets.learning.mlp_training import Hyperparameters, fit_mlp, log_loss
from poselets.models.poselet.bounds import move_sides
from poselets.models.poselet.model import Verifier
from poselets.models.poselet.training.traces import STORED, HeldOutTraces, HypothesisSamples
from poselets.models.poselet.verification import MOVE_UNIT
from poselets.training.progress import StepProgress
from poselets.training.training_set import FOLDS, TrainingSet

_PHOTOS = 4000  # at most, which bounds time and memory
_MIN_OBJECTS = 100  # with fewer, it would learn the training photos by heart
_MIN_GAIN = 0.01  # of AP on held-out folds, for it to be kept
MOVABLE = 0.3  # IoU from which a box is taken to be meant for an object
_HALF_WEIGHT = 0.5  # a box of this strength counts half; weak ones overlap by chance
_CLOSE = 0.1  # of a box's size: the loss is squared up to here, and then linear
RIGHT = 0.4, 0.65  # IoU over which a box goes from wrong to right
_BOX_REGRESSOR, _SCORE_HEAD = Hyperparameters((48,), epochs=12), Hyperparameters((48,), epochs=4)


def fit_verifier(traces: HeldOutTraces, poselets: int, progress: StepProgress) -> Verifier | None:
    """For a model of that many poselets. None if it would not improve on the paper's stages."""
    training_set = traces.training_set
    complete = [index for index, photo in enumerate(training_set.photos) if photo.complete]
    chosen = np.random.default_rng(0).permutation(complete)[:_PHOTOS]
    objects = sum(training_set.photos[index].truth.required.sum() for index in chosen)
    if objects < _MIN_OBJECTS:
        return None
    for_samples, for_fits = progress.split(2, 1)
    samples = HypothesisSamples.concatenate(list(for_samples.map(traces.samples, chosen)))
    if not len(samples):
        return None
    photos = np.split(np.arange(len(samples)), np.flatnonzero(np.diff(samples.photo)) + 1)
    fit = _Fit(
        training_set, samples, photos, samples.description.mean(axis=0, dtype=float).astype(np.float32)
    )
    wanted, overlap, _ = fit.targets(samples.box)
    movable = overlap > MOVABLE
    if len(set(training_set.folds[samples.photo[movable]])) < FOLDS:
        return None
    pairs = zip(*for_fits.map(partial(fit.without, wanted, movable), range(FOLDS)), strict=True)
    box_regressor, score_head = (MLP.stack(members).rounded() for members in pairs)
    verifier = Verifier(poselets, fit.mean / STORED, box_regressor, score_head, 0)
    before, after = (
        PrecisionRecallCurve.of(each.score, each.outcome, objects) for each in fit.matches(verifier)
    )
    return (
        replace(verifier, threshold=after.working_threshold) if after.area > before.area + _MIN_GAIN else None
    )


@dataclass(frozen=True)
class _Fit:
    training_set: TrainingSet
    samples: HypothesisSamples
    photos: list[np.ndarray]  # the rows of each photo's samples
    mean: np.ndarray  # (inputs,) as stored

    def inputs(self, rows: np.ndarray) -> np.ndarray:
        return (self.samples.description[rows] - self.mean) * np.float32(1 / STORED)

    def targets(self, corners: np.ndarray) -> tuple[np.ndarray, ...]:
        """`box_targets` of a (n, 4) box for every sample."""
        found = (
            box_targets(corners[rows], self.training_set.photos[self.samples.photo[rows[0]]].truth)
            for rows in self.photos
        )
        return tuple(map(np.concatenate, zip(*found, strict=True)))

    def without(self, wanted: np.ndarray, movable: np.ndarray, fold: int) -> tuple[MLP, MLP]:
        """Box regressor and score head, fitted on the other folds. The (n,) `movable` should reach (n, 4) `wanted`."""
        samples, used = self.samples, self.training_set.folds[self.samples.photo] != fold
        moves = (wanted - samples.box) / np.tile(boxes.sizes(samples.box), 2)
        weights = np.sqrt(samples.total / (samples.total + _HALF_WEIGHT))[:, None]

        def huber(rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
            return np.clip((MOVE_UNIT * outputs - moves[rows]) / _CLOSE, -1, 1) * weights[rows]

        box_regressor = fit_mlp(self.inputs, np.flatnonzero(used & movable), huber, _BOX_REGRESSOR, 4)
        moved = [
            move_sides(
                samples.box[rows],
                MOVE_UNIT * box_regressor(self.inputs(rows).T).T,
                self.training_set.photos[samples.photo[rows[0]]].size,
            )
            for rows in self.photos
        ]
        _, overlap, ignored = self.targets(np.concatenate(moved))
        loss = log_loss(np.interp(overlap, RIGHT, (0, 1)), np.ones(len(overlap)))
        return box_regressor, fit_mlp(self.inputs, np.flatnonzero(used & ~ignored), loss, _SCORE_HEAD)

    def matches(self, verifier: Verifier) -> tuple[Matches, Matches]:
        """Of the default stage parameters' hypotheses: as the paper leaves them, and verified without their fold."""
        before, after = [], []
        for rows in self.photos:
            photo, samples = self.training_set.photos[self.samples.photo[rows[0]]], self.samples[rows]
            samples = samples[samples.default]
            verified = samples.verified(photo, verifier)
            before.append(match(samples.box, samples.score, photo.truth))
            after.append(match(verified.boxes, verified.scores, photo.truth))
        return Matches.concatenate(before), Matches.concatenate(after)


def box_targets(corners: np.ndarray, truth: GroundTruth) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For (n, 4) boxes: the box of the object that each overlaps most, their IoU, and whether it is in a crowd."""
    matches = match(corners, np.zeros(len(corners)), truth)
    crowded = (matches.outcome == Outcome.IGNORED) & (matches.overlap < MIN_OVERLAP)
    return np.vstack([truth.box, np.zeros(4)])[matches.nearest], matches.overlap, crowded
