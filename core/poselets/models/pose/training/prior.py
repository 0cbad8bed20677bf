"""Fitting a mixture of Gaussians to poses, any of whose keypoints may be absent."""

import numpy as np

from poselets.labels import Skeleton
from poselets.models.pose.prior import TURN_SPREAD, PosePrior, Template, as_complex, as_pairs
from poselets.training.mirroring import mirrored

MAX_COMPONENTS = 48
MAX_POSES = 6000
_MIN_KEYPOINTS = 3
_AGREEMENT = 0.6  # objects face any way if the mean of their unit directions, and of their axes, is shorter
_PRESENCE_COST = 0.08  # in clustering, a keypoint that only one side has counts as this squared distance
_SHRINKAGE = 25  # poses' worth of the pooled covariance in each component's
_SHIFT, _SCALE, _LEAN, _NOISE = 1.0, 0.2, 0.05, 0.015  # standard deviations that every component gets


def usable(points: np.ndarray) -> np.ndarray:
    """(M,) which of (M, K, 3) poses have enough keypoints, far enough apart, to have a frame."""
    present, places = points[..., 2] > 0, as_complex(points)
    count = present.sum(axis=1)
    middle = (places * present).sum(axis=1) / np.maximum(count, 1)
    reach = (abs(places - middle[:, None]) * present).max(axis=1, initial=0)
    return (count >= min(_MIN_KEYPOINTS, points.shape[1])) & (reach >= 1)


def fit_template(points: np.ndarray, skeleton: Skeleton, turns: bool = False) -> Template:
    """From (M, K, 3) poses, of which one at least is `usable`. It `turns` anyway if they face many ways."""
    places, present = _examples(points, skeleton)
    turning = _average(places, present, turns=True)
    angles = np.angle(turning.frames(places, present)[0])
    agreement = max(abs(np.exp(1j * angles).mean()), abs(np.exp(2j * angles).mean()))
    return turning if turns or agreement < _AGREEMENT else _average(places, present, turns=False)


def fit_prior(points: np.ndarray, skeleton: Skeleton, template: Template | None = None) -> PosePrior:
    """From (M, K, 3) poses, of which one at least is `usable`."""
    template = template or fit_template(points, skeleton)
    places, present = _examples(points, skeleton)
    factor, origin = template.frames(places, present)
    poses = as_pairs((places - origin[:, None]) / factor[:, None])
    poses = np.where(present[..., None], poses, template.points).reshape(len(poses), -1)
    known = present.repeat(2, axis=1)
    groups = _cluster(poses, known, min(MAX_COMPONENTS, round(np.sqrt(len(poses) / 2))))

    # Until the poses say otherwise, keypoints that lie close together move together.
    vague = np.kron(0.02 * np.exp(-template.spans), np.eye(2))
    values, vectors = np.linalg.eigh(vague)
    vague = (vectors * values.clip(1e-4)) @ vectors.T
    means = np.tile(template.points.ravel(), (len(groups), 1))
    covariances = np.tile(5 * vague, (len(groups), 1, 1))
    counts = np.array([len(rows) for rows in groups], float)
    for _ in range(6):
        scatters = np.empty_like(covariances)
        for c, rows in enumerate(groups):
            means[c], scatters[c] = _moments(poses[rows], known[rows], means[c], covariances[c])
        pooled = (scatters.sum(axis=0) + 3 * vague) / (len(poses) - len(groups) + 3)
        covariances = (scatters + _SHRINKAGE * pooled) / (counts + _SHRINKAGE)[:, None, None]

    centred = as_complex(means.reshape(len(groups), -1, 2))
    centred -= centred.mean(axis=1, keepdims=True)
    still = np.ones_like(centred)
    turn = TURN_SPREAD if template.turns else _LEAN
    for motion in (_SHIFT * still, _SHIFT * 1j * still, _SCALE * centred, turn * 1j * centred):
        flat = as_pairs(motion).reshape(len(groups), -1)
        covariances += flat[:, :, None] * flat[:, None]
    covariances += _NOISE**2 * np.eye(poses.shape[1])
    shown = np.array([present[rows].sum(axis=0) for rows in groups]) + 2 * present.mean(axis=0)
    return PosePrior(
        counts * usable(points).sum() / len(poses),
        means.reshape(len(groups), -1, 2),
        covariances.astype(np.float32),
        (shown / (counts[:, None] + 2)).clip(0.02, 0.98),
        np.full(len(groups), bool(template.turns)),
    )


def _examples(points: np.ndarray, skeleton: Skeleton) -> tuple[np.ndarray, np.ndarray]:
    """The (n, K) complex places and presence of the usable poses, with their mirror images."""
    points = points[usable(points)]
    points = points[np.random.default_rng(0).permutation(len(points))[:MAX_POSES]]
    if skeleton.mirror_pairs:
        points = np.concatenate([points, mirrored(points, skeleton)])
    return as_complex(points), points[..., 2] > 0


def _average(places: np.ndarray, present: np.ndarray, turns: bool) -> Template:
    """Generalised Procrustes analysis, starting from the fullest pose."""
    places, present = places[:: -(-len(places) // 2000)], present[:: -(-len(places) // 2000)]
    fullest = [present.sum(axis=1).argmax()]
    poses, seen = places[fullest] - places[fullest][present[fullest]].mean(), present[fullest]
    for _ in range(5):
        mean, both = (poses * seen).sum(axis=0) / seen.sum(axis=0).clip(1), seen[:, None] & seen[..., None]
        spans = (abs(poses[:, None] - poses[..., None]) * both).sum(axis=0) / both.sum(axis=0).clip(1)
        spans = np.where(both.any(axis=0), spans, abs(mean - mean[:, None]))
        unit = np.sqrt((spans**2).mean() / 2)
        variance = (abs((poses - mean) / unit) ** 2 * seen).sum(axis=0) / seen.sum(axis=0).clip(1)
        steadiness = 1 / (variance + np.median(variance) + _NOISE**2) if turns else None
        template = Template(as_pairs((mean - mean.mean()) / unit), spans / unit, np.array(turns), steadiness)
        factor, origin = template.frames(places, present)
        poses, seen = (places - origin[:, None]) / factor[:, None], present
    return template


def _cluster(poses: np.ndarray, known: np.ndarray, count: int) -> list[np.ndarray]:
    """The rows in each cluster of (n, 2K) poses, by k-means on the places that are known and on which are."""
    mask = known.astype(float)
    values, nearest = poses * mask, np.zeros(len(poses), int)
    first = np.random.default_rng(0).permutation(len(poses))[:count]
    means, shares = poses[first], mask[first]
    for _ in range(25):
        distance = mask @ (means**2).T - 2 * values @ means.T
        nearest = (distance + _PRESENCE_COST * ((shares**2).sum(axis=1) - 2 * mask @ shares.T)).argmin(axis=1)
        members = (nearest == np.arange(len(means))[:, None]).astype(float)
        means = (members @ values + 0.1 * means) / (members @ mask + 0.1)
        shares = members @ mask / members.sum(axis=1, keepdims=True).clip(1)
    return [np.flatnonzero(nearest == each) for each in np.unique(nearest)]


def _moments(
    poses: np.ndarray, known: np.ndarray, mean: np.ndarray, covariance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """One step of expectation-maximisation: the mean and scatter of poses whose gaps a Gaussian fills."""
    _, first, pattern, uses = np.unique(
        np.packbits(known, axis=1), axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    both = known[first, :, None] & known[first, None]
    steady = covariance + _NOISE**2 * np.eye(len(mean))
    gain = covariance @ (np.linalg.inv(np.where(both, steady, np.eye(len(mean)))) * both)
    filled = np.where(known, poses, mean + (gain[pattern] @ (poses - mean)[..., None])[..., 0])
    unseen = ~known[first, :, None] & ~known[first, None]
    uncertainty = np.tensordot(uses, (covariance - gain @ covariance) * unseen, 1)
    centred = filled - filled.mean(axis=0)
    return filled.mean(axis=0), centred.T @ centred + uncertainty
