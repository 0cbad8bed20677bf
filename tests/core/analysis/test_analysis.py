"""Cached scans, error kinds, diagnoses, examples and drawn poselets."""

import shutil
from dataclasses import replace
from pathlib import Path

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
from poselets.analysis.diagnosis import Cause, diagnose, why_missed
from poselets.analysis.drawn import DrawnPoseletPass, DrawnSeed, example_finders
from poselets.analysis.examples import ExampleFinder, TrainingPhotos, read_photos
from poselets.analysis.passes import ScanSchedule
from poselets.analysis.photos import PhotoAnalyser, PhotoAnalysis
from poselets.analysis.pictures import edge_weights, window_picture, window_transform
from poselets.analysis.pose_errors import PoseErrors
from poselets.analysis.scans import Scan, ScanActivations, ScanCache, ScoredBoxes
from poselets.evaluation.error_kinds import ErrorAnalysis, ErrorType
from poselets.evaluation.matching import GroundTruth
from poselets.evaluation.report import evaluate
from poselets.features.hog import hog
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Instance, Photo, Skeleton
from poselets.labels.detections import Detections
from poselets.media.sources import PhotoFile
from poselets.models.batch import DetectionTarget
from poselets.models.poselet.batch import detect_all
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.training.labelling import ActivationLabels, Verdict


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


def truth_at(*corners, **flags):
    return GroundTruth.of(
        [Instance(row + 1, 1, Box.from_corners(*each), **flags) for row, each in enumerate(corners)]
    )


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


def test_false_alarms_have_kinds():
    truth = GroundTruth.concatenate(
        [truth_at((0, 0, 100, 100), (200, 0, 300, 100)), truth_at((400, 0, 500, 100), difficult=True)]
    )
    corners = [(0, 0, 100, 90), (0, 0, 90, 100), (200, 0, 300, 30), (600, 0, 700, 100), (400, 0, 500, 100)]
    judged = ErrorAnalysis.of(7, np.array(corners, float), np.array([0.9, 0.8, 0.7, 0.6, 0.5]), truth)
    assert judged.detections.kind.tolist() == [
        ErrorType.HIT,
        ErrorType.DUPLICATE,
        ErrorType.POORLY_PLACED,
        ErrorType.BACKGROUND,
    ]
    assert (judged.counts(0.7), judged.missed(0.9).tolist(), judged.missed(0.91).tolist()) == (
        (1, 2),
        [False, True],
        [True, True],
    )
    for recall, precision, score in judged.outline(100)[1:]:
        hits, false_alarms = judged.counts(score)
        assert (recall, precision) == (hits / 2, hits / (hits + false_alarms))
    assert ErrorAnalysis.together([]).outline(100).shape == (0, 3)


OBJECT, NEIGHBOUR, SLIVER = (0, 0, 100, 200), (120, 0, 220, 200), (0, 0, 100, 60)


@pytest.mark.parametrize(
    ("q", "context", "box", "score", "plain_score", "cause"),
    [
        (0.9, 0.9, OBJECT, 0.9, 0.9, Cause.FOUND),
        (0.02, 0.02, SLIVER, 0.1, 0.1, Cause.NO_ACTIVATION),
        (0.4, 0.3, OBJECT, 0.2, 0.9, Cause.WEAK_CONTEXT),
        (0.9, 0.05, SLIVER, 0.1, 0.1, Cause.WEAK_CONTEXT),
        (0.9, 0.9, NEIGHBOUR, 0.9, 0.1, Cause.MERGED),
        (0.9, 0.9, SLIVER, 0.9, 0.1, Cause.BAD_BOX),
        (0.9, 0.2, SLIVER, 0.9, 0.9, Cause.BAD_BOX),
        (0.4, 0.4, OBJECT, 0.2, 0.2, Cause.LOW_SCORE),
    ],
)
def test_each_stage_is_named_when_it_loses_the_object(q, context, box, score, plain_score, cause):
    ours, theirs = diagnose(lone_cluster(q, context, (box, score), (box, score), plain_score, None), 0.5)
    assert (ours.instance, ours.cause, ours.box, len(ours.facts)) == (1, cause, box, 5)
    assert theirs.cause == (Cause.FOUND if box == NEIGHBOUR else Cause.NO_ACTIVATION)


@pytest.mark.parametrize(
    ("before", "after", "cause", "passed", "words"),
    [
        ((OBJECT, 0.4), (OBJECT, 0.2), Cause.UNVERIFIED, [True, None, False], "scored it 0.20"),
        ((OBJECT, 0.4), (SLIVER, 0.9), Cause.UNVERIFIED, [True, None, False], "overlapped by 0.30"),
        ((OBJECT, 0.1), (SLIVER, 0.9), Cause.UNVERIFIED, [True, None, False], "moved its box"),
        ((OBJECT, 0.4), (NEIGHBOUR, 0.9), Cause.UNVERIFIED, [True, None, False], "moved its box"),
        ((OBJECT, 0.1), (OBJECT, 0.2), Cause.LOW_SCORE, [True, None, False], "verification's score of 0.20"),
        ((SLIVER, 0.4), (SLIVER, 0.9), Cause.BAD_BOX, [False, None, False], "by 0.30"),
        ((SLIVER, 0.1), (OBJECT, 0.9), Cause.FOUND, [False, None, True], "corrected its box"),
    ],
)
def test_verification_is_blamed_only_for_what_it_changed(before, after, cause, passed, words):
    found = diagnose(lone_cluster(0.4, 0.4, before, after, 0.1, 0.3), 0.5)[0]
    assert (found.cause, found.box, [each.passed for each in found.facts[3:]]) == (cause, after[0], passed)
    assert words in found.message


def test_a_likelier_rival_is_named_when_it_costs_the_object():
    analysis = lone_cluster(0.4, 0.4, (OBJECT, 0.4), (OBJECT, 0.2), 0.1, 0.3)
    analysis = replace(analysis, scan=replace(analysis.scan, unsuppressed=np.array([0.8])))
    assert "lowered its score from 0.80 to 0.20" in diagnose(analysis, 0.5)[0].message


def lone_cluster(q, context, before, after, plain_score, unverified_threshold):
    """One activation on the first object, in the only cluster; its box and score before and after verification."""
    vote, first = np.array([OBJECT], float), np.zeros(1, int)
    activations = ScanActivations(first, np.ones(1), vote, np.array([q]), np.array([context]), vote, first)
    early, late, plain = (
        ScoredBoxes(np.array([box], float), np.array([score]))
        for box, score in (before, after, (OBJECT, plain_score))
    )
    found = Detections(late.box, late.score, vote, np.zeros((1, 0, 3)), first, np.zeros((1, 0)))
    scan, labels = (
        Scan(np.array([300, 300]), activations, found, early, late.score, plain),
        ActivationLabels(first - 1, first - 1),
    )
    return PhotoAnalysis(
        Photo(1, "a"), None, truth_at(OBJECT, NEIGHBOUR), scan, labels, 0.5, 0.5, unverified_threshold
    )


def test_a_pose_error_is_the_mean_distance_of_the_labelled_keypoints_over_the_diagonal():
    analysis = lone_cluster(0.9, 0.9, (OBJECT, 0.9), (OBJECT, 0.9), 0.9, None)
    labelled = np.array([[[10, 10, 2], [50, 50, 1], [0, 0, 0]]] * 2, float)
    found = replace(analysis.scan.detections, keypoints=np.array([[[13, 14, 1], [50, 65, 1], [90, 90, 1.0]]]))
    errors = PoseErrors.of(
        replace(
            analysis,
            truth=replace(analysis.truth, points=labelled),
            scan=replace(analysis.scan, detections=found),
        )
    )
    assert (errors.instance.tolist(), errors.worst.tolist()) == ([1], [1])
    assert errors.error == pytest.approx([10 / np.hypot(100, 200)])
    assert not len(errors.worst_first(0.95))


def test_why_missed_on_a_real_picture(detector, dataset):
    photo = dataset.photos[0]
    assert Cause.FOUND in {each.cause for each in why_missed(detector, dataset, photo)}
    assert Cause.LOW_SCORE in {each.cause for each in why_missed(detector, dataset, photo, threshold=1.1)}
    speck = edit(
        photo, instances=(Instance(1, 1, Box(0, 0, 6, 6)), Instance(2, 1, Box(9, 9, 6, 6), crowd=True))
    )
    assert [each.cause for each in why_missed(detector, dataset, speck)] == [Cause.NO_ACTIVATION]
    assert why_missed(detector, dataset, edit(photo, instances=())) == []
    Image.new("RGB", (8, 8)).save(dataset.path(photo))
    assert why_missed(detector, dataset, edit(speck, width=8, height=8))[0].facts[0].text == "none"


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


def test_pictures_show_the_window_and_the_edges(tmp_path):
    pixels = np.zeros((1200, 1600, 3), np.uint8)
    pixels[:, 1000:] = 255
    Image.fromarray(pixels).save(tmp_path / "edge.jpg")
    transform = window_transform(np.array([600, 200, 1400, 1000]), (8, 8))
    picture = window_picture(PhotoFile(tmp_path / "edge.jpg"), transform, (8, 8), 8)
    assert picture[:, :31].max() < 20 < 235 < picture[:, 33:].min()
    weights, directions = edge_weights(hog(picture), np.array([8, 8]))
    assert abs(directions[weights.sum(axis=(0, 1)).argmax()]) == pytest.approx([0, 1])
