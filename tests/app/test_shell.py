import threading

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint

from poselet_studio import importing, theme
from poselet_studio.canvas.saving import save_view
from poselet_studio.session import ObjectRef, Place
from poselets.errors import PoseletsError


def test_a_folder_opens_without_being_written_to(studio, photo_folder):
    assert studio.window.windowTitle() == "photos – Poselet Studio"
    assert studio.session.pixels.shape == (300, 400, 3)
    studio.press("D", "D", "D")
    assert studio.session.photo.name == "sub/c.png"
    studio.press("A")
    assert studio.session.photo.name == "b.png"
    studio.settle()
    assert sorted(each.name for each in photo_folder.iterdir()) == ["a.png", "b.png", "sub"]


def test_a_tab_is_imported_off_the_ui_thread_and_the_last_choice_wins(studio, monkeypatch):
    threads, real = set(), importing.import_module
    monkeypatch.setattr(importing, "_imported", {})
    monkeypatch.setattr(
        importing, "import_module", lambda name: threads.add(threading.current_thread()) or real(name)
    )
    with importing.IMPORTING:
        studio.press("Ctrl+2")
        assert studio.workspace is None and studio.window.tabs.currentIndex() == 1
        studio.session.jump(Place("Inspect"))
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


def test_a_gradual_edit_is_one_undo_step(studio, monkeypatch):
    monkeypatch.setattr("poselet_studio.session._SLICE", 1)
    session, outcome = studio.session, []
    before = session.project.photos()
    session.edit_gradually(
        "hold out", session.order, lambda each: replace(each, held_out=True), outcome.append
    )
    assert [each.held_out for each in session.project.photos()] == [True, False, False]
    studio.wait(lambda: outcome)
    assert outcome == [True] and all(each.held_out for each in session.project.photos())
    studio.press("Ctrl+Z")
    assert session.project.photos() == before and not session.history.done


def test_the_wheel_zooms_at_the_cursor(studio):
    before = studio.canvas.viewport
    studio.wheel(100, 80, 4)
    after = studio.canvas.viewport
    assert after.scale > 2 * before.scale
    assert after.to_photo(before.point(100, 80)) == pytest.approx((100, 80))
    studio.press("F")
    assert studio.canvas.viewport == before


def test_back_returns_from_a_jump(studio):
    studio.session.jump(Place("Annotate", 3, ObjectRef(7)))
    assert studio.session.photo.name == "sub/c.png"
    studio.press("Alt+Left")
    assert (studio.session.photo.name, studio.session.selection) == ("a.png", None)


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
