"""Choosing what to label in a new project, and being told what to do next."""

import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QFileDialog, QPushButton

from labelling import saved, sketch
from poselets._utils import FACE_MODEL, SAMPLE_DATA
from poselets.labels import default_category, with_proposals
from studio_driver import RIGHT, write_photo, write_video

POINTS = {"snout": (100, 50), "left ear": (80, 90), "right ear": (120, 90), "tail": (100, 200)}


def names(studio):
    return [each.name for each in studio.session.project.categories]


def asks(studio):
    return studio.workspace.start.choices.isVisible()


def wait_for_step(studio, title):
    card = studio.window.next_step
    studio.wait(lambda: card.isVisible() and card.step.title == title, 20)


def test_a_sketch_is_corrected_saved_as_one_step_and_undone(studio):
    sketch(studio, "cnw", POINTS | {"Tail": (200, 200)})  # no letter acts as a shortcut
    studio.press("Return", "D")  # Enter ends the name, and another photo keeps the points
    studio.push("Done")
    assert "More than one keypoint" in studio.alert
    assert not studio.session.project.on_disk
    studio.canvas.setFocus()
    studio.press("Backspace")
    studio.drag(POINTS["tail"], (110, 210))
    studio.click(300, 100, RIGHT)
    studio.press("Return", "Return")
    (category,) = studio.session.project.categories
    assert (category.name, category.skeleton.names) == ("cnw", (*POINTS, "point_5"))
    assert (category.skeleton.mirror_pairs, category.skeleton.history) == (((1, 2),), ())
    (label,) = saved(studio, 2).instances
    assert label.keypoints[9:] == pytest.approx((110, 210, 2, 300, 100, 1))
    assert not saved(studio, 2).complete
    studio.press("Ctrl+Z")
    assert studio.session.project.categories == (default_category(),)
    assert (saved(studio, 2).instances, asks(studio)) == ((), True)


def test_a_second_category_leaves_the_labels_of_the_first(posed):
    before = saved(posed).instances
    assert not asks(posed)
    posed.choose("Tools", "New Category from This Photo")
    posed.click(300, 200)
    posed.push("One object")
    posed.push("Done")
    assert names(posed) == ["person", "object"]
    assert (saved(posed, 1).instances[:1], saved(posed, 1).instances[1].category_id) == (before, 2)
    assert not saved(posed, 1).complete


@pytest.mark.parametrize(("preset", "name"), [("Face", "face"), ("COCO", "person")])
def test_a_preset_is_remembered(studio, open_studio, photo_folder, preset, name):
    assert asks(studio)
    studio.push(preset)
    again = open_studio(photo_folder)
    assert (names(again), asks(studio), asks(again)) == ([name], False, False)


def test_the_keypoints_of_a_model_or_a_data_set_are_taken(studio, monkeypatch, photo_folder):
    def take(button, path):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        studio.push(button)
        studio.wait(lambda: not any(job.title.startswith("Reading") for job in studio.session.jobs.active))

    take("A Model", photo_folder / "a.png")
    assert "is not a model" in studio.alert
    take("A Project", SAMPLE_DATA / "figures" / "train.json")
    assert names(studio) == ["figure"]
    assert not saved(studio).instances
    studio.press("Ctrl+Z")
    take("A Model", FACE_MODEL)
    assert names(studio) == ["face"]


def test_a_new_project_of_videos_lists_frames_and_goes_on_to_them(studio, tmp_path, monkeypatch):
    videos = [str(write_video(tmp_path / f"{name}.avi", range(0, 240, 4))) for name in "ab"]
    monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (videos, ""))
    studio.press("Ctrl+N")
    studio.push("Choose Videos", studio.dialog)
    studio.wait(lambda: len(studio.session.project.videos) == 2 and studio.session.current.editable)
    studio.activate()
    sketch(studio, "fly", {"head": (10, 10), "wing": (30, 10), "tail": (20, 30)})
    studio.push("One object")
    studio.push("Done")
    studio.wait(lambda: studio.session.current.photo.frame)
    assert studio.session.project.progress() == (1, 30)
    studio.press("Ctrl+N")
    studio.push("Choose Videos", studio.dialog)
    studio.wait(lambda: "already has a project" in studio.alert)
    assert studio.session.project.progress() == (1, 30)


def test_the_next_step_leads_to_training_and_no_tab_passes_the_shipped_model_off(open_studio, tmp_path):
    for number in range(20):
        write_photo(tmp_path / f"many/{number}.png", number, (240, 240))
    studio = open_studio(tmp_path / "many")
    sketch(studio, "mouse", POINTS)
    studio.push("Done")
    wait_for_step(studio, "Label 4 more")
    session, (label,) = studio.session, saved(studio).instances

    def finish(photo):
        return replace(
            photo, instances=(replace(label, id=session.project.new_id()),), complete=frozenset({1})
        )

    session.document.edit_each("label", range(1, 6), finish)
    wait_for_step(studio, "Label 15 more")
    session.document.edit_each("label", range(6, 20), finish)
    guess = replace(label, id=session.project.new_id())
    session.document.edit("propose", with_proposals(session.project.photo(20), [guess], "other"))
    wait_for_step(studio, "Check proposals")
    studio.push("Show the Next")
    studio.wait_for_photo()
    studio.press("Return")
    assert saved(studio, 20).instances
    wait_for_step(studio, "Train a model")
    studio.push("Go to Train")
    train = studio.workspace
    studio.wait(lambda: session.models.detector and train.planner.plan)
    assert train.planner.plan.readiness.ready
    assert train.progress.head.title.text() == "No model of yours is in use"
    for key, found in ("Ctrl+3", "person"), ("Ctrl+6", "face"):
        studio.press(key)
        studio.wait(studio.window.other_model.isVisible)
        assert f"finds “{found}”, not your “mouse”" in studio.window.other_model.text.text()
    studio.press("Ctrl+1")
    assert not studio.window.other_model.isVisible()
    studio.choose("View", "Show the Next Step")
    assert not studio.window.next_step.isVisible()


def test_an_unused_person_goes_even_if_a_photo_was_marked_complete(studio):
    studio.press("C")
    studio.choose("Tools", "New Category from This Photo")
    studio.click(300, 200)
    studio.press("Return", "C", "Return")
    assert names(studio) == ["object"]
    assert [(len(each.instances), each.complete) for each in (saved(studio, 1), saved(studio, 2))] == [
        (0, set()),
        (1, set()),
    ]


def test_a_category_that_is_added_to_a_new_project_replaces_the_default(studio):
    for preset, wanted in ("Quadruped", 1), ("Face", 2):
        studio.activate()
        studio.press("Ctrl+T")
        add = next(each for each in studio.dialog.findChildren(QPushButton) if each.text() == "Add")
        next(each for each in add.menu().actions() if each.text().startswith(preset)).trigger()
        studio.push("Save", studio.dialog)
        assert len(names(studio)) == wanted and "person" not in names(studio)


def test_with_a_model_the_next_step_is_to_track_the_video(open_studio, tmp_path):
    studio = open_studio(write_video(tmp_path / "walk.avi", range(0, 240, 40)))
    studio.push("COCO")
    studio.wait(lambda: studio.session.player.video)
    wait_for_step(studio, "Track the video")
    studio.push("Track…", studio.window.next_step)
    studio.wait(lambda: studio.dialog)
    assert studio.dialog.windowTitle() == "Track"
    studio.dialog.reject()
