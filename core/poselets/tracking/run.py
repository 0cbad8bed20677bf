"""Tracking a whole video into a file."""

import hashlib
import threading
import time
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from functools import cache
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets._utils.arrays import flatten
from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.parallel import parallel_map
from poselets._utils.paths import split_name
from poselets._utils.progress import Progress, unwatched
from poselets.features.pyramid import ImagePyramid
from poselets.labels.dataset import Dataset, Instance, Photo
from poselets.labels.keypoint_matching import keypoint_columns, take_keypoints
from poselets.media.open_videos import indexed_video
from poselets.media.video import Video
from poselets.models.categories import ModelCategory, found_category
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.model import PoseletModel
from poselets.models.poselet.trace import Trace
from poselets.tracking.edits import unused_name
from poselets.tracking.state import Frame, as_tracks
from poselets.tracking.store import BLOCK, TrackFile, TrackInfo
from poselets.tracking.tracker import Tracker
from poselets.tracking.tracks import Labels

MAX_COUNT = 500
_SAVE_SECONDS = 2


def track_video(
    video: Path | str,
    out: Path | str,
    model: Detector | PoseletModel | Path | str | None = None,
    *,
    count: int | None = None,
    labels: Labels | None = None,
    resume: bool = True,
    progress: Progress = unwatched,
) -> TrackFile:
    """Follow a model's category through a video, and give the open file `out`, which is saved as it grows.

    `count` says that there are exactly so many individuals. `labels` are kept as they are, and set the tracks right.
    `progress` cancels by raising. With `resume`, a file of the same video, model and count is continued; any other
    tracks there are replaced. `info.problem` says where a video was damaged or broke off.
    """
    if count is not None and not 1 <= count <= MAX_COUNT:
        raise PoseletsError(f"The number of individuals must be from 1 to {MAX_COUNT}")
    labels = {
        n: posed for n, found in (labels or {}).items() if (posed := [i for i in found if i.has_keypoints])
    }
    reserved = _check_labels(labels, count)
    detector = model if isinstance(model, Detector) else Detector(model)
    with indexed_video(Path(video)).reopened() as frames, ExitStack() as on_failure:
        names: list[str] = []
        for _ in range(count or 0):
            names.append(unused_name(names, reserved))
        info = TrackInfo(
            video=frames.path.name,
            frames=len(frames),
            size=frames.size,
            category=detector.model.info.category,
            skeleton=detector.model.info.skeleton,
            names=tuple(names),
            count=count,
            source=track_source(frames, detector, count),
            problem=frames.warning,
        )
        file = on_failure.enter_context(_open(Path(out), info, resume))
        _track(frames, file, Tracker(detector, count, file.names, reserved), labels, progress)
        on_failure.pop_all()
    file.labels = labels
    return file


def video_labels(dataset: Dataset, video: Path, model: ModelCategory) -> dict[int, list[Instance]]:
    """A video's labelled poses by frame, with their keypoints in the order of a model's or a `TrackInfo`'s."""
    found: dict[int, list[Instance]] = {}
    if not (category := found_category(model, dataset.categories)):
        return found
    columns = keypoint_columns(model.skeleton, category.skeleton)
    for number, photo in listed_frames(dataset, video).items():
        for each in photo.instances_of(category):
            if each.has_keypoints:
                points = take_keypoints(each.points[None], columns).ravel().tolist()
                found.setdefault(number, []).append(replace(each, keypoints=tuple(points)))
    return found


def listed_frames(dataset: Dataset, video: Path) -> dict[int, Photo]:
    """The photos that are frames of that video and are not excluded, by frame number."""
    is_video = cache(lambda name: (dataset.root / name).resolve() == video.resolve())
    frames = ((*split_name(photo.name), photo) for photo in dataset.photos if not photo.excluded)
    return {number: photo for name, number, photo in frames if number is not None and is_video(name)}


def _check_labels(labels: Labels, count: int | None) -> set[str]:
    """The names of the labelled individuals."""
    names = {each.individual for found in labels.values() for each in found} - {""}
    if count and (most := max([len(names), *map(len, labels.values())])) > count:
        raise PoseletsError(f"The labels show {most} individuals in this video, but the count is {count}")
    return names


def track_source(video: Video, detector: Detector, count: int | None) -> str:
    """The `TrackInfo.source` of the only file that such a run would continue."""
    digest, poselets = hashlib.sha256(repr((detector.scales, detector.scores)).encode()), detector.poselets
    stages = poselets.filters, poselets.statistics, detector.layers, detector.verifier, detector.model.poses
    for array in flatten(stages, "").values():
        digest.update(array.tobytes())
    return f"{video.identity} {digest.hexdigest()[:16]} {count}"


def _open(path: Path, info: TrackInfo, resume: bool) -> TrackFile:
    if path.exists():
        file = TrackFile(path)  # which refuses anything but tracks
        if resume and file.info.source == info.source:
            return file
        file.close()
    return TrackFile.create(path, info)


def _track(video: Video, file: TrackFile, tracker: Tracker, labels: Labels, progress: Progress) -> None:
    """Frames that the tracker may still change are saved too, and replaced at the next save."""
    done = stored = len(file)
    saved_at = time.monotonic()
    finished: list[Frame] = []

    def save() -> None:
        nonlocal stored, saved_at
        frames = [*finished, *(each for each in tracker.frames if each.number < done)]
        if done > stored:
            before, stored = stored, done  # so that a save that fails is not tried again
            _save(file, frames, tracker, before - frames[0].number)
        finished.clear()
        saved_at = time.monotonic()

    if 0 < done < len(video):
        numbers, pixels = file.tracks_in(done - BLOCK), _read(video, done - 1)
        earlier = file.read(done - BLOCK, done, numbers)
        tracker.resume(earlier, numbers, None if pixels is None else ImagePyramid(pixels))
    try:
        with closing(_frames(video, done, tracker)) as frames:
            for frame, trace in frames:
                if frame.photo is None and file.info.problem == video.warning:
                    damage = (
                        f"{video.path.name} is damaged at frame {frame.number:,}; such frames have no poses"
                    )
                    file.update(problem=". ".join(filter(None, [damage, video.warning])))
                finished += tracker.step(frame, labels.get(frame.number, ()), trace)
                done += 1
                if time.monotonic() - saved_at > _SAVE_SECONDS or len(finished) >= BLOCK:
                    save()
                progress(done, len(video))
    finally:
        save()


def _frames(video: Video, start: int, tracker: Tracker) -> Generator[tuple[Frame, Trace | None]]:
    """Other cores decode a few frames ahead, and search those that are due."""
    lock, decoded = threading.Lock(), dict[int, NDArray[np.uint8] | None]()
    in_order = ((number, _read(video, number)) for number in range(start, len(video)))

    def prepare(number: int) -> tuple[Frame, Trace | None]:
        with lock:
            while number not in decoded:
                decoded.update([next(in_order)])
        if (pixels := decoded.pop(number)) is None:
            return Frame(number, None), None
        due = tracker.is_due(number) or number == len(video) - 1
        return Frame(number, ImagePyramid(pixels)), tracker.detector.trace(pixels) if due else None

    try:
        yield from parallel_map(prepare, range(start, len(video)))
    finally:
        with lock:  # no thread may read on once the video is closed
            in_order.close()


def _read(video: Video, number: int) -> NDArray[np.uint8] | None:
    with suppress(UnreadablePhoto):
        return video.read(number)
    return None


def _save(file: TrackFile, frames: list[Frame], tracker: Tracker, replacing: int) -> None:
    tracks = [*{each for frame in frames for each in frame.poses}.union(tracker.tracks[len(file.names) :])]
    file.append(
        as_tracks(frames, tracks, len(file.info.skeleton.names)), [each.number for each in tracks], replacing
    )
    if (names := tuple(each.name for each in tracker.tracks)) != file.names:
        file.update(names=names)
