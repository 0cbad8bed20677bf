"""A poselet's examples and their pictures."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace as edit
from PIL import Image

from figures import FIGURES
from poselets.analysis.examples import ExampleFinder, TrainingPhotos, read_photos
from poselets.analysis.pictures import edge_weights, window_picture, window_transform
from poselets.features.hog import hog
from poselets.media.sources import PhotoFile


def test_examples_come_from_the_training_photos_or_the_best_matches(figures_model, dataset, training):
    stored, seed = figures_model.poselets.examples[0], figures_model.poselets.seeds.points[0]
    assert not TrainingPhotos(figures_model, [dataset]).any()
    examples = TrainingPhotos(figures_model, [training]).examples(0)
    assert [each.instance for each in examples] == stored.instance[stored.photo >= 0].tolist()
    assert examples[0].points[seed[:, 2] > 0] == pytest.approx(seed[seed[:, 2] > 0], abs=1e-3)
    assert any(each.is_mirrored for each in examples)
    for each in examples:  # the residual is what is left between the keypoints as they are drawn
        shared = (seed[:, 2] > 0) & (each.points[:, 2] > 0)
        wanted, given = seed[shared, :2], each.points[shared, :2]
        left = np.linalg.norm(given - wanted) / np.linalg.norm(wanted - wanted.mean(axis=0))
        assert each.residual == pytest.approx(left, abs=1e-3)

    elsewhere = TrainingPhotos(figures_model, [dataset, read_photos(FIGURES / "images")]).examples(0)
    assert [each.source.name for each in elsewhere] == [each.source.name for each in examples]
    assert {(each.photo_id, each.points) for each in elsewhere} == {(None, None)}

    info = figures_model.info
    matches = ExampleFinder(dataset, dataset.categories[0], info.skeleton, info.scales).best_matches(
        figures_model, 0
    )
    distances = [each.distance for each in matches]
    assert distances and distances == sorted(distances)


def test_a_namesake_is_not_a_training_photo(figures_model, training, dataset):
    dataset.path(dataset.photos[0]).rename(dataset.root / training.photos[0].name)
    assert not TrainingPhotos(figures_model, [read_photos(dataset.root)]).any()


def test_a_training_photo_that_was_saved_again_is_known_by_name_and_size(figures_model, training, tmp_path):
    (folder := tmp_path / "again").mkdir()
    index = int(figures_model.poselets.examples.photo[0, 0])
    name = Path(figures_model.info.photos[index][1]).name
    with Image.open(FIGURES / "images" / name) as photo:
        photo.save(folder / name, quality=30)
        width, height = photo.size

    def examples(sizes):
        model = replace(figures_model, info=edit(figures_model.info, photo_sizes=tuple(sizes)))
        return TrainingPhotos(model, [read_photos(folder)]).examples(0)

    offsets = [number - index for number in range(len(figures_model.info.photos))]
    assert examples((width + each, height) for each in offsets)[0].source.name == name
    assert not examples((width + each, height + 1) for each in offsets)
    assert not examples((width, height) for _ in offsets)  # from one camera, so the size proves nothing


def test_pictures_show_the_window_and_the_edges(tmp_path):
    pixels = np.zeros((1200, 1600, 3), np.uint8)
    pixels[:, 1000:] = 255
    Image.fromarray(pixels).save(tmp_path / "edge.jpg")
    transform = window_transform(np.array([600, 200, 1400, 1000]), (8, 8))
    picture = window_picture(PhotoFile(tmp_path / "edge.jpg"), transform, (8, 8), 8)
    assert picture[:, :31].max() < 20 < 235 < picture[:, 33:].min()
    weights, directions = edge_weights(hog(picture), np.array([8, 8]))
    assert abs(directions[weights.sum(axis=(0, 1)).argmax()]) == pytest.approx([0, 1])
