"""Models that are made from another: updated, tuned and extended."""

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.linear_model import LogisticRegression

from figures import FIGURES
from poselets import (
    Detector,
    PoseletsError,
    Segmenter,
    Tuning,
    evaluate,
    load_model,
    read_dataset,
    save_model,
    update_model,
    with_correction,
)
from poselets.analysis import DrawnPoseletPass, DrawnSeed, example_finders
from poselets.labels import Box, Instance, ready_corrections, recategorise, without
from poselets.models.poselet import ChangeType, explain
from poselets.models.poselet.training.exemplars import _fit_logistic
from poselets.project import History, Project
from scan_helpers import copy_figures, figures_beside_a_poster


@pytest.fixture(scope="module")
def posters(tmp_path_factory):
    return read_dataset(figures_beside_a_poster(tmp_path_factory.mktemp("posters") / "set", 10))


def on_poster(model, dataset, photo):
    detector = Detector(model)
    found = detector.detect(dataset.source(photo).read()).above(detector.threshold).box
    return found[found[:, 0] + found[:, 2] > 480].tolist()


def corrected(model, dataset, count):
    photos = list(dataset.photos)
    for index in range(count):
        for box in on_poster(model, dataset, photos[index]):
            photos[index] = with_correction(photos[index], dataset.categories[0], box)
    return replace(dataset, photos=tuple(photos))


def test_the_kernel_fit_is_logistic_regression():
    random = np.random.default_rng(0)
    features, costs = random.normal(size=(60, 4)), random.choice([1.0, 10.0], 60)
    labels = features[:, 0] + random.normal(size=60) > 0
    weights = _fit_logistic(features @ features.T, np.zeros(60), labels, costs)
    reference = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features, labels, costs)
    assert features.T @ weights == pytest.approx(reference.coef_[0], abs=0.02)


def test_background_is_unlearned_in_other_photos(figures_model, posters, tmp_path):
    dataset = corrected(figures_model, posters, 4)
    update = update_model(figures_model, dataset, new_labels=False)
    assert (update.learned_from, update.measured_on, update.unseen) == (4, 6, True)
    assert update.followed == update.corrections >= 4
    (hits, alarms), (new_hits, new_alarms) = (
        each.counts(update.threshold) for each in (update.before, update.after)
    )
    assert alarms >= 6 and new_alarms <= alarms / 3 and new_hits >= hits - 1
    kinds = [each.kind for each in update.changes if not each.learned]
    assert kinds.count(ChangeType.ALARM_GONE) - kinds.count(ChangeType.NEW_ALARM) == alarms - new_alarms

    save_model(update.model, tmp_path / "updated.npz")
    model, others = load_model(tmp_path / "updated.npz"), replace(dataset, photos=dataset.photos[4:])
    assert [model.trained_on(dataset.source(each)) for each in dataset.photos] == [True] * 4 + [False] * 6
    assert update.ap == pytest.approx(
        [evaluate(Detector(each), others).ap for each in (figures_model, model)], abs=1e-3
    )
    trace = Detector(model).trace(dataset.source(dataset.photos[0]).read())
    assert sum(explain.attribution(trace, 0).groups.values())[0] == pytest.approx(
        trace.verification.log_odds[0], abs=1e-3
    )

    # A later update replaces what was learned from these photos, so corrections can be taken back.
    photo = replace(posters.photos[5], complete=frozenset())
    marked = with_correction(photo, posters.categories[0], photo.instances[0])
    again = update_model(model, replace(posters, photos=(*posters.photos[:4], marked)), new_labels=False)
    assert not again.unseen and on_poster(again.model, posters, posters.photos[0])


def test_an_update_keeps_what_was_learned_in_another_project(figures_model, posters, tmp_path):
    first = update_model(
        figures_model, corrected(figures_model, replace(posters, photos=posters.photos[:3]), 3)
    )
    other = read_dataset(FIGURES / "test.json")
    save_model(
        update_model(first.model, replace(other, photos=other.photos[:3])).model, tmp_path / "twice.npz"
    )
    model = load_model(tmp_path / "twice.npz")
    assert len(model.verifier.adaptations) == 2 and not on_poster(model, posters, posters.photos[0])
    assert len(Detector(model).detect(np.zeros((8, 8, 3), np.uint8))) == 0


def test_unfinished_photos_teach_only_what_is_marked(figures_model, posters):
    bare = (replace(each, instances=(), complete=frozenset()) for each in posters.photos[:3])
    dataset = corrected(figures_model, replace(posters, photos=tuple(bare)), 3)
    update = update_model(figures_model, dataset)
    assert update.ap is None and update.followed == update.corrections
    assert {each.kind for each in update.changes} == {ChangeType.ALARM_GONE}
    own = replace(posters, photos=posters.photos[:3])
    assert evaluate(Detector(update.model), own).ap > 0.9  # the unmarked figures are still found


def test_an_object_called_real_is_no_background_until_it_is_decided(figures_model, posters):
    photo, category = posters.photos[0], posters.categories[0]
    for number, box in enumerate(on_poster(figures_model, posters, photo), 1000):
        photo = with_correction(photo, category, Instance(number, category.id, Box.from_corners(*box)))
    photo = with_correction(photo, category, photo.instances[0])
    update = update_model(figures_model, replace(posters, photos=(photo,)))
    assert update.corrections == 1 and on_poster(update.model, posters, photo)


def test_a_quarter_of_the_new_photos_measure_every_update(figures_model, posters):
    first = update_model(figures_model, few := replace(posters, photos=posters.photos[:4]))
    second = update_model(first.model, few)
    assert [(each.learned_from, each.measured_on, each.unseen) for each in (first, second)] == [
        (3, 1, True)
    ] * 2
    assert second.before.objects.photo[0] == first.before.objects.photo[0]


def test_photos_from_training_do_not_enlarge_that_quarter(figures_model, posters):
    old = read_dataset(FIGURES / "train.json")
    new = (replace(each, id=-each.id, name=str(posters.path(each))) for each in posters.photos[:4])
    update = update_model(figures_model, replace(old, photos=(*old.photos[:12], *new)))
    assert (update.learned_from, update.measured_on) == (3, 1)


def test_nothing_to_learn_is_an_error(figures_model):
    with pytest.raises(PoseletsError, match="nothing to learn"):
        trained = read_dataset(FIGURES / "train.json")
        update_model(figures_model, replace(trained, photos=trained.photos[:5]))


def test_corrections_are_stored_undone_and_follow_their_labels(posters, tmp_path):
    project = Project.new(posters, tmp_path / "labels.poselets")
    photo, category, history = project.photo(posters.photos[0].id), posters.categories[0], History(project)
    marked = with_correction(with_correction(photo, category, (1, 2, 30, 40)), category, photo.instances[0])
    assert with_correction(marked, category, (1, 2, 30, 41)) == marked
    history.do(project.edit("correct", [marked]))
    stored = read_dataset(project.path)
    assert stored.photos[0].corrections == marked.corrections
    assert project.status(photo.id).corrections == 2
    assert len(ready_corrections(without(marked, photo.instances[0].id), category)) == 1
    assert not recategorise([marked], (category,), (replace(category, id=7),), {}).photos[0][1].corrections
    history.undo()
    assert project.photo(photo.id) == photo
    project.close()


def test_a_tuned_model_keeps_its_settings(figures_model, figures_image, figures_trace, tmp_path):
    muted = int(figures_trace.activations.poselet[0])
    tuning = Tuning(tau=2.0, torso_overlap=0.2, verify=False, muted=(muted,))
    save_model(tuning.applied_to(figures_model, threshold=0.3), tmp_path / "tuned.npz")
    detector = Detector(tmp_path / "tuned.npz")
    trace = detector.trace(figures_image)
    assert (trace.layers.tau, trace.layers.torso_overlap, trace.verification, detector.threshold) == (
        2,
        0.2,
        None,
        0.3,
    )
    others = figures_trace.activations.poselet[figures_trace.activations.poselet != muted]
    assert trace.activations.poselet.tolist() == others.tolist()
    assert muted in Tuning(muted=()).detector(detector.model).trace(figures_image).activations.poselet


def test_a_drawn_poselet_joins_the_model(figures_model, figures_image, posters, tmp_path):
    model = update_model(
        figures_model, corrected(figures_model, replace(posters, photos=posters.photos[:2]), 2)
    ).model
    dataset = read_dataset(copy_figures(tmp_path / "set", "train.json", 16))
    photo = dataset.photos[0]
    seed = DrawnSeed.of(example_finders(dataset), photo.id, np.array(photo.instances[0].box.corners))
    list(drawn := DrawnPoseletPass(seed.finder, seed.nearest(0.5), 0.5))
    save_model(drawn.summary().added_to(model), tmp_path / "more.npz")
    more, count = load_model(tmp_path / "more.npz"), len(model.poselets)
    image = dataset.source(photo).read()
    trace = Detector(more).trace(image)
    own = trace.activations.poselet == count
    assert own.any() and trace.context.Q[own] == pytest.approx(trace.activations.q[own], abs=1e-4)
    error = trace.activations.keypoints[own][0] - photo.instances[0].points[:, :2]
    assert np.median(np.hypot(*error.T)) < 0.15 * photo.instances[0].box.height
    assert Segmenter(more).masks(image, trace) and len(more.names) == count + 1
    # With it muted, the others and the verifier give what they gave before.
    before, after = (
        each.detect(figures_image) for each in (Detector(model), Tuning(muted=(count,)).detector(more))
    )
    assert after.score[:2] == pytest.approx(before.score[:2], abs=1e-3)
