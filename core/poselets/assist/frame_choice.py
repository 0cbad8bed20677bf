"""Choosing the frames of videos that are most worth labelling."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from poselets._utils.errors import UnreadablePhoto
from poselets._utils.progress import Progress, unwatched
from poselets.media.sources import VideoFrame
from poselets.media.video import Video

if TYPE_CHECKING:
    from poselets.models.poselet.detector import Detector

Doubt = Callable[[NDArray[np.uint8]], tuple[float, int]]  # of a frame: a model's uncertainty, and its objects

_CANDIDATES = 10  # for each frame that is wanted
_MOST_CANDIDATES = 2000
_SHORTLIST = 2  # of the least certain candidates for each frame, among which variety decides
_THUMBNAIL = 32, 24  # frames are compared at this size


def evenly_spaced(
    path: Path, count: int, taken: Collection[int] = (), progress: Progress = unwatched
) -> list[int]:
    """The numbers of `count` frames of a video, other than those `taken`."""
    length = len(VideoFrame(path, 0).video(progress))
    return _evenly_sampled(np.delete(np.arange(length), _within(taken, length)), count)


def suggest_frames(
    path: Path,
    count: int,
    taken: Collection[int] = (),
    doubt: Doubt | None = None,
    progress: Progress = unwatched,
) -> list[int]:
    """The numbers of up to `count` frames that look unlike each other and unlike those `taken`.

    With `doubt`, they are from among those where a model is least sure. Damaged frames are passed over.
    """
    with VideoFrame(path, 0).video(lambda done, total: progress(0, 1)).reopened() as video:
        return _suggest(video, taken, count, doubt, progress)


def doubt_of(detector: "Detector") -> Doubt:
    """How unsure a model is of the objects in a frame and of their keypoints, each from 0 to 1."""

    def doubt(pixels: NDArray[np.uint8]) -> tuple[float, int]:
        found = detector.detect(pixels)
        of_objects = float((4 * found.score * (1 - found.score)).max(initial=0))
        likely = detector.model.pose_estimator.refine(pixels, found.above(detector.threshold))
        of_keypoints = 1 - np.nan_to_num(likely.confidence, nan=1).mean(axis=1).min(initial=1)
        return of_objects + float(of_keypoints), len(likely)

    return doubt


def _suggest(
    video: Video, taken: Collection[int], count: int, doubt: Doubt | None, progress: Progress
) -> list[int]:
    known = _within(taken, len(video))
    wanted = max(min(count * _CANDIDATES, _MOST_CANDIDATES), count)
    keyframes = np.setdiff1d(video.keyframes, known)  # they are by far the quickest to read
    candidates = _evenly_sampled(
        keyframes if len(keyframes) >= wanted else np.delete(np.arange(len(video)), known), wanted
    )
    earlier, looks, doubts = set(_evenly_sampled(known, wanted)), {}, {}
    for done, number in enumerate(numbers := sorted({*candidates, *earlier})):
        progress(done, len(numbers))
        try:
            pixels = video.read(number)
        except UnreadablePhoto:
            continue
        looks[number] = np.array(
            Image.fromarray(pixels).resize(_THUMBNAIL, Image.Resampling.BOX), float
        ).ravel()
        if doubt and number not in earlier:
            doubts[number] = doubt(pixels)
    candidates = [each for each in candidates if each in looks]
    if doubts:  # finding another number of objects than usual is the surest sign of a mistake
        usual = np.median([objects for _, objects in doubts.values()])
        candidates.sort(key=lambda each: -doubts[each][0] - abs(doubts[each][1] - usual))
        del candidates[_SHORTLIST * count :]
    if not candidates:
        return []
    rows, before = np.array([looks[each] for each in candidates]), [looks[e] for e in earlier if e in looks]
    return sorted(candidates[each] for each in _most_varied(rows, before, count))


def _most_varied(rows: np.ndarray, earlier: list[np.ndarray], count: int) -> list[int]:
    """Indices of up to `count` of (n, d) rows, each the farthest from those before it. The first of all is typical."""
    chosen = [] if earlier else [int(np.linalg.norm(rows - rows.mean(axis=0), axis=1).argmin())]
    distances = np.min([np.linalg.norm(rows - each, axis=1) for each in earlier or rows[chosen]], axis=0)
    while len(chosen) < count and distances.any():
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.linalg.norm(rows - rows[chosen[-1]], axis=1))
    return chosen


def _within(numbers: Collection[int], length: int) -> NDArray[np.int64]:
    return np.array(sorted(each for each in numbers if each < length), np.int64)


def _evenly_sampled(numbers: np.ndarray, count: int) -> list[int]:
    count = min(count, len(numbers))
    return [int(numbers[(2 * index + 1) * len(numbers) // (2 * count)]) for index in range(count)]
