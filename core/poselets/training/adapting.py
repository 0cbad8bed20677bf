"""The settings that follow from the labels: which way objects face, their shape, and their size."""

import numpy as np
from msgspec.structs import replace

from poselets import boxes
from poselets.features.hog import CELL
from poselets.features.pyramid import Scales
from poselets.training.corpus import Corpus
from poselets.training.settings import Settings

_SAMPLE = 500  # objects that the long axis is chosen on
_ANY_WAY = np.radians(90)  # that the middle 70% of slopes span; objects that face every way alike give 126°
_TURNING_SHAPES = (9, 7), (8, 8), (7, 9)
_TURNED_BACKGROUNDS, _TURNED_SURVEY = 270, 300  # photos
_AMPLE_CELLS = 16  # along a small object: its parts have poselets of their own, and finer scales add nothing
_LEAST_CELLS = 12  # along a typical object: with fewer, only the whole of it fills a window
_FEWEST_PIXELS, _MOST_PIXELS, _MOST_ENLARGEMENT = 200_000, 9_000_000, 4.0


def adapt(settings: Settings, corpus: Corpus) -> Settings:
    """With every open choice made. `shapes` and `scales` are open while they have their default values."""
    default, posed = Settings(), corpus.objects.posed
    if settings.any_rotation is None:
        settings = replace(settings, any_rotation=faces_any_way(corpus))
    if settings.any_rotation:  # turned copies of a few photos soon repeat themselves
        settings = replace(
            settings,
            background_photos=min(settings.background_photos, max(len(corpus.photos), _TURNED_BACKGROUNDS)),
            survey_photos=min(settings.survey_photos, max(len(corpus.photos), _TURNED_SURVEY)),
        )
    if settings.shapes == default.shapes:
        width, height = boxes.sizes(corpus.objects.box[posed]).T
        if settings.any_rotation:
            settings = replace(settings, shapes=_TURNING_SHAPES)
        elif (width > height).mean() > 0.5:
            settings = replace(settings, shapes=tuple((columns, rows) for rows, columns in settings.shapes))
    if settings.scales == default.scales:
        settings = replace(settings, scales=_scales(corpus, default.scales))
    return settings.fitted_to(int(posed.sum()))


def faces_any_way(corpus: Corpus) -> bool:
    """Whether the objects' long axes slope widely. Facing left and right is one slope: mirroring explains it."""
    objects = corpus.objects[corpus.objects.posed]
    if not len(objects):
        return False
    places, labelled = objects.points[..., 0] + 1j * objects.points[..., 1], objects.points[..., 2] > 0
    sample = np.s_[:: -(-len(objects) // _SAMPLE)]
    sizes = boxes.sizes(objects.box).max(axis=1).clip(1)
    # The axis joins the two keypoints that are far apart and often labelled.
    reach = sum(
        abs(each[:, None] - each) * np.outer(has, has) / size
        for each, has, size in zip(places[sample], labelled[sample], sizes[sample], strict=True)
    )
    first, second = np.unravel_index(np.argmax(reach), np.shape(reach))
    axes = (places[:, first] - places[:, second])[labelled[:, first] & labelled[:, second]]
    slopes = np.arctan2(axes.imag, abs(axes.real))
    return bool(len(slopes) and np.ptp(np.quantile(slopes, [0.15, 0.85])) > _ANY_WAY)


def _scales(corpus: Corpus, usual: Scales) -> Scales:
    """The usual scales, started coarser if all objects are large, or finer if most are small."""
    sizes = np.array([photo.size for photo in corpus.photos], float)[corpus.object_photo]
    known = corpus.objects.posed & sizes.all(axis=1)
    if not known.any():
        return usual
    sizes, cells = sizes[known], boxes.sizes(corpus.objects.box[known]).max(axis=1).clip(1) / CELL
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
