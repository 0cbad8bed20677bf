"""The File menu."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu

from poselet_studio.canvas.saving import save_view
from poselet_studio.shell.add_photos import copy_photos
from poselet_studio.shell.import_export import ImportExport
from poselet_studio.shell.maintenance import Maintenance
from poselet_studio.shell.new_project import VIDEOS, NewProjectDialog
from poselet_studio.shell.opening import Opener, recent
from poselet_studio.state.jobs import Job
from poselet_studio.state.paths import is_installed
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, literal
from poselet_studio.widgets.dialogs import choose_file, choose_save_file
from poselet_studio.workspaces.base import Workspace
from poselets._utils import PHOTO_SUFFIXES, PoseletsError, is_video, photo_name
from poselets.media import VideoFrame
from poselets.project import Backup, add_photos, add_videos, back_up, list_backups, restore_edit


class FileMenu(QMenu):
    def __init__(
        self,
        window: QMainWindow,
        session: Session,
        opener: Opener,
        maintenance: Maintenance,
        open_path: Callable[[Path], None],
    ) -> None:
        super().__init__("&File", window)
        self._window, self._session, self._open = window, session, open_path
        self.exchange = exchange = ImportExport(window, session, open_path)
        opener.import_wanted.connect(exchange.start_import)
        self._opener = opener
        self._wanted: list[Path] = []  # for the new project that is being opened
        opener.opened.connect(self._started)
        opener.failed.connect(self._wanted.clear)
        action(self, "New Project…", self.new_project, "Ctrl+N")
        action(self, "Open Folder…", self.open_folder, ["Ctrl+O", "Ctrl+U"])
        action(self, "Open Video…", self._open_video)
        action(self, "Open Project or Data Set…", self._open_file, "Ctrl+Shift+O")
        self.recent = self.addMenu("Open Recent")
        self.recent.aboutToShow.connect(self._list_recent)
        self.addSeparator()
        action(self, "Import Labels from a File…", exchange.import_file, "Ctrl+Shift+I")
        action(self, "Import Labels from a Folder…", exchange.import_folder)
        self._add_photos = action(self, "Add Photos…", self._choose_photos)
        action(self, "Add Videos…", self._choose_videos)
        action(self, "Look for New Photos", maintenance.scan, "F5")
        self.addSeparator()
        action(
            self, "Save", partial(session.messages.notify, "Every change is saved as you make it"), "Ctrl+S"
        )
        action(self, "Export…", lambda: exchange.export(opener.source), "Ctrl+Shift+E")
        self._save_picture = action(self, "Save View as Picture…", self._save_view, "Ctrl+Shift+S")
        self.backups = self.addMenu("Restore Backup")
        self.backups.aboutToShow.connect(self._list_backups)
        self.addSeparator()
        action(self, "Quit", window.close, "Ctrl+Q")

    def new_project(self) -> None:
        def start(paths: list[Path]) -> None:
            self._wanted[:] = paths
            self._open(paths[0])

        NewProjectDialog(self._window, start).open()

    def add_track_actions(self, importing: QAction, export: QAction) -> None:
        self.insertAction(self._add_photos, importing)
        self.insertAction(self._save_picture, export)

    def open_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._window, "Open Folder"):
            self._open(Path(chosen))

    def dropped(self, paths: list[Path]) -> None:
        """Photos and videos join the open project. Labels may be imported or opened."""
        if all(map(is_video, paths)):
            self._add_videos(paths)
        elif self._can_grow and all(each.suffix.lower() in PHOTO_SUFFIXES for each in paths):
            self._add(partial(copy_photos, paths, self._session.project.root), "Adding photos")
        else:
            # Several files are one set with a file for each photo.
            path = paths[0].parent if paths[1:] and all(map(Path.is_file, paths)) else paths[0]
            self.exchange.import_or_open(path) if self._can_grow else self._open(path)

    @property
    def _can_grow(self) -> bool:
        return self._session.document.is_open and not is_installed(self._session.project.root)

    def _started(self) -> None:
        session, paths, self._wanted[:] = self._session, [*self._wanted], []
        if not paths or paths[0].resolve() != self._opener.source:
            return
        if session.project.on_disk:
            text = f"{paths[0].name} already has a project, so that was opened."
            session.messages.alert(text + " The other videos were not added." * bool(paths[1:]), error=False)
        elif paths[1:]:
            self._add_videos(paths)

    def _choose_photos(self) -> None:
        kinds = f"Photos ({' '.join(f'*{suffix}' for suffix in sorted(PHOTO_SUFFIXES))})"
        if chosen := QFileDialog.getOpenFileNames(self._window, "Add Photos", "", kinds)[0]:
            self.dropped([Path(each) for each in chosen])

    def _choose_videos(self) -> None:
        if chosen := QFileDialog.getOpenFileNames(self._window, "Add Videos", "", VIDEOS)[0]:
            self._add_videos([Path(each) for each in chosen], even_to_sample=self._session.project.on_disk)

    def _open_video(self) -> None:
        if chosen := QFileDialog.getOpenFileName(self._window, "Open Video", "", VIDEOS)[0]:
            self._open(Path(chosen))

    def _add_videos(self, files: list[Path], even_to_sample: bool = False) -> None:
        """They stay where they are. With no project of the user's open, the video is opened, or their folder."""
        session, project = self._session, self._session.project
        if not (self._can_grow or even_to_sample):
            self._open(files[0].parent if files[1:] else files[0])
            return

        def add(_: object) -> None:
            names = [photo_name(file, project.root) for file in files]
            if session.project is project and session.document.write(lambda: add_videos(project, names)):
                session.player.open(names[0])
                session.messages.notify(f"Added {count(len(names), 'video')}")

        session.jobs.run(
            lambda job: VideoFrame(files[0], 0).video(job.report), add, title=f"Reading {files[0].name}"
        )

    def _add(self, work: Callable[[Job], list[Path]], title: str) -> None:
        session, project = self._session, self._session.project

        def add(files: list[Path]) -> None:
            names = [photo_name(file, project.root) for file in files]
            if session.project is project and session.document.write(lambda: add_photos(project, names)):
                session.navigation.show_photo(project.find(names[0]))
                session.messages.notify(f"Added {count(len(names), 'photo')}")

        session.jobs.run(work, add, title=title)

    def _open_file(self) -> None:
        if chosen := choose_file(self._window, "Open Project or Data Set"):
            self._open(chosen)

    def _list_recent(self) -> None:
        self.recent.clear()
        for entry in recent():
            path = Path(entry["path"])
            action(self.recent, literal(f"{entry['title']}  ({path.parent})"), partial(self._open, path))
        if self.recent.isEmpty():
            self.recent.addAction("None yet").setEnabled(False)

    def _list_backups(self) -> None:
        self.backups.clear()
        for backup in list_backups(self._session.project.path) if self._session.document.is_open else ():
            title = f"{backup.time.astimezone():%a %d %b %Y, %H:%M:%S}"
            title += " (before the format upgrade)" if backup.before_migration else ""
            action(self.backups, title, partial(self._restore, backup))
        if self.backups.isEmpty():
            self.backups.addAction("None yet").setEnabled(False)

    def _restore(self, backup: Backup) -> None:
        session, project = self._session, self._session.project
        try:
            # So that the present can be restored too, even after closing. Thinning out could delete `backup`.
            session.document.run_blocking(
                "Backing up", len(project.names), lambda _: back_up(project.path, thin_out=False)
            )
        except (PoseletsError, OSError) as error:
            session.messages.notify(f"No backup was made: {error}")
        if session.document.apply_prepared(
            "restore backup", len(project.names), lambda _: restore_edit(project, backup)
        ):
            session.messages.notify("Restored the backup. You can undo this.")

    def _save_view(self) -> None:
        workspace = next((each for each in self._window.findChildren(Workspace) if each.isVisible()), None)
        if workspace is None:
            return
        if path := choose_save_file(self._window, "Save View", "", {".png": "PNG", ".svg": "SVG"}):
            try:
                save_view(workspace.picture_widget(), path)
                self._session.messages.notify(f"Saved {path}")
            except PoseletsError as error:
                self._session.messages.alert(str(error))
