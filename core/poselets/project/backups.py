"""Rotating copies of a project, in a hidden folder beside it."""

import re
import shutil
from contextlib import closing, suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from poselets.labels import Photo
from poselets.labels.edits import Edit
from poselets.project import changes, database
from poselets.project.database import SUFFIX, TIME_FORMAT, DamagedProject, Database, StoreError
from poselets.project.store import Project

Value = TypeVar("Value")

RECENT = 10  # the latest copies are all kept
DAYS = 7  # and before them, the last one of this many days


class Backup(NamedTuple):
    time: datetime
    revision: int
    path: Path
    before_migration: bool = False  # such a copy is kept for good


def list_backups(project_file: Path) -> list[Backup]:
    """Newest first."""
    backups = []
    for path in database.backup_folder(project_file).glob(f"*{SUFFIX}"):
        if parts := re.fullmatch(r"(.+)-r(\d+)(-format\d+)?", path.stem):
            with suppress(ValueError):
                time = datetime.strptime(parts[1], TIME_FORMAT).replace(tzinfo=UTC)
                backups.append(Backup(time, int(parts[2]), path, bool(parts[3])))
    return sorted(backups, reverse=True)


def latest_sound_backup(project_file: Path) -> Backup | None:
    for backup in list_backups(project_file):
        with suppress(StoreError), closing(Database(backup.path)) as db:
            db.check()
            return backup
    return None


def back_up(project_file: Path, now: datetime | None = None, thin_out: bool = True) -> None:
    """Copy a project if it has changed since its last copy, and thin out the old ones. Raises `DamagedProject`."""
    with closing(Database(project_file)) as db:
        db.check()
        latest = latest_sound_backup(project_file)
        if latest and latest.revision == db.get("meta", "revision", 0):
            with closing(Database(latest.path)) as copy:
                if _same_project(copy, db):
                    return
        db.back_up(now)
    if not thin_out:
        return
    older = [each for each in list_backups(project_file) if not each.before_migration][RECENT:]
    daily = sorted({backup.time.date(): backup for backup in reversed(older)}.values())[-DAYS:]
    for backup in set(older) - set(daily):
        backup.path.unlink(missing_ok=True)


def restore_edit(project: Project, backup: Backup) -> Edit:
    """The edit that takes a project's labels back to a backup. Photos added since then stay, unlabelled."""
    try:
        old = Project.open(backup.path, in_memory=True)
    except DamagedProject:
        raise StoreError("That backup is damaged; choose an earlier one") from None
    with closing(old):
        by_name = {name: each for each, name in project.names.items()}
        ids = {i: i if i in project.names else by_name.get(name, i) for i, name in old.names.items()}
        ids = ids if len(set(ids.values())) == len(ids) else {each: each for each in old.names}
        if not _same_project(old.db, project.db):  # one that had this file name before, and other ids
            spare = count(project.last_photo_id + 1)
            ids = {i: by_name.pop(name) if name in by_name else next(spare) for i, name in old.names.items()}
        wanted = {ids[photo.id]: replace(photo, id=ids[photo.id]) for photo in old.photos()}
        extra, source = _change(project.extra, old.extra), _change(project.source_record, old.source_record)
        categories = _change(project.categories, old.categories)
        # The logs go back too, so that merging a copy brings its later work again instead of deleting it.
        now, then = (
            changes.stored_logs(each.db) if old.identity == project.identity else {}
            for each in (project, old)
        )
        logs = {i: both for i in now | then if (both := _change(now.get(i, ""), then.get(i, "")))}
    pairs: list[tuple[Photo | None, Photo | None]] = []
    for photo in project.photos():
        earlier = wanted.pop(photo.id, Photo(photo.id, photo.name))
        sized = earlier if earlier.instances and earlier.width else photo  # they may have been refitted
        earlier = replace(earlier, name=photo.name, width=sized.width, height=sized.height)
        if earlier != photo or (categories and (photo.instances or photo.proposals or photo.rejected)):
            pairs.append((photo, earlier))
    pairs += [(None, photo) for photo in wanted.values() if photo.instances]
    return Edit("restore backup", tuple(pairs), categories, extra, source, logs=logs)


def recover(project_file: Path, backup: Backup) -> Path:
    """Put a sound backup in place of a damaged project. Returns where the damaged file is kept."""
    with closing(Database(backup.path)) as db:
        db.check()
        aside = keep_damaged(project_file)
        db.save_as(project_file, overwrite=True)
    return aside


def keep_damaged(project_file: Path) -> Path:
    """Copy a damaged project, with any journal, to a new name beside it. Returns that name."""
    aside = project_file.with_name(f"{project_file.name}.damaged-{datetime.now(UTC):{TIME_FORMAT}}")
    shutil.copyfile(project_file, aside)
    for journal, copy in zip(
        database.journal_files(project_file), database.journal_files(aside), strict=True
    ):
        with suppress(FileNotFoundError):
            shutil.copyfile(journal, copy)
    return aside


def _same_project(a: Database, b: Database) -> bool:
    return a.get("meta", "identity") == b.get("meta", "identity")


def _change(before: Value, after: Value) -> tuple[Value, Value] | None:
    return None if before == after else (before, after)
