"""Object masks, kept in the two forms that COCO uses."""

import warnings

import numpy as np
from msgspec import Struct
from pycocotools import mask as coco_mask


class Polygons(Struct, frozen=True, tag="polygons"):
    """The union of closed outlines, each a flat x, y, x, y... in pixels."""

    outlines: tuple[tuple[float, ...], ...]


class Rle(Struct, frozen=True, tag="rle"):
    """COCO's compressed run-length encoding."""

    height: int
    width: int
    counts: str


Mask = Polygons | Rle


def encode_mask(pixels: np.ndarray) -> Rle:
    """Encode a (height, width) boolean array."""
    encoded = coco_mask.encode(np.asfortranarray(pixels, dtype=np.uint8))
    return Rle(pixels.shape[0], pixels.shape[1], encoded["counts"].decode())


def decode_mask(mask: Mask, height: int, width: int) -> np.ndarray:
    """The (height, width) boolean array of a mask in a photo of that size."""
    if isinstance(mask, Rle):
        encoded = {"size": [mask.height, mask.width], "counts": mask.counts}
    elif outlines := [list(outline) for outline in mask.outlines if len(outline) >= 6]:
        encoded = coco_mask.merge(coco_mask.frPyObjects(outlines, height, width))
    else:
        return np.zeros((height, width), bool)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # pycocotools on NumPy 2
        return coco_mask.decode(encoded).astype(bool)
