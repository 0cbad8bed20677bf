"""Atomic, durable writes of files and folders, and digests of files."""

import ctypes
import hashlib
import os
import shutil
import sqlite3
import sys
import uuid
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from errno import EACCES, EBADF, EINVAL, ENOTSUP
from itertools import count
from pathlib import Path

from platformdirs import user_data_path

_TEMPORARY = ".poselets-tmp-"
_SYNC_THREADS = 16  # a disk commits concurrent requests together
_MOST_SYNCED = 1000  # files; for more it is quicker to sync their whole file system, where that is possible
_cleaned: set[Path] = set()


def data_folder() -> Path:
    """The user's folder for the application's files; POSELET_STUDIO_HOME moves it."""
    folder = Path(os.environ.get("POSELET_STUDIO_HOME") or user_data_path("poselet-studio", appauthor=False))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """A new name beside `path` to write to. It takes the place of `path` if the block ends well."""
    if path.parent not in _cleaned:  # once, since a folder may be given thousands of files
        _cleaned.add(path.parent)
        _remove_abandoned(path.parent)
    with _temporary_prefix(path.parent) as prefix:
        partial = Path(f"{prefix}-file{path.suffix}")  # some writers go by the suffix
        try:
            yield partial
            _sync(partial)
            partial.replace(path)
            _sync(path.parent)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def atomic_write_folder(path: Path, outdated: Collection[str] = ()) -> Iterator[Path]:
    """As `atomic_write`, for a folder. Its old files stay, but for those written anew and the `outdated` ones."""
    path = path.resolve()
    _remove_abandoned(path.parent)
    with _temporary_prefix(path.parent) as prefix:
        partial, old = Path(f"{prefix}-new"), Path(f"{prefix}-old")
        try:
            partial.mkdir()
            yield partial
            written = [f"{folder}/{name}" for folder, _, names in os.walk(partial) for name in names]
            if path.is_dir():
                _carry_over(path, partial, "", outdated)
                shutil.copymode(path, partial)
            _sync_all(written + [folder for folder, _, _ in os.walk(partial)])
            if path.exists():
                old.mkdir()
                path.rename(old / path.name)
            partial.rename(path)
            _sync(path.parent)
        finally:
            _discard_folders(prefix)


@contextmanager
def _temporary_prefix(folder: Path) -> Iterator[Path]:
    """A prefix for hidden names in the folder, with a lock that shows that they are in use."""
    folder.mkdir(parents=True, exist_ok=True)
    prefix = folder / f"{_TEMPORARY}{uuid.uuid4().hex}"
    with ExitStack() as stack:
        stack.callback(prefix.with_suffix(".lock").unlink, missing_ok=True)
        with suppress(sqlite3.Error):  # a file system without locks can still be written to
            stack.enter_context(locked(prefix.with_suffix(".lock"), timeout=5))
        yield prefix


@contextmanager
def locked(path: Path, timeout: float) -> Iterator[None]:
    """SQLite's lock works on every system, and ends with the process."""
    with closing(sqlite3.connect(path, timeout=timeout)) as lock:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
        yield


def _remove_abandoned(folder: Path) -> None:
    """Removes the temporary files and folders of processes that were killed."""
    for lock in folder.glob(f"{_TEMPORARY}{'?' * 32}.lock"):
        with suppress(sqlite3.Error, OSError):
            with locked(lock, timeout=0):
                _discard_folders(lock.with_suffix(""))
                for file in folder.glob(f"{lock.stem}-file*"):
                    file.unlink()
            lock.unlink()


def _discard_folders(prefix: Path) -> None:
    """The old folder goes back to its place if the new one never got there."""
    partial, old = Path(f"{prefix}-new"), Path(f"{prefix}-old")
    for entry in old.iterdir() if partial.exists() and old.exists() else ():
        entry.rename(prefix.with_name(entry.name))
    for folder in (partial, old):
        shutil.rmtree(folder, ignore_errors=True)


def _sync(path: Path | str, flush: Callable[[int], None] | None = None) -> None:
    """Waits until a file, or a folder's list of names, is on the disk."""
    try:
        descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
        try:
            (flush or os.fsync)(descriptor)
        finally:
            os.close(descriptor)
    except OSError as error:
        if error.errno not in (EACCES, EBADF, EINVAL, ENOTSUP):  # Windows and some shares cannot sync folders
            raise


def _sync_all(paths: list[str]) -> None:
    """They are all on one file system."""

    def sync_file_system(descriptor: int) -> None:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))

    def sync_share(start: int) -> None:
        for path in paths[start::_SYNC_THREADS]:
            _sync(path)

    if sys.platform == "linux" and len(paths) > _MOST_SYNCED:
        _sync(paths[0], sync_file_system)
        return
    with ThreadPoolExecutor(_SYNC_THREADS) as pool:
        list(pool.map(sync_share, range(_SYNC_THREADS)))


def _carry_over(old: Path, new: Path, prefix: str, outdated: Collection[str]) -> None:
    for entry in old.iterdir():
        kept = new / entry.name
        if entry.is_dir() and not entry.is_symlink():
            if not any(entry.iterdir()):
                kept.mkdir(parents=True, exist_ok=True)
            _carry_over(entry, kept, f"{prefix}{entry.name}/", outdated)
            if kept.is_dir():
                shutil.copymode(entry, kept)
        elif prefix + entry.name not in outdated and not os.path.lexists(kept):
            new.mkdir(parents=True, exist_ok=True)
            try:
                os.link(entry, kept, follow_symlinks=False)
            except (OSError, NotImplementedError):
                shutil.copy2(entry, kept, follow_symlinks=False)


def write_new(path: Path, content: bytes) -> Path:
    """Write to `path`, or to name-2, name-3... if it holds something else. Returns where the content is."""
    for number in count(1):
        target = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
        if not target.exists():
            with atomic_write(target) as partial:
                partial.write_bytes(content)
        elif target.read_bytes() != content:
            continue
        break
    return target


def content_digest(path: Path) -> str:
    """Sixteen hexadecimal digits that stay the same when the file is moved or renamed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
