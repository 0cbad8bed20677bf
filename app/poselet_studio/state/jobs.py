"""Work off the UI thread. Results come back on it, unless they have gone stale."""

import logging
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from PySide6.QtCore import QObject, Qt, QTimer, Signal

from poselets._utils import PoseletsError

Result = TypeVar("Result")
# Lanes, so that long work never holds up a photo or a tab.
_THREADS = {"work": 3, "photos": 2, "thumbnails": 2, "imports": 1, "masks": 1}


class Cancelled(Exception):
    """Raised inside a job's work to end it."""


class Job:
    """A piece of work in progress. Its methods may be called from any thread."""

    def __init__(self, title: str = "", on_cancel: Callable[[], object] | None = None) -> None:
        self.title = title  # jobs with a title show in the status bar
        self.detail = ""
        self.fraction: float | None = None
        self._on_cancel = on_cancel
        self._cancelled = threading.Event()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        if not self.cancelled:
            self._cancelled.set()
            if self._on_cancel:
                self._on_cancel()

    def check(self) -> None:
        """End the work here if it has been cancelled."""
        if self.cancelled:
            raise Cancelled

    def report(self, done: float, total: float, detail: str = "") -> None:
        """Say how far the work is, and `check`."""
        self.fraction, self.detail = (done / total if total else None), detail
        self.check()


class Jobs(QObject):
    changed = Signal()  # a job with a title started or ended
    failed = Signal(object)  # a user's error that the job's owner did not ask for
    _ended = Signal(object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.active: dict[Job, Hashable] = {}
        self._pools = {lane: ThreadPoolExecutor(count, lane) for lane, count in _THREADS.items()}
        self._closed = False
        self._held: list[Callable[[], None]] | None = None
        self._ended.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        work: Callable[[Job], Result],
        done: Callable[[Result], object] | None = None,
        *,
        key: Hashable = None,
        title: str = "",
        failed: Callable[[Exception], object] | None = None,
        on_cancel: Callable[[], object] | None = None,
        lane: str = "work",
    ) -> Job:
        """Call `work(job)` in a thread, then `done(result)` on the UI thread.

        A new job cancels the earlier one with its `key`, and a cancelled job's result is dropped.
        `failed` gets a `PoseletsError` or `OSError`. Any other exception is also raised on the UI thread.
        """
        self.cancel(key)
        job = self.track(title, on_cancel, key)

        def succeed(result: Result) -> None:
            self.finish(job)
            if done and not job.cancelled:
                done(result)

        def attempt() -> None:
            try:
                job.check()
                conclude = partial(succeed, work(job))
            except Exception as error:
                conclude = partial(self._fail, job, error, failed)
            if not self._closed:
                self._ended.emit(conclude)

        if not self._closed:
            self._pools[lane].submit(attempt)
        return job

    def free_gradually(self, items: Iterable[object]) -> None:
        """Hold these for a second, and then let go of them one by one. Freeing thousands at once stalls the window."""
        kept = list(items)

        def free(_: Job) -> None:
            while kept:
                kept.pop()

        QTimer.singleShot(1000, self, lambda: self.run(free))

    def track(self, title: str, on_cancel: Callable[[], object] | None = None, key: Hashable = None) -> Job:
        """Show work that runs elsewhere, such as in a child process, until `finish`."""
        job = Job(title, on_cancel)
        self.active[job] = key
        if title:
            self.changed.emit()
        return job

    def finish(self, job: Job) -> None:
        self.active.pop(job, None)
        if job.title:
            self.changed.emit()

    def cancel(self, key: Hashable) -> None:
        for job in [job for job, its_key in self.active.items() if key is not None and its_key == key]:
            job.cancel()

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep results back until after this block, in which the event loop runs in the middle of an edit."""
        outer, held = self._held, list[Callable[[], None]]()
        self._held = held
        try:
            yield
        finally:
            self._held = outer
            for conclude in held:
                self._ended.emit(conclude)

    def close(self) -> None:
        """Cancel everything, without waiting. No result is delivered after this."""
        self._closed = True
        for job in list(self.active):
            job.cancel()
        for pool in self._pools.values():
            pool.shutdown(wait=False, cancel_futures=True)

    def wait(self) -> None:
        """After `close`, wait for the threads to end."""
        for pool in self._pools.values():
            pool.shutdown()

    def _deliver(self, conclude: Callable[[], None]) -> None:
        conclude() if self._held is None else self._held.append(conclude)

    def _fail(self, job: Job, error: Exception, failed: Callable[[Exception], object] | None) -> None:
        self.finish(job)
        if job.cancelled:
            if not isinstance(error, Cancelled | PoseletsError | OSError):
                logging.getLogger(__name__).error("Error in cancelled work", exc_info=error)
        elif isinstance(error, PoseletsError | OSError):
            failed(error) if failed else self.failed.emit(error)
        else:
            if failed:  # so that no view waits for ever
                failed(PoseletsError("An unexpected error stopped this"))
            raise error
