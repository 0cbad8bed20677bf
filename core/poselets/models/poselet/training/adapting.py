"""The poselet settings and advice that follow from the labels: the objects' direction, shape and size."""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from poselets.features.hog import CELL
from poselets.features.pyramid import Scales
from poselets.labels import boxes
from poselets.models.poselet.training.settings import Settings
from poselets.training.readiness import Advice, faces_any_way
from poselets.training.training_set import TrainingSet

_FEW_OBJECTS = 100
_RARE_KEYPOINT = 0.1  # share of the objects with keypoints
_NOTABLE = 0.1  # share of the objects from which a fault is worth a word
_TURNING_SHAPES = (9, 7), (8, 8), (7, 9)
# Part maps change less with scale than edges do, and still show an object that is too small to have edges.
_DEEP_SCALES = Scales(levels_per_octave=3, max_enlargement=2.8, min_pixels=1_400_000)
_TURNED_BACKGROUNDS, _TURNED_SELECTION = 270, 300  # photos
_AMPLE_CELLS = 16  # along a small object: its parts have poselets of their own, and finer scales add nothing
_LEAST_CELLS = 12  # along a typical object: with fewer, only the whole of it fills a window
_FEWEST_PIXELS, _MOST_PIXELS, _MOST_ENLARGEMENT = 200_000, 9_000_000, 4.0


def adapt(settings: Settings, training_set: TrainingSet) -> Settings:
    """Fill in the automatic settings. `shapes` and `scales` count as automatic while they have their defaults."""
    default, posed = Settings(), training_set.objects.posed
    if settings.any_rotation is None:
        settings = replace(settings, any_rotation=faces_any_way(training_set))
    if settings.any_rotation:  # turned copies of a few photos soon repeat themselves
        settings = replace(
            settings,
            background_photos=min(
                settings.background_photos, max(len(training_set.photos), _TURNED_BACKGROUNDS)
            ),
            selection_photos=min(settings.selection_photos, max(len(training_set.photos), _TURNED_SELECTION)),
        )
    if settings.shapes == default.shapes:
        width, height = boxes.sizes(training_set.objects.box[posed]).T
        if settings.any_rotation:
            settings = replace(settings, shapes=_TURNING_SHAPES)
        elif (width > height).mean() > 0.5:
            settings = replace(settings, shapes=tuple((columns, rows) for rows, columns in settings.shapes))
    if settings.scales == default.scales:
        usual = _DEEP_SCALES if settings.features == "deep" else default.scales
        settings = replace(settings, scales=_scales(training_set, usual))
    return settings.fitted_to(int(posed.sum()))


def _scales(training_set: TrainingSet, usual: Scales) -> Scales:
    """The usual scales, started coarser if all objects are large, or finer if most are small."""
    sizes = np.array([photo.size for photo in training_set.photos], float)[training_set.object_photo]
    known = training_set.objects.posed & sizes.all(axis=1)
    if not known.any():
        return usual
    sizes, cells = sizes[known], boxes.sizes(training_set.objects.box[known]).max(axis=1).clip(1) / CELL
    pixels_per_cell = sizes.prod(axis=1) / cells**2  # of the photo, when its object is one cell long
    ample = max(int(np.quantile(pixels_per_cell, 0.9) * _AMPLE_CELLS**2), _FEWEST_PIXELS)
    if np.median(cells * [usual.first(*size) for size in sizes]) < _LEAST_CELLS:
        least = min(int(np.median(pixels_per_cell) * _LEAST_CELLS**2), _MOST_PIXELS)
        enlargement = np.clip(_LEAST_CELLS / np.median(cells), usual.max_enlargement, _MOST_ENLARGEMENT)
        return replace(
            usual,
            max_enlargement=float(enlargement),
            min_pixels=max(least, usual.min_pixels),
            max_pixels=max(least, usual.max_pixels),
        )
    if ample >= usual.min_pixels:
        return usual
    # Unless the training photos themselves need shrinking, a larger photo may well be a wider view.
    shrunk = np.median(sizes.prod(axis=1)) > 2 * ample
    return replace(usual, min_pixels=ample, max_pixels=2 * ample if shrunk else usual.max_pixels)


def poselet_advice(training_set: TrainingSet, settings: Settings) -> Iterator[Advice]:
    settings, rows = adapt(settings, training_set), np.flatnonzero(training_set.objects.posed)
    objects = training_set.objects[rows]
    if len(rows) < _FEW_OBJECTS:
        yield Advice(
            f"{len(rows)} objects give a rough model. Aim for {_FEW_OBJECTS}, or more if their poses vary much."
        )
    rates = (objects.points[..., 2] > 0).mean(axis=0)
    if rare := [
        name for name, rate in zip(training_set.skeleton.names, rates, strict=True) if rate < _RARE_KEYPOINT
    ]:
        names = ", ".join(rare[:4]) + (f" and {len(rare) - 4} more" if len(rare) > 4 else "")
        yield Advice(f"Rarely labelled keypoints will be placed poorly: {names}.")
    scale = np.array(
        [settings.scales.first(*photo.size) if all(photo.size) else np.inf for photo in training_set.photos]
    )
    window = np.max(settings.shapes, axis=1).min() * CELL
    small = boxes.sizes(objects.box).max(axis=1) * scale[training_set.object_photo[rows]] < window
    if small.mean() >= _NOTABLE:
        yield Advice(
            f"{small.mean():.0%} of the objects are smaller than a poselet, and will rarely be found."
        )
    if not training_set.skeleton.mirror_pairs:
        yield Advice(
            "Training also uses mirror images. If any keypoints have a left and a right, pair them in the skeleton."
        )
