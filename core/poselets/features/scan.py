"""Slides a bank of linear filters over a pyramid.

Levels are cut into overlapping tiles. A first pass correlates only their low frequencies with the filters', which
takes a third of the arithmetic, and the few windows that might then reach a threshold are scored exactly. At this
tile size the Fourier transforms are fastest as plain sums.
"""

from dataclasses import dataclass
from functools import cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import Table
from poselets._utils.kernels import kernel
from poselets._utils.parallel import parallel_map
from poselets.features.hog import UNIT
from poselets.features.pyramid import PADDING, Level
from poselets.labels import boxes

# What the other frequencies may add to a score, in units of filter detail × window roughness. By chance they add
# about 1; much more where a clean, thin object matches a filter, so training measures which of these is enough.
SLACKS = 2.0, 3.0, 4.0, 6.0, 9.0, 14.0, 20.0

_TILE = 32  # cells
_ACROSS = np.arange(11)  # the frequencies kept along x; negative ones are their conjugates
_DOWN = np.arange(-7, 8)  # and along y
_BATCH = 24  # tiles at a time, and
_GROUP = 208  # filters at a time, so that the products stay in the cache
# Cells whose middles have the same waves, but for their signs. The compiler vectorises with these in a table only.
_QUARTETS = np.array([(n, _TILE - 1 - n, _TILE // 2 + n, _TILE // 2 - 1 - n) for n in range(_TILE // 4)])
_ANGLES = 2 * np.pi / _TILE * np.outer(_QUARTETS[:, 0] + 0.5, _ACROSS)
_WAVES = (np.where(_ACROSS, 2, 1) / _TILE * np.array([np.cos(_ANGLES), -np.sin(_ANGLES)])).astype(np.float32)


@dataclass(frozen=True)
class Hits(Table):
    """Windows that scored above their filter's threshold."""

    filter: NDArray[np.integer]  # (n,)
    margin: NDArray[np.floating]  # (n,) the filter's exact score
    level: NDArray[np.integer]  # (n,)
    row: NDArray[np.integer]  # (n,) the top-left cell in the padded level
    column: NDArray[np.integer]  # (n,)


class FilterBank:
    """Filters of several shapes, each in the top-left corner of one zero-padded array."""

    def __init__(
        self,
        weights: NDArray[np.floating],
        biases: NDArray[np.floating],
        shapes: NDArray[np.integer],
        slack: float = SLACKS[-1],
    ) -> None:
        """`weights` is (P, rows, columns, channels), `biases` (P,), and `shapes` (P, 2) rows and columns."""
        self.biases, self.shapes = biases.astype(np.float32), shapes.astype(np.int64)
        self._weights = (weights / UNIT).astype(np.float32)
        self._step = _TILE + 1 - np.array(weights.shape[1:3])  # rows and columns that one tile scores
        self._groups = {
            first: _filter_spectra(self._weights[first : first + _GROUP])
            for first in range(0, len(weights), _GROUP)
        }
        twice = np.where(_ACROSS, 2, 1)
        low = [twice @ np.square(spectra).sum(axis=(1, 2)) for spectra in self._groups.values()]
        high = np.square(self._weights).sum(axis=(1, 2, 3)) - np.concatenate(low) / _TILE**2
        self._slack = (slack * np.sqrt(high.clip(0))).astype(np.float32)

    def scan(self, levels: list[Level], thresholds: NDArray[np.floating]) -> Hits:
        """The windows that lie in a padded level and score above their filter's (P,) threshold.

        With little slack, the first pass loses a few whose scores come from fine detail.
        """
        if not levels:
            return Hits(np.zeros(0, int), np.zeros(0, np.float32), *np.zeros((3, 0), int))
        extents = np.array([level.features.shape[:2] for level in levels])
        tiles = np.array(
            [
                (index, row, column)
                for index, (rows, columns) in enumerate(np.maximum(extents - self.shapes.min(axis=0) + 1, 1))
                for row in range(0, rows, self._step[0])
                for column in range(0, columns, self._step[1])
            ]
        )
        cutoffs = (thresholds - self.biases).astype(np.float32)
        batches = np.array_split(tiles, ceil(len(tiles) / _BATCH))
        return Hits.concatenate(
            list(parallel_map(lambda batch: self._scan_tiles(levels, batch, cutoffs), batches))
        )

    def windows(self, levels: list[Level], hits: Hits) -> NDArray[np.floating]:
        """The (n, 4) boxes of hits, in photo pixels."""
        cell = np.array([level.cell for level in levels])[hits.level, None]
        size = self.shapes[hits.filter, ::-1]
        return cell * boxes.around(np.column_stack([hits.column, hits.row]) - PADDING + size / 2, size)

    def _scan_tiles(self, levels: list[Level], tiles: np.ndarray, cutoffs: np.ndarray) -> Hits:
        cells = np.zeros((_TILE, _TILE, len(tiles), self._weights.shape[3]), np.float32)
        for index, (level, row, column) in enumerate(tiles):
            _copy_tile(levels[level].features, row, column, cells, index)
        spectra, roughness = _tile_spectra(cells), _roughness(cells, *self._weights.shape[1:3])
        found = []
        for first, filters in self._groups.items():
            count = filters.shape[-1]
            group = slice(first, first + count)
            chosen = self._weights[group], self.shapes[group], cutoffs[group], self._slack[group]
            products = (spectra @ filters).reshape(len(_ACROSS), len(_DOWN), 2, len(tiles), count)
            for index, (level, row, column) in enumerate(tiles):
                lines = _inverse_y(products, index)
                hits = _rescore(lines, roughness[index], levels[level].features, row, column, *chosen)
                found.append(np.column_stack([hits + np.array([first, 0, 0, 0]), np.full(len(hits), level)]))
        which, score, row, column, level = np.concatenate(found).T
        margin = score.astype(np.float32) + self.biases[which.astype(int)]
        return Hits(which.astype(int), margin, level.astype(int), row.astype(int), column.astype(int))


@kernel
def _copy_tile(features: np.ndarray, row: int, column: int, cells: np.ndarray, index: int) -> None:
    """Into (x, y, T, channels) `cells`. The level's last cells are repeated, since an edge would ring."""
    rows, columns, channels = features.shape
    for x in range(_TILE):
        for y in range(_TILE):
            source, target = (
                features[min(row + y, rows - 1), min(column + x, columns - 1)],
                cells[x, y, index],
            )
            for c in range(channels):
                target[c] = source[c]


def _roughness(cells: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(T, y, x) the RMS difference of diagonal neighbours, in each window of (x, y, T, channels) tiles."""
    sums, r, c = _summed_differences(cells), rows - 1, columns - 1
    total = sums[:, r:, c:] - sums[:, :-r, c:] - sums[:, r:, :-c] + sums[:, :-r, :-c]
    return np.sqrt(abs(total) / np.float32(r * c * cells.shape[3]))


@kernel
def _summed_differences(cells: np.ndarray) -> np.ndarray:
    """(T, y, x) the summed-area table of the squared differences of diagonal neighbours."""
    tiles, channels = cells.shape[2:]
    sums = np.zeros((tiles, _TILE, _TILE), np.float32)
    for x in range(_TILE - 1):
        for y in range(_TILE - 1):
            for t in range(tiles):
                here, there, square = cells[x, y, t], cells[x + 1, y + 1, t], np.float32(0)
                for c in range(channels):
                    square += (here[c] - there[c]) ** 2
                sums[t, y + 1, x + 1] = square + sums[t, y, x + 1] + sums[t, y + 1, x] - sums[t, y, x]
    return sums


@kernel
def _inverse(spectra: np.ndarray, line: int | np.int64, signals: np.ndarray, row: int | np.int64) -> None:
    """Fill `signals[row]`, (_TILE, P) real, from `spectra[:, line]`: each frequency's real and imaginary part in turn.

    The symmetries of the waves give four cells from each sum.
    """
    for n in range(len(_QUARTETS)):
        a, b, c, d = _QUARTETS[n, 0], _QUARTETS[n, 1], _QUARTETS[n, 2], _QUARTETS[n, 3]
        for p in range(spectra.shape[2]):
            even_cos = even_sin = odd_cos = odd_sin = np.float32(0)
            for k in range(0, len(_ACROSS), 2):
                even_cos += _WAVES[0, n, k] * spectra[2 * k, line, p]
                even_sin += _WAVES[1, n, k] * spectra[2 * k + 1, line, p]
            for k in range(1, len(_ACROSS), 2):
                odd_cos += _WAVES[0, n, k] * spectra[2 * k, line, p]
                odd_sin += _WAVES[1, n, k] * spectra[2 * k + 1, line, p]
            signals[row, a, p] = (even_cos + odd_cos) + (even_sin + odd_sin)
            signals[row, b, p] = (even_cos + odd_cos) - (even_sin + odd_sin)
            signals[row, c, p] = (even_cos - odd_cos) + (even_sin - odd_sin)
            signals[row, d, p] = (even_cos - odd_cos) - (even_sin - odd_sin)


@kernel
def _inverse_y(products: np.ndarray, tile: int) -> np.ndarray:
    """One tile of (x frequency, y frequency, 2, T, P) products, as (x frequency × 2, y, P)."""
    count, middle, half = products.shape[4], len(_DOWN) // 2, np.float32(0.5)
    lines = np.empty((2 * len(_ACROSS), _TILE + 1, count), np.float32)  # the spare row avoids cache conflicts
    spectrum = np.zeros((2 * len(_ACROSS), 1, count), np.float32)  # of a line, which is real
    for line in range(len(lines)):
        x, part = line // 2, line % 2
        for k in range(middle + 1):
            up, down, other, sign = middle + k, middle - k, 1 - part, half - np.float32(part)
            for p in range(count):
                spectrum[2 * k, 0, p] = half * (
                    products[x, up, part, tile, p] + products[x, down, part, tile, p]
                )
                spectrum[2 * k + 1, 0, p] = sign * (
                    products[x, up, other, tile, p] - products[x, down, other, tile, p]
                )
        _inverse(spectrum, np.int64(0), lines, line)
    return lines


@kernel
def _rescore(
    first_pass: np.ndarray,
    roughness: np.ndarray,
    features: np.ndarray,
    top: int,
    left: int,
    weights: np.ndarray,
    shapes: np.ndarray,
    cutoffs: np.ndarray,
    slack: np.ndarray,
) -> np.ndarray:
    """One tile's hits as (n, 4) filters, scores, rows and columns, from what `_inverse_y` gives."""
    height, width, channels = features.shape
    lines, filters = features.reshape(height, -1), weights.reshape(len(weights), weights.shape[1], -1)
    # Gathered by filter, so that each one's weights are fetched once.
    places, counts = np.empty((len(filters), roughness.size, 2), np.int32), np.zeros(len(filters), np.int32)
    rough = np.empty((1, _TILE, len(filters)), np.float32)
    for y in range(min(roughness.shape[0], height - top)):
        _inverse(first_pass, y, rough, np.int64(0))
        for x in range(min(roughness.shape[1], width - left)):
            scores, scale, near = rough[0, x], roughness[y, x], np.int32(0)
            for p in range(len(scores)):
                near = np.int32(near + (scores[p] + scale * slack[p] > cutoffs[p]))
            for p in range(len(scores) if near else 0):
                if scores[p] + scale * slack[p] > cutoffs[p]:
                    places[p, counts[p], 0], places[p, counts[p], 1] = top + y, left + x
                    counts[p] += 1
    hits, found = np.empty((counts.sum(), 4)), 0
    for p in range(len(filters)):
        rows, columns = shapes[p, 0], shapes[p, 1]
        for i in range(counts[p]):
            row, column, exact = places[p, i, 0], places[p, i, 1], np.float32(0)
            if row + rows > height or column + columns > width:
                continue
            start = np.uint64(column * channels)  # unsigned indices need no test for wrapping round
            for r in range(rows):
                line = np.uint64(row + r)
                for k in range(columns * channels):
                    exact += np.float32(lines[line, start + np.uint64(k)]) * filters[p, r, k]
            if exact > cutoffs[p]:
                hits[found, 0], hits[found, 1], hits[found, 2], hits[found, 3] = p, exact, row, column
                found += 1
    return hits[:found]


@cache
def _fourier(origin: float) -> tuple[np.ndarray, np.ndarray]:
    """The real matrices that transform along x and then y, when the first cell lies at `origin`."""
    x, y = (
        np.exp(-2j * np.pi / _TILE * np.outer(each, np.arange(_TILE) + origin)) for each in (_ACROSS, _DOWN)
    )
    along_x = np.stack([x.real, x.imag], axis=1).reshape(-1, _TILE)
    along_y = np.array([[y.real, -y.imag], [y.imag, y.real]]).transpose(2, 0, 1, 3).reshape(-1, 2, _TILE)
    return along_x.astype(np.float32), along_y.astype(np.float32)


def _transform(cells: np.ndarray, origin: float) -> np.ndarray:
    """(x, y, ...) float32 cells, zero-padded to a tile, as (x frequency, y frequency, real or imaginary, ...)."""
    (columns, rows), (forward_x, forward_y) = cells.shape[:2], _fourier(origin)
    along_x = (forward_x[:, :columns] @ cells.reshape(columns, -1)).reshape(len(_ACROSS), 2 * rows, -1)
    along_y = forward_y[:, :, :rows].reshape(-1, 2 * rows) @ along_x
    return along_y.reshape(len(_ACROSS), len(_DOWN), 2, *cells.shape[2:])


def _filter_spectra(weights: np.ndarray) -> np.ndarray:
    """(x frequency, y frequency, 2 × channels, P), real parts first."""
    spectra = _transform(np.ascontiguousarray(weights.transpose(2, 1, 3, 0)), 0)
    return spectra.reshape(len(_ACROSS), len(_DOWN), -1, len(weights))


def _tile_spectra(cells: np.ndarray) -> np.ndarray:
    """(x frequency, y frequency, 2T, 2 × channels), laid out to multiply by the filters' conjugates."""
    blocks = _as_blocks(_transform(cells, 0.5).reshape(-1, 2, *cells.shape[2:]))
    return blocks.reshape(len(_ACROSS), len(_DOWN), -1, 2 * cells.shape[3])


@kernel
def _as_blocks(spectra: np.ndarray) -> np.ndarray:
    """[[real, imaginary], [imaginary, -real]] for each (2, T, channels) spectrum."""
    count, _, tiles, channels = spectra.shape
    blocks = np.empty((count, 2, tiles, 2, channels), np.float32)
    for f in range(count):
        for part in range(2):
            sign = np.float32(1 - 2 * part)
            for t in range(tiles):
                for c in range(channels):
                    blocks[f, part, t, 0, c] = spectra[f, part, t, c]
                for c in range(channels):
                    blocks[f, part, t, 1, c] = sign * spectra[f, 1 - part, t, c]
    return blocks
