"""The colour of each cell, and how it differs from its neighbours'."""

from functools import cache

import numpy as np

from poselets._utils.kernels import kernel

# Soft colour names: a centre in the plane of red - green and green - blue, both over brightness, and a reach.
_NAMES = (
    (0.11, 0.04, 0.045),  # pink and brown
    (0.06, 0.13, 0.06),  # yellow
    (-0.07, 0.13, 0.09),  # green
    (-0.08, -0.09, 0.08),  # blue
)
COLOUR_CHANNELS = len(_NAMES) + 4  # lightness; contrast down, across, and with the surround
_NAME_COUNT = len(_NAMES)
_LEVELS = 64  # of each primary in the table


def colour_features(image: np.ndarray, cell: int, features: np.ndarray) -> None:
    """Fill (rows, columns, COLOUR_CHANNELS) int8 `features` from a (height, width, 3) uint8 image."""
    _describe(_pool(image, _table(), cell, *features.shape[:2]), features)


@cache
def _table() -> np.ndarray:
    """(_LEVELS³,) uint64 of eight bytes: each colour's names, the square roots of its primaries, and their mean."""
    rgb = (np.indices((_LEVELS,) * 3, np.float32).reshape(3, -1) + 0.5) / _LEVELS
    x, y = -np.diff(rgb, axis=0) / (rgb.sum(axis=0) + 0.12)  # the constant steadies dark colours
    names = [np.exp(-((x - a) ** 2 + (y - b) ** 2) / (2 * reach**2)) for a, b, reach in _NAMES]
    values = np.rint(255 * np.column_stack([*names, *np.sqrt(rgb), np.sqrt(rgb.mean(axis=0))]))
    return values.astype(np.uint8).view("<u8").ravel()


@kernel
def _pool(image: np.ndarray, table: np.ndarray, cell: int, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 8) the table's mean over every other pixel of each cell, from 0 to 1."""
    height, width, _ = image.shape
    means = np.empty((rows, columns, 8), np.float32)
    step, alternate, byte = np.uint32(256 // _LEVELS), np.uint64(0x00FF00FF00FF00FF), np.uint64(8)
    scale = np.float32(4 / (255 * cell**2))
    for r in range(rows):
        for c in range(columns):
            even = odd = np.uint64(0)  # each holds four 16-bit sums
            for y in range(r * cell, (r + 1) * cell, 2):
                row = np.uint32(min(y, height - 1))
                for x in range(c * cell + y // 2 % 2, (c + 1) * cell, 2):
                    at = np.uint32(min(x, width - 1))
                    red, green, blue = (
                        image[row, at, 0] // step,
                        image[row, at, 1] // step,
                        image[row, at, 2] // step,
                    )
                    values = table[np.uint32((red * _LEVELS + green) * _LEVELS + blue)]
                    even, odd = even + (values & alternate), odd + (values >> byte & alternate)
            for k in range(4):
                means[r, c, 2 * k] = np.uint16(even >> np.uint64(16 * k)) * scale
                means[r, c, 2 * k + 1] = np.uint16(odd >> np.uint64(16 * k)) * scale
    return means


@kernel
def _describe(means: np.ndarray, features: np.ndarray) -> None:
    rows, columns, _ = means.shape
    for r in range(rows):
        above, below = max(r - 1, 0), min(r + 1, rows - 1)
        for c in range(columns):
            left, right = max(c - 1, 0), min(c + 1, columns - 1)
            down = across = surround = 0.0
            for k in range(_NAME_COUNT, _NAME_COUNT + 3):
                a, b, p, q = means[above, c, k], means[below, c, k], means[r, left, k], means[r, right, k]
                down, across = down + abs(a - b), across + abs(p - q)
                surround += abs(a + b + p + q - 4 * means[r, c, k])
            for k in range(_NAME_COUNT):
                features[r, c, k] = 110 * means[r, c, k]
            features[r, c, _NAME_COUNT] = 110 * means[r, c, 7]
            for k, contrast in enumerate((down, across, surround / 2)):
                features[r, c, _NAME_COUNT + 1 + k] = 100 * contrast / (contrast + 0.5)
