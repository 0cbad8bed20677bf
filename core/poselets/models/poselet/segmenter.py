"""Masks for a poselet model's detections."""

from typing import get_args

import numpy as np
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError
from poselets._utils.parallel import one_blas_thread, parallel_map
from poselets.features.pyramid import ImagePyramid
from poselets.labels import Rle
from poselets.labels.masks import decode_mask
from poselets.media.images import PhotoLike, as_pixels
from poselets.models.poselet.model import PoseletModel, Poselets
from poselets.models.poselet.trace import Trace
from poselets.models.segmentation.hypothesis import FramedHypothesis
from poselets.models.segmentation.prior import ShapeVotes
from poselets.models.segmentation.stages import MaskStage, MaskTrace, competitors, resolve_overlaps, segment


class Segmenter:
    """Turns the hypotheses of a model's traces into masks."""

    def __init__(self, model: PoseletModel) -> None:
        """`model` is a detector's, such as `Detector().model`."""
        if model.shapes is None:
            raise PoseletsError("This model cannot segment: it was trained without masks")
        self.model, self.shapes = model, model.shapes

    def limits(self, trace: Trace) -> tuple[float, float]:
        """The fitted threshold on the soft prior, and the lowest score of a hypothesis that gets a mask."""
        count = self.model.counts.index(len(trace.layers.context))
        threshold, cutoff = self.shapes.limits[count, "qQ".index(trace.scores)]
        return float(threshold), float(cutoff)

    @one_blas_thread
    def shape(
        self,
        pyramid: ImagePyramid,
        trace: Trace,
        hypothesis: int,
        last: MaskStage = "refined",
        *,
        threshold: float | None = None,
        alpha: float | None = None,
    ) -> MaskTrace:
        """Run the stages up to `last` for one hypothesis, with the model's own threshold and α by default."""
        subject = FramedHypothesis(self.model.extractor.of(pyramid), self.votes(trace), hypothesis)
        return segment(
            subject, self.shapes, threshold or subject.threshold(self.limits(trace)[0]), last, alpha
        )

    def votes(self, trace: Trace) -> ShapeVotes:
        return shape_votes(trace, self.model.poselets, self.shapes.masks)

    def masks(
        self, image: PhotoLike, trace: Trace, stage: MaskStage = "refined", least: float = 0
    ) -> list[Rle]:
        """The masks of the first detections: those that pass the cut-off and `least`.

        Refined masks never overlap. All that pass the cut-off share the pixels, so `least` changes no mask.
        """
        if stage not in (stages := get_args(MaskStage)):
            raise PoseletsError(f"The stage of a mask is one of {', '.join(stages)}, not {stage!r}")
        passing = trace.detections.above(self.limits(trace)[1])
        if not len(wanted := passing.above(least)):
            return []
        pyramid = ImagePyramid(as_pixels(image))
        found = competitors(passing, wanted, trace.photo_size) if stage == "refined" else wanted
        shapes = list(parallel_map(lambda each: self.shape(pyramid, trace, each, stage), found.hypothesis))
        if stage != "refined":
            return [shape.mask(stage, trace.photo_size) for shape in shapes]
        return resolve_overlaps(shapes, found.score, trace.photo_size)[: len(wanted)]

    def mask_arrays(
        self, image: PhotoLike, trace: Trace, stage: MaskStage = "refined", least: float = 0
    ) -> NDArray[np.bool_]:
        """`masks` as one (M, height, width) array."""
        masks, (width, height) = self.masks(image, trace, stage, least), trace.photo_size
        return np.array([decode_mask(each, height, width) for each in masks], bool).reshape(-1, height, width)

    def __repr__(self) -> str:
        return f"<Segmenter of {self.model.info.category!r}>"


def shape_votes(trace: Trace, poselets: Poselets, masks: NDArray[np.uint8]) -> ShapeVotes:
    poselet, window = trace.activations.poselet, trace.activations.window
    arrays = poselet, window, poselets.filters.shape[poselet], trace.context.Q, trace.merges.assignment
    return ShapeVotes(trace.photo_size, trace.hypotheses, masks, *arrays)
