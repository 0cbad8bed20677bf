"""The Team menu. Its dialogs are loaded on first use, to keep the launch quick."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtWidgets import QFileDialog, QInputDialog, QMenu, QWidget

from poselet_studio.shell.photo_list import needs_review
from poselet_studio.state import preferences
from poselet_studio.state.paths import export_folder
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, literal
from poselet_studio.widgets.dialogs import choose_save_file
from poselets._utils import as_text
from poselets.labels import Photo
from poselets.project import SUFFIX, reviewed, share_of, write_log

_LONGEST_NAME = 60


class TeamMenu(QMenu):
    def __init__(
        self,
        window: QWidget,
        session: Session,
        chosen: Callable[[], list[int]],
        merge: Callable[[Path], None],
    ) -> None:
        """`chosen` gives the ids of the selected photos, and `merge` imports a file."""
        super().__init__("Tea&m", window)
        self._window, self._session, self._chosen, self._merge = window, session, chosen, merge
        action(self, "Your Name…", self._ask_name)
        self.addSeparator()
        action(self, "Share Photos…", self._share)
        action(self, "Merge a Share or Copy…", self._choose_copy, "Ctrl+Shift+M")
        self.addSeparator()
        action(self, "List Photos to Review", partial(session.navigation.list_only, "To review"))
        action(self, "List Returned Photos", partial(session.navigation.list_only, "Returned"))
        action(self, "Approve Photo", self._approve, "Ctrl+Shift+Y")
        action(self, "Return Photo with a Note…", self._return, "Ctrl+Shift+B")
        action(
            self,
            "Remove Review",
            partial(self._review, "remove review of", lambda e: replace(e, review=None)),
        )
        self.addSeparator()
        action(self, "Agreement Between Labellers…", self._show_agreement)
        action(self, "History of This Photo…", self._show_history, "Ctrl+Shift+H")
        action(self, "Export All Changes with Names…", self._export_log)
        for each in self.actions()[1:]:
            each.setEnabled(False)
        session.document.opened.connect(self._opened)

    def _opened(self) -> None:
        for each in self.actions():
            each.setEnabled(True)
        project = self._session.project
        project.author = preferences.get("author", "")
        if not project.author and (share := share_of(project)):
            text = "This is a share of a larger project. Give your name, so that the others see who labelled what."
            answers = [("Enter My Name…", self._ask_name)]
            answers += [(f"I Am {literal(share.labeller)}", partial(self._set_name, share.labeller))] * bool(
                share.labeller
            )
            self._session.messages.alert(text, *answers[::-1], error=False)

    def _set_name(self, name: str) -> bool:
        name = as_text(" ".join(name.split()))[:_LONGEST_NAME]
        preferences.put("author", name)
        self._session.project.author = name
        self._session.messages.notify(f"Your changes are recorded under {name or 'no name'}")
        return True

    def _ask_name(self) -> bool:
        prompt = "Your changes are recorded under this name. It is not exported with the labels."
        name, accepted = QInputDialog.getText(
            self._window, "Your Name", prompt, text=self._session.project.author
        )
        return accepted and self._set_name(name)

    def _has_name(self) -> bool:
        """Asks for one if the user never was. False if they cancel."""
        return preferences.get("author") is not None or self._ask_name()

    def _share(self) -> None:
        from poselet_studio.shell.team.share_dialog import ShareDialog

        names = self._session.project.names  # the current frame of a video may not be listed
        if self._has_name():
            ShareDialog(
                self._window, self._session, [each for each in self._chosen() if each in names]
            ).open()

    def _choose_copy(self) -> None:
        start, kinds = str(self._session.project.root.parent), f"Projects (*{SUFFIX})"
        if chosen := QFileDialog.getOpenFileName(self._window, "Merge a Share or Copy", start, kinds)[0]:
            self._merge(Path(chosen))

    def _review(self, verb: str, change: Callable[[Photo], Photo], go_on: bool = False) -> None:
        session, ids = self._session, self._chosen()
        saved = session.document.edit_each(f"{verb} {count(len(ids), 'photo')}", ids, change)
        if saved and go_on and ids == [session.current.photo_id]:
            if (found := session.navigation.next_listed(partial(needs_review, session.project))) is None:
                session.messages.notify("Every listed photo is reviewed")
            else:
                session.navigation.show_photo(found)

    def _approve(self) -> None:
        if self._has_name():
            self._review("approve", partial(reviewed, approved=True), go_on=True)

    def _return(self) -> None:
        if (photo := self._session.current.photo) and self._has_name():
            old = photo.review.note if photo.review else ""
            note, accepted = QInputDialog.getText(
                self._window, "Return Photo", "What should be corrected?", text=old
            )
            if accepted:
                self._review("return", partial(reviewed, approved=False, note=note), go_on=True)

    def _show_agreement(self) -> None:
        from poselet_studio.shell.team.agreement_dialog import AgreementDialog

        AgreementDialog(self._window, self._session).open()

    def _show_history(self) -> None:
        from poselet_studio.shell.team.history_dialog import HistoryDialog

        if photo := self._session.current.photo:
            HistoryDialog(self._window, self._session, photo).open()

    def _export_log(self) -> None:
        session, project = self._session, self._session.project
        start = export_folder(project) / f"{project.title}-changes.csv"
        if path := choose_save_file(self._window, "Export All Changes", start, {".csv": "CSV"}):
            session.jobs.run(
                lambda job: write_log(project, path, job.report),
                lambda _: session.messages.notify(f"Wrote {path}"),
                title=f"Writing {path.name}",
            )
