"""Fitting section 7: each poselet's mask, the threshold and cut-off, the boundary map and the refinement."""

from dataclasses import dataclass, replace

import numpy as np

from poselets import boxes
from poselets.arrays import rows_by_group
from poselets.detection.activations import Peaks
from poselets.detection.model import MASK_CELL, Model, Poselets, ShapeModel
from poselets.detection.trace import Trace, interpret
from poselets.evaluation.pixels import figure_and_void
from poselets.features.pyramid import Octaves
from poselets.images import read_image
from poselets.labels import Mask
from poselets.labels.masks import decode_mask
from poselets.segmentation.boundaries import boundary_features, outline
from poselets.segmentation.frame import Frame
from poselets.segmentation.prior import MARGIN, shape_prior
from poselets.segmentation.refinement import ROUNDS, Cues
from poselets.segmentation.segmenter import Segmenter, cues
from poselets.training.corpus import Corpus, TrainingPhoto
from poselets.training.layers import SCORES, photo_evidence
from poselets.training.linear import fit_logistic_regression
from poselets.training.progress import Progress

ALPHA = 1.0
_MIN_MASKS = 10
_PHOTOS = 300  # that the threshold, the boundary map and the refinement are fitted on
_FRAMES = 500  # at most, for the refinement
_SAMPLES = 600  # pixels of each frame
_THRESHOLDS = np.geomspace(0.003, 0.8, 40)
_CUTOFFS = np.arange(18, 1, -1) / 20
_OUTLINE_WEIGHT = 6  # of an outline pixel against another, so that outlines come near the silhouette's 1


def has_masks(corpus: Corpus) -> bool:
    return sum(len(_masks(photo)) for photo in corpus.photos) >= _MIN_MASKS


def fit_shapes(corpus: Corpus, peaks: list[Peaks], model: Model, progress: Progress) -> ShapeModel:
    """`peaks` are each training photo's held-out ones."""
    for_masks, for_limits, for_boundaries, for_refinement = progress.split(1, 3, 1, 3)
    masks = average_masks(corpus, model.poselets, for_masks)
    usable = [index for index, photo in enumerate(corpus.photos) if _masks(photo)]
    # Photos where every object has a mask judge best, and only a complete one has background.
    usable.sort(
        key=lambda i: (
            not corpus.photos[i].complete,
            _unmasked(corpus.photos[i]) > 0.1,
            corpus.photos[i].digest,
        )
    )
    photos = [(corpus.photos[index], peaks[index]) for index in usable[:_PHOTOS]]

    def tables(item: tuple[TrainingPhoto, Peaks]) -> np.ndarray:
        truth = _Truth.of(item[0])
        found = (photo_evidence(corpus, *item, model.poselets[:count]) for count in model.counts)
        return np.array(
            [
                [
                    _overlaps(interpret(evidence, model.layers[count, scores], scores), truth, model, masks)
                    for scores in SCORES
                ]
                for count, evidence in zip(model.counts, found, strict=True)
            ]
        )

    shared, either = np.moveaxis(np.sum(list(for_limits.map(tables, photos)), axis=0), 2, 0)
    iou = shared / np.maximum(either, 1) - 1e-3 * _CUTOFFS[:, None]  # among equals, segment more objects
    cutoff, threshold = np.divmod(iou.reshape(*iou.shape[:2], -1).argmax(axis=-1), len(_THRESHOLDS))
    limits = np.stack([_THRESHOLDS[threshold], _CUTOFFS[cutoff]], axis=-1)
    boundary = _fit_boundaries([photo for photo, _ in photos], for_boundaries)
    draft = ShapeModel(masks, limits, boundary, ALPHA, np.zeros(0))
    return replace(
        draft, refinement=_fit_refinement(corpus, photos, replace(model, shapes=draft), for_refinement)
    )


def average_masks(corpus: Corpus, poselets: Poselets, progress: Progress) -> np.ndarray:
    """Each poselet's mean mask over its aligned examples that have one; all 0 if none has."""
    examples, shapes = poselets.examples, poselets.filters.shape + 2 * MARGIN
    slots = np.argwhere(examples.photo >= 0)
    by_photo = rows_by_group(examples.photo[*slots.T], len(corpus.photos))

    def cut(index: int) -> list[tuple[int, np.ndarray]]:
        photo, found = corpus.photos[index], []
        for instance, mask in _masks(photo).items():
            if len(mine := slots[by_photo[index]][examples.instance[*slots[by_photo[index]].T] == instance]):
                octaves = _octaves(mask, photo)
                found += [
                    (p, octaves.patch(examples.transform[p, rank], shapes[p], MASK_CELL)) for p, rank in mine
                ]
        return found

    sums, counts = np.zeros((len(shapes), *shapes.max(axis=0) * MASK_CELL)), np.zeros((len(shapes), 1, 1))
    for found in progress.map(cut, range(len(corpus.photos))):
        for p, patch in found:
            sums[p, : patch.shape[0], : patch.shape[1]] += patch
            counts[p] += 1
    return np.rint(sums / np.maximum(counts, 1)).astype(np.uint8)


@dataclass(frozen=True)
class _Truth:
    """A photo's figure and void pixels, ready to be cut to any frame."""

    figure: Octaves
    void: Octaves

    @classmethod
    def of(cls, photo: TrainingPhoto) -> "_Truth":
        return cls(*(_octaves(mask, photo) for mask in figure_and_void(photo.instances, photo.size)))

    def within(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        """The frame's figure, and its pixels that can be judged."""
        return frame.cut(self.figure) > 127, frame.cut(self.void) <= 127


def _overlaps(trace: Trace, truth: _Truth, model: Model, masks: np.ndarray) -> np.ndarray:
    """(2, cut-offs, thresholds) the pixels of the intersection and union of the thresholded priors and the truth."""
    whole = Frame.around(np.array([0, 0, *trace.photo_size]), trace.photo_size)
    figure, judged = truth.within(whole)
    canvas, tables = np.zeros(figure.shape, np.float32), []
    detections = trace.detections
    for upper, cutoff in zip([2, *_CUTOFFS], _CUTOFFS, strict=False):
        joining = detections.hypothesis[(detections.score >= cutoff) & (detections.score < upper)]
        for hypothesis in joining:
            region = np.array(Frame.around(trace.bounds.boxes[hypothesis], trace.photo_size).region)
            left, top, right, bottom = np.rint(whole.local(region)).astype(int)
            part = np.s_[top:bottom, left:right]
            canvas[part] = np.maximum(
                canvas[part], shape_prior(trace, hypothesis, model.poselets, masks, whole).soft[part]
            )
        if len(joining) or not tables:
            hit, false = (_above(canvas[judged & side]) for side in (figure, ~figure))
            table = np.array([hit, false + (judged & figure).sum()]) * whole.step.prod()
        tables.append(table)
    return np.stack(tables, axis=1)


def _above(values: np.ndarray) -> np.ndarray:
    return len(values) - np.searchsorted(np.sort(values), _THRESHOLDS, side="right")


def _fit_boundaries(photos: list[TrainingPhoto], progress: Progress) -> np.ndarray:
    """Weights that tell the outlines of masks from the rest of their frames."""

    def sample(photo: TrainingPhoto) -> tuple[np.ndarray, np.ndarray]:
        largest = np.argmax(boxes.area(photo.truth.box) * np.isin(photo.truth.instance, list(_masks(photo))))
        frame = Frame.around(photo.truth.box[largest], photo.size)
        figure, judged = _Truth.of(photo).within(frame)
        chosen = _sample(judged)
        features = boundary_features(frame.cut(Octaves(read_image(photo.path))))
        return features[:, *chosen].T, outline(figure)[chosen]

    features, on_outline = map(np.concatenate, zip(*progress.map(sample, photos), strict=True))
    return fit_logistic_regression(features, on_outline, np.where(on_outline, _OUTLINE_WEIGHT, 1))


def _fit_refinement(
    corpus: Corpus, photos: list[tuple[TrainingPhoto, Peaks]], model: Model, progress: Progress
) -> np.ndarray:
    """Each round's weights, fitted on the beliefs that the rounds before it give on real detections."""
    segmenter = Segmenter(model)
    for_frames, *for_rounds = progress.split(ROUNDS, *[1] * ROUNDS)

    def frames(item: tuple[TrainingPhoto, Peaks]) -> list[tuple[Cues, tuple, np.ndarray, float]]:
        trace = interpret(
            photo_evidence(corpus, *item, model.poselets), model.layers[model.counts[-1], "Q"], "Q"
        )
        octaves, truth, found = Octaves(read_image(item[0].path)), _Truth.of(item[0]), []
        for hypothesis in trace.detections.above(segmenter.limits(trace)[1]).hypothesis[
            : -(-_FRAMES // len(photos)) + 1
        ]:
            shape = segmenter.shape(octaves, trace, hypothesis, "aligned")
            figure, judged = truth.within(shape.frame)
            chosen = _sample(judged)
            weight = np.sqrt(boxes.area(np.array(shape.frame.region)) / np.prod(item[0].size))
            found.append(
                (cues(shape, shape.frame.cut(octaves), trace, hypothesis), chosen, figure[chosen], weight)
            )
        return found

    examples = [each for found in for_frames.map(frames, photos) for each in found]
    if not examples:
        return np.zeros(0)
    all_cues, chosen, figures, weights = zip(*examples, strict=True)
    figure, weight = np.concatenate(figures), np.repeat(weights, [len(each) for each in figures])
    beliefs, rounds = [each.first_belief for each in all_cues], []

    def advance(index: int) -> np.ndarray:
        if rounds:
            beliefs[index] = all_cues[index].update(beliefs[index], rounds[-1])
        return all_cues[index].features(beliefs[index])[:, *chosen[index]].T

    for span in for_rounds:
        features = np.concatenate(list(span.map(advance, range(len(examples)))))
        # IoU is highest when a pixel counts as figure from a probability of about 0.4.
        rounds.append(fit_logistic_regression(features, figure, weight * np.where(figure, 1.5, 1)))
    return np.array(rounds)


def _sample(allowed: np.ndarray) -> tuple[np.ndarray, ...]:
    """Indexes up to _SAMPLES of the true pixels of a boolean map."""
    pixels = np.flatnonzero(allowed)
    return np.unravel_index(np.random.default_rng(len(pixels)).permutation(pixels)[:_SAMPLES], allowed.shape)


def _masks(photo: TrainingPhoto) -> dict[int, Mask]:
    return {each.id: each.mask for each in photo.instances if each.mask and not each.crowd}


def _unmasked(photo: TrainingPhoto) -> float:
    """The share of the objects' box area that has no mask."""
    areas = boxes.area(photo.truth.box)
    return areas[~np.isin(photo.truth.instance, list(_masks(photo)))].sum() / max(areas.sum(), 1)


def _octaves(mask: Mask, photo: TrainingPhoto) -> Octaves:
    return Octaves(np.ascontiguousarray(decode_mask(mask, photo.size[1], photo.size[0])) * np.uint8(255))
