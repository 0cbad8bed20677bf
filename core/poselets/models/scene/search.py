"""Finding the most likely scene (section 3.3): add objects, move them and their parts, and remove the weak ones.

As in the paper's equation 6, the search raises the likelihood of the detections. Of the prior, it uses the layout of
an object's parts and the limit on overlap. It does not use the prior over the number of objects or their positions.
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord
from poselets._utils.kernels import kernel
from poselets.models.scene.cascades import RawDetections
from poselets.models.scene.layout import Scene
from poselets.models.scene.likelihood import (
    Likelihood,
    LikelihoodArrays,
    element_gain,
    mahalanobis,
    object_gain,
)
from poselets.models.scene.model import SceneModel
from poselets.models.scene.prior import overlaps_any

_BLOCK = (2, 3, 3)  # levels, rows and columns: one detection is drawn from each such block of the grid
# Of the neighbourhood search, in sizes of the object; twice that in log size.
_STRIDES = 0.06, 0.03, 0.015, 0.0075
_SWEEPS = 4  # at each stride, at most
_PRIOR_WEIGHT = 3.0  # neighbouring detections are far from independent, so they would drown the prior


class Step(NamedTuple):
    """One change to the scene."""

    kind: Literal["add", "move", "remove"]
    number: int  # of the object, counted as they were added
    pose: NDArray[np.floating]  # (E, 3) its elements afterwards; before, if it is removed
    change: float  # in the log likelihood
    source: int = -1  # the detection that an added object was proposed from


@dataclass(frozen=True)
class Search(ArrayRecord):
    scene: Scene  # the outcome, surest object first
    gains: NDArray[np.floating]  # (n,) what each object adds to the log likelihood of the others
    steps: tuple[Step, ...]
    proposals: int  # how many objects were tried

    @property
    def cumulative_gain(self) -> NDArray[np.floating]:
        """The gain of the scene after 0, 1, 2... steps."""
        return np.cumsum([0, *(step.change for step in self.steps)])

    def scene_after(self, steps: int) -> Scene:
        poses: dict[int, np.ndarray] = {}
        for step in self.steps[:steps]:
            poses[step.number] = step.pose
            if step.kind == "remove":
                del poses[step.number]
        pose = np.array(list(poses.values())).reshape(-1, *self.scene.pose.shape[1:])
        return Scene(pose, np.ones(pose.shape[:2], bool))


def search(model: SceneModel, found: RawDetections, likelihood: Likelihood, seed: int = 0) -> Search:
    candidates, sources = propose(model, found, np.random.default_rng(seed))
    scene, steps = _add_objects(model, candidates, sources, likelihood)
    kept = np.ones(len(scene), bool)

    def apart(number: int) -> tuple[Scene, Scene]:
        return scene[number : number + 1], scene[kept & (np.arange(len(scene)) != number)]

    for number in range(len(scene)):
        one, others = apart(number)
        before, moved = likelihood.gain(one, others), refine_object(model, likelihood, one, others)
        scene.pose[number] = moved.pose[0]
        steps.append(Step("move", number, moved.pose[0], likelihood.gain(moved, others) - before))
    for number in reversed(range(len(scene))):
        if (gain := likelihood.gain(*apart(number))) <= model.acceptance.margin(scene.pose[number, 0, 2]):
            kept[number] = False
            steps.append(Step("remove", number, scene.pose[number], -gain))
    gains = likelihood.shares(scene[kept]).sum(axis=1)
    order = np.argsort(-model.acceptance.log_odds(gains, scene.pose[kept, 0, 2]), kind="stable")
    return Search(scene[kept][order], gains[order], tuple(steps), len(candidates))


def propose(
    model: SceneModel, found: RawDetections, rng: np.random.Generator
) -> tuple[Scene, NDArray[np.integer]]:
    """Whole objects estimated from detections drawn at random, and the detection behind each.

    A detection that may be either of two twins, such as an eye, proposes an object for each.
    """
    shuffled = rng.permutation(np.flatnonzero(model.responses.peak[found.detector]))
    blocks = np.column_stack([found.detector, found.place // _BLOCK])[shuffled]
    keys = np.ravel_multi_index(tuple(blocks.T), blocks.max(axis=0, initial=0) + 1)
    drawn = shuffled[np.unique(keys, return_index=True)[1]]
    rows, elements = np.nonzero(found.detector[drawn, None] == model.layout.detector_of)
    sources = drawn[rows]
    element_poses = _origin(found.pose[sources], model.responses.mean[found.detector[sources]])
    whole = _origin(element_poses, np.vstack([np.zeros(3), model.prior.part_means])[elements])
    return model.prior.typical(whole), sources


def refine_object(model: SceneModel, likelihood: Likelihood, one: Scene, others: Scene) -> Scene:
    """A scene of one object after a neighbourhood search on it and on each of its parts."""
    pose, present = likelihood.among(one, others, slack=2 * one.pose[0, 0, 2])
    parts = model.prior.part_means, _PRIOR_WEIGHT * model.part_precisions
    _hill_climb(likelihood.arrays, pose, present, parts, model.layout.aspect)
    return Scene(pose[-1:], one.present)


def _add_objects(
    model: SceneModel, candidates: Scene, sources: np.ndarray, likelihood: Likelihood
) -> tuple[Scene, list[Step]]:
    """Try the candidates, the most promising first, and keep each one that has room and raises the likelihood."""
    alone = likelihood.alone(candidates)
    promising = np.argsort(-alone, kind="stable")[: (alone > 0).sum()]
    scene, steps = candidates[promising], list[Step]()  # the chosen ones are gathered at its start
    whole = scene.pose[:, 0].copy()
    for rank, source in enumerate(sources[promising].tolist()):
        count = len(steps)
        if overlaps_any(whole[rank], whole[:count], model.layout.aspect):
            continue
        if (gain := likelihood.gain(scene[rank : rank + 1], scene[:count])) > 0:
            scene.pose[count], whole[count] = scene.pose[rank], whole[rank]
            steps.append(Step("add", count, scene.pose[count].copy(), gain, source))
    return scene[: len(steps)], steps


def _origin(pose: np.ndarray, relative: np.ndarray) -> np.ndarray:
    """The (n, 3) poses to which others have those relative poses."""
    size = pose[:, 2:] / np.exp(relative[:, 2:])
    return np.column_stack([pose[:, :2] - relative[:, :2] * size, size])


@kernel
def _hill_climb(
    arrays: LikelihoodArrays, pose: np.ndarray, present: np.ndarray, parts: tuple, aspect: float
) -> None:
    """Move the last object, all of it or one element at a time, while its likelihood and its parts' prior rise."""
    own, neighbours = pose[-1], pose[:-1, 0].copy()
    for stride in _STRIDES:
        for _ in range(_SWEEPS):
            moved = False
            for element in range(-1, len(own)):  # -1 is all of them together
                if element >= 0 and not present[-1, element]:
                    continue
                best = _objective(arrays, pose, present, parts, element)
                for axis in range(3):
                    for sign in -1, 1:
                        before = own.copy()
                        _perturb(own, element, axis, sign * stride)
                        value = _objective(arrays, pose, present, parts, element)
                        if value > best and (element > 0 or not overlaps_any(own[0], neighbours, aspect)):
                            best, moved = value, True
                            break
                        pose[-1] = before
            if not moved:
                break


@kernel
def _perturb(own: np.ndarray, element: int, axis: int, stride: float) -> None:
    first, last = (0, len(own)) if element < 0 else (element, element + 1)
    x, y, size, factor = own[first, 0], own[first, 1], own[0, 2], np.exp(2 * stride)
    for e in range(first, last):
        if axis < 2:
            own[e, axis] += stride * size
        else:
            own[e, 0], own[e, 1] = x + (own[e, 0] - x) * factor, y + (own[e, 1] - y) * factor
            own[e, 2] *= factor


@kernel
def _objective(
    arrays: LikelihoodArrays, pose: np.ndarray, present: np.ndarray, parts: tuple, element: int
) -> float:
    """The terms of the log likelihood, and of the parts' log prior, that moving this element changes."""
    if element < 0:
        return object_gain(arrays, pose, present).sum()
    own, value = pose[-1], element_gain(arrays, pose, present, element)
    for e in range(1, len(own)):
        if present[-1, e] and (element == 0 or element == e):
            x, y = (own[e, 0] - own[0, 0]) / own[0, 2], (own[e, 1] - own[0, 1]) / own[0, 2]
            value -= mahalanobis(parts[0][e - 1], parts[1][e - 1], x, y, np.log(own[e, 2] / own[0, 2])) / 2
    return value
