"""One video's tracks in an SQLite file, in blocks of frames. It holds only the poses that there are.

Which track a pose belongs to is kept apart from the pose, so that an edit rewrites little.
"""

import sqlite3
import threading
from collections.abc import Container, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets._utils.files import atomic_write
from poselets.labels.skeleton import Skeleton
from poselets.project.database import READ_ONLY_CODES, ReadOnlyProject
from poselets.tracking.tracks import Labels, Tracks, put_labels

Span = tuple[int, int]  # the first frame, and the one after the last
SUFFIX = ".tracks"
BLOCK = 256  # frames at most
_CHUNK_VALUES = 250_000  # keypoints that `chunks` gives at once
_LINK = np.dtype([("frame", "<i4"), ("track", "<i4")])
_SCHEMA = """
PRAGMA user_version = 1;
CREATE TABLE info (json BLOB NOT NULL);
CREATE TABLE links (start INTEGER PRIMARY KEY, stop INTEGER NOT NULL, data BLOB NOT NULL);
CREATE TABLE poses (start INTEGER PRIMARY KEY, data BLOB NOT NULL);
"""


class TrackInfo(Struct, frozen=True, kw_only=True):
    video: str  # its file name
    frames: int  # in the video
    size: tuple[int, int]  # width and height
    category: str
    skeleton: Skeleton
    names: tuple[str, ...] = ()  # a track's number is its place here
    count: int | None = None  # of individuals, if the user gave it
    source: str = ""  # tells the video and model apart from others, so that only the same run is resumed
    problem: str = ""  # where the video was damaged or broke off, in words for the user
    edited: bool = False  # whether a `TrackEdit` was ever applied


class TrackEdit(Struct, frozen=True):
    """Two tracks exchange their poses over some spans of frames, and the tracks may get other names.

    A track with a negative number holds deleted poses, which are never read.
    """

    text: str  # completes "Undo ..."
    names: tuple[tuple[str, ...], tuple[str, ...]]  # of all tracks, before and after
    pair: tuple[int, int] = (0, 0)  # indices into the longer of those
    spans: tuple[Span, ...] = ()

    @property
    def deletes(self) -> bool:
        return self.pair[1] < 0

    def inverse(self) -> "TrackEdit":
        return replace(self, names=(self.names[1], self.names[0]))


def tracks_path(project_file: Path, video_identity: str) -> Path:
    """Where a project keeps a video's tracks."""
    return project_file.with_suffix(SUFFIX) / f"{video_identity}{SUFFIX}"


def track_paths(project_file: Path) -> list[Path]:
    """Each `tracks_path` that exists."""
    return sorted(project_file.with_suffix(SUFFIX).glob(f"[!.]*{SUFFIX}"))


class TrackFile:
    """Any thread may use it, and it can be read while it is being written. Every write is on disk when it returns.

    Its length is the number of frames that have been tracked. `labels` are shown in place of the poses that they
    stand for, but are not stored here. In those of their frames that are `complete`, they are all that is shown.
    """

    def __init__(self, path: Path, labels: Labels | None = None) -> None:
        self.path, self.labels, self._lock = path, labels or {}, threading.RLock()
        self.complete: Container[int] = ()
        if not path.is_file():
            raise PoseletsError(f"{path} is missing")
        self._sql = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
        self._info: tuple[bytes, TrackInfo] | None = None
        try:
            count = len(self.info.skeleton.names)
        except PoseletsError:
            self.close()
            raise
        self._pose = np.dtype([("keypoints", "<f4", (count, 3)), ("score", "<f4"), ("labelled", "?")])

    @classmethod
    def create(cls, path: Path, info: TrackInfo) -> Self:
        """An empty file, in place of any that is there."""
        with atomic_write(path) as partial, closing(sqlite3.connect(partial)) as sql, sql:
            sql.executescript("PRAGMA synchronous = OFF;" + _SCHEMA)
            sql.execute("INSERT INTO info VALUES (?)", [msgspec.json.encode(info)])
            Path(f"{path}-journal").unlink(missing_ok=True)  # a killed run's would spoil the new file
        return cls(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __len__(self) -> int:
        with self._transaction() as sql:
            return (sql.execute("SELECT stop FROM links ORDER BY start DESC LIMIT 1").fetchone() or [0])[0]

    def close(self) -> None:
        with self._lock:
            self._sql.close()

    def save_as(self, path: Path) -> None:
        """Write a copy that appears whole or not at all. Raises if this file is damaged."""
        with self._transaction() as sql:
            if (verdict := sql.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(verdict)
            with atomic_write(path) as partial, closing(sqlite3.connect(partial)) as copy:
                sql.backup(copy)

    def detach(self) -> None:
        """Go on with a temporary copy, which later changes to the file do not reach."""
        copy = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        with self._transaction() as sql:
            sql.backup(copy)
        self.close()
        self._sql = copy

    @property
    def info(self) -> TrackInfo:
        with self._transaction() as sql:
            (stored,) = sql.execute("SELECT json FROM info").fetchone()
            if not (self._info and self._info[0] == stored):
                self._info = stored, msgspec.json.decode(stored, type=TrackInfo)
            return self._info[1]

    @property
    def names(self) -> tuple[str, ...]:
        return self.info.names

    def read(
        self, start: int = 0, stop: int | None = None, tracks: Sequence[int] | None = None, smooth: int = 0
    ) -> Tracks:
        """Those frames, as far as they are tracked, of those tracks or all. `smooth` is a radius in frames.

        Tracks past the last are spare ones, which hold the labels that no other track has room for.
        """
        with self._transaction():
            info, length = self.info, len(self)
            stop = length if stop is None else min(stop, length)
            start = min(max(start, 0), stop)
            low, high = max(start - smooth, 0), min(stop + smooth, length)
            chosen = list(range(len(info.names)) if tracks is None else tracks)
            names = info.names + ("",) * (max(chosen, default=-1) + 1 - len(info.names))
            found = self._stored(low, high, names, chosen)
            for number in filter(self.labels.__contains__, range(low, high)):
                # Which pose a label stands for depends on all of them.
                whole = (
                    found if tracks is None else self._stored(number, number + 1, names, range(len(names)))
                )
                put_labels(whole, number, self.labels[number], number in self.complete, bool(info.count))
                if whole is not found:
                    found.keypoints[number - low] = whole.keypoints[0, chosen]
                    found.scores[number - low] = whole.scores[0, chosen]
                    found.labelled[number - low] = whole.labelled[0, chosen]
        return found.smoothed(smooth).between(start, stop)

    def chunks(self, tracks: Sequence[int] | None = None, smooth: int = 0) -> Iterator[Tracks]:
        """The whole file, a little at a time."""
        width = len(self.names if tracks is None else tracks) * len(self.info.skeleton.names)
        step = min(max(_CHUNK_VALUES // max(width, 1), 1), 4 * BLOCK)
        return (self.read(start, start + step, tracks, smooth) for start in range(0, len(self), step))

    def tracks_in(self, start: int = 0, stop: int | None = None) -> list[int]:
        """The tracks that have a stored pose in those frames."""
        found: set[int] = set()
        with self._transaction():
            stop = len(self) if stop is None else stop
            for _, links in self._links(start, stop):
                found.update(links["track"][(start <= links["frame"]) & (links["frame"] < stop)].tolist())
        return sorted(each for each in found if each >= 0)

    def unused_deleted_track(self) -> int:
        with self._transaction():
            blocks = self._links(0, len(self))
            return min((int(links["track"].min(initial=0)) for _, links in blocks), default=0) - 1

    def presence(self, tracks: Sequence[int]) -> NDArray[np.bool_]:
        """(frames, tracks) where each has a stored pose. It reads no poses."""
        with self._transaction():
            present = np.zeros((len(self), len(tracks)), bool)
            for _, links in self._links(0, len(present)):
                rows, columns = np.nonzero(links["track"][:, None] == tracks)
                present[links["frame"][rows], columns] = True
        return present

    def append(self, tracks: Tracks, numbers: Sequence[int] | None = None, replacing: int = 0) -> None:
        """Add the next frames, `replacing` so many of the last ones.

        Its tracks have those `numbers`, or else are all of them. New tracks have the next numbers.
        """
        numbers = range(len(tracks.names)) if numbers is None else numbers
        with self._transaction(write=True) as sql:
            if tracks.start + replacing != len(self):
                raise PoseletsError(f"Another program is writing to {self.path}")
            if replacing:
                self.truncate(tracks.start)
            names = self.names
            added = sorted(each for each in zip(numbers, tracks.names, strict=True) if each[0] >= len(names))
            self.update(names=(*names, *(name for _, name in added)))
            for start in range(tracks.start, tracks.stop, BLOCK):
                block = tracks.between(start, start + BLOCK)
                at = rows, columns = np.nonzero(block.present)
                links, poses = np.empty(len(rows), _LINK), np.empty(len(rows), self._pose)
                links["frame"], links["track"] = start + rows, np.array(numbers, int)[columns]
                poses["keypoints"], poses["score"] = block.keypoints[at], block.scores[at]
                poses["labelled"] = block.labelled[at]
                sql.execute("INSERT INTO links VALUES (?, ?, ?)", (start, block.stop, links.tobytes()))
                sql.execute("INSERT INTO poses VALUES (?, ?)", (start, poses.tobytes()))

    def truncate(self, length: int) -> None:
        """Forget the frames from that one on, so that they can be tracked again."""
        with self._transaction(write=True) as sql:
            start = next((first for first, _ in self._links(length, length + 1)), length)
            labels, self.labels = self.labels, {}
            kept, self.labels = self.read(start, length), labels
            sql.execute("DELETE FROM links WHERE start >= ?", [start])
            sql.execute("DELETE FROM poses WHERE start >= ?", [start])
            self.append(kept)

    def update(self, **fields: object) -> None:
        """Change those fields of `info`."""
        with self._transaction(write=True) as sql:
            sql.execute("UPDATE info SET json = ?", [msgspec.json.encode(replace(self.info, **fields))])

    def apply(self, edit: TrackEdit) -> None:
        """Stop tracking first. It is refused if the tracks have changed so that it no longer fits."""
        (a, b), edges = edit.pair, np.ravel(edit.spans)
        with self._transaction(write=True) as sql:
            fits = self.names == edit.names[0]
            for start, stored in self._links(int(edges[0]), int(edges[-1])) if fits and edit.spans else ():
                links = stored.copy()
                inside = np.searchsorted(edges, links["frame"], "right") % 2 == 1
                moved = inside & ((links["track"] == a) | (links["track"] == b))
                links["track"][moved] = a + b - links["track"][moved]
                sql.execute("UPDATE links SET data = ? WHERE start = ?", (links.tobytes(), start))
            dropped = range(len(edit.names[1]), len(edit.names[0]))
            if not fits or (dropped and self.presence(dropped).any()):
                raise PoseletsError(f"The tracks have changed, so this no longer fits them: {edit.text}")
            self.update(names=edit.names[1], edited=True)

    def _stored(self, start: int, stop: int, names: Sequence[str], chosen: Sequence[int]) -> Tracks:
        found = Tracks.empty(start, stop, [names[each] for each in chosen], len(self.info.skeleton.names))
        columns = np.full(len(names) + 1, -1)  # the last is for deleted poses
        columns[list(chosen)] = range(len(chosen))
        for first, links in self._links(start, stop):
            (data,) = self._sql.execute("SELECT data FROM poses WHERE start = ?", [first]).fetchone()
            frame, column = links["frame"], columns[links["track"].clip(-1)]
            kept = (start <= frame) & (frame < stop) & (column >= 0)
            poses, at = np.frombuffer(data, self._pose)[kept], (frame[kept] - start, column[kept])
            found.keypoints[at], found.scores[at] = poses["keypoints"], poses["score"]
            found.labelled[at] = poses["labelled"]
        return found

    def _links(self, start: int, stop: int) -> Iterator[tuple[int, np.ndarray]]:
        """The first frame and the links of each block that overlaps those frames."""
        query = "SELECT start, data FROM links WHERE start > ? AND stop > ? AND start < ? ORDER BY start"
        for first, data in self._sql.execute(query, (int(start) - BLOCK, int(start), int(stop))).fetchall():
            yield first, np.frombuffer(data, _LINK)

    @contextmanager
    def _transaction(self, write: bool = False) -> Iterator[sqlite3.Connection]:
        """Of nested ones, only the outermost commits."""
        with self._lock:
            try:
                if self._sql.in_transaction:
                    yield self._sql
                    return
                with self._sql:
                    self._sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield self._sql
            except (sqlite3.Error, msgspec.DecodeError) as error:
                verb = "written" if write else "read"
                read_only = write and getattr(error, "sqlite_errorcode", 0) & 0xFF in READ_ONLY_CODES
                kind = ReadOnlyProject if read_only else PoseletsError
                raise kind(f"The tracks in {self.path} cannot be {verb}: {error}") from None
