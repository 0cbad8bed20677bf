"""Fits a verifier's exemplars to corrections and new labels, by kernel regression on what its MLPs get wrong."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from poselets._utils.arrays import Table, sigmoid
from poselets.evaluation.error_kinds import ErrorAnalysis
from poselets.evaluation.matching import GroundTruth
from poselets.features.pyramid import Level
from poselets.labels import Category, Dataset, Instance, Photo, boxes, ready_corrections
from poselets.labels.sizes import read_labelled
from poselets.labels.stretches import deal_folds
from poselets.learning.mlp import MLP
from poselets.media.sources import ImageSource
from poselets.models.poselet.bounds import move_sides
from poselets.models.poselet.descriptions import group_sizes
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.exemplars import Adaptation, Exemplars
from poselets.models.poselet.foreground import PhotoCells
from poselets.models.poselet.model import PoseletModel, Verifier
from poselets.models.poselet.trace import describe_hypotheses
from poselets.models.poselet.training.foreground import fit_foreground
from poselets.models.poselet.training.verifier import MOVABLE, RIGHT, box_targets
from poselets.models.poselet.verification import MOVE_UNIT, Verification, verify
from poselets.training.training_set import FOLDS

_PER_PHOTO, _MAX_EXEMPLARS = 16, 3000  # the fit takes time by the cube of their number
_MIN_LOG_ODDS = -4.5  # a less likely hypothesis that is on no object is left out
_BOX_COST, _SCORE_COST = 5.0, 3.0  # of an error, against the size of the change
_EMPHASIS = 5  # a corrected hypothesis counts this many times
_GOOD_BOX = 0.6  # IoU. A repeat with a worse box should not gain, or it might displace the better one
_LONGEST_MOVE = 1.5  # in MOVE_UNIT
_NEWTON_STEPS = 12


@dataclass(frozen=True)
class DescribedPhoto:
    """A labelled photo, and its hypotheses as the paper's stages leave them."""

    photo: Photo
    image: ImageSource
    category: Category
    size: tuple[int, int]
    octaves: Sequence[Level]  # only the one that `PhotoCells` reads
    description: np.ndarray  # (H, inputs)
    box: np.ndarray  # (H, 4)
    total: np.ndarray  # (H,) the strength, before damping
    score: np.ndarray  # (H,)

    @classmethod
    def of(cls, detector: Detector, dataset: Dataset, photo: Photo, category: Category) -> "DescribedPhoto":
        trace, model = detector.trace(read_labelled(dataset, photo)), detector.model
        inputs = sum(_group_sizes(model).values())
        description = describe_hypotheses(trace, len(model.poselets)).reshape(-1, inputs)
        total = trace.scoring.contributions.sum(axis=1)
        return cls(
            photo,
            dataset.source(photo),
            category,
            trace.photo_size,
            trace.levels[:2][-1:],
            description,
            trace.bounds.boxes,
            total,
            trace.scoring.scores,
        )

    @property
    def truth(self) -> GroundTruth:
        """An object that was called real, and is neither a label yet nor rejected, is an ignore region."""
        photo, category = self.photo, self.category
        decided = {None, *(each.id for each in photo.instances + photo.rejected)}
        open_ = (
            each
            for each in photo.corrections
            if each.category_id == category.id and each.instance not in decided
        )
        regions = (Instance(-1, category.id, each.box, crowd=True) for each in open_)
        return GroundTruth.of([*photo.instances_of(category), *regions])

    @property
    def cells(self) -> PhotoCells:
        return PhotoCells.of(self.octaves, self.size)

    def verified(self, verifier: Verifier) -> Verification:
        return verify(self.description, self.box, self.total, self.size, verifier, self.octaves)

    def objects(self, verifier: Verifier) -> np.ndarray:
        """(n, 4) labelled boxes and, if the photo is unfinished, the detections that were not called background."""
        if self.category.id in self.photo.complete:
            return self.truth.box
        found = self.verified(verifier)
        kept = (found.scores >= verifier.threshold) & ~self.called_background(found.boxes)
        return np.vstack([self.truth.box, found.boxes[kept]])

    @property
    def background(self) -> np.ndarray:
        """(n, 4) the boxes that were called background."""
        marked = (each for each in ready_corrections(self.photo, self.category) if each.instance is None)
        return np.reshape([each.box.corners for each in marked], (-1, 4))

    def called_background(self, corners: np.ndarray) -> np.ndarray:
        """(n,) for (n, 4) boxes."""
        return boxes.iou(corners[:, None], self.background).max(axis=1, initial=0) > RIGHT[1]

    def errors(self, verifier: Verifier | None) -> ErrorAnalysis:
        if verifier is None:
            return ErrorAnalysis.of(self.photo.id, self.box, self.score, self.truth)
        found = self.verified(verifier)
        return ErrorAnalysis.of(self.photo.id, found.boxes, found.scores, self.truth)


def paper_verifier(model: PoseletModel) -> Verifier:
    """For a model that has none: it leaves each box alone, and scores it by its strength as the paper's stages do."""
    layers, inputs = model.layers[len(model.poselets), "Q"], sum(_group_sizes(model).values())
    score_head = np.zeros((1, 1, inputs + 1), np.float32)
    # The first input is half the strength's logarithm.
    score_head[..., [0, -1]] = layers.score_logistic * (2, 1)
    networks = MLP((np.zeros((1, 4, inputs + 1), np.float32),)), MLP((score_head,))
    return Verifier(len(model.poselets), np.zeros(inputs, np.float32), *networks, layers.threshold)


def recentred(verifier: Verifier, photos: Sequence[DescribedPhoto]) -> Verifier:
    """A `paper_verifier` that measures from those photos' average description, as similarities need."""
    mean = np.concatenate([each.description for each in photos]).mean(axis=0)
    head = verifier.score_head[0].for_raw_inputs(verifier.mean - mean)
    return replace(verifier, mean=mean, score_head=MLP.stack([head]))


def fit_exemplars(model: PoseletModel, verifier: Verifier, photos: dict[int, DescribedPhoto]) -> Verifier:
    """The verifier with another adaptation, to `photos` by their index among the model's."""
    appearance = _group_sizes(model)["appearance"]
    photos = {index: each for index, each in photos.items() if len(each.box)}
    foreground = fit_foreground([(each.cells, each.objects(verifier)) for each in photos.values()])
    parts = (_Samples.of(each, verifier, foreground, appearance, index) for index, each in photos.items())
    samples = _Samples.concatenate(list(parts))
    samples = samples[np.sort(np.argsort(-samples.priority, kind="stable")[:_MAX_EXEMPLARS])]
    if len(verifier.score_head.weights) == 1:  # a `paper_verifier` knows no other scenes to tell these from
        samples.exemplars.scene[:] = 0
    gram, source = samples.exemplars.similarity(samples.exemplars).astype(float), samples.photo

    def moves(rows: np.ndarray) -> np.ndarray:
        weights, rows = np.zeros((len(samples), 4)), np.flatnonzero(rows)
        ridge = np.diag(1 / (_BOX_COST * np.where(samples.wanted[rows], _EMPHASIS, 1)))
        weights[rows] = np.linalg.solve(gram[np.ix_(rows, rows)] + ridge, samples.shortfall[rows])
        return weights

    # A box is judged where it would end up in a new photo, so by a fit that has not seen its own.
    box_weights, added = moves(samples.movable), np.zeros((len(samples), 4))
    sampled, inverse = np.unique(source, return_inverse=True)
    folds = deal_folds([photos[each].image for each in sampled.tolist()], FOLDS)[inverse]
    for fold in range(FOLDS):
        added[folds == fold] = gram[folds == fold] @ moves(samples.movable & (folds != fold))
    targets, costs = np.zeros((2, len(samples)))
    for index, photo in photos.items():
        rows = source == index
        targets[rows], costs[rows] = samples[rows].score_targets(photo, added[rows])
    score_weights = _fit_logistic(gram, samples.log_odds, targets, _SCORE_COST * costs)
    weights = np.column_stack([score_weights, box_weights]).astype(np.float32)
    fitted = Adaptation(foreground, samples.exemplars, source, weights)
    return replace(verifier, adaptations=(*verifier.adaptations, fitted))


@dataclass(frozen=True)
class _Samples(Table):
    box: np.ndarray  # (n, 4) before verification
    moved: np.ndarray  # (n, 4) after it
    log_odds: np.ndarray  # (n,)
    movable: np.ndarray  # (n,) whether it is meant for a labelled object
    shortfall: np.ndarray  # (n, 4) how much farther each side should move, in MOVE_UNIT
    wanted: np.ndarray  # (n,) it is the best for an object to learn from
    unwanted: np.ndarray  # (n,) it was called background
    priority: np.ndarray  # (n,)
    photo: np.ndarray  # (n,)
    exemplars: Exemplars

    @classmethod
    def of(
        cls, photo: DescribedPhoto, verifier: Verifier, foreground: MLP, appearance: int, index: int
    ) -> "_Samples":
        """The likeliest hypotheses, the best for each object, and the corrected ones."""
        found, truth = photo.verified(verifier), photo.truth
        goal, overlap, _ = box_targets(found.boxes, truth)
        best, wanted = np.zeros((2, len(overlap)), bool)
        corrections = ready_corrections(photo.photo, photo.category)
        for instance, box in zip(truth.instance[truth.required], truth.box[truth.required], strict=True):
            if (own := (goal == box).all(axis=1) & (overlap > MOVABLE)).any():
                row = np.where(own, found.log_odds + 10 * overlap.clip(max=RIGHT[1]), -np.inf).argmax()
                best[row], wanted[row] = True, any(each.instance == instance for each in corrections)
        unwanted = photo.called_background(found.boxes) & ~best
        shortfall = (goal - found.boxes) / (MOVE_UNIT * np.tile(boxes.sizes(photo.box), 2))
        likely = np.argsort(np.argsort(-found.log_odds)) < np.where(
            found.log_odds > _MIN_LOG_ODDS, _PER_PHOTO, 0
        )
        return cls(
            photo.box,
            found.boxes,
            found.log_odds,
            (overlap > MOVABLE) & ~unwanted,
            shortfall.clip(-_LONGEST_MOVE, _LONGEST_MOVE),
            wanted,
            unwanted,
            sigmoid(found.log_odds) + best + 2 * (wanted | unwanted),
            np.full(len(best), index),
            Exemplars.of(found.inputs, found.boxes, photo.cells, foreground, appearance),
        )[likely | best | unwanted]

    def score_targets(self, photo: DescribedPhoto, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability that each of one photo's samples should have after (n, 4) more moves, and its weight."""
        shares = (self.moved - self.box) / np.tile(boxes.sizes(self.box), 2) + MOVE_UNIT * moves
        goal, overlap, crowded = box_targets(move_sides(self.box, shares, photo.size), photo.truth)
        right, now = np.interp(overlap, RIGHT, (0, 1)), sigmoid(self.log_odds)
        rank = right * now + self.wanted
        repeats = ((goal[:, None] == goal).all(axis=2) & (rank[:, None] < rank)).any(axis=1)
        targets = np.where(repeats & (boxes.iou(self.moved, goal) <= _GOOD_BOX), right * now, right)
        # Where the labels say nothing, the score should stay as it is.
        unknown = crowded | ((overlap < MOVABLE) & (photo.category.id not in photo.photo.complete))
        targets = np.select([self.wanted, self.unwanted, unknown], [1, 0, now], targets)
        return targets, np.where(self.wanted | self.unwanted, _EMPHASIS, 1)


def _fit_logistic(
    gram: np.ndarray, offsets: np.ndarray, targets: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    """The (n,) weights of a kernel logistic regression that is added to the `offsets`, by damped Newton steps."""
    weights = np.zeros(len(gram))
    for _ in range(_NEWTON_STEPS):
        probability = sigmoid(offsets + gram @ weights)
        error = probability - targets
        curvature = costs * np.maximum(probability * (1 - probability), abs(error) / 4)
        weights -= np.linalg.solve(curvature[:, None] * gram + np.eye(len(gram)), costs * error + weights)
    return weights


def _group_sizes(model: PoseletModel) -> dict[str, int]:
    return group_sizes(len(model.poselets), model.extractor.channels)
