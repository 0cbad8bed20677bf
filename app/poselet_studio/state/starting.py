"""Whether to ask what a project is to label."""

from contextlib import suppress

from poselet_studio.state.paths import is_installed
from poselets.project import Project, StoreError, is_empty, share_of

CHOSEN = "default_category_chosen"  # a project's setting


def needs_category(project: Project) -> bool:
    """Whether the user has yet to say what to label. In a share, whoever made it has decided."""
    with suppress(StoreError):  # damage is reported elsewhere
        decided = project.setting(CHOSEN) or is_installed(project.root) or share_of(project)
        return not decided and is_empty(project)
    return False
