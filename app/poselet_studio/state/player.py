"""The video that the current photo is a frame of: seeking in it, and playing it."""

import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from poselet_studio.state.current import CurrentPhoto
from poselet_studio.state.document import Document
from poselet_studio.state.jobs import Job
from poselet_studio.state.navigation import Navigation
from poselet_studio.state.pictures import SourcePicture
from poselet_studio.state.words import video_titles
from poselets.media import VideoFrame

if TYPE_CHECKING:
    from poselets.media import Video

_TICK_MS = 4
_NARROWEST = 20  # frames that the timeline can be zoomed in to


class Marks(NamedTuple):
    """Frames to mark on the timeline."""

    title: str  # for its legend
    frames: Sequence[int] | np.ndarray  # ascending
    color: str  # a field of `theme.Colors`
    shape: Literal["bar", "diamond", "ring", "cross"]  # so that colour is not the only difference


class Player(QObject):
    """Each frame that it shows becomes the current photo, so a canvas draws on it as on any other."""

    video_changed = Signal()  # `name` or `video`
    moved = Signal()  # `number` or `playing` changed
    span_changed = Signal()
    marks_changed = Signal()
    dock_wanted = Signal(object)  # a widget to show under the timeline, such as a plot over `span`

    def __init__(self, document: Document, current: CurrentPhoto, navigation: Navigation) -> None:
        super().__init__(document)
        self._document, self._current, self._navigation = document, current, navigation
        self.name: str | None = None  # in `Project.videos`; None while a still photo is shown
        self.video: Video | None = None  # its length and times; None until they have been read
        self.number = 0  # the frame that is wanted. The current photo catches up with it
        self.span = 0.0, 1.0  # the part of the video that the timeline shows, in frames
        self.speed = 1.0
        self.marks: dict[str, Marks] = {}  # by title
        self._decoding: Job | None = None
        self._showing = False
        self._position, self._ticked = 0.0, 0.0  # seconds: in the video, and on the clock
        self._timer = QTimer(self, interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._advance)
        document.opened.connect(lambda: self._leave(None))
        document.edited.connect(lambda _: self.pause())
        current.photo_changed.connect(self._follow)

    @property
    def playing(self) -> bool:
        return self._timer.isActive()

    @property
    def is_seeking(self) -> bool:
        return self._decoding is not None

    @property
    def title(self) -> str:
        return video_titles(self._document.project.videos).get(self.name or "", "")

    def open(self, name: str) -> None:
        """Show one of the project's videos, at its first listed frame."""
        project = self._document.project
        self._navigation.show_photo(project.frame_id(name, min(project.videos[name], default=0)))

    def seek(self, number: int) -> None:
        """Stop at a frame. The one in view stays until that is decoded."""
        self.pause()
        self._want(number)

    def step(self, frames: int) -> None:
        self.seek(self.number + frames)

    def play(self) -> None:
        if self.video:
            self._want(0 if self.number == len(self.video) - 1 else self.number)
            self._position, self._ticked = float(self.video.times[self.number]), time.monotonic()
            self._timer.start()
            self.moved.emit()

    def pause(self) -> None:
        if self.playing:
            self._timer.stop()
            self._stay()

    def toggle(self) -> None:
        self.pause() if self.playing else self.play()

    def set_marks(self, marks: Marks) -> None:
        """In place of any with that title. They last until another video is shown."""
        self.marks[marks.title] = marks
        self.marks_changed.emit()

    def show_span(self, first: float, frames: float) -> None:
        length = len(self.video) if self.video else 1
        frames = min(max(frames, _NARROWEST), length)
        first = min(max(first, 0), length - frames)
        self.span = first, first + frames
        self.span_changed.emit()

    def _advance(self) -> None:
        """Frames are left out where decoding cannot keep up."""
        assert self.video
        now, times = time.monotonic(), self.video.times
        self._position, self._ticked = self._position + (now - self._ticked) * self.speed, now
        number = int(np.searchsorted(times, self._position, "right")) - 1
        if number == len(times) - 1:
            self.seek(number)
        elif number != self.number:
            self._want(number)

    def _want(self, number: int) -> None:
        if self.video:
            self._move(min(max(number, 0), len(self.video) - 1))
            if not self._decoding and self._current.photo and self._current.photo.frame != self.number:
                self._decode()

    def _decode(self) -> None:
        assert self.video
        frame = VideoFrame(self.video.path, self.number)
        arrive = partial(self._arrive, self.number)
        self._decoding = self._document.jobs.run(
            lambda _: SourcePicture(frame), arrive, failed=arrive, lane="photos"
        )

    def _arrive(self, number: int, outcome: SourcePicture | Exception) -> None:
        self._decoding, project = None, self._document.project
        if self.name not in project.videos:
            return
        if isinstance(outcome, Exception):  # the current photo then says what is wrong
            self._navigation.load(project.frame_id(self.name, number))
            return
        if number != self.number:
            self._decode()
        self._showing = True
        try:
            self._current.load(project.frame_id(self.name, number), (), outcome)
        finally:
            self._showing = False

    def _move(self, number: int) -> None:
        self.number, (first, last) = number, self.span
        if self.video and not first <= number + 0.5 <= last:
            self.show_span(number - (last - first) * (0.1 if self.playing else 0.5), last - first)
        self.moved.emit()

    def _stay(self) -> None:
        """At the frame in view, which the user may be about to edit."""
        if self._decoding:
            self._decoding.cancel()
            self._decoding = None
        self._move((self._current.photo and self._current.photo.frame) or 0)

    def _follow(self) -> None:
        """Something else may have changed the photo, or the video's file."""
        if self._showing:
            return
        photo, jobs = self._current.photo, self._document.jobs
        self._timer.stop()
        if (name := photo.video if photo else None) != self.name:
            self._leave(name)
        self._stay()
        if name is not None:
            first = VideoFrame(self._document.project.root / name, 0)
            jobs.run(
                lambda job: first.video(job.report),
                self._take,
                key=self,
                title="" if self.video else f"Reading {first.file.name}",
                failed=lambda _: self._take(None),
                lane="photos",
            )

    def _leave(self, name: str | None) -> None:
        self._timer.stop()
        self._document.jobs.cancel(self)
        self.name, self.video, self.marks = name, None, {}
        self.video_changed.emit()

    def _take(self, video: "Video | None") -> None:
        if video is not self.video:
            self.video = video
            self.show_span(0, np.inf)
            self.video_changed.emit()
            if video and video.truncated:
                self._document.messages.alert(
                    f"{video.warning}. The frames before that are shown.", error=False
                )
