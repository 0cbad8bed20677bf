"""The Video menu."""

from functools import partial

from PySide6.QtWidgets import QMenu, QWidget

from poselet_studio.state.importing import import_module_locked, import_then, is_imported
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import action
from poselets.labels import Edit
from poselets.project import BLANK, remove_video


def run_command(session: Session, window: QWidget, module: str, command: str) -> None:
    """Pause, and call a function of a module that is slow to import."""
    session.player.pause()

    def run() -> None:
        if session.player.video:
            getattr(import_module_locked(module), command)(session, window)

    run() if is_imported(module) else import_then(session.jobs, module, run, key=command)


class VideoMenu(QMenu):
    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__("Vi&deo", window)
        self._session, self._window, player, add = session, window, session.player, partial(action, self)
        self.play = add("Play or Pause", player.toggle, "Shift+P", icon="play")
        self.previous = add("Previous Frame", partial(player.step, -1), "Shift+A", icon="previous")
        self.next = add("Next Frame", partial(player.step, 1), "Shift+D", icon="next")
        add("Back 10 Frames", partial(player.step, -10), "Ctrl+Shift+Left")
        add("Forward 10 Frames", partial(player.step, 10), "Ctrl+Shift+Right")
        self.go_to = add("Go to Frame", player.pause, "Ctrl+G")
        self.addSeparator()
        self.suggest = add("Suggest Frames…", partial(self._run, "suggesting", "suggest"), "Ctrl+Shift+U")
        add("Carry Poses to the Next Frames", partial(self._run, "following", "carry_forward"), "Shift+T")
        add(
            "Interpolate between Labelled Frames", partial(self._run, "following", "fill_gap"), "Ctrl+Shift+T"
        )
        self.addSeparator()
        add("Remove Unlabelled Frames from the List", self._remove_frames)
        self._remove = add("Remove This Video from the Project", self._remove_video)
        player.video_changed.connect(self._enable)
        self._enable()

    def _enable(self) -> None:
        for each in self.actions():
            each.setEnabled(bool(self._session.player.video))
        self._remove.setEnabled(self._session.player.name is not None)

    def _run(self, module: str, command: str) -> None:
        run_command(self._session, self._window, f"{__package__}.{module}", command)

    def _remove_frames(self) -> None:
        session = self._session
        project, listed = session.project, session.project.videos[session.player.name or ""].values()
        untouched = project.photos(each for each in listed if project.status(each) == BLANK)
        session.document.apply(Edit("remove unlabelled frames", tuple((each, None) for each in untouched)))

    def _remove_video(self) -> None:
        session, project, name = self._session, self._session.project, self._session.player.name or ""
        if project.follows_folder and (project.root / name).is_file() and not name.startswith("../"):
            session.messages.alert(
                f"The project lists every video in its folder. Move {name} out of it first."
            )
        elif session.document.write(lambda: remove_video(project, name)) and name in project.videos:
            session.messages.alert(f"{name} stays in the project, because some of its frames have labels.")
