"""Labels that were made at another size than their photo has: finding them, and scaling them to it."""

import zlib
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from PIL import Image

from poselets._utils.errors import UnreadablePhoto
from poselets.labels.dataset import Box, Dataset, Instance, Photo
from poselets.labels.masks import Polygons, Rle, decode_mask, encode_mask
from poselets.media.images import Size, orientation, turned
from poselets.media.sources import ImageSource, PhotoFile


def labelled_size(photo: Photo) -> Size | None:
    """The size that a photo's labels were made at: the recorded one, or that of a mask. None if unknown."""
    return next(_labelled_sizes(photo), None)


def size_mismatch(photo: Photo, size: Size) -> str:
    """Why the labels do not fit a picture of that upright size; empty if they do."""
    made_at = next((each for each in _labelled_sizes(photo) if each != tuple(size)), None)
    if made_at is None:
        return ""
    cause = "before it was turned upright" if made_at == (size[1], size[0]) else "on a copy of another size"
    return "{} is {} × {} pixels, but its labels were made at {} × {}, {}".format(
        photo.name, *size, *made_at, cause
    )


def file_size_mismatch(photo: Photo, source: ImageSource) -> str:
    """`size_mismatch`, without decoding the picture. Empty if it cannot be read."""
    try:
        return size_mismatch(photo, source.size()) if labelled_size(photo) else ""
    except UnreadablePhoto:
        return ""


def check_size(photo: Photo, size: Size) -> None:
    if reason := size_mismatch(photo, size):
        raise UnreadablePhoto(reason)


def read_labelled(dataset: Dataset, photo: Photo) -> NDArray[np.uint8]:
    """The (height, width, 3) pixels that a photo's labels refer to. Raises `UnreadablePhoto`."""
    pixels = dataset.source(photo).read()
    check_size(photo, (pixels.shape[1], pixels.shape[0]))
    return pixels


def shape_key(instance: Instance) -> str:
    """A checksum of where an object lies. Adding or reordering keypoints does not change it."""
    points = sorted((x, y) for x, y, state in instance.points.tolist() if state)
    return str(zlib.crc32(np.array([*instance.box, *np.ravel(points)], float).tobytes()))


def shape_sizes(photo: Photo, unscaled: Mapping[str, Size] | None) -> dict[str, Size]:
    """The size that each object and correction was made at, by `shape_key`: that in `unscaled`, or the photo's."""
    own, unscaled = labelled_size(photo), unscaled or {}
    corrections = (Instance(0, 0, each.box) for each in photo.corrections)
    keys = map(shape_key, (*photo.all_objects, *corrections))
    return {key: unscaled.get(key, own) for key in keys} if own else {}


def scaled_to_file(
    photo: Photo, source: ImageSource, unscaled: Mapping[str, Size] | None = None
) -> Photo | None:
    """The photo with its labels scaled to the file, and turned by its EXIF orientation if they predate that.

    None where that cannot be right, because the two differ in shape: the file is a crop, or was turned by hand.
    """
    sizes, size = shape_sizes(photo, unscaled), source.size()
    turns = {made_at: _turn(made_at, source) for made_at in set(sizes.values())}
    if not (turns and all(turns.values())):
        return None

    def fitted(each: Instance) -> Instance:
        old = sizes[shape_key(each)]
        old = (each.mask.width, each.mask.height) if isinstance(each.mask, Rle) else old
        return each if old == size else _transformed(each, old, turns.get(old, 1), size)

    fields = ("instances", "proposals", "rejected")
    objects = {name: tuple(map(fitted, getattr(photo, name))) for name in fields}
    corrections = tuple(replace(each, box=fitted(Instance(0, 0, each.box)).box) for each in photo.corrections)
    return replace(photo, width=size[0], height=size[1], corrections=corrections, **objects)


def _turn(made_at: Size, source: ImageSource) -> int:
    """The EXIF orientation that gives a picture of that size the shape of the source; 0 if none does."""
    size = source.size()
    for turn in (1, orientation(source.file) if isinstance(source, PhotoFile) else 1):
        width, height = made_at[::-1] if turn >= 5 else made_at
        if abs(width * size[1] - height * size[0]) <= max(*made_at, *size):  # one shape, but for rounding
            return turn
    return 0


def _labelled_sizes(photo: Photo) -> Iterator[Size]:
    if photo.instances and photo.width and photo.height:
        yield photo.width, photo.height
    yield from ((each.mask.width, each.mask.height) for each in photo.instances if isinstance(each.mask, Rle))


def _transformed(instance: Instance, old: Size, turn: int, new: Size) -> Instance:
    def moved(points: object) -> np.ndarray:
        share = np.reshape(np.array(points, float), (-1, 2)) / old
        share = share[:, ::-1] if turn >= 5 else share
        flipped = (turn in (2, 3, 6, 7), turn in (3, 4, 7, 8))
        return (np.where(flipped, 1 - share, share) * new).round(3)

    points, mask = instance.points, instance.mask
    placed = points[:, 2] > 0
    points[placed, :2] = moved(points[placed, :2])
    if isinstance(mask, Polygons):
        mask = Polygons(tuple(tuple(moved(outline).ravel().tolist()) for outline in mask.outlines))
    elif mask:
        picture = turned(Image.fromarray(decode_mask(mask, old[1], old[0])), turn)
        mask = encode_mask(np.asarray(picture.resize(new, Image.Resampling.NEAREST)))
    return replace(
        instance,
        box=Box.from_corners(*np.sort(moved(instance.box.corners), axis=0).ravel()),
        keypoints=tuple(points.ravel().tolist()),
        mask=mask,
        area=instance.area and instance.area * (new[0] * new[1]) / (old[0] * old[1]),
    )
