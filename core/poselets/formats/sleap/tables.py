"""The tables of a .slp file, checked and joined. A frame has a run of instances, and an instance a run of points."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets.formats.common.hdf5 import hdf5_array, hdf5_part, hdf5_texts, open_hdf5
from poselets.formats.common.parsing import MAX_COORDINATE
from poselets.formats.sleap.skeletons import Metadata, read_skeletons

if TYPE_CHECKING:
    import h5py

ORIGIN = 0.5  # where SLEAP's 0 is: at the centre of the first pixel
_MAX_FRAME = 10**9 - 1
_UNREAD = {
    "suggestions_json": "Suggested frames",
    "sessions_json": "Camera sessions",
    "bboxes": "Tables of boxes",
    "masks": "Masks",
    "rois": "Regions of interest",
    "centroids": "Tables of centroids",
    "label_images": "Label images",
    "events": "Tables of events",
}


class _Backend(Struct):
    filename: str | list[str] = ""
    filenames: list[str] | None = None
    dataset: str | None = None


class _Video(Struct):
    backend: _Backend
    filename: str | list[str] = ""


class SleapVideo(Struct):
    files: list[str]  # one video, or the photo of each frame; paths as stored, with forward slashes
    group: str  # of the file, that holds copies of the labelled frames; empty if there is none


class SleapFile:
    """Arrays have a row for each instance, but for the predictions that a user's instance has replaced."""

    def __init__(self, path: Path) -> None:
        with open_hdf5(path, "a SLEAP labels file") as file:
            attributes = hdf5_part(file, "metadata").attrs
            text = attributes["json"]
            metadata = msgspec.json.decode(text if isinstance(text, str) else bytes(text), type=Metadata)
            self.skeletons, self.provenance = read_skeletons(metadata), metadata.provenance or {}
            if "video_crops" in file:
                raise PoseletsError("has labels on cropped views of videos, which cannot be read")
            self.tracks = [str(msgspec.json.decode(each)[1]) for each in hdf5_texts(file, "tracks_json")]
            self.remarks = Counter(
                {
                    f"{what}, which were not read": getattr(hdf5_part(file, name), "size", 1)
                    for name, what in _UNREAD.items()
                    if name in file
                }
            )
            self._read_frames(file)
            self._read_instances(file, ORIGIN if float(attributes["format_id"]) >= 1.1 else 0)

    def poses(self, rows: NDArray[np.integer], skeleton: int) -> NDArray[np.floating]:
        """(n, K, 3) x, y and confidence of those instances of one skeleton; NaN where a point is not shown."""
        return self._points[self._starts[rows, None] + np.arange(len(self.skeletons[skeleton].names))]

    def _read_frames(self, file: "h5py.File") -> None:
        stored = [msgspec.json.decode(each, type=_Video) for each in hdf5_texts(file, "videos_json")]
        frames = hdf5_array(file, "frames")
        ids = [_video_id(each, place) for place, each in enumerate(stored)]
        if not set(frames["video"].tolist()) <= set(ids):
            ids = list(range(len(stored)))
        self.videos = {number: _video(file, each) for number, each in zip(ids, stored, strict=True)}
        self.frames = _keys(frames, "video")  # each one's video and number
        self.empty = set(
            _keys(hdf5_array(file, "negative_frames"), "video_id") if "negative_frames" in file else ()
        )
        if not all(video in self.videos and 0 <= number <= _MAX_FRAME for video, number in self.frames):
            raise ValueError("a frame is of no video")
        self._runs = frames["instance_id_start"].astype(np.int64), frames["instance_id_end"].astype(np.int64)

    def _read_instances(self, file: "h5py.File", origin: float) -> None:
        table, (first, last) = hdf5_array(file, "instances"), self._runs
        _check_runs(first, last, len(table), "instances")
        frame = np.repeat(np.arange(len(first)), counts := last - first)
        rows = np.arange(len(frame)) + np.repeat(last - counts.cumsum(), counts)
        table = table[rows]
        predicted = table["instance_type"] == 1
        track = table["track"].astype(int)
        skeleton = table["skeleton"]
        if (track >= len(self.tracks)).any():
            raise ValueError("an instance is of no track")
        starts, ends = table["point_id_start"].astype(np.int64), table["point_id_end"].astype(np.int64)
        if (ends - starts != np.array([len(each.names) for each in self.skeletons], int)[skeleton]).any():
            raise ValueError("an instance does not fit its skeleton")
        own, guessed = (_points(hdf5_array(file, name), origin) for name in ("points", "pred_points"))
        _check_runs(starts[~predicted], ends[~predicted], len(own), "points")
        _check_runs(starts[predicted], ends[predicted], len(guessed), "predicted points")

        slot = frame * (len(self.tracks) + 1) + track
        replaced = np.isin(rows, table["from_predicted"][~predicted])
        replaced |= (track >= 0) & np.isin(slot, slot[~predicted & (track >= 0)])
        kept = ~(predicted & replaced)
        self.remarks["Predictions that were corrected in SLEAP, and gave way to those labels"] = int(
            (~kept).sum()
        )
        self.frame, self.track, self.skeleton = frame[kept], track[kept], skeleton[kept]  # a track may be -1
        self.predicted = predicted[kept]
        self._points, self._starts = np.concatenate([own, guessed]), (starts + predicted * len(own))[kept]


def as_poses(places: NDArray[np.floating], confidence: NDArray[np.floating]) -> NDArray[np.floating]:
    """(..., 3) from (..., 2) and (...). SLEAP's scores can pass 1, and a user's points have none."""
    poses = np.concatenate([places, np.nan_to_num(confidence, nan=1).clip(0, 1)[..., None]], axis=-1)
    poses[np.isnan(places).any(axis=-1)] = np.nan
    if (np.abs(poses) > MAX_COORDINATE).any():
        raise PoseletsError(f"has a coordinate beyond the limit of ±{MAX_COORDINATE:,.0f}")
    return poses


def _points(table: NDArray[Any], origin: float) -> NDArray[np.floating]:
    if not len(table):
        return np.empty((0, 3))
    places = np.where(table["visible"][:, None], np.column_stack([table["x"], table["y"]]) + origin, np.nan)
    return as_poses(places, table["score"] if "score" in (table.dtype.names or ()) else np.ones(len(table)))


def _keys(frames: NDArray[Any], video: str) -> list[tuple[int, int]]:
    return list(
        zip(frames[video].astype(int).tolist(), frames["frame_idx"].astype(int).tolist(), strict=True)
    )


def _check_runs(starts: NDArray[np.integer], ends: NDArray[np.integer], length: int, what: str) -> None:
    if not ((starts >= 0) & (starts <= ends) & (ends <= length)).all() or (ends - starts).sum() > length:
        raise ValueError(f"some {what} are missing")


def _group(video: _Video) -> str:
    return (video.backend.dataset or "").partition("/")[0]


def _video_id(video: _Video, place: int) -> int:
    """A package that was cut from a larger one keeps its videos' numbers, in the names of their groups."""
    number = _group(video).removeprefix("video")
    return int(number) if number.isdecimal() else place


def _video(file: "h5py.File", video: _Video) -> SleapVideo:
    """Embedded frames keep the numbers that they have in the video that they came from."""
    if embedded := _group(video) if video.backend.filename == "." else "":
        group = hdf5_part(file, embedded)
        if "source_video" in group:
            source = hdf5_part(group, "source_video")
            text = hdf5_texts(source, "json")[0] if "json" in source else source.attrs["json"]
            video = msgspec.json.decode(text, type=_Video)
    files = video.backend.filenames or video.backend.filename or video.filename
    return SleapVideo(
        [each.replace("\\", "/") for each in ([files] if isinstance(files, str) else files)], embedded
    )
