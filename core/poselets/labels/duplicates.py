"""Giving a rejected duplicate's pixels back to the real object: a model gives each pixel to one detection."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from poselets.labels.dataset import Instance, Origin
from poselets.labels.masks import Rle, decode_mask, mask_patch, patch_mask, union

_INSIDE = 0.5  # the share of a duplicate's mask that lies in the real object's box, at least


def with_mask_returned(objects: Sequence[Instance], duplicate: Instance) -> tuple[Instance, ...]:
    """The objects once a proposal is rejected. If it lay in one's box and bordered its mask, that mask grows."""
    if not isinstance(mask := duplicate.mask, Rle):
        return tuple(objects)
    left, top, pixels = mask_patch(mask)
    rows, columns = np.ogrid[top : top + pixels.shape[0], left : left + pixels.shape[1]]
    longest, grown = 0, None
    for each in objects:
        siblings = each.origin == Origin.MODEL and each.model == duplicate.model and each.id != duplicate.id
        if not (siblings and each.category_id == duplicate.category_id and isinstance(each.mask, Rle)):
            continue
        x0, y0, x1, y1 = np.round(each.box.corners)
        part = pixels & (x0 <= columns) & (columns < x1) & (y0 <= rows) & (rows < y1)
        if part.sum() <= _INSIDE * pixels.sum():
            continue
        own = np.pad(decode_mask(each.mask, mask.height, mask.width), 1)
        border = sum(
            int(np.count_nonzero(part & own[rows + down, columns + across]))
            for down, across in ((0, 1), (2, 1), (1, 0), (1, 2))
        )
        overlaps = (pixels & own[rows + 1, columns + 1]).any()  # so it was painted, or nothing was taken
        if border > longest and not overlaps:
            returned = patch_mask(left, top, part, mask.height, mask.width)
            longest = border
            grown = replace(each, mask=union([each.mask, returned], mask.height, mask.width), area=None)
    return tuple(grown if grown and grown.id == each.id else each for each in objects)
