"""Who changed each part of a photo, and when. Copies of a project are merged by comparing these logs.

Names are only in the `changes` table, which no `Photo` or `Dataset` refers to, so no export can hold them.
"""

import secrets
import sqlite3
import time
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec
from msgspec import Struct

from poselets.labels import Photo
from poselets.labels.digests import digest
from poselets.labels.edits import Categories, Change, Edit
from poselets.project.database import DamagedProject, Database, to_json
from poselets.project.digests import ABSENT, OBJECT_FIELDS, PartSplitter
from poselets.project.rows import in_slices

CATEGORIES = -(2**62)  # in place of a photo's id, for the log of the project's categories
UNKNOWN = Change(0, "", 0)  # what was there before any log, such as the labels that a project was made from


class Version(NamedTuple):
    """A value that a part has had."""

    change: int  # the id of the `Change` that made it
    digest: int
    settles: bool = False  # it is the answer to a conflict


Versions = tuple[Version, ...]  # oldest first


class DoubleLabel(Struct, frozen=True, array_like=True):
    """An object that was labelled in two copies, as a merge found it. It goes by `first_names`."""

    category: str
    keys: tuple[str, str]  # of the two parts
    changes: tuple[int, int]
    points: tuple[dict[str, tuple[float, float]], dict[str, tuple[float, float]]]


class PhotoLog(Struct, omit_defaults=True, gc=False):
    versions: dict[str, Versions] = {}  # by the key of a part
    keys: dict[int, str] = {}  # by object id. Ids clash between copies, and keys do not
    double_labels: list[DoubleLabel] = []

    def add(self, key: str, value: int, change: int | None = None) -> None:
        """Note that a part has this digest, if that is news. Without a `change`, nobody is known to have made it."""
        known = self.versions.get(key, ())
        if value != latest_digest(known):
            self.versions[key] = (*known, Version(change or digest((known[-1:], value)), value))

    def catch_up(
        self, keys: Iterable[str], photo: Photo, splitter: PartSplitter, change: int | None = None
    ) -> None:
        """`add` for these parts of a photo."""
        parts = splitter.of(photo, self.keys)
        for key in keys:
            self.add(key, splitter.digest(parts.get(key)), change)

    def encode(self) -> str:
        return msgspec.json.encode(self).decode() if self.versions else ""


_decode = msgspec.json.Decoder(PhotoLog).decode


def decode_log(text: str | None) -> PhotoLog:
    try:
        return _decode(text) if text else PhotoLog()
    except msgspec.DecodeError as error:
        raise DamagedProject(f"The project's record of changes is damaged: {error}") from None


def new_change(author: str) -> Change:
    return Change(secrets.randbits(56) + 1, author, int(time.time()))


def latest_digest(versions: Versions) -> int:
    return versions[-1].digest if versions else ABSENT


def maker(versions: Versions) -> int:
    """The change that gave a part its value. Undoing an edit, or keeping an object in a merge, takes no credit."""
    if not (value := latest_digest(versions)):
        return versions[-1].change if versions else UNKNOWN.id
    return next(each.change for each in versions if each.digest == value)


def stored_logs(db: Database, photo_ids: Iterable[int] | None = None) -> dict[int, str]:
    if photo_ids is None:
        return dict(db.query("SELECT photo, value FROM logs"))
    statement = "SELECT photo, logs.value FROM json_each(?) AS wanted CROSS JOIN logs ON photo = wanted.value"
    return dict(db.query(statement, to_json(list(photo_ids))))


def stored_changes(db: Database, ids: Iterable[int] | None = None) -> dict[int, Change]:
    if ids is None:
        found = db.query("SELECT * FROM changes")
    else:
        statement = "SELECT changes.* FROM json_each(?) CROSS JOIN changes ON changes.id = value"
        found = db.query(statement, to_json(list(ids)))
    return {row[0]: Change(*row) for row in found}


def record(db: Database, sql: sqlite3.Connection, edit: Edit, categories: Categories, author: str) -> None:
    """Log an edit, in the transaction that writes it. A merge brings its own logs, which undoing it takes back."""
    if edit.logs:
        _write(sql, {photo_id: after for photo_id, (_, after) in edit.logs.items()}, edit.changes)
        return
    change = new_change(author)
    old, new = map(PartSplitter, edit.categories) if edit.categories else [PartSplitter(categories)] * 2
    for pairs in in_slices([(before, after) for before, after in edit.photos if after]):
        stored = stored_logs(db, (after.id for _, after in pairs))
        logs = {
            after.id: _logged(decode_log(stored.get(after.id)), before, after, old, new, change.id).encode()
            for before, after in pairs
        }
        _write(sql, logs)
    if edit.categories:
        log = decode_log(stored_logs(db, [CATEGORIES]).get(CATEGORIES))
        log.add("", digest(edit.categories[0]))
        log.add("", digest(edit.categories[1]), change.id)
        _write(sql, {CATEGORIES: log.encode()})
    _write(sql, {}, [change])


def copy_logs(db: Database, target: sqlite3.Connection, photo_ids: Iterable[int]) -> None:
    """Give another database the logs of these photos and of the categories."""
    _write(target, stored_logs(db, [*photo_ids, CATEGORIES]), stored_changes(db).values())


def forget_authors(db: Database) -> None:
    """Remove every name from a project. It can still be merged with its copies."""
    with db.transaction() as sql:
        sql.execute("UPDATE changes SET author = ''")
        sql.execute("UPDATE meta SET value = json_set(value, '$.labeller', '') WHERE key = 'share'")
    db.query("VACUUM")  # or they would stay in the file's free space


def _logged(
    log: PhotoLog, before: Photo | None, after: Photo, old: PartSplitter, new: PartSplitter, change: int
) -> PhotoLog:
    was = old.of(before, log.keys) if before else {}
    for field in OBJECT_FIELDS:
        for each in getattr(after, field):
            is_known = str(each.id) in was or str(each.id) in log.versions
            if each.id not in log.keys and (not is_known or str(each.id) in log.keys.values()):
                log.keys[each.id] = f"{change:x}-{each.id}"
    now = new.of(after, log.keys)
    for key in {**was, **now}:
        if old is not new or was.get(key) != now.get(key):
            first, last = old.digest(was.get(key)), new.digest(now.get(key))
            if first != last:
                log.add(key, first)
                log.add(key, last, change)
    return log


def _write(sql: sqlite3.Connection, logs: Mapping[int, str], changes: Iterable[Change] = ()) -> None:
    sql.executemany("INSERT OR REPLACE INTO logs VALUES (?, ?)", [each for each in logs.items() if each[1]])
    sql.executemany("DELETE FROM logs WHERE photo = ?", [(i,) for i, text in logs.items() if not text])
    sql.executemany("INSERT OR REPLACE INTO changes VALUES (?, ?, ?)", changes)
