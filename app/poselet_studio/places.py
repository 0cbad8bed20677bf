"""Where the application may write. The sample is part of the install, which is never written to."""

from pathlib import Path

from poselets.labels.project import Project
from poselets.shipped import SAMPLE_DATA


def is_installed(path: Path) -> bool:
    return path.resolve().is_relative_to(SAMPLE_DATA.resolve())


def export_folder(project: Project) -> Path:
    """Where to suggest writing a project's exports."""
    return Path.home() if is_installed(project.root) else project.path.parent
