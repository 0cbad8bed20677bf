"""Deep features on the real weights: training, the commands, and what a poselet responds to."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from figures import FIGURES, SMALL
from poselets import Detector, Segmenter, load_model, read_dataset, read_image, save_model, train
from poselets._utils.errors import PoseletsError
from poselets._utils.parallel import CORES, parallel_map
from poselets._utils.resources import DEEP_PERSON_MODEL, SAMPLE_DATA
from poselets.analysis.pictures import mask_picture
from poselets.analysis.responses import map_weights, photo_maps, score_breakdown
from poselets.features.hog import UNIT
from poselets.features.pretrained import FOLDER_VARIABLE
from poselets.features.pyramid import PADDING
from poselets.labels import boxes
from poselets.labels.masks import decode_mask
from poselets.models.poselet.kind import POSELETS
from poselets.training.progress import Observer

PHOTO = SAMPLE_DATA / "photos" / "astronaut.jpg"
TINY = replace(SMALL, candidates=12, poselets=6, features="deep")


class StepRecorder(Observer):
    def __init__(self, stop_at=None):
        self.stop_at, self.steps = stop_at, {}

    def progress(self, step, done):
        if step == self.stop_at:
            raise KeyboardInterrupt
        self.steps[step] = done


@pytest.fixture
def backbone_runs(weights, monkeypatch):
    """The sizes of the photos that the backbone has run on, with an empty cache."""
    from poselets.features import backbone

    runs, run = [], backbone.describe

    def describe(pixels):
        if pixels[..., 0].size > 200 * backbone.PATCH**2:  # larger than any crop round one object
            runs.append(pixels.shape)
        return run(pixels)

    monkeypatch.setattr(backbone, "describe", describe)
    monkeypatch.delenv("POSELET_STUDIO_CACHE", raising=False)
    backbone._cache.cache_clear()
    return runs


def test_a_stopped_training_resumes_and_its_saved_model_finds_and_segments(
    backbone_runs, tmp_path, monkeypatch
):
    monkeypatch.setattr("poselets.models.poselet.training.deep_head._MIN_STEPS", 100)
    monkeypatch.setattr("poselets.models.pose.deep.training._CROPS", (100, 100))
    monkeypatch.setattr("poselets.models.pose.deep.training._MIN_STEPS", 80)
    dataset, test = (read_dataset(FIGURES / name) for name in ("train.json", "test.json"))
    few, first, rest = (
        replace(dataset, photos=dataset.photos[:20]),
        StepRecorder("Collecting examples"),
        StepRecorder(),
    )
    with pytest.raises(KeyboardInterrupt):
        train(few, TINY, checkpoints=tmp_path, observer=first)
    model = train(few, TINY, checkpoints=tmp_path, observer=rest)
    assert list(first.steps | rest.steps) == list(POSELETS.steps_for(TINY))
    assert "Describing the photos" not in rest.steps and len(backbone_runs) == 20

    save_model(model, tmp_path / "deep.npz")
    detector, image = Detector(tmp_path / "deep.npz"), read_image(test.path(test.photos[0]))
    trace = detector.trace(image)
    np.testing.assert_allclose(trace.detections.score, Detector(model).detect(image).score, atol=1e-4)
    figure = max(
        test.photos[0].instances,
        key=lambda each: boxes.iou(trace.detections.box[0], np.array(each.box.corners)),
    )
    assert boxes.iou(trace.detections.box[0], np.array(figure.box.corners)) > 0.5
    found, true = (
        decode_mask(each, *image.shape[:2])
        for each in (Segmenter(detector.model).masks(image, trace)[0], figure.mask)
    )
    assert (found & true).sum() / (found | true).sum() > 0.6
    pose = detector.model.pose_estimator.refine(image, trace.detections[:1]).keypoints[0]
    errors = np.hypot(*(pose - figure.points)[figure.points[:, 2] > 0, :2].T)
    assert np.median(errors) < 0.06 * figure.box.height


def test_the_disk_cache_spares_the_backbone_and_threads_agree(backbone_runs):
    image = read_image(PHOTO)
    alone = Detector("person-deep").detect(image)
    detector = Detector("person-deep")
    with ThreadPoolExecutor(3) as pool:
        for found in pool.map(detector.detect, [image] * 3):
            np.testing.assert_allclose(found.score[0], alone.score[0], atol=0.02)
    assert len(backbone_runs) == 1


def test_pytorch_takes_one_core_in_the_pool_and_all_of_them_outside(weights):
    import torch

    from poselets.features.runtime import share_cores

    def threads(_):
        share_cores()
        return torch.get_num_threads()

    assert set(parallel_map(threads, range(4))) == {1}
    assert threads(None) == CORES


def test_the_score_breakdown_adds_up_to_the_margin_above_an_average_window(weights):
    detector, image = Detector("person-deep"), read_image(PHOTO)
    activations, filters = detector.trace(image).activations, detector.poselets.filters
    poselet = int(activations.poselet[0])
    found = score_breakdown(detector, poselet, [image, np.zeros((8, 8, 3), np.uint8)])
    (rows, columns), cell = (
        filters.shape[poselet],
        boxes.sizes(activations.window[0])[0] / filters.shape[poselet, 1],
    )
    level = min(detector.levels(image), key=lambda each: abs(each.cell - cell))
    average = level.features[PADDING:-PADDING, PADDING:-PADDING].mean(axis=(0, 1)) / UNIT
    usual = (filters.weights[poselet, :rows, :columns] @ average).sum() + filters.bias[poselet]
    assert found.photos == 1 and 0 < found.map_share <= 1
    assert found.edges + found.maps.sum() == pytest.approx(activations.margin[0] - usual, rel=0.2)


def test_the_map_of_the_mask_lies_on_the_person(weights):
    model = load_model("person-deep")
    mask = photo_maps(model, read_image(PHOTO))[list(model.extractor.map_names).index("mask")]
    percent = cv2.resize(mask, (100, 100))
    face, suit, wall, shuttle = (percent[y, x] for x, y in ((44, 23), (35, 65), (66, 12), (83, 30)))
    assert mask.max() <= 1 and min(face, suit) > 0.7 and max(wall, shuttle) < 0.2


def test_a_command_downloads_the_weights_once_and_says_so(hub, weights_file, run, tmp_path):
    command = "detect", PHOTO, "--model", "person-deep", "--out", "found.json"
    hub.status = 503
    status, _, messages = run(*command)
    assert status == 1 and "could not be downloaded" in messages.splitlines()[-1]
    assert run("detect", PHOTO, "--out", "hog.json")[0] == 0

    hub.status, hub.content = 200, weights_file.read_bytes()
    status, _, messages = run(*command)
    assert status == 0 and "Downloading 88 MB" in messages
    assert json.loads((tmp_path / "found.json").read_text())
    hub.requests.clear()
    assert "Downloading" not in run(*command)[2] and not hub.requests


def test_a_command_names_a_folder_whose_weights_are_damaged(hub, run, tmp_path, monkeypatch):
    (tmp_path / "model.safetensors").write_text("cut short")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path))
    status, _, messages = run("train", FIGURES / "train.json", "--features", "deep", "--out", "m.npz")
    assert status == 1 and "is damaged" in messages.splitlines()[-1] and not hub.requests


@pytest.mark.parametrize(
    "command",
    [
        ("detect", PHOTO, "--model", "person-deep", "--out", "found.json"),
        ("evaluate", FIGURES / "test.json", "--model", "person-deep"),
        ("check", FIGURES / "test.json", "--model", "person-deep"),
        ("train", FIGURES / "train.json", "--features", "deep", "--out", "m.npz"),
    ],
)
def test_without_the_extra_a_command_says_what_to_install(without_extra, run, command):
    status, _, messages = run(*command)
    assert status == 1
    assert (
        messages.splitlines()[-1].startswith("poselets: Deep features need PyTorch") and "[deep]" in messages
    )


def test_without_the_extra_a_deep_model_still_opens(without_extra):
    model = load_model("person-deep")
    assert POSELETS.describe(DEEP_PERSON_MODEL).poselets == len(model.poselets)
    weights, order = map_weights(model.poselets.filters[0])
    assert weights.shape == (len(model.extractor.map_names), *model.poselets.filters.shape[0])
    assert (np.diff((weights[order] ** 2).sum(axis=(1, 2))) <= 1e-9).all()
    assert mask_picture(model, 0).any()
    with pytest.raises(PoseletsError, match="need PyTorch"):
        Detector(model).detect(PHOTO)


def test_hog_and_opening_a_deep_model_import_nothing_of_the_extra():
    program = f"""
import sys, poselets, poselets.cli, poselets.models.planning
detector = poselets.Detector("person")
poselets.Segmenter(detector.model).masks({str(PHOTO)!r}, detector.trace({str(PHOTO)!r}))
poselets.load_model("person-deep")
assert not {{"torch", "transformers", "huggingface_hub"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
