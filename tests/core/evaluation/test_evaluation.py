import json
from pathlib import Path

import msgspec
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from figures import FIGURES
from poselets._utils.errors import PoseletsError
from poselets.evaluation.curves import PrecisionRecallCurve
from poselets.evaluation.matching import GroundTruth, Outcome, match
from poselets.evaluation.report import evaluate
from poselets.formats.coco.detections import group_by_photo
from poselets.formats.coco.results import Result, read_results
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Category, Dataset, Instance, Photo

PERSON = Category(1, "person")


def one_photo(*instances):
    return Dataset(Path(), (PERSON,), (Photo(1, "a.jpg", 500, 500, instances, frozenset({1})),))


def test_matching_follows_voc():
    truth = GroundTruth.of(
        [
            Instance(1, 1, Box(0, 0, 10, 10)),
            Instance(2, 1, Box(2, 0, 10, 10)),
            Instance(3, 1, Box(50, 0, 10, 10), difficult=True),
            Instance(4, 1, Box(100, 0, 90, 90), crowd=True),
            Instance(5, 1, Box(200, 0, 10, 10)),
        ]
    )
    cases = [
        ((0, 0, 10, 10), 0.5, Outcome.FALSE),  # a repeat does not fall back on the free neighbour
        ((0, 0, 10, 9), 0.9, Outcome.HIT),
        ((50, 0, 60, 10), 0.8, Outcome.IGNORED),
        ((50, 0, 60, 10), 0.7, Outcome.IGNORED),
        ((110, 0, 120, 10), 0.6, Outcome.IGNORED),
        ((200, 0, 210, 5), 0.4, Outcome.HIT),  # an IoU of exactly a half counts
        ((300, 0, 310, 10), 0.3, Outcome.FALSE),
    ]
    corners, scores, expected = map(np.array, zip(*cases, strict=True))
    assert match(corners, scores, truth).outcome.tolist() == expected.tolist()


def test_eleven_point_ap_reaches_recall_three_tenths_exactly():
    curve = PrecisionRecallCurve.of(np.arange(5, 0, -1), np.array([1, 0, -1, 1, 1]), 10)
    assert curve.ap == pytest.approx((1 + 1 + 0.75 + 0.75) / 11)
    assert curve.area == pytest.approx(0.1 + 0.075 + 0.075)
    assert (curve.recall_at(0), curve.recall_at(1), curve.best_threshold) == (0.1, 0.3, 1)
    assert curve.working_threshold == 0.5


def test_difficult_objects_neither_help_nor_harm():
    dataset = one_photo(Instance(1, 1, Box(0, 0, 10, 10)), Instance(2, 1, Box(50, 0, 10, 10), difficult=True))
    results = [Result(image_id=1, bbox=Box(x, 0, 10, 10), score=score) for x, score in ((0, 0.5), (50, 0.9))]
    for given in results, results[:1]:
        report = evaluate(dataset, PERSON, given)
        assert (report.objects, report.ap, report.coco_box["ap"]) == (1, 1, pytest.approx(1))
    assert evaluate(dataset, PERSON, []).ap == 0


@pytest.mark.parametrize(("kind", "field"), [("bbox", "coco_box"), ("keypoints", "coco_keypoints")])
def test_coco_figures_are_those_of_pycocotools(kind, field):
    dataset, random = read_dataset(FIGURES / "test.json"), np.random.default_rng(0)
    results = [
        Result(
            image_id=photo.id,
            category_id=1,
            bbox=Box(*(each.box + random.normal(0, 5, 4)).tolist()),
            score=random.random(),
            keypoints=tuple((each.points + random.normal(0, 3, (13, 3))).ravel().tolist()),
        )
        for photo in dataset.photos
        for each in photo.instances * 2
    ]
    truth = COCO(FIGURES / "test.json")
    reference = COCOeval(truth, truth.loadRes(json.loads(msgspec.json.encode(results))), kind)
    reference.params.kpt_oks_sigmas = np.array(
        [0.07, *np.repeat([0.079, 0.072, 0.062, 0.107, 0.087, 0.089], 2)]
    )
    reference.evaluate(), reference.accumulate(), reference.summarize()
    report = evaluate(dataset, dataset.categories[0], results)
    assert list(getattr(report, field).values()) == pytest.approx(reference.stats[:3])
    rates = [recall for _, recall in report.torso_roc]
    assert rates == sorted(rates) and rates[0] < rates[-1] == 1


def test_results_match_by_path_then_id_then_unique_base_name():
    names = "x/a.jpg", "y/a.jpg", "y/b.jpg"
    dataset = Dataset(Path(), (PERSON,), tuple(Photo(n, name) for n, name in enumerate(names, 1)))

    def photo_of(**keys):
        grouped = group_by_photo([Result(score=1, **keys)], dataset, PERSON)
        return next(photo for photo, found in grouped.items() if found)

    assert photo_of(image_id=2, file_name="a.jpg") == 2
    assert photo_of(file_name="y\\a.jpg") == 2
    assert photo_of(image_id=1, file_name="y/a.jpg") == 2
    assert photo_of(file_name="elsewhere/b.jpg") == 3
    assert photo_of(image_id=1, file_name="b.jpg") == 3  # an id from another data set
    with pytest.raises(PoseletsError, match="None of the 1 results"):
        photo_of(file_name="a.jpg")


@pytest.mark.parametrize("text", ["", "{}", '[{"score": 1}]', '[{"bbox": [1, 2], "score": 1}]'])
def test_a_bad_results_file_is_named(tmp_path, text):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(PoseletsError, match=r"r\.json"):
        read_results(tmp_path / "r.json")


def test_no_threshold_separates_equal_scores():
    curve = PrecisionRecallCurve.of(np.array([0.9] * 2 + [0.5] * 6), np.array([1] * 3 + [0] * 5), 3)
    assert (curve.best_threshold, curve.recall_at(0)) == (0.9, 2 / 3)
