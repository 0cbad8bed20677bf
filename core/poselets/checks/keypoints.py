"""Keypoints that are swapped, displaced or far outside their box."""

from collections.abc import Iterator
from functools import cache, cached_property

import numpy as np

from poselets.checks import mistakes
from poselets.checks.findings import Finding, Kind
from poselets.checks.objects import Objects
from poselets.checks.suspicion import person_columns, suspect
from poselets.detection.model_file import load_model
from poselets.detection.pose_prior import PosePrior, as_complex
from poselets.detection.poser import Clues, guess
from poselets.labels import Visibility
from poselets.progress import Progress
from poselets.shipped import PERSON_MODEL
from poselets.training.pose_prior import fit_prior, usable

# Object sizes outside its box at which a point is as likely wrong as not. A box holds only what is visible.
_FAR_VISIBLE, _FAR_OCCLUDED = 0.2, 1.5
_LIKELY = 0.5
_PRIOR_POSES = 1500


class KeypointCheck:
    """Judges every pose when it is made."""

    def __init__(self, objects: Objects, progress: Progress) -> None:
        self._objects, self._skeleton = objects, objects.category.skeleton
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
        rows = np.flatnonzero(enough & usable(points))
        judged = suspect(points[rows], frames[rows], self._skeleton, progress) if len(rows) else None
        self.judged = judged is not None  # False if there are too few poses to tell right from wrong
        self._chances = np.zeros((len(points), len(mistakes.groups(self._skeleton))))
        self._chances[rows] = 0 if judged is None else judged

        # A point outside the box that the critic blames too is one mistake, and not the box's.
        blamed = (self._chances[:, mistakes.first_point(self._skeleton) :] >= _LIKELY) & ~wrong[:, None]
        self._scores = np.maximum(self._chances[:, 1:].sum(axis=1), (self._outside * blamed).max(axis=1))
        self._outside[blamed] = 0

    def findings(self, min_score: float) -> Iterator[Finding]:
        yield from map(
            self._of_pose, np.flatnonzero((self._scores >= min_score) & (self._scores > 0)).tolist()
        )
        outside = self._outside.max(axis=1)
        yield from map(self._of_box, np.flatnonzero((outside >= min_score) & (outside > 0)).tolist())

    def _of_pose(self, row: int) -> Finding:
        objects, score = self._objects, min(self._scores[row], 1)
        mistake = 1 + int(self._chances[row, 1:].argmax())
        pairs = [
            index for index, pair in enumerate(self._skeleton.mirror_pairs) if objects.placed[row, pair].any()
        ]
        if mistake == mistakes.BODY and len(pairs) == 1:
            mistake = mistakes.FIRST_PAIR + pairs[0]
        if mistake == mistakes.BODY:
            message = f"Left and right seem to be swapped all over this {objects.category.name}."
            return objects.finding(row, Kind.BODY_SWAPPED, score, message)
        if (index := mistake - mistakes.first_point(self._skeleton)) < 0:
            pair = self._skeleton.mirror_pairs[mistake - mistakes.FIRST_PAIR]
            here, other = pair if objects.placed[row, pair[0]] else pair[::-1]
            if objects.placed[row, other]:
                message = f"The {objects.name(here)} and the {objects.name(other)} seem to be swapped."
            else:
                message = f"The {objects.name(here)} seems to be the {objects.name(other)}."
            return objects.finding(row, Kind.PAIR_SWAPPED, score, message, keypoints=(here, other))
        place = self._expected(row, index)
        gap = np.hypot(*(objects.points[row, index, :2] - place))
        message = f"The {objects.name(index)} is {gap:.0f} px from where the rest of the pose puts it"
        message += ", and outside the box." if self._beyond[row, index] >= 1 else "."
        return objects.finding(row, Kind.DISPLACED, score, message, keypoints=(index,), place=place)

    def _of_box(self, row: int) -> Finding:
        objects, outside = self._objects, self._outside[row]
        worst = int(outside.argmax())
        strays = np.flatnonzero(outside > min(outside[worst] / 2, 0.01)).tolist()
        message = f"The {objects.name(worst)} is {self._beyond[row, worst]:.0f} px outside the box"
        message += f"; {len(strays)} keypoints are outside it." if len(strays) > 1 else "."
        keypoints = (worst, *(each for each in strays if each != worst))
        return objects.finding(row, Kind.OUTSIDE_BOX, outside[worst], message, keypoints=keypoints)

    def _expected(self, row: int, index: int) -> tuple[float, float]:
        """Where the rest of a pose puts one keypoint, within the photo."""
        others, photo = self._objects.points[row].copy(), self._objects.photos[row]
        others[index] = 0
        columns = self._person_columns
        if index in columns and (others[columns, 2] > 0).sum() >= 2 and (prior := _person_prior()):
            place = guess(prior, Clues(others[columns]))[columns.index(index), :2]
        else:
            place = guess(self._own_prior, Clues(others))[index, :2]
        x, y = place.clip(0, (photo.width or np.inf, photo.height or np.inf)).round(1).tolist()
        return x, y

    @cached_property
    def _person_columns(self) -> list[int]:
        return person_columns(self._skeleton) or []

    @cached_property
    def _own_prior(self) -> PosePrior:
        """From a sample of the poses that look right."""
        points = self._objects.points
        rows = np.flatnonzero(usable(points) & (self._scores < _LIKELY))
        rows = rows if len(rows) else np.flatnonzero(usable(points))
        return fit_prior(points[np.random.default_rng(0).permutation(rows)[:_PRIOR_POSES]], self._skeleton)


@cache
def _person_prior() -> PosePrior | None:
    poses = load_model(PERSON_MODEL).poses
    return poses.prior if poses else None
