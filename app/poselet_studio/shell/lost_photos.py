"""What to do about a photo that is missing, or that its labels no longer fit."""

from collections.abc import Callable, Set
from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from poselet_studio.session import Alert, Session
from poselet_studio.shell.bars import Banner
from poselet_studio.shell.upkeep import Upkeep
from poselet_studio.widgets import count
from poselets.errors import PoseletsError, UnreadablePhoto
from poselets.labels import Photo, folder
from poselets.labels.edits import Edit
from poselets.labels.fit import misfit, refitted
from poselets.labels.project import Change
from poselets.paths import holds_any


class LostPhotoBanner(Banner):
    def __init__(self, session: Session, upkeep: Upkeep) -> None:
        super().__init__()
        self._session, self._upkeep = session, upkeep
        session.photo_changed.connect(self._update)
        session.pixels_changed.connect(self._update)
        session.edited.connect(lambda _: self._update() if self.alert else None)

    def _update(self) -> None:
        session, photo = self._session, self._session.photo
        if not (photo and session.problem):
            self.dismiss()
            return
        actions: list[tuple[str, Callable[[], object]]] = [("Locate…", self._locate)]
        if session.picture:
            if misfit(photo, session.picture.size):
                actions.insert(0, ("Fit the Labels", partial(self._refit, {photo.id})))
                if len(misfits := session.project.misfits | {photo.id}) > 1:
                    actions.insert(1, (f"Fit All {len(misfits):,}", partial(self._refit, misfits)))
            actions.append(("Use the Labels Anyway", partial(self._relink, session.project.file(photo.id))))
        elif not session.project.file(photo.id).exists():
            actions.append(
                ("Remove from Project", lambda: session.apply(Edit("remove photo", ((photo, None),))))
            )
        kept = " Its labels are kept." if photo.instances else ""
        self.present(Alert(f"{session.problem}.{kept}", tuple(actions), error=True))

    def _locate(self) -> None:
        project, photo = self._session.project, self._session.photo
        chosen, _ = QFileDialog.getOpenFileName(self, "Locate Photo", str(project.root))
        if not (chosen and photo):
            self._update()
            return
        file, parts = Path(chosen), Path(photo.name).parts
        all_gone = not holds_any(project.root, project.names.values())
        if all_gone and file.parts[-len(parts) :] == parts:  # the whole folder has moved
            self._write(lambda: project.set_root(file.parents[len(parts) - 1]))
        else:
            self._relink(file)

    def _refit(self, photo_ids: Set[int]) -> None:
        """Scale labels to their photos, and turn those that were made before the EXIF rotation."""
        session, project, hopeless = self._session, self._session.project, set()

        def fitted(photo: Photo) -> Photo:
            with suppress(UnreadablePhoto):
                if result := refitted(photo, project.file(photo.id)):
                    return result
            hopeless.add(photo.id)
            return photo

        if session.edit_each(f"fit the labels of {count(len(photo_ids), 'photo')}", photo_ids, fitted):
            project.misfits -= photo_ids - hopeless
            project.replaced -= photo_ids - hopeless
            session.maintain(lambda: Change(frozenset(photo_ids)))
        if hopeless:
            session.alert(
                f"The labels of {count(len(hopeless), 'photo')} cannot be fitted: the file has another shape,"
                " so it was cropped or turned by hand. Locate the photo that was labelled."
            )
        self._update()

    def _relink(self, file: Path) -> None:
        if photo := self._session.photo:
            self._write(lambda: folder.relink(self._session.project, photo.id, file))

    def _write(self, write: Callable[[], Change]) -> None:
        try:
            self._session.maintain(write)
        except PoseletsError as error:
            self._session.alert(str(error))
        self._session.reload_photo()
        self._upkeep.survey()
