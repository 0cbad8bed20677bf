"""Deep models in the real window: getting what they need, and every workspace with one."""

import shutil
import threading

import pytest
from PySide6.QtWidgets import QApplication, QFileDialog, QLabel

from inspect_helpers import PHOTOS
from poselet_studio.startup.offer import offer_deep_model
from poselet_studio.widgets.model_chooser import ModelChooser
from poselet_studio.workspaces.inspect.workspace import VIEWS
from poselets._utils.files import data_folder
from poselets._utils.resources import DEEP_PERSON_MODEL
from poselets.features.deep import DeepExtractor
from poselets.features.extra import install_command
from poselets.features.pretrained import DINOV2
from poselets.training import process
from scan_helpers import copy_figures


@pytest.fixture
def inspecting(open_studio, photo_folder):
    studio = open_studio(photo_folder, workspace="Inspect")
    studio.settle()
    return studio


def choose_deep(studio):
    studio.pick(studio.workspace.findChild(ModelChooser), "person-deep")
    studio.settle()


def features(studio):
    return studio.session.models.model.extractor.name


def ready_to_train_deep(open_studio, folder):
    studio = open_studio(copy_figures(folder, "train.json", 30), workspace="Train")
    train = studio.workspace
    studio.pick(train.setup.features, "Deep (pretrained)")
    studio.wait(lambda: train.planner.plan and train.planner.plan.settings.features == "deep")
    studio.settle()
    return studio, " ".join(each.text() for each in train.setup.findChildren(QLabel) if each.isVisible())


def test_without_the_extra_the_model_is_listed_with_how_to_get_it(without_extra, inspecting):
    studio = inspecting
    offer_deep_model(studio.window)
    assert not studio.alert
    choose_deep(studio)
    assert install_command() in studio.alert and features(studio) == "hog"
    studio.push("Copy Command")
    assert QApplication.clipboard().text() == install_command()


def test_without_the_extra_train_says_what_it_needs(without_extra, open_studio, tmp_path):
    studio, advice = ready_to_train_deep(open_studio, tmp_path)
    assert "need PyTorch" in advice
    studio.push("Start Training")
    studio.settle()
    assert install_command() in studio.alert and not studio.workspace.trainer.running


def test_it_offers_once_asks_can_cancel_and_remembers(hub, weights_file, inspecting, open_studio, tmp_path):
    studio, jobs = inspecting, inspecting.session.jobs
    hub.content = weights_file.read_bytes()
    offer_deep_model(studio.window)
    studio.push("Use person-deep")
    studio.settle()
    assert "Download them" in studio.alert and not hub.requests and features(studio) == "hog"

    hub.second_half.clear()
    studio.push("Download 88 MB")
    (job,) = (each for each in jobs.active if each.title == "Downloading weights")
    studio.wait(lambda: job.detail == "44 of 88 MB")
    job.cancel()
    hub.second_half.set()
    studio.settle()
    assert not list(data_folder().rglob("*.safetensors")) and features(studio) == "hog"

    hub.status = 503
    choose_deep(studio)
    studio.push("Download")
    studio.settle()
    assert "could not be downloaded" in studio.alert and features(studio) == "hog"
    hub.status = 200
    studio.push("Download")
    studio.settle()
    assert features(studio) == "deep" and not studio.alert

    later = open_studio(None)
    later.settle()
    later.window.banner.dismiss()
    offer_deep_model(later.window)
    assert features(later) == "deep" and not later.alert


def test_train_asks_for_weights_takes_a_folder_and_shows_the_deep_steps(
    hub, weights_file, open_studio, tmp_path, monkeypatch
):
    monkeypatch.setattr(process, "NICENESS", 0)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")  # for the child
    studio, advice = ready_to_train_deep(open_studio, tmp_path / "set")
    train = studio.workspace
    assert "88 MB" in advice
    studio.push("Start Training")
    for folder, outcome in (tmp_path, "does not hold"), (weights_file.parent, ""):
        studio.settle()
        assert not train.trainer.running
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_, folder=folder: str(folder))
        studio.push("Choose a Folder")
        studio.wait(lambda: studio.alert or train.trainer.running)
        assert outcome in studio.alert
    assert DINOV2.local_file().samefile(weights_file)
    for command in "Resume", None:
        studio.wait(
            lambda: studio.alert or "Step 2 of 15: Describing the photos" in train.progress.head.detail.text()
        )
        assert not studio.alert
        studio.push("Stop")
        studio.wait(lambda: train.planner.plan.unfinished and not train.planner.waiting)
        studio.settle()
        if command:
            studio.push(command)
            studio.wait(lambda: train.trainer.running)
    assert not hub.requests


@pytest.fixture
def backbone_threads(weights, monkeypatch):
    """The threads that have asked for part maps, or for a crop's tokens."""
    from poselets.models.pose.deep.crops import Crop

    threads, maps, pixels = set(), DeepExtractor.maps, Crop.pixels
    monkeypatch.setattr(Crop, "pixels", lambda *a: threads.add(threading.current_thread()) or pixels(*a))
    monkeypatch.setattr(DeepExtractor, "maps", lambda *a: threads.add(threading.current_thread()) or maps(*a))
    return threads


def test_inspect_part_maps_and_proposals_work_off_the_ui_thread(backbone_threads, open_studio, tmp_path):
    shutil.copy(PHOTOS / "astronaut.jpg", tmp_path)
    studio = open_studio(tmp_path, DEEP_PERSON_MODEL, "Inspect")
    session = studio.session
    studio.settle()
    names = session.models.map_names
    for key, title in enumerate(VIEWS, 1):
        studio.press(str(key % 10))
        studio.settle()
        assert studio.workspace.title == title
        assert studio.workspace.view.ready
    view = studio.workspace.view
    assert [each.text for each in view.bars.rows] == names
    assert (first := view.chosen) < names.index("centre of box")  # a keypoint's
    studio.press("Right")
    assert view.chosen == first + 1
    poselet = int(view.trace.activations.poselet[0])

    browser = studio.window.show_workspace("Poselets").browser
    studio.settle()
    browser.choose(poselet)
    studio.press("4")
    studio.settle()
    pane = browser.part_maps
    assert sorted(pane.grid.tile(index).caption for index in range(pane.grid.count)) == sorted(names)
    assert f"Part maps give {pane.breakdown.map_share:.0%}" in pane.summary.text()

    studio.window.show_workspace("Annotate")
    studio.press("W")
    studio.settle()
    assert session.current.photo.proposals and not studio.alert
    nose = session.current.instance.points[0, :2]
    studio.drag(nose, nose + 15, nose + 30)
    studio.settle()
    assert session.current.instance.points[0, :2] == pytest.approx(nose + 30, abs=2)
    assert backbone_threads and threading.main_thread() not in backbone_threads


def test_a_drawn_poselet_is_trained_on_the_deep_features(backbone_threads, open_studio, tmp_path):
    studio = open_studio(copy_figures(tmp_path, "test.json", 6), DEEP_PERSON_MODEL, "Poselets")
    studio.settle()
    models, page, box = (
        studio.session.models,
        studio.workspace.drawing,
        studio.session.current.photo.instances[0].box,
    )
    studio.press("W")
    studio.settle()
    studio.drag(box.corners[:2], box.center, box.corners[2:])
    studio.settle()
    studio.push("Train", page)
    studio.settle()
    assert page.runner.result.filter.weights.shape[-1] == models.model.extractor.channels
    assert page.activations.count and page.part_maps.grid.count == len(models.map_names)
    assert backbone_threads and threading.main_thread() not in backbone_threads
