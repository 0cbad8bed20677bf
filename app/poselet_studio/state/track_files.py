"""Reading a project's track files. It is slow to import."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from poselet_studio.state.jobs import Job
from poselets._utils import PoseletsError, split_name
from poselets.labels import Dataset
from poselets.media import VideoFrame
from poselets.project import Project
from poselets.tracking import (
    Series,
    Suspect,
    TrackEdit,
    TrackFile,
    find_suspects,
    rename,
    show_labels,
    track_paths,
    track_series,
    tracks_path,
    unlabelled_poses,
)


class Overview(NamedTuple):
    series: dict[int, Series]  # by track
    suspects: list[Suspect]


def path_for(project: Project, video: str) -> Path:
    """Where a video's tracks are kept. The first time, the video is read through."""
    return tracks_path(project.path, VideoFrame(project.root / video, 0).video().identity)


def remove_if_damaged(path: Path) -> None:
    """Before tracks are replaced, since the engine overwrites no file that it cannot read."""
    try:
        TrackFile(path).close()
    except PoseletsError:
        path.unlink(missing_ok=True)


def frames_of(project: Project, video: str) -> Dataset:
    """A video's listed frames, but for those whose labels were made on another file."""
    ids = set(project.videos.get(video, {}).values()) - project.unfit
    return Dataset(project.root, project.categories, tuple(project.photos(ids)))


def open_tracks(project: Project, video: str) -> TrackFile:
    """With the project's labels laid over them."""
    frames, file = frames_of(project, video), TrackFile(path_for(project, video))
    show_labels(file, frames, project.root / video)
    return file


def frames_with_poses(project: Project, photo_ids: set[int], job: Job) -> set[int]:
    """Those of the photos, listed or not, that have tracked poses which are not labels."""
    by_video: dict[str, dict[int, int]] = {}
    for photo_id in photo_ids if track_paths(project.path) else ():
        video, number = split_name(project.name(photo_id))
        if number is not None:
            by_video.setdefault(video, {})[photo_id] = number
    found: set[int] = set()
    for video, numbers in by_video.items():
        job.check()
        # A video without tracks that can be read has no poses to lose.
        with suppress(PoseletsError), open_tracks(project, video) as file:
            found.update(each for each, number in numbers.items() if unlabelled_poses(file, number))
    return found


def renamings(project: Project, old: str, new: str) -> dict[str, TrackEdit]:
    edits = {}
    for path in track_paths(project.path):
        with TrackFile(path) as file:
            used = {file.names[track] for track in file.tracks_in()}
            if {old, new} <= used:
                raise PoseletsError(f"Both have a track in {file.info.video}. Join those first")
            if old in file.names and new not in used:
                edits[path.stem] = rename(file, file.names.index(old), new)
    return edits


def overview(project: Project, video: str, keypoint: int | None, with_suspects: bool, job: Job) -> Overview:
    with open_tracks(project, video) as file:
        return Overview(
            track_series(file, keypoint, job.report), find_suspects(file, job.report) if with_suspects else []
        )
