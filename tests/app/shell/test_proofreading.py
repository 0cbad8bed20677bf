"""Tracking, proofreading and exporting a video in the window."""

import csv
import os
import sqlite3
import threading
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QComboBox, QFileDialog, QInputDialog

from figures import FIGURES
from poselet_studio.canvas import drawing
from poselet_studio.shell import opening
from poselet_studio.shell.tracks import exchange, running
from poselet_studio.shell.tracks.panel import TracksPanel
from poselet_studio.state.jobs import Job
from poselets.labels import Box, Instance, default_category
from poselets.media import indexed_video
from poselets.tracking import TrackFile, TrackInfo, Tracks, back_up_tracks, track_backups, tracks_path
from studio_driver import LEFT, write_video
from walking import walk

SKELETON = default_category().skeleton
SHAPE = np.column_stack([np.linspace(-4, 4, len(SKELETON.names)), np.linspace(-10, 10, len(SKELETON.names))])
LEFT_X, RIGHT_X = 16, 48


@pytest.fixture
def tracked(open_studio, tmp_path):
    """Two still poses, whose tracks a and b are swapped from frame 20 on. b is missing in frames 30 to 33."""
    video = write_video(tmp_path / "clip.avi", range(40, 160, 3))
    tracks = Tracks.empty(0, 40, ("a", "b"), len(SHAPE))
    tracks.keypoints[..., :2] = np.array([[LEFT_X, 24], [RIGHT_X, 24]])[:, None] + SHAPE
    tracks.keypoints[..., 2] = tracks.scores[:] = 0.9
    tracks.keypoints[20:] = tracks.keypoints[20:, ::-1]
    tracks.keypoints[30:34, 1] = tracks.scores[30:34, 1] = np.nan
    info = TrackInfo(
        video=video.name, frames=40, size=(64, 48), category="person", skeleton=SKELETON, count=2
    )
    with TrackFile.create(
        tracks_path(Path(f"{video}.poselets"), indexed_video(video).identity), info
    ) as file:
        file.append(tracks)
    studio = open_studio(video)
    studio.wait(lambda: studio.session.tracks.series)
    return studio


def rest(studio, *keys):
    session = studio.session
    for key in keys or [None]:
        if key:
            studio.activate()
            studio.press(key)
        studio.wait(lambda: not (session.player.is_seeking or session.tracks.is_reading))
    return session.current.photo.frame


def go(studio, frame):
    plots = studio.window.findChild(TracksPanel).plots
    QTest.mouseClick(plots, LEFT, pos=QPoint(round(plots.x_of(frame)), 20))
    assert rest(studio) == frame
    studio.canvas.setFocus()


def answer(studio, key, text=""):
    studio.activate()
    studio.press(key)
    studio.wait(lambda: studio.dialog)
    dialog = studio.dialog
    QTest.keyClicks(dialog.focusWidget() or dialog, text)
    QTest.keyClick(dialog, "\r")
    rest(studio)


def sides(studio):
    """For each track, a letter for each frame: whether it is on the left or right, or missing."""
    tracks, found = studio.session.tracks, {}
    for track, (frames, values) in tracks.series.items():
        letters = np.full(40, "-")
        letters[frames] = np.where(values[0] < 32, "l", "r")
        found[tracks.names[track]] = "".join(letters)
    return found


def labels(studio, frame):
    project = studio.session.project
    photo = project.photo(project.frame_id("clip.avi", frame))
    return {each.individual: each.points[0, :2].round().tolist() for each in photo.instances}


def exported(studio, path):
    studio.choose("Tracks", "Export Tracks")
    studio.wait(lambda: studio.dialog)
    studio.dialog.formats[path.suffix].click()
    with patch.object(QFileDialog, "getSaveFileName", return_value=(str(path), "")):
        studio.push("Export", studio.dialog)
    studio.settle()
    return list(csv.reader(path.read_text().splitlines()))[4:] if path.suffix == ".csv" else path


def test_suspects_are_explained_and_a_swap_shares_the_history_of_labels(tracked, tmp_path):
    studio, status, before = tracked, tracked.window.findChild(TracksPanel).status, sides(tracked)
    assert (rest(studio, "/"), "may have swapped" in status.toolTip()) == (20, True)
    assert (rest(studio, "/"), "b is missing until frame 33" in status.toolTip()) == (30, True)
    assert (rest(studio, "/"), status.text()[:27]) == (20, "Suspect: a may have swapped")
    go(studio, 25)
    studio.click(RIGHT_X - 4, 14)
    assert (studio.session.tracks.selected, labels(studio, 25)) == (0, {})
    studio.drag((RIGHT_X - 4, 14), (RIGHT_X - 7, 12))
    corrected = {"a": [RIGHT_X - 7, 12], "b": [LEFT_X - 4, 14]}
    assert labels(studio, 25) == corrected
    assert studio.session.current.photo.complete
    assert rest(studio, "Shift+F8") == rest(studio, "Ctrl+Shift+X") == 20
    studio.settle()
    assert sides(studio) == {"a": "l" * 30 + "----" + "l" * 6, "b": "r" * 40}
    assert labels(studio, 25) == {"b": corrected["a"], "a": corrected["b"]}
    rows, first_of_b = exported(studio, tmp_path / "out.csv"), 1 + 3 * len(SHAPE)
    assert [float(rows[each][first_of_b]) for each in (24, 25)] == [RIGHT_X - 4, RIGHT_X - 7]
    assert len(indexed_video(exported(studio, tmp_path / "out.mp4"))) == 40
    go(studio, 3)
    assert (rest(studio, "Ctrl+Z"), sides(studio), labels(studio, 25)) == (20, before, corrected)
    assert (rest(studio, "Ctrl+Z"), labels(studio, 25)) == (25, {})
    rest(studio, "Ctrl+Y", "Ctrl+Y")
    assert (sides(studio)["b"], labels(studio, 25)["b"]) == ("r" * 40, corrected["a"])


def test_with_one_object_in_each_photo_a_tracked_pose_is_still_corrected_by_a_drag(tracked):
    studio = tracked
    rest(studio, "Shift+K")
    studio.choose("Tools", "One Object in Each Photo")
    assert studio.canvas.tool is not studio.canvas.select_tool
    rest(studio, "Shift+K")
    assert studio.canvas.tool is studio.canvas.select_tool
    go(studio, 5)
    assert "Shift+L" in studio.workspace.panel.objects.placeholder
    studio.click(LEFT_X - 4, 14)
    assert (studio.session.tracks.selected, labels(studio, 5)) == (0, {})
    studio.drag((LEFT_X - 4, 14), (LEFT_X - 7, 12))
    assert labels(studio, 5)["a"] == [LEFT_X - 7, 12]


def test_the_number_of_individuals_is_filled_in_if_the_complete_frames_agree(tracked):
    def offered():
        with patch.object(tracked.session.tracks, "info", None):  # as before the first tracking
            dialog = running.TrackDialog(tracked.window, tracked.session)
        return dialog.exact.isChecked(), dialog.count.value()

    rest(tracked, "Shift+L")
    assert offered() == (False, 2)
    rest(tracked, *["Shift+D", "Shift+L"] * 4)
    assert offered() == (True, 2)
    rest(tracked, "2", "Shift+Del")
    assert offered() == (False, 2)


def test_a_suspect_that_is_out_of_view_is_brought_into_it(tracked):
    tracked.wheel(LEFT_X, 24, 10)
    rest(tracked, "/")
    assert tracked.canvas.viewport.bounds.contains(tracked.canvas.viewport.point(RIGHT_X, 24))


def test_a_swap_ends_where_the_user_named_an_individual(tracked):
    studio, project = tracked, tracked.session.project
    points = np.column_stack([np.add(SHAPE, (RIGHT_X, 24)), np.full(len(SHAPE), 2)])
    label = Instance(1, 1, Box(40, 10, 16, 28), tuple(points.ravel().tolist()), individual="a")
    studio.session.document.edit(
        "label", replace(project.photo(project.frame_id("clip.avi", 28)), instances=(label,))
    )
    rest(studio, "/", "Ctrl+Shift+X")
    studio.settle()
    assert (sides(studio)["a"], list(labels(studio, 28))) == ("l" * 28 + "r" * 12, ["a"])
    rest(studio, "Ctrl+Z")
    go(studio, 28)
    rest(studio, "Ctrl+E")  # tracks take no notice of an excluded frame
    assert "Excluded frame" in studio.window.findChild(TracksPanel).status.text()
    assert "Labelled" not in {name for name, marks in studio.session.player.marks.items() if marks.frames}
    go(studio, 20)
    rest(studio, "Ctrl+Shift+X")
    assert (sides(studio)["b"], list(labels(studio, 28))) == ("r" * 40, ["a"])


def test_splitting_joining_and_renaming(tracked):
    studio, before = tracked, sides(tracked)
    go(studio, 10)
    rest(studio, "Shift+L", "Shift+A")
    answer(studio, "Ctrl+Shift+J", "c")
    assert (sides(studio)["a"], sides(studio)["c"]) == ("l" * 9 + "-" * 31, "-" * 9 + before["a"][9:])
    assert set(labels(studio, 10)) == {"b", "c"}
    studio.activate()
    answer(studio, "Ctrl+J")
    assert (sides(studio), set(labels(studio, 10))) == (before, {"a", "b"})
    studio.activate()
    answer(studio, "F2", "<i>&")
    assert (sides(studio)["<i>&"], set(labels(studio, 10))) == (before["a"], {"<i>&", "b"})
    rest(studio, "Ctrl+Z", "Ctrl+Z", "Ctrl+Z")
    assert (sides(studio), studio.session.tracks.names, set(labels(studio, 10))) == (
        before,
        ("a", "b"),
        {"a", "b"},
    )


def test_a_deleted_track_keeps_only_its_labels_until_that_is_undone(tracked, tmp_path):
    studio, before = tracked, sides(tracked)

    def delete(name):
        studio.activate()
        studio.choose("Tracks", "Delete")
        studio.wait(lambda: studio.dialog)
        studio.dialog.findChild(QComboBox).setCurrentText(name)
        studio.push("Delete", studio.dialog)
        rest(studio)

    rest(studio, "Shift+L")
    labelled = labels(studio, 0)
    delete("b")
    assert (sides(studio), labels(studio, 0)) == ({"a": before["a"], "b": "r" + "-" * 39}, labelled)
    assert [bool(row[-1]) for row in exported(studio, tmp_path / "out.csv")] == [True] + [False] * 39
    delete("a")
    assert sides(studio) == {"a": "l" + "-" * 39, "b": "r" + "-" * 39}
    rest(studio, "Ctrl+Z", "Ctrl+Z")
    assert sides(studio) == before


def test_completing_a_frame_keeps_its_poses_and_a_deleted_one_stays_away(tracked):
    studio = tracked
    rest(studio, "C")
    assert set(labels(studio, 0)) == {"a", "b"}
    rest(studio, "2", "Shift+Del")
    assert (sides(studio)["b"][:2], studio.session.tracks.poses) == ("-r", {})


def test_tracked_poses_never_become_background_unseen(tracked):
    studio = tracked
    rest(studio, "Ctrl+K")
    assert "1 frame with tracked poses" in studio.alert and not studio.session.current.photo.complete
    rest(studio, "Shift+K", "C")
    studio.push("Keep as Labels")
    assert set(labels(studio, 0)) == {"a", "b"}


def test_imported_predictions_replace_the_tracks_only_if_they_can_be_read(tracked, tmp_path):
    studio, before = tracked, sides(tracked)
    exported(studio, tmp_path / "out.csv")
    (tmp_path / "bad.csv").write_text("no,poses\n")
    rest(studio, "/", "Ctrl+Shift+X")
    studio.settle()
    swapped = sides(studio)
    assert swapped != before
    for name, expected, steps in ("bad.csv", swapped, 1), ("out.csv", before, 0):
        chosen = patch.object(QFileDialog, "getOpenFileName", return_value=(str(tmp_path / name), ""))
        with chosen, patch.object(exchange, "confirm", return_value=True):
            studio.choose("File", "Import Predictions")
            studio.settle()
        assert (sides(studio), len(studio.session.document.history.done)) == (expected, steps)


def test_tracking_says_what_to_do_without_a_model_of_the_category(tracked, figures_model_path):
    studio = tracked
    rest(studio, "Shift+L")
    studio.session.models.use(figures_model_path)
    studio.press("F9")
    studio.settle()
    assert "train a model" in studio.dialog.about.text()
    studio.push("Track", studio.dialog)
    assert studio.session.tracks.run is None
    studio.dialog.reject()


def test_a_damaged_file_of_tracks_is_reported(tracked, open_studio, tmp_path):
    path = tracked.session.tracks.file.path
    tracked.session.tracks.close()
    path.write_text("not tracks" * 100)
    studio = open_studio(tmp_path / "clip.avi")
    studio.wait(lambda: "track the video again" in studio.alert)
    assert not studio.window.track_menu.export.isEnabled()


def test_tracking_can_be_stopped_resumed_and_repeated_without_touching_labels(
    open_studio, tmp_path, figures_model_path
):
    truth = walk(tmp_path / "walk.mp4", np.linspace(60, 150, 40)[:, None])
    studio = open_studio(tmp_path / "walk.mp4", figures_model_path)
    tracks, report, seen, halfway = studio.session.tracks, Job.report, [], threading.Event()
    studio.wait(lambda: studio.session.player.video and studio.session.models.detector)

    def stop_once(job, done, total, detail=""):
        if job.title == "Tracking":
            seen.append(done)
            if done == 35 and not halfway.is_set():
                halfway.set()
                job.cancel()
        report(job, done, total, detail)

    def track():
        seen.clear()
        studio.activate()
        studio.push("Track")
        studio.wait(lambda: studio.dialog)
        studio.dialog.exact.setChecked(True)
        studio.push("Track", studio.dialog)
        studio.settle()

    with patch.object(Job, "report", stop_once), patch.object(running, "confirm", return_value=True) as asked:
        track()
        assert 0 < (stopped := tracks.length) < 40
        track()
        assert (seen[0], tracks.length, asked.called) == (stopped + 1, 40, False)
        np.testing.assert_allclose(tracks.series[0].values[0], truth[:, 0, :, 0].mean(axis=1), atol=8)
        studio.activate()
        x, y, _ = tracks.poses[0][0]
        studio.drag((x, y), (x + 6, y + 5))
        answer(studio, "F2", "Ada")
        (label,) = studio.session.current.photo.instances
        track()
    assert (asked.called, seen[0], tracks.names, studio.alert) == (True, 1, ("Ada",), "")
    assert studio.session.project.photo(studio.session.current.photo_id).instances == (label,)
    rest(studio, "Ctrl+Z")
    assert (studio.session.current.photo.instances[0].individual, studio.alert) == ("track1", "")


def test_tracks_and_their_undo_steps_go_with_a_project_that_is_saved_elsewhere(tracked, tmp_path):
    studio, before = tracked, sides(tracked)
    go(studio, 20)
    rest(studio, "Ctrl+Shift+X")
    mended, old = sides(studio), studio.session.tracks.file.path
    kept = old.read_bytes()
    with (
        patch.object(opening, "confirm", return_value=True),
        patch.object(QFileDialog, "getSaveFileName", return_value=(str(tmp_path / "mine"), "")),
    ):
        assert studio.window.relocate_project("It is read-only")
    rest(studio)
    assert sides(studio) == mended != before
    rest(studio, "Ctrl+Z")
    assert (sides(studio), old.read_bytes()) == (before, kept)


def test_editing_tracks_that_are_read_only_asks_where_to_keep_the_project(tracked, tmp_path):
    studio, before, old, connect = tracked, sides(tracked), tracked.session.tracks.file.path, sqlite3.connect

    def read_only(path, **options):  # permissions do not stop an administrator, who may be running this
        return (
            connect(f"{old.as_uri()}?mode=ro", uri=True, **options)
            if path == old
            else connect(path, **options)
        )

    go(studio, 20)
    with (
        patch.object(sqlite3, "connect", read_only),
        patch.object(opening, "confirm", return_value=True),
        patch.object(QFileDialog, "getSaveFileName", return_value=(str(tmp_path / "mine"), "")),
    ):
        rest(studio, "Ctrl+Shift+X")
    assert (studio.alert, studio.session.tracks.file.path.parent.name) == ("", "mine.tracks")
    assert sides(studio) != before


def test_corrected_tracks_are_backed_up_and_can_be_restored(tracked, open_studio, tmp_path):
    studio, project = tracked, tracked.session.project.path
    identity, path = studio.session.player.video.identity, studio.session.tracks.file.path
    back_up_tracks(project)
    assert not track_backups(project, identity)
    for number in range(5):
        answer(studio, "F2", f"name{number}")
        os.utime(path, (number, number))
        back_up_tracks(project)
    assert [each.timestamp() for each in track_backups(project, identity).values()] == [4, 3, 2]
    answer(studio, "F2", "last")
    for place, name in (-1, "name2"), (0, "last"):  # so a restore can be taken back
        with patch.object(QInputDialog, "getItem", lambda *given, at=place, **_: (given[3][at], True)):
            studio.choose("Tracks", "Restore Tracks")
            studio.settle()
        assert studio.session.tracks.names == (name, "b")
    studio.session.tracks.close()
    sound = list(track_backups(project, identity))
    path.write_bytes(b"damaged" * 999)
    back_up_tracks(project)
    assert list(track_backups(project, identity)) == sound[:3]


def test_renaming_in_all_photos_renames_the_tracks_of_every_video_in_one_step(tracked):
    studio, file = tracked, tracked.session.tracks.file
    file.save_as(other := file.path.with_stem("the other video"))

    def rename(name):
        rest(studio, "1")
        studio.choose("Object", "Individual", "Rename in All Photos")
        studio.dialog.setTextValue(name)
        studio.dialog.accept()
        rest(studio)

    def names():
        with TrackFile(other) as second:
            return [*labels(studio, 0)], studio.session.tracks.names, second.names

    rest(studio, "Shift+L", "2", "Shift+Del")
    before, after = (["a"], ("a", "b"), ("a", "b")), (["Ada"], ("Ada", "b"), ("Ada", "b"))
    rename("b")
    assert (names(), "Both have a track" in studio.alert) == (before, True)
    rename("Ada")
    assert names() == after
    rest(studio, "Ctrl+Z")
    assert names() == before
    with TrackFile(other) as second:
        second.update(names=("c", "b"))
    rest(studio, "Ctrl+Y")  # which one file refuses, so nothing changes
    assert (names()[:2], "not saved" in studio.alert) == (before[:2], True)


def test_the_names_of_individuals_side_by_side_do_not_overlap(tracked, monkeypatch):
    plates, draw_tag = [], drawing.draw_tag
    monkeypatch.setattr(drawing, "draw_tag", lambda *given: plates.append(draw_tag(*given)) or plates[-1])
    tracked.session.view.look_at(32, 24, 0.3)
    tracked.canvas.grab()
    assert not plates[-1].intersects(plates[-2])


def test_a_video_can_be_added_to_a_sample_set_that_has_been_worked_on(open_studio, tmp_path):
    studio, video = open_studio(FIGURES / "test.json"), write_video(tmp_path / "clip.avi", [40, 80])
    project = studio.session.project
    studio.press("Ctrl+E")
    with patch.object(QFileDialog, "getOpenFileNames", return_value=([str(video)], "")):
        studio.choose("File", "Add Videos")
    studio.settle()
    assert (studio.session.project, len(project.videos)) == (project, 1)


def test_exporting_labels_says_that_tracks_are_left_out(tracked):
    tracked.press("Shift+L")
    tracked.choose("File", "Export…")
    tracked.wait(lambda: tracked.dialog and tracked.dialog.plan)
    assert "Export Tracks" in tracked.dialog.losses.text()
    tracked.dialog.reject()
