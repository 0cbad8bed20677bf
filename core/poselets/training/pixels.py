"""Fitting the boundary map and the refinement, on the frames of real detections."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

from poselets import boxes
from poselets.detection.activations import Peaks
from poselets.detection.model import Model, ShapeModel
from poselets.detection.perceptron import Perceptron
from poselets.detection.trace import Trace
from poselets.evaluation.pixels import figure_and_void
from poselets.features.pyramid import Octaves
from poselets.labels import Mask
from poselets.labels.masks import decode_mask
from poselets.segmentation.appearance import Appearance
from poselets.segmentation.boundaries import boundary_features, outline
from poselets.segmentation.frame import Frame
from poselets.segmentation.refinement import ROUNDS, Cues
from poselets.segmentation.segmenter import Segmenter
from poselets.training.corpus import Corpus, TrainingPhoto
from poselets.training.layers import held_out_trace, verification_levels
from poselets.training.perceptrons import Recipe, fit_perceptron, log_loss
from poselets.training.progress import Progress

UNTRAINED = Perceptron(np.zeros((0, 1), np.float32), np.zeros((1, 1), np.float32))
_PHOTOS = 1100
_BOUNDARY_PHOTOS = 300
_FRAMES = 3  # of one photo, at most
_SAMPLES = 250  # pixels of each frame
_RECIPE = Recipe(units=48, passes=8, batch=1000, rate=0.005, decay=0.1, dropout=0)
_OUTLINE_WEIGHT = 4  # of an outline pixel against another, so that outlines come near the silhouette's 1
_FIGURE_WEIGHT = 2.2  # IoU is highest when a pixel counts as figure from a probability of about a third


@dataclass(frozen=True)
class PixelTruth:
    """A photo's figure and void pixels, ready to be cut to any frame."""

    figure: Octaves
    void: Octaves

    @classmethod
    def of(cls, photo: TrainingPhoto) -> "PixelTruth":
        return cls(*(mask_octaves(mask, photo) for mask in figure_and_void(photo.instances, photo.size)))

    def within(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The frame's figure, and its pixels that can be judged."""
        return frame.cut(self.figure) > 127, frame.cut(self.void) <= 127


def fit_pixel_classifiers(
    corpus: Corpus, photos: list[tuple[TrainingPhoto, Peaks]], draft: Model, progress: Progress
) -> ShapeModel:
    """The draft's shape model with its two classifiers. `photos` come with their held-out peaks, best first."""
    for_boundaries, for_frames, *for_rounds = progress.split(2, 6, *[1.5] * ROUNDS)
    found = for_boundaries.map(
        partial(_boundary_samples, corpus, Segmenter(draft)), photos[:_BOUNDARY_PHOTOS]
    )
    features, on_outline = map(np.concatenate, zip(*chain.from_iterable(found), strict=True))
    boundary = _fit(features, on_outline, np.where(on_outline, _OUTLINE_WEIGHT, 1))
    shapes = replace(Segmenter(draft).shapes, boundary=boundary)
    frames = for_frames.map(
        partial(_frame_samples, corpus, Segmenter(replace(draft, shapes=shapes))), photos[:_PHOTOS]
    )
    return replace(shapes, refinement=_fit_rounds(list(chain.from_iterable(frames)), for_rounds))


def mask_octaves(mask: Mask, photo: TrainingPhoto) -> Octaves:
    return Octaves(np.ascontiguousarray(decode_mask(mask, photo.size[1], photo.size[0])) * np.uint8(255))


class _Samples(NamedTuple):
    """Some pixels of one frame."""

    cues: Cues
    chosen: np.ndarray  # (n,) flat indices
    figure: np.ndarray  # (n,)
    weights: np.ndarray  # (n,)


def _detected(
    corpus: Corpus, segmenter: Segmenter, photo: TrainingPhoto, peaks: Peaks
) -> tuple[Octaves, Trace, np.ndarray]:
    """A photo, its trace, and its first few hypotheses."""
    model, image = segmenter.model, photo.read()
    trace = held_out_trace(
        corpus, photo, peaks, verification_levels(image, model), model, model.counts[-1], "Q"
    )
    passing = len(trace.detections.above(segmenter.limits(trace)[1]))
    return Octaves(image), trace, trace.detections.hypothesis[: np.clip(passing, 1, _FRAMES)]


def _boundary_samples(
    corpus: Corpus, segmenter: Segmenter, item: tuple[TrainingPhoto, Peaks]
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each frame of a photo, the (n, features) of some pixels and whether they lie on an outline."""
    octaves, trace, hypotheses = _detected(corpus, segmenter, *item)
    truth, found = PixelTruth.of(item[0]), []
    for hypothesis in hypotheses:
        shape = segmenter.shape(octaves, trace, hypothesis, "prior")
        figure, judged = truth.within(shape.frame)
        features = boundary_features(Appearance.of(shape.frame.cut(octaves)), shape.prior.mean)
        chosen = _sample(judged, 3 * _SAMPLES)
        found.append((_at(features, chosen), outline(figure).flat[chosen]))
    return found


def _frame_samples(corpus: Corpus, segmenter: Segmenter, item: tuple[TrainingPhoto, Peaks]) -> list[_Samples]:
    octaves, trace, hypotheses = _detected(corpus, segmenter, *item)
    truth, found = PixelTruth.of(item[0]), []
    for hypothesis in hypotheses:
        shape = segmenter.shape(octaves, trace, hypothesis, "aligned")
        figure, judged = truth.within(shape.frame)
        chosen = _sample(judged, _SAMPLES)
        # Large objects hold most pixels, and likely ones have most say over them.
        share = boxes.area(np.array(shape.frame.region)) / np.prod(trace.photo_size)
        weights = np.sqrt(share * trace.hypotheses.score[hypothesis]) * np.where(
            figure.flat[chosen], _FIGURE_WEIGHT, 1
        )
        found.append(
            _Samples(segmenter.cues(shape, octaves, trace, hypothesis), chosen, figure.flat[chosen], weights)
        )
    return found


def _fit_rounds(frames: list[_Samples], spans: list[Progress]) -> Perceptron:
    """Each round is fitted on the beliefs that the rounds before it give."""
    figure, weights = (
        np.concatenate([each.figure for each in frames]),
        np.concatenate([each.weights for each in frames]),
    )
    beliefs = [each.cues.first_belief for each in frames]
    rounds: list[Perceptron] = []

    def advance(index: int) -> np.ndarray:
        cues = frames[index].cues
        if rounds:
            beliefs[index] = rounds[-1].probabilities(cues.features(beliefs[index]))
        return _at(cues.features(beliefs[index]), frames[index].chosen)

    for span in spans:
        rounds.append(_fit(np.concatenate(list(span.map(advance, range(len(frames))))), figure, weights))
    return Perceptron.concatenate([each[None] for each in rounds])


def _fit(features: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> Perceptron:
    """From (n, features) samples with (n,) labels and weights."""
    mean, deviation = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
    scaled, loss = (features - mean) / deviation, log_loss(positive, weights / weights.mean())
    fitted = fit_perceptron(scaled.__getitem__, np.arange(len(scaled)), loss, _RECIPE)
    hidden = fitted.hidden[:, :-1] / deviation
    return replace(fitted, hidden=np.column_stack([hidden, fitted.hidden[:, -1] - hidden @ mean]))


def _sample(allowed: np.ndarray, count: int) -> np.ndarray:
    """The flat indices of up to `count` true pixels of a boolean map."""
    pixels = np.flatnonzero(allowed)
    return pixels[np.random.default_rng(len(pixels)).permutation(len(pixels))[:count]]


def _at(features: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return features.reshape(len(features), -1)[:, pixels].T
