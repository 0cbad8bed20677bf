"""The Poselets workspace, through the real window."""

import dataclasses
from functools import cache

import numpy as np
import pytest
from msgspec.structs import replace

from figures import FIGURES
from inspect_helpers import PHOTOS
from poselet_studio.canvas.saving import save_view
from poselet_studio.state.selection import ActivationRef, ObjectRef
from poselets._utils.resources import PERSON_MODEL
from poselets.models.poselet.model_file import save_model
from scan_helpers import copy_figures, tap


@pytest.fixture
def gallery(open_studio, figures_model_path, tmp_path):
    def open_on(source="test.json", photos=12):
        studio = open_studio(copy_figures(tmp_path, source, photos), figures_model_path, "Poselets")
        studio.settle()
        return studio, studio.workspace

    return open_on


def test_the_gallery_sorts_and_follows_context_links(open_studio, photo_folder, tmp_path):
    studio = open_studio(photo_folder, workspace="Poselets")
    studio.settle()
    space, model = studio.workspace, studio.session.models.model
    browser, statistics = space.browser, model.poselets.statistics
    assert browser.grid.count == len(model.poselets)
    for name, values in ("Coverage", statistics.coverage), ("Precision", statistics.precision):
        studio.choose("Poselets", f"Sort by {name}")
        assert (np.diff(values[browser.order]) <= 0).all()
    tap(browser.grid, 2)
    studio.press("Right", "3")
    chosen = browser.order[3]
    assert browser.title.text().lower() == f"{studio.session.models.model.names[chosen]} #{chosen}"
    weights = model.layers_for(browser.grid.count, "Q").context[chosen, : browser.grid.count].copy()
    weights[chosen] = -np.inf
    tap(browser.context.grids[1], 0)
    assert browser.poselet == weights.argmax()
    studio.press("Alt+Left")
    assert browser.poselet == chosen
    save_view(space.picture_widget(), tmp_path / "view.svg")
    assert "Edges it seeks" in (tmp_path / "view.svg").read_text()


def test_masks_show_where_the_model_has_them(gallery, figures_model, tmp_path):
    studio, space = gallery()
    grid = space.browser.grid
    assert not grid.tile(0).picture.allGray()
    studio.press("M")
    assert grid.tile(0).picture.allGray()
    save_model(dataclasses.replace(figures_model, shapes=None), tmp_path / "plain.npz")
    studio.session.models.use(tmp_path / "plain.npz")
    studio.settle()
    assert not grid.tile(0).picture.allGray() and not space.browser.show_masks.isVisible()


def test_a_training_example_leads_to_its_object(gallery, figures_model):
    studio, space = gallery("train.json", 120)
    pane, session = space.browser.examples, studio.session
    assert "training examples" in pane.note.text() and pane.grid.tile(0).caption == "Defining pose"
    studio.wait(
        lambda: all(pane.grid.image(pane.grid.tile(index)) is not None for index in pane.grid._in_view())
    )
    tap(pane.grid, 1)
    examples = figures_model.poselets.examples[0]
    assert (session.navigation.workspace, session.current.selection) == (
        "Annotate",
        ObjectRef(examples.instance[1]),
    )
    assert session.current.photo.name == figures_model.info.photos[examples.photo[1]][1]
    studio.press("Alt+Left")
    assert session.navigation.workspace == "Poselets"


def test_best_matches_stand_in_until_the_training_photos_are_located(gallery, photo_folder):
    studio, space = gallery()
    pane = space.browser.examples
    assert "locate the training photos" in pane.note.text()
    assert pane.examples and all(each.source.name.startswith("test") for each in pane.examples)
    pane.locate(photo_folder)
    studio.settle()
    assert "None of the model's training photos" in studio.alert
    pane.locate(FIGURES / "train.json")
    studio.settle()
    assert all(each.source.name.startswith("train") and each.points is not None for each in pane.examples)


def test_without_labels_the_examples_are_the_best_matches_in_the_photos(open_studio, photo_folder):
    studio = open_studio(PHOTOS, workspace="Poselets")
    studio.settle()
    pane, detector, session = (
        studio.workspace.browser.examples,
        studio.session.models.detector,
        studio.session,
    )
    best = pane.examples[0]
    found = detector.trace(best.source.read()).activations
    assert best.q == pytest.approx(found.q[found.poselet == 0].max()) and best.q >= pane.examples[-1].q
    tap(pane.grid, 0)
    studio.wait(lambda: session.navigation.workspace == "Inspect" and studio.workspace.state.settled)
    assert found.q[studio.workspace.state.activation] == pytest.approx(best.q)

    studio.open(photo_folder, "Poselets")  # plain colours, in which no poselet is active
    studio.settle()
    assert pane.examples and pane.grid.tile(0).caption.endswith("weak")


def test_activations_are_ranked_judged_and_never_stale(gallery):
    studio, space = gallery()
    pane, session = space.browser.activations, studio.session
    studio.press("2")
    studio.settle()
    for score in "qQ":
        assert (np.diff(getattr(pane.rankings[score].activations, score)) <= 0).all()
    jumps = []
    session.navigation.jumped.connect(jumps.append)
    rank = pane.rankings["Q"].activations.verdict.argmax()  # the first true one
    best = pane.rankings["Q"].activations[rank]
    pane.grids["Q"].set_current(rank)
    tap(pane.grids["Q"], rank)
    assert jumps == [("Inspect", best.photo, ActivationRef(0, tuple(best.window)))]
    studio.press("Alt+Left")
    session.document.edit("clear", replace(session.project.photo(int(best.photo)), instances=()))
    assert not pane.grids["Q"].count
    studio.settle()
    assert (best.verdict, pane.rankings["Q"].activations.verdict[rank]) == (1, 0)
    assert len(pane.plot.listDataItems()) == 2  # there are true and false ones to draw curves from

    session.models.use(PERSON_MODEL)
    assert not pane.grids["Q"].count and not space.browser.grid.count
    studio.settle()
    assert set(pane.rankings["Q"].activations.verdict) <= {-1}


def test_draw_your_own(gallery):
    studio, space = gallery(photos=24)
    page, session = space.drawing, studio.session
    studio.press("W")
    studio.settle()
    studio.drag((1, 1), (12, 12))
    studio.settle()
    assert "at least 3 keypoints" in page.examples.message
    instance = session.current.photo.instances[0]
    studio.drag(instance.box.corners[:2], instance.box.center, instance.box.corners[2:])
    studio.settle()
    assert page.match.examples[0].instance == instance.id and page.examples.count > 4
    page.weight.handle.setValue(0)
    studio.press("T")  # too early: the examples are still those of the last weight
    studio.settle()
    assert page.runner.result is None
    assert all(each.distance == pytest.approx(each.residual, abs=1e-4) for each in page.match.examples)

    studio.push("Train")
    studio.settle()
    assert page.runner.result.photos == 24 and page.activations.count
    tap(page.activations, 1)
    assert session.current.photo_id == page.runner.result.activations.photo[1]
    before = len(session.models.model.poselets)
    studio.push("Add to Model")
    studio.settle()
    assert len(session.models.model.poselets) == before + 1 and session.models.trained == [
        session.models.path
    ]
    assert studio.workspace.browser.isVisible() and studio.workspace.browser.poselet == before
    assert not page.activations.count and not page.examples.count  # so that it is not added twice


def test_examples_without_labels_lie_on_detected_people(open_studio):
    studio = open_studio(None)
    studio.press("Ctrl+3")
    studio.settle()
    browser, detector = studio.workspace.browser, studio.session.models.detector
    people = cache(lambda source: detector.detect(source.read()).above(detector.threshold).box)
    for poselet in 0, 1, 7:
        browser.choose(poselet)
        studio.settle()
        assert browser.examples.examples
        for each in browser.examples.examples:
            found, middle = people(each.source), each.transform[:, 2]
            assert ((found[:, :2] <= middle) & (middle <= found[:, 2:])).all(axis=1).any()


def test_a_project_without_labels_says_what_to_do(open_studio, photo_folder):
    studio = open_studio(photo_folder, workspace="Poselets")
    studio.settle()
    space = studio.workspace
    assert space.browser.grid.count and "Open some photos" in space.browser.examples.grid.message
    studio.press("W", "Space")
    studio.settle()
    studio.drag((10, 10), (200, 200))
    assert "Label some objects" in space.drawing.examples.message


def test_drawing_waits_for_a_labelled_object(open_studio, photo_folder):
    studio = open_studio(photo_folder, workspace="Poselets")
    studio.press("W")
    studio.settle(120)
    assert studio.workspace.drawing._finders == [] and not studio.alert
