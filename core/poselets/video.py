"""Taking frames from a video, to label as photos."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from poselets.errors import PoseletsError
from poselets.files import write_new

Report = Callable[[int, int, str], None]  # done, total, step
_CANDIDATES_PER_FRAME = 12
_SKETCH = 32, 24  # frames are compared at this size
_SEEK_BEYOND = 120  # frames; reading through a shorter gap is quicker than seeking


def frame_count(video: Path) -> int:
    with _opened(video) as capture:
        stated = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
        return stated if stated > 0 else sum(1 for _ in iter(capture.grab, False))


def take_frames(
    video: Path, folder: Path, count: int, varied: bool = False, report: Report = lambda *_: None
) -> list[Path]:
    """Save `count` frames as JPEG files named by frame number: evenly spaced, or `varied` to differ most."""
    total = frame_count(video)
    numbers = _spread(total, count * _CANDIDATES_PER_FRAME if varied else count)
    if varied:
        sketches = {
            number: cv2.resize(frame, _SKETCH, interpolation=cv2.INTER_AREA).ravel()
            for number, frame in _frames(video, numbers, report, "comparing")
        }
        chosen = most_varied(np.array(list(sketches.values()), np.float32), count)
        numbers = sorted(np.array(list(sketches))[chosen].tolist())
    files = []
    for number, frame in _frames(video, numbers, report, "saving"):
        content = io.BytesIO()
        Image.fromarray(frame[..., ::-1]).save(content, "JPEG", quality=95, subsampling=0)
        files.append(write_new(folder / f"{video.stem}-{number:06d}.jpg", content.getvalue()))
    return files


def most_varied(rows: np.ndarray, count: int) -> list[int]:
    """Indices of up to `count` of (n, d) rows: the most typical, then each time the farthest from those taken."""
    chosen = [int(np.linalg.norm(rows - rows.mean(axis=0), axis=1).argmin())]
    distances = np.full(len(rows), np.inf)
    while len(chosen) < count:
        distances = np.minimum(distances, np.linalg.norm(rows - rows[chosen[-1]], axis=1))
        if not distances.any():
            break
        chosen.append(int(distances.argmax()))
    return chosen


def _spread(total: int, count: int) -> list[int]:
    count = min(count, total)
    return [(2 * index + 1) * total // (2 * count) for index in range(count)]


def _frames(
    video: Path, numbers: Sequence[int], report: Report, step: str
) -> Iterator[tuple[int, np.ndarray]]:
    """The BGR frames with these ascending numbers, up to the first that cannot be read."""
    position = 0
    with _opened(video) as capture:
        for done, number in enumerate(numbers):
            report(done, len(numbers), step)
            if number - position > _SEEK_BEYOND and capture.set(cv2.CAP_PROP_POS_FRAMES, number):
                position = number
            for _ in range(number - position):
                capture.grab()
            found, frame = capture.read()
            if not found:
                break
            position = number + 1
            yield number, frame
    if not position:
        raise PoseletsError(f"{video} has no frames that can be read")


@contextmanager
def _opened(video: Path) -> Iterator[cv2.VideoCapture]:
    capture = cv2.VideoCapture(str(video.absolute()))
    try:
        if not capture.isOpened():
            raise PoseletsError(f"{video} is not a video that can be read")
        yield capture
    finally:
        capture.release()
