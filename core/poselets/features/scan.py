"""Slides a bank of linear filters over a pyramid.

Levels are cut into overlapping tiles and correlated in the Fourier domain. At this tile size the transforms
are fastest as real matrix products, with every tile and filter of a batch side by side.
"""

from dataclasses import dataclass
from math import ceil

import numpy as np

from poselets import boxes
from poselets.arrays import Table
from poselets.features.hog import CHANNELS, UNIT
from poselets.features.pyramid import PADDING, Level
from poselets.kernels import kernel
from poselets.parallel import parallel_map

_TILE = 32  # cells
_FREQUENCIES = _TILE // 2 + 1  # along x; the others are their conjugates
_BATCH = 20  # tiles at a time, and
_GROUP = 200  # filters at a time, so that the products stay in the cache


@dataclass(frozen=True)
class Hits(Table):
    """Windows that scored above their filter's threshold."""

    filter: np.ndarray  # (n,)
    margin: np.ndarray  # (n,) the filter's score
    level: np.ndarray  # (n,)
    row: np.ndarray  # (n,) the top-left cell in the padded level
    column: np.ndarray  # (n,)


class FilterBank:
    """Filters of several shapes, each in the top-left corner of one zero-padded array."""

    def __init__(self, weights: np.ndarray, biases: np.ndarray, shapes: np.ndarray) -> None:
        """`weights` is (P, rows, columns, CHANNELS), `biases` (P,), and `shapes` (P, 2) rows and columns."""
        self.biases, self.shapes = biases.astype(np.float32), shapes
        self._step = _TILE + 1 - np.array(weights.shape[1:3])  # rows and columns that one tile scores
        self._groups = {
            first: _filter_spectra(weights[first : first + _GROUP] / UNIT)
            for first in range(0, len(weights), _GROUP)
        }
        self._inverse_y = _complex_product(_fourier(_TILE, self._step[0]).conj().T, interleaved_input=True)
        twice = np.where(np.arange(_FREQUENCIES) % (_TILE // 2), 2, 1)[:, None]
        along_x = twice * _fourier(_FREQUENCIES, self._step[1]) / _TILE**2
        self._inverse_x = np.ascontiguousarray(_split(along_x).T)

    def scan(self, levels: list[Level], thresholds: np.ndarray) -> Hits:
        """Every window that lies in a padded level and scores above its filter's (P,) threshold."""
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
        hits = Hits.concatenate(
            list(parallel_map(lambda batch: self._scan_tiles(levels, batch, cutoffs), batches))
        )
        ends = np.column_stack([hits.row, hits.column]) + self.shapes[hits.filter]
        return hits[(ends <= extents[hits.level]).all(axis=1)]

    def windows(self, levels: list[Level], hits: Hits) -> np.ndarray:
        """The (n, 4) boxes of hits, in photo pixels."""
        cell = np.array([level.cell for level in levels])[hits.level, None]
        size = self.shapes[hits.filter, ::-1]
        return cell * boxes.around(np.column_stack([hits.column, hits.row]) - PADDING + size / 2, size)

    def _scan_tiles(self, levels: list[Level], tiles: np.ndarray, cutoffs: np.ndarray) -> Hits:
        spectra = _tile_spectra(levels, tiles)
        found = []
        for first, filters in self._groups.items():
            count = filters.shape[-1]
            product = np.empty((_TILE, 2 * len(tiles), count), np.float32)
            lines = np.empty((_FREQUENCIES, len(self._inverse_y), len(tiles) * count), np.float32)
            for frequency in range(_FREQUENCIES):
                np.matmul(spectra[frequency], filters[frequency], out=product)
                np.matmul(self._inverse_y, product.reshape(2 * _TILE, -1), out=lines[frequency])
            lines = lines.reshape(2 * _FREQUENCIES, self._step[0], -1)
            limit = np.tile(cutoffs[first : first + count], len(tiles))
            where, values = [], []
            for y in range(self._step[0]):
                scores = self._inverse_x @ lines[:, y]
                above = np.flatnonzero(scores > limit)
                where.append(above + y * scores.size)
                values.append(scores.ravel()[above])
            down, across, tile, which = np.unravel_index(
                np.concatenate(where), (*self._step, len(tiles), count)
            )
            level, row, column = tiles[tile].T
            margin = np.concatenate(values) + self.biases[first + which]
            found.append(Hits(first + which, margin, level, row + down, column + across))
        return Hits.concatenate(found)


def _fourier(frequencies: int, samples: int) -> np.ndarray:
    return np.exp(-2j * np.pi * np.outer(np.arange(frequencies), np.arange(samples)) / _TILE)


def _split(matrix: np.ndarray) -> np.ndarray:
    """A complex (m, n) matrix as (2m, n): the real and imaginary part of each row in turn."""
    return np.stack([matrix.real, matrix.imag], axis=1).reshape(-1, matrix.shape[1]).astype(np.float32)


def _complex_product(matrix: np.ndarray, interleaved_input: bool) -> np.ndarray:
    """The real matrix that multiplies by a complex one.

    Either its input alternates real and imaginary rows and its output has all real rows first, or the reverse.
    """
    blocks = np.array([[matrix.real, -matrix.imag], [matrix.imag, matrix.real]], np.float32)
    order = (0, 2, 3, 1) if interleaved_input else (2, 0, 1, 3)
    return blocks.transpose(order).reshape(2 * matrix.shape[0], 2 * matrix.shape[1])


_FORWARD_X = _split(_fourier(_FREQUENCIES, _TILE))
_FORWARD_Y = _complex_product(_fourier(_TILE, _TILE), interleaved_input=False)


def _transform(cells: np.ndarray) -> np.ndarray:
    """(x, y, ...) float32 cells, zero-padded to a tile, as (x frequency, y frequency, real or imaginary, ...)."""
    columns, rows = cells.shape[:2]
    along_x = (_FORWARD_X[:, :columns] @ cells.reshape(columns, -1)).reshape(_FREQUENCIES, 2 * rows, -1)
    along_y = _FORWARD_Y.reshape(-1, 2, _TILE)[:, :, :rows].reshape(-1, 2 * rows) @ along_x
    return along_y.reshape(_FREQUENCIES, _TILE, 2, *cells.shape[2:])


def _filter_spectra(weights: np.ndarray) -> np.ndarray:
    """(x frequency, y frequency, 2 × CHANNELS, P), real parts first."""
    spectra = _transform(np.ascontiguousarray(weights.transpose(2, 1, 3, 0), np.float32))
    return spectra.reshape(_FREQUENCIES, _TILE, 2 * CHANNELS, len(weights))


def _tile_spectra(levels: list[Level], tiles: np.ndarray) -> np.ndarray:
    """(x frequency, y frequency, 2T, 2 × CHANNELS), laid out to multiply by the filters' conjugates."""
    cells = np.zeros((_TILE, _TILE, len(tiles), CHANNELS), np.float32)
    for index, (level, row, column) in enumerate(tiles):
        part = levels[level].features[row : row + _TILE, column : column + _TILE]
        cells[: part.shape[1], : part.shape[0], index] = part.swapaxes(0, 1)
    return _as_blocks(_transform(cells).reshape(-1, 2, len(tiles), CHANNELS)).reshape(
        _FREQUENCIES, _TILE, 2 * len(tiles), 2 * CHANNELS
    )


@kernel
def _as_blocks(spectra: np.ndarray) -> np.ndarray:
    """[[real, imaginary], [imaginary, -real]] for each (2, T, CHANNELS) spectrum."""
    count, _, tiles, channels = spectra.shape
    blocks = np.empty((count, 2, tiles, 2 * channels), np.float32)
    for f in range(count):
        for t in range(tiles):
            for c in range(channels):
                real, imaginary = spectra[f, 0, t, c], spectra[f, 1, t, c]
                blocks[f, 0, t, c], blocks[f, 0, t, channels + c] = real, imaginary
                blocks[f, 1, t, c], blocks[f, 1, t, channels + c] = imaginary, -real
    return blocks
