"""A mixture of Gaussians over whole poses, and what it believes once some keypoints are known."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import Table
from poselets._utils.kernels import kernel

TURN_SPREAD = 0.5  # radians by which a component that turns may still do so once it is laid over a pose
TEMPER = 0.5  # on log-likelihoods, which overstate how well components can be told apart
_FLOOR = 0.03  # added to every map, so that a hidden keypoint rules nothing out


def as_complex(points: NDArray[np.floating]) -> NDArray[np.complexfloating]:
    """(..., 2 or 3) points as (...) x + iy, so that one product scales and turns them."""
    return points[..., 0] + 1j * points[..., 1]


def as_pairs(points: np.ndarray) -> np.ndarray:
    """The inverse of `as_complex`."""
    return np.array(points, complex, order="C")[..., None].view(float)


@dataclass(frozen=True)
class Template:
    """The average pose, which gives any pose a frame. Its unit is the typical distance from its middle."""

    points: NDArray[np.floating]  # (K, 2)
    spans: NDArray[np.floating]  # (K, K) the mean distance between two keypoints
    turns: NDArray[np.bool_]  # () whether objects face any way, so that frames turn with them
    # (K,) weights, so that a swinging limb does not move the frame
    steadiness: NDArray[np.floating] | None = None

    def frames(self, places: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (...) complex factor and origin that lay it over (..., K) complex places with those weights."""
        weights = weights if self.steadiness is None else weights * self.steadiness
        weights = weights / weights.sum(axis=-1, keepdims=True)
        pairs = weights[..., None] * weights[..., None, :]
        spans = abs(places[..., None] - places[..., None, :])
        factor = ((pairs * spans).sum(axis=(-2, -1)) + 1e-6) / (
            (pairs * self.spans).sum(axis=(-2, -1)) + 1e-6
        )
        own, middle = as_complex(self.points), (weights * places).sum(axis=-1)
        if self.turns:
            product = (weights * (places - middle[..., None]) * own.conj()).sum(axis=-1)
            factor = factor * np.exp(1j * np.angle(product))
        return factor + 0j, middle - factor * (weights @ own)


@dataclass(frozen=True)
class PoseMixture(Table):
    """The components of a prior, laid over one object, in photo pixels."""

    log_weight: NDArray[np.floating]  # (C,) with the likelihood of what is known
    mean: NDArray[np.floating]  # (C, K, 2)
    covariance: NDArray[np.floating]  # (C, 2K, 2K) of x and y in turn
    presence: NDArray[np.floating]  # (C, K)

    @property
    def weight(self) -> NDArray[np.floating]:
        """(C,) summing to 1."""
        weight = np.exp(self.log_weight - self.log_weight.max())
        return weight / weight.sum()


@dataclass(frozen=True)
class PosePrior(Table):
    """Each component is laid over an object by itself, so the priors of one skeleton can be concatenated."""

    count: NDArray[np.floating]  # (C,) how many poses each component stands for
    mean: NDArray[np.floating]  # (C, K, 2) in units of the template
    covariance: NDArray[np.floating]  # (C, 2K, 2K) with room to shift, scale and turn
    presence: NDArray[np.floating]  # (C, K) the share of its poses that have each keypoint
    turns: NDArray[np.bool_]  # (C,) whether it may be laid over an object at any angle

    def given(self, places: np.ndarray, variance: np.ndarray, most: int | None = None) -> PoseMixture:
        """`places` (K, 2) were seen with (K,) variance in pixels², which is finite for two or more.

        `most` saves time by keeping only so many components: those whose means lie closest.
        """
        seen = np.isfinite(variance)
        z, own = as_complex(places)[seen], as_complex(self.mean)
        precision = 1 / (variance[seen] + 0.02 * z.var() + 1e-6)
        weights = precision / precision.sum()
        middle = z @ weights
        z, own = z - middle, own - (own[:, seen] @ weights)[:, None]
        size = np.sqrt((abs(z) ** 2 @ weights + 0.25) / (abs(own[:, seen]) ** 2 @ weights + 5e-4))
        factor = size * np.exp(1j * self.turns * np.angle(own[:, seen].conj() @ (weights * z)))
        own *= factor[:, None]
        rows = np.argsort(abs(own[:, seen] - z) ** 2 @ precision - 2 * np.log(self.count))[:most]
        mean, covariance = as_pairs(own[rows] + middle), _transformed(self.covariance[rows], factor[rows])
        fit = _observe(mean.reshape(len(mean), -1), covariance, places.astype(float), variance.astype(float))
        # Every place and, for those that turn, every angle is as likely as another.
        share = self.count * size**2 * np.where(self.turns, TURN_SPREAD / np.sqrt(2 * np.pi), 1)
        return PoseMixture(np.log(share[rows]) + fit, mean, covariance, self.presence[rows])

    def or_turned(self, share: float) -> "PosePrior":
        """This prior, allowing for that share of objects to face in ways that none has so far."""
        turned = replace(self, count=share * self.count, turns=np.ones_like(self.turns))
        return PosePrior.concatenate([self, turned[~self.turns]])


def weigh_by_maps(
    beliefs: PoseMixture,
    maps: NDArray[np.floating],
    origin: complex,
    step: complex,
    order: NDArray[np.integer],
) -> tuple[PoseMixture, NDArray[np.floating]]:
    """Take in the (K, rows, columns) likelihood ratios of the keypoints in `order`, one after the other.

    Entry (row, column) lies at `origin + step × (column + i row)`. After each keypoint the belief is made
    Gaussian again. Also gives the (C, K) ratio that each component expected.
    """
    mean, covariance = beliefs.mean.copy(), beliefs.covariance.copy()
    presence = beliefs.presence.astype(float)
    support = _tilt(
        mean.reshape(len(mean), -1), covariance, presence, maps, complex(origin), complex(step), order
    )
    fit = np.log(1 - presence + presence * support).sum(axis=1)
    return PoseMixture(beliefs.log_weight + TEMPER * fit, mean, covariance, presence), support


@kernel
def _transformed(covariance: np.ndarray, factors: np.ndarray) -> np.ndarray:
    result = np.empty(covariance.shape)
    for c in range(len(factors)):
        a, b, old, new = factors[c].real, factors[c].imag, covariance[c], result[c]
        for i in range(0, len(old), 2):
            for j in range(0, len(old), 2):
                xx, xy = a * old[i, j] - b * old[i + 1, j], a * old[i, j + 1] - b * old[i + 1, j + 1]
                yx, yy = b * old[i, j] + a * old[i + 1, j], b * old[i, j + 1] + a * old[i + 1, j + 1]
                new[i, j], new[i, j + 1] = a * xx - b * xy, b * xx + a * xy
                new[i + 1, j], new[i + 1, j + 1] = a * yx - b * yy, b * yx + a * yy
    return result


@kernel
def _precision(covariance: np.ndarray, k: int, noise: float) -> tuple[float, float, float, float]:
    """The xx, xy and yy of the inverse of one keypoint's covariance with noise added, and its peak density."""
    xx, xy = covariance[2 * k, 2 * k] + noise, covariance[2 * k, 2 * k + 1]
    yy = covariance[2 * k + 1, 2 * k + 1] + noise
    determinant = max(xx * yy - xy * xy, noise * noise)
    return yy / determinant, -xy / determinant, xx / determinant, 1 / (2 * np.pi * np.sqrt(determinant))


@kernel
def _update(
    mean: np.ndarray, covariance: np.ndarray, k: int, gradient: tuple, curvature: tuple, rows: np.ndarray
) -> None:
    """Kalman's update, from the slope and the negated curvature of the log-evidence at one keypoint."""
    xx, xy, yy = curvature
    for j in range(len(mean)):
        rows[0, j], rows[1, j] = covariance[2 * k, j], covariance[2 * k + 1, j]
    for i in range(len(mean)):
        x, y = rows[0, i], rows[1, i]
        mean[i] += x * gradient[0] + y * gradient[1]
        along_x, along_y = x * xx + y * xy, x * xy + y * yy
        for j in range(len(mean)):
            covariance[i, j] -= along_x * rows[0, j] + along_y * rows[1, j]


@kernel
def _observe(means: np.ndarray, covariances: np.ndarray, places: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Condition each Gaussian in place. Gives the (C,) log-likelihood of the places."""
    fit, rows = np.zeros(len(means)), np.empty((2, means.shape[1]))
    for c in range(len(means)):
        mean, covariance = means[c], covariances[c]
        for k in range(len(places)):
            if noise[k] < np.inf:
                xx, xy, yy, peak = _precision(covariance, k, noise[k])
                dx, dy = places[k, 0] - mean[2 * k], places[k, 1] - mean[2 * k + 1]
                u, v = xx * dx + xy * dy, xy * dx + yy * dy
                # Student's t forgives an odd limb.
                fit[c] += np.log(peak) - 4 * np.log1p((u * dx + v * dy) / 6)
                _update(mean, covariance, k, (u, v), (xx, xy, yy), rows)
    return fit


@kernel
def _tilt(
    means: np.ndarray,
    covariances: np.ndarray,
    presence: np.ndarray,
    maps: np.ndarray,
    origin: complex,
    step: complex,
    order: np.ndarray,
) -> np.ndarray:
    """Assumed-density filtering: each Gaussian takes, in place, the moments of its product with each map in turn."""
    support, rows, area = np.ones(presence.shape), np.empty((2, means.shape[1])), abs(step) ** 2
    for c in range(len(means)):
        mean, covariance = means[c], covariances[c]
        for k in order:
            xx, xy, yy, peak = _precision(covariance, k, 0.3 * area)
            offset = origin - mean[2 * k] - 1j * mean[2 * k + 1]
            at = -offset / step
            reach = 1 + 2.5 * np.sqrt((covariance[2 * k, 2 * k] + covariance[2 * k + 1, 2 * k + 1]) / area)
            mass = su = sv = suu = suv = svv = 0.0
            for row in range(max(int(at.imag - reach), 0), min(int(at.imag + reach) + 1, maps.shape[1])):
                for column in range(
                    max(int(at.real - reach), 0), min(int(at.real + reach) + 1, maps.shape[2])
                ):
                    gap = offset + step * (column + 1j * row)
                    u, v = xx * gap.real + xy * gap.imag, xy * gap.real + yy * gap.imag
                    distance = u * gap.real + v * gap.imag
                    if distance < 14:
                        w = maps[k, row, column] * np.exp(-0.5 * distance) * peak * area
                        mass, su, sv = mass + w, su + w * u, sv + w * v
                        suu, suv, svv = suu + w * u * u, suv + w * u * v, svv + w * v * v
            support[c, k] = mass + _FLOOR
            share = presence[c, k] / (1 - presence[c, k] + presence[c, k] * support[c, k])
            u, v = share * su, share * sv
            curvature = (
                share * (mass * xx - suu) + u * u,
                share * (mass * xy - suv) + u * v,
                share * (mass * yy - svv) + v * v,
            )
            _update(mean, covariance, k, (u, v), curvature, rows)
    return support
