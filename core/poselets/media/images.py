"""The only place where a photo is decoded, so that every part agrees on every pixel."""

import os
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.paths import long_path

Size = tuple[int, int]  # width and height in pixels; 0 where unknown
PhotoLike = NDArray[np.uint8] | Image.Image | Path | str

MAX_PIXELS = 250_000_000
Image.MAX_IMAGE_PIXELS = None  # `_opened` applies the limit above, with a clearer message

_DECODERS = ("JPEG", "PNG", "BMP", "WEBP", "GIF")
_UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_JPEG_FRAMES, _JPEG_SCAN = (0xFFC0, 0xFFC2), 0xFFDA  # markers
_JPEG_PLAIN = 0xFFC4, 0xFFDB, 0xFFDD, 0xFFE0, 0xFFE2, 0xFFFE  # of tables, JFIF, colour profiles and comments
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0")
_PNG_TAIL = 70_000  # bytes; EXIF that follows the pixels lies within these


class _Header(NamedTuple):
    size: Size  # as stored
    orientation: int
    decode: Callable[[], Image.Image]
    decodes_upright: bool = False


def read_image(path: Path | str, max_side: int | None = None) -> NDArray[np.uint8]:
    """Decode a photo to upright (height, width, 3) uint8 RGB, shrunk to fit `max_side` pixels if given."""
    with _opened(path) as header:
        image = header.decode()
        if max_side:
            image.draft("RGB", (max_side, max_side))
        image.load()
        rgb = _to_rgb(image if header.decodes_upright else turned(image, header.orientation))
        if max_side:
            rgb.thumbnail((max_side, max_side))
        return np.asarray(rgb)


def as_pixels(photo: PhotoLike) -> NDArray[np.uint8]:
    """A photo's file, a Pillow image, or a grey, RGB or RGBA array, as upright (height, width, 3) uint8 RGB."""
    if isinstance(photo, str | os.PathLike):
        return read_image(photo)
    if isinstance(photo, Image.Image):
        return np.asarray(_to_rgb(ImageOps.exif_transpose(photo)))
    if not isinstance(photo, np.ndarray):
        raise PoseletsError(f"A photo is a path, a Pillow image or an array, not {type(photo).__name__}")
    channels = photo.shape[2:]
    if photo.dtype != np.uint8 or photo.ndim < 2 or channels not in ((), (1,), (3,), (4,)) or not photo.size:
        raise PoseletsError(
            f"A photo's array must be uint8 of shape (height, width, 3), not {photo.dtype} of shape {photo.shape}"
        )
    if channels == (3,):
        return photo
    return np.asarray(_to_rgb(Image.fromarray(photo[..., 0] if channels == (1,) else photo)))


def image_size(path: Path | str) -> Size:
    """The upright (width, height) in pixels, from the header."""
    return size_and_orientation(path)[0]


def orientation(path: Path | str) -> int:
    """The EXIF orientation, from 1 to 8. From 5 on, width and height change places."""
    return size_and_orientation(path)[1]


def size_and_orientation(path: Path | str) -> tuple[Size, int]:
    """`image_size` and `orientation`, from one reading of the header."""
    if size := _plain_jpeg_size(path):
        return size, 1
    with _opened(path) as header:
        return header.size[::-1] if header.orientation >= 5 else header.size, header.orientation


def turned(image: Image.Image, exif_orientation: int) -> Image.Image:
    """A picture that was stored with that orientation, upright."""
    return image.transpose(_UPRIGHT[exif_orientation]) if exif_orientation in _UPRIGHT else image


def crop_square(
    pixels: NDArray[np.uint8], left: int, top: int, side: int, out_side: int
) -> NDArray[np.uint8]:
    """A square of a photo, resized to (out_side, out_side, 3). What lies outside the photo is grey."""
    square, scale = Image.new("RGB", (out_side, out_side), "dimgrey"), out_side / side
    x, y = max(left, 0), max(top, 0)
    inside = pixels[y : max(top + side, 0), x : max(left + side, 0)]
    if inside.size:
        size = max(round(inside.shape[1] * scale), 1), max(round(inside.shape[0] * scale), 1)
        part = Image.fromarray(inside).resize(size, reducing_gap=2)
        square.paste(part, (round((x - left) * scale), round((y - top) * scale)))
    return np.asarray(square)


@contextmanager
def _opened(path: Path | str) -> Iterator[_Header]:
    try:
        # Given a name, Pillow maps an uncompressed TIFF into memory, and then garbles one that is turned.
        with long_path(path).open("rb") as file:
            header = _tiff_header(file) if file.read(4) in _TIFF_STARTS else _header(file)
            _check_pixels(header.size)
            yield header
    except FileNotFoundError:
        raise UnreadablePhoto(f"{path} is missing") from None
    except Image.UnidentifiedImageError:
        raise UnreadablePhoto(f"{path} is not a JPEG, PNG, TIFF, BMP or WebP photo") from None
    except (OSError, ValueError, SyntaxError, struct.error) as error:
        raise UnreadablePhoto(f"{path} cannot be read: {error}") from None


def _plain_jpeg_size(path: Path | str) -> Size | None:
    """Five times quicker than Pillow. None for any other file, and for a JPEG whose tags could turn it."""
    with suppress(OSError, ValueError, struct.error), long_path(path).open("rb", buffering=0) as file:
        head, at, size = file.read(4096), 2, None
        while head.startswith(b"\xff\xd8"):
            marker, length, bits, height, width = struct.unpack_from(">HHBHH", head, at)
            if marker == _JPEG_SCAN:
                return size
            if marker in _JPEG_FRAMES and bits == 8 and 0 < width * height <= MAX_PIXELS:
                size = width, height
            elif marker not in _JPEG_PLAIN:
                break
            at += 2 + length
    return None


def _header(file: IO[bytes]) -> _Header:
    image = Image.open(file, formats=_DECODERS)
    deep = image.format == "PNG" and any(
        tile.args in ("RGB;16B", "RGBA;16B", "LA;16B") for tile in image.tile
    )
    if image.format == "PNG":  # its own `getexif` decodes every pixel, in case EXIF comes after them
        file.seek(max(file.seek(0, os.SEEK_END) - _PNG_TAIL, 0))
        tail = file.read()
        if any(mark in tail for mark in (b"eXIf", b"Raw profile type exif", b"tiff:Orientation")):
            _check_pixels(image.size)
            image.load()
    try:
        stated = Image.Image.getexif(image).get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):  # damaged EXIF counts as none
        stated = None
    decode = partial(_decode_deep, file) if deep else lambda: image
    return _Header(image.size, stated if stated in _UPRIGHT else 1, decode)


def _tiff_header(file: IO[bytes]) -> _Header:
    from PIL.TiffImagePlugin import ImageFileDirectory_v2

    file.seek(0)
    start, tag = file.read(16), ExifTags.Base
    tags = ImageFileDirectory_v2(start if start.startswith(b"II+") else start[:8])
    file.seek(tags.next)
    tags.load(file)
    size, stated = (tags.get(tag.ImageWidth), tags.get(tag.ImageLength)), tags.get(tag.Orientation)
    bits = tags.get(tag.BitsPerSample, (1,))[0]
    if not (isinstance(size[0], int) and isinstance(size[1], int) and isinstance(bits, int)):
        raise ValueError("its header is truncated or damaged")
    deep = bits > 32 or (bits > 8 and tags.get(tag.PhotometricInterpretation) == 2)  # 2 is RGB
    planes = deep and tags.get(tag.PlanarConfiguration) == 2 and tags.get(tag.SamplesPerPixel, 1) > 1
    decode = _decode_planes if planes else _decode_deep if deep else partial(Image.open, formats=("TIFF",))
    return _Header((size[0], size[1]), stated if stated in _UPRIGHT else 1, partial(decode, file), not planes)


def _check_pixels(size: Size) -> None:
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"it has more than {MAX_PIXELS // 10**6} megapixels")


def _decode_deep(file: IO[bytes]) -> Image.Image:
    """Colour of over 8 bits, which Pillow would cut to its high byte, and doubles, which it refuses."""
    import cv2  # slow to import, and few photos need it

    file.seek(0)
    values = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("its pixels are truncated or damaged")
    if values.ndim == 2:
        return Image.fromarray(_scaled(values))
    return _scaled_colour(values[..., 2::-1], values[..., 3:])


def _decode_planes(file: IO[bytes]) -> Image.Image:
    """A deep TIFF with one plane for each colour, which OpenCV would garble."""
    import tifffile

    file.seek(0)
    values = np.moveaxis(tifffile.imread(file, key=0), 0, 2)
    return _scaled_colour(values[..., :3], values[..., 3:])


def _scaled_colour(rgb: np.ndarray, further: np.ndarray) -> Image.Image:
    image = Image.fromarray(_scaled(rgb))
    if further.size:
        image.putalpha(Image.fromarray(_scaled(further[..., 0])))
    return image


def _scaled(values: np.ndarray) -> np.ndarray:
    """As uint8, with the highest value at 255, and zero or the lowest one below it at 0. Channels scale alike."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
    low = min(float(values.min()), 0)
    gain, scaled = 255 / (float(values.max()) - low or 1), np.empty(values.shape, np.uint8)
    for top in range(0, len(values), 64):  # in bands, to spare a floating-point copy of the whole
        scaled[top : top + 64] = np.rint((values[top : top + 64] - np.float64(low)) * gain)
    return scaled


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Pillow's own conversion would clip these at 255
        image = Image.fromarray(_scaled(np.asarray(image)))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
