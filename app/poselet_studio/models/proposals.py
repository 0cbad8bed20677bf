"""Adding a model's proposals to a project that may lack its category."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from poselet_studio.jobs import Job
from poselet_studio.session import Session
from poselets.detection.categories import Finder, found_category
from poselets.labels import Category, Photo
from poselets.labels.edits import Edit
from poselets.labels.project import Project


def category_for(project: Project, finder: Finder) -> Category:
    """The project's category that a model finds, or else a new one."""
    known = project.categories
    new_id = max((each.id for each in known), default=0) + 1
    return found_category(finder, known) or Category(new_id, finder.category, finder.skeleton)


def add_proposals(
    session: Session, text: str, category: Category, photo_ids: Sequence[int], add: Callable[[Photo], Photo]
) -> bool:
    """`Session.edit_each`, which adds a new category in the same undo step."""
    project, known = session.project, session.project.categories

    def make(job: Job) -> Edit:
        edit = project.edit_each(text, photo_ids, add, job.report)
        return (
            replace(edit, categories=(known, (*known, category))) if edit and category not in known else edit
        )

    return session.apply_made(text, len(photo_ids), make)
