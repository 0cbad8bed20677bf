"""Fitting the boundary map and the refinement, on the frames of real detections."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import chain
from typing import NamedTuple

import numpy as np

from poselets._utils.parallel import parallel_map
from poselets.evaluation.pixels import figure_and_void
from poselets.features.extractor import FeatureExtractor, PhotoFeatures
from poselets.features.pyramid import ImagePyramid
from poselets.labels import Mask, boxes
from poselets.labels.masks import decode_mask
from poselets.learning.mlp import MLP
from poselets.learning.mlp_training import Hyperparameters, fit_mlp, log_loss
from poselets.models.segmentation.boundaries import boundary_features, outline
from poselets.models.segmentation.frame import Frame
from poselets.models.segmentation.hypothesis import FramedHypothesis
from poselets.models.segmentation.model import ShapeModel
from poselets.models.segmentation.prior import ShapeVotes
from poselets.models.segmentation.refinement import ROUNDS, RefinementInputs
from poselets.models.segmentation.stages import segment
from poselets.models.segmentation.texture import TextureCells
from poselets.models.segmentation.training.texture import PARTS, CellSamples, fit_texture
from poselets.training.progress import StepProgress
from poselets.training.training_set import TrainingPhoto

PhotoVotes = Callable[[int], tuple[TrainingPhoto, PhotoFeatures, ShapeVotes]]  # for a photo's number
_PHOTOS = 2200
_REFINED_PHOTOS = 1100  # with more, the refinement takes every other frame, since each needs about 0.7 MB
_BOUNDARY_PHOTOS = 250
_FRAMES = 4, 3  # of one photo at most: for the texture, and for the rest
_LEAST_WEIGHT = 0.006  # a frame after a photo's first needs this score × share of the photo
_SAMPLES = 400  # pixels of each frame
_HYPERPARAMETERS = Hyperparameters(
    (48,), epochs=8, batch_size=1000, learning_rate=0.005, weight_decay=0.1, dropout=0
)
_OUTLINE_WEIGHT = 4  # of an outline pixel against another, so that outlines come near the silhouette's 1
_FIGURE_WEIGHT = 2.2  # IoU is highest when a pixel counts as figure from a probability of about a third


@dataclass(frozen=True)
class PixelTruth:
    """A photo's figure and void pixels, ready to be cut to any frame."""

    figure: ImagePyramid
    void: ImagePyramid

    @classmethod
    def of(cls, photo: TrainingPhoto) -> "PixelTruth":
        return cls(*(mask_pyramid(mask, photo) for mask in figure_and_void(photo.instances, photo.size)))

    def within(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The frame's figure, and its pixels that can be judged."""
        return frame.cut(self.figure) > 127, frame.cut(self.void) <= 127


def fit_pixel_classifiers(
    photos: PhotoVotes, count: int, draft: ShapeModel, extractor: FeatureExtractor, progress: StepProgress
) -> ShapeModel:
    """The draft with its classifiers, from the first of `count` photos."""
    for_boundaries, for_frames, for_texture, *for_rounds = progress.split(2, 9, 3, *[1] * ROUNDS)
    found = for_boundaries.map(
        lambda index: _boundary_samples(draft, *photos(index)), range(min(count, _BOUNDARY_PHOTOS))
    )
    features, on_outline = map(np.concatenate, zip(*chain.from_iterable(found), strict=True))
    boundary = _fit(features, on_outline, np.where(on_outline, _OUTLINE_WEIGHT, 1))
    shapes = replace(draft, boundary=boundary)

    def sample(index: int) -> tuple[list[CellSamples], list[_Samples]]:
        step = 1 if count <= _REFINED_PHOTOS else 2
        refined = range(index // PARTS % step, _FRAMES[1], step)
        return _frame_samples(shapes, *photos(index), index % PARTS, refined)

    by_photo = for_frames.map(sample, range(min(count, _PHOTOS)))
    cells, frames = (list(chain.from_iterable(each)) for each in zip(*by_photo, strict=True))
    texture = fit_texture(cells, extractor, for_texture)
    firsts = list(
        parallel_map(lambda each: each.cells.belief(texture[2 * each.part : 2 * each.part + 2]), frames)
    )
    return replace(shapes, texture=texture, refinement=_fit_rounds(frames, firsts, for_rounds))


def mask_pyramid(mask: Mask, photo: TrainingPhoto) -> ImagePyramid:
    return ImagePyramid(np.ascontiguousarray(decode_mask(mask, photo.size[1], photo.size[0])) * np.uint8(255))


class _Samples(NamedTuple):
    """Some pixels of one frame."""

    cues: RefinementInputs
    chosen: np.ndarray  # (n,) flat indices
    figure: np.ndarray  # (n,)
    weights: np.ndarray  # (n,)
    cells: TextureCells
    part: int  # whose texture classifier never saw it


def _subjects(model: ShapeModel, features: PhotoFeatures, votes: ShapeVotes) -> list[FramedHypothesis]:
    """The few hypotheses that matter most to a photo's pixels."""
    passing = votes.hypotheses.ranked()[: max(len(votes.hypotheses.above(model.default_limits[1])), 1)]
    weight = passing.score * boxes.area(passing.box) / np.prod(votes.photo_size)
    order = np.argsort(-weight)[: np.clip((weight > _LEAST_WEIGHT).sum(), 1, _FRAMES[0])]
    return [FramedHypothesis(features, votes, hypothesis) for hypothesis in passing.hypothesis[order]]


def _boundary_samples(
    model: ShapeModel, photo: TrainingPhoto, features: PhotoFeatures, votes: ShapeVotes
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each frame of a photo, the (n, features) of some pixels and whether they lie on an outline."""
    truth, found = PixelTruth.of(photo), []
    for subject in _subjects(model, features, votes)[: _FRAMES[1]]:
        figure, judged = truth.within(subject.frame)
        cues = boundary_features(subject.appearance, subject.prior.mean)
        chosen = _sample(judged, 2 * _SAMPLES)
        found.append((_at(cues, chosen), outline(figure).flat[chosen]))
    return found


def _frame_samples(
    model: ShapeModel,
    photo: TrainingPhoto,
    features: PhotoFeatures,
    votes: ShapeVotes,
    part: int,
    refined: range,
) -> tuple[list[CellSamples], list[_Samples]]:
    """A photo's samples for the texture, and for the refinement from the frames whose rank is in `refined`."""
    truth, for_texture, for_refinement = PixelTruth.of(photo), [], []
    for rank, subject in enumerate(_subjects(model, features, votes)):
        cells, (figure, judged) = TextureCells.of(subject), truth.within(subject.frame)
        # Large objects hold most pixels, and likely ones have most say over them.
        share = boxes.area(np.array(subject.frame.region)) / np.prod(photo.size)
        weights = np.sqrt(share * subject.score) * judged * np.where(figure, _FIGURE_WEIGHT, 1)
        for_texture.append(CellSamples.of(cells, figure, weights, part))
        if rank in refined:
            aligned = segment(subject, model, subject.threshold(model.default_limits[0]), "aligned")
            cues = aligned.cues(subject).compact()
            chosen = _sample(judged, _SAMPLES)
            for_refinement.append(
                _Samples(cues, chosen, figure.flat[chosen], weights.flat[chosen], cells, part)
            )
    return for_texture, for_refinement


def _fit_rounds(frames: list[_Samples], firsts: list[np.ndarray], spans: list[StepProgress]) -> MLP:
    """Each round is fitted on the beliefs that the rounds before it give."""
    figure = np.concatenate([each.figure for each in frames])
    weights = np.concatenate([each.weights for each in frames])
    beliefs = list(firsts)
    rounds: list[MLP] = []

    def advance(index: int) -> np.ndarray:
        cues = frames[index].cues
        if rounds:
            beliefs[index] = rounds[-1].probabilities(cues.features(firsts[index], beliefs[index]))
        return _at(cues.features(firsts[index], beliefs[index]), frames[index].chosen)

    for span in spans:
        rounds.append(_fit(np.concatenate(list(span.map(advance, range(len(frames))))), figure, weights))
    return MLP.stack(rounds)


def _fit(features: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> MLP:
    """From (n, features) samples with (n,) labels and weights."""
    mean, deviation = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
    scaled, loss = (features - mean) / deviation, log_loss(positive, weights / weights.mean())
    fitted = fit_mlp(scaled.__getitem__, np.arange(len(scaled)), loss, _HYPERPARAMETERS)
    return fitted.for_raw_inputs(mean, deviation)


def _sample(allowed: np.ndarray, count: int) -> np.ndarray:
    """The flat indices of up to `count` true pixels of a boolean map."""
    pixels = np.flatnonzero(allowed)
    return pixels[np.random.default_rng(len(pixels)).permutation(len(pixels))[:count]]


def _at(features: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return features.reshape(len(features), -1)[:, pixels].T
