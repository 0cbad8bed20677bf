"""The chain from a trace to masks, with a record of every stage."""

from dataclasses import dataclass, replace
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import ArrayRecord
from poselets.labels import Rle, boxes
from poselets.labels.detections import Detections
from poselets.labels.masks import encode_mask
from poselets.models.segmentation.boundaries import boundary_features, outline
from poselets.models.segmentation.deformation import DeformationLevel, deform, warp
from poselets.models.segmentation.frame import Frame
from poselets.models.segmentation.hypothesis import FramedHypothesis
from poselets.models.segmentation.model import ShapeModel
from poselets.models.segmentation.prior import ShapePrior, lay_masks
from poselets.models.segmentation.refinement import RefinementInputs, refine
from poselets.models.segmentation.specks import without_specks
from poselets.models.segmentation.texture import TextureCells

MaskStage = Literal["prior", "aligned", "refined"]
_RIM = 8  # frame pixels


@dataclass(frozen=True)
class MaskTrace(ArrayRecord):
    """One hypothesis's way to a mask. Maps are (height, width) over its frame; stages not run are None."""

    frame: Frame
    prior: ShapePrior
    threshold: float  # on the soft prior
    boundaries: NDArray[np.floating] | None = None
    levels: list[DeformationLevel] | None = None  # of the alignment, coarsest first
    refined: NDArray[np.floating] | None = None  # the probability of the object

    def belief(self, stage: MaskStage, level: int = -1) -> NDArray[np.floating]:
        """A map from 0 to 1 that is over a half in that stage's mask. `level` stops the alignment early."""
        if stage == "refined" and self.refined is not None:
            return self.refined
        belief = self.prior.soft / (self.prior.soft + np.float32(self.threshold))
        if stage == "prior" or not self.levels:
            return belief
        # Past the frame the slope goes on, so that a head which only touches the edge is not drawn out from it.
        beyond = np.pad(belief, _RIM, "reflect", reflect_type="odd").clip(0, 1)
        return warp(beyond, self.levels[level].field_at(belief.shape) + np.float32(_RIM))

    def cues(self, subject: FramedHypothesis) -> RefinementInputs:
        """What the refinement starts from, once the shape is aligned."""
        assert self.boundaries is not None
        return RefinementInputs.of(subject, self.belief("aligned") > 0.5, self.boundaries)

    def mask(self, stage: MaskStage, photo_size: tuple[int, int]) -> Rle:
        """That stage's mask in a photo of (width, height), whatever other objects claim."""
        return _encode(self.frame.enlarge(self.belief(stage)) > 127, self.frame, photo_size)


def segment(
    subject: FramedHypothesis,
    model: ShapeModel,
    threshold: float,
    last: MaskStage,
    alpha: float | None = None,
) -> MaskTrace:
    """Run the stages up to `last`, with that threshold on the soft prior. The paper's stop at "aligned"."""
    prior = subject.prior
    if last == "prior":
        return MaskTrace(subject.frame, prior, threshold)
    boundaries = model.boundary.probabilities(boundary_features(subject.appearance, prior.mean))
    levels = deform(boundaries, outline(prior.soft > threshold), alpha or model.alpha)
    aligned = MaskTrace(subject.frame, prior, threshold, boundaries, levels)
    if last == "aligned":
        return aligned
    first = TextureCells.of(subject).belief(model.texture)
    return replace(aligned, refined=refine(aligned.cues(subject), first, model.refinement))


def competitors(found: Detections, wanted: Detections, photo_size: tuple[int, int]) -> Detections:
    """Those of `found` that `resolve_overlaps` needs to give the wanted ones the masks that all would give."""
    frames = [Frame.around(box, photo_size, score) for box, score in zip(found.box, found.score, strict=True)]
    regions = np.array([frame.region for frame in frames])
    reach = 2 * max(frame.step.max() for frame in frames) * boxes.OUTWARD  # of resampling
    near = boxes.intersection(regions[np.isin(found.hypothesis, wanted.hypothesis), None] + reach, regions)
    return found[near.any(axis=0)]


def resolve_overlaps(
    shapes: list[MaskTrace], scores: NDArray[np.floating], photo_size: tuple[int, int]
) -> list[Rle]:
    """Where frames overlap, their beliefs are averaged by score; a figure pixel goes to who expects it most."""
    regions = np.array([shape.frame.region for shape in shapes])
    extents = np.array([shape.frame.size[::-1] for shape in shapes])
    beliefs = np.zeros((len(shapes), *extents.max(axis=0)), np.uint8)
    for belief, (rows, columns), shape in zip(beliefs, extents, shapes, strict=True):
        belief[:rows, :columns] = cv2.convertScaleAbs(shape.belief("refined"), alpha=255).clip(1)  # not blank
    best, owner = np.zeros((2, *photo_size[::-1]), np.uint8)
    for index, shape in enumerate(shapes):
        frame = shape.frame
        total, _, weight = lay_masks(beliefs, np.arange(len(shapes)), extents, regions, scores + 1e-9, frame)
        claim = frame.enlarge(0.01 + 0.99 * np.sqrt(shape.prior.soft * shape.prior.mean))
        claim *= frame.enlarge(total / weight) > 127
        np.copyto(owner[frame.window], index + 1, where=claim > best[frame.window])
        best[frame.window] = cv2.max(best[frame.window], claim)
    return [
        _encode(without_specks(owner[each.frame.window] == n), each.frame, photo_size)
        for n, each in enumerate(shapes, 1)
    ]


def _encode(region: np.ndarray, frame: Frame, photo_size: tuple[int, int]) -> Rle:
    whole = np.zeros(photo_size[::-1], np.uint8, order="F")
    whole[frame.window] = region
    return encode_mask(whole)
