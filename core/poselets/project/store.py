"""The project store: every edit is one transaction, so there is no Save and nothing to recover."""

import os
import sqlite3
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from poselets._utils.paths import frame_name, natural_order
from poselets._utils.progress import Progress, unwatched
from poselets.labels import Category, Dataset, Photo
from poselets.labels.edits import Categories, Edit, FileLink
from poselets.media.images import Size
from poselets.media.sources import ImageSource, source_at
from poselets.project import changes, database, rows, videos
from poselets.project.companions import copy_companions
from poselets.project.database import BLANK, SUFFIX, DamagedProject, Database, EditConflict, PhotoStatus
from poselets.project.photo_files import (
    relinked_problems,
    root_entries,
    stored_fingerprint,
    stored_root,
    take_fingerprints,
)

DEFAULT_NAME = f"labels{SUFFIX}"


class ProjectChange(NamedTuple):
    """What is different in a project since it was last looked at."""

    photos: frozenset[int] = frozenset()
    listing: bool = False  # photos were added, removed or renamed
    categories: bool = False
    links: bool = False  # photos were tied to other files, or to another folder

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
        self.videos: dict[str, dict[int, int]] = {}  # by name: the ids of its listed frames, by their numbers
        self.missing: frozenset[int] = frozenset()  # photos whose file was gone at the last scan
        self.replaced: frozenset[int] = frozenset()  # photos whose file was not the one labelled
        self.misfits: frozenset[int] = frozenset()  # photos of another size than their labels were made at
        self.revision = -1  # counts the writes that this object has seen
        self.remarks: tuple[str, ...] = ()  # on the data set that it has just been made from
        self.author = ""  # the name that edits are recorded under
        self._statuses: dict[int, PhotoStatus] = {}
        self._last_id = 0
        self._frame_ids = videos.FrameIds()
        self._is_copy = False  # of a file that it must leave alone
        self.refresh()

    @classmethod
    def new(
        cls, dataset: Dataset, path: Path, follows_folder: bool = False, progress: Progress = unwatched
    ) -> Self:
        """A project to be kept at `path`. If it follows its folder, photos that appear there join it."""
        db, path, root = Database(), path.absolute(), dataset.root.absolute()
        with db.transaction() as sql:
            for photos in rows.in_slices(dataset.photos, progress):
                rows.insert(sql, photos)
            db.put(
                "meta",
                identity=uuid.uuid4().hex,
                categories=dataset.categories,
                extra=dataset.extra,
                follows_folder=follows_folder,
                videos=videos.encode(dataset.all_videos()),
                last_photo_id=max((photo.id for photo in dataset.photos), default=0),
                last_removed_id=-1,
                last_object_id=rows.last_object_id(dataset.photos),
                **root_entries(root, path),
            )
        project = cls(db, path, root)
        project.remarks = dataset.remarks
        return project

    @classmethod
    def open(cls, path: Path, in_memory: bool = False, check: bool = True) -> Self:
        """The project in a file, migrated. With `in_memory`, a copy that leaves the file alone.

        `check` looks for damage, which reads the whole file. Without it, call `backups.back_up` soon, which does too.
        """
        try:
            with ExitStack() as on_failure:  # Windows cannot replace a damaged file while it is open
                file = on_failure.enter_context(closing(Database(path)))
                if check:
                    file.check(quick=True)
                db = on_failure.enter_context(closing(file.in_memory())) if in_memory else file
                db.migrate()
                project = cls(db, path.resolve(), stored_root(db, path.resolve()))
                on_failure.pop_all()
        except DamagedProject as error:
            if (backups := database.backup_folder(path)).is_dir():
                raise DamagedProject(f"{error}. Its backups are in {backups.name}, beside it") from None
            raise
        if in_memory:
            file.close()
        project._is_copy = in_memory
        return project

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
    def identity(self) -> str:
        """The same in every copy and share of the project."""
        return self.db.get("meta", "identity", "")

    @property
    def follows_folder(self) -> bool:
        return self.db.get("meta", "follows_folder", False)

    @property
    def last_photo_id(self) -> int:
        return max(self.db.get("meta", "last_photo_id", 0), self._frame_ids.last)

    @property
    def last_removed_id(self) -> int:
        """The highest id that a removed photo may have had. Backups and logs still know it by that id."""
        return self.db.get("meta", "last_removed_id", self.db.get("meta", "last_photo_id", 0))

    @property
    def extra(self) -> str:
        return self.db.get("meta", "extra", "")

    @property
    def source_record(self) -> str:
        """The record of the data set that the project was made from; empty if there is none."""
        return self.db.get("meta", "source", "")

    @property
    def unfit(self) -> frozenset[int]:
        """The photos whose labels must not be laid on their file."""
        return self.replaced | self.misfits

    def category(self, category_id: int) -> Category:
        return next(each for each in self.categories if each.id == category_id)

    def status(self, photo_id: int) -> PhotoStatus:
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

    def individuals(self, others: Iterable[str] = ()) -> list[str]:
        """The names of the individuals with an object or a proposal in any photo, and `others`, in natural order."""
        names = sorted(
            {name for status in self._statuses.values() for name in status.individuals}.union(others)
        )
        return [names[index] for index in natural_order(names)]

    def file(self, photo_id: int) -> Path:
        return self.source(photo_id).file

    def source(self, photo_id: int) -> ImageSource:
        return source_at(self.root, self.name(photo_id))

    def __contains__(self, photo_id: int | None) -> bool:
        """Whether that is the id of a listed photo, or one that `frame_id` gave."""
        return photo_id is not None and (photo_id in self.names or bool(self._unlisted(photo_id)))

    def name(self, photo_id: int) -> str:
        return self._unlisted(photo_id) or self.names[photo_id]

    def find(self, name: str | None) -> int | None:
        """The id of the listed photo of that name."""
        return next((photo_id for photo_id, each in self.names.items() if each == name), None)

    def frame_id(self, video: str, number: int) -> int:
        """The photo id of any frame of one of `videos`. The frame is listed in `names` once an edit changes it."""
        if (listed := self.videos[video].get(number)) is not None:
            return listed
        return self._frame_ids.get(video, number, self.names, lambda: self.last_photo_id)

    def photo(self, photo_id: int) -> Photo:
        return self.photos([photo_id])[0]

    def photos(self, photo_ids: Iterable[int] | None = None, progress: Progress = unwatched) -> list[Photo]:
        """Those photos, or all in display order; with their proposals, excluded or not."""
        ids = list(self.names if photo_ids is None else photo_ids)
        unlisted = {each: Photo(each, name) for each in ids if (name := self._unlisted(each))}
        slices = rows.in_slices([each for each in ids if each not in unlisted], progress)
        listed = (photo for some in slices for photo in rows.read(self.db, some, photo_ids is not None))
        return [unlisted.get(each) or next(listed) for each in ids] if unlisted else list(listed)

    def bare_photos(self, photo_ids: Iterable[int] | None = None) -> list[Photo]:
        """As `photos`, but quick: names, sizes and marks, without objects."""
        ids = list(self.names if photo_ids is None else photo_ids)
        return rows.read(self.db, ids, all_there=photo_ids is not None, bare=True)

    def dataset(self, progress: Progress = unwatched) -> Dataset:
        """The labels to train on, evaluate and export: no proposals, and no excluded or unfit photos."""
        unfit = self.unfit
        usable = (each for each in self.photos(progress=progress) if not (each.excluded or each.id in unfit))
        photos = tuple(replace(each, proposals=()) for each in usable)
        return Dataset(self.root, self.categories, photos, extra=self.extra, videos=tuple(self.videos))

    def stored_fingerprint(self, photo_id: int) -> str | None:
        """The fingerprint of the file that was labelled; None if there is none yet."""
        return stored_fingerprint(self.db, photo_id)

    def stored_fingerprints(self) -> dict[int, str]:
        statement = "SELECT id, fingerprint FROM photos WHERE status NOT NULL AND fingerprint NOT NULL"
        return dict(self.db.query(statement))

    def lacks_fingerprints(self, photo_ids: Iterable[int]) -> bool:
        """Whether one of these photos is labelled and its file seems right, but it has no fingerprint yet."""
        ids = database.to_json(list(set(photo_ids) - self.missing - self.unfit))
        wanted = "json_each(?) CROSS JOIN photos ON photos.id = value"
        statement = f"SELECT 1 FROM {wanted} WHERE status NOT NULL AND fingerprint IS NULL LIMIT 1"
        return bool(self.db.query(statement, ids))

    def link(self, photo_id: int) -> FileLink:
        found = self.db.query("SELECT labelled_size FROM photos WHERE id = ?", photo_id)
        sizes = msgspec.json.decode(found[0][0], type=dict[str, Size]) if found and found[0][0] else None
        return FileLink(self.name(photo_id), self.stored_fingerprint(photo_id), sizes)

    def setting(self, key: str, default: Any = None) -> Any:
        return self.db.get("settings", key, default)

    def refresh(self) -> ProjectChange:
        """Catch up with the file, which another window may have written to."""
        with self.db.transaction(write=False) as sql:
            revision = self.db.get("meta", "revision", 0)
            if revision == self.revision:
                return ProjectChange()
            listing = self.db.get("meta", "listing_revision", 0) > self.revision
            links = self.db.get("meta", "links_revision", 0) > self.revision >= 0
            if links:
                self.root = stored_root(self.db, self.path)
            if listing:
                listed = sql.execute("SELECT id, name, status FROM photos").fetchall()
                names = [os.fsdecode(row[1]) for row in listed]
                self.names = {listed[index][0]: names[index] for index in natural_order(names)}
                self._statuses = {row[0]: database.decode_status(row[2]) for row in listed if row[2]}
                self.videos = videos.frames_by_video(videos.stored(self.db), self.names)
            touched = sql.execute(
                "SELECT id, status FROM photos WHERE revision > 0 AND revision > ?", (self.revision,)
            ).fetchall()
            self._statuses |= {photo_id: database.decode_status(status) for photo_id, status in touched}
            before, self.categories = self.categories, self._stored_categories()
            self.revision = revision
        return ProjectChange(frozenset(row[0] for row in touched), listing, before != self.categories, links)

    # Editing

    def new_id(self) -> int:
        """An id for a new object or proposal."""
        self._last_id = max(self._last_id, self.db.get("meta", "last_object_id", 0)) + 1
        return self._last_id

    def edit(self, text: str, photos: Iterable[Photo]) -> Edit:
        """The edit that gives photos these values, for `apply`. It is false if they have them already."""
        return self._edit_of(text, ((self.photo(photo.id), photo) for photo in photos))

    def edit_each(
        self,
        text: str,
        photo_ids: Iterable[int],
        change: Callable[[Photo], Photo],
        progress: Progress = unwatched,
    ) -> Edit:
        """As `edit`, for the same change to many photos."""
        photos = (each for some in rows.in_slices(list(photo_ids), progress) for each in self.photos(some))
        return self._edit_of(text, ((photo, change(photo)) for photo in photos))

    def mark(self, text: str, photo_ids: Iterable[int], change: Callable[[Photo], Photo]) -> Edit:
        """A much quicker `edit_each` for `complete`, `excluded`, `held_out` and `note`; it sees no objects."""
        if any(map(self._unlisted, ids := list(photo_ids))):
            return self.edit_each(text, ids, change)
        pairs = ((photo, change(photo)) for photo in self.bare_photos(ids))
        return Edit(text, tuple(pair for pair in pairs if pair[0] != pair[1]), marks_only=True)

    def apply(self, edit: Edit, progress: Progress = unwatched) -> ProjectChange:
        """Write an edit to disk, whole. Nothing is changed if `progress` raises, or on a `StoreError`."""
        self.write(edit, progress)
        return self.refresh()

    def write(self, edit: Edit, progress: Progress = unwatched) -> None:
        """`apply` without its `refresh`: `names`, `categories` and the statuses stay as they are for other threads."""
        relinks = bool(edit.links or edit.root)
        listing = relinks or any(before is None or after is None for before, after in edit.photos)
        first = not (self.on_disk or self._is_copy or self.path.exists())
        if not first:
            self.save()
        saving = self._first_edit(edit.root[1] if edit.root else self.root) if first else nullcontext()
        with saving, self.writing(listing) as (sql, revision):
            self._check_categories(edit)
            rows.write(sql, edit, self.revision, revision, progress)
            changes.record(self.db, sql, edit, self.categories, self.author)
            take_fingerprints(self.db, sql, self.root, edit)
            rows.write_meta(self.db, edit)
            if edit.root:
                self.db.put("meta", **root_entries(edit.root[1], self.path))
            if relinks:
                self.db.put("meta", links_revision=revision)
        if edit.links:
            missing, replaced, misfits = relinked_problems(self.root, edit)
            self.missing = self.missing.difference(edit.links) | missing
            self.replaced = self.replaced.difference(edit.links) | replaced
            self.misfits = self.misfits.difference(edit.links) | misfits

    def set_setting(self, key: str, value: object) -> None:
        """Keep a JSON value in the project. Settings are not undone."""
        self.save()
        with self.db.transaction():
            self.db.put("settings", **{key: value})

    def save(self) -> None:
        """Make sure that the project has its file."""
        if self.on_disk or self._is_copy:
            return
        try:
            self.move_to(self.path)
        except FileExistsError:
            if not self.join_file():
                raise EditConflict("Another window has just started this project") from None

    def join_file(self) -> bool:
        """Carry on in the file that another window has made meanwhile. True if it lists the same photos."""
        ours, theirs = self.db, Project.open(self.path)
        self.db = theirs.db
        ours.close()
        same = theirs.names == self.names and theirs.revision > 0
        self.revision = 0 if same else -1  # so that all that the other window wrote counts as unseen
        return same

    def move_to(self, path: Path, overwrite: bool = False) -> None:
        """Carry on in a new file at `path`, with copies of the tracks and models. The old ones are left as they are."""
        copy = self.db.in_memory() if self.on_disk or path.absolute() != self.path else self.db
        try:
            with copy.transaction():
                copy.put("meta", **root_entries(self.root, path.absolute()))
            copy.save_as(path, overwrite)
        finally:
            if copy is not self.db:
                copy.close()
        copy_companions(self.path, path)
        old, self.db, self.path = self.db, Database(path), path.absolute()
        old.close()

    def set_root(self, root: Path) -> ProjectChange:
        """Look for the photos in another folder. `Edit.root` does that as a step that can be undone."""
        with self.writing(listing=True):
            self.db.put("meta", **root_entries(root.absolute(), self.path))
        self.root = root.absolute()
        return self.refresh()

    @contextmanager
    def writing(self, listing: bool) -> Iterator[tuple[sqlite3.Connection, int]]:
        """A transaction and its revision number. `listing` says that it adds, removes or renames photos."""
        with self.db.transaction() as sql:
            revision = self.db.get("meta", "revision", 0) + 1
            before = set(sql.execute("SELECT id FROM photos")) if listing else set()
            yield sql, revision
            if removed := before and before.difference(sql.execute("SELECT id FROM photos")):
                self.db.put("meta", last_removed_id=max(self.last_removed_id, *max(removed)))
            self.db.put("meta", revision=revision, **({"listing_revision": revision} if listing else {}))

    def _unlisted(self, photo_id: int) -> str | None:
        """The name of the frame that `frame_id` gave this id to, while that frame is not listed."""
        if photo_id in self.names or not (frame := self._frame_ids.frame(photo_id)):
            return None
        return (
            frame_name(*frame) if frame[0] in self.videos and frame[1] not in self.videos[frame[0]] else None
        )

    def _edit_of(self, text: str, pairs: Iterable[tuple[Photo, Photo]]) -> Edit:
        """Only the photos that change; learning a photo's size is no change."""
        changed = ((a, b) for a, b in pairs if replace(a, width=b.width, height=b.height) != b)
        return Edit(text, tuple((None if self._unlisted(a.id) else a, b) for a, b in changed))

    def _stored_categories(self) -> Categories:
        return self.db.get("meta", "categories", (), Categories)

    def _check_categories(self, edit: Edit) -> None:
        """Keypoints are stored by position, so an edit must have been made for the stored skeletons."""
        before, after = edit.categories or (self.categories, self.categories)
        if not (self._stored_categories() == self.categories == before):
            raise EditConflict("Another window changed the categories")
        names = {category.id: category.skeleton.names for category in after}
        if altered := {each.id for each in before if names.get(each.id) != each.skeleton.names}:
            covered = set(edit.photo_ids)
            others = [each for (each,) in self.db.query("SELECT photo FROM labels") if each not in covered]
            for photo in self.photos(others):
                if any(each.category_id in altered for each in photo.instances + photo.proposals):
                    raise EditConflict(f"Another window labelled {photo.name}")

    @contextmanager
    def _first_edit(self, root: Path) -> Iterator[None]:
        """Make a first edit in a copy, so that the file appears only with an edit that has gone through."""
        untouched, old_root, self.db = self.db, self.root, self.db.in_memory()
        try:
            yield
            self.root = root
            self.move_to(self.path)
        except BaseException as error:
            trial, self.db, self.root = self.db, untouched, old_root
            trial.close()
            if isinstance(error, FileExistsError):
                raise EditConflict("Another window has just started this project") from None
            raise
        untouched.close()
