"""Another tool's predictions as a file of tracks, to proofread."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import msgspec
import numpy as np
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets._utils.files import atomic_write
from poselets._utils.progress import Progress, part_of, unwatched
from poselets.formats.common.parsing import count_remarks
from poselets.labels import Category, match_keypoints, mismatch_notice
from poselets.media.open_videos import indexed_video
from poselets.models.categories import found_category
from poselets.tracking.geometry import average, pose_distances
from poselets.tracking.readers import PoseTable, read_poses
from poselets.tracking.run import MAX_COUNT
from poselets.tracking.store import BLOCK, TrackFile, TrackInfo
from poselets.tracking.tracks import Tracks, assign

TRACK_PATTERNS = ("*.slp", "*.h5", "*.hdf5", "*.csv", "*.xml")
_MISCOUNT = 1.01  # other tools may count a few more frames in the same video
_MAX_TRACKS = 100_000
_FAR = 1e6  # body lengths


def import_tracks(
    source: Path | str,
    out: Path | str,
    video: Path | str,
    progress: Progress = unwatched,
    categories: Sequence[Category] = (),
) -> TrackFile:
    """Read a video's poses from SLEAP's .slp or analysis .h5, DeepLabCut's .csv or CVAT's .xml. Gives the open `out`.

    Tracks that are in `out` are replaced only once all is read. The tracks are of the one among `categories` that
    has their keypoints. `info.problem` says what was assumed or left out.
    """
    source, out, video = Path(source), Path(out), Path(video)
    if out.exists():
        TrackFile(out).close()  # which refuses anything but tracks
    frames = indexed_video(video, part_of(progress, 0, 3))
    table = read_poses(source, video, part_of(progress, 1, 3))
    table = _rows(table, np.flatnonzero(~np.isnan(table.keypoints[..., 0]).all(axis=1)))
    if not len(table.frames):
        raise PoseletsError(f"{source} has no poses")
    length, late = max(table.length, int(table.frames.max()) + 1), table.frames >= len(frames)
    if late.all() or (length > len(frames) * _MISCOUNT + 2 and not frames.warning):
        raise PoseletsError(
            f"{source} covers {length:,} frames, but {video.name} has {len(frames):,}; it is of another video"
        )
    table, length = _rows(table, np.flatnonzero(~late)), min(length, len(frames))
    table = _rows(table, np.argsort(table.frames, kind="stable"))
    loose = _link_untracked(table)
    if len(table.names) > _MAX_TRACKS:
        raise PoseletsError(f"{source} has more than the limit of {_MAX_TRACKS:,} tracks")
    info = TrackInfo(
        video=video.name,
        frames=len(frames),
        size=frames.size,
        category=table.category,
        skeleton=table.skeleton,
        names=_distinct(table.names),
        count=table.count,
    )
    category = _category(info, categories)
    changes = {
        "Poses after the video's last frame, which were not read": int(late.sum()),
        "Poses without a track of their own, which were linked by distance alone": loose,
    }
    notes = [frames.warning, *table.remarks, *count_remarks(changes)]
    notes += [mismatch_notice(info.skeleton, category, source.name).rstrip(".")] if category else []
    info = msgspec.structs.replace(
        info, category=category.name if category else info.category, problem=". ".join(filter(None, notes))
    )
    with atomic_write(out) as partial, TrackFile.create(partial, info) as file:
        _store(table, length, file, part_of(progress, 2, 3))
    return TrackFile(out)


def _rows(table: PoseTable, rows: NDArray[np.integer]) -> PoseTable:
    return replace(
        table, frames=table.frames[rows], tracks=table.tracks[rows], keypoints=table.keypoints[rows]
    )


def _link_untracked(table: PoseTable) -> int:
    """Put poses that have no track, or repeat one in their frame, into as few new tracks as can be. Gives how many."""
    _, firsts = np.unique(np.column_stack([table.frames, table.tracks]), axis=0, return_index=True)
    loose = np.setdiff1d(np.arange(len(table.frames)), firsts[table.tracks[firsts] >= 0])
    latest: list[int] = []  # the row of each new track's last pose
    for rows in np.split(loose, np.flatnonzero(np.diff(table.frames[loose])) + 1):
        if len(rows) > MAX_COUNT:
            raise PoseletsError(f"A frame has more than the limit of {MAX_COUNT} poses without a track")
        costs = pose_distances(table.keypoints[rows, None], table.keypoints[latest])
        matches = assign(np.fmin(costs, _FAR), 2 * _FAR)
        for place, row in enumerate(rows.tolist()):
            track = matches.get(place, len(latest))
            latest[track : track + 1], table.tracks[row] = [row], len(table.names) + track
    table.names += [""] * len(latest)
    return len(loose)


def _distinct(names: list[str]) -> tuple[str, ...]:
    """With track1, track2... for those that are empty or repeated."""
    given, found = set(names), dict[str, None]()
    spare = (name for number in count(1) if (name := f"track{number}") not in given)
    for name in names:
        found[next(spare) if not name or name in found else name] = None
    return tuple(found)


def _category(info: TrackInfo, categories: Sequence[Category]) -> Category | None:
    """Few files name their category, so the keypoints decide."""
    shared = [
        sum(at is not None for at in match_keypoints(info.skeleton, each.skeleton)) for each in categories
    ]
    best = [each for each, number in zip(categories, shared, strict=True) if 0 < number == max(shared)]
    return found_category(info, best) or next(iter(best), None)


def _store(table: PoseTable, length: int, file: TrackFile, progress: Progress) -> None:
    names = file.names
    for start in range(0, length, 4 * BLOCK):
        progress(start, length)
        stop = min(start + 4 * BLOCK, length)
        rows = slice(*np.searchsorted(table.frames, (start, stop)))
        numbers, columns = np.unique(table.tracks[rows], return_inverse=True)
        block = Tracks.empty(start, stop, [names[each] for each in numbers], len(table.skeleton.names))
        at = table.frames[rows] - start, columns
        block.keypoints[at], block.scores[at] = table.keypoints[rows], average(table.keypoints[rows, :, 2])
        file.append(block, numbers.tolist())
