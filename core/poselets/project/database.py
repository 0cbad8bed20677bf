"""The SQLite file behind a project: its rows, its copies and its failures."""

import os
import re
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from operator import attrgetter
from pathlib import Path, PurePath
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.files import atomic_write
from poselets.labels import Correction, Instance, Photo, Review
from poselets.labels.digests import to_bytes
from poselets.project import migrations
from poselets.project.reviews import ReviewState, review_state

SUFFIX = ".poselets"
TIME_FORMAT = "%Y%m%d-%H%M%S.%f"  # in the names of backups
# What a write to a read-only file, or in a read-only folder, raises.
READ_ONLY_CODES = sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN


class StoreError(PoseletsError):
    """A project could not be read or written. Nothing was changed."""


class ReadOnlyProject(StoreError):
    """The project cannot be written where it is; `Project.move_to` keeps it elsewhere."""


class DamagedProject(StoreError):
    """The file is no longer a sound database."""

    def __init__(self, message: str, path: Path | None = None) -> None:
        super().__init__(message)
        self.path = path


class EditConflict(StoreError):
    """Another window changed what an edit was about to change."""


class LabelsRow(Struct, frozen=True, omit_defaults=True, gc=False):
    """The bulky fields of `Photo`, kept apart so that marking photos never touches them."""

    instances: tuple[Instance, ...] = ()
    proposals: tuple[Instance, ...] = ()
    rejected: tuple[Instance, ...] = ()
    dismissed: tuple[str, ...] = ()
    corrections: tuple[Correction, ...] = ()
    extra: str = ""
    review: Review | None = None


class PhotoStatus(Struct, frozen=True, omit_defaults=True, gc=False):
    """The `status` column: a photo's marks, and what a list of photos needs to know of its labels."""

    objects: int = 0
    proposals: int = 0
    flagged_objects: int = 0
    complete: frozenset[int] = frozenset()
    excluded: bool = False
    held_out: bool = False
    note: str | None = None
    individuals: tuple[str, ...] = ()
    corrections: int = 0
    review: ReviewState = ReviewState.NONE

    @property
    def flagged(self) -> bool:
        return self.note is not None or self.flagged_objects > 0


BLANK, _NO_LABELS = PhotoStatus(), LabelsRow()
marks_of = attrgetter("complete", "excluded", "held_out", "note")  # of a photo or a status
_label_fields = attrgetter(*LabelsRow.__struct_fields__)
_decode_labels = msgspec.json.Decoder(LabelsRow).decode
_decode_status = msgspec.json.Decoder(PhotoStatus).decode


def to_json(value: object) -> str:
    return to_bytes(value).decode()


def labels_of(photo: Photo) -> LabelsRow:
    return LabelsRow(*_label_fields(photo))


def status_of(photo: Photo) -> PhotoStatus:
    flagged = sum(each.note is not None for each in photo.instances)
    individuals = tuple(sorted({each.individual for each in photo.instances + photo.proposals} - {""}))
    status = PhotoStatus(len(photo.instances), len(photo.proposals), flagged, individuals=individuals)
    return marked(replace(status, corrections=len(photo.corrections), review=review_state(photo)), photo)


def marked(status: PhotoStatus, photo: Photo) -> PhotoStatus:
    """A status with a photo's marks in place of its own."""
    return replace(
        status, complete=photo.complete, excluded=photo.excluded, held_out=photo.held_out, note=photo.note
    )


def encode_labels(labels: LabelsRow) -> str | None:
    return None if labels == _NO_LABELS else to_json(labels)


def decode_labels(text: str | None) -> LabelsRow:
    return _decode_labels(text) if text else _NO_LABELS


@lru_cache(maxsize=4096)
def encode_status(status: PhotoStatus) -> str | None:
    """NULL for a photo that nobody has touched."""
    return None if status == BLANK else to_json(status)


@lru_cache(maxsize=4096)
def decode_status(text: str | None) -> PhotoStatus:
    return _decode_status(text) if text else BLANK


def decode_photo(
    photo_id: int, name: str | bytes, width: int, height: int, status: str | None, labels: str | None = None
) -> Photo:
    marks, found = decode_status(status), decode_labels(labels)
    return Photo(
        photo_id,
        os.fsdecode(name),
        width,
        height,
        instances=found.instances,
        proposals=found.proposals,
        rejected=found.rejected,
        dismissed=found.dismissed,
        corrections=found.corrections,
        extra=found.extra,
        review=found.review,
        complete=marks.complete,
        excluded=marks.excluded,
        held_out=marks.held_out,
        note=marks.note,
    )


def encode_name(name: str) -> str | bytes:
    """A file name as text, or as the file system's bytes where they are not valid text."""
    try:
        name.encode()
    except UnicodeEncodeError:
        return os.fsencode(name)
    return name


def address_of(path: PurePath) -> str:
    """The URI that opens a file and never makes it. SQLite refuses a host, so a share's server is in the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri()) + "?mode=rw"


def backup_folder(project_file: Path) -> Path:
    return project_file.with_name(f".{project_file.name}.backups")


def journal_files(path: Path) -> list[Path]:
    """Where SQLite looks for unfinished writes, which it replays into whatever file has the name `path`."""
    return [path.with_name(path.name + ending) for ending in ("-journal", "-wal", "-shm")]


class Database:
    """One connection that any thread may use. With no `path` it is new and lives in memory."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._read_only = ""  # why the file cannot be written, once a copy in memory stands in for it
        with self._explained("read"):
            address = address_of(path.absolute()) if path else ":memory:"
            self._sql = sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)
            if path is None:
                self._sql.executescript(migrations.FORMAT_1)
                migrations.migrate(self._sql, 1)
                return
            try:
                self._check_kind()
                # The default rollback journal, because WAL mode does not work on network shares.
                self._sql.executescript("PRAGMA synchronous = EXTRA; PRAGMA trusted_schema = OFF")
            except BaseException:
                self._sql.close()
                raise

    @property
    def version(self) -> int:
        """The version of the project format."""
        return self.query("PRAGMA user_version")[0][0]

    def query(self, statement: str, *values: object) -> list[Any]:
        with self._lock, self._explained("read"):
            return self._sql.execute(statement, values).fetchall()

    def get(self, table: str, key: str, default: Any = None, kind: object = Any) -> Any:
        """A JSON value from `meta` or `settings`."""
        rows = self.query(f"SELECT value FROM {table} WHERE key = ?", key)
        with self._explained("read"):
            return msgspec.json.decode(rows[0][0], type=kind) if rows else default

    def put(self, table: str, **values: object) -> None:
        """Set JSON values in `meta` or `settings`, inside a transaction."""
        rows = [(key, to_json(value)) for key, value in values.items()]
        self._sql.executemany(f"INSERT OR REPLACE INTO {table} VALUES (?, ?)", rows)

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk when the block ends."""
        if write and self._read_only:
            raise ReadOnlyProject(self._read_only)
        with self._lock, self._explained("written" if write else "read"):
            self._sql.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield self._sql
                self._sql.execute("COMMIT")
            finally:
                self._sql.rollback()

    def check(self, quick: bool = False) -> None:
        """Raise `DamagedProject` unless the file is sound. The `quick` check finds lost pages, and no more."""
        # SQLite's own check does not look inside a value, so it misses the loss of a long value's last page.
        tests = dict.fromkeys(("meta", "settings", "labels"), "NOT json_valid(value)")
        tests["photos"] = "status NOT NULL AND NOT json_valid(status)"
        if quick:
            tests["labels"] = "substr(CAST(value AS BLOB), -1) != CAST('}' AS BLOB)"
        elif self.version > 1:
            tests["logs"] = tests["meta"]
        invalid = (f"SELECT 1 FROM {table} WHERE {test} LIMIT 1" for table, test in tests.items())
        if self.query("PRAGMA quick_check(1)") != [("ok",)] or any(map(self.query, invalid)):
            raise DamagedProject(f"{self.path} is damaged: part of it cannot be read", self.path)

    def migrate(self) -> None:
        """Bring the format up to date in one transaction, after a backup that is kept for good.

        A file that cannot be written or backed up stays as it is. It is then read from a copy in memory.
        """
        latest = migrations.latest_version()
        if self.version == latest:
            return
        try:
            with self.transaction() as sql:
                if (version := self.version) == latest:  # another window was quicker
                    return
                sql.execute(f"PRAGMA user_version = {version}")  # fails if the file is read-only
                if self.path:
                    with closing(Database(self.path)) as unchanged:
                        unchanged.check()
                        unchanged.back_up(tag=f"-format{version}")
                migrations.migrate(sql, version)
        except ReadOnlyProject as error:
            copy = self.in_memory()
            copy.migrate()
            self._sql.close()
            self._sql, self._read_only = copy._sql, str(error)

    def in_memory(self) -> "Database":
        copy = Database()
        with self._lock, self._explained("read"):
            self._sql.backup(copy._sql)
        return copy

    def back_up(self, now: datetime | None = None, tag: str = "") -> None:
        """Copy the file to its backup folder. Call `check` first."""
        assert self.path
        name = f"{now or datetime.now(UTC):{TIME_FORMAT}}-r{self.get('meta', 'revision', 0)}{tag}{SUFFIX}"
        self.save_as(backup_folder(self.path) / name)

    def save_as(self, path: Path, overwrite: bool = False) -> None:
        """Write a copy that appears whole or not at all. Without `overwrite`, raises FileExistsError."""
        try:
            with atomic_write(path) as partial:
                partial.touch()
                with self._lock, self._explained("written", path), closing(sqlite3.connect(partial)) as copy:
                    copy.execute("PRAGMA journal_mode = OFF")
                    self._sql.backup(copy, pages=1024)  # in steps, so that other writers are not kept waiting
                if path.exists() and not overwrite:
                    raise FileExistsError(path)
                for journal in journal_files(path):
                    journal.unlink(missing_ok=True)
        except OSError as error:
            if error.errno is None:
                raise
            raise ReadOnlyProject(f"{path.parent} cannot be written to: {error.strerror}") from None

    def close(self) -> None:
        with self._lock:
            self._sql.close()

    def _check_kind(self) -> None:
        if self.query("PRAGMA application_id")[0][0] != migrations.APPLICATION_ID or self.version < 1:
            raise DamagedProject(f"{self.path} is not a Poselet Studio project")
        if self.version > migrations.latest_version():
            raise StoreError(f"{self.path} was made by a newer Poselet Studio; upgrade to open it")

    @contextmanager
    def _explained(self, verb: str, path: Path | None = None) -> Iterator[None]:
        name = path or self.path or "The project"
        try:
            yield
        except msgspec.DecodeError as error:
            raise DamagedProject(f"{name} is damaged: {error}", path or self.path) from None
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise DamagedProject(
                    f"{name} is damaged or is not a project: {error}", path or self.path
                ) from None
            read_only = verb == "written" and code in READ_ONLY_CODES
            cause = "the disk is full" if code == sqlite3.SQLITE_FULL else error
            kind = ReadOnlyProject if read_only else StoreError
            raise kind(f"{name} cannot be {verb}: {cause}") from None
