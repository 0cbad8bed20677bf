"""How likely each pose of a set is to show each mistake, by the critics that suit its skeleton."""

import re
from functools import cache

import numpy as np
from scipy.special import softmax

from poselets.checks import mistakes
from poselets.checks.critic import Critic, improving_critics
from poselets.labels import Skeleton
from poselets.parallel import parallel_map
from poselets.progress import Progress
from poselets.shipped import RESOURCES

PERSON_CRITIC = RESOURCES / "critics" / "person.npz"
MIN_POSES = 20  # to learn a critic from
_RATES = np.array([0.95, 0.01, 0.015, 0.025])  # expected in real labels, as in `mistakes.SHARES`
_FOREIGN = 0.35  # if the person critic faults more of a set, that is not of people as it knows them
_LARGE = 1000  # poses
_CHUNK = 2048


def suspect(
    points: np.ndarray, boxes: np.ndarray, skeleton: Skeleton, progress: Progress
) -> np.ndarray | None:
    """(n, classes) probabilities for (n, K, 3) poses in (n, 4) boxes; None if there are too few to tell."""
    evidence = _by_person_critic(points, boxes, skeleton, progress)
    can_learn = len(points) >= MIN_POSES
    if evidence is not None and can_learn:
        faulted = _probabilities(evidence, points, skeleton)[:, mistakes.NONE] < 0.5
        evidence = None if faulted.mean() > _FOREIGN else evidence
    if can_learn and (evidence is None or np.isnan(evidence).any()):
        own = _by_own_critics(points, boxes, skeleton, progress)
        evidence = own if evidence is None else np.where(np.isnan(evidence), own, evidence)
    return None if evidence is None else _probabilities(evidence, points, skeleton)


def person_columns(skeleton: Skeleton) -> list[int] | None:
    """Where each of COCO's keypoints is in a skeleton, under names such as L_Hip or hipLeft; None if one is not."""
    person = _person_critic().skeleton
    wanted, given = _parts(person), _parts(skeleton)
    if not set(wanted) <= set(given):
        return None
    columns = [given.index(part) for part in wanted]
    paired_alike = all((columns[a], columns[b]) in skeleton.mirror_pairs for a, b in person.mirror_pairs)
    return columns if paired_alike else None


def _probabilities(evidence: np.ndarray, points: np.ndarray, skeleton: Skeleton) -> np.ndarray:
    prior = mistakes.log_shares(points[..., 2] > 0, skeleton, _RATES)
    return softmax(np.where(np.isnan(evidence), -np.inf, evidence) + prior, axis=1)


def _by_person_critic(
    points: np.ndarray, boxes: np.ndarray, skeleton: Skeleton, progress: Progress
) -> np.ndarray | None:
    """The evidence of the shipped critic, with NaN for what it cannot judge; None for other skeletons."""
    if (columns := person_columns(skeleton)) is None:
        return None
    critic = _person_critic()
    pairs = [skeleton.mirror_pairs.index((columns[a], columns[b])) for a, b in critic.skeleton.mirror_pairs]
    classes = np.r_[
        mistakes.NONE,
        mistakes.BODY,
        np.add(pairs, mistakes.FIRST_PAIR),
        np.add(columns, mistakes.first_point(skeleton)),
    ]
    known = points[:, columns]
    rows = np.flatnonzero((known[..., 2] > 0).sum(axis=1) >= mistakes.MIN_POINTS)
    evidence = np.full((len(points), len(mistakes.groups(skeleton))), np.nan, np.float32)
    evidence[:, mistakes.NONE] = 0
    evidence[np.ix_(rows, classes)] = _judge(critic, known[rows], boxes[rows], progress)
    return evidence


def _by_own_critics(
    points: np.ndarray, boxes: np.ndarray, skeleton: Skeleton, progress: Progress
) -> np.ndarray:
    """Each pose is judged by a critic that has not seen it, which would else have learnt its mistake as right."""
    folds, rounds, units = (2, 120, (192, 96)) if len(points) >= _LARGE else (4, 40, (96, 48))
    fold = np.random.default_rng(0).permutation(len(points)) % folds
    learners = [
        improving_critics(points[fold != index], boxes[fold != index], skeleton, units)
        for index in range(folds)
    ]
    for done in range(rounds):
        progress(done, rounds)
        critics = list(parallel_map(next, learners))
    evidence = np.zeros((len(points), len(mistakes.groups(skeleton))), np.float32)
    for index, critic in enumerate(critics):
        judged = fold == index
        evidence[judged] = _judge(critic, points[judged], boxes[judged], lambda *_: progress(rounds, rounds))
    return evidence


def _judge(critic: Critic, points: np.ndarray, boxes: np.ndarray, progress: Progress) -> np.ndarray:
    evidence = np.zeros((len(points), len(mistakes.groups(critic.skeleton))), np.float32)
    for start in range(0, len(points), _CHUNK):
        progress(start, len(points))
        rows = slice(start, start + _CHUNK)
        evidence[rows] = critic.evidence(points[rows], boxes[rows])
    return evidence


@cache
def _person_critic() -> Critic:
    return Critic.load(PERSON_CRITIC)


def _parts(skeleton: Skeleton) -> list[tuple[str, str]]:
    """Each keypoint's name without its side, and that side."""
    sides = {
        index: side
        for pair in skeleton.mirror_pairs
        for index, side in zip(pair, ("left", "right"), strict=True)
    }
    parts = []
    for index, name in enumerate(skeleton.names):
        letters = re.sub(r"[\W_]", "", name.lower())
        if side := sides.get(index, ""):
            letters = letters.replace(side, "") if side in letters else _without_initial(letters, side[0])
        parts.append((letters, side))
    return parts


def _without_initial(letters: str, initial: str) -> str:
    return letters.removeprefix(initial) if letters.startswith(initial) else letters.removesuffix(initial)
