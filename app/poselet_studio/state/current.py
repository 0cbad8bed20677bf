"""The photo that is being shown, its pixels, and what is selected in it."""

from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from PySide6.QtCore import QObject, Signal

from poselet_studio.state.document import Document
from poselet_studio.state.pictures import Pictures, SourcePicture
from poselet_studio.state.selection import ObjectRef, Selected
from poselet_studio.state.viewport import ViewState
from poselets.labels import Instance, Photo, size_mismatch
from poselets.media import ImageSource
from poselets.project import StoreError


class CurrentPhoto(QObject):
    photo_changed = Signal()  # another photo is current; `pixels` may still be None
    pixels_changed = Signal()  # `pixels` arrived, or could not be read
    selection_changed = Signal()

    def __init__(self, document: Document, view: ViewState) -> None:
        super().__init__(document)
        self._document, self._view = document, view
        self.photo: Photo | None = None
        self.picture: SourcePicture | None = None
        self.problem = ""  # why the photo cannot be shown, or why its labels do not fit it
        self.selection: Selected = None
        self._pictures = Pictures(document.jobs, self._picture_arrived)
        document.opened.connect(self._clear)

    @property
    def photo_id(self) -> int | None:
        return self.photo.id if self.photo else None

    @property
    def pixels(self) -> NDArray[np.uint8] | None:
        """The current photo as (height, width, 3) uint8 RGB; None while it loads or if it cannot."""
        return self.picture.pixels if self.picture else None

    @property
    def size(self) -> tuple[int, int]:
        return self.picture.size if self.picture else (0, 0)

    @property
    def editable(self) -> Photo | None:
        """The photo, if it is in view and its labels fit it. Nothing else may be edited."""
        return self.photo if self.picture and not self.problem else None

    @property
    def instance(self) -> Instance | None:
        """The selected object or proposal."""
        selected = self.selection
        return self.photo.find(selected.id) if self.photo and isinstance(selected, ObjectRef) else None

    def select(self, selection: Selected) -> None:
        if type(selection) is not type(self.selection) or selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def load(
        self, photo_id: int | None, upcoming: Iterable[int], picture: SourcePicture | None = None
    ) -> None:
        """Make a photo current. Unless its `picture` is given, read that, and the `upcoming` ones ahead."""
        project, video = self._document.project, self.photo and self.photo.video
        try:
            self.photo = None if photo_id is None else project.photo(photo_id)
        except StoreError as error:
            self._document.report(error, str(error))
            return
        self.picture, self.problem = None, ""
        self.select(None)
        if not (self._view.keep_zoom or (video and self.photo and self.photo.video == video)):
            self._view.fit()
        near = [project.source(each) for each in upcoming]
        if self.photo and (picture := picture or self._pictures.want(project.source(self.photo.id), near)):
            self._take(picture)
        self.photo_changed.emit()
        if self.picture:
            self.pixels_changed.emit()

    def refresh(self, photo_id: int, skeletons_changed: bool) -> None:
        """Read the photo's labels again after an edit. The selection stays if it still exists."""
        before = self.instance
        self.photo, problem = self._document.project.photo(photo_id), self.problem
        if self.picture:
            self._take(self.picture)
        if self.problem != problem:
            self.pixels_changed.emit()
        after = self.instance
        same_skeleton = after and not skeletons_changed and (before or after).category_id == after.category_id
        if isinstance(self.selection, ObjectRef) and not same_skeleton:
            self.select(ObjectRef(after.id) if after else None)

    def _clear(self) -> None:
        self.photo = self.picture = self.selection = None

    def _picture_arrived(self, source: ImageSource, outcome: SourcePicture | Exception) -> None:
        project = self._document.project
        if self.photo and self.photo.id in project and source == project.source(self.photo.id):
            if isinstance(outcome, SourcePicture):
                self._take(outcome)
            else:
                self.problem = str(outcome)
            self.pixels_changed.emit()

    def _take(self, picture: SourcePicture) -> None:
        assert self.photo
        self.picture, photo = picture, self.photo
        if (known := self._document.project.stored_fingerprint(photo.id)) and not picture.matches(known):
            self.problem = f"{photo.name} is no longer the file that was labelled"
        else:
            self.problem = size_mismatch(photo, picture.size)
        if not self.problem:
            self.photo = replace(photo, width=picture.size[0], height=picture.size[1])
