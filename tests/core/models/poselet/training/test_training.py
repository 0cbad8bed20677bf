import shutil

import numpy as np
import pytest
from msgspec.structs import replace

from figures import FIGURES, SMALL
from poselets._utils.arrays import flatten
from poselets._utils.errors import PoseletsError
from poselets._utils.resources import SAMPLE_DATA
from poselets.formats.reading import read_dataset
from poselets.labels import Category, Skeleton
from poselets.models.poselet.training import pipeline
from poselets.models.poselet.training.pipeline import train
from poselets.models.poselet.training.steps import STEPS
from poselets.training.progress import Observer, StepProgress
from poselets.training.status import share_done
from poselets.training.training_set import check_training_photos, gather_training_set

TINY = replace(SMALL, candidates=8, poselets=4, shapes=((6, 5),))

pytestmark = pytest.mark.usefixtures("brief_pose_training")


@pytest.fixture(scope="module")
def few():
    """Thirty photos, without their masks."""
    dataset = read_dataset(FIGURES / "train.json")
    photos = (
        replace(p, instances=tuple(replace(i, mask=None) for i in p.instances)) for p in dataset.photos[:30]
    )
    return replace(dataset, photos=tuple(photos))


def with_photos(dataset, change):
    return replace(dataset, photos=tuple(change(photo) for photo in dataset.photos))


def box_only(dataset):
    stripped = with_photos(
        dataset, lambda p: replace(p, instances=tuple(replace(i, keypoints=()) for i in p.instances))
    )
    return replace(stripped, categories=(Category(1, "Figure"),))


class Recorder(Observer):
    def __init__(self, stop_at=None):
        self.stop_at, self.done, self.reasons = stop_at, [], []

    def progress(self, step, done):
        if step == self.stop_at:
            raise KeyboardInterrupt
        self.done.append((step, share_done(STEPS, step, done)))

    def skipped(self, reason):
        self.reasons.append(reason)


def test_every_offered_count_has_layers_for_both_scores(figures_model):
    assert set(figures_model.layers) == {(10, "q"), (10, "Q"), (16, "q"), (16, "Q")}
    for layers in figures_model.layers.values():
        assert (layers.scoring >= 0).all() and layers.scoring.any()
    assert list(figures_model.info.coverage) == sorted(figures_model.info.coverage)


def test_an_interrupted_training_resumes_and_gives_the_same_model(few, tmp_path):
    whole = Recorder()
    expected = train([few], TINY, observer=whole)
    steps, shares = zip(*whole.done, strict=True)
    assert list(dict.fromkeys(steps)) == list(STEPS)
    assert (np.diff(shares) > -1e-9).all() and shares[-1] == pytest.approx(1)

    with pytest.raises(KeyboardInterrupt):
        train([few], TINY, checkpoints=tmp_path, observer=Recorder("Testing the parts"))
    rest = Recorder()
    resumed = train([few], TINY, checkpoints=tmp_path, observer=rest)
    assert {step for step, _ in rest.done} == {
        "Checking photos",
        "Testing the parts",
        "Combining the parts",
        "Improving the boxes",
        "Learning poses",
        "Learning masks",
    }
    for part in (lambda model: model.poselets), (lambda model: model.layers[4, "Q"]):
        np.testing.assert_equal(flatten(part(resumed), ""), flatten(part(expected), ""))

    other = train([few], replace(TINY, seed=1), checkpoints=tmp_path)
    assert not np.array_equal(other.poselets.seeds.points, expected.poselets.seeds.points)


def test_each_fold_is_scanned_by_filters_that_never_saw_it(few, monkeypatch):
    seen = []
    bootstrap = pipeline.bootstrap
    monkeypatch.setattr(pipeline, "bootstrap", lambda *a: seen.append((a[1], bootstrap(*a))) or seen[-1][1])
    train([few], TINY)
    patches, classifiers = seen[-1]
    margins = (
        np.einsum("ped,pfd->pef", patches.features / 200, classifiers.weights) + classifiers.bias[:, None]
    )
    held_out = patches.fold[..., None] == np.arange(4)
    trained = ~held_out & (patches.fold >= 0)[..., None]
    assert margins[trained].mean() > margins[held_out].mean() + 0.1


def test_data_sets_combine_by_keypoint_name(few):
    names = few.categories[0].skeleton.names
    turned = with_photos(
        replace(
            few, categories=(Category(1, "FIGURE", Skeleton(tuple(name.upper() for name in names[::-1]))),)
        ),
        lambda p: replace(
            p, instances=tuple(replace(i, keypoints=tuple(i.points[::-1].ravel())) for i in p.instances)
        ),
    )
    training_set = gather_training_set(
        [box_only(few), few, turned], negatives=[SAMPLE_DATA / "photos" / "rocket.jpg"]
    )
    boxed, first, second = np.split(training_set.objects.points, 3)
    assert not boxed.any() and first.any() and np.array_equal(first, second)
    assert training_set.photos[-1].complete and not training_set.photos[-1].instances


def test_held_out_and_unlabelled_unfinished_photos_are_left_out(few):
    changed = with_photos(few, lambda photo: replace(photo, held_out=photo.id == 1, complete=frozenset()))
    assert [photo.name for photo in gather_training_set([changed]).photos] == [
        p.name for p in few.photos[1:] if p.instances
    ]


def test_damaged_missing_and_resized_photos_are_named_and_left_out(few, tmp_path):
    for photo in few.photos[1:]:
        shutil.copy(few.path(photo), tmp_path)
    (tmp_path / few.photos[1].name).write_bytes(few.path(few.photos[1]).read_bytes()[:900])
    shutil.copy(SAMPLE_DATA / "photos" / "rocket.jpg", tmp_path / few.photos[2].name)
    recorder = Recorder()
    training_set = check_training_photos(
        gather_training_set([replace(few, root=tmp_path)]),
        recorder,
        StepProgress(recorder, "Checking photos"),
    )
    assert len(training_set.photos) == 27
    assert all(photo.name in reason for photo, reason in zip(few.photos[:3], recorder.reasons, strict=True))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d: replace(d, photos=d.photos[:3]), r"at least 20 'figure' objects .* \(so far: 5 in 3\)"),
        (lambda d: with_photos(d, lambda p: replace(p, complete=frozenset())), "marked complete"),
        (box_only, "objects with keypoints"),
        (lambda d: replace(d, root=d.root / "elsewhere"), "which folder holds them"),
    ],
)
def test_a_data_set_that_cannot_train_says_what_it_needs(few, change, message):
    with pytest.raises(PoseletsError, match=message):
        train([change(few)], TINY)
