"""The masks of one photo as an export gives them, for a viewer that shows one at a time."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask

from poselets._utils.parallel import parallel_map
from poselets.features.pyramid import ImagePyramid
from poselets.labels import Rle
from poselets.labels.masks import as_coco
from poselets.models.poselet.segmenter import Segmenter
from poselets.models.poselet.trace import Trace
from poselets.models.segmentation.stages import MaskTrace, competitors, resolve_overlaps


@dataclass(frozen=True)
class FinalMask:
    shape: MaskTrace  # its stages, before it shares the photo with other detections
    mask: Rle
    taken: dict[int, float]  # by hypothesis, largest first: the share of the refined mask that went to it
    lost: Rle | None  # those pixels, if there are any


class PhotoMasks:
    """It keeps the shape of each detection, so only the first mask is slow."""

    def __init__(self, segmenter: Segmenter, pixels: NDArray[np.uint8], trace: Trace) -> None:
        self.trace, self._segmenter, self._pyramid = trace, segmenter, ImagePyramid(pixels)
        self._shapes: dict[int, MaskTrace] = {}

    def final(self, hypothesis: int, threshold: float | None = None, alpha: float | None = None) -> FinalMask:
        """The settings apply to it alone. If it is too weak to be exported, it is added to those that are."""
        found, size = self.trace.detections, self.trace.photo_size
        wanted, passing = found.hypothesis == hypothesis, found.score >= self._segmenter.limits(self.trace)[1]
        found = competitors(found[passing | wanted], found[wanted], size)
        numbers = found.hypothesis.tolist()
        shapes, own = list(parallel_map(self._shape, numbers)), numbers.index(hypothesis)
        if threshold or alpha:
            shapes[own] = self._segmenter.shape(
                self._pyramid, self.trace, hypothesis, threshold=threshold, alpha=alpha
            )
        masks, alone = resolve_overlaps(shapes, found.score, size), shapes[own].mask("refined", size)
        # As for a crowd, the overlap is divided by the first mask's area alone.
        shares = coco_mask.iou([as_coco(alone)], list(map(as_coco, masks)), [1] * len(masks))[0]
        taken = {numbers[n]: float(shares[n]) for n in np.argsort(-shares) if n != own and shares[n] > 0}
        lost = None
        if takers := [as_coco(masks[numbers.index(each)]) for each in taken]:
            shared = coco_mask.merge([as_coco(alone), coco_mask.merge(takers)], intersect=True)
            lost = Rle(alone.height, alone.width, shared["counts"].decode())
        return FinalMask(shapes[own], masks[own], taken, lost)

    def _shape(self, hypothesis: int) -> MaskTrace:
        if hypothesis not in self._shapes:
            self._shapes[hypothesis] = self._segmenter.shape(self._pyramid, self.trace, hypothesis)
        return self._shapes[hypothesis]
