"""Reading labels in any format for import into a project."""

from contextlib import closing
from pathlib import Path

from poselets._utils.errors import PoseletsError
from poselets._utils.progress import Progress, unwatched
from poselets.formats.locating import gc_paused, locate_one
from poselets.formats.reading import open_copy
from poselets.formats.source.finding import find_source
from poselets.formats.source.record import match_source_photos
from poselets.formats.source.update import find_update
from poselets.labels.edits import Edit
from poselets.project.copies import CopyMerge
from poselets.project.merging import Choice, Merge, MergeOptions
from poselets.project.photo_matching import IncomingLabels, match_photos
from poselets.project.store import Project


def plan_import(
    project: Project, path: Path, lowest_score: float = -float("inf"), progress: Progress = unwatched
) -> Merge:
    """What importing a data set or another project would do. `lowest_score` limits a model's predictions.

    If `path` is the project's own source and that has changed, only its changes are imported. The same goes for
    a copy or a share of the project, for which this is a `CopyMerge`.
    """
    found, source = locate_one(path), find_source(project)
    is_open = found.path.resolve() == project.path.resolve()
    if source and (path.is_dir() if is_open else found.path.resolve() == source.path.resolve()):
        if (update := find_update(project, progress)) and not update.is_empty:
            return update
        found = source
    elif is_open:
        raise PoseletsError(f"{found.path} is the project that is open")
    if found.format.key == "project":
        with closing(open_copy(path, progress)) as other:
            if other.identity == project.identity:
                with gc_paused():
                    return CopyMerge(project, other, progress)
            incoming = IncomingLabels.of(other, progress)
        holds, options = found.format.holds, MergeOptions()
    else:
        incoming = IncomingLabels(path.name, found.read_for(project, progress))
        holds, options = found.capabilities(incoming.dataset), MergeOptions(lowest_score=lowest_score)
    match = match_source_photos if found is source else match_photos
    return Merge(project, incoming, match(project, incoming, progress), holds, options, progress)


def importing(
    project: Project, path: Path, choice: Choice = Choice.MINE, progress: Progress = unwatched
) -> Edit:
    """The edit that imports a data set or another project, with every disagreement settled the same way."""
    merge = plan_import(project, path, progress=progress)
    return merge.edit({each.mine.id: choice for each in merge.disagreements}, progress)
