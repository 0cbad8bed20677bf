"""Reading a project's track files. It is slow to import."""

from pathlib import Path
from typing import NamedTuple

from poselet_studio.state.jobs import Job
from poselets._utils import PoseletsError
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
