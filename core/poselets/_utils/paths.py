"""Finding, naming and sorting photo files."""

import os
import re
import sys
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})
DRAWN = "Drawn by Poselet Studio"  # the comment that tells our pictures and videos from the user's
_COMMENT_BYTES = 256
VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".mpg", ".mpeg", ".wmv", ".mts", ".h264"}
)
EXPORT_MARK = ".poselet-studio"  # a file in every exported folder


def find_photos(folder: Path) -> list[str]:
    return find_files(folder, PHOTO_SUFFIXES)


def suffix_of(name: str) -> str:
    """In lower case, and several times quicker than pathlib's."""
    return name[name.rfind(".") :].lower()


def is_video(path: Path | str) -> bool:
    return suffix_of(str(path)) in VIDEO_SUFFIXES


def frame_name(video: str, number: int) -> str:
    """The name of the photo that is a video's frame, such as "day1/clip.mp4#120". Frames count from 0."""
    return f"{video}#{number}"


def split_name(name: str) -> tuple[str, int | None]:
    """The file that a photo's name refers to, and the frame's number if that is a video."""
    video, _, number = name.rpartition("#")
    is_frame = video and number.isascii() and number.isdigit() and len(number) < 10 and is_video(video)
    return (video, int(number)) if is_frame else (name, None)


def image_name(name: str) -> str:
    """A photo's name as an image file. A frame is named as by DeepLabCut: "day1/clip/img000120.png"."""
    file, number = split_name(name)
    return name if number is None else f"{file.rpartition('.')[0]}/img{number:06}.png"


def find_media(folder: Path) -> tuple[list[str], list[str]]:
    """The photos and the videos below a folder, but for the videos that we drew."""
    names = find_files(folder, PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    videos = dict.fromkeys(filter(is_video, names))
    photos = [name for name in names if name not in videos]
    return photos, [name for name in videos if not is_our_video(folder / name)]


def is_our_video(path: Path) -> bool:
    """Whether it has the comment `DRAWN`, which is the last thing in an MP4 that we write."""
    with suppress(OSError), long_path(path).open("rb") as file:
        file.seek(-_COMMENT_BYTES, os.SEEK_END)
        return DRAWN.encode() in file.read()
    return False


def find_files(folder: Path, suffixes: Container[str]) -> list[str]:
    """Sorted relative POSIX paths of such files below `folder`, leaving out hidden files, and exports."""
    names, folder = [], long_path(folder)
    for parent, folders, files in os.walk(folder):
        if EXPORT_MARK in files and Path(parent) != folder:
            folders.clear()
            continue
        folders[:] = [name for name in folders if not name.startswith(".")]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        names += [prefix + name for name in files if suffix_of(name) in suffixes and not name.startswith(".")]
    return sorted(names)


def relative_name(path: Path, folder: Path) -> str:
    """The POSIX path that leads from a folder to `path`; in full if that is on another Windows drive."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:
        return path.absolute().as_posix()


def photo_name(file: Path, root: Path) -> str:
    """A file's name in a data set. A link keeps its own name."""
    return PurePosixPath(relative_name(file.parent, root), file.name).as_posix()


def holds_any(folder: Path, names: Iterable[str]) -> bool:
    """Whether a folder holds one of the first few of these photos."""
    files = (long_path(folder / split_name(name)[0]) for name in islice(names, 20))
    return any(os.path.isfile(file) for file in files)  # noqa: PTH113 (never raises)


def natural_order(names: Sequence[str]) -> list[int]:
    """The indices that sort names as people do: in any letter case, and frame2 before frame10."""
    parts = re.split(r"(\d+)", "\0".join(names).casefold())
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return sorted(range(len(names)), key="".join(parts).split("\0").__getitem__)


def long_path(path: Path | str) -> Path:
    """The path in the form that lifts Windows's limit of 260 characters."""
    if sys.platform != "win32" or str(path).startswith("\\\\?\\"):
        return path if isinstance(path, Path) else Path(path)
    full = str(Path(path).resolve())
    return Path(f"\\\\?\\UNC{full[1:]}" if full.startswith("\\\\") else f"\\\\?\\{full}")


def as_text(name: str) -> str:
    """A file name that JSON can hold: bytes of it that are not UTF-8 are replaced."""
    return os.fsencode(name).decode(errors="replace")
