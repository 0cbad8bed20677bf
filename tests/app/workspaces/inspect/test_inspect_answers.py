"""What Inspect's views open on."""

import json
import shutil

import numpy as np
import pytest

from inspect_helpers import PHOTOS, centre, click_row, detected, on_sample
from poselets.models.batch import DetectionTarget
from poselets.models.poselet.batch import detect_all
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.evaluation import evaluate
from scan_helpers import copy_figures


def test_a_selected_detection_shows_its_poselets_with_examples(open_studio):
    studio = on_sample(open_studio)
    state, trace, view = studio.workspace.state, detected(studio), studio.workspace.view
    studio.click(*centre(trace.detections.box[0]))
    studio.push("Background")  # an edit, after which the examples are looked for again
    studio.settle()
    parts = view.parts.rows
    assert (
        view.parts.isVisible()
        and len({state.models.model.names[each.poselet] for each in parts}) == len(parts) > 2
    )
    assert {trace.merges.assignment[each.key] for each in parts} == {state.hypothesis}
    examples = [example for each in parts for example in view.parts.examples(each.poselet)]
    assert examples and all(each.source.name != "astronaut.jpg" for each in examples)
    click_row(view.parts, 1)
    studio.press("P")
    assert studio.workspace.browser.poselet == parts[1].poselet


def test_the_keypoints_are_those_that_are_exported(open_studio):
    studio = on_sample(open_studio)
    space, source = studio.workspace, studio.session.project.source(studio.session.current.photo_id)
    exported = next(detect_all(Detector(), [DetectionTarget(source, source.name, 1, None)]))[0]
    assert space.view.poses.found.keypoints[0, :, :2] == pytest.approx(exported.points[:, :2], abs=0.01)
    studio.press("9")
    studio.settle()
    view = space.view
    found = view.pose.found
    assert found.keypoints[0, :, :2] == pytest.approx(exported.points[:, :2], abs=0.01)
    assert [row.value for row in view.list.rows[1:]] == pytest.approx(
        (found.confidence * found.shown)[0].tolist()
    )
    assert found.confidence[0, view.keypoint] == found.confidence[found.shown].min()

    studio.click(*found.keypoints[0, 0, :2])
    assert studio.canvas.caption == "Heat map: nose"
    image, (x, y) = studio.canvas.grab().toImage(), found.keypoints[0, 0, :2]
    studio.press("Right", "Right", "Right", "Right", "Right")  # to a shoulder
    beside = studio.canvas.viewport.point(x, y + 12).toPoint()
    assert image.pixelColor(beside) != studio.canvas.grab().toImage().pixelColor(beside)


def test_the_skeletons_follow_the_boxes(open_studio):
    studio = on_sample(open_studio)
    view, models = studio.workspace.view, studio.session.models
    best, unverified = (
        detected(studio).detections[:1],
        Detector(verify=False).detect(PHOTOS / "astronaut.jpg"),
    )
    models.set_threshold(float(best.score[0]) - 1e-6)
    studio.wait(lambda: view.poses.found is not None and len(view.poses.found) == 1)
    view.poses.ask(moved := unverified[unverified.hypothesis == best.hypothesis])  # as without verification
    studio.wait(lambda: view.poses.found is not None)
    assert view.poses.found.box == pytest.approx(moved.box) != best.box


def test_labels_show_the_misses_and_the_side_that_is_wrong(open_studio, tmp_path):
    shutil.copy(PHOTOS / "astronaut.jpg", tmp_path)
    left, top, right, bottom = Detector().detect(PHOTOS / "astronaut.jpg").box[0].tolist()
    corners = (left, top, right - left - 70, bottom - top), (440, 20, 50, 90)
    labels = {
        "images": [{"id": 1, "file_name": "astronaut.jpg", "width": 512, "height": 512}],
        "annotations": [
            {"id": n, "image_id": 1, "category_id": 1, "bbox": box} for n, box in enumerate(corners, 1)
        ],
        "categories": [{"id": 1, "name": "person"}],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))
    studio = open_studio(tmp_path / "labels.json", workspace="Inspect")
    space = studio.workspace
    detected(studio)
    assert "found 1 of the 2 labelled objects" in space.view.answer.text()
    image, along = studio.canvas.grab().toImage(), studio.canvas.viewport.point
    side = [image.pixelColor(along(490, y).toPoint()) for y in range(40, 100)]
    assert 0.2 < np.mean([each.red() > 2 * each.green() for each in side]) < 0.9  # red and dashed
    studio.click(465, 60)
    assert space.state.target == (440, 20, 490, 110)
    studio.click(*centre(np.array([left, top, right, bottom])))
    studio.press("5")
    assert space.state.target is None and "the right side is 70 px too far right" in space.view.answer.text()


def test_the_torso_roc_is_that_of_the_report(open_studio, figures_model, figures_model_path, tmp_path):
    studio = open_studio(copy_figures(tmp_path, "test.json", 6), figures_model_path, "Inspect")
    detected(studio)
    studio.press("4")
    view = studio.workspace.view
    view.tabs.setCurrentIndex(1)
    studio.settle()
    rates, found = view.roc.curve.getData()
    report = evaluate(Detector(figures_model), studio.session.project.dataset())
    assert report.torso_roc[-1][1] > 0
    for rate, share in report.torso_roc:
        assert found[rates <= rate].max() == pytest.approx(share)
