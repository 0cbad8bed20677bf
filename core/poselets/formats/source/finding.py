"""Finding a project's source, and a source's project."""

import os
from contextlib import closing, suppress
from pathlib import Path

from poselets._utils.errors import PoseletsError
from poselets.formats.common.interface import ReadOptions
from poselets.formats.locating import Located, locate_sources
from poselets.formats.source.record import decode_record
from poselets.project.database import SUFFIX, Database
from poselets.project.store import DEFAULT_NAME, Project


def find_source(project: Project) -> Located | None:
    """The data set that a project was made from, if it is still there."""
    if not (record := decode_record(project.source_record)):
        return None if project.follows_folder or not project.path.is_file() else _guess_source(project.path)
    places = [project.path.parent / record.path, project.root / record.from_root]
    if suffix := Path(record.path).suffix:  # the two may have been renamed together
        places.insert(1, project.path.with_suffix(suffix))
    for place in (Path(os.path.normpath(each)) for each in places if each.exists()):
        for kind, path in locate_sources(place):
            if path == place and (kind.key == record.format or place.is_file()):
                return Located(kind, path)
    return None


def project_file_of(source: Path) -> Path:
    """Where a data set's project is kept: s.poselets for s.json, unless that is the project of s.xml."""
    usual, own = _usual_file(source), source.with_name(source.name + SUFFIX) if source.name else None
    if source.is_dir() or not own:
        return usual
    if own.is_file():
        return own
    with suppress(PoseletsError), closing(Database(usual)) as db:  # it may be absent or damaged
        if record := decode_record(db.get("meta", "source", "")):
            return usual if Path(record.path).suffix.lower() == source.suffix.lower() else own
        guess = None if db.get("meta", "follows_folder") else _guess_source(usual)
        return usual if guess and guess.path.name == source.name else own
    return usual


def _usual_file(source: Path) -> Path:
    return source / DEFAULT_NAME if source.is_dir() or not source.name else source.with_suffix(SUFFIX)


def _guess_source(file: Path) -> Located | None:
    """For a project without a record: of the data sets that would give it its name, the one most like it."""
    prefix = f"{file.stem}."
    places = [file.with_name(name) for name in os.listdir(file.parent) if name.startswith(prefix)]  # noqa: PTH208
    places = [each for each in places if each.is_file() and each.suffix != SUFFIX]
    places += [file.parent] if file.name == DEFAULT_NAME else []
    found = {
        path: Located(kind, path)
        for place in sorted(places, key=os.path.getmtime)  # the older wins a tie
        for kind, path in locate_sources(place)
        if _usual_file(path) == file or path.name == file.stem
    }
    if len(found) < 2:
        return next(iter(found.values()), None)
    with closing(Project.open(file, in_memory=True)) as project:
        objects = {each for photo in project.photos() for each in photo.instances}
        boxes, described = {each.box for each in objects}, (project.categories, project.extra)

    def likeness(source: Located) -> int:
        with suppress(PoseletsError):
            dataset = source.read(ReadOptions())
            theirs = (each for photo in dataset.photos for each in photo.instances)
            alike = sum((each in objects) + (each.box in boxes) for each in theirs)
            return alike + ((dataset.categories, dataset.extra) == described)
        return 0

    return max(found.values(), key=likeness)
