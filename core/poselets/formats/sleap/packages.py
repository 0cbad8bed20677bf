"""The frames inside a .pkg.slp file, unpacked as photos."""

import io
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image

from poselets._utils.errors import PoseletsError
from poselets._utils.files import write_new
from poselets._utils.progress import Progress
from poselets.formats.common.export_output import safe_name, unique_names
from poselets.formats.common.hdf5 import hdf5_array, hdf5_part, open_hdf5
from poselets.formats.common.parsing import MAX_RECORD_BYTES
from poselets.formats.common.photo_search import unpack_folder
from poselets.formats.sleap.tables import SleapVideo

_MAX_PACKAGE_BYTES = 64 * 2**30  # one video's frames


def unpack(
    path: Path, videos: Mapping[int, SleapVideo], wanted: set[tuple[int, int]], progress: Progress
) -> Iterator[tuple[tuple[int, int], Path]]:
    """Each wanted video id and frame number that the file holds, with its photo, such as clip/img000120.png."""
    stems = (safe_name(PurePosixPath("".join(each.files[:1])).stem) for each in videos.values())
    done, root = 0, unpack_folder(path)
    with open_hdf5(path, "a SLEAP package") as file:
        is_old = float(hdf5_part(file, "metadata").attrs["format_id"]) < 1.4
        for (key, video), folder in zip(videos.items(), unique_names(stems, str), strict=True):
            if "video" not in (group := hdf5_part(file, video.group)):
                continue
            pictures = hdf5_part(group, "video", _MAX_PACKAGE_BYTES)
            if pictures.nbytes > MAX_RECORD_BYTES * len(pictures):
                raise PoseletsError(f"has frames larger than the limit of {MAX_RECORD_BYTES // 2**20} MB")
            swapped = pictures.attrs.get("channel_order", "BGR" if is_old else "RGB") == "BGR"
            for row, number in enumerate(hdf5_array(group, "frame_numbers").astype(int).tolist()):
                if (key, number) in wanted:
                    progress(done := done + 1, len(wanted))
                    content, suffix = _image_file(pictures[row], swapped)
                    yield (key, number), write_new(root / folder / f"img{number:06}{suffix}", content)


def _image_file(stored: np.ndarray, swapped: bool) -> tuple[bytes, str]:
    """`stored` is (height, width, channels) pixels, or the bytes of a file whose red and blue may be `swapped`."""
    if stored.ndim == 3:
        image = Image.fromarray(stored[..., 0] if stored.shape[2] == 1 else stored)
    else:
        try:
            image = Image.open(io.BytesIO(stored.tobytes()), formats=("PNG", "JPEG"))
        except Image.DecompressionBombError as error:
            raise PoseletsError(f"has a frame that is too large: {error}") from None
        if not (swapped and image.mode == "RGB"):
            return stored.tobytes().rstrip(b"\0"), ".png" if image.format == "PNG" else ".jpg"
        image = Image.merge("RGB", image.split()[::-1])
    image.save(content := io.BytesIO(), "PNG", compress_level=1)
    return content.getvalue(), ".png"
