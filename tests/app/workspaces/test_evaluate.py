"""The Evaluate workspace, through the real window."""

import json
import shutil
import threading

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPointF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from figures import FIGURES
from poselet_studio.canvas.saving import save_view
from poselet_studio.shell.opening import SAMPLE
from poselet_studio.state.selection import ObjectRef, StageRef
from poselets._utils.resources import PERSON_MODEL
from poselets.analysis.diagnosis import Cause
from poselets.analysis.scans import Scan
from poselets.formats.coco.results import read_results
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Instance
from poselets.labels.edits import with_instance
from poselets.models.poselet.evaluation import evaluate
from poselets.models.poselet.model_file import save_model
from scan_helpers import copy_figures, tap
from studio_driver import LEFT


@pytest.fixture
def scans(monkeypatch):
    """Counts scans in `.count`; past `.allowed` of them, they wait until `.gate` is set."""

    class Scans:
        count, allowed, gate = 0, 10**6, threading.Event()

    def scan(detector, image, real=Scan.of):
        Scans.count += 1
        if Scans.count > Scans.allowed:
            Scans.gate.wait(10)
        return real(detector, image)

    monkeypatch.setattr(Scan, "of", scan)
    yield Scans
    Scans.gate.set()


@pytest.fixture
def evaluating(open_studio, figures_model_path, tmp_path):
    def open_on(source="test.json", photos=10, settle=True):
        studio = open_studio(copy_figures(tmp_path / source, source, photos), figures_model_path, "Evaluate")
        if settle:
            studio.settle()
        return studio, studio.workspace

    return open_on


def answer(monkeypatch, path):
    for name in ("getOpenFileName", "getSaveFileName"):
        monkeypatch.setattr(QFileDialog, name, lambda *_: (str(path), ""))


def test_clicking_a_curve_sets_the_threshold_and_the_galleries(evaluating, tmp_path):
    studio, space = evaluating()
    state, plot = space.state, space.curves.plot
    assert [run.name for run in state.runs] == ["With context (Q)", "Without context (q)"]
    for photo_id in studio.session.navigation.order[:3]:  # so that there are false alarms
        studio.session.document.edit("clear", replace(studio.session.project.photo(photo_id), instances=()))
    studio.settle()
    recall, precision, _ = state.run.outline[-1]
    before = state.threshold
    QTest.mouseClick(
        plot.viewport(),
        LEFT,
        pos=plot.mapFromScene(plot.plotItem.vb.mapViewToScene(QPointF(recall, precision))),
    )
    assert state.threshold != before and state.threshold in state.run.errors.detections.score
    false_alarms = state.run.errors.counts(state.threshold)[1]
    studio.press("2")
    assert space.galleries.grid.count == false_alarms > 0
    studio.push("Background")
    assert set(space.galleries.rows.kind) == {1}
    tap(space.galleries.grid, 0)
    studio.settle()
    assert space.why.title.text() == "False alarm: background"

    state.choose(0)
    space.curves.slider.handle.setValue(100)
    assert state.models.threshold == 0.5
    studio.press("C")
    space.curves.slider.handle.setValue(20)
    assert (state.threshold, state.models.threshold) == (0.1, 0.5)
    save_view(space.picture_widget(), tmp_path / "view.svg")
    assert "Recall" in (tmp_path / "view.svg").read_text()


def test_a_new_label_is_a_miss_with_a_reason_and_nothing_is_rescanned(scans, evaluating):
    studio, space = evaluating()
    session, grid = studio.session, space.galleries.grid
    misses, scanned = grid.count, scans.count
    speck = Instance(session.project.new_id(), 1, Box(2, 2, 8, 8))
    session.document.edit("add", with_instance(session.current.photo, speck))
    assert not space.state.runs and not grid.count
    studio.settle()
    assert (grid.count, scans.count) == (misses + 1, scanned)

    session.navigation.step(1)
    tap(grid, misses)
    studio.settle()
    assert (session.current.selection, space.why.diagnosis.cause) == (
        ObjectRef(speck.id),
        Cause.NO_ACTIVATION,
    )
    jumps = []
    session.navigation.jumped.connect(jumps.append)
    studio.push("Open in Inspect")
    assert (session.navigation.workspace, jumps[0].selection) == (
        "Inspect",
        StageRef("activations", speck.box.corners),
    )
    studio.press("Alt+Left")
    studio.settle()
    assert (session.navigation.workspace, grid.current, space.why.title.text()) == (
        "Evaluate",
        misses,
        "Missed: no activation",
    )


def test_any_labelled_object_is_explained_on_its_photo(evaluating):
    studio, space = evaluating()
    session = studio.session
    session.document.edit("reopen", replace(session.current.photo, complete=frozenset()))
    studio.press("5")
    studio.settle()
    assert "1 not complete" in space.scope.text()
    smallest = min(session.current.photo.instances, key=lambda each: each.box.width * each.box.height)
    studio.click(*smallest.box.center)
    assert space.why.diagnosis.instance == smallest.id


def test_the_worst_pose_comes_first_and_opens_in_annotate(evaluating):
    studio, space = evaluating(photos=3)
    session, galleries = studio.session, space.galleries
    studio.press("4")
    best = galleries.rows[-1]
    photo = session.project.photo(int(best.photo))
    instance = photo.find(int(best.instance))
    points = instance.points
    points[:, :2] += 60
    session.document.edit(
        "spoil", with_instance(photo, replace(instance, keypoints=tuple(points.ravel().tolist())))
    )
    studio.settle()
    tap(galleries.grid, 0)
    studio.settle()
    assert (
        session.current.selection == ObjectRef(instance.id)
        and "keypoints are off" in space.why.message.text()
    )
    studio.press("Return")
    studio.settle()
    assert (session.navigation.workspace, session.current.instance.id) == ("Annotate", instance.id)


def test_train_leads_to_a_comparison_with_the_model_before(evaluating, figures_model_path):
    studio, space = evaluating(photos=2)
    models = space.state.models
    models.store.folder.mkdir()
    for name in ("figure-1", "figure-2"):
        shutil.copy(figures_model_path, models.store.folder / f"{name}.npz")
    models.refresh()
    newer, older = models.trained
    models.use(newer)
    studio.press("Ctrl+2")
    studio.settle()
    studio.push(f"Compare with {older.stem}")
    studio.settle()
    assert [run.name for run in space.state.runs] == [newer.stem, older.stem]


def test_training_photos_are_left_out_until_asked_for(evaluating):
    studio, space = evaluating("train.json", 5)
    assert not space.state.runs and "trained on every photo" in space.galleries.grid.message
    studio.choose("Evaluate", "Include Training Photos")
    studio.settle()
    assert space.state.comparison.photos == 5 and "flatters" in space.scope.text()


def test_detections_export_with_masks(open_studio, monkeypatch, tmp_path):
    (tmp_path / "photos").mkdir()
    shutil.copy(min(SAMPLE.glob("*.jpg")), tmp_path / "photos")
    studio = open_studio(tmp_path / "photos", workspace="Evaluate")
    studio.settle(120)
    answer(monkeypatch, tmp_path / "results.json")
    studio.choose("Evaluate", "Export Detections with Masks")
    studio.settle(120)
    assert any(each.segmentation for each in read_results(tmp_path / "results.json"))


def test_exported_results_and_other_models_are_compared(evaluating, figures_model, monkeypatch, tmp_path):
    studio, space = evaluating()
    answer(monkeypatch, tmp_path / "results.json")
    studio.push("Export")
    studio.settle()
    assert {each.image_id for each in read_results(tmp_path / "results.json")} <= set(
        studio.session.navigation.order
    )
    studio.choose("Evaluate", "Compare with a Results File")
    studio.settle()
    ours, theirs = space.state.runs
    assert (theirs.name, theirs.ap) == ("results.json", pytest.approx(ours.ap)) and ours.ap > 0.3

    labels = tmp_path / "test.json" / "labels.json"
    answer(monkeypatch, labels)
    for item, complaint in (
        ("Export", "other than detections"),
        ("Compare with a Results", "not a COCO results"),
    ):
        studio.choose("Evaluate", item)
        studio.settle()
        assert complaint in studio.alert
    assert "annotations" in json.loads(labels.read_text())

    save_model(figures_model, tmp_path / "twin.npz")
    answer(monkeypatch, tmp_path / "twin.npz")
    studio.choose("Evaluate", "Compare with a Model")
    studio.settle()
    assert [(run.name, run.ap) for run in space.state.runs] == [("figures", ours.ap), ("twin", ours.ap)]
    assert space.against.currentText() == "twin"


def test_results_are_measured_without_a_model_of_that_category(open_studio, monkeypatch, tmp_path):
    studio = open_studio(copy_figures(tmp_path, "test.json", 4), workspace="Evaluate")
    studio.settle()
    assert "no such category" in studio.workspace.galleries.grid.message
    perfect = [
        {"image_id": photo.id, "bbox": each.box, "score": 7}
        for photo in read_dataset(FIGURES / "test.json").photos[:4]
        for each in photo.instances
    ]
    (tmp_path / "results.json").write_text(json.dumps(perfect))
    answer(monkeypatch, tmp_path / "results.json")
    studio.choose("Evaluate", "Compare with a Results File")
    studio.settle()
    assert [run.ap for run in studio.workspace.state.runs] == [1]


def test_a_scan_fills_in_and_can_be_cancelled_and_resumed(scans, evaluating, monkeypatch):
    monkeypatch.setattr("poselet_studio.state.scanning._PERIOD", 0)
    scans.allowed = 5
    studio, space = evaluating(photos=40, settle=False)
    state, session = space.state, studio.session
    studio.wait(lambda: state.runs)
    assert "to go" in space.scope.text()
    next(job for job in session.jobs.active if job.title == "Evaluating").cancel()
    scans.gate.set()
    studio.settle()
    session.document.edit("flag", replace(session.current.photo, note="look"))
    studio.settle()
    assert state.comparison.waiting > 0
    studio.push("Resume")
    studio.settle()
    assert (state.comparison.photos, state.comparison.waiting) == (40, 0)


@pytest.mark.parametrize("change", ["model", "project", "close"])
def test_a_change_mid_scan_leaves_nothing_stale(scans, evaluating, photo_folder, change, monkeypatch):
    monkeypatch.setattr("poselet_studio.state.scanning._PERIOD", 1000)  # no results before the change
    scans.allowed = 3
    studio, space = evaluating(settle=False)
    studio.wait(lambda: scans.count > 3)
    studio.session.navigation.step(1)
    if change == "model":
        space.state.models.use(PERSON_MODEL)
    scans.gate.set()
    if change == "close":
        studio.window.close()
        studio.session.jobs.wait()
    else:
        if change == "project":
            studio.open(photo_folder, "Evaluate")
        studio.settle()
    assert not space.state.runs and not space.galleries.grid.count


def test_keypoint_errors_in_pixels_are_those_of_the_command_and_follow_the_threshold(evaluating, tmp_path):
    studio, space = evaluating(photos=3)
    tables = space.galleries.pixel_errors
    assert not tables.isVisible()
    studio.press("4")
    dataset = read_dataset(tmp_path / "test.json" / "labels.json")
    errors = evaluate(space.state.models.detector, dataset).keypoint_errors
    assert tables.isVisible() and f"off by {errors.overall.mean:.1f} px" in tables.overall.text()
    worst = max(each.mean for each in errors.by_keypoint.values())
    assert tables.by_keypoint.topLevelItem(0).text(1) == f"{worst:.1f} px"
    last, surest = len(errors.by_confidence) - 1, [*errors.by_confidence.values()][-1]
    assert tables.by_confidence.topLevelItem(last).text(1) == f"{surest.points / errors.overall.points:.0%}"
    space.state.set_threshold(1.1)
    assert not tables.isVisible()
