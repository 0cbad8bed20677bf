"""Shares: some of a project's photos as a project of their own, for someone else to label and send back."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from random import Random

from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets._utils.files import atomic_write_folder
from poselets._utils.paths import as_text, frame_name, split_name
from poselets._utils.progress import Progress, tracked, unwatched
from poselets.formats.common.export_output import safe_name, unique_names
from poselets.labels import Dataset
from poselets.project import changes
from poselets.project.copies import Share, share_of
from poselets.project.database import SUFFIX
from poselets.project.store import Project


def divide(photo_ids: Sequence[int], people: int, overlap: int = 0) -> list[list[int]]:
    """Each person's photos: `overlap` random ones that everyone gets, and an equal run of the rest."""
    common = Random(0).sample(photo_ids, min(overlap, len(photo_ids)))
    shared = set(common)
    rest = [each for each in photo_ids if each not in shared]
    return [common + rest[len(rest) * i // people : len(rest) * (i + 1) // people] for i in range(people)]


def share_folder(project: Project, parent: Path, labeller: str) -> Path:
    """Where a share goes by default."""
    return parent / safe_name(f"{project.title}-{labeller}".replace("/", "-").replace("\\", "-"))


def check_share_folder(project: Project, folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise PoseletsError(f"{folder} exists, and may hold someone's work; choose another place")
    if project.follows_folder and folder.resolve().is_relative_to(project.root.resolve()):
        raise PoseletsError(f"{folder} is inside the project's photo folder; choose a place outside it")


def write_share(
    project: Project,
    photo_ids: Sequence[int],
    folder: Path,
    labeller: str = "",
    progress: Progress = unwatched,
) -> Path:
    """Make a folder with copies of the photos, or of their videos, and their project. Returns the project file."""
    check_share_folder(project, folder)
    project.save()  # so that it keeps the identity by which its shares are known
    photos = project.photos(photo_ids)
    files = list(dict.fromkeys(split_name(each.name)[0] for each in photos))
    copies = dict(zip(files, unique_names((safe_name(as_text(each)) for each in files), str), strict=True))
    earlier = own.renamed if (own := share_of(project)) else {}
    originals = {copy: earlier.get(file, as_text(file)) for file, copy in copies.items()}
    share = Share(labeller, {copy: original for copy, original in originals.items() if copy != original})

    def renamed(name: str) -> str:
        file, frame = split_name(name)
        return copies[file] if frame is None else frame_name(copies[file], frame)

    folder.parent.mkdir(parents=True, exist_ok=True)
    name = folder.name.lstrip(".") + SUFFIX
    with atomic_write_folder(folder) as partial:
        for parent in {each.rpartition("/")[0] for each in copies.values()}:
            (partial / parent).mkdir(parents=True, exist_ok=True)
        for file in tracked(files, progress):
            if not (project.root / file).is_file():
                raise PoseletsError(f"{file} is missing; locate it, or leave it out of the share")
            shutil.copyfile(project.root / file, partial / copies[file])
        listed = tuple(replace(each, name=renamed(each.name)) for each in photos)
        dataset = Dataset(partial, project.categories, listed, project.extra)
        with closing(Project.new(dataset, partial / name)) as made:
            with made.db.transaction() as sql:
                inherited = {key: project.db.get("meta", key) for key in ("identity", "last_object_id")}
                made.db.put("meta", share=share, **inherited)
                changes.copy_logs(project.db, sql, photo_ids)
                sql.executemany(
                    "UPDATE photos SET fingerprint = ?2 WHERE id = ?1", project.stored_fingerprints().items()
                )
            made.save()
    return folder / name
