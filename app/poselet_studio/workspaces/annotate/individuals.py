"""The menu that says which individual the selected object is."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QComboBox, QCompleter, QInputDialog, QMenu, QWidget

from poselet_studio.state.jobs import Job
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, literal
from poselet_studio.workspaces.annotate.editor import Editor
from poselets._utils import PoseletsError
from poselets.labels import Edit, with_individual, with_individual_renamed

_LISTED = 25  # names in the menu; the dialog has them all


class IndividualMenu(QMenu):
    def __init__(self, editor: Editor, parent: QWidget) -> None:
        super().__init__("Individual", parent)
        self._editor, self._session, self._widget = editor, editor.session, parent
        self._names: list[QAction] = []
        self._separator = self.addSeparator()
        action(self, "Choose or Type a Name…", self._ask_name, "Shift+I")
        self._rename = action(self, "Rename in All Photos…", self._ask_new_name)
        self.aboutToShow.connect(self._list_names)

    def _list_names(self) -> None:
        current = self._editor.selected.individual if self._editor.selected else ""
        self._rename.setEnabled(bool(current))
        for each in self._names:
            self.removeAction(each)
            each.deleteLater()
        self._names = [
            action(self, literal(name) or "None", partial(self._set_name, name), checked=name == current)
            for name in ("", *self._session.project.individuals()[:_LISTED])
        ]
        self.insertActions(self._separator, self._names)

    def _ask_name(self) -> None:
        text = "Which individual is this? Leave it empty for none."
        self._ask("Set Individual", text, self._session.project.individuals(), self._set_name)

    def _ask_new_name(self) -> None:
        if instance := self._editor.selected:
            text = "New name for this individual in all photos:"
            self._ask("Rename Individual", text, [], partial(self._rename_everywhere, instance.individual))

    def _ask(self, title: str, text: str, names: list[str], then: Callable[[str], None]) -> None:
        if instance := self._editor.selected:
            dialog = QInputDialog(self._widget)
            dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
            dialog.setWindowTitle(title)
            dialog.setLabelText(text)
            dialog.setComboBoxEditable(True)
            dialog.setComboBoxItems(names)
            for box in dialog.findChildren(QComboBox):
                # The usual one would turn a new "ant1" into a known "ant10".
                box.setCompleter(QCompleter(box))
                box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            dialog.setTextValue(instance.individual)
            dialog.textValueSelected.connect(lambda name: then(name if name in names else name.strip()))
            dialog.open()

    def _set_name(self, name: str, _checked: bool = True) -> None:
        photo, instance = self._editor.photo, self._editor.selected
        if photo and instance and name != instance.individual:
            named = with_individual(photo, instance, name)
            others = (named.find(each.id) for each in self._editor.objects if each is not instance)
            swapped = next((each for each in others if each and each != photo.find(each.id)), None)
            text = "swap individuals" if swapped else "set individual"
            if self._session.document.edit(text, named) and swapped:
                self._session.messages.notify(
                    f"The object that was {name} is now {swapped.individual or 'unnamed'}"
                )

    def _rename_everywhere(self, old: str, new: str) -> None:
        """Taking another individual's name joins the two, unless a photo shows both."""
        session, project = self._session, self._session.project
        if new in ("", old):
            return
        ids = [each for each in project.names if old in project.status(each).individuals]
        try:
            if both := [each for each in ids if new in project.status(each).individuals]:
                raise PoseletsError(f"Both are in {project.names[both[0]]}")
            tracks = session.tracks.renamings(old, new)
        except PoseletsError as error:
            session.messages.alert(f"{old} cannot be renamed to {new}. {error}.")
            return

        def prepare(job: Job) -> Edit:
            renamed = partial(with_individual_renamed, old=old, new=new)
            labels = session.project.edit_each("rename individual", ids, renamed, job.report)
            return session.tracks.step(labels, tracks) if tracks else labels

        if session.document.apply_prepared("rename individual", len(ids), prepare):
            videos = f" and the tracks of {count(len(tracks), 'video')}" if tracks else ""
            session.messages.notify(f"Renamed {old} to {new} in {count(len(ids), 'photo')}{videos}")
