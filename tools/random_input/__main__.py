"""Drives the window with seeded random clicks and keys, and reports any exception, hang, or loss of labels or tracks.

    python tools/random_input [--seed N] [--gestures N] [--projects NAME...] [--data FOLDER...] [--workspaces TITLE...]

It works on copies in a temporary folder, and cannot write outside it. The seed fixes the choices, but background work
ends when it will, so two runs can part ways; each fault is printed with the events that led to it.
"""

import argparse
import faulthandler
import logging
import math
import os
import random
import shutil
import sys
import tempfile
import time
import traceback
from collections import Counter, deque
from contextlib import closing
from pathlib import Path

from hands import Gesture, Hands
from invariants import damage, differences, labels, tracks
from platformdirs import user_cache_path
from PySide6.QtCore import QEvent, QObject, QThread, QTimer, qInstallMessageHandler
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QApplication, QMessageBox
from scratch import PROJECTS, Scratch, confine

from poselet_studio.shell import registry
from poselet_studio.startup import launch
from poselet_studio.widgets.dialogs import WaitDialog, wait_for
from poselets.project.database import SUFFIX
from poselets.project.store import Project

HANG_SECONDS = 120
PATIENCE_SECONDS = 1.0  # for background work, so that views have something in them
TRAINING_GESTURES = 25  # a training is stopped within this many
VISIT_GESTURES = 60  # at most, before the next workspace
ANNOTATE_VISITS = 3  # for each one of another workspace
ATTEMPTS = 4  # to reach a workspace
PAUSE = "", lambda: time.sleep(0.005)
OUR_OWN_WARNINGS = ("This plugin does not", "Mouse event at")  # from running off screen, and from long drags


class RandomSession(QObject):
    """A timer sends the events, so that they go on inside dialogs that block."""

    def __init__(self, scratch: Scratch, rng: random.Random, gestures: int, workspaces: list[str]) -> None:
        super().__init__()
        self.window = launch.start(scratch.projects[0])
        self.window.resize(1280, 720)
        self.window.installEventFilter(self)
        self.session, self.scratch, self.rng = self.window.session, scratch, rng
        self.hands = Hands(self.window, scratch, rng)
        self.faults: list[str] = []
        self.places: Counter[str] = Counter()  # gestures in each workspace and dialog
        self.edits: Counter[str] = Counter()  # those that were undone and redone, by their first word
        self._labels: dict[str, object] = {}  # as they were when the project was opened
        self._tracks: dict[str, object] | None = (
            None  # the same; None once tracking or an import has written any
        )
        self.session.document.opened.connect(self._opened)
        self.session.tracks.changed.connect(self._tracks_changed)
        self.events, self.slowest = 0, (0.0, "")
        self._recent: deque[str] = deque(maxlen=14)
        self._script = self._play(gestures, workspaces)
        self._levels = [0]  # of the event loops in which an event is being sent
        self._planning = False
        self._tick()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Keeps the window open."""
        if event.type() == QEvent.Type.Close:
            event.ignore()
        return event.type() == QEvent.Type.Close

    def fault(self, text: str) -> None:
        self.faults.append(text)
        print(
            f"\nFAULT in {self.session.navigation.workspace}: {text}\nafter:",
            *self._recent,
            sep="\n  ",
            flush=True,
        )

    def _tick(self) -> None:
        QTimer.singleShot(1, self, self._tick)
        level = QThread.currentThread().loopLevel()
        if self._planning or level <= self._levels[-1] or _input_is_held():
            return
        faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
        self._planning = True
        try:
            text, send = next(self._script, ("", QApplication.exit))
        finally:
            self._planning = False
        if text:
            self._recent.append(text)
            self.events += 1
        self._levels.append(level)
        started, before = time.monotonic(), self.events
        try:
            send()
        finally:
            self._levels.pop()
        if self.events == before:
            self.slowest = max(self.slowest, (time.monotonic() - started, text))

    def _opened(self) -> None:
        self._labels, self._tracks = labels(self.session.project), tracks(self.session.project)

    def _tracks_changed(self) -> None:
        if self.session.tracks.run:
            self._tracks = None

    def _play(self, gestures: int, workspaces: list[str]) -> Gesture:
        titles = workspaces + [registry.LIGHT] * (ANNOTATE_VISITS - 1) * (registry.LIGHT in workspaces)
        visits = len(titles) * len(self.scratch.projects)
        rounds = math.ceil(gestures / visits / VISIT_GESTURES)
        for project in self.scratch.projects * rounds:
            for title in titles:
                yield from self._visit(project, title, math.ceil(gestures / visits / rounds))
                yield from self._check_history()
            yield from self._check_reopening()

    @property
    def _place(self) -> str:
        """The menu or dialog in front, or else the workspace."""
        front = self.hands.front
        return self.session.navigation.workspace if front is self.window else type(front).__name__

    def _visit(self, project: Path, title: str, gestures: int) -> Gesture:
        """At least half of the gestures go to that workspace and project, and the rest wherever they lead."""
        strayed = 0
        for number in range(gestures):
            if self.rng.random() < 0.15:
                yield from self._rest(PATIENCE_SECONDS)
            due = number == 0 or (number % 10 == 0 and self.hands.front is self.window)
            if due and self.window.opener.source != project:
                yield from self._check_history()
                yield from self._open(project)
            if number == 0 or (self._place != title and (due or strayed >= gestures // 2)):
                yield from self._enter(title, PATIENCE_SECONDS * (5 if number == 0 else 1))
            strayed += self._place != title
            self.places[self._place] += 1
            yield from self.hands.activate()
            yield from self.hands.gesture()
            if number % TRAINING_GESTURES == 0:
                yield from self._stop("Training")

    def _stop(self, title: str) -> Gesture:
        for job in [each for each in self.session.jobs.active if each.title == title]:
            yield f"stop {title}", job.cancel

    def _open(self, path: Path) -> Gesture:
        yield f"open {path.name}", lambda: self.window.open(path)
        while "open" in self.session.jobs.active.values():
            yield PAUSE

    def _enter(self, title: str, patience: float) -> Gesture:
        """By its key; and again if background work ends meanwhile in a dialog or another project."""
        key = QKeySequence(f"Ctrl+{registry.titles().index(title) + 1}")[0]
        for _ in range(ATTEMPTS):
            yield from self._leave_dialogs()
            yield from self.hands.activate()
            yield from self.hands.press(self.window, key)
            while self.window.workspace is None and self.session.jobs.active:  # it is being imported
                yield PAUSE
            yield from self._rest(patience)
            if self._place == title:
                return
        self.fault(f"{title} does not come to the front")

    def _rest(self, seconds: float) -> Gesture:
        end = time.monotonic() + seconds
        while time.monotonic() < end and any(job.title != "Training" for job in self.session.jobs.active):
            yield PAUSE

    def _leave_dialogs(self) -> Gesture:
        end = time.monotonic() + HANG_SECONDS / 2
        while (front := self.hands.front) is not self.window or len(self._levels) > 1:
            if time.monotonic() > end:
                self.fault(f"{type(front).__name__} does not close")
                return
            # Closing a question would refuse to discard a dialog's changes, every time.
            if isinstance(front, QMessageBox):
                yield f"answer {front.text()}", self.rng.choice(front.buttons()).click
            else:
                yield "", front.close if front is not self.window else QApplication.processEvents

    def _settle(self) -> Gesture:
        """Until nothing is under way that could change labels or tracks. Slow work is cancelled."""
        end = time.monotonic() + 3 * PATIENCE_SECONDS
        while True:
            yield from self._leave_dialogs()
            if all(job.title == "Training" for job in self.session.jobs.active):
                return
            if time.monotonic() > end:
                for job, key in list(self.session.jobs.active.items()):
                    if job.title or key is not None:  # nothing in the window can cancel the others
                        job.cancel()
            if time.monotonic() > end + HANG_SECONDS:
                self.fault(f"Jobs do not end: {[job.title for job in self.session.jobs.active]}")
                return
            yield PAUSE

    def _compare(self, what: str, before: dict[str, object], after: dict[str, object]) -> None:
        if keys := differences(before, after):
            steps = [
                each.text
                for each in self.session.document.history.done + self.session.document.history.undone
            ]
            self.fault(
                f"{what}: {keys}, from {before.get(keys[0])} to {after.get(keys[0])}. The steps are {steps}"
            )

    def _check_history(self) -> Gesture:
        """Undoing everything must give the project as it was opened, and redoing it the project as it is."""
        document = self.session.document

        def retrace() -> None:
            project, photo, steps = document.project, self.session.current.photo, len(document.history.done)
            if photo and photo.id in project and project.photo(photo.id).instances != photo.instances:
                self.fault("the window shows labels that are not in the project")
            before = labels(project) | tracks(project)
            self.edits.update(each.text.split()[0] for each in document.history.done)
            for _ in range(steps):
                document.undo()
            self._compare("undoing everything did not restore", self._labels, labels(project))
            if self._tracks is not None:
                self._compare("undoing everything did not restore", self._tracks, tracks(project))
            for _ in range(steps):
                document.redo()
            self._compare("undoing and redoing changed", before, labels(project) | tracks(project))

        yield from self._settle()
        if document.is_open:
            yield "undo and redo everything", retrace

    def _check_reopening(self) -> Gesture:
        yield from self._stop("Training")
        yield from self._settle()
        project = self.session.project
        if project.on_disk:
            before = labels(project) | tracks(project)
            with closing(Project.open(project.path, in_memory=True)) as stored:
                self._compare("the file lacks", before, labels(stored) | tracks(stored))
            yield from self._open(self.window.opener.source)
            if self.session.project is not project:  # a workspace may have asked first
                self._compare("reopening changed", before, self._labels | (self._tracks or {}))


def _input_is_held() -> bool:
    """The application holds a user's input back while it waits, but cannot hold back ours."""
    waiting = any(frame.f_code is wait_for.__code__ for frame, _ in traceback.walk_stack(None))
    return waiting and not isinstance(QApplication.activeModalWidget(), WaitDialog)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gestures", type=int, default=1200)
    parser.add_argument("--projects", nargs="*", choices=PROJECTS, default=PROJECTS)
    parser.add_argument(
        "--data", type=Path, nargs="+", default=[], help="folders of data sets to copy and use"
    )
    parser.add_argument("--workspaces", nargs="+", choices=registry.titles(), default=registry.titles())
    arguments = parser.parse_args()
    sys.stdout.reconfigure(errors="replace")  # a pipe on Windows lacks most letters

    folder, rng = Path(tempfile.mkdtemp(prefix="random-input-")).resolve(), random.Random(arguments.seed)
    scratch = Scratch(folder / "data", arguments.projects, arguments.data, rng)
    (home := folder / "home").mkdir()
    kernels = os.environ.setdefault(
        "NUMBA_CACHE_DIR", str(user_cache_path("poselet-studio") / "random-input")
    )
    os.environ.update(dict.fromkeys(("HOME", "USERPROFILE", "POSELET_STUDIO_HOME", "TMPDIR"), str(home)))
    os.environ["HF_HUB_OFFLINE"] = "1"  # a click on Download must not reach the network
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    os.chdir(home)
    sys.dont_write_bytecode, tempfile.tempdir = True, str(home)
    scratch.answer_file_dialogs()
    confine(folder, Path(kernels).resolve())

    run, warnings = RandomSession(scratch, rng, arguments.gestures, arguments.workspaces), Counter()
    logged = logging.Handler()
    logged.emit = lambda record: run.fault(logged.format(record))
    logging.getLogger("poselet_studio").handlers = [logged]
    qInstallMessageHandler(lambda kind, context, text: warnings.update([text]))
    faulthandler.enable()
    QApplication.exec()

    run.window.removeEventFilter(run)
    run.window.close()
    run.session.jobs.wait()
    for file in folder.rglob(f"*{SUFFIX}"):
        for text in damage(file) if file.is_file() else ():
            run.fault(text)
    for file in scratch.changed_inputs():
        run.fault(f"{file} was changed")
    for text, times in warnings.most_common():
        if not text.startswith(OUR_OWN_WARNINGS):
            print(f"Qt said {times} times: {text}")
    print("Menu items never chosen:", ", ".join(sorted(run.hands.unused)))
    print(
        "Steps undone and redone:", ", ".join(f"{verb} {number}" for verb, number in run.edits.most_common())
    )
    print(", ".join(f"{place} {number}" for place, number in run.places.most_common()))
    print(f"Slowest event: {run.slowest[0]:.2f} s, {run.slowest[1]}")
    print(f"{run.places.total()} gestures, {run.events} events, {len(run.faults)} faults", flush=True)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(bool(run.faults))


if __name__ == "__main__":
    main()
