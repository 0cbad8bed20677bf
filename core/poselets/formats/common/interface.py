"""What the module of a format provides."""

from pathlib import Path
from typing import Protocol, runtime_checkable

from msgspec import Struct

from poselets._utils.progress import Progress, unwatched
from poselets.formats.common.export_output import ExportOutput
from poselets.formats.common.folders import Folder
from poselets.labels import Dataset, Photo


class ReadOptions(Struct, frozen=True):
    images: Path | None = None  # the photo folder, if the user gave one
    progress: Progress = unwatched
    into: Dataset | None = None  # the data set that results refer to
    video: Path | None = None  # the video that tracks are of, if the user gave one


class Reader(Protocol):
    def claims(self, path: Path, head: bytes) -> Path | None:
        """The path to `read`, if the file that starts with `head` is in this format."""

    def find(self, folder: Folder) -> list[Path]:
        """The path to `read` for each data set of this format that a folder is or holds."""

    def read(self, path: Path, options: ReadOptions) -> Dataset: ...


class Writer(Protocol):
    PHOTO_FOLDER: str  # within an exported folder; empty, or ending in a slash

    def write(self, dataset: Dataset, output: ExportOutput) -> None: ...


@runtime_checkable
class PhotoLayout(Protocol):
    """A writer whose format cannot take photos under their own names."""

    def place(self, photo: Photo, split: bool) -> str:
        """The photo's path from `PHOTO_FOLDER`."""
