"""Keypoints that are swapped, displaced or far outside their box."""

from collections.abc import Iterator
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from poselets._utils.progress import Progress
from poselets._utils.resources import PERSON_MODEL
from poselets.checks import mistakes
from poselets.checks.findings import Finding, FindingKind
from poselets.checks.objects import CategoryObjects
from poselets.checks.pose_scoring import PoseScorer, person_columns
from poselets.labels import Visibility
from poselets.models.pose.estimator import PosePrompt
from poselets.models.pose.mixture import guess_pose
from poselets.models.pose.prior import PosePrior, as_complex
from poselets.models.pose.training.prior import fit_prior, usable
from poselets.models.poselet.model_file import load_model

# Object sizes outside its box at which a point is as likely wrong as not. A box holds only what is visible.
_FAR_VISIBLE, _FAR_OCCLUDED = 0.2, 1.5
_LIKELY = 0.5
_PRIOR_POSES = 1500
_CANDIDATES = 3  # mistakes that are compared for a pose
_CLEAR = 0.75  # the share of the weight that a fix needs among them, to be offered
_TIE = 0.1  # log probabilities this close count as equal


class _Diagnosis(NamedTuple):
    mistake: int  # its class
    fixed: np.ndarray  # (K, 3) the pose after its fix
    fixable: bool


class KeypointCheck:
    """Scores every pose when it is made."""

    def __init__(self, objects: CategoryObjects, progress: Progress) -> None:
        self._objects, self._progress = objects, progress
        points, placed = objects.points, objects.placed
        corners = objects.boxes[:, None]
        gaps = np.maximum(corners[..., :2] - points[..., :2], points[..., :2] - corners[..., 2:]).clip(min=0)
        self._beyond = np.linalg.norm(gaps, axis=2) * placed  # (n, K) pixels outside the box
        far = np.where(points[..., 2] == Visibility.OCCLUDED, _FAR_OCCLUDED, _FAR_VISIBLE)
        odds = (self._beyond / (far * objects.sizes[:, None])) ** 4
        self._outside = odds / (1 + odds)  # (n, K) the chance that this is a mistake

        # A box that several points contradict is no evidence against them.
        frames, wrong = objects.boxes.copy(), (self._outside >= _LIKELY).sum(axis=1) > 1
        frames[wrong] = mistakes.extent(as_complex(points[wrong]), placed[wrong])
        enough = placed.sum(axis=1) >= np.clip(placed.shape[1], 3, mistakes.MIN_POINTS)
        self._rows = rows = np.flatnonzero(enough & usable(points))  # those that are scored
        sources = [objects.sources[row] for row in rows]
        self._scorer = PoseScorer(points[rows], frames[rows], sources, objects.category.skeleton, progress)
        self.scored = len(rows) > 0 and self._scorer.has_model  # False if there are too few poses
        self._skeleton = self._scorer.skeleton
        chances = np.zeros((len(points), len(mistakes.groups(self._skeleton))))
        chances[rows] = self._scorer.probabilities

        # A displaced point that is also outside the box is one mistake, and not the box's.
        blamed = (chances[:, mistakes.first_point(self._skeleton) :] >= _LIKELY) & ~wrong[:, None]
        self._scores = np.maximum(chances[:, 1:].sum(axis=1), (self._outside * blamed).max(axis=1))
        self._outside[blamed] = 0

    def findings(self, min_score: float) -> Iterator[Finding]:
        scores, outside = self._scores[self._rows], self._outside.max(axis=1)
        suspects = np.flatnonzero((scores >= min_score) & (scores > 0))
        yield from map(self._of_pose, self._rows[suspects].tolist(), self._diagnose(suspects))
        yield from map(self._of_box, np.flatnonzero((outside >= min_score) & (outside > 0)).tolist())

    def _diagnose(self, suspects: np.ndarray) -> Iterator[_Diagnosis]:
        """Try the fixes of the likeliest mistakes on each of (m,) scored poses.

        A mistake is weighed by its own probability times the probability that the pose is right after its fix.
        That fix is offered only if it clearly wins, and neither another fix nor none leaves the pose likelier.
        """
        before = self._scorer.log_probabilities(suspects)
        classes = 1 + np.argsort(-before[:, 1:], axis=1)[:, :_CANDIDATES]
        weights = np.take_along_axis(before, classes, axis=1)
        rows, start = self._rows[suspects], mistakes.first_point(self._skeleton)
        moves = classes >= start
        tried = np.isfinite(weights)
        tried[:, 1:] &= ~moves[:, 1:]  # placing a point is slow, so only the likeliest mistake gets that
        fixed = self._objects.points[rows[:, None, None], mistakes.orders(self._skeleton)[classes]]
        for pose, rank in np.argwhere(moves & tried).tolist():
            self._progress(pose, len(suspects))
            index = int(classes[pose, rank] - start)
            fixed[pose, rank, index, :2] = self._expected(rows[pose], index)
        after = np.full(weights.shape, -np.inf)
        after[tried] = self._scorer.log_probabilities(suspects[tried.nonzero()[0]], fixed[tried])[
            :, mistakes.NONE
        ]
        after = np.where(tried, after, after[:, :1])
        for pose, shares in enumerate(softmax(weights + after, axis=1)):
            best = shares.argmax()
            to_beat = max(after[pose].max() - _TIE, before[pose, mistakes.NONE])
            fixable = shares[best] >= _CLEAR and after[pose, best] > to_beat
            yield _Diagnosis(int(classes[pose, best]), fixed[pose, best], bool(fixable))

    def _of_pose(self, row: int, diagnosis: _Diagnosis) -> Finding:
        objects, (mistake, fixed, fixable) = self._objects, diagnosis
        placed, name = objects.placed[row], objects.name
        finding = partial(objects.finding, row, score=min(self._scores[row], 1), fixable=fixable)
        if (index := mistake - mistakes.first_point(self._skeleton)) >= 0:
            gap = np.hypot(*(objects.points[row] - fixed)[index, :2])
            message = f"The {name(index)} is {gap:.0f} px from where the rest of the pose puts it"
            message += ", and outside the box." if self._beyond[row, index] >= 1 else "."
            place = tuple(fixed[index, :2].tolist())
            return finding(FindingKind.DISPLACED, message=message, keypoints=(index,), place=place)
        swapped = mistakes.swaps(self._skeleton)[mistake]
        pairs = [(a, b) if placed[a] else (b, a) for a, b in reversed(swapped) if placed[a] or placed[b]]
        if len(pairs) == 1:
            [(here, other)] = pairs
            if placed[other]:
                message = f"The {name(here)} and the {name(other)} seem to be swapped."
            else:
                message = f"The {name(here)} seems to be the {name(other)}."
            return finding(FindingKind.PAIR_SWAPPED, message=message, keypoints=(here, other))
        if mistake == mistakes.BODY:
            message = f"Left and right seem to be swapped all over this {objects.category.name}."
            return finding(FindingKind.BODY_SWAPPED, message=message)
        *first, last = (name(here) for here, _ in pairs)
        message = f"The {', '.join(first)} and {last} seem to be swapped with the other side."
        return finding(FindingKind.LIMB_SWAPPED, message=message, keypoints=sum(pairs, ()))

    def _of_box(self, row: int) -> Finding:
        objects, outside = self._objects, self._outside[row]
        worst = int(outside.argmax())
        strays = np.flatnonzero(outside > min(outside[worst] / 2, 0.01)).tolist()
        message = f"The {objects.name(worst)} is {self._beyond[row, worst]:.0f} px outside the box"
        message += f"; {len(strays)} keypoints are outside it." if len(strays) > 1 else "."
        keypoints = (worst, *(each for each in strays if each != worst))
        return objects.finding(row, FindingKind.OUTSIDE_BOX, outside[worst], message, keypoints=keypoints)

    def _expected(self, row: int, index: int) -> tuple[float, float]:
        """Where the rest of a pose puts one keypoint, within the photo."""
        others, photo = self._objects.points[row].copy(), self._objects.photos[row]
        others[index] = 0
        columns = self._person_columns
        if index in columns and (others[columns, 2] > 0).sum() >= 2:
            place = guess_pose(_person_prior(), PosePrompt(others[columns]))[columns.index(index), :2]
        else:
            place = guess_pose(self._own_prior, PosePrompt(others))[index, :2]
        x, y = place.clip(0, (photo.width or np.inf, photo.height or np.inf)).round(1).tolist()
        return x, y

    @cached_property
    def _person_columns(self) -> list[int]:
        return person_columns(self._skeleton)

    @cached_property
    def _own_prior(self) -> PosePrior:
        """From a sample of the poses that look right."""
        points = self._objects.points
        rows = np.flatnonzero(usable(points) & (self._scores < _LIKELY))
        rows = rows if len(rows) else np.flatnonzero(usable(points))
        return fit_prior(points[np.random.default_rng(0).permutation(rows)[:_PRIOR_POSES]], self._skeleton)


@cache
def _person_prior() -> PosePrior:
    return load_model(PERSON_MODEL).pose_estimator.prior
