"""One DeepLabCut table: its header of individuals and body parts, and the keypoints in each row."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from poselets._utils.cells import unescaped
from poselets._utils.errors import PoseletsError
from poselets.formats.common.parsing import (
    MAX_COORDINATE,
    MAX_SET_BYTES,
    error_context,
    parse_number,
    read_lines,
)

HEADER = re.compile(r'^"?scorer"? *([,;\t])', re.IGNORECASE | re.MULTILINE)
AXES = "x", "y", "likelihood"
_BLOCK = 50_000  # cells
_ABSENT = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none"})

Parts = dict[str, dict[str, int]]  # for each body part, the column of "x", "y" and perhaps "likelihood"
Pose = dict[str, tuple[float, float, float | None]]  # for each body part, x, y and the likelihood if given


class KeypointTable:
    """Reads the header at once, and the rows on request."""

    def __init__(self, path: Path) -> None:
        lines = read_lines(path, MAX_SET_BYTES)
        headers = ((number, start[1]) for number, line in enumerate(lines) if (start := HEADER.match(line)))
        self._skipped, self._delimiter = next(headers, (0, ""))
        if not self._delimiter:
            raise PoseletsError("has no row that starts with 'scorer'")
        self._text, self._ends_whole = lines[self._skipped :], lines[-1].endswith("\n")
        self._reader = csv.reader(self._text, delimiter=self._delimiter, skipinitialspace=True, strict=True)
        self._lines = self._filled_rows()
        self._decimal_marks: set[str] = set()
        self.line_count = len(lines)
        self.individuals: dict[str, Parts] = {}  # a table of one animal has the single name ""
        self._owners: dict[int, str] = {}  # the individual of each column
        self._read_header()

    def rows(self) -> Iterator[tuple[str, list[str]]]:
        """Each row's photo name or frame number, and its other cells."""
        first, width, seen = self._first, self._width, set()
        for row in self._lines:
            with error_context(self._line):
                name = "/".join(map(unescaped, row[:first])).replace("\\", "/")
                if not all(row[:first]) or len(row) < first or not re.search(r"[./]|^[0-9]+$", name):
                    raise PoseletsError(f"{name[:80]!r} is not the name of a photo")
                if any(row[width:]):
                    raise PoseletsError(f"has {len(row)} cells, but the header has {width}")
                if name in seen:
                    raise PoseletsError(f"{name} has a row already")
                if len(row) < width and not self._ends_whole and not next(self._lines, None):
                    raise PoseletsError(f"has {len(row)} of {width} cells; the file is cut short")
            seen.add(name)
            yield name, row[first:]

    def poses(self, cells: list[str]) -> dict[str, Pose]:
        """Of each individual that has a point in the row that was given last."""
        with error_context(self._line):
            cells = cells if self._delimiter == "," else self._with_decimal_points(cells)
            filled = (column for column, cell in enumerate(cells) if cell and column in self._owners)
            present = dict.fromkeys(self._owners[column] for column in filled)
            cells = cells + [""] * (self._width - len(cells))
            return {who: pose for who in present if (pose := _pose(cells, self.individuals[who]))}

    def blocks(self) -> Iterator[tuple[NDArray[np.integer], NDArray[np.floating]]]:
        """Several rows' frame numbers and (rows, columns) cells, NaN where empty. It is many times quicker than `rows`.

        Call it before that. It raises `ValueError` unless all is plain and right; `rows` then reads it or says why not.
        """
        points = [known for parts in self.individuals.values() for known in parts.values()]
        xs, ys = ([1 + each[axis] for each in points] for axis in "xy")
        lines, last = islice(self._text, self._reader.line_num, None), -1
        while block := list(islice(lines, _BLOCK // self._width + 1)):
            filled = (
                f"{each.rstrip()},".replace(",,", ",nan,").replace(",,", ",nan,") + "0" for each in block
            )
            values = np.loadtxt(filled, delimiter=",", comments=None, ndmin=2)[:, :-1]
            if not (
                (self._first, self._width) == (1, values.shape[1])
                and all(each.partition(",")[0].isdecimal() for each in block)
                and (np.diff(values[:, 0], prepend=last) > 0).all()
                and (np.isnan(values[:, xs]) == np.isnan(values[:, ys])).all()
                and not (abs(values) >= MAX_COORDINATE).any()
            ):
                raise ValueError
            last = values[-1, 0]
            yield values[:, 0].astype(int), values[:, 1:]

    @property
    def _line(self) -> str:
        return f"line {self._skipped + self._reader.line_num}"

    def _filled_rows(self) -> Iterator[list[str]]:
        try:
            yield from ([cell.strip() for cell in row] for row in self._reader if "".join(row).strip())
        except csv.Error as error:
            raise PoseletsError(f"{self._line}: {error}") from None

    def _read_header(self) -> None:
        header: dict[str, list[str]] = {}
        for row in self._lines:
            header[row[0].lower()] = row
            if row[0].lower() not in ("scorer", "individuals", "bodyparts"):
                break
        if not {"bodyparts", "coords"} <= header.keys():
            raise PoseletsError("needs the header rows 'scorer', 'bodyparts' and 'coords'")
        axes = [each.lower() for each in header["coords"]]
        used = [column for column, axis in enumerate(axes) if column and axis]
        if not used:
            raise PoseletsError("has no columns of x and y")

        def cell(row: str, column: int) -> str:
            return unescaped("".join(header.get(row, [])[column : column + 1]))

        for column in used:
            part, axis = cell("bodyparts", column), axes[column]
            known = self.individuals.setdefault(cell("individuals", column), {}).setdefault(part, {})
            if not part or axis not in AXES or axis in known:
                raise PoseletsError(
                    f"column {column + 1} is not a new body part's x or y: {part!r}, {axis!r}"
                )
            known[axis] = column - used[0]
            self._owners[known[axis]] = cell("individuals", column)
        for part, known in (each for parts in self.individuals.values() for each in parts.items()):
            if not {"x", "y"} <= known.keys():
                raise PoseletsError(f"{part} needs both an x and a y column")
        self.scorer, self.has_likelihoods = cell("scorer", used[0]), "likelihood" in axes
        self._first, self._width = used[0], used[-1] + 1

    def _with_decimal_points(self, cells: list[str]) -> list[str]:
        """A spreadsheet that separates by semicolons may write 1,5."""
        self._decimal_marks.update(mark for mark in ".," if any(mark in cell for cell in cells))
        if len(self._decimal_marks) > 1:
            raise PoseletsError(
                "numbers have both points and commas; save them with one decimal mark and no grouping"
            )
        return [cell.replace(",", ".") for cell in cells]


def _pose(cells: list[str], parts: Parts) -> Pose:
    pose: Pose = {}
    for part, columns in parts.items():
        x, y = cells[columns["x"]], cells[columns["y"]]
        if x.lower() not in _ABSENT or y.lower() not in _ABSENT:
            stated = cells[columns["likelihood"]] if "likelihood" in columns else ""
            is_stated = stated.lower() not in _ABSENT
            likelihood = parse_number(stated, f"the likelihood of {part}") if is_stated else None
            pose[part] = parse_number(x, f"the x of {part}"), parse_number(y, f"the y of {part}"), likelihood
    return pose
