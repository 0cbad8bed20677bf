"""The project store: every edit is one transaction, so there is no Save and nothing to recover."""

import os
import sqlite3
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from poselets.images import fingerprint, holds_any, natural_order, relative_name
from poselets.labels import database
from poselets.labels.database import BLANK, Conflict, Database, Status, StoreError
from poselets.labels.dataset import Dataset, Photo
from poselets.labels.edits import Categories, Edit

SUFFIX = ".poselets"
DEFAULT_NAME = f"labels{SUFFIX}"

_PHOTOS = "SELECT id, name, width, height, labels FROM photos"
_INSERT = "INSERT INTO photos (id, name, width, height, status, labels) VALUES (?, ?, ?, ?, ?, ?)"
_FINGERPRINTS_PER_EDIT = 20  # larger edits leave them to the next survey of the folder


class Change(NamedTuple):
    """What is different in a project since it was last looked at."""

    photos: frozenset[int] = frozenset()
    listing: bool = False  # photos were added, removed or renamed
    categories: bool = False

    def __bool__(self) -> bool:
        return any(self)


class Project:
    """Photos and their labels in one SQLite file.

    A new project lives in memory, and its file appears with the first edit. Any thread may read;
    one thread edits.
    """

    def __init__(self, db: Database, path: Path, root: Path) -> None:
        self.db = db
        self.path = path  # the project file, which need not exist yet
        self.root = root  # the folder that photo names start from
        self.categories: Categories = ()
        self.names: dict[int, str] = {}  # by photo id, in display order
        self.missing: frozenset[int] = frozenset()  # photos whose file was gone at the last survey
        self.replaced: frozenset[int] = frozenset()  # photos whose file was not the one labelled
        self.revision = -1  # counts the writes that this object has seen
        self._statuses: dict[int, Status] = {}
        self._last_id = 0
        self.refresh()

    @classmethod
    def new(cls, dataset: Dataset, path: Path, follows_folder: bool = False) -> Self:
        """A project to be kept at `path`. If it follows its folder, photos that appear there join it."""
        db, path, root = Database(), path.absolute(), dataset.root.absolute()
        with db.transaction() as sql:
            sql.executemany(_INSERT, map(_row, dataset.photos))
            db.put(
                "meta",
                identity=uuid.uuid4().hex,
                categories=dataset.categories,
                follows_folder=follows_folder,
                last_photo_id=max((photo.id for photo in dataset.photos), default=0),
                last_object_id=_last_object_id(dataset.photos),
                **_root_entries(root, path),
            )
        return cls(db, path, root)

    @classmethod
    def open(cls, path: Path, in_memory: bool = False) -> Self:
        """The project in a file. With `in_memory`, a copy for reading that leaves the file alone."""
        db, path = Database(path), path.resolve()
        if in_memory:
            file, db = db, db.in_memory()
            file.close()
        beside = Path(os.path.normpath(path.parent / db.get("meta", "root", ".")))
        if beside == path.parent:  # a copy of the folder must never turn to the original's photos
            return cls(db, path, beside)
        sample = [os.fsdecode(name) for (name,) in db.query("SELECT name FROM photos LIMIT 20")]
        places = beside, Path(db.get("meta", "absolute_root", "."))
        return cls(db, path, next((place for place in places if holds_any(place, sample)), beside))

    def close(self) -> None:
        self.db.close()

    # Reading

    @property
    def title(self) -> str:
        return self.path.parent.name if self.path.name == DEFAULT_NAME else self.path.stem

    @property
    def on_disk(self) -> bool:
        return self.db.path is not None

    @property
    def follows_folder(self) -> bool:
        return self.db.get("meta", "follows_folder", False)

    def status(self, photo_id: int) -> Status:
        return self._statuses.get(photo_id, BLANK)

    def is_complete(self, photo_id: int) -> bool:
        """Whether every object of every category is labelled in the photo."""
        complete = self.status(photo_id).complete
        return bool(complete) and all(category.id in complete for category in self.categories)

    def is_unfinished(self, photo_id: int) -> bool:
        return not (self.is_complete(photo_id) or self.status(photo_id).excluded)

    def progress(self) -> tuple[int, int]:
        """How many photos are complete, and how many there are; excluded ones count in neither."""
        wanted = frozenset(category.id for category in self.categories)
        counted = [status.complete for status in self._statuses.values() if not status.excluded]
        excluded = len(self._statuses) - len(counted)
        return sum(bool(complete) and complete >= wanted for complete in counted), len(self.names) - excluded

    def file(self, photo_id: int) -> Path:
        return self.root / self.names[photo_id]

    def photo(self, photo_id: int) -> Photo:
        if found := self._decoded(self.db.query(f"{_PHOTOS} WHERE id = ?", photo_id)):
            return found[0]
        raise Conflict("That photo is no longer in the project")

    def photos(self) -> list[Photo]:
        """Every photo in display order, with its proposals, excluded or not."""
        by_id = {photo.id: photo for photo in self._decoded(self.db.query(_PHOTOS))}
        return [by_id[photo_id] for photo_id in self.names if photo_id in by_id]

    def dataset(self) -> Dataset:
        """The labels to train on, evaluate and export: no proposals, and no excluded or replaced photos."""
        photos = (photo for photo in self.photos() if not photo.excluded and photo.id not in self.replaced)
        return Dataset(self.root, self.categories, tuple(replace(photo, proposals=()) for photo in photos))

    def stored_fingerprint(self, photo_id: int) -> str | None:
        """That of the file which was labelled, if one was."""
        rows = self.db.query("SELECT fingerprint FROM photos WHERE id = ? AND labels NOT NULL", photo_id)
        return rows[0][0] if rows else None

    def setting(self, key: str, default: Any = None) -> Any:
        return self.db.get("settings", key, default)

    def refresh(self) -> Change:
        """Catch up with the file, which another window may have written to."""
        with self.db.transaction(write=False) as sql:
            revision = self.db.get("meta", "revision", 0)
            if revision == self.revision:
                return Change()
            listing = self.db.get("meta", "listing_revision", 0) > self.revision
            if listing:
                rows = sql.execute("SELECT id, name, status FROM photos").fetchall()
                names = [os.fsdecode(row[1]) for row in rows]
                self.names = {rows[index][0]: names[index] for index in natural_order(names)}
                self._statuses = {row[0]: database.decode_status(row[2]) for row in rows if row[2]}
            touched = sql.execute(
                "SELECT id, status FROM photos WHERE revision > 0 AND revision > ?", (self.revision,)
            ).fetchall()
            self._statuses |= {photo_id: database.decode_status(status) for photo_id, status in touched}
            before, self.categories = self.categories, self._stored_categories()
            self.revision = revision
        return Change(frozenset(row[0] for row in touched), listing, before != self.categories)

    # Editing

    def new_id(self) -> int:
        """An id for a new object or proposal."""
        self._last_id = max(self._last_id, self.db.get("meta", "last_object_id", 0)) + 1
        return self._last_id

    def edit(self, text: str, photos: Iterable[Photo]) -> Edit:
        """The edit that gives photos these values, for `apply`. It is false if they have them already."""
        return _edit_of(text, ((self.photo(photo.id), photo) for photo in photos))

    def edit_each(self, text: str, photo_ids: Iterable[int], change: Callable[[Photo], Photo]) -> Edit:
        """As `edit`, for the same change to many photos."""
        return _edit_of(text, ((photo, change(photo)) for photo in map(self.photo, photo_ids)))

    def apply(self, edit: Edit) -> Change:
        """Write an edit to disk, whole. Raises `StoreError`, with nothing changed, if that cannot be done."""
        self.save()
        listing = any(before is None or after is None for before, after in edit.photos)
        with self.writing(listing) as (sql, revision):
            self._check_categories(edit)
            for before, after in edit.photos:
                self._write_photo(sql, before, after, revision)
            written = [after for _, after in edit.photos if after]
            if len(written) <= _FINGERPRINTS_PER_EDIT:
                for photo in written:
                    self._take_fingerprint(sql, photo)
            last_id = max(self.db.get("meta", "last_object_id", 0), _last_object_id(written))
            self.db.put("meta", last_object_id=last_id)
            if edit.categories:
                self.db.put("meta", categories=edit.categories[1])
        return self.refresh()

    def set_setting(self, key: str, value: Any) -> None:
        """Keep a JSON value in the project. Settings are not undone."""
        self.save()
        with self.db.transaction():
            self.db.put("settings", **{key: value})

    def save(self) -> None:
        """Make sure that the project has its file."""
        if self.on_disk:
            return
        try:
            self.move_to(self.path)
        except FileExistsError:
            if not self.join_file():
                raise Conflict("Another window has just started this project") from None

    def join_file(self) -> bool:
        """Carry on in the file that another window has made meanwhile. True if it lists the same photos."""
        ours, theirs = self.db, Project.open(self.path)
        self.db = theirs.db
        ours.close()
        same = theirs.names == self.names and theirs.revision > 0
        self.revision = 0 if same else -1  # so that all that the other window wrote counts as unseen
        return same

    def move_to(self, path: Path) -> None:
        """Carry on in a new file at `path`. The old one, if any, is left as it is."""
        copy = self.db.in_memory()
        try:
            with copy.transaction():
                copy.put("meta", **_root_entries(self.root, path.absolute()))
            copy.save_as(path)
        finally:
            copy.close()
        old, self.db, self.path = self.db, Database(path), path.absolute()
        old.close()

    def set_root(self, root: Path) -> Change:
        """Look for the photos in another folder."""
        with self.writing(listing=True):
            self.db.put("meta", **_root_entries(root.absolute(), self.path))
        self.root = root.absolute()
        return self.refresh()

    @contextmanager
    def writing(self, listing: bool) -> Iterator[tuple[sqlite3.Connection, int]]:
        """A transaction and its revision number. `listing` says that it adds, removes or renames photos."""
        with self.db.transaction() as sql:
            revision = self.db.get("meta", "revision", 0) + 1
            yield sql, revision
            self.db.put("meta", revision=revision, **({"listing_revision": revision} if listing else {}))

    def _stored_categories(self) -> Categories:
        return self.db.get("meta", "categories", (), Categories)

    def _check_categories(self, edit: Edit) -> None:
        """Keypoints are stored by position, so an edit must have been made for the stored skeletons."""
        before, after = edit.categories or (self.categories, self.categories)
        if not (self._stored_categories() == self.categories == before):
            raise Conflict("Another window changed the categories")
        names = {category.id: category.skeleton.names for category in after}
        if altered := {each.id for each in before if names.get(each.id) != each.skeleton.names}:
            covered = set(edit.photo_ids)
            rows = [row for row in self.db.query(f"{_PHOTOS} WHERE labels NOT NULL") if row[0] not in covered]
            for photo in self._decoded(rows):
                if any(each.category_id in altered for each in photo.instances + photo.proposals):
                    raise Conflict(f"Another window labelled {photo.name}")

    def _write_photo(
        self, sql: sqlite3.Connection, before: Photo | None, after: Photo | None, revision: int
    ) -> None:
        photo = before or after
        assert photo
        row = sql.execute("SELECT revision, labels FROM photos WHERE id = ?", (photo.id,)).fetchone()
        if row is None or before is None:
            untouched = row is None and before is None
        else:
            untouched = row[0] <= self.revision and database.same_labels(
                row[1], database.encode_photo(before)[1]
            )
        if not untouched:
            raise Conflict(f"{photo.name} was changed in another window")
        if after is None:
            sql.execute("DELETE FROM photos WHERE id = ?", (photo.id,))
            return
        status, labels = database.encode_photo(after)
        try:
            if before is None or (before.instances, before.proposals) != (after.instances, after.proposals):
                database.decode_labels(labels)
        except msgspec.DecodeError as error:  # such as NaN, which JSON cannot hold
            raise StoreError(f"The labels of {photo.name} are not valid: {error}") from None
        if before is None:
            sql.execute(_INSERT, _row(after))
            self.db.put("meta", last_photo_id=max(self.db.get("meta", "last_photo_id", 0), after.id))
        sql.execute(
            "UPDATE photos SET width = ?, height = ?, status = ?, labels = ?, revision = ?,"
            " fingerprint = iif(labels IS NULL, NULL, fingerprint) WHERE id = ?",
            (after.width, after.height, status, labels, revision, after.id),
        )

    def _take_fingerprint(self, sql: sqlite3.Connection, photo: Photo) -> None:
        if not self.stored_fingerprint(photo.id):
            found = fingerprint(self.root / self.names.get(photo.id, photo.name))
            sql.execute("UPDATE photos SET fingerprint = ? WHERE id = ?", (found, photo.id))

    def _decoded(self, rows: Sequence[Any]) -> list[Photo]:
        try:
            return [database.decode_photo(*row) for row in rows]
        except msgspec.DecodeError as error:
            raise database.Damaged(f"{self.path} is damaged: {error}") from None


def _row(photo: Photo) -> tuple[Any, ...]:
    name = database.encode_name(photo.name)
    return photo.id, name, photo.width, photo.height, *database.encode_photo(photo)


def _last_object_id(photos: Iterable[Photo]) -> int:
    ids = (each.id for photo in photos for each in photo.instances + photo.proposals)
    return max((each for each in ids if each < 2**31), default=0)  # COCO's crowds have ids far above the rest


def _root_entries(root: Path, project_file: Path) -> dict[str, str]:
    """The photo folder as seen from the project, and in full in case the project moves without it."""
    return {"root": relative_name(root, project_file.parent), "absolute_root": root.as_posix()}


def _edit_of(text: str, pairs: Iterable[tuple[Photo, Photo]]) -> Edit:
    """Only the photos that change; learning a photo's size is no change."""
    return Edit(text, tuple((a, b) for a, b in pairs if replace(a, width=b.width, height=b.height) != b))
