"""The rows of YOLO label files.

A row is a class, then a box with any keypoints, or an outline, all in fractions of the photo's size.
Predictions add a confidence, a track id or both, and give each keypoint a confidence in place of a visibility.
"""

from collections.abc import Sequence
from statistics import fmean, mode
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets.formats.common.builder import ParsedObject
from poselets.formats.common.parsing import parse_number
from poselets.labels import Box, Polygons, Visibility
from poselets.labels.poses import LIKELY
from poselets.media.images import Size

Row = list[str]  # the numbers as they are written, from the class on
Numbers = NDArray[np.float64]  # those after the class

_MAX_FRACTION = 10  # a row with a larger coordinate is in pixels
_SURE, _POSSIBLE = 0.85, 0.55  # limits on `_pose_fit`


class RowLayout(NamedTuple):
    keypoints: int = 0  # in a row; without any, a long row is an outline
    dims: int = 3  # numbers for each keypoint
    tracked: bool = False  # a last 0 or 1 is a track id, not a confidence or a coordinate
    assumed: str = ""  # what was inferred from the numbers alone, to tell the user

    def suffix_length(self, row: Row) -> int:
        """How many numbers follow the shape. Only 0, 1 and 2 are valid."""
        if self.keypoints:
            return 0 if len(row) == 5 else len(row) - 5 - self.keypoints * self.dims
        if len(row) <= 5:
            return len(row) - 5
        return 2 * self.ends_in_track(row) if len(row) % 2 else 1

    def ends_in_track(self, row: Row) -> bool:
        last = parse_number(row[-1], "a value")
        return last.is_integer() and last >= (0 if self.tracked else 2)


def stated_layout(rows: Sequence[Row], keypoints: int, dims: int) -> RowLayout:
    """The layout for a kpt_shape, given a sample of the rows."""
    layout = RowLayout(keypoints, dims)
    lasts = [row[-1] for row in rows if layout.suffix_length(row) == 1]
    return layout._replace(tracked=bool(lasts) and all(map(str.isdecimal, lasts)))


def infer_layout(rows: Sequence[Row], stated_outlines: bool) -> RowLayout:
    """The layout of a set without a kpt_shape, from a sample of its rows that are longer than a box.

    Rows that fit more than one layout are refused, since a wrong guess would give wrong labels.
    """
    values = [np.array(row[1:], float) for row in rows]
    tracked = _ends_are_tracks(rows, values)
    ones = tracked and all(each[-1] <= 1 for each in values)
    plain = RowLayout(tracked=tracked, assumed="the last number of a row is a track id" if ones else "")
    only_boxes = all(len(row) - plain.suffix_length(row) == 5 for row in rows)
    if stated_outlines or only_boxes or all(map(_is_upright_rectangle, values)):
        return plain
    count, left_over = divmod(len(rows[0]) - 5, 3)
    flags = {flag for each in values for flag in each[6 : 4 + 3 * count : 3].tolist()}
    if count and flags <= {0, 1, 2} and (2 in flags or (1 in flags and not left_over)):
        if not any(each[6:-1:3].any() for each in values):  # a last 1 or 2 could be a track id
            raise _ambiguous(len(rows[0]), RowLayout(count))
        return stated_layout(rows, count, 3)
    length = mode(map(len, rows))
    shapes = [((length - 5 - suffix) // dims, dims) for dims in (3, 2) for suffix in range(3)]
    layouts = {stated_layout(rows, count, dims) for count, dims in shapes if count > 0}
    fits = {each: _pose_fit(rows, values, each, tracked) for each in layouts}
    poses = sorted((each for each in fits if fits[each] >= _POSSIBLE), key=lambda each: (-fits[each], each))
    could_be_outlines = _could_be_outlines(rows, values, plain)
    if not poses and (could_be_outlines or 2 * sum(len(row) == length for row in rows) < len(rows)):
        return plain
    best = poses[0] if poses else RowLayout(17)
    doubt = 2 / (len(rows) * best.keypoints)  # a few keypoints can fit any layout by chance
    rivals = [each for each in poses[1:] if fits[each] >= _SURE * fits[best] - doubt]
    if fits.get(best, 0) >= _SURE and not (rivals or could_be_outlines):
        return best._replace(assumed=f"a row is a box and {best.keypoints} keypoints of {best.dims} numbers")
    raise _ambiguous(length, best)


def parse_row(row: Row, layout: RowLayout, category: str, names: Sequence[str], size: Size) -> ParsedObject:
    """The object of a row in a photo of that size. A prediction gets a score."""
    try:
        values = np.array(row[1:], float)
    except ValueError:
        values = np.array([parse_number(each, "a value") for each in row[1:]])
    if (length := layout.suffix_length(row)) not in (0, 1, 2):
        shape = f" with {layout.keypoints} keypoints" if layout.keypoints else ""
        wanted = 5 + layout.keypoints * layout.dims
        raise PoseletsError(f"has {len(row)} numbers, but a row{shape} has {wanted}")
    found, values, suffix = ParsedObject(category), values[: len(values) - length], row[len(row) - length :]
    if not np.abs(values).max() <= _MAX_FRACTION:
        raise PoseletsError("coordinates must be fractions of the photo's size")
    if length == 2 or (length and layout.ends_in_track(row)):
        if not (track := parse_number(suffix.pop(), "the track id")).is_integer():
            raise PoseletsError(f"has {len(row)} numbers, and the last is not a track id")
        found.individual = str(int(track)) if track >= 0 else ""
    if length:
        found.score = parse_number(suffix[0], "the confidence") if suffix else 1.0
        if not 0 <= found.score <= 1:
            raise PoseletsError(f"has a confidence of {found.score:g}; it must be from 0 to 1")
    if not layout.keypoints and len(values) > 4:
        found.mask = Polygons((tuple((values.reshape(-1, 2) * size).round(3).ravel().tolist()),))
        return found
    x, y, width, height = (values[:4] * (*size, *size)).tolist()
    if min(width, height) < 0:
        raise PoseletsError("has a box of a negative size")
    found.box = Box(*(round(each, 3) + 0.0 for each in (x - width / 2, y - height / 2, width, height)))
    points = (values[4:].reshape(-1, layout.dims) * (*size, 1)[: layout.dims]).round(3).tolist()
    if layout.dims == 2:  # some tools mark a missing point by negative numbers, others by zeros
        points = [(x, y, Visibility.VISIBLE * (min(x, y) >= 0 and max(x, y) > 0)) for x, y in points]
    elif (length or {point[2] for point in points} - {0, 1, 2}) and points:
        confidences = values[6::3]
        if confidences.min() >= 0 and confidences.max() <= 1:
            found.score = found.score if suffix else round(float(confidences.mean()), 4)
            found.confidence = dict(zip(names, confidences.tolist(), strict=False))
            points = [(x, y, Visibility.VISIBLE * (p >= LIKELY and bool(x or y))) for x, y, p in points]
        elif odd := set(confidences.tolist()) - {0, 1, 2}:
            raise PoseletsError(f"has a keypoint visibility of {min(odd):g}; it must be 0, 1 or 2")
    if any(point[2] for point in points[len(names) :]):
        raise PoseletsError(f"places more keypoints than the {len(names)} that {category} has")
    found.points = {name: point for name, point in zip(names, points, strict=False) if point[2]}
    return found


def _ambiguous(length: int, likeliest: RowLayout) -> PoseletsError:
    return PoseletsError(
        f"its rows of {length} numbers could be keypoints or outlines; say which in a data.yaml,"
        f" with a line such as “kpt_shape: [{likeliest.keypoints}, {likeliest.dims}]” or “task: segment”"
    )


def _ends_are_tracks(rows: Sequence[Row], values: list[Numbers]) -> bool:
    """Whether rows end in track ids. A last 0 or 1 could also be a corner on the photo's edge."""
    pairs = [each for each in values if len(each) % 2 == 0]
    if not pairs:
        return bool(rows) and all(row[-1].isdecimal() for row in rows)
    if not all(each[-1].is_integer() and each[-2] for each in pairs):  # no confidence is 0
        return False
    if any(each[-1] >= 2 or len(each) % 2 for each in values):
        return True
    # An outline that reaches the edge nearly always has another corner there.
    on_edge = [np.abs(each[1:-1:2] - each[-1]).min() < 0.01 for each in pairs if len(each) > 6]
    boxes = [_is_box(each) for each in pairs if len(each) == 6]
    return all(row[-1].isdecimal() for row in rows) and sum(on_edge) <= len(on_edge) / 2 and all(boxes)


def _is_box(values: Numbers) -> bool:
    """Whether the first four numbers are a box inside the photo."""
    return bool((np.abs(values[:2] - 0.5) + values[2:4] / 2 <= 0.51).all())


def _is_upright_rectangle(values: Numbers) -> bool:
    return len(values) == 8 and len(set(values[::2])) == len(set(values[1::2])) == 2


def _pose_fit(rows: Sequence[Row], values: list[Numbers], layout: RowLayout, tracked: bool) -> float:
    """From 0 to 1: how many rows have that layout's length and a box, and how many keypoints lie in their box."""
    suffixes = (1, 2) if tracked else (0, 1)
    fitting = [each for row, each in zip(rows, values, strict=True) if layout.suffix_length(row) in suffixes]
    inside: list[bool] = []
    for each in fitting:
        points = each[4 : 4 + layout.keypoints * layout.dims].reshape(-1, layout.dims)
        placed = (points[:, :2] > 0).any(axis=1) & (points[:, 2:] >= LIKELY).all(axis=1)
        inside.extend(map(all, np.abs(points[placed, :2] - each[:2]) <= 0.6 * each[2:4]))
    return min(sum(map(_is_box, fitting)) / len(rows), fmean(inside) if inside else _POSSIBLE)


def _could_be_outlines(rows: Sequence[Row], values: list[Numbers], layout: RowLayout) -> bool:
    """A model's outline is never a triangle, and few outlines zigzag."""
    suffixes = map(layout.suffix_length, rows)
    outlines = [each[: len(each) - n].reshape(-1, 2) for each, n in zip(values, suffixes, strict=True)]
    predicted_triangles = all(len(a) == 3 and a.size < b.size for a, b in zip(outlines, values, strict=True))
    return not predicted_triangles and fmean(map(_zigzags, outlines)) <= 0.5


def _zigzags(corners: NDArray[np.float64]) -> bool:
    """Whether (n, 2) corners turn back and forth, as keypoints and confidences do when taken for an outline."""
    points = corners @ (1, 1j)
    if np.count_nonzero(points == 0) > 1:  # keypoints that are not placed
        return True
    edges = points - np.roll(points, 1)
    if not len(edges := edges[edges != 0]):
        return False
    turns = np.abs(np.angle(edges * np.roll(edges, 1).conj(), deg=True))
    return bool(turns.mean() > 100 and turns.sum() > 400)  # a convex outline turns by 360° in all
