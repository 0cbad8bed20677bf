import numpy as np
import pytest
from hypothesis import given, settings, strategies as st
from scipy import sparse
from scipy.spatial import procrustes
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from figures import FIGURES
from poselets.evaluation.matching import GroundTruth
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Instance
from poselets.learning.linear import dot_rows, fit_logistic, fit_nonnegative_svm, fit_svm
from poselets.models.poselet.activations import Peaks
from poselets.models.poselet.model import Seeds
from poselets.models.poselet.training.alignment import align
from poselets.models.poselet.training.calibration import gaussians
from poselets.models.poselet.training.context import TAUS, count_pairs, fit_tau
from poselets.models.poselet.training.labelling import ActivationLabels, Verdict, label_activations
from poselets.models.poselet.training.selection import coverage_curve, select
from poselets.models.poselet.training.strongest import strongest_hits
from poselets.training.progress import Observer, StepProgress

SEED = np.array([[-2, -3, 2], [2, -3, 2], [-1.5, 1, 2], [1.5, 2, 2], [0, 0, 2.0]])
SHAPE = np.array([[10, 8]])


def placed(points, scale, center):
    moved = (points[:, 0] + 1j * points[:, 1]) * scale + center
    return np.column_stack([moved.real, moved.imag, points[:, 2]])


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.floats(0.5, 50), st.floats(-0.5, 0.5), st.complex_numbers(max_magnitude=2000))
def test_alignment_recovers_a_similarity(size, angle, center):
    scale = size * np.exp(1j * angle)
    points = placed(SEED, scale, center)
    found = align(SEED[None], SHAPE, points[None], 1)[0, 0]
    assert found.distance == pytest.approx(0, abs=1e-3)
    np.testing.assert_allclose(
        np.column_stack([SEED[:, :2], np.ones(5)]) @ found.transforms().T, points[:, :2], atol=1e-3
    )


def test_distance_is_procrustes_plus_weighted_visibility():
    points = placed(SEED, 10 + 1j, 100) + np.random.default_rng(0).normal(0, 2, (5, 3)) * [1, 1, 0]
    points[4, 2] = 1
    found = align(SEED[None], SHAPE, points[None], 0.5)[0, 0]
    assert found.residual**2 == pytest.approx(procrustes(SEED[:, :2], points[:, :2])[2])
    assert found.distance == pytest.approx(found.residual + 0.5 * (1 - 4 / 5))


def test_an_object_upside_down_or_with_few_keypoints_does_not_align():
    sparse_points = SEED * [[1], [1], [0], [0], [1]]
    assert np.isinf(
        align(SEED[None], SHAPE, np.array([placed(SEED, -1, 0), sparse_points]), 1).distance
    ).all()


def test_examples_are_ranked_and_include_mirrored_copies_with_sides_swapped(figures_model):
    dataset, poselets = read_dataset(FIGURES / "train.json"), figures_model.poselets
    instances = {instance.id: instance for photo in dataset.photos for instance in photo.instances}
    mirrored = 0
    for p in range(len(poselets)):
        examples, seed = poselets.examples[p], poselets.seeds.points[p]
        assert examples.distance[0] < 1e-3 and (examples.distance[1:] >= examples.distance[:-1]).all()
        for instance, transform in zip(examples.instance[:10], examples.transform[:10], strict=True):
            points = instances[instance].points
            if np.linalg.det(transform[:, :2]) < 0:
                points, mirrored = points[figures_model.info.skeleton.mirror_order], mirrored + 1
            cells = (points[:, :2] - transform[:, 2]) @ np.linalg.inv(transform[:, :2]).T
            assert abs(cells - seed[:, :2])[(seed[:, 2] > 0) & (points[:, 2] > 0)].mean() < 0.6
    assert 0.3 < mirrored / (10 * len(poselets)) < 0.7


@pytest.mark.parametrize("complete", [True, False])
def test_activations_are_labelled_by_the_overlap_rules(complete):
    hidden = SEED - np.outer([1, 1, 1, 0, 0], [0, 0, 1])  # at a distance of 1.15 × 3/5
    poses = placed(SEED, 10, 100 + 100j), placed(hidden, 10, 400 + 100j), np.zeros((0, 3))
    objects = [
        Instance(n, 1, Box(60 + 300 * n, 50, 80, 100), tuple(pose.ravel())) for n, pose in enumerate(poses)
    ]
    lefts = {"primary": 70, "half off": 110, "clear": 135, "secondary": 360, "box only": 660}
    windows = np.array([[left, 50, left + 80, 150.0] for left in lefts.values()])
    peaks, seeds = Peaks(np.zeros(5, int), np.zeros(5), windows), Seeds(SEED[None], SHAPE)
    labels = label_activations(peaks, seeds, GroundTruth.of(objects, 5), complete, 1.15)
    clear = Verdict.FALSE if complete else Verdict.UNKNOWN
    assert labels.verdict.tolist() == [Verdict.TRUE, Verdict.UNKNOWN, clear, Verdict.UNKNOWN, Verdict.UNKNOWN]
    assert labels.owner.tolist() == [0, -1, -1, 1, -1]


@pytest.fixture
def two_classes():
    random = np.random.default_rng(0)
    positive = np.arange(600) < 150
    return (random.normal(20, 10, (600, 12)) + np.outer(positive, np.linspace(-8, 12, 12))).astype(
        np.int8
    ), positive


def test_the_svm_agrees_with_liblinear_and_skips_rows_without_cost(two_classes):
    features, positive = two_classes
    used = np.arange(600) % 4 > 0
    weights, bias = fit_svm(features, positive, 0.001 * used)
    mean = features.mean(axis=0)
    reference = LinearSVC(C=0.001, intercept_scaling=100, dual=False).fit(
        features[used] - mean, positive[used]
    )
    np.testing.assert_allclose(
        dot_rows(features, weights) + bias, reference.decision_function(features - mean), atol=0.08
    )


def test_the_svm_stays_at_its_prior_when_errors_cost_little(two_classes):
    prior = np.linspace(1, 2, 12)
    np.testing.assert_allclose(fit_svm(*two_classes, np.full(600, 1e-12), prior)[0], prior, atol=1e-3)


def test_the_nonnegative_svm_drops_only_features_that_count_against(two_classes):
    features, positive = two_classes[0] / 10, two_classes[1]
    weights = fit_nonnegative_svm(sparse.csr_array(features), positive, 0.1)
    used = weights[:-1] > 0
    assert (weights[:-1] >= 0).all() and not used[:3].any() and used[-3:].all()
    reference = LinearSVC(C=0.1, intercept_scaling=1000, dual=False, tol=1e-8).fit(
        features[:, used], positive
    )
    np.testing.assert_allclose(weights[:-1][used], reference.coef_[0], atol=0.01)


def test_the_logistic_agrees_with_scikit_learn_and_survives_one_class():
    random = np.random.default_rng(0)
    margins = random.normal(size=5000)
    positive = random.logistic(size=5000) < 2 * margins - 1
    reference = LogisticRegression(C=1e6).fit(margins[:, None], positive)
    assert fit_logistic(margins, positive) == pytest.approx(
        (reference.coef_[0, 0], reference.intercept_[0]), abs=0.02
    )
    assert np.isfinite(fit_logistic(margins[:5], np.ones(5, bool))).all()


def test_gaussians_fit_only_the_labelled_points():
    random = np.random.default_rng(0)
    points = random.multivariate_normal([3, -2], [[40, 20], [20, 30]], (4000, 1))
    labelled = np.arange(4000)[:, None] < 3000
    mean, covariance = gaussians(points * labelled[..., None], labelled)
    np.testing.assert_allclose(mean[0], points[:3000, 0].mean(axis=0))
    np.testing.assert_allclose(covariance[0], np.cov(points[:3000, 0].T), rtol=0.05)


def test_tau_separates_pairs_on_one_object_from_the_rest():
    labels = ActivationLabels(np.array([1, 1, 1, 0, -1]), np.array([0, 0, 1, -1, 0]))
    distances = np.full((5, 5), 20.0)
    distances[0, 1] = distances[1, 0] = 3
    distances[4] = distances[:, 4] = 0.1  # unknown, so it must not count
    counts = count_pairs(distances, labels)
    assert counts.sum(axis=1).tolist() == [7, 2]
    assert fit_tau(counts) == TAUS[TAUS > 3][0]


def test_selection_covers_everything_once_before_anything_twice():
    rows = ["111100", "111000", "000011", "000110", "000000", "000001"]
    covered = np.array([[cell == "1" for cell in row] for row in rows])
    assert select(covered, 10).tolist() == [0, 2, 1, 3, 5]
    assert select(covered, 2).tolist() == [0, 2]
    assert coverage_curve(covered[[0, 2, 1]], 8).tolist() == [0.5, 0.75, 0.75]


@pytest.mark.parametrize("count", [1, 16, 17, 300])
def test_rising_thresholds_skip_weak_hits_and_keep_the_strongest(count):
    margins = np.random.default_rng(count).normal(size=(count, 5, 80))  # photos, filters, windows
    thresholds, seen = np.full(5, -9.0), []

    def scan(photo):
        hit = margins[photo] > thresholds[:, None]
        seen.append(hit.sum())
        return Peaks(np.nonzero(hit)[0], margins[photo][hit], np.zeros((hit.sum(), 4)))

    progress = StepProgress(Observer(), "")
    found = strongest_hits(
        scan, lambda each: (each.poselet, each.margin), np.arange(count), thresholds, 60, progress
    )
    assert len(seen) == count and sum(seen) < 20 * margins[0].size
    for p in range(5):
        np.testing.assert_array_equal(
            np.sort(found.margin[found.poselet == p]), np.sort(margins[:, p], None)[-60:]
        )
