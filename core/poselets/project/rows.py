"""Photos into and out of a project's tables, a slice at a time."""

import sqlite3
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import TypeVar

import msgspec

from poselets._utils.progress import Progress, unwatched
from poselets.labels import Photo
from poselets.labels.edits import Edit
from poselets.project import database
from poselets.project.database import DamagedProject, Database, EditConflict, StoreError, to_json

Item = TypeVar("Item")

_SLICE = 500
_WANTED = "json_each(?) AS wanted CROSS JOIN photos ON photos.id = wanted.value"
_WITH_LABELS = f"labels.value FROM {_WANTED} LEFT JOIN labels ON photo = photos.id"
_WITHOUT_LABELS = f"NULL FROM {_WANTED}"


def in_slices(items: Sequence[Item], progress: Progress = unwatched) -> Iterator[Sequence[Item]]:
    for start in range(0, len(items), _SLICE):
        progress(start, len(items))
        yield items[start : start + _SLICE]


def read(db: Database, ids: Sequence[int], all_there: bool = True, bare: bool = False) -> list[Photo]:
    """The photos with these ids, in that order; if `bare`, without what `database.LabelsRow` holds."""
    source = _WITHOUT_LABELS if bare else _WITH_LABELS
    found = db.query(f"SELECT photos.id, name, width, height, status, {source}", to_json(ids))
    if all_there and len(found) < len(ids):
        raise EditConflict("That photo is no longer in the project")
    try:
        return [database.decode_photo(*row) for row in found]
    except msgspec.DecodeError as error:
        raise DamagedProject(f"{db.path} is damaged: {error}", db.path) from None


def insert(sql: sqlite3.Connection, photos: Sequence[Photo], revision: int = 0) -> None:
    sql.executemany(
        "INSERT INTO photos (id, name, width, height, status, revision) VALUES (?, ?, ?, ?, ?, ?)",
        [
            (each.id, database.encode_name(each.name), each.width, each.height, _status(each), revision)
            for each in photos
        ],
    )
    _write_labels(sql, photos)


def write(sql: sqlite3.Connection, edit: Edit, seen: int, revision: int, progress: Progress) -> None:
    """Give an edit's photos their new values. Raises `EditConflict` unless they had the old ones at revision `seen`."""
    if added := [after for before, after in edit.photos if after and not before]:
        _delete_untouched(sql, {each.name for each in added})
        _check_frames_are_new(sql, added, seen)
    source = _WITHOUT_LABELS if edit.marks_only else _WITH_LABELS
    for pairs in in_slices(edit.photos, progress):
        photos = [photo for before, after in pairs if (photo := before or after)]
        wanted = to_json([each.id for each in photos])
        found = sql.execute(f"SELECT photos.id, revision, status, {source}", (wanted,))
        stored = {row[0]: row[1:] for row in found}
        for photo, (before, _) in zip(photos, pairs, strict=True):
            if not _is_stored(before, stored.get(photo.id), seen, edit.marks_only):
                raise EditConflict(f"{photo.name} was changed in another window")
        changed = [(before, after) for before, after in pairs if before and after]
        if edit.marks_only:
            statuses = (database.marked(database.decode_status(stored[a.id][1]), a) for _, a in changed)
        else:
            statuses = (database.status_of(after) for _, after in changed)
            _write_labels(sql, [after for _, after in changed], checked=len(edit.photos) <= _SLICE)
        sql.executemany(
            "UPDATE photos SET width = ?, height = ?, status = ?, revision = ?,"
            " fingerprint = iif(status IS NULL OR ?5, NULL, fingerprint) WHERE id = ?",
            [
                (new.width, new.height, status, revision, _is_resized(old, new), new.id)
                for (old, new), status in zip(changed, map(database.encode_status, statuses), strict=True)
            ],
        )
        sql.executemany("DELETE FROM photos WHERE id = ?", [(b.id,) for b, after in pairs if b and not after])
        insert(sql, [after for before, after in pairs if after and not before], revision)
    sql.executemany("UPDATE photos SET fingerprint = ?2 WHERE id = ?1", edit.fingerprints.items())
    if links := {photo_id: link for photo_id, (_, link) in edit.links.items()}:
        _delete_untouched(sql, {link.name for link in links.values()}, keep=links)
        sql.executemany(
            "UPDATE photos SET name = ?, fingerprint = ?, stamp = NULL, labelled_size = ? WHERE id = ?",
            [
                (database.encode_name(name), fingerprint, to_json(sizes) if sizes else None, photo_id)
                for photo_id, (name, fingerprint, sizes) in links.items()
            ],
        )


def write_meta(db: Database, edit: Edit) -> None:
    """What an edit changes of the project as a whole, but for its photo folder."""
    written = [after for _, after in edit.photos if after]
    db.put(
        "meta",
        last_object_id=max(db.get("meta", "last_object_id", 0), last_object_id(written)),
        last_photo_id=max([db.get("meta", "last_photo_id", 0), *(photo.id for photo in written)]),
        **({"categories": edit.categories[1]} if edit.categories else {}),
        **({"extra": edit.extra[1]} if edit.extra else {}),
        **({"source": edit.source[1]} if edit.source else {}),
    )


def last_object_id(photos: Iterable[Photo]) -> int:
    ids = (each.id for photo in photos for each in photo.all_objects)
    return max((each for each in ids if each < 2**31), default=0)  # COCO's crowds have ids far above the rest


def _delete_untouched(sql: sqlite3.Connection, names: set[str], keep: Container[int] = ()) -> None:
    """Make room for photos of these names, which a scan of the folder may have listed meanwhile."""
    encoded = set(map(database.encode_name, names))
    untouched = sql.execute("SELECT id, name FROM photos WHERE status IS NULL").fetchall()
    stale = [(photo_id,) for photo_id, name in untouched if name in encoded and photo_id not in keep]
    sql.executemany("DELETE FROM photos WHERE id = ?", stale)


def _check_frames_are_new(sql: sqlite3.Connection, added: Sequence[Photo], seen: int) -> None:
    """Another window may have stored the same frame under another id."""
    frames = {database.encode_name(each.name): each.name for each in added if each.video}
    for (name,) in sql.execute("SELECT name FROM photos WHERE revision > 0 AND revision > ?", (seen,)):
        if name in frames:
            raise EditConflict(f"{frames[name]} was changed in another window")


def _is_stored(photo: Photo | None, row: tuple | None, seen: int, marks_only: bool) -> bool:
    if photo is None or row is None:
        return photo is None and row is None
    revision, status, labels = row
    return (
        revision <= seen
        and database.marks_of(database.decode_status(status)) == database.marks_of(photo)
        and (marks_only or _same_labels(labels, database.labels_of(photo)))
    )


def _is_resized(before: Photo, after: Photo) -> bool:
    """Whether the labels now refer to another size, which voids the fingerprint. Learning the size does not."""
    differs = (before.width, before.height) != (after.width, after.height)
    return differs and bool(after.width and (before.width or not before.instances))


def _same_labels(text: str | None, labels: database.LabelsRow) -> bool:
    """Compares the text first, which is quick, and then the values, since 2 and 2.0 differ only as text."""
    encoded = database.encode_labels(labels)
    return text == encoded or database.decode_labels(text) == database.decode_labels(encoded)


def _status(photo: Photo) -> str | None:
    return database.encode_status(database.status_of(photo))


def _write_labels(sql: sqlite3.Connection, photos: Sequence[Photo], checked: bool = False) -> None:
    """With `checked`, each is read back first. One with a null always is, since that is what NaN turns into."""
    texts = [(photo, database.encode_labels(database.labels_of(photo))) for photo in photos]
    for photo, text in texts:
        try:
            if text and (checked or "null" in text):
                database.decode_labels(text)
        except msgspec.DecodeError as error:
            raise StoreError(f"The labels of {photo.name} are not valid: {error}") from None
    sql.executemany(
        "INSERT OR REPLACE INTO labels VALUES (?, ?)", [(p.id, text) for p, text in texts if text]
    )
    sql.executemany("DELETE FROM labels WHERE photo = ?", [(p.id,) for p, text in texts if not text])
