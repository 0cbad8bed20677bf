"""Training for an object that is not a face."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

from poselets import (
    PoseletsError,
    SceneDetector,
    SceneSettings,
    evaluate_scenes,
    read_dataset,
    save_scene_model,
    train_scene_model,
)
from poselets.cli import app
from poselets.models.scene.training.pipeline import negative_photos
from poselets.training.progress import Observer
from signs import write_signs

SMALL = SceneSettings(rounds=3, windows=600)


@pytest.fixture(scope="module")
def training(tmp_path_factory):
    return write_signs(tmp_path_factory.mktemp("training"), 36)


@pytest.fixture(scope="module")
def unseen(tmp_path_factory):
    return write_signs(tmp_path_factory.mktemp("unseen"), 18, seed=1)


@pytest.fixture(scope="module")
def model(training):
    return train_scene_model(read_dataset(training), SMALL)


def test_it_learns_any_object_with_named_parts(model, unseen):
    report = evaluate_scenes(SceneDetector(model), read_dataset(unseen))
    assert model.layout.detectors == ("sign", "lamp", "hook") and model.layout.aspect == pytest.approx(1.44)
    assert report.precision > 0.9 and report.recall > 0.9 and report.landmark_error < 0.025
    assert report.precision > max(each.precision for each in report.alone.values())
    assert report.alone["lamp"].hits > report.objects  # each sign has two


def test_an_interrupted_training_resumes_to_the_same_model_despite_damage(model, training, tmp_path):
    class Interrupter(Observer):
        def progress(self, step, done):
            if step == "Learning the detectors" and done > 0.7:
                raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_scene_model([read_dataset(training)], SMALL, checkpoints=tmp_path, observer=Interrupter())
    assert len(list(tmp_path.glob("*.npz"))) == 2
    first = min(tmp_path.glob("*.npz"))
    first.write_bytes(first.read_bytes()[:-200])
    resumed = train_scene_model([read_dataset(training)], SMALL, checkpoints=tmp_path)
    assert np.array_equal(resumed.cascades.trees.features, model.cascades.trees.features)
    assert np.allclose(resumed.acceptance.margins, model.acceptance.margins)


def test_unfinished_photos_need_negatives(training, unseen):
    with pytest.raises(PoseletsError, match="background"):
        train_scene_model([read_dataset(training).as_unfinished()], SMALL)
    assert [each.file.stem for each in negative_photos(read_dataset(unseen), "sign")] == [
        "3",
        "6",
        "9",
        "12",
        "15",
        "18",
    ]
    words = "scene", "train", training, "--negatives", unseen, "--out", unseen.with_name("m.npz")
    result = CliRunner().invoke(app, list(map(str, words)))
    assert result.exit_code and "--without" in f"{result.exception} {result.output}"


def test_results_follow_the_data_sets_keypoint_order_and_measure_as_the_model_does(model, unseen, tmp_path):
    coco = json.loads(unseen.read_text())
    coco["categories"][0]["keypoints"].reverse()
    for each in coco["annotations"]:
        each["keypoints"] = np.reshape(each["keypoints"], (3, 3))[::-1].ravel().tolist()
    reordered, file, results = unseen.with_name("reordered.json"), tmp_path / "m.npz", tmp_path / "r.json"
    reordered.write_text(json.dumps(coco))
    save_scene_model(model, file)

    def run(*words):
        return CliRunner().invoke(app, ["scene", *map(str, words)], catch_exceptions=False).stdout

    run("detect", reordered, "--model", file, "--out", results)
    direct = json.loads(run("evaluate", reordered, "--model", file, "--json"))
    written = json.loads(run("evaluate", reordered, "--results", results, "--json"))
    assert written["hits"] == direct["hits"] > 15 and written["landmark_error"] < 0.025
    assert "lamp alone" in run("evaluate", reordered, "--model", file)
