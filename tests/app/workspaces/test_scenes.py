import shutil

import numpy as np
import pytest
from PySide6.QtWidgets import QFileDialog

from poselet_studio.canvas.saving import save_view
from poselet_studio.workspaces.scenes.state import Pick
from poselet_studio.workspaces.train.scene_progress import SceneProgressView
from poselets._utils.resources import PERSON_MODEL, SAMPLE_DATA
from poselets.training import process
from signs import write_signs
from studio_driver import SHIFT


@pytest.fixture
def studio(open_studio, tmp_path):
    """In Scenes, on a portrait that is followed by a photo with no face, and by another portrait."""
    (tmp_path / "photos").mkdir()
    for name, sample in zip("abc", ("grace_hopper", "rocket", "astronaut"), strict=True):
        shutil.copy(SAMPLE_DATA / "photos" / f"{sample}.jpg", tmp_path / "photos" / f"{name}.jpg")
    return traced(open_studio(tmp_path / "photos", workspace="Scenes"))


def traced(studio):
    studio.wait(lambda: studio.workspace.state.trace, 120)
    return studio


def test_the_likelihood_responds_to_dragging_removing_and_adding(studio):
    state, view = studio.workspace.state, studio.workspace.view
    best, pose = state.shown.gain, state.shown.scene.pose[0]
    assert view.title.text() == "1 object: face" and view.likelihood.text() == f"{best:+,.1f}"
    studio.drag(pose[1, :2], pose[1, :2] + (0, 25), canvas=view.canvas)
    assert (
        state.pick == Pick(0, 1) and state.shown.gain < best - 50 and "Your scene" in view.explanation.text()
    )
    assert state.shown.scene.pose[0] - pose == pytest.approx(np.outer([0, 1, 0, 0, 0], [0, 25, 0]))
    studio.press("Del")
    assert view.parts.rows[1].number == "none"
    studio.press("R")
    assert state.shown.gain == pytest.approx(best)

    studio.drag(pose[0, :2], pose[0, :2] + (12, 0), canvas=view.canvas)
    studio.wheel(*pose[0, :2], 2, SHIFT, view.canvas)
    assert state.shown.scene.pose[0, :, 2] == pytest.approx(1.05**2 * pose[:, 2]) and state.shown.gain < best
    studio.press("S")
    assert state.shown.gain == pytest.approx(best, rel=0.03)
    studio.press("Del")
    assert (view.title.text(), state.shown.gain) == ("Empty scene", 0)
    studio.double_click(*pose[0, :2], canvas=view.canvas)
    added = state.shown.gain
    studio.double_click(60, 500, canvas=view.canvas)
    assert len(state.shown.scene) == 2 and 0.5 * best < state.shown.gain < added


def test_the_timeline_replays_the_search(studio):
    state, view = studio.workspace.state, studio.workspace.view
    course = state.trace.search.cumulative_gain
    studio.press("Home")
    assert state.shown.gain == pytest.approx(course[1]) and "suggested an object" in view.explanation.text()
    studio.press("Right")
    assert state.shown.gain == pytest.approx(course[2])
    studio.press("End")
    assert state.shown.gain == pytest.approx(course[-1])
    studio.press("D")
    assert traced(studio).workspace.view.title.text() == "Empty scene"
    studio.press("Home", "Right", "End", "O", "W")
    assert not studio.session.project.on_disk


def test_every_page_can_be_saved_and_scenes_are_sampled_anew(studio, tmp_path):
    for key in "123":
        studio.press(key)
        save_view(studio.workspace.picture_widget(), tmp_path / f"{key}.svg")
        assert "face" in (tmp_path / f"{key}.svg").read_text()
    samples = studio.workspace.prior.samples
    before = samples.scenes[0].pose
    studio.push("Sample Again")
    assert not np.array_equal(samples.scenes[0].pose, before)


def test_a_scene_goes_to_annotate_as_proposals_once(studio):
    session = studio.session
    categories = session.project.categories
    studio.push("Propose in Annotate")
    (proposal,), face = session.current.photo.proposals, session.project.categories[-1]
    assert session.navigation.workspace == "Annotate" and not session.current.photo.instances
    assert (face.name, proposal.category_id, len(proposal.points)) == ("face", face.id, 4)
    studio.press("Ctrl+Z")
    assert session.project.categories == categories and not session.current.photo.proposals
    studio.press("Ctrl+Shift+Z", "Ctrl+6", "Shift+W")
    studio.settle()
    assert [len(photo.proposals) for photo in session.project.photos()] == [1, 0, 1]


def test_nothing_is_proposed_in_a_photo_whose_labels_do_not_fit(studio):
    session = studio.session
    studio.press("W", "Return", "Ctrl+6", "D")
    shutil.copy(SAMPLE_DATA / "photos" / "astronaut.jpg", session.project.file(session.navigation.order[0]))
    studio.press("F5", "A")
    traced(studio).press("W")
    assert studio.alert.startswith("Nothing was proposed") and not session.current.photo.proposals


@pytest.mark.parametrize("key", ["Ctrl+4", "Ctrl+6"])
def test_stray_keys_do_not_reach_the_model_chooser(studio, key, monkeypatch):
    asked = []
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: asked.append(key) or ("", ""))
    studio.press("D", "Ctrl+3", key, "Down", "O")
    assert not asked


def test_a_poselet_model_is_refused_and_the_last_one_stays(studio):
    models = studio.session.scene_models
    models.use(PERSON_MODEL)
    assert "scene model is needed" in traced(studio).alert and models.name == "faces (shipped)"


def test_a_scene_model_is_trained_measured_and_used(open_studio, tmp_path, monkeypatch):
    monkeypatch.setattr(process, "NICENESS", 0)
    studio = open_studio(write_signs(tmp_path / "signs", 42), workspace="Train")
    train = studio.workspace
    studio.pick(train.setup.kind, "Scene model")
    studio.wait(lambda: train.planner.plan and train.planner.plan.choices.kind == "scenes", 60)
    studio.push("Start Training")
    studio.wait(lambda: not train.trainer.running and not studio.session.jobs.active, 240)
    view = train.findChild(SceneProgressView)
    assert view.head.title.text() == "Current scene model: sign-1"
    assert view.table.topLevelItem(3).text(0) == "combined" and not studio.session.models.trained
    studio.push("Open in Scenes")
    assert traced(studio).workspace.view.title.text() == "1 object: sign"
