"""Proposals from either kind of model: their category, and a search that is cancelled."""

import shutil
import threading
from unittest.mock import patch

import pytest
from msgspec.structs import replace

from figures import FIGURES
from poselets._utils.resources import PERSON_MODEL, SAMPLE_DATA
from poselets.assist.proposer import Proposer
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Category, Polygons, Skeleton
from poselets.labels.edits import Edit
from poselets.labels.presets import default_category

TEST = read_dataset(FIGURES / "test.json")
FIGURE = TEST.categories[0]


@pytest.fixture
def studio(open_studio, tmp_path, figures_model_path):
    """A new project of three photos of figures, with the figures model."""
    (tmp_path / "photos").mkdir()
    for number, photo in enumerate([each for each in TEST.photos if each.instances][:3]):
        shutil.copy(TEST.path(photo), tmp_path / "photos" / f"{number}.jpg")
    return open_studio(tmp_path / "photos", figures_model_path)


def press(studio, *keys):
    for key in keys:
        studio.press(key)
        studio.settle(120)


def set_category(studio, category):
    studio.session.document.apply(
        Edit("categories", categories=(studio.session.project.categories, (category,)))
    )


@pytest.mark.parametrize("key", ["W", "Shift+W"])
def test_an_empty_project_takes_the_models_skeleton_in_the_same_undo_step(studio, key):
    session = studio.session
    press(studio, key)
    (category,) = session.project.categories
    assert (category.name, category.skeleton.names) == ("figure", FIGURE.skeleton.names)
    assert session.models.category == category == studio.workspace.editor.category
    assert len(session.current.photo.proposals[0].points) == len(FIGURE.skeleton.names)
    press(studio, "Ctrl+Z")
    assert session.project.categories == (default_category(),) and not session.current.photo.proposals


def test_the_users_own_skeleton_and_complete_marks_are_never_replaced(studio):
    press(studio, "C", "W")
    assert (
        studio.session.project.categories == (default_category(),)
        and "5 more objects as person" in studio.alert
    )
    press(studio, "Ctrl+Z")
    set_category(studio, mouse := Category(1, "mouse", Skeleton(("snout", "ear", "tail"))))
    press(studio, "W")
    assert studio.session.project.categories == (mouse,) and "5 more objects as mouse" in studio.alert


@pytest.mark.parametrize("key", ["W", "Shift+W"])
def test_keypoints_without_a_match_are_named(studio, key):
    names = FIGURE.skeleton.names
    set_category(studio, replace(FIGURE, skeleton=Skeleton(("antenna", *names[1:]))))
    press(studio, key)
    assert studio.session.current.photo.proposals and "antenna" in studio.alert and names[0] in studio.alert


@pytest.mark.parametrize("workspace", ["Annotate", "Scenes"])
def test_a_cancelled_search_keeps_what_it_has_found(studio, workspace, tmp_path, monkeypatch):
    if workspace == "Scenes":
        (tmp_path / "faces").mkdir()
        for name in "ab":
            shutil.copy(SAMPLE_DATA / "photos" / "astronaut.jpg", tmp_path / "faces" / f"{name}.jpg")
        studio.open(tmp_path / "faces", workspace)
        studio.wait(lambda: studio.workspace.state.trace, 120)
    session, paused, cancelled, propose_all = (
        studio.session,
        threading.Event(),
        threading.Event(),
        Proposer.propose_all,
    )

    def pausing(self, paths):
        for outcome in propose_all(self, paths):
            yield outcome
            paused.set()
            cancelled.wait(60)

    monkeypatch.setattr(Proposer, "propose_all", pausing)
    studio.press("Shift+W")
    studio.wait(paused.is_set, 120)
    next(job for job in session.jobs.active if job.title == "Proposing").cancel()
    studio.wait(lambda: "in 1 unfinished photo" in studio.alert)
    cancelled.set()
    first, *others = session.project.photos()
    assert first.proposals and not any(photo.proposals for photo in others)
    assert [each.name for each in session.project.categories] == [
        "face" if workspace == "Scenes" else "figure"
    ]


def test_waiting_for_the_model_is_shown_and_can_be_cancelled(studio):
    loaded, models = threading.Event(), studio.session.models
    with patch.object(models, "_warm_up", lambda _: loaded.wait()):
        models.use(PERSON_MODEL)
        studio.press("W")
        waits = [each for each in studio.session.jobs.active if each.title == "Loading the model"]
        for each in waits:
            each.cancel()
        loaded.set()
        studio.settle()
    assert (len(waits), studio.session.current.photo.proposals) == (1, ())


def test_a_proposal_that_is_accepted_while_its_mask_is_made_still_gets_it(studio):
    press(studio, "W")
    proposal, accepted = studio.session.current.instance, threading.Event()
    mask = Polygons(((0, 0, 200, 0, 200, 150),))
    with patch("poselets.assist.start_mask", lambda *_: accepted.wait() and mask):
        studio.press("G", "Return")
        accepted.set()
        studio.settle()
    assert studio.session.current.photo.find(proposal.id).mask == mask


@pytest.mark.parametrize("key", ["W", "Shift+W"])
@pytest.mark.parametrize(("maker", "is_replaced"), [("person (shipped)", True), ("results.json", False)])
def test_proposals_replace_another_models_but_not_imported_ones(studio, key, maker, is_replaced):
    session = studio.session
    press(studio, key)
    first, *others = session.current.photo.proposals
    older = replace(first, model=maker, box=first.box._replace(x=first.box.x + 3))
    elsewhere = replace(older, id=session.project.new_id(), box=Box(0, 0, 5, 5), keypoints=(), confidence=())
    session.document.edit(
        "load", before := replace(session.current.photo, proposals=(older, elsewhere, *others))
    )
    press(studio, key)
    if is_replaced:
        *kept, new = session.current.photo.proposals
        assert kept == [elsewhere, *others] and replace(new, id=first.id) == first
        assert studio.workspace.editor.selected
        press(studio, key, "Ctrl+Z")  # the second search changes nothing
    assert session.current.photo == before
