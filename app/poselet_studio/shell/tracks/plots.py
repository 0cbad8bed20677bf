"""Each track's x, y and confidence over the frames that the timeline shows."""

from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QPen

from poselet_studio.canvas.palette import faded, object_color
from poselet_studio.shell.video.timeline import TimeAxis
from poselet_studio.state import theme
from poselet_studio.state.player import Player
from poselet_studio.state.tracks import VideoTracks

if TYPE_CHECKING:
    from poselets.tracking import Series

_TITLES = "x", "y", "confidence"
_LANE, _GAP, _PADDING = 34, 2, 3  # screen pixels
_MOST_TRACKS = 8  # as many as there are colours


class TrackPlots(TimeAxis):
    """A line is drawn as one upright run of pixels in each column, so an hour costs little more than a minute."""

    def __init__(self, tracks: VideoTracks, player: Player) -> None:
        super().__init__(player)
        self._tracks = tracks
        self.setFixedHeight(len(_TITLES) * (_LANE + _GAP))
        self.setToolTip(
            "x and y are in pixels, and y grows downwards. Click to go to a frame; the wheel zooms."
        )
        tracks.changed.connect(self._redraw)

    def paintEvent(self, event: QPaintEvent) -> None:
        look, number = theme.colors(), self._player.number
        series = self._tracks.series.get(-1 if self._tracks.selected is None else self._tracks.selected)
        now = series.between(number, number + 1).values.ravel().tolist() if series else []
        texts = [f"x {now[0]:.1f}", f"y {now[1]:.1f}", f"confidence {now[2]:.0%}"] if now else _TITLES
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._backdrop())
            for index, text in enumerate(texts):
                size = self.fontMetrics().size(0, text).toSizeF()
                plate = QRectF(self._lane(index).bottomLeft() + QPointF(4, -1 - size.height()), size)
                painter.fillRect(plate.adjusted(-2, 0, 2, 0), faded(QColor(look.base), 0.8))
                painter.setPen(QColor(look.muted))
                painter.drawText(plate, Qt.TextFlag.TextDontClip, text)
            x = float(self.x_of(number))
            painter.setPen(QPen(QColor(look.text), 1))
            painter.drawLine(QLineF(x, 0, x, self.height() - _GAP))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def _lane(self, index: int) -> QRectF:
        return QRectF(6.5, index * (_LANE + _GAP) + 0.5, self.width() - 13, _LANE - 1)

    def _plotted(self) -> dict[int, "Series"]:
        """The tracks with most frames in view, and last the selected one."""
        tracks, (first, last) = self._tracks, self._player.span
        parts = {track: each.between(int(first) - 1, int(last) + 2) for track, each in tracks.series.items()}
        order = sorted(parts, key=lambda track: (track == tracks.selected, len(parts[track].frames)))
        return {track: parts[track] for track in order[-_MOST_TRACKS:] if len(parts[track].frames)}

    def _paint_backdrop(self, painter: QPainter) -> None:
        tracks, look, (first, last) = self._tracks, theme.colors(), self._player.span
        ratio = self.devicePixelRatioF()
        for index in range(len(_TITLES)):
            painter.drawRoundedRect(self._lane(index), 4, 4)
        left, right = self.x_of(np.array([first, last]) - 0.5).tolist()
        edges = np.linspace(first, last, round((right - left) * ratio) + 1) - 0.5
        bounds = {key: np.array(each.envelope(edges)) for key, each in self._plotted().items()}  # (2, 3, m)
        if not bounds:
            return
        every = np.concatenate(list(bounds.values()))
        low, high = (pick.reduce(every, axis=(0, 2)) for pick in (np.fmin, np.fmax))
        top, reach = np.array([*low[:2], 1]), np.array([*np.fmax(high - low, 1)[:2], -1])
        top[0], reach[0] = top[0] + reach[0], -reach[0]  # only y grows downwards
        rows = np.arange(round(_LANE * ratio), dtype=np.float32)[:, None]
        for track, bound in bounds.items():
            heights = (_PADDING + (bound - top[:, None]) / reach[:, None] * (_LANE - 2 * _PADDING)) * ratio
            upper, lower = np.nan_to_num(np.sort(heights, axis=0), nan=-99).astype(np.float32)[:, :, None]
            half = ratio * (0.9 if track == tracks.selected else 0.65)
            cover = (np.minimum(lower + half, rows + 1) - np.maximum(upper - half, rows)).clip(0, 1)
            color = object_color(tracks.colors[tracks.names[track]]).darker(
                145 if look is theme.LIGHT else 100
            )
            opacity = 1 if tracks.selected in (None, track) else 0.75
            pixels = (cover * (255 * opacity)).astype(np.uint32) << 24 | np.uint32(color.rgb() & 0xFFFFFF)
            for index, lane in enumerate(pixels):
                image = QImage(lane.data, lane.shape[1], len(lane), QImage.Format.Format_ARGB32)
                image.setDevicePixelRatio(ratio)
                painter.drawImage(QPointF(left, index * (_LANE + _GAP)), image)
