"""The main window: the photo list, and the workspaces as tabs."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QByteArray, QEvent, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QAction, QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMainWindow, QMenu, QSplitter, QToolButton

from poselet_studio.canvas.widget import PhotoCanvas
from poselet_studio.shell import registry
from poselet_studio.shell.file_menu import FileMenu
from poselet_studio.shell.maintenance import Maintenance
from poselet_studio.shell.missing_photos import MissingPhotoBanner
from poselet_studio.shell.next_step import NextStepCard
from poselet_studio.shell.opening import SAMPLE, Opener
from poselet_studio.shell.other_model import OtherModelBanner
from poselet_studio.shell.photo_list import PhotoList
from poselet_studio.shell.shortcuts import ShortcutSheet
from poselet_studio.shell.status import Banner, JobsBar
from poselet_studio.shell.team.authorship import Byline, ReviewBanner
from poselet_studio.shell.team.menu import TeamMenu
from poselet_studio.shell.tracks.menu import TrackMenu
from poselet_studio.shell.video.bar import PlayerBar
from poselet_studio.shell.video.menu import VideoMenu
from poselet_studio.state import preferences, theme
from poselet_studio.state.importing import import_then, is_imported
from poselet_studio.state.jobs import Job
from poselet_studio.state.navigation import Place
from poselet_studio.state.session import Session
from poselet_studio.state.tracks import WORKSPACE
from poselet_studio.widgets.builders import (
    action,
    boxed,
    button,
    button_for,
    column,
    empty_state,
    grow,
    label,
    literal,
    row,
    stack,
    tabs,
)
from poselet_studio.widgets.dialogs import wait_for
from poselet_studio.workspaces.base import Workspace

Result = TypeVar("Result")
NAME = "Poselet Studio"
_MESSAGE_MS = 6000
_SMALLEST = QSize(960, 540)  # without it, Qt would grow the window off the screen to fit a banner
_FRAME = QSize(8, 40)  # room for the title bar, or the status bar would be off a small screen


class MainWindow(QMainWindow):
    def __init__(self, model_path: Path | None = None) -> None:
        super().__init__()
        theme.apply(preferences.get("theme", "system"))
        self.session = session = Session(self, model_path, self)
        self.opener, self.maintenance = Opener(session, self), Maintenance(session)
        self.photo_list = PhotoList(session)
        self.banner = Banner()
        session.document.opened.connect(self.banner.dismiss)  # before anything that alerts on opening
        self.missing_photo = MissingPhotoBanner(session)
        self._video_menu = VideoMenu(session, self)
        self.track_menu = TrackMenu(session, self)
        self.player_bar = PlayerBar(session, self._video_menu)
        self.player_bar.controls.addWidget(button_for(self.track_menu.track))
        self.review_note, self.byline = ReviewBanner(session), Byline(session)
        self.other_model = OtherModelBanner(session)
        self.workspace: Workspace | None = None
        self._built: dict[str, Workspace] = {}
        self._start_in = ""
        self.file_menu = FileMenu(self, session, self.opener, self.maintenance, self.open)
        self.file_menu.add_track_actions(self.track_menu.importing, self.track_menu.export)
        self._make_menus()
        self._lay_out()
        self.setAcceptDrops(True)
        self.setWindowTitle(NAME)
        self.setMinimumSize(_SMALLEST)
        if not self.restoreGeometry(QByteArray.fromBase64(preferences.get("geometry", "").encode())):
            self.resize((self.screen().availableSize() - _FRAME).boundedTo(QSize(1600, 960)))

        self.opener.opened.connect(self._project_opened)
        self.opener.failed.connect(self._welcome)
        session.current.photo_changed.connect(self.banner.dismiss_transient)
        session.document.edited.connect(self.banner.dismiss_outdated)
        session.messages.alerted.connect(self.banner.present)
        session.messages.notified.connect(lambda text: self.statusBar().showMessage(f" {text}", _MESSAGE_MS))
        session.current.photo_changed.connect(self.statusBar().clearMessage)
        session.document.history_changed.connect(self._show_history)
        session.navigation.jumped.connect(self._arrive)
        session.navigation.open_wanted.connect(self.open)
        session.document.edited.connect(lambda _: self._show_player())
        self._show_player()
        self._show_history()

    def open(self, path: Path, workspace: str = "") -> None:
        """Open photos, a project or a data set, in the workspace that it was left in or else in this one."""
        self._start_in = workspace
        self.opener.open(path)

    def open_sample(self) -> None:
        self.open(SAMPLE, registry.SAMPLE_WORKSPACE)

    def go_to(self, title: str, then: Callable[[Workspace], object] = lambda workspace: None) -> None:
        """`show_workspace` without a stall: the first time, its modules are imported in a job."""
        if title == registry.LIGHT or is_imported(registry.module(title)):
            then(self.show_workspace(title))
        else:
            self._bring_forward(title, None)
            again = partial(self.go_to, title, then)
            import_then(self.session.jobs, registry.module(title), again, key=Workspace)

    def show_workspace(self, title: str) -> Workspace:
        self.session.jobs.cancel(Workspace)
        if title not in self._built:
            self._built[title] = registry.build(title, self.session)
            self._pages.addWidget(self._built[title])
        if self._built[title] is not self.workspace:
            self._bring_forward(title, self._built[title])
        return self._built[title]

    def wait_for(self, title: str, work: Callable[[Job], Result]) -> Result:
        return wait_for(self, title, work)

    def relocate_project(self, reason: str) -> bool:
        return self.opener.relocate_project(reason)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        self.file_menu.dropped(
            [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        )

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.ActivationChange:
            if self.isActiveWindow():
                self.maintenance.returned()
                self.opener.returned()
            else:
                self.opener.remember()
        super().changeEvent(event)

    def closeEvent(self, event: QCloseEvent) -> None:
        preferences.put("geometry", bytes(self.saveGeometry().toBase64().data()).decode())
        self.opener.close()
        self.maintenance.close()
        for each in self._built.values():
            each.shut_down()
        self.session.close()

    def _bring_forward(self, title: str, new: Workspace | None) -> None:
        """`new` is None while the workspace's modules are being imported."""
        if old := self.workspace:
            old.deactivated()
            self.banner.dismiss_transient()
            for menu in old.menus:
                self.menuBar().removeAction(menu.menuAction())
        self.workspace, self.session.navigation.workspace = new, title
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(registry.titles().index(title))
        if new is None:
            self._pages.setCurrentWidget(self._waiting)
            self._waiting.setFocus()
            return
        for menu in new.menus:
            self.menuBar().insertMenu(self._help_menu.menuAction(), menu)
        self._left.setVisible(new.shows_photo_list)
        self._show_player()
        self.other_model.follow(getattr(self.session, registry.MODELS.get(title, ""), None))
        self.next_step.refresh_soon()
        self._pages.setCurrentWidget(new)
        new.activated()
        if not new.isAncestorOf(self.focusWidget()):
            new.setFocus()  # or the photo list's search box and filter would take its keys

    def _lay_out(self) -> None:
        self.tabs = tabs(*registry.titles())
        self.tabs.currentChanged.connect(lambda index: self._switch(registry.titles()[index]))
        self._saved = label(role="muted")
        buttons = [QToolButton() for _ in range(3)]
        for each, its_action in zip(buttons, (self._back, self._undo, self._redo), strict=True):
            each.setDefaultAction(its_action)
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        header = row(self.tabs, None, *buttons, margin=(4, 0, 8, 0), spacing=2)
        self._waiting = empty_state("", "Opening…")
        self._pages = stack(self._waiting)
        self._pages.setMinimumWidth(640)  # or the widest workspace would squeeze the photo list in all
        right = column(
            self.banner,
            self.missing_photo,
            self.review_note,
            self.other_model,
            grow(self._pages),
            self.player_bar,
            spacing=0,
        )
        splitter = QSplitter(handleWidth=1, childrenCollapsible=False)
        self._left = boxed(column(grow(self.photo_list), self.next_step, spacing=0))
        splitter.addWidget(self._left)
        splitter.addWidget(boxed(right))
        splitter.setStretchFactor(1, 1)
        splitter.setSizes([232, 1])
        self.setCentralWidget(boxed(column(boxed(header, "bar"), grow(splitter), spacing=0)))
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setContentsMargins(0, 0, 8, 0)
        self.statusBar().addPermanentWidget(JobsBar(self.session.jobs))
        self.statusBar().addPermanentWidget(boxed(row(self.byline, self._saved, margin=2, spacing=16)))

    def _make_menus(self) -> None:
        session, edit, self._help_menu = self.session, QMenu("&Edit", self), QMenu("&Help", self)
        self._undo = action(edit, "Undo", session.document.undo, "Ctrl+Z", icon="undo")
        self._redo = action(edit, "Redo", session.document.redo, ["Ctrl+Shift+Z", "Ctrl+Y"], icon="redo")
        action(self._help_menu, "Shortcuts", self._show_shortcuts, "F1")
        team = TeamMenu(self, session, self.photo_list.chosen, self.file_menu.exchange.start_import)
        self._menus = [
            self.file_menu,
            edit,
            self._make_view_menu(),
            self.photo_list.menu,
            self._video_menu,
            self.track_menu,
            team,
            self._help_menu,
        ]
        for menu in self._menus:
            self.menuBar().addMenu(menu)

    def _make_view_menu(self) -> QMenu:
        session, menu = self.session, QMenu("&View", self)
        for number, title in enumerate(registry.titles(), 1):
            action(menu, title, partial(self._switch, title), f"Ctrl+{number}")
        self._back = action(menu, "Back", session.navigation.back, "Alt+Left", icon="back")
        self._back.setEnabled(False)
        menu.addSeparator()
        action(menu, "Zoom In", lambda: self._zoom(1.5), ["+", "=", "Ctrl++"])
        action(menu, "Zoom Out", lambda: self._zoom(1 / 1.5), ["-", "Ctrl+-"])
        action(menu, "Fit Photo", session.view.fit, ["F", "Ctrl+0"])
        action(menu, "Keep Zoom Between Photos", partial(setattr, session.view, "keep_zoom"), checked=False)
        menu.addSeparator()
        self.next_step = NextStepCard(session, menu, self._run_command)
        themes, group = menu.addMenu("Theme"), QActionGroup(self)
        for mode in theme.MODES:
            chosen = mode == preferences.get("theme", "system")
            group.addAction(action(themes, mode.title(), partial(self._set_theme, mode), checked=chosen))
        return menu

    def _run_command(self, workspace: str, text: str) -> None:
        """Go to a workspace, and run the menu item with that text, if one is given."""

        def run(_: Workspace) -> None:
            if text:
                next(each for each in self.findChildren(QAction) if each.text() == text).trigger()

        self.go_to(workspace, run)

    def _switch(self, title: str) -> None:
        if self.session.document.is_open:
            self.go_to(title)

    def _zoom(self, factor: float) -> None:
        if canvas := next((each for each in self.findChildren(PhotoCanvas) if each.isVisible()), None):
            canvas.zoom(factor)

    def _set_theme(self, mode: str, _: bool) -> None:
        preferences.put("theme", mode)
        theme.apply(mode)

    def _project_opened(self, last_workspace: str) -> None:
        self.setWindowTitle(f"{self.session.project.title} – {NAME}")
        self._back.setEnabled(False)
        self._show_player()
        wanted = [self._start_in, last_workspace, *registry.titles()]
        self.go_to(next(title for title in wanted if title in registry.WORKSPACES))

    def _welcome(self) -> None:
        if not self.session.document.is_open:
            page = empty_state(
                "Open some photos to start",
                "Drop a video, a folder of photos, a project, or labels from another tool on this window.",
                button("New Project…", self.file_menu.new_project, primary=True),
                button("Open Folder…", self.file_menu.open_folder),
                button("Open the Sample", self.open_sample),
            )
            self._pages.setCurrentIndex(self._pages.addWidget(page))

    def _arrive(self, place: Place) -> None:
        self._back.setEnabled(bool(self.session.navigation.back_stack))
        self.go_to(
            place.workspace or self.session.navigation.workspace, lambda there: there.reveal(place.selection)
        )

    def _show_player(self) -> None:
        wanted = bool(self.session.project.videos and self.workspace and self.workspace.shows_photo_list)
        self.player_bar.setVisible(wanted)
        self._video_menu.menuAction().setVisible(wanted)
        self.track_menu.menuAction().setVisible(wanted)
        self.track_menu.set_proofreading(self.session.navigation.workspace == WORKSPACE)

    def _show_history(self) -> None:
        history, project = self.session.document.history, self.session.project
        for its_action, verb, edits in (
            (self._undo, "Undo", history.done),
            (self._redo, "Redo", history.undone),
        ):
            its_action.setEnabled(bool(edits))
            its_action.setIconText(verb)
            its_action.setText(f"{verb} {literal(edits[-1].text)}" if edits else verb)
        self._saved.setText(f"Saved in {project.path.name}" if project.on_disk else "")

    def _show_shortcuts(self) -> None:
        menus = self._menus + (self.workspace.menus if self.workspace else [])
        ShortcutSheet(self, menus, self.workspace.gestures if self.workspace else ()).show()
