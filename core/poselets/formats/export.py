"""Which photos go out, and writing them."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from poselets.errors import PoseletsError
from poselets.formats import coco, project, read_dataset
from poselets.labels import Dataset
from poselets.labels.project import DEFAULT_NAME, Project


class Exported(NamedTuple):
    photos: int
    objects: int
    unfinished: int  # photos that went out although they are not complete
    left_out: int

    def __str__(self) -> str:
        parts = [f"photos: {self.photos:,}", f"objects: {self.objects:,}"]
        parts += [f"unfinished photos included: {self.unfinished:,}"] if self.unfinished else []
        parts += [f"unfinished photos left out: {self.left_out:,}"] if self.left_out else []
        return ", ".join(parts)


def export_coco(dataset: Dataset, path: Path, complete_only: bool = False) -> Exported:
    """An unfinished photo without labels is left out: other tools would take it to hold no objects."""
    declared = frozenset(each.id for each in dataset.categories)
    photos = tuple(
        photo
        for photo in dataset.photos
        if photo.complete >= declared or (photo.instances and not complete_only)
    )
    coco.write(replace(dataset, photos=photos), path)
    unfinished = sum(not photo.complete >= declared for photo in photos)
    return Exported(
        len(photos), _objects(replace(dataset, photos=photos)), unfinished, len(dataset.photos) - len(photos)
    )


def convert(
    source: Path,
    target: Path,
    to: str,
    *,
    images: Path | None = None,
    force: bool = False,
    complete_only: bool = False,
    unfinished: bool = False,
) -> Exported:
    """Write any data set as "coco" or as a "project". With `unfinished`, no photo counts as complete."""
    if target.is_dir():
        if to != "project":
            raise PoseletsError(f"{target} is a folder; name the file to write")
        target = target / DEFAULT_NAME
    dataset, source_project = read_dataset(source, images), project.find(source)
    if target.exists():
        if target.samefile(source_project or coco.find(source) or source):
            raise PoseletsError(f"{target} is the source itself; name another file")
        if not force:
            raise PoseletsError(f"{target} exists; add --force to replace it")
        project.back_up_if_project(target)
    if unfinished:
        dataset = replace(
            dataset, photos=tuple(replace(each, complete=frozenset()) for each in dataset.photos)
        )
    if to == "coco":
        return export_coco(dataset, target, complete_only)
    if source_project and not (images or unfinished):  # a whole copy, with what a data set leaves out
        with closing(Project.open(source_project, in_memory=True)) as copy:
            project.save_over(copy, target)
    else:
        project.write(dataset, target)
    return Exported(len(dataset.photos), _objects(dataset), 0, 0)


def _objects(dataset: Dataset) -> int:
    return sum(len(photo.instances) for photo in dataset.photos)
