"""The Inspect workspace, on the sample with the shipped model."""

import shutil
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from poselet_studio.canvas.saving import save_view
from poselet_studio.inspect import marks, preview
from poselet_studio.inspect.mask_pictures import PICTURES
from poselet_studio.inspect.workspace import VIEWS
from poselet_studio.models import state as model_state
from poselet_studio.models.refs import ActivationRef, PoseletRef, StageRef
from poselet_studio.session import Place
from poselets import boxes, compiling
from poselets.detection.detector import Detector
from poselets.detection.model_file import save_model
from poselets.detection.trace import interpret
from poselets.features.pyramid import Octaves
from poselets.results import read_results
from poselets.segmentation.segmenter import Segmenter
from poselets.shipped import SAMPLE_DATA
from studio_driver import LEFT, SHIFT

PHOTOS = SAMPLE_DATA / "photos"


def detected(studio):
    studio.wait(lambda: studio.workspace.state.settled, 120)
    studio.settle()
    return studio.workspace.state.trace


def click_row(bars, index):
    QTest.mouseClick(bars.viewport(), LEFT, pos=bars.row_rect(index).center().toPoint())


def centre(corners):
    return boxes.centers(corners).tolist()


def number(text):
    return float(text.replace("−", "-"))


@pytest.fixture
def studio(open_studio):
    opened = open_studio(None)
    detected(opened)
    return opened


def test_the_sample_opens_on_what_the_engine_detects(studio):
    space, detector = studio.workspace, Detector()
    expected = detector.detect(studio.session.pixels)
    assert (studio.session.workspace, space.title) == ("Inspect", "Detections")
    assert [row.value for row in space.view.list.rows] == pytest.approx(expected.score.tolist())
    assert sum(not row.faint for row in space.view.list.rows) == len(expected.above(detector.threshold)) > 0

    before = studio.canvas.grab().toImage()
    studio.press("K")
    assert studio.canvas.grab().toImage() != before


def test_the_workspace_imports_without_the_slow_libraries():
    check = "import sys, poselet_studio.inspect.workspace; print({'numba', 'cv2', 'pyqtgraph'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True).strip() == "set()"


def test_first_launch_says_that_it_is_compiling(open_studio, monkeypatch):
    release, load = threading.Event(), model_state.Models._ready
    monkeypatch.setattr(compiling, "begun", threading.Event())
    monkeypatch.setattr(model_state.Models, "_ready", lambda *given: release.wait(20) and load(*given))
    studio = open_studio(None)
    assert studio.canvas.title.startswith("Loading")
    studio.press("3", "Space", "Right", "O", "Z", "P", "Q", "R", "H", "Return", "1")
    compiling.begun.set()
    studio.wait(lambda: studio.canvas.title.startswith("Compiling"))
    (saved,) = studio.workspace.state.preview
    edge = studio.canvas.viewport.point(saved.box[0], (saved.box[1] + saved.box[3]) / 2).toPoint()
    assert studio.canvas.grab().toImage().pixelColor(edge).hue() == pytest.approx(
        marks.DETECTION.hue(), abs=12
    )
    release.set()
    detected(studio)
    assert studio.workspace.view.list.rows and not studio.canvas.title and not studio.workspace.state.preview


def test_the_saved_preview_is_what_the_detector_finds():
    saved, live = (
        [(*each.box, 100 * each.score) for found in made.photos.values() for each in found]
        for made in (preview.load(), preview.detect())
    )
    assert np.array(saved) == pytest.approx(np.array(live), abs=3), preview.__doc__


def test_a_detection_leads_to_its_cluster_and_back(studio):
    space, trace = studio.workspace, detected(studio)
    studio.double_click(*centre(trace.detections.box[0]))
    chosen = space.state.hypothesis
    assert space.title == "Clusters"
    assert sum(row.value for row in space.view.sizes.rows) == (trace.merges.assignment == chosen).sum()
    studio.press("Home", "Right", "Right")
    assert trace.merges.assignment[space.state.activation] == chosen

    studio.press("D")
    detected(studio)
    studio.press("Alt+Left")
    detected(studio)
    assert (space.title, space.state.hypothesis, space.state.activation) == ("Detections", chosen, None)


def test_an_activation_shows_what_made_its_rescoring(studio):
    space, trace = studio.workspace, detected(studio)
    studio.press("2")
    view = space.view
    point = view.scatter.to_widget(np.log10(trace.activations.q[0]), np.log10(trace.context.Q[0]))
    QTest.mouseClick(view.scatter.viewport(), LEFT, pos=point.toPoint())
    chosen = space.state.activation
    assert trace.activations.q[chosen] == pytest.approx(trace.activations.q[0], rel=0.1)
    bias, *neighbours = view.neighbours.rows
    log_odds = number(bias.number) + sum(row.value for row in neighbours)
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(trace.context.Q[chosen], abs=0.01)
    assert all(trace.distances[chosen, row.key] < trace.layers.tau for row in neighbours)

    other = next(row.key for row in neighbours if row.key != chosen)
    studio.click(*centre(trace.activations.window[other]), modifiers=SHIFT, canvas=view.canvases[1])
    divergences = [row.value for row in view.comparison.list.rows]
    assert np.mean(divergences) == pytest.approx(trace.distances[chosen, space.state.partner], rel=0.01)

    studio.press("P")
    assert studio.session.selection == PoseletRef(trace.activations.poselet[chosen])
    studio.press("Alt+Left")
    assert (studio.session.workspace, space.title, space.state.activation) == (
        "Inspect",
        "Activations",
        chosen,
    )


def test_filters_and_the_heat_map(studio):
    trace = detected(studio)
    studio.press("2")
    view = studio.workspace.view
    view.least.handle.setValue(130)
    best = np.maximum(trace.activations.q, trace.context.Q)
    assert 0 < len(view.shown) == (best >= view.least.value).sum() < len(best)
    click_row(view.poselets, 1)
    assert set(trace.activations.poselet[view.shown]) == {trace.activations.poselet[trace.context.Q.argmax()]}
    studio.press("H", "C")
    studio.settle()
    assert view.heat.image is not None and not view.canvases[1].isVisible()
    studio.press("Esc")
    assert view.heat.image is None and len(set(trace.activations.poselet[view.shown])) > 1


def test_the_timeline_replays_the_clustering(studio):
    state, trace = studio.workspace.state, detected(studio)
    studio.press("3", "Home")
    view = studio.workspace.view
    assert view.verdict.text().startswith("Starts cluster 1")
    track, order = view.timeline.track, trace.clusters.order
    for step in (3, 20, 45):
        QTest.mouseClick(track, LEFT, pos=QPoint(*track.place(step).round().astype(int).tolist()))
        assert state.activation == order[step]
        nearest, chosen = view.distances.rows[0], trace.clusters.assignment[order[step]]
        verb = "Joins" if nearest.value < trace.layers.tau else "Starts"
        assert view.verdict.text().startswith(f"{verb} cluster {chosen + 1}:")
    studio.press("Space")
    studio.wait(lambda: state.activation == order[46])
    studio.press("1")
    assert not view.timeline.playing


def test_sliders_rerun_the_chain_without_the_scan(studio):
    space, first = studio.workspace, detected(studio)
    studio.press("O", "4")
    for tick in range(110, 150, 5):
        space.tuning.tau.handle.setValue(tick)
    space.tuning.overlap.handle.setValue(30)
    space.tuning.threshold.handle.setValue(0)
    trace = detected(studio)
    expected = interpret(
        first, replace(first.layers, tau=space.tuning.tau.value, torso_overlap=0.15), "Q", first.verifier
    )
    assert trace.activations is first.activations
    assert (
        trace.detections.score.tolist()
        == expected.detections.score.tolist()
        != first.detections.score.tolist()
    )
    assert space.state.hypothesis == trace.merges.assignment[first.clusters.order[0]]
    assert len(space.view.list.rows) == (trace.merges.hypothesis == space.state.hypothesis).sum() - 1

    studio.push("Reset")
    assert detected(studio).detections.score.tolist() == first.detections.score.tolist()
    assert space.state.threshold == first.verifier.threshold


def test_fewer_poselets_and_plain_scores_match_the_engine(studio):
    combo = studio.workspace.controls.poselets
    QTest.keyClick(combo, Qt.Key.Key_Down)
    studio.press("Q")
    expected = Detector(scores="q", poselets=combo.currentData())
    assert combo.currentIndex() > 0
    assert detected(studio).detections.score == pytest.approx(expected.detect(studio.session.pixels).score)
    assert studio.workspace.state.threshold == expected.threshold


def test_bounds_and_score_add_up(studio):
    space, trace = studio.workspace, detected(studio)
    best = trace.detections.hypothesis[0]
    studio.press("5")
    corrections = [row.value for row in space.view.sides.rows]
    assert trace.bounds.modes[best] + corrections == pytest.approx(trace.bounds.boxes[best])
    click_row(space.view.sides, 2)
    assert space.view.heading.text() == f"{(trace.merges.assignment == best).sum()} votes for the right"

    studio.press("6")
    assert sum(row.value for row in space.view.list.rows) == pytest.approx(
        trace.scoring.contributions[best].sum()
    )
    damped = int(trace.scoring.damping.argmin())
    space.state.pick(damped)
    studio.push("Its Rival")
    assert space.state.hypothesis == trace.scoring.rival[damped]


def test_verification_lists_reasons_that_add_up(studio):
    space, trace = studio.workspace, detected(studio)
    best = trace.detections.hypothesis[0]
    studio.press("7")
    studio.wait(lambda: hasattr(space.view, "reasons"))

    def total():
        return sum(row.value for row in space.view.reasons.rows if not row.faint)

    assert total() == pytest.approx(trace.verification.log_odds[best], abs=1e-3)
    studio.press("Right", "Right")
    assert space.view.heading.text() == "Why the top moved"
    assert max(trace.bounds.boxes[best, 1] + total(), 0) == pytest.approx(
        trace.detections.box[0, 1], abs=0.05
    )


def test_other_workspaces_can_point_into_another_photo(studio):
    space, session, trace = studio.workspace, studio.session, detected(studio)
    here, found, box = session.photo_id, trace.activations, tuple(trace.detections.box[0] + 4)

    def arrive(selection):
        session.step(1)
        studio.window.show_workspace("Annotate")
        session.jump(Place("Inspect", here, selection))
        detected(studio)

    space.tuning.tau.handle.setValue(10)
    arrive(ActivationRef(int(found.poselet[7]), tuple(found.window[7] + 1)))
    assert (space.title, space.state.activation, space.state.is_tuned) == ("Activations", 7, False)
    arrive(PoseletRef(3))
    assert space.view.shown.tolist() == np.flatnonzero(found.poselet == 3).tolist()
    for stage, title in ("context", "Activations"), ("clusters", "Clusters"), ("score", "Score"):
        arrive(StageRef(stage, box))
        assert (space.title, space.state.target) == (title, box)
        assert space.state.hypothesis == trace.detections.hypothesis[0]
    arrive(StageRef("bounds", tuple(trace.detections.box[0]), label := (1, 2, 30, 40)))
    assert (space.state.hypothesis, space.state.target) == (trace.detections.hypothesis[0], label)


def test_every_view_saves_as_a_picture(studio, tmp_path):
    for key in range(1, len(VIEWS) + 1):
        studio.press(str(key), "Home")
        studio.settle(120)
        for name in ("view.png", "view.svg"):
            save_view(studio.workspace.picture_widget(), tmp_path / name)
        assert np.asarray(Image.open(tmp_path / "view.png")).std() > 20
        assert (tmp_path / "view.svg").read_text().count("<text") >= 3


def test_export_skips_a_broken_photo_and_spares_labels(open_studio, tmp_path, monkeypatch):
    (folder := tmp_path / "photos").mkdir()
    shutil.copy(PHOTOS / "astronaut.jpg", folder)
    (folder / "broken.jpg").write_text("no photo")
    studio, out = open_studio(folder, workspace="Inspect"), tmp_path / "out.json"
    studio.press("Q")
    trace = detected(studio)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(out), ""))
    out.write_text(labels := '{"images": [], "annotations": []}')
    studio.choose("Inspect", "Export All")
    studio.settle()
    assert out.read_text() == labels and "another name" in studio.alert

    out.unlink()
    studio.choose("Inspect", "Export All with Masks")
    studio.settle()
    assert [each.score for each in read_results(out)] == pytest.approx(
        trace.detections.score.tolist(), abs=1e-6
    )
    assert read_results(out)[0].segmentation and "broken.jpg" in studio.alert


def test_every_view_copes_with_nothing_to_show(open_studio, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    Image.new("RGB", (8, 8)).save(folder / "a.png")
    (folder / "b.jpg").write_text("no photo")
    studio = open_studio(folder, workspace="Inspect")
    detected(studio)
    for title in ("No poselet fired", "This photo cannot be read"):
        for key in range(1, len(VIEWS) + 1):
            studio.press(str(key), "Right", "Space", "O", "Z", "Return")
            studio.click(4, 4)
            assert studio.canvas.title == title
        studio.press("D")


def test_changing_photo_or_closing_in_mid_job_is_safe(studio):
    studio.press("3", "Space")
    for _ in range(3):
        studio.workspace.tuning.tau.handle.setValue(120 + studio.session.photo_id)
        studio.press("D")
    studio.press("R")
    assert detected(studio).detections.score == pytest.approx(Detector().detect(studio.session.pixels).score)
    studio.press("A")
    assert studio.session.jobs.active
    assert studio.window.close()
    studio.session.jobs.wait()


def test_the_mask_view_follows_its_sliders(studio):
    state, trace = studio.workspace.state, detected(studio)
    studio.press("8")
    studio.settle(120)
    view, segmenter = studio.workspace.view, Segmenter(state.models.model)
    pictures = set()
    for _ in PICTURES:
        studio.press("Right" if pictures else "Home")
        pictures.add(bytes(studio.canvas.grab().toImage().constBits()))
    view.levels.slider.setValue(0)
    pictures.add(bytes(studio.canvas.grab().toImage().constBits()))
    assert len(pictures) == len(PICTURES) + 1 and view.levels.text.text().startswith("Level 1,")

    first = view.study.shape
    for tick in (20, 40, 60):
        view.alpha.handle.setValue(tick)
        view.threshold.handle.setValue(tick)
    studio.settle()
    settings = {"alpha": view.alpha.value, "threshold": view.threshold.value}
    expected = segmenter.shape(Octaves(studio.session.pixels), trace, view.hypothesis, **settings)
    assert np.array_equal(view.study.shape.refined, expected.refined)
    assert (expected.belief("prior") > 0.5).sum() > (first.belief("prior") > 0.5).sum()
    studio.press("R")
    studio.settle()
    assert np.array_equal(view.study.shape.refined, first.refined)


def test_one_key_takes_the_mask_into_annotate(studio):
    session, space, trace = studio.session, studio.workspace, detected(studio)
    studio.press("8")
    for _ in range(2):  # the second replaces the first
        studio.settle(120)
        mask = space.view.study.shape.mask("refined", trace.photo_size)
        studio.press("M")
        assert session.workspace == "Annotate" and not session.photo.instances
        assert session.photo.proposals == (session.instance,) and session.instance.mask == mask
        assert session.instance.box.corners == pytest.approx(trace.detections.box[0], abs=0.1)
        studio.press("Alt+Left")

    studio.press("M", "Return", "Alt+Left")  # accepted, it is now the true mask
    studio.settle()
    prior, _, final = (row.value for row in space.view.overlaps.rows)
    assert 0 < prior < final == 1

    space.view.threshold.handle.setValue(20)
    studio.settle()
    studio.press("M")
    studio.push("Give It the Proposed Mask")
    (labelled,) = session.photo.instances
    assert labelled.mask != mask and not session.photo.proposals


def test_a_proposal_brings_its_category(open_studio, tmp_path):
    shutil.copy(PHOTOS / "astronaut.jpg", tmp_path)
    photo = '{"id": 1, "file_name": "astronaut.jpg", "width": 512, "height": 512}'
    labels = f'{{"images": [{photo}], "annotations": [], "categories": [{{"id": 1, "name": "cat"}}]}}'
    (tmp_path / "cats.json").write_text(labels)
    studio = open_studio(tmp_path / "cats.json", workspace="Inspect")
    detected(studio)
    studio.press("8")
    studio.settle(120)
    studio.press("M")
    assert [each.name for each in studio.session.project.categories] == ["cat", "person"]
    assert studio.session.instance.has_keypoints
    studio.press("Ctrl+Z")
    assert len(studio.session.project.categories) == 1 and not studio.session.photo.proposals


def test_a_model_without_masks_says_so(open_studio, tmp_path):
    save_model(replace(Detector().model, shapes=None), tmp_path / "plain.npz")
    studio = open_studio(None, tmp_path / "plain.npz")
    detected(studio)
    studio.press("8", "M")
    assert studio.canvas.title == "This model cannot segment" and not studio.session.photo.proposals
