"""Passes over a data set's photos, whose results can be shown as they arrive."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from poselets._utils.errors import UnreadablePhoto
from poselets._utils.parallel import CORES, map_photos, one_blas_thread

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")
_QUICK = 0.01  # seconds a photo: below this the scans are cached, and threads would only wait for the GIL


class ScanSchedule(NamedTuple):
    """How a pass over a data set may use the machine."""

    serial: Callable[[], bool] = lambda: False  # one photo at a time for now, so that others get a turn
    scanning: bool = True  # if not, only photos that have been scanned before are used

    def map(
        self, function: Callable[[Item], Outcome], items: Sequence[Item]
    ) -> Iterator[Outcome | UnreadablePhoto]:
        """`map_photos` on this schedule."""
        start, quick = 0, True
        with one_blas_thread:  # once, since setting it takes longer than a cached photo
            while start < len(items):
                batch = items[start : start + (1 if quick or self.serial() else 8 * CORES)]
                began = time.monotonic()
                yield from map_photos(function, batch)
                start, quick = start + len(batch), time.monotonic() - began < _QUICK * len(batch)


class PhotoPass(ABC, Generic[Item, Outcome]):
    """Each step of iterating over it processes one photo. A subclass's `summary` gives the state at any time."""

    def __init__(self, photos: Sequence[Item], schedule: ScanSchedule) -> None:
        self._photos, self._schedule = photos, schedule
        self._outcomes: list[Outcome] = []
        self._problems: list[str] = []  # why each unreadable photo is left out

    def __len__(self) -> int:
        return len(self._photos)

    def __iter__(self) -> Iterator[None]:
        for outcome in self._schedule.map(self._process, self._photos[self._done :]):
            if isinstance(outcome, UnreadablePhoto):
                self._problems.append(str(outcome))
            else:
                self._outcomes.append(outcome)
            yield

    @property
    def _done(self) -> int:
        return len(self._outcomes) + len(self._problems)

    @abstractmethod
    def _process(self, photo: Item, /) -> Outcome: ...


DEFAULT_SCHEDULE = ScanSchedule()
