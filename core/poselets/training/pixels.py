"""Fitting the boundary map and the refinement, on the frames of real detections."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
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
from poselets.parallel import parallel_map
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
_MOST_FRAMES = 2000  # each takes 1.3 MB
_BOUNDARY_PHOTOS = 300
_FRAMES = 3  # of one photo, at most
_LEAST_WEIGHT = 0.015  # a frame after a photo's first needs this score × share of the photo
_SAMPLES = 300  # pixels of each frame
_TEXTURE_RECIPE = Recipe(units=64, passes=6, decay=0.5)
_STORED = 24  # the features of cells are kept as int8 multiples of 1 / _STORED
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
    """The draft's shape model with its classifiers. `photos` come with their held-out peaks, best first."""
    for_boundaries, for_frames, for_texture, *for_rounds = progress.split(2, 5, 1.5, *[1.5] * ROUNDS)
    found = for_boundaries.map(
        partial(_boundary_samples, corpus, Segmenter(draft)), photos[:_BOUNDARY_PHOTOS]
    )
    features, on_outline = map(np.concatenate, zip(*chain.from_iterable(found), strict=True))
    boundary = _fit(features, on_outline, np.where(on_outline, _OUTLINE_WEIGHT, 1))
    shapes = replace(Segmenter(draft).shapes, boundary=boundary)
    sample = partial(_frame_samples, corpus, Segmenter(replace(draft, shapes=shapes)))
    frames = list(
        islice(chain.from_iterable(for_frames.map(sample, photos[: _MOST_FRAMES // 2])), _MOST_FRAMES)
    )
    texture = _fit_texture(frames, for_texture)
    # A frame's first belief comes from the half that did not learn from it.
    firsts = list(
        parallel_map(lambda i: frames[i].cues.first_belief(texture[[_half(i, frames)]]), range(len(frames)))
    )
    return replace(shapes, texture=texture, refinement=_fit_rounds(frames, firsts, for_rounds))


def mask_octaves(mask: Mask, photo: TrainingPhoto) -> Octaves:
    return Octaves(np.ascontiguousarray(decode_mask(mask, photo.size[1], photo.size[0])) * np.uint8(255))


class _Samples(NamedTuple):
    """Some pixels of one frame."""

    cues: Cues
    chosen: np.ndarray  # (n,) flat indices
    figure: np.ndarray  # (n,)
    weights: np.ndarray  # (n,)
    cell_figure: np.ndarray  # (cells,) the weighted share of figure in each cell
    cell_weights: np.ndarray  # (cells,)


def _detected(
    corpus: Corpus, segmenter: Segmenter, photo: TrainingPhoto, peaks: Peaks
) -> tuple[Octaves, Trace, np.ndarray]:
    """A photo, its trace, and the few hypotheses that matter most to its pixels."""
    model, image = segmenter.model, photo.read()
    trace = held_out_trace(
        corpus, photo, peaks, verification_levels(image, model), model, model.counts[-1], "Q"
    )
    passing = trace.detections[: max(len(trace.detections.above(segmenter.limits(trace)[1])), 1)]
    weight = passing.score * boxes.area(passing.box) / np.prod(trace.photo_size)
    order = np.argsort(-weight)[: np.clip((weight > _LEAST_WEIGHT).sum(), 1, _FRAMES)]
    return Octaves(image), trace, passing.hypothesis[order]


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
        weights = (
            np.sqrt(share * trace.hypotheses.score[hypothesis]) * judged * np.where(figure, _FIGURE_WEIGHT, 1)
        )
        cues = segmenter.cues(shape, octaves, trace, hypothesis)
        by_cell = cues.by_cell(weights * figure) / (cues.by_cell(weights) + 1e-9), cues.by_cell(weights)
        found.append(_Samples(cues, chosen, figure.flat[chosen], weights.flat[chosen], *by_cell))
    return found


def _half(index: int, frames: list[_Samples]) -> int:
    return 2 * index // len(frames)


def _fit_texture(frames: list[_Samples], progress: Progress) -> Perceptron:
    """Two classifiers of cells, each fitted without one half of the frames."""
    mean = np.mean([each.cues.cell_features().mean(axis=1) for each in frames[::10]], axis=0)
    stored = np.concatenate(
        [
            np.rint((each.cues.cell_features().T - mean) * _STORED).clip(-127, 127).astype(np.int8)
            for each in frames
        ]
    )
    weights = np.concatenate([each.cell_weights for each in frames])
    halves = np.concatenate(
        [np.full(len(each.cell_weights), _half(i, frames)) for i, each in enumerate(frames)]
    )
    loss = log_loss(np.concatenate([each.cell_figure for each in frames]), weights / weights.mean())

    def fit(half: int) -> Perceptron:
        rows = np.flatnonzero((halves != half) | (len(frames) == 1))
        fitted = fit_perceptron(lambda some: stored[some] / np.float32(_STORED), rows, loss, _TEXTURE_RECIPE)
        return _uncentred(fitted, mean, 1)[None]

    return Perceptron.concatenate(list(progress.map(fit, range(2))))


def _fit_rounds(frames: list[_Samples], firsts: list[np.ndarray], spans: list[Progress]) -> Perceptron:
    """Each round is fitted on the beliefs that the rounds before it give."""
    figure, weights = (
        np.concatenate([each.figure for each in frames]),
        np.concatenate([each.weights for each in frames]),
    )
    beliefs = list(firsts)
    rounds: list[Perceptron] = []

    def advance(index: int) -> np.ndarray:
        cues = frames[index].cues
        if rounds:
            beliefs[index] = rounds[-1].probabilities(cues.features(firsts[index], beliefs[index]))
        return _at(cues.features(firsts[index], beliefs[index]), frames[index].chosen)

    for span in spans:
        rounds.append(_fit(np.concatenate(list(span.map(advance, range(len(frames))))), figure, weights))
    return Perceptron.concatenate([each[None] for each in rounds])


def _fit(features: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> Perceptron:
    """From (n, features) samples with (n,) labels and weights."""
    mean, deviation = features.mean(axis=0), features.std(axis=0) + np.float32(1e-3)
    scaled, loss = (features - mean) / deviation, log_loss(positive, weights / weights.mean())
    return _uncentred(
        fit_perceptron(scaled.__getitem__, np.arange(len(scaled)), loss, _RECIPE), mean, deviation
    )


def _uncentred(fitted: Perceptron, mean: np.ndarray, deviation: np.ndarray | int) -> Perceptron:
    """A perceptron that was fitted on `(inputs - mean) / deviation`, for the inputs themselves."""
    hidden = fitted.hidden[:, :-1] / deviation
    return replace(fitted, hidden=np.column_stack([hidden, fitted.hidden[:, -1] - hidden @ mean]))


def _sample(allowed: np.ndarray, count: int) -> np.ndarray:
    """The flat indices of up to `count` true pixels of a boolean map."""
    pixels = np.flatnonzero(allowed)
    return pixels[np.random.default_rng(len(pixels)).permutation(len(pixels))[:count]]


def _at(features: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    return features.reshape(len(features), -1)[:, pixels].T
