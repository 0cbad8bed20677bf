"""A scene model in Evaluate, and labels in Scenes, through the real window."""

import json
import shutil
from unittest.mock import patch

import pytest
from PySide6.QtWidgets import QFileDialog

from poselet_studio.widgets.box_tiles import FALSE_ALARM, LABEL, MISS
from poselets import SceneDetector, evaluate_scenes, read_dataset
from poselets._utils.resources import FACE_MODEL, SAMPLE_DATA
from scan_helpers import tap


@pytest.fixture
def labels(tmp_path):
    """Two portraits. The first has its face labelled; the second only a corner without one."""
    detector, names = SceneDetector(), ("grace_hopper.jpg", "astronaut.jpg")
    for name in names:
        shutil.copy(SAMPLE_DATA / "photos" / name, tmp_path / name)
    face = detector.detect(tmp_path / names[0])[0]
    box = [*face.box[:2].tolist(), *(face.box[2:] - face.box[:2]).tolist()]
    points = [value for x, y, _ in face.keypoints.tolist() for value in (x + 3, y + 4, 2)]
    coco = {
        "images": [{"id": number, "file_name": name} for number, name in enumerate(names, 1)],
        "categories": [{"id": 1, "name": "face", "keypoints": detector.model.layout.skeleton.names}],
        "annotations": [
            {"id": 1, "image_id": 1, "category_id": 1, "bbox": box, "keypoints": points},
            {"id": 2, "image_id": 2, "category_id": 1, "bbox": [420, 420, 70, 70]},
        ],
    }
    (tmp_path / "faces.json").write_text(json.dumps(coco))
    return tmp_path / "faces.json"


def test_a_project_of_faces_shows_the_scene_models_errors(open_studio, labels):
    studio = open_studio(labels, workspace="Evaluate")
    space = studio.workspace
    studio.wait(lambda: space.scenes and space.scenes.state.runs)
    studio.settle()
    page, report = space.scenes, evaluate_scenes(SceneDetector(), read_dataset(labels))
    state = page.state
    assert state.run.errors.counts(state.threshold) == (report.hits, report.false_alarms) == (1, 1)
    assert page.precisions.rows[0].value == report.alone["face"].equal_recall_precision
    studio.press("4")
    assert page.galleries.pixel_errors.overall.text().startswith("Keypoints are off by 5.0 px")
    studio.press("C")
    assert (state.run.name, state.threshold) == ("Face alone", report.alone["face"].equal_recall_votes)
    studio.pick(page.against, "the nose detector alone")
    assert state.run.name == "Nose alone"

    with patch.object(
        QFileDialog,
        "getOpenFileName",
        return_value=(shutil.copy(FACE_MODEL, labels.parent / "copy.npz").as_posix(), ""),
    ):
        studio.pick(page.against, "Another Model…")
    studio.settle()
    assert (state.run.name, page.against.currentText(), state.threshold) == ("copy", "copy", 0.5)
    assert state.run.errors.counts(0.5) == (1, 1) and not studio.window.other_model.isVisible()

    studio.press("C", "2")
    tap(page.galleries.grid, 0)
    studio.settle()
    assert page.title.text() == "False alarm: background"
    studio.press("3")
    tap(page.galleries.grid, 0)
    studio.settle()
    assert page.title.text() == "Missed: not proposed"

    studio.press("I")
    studio.wait(lambda: studio.session.navigation.workspace == "Scenes" and studio.workspace)
    studio.wait(lambda: studio.workspace.state.trace)
    canvas = studio.workspace.view.canvas
    assert MISS in canvas.legend and FALSE_ALARM in canvas.legend and LABEL not in canvas.legend
    studio.press("L")
    assert MISS not in canvas.legend and FALSE_ALARM not in canvas.legend
    studio.push("Show Errors")
    assert page.isVisible()
    studio.press("S")
    assert space.galleries.isVisible() and not page.isVisible()
