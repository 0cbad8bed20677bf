"""Detections drawn onto a copy of the photo."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw

from poselets.detection.trace import Detections
from poselets.labels import Rle, Skeleton
from poselets.labels.masks import mask_patch

_BOX, _LEFT, _RIGHT, _MIDDLE = "#F0E442", "#E69F00", "#56B4E9", "#FFFFFF"  # from Okabe and Ito's palette
_TINTS = "#009E73", "#CC79A7", "#0072B2", "#D55E00"


def draw_detections(
    image: np.ndarray, detections: Detections, skeleton: Skeleton, masks: Sequence[Rle] = ()
) -> Image.Image:
    """Boxes with scores, and skeletons with the left side orange and the right blue, over tinted masks."""
    picture = Image.fromarray(image)
    for mask, tint in zip(masks, cycle(_TINTS)):
        left, top, pixels = mask_patch(mask)
        picture.paste(tint, (left, top), Image.fromarray(pixels * np.uint8(130)))
    pen, width = ImageDraw.Draw(picture), max(2, max(picture.size) // 350)
    colours = [_MIDDLE] * len(skeleton.names)
    for left, right in skeleton.mirror_pairs:
        colours[left], colours[right] = _LEFT, _RIGHT
    for box, score, points, shown in zip(
        detections.box.tolist(),
        detections.score,
        detections.keypoints[..., :2].tolist(),
        detections.shown,
        strict=True,
    ):
        pen.rectangle(box, outline=_BOX, width=width)
        for a, b in skeleton.edges:
            if shown[a] and shown[b]:
                pen.line(points[a] + points[b], colours[a] if colours[a] == colours[b] else _MIDDLE, width)
        for k in np.flatnonzero(shown):
            pen.circle(points[k], 1.5 * width, colours[k], "black")
        corner = box[0] + 2 * width, box[1] + width
        pen.text(
            corner, f"{score:.2f}", _BOX, font_size=7 * width, stroke_width=width // 2, stroke_fill="black"
        )
    return picture
