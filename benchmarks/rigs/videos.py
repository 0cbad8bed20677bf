"""Videos and tracks of any length."""

from pathlib import Path

import av
import numpy as np
from PIL import Image

from poselets.formats import open_project
from poselets.media import indexed_video
from poselets.tracking import TrackFile, TrackInfo, Tracks, tracks_path, write_tracks
from rigs.inputs import BACKGROUNDS, PEOPLE, SIZE, sample

RATE = 25  # frames a second
DIFFERENT = 250  # frames in a video; a longer one repeats them


def write_video(folder: Path, frames: int, seed=0) -> None:
    """`video.mp4`, in which two portraits drift over a background."""
    folder.mkdir(parents=True)
    background = sample(BACKGROUNDS[0]).resize(SIZE)
    phases = np.random.default_rng(seed).uniform(0, 6, (2, 2))
    people = [sample(each).resize((240, 240), Image.Resampling.BILINEAR) for each in PEOPLE[::2]]
    with av.open(str(once := folder / "once.mp4"), "w") as container:
        stream = container.add_stream("libx264", RATE, {"crf": "28", "preset": "veryfast"})
        stream.width, stream.height = SIZE
        for number in range(min(frames, DIFFERENT)):
            picture = background.copy()
            places = (40, 120) * (1 + np.sin(phases + 2 * np.pi * number / DIFFERENT)) + [(0, 0), (320, 0)]
            for person, place in zip(people, places.astype(int).tolist(), strict=True):
                picture.paste(person, place)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")))
        container.mux(stream.encode())
    repeat(once, folder / "video.mp4", frames / RATE)
    once.unlink()


def write_tracked_video(folder: Path, frames: int, seed=0) -> None:
    """`video.mp4` with two tracks in its project, and the same as `tracks.csv` and `tracks.h5`."""
    write_video(folder, frames, seed)
    invent_tracks(folder / "video.mp4", 2)
    with open_tracks(folder) as file:
        for name in "tracks.csv", "tracks.h5":
            write_tracks(file, folder / name)


def open_tracks(folder: Path) -> TrackFile:
    return TrackFile(next(folder.glob("*.tracks/*.tracks")))


def repeat(source: Path, target: Path, seconds: float) -> None:
    with av.open(str(source)) as original, av.open(str(target), "w") as container:
        template = original.streams.video[0]
        stream, length = container.add_stream_from_template(template), template.duration
        packets = [(bytes(e), e.pts, e.dts, e.is_keyframe) for e in original.demux(template) if e.size]
        for start in range(0, round(seconds / template.time_base), length):
            for content, pts, dts, is_keyframe in packets:
                packet = av.Packet(content)
                packet.pts, packet.dts, packet.is_keyframe = start + pts, start + dts, is_keyframe
                packet.stream, packet.time_base = stream, template.time_base
                container.mux(packet)


def invent_tracks(path, count: int) -> int:
    """Random walks with gaps, jumps and doubtful poses, in the video's project. Gives the number of frames."""
    video, project, random = indexed_video(path), open_project(path), np.random.default_rng(0)
    category, length = project.categories[0], len(video)
    info = TrackInfo(
        video=path.name, frames=length, size=video.size, category=category.name, skeleton=category.skeleton
    )
    shape = random.normal(0, 20, (len(info.skeleton.names), 2))
    places = (0.5 + 0.4 * np.sin(random.normal(0, 0.02, (length, count, 1, 2)).cumsum(axis=0))) * video.size
    with TrackFile.create(tracks_path(project.path, video.identity), info) as file:
        for start in range(0, length, 4096):
            some = places[start : start + 4096]
            tracks = Tracks.empty(
                start, start + len(some), [f"track{n + 1}" for n in range(count)], len(shape)
            )
            tracks.scores[:] = random.beta(12, 2, some.shape[:2])
            missing = random.random(some.shape[:2]) < 0.002
            tracks.keypoints[..., :2], tracks.keypoints[..., 2] = some + shape, tracks.scores[..., None]
            tracks.keypoints[missing] = tracks.scores[missing] = np.nan
            file.append(tracks)
    project.close()
    return length
