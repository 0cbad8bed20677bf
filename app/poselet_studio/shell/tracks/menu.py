"""The Tracks menu."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from poselet_studio.shell.tracks.panel import TracksPanel
from poselet_studio.shell.tracks.suspects import go_to_suspect
from poselet_studio.shell.video.menu import run_command
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import action


class TrackMenu(QMenu):
    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__("T&racks", window)
        self._session, self._window, tracks, add = session, window, session.tracks, partial(action, self)
        self._panel: TracksPanel | None = None
        self._proofreading = False
        self.track = add(
            "Track…",
            partial(self._run, "running", "track"),
            "F9",
            tip="Follow every individual through the video",
        )
        self.addSeparator()
        self.next_suspect = add("Next Suspect Frame", partial(go_to_suspect, session, 1), ["/", "F8"])
        previous = add("Previous Suspect Frame", partial(go_to_suspect, session, -1), ["?", "Shift+F8"])
        label = add("Make This Frame's Poses Labels", tracks.label_frame, "Shift+L")
        self.addSeparator()
        self.edits = [
            add(f"{verb}…", partial(self._run, "editing", f"ask_{verb.split()[0].lower()}"), keys)
            for verb, keys in (
                ("Swap from Here On", "Ctrl+Shift+X"),
                ("Join from Here On", "Ctrl+J"),
                ("Split Here", "Ctrl+Shift+J"),
                ("Rename", "F2"),
                ("Delete", ()),
            )
        ]
        self.addSeparator()
        self._plots = add("Show Plots", lambda _: self._enable(), "Shift+V", checked=True)
        self._need_tracks = [
            self.next_suspect,
            previous,
            label,
            *self.edits,
            self._plots,
            add("Show Tracks", partial(tracks.set_option, "shown"), "Shift+K", checked=True),
            add("Show Trails", partial(tracks.set_option, "trails_shown"), checked=True),
        ]
        self.addSeparator()
        self.importing = add("Import Predictions…", partial(self._run, "exchange", "import_predictions"))
        self.export = add("Export Tracks…", partial(self._run, "exchange", "export"))
        self._restore = add("Restore Tracks…", partial(self._run, "restoring", "ask_restore"))
        for signal in session.player.video_changed, tracks.changed:
            signal.connect(self._enable)
        self._enable()

    def set_proofreading(self, proofreading: bool) -> None:
        """Whether the workspace that draws the tracks is in front."""
        self._proofreading = proofreading
        self._enable()

    def _enable(self) -> None:
        player, tracks = self._session.player, self._session.tracks
        in_view = bool(tracks.file) and self._proofreading
        for each in self.track, self.importing, self._restore:
            each.setEnabled(bool(player.video) and not tracks.run)
        self.export.setEnabled(bool(tracks.file) and not tracks.run)
        for each in self._need_tracks:
            each.setEnabled(in_view and not (tracks.run and each in self.edits))
        if in_view and not self._panel:
            self._panel = TracksPanel(self._session, self.next_suspect, self.edits, self.export)
            player.dock_wanted.emit(self._panel)
        if self._panel:
            self._panel.setVisible(in_view)
            self._panel.plots.setVisible(self._plots.isChecked())

    def _run(self, module: str, command: str) -> None:
        run_command(self._session, self._window, f"{__package__}.{module}", command)
