"""The smooth field that moves a silhouette onto the photo's boundaries (equation 5), solved coarse to fine.

A field is (2, height, width): pixel (x, y) of the result comes from (x + u, y + v) of the silhouette.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets._utils.kernels import kernel

_SHRINKS = 8, 4, 2  # of each level. The field is smooth, so one at full size would add little
_MIN_SIDE = 6  # pixels of the coarsest level
_BLUR = 1.0  # pixels, at every level; without it the images have no slope to follow
_STEPS = 3  # linearisations at each level
_SWEEPS = 12  # of over-relaxation for each
_SOFTNESS = 0.02  # rounds the corner of the absolute value for the solver


@dataclass(frozen=True)
class DeformationLevel:
    boundaries: NDArray[np.floating]  # (h, w) f at this level
    silhouette: NDArray[np.floating]  # (h, w) g at this level
    field: NDArray[np.floating]  # (2, h, w) the result, in this level's pixels
    # the mean energy of a pixel at the start and after each step; it never rises
    energies: NDArray[np.floating]

    def field_at(self, shape: tuple[int, ...]) -> NDArray[np.floating]:
        """The field resampled to a (height, width)."""
        gains = np.divide(shape, self.field.shape[1:])[::-1]
        return np.array(
            [cv2.resize(part, shape[::-1]) * gain for part, gain in zip(self.field, gains, strict=True)],
            np.float32,
        )


def deform(boundaries: np.ndarray, silhouette: np.ndarray, alpha: float) -> list[DeformationLevel]:
    """Minimise `energy` for two (height, width) maps from 0 to 1. Gives the levels, coarsest first."""
    levels: list[DeformationLevel] = []
    for shrink in _SHRINKS:
        height, width = (round(side / shrink) for side in boundaries.shape)
        if shrink > _SHRINKS[-1] and min(height, width) < _MIN_SIDE:
            continue
        f, g = (
            cv2.GaussianBlur(
                cv2.resize(image.astype(np.float32), (width, height), interpolation=cv2.INTER_AREA),
                (5, 5),
                _BLUR,
            )
            for image in (boundaries, silhouette)
        )
        field = levels[-1].field_at(f.shape) if levels else np.zeros((2, height, width), np.float32)
        levels.append(_descend(f, g, field, alpha))
    return levels


def energy(boundaries: np.ndarray, silhouette: np.ndarray, field: np.ndarray, alpha: float) -> float:
    """Equation 5 over the number of pixels: |f - warped g| + α (|∇u|² + |∇v|²)."""
    misfit = cv2.norm(boundaries, warp(silhouette, field), cv2.NORM_L1)
    return (misfit + alpha * _roughness(field)) / boundaries.size


def warp(values: NDArray[np.floating], field: NDArray[np.floating]) -> NDArray[np.floating]:
    """(height, width) float32 values moved by a field."""
    flags = cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP
    return np.asarray(
        cv2.remap(values, field[0], field[1], flags, borderMode=cv2.BORDER_REPLICATE), np.float32
    )


def _descend(f: np.ndarray, g: np.ndarray, field: np.ndarray, alpha: float) -> DeformationLevel:
    """Linearise the warp, reweight the absolute value as a square, and take as much of the step as helps."""
    slopes: list[np.ndarray] = [cv2.Sobel(g, -1, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1))]
    energies = [energy(f, g, field, alpha)]
    for _ in range(_STEPS):
        gx, gy = (warp(slope, field) for slope in slopes)
        step = _relax(warp(g, field) - f, gx, gy, field, np.float32(alpha)) - field
        for share in 1, 0.4, 0.1:
            if (reached := energy(f, g, moved := field + share * step, alpha)) < energies[-1]:
                field = moved
                energies.append(reached)
                break
        else:
            break
    return DeformationLevel(f, g, field, np.array(energies))


@kernel
def _roughness(field: np.ndarray) -> float:
    total = 0.0
    for part in field:
        for y in range(len(part)):
            row, above = part[y], part[max(y - 1, 0)]
            for x in range(len(row)):
                total += (row[x] - above[x]) ** 2
            for x in range(len(row) - 1):
                total += (row[x + 1] - row[x]) ** 2
    return total


@kernel
def _relax(
    residual: np.ndarray, gx: np.ndarray, gy: np.ndarray, start: np.ndarray, alpha: np.float32
) -> np.ndarray:
    """Over-relaxation, on a chessboard so that neighbours do not wait for each other, of the linearised energy."""
    f = np.float32
    height, width = residual.shape
    field = np.zeros((2, height + 2, width + 2), np.float32)  # the zero rim adds nothing to a neighbour sum
    u, v = field[0], field[1]
    offset, gain, share = np.empty_like(residual), np.empty_like(residual), np.empty_like(residual)
    for y in range(height):
        for x in range(width):
            u[y + 1, x + 1], v[y + 1, x + 1] = start[0, y, x], start[1, y, x]
            neighbours = f((y > 0) + (y < height - 1) + (x > 0) + (x < width - 1))
            stiffness = f(2) * alpha * neighbours * np.sqrt(residual[y, x] ** 2 + f(_SOFTNESS**2))
            offset[y, x] = residual[y, x] - gx[y, x] * start[0, y, x] - gy[y, x] * start[1, y, x]
            gain[y, x] = f(1) / (stiffness + gx[y, x] ** 2 + gy[y, x] ** 2 + f(1e-12))
            share[y, x] = f(1) / neighbours
    for sweep in range(2 * _SWEEPS):
        for y in range(height):
            for column in range((y + sweep) % 2, width, 2):
                # Unsigned indices need no wrapping.
                i, one, two = np.uint64(column), np.uint64(1), np.uint64(2)
                mean_u = share[y, i] * (u[y, i + one] + u[y + 2, i + one] + u[y + 1, i] + u[y + 1, i + two])
                mean_v = share[y, i] * (v[y, i + one] + v[y + 2, i + one] + v[y + 1, i] + v[y + 1, i + two])
                pull = gain[y, i] * (offset[y, i] + gx[y, i] * mean_u + gy[y, i] * mean_v)
                u[y + 1, i + one] += f(1.8) * (mean_u - gx[y, i] * pull - u[y + 1, i + one])
                v[y + 1, i + one] += f(1.8) * (mean_v - gy[y, i] * pull - v[y + 1, i + one])
    return field[:, 1:-1, 1:-1]
