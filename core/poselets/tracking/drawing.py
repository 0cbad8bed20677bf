"""A copy of a video with its tracks drawn."""

from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.files import atomic_write
from poselets._utils.paths import DRAWN
from poselets._utils.progress import Progress, unwatched
from poselets.labels.skeleton import Skeleton
from poselets.media import colours
from poselets.media.open_videos import indexed_video
from poselets.models.drawing import draw_pose, draw_text
from poselets.tracking.geometry import body_lengths
from poselets.tracking.store import TrackFile
from poselets.tracking.tracks import Tracks

_TICK = Fraction(1, 90_000)  # seconds
_SHOWN = 0.1  # keypoints of less confidence are not drawn


def draw_tracks(
    file: TrackFile,
    video: Path | str,
    path: Path | str,
    smooth: int = 0,
    progress: Progress = unwatched,
    colors: Sequence[int] = (),
) -> None:
    """Write an MP4 with the video's timing, but without its sound. Each track has its name and its colour.

    `colors` has the number of each track's colour, which is otherwise that of the track.
    """
    path, info, length, colors = Path(path), file.info, len(file), colors or range(len(file.names))
    if path.exists() and path.samefile(video):
        raise PoseletsError(f"{path} is the video itself; draw into another file")
    with (
        indexed_video(Path(video)).reopened() as frames,
        atomic_write(path) as partial,
        av.open(str(partial.absolute()), "w", "mp4") as container,
    ):
        container.metadata["comment"] = DRAWN
        rate = Fraction(frames.rate).limit_denominator(1001)
        stream = container.add_stream("libx264", rate, {"preset": "veryfast", "crf": "21"})
        size = tuple(side + side % 2 for side in frames.size)  # players need even sizes
        stream.cctx.width, stream.cctx.height = size
        stream.cctx.time_base, stream.cctx.thread_type = _TICK, "AUTO"
        for chunk in file.chunks(smooth=smooth):
            for number in range(chunk.start, min(chunk.stop, len(frames))):
                picture = Image.new("RGB", (stream.cctx.width, stream.cctx.height))
                with suppress(UnreadablePhoto):
                    picture.paste(Image.fromarray(frames.read(number)))
                _draw(picture, chunk.between(number, number + 1), info.skeleton, colors)
                frame = av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")
                frame.pts, frame.time_base = round(frames.times[number] / _TICK), _TICK
                container.mux(stream.encode(frame))
                progress(number + 1, length)
        container.mux(stream.encode())


def _draw(picture: Image.Image, frame: Tracks, skeleton: Skeleton, colors: Sequence[int]) -> None:
    pen = ImageDraw.Draw(picture)
    for track in np.flatnonzero(frame.present[0]).tolist():
        pose, colour = frame.keypoints[0, track], colours.OBJECTS[colors[track] % len(colours.OBJECTS)]
        width = int(np.clip(body_lengths(pose) / 60, 1, max(2, max(picture.size) // 350)))
        draw_pose(
            pen, pose[:, :2].tolist(), ~(pose[:, 2] < _SHOWN) & ~np.isnan(pose[:, 0]), skeleton, width, colour
        )
        size = max(2, max(picture.size) // 500)
        left, top = np.nanmin(pose[:, :2], axis=0).tolist()
        draw_text(pen, (max(left, 0), max(top - 10 * size, 0)), frame.names[track], colour, size)
