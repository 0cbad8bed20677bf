"""Reading a video's frames by number. A frame's number is its place in the order that decoding gives them.

Timestamps cannot give that number, since rates vary and some containers store none. So the packets are numbered as they
are in the file, and an index says which packet each frame comes from.
"""

import copy
import hashlib
from array import array
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Self

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from poselets._utils.errors import UnreadablePhoto
from poselets._utils.progress import Progress, unwatched

_EXACT_TIMESTAMPS = {"mp4", "matroska"}  # containers that store when each frame is shown
_CHECKED = 32  # frames at the start that are decoded to check the index
_MISSING_SECONDS = 0.25  # a video that ends this long before its stated duration is truncated
_KEPT_PIXELS = 12_000_000  # of the frames decoded last, so that stepping back seldom needs a seek
_DECODED_BEFORE = 18  # packets before a wanted frame's own; more than any codec reorders
_MOST_KEPT = 30  # frames


class Video:
    """A video file's frames, upright. Opening reads the file through once. Use it from one thread at a time."""

    size: tuple[int, int]  # width and height
    times: NDArray[np.floating]  # (n,) seconds from the first frame to each
    truncated: bool  # the file breaks off, and these are the frames before that
    identity: str  # a digest of the compressed frames, which the file's name and tags do not change

    def __init__(self, path: Path, progress: Progress = unwatched) -> None:
        self.path = path
        self._container = _open(path)
        self._wanted = 0  # the frame that is being decoded towards
        try:
            self._index(progress)
        except BaseException:
            self._container.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        return len(self._order)

    @property
    def rate(self) -> float:
        """The mean number of frames a second."""
        return float((len(self) - 1) / self.times[-1]) if len(self) > 1 else 1.0

    @property
    def keyframes(self) -> list[int]:
        """The numbers of the frames that can be decoded without any before them."""
        return self._starts

    @property
    def warning(self) -> str:
        """Where a truncated video stops; empty for a whole one."""
        end = f"frame {len(self) - 1:,}, at {self.times[-1]:.1f} seconds"
        return f"{self.path.name} breaks off after {end}" if self.truncated else ""

    def close(self) -> None:
        self._rewind()
        self._container.close()

    def reopened(self) -> Self:
        """Another reader of the same file, for another thread. It does not read the file through again."""
        other = copy.copy(self)
        other._container = _open_primed(self.path)
        other._rewind()
        return other

    def read(self, number: int) -> NDArray[np.uint8]:
        """A frame as (height, width, 3) RGB. Reading in ascending order is quickest."""
        if not 0 <= number < len(self):
            raise IndexError(f"{self.path.name} has no frame {number}")
        if (frame := self._frame(number)) is None:
            raise UnreadablePhoto(f"{self.path.name} is damaged at frame {number:,}")
        width, height = self.size[::-1] if self._turns % 2 else self.size
        pixels = frame.to_ndarray(format="rgb24", width=width, height=height)
        return np.ascontiguousarray(np.rot90(pixels, self._turns), np.uint8)

    def _index(self, progress: Progress) -> None:
        """Take the order of the frames from the container if decoding agrees at both ends; else decode them all."""
        stream = self._stream
        depth, period = stream.codec_context.reorder_depth, 1 / float(stream.guessed_rate or 25)
        exact = not _EXACT_TIMESTAMPS.isdisjoint(self._container.format.name.split(","))
        times, shown = self._scan(progress)
        if not (head := list(islice(self._decode(0), _CHECKED))):
            raise UnreadablePhoto(f"{self.path} has no frames that can be read")
        self._turns = round(head[0].rotation / 90)
        self.size = (head[0].height, head[0].width) if self._turns % 2 else (head[0].width, head[0].height)
        lost = depth if self.truncated else 0  # frames that would follow some which are missing
        self._set_order(sorted(shown, key=times.__getitem__) if exact else shown, lost)
        agrees = [frame.pts for frame in head] == self._order[:_CHECKED].tolist()
        if not (agrees and (exact or not depth) and self._frame(len(self) - 1)):
            order: list[int] = []
            self._wanted = 0
            for frame in self._decode(0):
                progress(len(order), len(times))
                order.append(frame.pts or 0)
            self._set_order(order, lost)
        self.times = np.array(times)[self._order] - times[self._order[0]]
        if not (np.diff(self.times) > 0).all():
            self.times = np.arange(len(self)) * period

    def _scan(self, progress: Progress) -> tuple[list[float], list[int]]:
        """Find the keyframes. Gives each packet's time in seconds, and the packets that are to be shown."""
        container, stream = self._container, self._stream
        times: list[float] = []
        shown, end, partial, megabytes = [], 0.0, None, (container.size or 0) / 1e6
        self._keys: dict[int, tuple[int, int]] = {}  # by packet number: its `_signature`
        digest = hashlib.sha256()
        for packet in _demux(container):
            time, partial = float(_signature(packet)[0] * packet.time_base), packet.is_corrupt and packet
            end = max(end, time + float((packet.duration or 0) * packet.time_base))
            if packet.stream_index == stream.index:
                if packet.is_keyframe:
                    self._keys[len(times)] = _signature(packet)
                    progress(round((packet.pos or 0) / 1e6), round(megabytes))
                if not packet.is_discard:
                    shown.append(len(times))
                times.append(time)
                digest.update(memoryview(packet))
        self.identity = digest.hexdigest()[:32]
        self._packet_count = len(times) - bool(partial and partial.stream_index == stream.index)
        self.truncated = bool(partial) or (container.duration or 0) / av.time_base - end > _MISSING_SECONDS
        uses = Counter(self._keys.values())
        self._key_numbers = {key: number for number, key in self._keys.items() if uses[key] == 1}
        return times, [each for each in shown if each < self._packet_count]

    def _set_order(self, order: list[int], lost: int) -> None:
        self._order = array("i", order[: max(len(order) - lost, 1)])  # each frame's packet
        self._starts = [0] + [n for n, packet in enumerate(self._order) if n and packet in self._keys]
        self._rewind()

    def _rewind(self) -> None:
        kept = min(_KEPT_PIXELS // (self.size[0] * self.size[1]) + 1, _MOST_KEPT)
        self._kept: deque[av.VideoFrame] = deque(maxlen=kept)
        self._frames: Iterator[av.VideoFrame] = iter(())
        self._next = -1  # the number of the frame that `_frames` gives next

    def _frame(self, number: int) -> av.VideoFrame | None:
        """Decode on from the last frame, or from a keyframe if that is nearer."""
        if kept := next((each for each in self._kept if each.pts == self._order[number]), None):
            return kept
        start = self._starts[bisect_right(self._starts, number) - 1]
        if not start <= self._next <= number:
            self._frames = self._decode(self._order[start] if start else 0)
        self._next, self._wanted = -1, number
        for frame in self._frames:
            self._kept.append(frame)
            if frame.pts == self._order[number]:
                self._next = number + 1
                return frame
            if number + 1 < len(self) and frame.pts == self._order[number + 1]:
                break
        return None

    def _decode(self, first: int) -> Iterator[av.VideoFrame]:
        """The frames from packet `first` on. Each has its packet's number as its `pts`."""
        packets = self._packets_from(first)
        decoder = self._stream.codec_context
        for number, packet in zip(range(first, self._packet_count), packets, strict=False):
            packet.pts = packet.dts = number
            # On the way to a far frame, those that no other frame is built from are left out.
            is_far = self._wanted > 0 and number < self._order[self._wanted] - _DECODED_BEFORE
            decoder.skip_frame = "NONREF" if is_far else "DEFAULT"
            with suppress(av.FFmpegError):  # a damaged packet gives no frame
                yield from decoder.decode(packet)
        with suppress(av.FFmpegError):
            yield from decoder.decode(None)

    def _packets_from(self, first: int) -> Iterator[av.Packet]:
        """Seeking is inexact in some containers, so where it has landed is told from the next keyframe."""
        if first:
            time, second = self._keys[first][0], round(1 / (self._stream.time_base or 1))
            for target in (time, time - 2 * second):
                with suppress(av.FFmpegError):
                    self._container.seek(target, stream=self._stream)
                    packets = _demux(self._container, self._stream)
                    for packet in packets:
                        number = self._key_numbers.get(_signature(packet), -1)
                        if number == first:
                            return chain([packet], packets)
                        if number > first:
                            break
        self._container.close()
        self._container = _open_primed(self.path) if first else _open(self.path)
        return islice(_demux(self._container, self._stream), max(first - 1, 0), None)

    @property
    def _stream(self) -> av.VideoStream:
        return self._container.streams.video[0]


def _open(path: Path) -> InputContainer:
    with suppress(av.FFmpegError):
        container = av.open(str(path.absolute()))
        if container.streams.video and container.streams.video[0].codec_context:
            container.streams.video[0].codec_context.thread_type = "AUTO"
            return container
        container.close()
    raise UnreadablePhoto(f"{path} is not a video that can be read")


def _open_primed(path: Path) -> InputContainer:
    """With its first packet decoded. Only that names the x264 build, whose quirks the decoder must follow."""
    container = _open(path)
    stream = container.streams.video[0]
    with suppress(av.FFmpegError):
        stream.decode(next(_demux(container, stream), None))
        stream.decode(None)
    stream.codec_context.flush_buffers()
    return container


def _demux(container: InputContainer, *streams: av.VideoStream) -> Iterator[av.Packet]:
    """The packets of these streams, or of all, as far as the file can be read."""
    with suppress(av.FFmpegError):
        yield from (packet for packet in container.demux(*streams) if packet.size)


def _signature(packet: av.Packet) -> tuple[int, int]:
    """A packet's timestamp and size, by which it is known again after a seek."""
    return (packet.dts or 0) if packet.pts is None else packet.pts, packet.size
