"""Copies of the tracks that someone has corrected, kept with the project's backups."""

import shutil
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from poselets._utils.errors import PoseletsError
from poselets._utils.files import atomic_write
from poselets.project.database import TIME_FORMAT, backup_folder
from poselets.tracking.store import SUFFIX, TrackFile, track_paths, tracks_path

_KEPT = 3  # for each video; an hour of tracks takes tens of megabytes


def track_backups(project_file: Path, video_identity: str) -> dict[Path, datetime]:
    """Each copy of a video's tracks, and when its last change was made. Newest first."""
    found = {}
    for path in sorted(backup_folder(project_file).glob(f"{video_identity}/*{SUFFIX}"), reverse=True):
        with suppress(ValueError):
            found[path] = datetime.strptime(path.stem, TIME_FORMAT).replace(tzinfo=UTC)
    return found


def back_up_tracks(project_file: Path, thin_out: bool = True) -> None:
    """Copy the corrected tracks that have changed since their last copy. Others can simply be made again."""
    for path in track_paths(project_file):
        changed = datetime.fromtimestamp(path.stat().st_mtime, UTC)
        copy = backup_folder(project_file) / path.stem / f"{changed:{TIME_FORMAT}}{SUFFIX}"
        with suppress(PoseletsError), TrackFile(path) as file:  # a damaged one must not push sound copies out
            if file.info.edited and not copy.exists():
                file.save_as(copy)
        for old in list(track_backups(project_file, path.stem))[_KEPT:] if thin_out else ():
            old.unlink(missing_ok=True)


def restore_tracks(project_file: Path, backup: Path) -> None:
    """Put one of `track_backups` in place of the video's tracks, which must not be open."""
    TrackFile(backup).close()  # which raises if it is damaged
    with atomic_write(path := tracks_path(project_file, backup.parent.name)) as partial:
        shutil.copyfile(backup, partial)
        Path(f"{path}-journal").unlink(missing_ok=True)
