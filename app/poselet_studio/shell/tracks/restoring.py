"""Going back to a copy of the shown video's tracks."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QInputDialog, QWidget

from poselet_studio.shell.tracks.running import write_files
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselets.tracking import restore_tracks, track_backups


def ask_restore(session: Session, window: QWidget) -> None:
    project, name, video = session.project, session.player.name, session.player.video
    if not (name and video and (backups := track_backups(project.path, video.identity))):
        session.messages.notify("There is no copy yet. Tracks are backed up once you have corrected them.")
        return
    times = {f"{time.astimezone():%a %d %b %Y, %H:%M:%S}": path for path, time in reversed(backups.items())}
    text = "Go back to this video's tracks as they were at this time. Your labels do not change."
    chosen, accepted = QInputDialog.getItem(window, "Restore Tracks", text, list(times)[::-1], editable=False)
    replaced = {name}

    def restore(backup: Path, _: Job) -> None:
        restore_tracks(project.path, backup)
        replaced.clear()

    if accepted:
        work = partial(restore, times[chosen])
        write_files(
            session, "Restoring", replaced, work, lambda _: session.messages.notify("Restored the tracks")
        )
