"""Trying an estimator on labelled objects, to learn from its cues which keypoints are there and which are right."""

from dataclasses import dataclass

import numpy as np

from poselets._utils.arrays import Table, sigmoid
from poselets.features.extractor import PhotoFeatures
from poselets.learning.mlp import MLP
from poselets.learning.mlp_training import Hyperparameters, fit_mlp
from poselets.models.pose.estimator import PosePrompt
from poselets.models.pose.mixture import MixturePoseEstimator
from poselets.models.pose.prior import as_complex, as_pairs

_HYPERPARAMETERS = Hyperparameters((128,), epochs=80, learning_rate=0.005, weight_decay=0.3)
_LOST = 6  # of the repeated trials, one in so many starts far from the object


@dataclass(frozen=True)
class Trials(Table):
    truth: np.ndarray  # (n, K, 3)
    places: np.ndarray  # (n, K, 2)
    presence_cues: np.ndarray  # (n, K, CUES)
    confidence_cues: np.ndarray  # (n, K, C)
    lost: np.ndarray  # (n,) whether it was prompted where the object is not

    @property
    def open_truth(self) -> np.ndarray:
        """Without the points that the prompt had placed."""
        return self.truth * (self.presence_cues[..., :1] == 0)


def try_out(
    estimator: MixturePoseEstimator,
    features: PhotoFeatures,
    objects: list[tuple[np.ndarray, np.ndarray | None]],
    repeats: int,
    random: np.random.Generator,
) -> Trials:
    """On the (K, 3) labels and votes of a photo's objects. Repeats start from disturbed labels, as tracking does."""
    rows = []
    for truth, votes in objects:
        for repeat in range(repeats):
            lost = repeat % _LOST == _LOST - 1 and not estimator.poses.view
            start = _disturbed(truth, lost, random) if repeat else votes
            prompt = PosePrompt(0 * truth, votes=start) if lost else _random_prompt(truth, start, random)
            fit = estimator.locate(features, prompt)
            # It may have found another object there, and been right about that.
            if not (lost and fit.evidence > 1):
                rows.append((truth, fit.places, fit.presence_cues, fit.confidence_cues, lost))
    return Trials(*map(np.array, zip(*rows, strict=True)))


def _disturbed(truth: np.ndarray, far: bool, random: np.random.Generator) -> np.ndarray:
    """Votes whose presence tells nothing."""
    present, places = truth[:, 2] > 0, as_complex(truth)
    middle, size = places[present].mean(), places[present].std()
    factor = np.exp(complex(*random.normal(0, (0.1, 0.15))))
    shift = 4 * np.exp(2j * np.pi * random.random()) if far else complex(*random.normal(0, 0.15, 2))
    noise = as_complex(random.normal(0, 0.15, (len(places), 2)))
    places = middle + factor * (places - middle) * present + size * (shift + noise)
    return np.column_stack([as_pairs(places), random.random(len(places)) ** 0.3])


def _random_prompt(truth: np.ndarray, votes: np.ndarray | None, random: np.random.Generator) -> PosePrompt:
    """What might be known of an object part of the way through labelling it."""
    clicks = random.integers(2, 7) if votes is None else random.choice([0, 0, 0, 1, 2, 4, 6])
    placed = np.zeros_like(truth)
    chosen = random.permutation(np.flatnonzero(truth[:, 2]))
    chosen = chosen[: min(clicks, max(len(chosen) // 2, 2))]
    placed[chosen] = truth[chosen]
    prompt = PosePrompt(placed, votes=votes)
    return prompt if prompt.is_sufficient else PosePrompt(truth)


def fit_presence(trials: Trials, mirror_order: list[int]) -> MLP:
    """The first cue is what the user has said."""
    cues, present = (
        np.concatenate([each, each[:, mirror_order]])
        for each in (trials.presence_cues, trials.truth[..., 2] > 0)
    )
    random = np.random.default_rng(0)

    def retold(rows: np.ndarray) -> np.ndarray:
        """Each time, the user has said of other keypoints whether they are there."""
        given = cues[rows].astype(np.float32)
        told = random.random(given.shape[:2]) < 0.5 * random.random((len(rows), 1)) ** 2
        given[told, 0] = np.where(present[rows], 2, -2)[told]
        given[given[..., 0] != 0, 1] = 0  # the maps are not asked about those
        return given.reshape(len(rows), -1)

    def gradient(rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return sigmoid(outputs) - present[rows]

    return fit_mlp(retold, np.arange(len(cues)), gradient, _HYPERPARAMETERS, present.shape[1])
