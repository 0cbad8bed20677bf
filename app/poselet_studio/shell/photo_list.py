"""The list on the left: search, filters, progress, and the Photo menu that acts on its selection."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtCore import QItemSelectionModel, QModelIndex, Qt, QTimer
from PySide6.QtWidgets import (
    QAbstractItemView,
    QComboBox,
    QHeaderView,
    QInputDialog,
    QMenu,
    QProgressBar,
    QTableView,
    QWidget,
)

from poselet_studio.shell.photo_rows import THUMBNAIL, PhotoDelegate, PhotoRows
from poselet_studio.state.jobs import Cancelled
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, column, label, row
from poselet_studio.widgets.dialogs import show_fraction
from poselet_studio.widgets.inputs import TextBox
from poselets.labels import Photo
from poselets.project import Project, ProjectChange, ReviewState


def needs_review(project: Project, photo_id: int) -> object:
    """Whether it has labels that no reviewer has seen as they are now."""
    status = project.status(photo_id)
    is_new = not status.review and (status.objects or status.complete)
    return not status.excluded and (is_new or status.review == ReviewState.CHANGED)


FILTERS: dict[str, Callable[[Project, int], object]] = {
    "All": lambda project, photo: True,
    "Unfinished": Project.is_unfinished,
    "Complete": Project.is_complete,
    "Labelled": lambda project, photo: project.status(photo).objects,
    "Unlabelled": lambda project, photo: not project.status(photo).objects,
    "Flagged": lambda project, photo: project.status(photo).flagged,
    "Proposals": lambda project, photo: project.status(photo).proposals,
    "To review": needs_review,
    "Approved": lambda project, photo: project.status(photo).review == ReviewState.APPROVED,
    "Returned": lambda project, photo: project.status(photo).review == ReviewState.RETURNED,
    "Held out": lambda project, photo: project.status(photo).held_out,
    "Excluded": lambda project, photo: project.status(photo).excluded,
    "Missing": lambda project, photo: photo in project.missing or photo in project.replaced,
    "Wrong size": lambda project, photo: photo in project.misfits,
}


class PhotoList(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._following = False
        self.search = TextBox(placeholderText="Search", clearButtonEnabled=True)
        self.search.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.filter = QComboBox()
        self.filter.addItems(list(FILTERS))
        self.filter.setMaxVisibleItems(len(FILTERS))
        self.filter.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.filter.setToolTip("Which photos to list")
        self.rows = PhotoRows(session, self)
        self._delegate = PhotoDelegate(session, self.rows)
        self.table = self._make_table()
        self.summary = label(role="muted", tip="A photo is complete once every object in it is labelled.")
        self._progress = QProgressBar(textVisible=False)
        self._recount = QTimer(self, singleShot=True, interval=100)
        top, bottom = row(self.search, self.filter, margin=8), column(self.summary, self._progress, margin=10)
        self.setLayout(column(top, self.table, bottom, spacing=0))
        self.setMinimumWidth(200)
        self.menu = self._make_menu()

        self._recount.timeout.connect(self._count)
        self.search.textChanged.connect(self._refill)
        self.search.returnPressed.connect(self._open_first_match)
        self.filter.currentIndexChanged.connect(self._refill)
        self.filter.currentTextChanged.connect(session.navigation.set_filter)
        session.navigation.filtered.connect(self.filter.setCurrentText)
        self._delegate.thumbnails.arrived.connect(self.table.viewport().update)
        self.table.selectionModel().currentRowChanged.connect(self._row_chosen)
        self.table.customContextMenuRequested.connect(lambda at: self.menu.popup(self.table.mapToGlobal(at)))
        session.document.opened.connect(self._reset)
        session.current.photo_changed.connect(self._follow)
        session.document.edited.connect(self._edited)
        session.navigation.ranked.connect(self._refill)

    def chosen(self) -> list[int]:
        """The ids of the selected photos, or else of the current one."""
        selection = self.table.selectionModel().selection()
        spans = [selection.at(index) for index in range(selection.count())]
        ids = [each for span in spans for each in self.rows.ids[span.top() : span.bottom() + 1]]
        return list(dict.fromkeys(ids)) or (
            [self._session.current.photo.id] if self._session.current.photo else []
        )

    def _make_table(self) -> QTableView:
        table = QTableView(showGrid=False)  # unlike a list view, it does not lay out every row
        table.setProperty("role", "panel")
        table.setModel(self.rows)
        table.setItemDelegate(self._delegate)
        table.horizontalHeader().hide()
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.verticalHeader().hide()
        table.verticalHeader().setDefaultSectionSize(max(THUMBNAIL[1], 2 * self.fontMetrics().height()) + 10)
        table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        table.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        return table

    def _make_menu(self) -> QMenu:
        menu, session = QMenu("&Photo", self), self._session
        action(menu, "Previous Photo", lambda: session.navigation.step(-1), ["A", "PgUp"])
        action(menu, "Next Photo", lambda: session.navigation.step(1), ["D", "PgDown"])
        action(menu, "Search Photos", self._start_search, "Ctrl+F")
        action(menu, "Select All Photos", self.table.selectAll, "Ctrl+A")
        menu.addSeparator()
        action(menu, "Mark Complete", self._complete, "Ctrl+K")
        action(menu, "Mark Unfinished", self._reopen, "Ctrl+Shift+K")
        action(menu, "Accept or Reject Proposals…", self._decide_proposals, "Ctrl+Shift+A")
        action(menu, "Exclude or Include", self._toggle_excluded, "Ctrl+E")
        action(menu, "Flag Photo with a Note…", self._flag, "Ctrl+Shift+F")
        action(menu, "Remove Flag", lambda: self._change("unflag", lambda photo: replace(photo, note=None)))
        return menu

    def _change(self, verb: str, change: Callable[[Photo], Photo], ids: list[int] | None = None) -> bool:
        ids = self.chosen() if ids is None else ids
        return self._session.document.mark(f"{verb} {count(len(ids), 'photo')}", ids, change)

    def _complete(self) -> None:
        """Not those with proposals or tracked poses: an object that is not labelled would be learned as background."""
        project, chosen = self._session.project, self.chosen()
        everything = frozenset(each.id for each in project.categories)
        try:
            tracked = self._session.tracks.frames_with_poses(chosen)
        except Cancelled:
            return
        proposed = {each for each in chosen if project.status(each).proposals}
        decided = [each for each in chosen if each not in tracked and each not in proposed]
        saved = self._change("complete", lambda photo: replace(photo, complete=everything), decided)
        reasons = (
            (proposed, "photo", "proposals", "Accept or reject them first."),
            (tracked, "frame", "tracked poses", "Press C on each, which keeps its poses as labels."),
        )
        texts = [
            f"{count(len(left), noun)} with {what} could not be marked complete. {advice}"
            for left, noun, what, advice in reasons
            if left
        ]
        if saved and texts:
            self._session.messages.alert(" ".join(texts), error=False, transient=True)

    def _decide_proposals(self) -> None:
        from poselet_studio.shell.decide_proposals import DecideProposalsDialog

        DecideProposalsDialog(self, self._session, self.chosen()).open()

    def _reopen(self) -> None:
        self._change("reopen", lambda photo: replace(photo, complete=frozenset()))

    def _toggle_excluded(self) -> None:
        excluded = not all(self._session.project.status(each).excluded for each in self.chosen())
        self._change("exclude" if excluded else "include", lambda photo: replace(photo, excluded=excluded))

    def _flag(self) -> None:
        if photo := self._session.current.photo:
            note, accepted = QInputDialog.getText(self, "Flag Photo", "Note:", text=photo.note or "")
            if accepted:
                self._change("flag", lambda each: replace(each, note=note))

    def _start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def _open_first_match(self) -> None:
        self.search.clearFocus()
        if self.rows.ids and self._session.current.photo_id not in self.rows.ids:
            self._session.navigation.show_photo(self.rows.ids[0])

    def _reset(self) -> None:
        self._delegate.thumbnails.clear()
        self.rows.set_ids([])
        self.search.clear()
        self.filter.setCurrentIndex(0)
        self._refill()

    def _edited(self, change: ProjectChange) -> None:
        """A photo that no longer passes the filter stays listed, so that the list never shifts underfoot."""
        if change.listing:
            # Not for each newly labelled frame, since frames are slow to read.
            if change.links or not change.photos:
                self._delegate.thumbnails.clear()
            self._refill()
        self.table.viewport().update()
        self._recount.start()

    def _refill(self) -> None:
        project, passes = self._session.project, FILTERS[self.filter.currentText()]
        words = self.search.text().casefold().split()
        ranked = [each for each in self._session.navigation.ranking if each in project.names]
        ids = list(dict.fromkeys([*ranked, *project.names]) if ranked else project.names)
        if self.filter.currentIndex():
            ids = [each for each in ids if passes(project, each)]
        for word in words:
            ids = [each for each in ids if word in project.names[each].casefold()]
        self._session.navigation.order = ids
        self.rows.set_ids(ids)
        self._follow()
        self._count()

    def _count(self) -> None:
        done, total = self._session.project.progress()
        listed = len(self.rows.ids)
        filtered = f"{listed:,} listed · " if listed != len(self._session.project.names) else ""
        ranked = "Most useful first\n" if self._session.navigation.ranking else ""
        self.summary.setText(f"{ranked}{filtered}{done:,} of {total:,} complete")
        if self._session.project.videos and not self._session.project.names:
            self.summary.setText(
                "Frames are listed here once you\nlabel them. To start, click\nSuggest Frames."
            )
        show_fraction(self._progress, done / max(total, 1))

    def _follow(self) -> None:
        position = self._session.navigation.position
        if self._following:
            return
        self._following = True
        if position is not None and self.rows.ids is self._session.navigation.order:
            index = self.rows.index(position)
            self.table.selectionModel().setCurrentIndex(
                index, QItemSelectionModel.SelectionFlag.ClearAndSelect
            )
            self.table.scrollTo(index)
        else:
            self.table.selectionModel().clear()
        self._following = False

    def _row_chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following:
            self.search.clearFocus()
            self._following = True  # keep the user's selection of several rows
            self._session.navigation.show_photo(self.rows.ids[index.row()])
            self._following = False
