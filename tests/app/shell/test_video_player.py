"""Opening, playing and labelling videos in the window."""

import shutil
from unittest.mock import patch

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog

from poselets._utils import SAMPLE_DATA
from studio_driver import LEFT, write_video
from videos import shown, write


def opened(open_studio, path):
    studio = open_studio(path)
    studio.wait(lambda: studio.session.player.video)
    return studio


def at(studio, *keys):
    """The number of the frame in view after these keys."""
    for key in keys:
        studio.press(key)
        studio.wait(lambda: not studio.session.player.is_seeking)
    studio.wait(lambda: not studio.session.player.is_seeking and studio.session.current.picture)
    return studio.session.current.photo.frame


def go(studio, number):
    studio.press("Ctrl+G")
    QTest.keyClicks(studio.window.player_bar.frame, str(number))
    assert at(studio, "Return") == number


def draw_box(studio, *corners):
    studio.press("B")
    studio.drag(*corners or ((10, 5), (50, 25)))
    studio.press("Esc", "Esc")


def marked(studio, title):
    return list(studio.session.player.marks[title].frames)


def test_stepping_scrubbing_and_playing_leave_nothing_behind(open_studio, tmp_path):
    studio = opened(open_studio, write(tmp_path / "clip.mp4"))
    timeline, current = studio.window.player_bar.timeline, studio.session.current
    studio.press("+")
    zoom = studio.canvas.viewport.scale
    assert at(studio, "Shift+D", "Ctrl+Shift+Right", "Shift+A") == shown(current.pixels) == 10
    QTest.mouseClick(timeline, LEFT, pos=QPoint(round(timeline.x_of(61)), 10))
    assert at(studio) == shown(current.pixels) == 61
    assert (at(studio, "Right"), at(studio, "End", "Right"), at(studio, "Shift+Left")) == (62, 99, 89)
    studio.press("Space")
    studio.wait(lambda: not studio.session.player.playing)
    assert (at(studio), shown(current.pixels), studio.canvas.viewport.scale) == (99, 99, zoom)
    studio.press("B", "Shift+P")
    studio.wait(lambda: current.photo.frame < 99)
    studio.drag((10, 5), (50, 25))  # only stops it
    assert not studio.session.player.playing
    assert (studio.session.project.names, [each.name for each in tmp_path.glob("clip*")]) == (
        {},
        ["clip.mp4"],
    )


def test_a_labelled_frame_is_listed_marked_and_there_next_time(open_studio, tmp_path):
    studio = opened(open_studio, write(tmp_path / "clip.mp4"))
    for number in (70, 20):
        go(studio, number)
        draw_box(studio)
    assert marked(studio, "Labelled") == [20, 70]
    studio.press("Ctrl+Z")
    assert (at(studio), marked(studio, "Labelled"), studio.session.current.photo.instances) == (20, [70], ())
    studio.press("Ctrl+Shift+Z")
    for key, listed in ("A", 20), ("D", 70):
        go(studio, 50)
        assert at(studio, key) == listed
    go(studio, 33)
    studio.window.close()
    again = opened(open_studio, tmp_path / "clip.mp4")
    assert (at(again), list(again.session.project.names.values())) == (33, ["clip.mp4#20", "clip.mp4#70"])


def test_dropped_videos_join_uncopied_and_suggested_frames_can_be_removed(studio, tmp_path_factory):
    folder, project = tmp_path_factory.mktemp("videos"), studio.session.project
    photos, files = len(project.names), set(project.root.rglob("*.*"))
    studio.drop(*(write_video(folder / name, [50] * 14 + [150, 250]) for name in ("a.avi", "b.avi")))
    studio.wait(lambda: studio.session.player.video)
    studio.press("Ctrl+Shift+U")
    studio.wait(lambda: studio.dialog)
    studio.push("From each", studio.dialog)
    QTest.keyClick(studio.dialog.count, Qt.Key.Key_Return)
    studio.settle()
    assert [list(each) for each in project.videos.values()] == [[0, 14, 15]] * 2
    assert marked(studio, "To label") == [0, 14, 15]
    assert studio.window.player_bar.videos.currentText() == studio.session.player.title == "a.avi"
    studio.choose("Video", "Remove Unlabelled")
    assert (at(studio), len(project.names)) == (0, photos + 3)
    assert not {each for each in set(project.root.rglob("*.*")) - files if "poselets" not in str(each)}


def test_poses_are_carried_and_interpolated_as_proposals(open_studio, tmp_path):
    studio = opened(open_studio, shutil.copy(SAMPLE_DATA / "video" / "passing.mp4", tmp_path) and tmp_path)
    draw_box(studio, (35, 45), (85, 165))
    studio.press("Shift+T")
    studio.wait(lambda: marked(studio, "Proposed"))
    assert (at(studio), marked(studio, "Proposed"), marked(studio, "Labelled")) == (1, [*range(1, 11)], [0])
    studio.press("Ctrl+Z")
    go(studio, 4)
    draw_box(studio, (43, 45), (93, 165))
    studio.press("Ctrl+Shift+T")
    studio.wait(lambda: marked(studio, "Proposed"))
    go(studio, 2)
    assert [round(each.box.x) for each in studio.session.current.photo.proposals] == [39]


def test_a_missing_video_is_located_for_all_its_frames(open_studio, tmp_path):
    (tmp_path / "set").mkdir()
    studio = opened(open_studio, write(tmp_path / "set" / "clip.mp4"))
    for number in (5, 9):
        go(studio, number)
        draw_box(studio)
    moved = (tmp_path / "set" / "clip.mp4").rename(tmp_path / "other.mp4")
    studio.press("A")
    assert "clip.mp4 is missing" in studio.window.missing_photo.alert.text
    with patch.object(QFileDialog, "getOpenFileName", return_value=(str(moved), "")):
        studio.push("Locate")
    studio.settle()
    assert {name: list(each) for name, each in studio.session.project.videos.items()} == {
        "../other.mp4": [5, 9]
    }
    assert at(studio) == shown(studio.session.current.pixels) == 5
    assert studio.session.current.editable.instances


def test_the_window_says_where_a_video_stops_or_that_it_cannot_be_read(open_studio, tmp_path):
    video = write_video(tmp_path / "clip.avi", range(0, 200, 2))
    video.write_bytes(video.read_bytes()[: video.stat().st_size * 2 // 3])
    studio = opened(open_studio, video)
    assert "clip.avi breaks off after frame" in studio.alert
    (tmp_path / "text.mp4").write_text("no")
    studio.drop(tmp_path / "text.mp4")
    assert "text.mp4 is not a video" in studio.alert
    assert list(studio.session.project.videos) == ["clip.avi"]


def test_the_frame_box_keeps_only_plain_keys_from_the_menus(open_studio, tmp_path):
    studio = opened(open_studio, write(tmp_path / "clip.mp4"))
    studio.press("Ctrl+G", "C")
    assert studio.window.player_bar.frame.hasFocus() and not studio.session.project.names
    studio.press("Ctrl+2")
    studio.wait(lambda: studio.session.navigation.workspace == "Train", 30)
