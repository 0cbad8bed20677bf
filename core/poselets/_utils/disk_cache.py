"""A folder of results that can be computed again."""

import os
import threading
from contextlib import nullcontext, suppress
from pathlib import Path

from poselets._utils.files import atomic_write

_KEPT_SHARE = 0.8  # of the limit, after making room


class DiskCache:
    """Past `limit` bytes, the least recently used files are deleted. Any thread may use it."""

    def __init__(self, folder: Path, limit: int, atomic: bool = True) -> None:
        """Writing is far quicker without `atomic`, but then the reader must notice a file that is not whole."""
        self._folder, self._limit, self._atomic = folder, limit, atomic
        self._used: int | None = None  # bytes; counted at the first write
        self._lock = threading.Lock()

    def get(self, name: str) -> bytes | None:
        with suppress(OSError):
            os.utime(file := self._folder / name)
            return file.read_bytes()
        return None

    def put(self, name: str, data: bytes) -> None:
        """A full or read-only disk only means that it is computed again next time."""
        with self._lock, suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with (atomic_write if self._atomic else nullcontext)(self._folder / name) as partial:
                partial.write_bytes(data)
            if self._used is None or self._used + len(data) > self._limit:
                self._used = self._make_room()
            else:
                self._used += len(data)

    def _make_room(self) -> int:
        """Gives the bytes still in use."""
        files = [(file.stat(), file) for file in self._folder.iterdir()]
        used = sum(status.st_size for status, _ in files)
        if used > self._limit:
            for status, file in sorted(files, key=lambda each: each[0].st_mtime_ns):
                if used > _KEPT_SHARE * self._limit:
                    file.unlink(missing_ok=True)
                    used -= status.st_size
        return used
