"""SLEAP's .slp files: a user's instances are labels, predicted ones are proposals, and tracks are individuals."""

import os
from collections import defaultdict
from pathlib import Path
from statistics import fmean

from msgspec.structs import replace

from poselets._utils.arrays import rows_by_group
from poselets._utils.errors import PoseletsError
from poselets._utils.paths import (
    PHOTO_SUFFIXES,
    frame_name,
    holds_any,
    is_video,
    relative_name,
    split_name,
    suffix_of,
)
from poselets._utils.progress import Progress, part_of, tracked
from poselets.formats.common.builder import DatasetBuilder, ParsedObject
from poselets.formats.common.folders import Folder
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.manifest import read_manifest
from poselets.formats.common.parsing import error_context
from poselets.formats.common.photo_search import Matches, find_by_path, unpack_folder
from poselets.formats.sleap.packages import unpack
from poselets.formats.sleap.tables import SleapFile, SleapVideo
from poselets.formats.sleap.writer import ROOT, write
from poselets.labels import Dataset, Visibility
from poselets.media.images import Size

__all__ = ["PHOTO_FOLDER", "claims", "find", "read", "write"]

PHOTO_FOLDER = "images/"
_VISIBLE = Visibility.VISIBLE.value


def claims(path: Path, head: bytes) -> Path | None:
    suffix = path.suffix.lower()
    return (
        path if suffix == ".slp" or (head.startswith(b"HDF\n") and suffix not in (".h5", ".hdf5")) else None
    )


def find(folder: Folder) -> list[Path]:
    """The predictions that SLEAP saves beside a video do not make its folder a data set."""
    return [each for each in folder.files(".slp") if not each.name.lower().endswith(".predictions.slp")]


def read(path: Path, options: ReadOptions) -> Dataset:
    """A folder is an export of ours, which may be split into two files."""
    paths, folder = (find(Folder(path)), path) if path.is_dir() else ([path], path.parent)
    manifest = read_manifest(folder)
    if path.is_dir() or (manifest.format == "sleap" and path.name in manifest.files):
        builder = DatasetBuilder(folder if manifest.photo_folder else folder / PHOTO_FOLDER, folder)
    else:
        builder = DatasetBuilder(folder, path)
    if not (files := list(map(SleapFile, paths))):
        raise PoseletsError(f"{path} holds no .slp file")
    builder.root, names = _find_files(files, folder, builder, options)
    photos: dict[str, list[ParsedObject]] = {}
    finished = set()
    for done, file in enumerate(files):
        for what, times in file.remarks.items():
            builder.remark(what, times)
        for each in file.skeletons:
            builder.declare(each.category, each.names, each.edges, each.mirror_pairs)
        unpacked = _unpacked(paths[done], file, names, builder, part_of(options.progress, 0, 3))
        objects = _objects(file, paths[done].stem, part_of(options.progress, 1, 3))
        for place, (video, number) in enumerate(file.frames):
            if name := unpacked.get((video, number)) or _photo_name(
                file.videos[video], number, names, builder
            ):
                photos.setdefault(name, []).extend(objects[place])
                if objects[place] or (video, number) in file.empty:
                    finished.add(name)
    sizes: dict[str, Size] = {}
    with error_context(path):
        for name, found in tracked(list(photos.items()), part_of(options.progress, 2, 3)):
            if (held_in := split_name(name)[0]) not in sizes:
                sizes[held_in] = builder.size(name)
            builder.add(name, sizes[held_in], found, finished=name in finished or None)
    dataset = builder.dataset()
    videos = [name for name in names.values() if is_video(name) and holds_any(dataset.root, [name])]
    remarks = (
        f"The video {name} was not found. Put it beside the file, or give its folder"
        for name in dataset.all_videos()
        if not holds_any(dataset.root, [name])
    )
    return replace(dataset, videos=tuple(dict.fromkeys(videos)), remarks=(*dataset.remarks, *remarks))


def _find_files(
    files: list[SleapFile], folder: Path, builder: DatasetBuilder, options: ReadOptions
) -> Matches:
    """An export of ours keeps its photos' names, unless they are found only under others."""
    stored = list(
        dict.fromkeys(name for file in files for each in file.videos.values() for name in each.files)
    )
    start = f"{files[0].provenance.get(ROOT)}".rstrip("/") + "/"
    own = {each: each.removeprefix(start) for each in stored}
    known = {split_name(name)[0] for name in builder.manifest.photos}
    is_ours = builder.manifest.format == "sleap" and all(
        each.startswith(start) or each in known for each in own
    )
    stated = builder.manifest.photo_folder
    root = Path(os.path.normpath(folder.resolve() / stated)) if stated else builder.root
    if is_ours and holds_any(options.images or root, own.values()):
        return options.images or root, own
    found = find_by_path(folder, stored, options)
    return (root, own) if is_ours and not holds_any(found[0], found[1].values()) else found


def _photo_name(video: SleapVideo, number: int, names: dict[str, str], builder: DatasetBuilder) -> str | None:
    first = video.files[0] if video.files else ""
    if len(video.files) == 1 and is_video(first):
        return frame_name(names[first], number)
    if number < len(video.files) and (_is_photo(first) or len(video.files) > 1 or builder.manifest.format):
        return names[video.files[number]]
    builder.remark(
        f"Frames that were not read, because {first.rpartition('/')[2]} cannot be opened as a video"
    )
    return None


def _objects(file: SleapFile, model: str, progress: Progress) -> dict[int, list[ParsedObject]]:
    """By place in `file.frames`. A proposal's score is the mean of its points', as SLEAP's own may be their sum."""
    objects: dict[int, list[ParsedObject]] = defaultdict(list)
    columns = (each.tolist() for each in (file.frame, file.skeleton, file.track, file.predicted))
    groups = enumerate(rows_by_group(file.skeleton, len(file.skeletons)))
    poses = {skeleton: iter(file.poses(rows, skeleton).round(6)) for skeleton, rows in groups if len(rows)}
    for frame, skeleton, track, predicted in tracked(list(zip(*columns, strict=True)), progress):
        category, names, *_ = file.skeletons[skeleton]
        pose = zip(names, next(poses[skeleton]).tolist(), strict=True)
        shown = {name: point for name, point in pose if point[2] >= 0}
        found = ParsedObject(category, individual=file.tracks[track] if track >= 0 else "")
        found.points = {name: (x, y, _VISIBLE) for name, (x, y, _) in shown.items()}
        if predicted:
            found.confidence = {name: point[2] for name, point in shown.items()}
            found.score, found.model = fmean(found.confidence.values() or [0]), model
        objects[frame].append(found)
    return objects


def _unpacked(
    path: Path, file: SleapFile, names: dict[str, str], builder: DatasetBuilder, progress: Progress
) -> dict[tuple[int, int], str]:
    """The names of the frames that the file holds itself, of those videos that were not found."""
    found = {key for key, each in file.videos.items() if _is_found(each, names, builder.root)}
    packed = {key: each for key, each in file.videos.items() if each.group and key not in found}
    if not packed:
        return {}
    photos = dict(unpack(path, packed, {each for each in file.frames if each[0] in packed}, progress))
    builder.remark(f"Frames that were unpacked into {unpack_folder(path)}", len(photos))
    if len(packed) == len(file.videos):
        builder.root = unpack_folder(path)
    return {key: relative_name(each, builder.root) for key, each in photos.items()}


def _is_found(video: SleapVideo, names: dict[str, str], root: Path) -> bool:
    usable = (each for each in video.files if is_video(each) or _is_photo(each))
    return holds_any(root, map(names.__getitem__, usable))


def _is_photo(name: str) -> bool:
    return suffix_of(name) in PHOTO_SUFFIXES
