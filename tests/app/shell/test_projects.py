"""Opening, keeping and exporting projects in the window."""

import json
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QFileDialog, QMenu

from poselet_studio.shell import opening
from poselet_studio.shell.shortcuts import ShortcutSheet
from poselet_studio.state import preferences
from poselets._utils.resources import SAMPLE_DATA
from poselets.formats.reading import read_dataset
from poselets.project.backups import back_up, list_backups
from studio_driver import write_photo, write_video


def draw_box(studio, left=50):
    studio.activate()
    studio.press("B")
    studio.drag((left, 50), (left + 40, 90))


def lefts(path):
    return {
        photo.name: [each.box.x for each in photo.instances]
        for photo in read_dataset(path).photos
        if photo.instances
    }


def answer(monkeypatch, dialog, path):
    monkeypatch.setattr(QFileDialog, dialog, lambda *_, **__: (str(path), ""))


def test_it_reopens_where_it_was_left(studio, open_studio, photo_folder):
    studio.press("D")
    draw_box(studio)
    studio.window.close()
    again = open_studio(None, workspace="Annotate")
    again.choose("File", "Open Recent", "photos")
    again.settle()
    assert (again.session.current.photo.name, len(again.session.current.photo.instances)) == ("b.png", 1)


def test_the_sample_is_labelled_in_the_users_folder(open_studio):
    before = sorted(SAMPLE_DATA.rglob("*"))
    studio = open_studio(opening.SAMPLE, workspace="Annotate")
    draw_box(studio)
    assert studio.session.project.path.parent == preferences.data_folder()
    assert studio.window.windowTitle() == "Sample – Poselet Studio"
    assert sorted(SAMPLE_DATA.rglob("*")) == before


def test_the_samples_labels_follow_it_to_another_install(open_studio, tmp_path):
    studio = open_studio(opening.SAMPLE, workspace="Annotate")
    draw_box(studio)
    studio.session.project.set_root(tmp_path / "uninstalled")
    again = open_studio(opening.SAMPLE, workspace="Annotate").session
    assert again.current.pixels is not None and again.current.photo.instances


def test_a_data_set_becomes_a_project_and_is_left_as_it_was(studio, photo_folder, tmp_path, monkeypatch):
    text = json.dumps(
        {
            "images": [{"id": 0, "file_name": "photos\\b.png"}],
            "categories": [{"id": 4, "name": "ball"}],
            "annotations": [{"id": 1, "image_id": 0, "category_id": 4, "bbox": [200, 200, 9, 9]}],
        }
    )
    (tmp_path / "set.json").write_text(text)
    studio.drop(tmp_path / "set.json")
    studio.push("Open")
    studio.settle()
    assert studio.window.windowTitle() == "set – Poselet Studio"
    assert not (tmp_path / "set.poselets").exists()
    studio.push("Mark All Unfinished")
    draw_box(studio)
    answer(monkeypatch, "getSaveFileName", tmp_path / "out.json")
    studio.press("Ctrl+Shift+E")
    studio.settle()
    studio.push("Choose…", studio.dialog)
    studio.push("Export", studio.dialog)
    assert "unfinished photos included: 1" in studio.alert
    assert lefts(tmp_path / "out.json") == lefts(tmp_path / "set.poselets") == {"photos/b.png": [200, 50]}
    assert (tmp_path / "set.json").read_text() == text


def test_what_cannot_be_opened_leaves_the_project_open(studio, tmp_path):
    (tmp_path / "bad.json").write_text("{")
    studio.open(tmp_path / "bad.json")
    assert "bad.json" in studio.alert
    assert studio.session.current.photo.name == "a.png"


def test_an_empty_folder_takes_dropped_photos_and_videos(open_studio, photo_folder, tmp_path):
    (tmp_path / "new").mkdir()
    studio = open_studio(tmp_path / "new")
    studio.press("N", "C", "K", "K", "D", "T", "Tab", "Ctrl+E")
    studio.drop(photo_folder / "a.png", write_photo(tmp_path / "a.png", seed=7))
    studio.drop(write_video(tmp_path / "clip.avi", [0, 100]))
    assert list(studio.session.project.names.values()) == ["a-2.png", "a.png"]
    assert studio.session.current.photo.name == "../clip.avi#0"


def test_a_read_only_folder_asks_where_to_keep_the_project(
    studio, open_studio, photo_folder, tmp_path, monkeypatch
):
    touch = Path.touch

    def refuse(path):  # permissions do not stop an administrator, who may be running this
        if path.parent == photo_folder:
            raise PermissionError(13, "Permission denied")
        touch(path)

    monkeypatch.setattr(Path, "touch", refuse)
    monkeypatch.setattr(opening, "confirm", lambda *_: True)
    answer(monkeypatch, "getSaveFileName", tmp_path / "mine")
    draw_box(studio)
    assert lefts(tmp_path / "mine.poselets") == {"a.png": [50]}
    assert open_studio(photo_folder).session.current.photo.instances


def test_a_failed_write_is_shown_at_once(studio):
    draw_box(studio)
    studio.session.project.db.query("PRAGMA max_page_count = 1")
    for _ in range(60):
        studio.press("Ctrl+D")
        if studio.alert:
            break
    assert "not saved" in studio.alert and "disk is full" in studio.alert
    assert (
        studio.session.current.photo.instances
        == read_dataset(studio.session.project.path).photos[0].instances
    )


def test_two_windows_see_each_other(studio, open_studio, photo_folder):
    other = open_studio(photo_folder)
    draw_box(studio, 50)
    other.wait(lambda: other.session.current.photo.instances)
    draw_box(other, 150)
    studio.activate()
    studio.press("Ctrl+Z")
    assert "another window" in studio.alert
    assert lefts(photo_folder) == {"a.png": [50, 150]}


def test_a_missing_photo_is_located_and_a_changed_one_is_not_trusted(
    studio, photo_folder, tmp_path, monkeypatch
):
    draw_box(studio)
    (photo_folder / "a.png").rename(tmp_path / "a.png")
    studio.press("D", "A")
    assert "missing" in studio.window.missing_photo.alert.text
    answer(monkeypatch, "getOpenFileName", tmp_path / "a.png")
    studio.push("Locate")
    studio.settle()
    assert (studio.session.current.problem, lefts(photo_folder)) == ("", {"../a.png": [50]})

    write_photo(tmp_path / "a.png", seed=8)
    studio.press("D", "A")
    draw_box(studio, 150)
    assert "no longer the file" in studio.window.missing_photo.alert.text
    studio.push("Use the Labels")
    studio.settle()
    assert (studio.session.current.problem, lefts(photo_folder)) == ("", {"../a.png": [50]})


def test_locate_asks_before_it_gives_labels_to_another_picture(studio, photo_folder, tmp_path, monkeypatch):
    draw_box(studio)
    studio.settle()
    (photo_folder / "a.png").unlink()
    studio.press("D", "A")
    answer(monkeypatch, "getOpenFileName", write_photo(tmp_path / "other.png", seed=8))
    for choice, name in ("Cancel", "a.png"), ("Use It Anyway", "../other.png"):
        studio.push("Locate")
        assert "differs from the picture" in studio.window.missing_photo.alert.text
        studio.push(choice, studio.window.missing_photo)
        studio.settle()
        assert studio.session.current.photo.name == name
    assert not studio.window.missing_photo.alert


def test_a_data_set_whose_photos_are_elsewhere_is_located_once(
    studio, open_studio, photo_folder, tmp_path, monkeypatch
):
    images = [{"id": n, "file_name": name} for n, name in enumerate(("sub/c.png", "z.png"))]
    shutil.copy(photo_folder / "a.png", photo_folder / "z.png")
    (tmp_path / "set.json").write_text(json.dumps({"images": images, "categories": []}))
    studio.open(tmp_path / "set.json")
    answer(monkeypatch, "getOpenFileName", photo_folder / "sub/c.png")
    studio.push("Locate")
    studio.press("D")
    assert (studio.session.current.photo.name, studio.session.current.problem) == ("z.png", "")


def test_a_backup_is_restored_from_the_menu(studio, open_studio, photo_folder):
    draw_box(studio, 50)
    back_up(studio.session.project.path)
    draw_box(studio, 150)
    studio.choose("File", "Restore Backup", "")
    assert lefts(photo_folder) == {"a.png": [50]}
    studio.press("Ctrl+Z")
    assert lefts(photo_folder) == {"a.png": [50, 150]}

    studio.window.close()
    studio.session.project.path.write_bytes(b"rubbish" * 999)
    again = open_studio(photo_folder)
    again.push("Restore Backup")
    again.settle()
    assert len(again.session.current.photo.instances) == 2


def test_restoring_the_oldest_backup_does_not_delete_it(studio, photo_folder):
    path, now = studio.session.project.path, datetime.now(UTC)
    for left in range(10, 370, 30):
        draw_box(studio, left)
        back_up(path, now - timedelta(seconds=370 - left))
    draw_box(studio, 25)
    oldest = list_backups(path)[-1]
    studio.choose("File", "Restore Backup", f"{oldest.time.astimezone():%a %d %b %Y, %H:%M:%S}")
    assert oldest.path.exists() and len(lefts(photo_folder)["a.png"]) == oldest.revision


def test_f1_lists_the_shortcuts_and_none_is_taken_twice(studio):
    menus = studio.window.findChildren(QMenu)
    keys = [
        key.toString(QKeySequence.SequenceFormat.PortableText)
        for menu in menus
        for each in menu.actions()
        for key in each.shortcuts()
    ]
    assert len(keys) == len(set(keys))
    studio.press("F1")
    assert "Swap Left and Right\nX" in studio.window.findChild(ShortcutSheet).text.toPlainText()
    assert studio.window.minimumSizeHint().width() <= 1280 and studio.window.minimumSizeHint().height() <= 660
