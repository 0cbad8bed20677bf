"""The File menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu

from poselet_studio.canvas.saving import save_view
from poselet_studio.session import Session
from poselet_studio.shell.opening import Opener, recent
from poselet_studio.widgets import action, literal
from poselet_studio.workspace import Workspace
from poselets.errors import PoseletsError
from poselets.labels import backups
from poselets.labels.project import SUFFIX


class FileMenu(QMenu):
    def __init__(
        self, window: QMainWindow, session: Session, opener: Opener, open_path: Callable[[Path], None]
    ) -> None:
        super().__init__("&File", window)
        self._window, self._session, self._opener, self._open = window, session, opener, open_path
        action(self, "Open Folder…", self.open_folder, "Ctrl+O")
        action(self, "Open Project or Data Set…", self._open_file, "Ctrl+Shift+O")
        self.recent = self.addMenu("Open Recent")
        self.recent.aboutToShow.connect(self._list_recent)
        self.addSeparator()
        action(self, "Save View as Picture…", self._save_view, "Ctrl+Shift+S")
        self.backups = self.addMenu("Restore Backup")
        self.backups.aboutToShow.connect(self._list_backups)
        self.addSeparator()
        action(self, "Quit", window.close, "Ctrl+Q")

    def open_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._window, "Open Folder"):
            self._open(Path(chosen))

    def dropped(self, paths: list[Path]) -> None:
        self._open(paths[0])

    def _open_file(self) -> None:
        kinds = f"Projects and data sets (*{SUFFIX} *.json *.txt);;All files (*)"
        if chosen := QFileDialog.getOpenFileName(self._window, "Open Project or Data Set", "", kinds)[0]:
            self._open(Path(chosen))

    def _list_recent(self) -> None:
        self.recent.clear()
        for entry in recent():
            path = Path(entry["path"])
            action(self.recent, literal(f"{entry['title']}  ({path.parent})"), partial(self._open, path))
        if self.recent.isEmpty():
            self.recent.addAction("None yet").setEnabled(False)

    def _list_backups(self) -> None:
        self.backups.clear()
        for backup in backups.list_backups(self._session.project.path) if self._session.is_open else ():
            action(
                self.backups,
                f"{backup.time.astimezone():%a %d %b %Y, %H:%M:%S}",
                partial(self._restore, backup),
            )
        if self.backups.isEmpty():
            self.backups.addAction("None yet").setEnabled(False)

    def _restore(self, backup: backups.Backup) -> None:
        session, project = self._session, self._session.project
        try:
            backups.back_up(project.path)  # so that the present can be restored too, even after closing
        except (PoseletsError, OSError) as error:
            session.notify(f"No backup was made: {error}")
        try:
            if session.apply(backups.restoring(project, backup)):
                session.notify("Restored the backup. Undo takes this back.")
        except PoseletsError as error:
            session.alert(str(error))

    def _save_view(self) -> None:
        workspace = next((each for each in self._window.findChildren(Workspace) if each.isVisible()), None)
        if workspace is None:
            return
        chosen, kind = QFileDialog.getSaveFileName(self._window, "Save View", "", "PNG (*.png);;SVG (*.svg)")
        if chosen:
            path = Path(chosen if Path(chosen).suffix else f"{chosen}.{kind[:3].lower()}")
            try:
                save_view(workspace.picture_widget(), path)
                self._session.notify(f"Saved {path}")
            except PoseletsError as error:
                self._session.alert(str(error))
