"""Naming individuals, by mouse and keys."""

import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from labelling import saved
from poselets.labels.edits import with_proposals


def names(studio, photo_id=None):
    return [each.individual for each in saved(studio, photo_id).instances]


def answer(studio, text):
    field = next(each for each in studio.dialog.findChildren(QLineEdit) if each.isVisible())
    assert field.selectedText() == field.text()
    QTest.keyClick(field, Qt.Key.Key_Backspace)
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    assert not studio.dialog
    studio.activate()


def name(studio, text):
    studio.press("Shift+I")
    answer(studio, text)


def draw(studio, left, text):
    studio.press("B")
    studio.drag((left, 50), (left + 60, 150))
    studio.press("V")
    name(studio, text)


@pytest.fixture
def pair(studio):
    """Two boxes. The second is selected."""
    draw(studio, 50, "ant10")
    draw(studio, 200, "ant1")
    return studio


def test_a_name_is_typed_shown_cleared_and_undone(pair):
    assert names(pair) == ["ant10", "ant1"]
    name(pair, " <b>A&B</b> ")
    panel = pair.workspace.panel
    assert panel.objects.rows[1].text == "2  <b>A&B</b> · person"
    assert panel.individual.text() == "<b>A&&B</b>"
    pair.choose("Object", "Individual", "None")
    assert names(pair) == ["ant10", ""]
    pair.press("Ctrl+Z", "Ctrl+Z")
    assert names(pair) == ["ant10", "ant1"]


def test_taking_anothers_name_swaps_them_in_one_step(pair):
    pair.choose("Object", "Individual", "ant10")
    assert names(pair) == ["ant1", "ant10"]
    pair.press("Ctrl+Z")
    assert names(pair) == ["ant10", "ant1"]


def test_copies_keep_the_name_only_where_it_is_free(pair):
    pair.press("Ctrl+C", "Ctrl+D", "Ctrl+V")
    assert names(pair) == ["ant10", "ant1", "", ""]
    pair.press("Ctrl+Z", "Ctrl+Z", "D", "Ctrl+V", "Right", "T")
    assert names(pair) == ["ant1", "ant10"]


@pytest.mark.parametrize("keys", [("3", "Return", "Return"), ("Shift+Return",), ("3", "Down", "4", "Down")])
def test_an_accepted_proposal_never_takes_a_labels_name(pair, keys):
    session = pair.session
    model = session.current.instance
    proposals = [replace(model, id=session.project.new_id(), individual=each) for each in ("ant1", "ant2")]
    session.document.edit("load", with_proposals(session.current.photo, proposals, "tracks.csv"))
    pair.press(*keys)
    assert names(pair) == ["ant10", "ant1", "", "ant2"]


def test_renaming_reaches_every_photo_and_joins_only_those_never_seen_together(pair):
    def rename(text):
        pair.choose("Object", "Individual", "Rename")
        answer(pair, text)

    pair.press("D", "T", "2")
    rename("queen")
    assert names(pair, 1) == names(pair, 2) == ["ant10", "queen"]
    rename("ant10")
    assert "Both are in" in pair.alert
    pair.press("Ctrl+Z")
    assert names(pair, 1) == names(pair, 2) == ["ant10", "ant1"]
    name(pair, "stray")
    rename("ant1")
    assert pair.session.project.individuals() == ["ant1", "ant10"]
