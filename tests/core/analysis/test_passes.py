"""Passes over a data set: cached scans, comparison with labels, activations and drawn poselets."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as edit
from PIL import Image
from sklearn.metrics import roc_auc_score

from figures import FIGURES
from poselets._utils.arrays import flatten
from poselets._utils.errors import PoseletsError
from poselets.analysis.activations import AnalysisPass, PoseletActivations, RocCurve
from poselets.analysis.comparison import ComparisonPass
from poselets.analysis.diagnosis import Cause
from poselets.analysis.drawn import DrawnPoseletPass, DrawnSeed, example_finders
from poselets.analysis.passes import ScanSchedule
from poselets.analysis.photos import PhotoAnalyser
from poselets.analysis.scans import Scan, ScanCache
from poselets.evaluation.report import evaluate
from poselets.formats.reading import read_dataset
from poselets.labels import Skeleton
from poselets.models.batch import DetectionTarget
from poselets.models.poselet.batch import detect_all
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.training.labelling import Verdict


@pytest.fixture
def scanned(monkeypatch):
    """A list that grows by one with each scan."""
    calls, trace = [], Detector.trace
    monkeypatch.setattr(Detector, "trace", lambda self, image: calls.append(1) or trace(self, image))
    return calls


def finished(steps):
    list(steps)
    return steps.summary()


def compare(dataset, *analysers, **options):
    return finished(ComparisonPass(dataset, dataset.categories[0], analysers, **options))


def test_curves_and_results_agree_with_the_commands(figures_model, detector, dataset):
    category, analyser = dataset.categories[0], PhotoAnalyser(detector)
    targets = [DetectionTarget.of(dataset, photo, category) for photo in dataset.photos]
    with_context, plain = (
        [result for found in detect_all(Detector(figures_model, scores=scores), targets) for result in found]
        for scores in "Qq"
    )
    found = compare(dataset, analyser, results=plain)
    assert found.models[0].curve.ap == pytest.approx(evaluate(dataset, category, with_context).ap)
    assert (
        found.ablated.curve.ap
        == found.results.curve.ap
        == pytest.approx(evaluate(dataset, category, plain).ap)
    )
    cached = [result for photo in dataset.photos for result in analyser.results(dataset, photo, category)]
    assert [(each.image_id, each.bbox, each.score) for each in cached] == [
        (each.image_id, each.bbox, each.score) for each in with_context
    ]
    assert cached[0].keypoints == pytest.approx(with_context[0].keypoints, abs=0.011)
    for threshold in (0.01, 0.5, 0.99):
        assert np.array_equal(
            found.evidence.causes(threshold) != Cause.FOUND, found.models[0].missed(threshold)
        )


def test_a_photo_is_scanned_once_for_each_model_and_content(
    figures_model, detector, dataset, scanned, tmp_path
):
    cache = ScanCache(tmp_path / "cache")
    analyser = PhotoAnalyser(detector, cache)
    before = compare(dataset, analyser)
    assert len(scanned) == 12

    emptied = edit(dataset, photos=(edit(dataset.photos[0], instances=()), *dataset.photos[1:]))
    after = compare(emptied, analyser)
    assert len(after.models[0].objects) == len(before.models[0].objects) - len(dataset.photos[0].instances)
    assert (
        compare(dataset, PhotoAnalyser(Detector(figures_model), cache)).models[0].curve.ap
        == before.models[0].curve.ap
    )
    assert len(scanned) == 12

    Image.new("RGB", (240, 180), "grey").save(dataset.path(dataset.photos[0]))
    assert not compare(dataset, analyser).models[0].in_photo(dataset.photos[0].id).counts(0.5)[0]
    assert len(scanned) == 13
    compare(dataset, PhotoAnalyser(Detector(figures_model, poselets=10), cache))
    assert len(scanned) == 25


def test_a_photo_is_compared_with_its_labels_once_for_each_model_and_labels(
    figures_model, dataset, tmp_path, monkeypatch
):
    analysed, analyse, cache = [], PhotoAnalyser.analyse, ScanCache(tmp_path / "cache")
    monkeypatch.setattr(PhotoAnalyser, "analyse", lambda *given: analysed.append(1) or analyse(*given))

    def counted(labels, cache=cache, **settings):
        analysed.clear()
        found = compare(labels, PhotoAnalyser(Detector(figures_model, **settings), cache))
        return len(analysed), flatten((found.models, found.ablated, found.evidence, found.poses), "")

    photo, other = dataset.photos[:2]
    dataset, first = edit(dataset, photos=(photo, other)), photo.instances[0]
    fresh = counted(dataset)[1]
    np.testing.assert_equal(counted(dataset), (0, fresh))
    for changed in edit(photo, id=99), edit(photo, instances=(edit(first, box=first.box._replace(x=0)),)):
        labels = edit(dataset, photos=(changed, other))
        np.testing.assert_equal(counted(labels), (1, counted(labels, cache=None)[1]))
    assert counted(dataset, tau=9.0)[0] == 2


def test_the_cache_is_bounded_and_survives_damage(detector, figures_image, tmp_path):
    scan = Scan.of(detector, figures_image)
    ScanCache(tmp_path).put("first", scan)
    size = (tmp_path / "first.scan").stat().st_size
    cache = ScanCache(tmp_path, limit=5 * size)
    for number in range(20):
        cache.put(str(number), scan)
        assert len(list(tmp_path.iterdir())) <= 5
    assert cache.get("first", Scan) is None
    for name, array in flatten(cache.get("19", Scan), "").items():
        assert np.array_equal(array, flatten(scan, "")[name])
    whole = (tmp_path / "19.scan").read_bytes()
    for damaged in b"", whole[:-1], whole[:-8] + bytes(8):
        (tmp_path / "19.scan").write_bytes(damaged)
        assert cache.get("19", Scan) is None
    ScanCache(tmp_path / "19.scan" / "nowhere").put("first", scan)


def test_photos_that_cannot_count_are_left_out_and_counted(detector, dataset, training, scanned):
    photos = list(dataset.photos)
    shutil.copy(training.path(training.photos[0]), dataset.path(photos[0]))
    photos[1] = edit(photos[1], complete=frozenset())
    dataset.path(photos[2]).unlink()
    dataset, analyser = edit(dataset, photos=tuple(photos)), PhotoAnalyser(detector)
    assert compare(dataset, analyser, schedule=ScanSchedule(scanning=False)).waiting == 11
    assert not scanned
    found = compare(dataset, analyser)
    assert (found.photos, found.trained_on, found.unfinished, len(found.problems), len(scanned)) == (
        9,
        1,
        1,
        1,
        9,
    )
    assert compare(dataset, analyser, include_trained=True).photos == 10

    labelled = next(photo for photo in photos[3:] if photo.instances)
    assert "480 × 180" in compare(edit(dataset, photos=(edit(labelled, width=480),)), analyser).problems[0]


def test_roc_area_matches_scikit_learn():
    random = np.random.default_rng(0)
    verdicts = random.integers(-1, 2, 300)
    scores = (random.random(300) + 0.3 * verdicts).round(1)
    known = verdicts >= 0
    assert RocCurve.of(scores, verdicts).area == pytest.approx(roc_auc_score(verdicts[known], scores[known]))
    assert RocCurve.of(scores, verdicts.clip(max=0)) is None


def relabelled(dataset, columns):
    """With only those keypoints, in that order."""
    category = dataset.categories[0]
    skeleton = Skeleton(tuple(category.skeleton.names[each].upper() for each in columns))
    photos = tuple(
        edit(
            photo,
            instances=tuple(edit(i, keypoints=tuple(i.points[columns].ravel())) for i in photo.instances),
        )
        for photo in dataset.photos
    )
    return edit(dataset, categories=(edit(category, skeleton=skeleton),), photos=photos)


def test_activations_are_judged_through_another_skeleton(detector, dataset):
    analyser = PhotoAnalyser(detector)

    def verdicts(labels):
        analyses = finished(AnalysisPass(labels, labels.categories[0], analyser)).analyses
        return np.concatenate([PoseletActivations.of(analyses, poselet).verdict for poselet in range(4)])

    own = verdicts(dataset)
    assert Verdict.TRUE in own
    assert np.array_equal(verdicts(relabelled(dataset, list(range(13))[::-1])), own)
    for columns in ([], [0, 1]):
        coarse = verdicts(relabelled(dataset, columns))
        assert Verdict.FALSE not in coarse[own == Verdict.TRUE]
        assert (coarse[own == Verdict.TRUE] == Verdict.TRUE).mean() > 0.7
    elsewhere = edit(dataset, photos=tuple(edit(photo, instances=()) for photo in dataset.photos))
    assert set(verdicts(relabelled(elsewhere, []))) == {Verdict.FALSE}


def test_a_drawn_poselet_learns_its_pose():
    dataset = read_dataset(FIGURES / "test.json")
    photo, found = dataset.photos[0], example_finders(dataset)
    drawing = DrawnSeed.of(found, photo.id, np.array(photo.instances[0].box.corners))
    loose, strict = (drawing.finder.examples(drawing.nearest(weight)) for weight in (0, 2))
    assert (loose[0].instance, loose[0].distance) == (photo.instances[0].id, pytest.approx(0, abs=1e-4))
    assert [each.distance for each in loose] == pytest.approx([each.residual for each in loose], abs=1e-4)
    assert all(each.distance >= each.residual - 1e-4 for each in strict)

    candidates = drawing.nearest(0.5)
    trial = finished(DrawnPoseletPass(drawing.finder, candidates, 0.5))
    assert (trial.photos, trial.waiting) == (40, 0)
    top = trial.activations.verdict[:10].tolist()
    assert top.count(Verdict.FALSE) <= 2 <= top.count(Verdict.TRUE)

    with pytest.raises(PoseletsError, match="at least 3 keypoints"):
        DrawnSeed.of(found, photo.id, np.array([0, 0, 5, 5.0]))
    few = replace(candidates, examples=replace(candidates.examples, photo=candidates.examples.photo * 0))
    with pytest.raises(PoseletsError, match="examples from 4 photos"):
        DrawnPoseletPass(drawing.finder, few, 0.5)
    unfinished = edit(dataset, photos=tuple(edit(each, complete=frozenset()) for each in dataset.photos))
    with pytest.raises(PoseletsError, match="complete"):
        DrawnPoseletPass(example_finders(unfinished)[0], candidates, 0.5)
