import json

import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QLabel, QPushButton, QToolButton

from poselet_studio.canvas.saving import save_view
from poselet_studio.widgets.model_chooser import ModelChooser
from poselet_studio.workspaces.train import model_list
from poselets.models.poselet.kind import POSELETS
from poselets.models.store import ModelStore
from poselets.training import process
from scan_helpers import copy_figures
from studio_driver import LEFT, PLAIN, SHIFT


@pytest.fixture
def labels(tmp_path, monkeypatch):
    """Thirty figures' photos, as a COCO file. It has no masks, which are slow to learn from."""
    monkeypatch.setattr(process, "NICENESS", 0)
    file = copy_figures(tmp_path / "set", "train.json", 30)
    coco = json.loads(file.read_text())
    for each in coco["annotations"]:
        del each["segmentation"]
    file.write_text(json.dumps(coco))
    return file


def planned(studio):
    """The Train workspace, once its plan is of the present labels."""
    planner = studio.workspace.planner
    studio.wait(lambda: planner.plan and not planner.waiting and not studio.session.jobs.active, 90)
    return studio.workspace


def text_of(widget):
    return " ".join(each.text() for each in widget.findChildren(QLabel) if each.isVisible())


def rows(train):
    table = train.models.table
    items = map(table.topLevelItem, range(table.topLevelItemCount()))
    return [[item.text(column) for column in range(table.columnCount())] for item in items]


def held_out(studio):
    return {photo.id for photo in studio.session.project.photos() if photo.held_out}


def click_tile(grid, index, modifiers=PLAIN):
    QTest.mouseClick(grid.viewport(), LEFT, modifiers, grid.tile_rect(index).center())


def start_small(studio):
    """The last number is typed but not entered."""
    studio.push("Advanced")
    for name, number in ("poselets", "4"), ("candidates", "8"):
        box = studio.workspace.setup.advanced.boxes[name]
        box.setFocus()
        box.selectAll()
        QTest.keyClicks(box, number)
    studio.push("Start Training")


def test_an_unlabelled_project_says_what_it_lacks_and_is_left_untouched(open_studio, photo_folder):
    studio = open_studio(photo_folder, workspace="Train")
    train = planned(studio)
    assert "Training needs at least 20" in text_of(train.setup)
    studio.push("Start Training")
    assert not train.trainer.running and not studio.session.project.on_disk
    studio.push("Try a Sample Set")
    studio.wait(lambda: train.planner.plan and train.planner.plan.readiness.ready)
    assert "24 photos held out" in text_of(train.setup)


def test_advice_opens_the_photo_that_it_is_about(open_studio, labels):
    studio = open_studio(labels, workspace="Train")
    photo = studio.session.project.photos()[5]
    studio.session.document.edit("unfinish", replace(photo, complete=frozenset()))
    (show,) = (
        each
        for each in planned(studio).setup.findChildren(QToolButton)
        if each.accessibleName() == "Show" and each.isVisible()
    )
    QTest.mouseClick(show, LEFT)
    studio.wait(
        lambda: (
            (studio.session.navigation.workspace, studio.session.current.photo_id) == ("Annotate", photo.id)
        )
    )


def test_any_rotation_is_chosen_for_the_next_training(open_studio, labels):
    studio = open_studio(labels, workspace="Train")
    train = planned(studio)
    assert train.setup.rotation.currentText() == "Automatic (as labelled)"
    examples = train.planner.plan.automatic.examples
    QTest.keyClick(train.setup.rotation, Qt.Key.Key_Down)
    plan = planned(studio).planner.plan
    assert train.setup.rotation.currentText() == "Any rotation"
    assert plan.settings.any_rotation and plan.automatic.examples > examples


def test_stop_edit_restart_resume_and_compare(open_studio, labels, tmp_path, monkeypatch):
    studio = open_studio(labels, workspace="Train")
    train = planned(studio)
    start_small(studio)
    studio.wait(lambda: train.progress.plot.coverage, 120)
    assert train.progress.grid.count == 8 and "Step" in text_of(train.progress)
    child, before = train.trainer.process, held_out(studio)
    studio.push("Stop Training")
    assert child.wait().model is None and len(before) == 6 and "stopped" in text_of(train.progress)

    project = studio.session.project
    objects = sum(len(photo.instances) for photo in project.photos() if not photo.held_out)
    emptied = [
        next(p for p in project.photos() if p.instances and p.held_out == side) for side in (False, True)
    ]
    studio.session.document.edit("empty", *(replace(photo, instances=()) for photo in emptied))
    studio.window.close()

    studio = open_studio(labels, workspace="Train")
    train, models, steps = planned(studio), studio.session.models, set()
    assert "Labels have changed since" in text_of(train.setup)
    studio.push("Resume Training")
    studio.wait(
        lambda: (train.trainer.status and steps.add(train.trainer.status.step)) or not train.trainer.running,
        120,
    )
    assert not steps & {"Choosing parts to try", "Collecting examples", "Learning each part"}
    studio.settle()
    assert models.name == "figure-1" and models.model.info.objects == objects and held_out(studio) == before
    assert [row[0] for row in rows(train)] == [
        "figure-1",
        *(f"{name} (shipped)" for name in POSELETS.shipped),
    ]
    assert rows(train)[0][-1] == "6 photos, outdated" and "(AP) " in text_of(train.progress)
    assert ("Learning masks" in train.progress.steps._steps) == bool(models.model.shapes)

    errors = next(each for each in train.findChildren(QPushButton) if each.text() == "Show Errors")
    assert errors.isVisible()
    with monkeypatch.context() as unmeasured:
        records = train.progress._catalogue.records
        unmeasured.setitem(records, models.path, replace(records[models.path], measurement=None))
        train.progress.present()
        assert not errors.isVisible() and "not been measured" in text_of(train.progress)

    studio.push("Measure All")
    studio.wait(lambda: rows(train)[0][-1] == "6 photos")
    save_view(train.picture_widget(), tmp_path / "view.svg")
    assert "figure-1" in (tmp_path / "view.svg").read_text()

    studio = open_studio(labels, workspace="Train")
    train = planned(studio)
    assert studio.session.models.name == "figure-1"
    monkeypatch.setattr(model_list, "confirm", lambda *_: True)
    studio.push("Delete")
    assert not ModelStore(project.path).models() and studio.session.models.name == "person (shipped)"


@pytest.mark.parametrize("leave", ["close", "switch"])
def test_leaving_ends_the_child_and_keeps_the_training(open_studio, labels, photo_folder, leave):
    studio = open_studio(labels, workspace="Train")
    train = planned(studio)
    studio.press("Ctrl+Return")
    studio.wait(lambda: train.trainer.process)
    child = train.trainer.process
    studio.window.close() if leave == "close" else studio.open(photo_folder, "Train")
    assert not (child.wait().model or child.status.error or train.trainer.running)
    if leave == "switch":
        assert "Training has stopped" in studio.alert and not planned(studio).planner.plan.unfinished
        studio.open(labels, "Train")
        assert "is unfinished" in text_of(planned(studio).setup)
        studio.push("Discard")
        studio.wait(lambda: not train.planner.plan.unfinished)


def test_a_failure_in_the_child_is_told(open_studio, labels):
    studio = open_studio(labels, workspace="Train")
    train = planned(studio)
    for photo in (labels.parent / "images").iterdir():
        photo.write_text("damaged")
    studio.push("Start Training")
    studio.wait(lambda: not train.trainer.running, 60)
    assert "No photo could be used" in studio.alert


def test_photos_move_between_the_sides_and_undo_returns_them(open_studio, labels):
    studio = open_studio(labels, workspace="Train")
    train = planned(studio)
    train.pages.setCurrentWidget(view := train.held_out)
    studio.wait(view.isVisible)
    automatic, picked = set(view.held_out.ids), set(view.training.ids[:3])
    click_tile(view.training.grid, 0)
    click_tile(view.training.grid, 2, SHIFT)
    studio.press("H")
    planned(studio)
    assert held_out(studio) == automatic | picked == set(view.held_out.ids)
    released = view.held_out.ids[1]
    click_tile(view.held_out.grid, 1)
    studio.push("Train on Selected")
    studio.settle()
    assert held_out(studio) == (automatic | picked) - {released}
    studio.press("Ctrl+Z")
    assert set(planned(studio).held_out.held_out.ids) == automatic | picked


def test_the_chooser_opens_a_model_and_survives_a_bad_one(studio, figures_model_path, tmp_path, monkeypatch):
    models, chooser = studio.session.models, ModelChooser(studio.session.models)
    (tmp_path / "bad.npz").write_text("no")
    for path in figures_model_path, tmp_path / "bad.npz":
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, path=path: (str(path), ""))
        QTest.keyClick(chooser, Qt.Key.Key_End)
        studio.settle(90)
        assert chooser.currentText() == "figures" and models.model.info.category == "figure"
    assert "not a model" in studio.alert and not studio.session.project.on_disk
    chooser.deleteLater()
