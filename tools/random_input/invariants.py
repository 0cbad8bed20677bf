"""What must hold of a project, whatever was done to it."""

import hashlib
from contextlib import closing
from pathlib import Path

import numpy as np

from poselets.project.store import Project
from poselets.tracking import TrackFile, tracks_path

_FIELDS = "instances", "proposals", "rejected", "corrections", "complete", "excluded", "note", "review"


def labels(project: Project) -> dict[str, object]:
    """All that the user has made, by photo and field."""
    found = {f"{photo.name} {name}": getattr(photo, name) for photo in project.photos() for name in _FIELDS}
    return {"categories": project.categories} | {key: value for key, value in found.items() if value}


def tracks(project: Project) -> dict[str, object]:
    """The names, and a digest of the poses, in each track file."""
    found = {}
    for path in tracks_path(project.path, "").parent.glob("[!.]*"):
        with TrackFile(path) as file:
            found[path.name] = file.names, hashlib.sha256(file.read().keypoints.tobytes()).hexdigest()
    return found


def differences(a: dict[str, object], b: dict[str, object]) -> list[str]:
    return sorted(key for key in a.keys() | b.keys() if a.get(key) != b.get(key))


def damage(file: Path) -> list[str]:
    """What is wrong with a project. It raises if a track file cannot be read."""
    with closing(Project.open(file, in_memory=True)) as project:
        tracks(project)
        found = [text for (text,) in project.db.query("PRAGMA integrity_check") if text != "ok"]
        sizes = {each.id: 3 * len(each.skeleton.names) for each in project.categories}
        for photo in project.photos():
            objects = photo.instances + photo.proposals
            if len({each.id for each in objects}) < len(objects):
                found.append(f"{photo.name} has two objects with one id")
            found += [
                f"{photo.name} has {each}"
                for each in objects
                if each.category_id not in sizes
                or len(each.keypoints) not in (0, sizes[each.category_id])
                or not np.isfinite([*each.box, *each.keypoints]).all()
                or min(each.box[2:]) < 0
            ]
    return [f"{file}: {text}" for text in found]
