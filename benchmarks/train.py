"""Measures how long the window ever goes without handling events, from opening Train until a model is current.

    python benchmarks/train.py [DATASET] [--preset full] [--start-only]

It uses a real window on the current display, and a temporary project. While training runs, it takes turns at
watching Train and at dragging keypoints in Annotate. Run it twice: the first run compiles kernels.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QApplication

from poselet_studio.canvas import PhotoCanvas
from poselet_studio.launch import start
from poselets.shipped import SAMPLE_DATA

TICK_MS = 5
TURN_SECONDS = 3
LEFT, NONE = Qt.MouseButton.LeftButton, Qt.MouseButton.NoButton


def until(phase, condition):
    while not condition():
        yield phase


def pause(phase, seconds):
    end = time.perf_counter() + seconds
    yield from until(phase, lambda: time.perf_counter() > end)


def drag_a_keypoint(phase, window):
    session = window.session
    session.show_photo(session.neighbour(1) or session.order[0])
    yield from until(phase, lambda: session.picture)
    canvas = next(each for each in window.findChildren(PhotoCanvas) if each.isVisible())
    points = [point for each in session.photo.instances for point in each.points if point[2]]
    if points:
        kinds = [QEvent.Type.MouseButtonPress, *[QEvent.Type.MouseMove] * 30, QEvent.Type.MouseButtonRelease]
        for step, kind in enumerate(kinds):
            at = canvas.viewport.point(points[0][0] + step / 4, points[0][1])
            button = NONE if kind == QEvent.Type.MouseMove else LEFT
            held = NONE if kind == QEvent.Type.MouseButtonRelease else LEFT
            event = QMouseEvent(
                kind, at, canvas.mapToGlobal(at), button, held, Qt.KeyboardModifier.NoModifier
            )
            QApplication.sendEvent(canvas, event)
            yield phase


def script(window, preset, start_only):
    """Each step yields the name of the phase that the time until the next tick counts for."""
    session = window.session
    yield from until(None, lambda: session.picture)
    yield from pause(None, 1.5)
    window.go_to("Train")
    yield from until("Opening Train", lambda: window.workspace)
    train = window.workspace
    from poselet_studio.models.state import Models

    train.planner.choose(preset=preset)
    yield "Opening Train"
    yield from until("Checking the labels", lambda: train.planner.plan and not session.jobs.active)
    yield from pause(None, 0.5)
    train.trainer.start()
    yield from until("Starting", lambda: train.trainer.process or not train.trainer.running)
    yield from pause("Starting", 0.5)
    if start_only:
        train.trainer.stop()
        return
    began, guesses, edits = time.perf_counter(), {}, len(session.history.done)

    def note_the_guess():
        if (status := train.trainer.status) and status.seconds_left is not None:
            guesses.setdefault(int(4 * status.fraction), (time.perf_counter(), status.seconds_left))

    train.trainer.advanced.connect(note_the_guess)
    ended = []
    train.trainer.changed.connect(lambda: ended.append(time.perf_counter()))
    while not ended:
        window.show_workspace("Train")
        turn = time.perf_counter() + TURN_SECONDS
        yield from until("Training, watched", lambda turn=turn: ended or time.perf_counter() > turn)
        window.show_workspace("Annotate")
        while not ended and time.perf_counter() < turn + TURN_SECONDS:
            yield from drag_a_keypoint("Training, while annotating", window)
    models = session.shared(Models)
    yield from until("Making the model current", lambda: models.model)
    window.show_workspace("Train")
    yield from pause("Making the model current", 1)
    print(
        f"{models.name} in {ended[0] - began:.0f} s, with {len(session.history.done) - edits} edits meanwhile"
    )
    print(train.progress.head.detail.text())
    guesses.pop(4, None)
    for quarter, (when, guess) in guesses.items():
        print(
            f"From {quarter / 4:.0%} done: {guess:.0f} s left by its estimate, {ended[0] - when:.0f} s in fact"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", default=SAMPLE_DATA / "figures" / "train.json")
    parser.add_argument("--preset", choices=("quick", "full"), default="quick")
    parser.add_argument("--start-only", action="store_true", help="stop as soon as training has started")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["POSELET_STUDIO_HOME"] = folder
        project = Path(folder) / "benchmark.poselets"
        convert = [sys.executable, "-c", "from poselets.cli import main; main()", "convert"]
        subprocess.run([*convert, arguments.dataset, project, "--to", "project"], check=True)
        window = start(project)
        sys.excepthook = sys.__excepthook__
        steps, gaps = script(window, arguments.preset, arguments.start_only), defaultdict(list)
        phase, last = None, time.perf_counter()

        def tick():
            nonlocal phase, last
            now = time.perf_counter()
            gaps[phase].append(1000 * (now - last))
            last, phase = now, next(steps, "end")
            if phase == "end":
                timer.stop()
                window.close()

        timer = QTimer(interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(tick)
        timer.start()
        QApplication.exec()
        window.session.project.close()
    print(f"{f'Between ticks of a {TICK_MS} ms timer':32}{'seconds':>8}{'99%, ms':>9}{'longest':>9}")
    for phase, times in gaps.items():
        if phase:
            print(f"{phase:32}{sum(times) / 1000:8.1f}{np.percentile(times, 99):9.0f}{max(times):9.0f}")


if __name__ == "__main__":
    main()
