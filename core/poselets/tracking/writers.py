"""Tracks as DeepLabCut's analysis CSV and SLEAP's analysis HDF5. Both have a row for every frame, from 0."""

import csv
import json
from itertools import product
from pathlib import Path

import numpy as np

from poselets._utils.cells import escaped
from poselets._utils.errors import PoseletsError
from poselets._utils.files import atomic_write
from poselets._utils.progress import Progress, unwatched
from poselets.formats.sleap.tables import ORIGIN
from poselets.tracking.edits import unused_name
from poselets.tracking.store import TrackFile

SCORER = "PoseletStudio"
TABLE_SUFFIXES = ".csv", ".h5", ".hdf5"
_STEP = 1024  # frames in a chunk of the HDF5 file


def write_tracks(file: TrackFile, path: Path | str, smooth: int = 0, progress: Progress = unwatched) -> None:
    """The suffix of `path` chooses the format. `smooth` is a radius in frames."""
    path = Path(path)
    if path.suffix.lower() not in TABLE_SUFFIXES:
        raise PoseletsError(f"{path.name} must end in .csv for DeepLabCut's table, or in .h5 for SLEAP's")
    numbers, names = exported_tracks(file), list(file.names)
    while len(names) <= max(numbers, default=-1):
        names.append(unused_name(names))
    with atomic_write(path) as partial:
        write = _write_csv if path.suffix.lower() == ".csv" else _write_hdf5
        # Other tools cannot read a table without columns.
        write(partial, file, numbers, [names[each] for each in numbers] or ["track1"], smooth, progress)


def exported_tracks(file: TrackFile) -> list[int]:
    """Those that have a pose or a label, spare ones included. Empty ones make up a count that was given."""
    names, used = file.names, set(file.tracks_in())
    for frame, labels in file.labels.items():
        found = file.read(frame, frame + 1, range(len(names) + len(labels)))
        used.update(np.flatnonzero(found.labelled.any(axis=0)).tolist())
    empty = [number for number in range(len(names)) if number not in used]
    return sorted([*used, *empty[: max((file.info.count or 0) - len(used), 0)]])


def is_our_table(path: Path) -> bool:
    """Whether `write_tracks` wrote that file."""
    with path.open("rb") as file:
        if file.readline(100).startswith(f"scorer,{SCORER},".encode()):
            return True
    import h5py

    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path) as table:
        return table.attrs.get("software") == SCORER


def _write_csv(
    path: Path, file: TrackFile, numbers: list[int], names: list[str], smooth: int, progress: Progress
) -> None:
    info, length, values = file.info, len(file), ("x", "y", "likelihood")
    columns = [(SCORER, *map(escaped, each)) for each in product(names, info.skeleton.names, values)]
    header = list(zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True))
    if info.count == len(names) == 1:
        del header[1]
    line = "%d" + (",%.3f,%.3f,%.4f" if numbers else ",,,") * (len(columns) // 3) + "\n"
    with path.open("w", encoding="utf-8", newline="") as table:
        csv.writer(table, lineterminator="\n").writerows(header)
        for chunk in file.chunks(numbers, smooth):
            progress(chunk.start, length)
            rows = enumerate(chunk.keypoints, chunk.start)
            table.write(
                "".join(line % (number, *row.ravel().tolist()) for number, row in rows).replace("nan", "")
            )


def _write_hdf5(
    path: Path, file: TrackFile, numbers: list[int], names: list[str], smooth: int, progress: Progress
) -> None:
    import h5py  # slow to import

    info, length, count = file.info, len(file), len(names)
    nodes, edges = info.skeleton.names, info.skeleton.edges
    with h5py.File(path, "w") as table:

        def by_track(name: str, *shape: int) -> "h5py.Dataset":
            """With frames last, as SLEAP has them for MATLAB. What is never written takes no room."""
            options = {"maxshape": (count, *shape, None), "chunks": (1, *shape, _STEP), "compression": 1}
            return table.create_dataset(name, (count, *shape, length), "f8", fillvalue=np.nan, **options)

        places, points = by_track("tracks", 2, len(nodes)), by_track("point_scores", len(nodes))
        scores, _ = by_track("instance_scores"), by_track("tracking_scores")
        occupancy = table.create_dataset("track_occupancy", (length, count), "u1", compression=1)
        for start in range(0, length, _STEP):
            progress(start, length)
            frames, present = slice(start, start + _STEP), set(file.tracks_in(start, start + _STEP))
            labelled = any(start <= each < start + _STEP for each in file.labels)
            rows = [row for row, number in enumerate(numbers) if labelled or number in present]
            if rows:
                chunk = file.read(start, start + _STEP, [numbers[row] for row in rows], smooth)
                poses = chunk.keypoints.transpose(1, 3, 2, 0)
                places[rows, ..., frames] = poses[:, :2] - ORIGIN
                points[rows, :, frames], scores[rows, frames] = poses[:, 2], chunk.scores.T
                occupancy[frames, rows] = chunk.present.astype(np.uint8)
        edge_names = [(nodes[a], nodes[b]) for a, b in edges]
        for key, texts in ("track_names", names), ("node_names", nodes), ("edge_names", edge_names):
            table[key] = np.char.encode(np.array(texts, str), "utf-8") if texts else np.empty(0, "S1")
        table["edge_inds"] = np.array(edges, int).reshape(-1, 2)
        table["video_path"], table["video_ind"], table["labels_path"] = info.video, 0, ""
        table["provenance"] = json.dumps({"software": SCORER})
        table.attrs["software"] = SCORER
        table.attrs["skeleton_symmetries"] = json.dumps(
            [(nodes[a], nodes[b]) for a, b in info.skeleton.mirror_pairs]
        )
