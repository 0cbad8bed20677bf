import json
from pathlib import Path

import numpy as np
import pytest

from poselets import Detector, Segmenter, read_image, save_model
from poselets._utils.resources import PERSON_MODEL, SAMPLE_DATA
from poselets.labels import boxes
from poselets.labels.masks import decode_mask

RELEASED = Path(__file__).parents[3] / "cases/released-models/figure-1.npz"  # written by commit 2df59fe


@pytest.fixture(scope="module")
def detector():
    return Detector()


def test_it_is_small_and_offers_the_four_sizes(detector):
    assert PERSON_MODEL.stat().st_size < 10**7
    assert detector.model.counts == [10, 40, 100, 200]


@pytest.mark.parametrize(
    ("name", "person"),
    [("astronaut", (20, 15, 365, 512)), ("grace_hopper", (0, 25, 512, 600)), ("camera", (0, 62, 335, 512))],
)
def test_its_best_detection_is_the_person(detector, name, person):
    found = detector.detect(read_image(SAMPLE_DATA / "photos" / f"{name}.jpg")).above(detector.threshold)
    assert boxes.iou(found.box[0], np.array(person)) > 0.5


@pytest.mark.parametrize("name", ["coffee", "rocket"])
def test_it_finds_nobody_in_photos_without_people(detector, name):
    assert not len(
        detector.detect(read_image(SAMPLE_DATA / "photos" / f"{name}.jpg")).above(detector.threshold)
    )


@pytest.mark.parametrize(
    ("model", "photo", "box", "score", "places", "area"),
    [
        (
            RELEASED,
            "figures/images/test_001.jpg",
            (142.44, 34.22, 219.75, 157.89),
            0.999,
            (182.47, 43.73, 193.85, 62.21),
            3430,
        ),
        (
            PERSON_MODEL,
            "photos/astronaut.jpg",
            (61.51, 19.54, 388.46, 484.05),
            0.924,
            (219.15, 122.82, 240.15, 103.45),
            105_951,
        ),
    ],
    ids=("version 1", "person"),
)
def test_a_model_gives_what_the_first_release_gave(model, photo, box, score, places, area, tmp_path):
    with np.load(RELEASED) as stored:
        assert json.loads(stored["metadata"].tobytes())["version"] == 1
    detector, image = Detector(model), read_image(SAMPLE_DATA / photo)
    save_model(detector.model, tmp_path / "again.npz")
    for each in detector, Detector(tmp_path / "again.npz"):
        trace = each.trace(image)
        best = each.model.pose_estimator.refine(image, trace.detections[:1])
        assert best.box[0] == pytest.approx(box, abs=1)
        assert best.score[0] == pytest.approx(score, abs=0.01)
        assert best.keypoints[0, :2, :2].ravel() == pytest.approx(places, abs=1)
        mask = Segmenter(each.model).masks(image, trace)[0]
        assert decode_mask(mask, *image.shape[:2]).sum() == pytest.approx(area, rel=0.05)
