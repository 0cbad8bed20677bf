"""Where a writer puts its files, and the names that are safe there."""

import io
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from poselets._utils.errors import UnreadablePhoto
from poselets._utils.progress import Progress, tracked
from poselets.formats.common.folders import stem
from poselets.formats.common.manifest import Manifest
from poselets.labels import Dataset, Photo
from poselets.media.images import read_image
from poselets.media.sources import ImageSource

_UNSAFE = re.compile(r'[\0-\x1f<>:"|?*]' if os.name == "nt" else r"[\0\n\r]")


class ExportOutput:
    """A file or folder that is being written under a hidden name, to become `target`."""

    def __init__(self, path: Path, target: Path, is_folder: bool, split: bool, progress: Progress) -> None:
        self.path, self.target, self.is_folder, self.progress = path, target, is_folder, progress
        self.split = split  # held-out photos go apart from the rest
        self.manifest = Manifest()
        self.beside = False  # a single file with no place for its manifest asks for it to be put beside it
        self.files: list[str] = []
        self._folders: set[str] = set()

    def file(self, name: str) -> Path:
        """Where to write a file of the folder; or the one file, if this is no folder."""
        if not self.is_folder:
            return self.path
        if (parent := name.rpartition("/")[0]) not in self._folders:
            (self.path / parent).mkdir(parents=True, exist_ok=True)
            self._folders.add(parent)
        self.files.append(name)
        return self.path / name

    def put(self, name: str, content: str | bytes) -> None:
        self.file(name).write_bytes(content.encode() if isinstance(content, str) else content)

    def put_photo(self, name: str, source: Path, orientation: int) -> None:
        """Always a copy: tools such as Ultralytics save over photos, which must not reach the originals."""
        file = self.file(name)
        with suppress(UnreadablePhoto):  # a damaged photo is copied as it is
            if orientation != 1:
                _save_upright(source, file)
                return
        shutil.copyfile(source, file)

    def put_again(self, name: str, earlier: str) -> None:
        """A second name for a file of this folder, which takes no space where the file system allows."""
        file = self.file(name)
        try:
            file.hardlink_to(self.path / earlier)
        except OSError:
            shutil.copyfile(self.path / earlier, file)

    def each(self, dataset: Dataset) -> Iterator[Photo]:
        return tracked(dataset.photos, self.progress)

    def parts(self, dataset: Dataset) -> dict[str, tuple[Photo, ...]]:
        """The photos of "train" and, if the set is split, of "val"."""
        if not self.split:
            return {"train": dataset.photos}
        val = tuple(each for each in dataset.photos if each.held_out)
        return {"train": tuple(each for each in dataset.photos if not each.held_out), "val": val}


def as_png(frame: ImageSource) -> bytes:
    Image.fromarray(frame.read()).save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue()


def _save_upright(source: Path, file: Path) -> None:
    """Many tools ignore the EXIF orientation. Only a JPEG loses anything, and too little to see."""
    upright, kind, profile = Image.fromarray(read_image(source)), "TIFF", None
    with suppress(Image.UnidentifiedImageError), source.open("rb") as stream:  # Pillow refuses some TIFFs
        image = Image.open(stream)
        kind, profile = "JPEG" if image.format == "MPO" else str(image.format), image.info.get("icc_profile")
        if image.mode != "RGB":  # keeps grey levels of 16 bits, palettes and transparency
            upright = ImageOps.exif_transpose(image)
    options: dict[str, Any] = {"JPEG": {"quality": 98, "subsampling": 0}, "WEBP": {"lossless": True}}
    upright.save(file, kind, icc_profile=profile, **options.get(kind, {}))


def safe_name(name: str) -> str:
    """A relative path that stays inside its folder and is not hidden."""
    parts = re.sub(r"^[A-Za-z]:(?=/)", "", name.replace("\\", "/")).split("/")
    parts = [_UNSAFE.sub("_", part).lstrip(".") for part in parts]
    return "/".join(part for part in parts if part.strip(". ")) or "photo"


def unique_names(names: Iterable[str], key: Callable[[str], str] = stem) -> list[str]:
    """The names, with -2, -3... before the suffix of those whose `key` is taken in any letter case."""
    names = list(names)
    wanted, taken, result = {key(name).casefold() for name in names}, set(), []
    numbers: dict[str, Iterator[int]] = {}
    for name in names:
        if (first := key(name).casefold()) in taken:
            start, suffix = stem(name), name[len(stem(name)) :]
            others = (f"{start}-{number}{suffix}" for number in numbers.setdefault(first, count(2)))
            name = next(each for each in others if key(each).casefold() not in wanted)
            wanted.add(key(name).casefold())
        taken.add(key(name).casefold())
        result.append(name)
    return result
