"""Keeps a project in step with its photo files, so that labels stay with the photo that they were made on."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

from poselets.errors import PoseletsError
from poselets.images import image_size
from poselets.labels.database import encode_name, to_json
from poselets.labels.fit import file_misfit
from poselets.labels.masks import Rle
from poselets.labels.project import Change, Project
from poselets.labels.rows import in_slices, read
from poselets.paths import find_photos, fingerprint, holds_any, photo_name

_FINGERPRINTS_PER_WRITE = 250
_PAUSE = 0.002  # seconds between such writes, in which other threads get the database


class Survey(Struct, frozen=True):
    """How the files differ from what a project lists."""

    added: list[str] = []
    dropped: list[int] = []  # gone, with nothing to keep
    moved: dict[int, str] = {}  # found by content under a new name
    fingerprints: dict[int, str] = {}  # of labelled photos that had none
    missing: frozenset[int] = frozenset()
    replaced: frozenset[int] = frozenset()  # another picture has taken the name
    misfits: frozenset[int] = frozenset()  # not the size at which they were labelled


def survey(project: Project, check: Callable[[], object] = lambda: None, sizes: bool = True) -> Survey:
    """Compare a project with its folder, changing nothing. `check` is called often, and may raise to stop.

    A photo gets its fingerprint once its size is known to be that of its labels. Without `sizes`, none does.
    """
    root, follows = project.root, project.follows_folder
    rows = project.db.query("SELECT id, name, fingerprint, status NOT NULL FROM photos")
    names = {row[0]: os.fsdecode(row[1]) for row in rows}
    labelled = {photo_id: known for photo_id, _, known, has_labels in rows if has_labels}

    def look(name: str) -> str | None:
        check()
        return fingerprint(root / name)

    now = {photo_id: look(names[photo_id]) for photo_id, known in labelled.items() if known or sizes}
    lost = {photo_id: known for photo_id, known in labelled.items() if known and now[photo_id] != known}
    files = find_photos(root) if follows or lost else []
    settled = {names[photo_id] for photo_id in labelled if photo_id not in lost}
    moved = _find_again(lost, (name for name in files if name not in settled), root, look) if lost else {}

    present, taken = set(files), set(moved.values())
    absent = {
        photo_id
        for photo_id, name in names.items()
        if photo_id not in moved and name not in present and not holds_any(root, [name])
    }
    unlabelled = names.keys() - labelled.keys()
    dropped = {each for each in unlabelled if names[each] in taken or (follows and each in absent)}
    listed = set((names | moved).values())
    unverified = [each for each, found in now.items() if found and not labelled[each]]
    misfits = _misfits(project, unverified, check) if sizes else None
    return Survey(
        added=[name for name in files if name not in listed] if follows else [],
        dropped=sorted(dropped),
        moved=moved,
        fingerprints={}
        if misfits is None
        else {each: str(now[each]) for each in unverified if each not in misfits},
        misfits=misfits or frozenset(),
        missing=frozenset(absent - dropped),
        replaced=frozenset(lost.keys() - moved.keys() - absent),
    )


def keep_fingerprints(project: Project, found: Survey) -> None:
    """The slow part of `follow`, which any thread may do in its place."""
    rows = [(str(photo_id), known) for photo_id, known in found.fingerprints.items()]
    for start in range(0, len(rows), _FINGERPRINTS_PER_WRITE):
        with project.db.transaction() as sql:
            sql.execute(  # one statement, since each would have to win the GIL back
                "UPDATE photos SET fingerprint = found.value FROM json_each(?) AS found"
                " WHERE photos.id = CAST(found.key AS INTEGER) AND fingerprint IS NULL",
                (to_json(dict(rows[start : start + _FINGERPRINTS_PER_WRITE])),),
            )
        time.sleep(_PAUSE)


def follow(project: Project, found: Survey) -> Change:
    """Bring a project up to date with a survey. Labels are never changed or removed."""
    project.missing, project.replaced, project.misfits = found.missing, found.replaced, found.misfits
    listing = bool(found.added or found.dropped or found.moved)
    keep_fingerprints(project, found)
    if listing:
        with project.writing(listing) as (sql, _):
            sql.executemany("DELETE FROM photos WHERE id = ? AND status IS NULL", zip(found.dropped))
            renamed = [(encode_name(name), photo_id) for photo_id, name in found.moved.items()]
            sql.executemany("UPDATE photos SET name = ? WHERE id = ?", renamed)
            if found.added:
                listed = {os.fsdecode(name) for (name,) in sql.execute("SELECT name FROM photos")}
                added = [encode_name(name) for name in found.added if name not in listed]
                last = project.last_photo_id
                sql.executemany("INSERT INTO photos (id, name) VALUES (?, ?)", enumerate(added, last + 1))
                project.db.put("meta", last_photo_id=last + len(added))
    return project.refresh()


def add_photos(project: Project, names: list[str]) -> Change:
    """List files of the project's folder as photos."""
    if not project.follows_folder:  # nothing else would remember them
        project.save()
    known = Survey(added=names, missing=project.missing, replaced=project.replaced, misfits=project.misfits)
    return follow(project, known)


def relink(project: Project, photo_id: int, file: Path) -> Change:
    """Declare that a photo's labels belong to this file."""
    name = photo_name(file, project.root)
    size = image_size(file)
    others = [each for each, known in project.names.items() if known == name and each != photo_id]
    if any(project.status(each).objects and each not in project.replaced for each in others):
        raise PoseletsError(f"{name} has labels of its own in this project")
    masks = (each.mask for each in project.photo(photo_id).instances)
    if any(isinstance(mask, Rle) and (mask.width, mask.height) != size for mask in masks):
        raise PoseletsError(f"The masks were painted at another size than that of {name}")
    project.save()
    with project.writing(listing=True) as (sql, revision):
        sql.executemany("DELETE FROM photos WHERE id = ? AND status IS NULL", zip(others))
        sql.execute(
            "UPDATE photos SET name = ?, width = ?, height = ?, fingerprint = ?, revision = ? WHERE id = ?",
            (encode_name(name), *size, fingerprint(file), revision, photo_id),
        )
    project.missing -= {photo_id}
    project.replaced -= {photo_id}
    project.misfits -= {photo_id}
    return project.refresh()


def _misfits(project: Project, photo_ids: list[int], check: Callable[[], object]) -> frozenset[int]:
    found = set()
    for some in in_slices(photo_ids):
        for photo in read(project.db, some, all_there=False):
            check()
            if file_misfit(photo, project.root / photo.name):
                found.add(photo.id)
    return frozenset(found)


def _find_again(
    lost: dict[int, str], candidates: Iterable[str], root: Path, look: Callable[[str], str | None]
) -> dict[int, str]:
    """New names for lost photos, given their fingerprints. Only files of a wanted size are read."""
    sizes = {int(known.split("-")[0]) for known in lost.values()}
    by_content = defaultdict(list)
    for name in candidates:
        if (root / name).is_file() and (root / name).stat().st_size in sizes:
            by_content[look(name)].append(name)
    return {photo_id: by_content[known].pop(0) for photo_id, known in lost.items() if by_content[known]}
