"""Opening, importing and exporting every format in the window."""

import json
import shutil

import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from poselet_studio.state import preferences
from poselets.formats.reading import read_dataset
from poselets.formats.registry import FORMATS
from poselets.labels import Box, Category, Dataset, Instance, Photo, Skeleton
from poselets.project.folder import apply_folder_changes, scan_folder
from poselets.project.store import Project
from studio_driver import write_photo

MOUSE = Category(1, "mouse", Skeleton.from_names(["nose", "earL", "earR", "port", "starboard"]))


def mouse(number, x):
    points = tuple(value for k in range(5) for value in (x + 10.0 * k, 60.0 + 5 * k, 2.0))
    return Instance(number, 1, Box(x - 10, 50, 70, 50), points)


def make_project(folder, labels, unfinished=()):
    photos = (
        Photo(
            n,
            name,
            400,
            300,
            tuple(mouse(10 * n + i, x) for i, x in enumerate(xs)),
            frozenset(() if name in unfinished else {1}),
        )
        for n, (name, xs) in enumerate(labels.items(), 1)
    )
    project = Project.new(Dataset(folder, (MOUSE,), tuple(photos)), folder / "labels.poselets")
    apply_folder_changes(project, scan_folder(project))
    project.save()
    project.close()
    return project.path


def noses(photos):
    return {photo.name: [each.keypoints[0] for each in photo.instances] for photo in photos}


def type_into(field, text):
    field.selectAll()
    QTest.keyClicks(field, str(text))


def key_to(combo, text):
    """Step to an entry with the arrow keys."""
    steps = combo.findText(text) - combo.currentIndex()
    for _ in range(abs(steps)):
        QTest.keyClick(combo, Qt.Key.Key_Down if steps > 0 else Qt.Key.Key_Up)


def start_export(studio, key, target):
    studio.activate()
    studio.press("Ctrl+Shift+E")
    key_to(studio.dialog.format, FORMATS[key].title)
    type_into(studio.dialog.target, target)
    studio.settle()
    return studio.dialog


@pytest.fixture
def labelled(open_studio, photo_folder):
    make_project(
        photo_folder, {"a.png": [50, 200], "b.png": [100], "sub/c.png": []}, unfinished=("b.png", "sub/c.png")
    )
    return open_studio(photo_folder)


def test_every_format_is_exported_opened_and_imported(labelled, photo_folder, tmp_path):
    studio = labelled
    for key in FORMATS:
        dialog = start_export(studio, key, tmp_path / key)
        assert "unfinished photos included: 1" in dialog.counts.text() or key == "project"
        assert "poses" in dialog.losses.text().lower() or key != "voc"
        studio.push("Export", dialog)
        assert studio.alert.startswith("Wrote"), key
    for key in FORMATS:
        fresh = shutil.copytree(
            photo_folder, tmp_path / f"for {key}", ignore=shutil.ignore_patterns("*.poselets", ".*")
        )
        studio.open(fresh)
        studio.drop(tmp_path / key)
        studio.push("Import…", studio.dialog)
        studio.settle()
        assert "Objects to add: 3" in studio.dialog.summary.text(), key
        studio.push("Import", studio.dialog)
        assert [len(each.instances) for each in read_dataset(fresh).photos] == [2, 1, 0], key
        studio.activate()
        studio.press("Ctrl+Z")
        assert not any(each.instances for each in read_dataset(fresh).photos)

        studio.drop(tmp_path / key)
        studio.push("Open", studio.dialog)
        studio.settle()
        assert (len(studio.session.current.photo.instances), studio.session.current.problem) == (2, ""), key


def test_the_first_export_is_in_the_format_that_was_opened(labelled, tmp_path):
    labelled.push("Export", start_export(labelled, "sleap", tmp_path / "mice.slp"))
    preferences.put("export_format", "")
    labelled.open(tmp_path / "mice.slp")
    labelled.activate()
    labelled.press("Ctrl+Shift+E")
    assert labelled.dialog.format.currentData() == "sleap"
    labelled.dialog.reject()


def test_an_export_splits_copies_omits_and_asks_before_replacing(labelled, tmp_path):
    studio, out = labelled, tmp_path / "out"
    dialog = start_export(studio, "yolo", out)
    studio.push("Split off", dialog)
    type_into(dialog.share, 50)
    studio.settle()
    studio.push("Export", dialog)
    assert sorted(each.held_out for each in read_dataset(out).photos) == [False, True]
    assert [each.is_symlink() for each in out.glob("images/*/*.png")] == [False, False]

    dialog = start_export(studio, "yolo", out)
    studio.push("Include unfinished", dialog)
    studio.settle()
    for reply, photos in (("Cancel", 2), ("Replace", 1)):
        timer = QTimer(interval=5)
        timer.timeout.connect(
            lambda reply=reply: studio.dialog.inherits("QMessageBox") and studio.push(reply, studio.dialog)
        )
        timer.start()
        studio.push("Export", dialog)
        timer.stop()
        assert len(read_dataset(out).photos) == photos


def test_an_export_never_replaces_the_project_or_the_data_set_that_was_opened(labelled, tmp_path):
    studio = labelled
    studio.push("Export", start_export(studio, "coco", tmp_path / "set.json"))
    for opened in (studio.session.project.path, tmp_path / "set.json"):
        studio.open(opened)
        studio.settle()
        before, dialog = opened.read_bytes(), start_export(studio, "coco", opened)
        studio.push("Export", dialog)
        assert dialog.counts.text().startswith("Nothing was written") and opened.read_bytes() == before
        studio.push("Cancel", dialog)


def test_guessed_mirror_pairs_are_shown_and_corrected(labelled, tmp_path, monkeypatch):
    def correct(pairs):
        guessed, blank = next(iter(pairs.editors.values())).rows
        assert [each.currentText() for each in guessed] == ["earL", "earR"]
        for box, name in zip(blank, ("port", "starboard"), strict=True):
            studio.pick(box, name)

    studio = labelled
    studio.push("Export", start_export(studio, "dlc", tmp_path / "dlc"))
    studio.open(tmp_path / "dlc")
    assert "earL ↔ earR" in studio.alert
    studio.push("Mirror Pairs")
    correct(studio.dialog.pairs)
    studio.push("Use These Pairs", studio.dialog)
    assert "port ↔ starboard" in studio.alert
    studio.activate()
    studio.press("Ctrl+Z")

    studio.open(write_photo(tmp_path / "fresh/a.png").parent)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "dlc"))
    studio.choose("File", "Import Labels from a Folder")
    studio.settle()
    correct(studio.dialog.pairs)
    studio.push("Import", studio.dialog)
    assert read_dataset(tmp_path / "fresh").categories[0].skeleton.mirror_pairs == ((1, 2), (3, 4))


def test_where_a_labmate_disagrees_both_are_shown_and_the_user_chooses(labelled, tmp_path, monkeypatch):
    studio, project = labelled, labelled.session.project
    for seed, name in enumerate(("x.png", "y.png", "z.png")):
        write_photo(tmp_path / "ann" / name, seed)
    theirs = make_project(tmp_path / "ann", {"x.png": [53, 200], "y.png": [104, 300], "z.png": [80]})
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(theirs), ""))
    before = project.photos()

    def compare():
        studio.activate()
        studio.press("Ctrl+Shift+I")
        studio.settle()
        studio.push("Compare 2 Photos", studio.dialog)
        studio.settle()
        return studio.dialog.versions

    versions = compare()
    assert [side.photo.instances[0].keypoints[0] for side in versions.sides] == [50, 53]
    assert versions.sides[0].grab().toImage() != versions.sides[1].grab().toImage()
    assert versions.difference.text().startswith("Labelled differently in 1 object: nose")
    studio.push("Take Theirs", versions)
    studio.push("Cancel", studio.dialog)
    assert project.photos() == before

    versions = compare()
    studio.push("Take Theirs", versions)
    assert "Only theirs has 1 object" in versions.difference.text()
    studio.push("Keep Both", versions)
    studio.push("Import", studio.dialog)
    assert noses(project.photos()) == {"a.png": [53, 200], "b.png": [100, 300], "sub/c.png": [80]}
    studio.activate()
    studio.press("Ctrl+Z")
    assert project.photos() == before

    versions = compare()
    studio.push("Do the same", versions)
    studio.dialog.activateWindow()
    studio.wait(studio.dialog.isActiveWindow)
    studio.press("2")
    studio.session.document.mark("flag", [3], lambda photo: replace(photo, note="in the background"))
    studio.push("Import", studio.dialog)
    assert noses(project.photos()) == {"a.png": [53, 200], "b.png": [104, 300], "sub/c.png": [80]}
    assert project.photo(3).note == "in the background"


def test_results_become_proposals_from_the_score_that_was_typed(studio, tmp_path, monkeypatch):
    found = [
        {"file_name": "a.png", "category_id": 1, "bbox": [x, 50, 60, 90], "score": score}
        for x, score in ((10, 0.9), (110, 0.3), (210, 0.1))
    ]
    (tmp_path / "found.json").write_text(json.dumps(found))
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "found.json"), ""))
    studio.press("Ctrl+Shift+I")
    studio.settle()
    dialog = studio.dialog
    dialog.activateWindow()
    studio.wait(dialog.isActiveWindow)
    assert not dialog.pairs.editors
    dialog.score.setFocus()
    type_into(dialog.score, 0.2)
    studio.push("Import", dialog)
    assert [each.score for each in studio.session.current.photo.proposals] == [0.9, 0.3]
    assert studio.workspace.hint.text().startswith("Enter goes to the first proposal")


def test_a_bad_file_is_named_and_imports_nothing(labelled, tmp_path, monkeypatch):
    (tmp_path / "cut.json").write_text('{"images": [{"id": 1, "file_na')
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(tmp_path / "cut.json"), ""))
    revision = labelled.session.project.revision
    labelled.press("Ctrl+Shift+I")
    labelled.settle()
    assert "cut.json" in labelled.alert and labelled.dialog is None
    assert labelled.session.project.revision == revision
