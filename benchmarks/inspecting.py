"""Times the Inspect workspace in a real window on the current display.

    python benchmarks/inspecting.py [--only frames stalls cold] [--size 1920 1080]

A frame is the time from an input event until the window has painted its result. Every part is a new process.
"""

import argparse
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from poselets._utils.resources import PERSON_MODEL
from rigs.inputs import PEOPLE, sample
from rigs.timing import apart
from rigs.window import LEFT, Watch, launched, private_folder, rest, until

FRAMES = 100


def make_crowd(folder: Path) -> None:
    """Twenty people in one photo, and the shipped model with its thresholds lowered until 5,000 poselets fire."""
    from poselets.models.poselet.activations import MAX_ACTIVATIONS
    from poselets.models.poselet.detector import Detector
    from poselets.models.poselet.model_file import load_model, save_model

    crowd = Image.new("RGB", (1600, 1280))
    for number in range(20):
        crowd.paste(sample(PEOPLE[number % 3]).resize((320, 320)), (number % 5 * 320, number // 5 * 320))
    (folder / "photos").mkdir()
    crowd.save(folder / "photos/crowd.png")
    model = load_model(PERSON_MODEL)
    while len(Detector(model).trace(np.asarray(crowd)).activations) < MAX_ACTIVATIONS:
        fitted = model.poselets.statistics
        lowered = replace(model.poselets, statistics=replace(fitted, threshold=fitted.threshold - 0.1))
        model = replace(model, poselets=lowered)
    save_model(model, folder / "model.npz")


def settled(window) -> bool:
    return window.session.navigation.workspace == "Inspect" and window.workspace.state.settled


def report(title: str, window, inputs) -> None:
    """Time each of `inputs`, a generator that makes one input event before each yield."""
    times, began = [], time.perf_counter()
    for _ in inputs:
        until(lambda: settled(window) and not window.session.jobs.active)
        times.append(1000 * (time.perf_counter() - began))
        began = time.perf_counter()
    median, high = np.percentile(times, [50, 95])
    print(f"{title:<36} median {median:5.1f} ms   95th percentile {high:5.1f} ms", flush=True)


def frames(window, folder: Path) -> None:
    from poselet_studio.workspaces.inspect.workspace import VIEWS

    rng = np.random.default_rng(0)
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
    show_all = space.commands["all"]
    show_all.trigger()
    view = show("Activations")
    report("Select one of the strongest", window, clicks(view.canvases[1], found.window[:FRAMES]))
    report("Select any activation", window, clicks(view.canvases[1], rng.permutation(found.window)))
    space.state.pick(None)
    report("Scrub the clusters", window, scrubs(show("Clusters").timeline.track))
    report("Scrub the torso merges", window, scrubs(show("Torsos").timeline.track))
    show_all.trigger()
    space.commands["close"].trigger()  # so that every detection can be clicked
    for title in ("Box", "Score", "Verification"):
        report(f"Select a detection in {title}", window, clicks(show(title).canvas, shown.box))
    space.commands["close"].trigger()
    space.state.pick(None)
    for title in list(VIEWS)[:-1]:  # the last is for deep models
        show(title)
        report(f"Slide τ in {title}", window, slides(space.tuning.tau))
    view = show("Mask")
    report("Slide α in Mask", window, slides(view.alpha))
    show("Detections")
    report("Slide the torso overlap", window, slides(space.tuning.overlap))
    report("Slide the threshold", window, slides(space.tuning.threshold))


def stalls(window, folder: Path) -> None:
    from poselet_studio.workspaces.inspect.workspace import VIEWS

    with Watch("First detection, kernels cached"):
        until(lambda: settled(window))
    with Watch("Eight more photos"):
        for step in [1] * 4 + [-1] * 4:
            window.session.navigation.step(step)
            until(lambda: settled(window))
    for title in list(VIEWS)[1:-1]:  # the last is for deep models
        with Watch(f"First look at {title}"):
            window.workspace.show_view(title)
            until(lambda: window.workspace.view.ready and not window.session.jobs.active)
    window.workspace.show_view("Detections")
    with Watch("A crowd of twenty"):
        window.open(folder / "photos", "Inspect")
        until(lambda: len(window.session.navigation.order) == 1 and settled(window))


def cold(window, folder: Path) -> None:
    with Watch("First launch, compiling kernels"):
        until(lambda: settled(window))
    with Watch("First mask, compiling kernels"):
        window.workspace.show_view("Mask")
        until(lambda: getattr(window.workspace.view, "result", None))


PARTS = {"frames": frames, "stalls": stalls, "cold": cold}


def run(part: str, folder: Path, size: list[int]) -> None:
    os.environ["POSELET_STUDIO_HOME"] = str(folder / part)
    if part == "cold":
        os.environ["NUMBA_CACHE_DIR"] = str(folder / "kernels")
    opened = (folder / "photos", folder / "model.npz") if part == "frames" else (None, None)
    with launched(*opened, size) as window:
        PARTS[part](window, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--size", nargs=2, type=int, default=[1920, 1080])
    arguments = parser.parse_args()
    with private_folder() as folder:
        make_crowd(folder)
        for part in arguments.only:
            apart(run, part, folder, arguments.size)


if __name__ == "__main__":
    main()
