"""Step 2: a linear SVM for each candidate, trained in rounds on its hardest negatives."""

from dataclasses import dataclass, replace

import numpy as np

from poselets._utils.arrays import Table, rounded_weights, rows_by_group
from poselets._utils.parallel import parallel_map
from poselets.features.hog import UNIT
from poselets.features.scan import SLACKS, FilterBank
from poselets.learning.linear import dot_rows, fit_svm
from poselets.models.poselet.model import Filters, Seeds
from poselets.models.poselet.training.background import Background, Windows
from poselets.models.poselet.training.patches import Patches
from poselets.models.poselet.training.settings import Settings
from poselets.training.progress import StepProgress
from poselets.training.training_set import FOLDS

MARGIN_FLOOR = -1.05  # a negative below this teaches an SVM nothing
_NEGATIVES = 2000  # that each candidate keeps between rounds, and mines in one
_COVARIANCE_WINDOWS = 40_000
_RIDGE = 0.01  # added to the background's variances
_FIRST_FLOOR = 2.5  # standard deviations above the background, from which the first filters' hits are hard
_PRIOR = 1.3  # the share of the first filter that the SVM starts from


@dataclass(frozen=True)
class Classifiers(Table):
    """Each candidate has a filter for every fold, trained without that fold's photos."""

    weights: np.ndarray  # (P, FOLDS, D); each flattened filter fills the start of its row
    bias: np.ndarray  # (P, FOLDS)
    shape: np.ndarray  # (P, 2)
    channels: np.ndarray  # (P,) all alike
    prior: np.ndarray  # (P, FOLDS, D) the whitened mean example, towards which the SVM is regularised
    negatives: Windows  # (P, _NEGATIVES) the hardest so far, repeated if there are fewer

    def filters(self, fold: int | None = None) -> Filters:
        """One fold's filters; by default the mean of all folds, which is what a model holds."""
        folds = slice(None) if fold is None else slice(fold, fold + 1)
        channels = int(self.channels[0])
        weights = np.zeros((len(self), *self.shape.max(axis=0), channels), np.float32)
        for padded, flat, (rows, columns) in zip(
            weights, self.weights[:, folds].mean(axis=1), self.shape, strict=True
        ):
            padded[:rows, :columns] = flat[: rows * columns * channels].reshape(rows, columns, channels)
        return Filters(rounded_weights(weights), self.bias[:, folds].mean(axis=1), self.shape)

    def bank(self, slack: float, fold: int | None = None) -> FilterBank:
        filters = self.filters(fold)
        return FilterBank(filters.weights, filters.bias, filters.shape, slack)


def whitened_classifiers(
    patches: Patches, shapes: np.ndarray, background: Background, seed: int
) -> Classifiers:
    """First filters by linear discriminant analysis against one shared background (Hariharan et al., 2012)."""
    canvas = shapes.max(axis=0)
    windows = background.random_windows(canvas, _COVARIANCE_WINDOWS, np.random.default_rng(seed))
    mean, covariance = background.statistics(canvas, windows)
    index = np.arange(len(mean)).reshape(*canvas, -1)
    weights = np.zeros((len(shapes), FOLDS, patches.features.shape[2]), np.float32)
    bias = np.zeros((len(shapes), FOLDS), np.float32)

    def whiten(shape: np.ndarray) -> None:
        rows, part = np.flatnonzero((shapes == shape).all(axis=1)), index[: shape[0], : shape[1]].ravel()
        spread = covariance[np.ix_(part, part)]
        means = np.array([_fold_means(patches.features[p, :, : len(part)], patches.fold[p]) for p in rows])
        gaps = (means - mean[part]).reshape(-1, len(part))
        directions = np.linalg.solve(spread + _RIDGE * np.eye(len(part)), gaps.T).T.reshape(means.shape)
        deviation = np.sqrt((directions @ spread * directions).sum(axis=-1, keepdims=True))
        weights[rows, :, : len(part)] = directions / deviation / 2
        bias[rows] = MARGIN_FLOOR - _FIRST_FLOOR / 2 - weights[rows, :, : len(part)] @ mean[part]

    list(parallel_map(whiten, np.unique(shapes, axis=0)))
    easy = np.tile(np.linspace(0, len(windows) - 1, _NEGATIVES).astype(int), (len(shapes), 1))
    return Classifiers(
        weights, bias, shapes, np.full(len(shapes), background.channels), weights * _PRIOR, windows[easy]
    )


def bootstrap(
    classifiers: Classifiers,
    patches: Patches,
    seeds: Seeds,
    background: Background,
    photos: np.ndarray,
    settings: Settings,
    progress: StepProgress,
) -> Classifiers:
    """One round: mine those background photos, and retrain on what is found and on the negatives kept."""
    mining, fitting = progress.split(2, 1)
    hard = background.mine(classifiers.bank(SLACKS[0]), seeds, photos, MARGIN_FLOOR, _NEGATIVES, mining)
    found = rows_by_group(hard.filter, len(classifiers))

    def retrain(p: int) -> Classifiers:
        shape, examples = classifiers.shape[p], patches.fold[p] >= 0
        negatives = Windows.concatenate([classifiers.negatives[p], hard.windows[found[p]]])
        negatives = negatives[np.unique(negatives.origin, return_index=True)[1]]
        features = background.features(negatives, shape)
        size = features.shape[1]
        rows = np.concatenate([patches.features[p, examples, :size], features])
        folds = np.concatenate([patches.fold[p, examples], negatives.fold])
        positive = np.arange(len(rows)) < examples.sum()
        weights, bias = np.zeros_like(classifiers.weights[p]), np.zeros(FOLDS, np.float32)
        for fold in range(FOLDS):
            costs = np.where(positive, 2, 1) * (folds != fold) * settings.svm_cost / UNIT**2
            fitted, bias[fold] = fit_svm(rows, positive, costs, classifiers.prior[p, fold, :size] / UNIT)
            weights[fold, :size] = fitted * UNIT
        hardest = np.resize(
            np.argsort(-dot_rows(features, weights[:, :size].mean(axis=0)), kind="stable"), _NEGATIVES
        )
        return replace(classifiers[p], weights=weights, bias=bias, negatives=negatives[hardest])[None]

    return Classifiers.concatenate(list(fitting.map(retrain, range(len(classifiers)))))


def _fold_means(features: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """(FOLDS, D) the mean of the (E, D) examples outside each fold."""
    used = ((folds >= 0) & (folds != np.arange(FOLDS)[:, None])).astype(np.float32)
    return used @ features / (UNIT * np.maximum(used.sum(axis=1, keepdims=True), 1))
