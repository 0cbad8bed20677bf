"""What the store knows of a project's photo files: their folder, and whether they are the labelled ones."""

import os
import sqlite3
from pathlib import Path

from poselets._utils.paths import holds_any, relative_name
from poselets.labels.edits import Edit
from poselets.labels.sizes import file_size_mismatch
from poselets.media.fingerprints import FileStamp
from poselets.media.sources import source_at
from poselets.project import database, rows
from poselets.project.database import Database

# An edit waits for the fingerprints of this many files or bytes. The folder scan that follows it takes the rest.
_MOST_FILES, _MOST_BYTES = 20, 20_000_000


def root_entries(root: Path, project_file: Path) -> dict[str, str]:
    """The photo folder as seen from the project, and in full in case the project moves without it."""
    return {"root": relative_name(root, project_file.parent), "absolute_root": root.as_posix()}


def stored_root(db: Database, project_file: Path) -> Path:
    """The one of the `root_entries` that holds the photos."""
    if project_file.parent.match(database.backup_folder(Path("*")).name):  # a backup has its project's photos
        project_file = project_file.parent
    beside = Path(os.path.normpath(project_file.parent / db.get("meta", "root", ".")))
    if beside == project_file.parent:  # a copy of the folder must never turn to the original's photos
        return beside
    sample = [os.fsdecode(name) for (name,) in db.query("SELECT name FROM photos LIMIT 20")]
    places = beside, Path(db.get("meta", "absolute_root", "."))
    return next((place for place in places if holds_any(place, sample)), beside)


def stored_fingerprint(db: Database, photo_id: int) -> str | None:
    found = db.query("SELECT fingerprint FROM photos WHERE id = ? AND status NOT NULL", photo_id)
    return found[0][0] if found else None


def take_fingerprints(db: Database, sql: sqlite3.Connection, root: Path, edit: Edit) -> None:
    """Fingerprint the first few photos that an edit has labelled, if they have the size of their labels."""
    bytes_read = 0
    for photo_id in edit.photo_ids[:_MOST_FILES]:
        if bytes_read < _MOST_BYTES and not stored_fingerprint(db, photo_id):
            for photo in rows.read(db, [photo_id], all_there=False):
                stamp = FileStamp.of((source := source_at(root, photo.name)).file)
                is_quick = stamp and (stamp.size < _MOST_BYTES or not photo.video)
                if stamp and is_quick and not file_size_mismatch(photo, source):
                    bytes_read += stamp.size
                    sql.execute(
                        "UPDATE photos SET fingerprint = ?, stamp = ? WHERE id = ?",
                        (source.fingerprint(), str(stamp), photo_id),
                    )


def relinked_problems(root: Path, edit: Edit) -> tuple[set[int], set[int], set[int]]:
    """Which of the photos that an edit has relinked are missing, replaced, and of another size."""
    missing, replaced, misfits = set[int](), set[int](), set[int]()
    for _, photo in edit.photos:
        if photo and photo.id in edit.links:
            name, known, _ = edit.links[photo.id][1]
            if not holds_any(root, [name]):
                missing.add(photo.id)
            elif known and not source_at(root, name).holds(known):
                replaced.add(photo.id)
            elif file_size_mismatch(photo, source_at(root, name)):
                misfits.add(photo.id)
    return missing, replaced, misfits
