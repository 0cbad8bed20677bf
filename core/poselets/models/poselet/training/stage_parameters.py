"""Fits the stages after the scan, by running the detector's own stages over the training photos."""

from dataclasses import replace
from functools import partial

import numpy as np

from poselets._utils.arrays import rows_by_group, sigmoid
from poselets._utils.parallel import parallel_map
from poselets.evaluation.curves import PrecisionRecallCurve
from poselets.evaluation.matching import Matches, Outcome, match
from poselets.learning.linear import fit_logistic
from poselets.models.poselet.activations import Peaks
from poselets.models.poselet.bounds import REGRESSION_FEATURES, correct
from poselets.models.poselet.context import context_features
from poselets.models.poselet.model import Poselets, Scores, StageParameters
from poselets.models.poselet.scoring import score
from poselets.models.poselet.trace import Evidence, interpret
from poselets.models.poselet.training.context import count_pairs, fit_context, fit_tau
from poselets.models.poselet.training.hypotheses import PhotoHypotheses, fit_regression, fit_scoring
from poselets.models.poselet.training.labelling import ActivationLabels, Verdict, label_activations
from poselets.models.poselet.training.settings import Settings
from poselets.models.poselet.training.traces import photo_evidence
from poselets.training.progress import StepProgress
from poselets.training.training_set import TrainingSet

OFFERED_COUNTS = (10, 40, 100, 200)
SCORES: tuple[Scores, ...] = ("q", "Q")
_TORSO_OVERLAP = {"hog": 0.38, "deep": 0.42}  # the more exact the torsos, the closer two objects can stand
_TAU_PHOTOS = 500
_SCORING_PHOTOS = 1500  # from twice this many, only some fit the few weights of the box and the score
_CALIBRATED_PER_OBJECT = 3


def offered_counts(poselets: int) -> list[int]:
    return [count for count in OFFERED_COUNTS if count < poselets] + [poselets]


def fit_stage_parameters(
    training_set: TrainingSet,
    peaks: list[Peaks],
    poselets: Poselets,
    settings: Settings,
    progress: StepProgress,
) -> dict[Scores, StageParameters]:
    """The parameters for these poselets, from each training photo's held-out peaks."""
    count, photos = len(poselets), range(len(training_set.photos))
    for_tau, for_features, for_context, for_hypotheses = progress.split(1, 4, 2, 8)

    def evidence(index: int) -> Evidence:
        return photo_evidence(training_set, training_set.photos[index], peaks[index], poselets)

    def labelled(index: int) -> tuple[Evidence, ActivationLabels]:
        found, photo = evidence(index), training_set.photos[index]
        arguments = poselets.seeds, photo.truth, photo.complete, settings.visibility_weight
        return found, label_activations(found.activations, *arguments)

    def pairs(index: int) -> np.ndarray:
        found, labels = labelled(index)
        return count_pairs(found.distances, labels)

    posed = [index for index in photos if training_set.photos[index].truth.posed.any()]
    tau = fit_tau(np.sum(list(for_tau.map(pairs, posed[:: -(-len(posed) // _TAU_PHOTOS)])), axis=0))

    def context_rows(index: int) -> tuple[np.ndarray, ...]:
        found, labels = labelled(index)
        known = labels.verdict != Verdict.UNKNOWN
        features = context_features(found.activations, found.distances, found.photo_size, tau, count)
        features = features[known].astype(np.float16)
        fold = np.full(len(features), training_set.folds[index])
        return found.activations.poselet[known], features, labels.verdict[known] == Verdict.TRUE, fold

    poselet, *columns = map(np.concatenate, zip(*for_features.map(context_rows, photos), strict=True))
    rows = rows_by_group(poselet, count)
    fitted = for_context.map(lambda p: fit_context(p, *(column[rows[p]] for column in columns)), range(count))
    context = np.stack(list(fitted), axis=1)  # (FOLDS, N, features + 1)
    columns.clear()
    draft = StageParameters(
        tau,
        context.mean(axis=0),
        _TORSO_OVERLAP[settings.features],
        np.zeros((REGRESSION_FEATURES, 4)),
        np.zeros(2 * count),
        np.zeros(2),
        0,
    )

    def hypotheses(index: int) -> list[PhotoHypotheses]:
        found, photo = evidence(index), training_set.photos[index]
        held_out = replace(draft, context=context[photo.fold])
        return [
            PhotoHypotheses.of(interpret(found, held_out, scores), photo.truth, photo.complete)
            for scores in SCORES
        ]

    by_scores = zip(
        *for_hypotheses.map(hypotheses, photos[:: max(len(photos) // _SCORING_PHOTOS, 1)]), strict=True
    )
    return dict(zip(SCORES, parallel_map(partial(_finish, draft), by_scores), strict=True))


def _finish(draft: StageParameters, photos: tuple[PhotoHypotheses, ...]) -> StageParameters:
    regression = fit_regression(photos)
    corners = [correct(photo.modes, photo.geometry, regression, photo.photo_size) for photo in photos]
    weights = fit_scoring(photos, corners)
    complete = [(photo, found) for photo, found in zip(photos, corners, strict=True) if photo.complete]
    strengths = [
        score(photo.evidence.toarray(), found, weights, draft.score_logistic).strength
        for photo, found in complete
    ]
    matches = Matches.concatenate(
        [
            match(found, np.log(strength), photo.truth)
            for (photo, found), strength in zip(complete, strengths, strict=True)
        ]
    )
    objects = sum(photo.truth.required.sum() for photo, _ in complete)
    # Calibrated on the hypotheses that anyone would look at, not on the mass of very weak ones.
    matches = matches[matches.outcome != Outcome.IGNORED]
    best = matches[np.argsort(-matches.score)[: _CALIBRATED_PER_OBJECT * objects]]
    slope, offset = fit_logistic(best.score, best.outcome == Outcome.HIT)
    threshold = PrecisionRecallCurve.of(
        sigmoid(slope * matches.score + offset), matches.outcome, objects
    ).working_threshold
    return replace(
        draft,
        regression=regression,
        scoring=weights,
        score_logistic=np.array([slope, offset]),
        threshold=threshold,
    )
