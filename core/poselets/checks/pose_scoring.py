"""The probability of each mistake in each pose of a set, from the anomaly models that suit its skeleton."""

from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy.special import log_softmax

from poselets._utils.parallel import parallel_map
from poselets._utils.progress import Progress
from poselets._utils.resources import RESOURCES
from poselets.checks import mistakes
from poselets.checks.anomaly_model import PoseAnomalyModel, train_in_rounds
from poselets.labels import Skeleton
from poselets.labels.skeleton import match_keypoints
from poselets.labels.stretches import deal_folds
from poselets.media.sources import ImageSource

PERSON_ANOMALY_MODEL = RESOURCES / "pose_anomaly" / "person.npz"
MIN_POSES = 20  # to train a model on
_RATES = np.array([0.94, 0.02, 0.0125, 0.005, 0.0225])  # in real labels: none, body, pair, limb, point
_SHARES = np.array([0.3, 0.07, 0.13, 0.06, 0.44])  # in training; displaced points are the slowest to learn
_MAX_FAULTED = 0.35  # if the person model faults more of a set, the set does not show people as it knows them
_RECHECKED = -2  # the log likelihood ratio from which a swap is scored again, undone
_LARGE = 1000  # poses
# Stretches of video are dealt to the folds in turn. With longer ones, a rare posture is taken for a mistake.
_STRETCHES = 16
_CHUNK = 2048


class _Assignment(NamedTuple):
    """A model and the part of the set that it scores."""

    model: PoseAnomalyModel
    poses: NDArray[np.bool_]  # (n,)
    columns: list[int]  # where each of its keypoints is in the set's skeleton
    classes: list[int]  # and each of its classes among the set's


class PoseScorer:
    """Scores (n, K, 3) poses in (n, 4) boxes, and corrected versions of them. It trains a model if none ships."""

    def __init__(
        self,
        points: NDArray[np.floating],
        boxes: NDArray[np.floating],
        sources: Sequence[ImageSource],
        skeleton: Skeleton,
        progress: Progress,
    ) -> None:
        self.skeleton, self._points, self._boxes, self._progress = skeleton, points, boxes, progress
        self._assignments: list[_Assignment] = []  # the last one that covers a pose and a class decides
        if columns := person_columns(skeleton):
            edges = tuple((columns[a], columns[b]) for a, b in _person_model().skeleton.edges)
            self.skeleton = replace(skeleton, edges=edges)  # so that it has the same limbs as the model
            self._assignments.append(self._assign_person_model(columns))
        rows = np.arange(len(points))
        self._ratios = self._log_ratios(rows, points)
        if len(points) >= MIN_POSES:
            if (self.probabilities[:, mistakes.NONE] < 0.5).mean() > _MAX_FAULTED:
                self._assignments, self._ratios[:] = [], np.nan
            if np.isnan(self._ratios).any():
                self._assignments = self._train_folds(sources) + self._assignments
                self._ratios = self._log_ratios(rows, points)
                del self.probabilities

    @property
    def has_model(self) -> bool:
        return bool(self._assignments)

    @cached_property
    def probabilities(self) -> NDArray[np.floating]:
        """(n, classes). A swap counts only as far as the pose also looks right once the swap is undone."""
        ratios = self._ratios.copy()
        rows, swaps = np.nonzero(ratios[:, 1 : mistakes.first_point(self.skeleton)] > _RECHECKED)
        swaps += 1
        undone = self._points[rows[:, None], mistakes.orders(self.skeleton)[swaps]]
        ratios[rows, swaps] -= self._log_ratios(rows, undone)[np.arange(len(rows)), swaps]
        ratios[rows, swaps] /= 2
        return np.exp(self._log_posterior(ratios, self._points))

    def log_probabilities(
        self, rows: NDArray[np.integer], points: NDArray[np.floating] | None = None
    ) -> NDArray[np.floating]:
        """(m, classes) for (m,) rows, with (m, K, 3) `points` in place of their own if given.

        Unlike `probabilities`, they treat all mistakes alike, so they can tell one from another.
        """
        if points is None:
            return self._log_posterior(self._ratios[rows], self._points[rows])
        return self._log_posterior(self._log_ratios(rows, points), points)

    def _log_posterior(self, ratios: np.ndarray, points: np.ndarray) -> np.ndarray:
        prior = mistakes.log_shares(points[..., 2] > 0, self.skeleton, _RATES)
        return log_softmax(np.where(np.isnan(ratios), -np.inf, ratios) + prior, axis=1)

    def _log_ratios(self, rows: np.ndarray, points: np.ndarray) -> np.ndarray:
        """(m, classes) for (m, K, 3) versions of the poses in (m,) rows. NaN where no model applies."""
        ratios = np.full((len(rows), len(mistakes.groups(self.skeleton))), np.nan, np.float32)
        ratios[:, mistakes.NONE] = 0
        for model, poses, columns, classes in self._assignments:
            covered = np.flatnonzero(poses[rows])
            for start in range(0, len(covered), _CHUNK):
                self._progress(start, len(covered))
                chunk = covered[start : start + _CHUNK]
                found = model.log_ratios(points[chunk][:, columns], self._boxes[rows[chunk]])
                ratios[chunk[:, None], classes] = found
        return ratios

    def _assign_person_model(self, columns: list[int]) -> _Assignment:
        model, swaps = _person_model(), [set(np.ravel(each)) for each in mistakes.swaps(self.skeleton)]
        classes = [mistakes.NONE, mistakes.BODY]
        for swap in mistakes.swaps(model.skeleton)[mistakes.FIRST_PAIR :]:
            classes.append(
                swaps.index({columns[index] for pair in swap for index in pair}, mistakes.FIRST_PAIR)
            )
        classes += [len(swaps) + column for column in columns]
        enough = (self._points[:, columns, 2] > 0).sum(axis=1) >= mistakes.MIN_POINTS
        return _Assignment(model, enough, columns, classes)

    def _train_folds(self, sources: Sequence[ImageSource]) -> list[_Assignment]:
        """Cross-validation: a model that was trained on a pose, or on the next frame, learns its mistake as right."""
        points, skeleton = self._points, self.skeleton
        folds, rounds, hidden = (2, 120, (192, 96)) if len(points) >= _LARGE else (4, 40, (96, 48))
        place = np.random.default_rng(0).permutation(len(points))
        fold = deal_folds([sources[row] for row in place.argsort()], _STRETCHES)[place] % folds
        columns, classes = list(range(len(skeleton.names))), list(range(len(mistakes.groups(skeleton))))
        trainings = [
            train_in_rounds(
                points[fold != index], self._boxes[fold != index], skeleton, hidden, rounds, _SHARES
            )
            for index in range(folds)
        ]
        for done in range(rounds):
            self._progress(done, rounds)
            models = list(parallel_map(next, trainings))
        return [_Assignment(model, fold == index, columns, classes) for index, model in enumerate(models)]


@cache
def _person_model() -> PoseAnomalyModel:
    return PoseAnomalyModel.load(PERSON_ANOMALY_MODEL)


def person_columns(skeleton: Skeleton) -> list[int]:
    """Where each of COCO's keypoints is in a skeleton; empty unless it has them all, paired in the same way."""
    person = _person_model().skeleton
    columns = [each for each in match_keypoints(person, skeleton) if each is not None]
    fits = len(columns) == len(person.names) and all(
        skeleton.mirror_order[columns[a]] == columns[b] for a, b in person.mirror_pairs
    )
    return columns if fits else []
