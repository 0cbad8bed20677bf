"""Whether a project has begun, or its default category may still give way to another."""

from poselets.labels import Photo
from poselets.labels.presets import default_category
from poselets.project.store import Project


def is_unlabelled(project: Project) -> bool:
    """Whether it has only the default category, with no object, proposal or correction."""
    return project.categories == (default_category(),) and not any(
        each.objects or each.proposals or each.corrections for each in map(project.status, project.names)
    )


def marked_photos(project: Project) -> list[Photo]:
    """Those that are complete, or have rejected proposals."""
    ids = {each for each in project.names if project.status(each).complete}
    with_rows = project.db.query("SELECT photo FROM labels")  # a status does not count rejected proposals
    ids.update(each for (each,) in with_rows)
    return [each for each in project.photos(ids & project.names.keys()) if each.complete or each.rejected]


def is_empty(project: Project) -> bool:
    """Whether it has only the default category, and nothing that refers to it."""
    return is_unlabelled(project) and not (project.progress()[0] or marked_photos(project))
