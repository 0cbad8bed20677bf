"""Proposals and suggestions, by mouse and keys, on the sample's figures."""

import shutil
import threading

import numpy as np
import pytest
from msgspec.structs import replace

from figures import FIGURES
from poselet_studio.state.selection import ObjectRef
from poselets.assist.correction import SURE
from poselets.formats.reading import read_dataset
from poselets.labels import Origin
from poselets.labels.edits import with_instance, with_proposals
from poselets.models.pose.mixture import MixturePoseEstimator

TEST = read_dataset(FIGURES / "test.json")
TRUTH = next(each for each in TEST.photos if each.name.endswith("test_001.jpg"))  # of two figures


def saved(studio, photo_id=None):
    return studio.session.project.photo(photo_id or studio.session.current.photo_id)


def press(studio, *keys):
    for key in keys:
        studio.press(key)
        studio.settle(120)


def error(instance):
    """The median distance of its keypoints from those of the nearest true figure."""
    gaps = (np.hypot(*(instance.points - each.points)[:, :2].T) for each in TRUTH.instances)
    return min(np.median(each[instance.points[:, 2] > 0]) for each in gaps)


def use_figures_skeleton(studio):
    project = studio.session.project
    change = project.categories, (replace(TEST.categories[0], id=1),)
    studio.session.document.apply(replace(project.edit("choose skeleton", []), categories=change))


@pytest.fixture
def without_suggestions():
    """Replaces the fixture that turns them off."""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "figures").mkdir()
    for name in "abc":
        shutil.copyfile(TEST.path(TRUTH), tmp_path / "figures" / f"{name}.jpg")
    return tmp_path / "figures"


@pytest.fixture
def empty(open_studio, folder, figures_model_path):
    studio = open_studio(folder, figures_model_path)
    use_figures_skeleton(studio)
    return studio


def test_proposals_are_walked_by_key_and_never_come_twice(empty):
    press(empty, "W")
    first, second = saved(empty).proposals
    assert not saved(empty).instances
    assert first.mask
    assert max(error(first), error(second)) < 4
    press(empty, "W")
    assert saved(empty).proposals == (first, second)
    press(empty, "Return", "Del", "W")
    photo = saved(empty)
    assert (photo.instances, photo.proposals, [each.id for each in photo.rejected]) == (
        (replace(first, confidence=()),),
        (),
        [second.id],
    )
    empty.choose("Assist", "Forget")
    press(empty, "W")
    assert [each.box for each in saved(empty).proposals] == [second.box]


def test_all_photos_are_proposed_in_one_step_except_complete_ones(empty):
    press(empty, "C", "Shift+W")
    assert [len(saved(empty, each).proposals) for each in (1, 2, 3)] == [0, 2, 2]
    assert empty.alert == f"4 new proposals in 2 unfinished photos, from {empty.session.models.name}."
    press(empty, "D")
    assert empty.session.current.instance == saved(empty).proposals[0]
    press(empty, "Ctrl+Z")
    assert not any(saved(empty, each).proposals for each in (1, 2, 3))


def test_a_photo_with_proposals_is_not_complete_until_they_are_decided(empty):
    press(empty, "W", "C")
    assert not saved(empty).complete
    empty.push("Accept All")
    assert (len(saved(empty, 1).instances), saved(empty, 1).complete, empty.session.current.photo_id) == (
        2,
        {1},
        2,
    )


def test_the_question_goes_with_its_photo_and_the_last_photo_says_what_comes_next(empty):
    press(empty, "W", "C")
    assert "still has" in empty.alert
    press(empty, "Shift+Return")
    assert not empty.alert
    press(empty, "C", "C", "C")
    assert "Every listed photo is complete" in empty.alert
    press(empty, "Ctrl+2")
    assert not empty.alert


def test_suggestions_follow_a_correction_and_the_users_points_stay(empty):
    press(empty, "W")
    before = empty.session.current.instance
    empty.session.view.show_box(before.box)
    first, second, third = np.flatnonzero(before.points[:, 2])[-3:]
    target = before.points[first, :2] + (9, -7)
    empty.drag(before.points[first, :2], target)
    moved = saved(empty).find(before.id)
    assert moved.origin == Origin.MODEL
    assert moved.points[first, :2] == pytest.approx(target, abs=0.02)
    sure = (np.array(before.confidence) >= SURE) & (np.arange(len(before.points)) != first)
    assert (moved.points[sure] == before.points[sure]).all()
    assert (moved.points[:, 2] >= before.points[:, 2]).all()

    empty.hover(*moved.points[second, :2])
    press(empty, "Shift+S")
    at = empty.session.current.instance.points[third, :2]
    empty.drag(at, at + 5)
    points = saved(empty).find(before.id).points
    assert (points[first].tolist(), points[second, 2]) == (moved.points[first].tolist(), 0)
    empty.click(
        *empty.workspace.editor.suggestions.on(empty.session.current.instance)[second, :2]
    )  # on its cross
    assert saved(empty).find(before.id).points[second, 2] == 2

    press(empty, "Return")
    accepted = saved(empty).find(before.id)
    at = accepted.points[third, :2]
    empty.drag(at, at - 5)
    assert np.flatnonzero((saved(empty).find(before.id).points != accepted.points).any(axis=1)) == [third]


def test_another_models_points_do_not_follow(empty):
    theirs = replace(TRUTH.instances[0], id=empty.session.project.new_id(), category_id=1)
    empty.session.document.edit("load", with_proposals(empty.session.current.photo, [theirs], "results.json"))
    empty.session.current.select(ObjectRef(theirs.id))
    empty.settle(120)
    index = np.flatnonzero(theirs.points[:, 2])[-1]
    empty.drag(theirs.points[index, :2], theirs.points[index, :2] - 8)
    assert np.flatnonzero((saved(empty).instances[0].points != theirs.points).any(axis=1)) == [index]


def test_clicks_bring_suggestions_that_are_saved_only_by_enter(empty):
    truth = TRUTH.instances[0].points
    empty.session.view.show_box(TRUTH.instances[0].box)
    press(empty, "N")
    empty.click(*truth[0, :2])
    empty.click(*truth[1, :2])
    suggestion = empty.workspace.editor.suggestions.on(empty.session.current.instance)[-1, :2]
    empty.drag(suggestion, suggestion + 15, truth[-1, :2])
    assert np.flatnonzero(saved(empty).instances[0].points[:, 2]).tolist() == [0, 1, len(truth) - 1]
    press(empty, "S", "Return")
    (label,) = saved(empty).instances
    assert np.flatnonzero(label.points[:, 2] == 0).tolist() == [2]
    assert error(label) < 4
    press(empty, "Ctrl+Z")
    assert np.count_nonzero(saved(empty).instances[0].points[:, 2]) == 3


def test_an_estimator_that_is_not_ready_is_never_called_on_the_ui_thread(empty, monkeypatch):
    threads, estimate = set(), MixturePoseEstimator.estimate
    monkeypatch.setattr(MixturePoseEstimator, "is_ready", lambda *_: False)
    monkeypatch.setattr(
        MixturePoseEstimator,
        "estimate",
        lambda *given: threads.add(threading.current_thread()) or estimate(*given),
    )
    press(empty, "N")
    for x, y, _ in TRUTH.instances[0].points[:3]:
        empty.click(x, y)
    empty.settle()
    press(empty, "Return")
    assert np.count_nonzero(saved(empty).instances[0].points[:, 2]) > 3
    assert error(saved(empty).instances[0]) < 4
    assert threading.main_thread() not in threads


def test_tab_asks_for_the_least_sure_suggestion(empty):
    editor = empty.workspace.editor
    press(empty, "N")
    for x, y, _ in TRUTH.instances[0].points[:2]:
        empty.click(x, y)
    pose, asked = editor.suggestions.on(editor.selected), []
    for _ in range(3):
        press(empty, "Tab")
        asked.append(editor.next_keypoint)
    assert pose[asked, 3].tolist() == sorted(pose[pose[:, 2] >= 0.5, 3])[:3]


def test_suggestions_can_be_turned_off(empty):
    press(empty, "Shift+G", "N")
    for x, y, _ in TRUTH.instances[0].points[:3]:
        empty.click(x, y)
    press(empty, "Return")
    assert np.count_nonzero(saved(empty).instances[0].points[:, 2]) == 3


def test_without_a_model_suggestions_come_from_the_projects_poses(open_studio, folder):
    studio = open_studio(folder)
    project, names = studio.session.project, ("snout", "ear", "tail")
    mouse = replace(project.categories[0], name="mouse", skeleton=type(project.categories[0].skeleton)(names))
    studio.session.document.apply(
        replace(project.edit("mice", []), categories=(project.categories, (mouse,)))
    )
    example = replace(studio.workspace.editor.new_instance(), keypoints=(20, 20, 2, 50, 20, 2, 110, 20, 2))
    studio.session.document.edit("label", with_instance(studio.session.current.photo, example))
    press(studio, "D", "W")
    assert studio.alert.startswith("Label 4 more objects as mouse")
    press(studio, "N")
    studio.click(100, 40)
    studio.click(100, 80)
    press(studio, "Return")
    assert saved(studio).instances[0].points[2] == pytest.approx((100, 160, 2), abs=6)


def test_random_input_among_suggestions_breaks_nothing(empty):
    random, editor = np.random.default_rng(0), empty.workspace.editor
    keys = [*"WNNSXQOD.", "Shift+S", "Shift+S", "Shift+N", "Return", "Del", "Esc", "Tab", "Backspace", "Left"]
    keys += ["Ctrl+Z", "Ctrl+Z", "Ctrl+Y", "Shift+Return"]
    press(empty, "Shift+W")
    size = editor.size
    for _ in range(150):
        handles = editor.suggestions.handles(editor.selected) if editor.selected else []
        start = (
            random.choice(handles)[:2] if len(handles) and random.random() < 0.7 else random.random(2) * size
        )
        if random.random() < 0.55:
            empty.hover(*start)
            press(empty, str(random.choice(keys)))
        else:
            empty.drag(*[start, start + random.normal(0, 20, 2)][: random.integers(1, 3)])
        for each in editor.objects:
            assert ((each.points >= 0) & (each.points <= (*size, 2))).all()
    while empty.session.document.history.done:
        empty.session.document.undo()
    assert not any(
        each.instances or each.proposals or each.rejected for each in empty.session.project.photos()
    )


@pytest.mark.parametrize("suggesting", [True, False])
@pytest.mark.parametrize("how", ["drag", "nudge"])
def test_a_proposals_box_grows_past_a_point_that_is_moved_out_of_it(empty, suggesting, how):
    press(empty, *["Shift+G"] * (not suggesting), "W")
    before = empty.session.current.instance
    index = int(before.points[:, 1].argmax())
    start, below = before.points[index, :2], before.box.corners[3] + 4
    if how == "drag":
        empty.drag(start, (start[0], below))
    else:
        empty.session.current.select(ObjectRef(before.id, index))
        press(empty, *["Down"] * int(below - start[1]))
    press(empty, "Return")
    label = saved(empty).instances[0]
    assert before.box.corners[3] < label.points[index, 1] < label.box.corners[3]
