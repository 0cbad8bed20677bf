"""Writing files without ever leaving half of one, or replacing one by accident; and their digests."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from platformdirs import user_data_path


def data_folder() -> Path:
    """The user's folder for the application's files; POSELET_STUDIO_HOME moves it."""
    folder = Path(os.environ.get("POSELET_STUDIO_HOME") or user_data_path("poselet-studio", appauthor=False))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new name beside `path` to write to. It takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")  # some writers go by the suffix
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path, outdated: Collection[str] = ()) -> Iterator[Path]:
    """As `replacing`, for a folder. Its old files stay, but for those written anew and the `outdated` ones."""
    path = path.resolve()
    partial, old = (path.with_name(f".{uuid.uuid4().hex}") for _ in range(2))
    partial.mkdir(parents=True)
    try:
        yield partial
        if path.is_dir():
            _carry_over(path, partial, "", outdated)
            shutil.copymode(path, partial)
        if path.exists():
            path.rename(old)
        try:
            partial.rename(path)
        except BaseException:
            if old.exists():
                old.rename(path)
            raise
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    if old.is_dir():
        shutil.rmtree(old, ignore_errors=True)
    else:
        old.unlink(missing_ok=True)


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
            with replacing(target) as partial:
                partial.write_bytes(content)
        elif target.read_bytes() != content:
            continue
        break
    return target


def content_digest(path: Path) -> str:
    """Sixteen hexadecimal digits that stay the same when the file is moved or renamed."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
