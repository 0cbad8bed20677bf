"""What an update learns about a background that repeats."""

import cv2
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from poselets.features.extractor import HogExtractor
from poselets.features.pyramid import ImagePyramid, Scales
from poselets.models.poselet.exemplars import Exemplars, _squared_distances
from poselets.models.poselet.foreground import CERTAIN, SILHOUETTE_GRID, PhotoCells
from poselets.models.poselet.training.foreground import fit_foreground


def texture(seed, width, height, blocks=6):
    coarse = np.random.default_rng(seed).integers(0, 256, (blocks, blocks, 3), np.uint8)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_NEAREST)


def photo(place, number):
    """The cells of one place with one object in it, and the (1, 4) box of that object."""
    image, (x, y) = (
        texture(place, 240, 160, 6 + 40 * place),
        np.random.default_rng(number).integers(10, (190, 70)),
    )
    image[y : y + 80, x : x + 40] = texture(100 + number, 40, 80)
    octaves = HogExtractor().of(ImagePyramid(image)).levels(Scales(levels_per_octave=1))
    return PhotoCells.of(octaves, (240, 160)), np.array([[x, y, x + 40, y + 80]], float)


@pytest.fixture(scope="module")
def classifier():
    return fit_foreground([photo(0, number) for number in range(12)])


def test_a_new_object_stands_out_from_a_known_background(classifier):
    cells, box = photo(0, 50)
    silhouette = cells.silhouettes(classifier, box).reshape(SILHOUETTE_GRID) / CERTAIN
    assert silhouette[2:-2, 2:-2].mean() > 0.8 and silhouette[:, [0, -1]].mean() < 0.2


def test_a_silhouette_counts_only_in_the_same_place(classifier):
    descriptions = np.eye(3)  # as unlike each other as most are
    known, same_place, elsewhere = (
        Exemplars.of(descriptions[[number]], box, cells, classifier, 3)
        for number, (cells, box) in enumerate([photo(0, 0), photo(0, 50), photo(1, 50)])
    )
    elsewhere.silhouette[:] = same_place.silhouette
    assert same_place.similarity(known) > 5 * elsewhere.similarity(known)


def test_squared_distances():
    first, second = np.random.default_rng(0).normal(size=(2, 5, 9))
    assert _squared_distances(first, second[:3]) == pytest.approx(cdist(first, second[:3], "sqeuclidean"))
