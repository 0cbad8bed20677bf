"""Reading a project's record of who changed what, and when."""

import csv
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from poselets._utils.cells import escaped
from poselets._utils.files import atomic_write
from poselets._utils.progress import Progress, unwatched
from poselets.labels.edits import Change
from poselets.project.changes import decode_log, maker, stored_changes, stored_logs
from poselets.project.digests import OBJECT_FIELDS, PartSplitter
from poselets.project.rows import in_slices
from poselets.project.store import Project

_NOUNS = {"instances": "object", "proposals": "proposal", "rejected": "rejected proposal"}


class LogEntry(NamedTuple):
    """A change to one object or mark of a photo."""

    change: Change
    photo_id: int
    subject: str  # "object", "proposal", "rejected proposal", or a field of `Photo` such as "complete"
    object_id: int | None  # None for a mark, and for an object that is gone
    action: str  # "added", "changed", "removed" or "merged"
    is_current: bool  # it gave the part the value that it has


def log_entries(
    project: Project, photo_ids: Iterable[int], progress: Progress = unwatched
) -> Iterator[LogEntry]:
    """Photo by photo, oldest first."""
    splitter = PartSplitter(project.categories)
    for some in in_slices(list(photo_ids), progress):
        logs = {key: decode_log(text) for key, text in stored_logs(project.db, some).items()}
        ids = {
            each.change for log in logs.values() for versions in log.versions.values() for each in versions
        }
        changes = stored_changes(project.db, ids)
        for photo in project.photos(logs):
            parts, entries = splitter.of(photo, logs[photo.id].keys), []
            for key, versions in logs[photo.id].versions.items():
                part, current = parts.get(key), maker(versions)
                is_object = part.field in OBJECT_FIELDS if part else not key.split()[0].isidentifier()
                subject = _NOUNS[part.field if part else "instances"] if is_object else key.split()[0]
                object_id = part.value.id if part and is_object else None
                for before, each in zip((None, *versions), versions, strict=False):
                    verb = (
                        "removed" if not each.digest else "changed" if before and before.digest else "added"
                    )
                    if change := changes.get(each.change):
                        action, is_current = "merged" if each.settles else verb, each.change == current
                        entries.append(LogEntry(change, photo.id, subject, object_id, action, is_current))
            yield from sorted(entries, key=lambda each: each.change.time)


def write_log(project: Project, path: Path, progress: Progress = unwatched) -> None:
    """Every change as a row of a CSV file, with its author's name."""
    with (
        atomic_write(path) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        writer = csv.writer(file)
        writer.writerow(["photo", "subject", "object_id", "action", "author", "time"])
        for change, photo_id, subject, object_id, action, _ in log_entries(project, project.names, progress):
            name, author = map(escaped, (project.names[photo_id], change.author))
            time = datetime.fromtimestamp(change.time, UTC).isoformat()
            writer.writerow([name, subject, object_id, action, author, time])
