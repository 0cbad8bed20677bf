"""Times the Inspect workspace in a real window on the current display.

    python benchmarks/inspecting.py [--only frames stalls cold] [--size 1920 1080]

A frame is the time from an input event until the window has painted its result. A stall is the longest gap between
the ticks of a 1 ms timer on the UI thread. Every part is a new process with new settings.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QEventLoop, QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from poselet_studio.launch import start
from poselets.shipped import PERSON_MODEL, SAMPLE_DATA

LEFT = Qt.MouseButton.LeftButton
FRAMES = 100


def make_crowd(folder: Path) -> None:
    """Twenty people in one photo, and the shipped model with its thresholds lowered until 5,000 poselets fire."""
    from poselets.detection.activations import MAX_ACTIVATIONS
    from poselets.detection.detector import Detector
    from poselets.detection.model_file import load_model, save_model

    people = [
        Image.open(SAMPLE_DATA / f"photos/{name}.jpg") for name in ("astronaut", "camera", "grace_hopper")
    ]
    crowd = Image.new("RGB", (1600, 1280))
    for number in range(20):
        crowd.paste(people[number % 3].resize((320, 320)), (number % 5 * 320, number // 5 * 320))
    (folder / "photos").mkdir()
    crowd.save(folder / "photos/crowd.png")
    model = load_model(PERSON_MODEL)
    while len(Detector(model).trace(np.asarray(crowd)).activations) < MAX_ACTIVATIONS:
        fitted = model.poselets.statistics
        lowered = replace(model.poselets, statistics=replace(fitted, threshold=fitted.threshold - 0.1))
        model = replace(model, poselets=lowered)
    save_model(model, folder / "model.npz")


def until(condition) -> None:
    while not condition():
        QApplication.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    QApplication.processEvents()


def rest(seconds: float) -> None:
    loop = QEventLoop()
    QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec()


def settled(window) -> bool:
    return window.session.workspace == "Inspect" and window.workspace.state.settled


def report(title: str, window, inputs) -> None:
    """Time each of `inputs`, a generator that makes one input event before each yield."""
    times, began = [], time.perf_counter()
    for _ in inputs:
        until(lambda: settled(window) and not window.session.jobs.active)
        times.append(1000 * (time.perf_counter() - began))
        began = time.perf_counter()
    median, high = np.percentile(times, [50, 95])
    print(f"{title:<36} median {median:5.1f} ms   95th percentile {high:5.1f} ms", flush=True)


def frames(folder: Path, size: list[int]) -> None:
    window, rng = start(folder / "photos", folder / "model.npz"), np.random.default_rng(0)
    window.resize(*size)
    until(lambda: window.session.is_open)
    space = window.show_workspace("Inspect")
    until(lambda: settled(window))
    trace = space.state.trace
    found, shown = trace.activations, trace.detections.above(space.state.threshold)
    print(f"{len(found)} activations, {len(shown)} detections, window {window.width()} × {window.height()}")

    def show(title):
        space.show_view(title)
        until(lambda: not window.session.jobs.active)
        rest(0.2)
        return space.view

    def clicks(canvas, corners):
        for box in corners[np.arange(FRAMES) % len(corners)]:
            at = canvas.viewport.point(*(box[:2] + box[2:]).astype(float) / 2)
            yield QTest.mouseClick(canvas, LEFT, pos=at.toPoint())

    def scrubs(track):
        for x in rng.integers(70, track.width() - 20, FRAMES).tolist():
            yield QTest.mouseClick(track, LEFT, pos=QPoint(x, 30))

    def slides(slider):
        for tick in rng.permutation(np.arange(40, 160, 4)).tolist():
            yield slider.handle.setValue(tick)
        space.view.reset()

    report("Select a detection", window, clicks(show("Detections").canvas, shown.box))
    view = show("Activations")
    report("Select one of the strongest", window, clicks(view.canvases[0], found.window[:FRAMES]))
    report("Select any activation", window, clicks(view.canvases[0], rng.permutation(found.window)))
    space.state.pick(None)
    report("Scrub the clusters", window, scrubs(show("Clusters").timeline.track))
    report("Scrub the torso merges", window, scrubs(show("Torsos").timeline.track))
    for title in ("Bounds", "Score"):
        report(f"Select a detection in {title}", window, clicks(show(title).canvas, shown.box))
    for title in ("Detections", "Activations", "Clusters"):
        show(title)
        report(f"Slide τ in {title}", window, slides(space.tuning.tau))
    view = show("Mask")
    report("Slide α in Mask", window, slides(view.alpha))
    show("Detections")
    report("Slide the torso overlap", window, slides(space.tuning.overlap))
    report("Slide the threshold", window, slides(space.tuning.threshold))


class Stalls:
    def __init__(self) -> None:
        self.ticks = [time.perf_counter()]
        self.timer = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self.timer.timeout.connect(lambda: self.ticks.append(time.perf_counter()))
        self.timer.start()

    def report(self, title: str) -> None:
        rest(0.01)
        took, longest = self.ticks[-1] - self.ticks[0], 1000 * np.diff(self.ticks).max()
        print(f"{title:<36} longest stall {longest:4.0f} ms   in {took:.1f} s", flush=True)
        self.ticks = [time.perf_counter()]


def first_detection(title: str, size: list[int]):
    """From the sample's first photo on screen to its detections."""
    window = start(None)
    window.resize(*size)
    until(lambda: window.workspace and window.session.picture)
    watch = Stalls()
    until(lambda: settled(window))
    watch.report(title)
    return window, watch


def stalls(folder: Path, size: list[int]) -> None:
    window, watch = first_detection("First detection, kernels cached", size)
    for step in [1] * 4 + [-1] * 4:
        window.session.step(step)
        until(lambda: settled(window))
    watch.report("Eight more photos")
    for title in list(window.workspace.commands)[1:]:
        if title.istitle():
            window.workspace.show_view(title)
            until(lambda: window.workspace.view.ready and not window.session.jobs.active)
            watch.report(f"First look at {title}")
    window.workspace.show_view("Detections")
    window.open(folder / "photos", "Inspect")
    until(lambda: len(window.session.order) == 1 and settled(window))
    watch.report("A crowd of twenty")


def cold(folder: Path, size: list[int]) -> None:
    window, watch = first_detection("First launch, compiling kernels", size)
    window.workspace.show_view("Mask")
    watch.ticks = [time.perf_counter()]
    until(lambda: window.workspace.view.study)
    watch.report("First mask, compiling kernels")


PARTS = {"frames": frames, "stalls": stalls, "cold": cold}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--size", nargs=2, type=int, default=[1920, 1080])
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.inside:
        PARTS[arguments.only[0]](arguments.inside, arguments.size)
        os._exit(0)
    with tempfile.TemporaryDirectory() as name:
        make_crowd(folder := Path(name))
        for part in arguments.only:
            environment = os.environ | {"POSELET_STUDIO_HOME": str(folder / part)}
            if part == "cold":
                environment["NUMBA_CACHE_DIR"] = str(folder / "kernels")
            options = ["--only", part, "--size", *map(str, arguments.size), "--inside", name]
            subprocess.run([sys.executable, __file__, *options], env=environment, check=True)


if __name__ == "__main__":
    main()
