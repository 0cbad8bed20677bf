import threading

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QObject, QPoint, QTimer
from PySide6.QtWidgets import QApplication

from poselet_studio.canvas.saving import save_view
from poselet_studio.state import importing, theme
from poselet_studio.state.navigation import Place
from poselet_studio.state.selection import ObjectRef
from poselet_studio.widgets.dialogs import WaitDialog
from poselets._utils.errors import PoseletsError
from poselets.formats import open_project
from studio_driver import write_photo


def test_a_folder_opens_without_being_written_to(studio, photo_folder):
    assert studio.window.windowTitle() == "photos – Poselet Studio"
    assert studio.session.current.pixels.shape == (300, 400, 3)
    studio.press("D", "D", "D")
    assert studio.session.current.photo.name == "sub/c.png"
    studio.press("A")
    assert studio.session.current.photo.name == "b.png"
    studio.settle()
    assert sorted(each.name for each in photo_folder.iterdir()) == ["a.png", "b.png", "sub"]


def test_a_tab_is_imported_off_the_ui_thread_and_the_last_choice_wins(studio, monkeypatch):
    threads, real = set(), importing.import_module
    monkeypatch.setattr(importing, "_imported", {})
    monkeypatch.setattr(
        importing, "import_module", lambda name: threads.add(threading.current_thread()) or real(name)
    )
    with importing.IMPORT_LOCK:
        studio.press("Ctrl+2")
        assert studio.workspace is None and studio.window.tabs.currentIndex() == 1
        studio.session.navigation.jump(Place("Inspect"))
    studio.wait(lambda: studio.workspace)
    assert type(studio.workspace).__name__ == "InspectWorkspace"
    assert threads and threading.main_thread() not in threads


def test_the_tabs_stay_put_and_keys_go_to_the_workspace(studio):
    window = studio.window
    corner = window.tabs.mapTo(window, QPoint())
    for key in "Ctrl+2", "Ctrl+4":
        studio.press(key)
        studio.wait(lambda: True)
        assert window.tabs.mapTo(window, QPoint()) == corner
        assert not window.photo_list.isAncestorOf(window.focusWidget())


def test_no_banner_grows_the_window(studio):
    studio.press("Ctrl+2")
    studio.session.messages.alert("A remark.\n" * 60, ("A long name " * 30, print))
    for _ in range(4):  # each layout tells the next
        QApplication.processEvents()
    assert studio.window.size().toTuple() == (1280, 720)
    assert studio.window.banner.height() < 100


def test_a_large_edit_leaves_the_window_alive_and_can_be_cancelled(studio, monkeypatch):
    monkeypatch.setattr("poselet_studio.state.document._MOST_WITHOUT_DIALOG", 1)
    monkeypatch.setattr("poselets.project.rows._SLICE", 1)
    session, pressed, delivered = studio.session, threading.Event(), []
    before = session.project.photos()

    def slow(photo):
        assert pressed.wait(20)
        return replace(photo, held_out=True)

    def cancel():
        if isinstance(QApplication.activeModalWidget(), WaitDialog):
            assert not delivered  # other work's results wait for the edit
            studio.push("Cancel", QApplication.activeModalWidget())
            pressed.set()

    watcher = QTimer(interval=10, timeout=cancel)
    watcher.start()
    session.jobs.run(lambda _: 1, delivered.append)
    assert not session.document.edit_each("hold out", session.navigation.order, slow)
    watcher.stop()
    assert session.project.photos() == before and not session.project.path.exists()
    assert session.document.edit_each("hold out", session.navigation.order, slow)
    assert all(each.held_out for each in session.project.photos())
    studio.wait(lambda: delivered)
    studio.activate()
    studio.press("Ctrl+Z")
    assert session.project.photos() == before and not session.document.history.done


def test_the_wheel_zooms_at_the_cursor(studio):
    before = studio.canvas.viewport
    studio.wheel(100, 80, 4)
    after = studio.canvas.viewport
    assert after.scale > 2 * before.scale
    assert after.to_photo(before.point(100, 80)) == pytest.approx((100, 80))
    studio.press("F")
    assert studio.canvas.viewport == before


def test_back_returns_from_a_jump(studio):
    studio.session.navigation.jump(Place("Annotate", 3, ObjectRef(7)))
    assert studio.session.current.photo.name == "sub/c.png"
    studio.press("Alt+Left")
    assert (studio.session.current.photo.name, studio.session.current.selection) == ("a.png", None)


def test_a_stale_result_is_dropped_and_a_failure_is_shown(studio):
    gate, results = threading.Event(), []
    studio.session.jobs.run(lambda job: gate.wait() and "old", results.append, key="k")
    studio.session.jobs.run(lambda job: "new", results.append, key="k")
    gate.set()
    studio.settle()
    assert results == ["new"]

    def fail(job):
        raise PoseletsError("No luck")

    studio.session.jobs.run(fail)
    studio.settle()
    assert studio.alert == "No luck"


def test_the_theme_can_be_chosen(studio):
    studio.choose("View", "Theme", "Dark")
    assert studio.canvas.grab().toImage().pixelColor(2, 2).name() == theme.DARK.canvas
    studio.choose("View", "Theme", "Light")
    assert studio.canvas.grab().toImage().pixelColor(2, 2).name() == theme.LIGHT.canvas


def test_overlays_are_saved_as_vectors(studio, tmp_path):
    studio.canvas.caption = "A caption"
    save_view(studio.canvas, tmp_path / "view.svg")
    save_view(studio.canvas, tmp_path / "view.png")
    assert "A caption" in (tmp_path / "view.svg").read_text()
    assert (tmp_path / "view.png").read_bytes().startswith(b"\x89PNG")


def test_nothing_is_painted_before_every_view_has_heard_of_a_change(studio, tmp_path):
    class Watcher(QObject):
        def eventFilter(self, watched, event):
            painted.extend([watched] * (event.type() == QEvent.Type.Paint))
            return False

    painted, session = [], studio.session
    other = open_project(write_photo(tmp_path / "other/a.png").parent)
    QApplication.instance().installEventFilter(watcher := Watcher())
    session.document.mark("complete", [1], lambda photo: replace(photo, complete=frozenset({1})))
    assert not painted
    studio.wait(lambda: "1 of 3" in studio.window.photo_list.summary.text() and painted)
    studio.settle()
    painted.clear()
    session.open(other)
    QApplication.instance().removeEventFilter(watcher)
    assert not painted
