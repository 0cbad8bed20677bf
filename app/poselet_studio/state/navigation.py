"""Moving through the listed photos, jumping between workspaces, and going back."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import NamedTuple

from PySide6.QtCore import QObject, Signal

from poselet_studio.state.current import CurrentPhoto
from poselet_studio.state.document import Document
from poselet_studio.state.selection import Selected
from poselet_studio.state.track_step import TrackStep
from poselets._utils import split_name
from poselets.labels import Edit
from poselets.project import ProjectChange

_READ_AHEAD = (1, -1, 2)  # steps from the current photo, likeliest first


class Place(NamedTuple):
    """Somewhere to jump to. None keeps the workspace or photo as it is."""

    workspace: str | None = None  # its title
    photo_id: int | None = None
    selection: Selected = None


class Navigation(QObject):
    ranked = Signal()  # `ranking` changed
    filtered = Signal(str)  # `filter` changed
    jumped = Signal(object)  # the `Place`
    open_wanted = Signal(object, str)  # the path of another data set, and the workspace to show it in

    def __init__(self, document: Document, current: CurrentPhoto) -> None:
        super().__init__(document)
        self._document, self._current = document, current
        self.order = []
        self.ranking: list[int] = []  # photos to list first, in this order
        self.filter = "All"  # the name of the one that the list uses
        self.workspace = ""  # the title of the one in front
        self.back_stack: list[Place] = []
        # Connected before any view is, so that views find the current photo up to date.
        document.opened.connect(self._reset)
        document.edited.connect(self._follow_edit)
        document.replayed.connect(self._show_replayed)

    @property
    def order(self) -> list[int]:
        """The ids of the photos that the list shows."""
        return self._order

    @order.setter
    def order(self, ids: list[int]) -> None:
        self._order = ids
        self._positions: dict[int | None, int] = dict(zip(ids, range(len(ids)), strict=True))

    @property
    def position(self) -> int | None:
        """The current photo's place in `order`, if it is listed."""
        return self._positions.get(self._current.photo_id)

    def rank(self, photo_ids: Iterable[int]) -> None:
        """List these photos first. None at all brings back the order by name."""
        self.ranking = list(photo_ids)
        self.ranked.emit()

    def set_filter(self, name: str) -> None:
        if name != self.filter:
            self.filter = name
            self.filtered.emit(name)

    def list_only(self, name: str) -> None:
        """Use that filter, and go to the first photo that passes it."""
        self.set_filter("All")  # so that the list is made anew
        self.set_filter(name)
        if self.order:
            self.show_photo(self.order[0])

    def show_photo(self, photo_id: int | None) -> None:
        if photo_id != self._current.photo_id and photo_id in self._document.project:
            self.load(photo_id)

    def load(self, photo_id: int | None) -> None:
        """Show a photo afresh, or the first listed one if the project has no such photo."""
        project = self._document.project
        if photo_id not in project:
            photo_id = next(chain(self.order, (project.frame_id(each, 0) for each in project.videos)), None)
        near = (self._offset(photo_id, step) for step in _READ_AHEAD)
        self._current.load(photo_id, [each for each in near if each is not None])

    def neighbour(self, step: int) -> int | None:
        """The id of the photo `step` places on in the list."""
        return self._offset(self._current.photo_id, step)

    def next_listed(self, wanted: Callable[[int], object]) -> int | None:
        """The id of the first such photo after the current one, going round the list."""
        start = 0 if self.position is None else self.position + 1
        return next(filter(wanted, self.order[start:] + self.order[:start]), None)

    def step(self, step: int) -> None:
        self.show_photo(self.neighbour(step))

    def jump(self, place: Place) -> None:
        """Go to a workspace, photo and selection, so that `back` returns."""
        self.back_stack.append(Place(self.workspace, self._current.photo_id, self._current.selection))
        self._arrive(place)

    def back(self) -> None:
        if self.back_stack:
            self._arrive(self.back_stack.pop())

    def _arrive(self, place: Place) -> None:
        self.show_photo(place.photo_id)
        self._current.select(place.selection)
        self.jumped.emit(place)

    def _offset(self, photo_id: int | None, step: int) -> int | None:
        index = (
            self._positions[photo_id] + step if photo_id in self._positions else self._beside(photo_id, step)
        )
        return self.order[index] if 0 <= index < len(self.order) else None

    def _beside(self, photo_id: int | None, step: int) -> int:
        """For a photo that is not listed, the first place; for a frame, counted from its video's listed frames."""
        project = self._document.project
        video, number = (
            split_name(project.name(photo_id)) if photo_id is not None and photo_id in project else ("", None)
        )
        listed = {
            n: self._positions[e] for n, e in project.videos.get(video, {}).items() if e in self._positions
        }
        if number is None or not listed:
            return 0
        if later := [each for each in listed if each > number]:
            return listed[min(later)] + step - (step > 0)
        return listed[max(listed)] + step + (step < 0)

    def _reset(self) -> None:
        self.order, self.back_stack, self.ranking = list(self._document.project.names), [], []

    def _follow_edit(self, change: ProjectChange) -> None:
        project, photo = self._document.project, self._current.photo
        if change.listing:
            self.order = list(project.names)
        if photo and photo.id not in project and photo.video in project.videos:  # it has another id now
            self.load(project.frame_id(photo.video, photo.frame or 0))
        elif photo is None or photo.id not in project or project.name(photo.id) != photo.name or change.links:
            self.load(self._current.photo_id)
        elif change.listing or photo.id in change.photos:
            self._current.refresh(photo.id, change.categories)

    def _show_replayed(self, edit: Edit) -> None:
        if isinstance(edit, TrackStep):
            if edit.video in self._document.project.videos:
                self.show_photo(self._document.project.frame_id(edit.video, edit.frame))
        elif edit.photos and not edit.categories and self._current.photo_id not in edit.photo_ids:
            self.show_photo(edit.photo_ids[0])
