"""A video's tracked poses on the canvas: drawing them, and finding the point under the mouse."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_name_tag, draw_skeleton, draw_suggested_point, pen, polygon
from poselet_studio.canvas.keypoint_colors import keypoint_colors
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.tracks import VideoTracks
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.builders import display_name
from poselet_studio.workspaces.annotate.painting import SMALL, draw_halo, draw_name
from poselet_studio.workspaces.annotate.tool import Pointer
from poselets.assist import DOUBTFUL

LEGEND = LegendEntry("Tracked", palette.WHITE, "diamond"), LegendEntry("Doubtful", palette.WHITE, "hollow")
_TRAIL = 45  # frames
_FADES = 3  # parts of a trail, each fainter than the next
_TINY = 50  # screen pixels; diamonds would hide a smaller pose


class TrackedPoint(NamedTuple):
    track: int
    keypoint: int  # in the skeleton of the tracks


def tracked_point_at(tracks: VideoTracks, pointer: Pointer, reach: float) -> TrackedPoint | None:
    """The nearest within that many screen pixels."""
    if not tracks.poses:
        return None
    places = np.array(list(tracks.poses.values()))[..., :2]
    gaps = np.nan_to_num(np.linalg.norm(places - pointer.at, axis=-1), nan=np.inf) * pointer.viewport.scale
    row, keypoint = divmod(int(gaps.argmin()), gaps.shape[1])
    return TrackedPoint(list(tracks.poses)[row], keypoint) if gaps.min() < reach else None


def draw_hovered(painter: QPainter, tracks: VideoTracks, pointer: Pointer, reach: float) -> None:
    if tracks.info and (point := tracked_point_at(tracks, pointer, reach)):
        x, y, confidence = tracks.poses[point.track][point.keypoint].tolist()
        skeleton = tracks.info.skeleton
        at, text = pointer.viewport.point(x, y), display_name(skeleton.names[point.keypoint])
        draw_halo(painter, at, strong=False)
        text += f"  ·  {confidence:.0%} sure" if confidence >= 0 else ""
        draw_name(painter, pointer.viewport, at, text, keypoint_colors(skeleton)[point.keypoint])


def draw_tracks(
    painter: QPainter, viewport: Viewport, tracks: VideoTracks, frame: int, dragged: str, tags: list[QRectF]
) -> None:
    """The pose of the track named `dragged` is left to the tool."""
    if tracks.shown and tracks.trails_shown:
        for track, series in tracks.series.items():
            if series.frames[0] < frame and series.frames[-1] > frame - _TRAIL:
                frames, values = series.between(frame - _TRAIL, frame + 1)
                _draw_trail(painter, viewport.to_screen(values[:2].T), frame - frames, tracks, track)
    for track, pose in tracks.poses.items():
        if tracks.names[track] != dragged:
            _draw_pose(painter, viewport, pose, tracks, track, tags)


def _draw_trail(
    painter: QPainter,
    places: NDArray[np.floating],
    ages: NDArray[np.integer],
    tracks: VideoTracks,
    track: int,
) -> None:
    color = palette.object_color(tracks.colors[tracks.names[track]])
    for part in range(_FADES):
        painter.setPen(pen(palette.faded(color, 0.9 - 0.28 * part), 2))
        painter.drawPolyline(polygon(places[abs(ages * _FADES / _TRAIL - part - 0.5) <= 0.501]))


def _draw_pose(
    painter: QPainter,
    viewport: Viewport,
    pose: NDArray[np.floating],
    tracks: VideoTracks,
    track: int,
    tags: list[QRectF],
) -> None:
    assert tracks.info
    known, name, skeleton = ~np.isnan(pose[:, 0]), tracks.names[track], tracks.info.skeleton
    if not known.any():
        return
    color, places = palette.object_color(tracks.colors[name]), viewport.to_screen(pose[:, :2])
    rect = QRectF(QPointF(*places[known].min(axis=0)), QPointF(*places[known].max(axis=0))).adjusted(
        -1, -1, 1, 1
    )
    if not rect.intersects(viewport.bounds):
        return
    size, bold = max(rect.width(), rect.height()), track == tracks.selected
    points = np.column_stack([np.nan_to_num(pose[:, :2]), known])
    draw_skeleton(
        painter, viewport, skeleton, points, color, radius=1.8 * (size < _TINY), width=2.6 if bold else 1.4
    )
    for index in np.flatnonzero(known).tolist() if size >= _TINY else ():
        at, shade = QPointF(*places[index]), keypoint_colors(skeleton)[index]
        draw_suggested_point(painter, at, shade, 2 if size < SMALL else 3, doubtful=pose[index, 2] < DOUBTFUL)
    draw_name_tag(painter, viewport, rect, name, color, tags)
