"""One upright picture, saved in every way that a photo can be."""

import struct
import zlib

import numpy as np
from PIL import Image


def stored(upright, orientation):
    """How a camera stores a picture under an EXIF orientation."""
    if orientation in (2, 3, 6, 7):
        upright = upright[:, ::-1]
    if orientation in (3, 4, 7, 8):
        upright = upright[::-1]
    return np.ascontiguousarray(upright.swapaxes(0, 1) if orientation >= 5 else upright)


def exif(orientation):
    made = Image.Exif()
    made[274] = orientation
    return made


def write_tiff(path, values, orientation=1, planar=False):
    """An uncompressed TIFF of (height, width, channels) values of any type, which Pillow cannot write."""
    height, width, channels = values.shape
    strips = [each.tobytes() for each in (np.moveaxis(values, 2, 0) if planar else [values])]
    tags = {
        256: [width], 257: [height], 258: [8 * values.itemsize] * channels, 259: [1], 262: [2 if channels > 2 else 1],
        273: [8 + index * len(strips[0]) for index in range(len(strips))], 274: [orientation], 277: [channels],
        278: [height], 279: [len(each) for each in strips], 284: [2 if planar else 1], 338: [2] * (channels == 4),
        339: ["uif".index(values.dtype.kind) + 1] * channels,
    }  # fmt: skip
    body, entries = b"".join(strips), []
    for tag, numbers in tags.items():
        if numbers:
            entries.append(
                struct.pack("<HHII", tag, 4, len(numbers), 8 + len(body) if numbers[1:] else numbers[0])
            )
            body += struct.pack(f"<{len(numbers)}I", *numbers)
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory)


def write_deep_png(path, values, orientation=1):
    """A 16-bit PNG of (height, width, channels) values, with its EXIF after the pixels."""
    height, width, channels = values.shape
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", width, height, 16, (0, 4, 2, 6)[channels - 1], 0, 0, 0),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)),
        b"eXIf": exif(orientation).tobytes()[6:],
        b"IEND": b"",
    }
    packed = (
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(packed))


def write_every_kind(folder, upright):
    """Save (height, width, 3) uint8 pixels, which must reach 255, in many ways. Returns the files' names."""
    (folder / "一 two").mkdir(parents=True)
    image, twelve_bits = Image.fromarray(upright), upright.astype(np.uint16) * 16
    for orientation in range(1, 9):
        turned = Image.fromarray(stored(upright, orientation))
        turned.save(folder / f"turn{orientation}.jpg", exif=exif(orientation), quality=98, subsampling=0)
    image.convert("L").save(folder / "grey.png")
    image.quantize().save(folder / "palette.png")
    image.convert("RGBA").save(folder / "alpha.png")
    image.convert("CMYK").save(folder / "cmyk.jpg", quality=98)
    image.save(folder / "lossless.webp", lossless=True)
    image.save(folder / "UPPER.BMP")
    image.save(folder / "really a png.jpg", "PNG")
    image.save(folder / "一 two/grey.png")
    write_deep_png(folder / "deep.png", stored(twelve_bits, 6), 6)
    write_tiff(folder / "deep16.tif", stored(twelve_bits, 8), 8)
    write_tiff(folder / "float.tiff", stored(upright / np.float32(255), 5), 5)
    return sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*.*"))
