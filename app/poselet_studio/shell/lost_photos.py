"""What to do about a photo that is missing, or that its labels no longer fit."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog

from poselet_studio.session import Alert, Session
from poselet_studio.shell.bars import Banner
from poselet_studio.shell.opening import Opener
from poselets.errors import PoseletsError
from poselets.images import holds_any
from poselets.labels import folder
from poselets.labels.edits import Edit
from poselets.labels.project import Change


class LostPhotoBanner(Banner):
    def __init__(self, session: Session, opener: Opener) -> None:
        super().__init__()
        self._session, self._opener = session, opener
        session.photo_changed.connect(self._update)
        session.pixels_changed.connect(self._update)

    def _update(self) -> None:
        session, photo = self._session, self._session.photo
        if not (photo and session.problem):
            self.dismiss()
            return
        actions: list[tuple[str, Callable[[], object]]] = [("Locate…", self._locate)]
        if session.picture:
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

    def _relink(self, file: Path) -> None:
        if photo := self._session.photo:
            self._write(lambda: folder.relink(self._session.project, photo.id, file))

    def _write(self, write: Callable[[], Change]) -> None:
        try:
            self._session.maintain(write)
        except PoseletsError as error:
            self._session.alert(str(error))
        self._session.reload_photo()
        self._opener.survey()
