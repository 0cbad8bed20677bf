"""The models that were trained for a project, in a folder beside its file."""

from pathlib import Path


class Shelf:
    def __init__(self, project_file: Path) -> None:
        self.folder = project_file.parent / f"{project_file.stem}.models"

    def models(self) -> list[Path]:
        """The model files, newest first."""
        files = self.folder.glob("[!.]*.npz")
        return sorted(files, key=lambda path: path.stat().st_mtime, reverse=True)
