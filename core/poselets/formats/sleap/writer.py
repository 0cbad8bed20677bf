"""Writes .slp files, which refer to videos and photos by their full paths, as SLEAP's own do."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np

from poselets._utils.paths import split_name
from poselets._utils.progress import Progress, part_of, tracked
from poselets.formats.common.export_output import ExportOutput
from poselets.formats.sleap.skeletons import written_skeletons
from poselets.formats.sleap.tables import ORIGIN
from poselets.labels import Dataset, Photo

ROOT = "poselet_studio_root"  # in the provenance: the folder that the photos' names start from
_POINT = [("x", "f8"), ("y", "f8"), ("visible", "?"), ("complete", "?")]
_TYPES = {
    "frames": [
        ("frame_id", "u8"),
        ("video", "u4"),
        ("frame_idx", "u8"),
        ("instance_id_start", "u8"),
        ("instance_id_end", "u8"),
    ],
    "instances": [
        ("instance_id", "i8"),
        ("instance_type", "u1"),
        ("frame_id", "u8"),
        ("skeleton", "u4"),
        ("track", "i4"),
        ("from_predicted", "i8"),
        ("score", "f4"),
        ("point_id_start", "u8"),
        ("point_id_end", "u8"),
        ("tracking_score", "f4"),
    ],
    "points": _POINT,
    "pred_points": [*_POINT, ("score", "f8")],
    "negative_frames": [("video_id", "u4"), ("frame_idx", "u8")],
}


def write(dataset: Dataset, output: ExportOutput) -> None:
    output.beside, parts = not output.is_folder, output.parts(dataset)
    for done, (part, photos) in enumerate(parts.items()):
        file = output.file(f"{part}.slp" if output.split else "labels.slp")
        _write_file(file, dataset, photos, part_of(output.progress, done, len(parts)))


def _write_file(path: Path, dataset: Dataset, photos: tuple[Photo, ...], progress: Progress) -> None:
    import h5py  # slow to import

    root = dataset.root.resolve().as_posix()
    posed = [each for each in dataset.categories if each.skeleton.names]
    skeletons = {each.id: place for place, each in enumerate(posed)}
    videos: dict[Hashable, list[Photo]] = defaultdict(list)  # SLEAP takes photos of one size as a video
    for photo in photos:
        videos[photo.video or (photo.width, photo.height)].append(photo)
    listed = [
        (video, place if photo.frame is None else photo.frame, photo)
        for video, members in enumerate(videos.values())
        for place, photo in enumerate(members)
    ]
    tables: dict[str, list[tuple[Any, ...]]] = {name: [] for name in _TYPES}
    frames, instances, _, _, negative = tables.values()
    points = array("d")  # x, y and visibility of each
    tracks: dict[str, int] = {}
    for video, number, photo in tracked(listed, progress):
        first = len(instances)
        for each in photo.instances:
            start = len(points) // 3
            points.extend(each.keypoints)
            track = tracks.setdefault(each.individual, len(tracks)) if each.individual else -1
            owner = len(frames), skeletons[each.category_id], track
            instances.append((len(instances), 0, *owner, -1, np.nan, start, len(points) // 3, np.nan))
        frames.append((len(frames), video, number, first, len(instances)))
        if not photo.instances:
            negative.append((video, number))
    metadata = {"version": "2.0.0", "videos": [], "tracks": [], "suggestions": [], "negative_anchors": {}}
    with h5py.File(path, "w", libver=("v108", "v108")) as file:  # the oldest with attributes of any length
        attributes = file.create_group("metadata").attrs
        attributes["format_id"] = 1.2
        attributes["json"] = np.bytes_(
            msgspec.json.encode(metadata | written_skeletons(posed) | {"provenance": {ROOT: root}})
        )
        for name, rows in tables.items():
            data = _point_rows(points) if name == "points" else np.array(rows, _TYPES[name])
            file.create_dataset(name, data=data, maxshape=(None,), fletcher32=True)
        file["videos_json"] = _json_rows({"backend": _backend(root, each)} for each in videos.values())
        file["tracks_json"] = _json_rows([0, name] for name in tracks)
        file["suggestions_json"] = _json_rows(())


def _point_rows(points: array) -> np.ndarray:
    x, y, state = np.frombuffer(points).reshape(-1, 3).T
    places = (np.where(state, each - ORIGIN, np.nan) for each in (x, y))
    return np.rec.fromarrays([*places, state > 0, state > 0], _POINT)


def _backend(root: str, photos: list[Photo]) -> dict[str, Any]:
    files, first = [str(PurePosixPath(root, split_name(each.name)[0])) for each in photos], photos[0]
    if first.video:
        return {"filename": files[0], "bgr": True, "dataset": "", "input_format": ""}
    size = {"height_": first.height, "width_": first.width, "channels_": 3, "grayscale": False}
    return {"filename": files[0], "filenames": files} | size


def _json_rows(values: Iterable[object]) -> np.ndarray:
    return np.array(list(map(msgspec.json.encode, values)), "S")
