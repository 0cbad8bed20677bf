"""Folder listings and the starts of files, by which formats are recognised."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from poselets._utils.paths import EXPORT_MARK, find_files, natural_order, suffix_of

_HEAD_BYTES = 65536
_NOT_ASCII = bytes([0, *range(128, 256)])

Claims = Callable[[Path, bytes], Path | None]  # as `Reader.claims`


class Folder:
    """A folder's visible entries, listed once however many formats ask."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._children: dict[str, Folder] = {}

    @cached_property
    def _entries(self) -> dict[str, list[str]]:
        """Names by lower-case suffix, with folders under "/"."""
        found: dict[str, list[str]] = {}
        with (
            suppress(FileNotFoundError, NotADirectoryError, PermissionError),
            os.scandir(self.path) as entries,
        ):
            for entry in entries:
                if not (name := entry.name).startswith("."):
                    kind = "/" if entry.is_dir() else suffix_of(name)
                    found.setdefault(kind, []).append(name)
        return found

    def files(self, *suffixes: str, most: int | None = None) -> list[Path]:
        names = sorted(name for suffix in suffixes for name in self._entries.get(suffix, ()))
        return [self.path / name for name in names[:most]]

    def folders(self, most: int | None = None) -> list["Folder"]:
        """The sub-folders, except our own exports."""
        names = sorted(self._entries.get("/", ()))[:most]
        return [self._child(name) for name in names if not os.path.lexists(self.path / name / EXPORT_MARK)]

    def folder(self, name: str) -> "Folder | None":
        """The sub-folder of that lower-case name, in any letter case."""
        return next((self._child(each) for each in self._entries.get("/", ()) if each.lower() == name), None)

    def _child(self, name: str) -> "Folder":
        return self._children.setdefault(name, Folder(self.path / name))


def files_below(folder: Path, *suffixes: str) -> list[str]:
    """Relative POSIX paths of the visible files with these lower-case suffixes, in natural order."""
    names = find_files(folder, suffixes)
    return [names[index] for index in natural_order(names)]


def stem(name: str) -> str:
    """A relative path without its suffix."""
    return os.path.splitext(name)[0]  # noqa: PTH122 (several times quicker than pathlib)


def head_of(path: Path) -> bytes:
    """The ASCII at the start of a file, which is enough to recognise it by."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).translate(None, _NOT_ASCII).replace(b"\r", b"\n").lstrip()


def claimed(files: Iterable[Path], claims: Claims) -> list[Path]:
    return [each for each in files if claims(each, head_of(each))]


def is_json_object(path: Path, head: bytes) -> bool:
    """Whether a file holds a JSON object. A broken one counts, so that its reader can say what is wrong."""
    return head.startswith(b"{") or (path.suffix.lower() == ".json" and not head.startswith(b"["))
