"""The program that `TrainingProcess` runs. It writes messages to its parent as lines of JSON."""

import os
import sys
import threading
import time
from pathlib import Path

import msgspec
import numpy as np

from poselets.errors import PoseletsError
from poselets.training.shelf import Shelf
from poselets.training.status import STEPS, Advanced, Ended, Message, Note, NotingObserver, Patch, Selection

_HEARTBEAT_SECONDS = 0.2


class _Reporter(NotingObserver):
    wants_drafts = True

    def __init__(self, shelf: Shelf) -> None:
        super().__init__()
        self._pipe, self._lock = os.fdopen(os.dup(1), "wb"), threading.Lock()
        os.dup2(2, 1)  # whatever else prints goes to the log
        self._checkpoints = list(shelf.unfinished.glob("*.step.npz"))
        threading.Thread(target=self._beat, daemon=True).start()

    def send(self, message: Message | None) -> None:
        try:
            with self._lock:
                self._pipe.write(msgspec.json.encode(message) + b"\n")
                self._pipe.flush()
        except OSError:  # the parent has gone, however it went
            os._exit(1)

    def progress(self, step: str, done: float) -> None:
        if self._checkpoints and step != STEPS[0]:
            if not self._checkpoints[0].exists():
                self.note("A photo's file or the program had changed, so this training started over")
            self._checkpoints = []
        self.send(Advanced(step, float(done), time.monotonic()))

    def note(self, text: str) -> None:
        super().note(text)
        self.send(Note(text))

    def candidate(self, index: int, patch: np.ndarray) -> None:
        self.send(Patch(index, patch.shape, patch.tobytes()))

    def selected(self, candidates: np.ndarray, coverage: np.ndarray, scanned: float) -> None:
        self.send(Selection(candidates.tolist(), coverage.tolist(), scanned))

    def _beat(self) -> None:
        while True:
            self.send(None)
            time.sleep(_HEARTBEAT_SECONDS)


def main(project_file: str, root: str) -> None:
    shelf = Shelf(Path(project_file))
    reporter = _Reporter(shelf)
    from poselets.training.runs import finish  # slow to import, so the heartbeat starts first

    try:
        reporter.send(Ended(model=str(finish(shelf, Path(root), reporter))))
    except (PoseletsError, OSError) as error:
        reporter.send(Ended(error=str(error)))
    except MemoryError:
        reporter.send(Ended(error="Training ran out of memory"))
    os._exit(0)  # without waiting for the work that an error left in the thread pool


if __name__ == "__main__":
    main(*sys.argv[1:])
