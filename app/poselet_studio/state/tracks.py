"""The tracks of the video that is being shown."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

import poselets.tracking as tracking
from poselet_studio.state.current import CurrentPhoto
from poselet_studio.state.document import Document
from poselet_studio.state.importing import import_module_locked, import_then
from poselet_studio.state.jobs import Job
from poselet_studio.state.player import Marks, Player
from poselet_studio.state.track_step import TrackStep
from poselets._utils import PoseletsError
from poselets.labels import Category, Dataset, Edit, Instance, Photo
from poselets.models import found_category
from poselets.project import EditConflict, ProjectChange, ReadOnlyProject, StoreError

if TYPE_CHECKING:
    from poselet_studio.state.track_files import Overview
    from poselets.tracking import Series, Suspect, TrackEdit, TrackFile, TrackInfo

WORKSPACE = "Annotate"  # the one that draws tracks
_FILES = "poselet_studio.state.track_files"
_OVERVIEW = "tracks overview"
_FRAMES_A_PHOTO = 20  # that take as long to rewrite as one photo's labels


class VideoTracks(QObject):
    """A track is known by its number, which is its place in `names`."""

    changed = Signal()  # anything but `poses`
    poses_changed = Signal()
    pointed_at = Signal(float, float)  # a place in the frame that should be in view

    def __init__(self, document: Document, current: CurrentPhoto, player: Player) -> None:
        super().__init__(document)
        self._document, self._current, self._player = document, current, player
        self.file: TrackFile | None = None  # it knows the labels of the current frame only
        self.info: TrackInfo | None = None
        self.length = 0  # frames that have been tracked
        self._unlabelled: dict[int, NDArray[np.floating]] = {}
        self.series: dict[int, Series] = {}
        self.suspects: list[Suspect] = []
        self.keypoint: int | None = None  # that `series` follow; None for the centre
        self.selected: int | None = None
        self.shown = self.trails_shown = True
        self.run: Job | None = None  # the tracking or import that is writing files
        self.replacing: set[str] = set()  # videos whose files it has yet to replace; they stay closed
        self._colors: dict[str, int] | None = None
        self._waiting: Callable[[], object] | None = None
        player.video_changed.connect(self.close)
        player.video_changed.connect(self.load)
        current.photo_changed.connect(self._read_poses)
        current.selection_changed.connect(self._follow_selection)
        document.edited.connect(self._edited)

    @property
    def names(self) -> tuple[str, ...]:
        return self.info.names if self.info else ()

    @property
    def poses(self) -> dict[int, NDArray[np.floating]]:
        """The (K, 3) poses on show: those of this frame that are not labels."""
        return self._unlabelled if self.shown else {}

    @property
    def category(self) -> Category | None:
        return found_category(self.info, self._document.project.categories) if self.info else None

    @property
    def is_reading(self) -> bool:
        """Whether `series` and `suspects` are out of date."""
        return any(key in (self, _OVERVIEW) for key in self._document.jobs.active.values())

    @property
    def colors(self) -> dict[str, int]:
        """The number of the colour of each individual and track, by name."""
        if self._colors is None:
            self._colors = {name: i for i, name in enumerate(self._document.project.individuals(self.names))}
        return self._colors

    def load(self) -> None:
        """Read the video's file afresh, if it has one."""
        if self._player.video:
            import_then(self._document.jobs, _FILES, self._open, key=self)

    def close(self) -> None:
        self._document.jobs.cancel(_OVERVIEW)
        self._colors = None
        if self.file:
            self.file.close()
            self.file = self.info = self.keypoint = self.selected = self._waiting = None
            self._take_overview(None)
            self._read_poses()

    def refresh(self) -> None:
        """Catch up with a change to the open file."""
        if self.file:
            self.info, self.length, self._colors = self.file.info, len(self.file), None
            if self.selected is not None and self.selected >= len(self.names):
                self.selected = None
            self._keep(self.series, self.suspects)
            self._read_poses()
            self._read_overview()
            self.changed.emit()

    def when_read(self, then: Callable[[], object]) -> None:
        """Call it once `series` and `suspects` are up to date, in place of any that is waiting."""
        self._waiting = then if self.is_reading else None
        if not self._waiting:
            then()

    def select(self, track: int | None) -> None:
        self.set_option("selected", track)

    def follow_keypoint(self, keypoint: int | None) -> None:
        self.keypoint = keypoint
        self._read_overview()

    def set_option(self, option: str, value: object) -> None:
        setattr(self, option, value)
        self._read_poses()
        self.changed.emit()

    def as_labels(self) -> dict[int, Instance]:
        """`poses`, even if they are hidden, as objects with new ids, by track."""
        project, info, category = self._document.project, self.info, self.category
        if not (info and category):
            return {}
        found = {
            track: tracking.as_label(pose, info.names[track], info, category)
            for track, pose in self._unlabelled.items()
        }
        return {
            track: replace(each, id=project.new_id()) for track, each in found.items() if each.has_keypoints
        }

    def label_keypoint(self, keypoint: int) -> int | None:
        """Where a keypoint of `poses` is in those objects, if they have it."""
        return (
            tracking.label_keypoint(keypoint, self.info, self.category)
            if self.info and self.category
            else None
        )

    def with_labels(self, photo: Photo, labels: dict[int, Instance]) -> Photo:
        """The current frame with those of `as_labels`. With the known number of individuals, it is complete."""
        photo, category = replace(photo, instances=(*photo.instances, *labels.values())), self.category
        if (
            category
            and self.info
            and len(photo.instances_of(category)) == self.info.count
            and not photo.proposals
        ):
            return replace(photo, complete=photo.complete | {category.id})
        return photo

    def label_frame(self) -> bool:
        """Make the current frame's poses labels, as one undo step."""
        photo, labels, messages = self._current.editable, self.as_labels(), self._document.messages
        if not (photo and labels):
            lacking = (
                f"This project has no category “{self.info.category}”"
                if self.info and self._unlabelled
                else ""
            )
            messages.notify(lacking or "This frame has no tracked poses that are not labels")
            return False
        if saved := self._document.edit("label tracked poses", self.with_labels(photo, labels)):
            messages.notify("This frame's poses are now labels")
        return saved

    def step(self, labels: Edit, edits: "dict[str, TrackEdit]") -> TrackStep:
        """One undo step for an edit of labels and those of tracks, which are by the identity of each video."""
        video, frame = self._player.name or "", self._player.number
        return TrackStep(
            labels.text, labels.photos, video=video, frame=frame, tracks=edits, write=self._write
        )

    def frames_with_poses(self, photo_ids: list[int]) -> set[int]:
        """Those of the photos that have tracked poses which are not labels. It may raise `Cancelled`."""
        project = self._document.project
        if not project.videos:
            return set()
        find = partial(import_module_locked(_FILES).frames_with_poses, project, set(photo_ids))
        return self._document.run_blocking("Reading the tracks", len(photo_ids), find)

    def renamings(self, old: str, new: str) -> "dict[str, TrackEdit]":
        """For `step`: what renames a track in every video. Raises if that would make two tracks one."""
        project = self._document.project
        return import_module_locked(_FILES).renamings(project, old, new) if project.videos else {}

    def _write(self, identity: str, edit: "TrackEdit") -> None:
        if self.run:
            raise StoreError("Stop tracking first")
        try:
            with tracking.TrackFile(tracking.tracks_path(self._document.project.path, identity)) as file:
                self._document.run_blocking(
                    edit.text, len(file) // _FRAMES_A_PHOTO, lambda _: file.apply(edit)
                )
        except ReadOnlyProject:
            raise  # the user is asked where to keep the project, and this is tried again
        except PoseletsError as error:
            raise EditConflict(str(error)) from None
        self.refresh()

    def _follow_selection(self) -> None:
        if (instance := self._current.instance) and instance.individual in self.names:
            self.select(self.names.index(instance.individual))

    def _open(self) -> None:
        video = self._player.video
        if not video or self._player.name in self.replacing:
            return
        try:
            if (
                not self.file
                and (path := tracking.tracks_path(self._document.project.path, video.identity)).exists()
            ):
                self.file = tracking.TrackFile(path)
            self.refresh()
        except PoseletsError as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self.close()
        self._document.messages.alert(f"{error}. Choose Tracks > Restore Tracks, or track the video again.")

    def _edited(self, change: ProjectChange) -> None:
        self._colors, frames = None, self._document.project.videos.get(self._player.name or "", {})
        if self.file and (
            change.listing or change.categories or not change.photos.isdisjoint(frames.values())
        ):
            self.refresh()

    def _read_poses(self) -> None:
        had_poses, self._unlabelled = bool(self._unlabelled), {}
        photo, project, file = self._current.photo, self._document.project, self.file
        if file and photo and photo.video == self._player.name and (number := photo.frame) is not None:
            try:
                frame = Dataset(project.root, project.categories, (replace(photo, excluded=False),))
                tracking.show_labels(file, frame, frame.path(photo))
                found = tracking.unlabelled_poses(file, number)
            except PoseletsError as error:
                self._fail(error)
                return
            self._unlabelled = {track: pose for track, pose in found.items() if track < len(self.names)}
        if file or had_poses:
            self.poses_changed.emit()

    def _read_overview(self) -> None:
        read, project = import_module_locked(_FILES).overview, self._document.project
        work = partial(read, project, self._player.name, self.keypoint, not self.run)
        self._document.jobs.run(work, self._take_overview, key=_OVERVIEW, failed=self._fail)

    def _keep(self, series: dict[int, "Series"], suspects: list["Suspect"]) -> None:
        """Without the tracks that an undo has taken away."""
        self.series = {track: each for track, each in series.items() if track < len(self.names)}
        self.suspects = [each for each in suspects if each.track < len(self.names)]

    def _take_overview(self, overview: "Overview | None") -> None:
        self._keep(*overview or ({}, []))
        self._player.set_marks(
            Marks("Suspect", sorted({each.start for each in self.suspects}), "error", "cross")
        )
        self.changed.emit()
        if then := self._waiting:
            self._waiting = None
            then()
