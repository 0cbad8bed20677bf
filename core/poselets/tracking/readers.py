"""One video's poses, from the files of SLEAP, DeepLabCut and CVAT."""

import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import is_video
from poselets._utils.progress import Progress
from poselets.formats.common.fields import ANIMAL, check_keypoint_count
from poselets.formats.common.folders import head_of
from poselets.formats.common.hdf5 import hdf5_part, hdf5_texts, open_hdf5
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.parsing import MAX_SET_BYTES, count_remarks, error_context
from poselets.formats.cvat import format as cvat
from poselets.formats.dlc.config import SINGLE
from poselets.formats.dlc.format import as_csv
from poselets.formats.dlc.table import AXES, HEADER, KeypointTable
from poselets.formats.sleap import format as sleap
from poselets.formats.sleap.skeletons import NamedSkeleton
from poselets.formats.sleap.tables import ORIGIN, SleapFile, as_poses
from poselets.labels import Skeleton
from poselets.tracking.tracks import label_pose

_MAX_ANALYSIS_BYTES = 16 * 2**30  # unpacked; most of a file with many short tracks is NaN, and is not kept
_STEP_VALUES = 2**22  # that are read at once
# The frames, tracks, keypoints and length of a `PoseTable`.
_Rows = tuple[np.ndarray, np.ndarray, np.ndarray, int]
_OTHER_KINDS = "Poses of another kind than most, which were not read"


@dataclass
class PoseTable:
    """A row for each of N poses."""

    category: str
    skeleton: Skeleton
    names: list[str]  # of the tracks
    frames: NDArray[np.integer]  # (N,)
    tracks: NDArray[np.integer]  # (N,) places in `names`, or -1
    keypoints: NDArray[np.floating]  # (N, K, 3) as in `Tracks`
    length: int = 0  # frames that the file covers, where that may be more than have poses
    count: int | None = None  # of individuals, where the file says
    remarks: list[str] = field(default_factory=list)


def read_poses(source: Path, video: Path, progress: Progress) -> PoseTable:
    if not source.is_file():
        raise PoseletsError(f"{source} is not a file")
    head = head_of(source)
    if sleap.claims(source, head):
        return _sleap_labels(source, video)
    if source.suffix.lower() in (".h5", ".hdf5"):
        return _sleap_analysis(source, video, progress) or _deeplabcut(as_csv(source), progress)
    if cvat.claims(source, head):
        return _cvat(source, video, progress)
    if HEADER.search(head.decode()):
        return _deeplabcut(source, progress)
    raise PoseletsError(
        f"{source} is not SLEAP's .slp or analysis .h5 file, DeepLabCut's .csv table, or CVAT's .xml for video"
    )


def _sleap_labels(source: Path, video: Path) -> PoseTable:
    file = SleapFile(source)
    paths = {key: each.files[0] for key, each in file.videos.items() if len(each.files) == 1}
    shared = {key: _shared_ending(path, video) for key, path in paths.items()}
    best = [key for key, count in shared.items() if count == max(shared.values())]
    if len({paths[key] for key in best}) != 1 or not (shared[best[0]] or len(file.videos) == 1):
        listed = ", ".join(list(paths.values())[:5]) or "only photos"
        raise PoseletsError(f"{source} does not say which poses are of {video.name}; it has {listed}")
    videos, numbers = np.array(file.frames, int).reshape(-1, 2).T
    rows = np.flatnonzero(np.isin(videos[file.frame], best))
    if not len(rows):
        raise PoseletsError(f"{source} has no poses in {video.name}")
    kind = int(np.bincount(file.skeleton[rows]).argmax())
    kept = rows[file.skeleton[rows] == kind]
    used, tracks = np.unique(np.append(file.track[kept], -1), return_inverse=True)
    return PoseTable(
        file.skeletons[kind].category,
        _skeleton(file.skeletons[kind]),
        [file.tracks[each] for each in used[1:]],
        numbers[file.frame[kept]],
        tracks[:-1] - 1,
        file.poses(kept, kind),
        int(numbers[np.isin(videos, best)].max()) + 1,
        remarks=[*_other_video(paths[best[0]], video), *count_remarks({_OTHER_KINDS: len(rows) - len(kept)})],
    )


def _sleap_analysis(source: Path, video: Path, progress: Progress) -> PoseTable | None:
    """None if it is another kind of HDF5 file."""
    with open_hdf5(source, "a SLEAP analysis file") as file:
        if "tracks" not in file:
            return None
        places = hdf5_part(file, "tracks", _MAX_ANALYSIS_BYTES)
        scores = hdf5_part(file, "point_scores", _MAX_ANALYSIS_BYTES) if "point_scores" in file else None
        axes = ["track", "xy", "node", "frame"][:: 1 if file.attrs.get("transpose", True) else -1]
        axes = json.loads(places.attrs["dims"]) if "dims" in places.attrs else axes
        sizes, nodes = dict(zip(axes, places.shape, strict=True)), hdf5_texts(file, "node_names")
        names = hdf5_texts(file, "track_names") or [""] * min(sizes["track"], _STEP_VALUES)
        check_keypoint_count(len(nodes))
        if (sizes["track"], sizes["node"], sizes["xy"]) != (len(names), len(set(nodes)), 2):
            raise ValueError("its names do not fit its poses")

        def block(part: np.ndarray, order: list[str], frames: slice) -> np.ndarray:
            values = part[tuple(frames if each == "frame" else slice(None) for each in order)]
            wanted = [order.index(each) for each in ("frame", "track", "node", "xy") if each in order]
            return values.transpose(wanted)

        step, kept = max(_STEP_VALUES // max(len(names) * len(nodes), 1), 1), 0
        found = [(np.empty(0, int), np.empty(0, int), np.empty((0, len(nodes), 3), np.float32))]
        for start in range(0, sizes["frame"] if places.size else 0, step):
            progress(start, sizes["frame"])
            points = block(places, axes, span := slice(start, start + step))
            at = np.nonzero(~np.isnan(points).all(axis=(2, 3)))
            flat = [each for each in axes if each != "xy"]
            confidence = np.ones(points.shape[:3]) if scores is None else block(scores, flat, span)
            poses = as_poses(points[at] + ORIGIN, confidence[at]).astype(np.float32)
            found.append((at[0] + start, at[1], poses))
            if (kept := kept + poses.nbytes) > MAX_SET_BYTES:
                raise PoseletsError(f"its poses take more than the limit of {MAX_SET_BYTES // 2**20:,} MB")
        ends = hdf5_texts(file, "edge_names")
        edges = list(zip(ends[::2], ends[1::2], strict=True))
        pairs = json.loads(file.attrs.get("skeleton_symmetries", "[]"))
        skeleton = _skeleton(NamedSkeleton(ANIMAL, nodes, edges, pairs))
        remarks = _other_video("".join(hdf5_texts(file, "video_path")), video)
    frames, tracks, poses = map(np.concatenate, zip(*found, strict=True))
    return PoseTable(ANIMAL, skeleton, names, frames, tracks, poses, sizes["frame"], remarks=remarks)


def _deeplabcut(source: Path, progress: Progress) -> PoseTable:
    with error_context(source):
        table = KeypointTable(source)
        names = [who for who in table.individuals if who != SINGLE] or [SINGLE]
        parts = list(dict.fromkeys(part for who in names for part in table.individuals[who]))
        check_keypoint_count(len(parts))
        try:
            frames, tracks, values, length = _table_by_blocks(table, names, parts, progress)
        except ValueError:
            frames, tracks, values, length = _table_by_rows(table, names, parts, progress)
        values[values[..., 2] < 0] = np.nan  # DeepLabCut fills the columns of an absent animal with -1
    found = frames, tracks, as_poses(values[..., :2], values[..., 2])
    unique = len(table.individuals[SINGLE]) if len(names) < len(table.individuals) else 0
    remarks = list(count_remarks({"Unique body parts, which were not read": unique}))
    return PoseTable(
        ANIMAL, Skeleton.from_names(parts), names, *found, length, 1 if names == [""] else None, remarks
    )


def _table_by_blocks(table: KeypointTable, names: list[str], parts: list[str], progress: Progress) -> _Rows:
    places = (table.individuals[who].get(part, {}) for who in names for part in parts)
    columns = np.reshape([[each.get(axis, -1) for axis in AXES] for each in places], (len(names), -1, 3))
    found, length = [], 0
    for frames, cells in table.blocks():
        progress(min(length, table.line_count), table.line_count)
        poses = np.where(columns < 0, np.nan, cells.astype(np.float32)[:, columns])
        at, length = np.nonzero(~np.isnan(poses[..., 0]).all(axis=2)), int(frames[-1]) + 1
        found.append((frames[at[0]], at[1], poses[at]))
    frames, tracks, poses = map(np.concatenate, zip(*found, strict=True))
    return frames, tracks, poses, length


def _table_by_rows(table: KeypointTable, names: list[str], parts: list[str], progress: Progress) -> _Rows:
    numbers, absent = {who: number for number, who in enumerate(names)}, (np.nan,) * 3
    frames, tracks, poses, length = [], [], [], 0
    for done, (name, cells) in enumerate(table.rows()):
        progress(done, table.line_count)
        if not name.isdecimal() or len(name) > 9:
            raise PoseletsError(f"has {name[:80]!r} where a video's table has a frame number")
        length = max(length, int(name) + 1)
        for who, pose in table.poses(cells).items():
            if who in numbers:
                frames.append(int(name))
                tracks.append(numbers[who])
                poses.append(np.array([pose.get(part, absent) for part in parts], np.float32))
    return np.array(frames, int), np.array(tracks, int), np.reshape(poses, (-1, len(parts), 3)), length


def _cvat(source: Path, video: Path, progress: Progress) -> PoseTable:
    dataset = cvat.read(source, ReadOptions(progress=progress, video=video))
    objects = [(photo.frame, each) for photo in dataset.photos if photo.video for each in photo.instances]
    if not (kinds := Counter(each.category_id for _, each in objects if each.has_keypoints)):
        raise PoseletsError(f"{source} has no tracks with keypoints; export it as “CVAT for video 1.1”")
    category = max(dataset.categories, key=lambda each: kinds[each.id])
    kept = [
        (frame, each) for frame, each in objects if each.category_id == category.id and each.has_keypoints
    ]
    names = {name: number for number, name in enumerate(dict.fromkeys(each.individual for _, each in kept))}
    left = {"Objects of other labels or without keypoints, which were not read": len(objects) - len(kept)}
    return PoseTable(
        category.name,
        category.skeleton,
        list(names),
        np.array([frame for frame, _ in kept], int),
        np.array([names[each.individual] for _, each in kept]),
        np.array([label_pose(each) for _, each in kept]),
        remarks=[*dataset.remarks, *count_remarks(left)],
    )


def _skeleton(named: NamedSkeleton) -> Skeleton:
    index = {name: place for place, name in enumerate(named.names)}
    skeleton = Skeleton.from_names(named.names, ((index[a], index[b]) for a, b in named.edges))
    stated = ((index[a], index[b]) for a, b in named.mirror_pairs or ())
    pairs = tuple(each[::-1] if each[::-1] in skeleton.mirror_pairs else each for each in stated)
    paired = replace(skeleton, mirror_pairs=pairs)
    return paired if pairs and paired.is_sound else skeleton


def _shared_ending(stored: str, video: Path) -> int:
    """How many names the two paths share at their ends."""
    ours, theirs = (each.casefold().split("/")[::-1] for each in (video.absolute().as_posix(), stored))
    return next((i for i, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b), len(theirs))


def _other_video(stored: str, video: Path) -> list[str]:
    name = stored.replace("\\", "/").rpartition("/")[2]
    differs = is_video(name) and name.casefold() != video.name.casefold()
    return [f"These poses were made for {name}, so check that they fit {video.name}"] if differs else []
