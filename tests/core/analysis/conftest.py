"""The drawn figures, and a detector of them."""

import shutil

import pytest
from msgspec.structs import replace as edit

from figures import FIGURES
from poselets.formats.reading import read_dataset
from poselets.models.poselet.detector import Detector


@pytest.fixture(scope="module")
def detector(figures_model):
    return Detector(figures_model)


@pytest.fixture(scope="module")
def training():
    return read_dataset(FIGURES / "train.json")


@pytest.fixture
def dataset(tmp_path):
    """A private copy of twelve held-out pictures."""
    whole = read_dataset(FIGURES / "test.json")
    for photo in whole.photos[:12]:
        shutil.copy(whole.path(photo), tmp_path / photo.name)
    return edit(whole, root=tmp_path, photos=whole.photos[:12])
