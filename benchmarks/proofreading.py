"""Times proofreading an hour of tracks in a real window.

    python benchmarks/proofreading.py [--tracks 2] [--minutes 60]

The video is the sample's, repeated. The tracks are random walks with gaps, jumps and doubtful poses.
"""

import argparse
import resource
import time

import numpy as np

from poselet_studio.shell.tracks.panel import TracksPanel
from poselets._utils import SAMPLE_DATA
from rigs.videos import invent_tracks, repeat
from rigs.window import Watch, launched, press, private_folder, rest, settle, until
from video import report


def measure(count: int, minutes: float) -> None:
    with private_folder() as folder:
        repeat(SAMPLE_DATA / "video" / "passing.mp4", path := folder / "long.mp4", 60 * minutes)
        length = invent_tracks(path, count)
        with launched(path, size=(1280, 720)) as window:
            player, tracks = window.session.player, window.session.tracks
            until(lambda: tracks.series)
            rest(4)  # the models load
            settle(window)
            print(f"{length:,} frames, {count} tracks, {len(tracks.suspects):,} suspects")
            plots = window.findChild(TracksPanel).plots

            def timed(step) -> float:
                start = time.perf_counter()
                step()
                return time.perf_counter() - start

            def show(number: int) -> None:
                player.seek(number)
                until(lambda: window.session.current.photo.frame == number)

            def zoom(frames: float) -> None:
                player.show_span(0, frames)
                plots.repaint()

            report("Plots, at each frame", [timed(plots.repaint) for _ in range(100)])
            report("Plots, zooming", [timed(lambda n=n: zoom(n)) for n in np.geomspace(50, length, 40)])
            report("Next frame, all drawn", [timed(lambda n=n: show(n)) for n in range(100, 300)])
            with Watch("Finding suspects and reading the plots"):
                tracks.refresh()
                settle(window)
            with Watch("Next suspect"):
                press(window, "/")
                until(lambda: not player.is_seeking)
            if count == 2:
                press(window, "Ctrl+Shift+X")  # which first imports its module
                settle(window)
                with Watch("Undoing a swap"):
                    press(window, "Ctrl+Z")
                settle(window)
            print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tracks", type=int, default=2)
    parser.add_argument("--minutes", type=float, default=60)
    arguments = parser.parse_args()
    measure(arguments.tracks, arguments.minutes)
