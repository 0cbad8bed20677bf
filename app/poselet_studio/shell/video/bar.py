"""The player under the workspace: which video, play and step, and the timeline."""

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QApplication, QComboBox, QSizePolicy, QSpinBox, QWidget

from poselet_studio.canvas.widget import PhotoCanvas
from poselet_studio.shell.video.menu import VideoMenu
from poselet_studio.shell.video.timeline import VideoTimeline, draw_marks
from poselet_studio.state import theme
from poselet_studio.state.player import Marks, Player
from poselet_studio.state.session import Session
from poselet_studio.state.words import video_titles
from poselet_studio.widgets.builders import button_for, column, grow, label, row, toolbar
from poselet_studio.widgets.inputs import combo_box, keep_plain_key
from poselets.project import ProjectChange

_SPEEDS = (0.1, 0.25, 0.5, 1, 2, 4)


class PlayerBar(QWidget):
    def __init__(self, session: Session, menu: VideoMenu) -> None:
        super().__init__()
        self._session, self._player, self._menu = session, (player := session.player), menu
        self._was_playing = False
        self.videos = combo_box("Video", "The project's videos", [])
        self.videos.setPlaceholderText("Choose a video")
        self.videos.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.videos.setMinimumContentsLength(13)
        self.speed = combo_box("Speed", "Playing speed", [f"{each}×" for each in _SPEEDS])
        self.speed.setCurrentIndex(_SPEEDS.index(1))
        self.frame = _FrameBox()
        self.frame.setKeyboardTracking(False)
        self.frame.setButtonSymbols(QSpinBox.ButtonSymbols.NoButtons)
        self.frame.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.frame.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.frame.setFixedWidth(self.fontMetrics().horizontalAdvance("0000000") + 16)
        self.frame.setToolTip("The frame's number, from 0. Type one to go there (Ctrl+G)")
        self.time = label(role="muted")
        self.time.setFixedWidth(self.fontMetrics().horizontalAdvance("00:00.00 of 00:00.00 "))
        self.timeline = VideoTimeline(player)
        steps = toolbar(menu.previous, menu.play, menu.next)
        steps.setProperty("role", "views")
        steps.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        items = self.videos, steps, self.speed, self.frame, self.time, grow(_Legend(player))
        self.controls = row(*items, button_for(menu.suggest), margin=(6, 4, 6, 0))
        self._column = column(self.controls, self.timeline, spacing=0)
        self.setLayout(self._column)

        self.videos.activated.connect(lambda index: player.open(list(session.project.videos)[index]))
        self.speed.activated.connect(lambda index: setattr(player, "speed", _SPEEDS[index]))
        self.frame.valueChanged.connect(player.seek)
        self.frame.editingFinished.connect(lambda: self.frame.hasFocus() and self.timeline.setFocus())
        menu.go_to.triggered.connect(self._ask_frame)
        session.document.edited.connect(self._edited)
        player.video_changed.connect(self._show_video)
        player.moved.connect(self._show_position)
        player.dock_wanted.connect(self._column.addWidget)
        self._show_video()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """While it plays, a click on the picture only stops it."""
        if event.type() == QEvent.Type.MouseButtonPress and isinstance(watched, PhotoCanvas):
            self._player.pause()
            return True
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), 1, QColor(theme.colors().border))

    def hideEvent(self, event: QEvent) -> None:
        self._player.pause()

    def _ask_frame(self) -> None:
        self._player.pause()
        self.frame.setFocus()
        self.frame.selectAll()

    def _edited(self, change: ProjectChange) -> None:
        self._show_video() if change.listing else self._mark_frames()

    def _show_video(self) -> None:
        player, names = self._player, list(self._session.project.videos)
        titles = list(video_titles(names).values())
        if titles != [self.videos.itemText(index) for index in range(self.videos.count())]:
            self.videos.clear()
            self.videos.addItems(titles)
            self.videos.view().setMinimumWidth(self.videos.view().sizeHintForColumn(0) + 24)
        self.videos.setCurrentIndex(names.index(player.name) if player.name in names else -1)
        with QSignalBlocker(self.frame):
            self.frame.setMaximum(len(player.video) - 1 if player.video else 0)
        for each in self.speed, self.frame, self.timeline:
            each.setEnabled(bool(player.video))
        self._mark_frames()
        self._show_position()

    def _mark_frames(self) -> None:
        project, listed, proposed, labelled = self._session.project, list[int](), list[int](), list[int]()
        for number, photo_id in sorted(project.videos.get(self._player.name or "", {}).items()):
            status = project.status(photo_id)
            if status.excluded:
                continue
            is_labelled = status.objects or status.complete
            (labelled if is_labelled else proposed if status.proposals else listed).append(number)
        self._player.set_marks(Marks("To label", listed, "muted", "ring"))
        self._player.set_marks(Marks("Proposed", proposed, "warning", "diamond"))
        self._player.set_marks(Marks("Labelled", labelled, "accent", "bar"))

    def _show_position(self) -> None:
        player, video = self._player, self._player.video
        with QSignalBlocker(self.frame):
            self.frame.setValue(player.number)
        times = video.times[[min(player.number, len(video) - 1), -1]].round(2) if video else ()
        self.time.setText(" of ".join(f"{each // 60:.0f}:{each % 60:05.2f}" for each in times))
        if player.playing != self._was_playing and (application := QApplication.instance()):
            self._was_playing = player.playing
            self._menu.play.setIcon(theme.icon("pause" if player.playing else "play"))
            (application.installEventFilter if player.playing else application.removeEventFilter)(self)


class _FrameBox(QSpinBox):
    """Keeps plain keys from the menus, where Enter would accept a proposal."""

    def event(self, event: QEvent) -> bool:
        return keep_plain_key(event) or super().event(event)


class _Legend(QWidget):
    """The kinds of mark that the timeline has, as far as there is room."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player
        player.marks_changed.connect(self.update)

    def sizeHint(self) -> QSize:
        return QSize(0, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        x, metrics = 6, self.fontMetrics()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            for marks in reversed(self._player.marks.values()):
                text = f"{marks.title} {len(marks.frames):,}"
                if len(marks.frames) and (end := x + 9 + metrics.horizontalAdvance(text)) <= self.width():
                    draw_marks(painter, marks, [x], self.height() / 2)
                    painter.setPen(QColor(theme.colors().muted))
                    painter.drawText(x + 9, 0, end, self.height(), Qt.AlignmentFlag.AlignVCenter, text)
                    x = end + 16
