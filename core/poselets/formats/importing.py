"""Reading labels in any format for import into a project."""

from contextlib import closing
from pathlib import Path

from msgspec.structs import replace

from poselets.errors import PoseletsError
from poselets.formats import project as project_format
from poselets.formats import read_dataset, recognise
from poselets.labels import Dataset
from poselets.labels.edits import Edit
from poselets.labels.merging import Choice, Merge
from poselets.labels.project import Project
from poselets.labels.recognising import Incoming, match_photos
from poselets.progress import Progress, unwatched


def read_incoming(path: Path, into: Project, progress: Progress = unwatched) -> Incoming:
    if file := project_format.find(path):
        if file.resolve() == into.path.resolve():
            raise PoseletsError(f"{file} is the project that is open")
        with closing(Project.open(file, in_memory=True)) as other:
            whole = Dataset(other.root, other.categories, tuple(other.photos(progress=progress)), other.extra)
            return Incoming(other.title, whole, other.stored_fingerprints(), is_project=True)
    known = Dataset(into.root, into.categories, tuple(into.bare_photos()))
    try:
        dataset = read_dataset(path, None, progress, into=known)
    except PoseletsError as first:
        try:  # some formats cannot be read without their photos, which may be the project's
            dataset = read_dataset(path, into.root, progress, into=known)
        except PoseletsError:
            raise first from None
        labelled = tuple(each for each in dataset.photos if each.instances)  # the others may be no part of it
        dataset = replace(dataset, photos=labelled)
    found = recognise(path)
    return Incoming(path.name, dataset, has_occlusion=not (found and found.key == "dlc"))


def importing(
    project: Project, path: Path, choice: Choice = Choice.MINE, progress: Progress = unwatched
) -> Edit:
    """The edit that imports a data set or another project, with every disagreement settled the same way."""
    incoming = read_incoming(path, project, progress)
    merge = Merge(project, incoming, match_photos(project, incoming, progress), progress=progress)
    return merge.edit({each.mine.id: choice for each in merge.disagreements}, progress)
