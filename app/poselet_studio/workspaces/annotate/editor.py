"""What is being annotated right now, and the one way in which it is written."""

from functools import lru_cache
from itertools import cycle, islice

from PySide6.QtCore import QObject, Signal

from poselet_studio.canvas.palette import OBJECTS
from poselet_studio.state.selection import ObjectRef
from poselet_studio.state.session import Session
from poselet_studio.workspaces.annotate.suggestions import Suggestions
from poselets.labels import (
    Box,
    Category,
    Instance,
    Origin,
    Photo,
    Skeleton,
    illustrated,
    poses,
    with_instance,
    without,
    without_repeats,
)
from poselets.project import ProjectChange

Point = tuple[float, float]
_EXAMPLE_PHOTOS = 20


class Editor(QObject):
    changed = Signal()  # anything that the panel or the menus show
    corrected = Signal(object)  # a proposal whose points have moved, and whose mask should follow

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self.session, self.current = session, session.current
        self.draft: Instance | None = None  # the object as the gesture in progress would leave it
        self.hovered: ObjectRef | None = None
        self.next_keypoint: int | None = None  # while placing
        self.labels_hidden = False
        self.masks_shown = True
        self.names_shown = False
        self.loupe_shown = True
        self.brush_size = 24.0  # screen pixels
        self._category_id: int | None = None
        self._guessed = False  # whether a guide was made without examples
        self.current.photo_changed.connect(self._redraw_guide)
        self.guide = lru_cache(maxsize=16)(self._guide)
        self.suggestions = Suggestions(session, self)
        self.suggestions.changed.connect(self.changed)
        session.document.opened.connect(self._forget_project)
        session.document.edited.connect(self._edited)
        for signal in self.current.photo_changed, self.current.pixels_changed, self.current.selection_changed:
            signal.connect(self._view_changed)

    @property
    def photo(self) -> Photo | None:
        return self.current.editable

    @property
    def size(self) -> tuple[int, int]:
        return self.current.size

    @property
    def objects(self) -> tuple[Instance, ...]:
        """The photo's labels, then its proposals."""
        return self.photo.instances + self.photo.proposals if self.photo else ()

    @property
    def selected(self) -> Instance | None:
        return self.current.instance if self.photo else None

    @property
    def active(self) -> Instance | None:
        """The selected object, or the one that is waiting for its first point."""
        return self.selected or (self.suggestions.started if self.photo else None)

    @property
    def keypoint(self) -> int | None:
        """The index of the selected keypoint."""
        selection = self.current.selection
        return selection.keypoint if self.selected and isinstance(selection, ObjectRef) else None

    @property
    def category(self) -> Category | None:
        """That of new objects: the chosen one, or else the first that has keypoints."""
        categories = self.session.project.categories
        return min(
            categories, key=lambda each: (each.id != self._category_id, not each.skeleton.names), default=None
        )

    def choose_category(self, category_id: int) -> None:
        self._category_id = category_id
        self.changed.emit()

    def category_of(self, instance: Instance) -> Category:
        return self.session.project.category(instance.category_id)

    def skeleton(self, instance: Instance) -> Skeleton:
        return self.category_of(instance).skeleton

    def is_proposal(self, instance: Instance) -> bool:
        photo = self.current.photo
        return photo is not None and any(each.id == instance.id for each in photo.proposals)

    def object_colors(self) -> dict[int, int]:
        """The number of each object's colour, by id. An individual has the same one in every photo."""
        photo = self.current.photo
        objects = sorted(photo.instances + photo.proposals if photo else (), key=lambda each: each.id)
        if self.draft and self.draft.individual:  # it may be a tracked pose, which is not in the photo yet
            objects.append(self.draft)
        known = self.session.tracks.colors if any(each.individual for each in objects) else {}
        named = {each.id: known[each.individual] for each in objects if each.individual in known}
        taken = {each % len(OBJECTS) for each in named.values()}
        free = cycle([each for each in range(len(OBJECTS)) if each not in taken] or range(len(OBJECTS)))
        return {each.id: next(free) for each in objects if each.id not in named and not each.crowd} | named

    def title(self, instance: Instance) -> str:
        if instance.crowd:
            return f"Ignore {self.category_of(instance).name}"
        return self.category_of(instance).name

    def new_instance(self) -> Instance:
        """An empty object, whose box will follow whatever is put in it."""
        assert self.category
        new_id = self.session.project.new_id()
        return Instance(new_id, self.category.id, Box(0, 0, 0, 0), origin=Origin.DRAWN, auto_box=True)

    def select(self, instance: Instance | None, keypoint: int | None = None) -> None:
        self.current.select(ObjectRef(instance.id, keypoint) if instance else None)

    def select_proposal(self, start: int = 0) -> None:
        """Select the photo's proposal at that position, or else its first, if it has any."""
        if proposals := self.current.photo.proposals if self.current.photo else ():
            self.current.select(ObjectRef(proposals[start if start < len(proposals) else 0].id))

    def with_keypoint(self, instance: Instance, index: int, at: Point, state: int) -> Instance:
        """The object with one keypoint placed, moved or removed. A proposal's suggestions follow it."""
        changed = poses.with_keypoint(instance, self.skeleton(instance), index, at, state, self.size)
        return self.suggestions.follow(instance, changed, index)

    def commit(self, text: str, instance: Instance, keypoint: int | None = None) -> bool:
        """Save an object as one undo step and select it. One that has nothing left in it is deleted."""
        if (photo := self.photo) is None:
            return False
        if instance.auto_box and not (instance.has_keypoints or instance.mask):
            return self.session.document.edit(text, without(photo, instance.id))
        saved = self.save(text, with_instance(photo, instance))
        if saved:
            self.select(instance, keypoint)
            before, now = photo.find(instance.id), self.selected
            if before and now and before.keypoints != now.keypoints and self.suggestions.has_models_mask(now):
                self.corrected.emit(now)
        return saved

    def save(self, text: str, photo: Photo) -> bool:
        """Save the current photo as one undo step. An object whose individual is here already is left unnamed."""
        distinct = without_repeats(self.photo or photo, photo)
        saved = self.session.document.edit(text, distinct)
        if saved and distinct != photo:
            self.session.messages.notify(
                "That individual is already in this photo. Shift+I names this object."
            )
        return saved

    def _guide(self, category: Category) -> Skeleton:
        """The category's skeleton with a figure and definitions to show."""
        project = self.session.project
        labelled = islice((each for each in project.names if project.status(each).objects), _EXAMPLE_PHOTOS)
        examples = (each for photo_id in labelled for each in project.photo(photo_id).instances_of(category))
        found = list(examples)
        self._guessed |= not found and not category.skeleton.layout
        return illustrated(category.skeleton, found)

    def _redraw_guide(self) -> None:
        """A figure that was drawn with no label to go by is drawn again, once there may be one."""
        if self._guessed and self.session.document.history.done:
            self._guessed = False
            self.guide.cache_clear()

    def _forget_project(self) -> None:
        self._category_id = None
        self.guide.cache_clear()

    def _edited(self, change: ProjectChange) -> None:
        if change.categories:
            self.hovered = None
        self.changed.emit()

    def _view_changed(self) -> None:
        self.hovered = None
        self.changed.emit()
