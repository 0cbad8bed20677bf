"""Whole objects: poses, boxes, masks and proposals."""

import numpy as np
from PySide6.QtTest import QTest

from labelling import placed, saved
from poselet_studio.state.navigation import Place
from poselet_studio.state.selection import ObjectRef
from poselets.labels import Box, Category, Instance, Rle
from poselets.labels.edits import Edit, with_proposals
from poselets.labels.masks import decode_mask, patch_mask
from studio_driver import ALT, write_photo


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


def test_proposals_are_accepted_or_rejected(studio):
    proposals = [Instance(n, 1, Box(100 * n, 50, 60, 60), score=0.9) for n in (1, 2)]
    studio.session.document.edit(
        "propose", with_proposals(studio.session.current.photo, proposals, "people.npz")
    )
    studio.session.navigation.jump(Place("Annotate", 1, ObjectRef(1)))
    studio.press("Return")
    studio.push("Reject")
    studio.press("O")
    assert studio.workspace.panel.about.text() == "Accepted from people.npz, score 0.90"
    assert ([each.id for each in saved(studio).instances], saved(studio).proposals) == ([1], ())


def test_a_swap_that_cannot_be_made_does_not_accept_a_proposal(studio):
    session = studio.session
    session.document.apply(Edit("boxes only", categories=(session.project.categories, (Category(1, "box"),))))
    session.document.edit(
        "propose", with_proposals(session.current.photo, [Instance(1, 1, Box(100, 50, 60, 60))], "m")
    )
    studio.press("O", "X")
    assert (saved(studio).instances, len(saved(studio).proposals)) == ((), 1)


def test_rejecting_a_duplicate_completes_the_accepted_mask_and_says_so(studio):
    def mask(top, bottom):
        return patch_mask(50, top, np.ones((bottom - top, 40), bool), 300, 400)

    session, said = studio.session, []
    session.messages.notified.connect(said.append)
    parts = [
        Instance(session.project.new_id(), 1, Box(50, 20, 40, 100), mask=mask(*rows))
        for rows in ((45, 120), (20, 45))
    ]
    session.document.edit("load", with_proposals(session.current.photo, parts, "model"))
    studio.press("1", "Return", "Del")
    assert [each.mask for each in saved(studio).instances] == [mask(20, 120)]
    assert "went to object 1" in said[-1]
    studio.press("Ctrl+Z")
    assert saved(studio).instances[0].mask == mask(45, 120)


def test_completing_waits_for_an_open_polygon(studio):
    studio.press("P")
    for corner in (50, 50), (150, 50), (150, 150):
        studio.click(*corner)
    studio.press("C")
    studio.press("Return")
    assert (len(saved(studio, 1).instances), saved(studio, 1).complete) == (1, frozenset())


def test_a_point_that_the_mouse_has_left_is_not_removed(posed):
    before, editor = placed(posed), posed.workspace.editor
    editor.select(editor.photo.instances[0])
    QTest.mouseMove(posed.canvas, posed.canvas.viewport.point(*before[0][:2]).toPoint())
    assert editor.hovered
    posed.press("R")
    QTest.mouseMove(posed.canvas, posed.canvas.viewport.point(5, 5).toPoint())
    posed.press("Shift+S")
    assert placed(posed) == before
