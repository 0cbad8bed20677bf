"""Labelling, by mouse and keys. What is asserted is read back from the project file."""

import random

import numpy as np
import pytest
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialog, QInputDialog

from poselet_studio import preferences
from poselet_studio.annotate import skeleton_dialog
from poselet_studio.annotate.counts import CountsDialog
from poselet_studio.session import ObjectRef, Place
from poselets.labels import Box, Instance, Origin, Rle
from poselets.labels.edits import with_instance, with_proposals
from poselets.labels.masks import decode_mask
from poselets.labels.project import Project
from studio_driver import ALT, LEFT, MIDDLE, PLAIN, RIGHT, write_photo

FACE = [[200, 120, 2], [230, 90, 2], [170, 90, 2]]


def saved(studio, photo_id=None):
    project = Project.open(studio.session.project.path)
    try:
        return project.photo(photo_id or studio.session.photo_id)
    finally:
        project.close()


def placed(studio, number=0):
    return saved(studio).instances[number].points[:3].tolist()


@pytest.fixture(autouse=True)
def without_ghosts(private_home):
    """They come when the model has loaded, which these tests do not wait for."""
    preferences.put("ghosts", False)


@pytest.fixture
def posed(studio):
    """The nose and both eyes are placed, and the object is selected."""
    studio.press("N")
    for x, y, _ in FACE:
        studio.click(x, y)
    studio.press("Esc")
    return studio


def test_each_click_places_the_next_keypoint_and_is_saved_at_once(studio):
    panel = studio.workspace.panel
    studio.press("N")
    assert (panel.name.text(), panel.definition.text(), panel.figure.current) == (
        "nose",
        "The tip of the nose.",
        0,
    )
    studio.click(200, 120)
    assert placed(studio) == [FACE[0], [0, 0, 0], [0, 0, 0]]
    studio.press("S")
    assert panel.name.text() == "right eye"
    studio.click(170, 90, RIGHT)
    studio.press("Esc")
    studio.click(50, 50)
    (instance,) = saved(studio).instances
    assert placed(studio) == [FACE[0], [0, 0, 0], [170, 90, 1]]
    assert (instance.origin, instance.box) == (Origin.DRAWN, (167, 87, 36, 36))


def test_the_last_keypoint_ends_the_object_and_quick_clicks_all_count(studio):
    studio.press("N")
    studio.double_click(30, 30)
    for step in range(15):
        studio.click(40 + 10 * step, 100)
    assert studio.canvas.tool.name == "select"
    assert saved(studio).instances[0].keypoints[2::3] == (2,) * 17


def test_undo_and_backspace_step_back_while_placing(studio):
    studio.press("N")
    studio.click(10, 10)
    studio.click(20, 20)
    studio.press("Ctrl+Z", "Ctrl+Z")
    assert not saved(studio).instances
    studio.press("Ctrl+Y")
    studio.click(30, 30)
    studio.click(40, 40)
    studio.press("Backspace")
    studio.click(50, 50)
    assert placed(studio) == [[10, 10, 2], [30, 30, 2], [50, 50, 2]]


def test_dragging_a_point(posed):
    steps, pixel = len(posed.session.history.done), 1 / posed.canvas.viewport.scale
    posed.click(201, 121)
    assert (placed(posed), posed.session.selection.keypoint) == (FACE, 0)
    posed.drag((201, 121), (201 + pixel, 121))
    assert placed(posed)[0] == pytest.approx([200 + pixel, 120, 2], abs=0.01)
    posed.drag((230, 90), (250, 80), (900, -50))
    assert placed(posed)[1] == [400, 0, 2]
    assert len(posed.session.history.done) == steps + 2


def test_the_loupe_follows_a_drag_and_escape_abandons_it(posed):
    def frame():
        posed.mouse(QEvent.Type.MouseMove, (210, 200), held=LEFT)
        return posed.canvas.grab().toImage()

    posed.mouse(QEvent.Type.MouseButtonPress, (200, 120), LEFT, LEFT)
    with_loupe = frame()
    posed.press("L")
    beside = posed.canvas.viewport.point(210, 200).toPoint() - QPoint(70, 70)
    assert frame().pixel(beside) != with_loupe.pixel(beside)
    posed.press("Esc")
    posed.mouse(QEvent.Type.MouseButtonRelease, (210, 200), LEFT)
    assert placed(posed) == FACE


def test_keys_edit_the_selected_point(posed):
    posed.press("Tab", "Tab", "Right", "Right", "Shift+Up", "Q", "Tab", "Del", "Del")
    assert placed(posed) == [FACE[0], [232, 80, 1], [0, 0, 0]]
    posed.click(232, 80, RIGHT)
    posed.press("X")
    assert placed(posed) == [FACE[0], [0, 0, 0], [232, 80, 2]]
    posed.press("Shift+N")
    posed.click(100, 100)
    assert placed(posed)[1] == [100, 100, 2]


def test_a_keypoint_clicked_in_the_figure_is_placed_next(posed):
    figure = posed.workspace.panel.figure
    QTest.mouseClick(figure, LEFT, pos=figure.viewport.point(*figure.skeleton.layout[13]).toPoint())
    posed.click(60, 250)
    assert saved(posed).instances[0].points[13].tolist() == [60, 250, 2]
    assert posed.canvas.tool.name == "select"


def test_moving_scaling_and_rotating_a_pose(posed):
    posed.drag((200, 100), (-999, 110), modifiers=ALT)
    assert placed(posed) == [[30, 130, 2], [60, 100, 2], [0, 100, 2]]
    posed.press("Ctrl+Z")
    middle, viewport = np.array([200, 105]), posed.canvas.viewport
    rotate = np.array([200, 84 - 22 / viewport.scale])
    posed.drag(rotate, 2 * middle - rotate)
    assert placed(posed) == [[200, 90, 2], [170, 120, 2], [230, 120, 2]]
    scale = rotate + np.array([24 / viewport.scale, 0])
    posed.drag(scale, 2 * scale - middle)
    assert placed(posed) == [[200, 75, 2], [140, 135, 2], [260, 135, 2]]


def test_the_box_stops_following_once_it_is_edited(posed):
    posed.drag((236, 126), (300, 200))
    posed.drag((170, 90), (20, 20))
    assert saved(posed).instances[0].box == (164, 84, 136, 116)
    posed.press("Shift+B")
    assert saved(posed).instances[0].box.x == 0


def test_copies_reach_a_smaller_photo(photo_folder, open_studio):
    write_photo(photo_folder / "b.png", size=(100, 75))
    studio = open_studio(photo_folder)
    studio.press("N")
    studio.click(360, 280)
    studio.press("Esc", "Ctrl+C", "D", "T", "T")
    assert [each.keypoints[:3] for each in saved(studio).instances] == [(90, 70, 2)]
    studio.press("Ctrl+V")
    assert [each.keypoints[:3] for each in saved(studio).instances] == [(90, 70, 2), (86, 70, 2)]


def test_an_imported_point_outside_the_photo_can_be_grabbed_at_its_edge(studio):
    far = Instance(9, 1, Box(300, 50, 90, 90), (5000.0, 100.0, 2.0) + (0.0,) * 48)
    studio.session.edit("import", with_instance(studio.session.photo, far))
    studio.drag((400, 100), (380, 100))
    assert placed(studio)[0] == [380, 100, 2]


def test_boxes_and_ignore_regions(studio):
    studio.press("B")
    studio.click(20, 20)
    studio.drag((100, 100), (50, 40))
    studio.drag((75, 70), (85, 70))
    studio.press("I")
    studio.drag((300, 200), (999, 999))
    found = [(each.box, each.crowd, each.keypoints) for each in saved(studio).instances]
    assert found == [((60, 40, 50, 60), False, ()), ((300, 200, 100, 100), True, ())]
    studio.press("1", "Del")
    assert [each.crowd for each in saved(studio).instances] == [True]


def test_polygon_brush_and_eraser(studio):
    studio.press("P")
    for corner in ((50, 50), (150, 50), (150, 150), (50, 150), (50, 50)):
        studio.click(*corner)
    studio.drag((150, 150), (160, 170))
    (instance,) = saved(studio).instances
    assert (instance.mask.outlines, instance.box) == (
        ((50, 50, 150, 50, 160, 170, 50, 150),),
        (50, 50, 110, 120),
    )
    studio.press("R")
    studio.drag((150, 100), (300, 100))
    studio.press("E")
    studio.click(100, 100)
    pixels = decode_mask(saved(studio).instances[0].mask, 300, 400)
    assert pixels[100, 250] and pixels[60, 60] and not pixels[100, 100]
    color = studio.canvas.grab().toImage().pixel(studio.canvas.viewport.point(250, 100).toPoint())
    studio.press("M")
    assert studio.canvas.grab().toImage().pixel(studio.canvas.viewport.point(250, 100).toPoint()) != color


def test_one_key_starts_a_mask(posed):
    posed.press("G")
    posed.settle()
    mask = saved(posed).instances[0].mask
    assert isinstance(mask, Rle) and decode_mask(mask, 300, 400)[120, 200]


def test_looking_changes_no_label(posed):
    def pixel(x, y):
        return posed.canvas.grab().toImage().pixelColor(posed.canvas.viewport.point(x, y).toPoint())

    marked, plain = pixel(230, 90), pixel(60, 60)
    posed.press("H", "Ctrl+Up")
    posed.drag((230, 90), (260, 90))
    assert pixel(230, 90) != marked and pixel(60, 60).lightness() > plain.lightness()
    posed.press("Ctrl+R", "Z")
    assert posed.canvas.viewport.scale > 5
    posed.wheel(200, 100, 30)
    assert pixel(200.1, 100.1) == pixel(200.9, 100.9)
    assert pixel(200.5, 100.5).getRgb()[:3] == tuple(posed.session.pixels[100, 200])
    assert placed(posed) == FACE


def test_complete_goes_to_the_next_unfinished_and_undo_comes_back(posed):
    posed.press("D", "Ctrl+E", "A", "C")
    assert posed.session.photo.name == "sub/c.png"
    assert (saved(posed, 1).complete, saved(posed, 2).excluded) == ({1}, True)
    posed.press("Ctrl+Z")
    assert (posed.session.photo.name, saved(posed).complete) == ("a.png", set())


def test_proposals_are_accepted_or_rejected(studio):
    proposals = [Instance(n, 1, Box(100 * n, 50, 60, 60), score=0.9) for n in (1, 2)]
    studio.session.edit("propose", with_proposals(studio.session.photo, proposals, "people.npz"))
    studio.session.jump(Place("Annotate", 1, ObjectRef(1)))
    studio.press("Return")
    studio.push("Reject")
    studio.press("O")
    assert studio.workspace.panel.about.text() == "Accepted from people.npz, score 0.90"
    assert ([each.id for each in saved(studio).instances], saved(studio).proposals) == ([1], ())


def test_flags_filters_and_several_photos_at_once(posed, monkeypatch):
    photos = posed.window.photo_list
    monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: ("<b>blurred", True))
    posed.press("Shift+F", "D", "Ctrl+Shift+F")
    assert saved(posed, 1).instances[0].note == saved(posed, 2).note == "<b>blurred"
    photos.filter.setCurrentText("Flagged")
    posed.press("Ctrl+A", "Ctrl+K")
    assert [bool(saved(posed, each).complete) for each in (1, 2, 3)] == [True, True, False]
    photos.filter.setCurrentText("All")
    posed.press("Ctrl+F", "S", "U", "B", "Return")
    assert (photos.rows.ids, posed.session.photo.name) == ([3], "sub/c.png")
    assert photos.summary.text() == "1 listed · 2 of 3 complete"


def test_the_grid_reviews_and_places_one_keypoint(posed):
    posed.press("D", "B")
    posed.drag((100, 100), (200, 200))
    posed.press("K")
    page = posed.workspace.controls.grid
    posed.settle()
    assert [tile.photo_id for tile in page.grid.tiles] == [1]
    posed.pick(page.shown, "Not placed")
    posed.settle()
    posed.settle()
    QTest.mouseClick(page.grid.viewport(), RIGHT, pos=page.grid.tile_viewport(0).point(120, 180).toPoint())
    assert saved(posed, 2).instances[0].keypoints[:3] == pytest.approx((120, 180, 1), abs=0.6)
    posed.press("Return")
    assert posed.canvas.viewport.scale > 3


def test_counts(posed):
    posed.press("Tab", "Q", "Ctrl+I")
    posed.settle()
    person = posed.window.findChild(CountsDialog).tree.topLevelItem(0)
    assert [person.child(0).text(column) for column in range(5)] == ["nose", "0", "1", "0", "100%"]


def test_editing_the_skeleton_carries_the_labels_and_is_one_undo_step(posed, monkeypatch):
    before, asked = posed.session.project.categories, []
    monkeypatch.setattr(skeleton_dialog, "confirm", lambda _, question, __: asked.append(question) or True)
    posed.press("Ctrl+T")
    dialog = posed.window.findChild(skeleton_dialog.SkeletonDialog)

    def pick(*indices):
        for index in indices:
            QTest.mouseClick(
                dialog.figure,
                LEFT,
                pos=dialog.figure.viewport.point(*dialog.figure.skeleton.layout[index]).toPoint(),
            )

    pick(2)
    posed.push("Up", dialog)
    pick(0)
    posed.push("Remove Keypoint", dialog)
    posed.push("Add Keypoint", dialog)
    dialog.table.item(16, 0).setText("left_eye")
    posed.push("Save", dialog)
    assert "More than one" in dialog.problem.text()
    dialog.table.item(16, 0).setText("尾")
    dialog.table.item(16, 1).setText("The tail.")
    for mode, indices in (("Edges", (16, 0)), ("Mirror", (1, 0)), ("Torso", (4, 5, 12, 13))):
        posed.push(mode, dialog)
        pick(*indices)
    posed.push("Save", dialog)

    skeleton = Project.open(posed.session.project.path).categories[0].skeleton
    assert asked == ["This deletes 1 placed keypoint. You can undo it."]
    assert (skeleton.names[:2], skeleton.names[-1], skeleton.definitions[-1]) == (
        ("right_eye", "left_eye"),
        "尾",
        "The tail.",
    )
    assert (skeleton.edges[-1], len(skeleton.mirror_pairs), skeleton.torso) == ((16, 0), 7, (4, 5, 12, 13))
    assert placed(posed) == [FACE[2], FACE[1], [0, 0, 0]]
    posed.activate()
    posed.press("Ctrl+Z")
    assert (posed.session.project.categories, placed(posed)) == (before, FACE)


def test_a_second_category(posed):
    posed.press("Ctrl+T")
    dialog = posed.window.findChild(QDialog)
    dialog.findChildren(skeleton_dialog.QMenu)[0].actions()[2].trigger()
    posed.push("Save", dialog)
    posed.activate()
    posed.press("N")
    posed.click(50, 50)
    posed.pick(posed.workspace.panel.category, "person")
    posed.press("N")
    posed.click(90, 50)
    found = [(each.category_id, len(each.points)) for each in saved(posed).instances]
    assert found == [(1, 17), (2, 5), (1, 17)]


KEYS = [
    *"NNNSSQXBIPREVADCTZFHKMOU12,.<>[]",
    "Esc",
    "Del",
    "Tab",
    "Shift+Tab",
    "Return",
    "Backspace",
    "Left",
    "Shift+N",
]
KEYS += [
    "Shift+B",
    "Shift+X",
    "Shift+H",
    "Ctrl+C",
    "Ctrl+V",
    "Ctrl+D",
    "Ctrl+Z",
    "Ctrl+Z",
    "Ctrl+Y",
    "Ctrl+E",
]


@pytest.mark.parametrize("seed", range(2))
def test_random_input_breaks_nothing_and_undoes_to_the_start(studio, seed):
    rng, session, canvas = random.Random(seed), studio.session, studio.canvas

    def somewhere():
        points = [row[:2] for each in session.photo.instances for row in each.points.tolist() if row[2]]
        return (
            rng.choice(points)
            if points and rng.random() < 0.4
            else (rng.uniform(-20, 420), rng.uniform(-20, 320))
        )

    for _ in range(250):
        kind, button = (
            rng.random(),
            rng.choice([LEFT, LEFT, LEFT, MIDDLE if canvas.tool.name == "select" else RIGHT]),
        )
        if kind < 0.5:
            studio.press(rng.choice(KEYS))
        elif kind < 0.9:
            path = [somewhere() for _ in range(rng.randint(1, 3))]
            studio.drag(*path, button=button, modifiers=rng.choice([PLAIN, PLAIN, ALT]), canvas=canvas)
        else:  # a key in the middle of a drag
            studio.mouse(QEvent.Type.MouseButtonPress, somewhere(), LEFT, LEFT, canvas=canvas)
            studio.mouse(QEvent.Type.MouseMove, somewhere(), held=LEFT, canvas=canvas)
            studio.press(rng.choice(KEYS))
            studio.mouse(QEvent.Type.MouseButtonRelease, somewhere(), LEFT, canvas=canvas)
        assert not studio.alert or studio.alert.startswith("Every listed photo is complete")
        for each in session.photo.instances:
            assert (each.points >= 0).all() and (each.points <= (400, 300, 2)).all()
    assert len(session.history.done) > 10
    while session.history.done:
        session.undo()
    assert all(
        replace(each, width=0, height=0) == type(each)(each.id, each.name)
        for each in session.project.photos()
    )
