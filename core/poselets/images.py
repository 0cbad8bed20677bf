"""The only place where a photo is decoded, so that every part agrees on every pixel."""

import hashlib
import os
import re
import struct
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import ExifTags, Image

from poselets.errors import UnreadablePhoto

PHOTO_SUFFIXES = frozenset({".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp", ".webp"})
MAX_PIXELS = 250_000_000
Image.MAX_IMAGE_PIXELS = None  # `_opened` applies the limit above, with a clearer message

_DECODERS = ("JPEG", "PNG", "TIFF", "BMP", "WEBP", "GIF")
_UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_QUARTER_TURNS = [_UPRIGHT[orientation] for orientation in (5, 6, 7, 8)]


def read_image(path: Path | str, max_side: int | None = None) -> np.ndarray:
    """Decode a photo to upright (height, width, 3) uint8 RGB, shrunk to fit `max_side` pixels if given."""
    with _opened(path) as image:
        if max_side:
            image.draft("RGB", (max_side, max_side))
        image.load()
        turn, rgb = _turn(image), _to_rgb(image)
        if max_side:
            rgb.thumbnail((max_side, max_side))
        return np.asarray(rgb if turn is None else rgb.transpose(turn))


def image_size(path: Path | str) -> tuple[int, int]:
    """The upright (width, height) in pixels, from the header."""
    with _opened(path) as image:
        width, height = image.size
        return (height, width) if _turn(image) in _QUARTER_TURNS else (width, height)


def crop_square(pixels: np.ndarray, left: int, top: int, side: int, out_side: int) -> np.ndarray:
    """A square of a photo, resized to (out_side, out_side, 3). What lies outside the photo is grey."""
    square, scale = Image.new("RGB", (out_side, out_side), "dimgrey"), out_side / side
    x, y = max(left, 0), max(top, 0)
    inside = pixels[y : max(top + side, 0), x : max(left + side, 0)]
    if inside.size:
        size = max(round(inside.shape[1] * scale), 1), max(round(inside.shape[0] * scale), 1)
        part = Image.fromarray(inside).resize(size, reducing_gap=2)
        square.paste(part, (round((x - left) * scale), round((y - top) * scale)))
    return np.asarray(square)


def find_photos(folder: Path) -> list[str]:
    """Sorted relative POSIX paths of the photos below `folder`, leaving out hidden files and folders."""
    names, folder = [], _unlimited(folder)
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        names += [
            prefix + name
            for name in files
            if name[name.rfind(".") :].lower() in PHOTO_SUFFIXES and not name.startswith(".")
        ]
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
    """Whether a folder holds one of the first few of these files."""
    return any(os.path.isfile(_unlimited(folder / name)) for name in islice(names, 20))  # noqa: PTH113 (never raises)


def natural_order(names: Sequence[str]) -> list[int]:
    """The indices that sort names as people do: in any letter case, and frame2 before frame10."""
    parts = re.split(r"(\d+)", "\0".join(names).casefold())
    parts[1::2] = [digits.zfill(20) for digits in parts[1::2]]
    return sorted(range(len(names)), key="".join(parts).split("\0").__getitem__)


def fingerprint(path: Path) -> str | None:
    """A file's size and a hash of 16 blocks spread through it, as "size-hash"; None if it cannot be read."""
    digest, block = hashlib.blake2b(digest_size=8), 4096
    try:
        with _unlimited(path).open("rb", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            for start in range(0, size, max(block, size // 16)):
                file.seek(start)
                digest.update(file.read(block))
    except (OSError, ValueError):
        return None
    return f"{size}-{digest.hexdigest()}"


@contextmanager
def _opened(path: Path | str) -> Iterator[Image.Image]:
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and then garbles one that is turned.
        with _unlimited(path).open("rb") as file, Image.open(file, formats=_DECODERS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise UnreadablePhoto(f"{path} has more than {MAX_PIXELS // 10**6} megapixels")
            yield image
    except FileNotFoundError:
        raise UnreadablePhoto(f"{path} is missing") from None
    except Image.UnidentifiedImageError:
        raise UnreadablePhoto(f"{path} is not a JPEG, PNG, TIFF, BMP or WebP photo") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise UnreadablePhoto(f"{path} cannot be read: {error}") from None


def _turn(image: Image.Image) -> Image.Transpose | None:
    """What makes a photo upright. Pillow's TIFF reader sees to that itself, and damaged EXIF says nothing."""
    try:
        return (
            None
            if image.format == "TIFF"
            else _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
        )
    except (SyntaxError, struct.error):
        return None


def _unlimited(path: Path | str) -> Path:
    """The path in the form that lifts Windows's limit of 260 characters."""
    if sys.platform != "win32" or str(path).startswith("\\\\?\\"):
        return Path(path)
    full = str(Path(path).resolve())
    return Path(f"\\\\?\\UNC{full[1:]}" if full.startswith("\\\\") else f"\\\\?\\{full}")


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        values = np.nan_to_num(np.asarray(image, dtype=np.float32), posinf=0, neginf=0)
        low = min(values.min(), 0)
        image = Image.fromarray(np.rint((values - low) * (255 / (values.max() - low or 1))).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
