"""Times reading and playing a video in a real window, and measures carried and interpolated poses.

    python benchmarks/video.py VIDEO [--hour] [--labels DATASET]

`--hour` repeats the video until it is an hour long, and labels 2,000 of its frames. DATASET has the named
individuals of every frame of the video, in order; with it, only the poses are measured.
"""

import argparse
import resource
import shutil
import time
from pathlib import Path

import numpy as np

from poselets.assist import carry, interpolate, pair_objects
from poselets.formats import open_project, read_dataset
from poselets.labels import Box, Instance, Photo
from poselets.media import Video, VideoFrame
from rigs.videos import repeat
from rigs.window import Watch, launched, private_folder, rest, settle, until


def label(video: Path, numbers: np.ndarray) -> None:
    project = open_project(video)
    photos = [project.photo(project.frame_id(video.name, each)) for each in numbers.tolist()]
    labelled = (Photo(e.id, e.name, instances=(Instance(e.id, 1, Box(9, 9, 99, 99)),)) for e in photos)
    project.apply(project.edit("label", labelled))
    project.close()


def report(title: str, seconds: list[float]) -> None:
    middle, slow, slowest = 1000 * np.percentile(seconds, (50, 95, 100))
    print(f"{title:<30} median {middle:6.1f} ms   95% {slow:6.1f} ms   slowest {slowest:6.1f} ms", flush=True)


def play(source: Path, hour: bool) -> None:
    with private_folder() as folder:
        path = folder / source.name
        repeat(source, path, 3600) if hour else shutil.copyfile(source, path)
        start = time.perf_counter()
        length = len(VideoFrame(path, 0).video())
        print(f"Opening {length:,} frames: {time.perf_counter() - start:.2f} s")
        if hour:
            label(path, np.linspace(0, length - 1, 2000).astype(int))
        with launched(path, size=(1280, 720)) as window:
            player = window.session.player
            until(lambda: player.video)
            rest(4)  # the models load
            settle(window)

            def shown(number: int) -> float:
                """Seconds until it is painted."""
                start = time.perf_counter()
                player.seek(number)
                until(lambda: window.session.current.photo.frame == number)
                return time.perf_counter() - start

            report("Next frame", [shown(each) for each in range(1, 200)])
            report("Previous frame", [shown(each) for each in range(198, 100, -1)])
            before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            report(
                "Jump", [shown(each) for each in np.random.default_rng(0).integers(length, size=60).tolist()]
            )
            timeline, times = window.player_bar.timeline, []
            for frames in np.geomspace(length, 50, 40):
                start = time.perf_counter()
                player.show_span(0, frames)
                timeline.repaint()
                times.append(time.perf_counter() - start)
            report("Zooming the timeline", times)
            seen = []
            shown(0)
            window.session.current.photo_changed.connect(lambda: seen.append(player.number))
            with Watch("Playing"):
                player.play()
                rest(5)
                player.pause()
            print(f"It showed {len(seen)} of {player.number} frames")
            after = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"Peak memory: {before / 1024:.0f} MB after stepping, {after / 1024:.0f} MB at the end")


def follow(path: Path, labels: Path) -> None:
    """The mean error of keypoints, in pixels, from every 50th frame."""
    photos, errors = read_dataset(labels).photos, {}

    def note(title: str, found: list[Instance], frame: int) -> None:
        for each, true in pair_objects(found, photos[frame].instances):
            both = (each.points[:, 2] > 0) & (true.points[:, 2] > 0)
            errors.setdefault(title, []).extend(np.hypot(*(each.points - true.points)[both, :2].T))

    with Video(path) as video:
        for start in range(0, len(video) - 10, 50):
            first, last = photos[start].instances, photos[start + 10].instances
            carried = list(carry(first, map(video.read, range(start, start + 11))))
            errors.setdefault("Objects lost within 10 frames", []).append(
                len(first) - len(carried[-1]) if len(carried) == 10 else len(first)
            )
            for step in (1, 5, 10):
                note(f"Copied {step} frames on", first, start + step)
                note(
                    f"Carried {step} frames on",
                    carried[step - 1] if step <= len(carried) else [],
                    start + step,
                )
            note(
                "Interpolated over 10, halfway",
                [interpolate(*e, 0.5) for e in pair_objects(first, last)],
                start + 5,
            )
    for title, values in errors.items():
        print(f"{title:<32} mean {np.mean(values):5.2f}   of {len(values)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--hour", action="store_true")
    parser.add_argument("--labels", type=Path)
    arguments = parser.parse_args()
    follow(arguments.video, arguments.labels) if arguments.labels else play(arguments.video, arguments.hour)
