"""Frames that show one animal each: labelling them without keys, and learning from the first five."""

import cv2
import numpy as np
import pytest
from msgspec.structs import replace
from PIL import Image
from PySide6.QtCore import QEvent, QObject
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

from labelling import saved, sketch
from poselets.labels import Skeleton, with_proposals
from studio_driver import LEFT

SHAPE = np.array([(0, -45), (-22, -18), (22, -18), (0, 45)])
POSES = [SHAPE + at for at in np.random.default_rng(0).integers(70, 170, (8, 2))]


@pytest.fixture
def frames(tmp_path):
    (tmp_path / "mice").mkdir()
    for number, pose in enumerate(POSES):
        pixels = np.random.default_rng(number).integers(190, 210, (240, 240, 3), np.uint8)
        cv2.fillPoly(pixels, [pose[[0, 1, 3, 2]].astype(np.int32)], (40, 40, 40))
        Image.fromarray(pixels).save(tmp_path / f"mice/{number}.png")
    return tmp_path / "mice"


@pytest.fixture
def mice(open_studio, frames):
    studio = open_studio(frames)
    project, skeleton = studio.session.project, Skeleton.from_names(["snout", "ear_a", "ear_b", "tail"])
    mouse = replace(project.categories[0], name="mouse", skeleton=skeleton)
    studio.session.document.apply(
        replace(project.edit("mice", []), categories=(project.categories, (mouse,)))
    )
    return studio


def click_through(studio, *poses):
    for pose in poses:
        studio.wait_for_photo()
        for x, y in pose:
            studio.click(x, y)
    studio.wait_for_photo()


def test_each_frame_takes_four_clicks_and_undo_goes_back(mice):
    mice.push("One object")
    mice.press("Return")  # with nothing to accept
    click_through(mice, *POSES[:3])
    for number, pose in enumerate(POSES[:3], 1):
        photo = saved(mice, number)
        assert photo.complete
        assert photo.instances[0].points[:, :2] == pytest.approx(pose)
    assert (mice.session.current.photo_id, saved(mice).instances) == (4, ())
    mice.press("Ctrl+Z")
    mice.drag(POSES[2][3], POSES[2][3] + 5)
    mice.press("Return")
    assert saved(mice, 3).instances[0].points[3, :2] == pytest.approx(POSES[2][3] + 5)
    assert (saved(mice, 3).complete, mice.session.current.photo_id) == ({1}, 4)
    mice.press("S", "S", "S", "S")
    assert not saved(mice, 4).complete


def test_it_is_offered_after_two_photos_with_one_object(mice):
    for pose in POSES[:2]:
        mice.press("N")
        click_through(mice, pose)
        mice.press("C")
    mice.push("Yes, One Object")
    click_through(mice, POSES[2])
    assert saved(mice, 3).complete


def test_enter_takes_the_selected_proposal_and_rejects_the_others(mice):
    mice.push("One object")
    editor = mice.workspace.editor
    guesses = [replace(editor.new_instance(), keypoints=(x, 50, 2) * 4) for x in (50, 150)]
    mice.session.document.edit("propose", with_proposals(editor.photo, guesses, "other"))
    mice.press("Return")
    photo = saved(mice, 1)
    assert [[each.id for each in own] for own in (photo.instances, photo.rejected)] == [
        [g.id] for g in guesses
    ]
    assert mice.session.current.photo_id == 2


def test_an_ignore_region_is_not_the_one_object(mice):
    mice.push("One object")
    editor = mice.workspace.editor
    region, guess = (
        replace(editor.new_instance(), crowd=True),
        replace(editor.new_instance(), keypoints=(50, 50, 2) * 4),
    )
    mice.session.document.edit(
        "propose", with_proposals(replace(editor.photo, instances=(region,)), [guess], "other")
    )
    editor.select(None)
    mice.press("Return")
    mice.press("Return")
    photo = saved(mice, 1)
    assert ([each.id for each in photo.instances], bool(photo.complete)) == ([region.id, guess.id], True)


class ClickCounter(QObject):
    clicks = 0

    def eventFilter(self, watched, event):
        self.clicks += event.type() == QEvent.Type.MouseButtonPress and watched.isWidgetType()
        return False


def test_the_first_frame_takes_twelve_clicks_the_next_four_and_then_one_key(studio, frames, monkeypatch):
    monkeypatch.setattr("poselets.models.pose.training.pipeline._QUICK_SHOWN", (1200, 1200))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(frames))
    mice, bar, menu = studio, studio.window.menuBar(), studio.window.file_menu
    mice.press("Shift+G")
    QApplication.instance().installEventFilter(counter := ClickCounter())
    QTest.mouseClick(bar, LEFT, pos=bar.actionGeometry(menu.menuAction()).center())
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(menu.actions()[0]).center())
    mice.push("Choose a Folder", mice.dialog)
    mice.wait(lambda: mice.session.project.root == frames and mice.session.current.editable)
    mice.activate()
    sketch(mice, "mouse", dict(zip(["snout", "left ear", "right ear", "tail"], POSES[0], strict=True)))
    mice.push("One object")
    mice.push("Done")
    QApplication.instance().removeEventFilter(counter)
    assert counter.clicks == 10  # which leaves two for the system's folder dialog
    (category,) = mice.session.project.categories
    assert (category.name, category.skeleton.edges) == ("mouse", ((0, 1), (0, 2), (1, 3), (2, 3)))
    click_through(mice, *POSES[1:5])
    for number, pose in enumerate(POSES[:5], 1):
        assert saved(mice, number).complete
        assert saved(mice, number).instances[0].points[:, :2] == pytest.approx(pose)
    editor = mice.workspace.editor
    for number in 6, 7:
        mice.wait(lambda: editor.suggestions.on(editor.active) is not None, 240)
        assert not saved(mice).instances
        mice.press("Return")
        assert saved(mice, number).complete
        assert saved(mice, number).instances[0].points[:, :2] == pytest.approx(POSES[number - 1], abs=5)
    mice.press("W")
    mice.wait(lambda: editor.photo.proposals)
    (proposal,) = saved(mice, 8).proposals
    assert proposal.points[:, :2] == pytest.approx(POSES[7], abs=5)
    assert len(proposal.confidence) == 4
