"""The strip under the timeline: the chosen track, why this frame is suspect, and the plots."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QColor, QIcon, QPixmap
from PySide6.QtWidgets import QComboBox, QMenu, QPushButton, QSizePolicy, QWidget

from poselet_studio.canvas.palette import object_color
from poselet_studio.shell.tracks.plots import TrackPlots
from poselet_studio.shell.tracks.suspects import reasons
from poselet_studio.state.session import Session
from poselet_studio.state.tracks import VideoTracks
from poselet_studio.widgets.builders import button_for, column, display_name, grow, label, row, tooltip
from poselet_studio.widgets.inputs import combo_box


class TracksPanel(QWidget):
    def __init__(
        self, session: Session, next_suspect: QAction, edits: Sequence[QAction], export: QAction
    ) -> None:
        super().__init__()
        self._tracks, self._player = (tracks := session.tracks), session.player
        self._current = session.current
        self._listed: object = None
        self.track = combo_box(
            "Track", "The track to draw boldest. A click on one of its points chooses it too"
        )
        self.point = combo_box("Point", "The point that the plots and the trails follow")
        for each in self.track, self.point:
            each.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            each.setMinimumContentsLength(8)
        self.status = label()
        self.status.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        edit, menu = QPushButton("Edit Tracks"), QMenu(self)
        menu.addActions(edits)
        edit.setMenu(menu)
        edit.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        buttons = button_for(next_suspect), edit, button_for(export)
        buttons[0].setText("Next Suspect")
        self.plots = TrackPlots(tracks, self._player)
        controls = row(self.track, self.point, grow(self.status), *buttons, margin=(6, 4, 6, 4))
        self.setLayout(column(self.plots, controls, spacing=0))

        self.track.activated.connect(lambda _: tracks.select(self.track.currentData()))
        self.point.activated.connect(lambda index: tracks.follow_keypoint(index - 1 if index else None))
        tracks.changed.connect(self._show_tracks)
        tracks.poses_changed.connect(self._show_status)
        self._show_tracks()

    def _show_tracks(self) -> None:
        tracks = self._tracks
        keypoints = tracks.info.skeleton.names if tracks.info else ()
        if (listed := (tracks.names, list(tracks.series), tracks.colors, keypoints)) != self._listed:
            self._listed = listed
            self.track.clear()
            self.track.addItem("All tracks")
            list_tracks(self.track, tracks)
            self.point.clear()
            self.point.addItems(["Centre", *map(display_name, keypoints)])
            self.point.view().setMinimumWidth(self.point.view().sizeHintForColumn(0) + 24)
        self.track.setCurrentIndex(max(self.track.findData(tracks.selected), 0))
        self.point.setCurrentIndex(0 if tracks.keypoint is None else tracks.keypoint + 1)
        self._show_status()

    def _show_status(self) -> None:
        tracks, frame = self._tracks, self._player.number
        if why := reasons(tracks, frame):
            text = f"Suspect: {why}"
        elif tracks.run:
            text = f"Tracked {tracks.length:,} frames so far"
        elif frame >= tracks.length:
            text = f"Tracking stopped at frame {tracks.length:,}. Click Track to go on."
        elif (photo := self._current.photo) and photo.excluded and photo.instances:
            text = "Excluded frame: exports have the tracked poses, not these labels"
        else:
            text = "/ goes to the next suspect frame" if tracks.shown else "Shift+K shows the tracks"
        self.status.setText(
            self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, max(self.status.width(), 300))
        )
        self.status.setToolTip(tooltip(text))
        if self.status.property("role") != (role := "" if why else "muted"):
            self.status.setProperty("role", role)
            self.style().polish(self.status)


def list_tracks(box: QComboBox, tracks: VideoTracks) -> None:
    """Add those that have poses, each with its colour, and with its number as the item's data."""
    for track in tracks.series:
        swatch = QPixmap(10, 10)
        swatch.fill(QColor(object_color(tracks.colors[tracks.names[track]])))
        box.addItem(QIcon(swatch), tracks.names[track], track)
