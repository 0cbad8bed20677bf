"""Starting imports and exports. Their dialogs are loaded on first use, to keep the launch quick."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import question_box
from poselet_studio.widgets.dialogs import choose_file
from poselets.formats import is_dataset, plan_import, project_file
from poselets.labels import LIKELY
from poselets.project import CopyMerge, Merge


class ImportExport:
    def __init__(self, window: QWidget, session: Session, open_path: Callable[[Path], None]) -> None:
        self._window, self._session, self._open = window, session, open_path

    def import_file(self) -> None:
        if chosen := choose_file(self._window, "Import Labels"):
            self.start_import(chosen)

    def import_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self._window, "Import Labels"):
            self.start_import(Path(chosen))

    def import_or_open(self, path: Path) -> None:
        """Ask which, if `path` holds labels other than the open project's."""
        own = self._session.project.path.resolve()
        self._session.jobs.run(
            lambda _: is_dataset(path) and project_file(path).resolve() != own,
            lambda either: self._ask(path) if either else self._open(path),
        )

    def start_import(self, path: Path) -> None:
        session, project = self._session, self._session.project
        if not session.document.is_open:
            self._open(path)
            return

        session.jobs.run(
            lambda job: plan_import(project, path, LIKELY, job.report),
            self._offer,
            key="import",
            title=f"Importing {path.name}",
        )

    def export(self, source: Path | None) -> None:
        from poselet_studio.shell.export_dialog import ExportDialog

        if self._session.document.is_open:
            ExportDialog(self._window, self._session, source).open()

    def _offer(self, merge: Merge) -> None:
        from poselet_studio.shell.import_dialog import ImportDialog
        from poselet_studio.shell.team.merge_dialog import start_merge

        if merge.project is not self._session.project:
            return
        if isinstance(merge, CopyMerge):
            start_merge(self._window, self._session, merge)
        else:
            ImportDialog(self._window, self._session, merge).open()

    def _ask(self, path: Path) -> None:
        question = (
            f"Import the labels of “{path.name}” into the open project, or open them as a separate project?"
        )
        box = question_box(self._window, "Import or Open", question)
        box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        box.addButton("Open", QMessageBox.ButtonRole.AcceptRole).clicked.connect(lambda: self._open(path))
        importing = box.addButton("Import…", QMessageBox.ButtonRole.AcceptRole)
        importing.clicked.connect(lambda: self.start_import(path))
        box.setDefaultButton(importing)
        box.open()
