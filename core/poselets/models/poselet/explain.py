"""Questions about a trace, answered for viewers. Detection itself needs none of them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets.features.pyramid import PADDING
from poselets.features.scan import FilterBank
from poselets.labels import boxes
from poselets.labels.torsos import torso_corners, torsos_between
from poselets.models.poselet.activations import Activations
from poselets.models.poselet.clustering import DROPPED, Clusters
from poselets.models.poselet.descriptions import GRID, group_sizes, surround
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.model import PoseletModel
from poselets.models.poselet.torsos import Merges
from poselets.models.poselet.trace import Trace
from poselets.models.poselet.verification import MOVE_UNIT
from poselets.models.segmentation.model import MASK_CELL, MASK_MARGIN

JOINS, STARTS, DROPS = range(3)
_SAME_OBJECT = 0.5  # IoU


@dataclass(frozen=True)
class ClusteringSteps:
    """What became of each activation, in the order in which clustering took them."""

    outcome: NDArray[np.integer]  # (n,) JOINS, STARTS or DROPS
    nearest: NDArray[np.integer]  # (n,) the closest cluster at that moment; -1 for the first activation
    distance: NDArray[np.floating]  # (n,) to that cluster; inf for the first
    step: NDArray[np.integer]  # (n,) by activation: when its turn came


@dataclass(frozen=True)
class Attribution:
    """Verification's 5 outputs split among its inputs: the log-odds, then each side's move in pixels."""

    # (5,) for each group of the description, "base" and any "corrections"; they sum to the outputs
    groups: dict[str, NDArray[np.floating]]
    poselets: NDArray[np.floating]  # (5, N) the group "poselets", for those in use
    appearance: NDArray[np.floating]  # (5, rows, columns) the group "appearance"
    grid: NDArray[np.floating]  # (rows, columns, 4) where those cells lie in the photo


def clustering_steps(clusters: Clusters) -> ClusteringSteps:
    order, linkage = clusters.order, np.pad(clusters.linkage, ((0, 0), (1, 0)), constant_values=np.inf)
    nearest, chosen = linkage.argmin(axis=1)[order] - 1, clusters.assignment[order]
    outcome = np.select([chosen == DROPPED, chosen == nearest], [DROPS, JOINS], STARTS)
    return ClusteringSteps(outcome, nearest, linkage[order, nearest + 1], np.argsort(order))


def members(trace: Trace, hypothesis: int) -> NDArray[np.integer]:
    """The activations of a hypothesis, strongest first."""
    order = trace.clusters.order
    return order[trace.merges.assignment[order] == hypothesis]


def scorers(trace: Trace, hypothesis: int) -> NDArray[np.integer]:
    """The strongest member of each poselet, which is the one that the score counts; greatest share first."""
    group = members(trace, hypothesis)
    poselets, first = np.unique(trace.activations.poselet[group], return_index=True)
    return group[first[np.argsort(-trace.scoring.contributions[hypothesis, poselets], kind="stable")]]


def attribution(trace: Trace, hypothesis: int) -> Attribution:
    """Exact, since an MLP is linear while the same units are active. The trace must be verified."""
    assert trace.verifier and trace.verification
    inputs, box = trace.verification.inputs[hypothesis], trace.bounds.boxes[hypothesis]
    stacks = (trace.verifier.score_head, trace.verifier.box_regressor)
    unit = np.append(1, MOVE_UNIT * np.tile(boxes.sizes(box), 2))
    outputs = unit * np.concatenate([each(inputs[:, None]).mean(axis=0)[:, 0] for each in stacks])
    terms = unit[:, None] * inputs * np.concatenate([each.jacobian(inputs).mean(axis=0) for each in stacks])
    sizes = group_sizes(trace.verifier.poselets, trace.levels[0].features.shape[2])
    parts = dict(zip(sizes, np.split(terms, np.cumsum(list(sizes.values()))[:-1], axis=1), strict=True))
    region = surround(box)
    cell = boxes.sizes(region) / GRID[::-1]
    groups = {"base": outputs - terms.sum(axis=1)} | {name: part.sum(axis=1) for name, part in parts.items()}
    if trace.verifier.adaptations:
        groups["corrections"] = unit * trace.verification.learned[hypothesis]
    return Attribution(
        groups,
        parts["poselets"].reshape(len(terms), 2, -1).sum(axis=1)[:, : len(trace.layers.context)],
        parts["appearance"].reshape(len(terms), *GRID, -1).sum(axis=-1),
        boxes.around(region[:2] + cell * (np.indices(GRID[::-1]).T + 0.5), cell),
    )


def torsos_after(merges: Merges, steps: int) -> tuple[np.ndarray, np.ndarray]:
    """The (C, 4) torsos after that many merges, and the (C,) cluster that each cluster is part of by then."""
    ends = torso_corners(merges.cluster_torsos).reshape(-1, 2, 2, 2).mean(axis=2).reshape(-1, 4)
    sums, mass, owner = ends * merges.cluster_mass, merges.cluster_mass.copy(), np.arange(len(ends))
    for stays, joins in merges.steps[:steps].tolist():
        sums[stays] += sums[joins]
        mass[stays] += mass[joins]
        owner[owner == joins] = stays
    return torsos_between(sums / mass), owner


def nearest_activation(activations: Activations, poselet: int, window: NDArray[np.floating]) -> int | None:
    """That poselet's activation whose corners are closest to a (4,) window's."""
    its = np.flatnonzero(activations.poselet == poselet)
    return int(its[abs(activations.window[its] - window).sum(axis=1).argmin()]) if len(its) else None


def activation_on(activations: Activations, box: NDArray[np.floating]) -> int | None:
    """The activation of highest q that predicts the object in a (4,) box, or else the one that comes closest."""
    return _best_match(activations.bounds, activations.q, box)


def hypothesis_on(trace: Trace, box: NDArray[np.floating]) -> int | None:
    """The hypothesis that has this very (4,) box; or the best that matches it; or the one that comes closest."""
    same = np.flatnonzero((abs(trace.hypotheses.box - box) < 0.05).all(axis=1))
    if len(same):
        return int(same[trace.hypotheses.score[same].argmax()])
    return _best_match(trace.hypotheses.box, trace.hypotheses.score, box)


def heat_map(detector: Detector, image: NDArray[np.uint8], poselet: int) -> NDArray[np.floating]:
    """The highest q over all scales of the poselet's window centred at each place, on a grid over the photo."""
    filters, levels = detector.poselets.filters[poselet : poselet + 1], detector.levels(image)
    if not levels:
        return np.zeros((1, 1), np.float32)
    hits = FilterBank(filters.weights, filters.bias, filters.shape).scan(levels, np.array([-np.inf]))
    photo = np.array(image.shape[1::-1])
    size = np.ceil(2 * photo / levels[0].cell).astype(int)
    heat = np.zeros(size[::-1], np.float32)
    q = detector.poselets.statistics.q(np.full(len(hits), poselet), hits.margin)
    for index, level in enumerate(levels):
        here, scores = hits.level == index, np.zeros(level.features.shape[:2], np.float32)
        scores[hits.row[here], hits.column[here]] = q[here]
        stride = level.cell * size / photo
        origin = (filters.shape[0, ::-1] / 2 - PADDING) * stride - 0.5
        placed = cv2.warpAffine(scores, np.column_stack([np.diag(stride), origin]), size.tolist())
        np.maximum(heat, placed, out=heat)
    return heat


def _best_match(corners: np.ndarray, scores: np.ndarray, box: np.ndarray) -> int | None:
    overlap = boxes.iou(corners, box)
    if not overlap.any():
        return None
    return int(np.where(overlap >= _SAME_OBJECT, 1 + scores, overlap).argmax())


def poselet_mask(model: PoseletModel, poselet: int) -> NDArray[np.uint8]:
    """A poselet's (height, width) uint8 mask, without padding."""
    assert model.shapes
    rows, columns = (model.poselets.filters.shape[poselet] + 2 * MASK_MARGIN) * MASK_CELL
    return model.shapes.masks[poselet, :rows, :columns]
