"""Handing photos to other people, each of whom gets a project of their own."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QLineEdit, QRadioButton, QSpinBox, QWidget

from poselet_studio.state.jobs import Cancelled, Job
from poselet_studio.state.paths import export_folder
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import button, column, label, row
from poselet_studio.widgets.dialogs import Dialog, typed_path, wait_for
from poselets._utils import PoseletsError, part_of
from poselets.formats import check_share_folder, divide, share_folder, write_share

_MOST_LINES = 6


class ShareDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, selected: list[int]) -> None:
        super().__init__(parent, "Share Photos")
        self._session, self._selected, self._listed = session, selected, session.navigation.order
        self.people = QLineEdit(placeholderText="Names, with commas between them")
        self.only_selected = QRadioButton(f"The {count(len(selected), 'selected photo')}")
        self.all_listed = QRadioButton(f"The {count(len(self._listed), 'listed photo')}")
        (self.only_selected if len(selected) > 1 else self.all_listed).setChecked(True)
        self.overlap = QSpinBox(maximum=max(len(selected), len(self._listed)))
        beside, root = export_folder(session.project), session.project.root
        self.place = QLineEdit(str(root.parent if beside.is_relative_to(root) else beside))
        self.summary = label(wrap=True, lines=4)
        self._make = button("Make Shares", self.accept, primary=True)
        tip = "Photos that several people label show how well they agree"
        about = "Each person gets a folder with copies of their photos and a project. They send back the project file."
        self.arrange(
            label(about, "muted", wrap=True),
            column(label("For whom", "heading"), self.people),
            column(
                label("Photos to divide", "heading"),
                self.only_selected,
                self.all_listed,
                row(label("Photos that everyone gets", tip=tip), self.overlap, None),
            ),
            column(label("Make the folders in", "heading"), row(self.place, button("Choose…", self._choose))),
            self.summary,
            row(None, button("Cancel", self.reject), self._make),
            spacing=14,
        )
        self.setMinimumWidth(520)
        for signal in (self.people.textChanged, self.only_selected.toggled, self.overlap.valueChanged):
            signal.connect(self._describe)
        self._describe()

    def accept(self) -> None:
        session, project, shares = self._session, self._session.project, self._shares()

        def write(job: Job) -> None:
            for _, _, folder in shares:
                check_share_folder(project, folder)
            for index, (name, ids, folder) in enumerate(shares):
                write_share(project, ids, folder, name, part_of(job.report, index, len(shares)))

        if not session.document.write(project.save):
            return
        try:
            wait_for(self, "Copying the photos", write)
        except Cancelled:
            self.summary.setText("Cancelled. Shares that were already finished are kept.")
        except (PoseletsError, OSError) as error:
            self.summary.setText(f"{error}.")
        else:
            made = ", ".join(folder.name for _, _, folder in shares)
            text = f"Made {made} in {shares[0][2].parent}. Send each person their whole folder."
            session.messages.alert(text, error=False, transient=True)
            super().accept()

    def _shares(self) -> list[tuple[str, list[int], Path]]:
        """The name, the photos and the folder of each person."""
        project, typed = self._session.project, (each.strip() for each in self.people.text().split(","))
        names = list({each.casefold(): each for each in typed if each}.values())
        ids = self._selected if self.only_selected.isChecked() else self._listed
        parent = export_folder(project) / typed_path(self.place.text())
        parts = zip(names, divide(ids, len(names), self.overlap.value()), strict=True)
        return [(name, own, share_folder(project, parent, name)) for name, own in parts]

    def _describe(self) -> None:
        shares = self._shares()
        lines = [f"{name} gets {count(len(ids), 'photo')}, in {folder.name}" for name, ids, folder in shares]
        self.summary.setText("\n".join(lines[:_MOST_LINES] + ["…"] * (len(lines) > _MOST_LINES)))
        self.overlap.setEnabled(len(shares) > 1)
        self._make.setEnabled(bool(shares) and all(ids for _, ids, _ in shares))

    def _choose(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Make the Folders In", self.place.text()):
            self.place.setText(chosen)
