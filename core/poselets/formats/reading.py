"""Reading a data set or opening its project, in any format."""

import os
import time
from contextlib import closing, suppress
from pathlib import Path

from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import find_media, find_photos, holds_any, is_video, relative_name
from poselets._utils.progress import Progress, part_of, unwatched
from poselets.formats import native
from poselets.formats.common.interface import ReadOptions
from poselets.formats.locating import Located, locate, locate_one
from poselets.formats.source.finding import project_file_of
from poselets.formats.source.update import find_update, new_project, open_file
from poselets.labels import Dataset, Photo
from poselets.labels.presets import default_category
from poselets.media.sources import VideoFrame
from poselets.project.database import SUFFIX
from poselets.project.store import DEFAULT_NAME, Project

_HOW_TO_MERGE = "open the project in Poselet Studio and choose “Import the Changes”"


def read_dataset(
    path: Path | str,
    images: Path | str | None = None,
    progress: Progress | None = None,
    *,
    into: Dataset | None = None,
) -> Dataset:
    """Read labels in any known format. `images` is the photo folder, where it cannot be found.

    A file gives its own labels. A folder that holds a project and its source gives the changes of both.
    `progress(done, total)` is called often, and cancels by raising. Predictions are read as proposals,
    for the photos of `into` if that is given.
    """
    path, folder, progress = Path(path), Path(images) if images else None, progress or unwatched
    if folder and not folder.is_dir():
        raise PoseletsError(f"{folder} is given for the photos, but is not a folder")
    kind, found = locate_one(path)
    if kind.key == "project":
        with closing(open_copy(path, progress)) as project:
            dataset = native.dataset_of(project, folder, progress)
            return replace(dataset, remarks=project.remarks + dataset.remarks)
    dataset = _read(Located(kind, found), ReadOptions(folder, progress, into))
    if (file := project_file_of(found)).is_file():
        remark = f"{path} lacks any edits made in the window; for those, give {file}"
        return replace(dataset, remarks=(remark, *dataset.remarks))
    return dataset


def open_copy(path: Path, progress: Progress = unwatched) -> Project:
    """An in-memory copy of the project that `path` is or holds. Its `remarks` say if its source has changed.

    If `path` is a folder that holds the source too, the copy has the source's changes.
    """
    project = Project.open(native.find(path) or path, in_memory=True)
    try:
        project.remarks = _merge_source(project, path, progress)
    except BaseException:
        project.close()
        raise
    return project


def project_file(path: Path) -> Path:
    """Where the project for a folder or data set is kept, whether or not it exists yet."""
    return _project_file(path, locate(path))


def open_project(
    path: Path, kept_at: Path | None = None, progress: Progress = unwatched, check: bool = True
) -> Project:
    """The project for a video, a folder, a project or any data set. Nothing is written until it is edited.

    `kept_at` is its file, where that is not the usual one. `check` is as for `Project.open`.
    """
    found = locate(path)
    file = kept_at or _project_file(path, found)
    if path.exists() and file.exists():
        return open_file(file, check)
    if is_video(path) and path.is_file():
        VideoFrame(path, 0).video(progress)  # raises if it cannot be read
        return Project.new(Dataset(path.parent, (default_category(),), videos=(path.name,)), file)
    if len(found) == 1 or not path.is_dir():
        source, started = found[0] if found and path.exists() else locate_one(path), time.time()
        dataset = _read(source, ReadOptions(progress=part_of(progress, 0, 2)))
        return new_project(source, dataset, file, started, part_of(progress, 1, 2))
    names, videos = find_media(path)
    photos = tuple(Photo(number, name) for number, name in enumerate(names, 1))
    return Project.new(
        Dataset(path, (default_category(),), photos, videos=tuple(videos)), file, follows_folder=True
    )


def unlisted_photos(path: Path, dataset: Dataset) -> list[str]:
    """The photos in a folder that the data set read from it does not list, by their paths from the folder.

    Where the data set is a folder, only those beside a listed photo count: the others may be masks or plots.
    """
    if not path.is_dir():
        return []
    kind, found = locate_one(path)
    names = [each.name for each in dataset.photos]
    if kind.key == "project":  # its excluded photos are listed too
        with closing(Project.open(found, in_memory=True)) as project:
            names += project.names.values()
    root, folder = os.path.realpath(dataset.root), os.path.realpath(path)
    listed = {os.path.normpath(f"{root}/{name}") for name in names}
    folders = {folder, *map(os.path.dirname, listed)}
    anywhere = found.is_file() and kind.key not in ("project", "yolo")
    files = {name: os.path.normpath(f"{folder}/{name}") for name in find_photos(path)}
    return [
        name
        for name, file in files.items()
        if file not in listed and (anywhere or os.path.dirname(file) in folders)  # noqa: PTH120 (quicker)
    ]


def _read(source: Located, options: ReadOptions) -> Dataset:
    dataset = source.read(options)
    if dataset.photos and not holds_any(dataset.root, (each.name for each in dataset.photos)):
        remark = f"The photos were not found in {dataset.root}"
        return replace(dataset, remarks=(*dataset.remarks, remark))
    return dataset


def _project_file(path: Path, found: list[Located]) -> Path:
    if is_video(path) and not path.is_dir():
        return _project_of_video(path)
    if len(found) != 1:
        return project_file_of(path)
    kind, path = found[0]  # the same project, whether a set's file or its folder is opened
    return path if kind.key == "project" else project_file_of(path)


def _project_of_video(video: Path) -> Path:
    """clip.mp4.poselets; or else the project of the video's folder, if that has the video."""
    own, shared = video.with_name(video.name + SUFFIX), video.with_name(DEFAULT_NAME)
    if shared.is_file() and not own.exists():
        with suppress(PoseletsError), closing(Project.open(shared, check=False)) as project:
            if project.follows_folder or relative_name(video, project.root) in project.videos:
                return shared
    return own


def _merge_source(project: Project, path: Path, progress: Progress) -> tuple[str, ...]:
    try:
        update = find_update(project, progress)
    except PoseletsError as error:
        problem = f"The data set that {project.path.name} was made from cannot be read: {error}"
        if path.is_dir() and project.source_record:
            raise PoseletsError(f"{problem}. For the project alone, give {project.path}") from None
        return (problem,)
    if not update or update.is_empty:
        return ()
    inside = path.is_dir() and update.source.path.resolve().is_relative_to(path.resolve())
    if not inside or not (update.is_certain or update.new):
        return (f"{update.notice}. Only the project is used; to merge them, {_HOW_TO_MERGE}",)
    if update.disagreements and update.is_certain:
        raise PoseletsError(
            f"{update.notice}, and the two disagree on {update.disagreements[0].mine.name}"
            f" ({len(update.disagreements):,} in all). To merge them, {_HOW_TO_MERGE}."
            f" For the project alone, give {project.path}"
        )
    project.apply(update.edit(progress=progress), progress)
    counts = {"new": len(update.new), "changed": len(update.updates), "removed": len(update.removed)}
    changes = "".join(f"; {kind} photos: {each:,}" for kind, each in counts.items() if each)
    return (f"{update.notice}. Its changes and the project's edits are both used{changes}", *update.remarks)
