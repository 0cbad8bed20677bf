"""Two labellers and a reviewer, each in a window of their own."""

import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QInputDialog

from poselet_studio.shell.photo_rows import describe
from poselet_studio.state import preferences
from poselet_studio.state.selection import ObjectRef


@pytest.fixture
def answer(monkeypatch):
    preferences.put("ghosts", False)
    return lambda text: monkeypatch.setattr(QInputDialog, "getText", lambda *_, **__: (text, True))


@pytest.fixture
def merge(monkeypatch):
    def merge_into(studio, path):
        studio.activate()
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        studio.press("Ctrl+Shift+M")
        studio.wait(lambda: "import" not in studio.session.jobs.active.values())

    return merge_into


def label_face(studio, nose=(200, 120)):
    studio.press("N")
    for point in (nose, (230, 90), (170, 90)):
        studio.click(*point)
    studio.press("Esc")


def listed(studio, name):
    studio.pick(studio.window.photo_list.filter, name)
    return [studio.session.project.names[each] for each in studio.session.navigation.order]


def test_share_label_merge_and_compare(open_studio, photo_folder, answer, merge, tmp_path):
    answer("Cy")
    lead = open_studio(photo_folder)
    lead.choose("Team", "Share Photos")
    QTest.keyClicks(lead.dialog.people, "Ann, <b>Ben")
    lead.dialog.overlap.setValue(3)
    QTest.keyClick(lead.dialog, Qt.Key.Key_Return)
    files = sorted(tmp_path.glob("photos-*/*.poselets"), key=lambda each: "Ben" in each.name)
    for name, file, nose in zip(("Ann", "<b>Ben"), files, [(200, 120), (206, 128)], strict=True):
        preferences.put("author", "")
        labeller = open_studio(file.parent)
        labeller.push(f"I Am {name}")
        label_face(labeller, nose)
        if name == "Ann":
            labeller.press("D")
            label_face(labeller)

    merge(lead, files[0])
    assert (lead.dialog, lead.alert) == (None, "Merged photos-Ann: 2 photos changed. You can undo this.")
    lead.wait(lambda: "changed by Ann, " in lead.window.byline.text())
    merge(lead, files[1])
    versions = lead.dialog.versions
    assert versions.difference.text() == "Distance between the two: nose 10.0 px."
    assert [each.text().split(",")[0] for each in versions.titles] == ["Mine: Ann", "Theirs: <b>Ben"]
    lead.push("Take Theirs", lead.dialog)
    lead.push("Merge", lead.dialog)
    lead.activate()
    for key, nose in (("Ctrl+Z", (200, 120)), ("Ctrl+Y", (206, 128))):
        lead.press(key)
        assert [each.keypoints[:2] for each in lead.session.current.photo.instances] == [nose]
    merge(lead, files[1])
    assert "nothing new" in lead.alert

    lead.press("Ctrl+Shift+H")
    assert ("Added person 1", "<b>Ben") in [each[:2] for each in lead.dialog.table.rows.cells]
    lead.push("Close", lead.dialog)
    lead.activate()
    lead.press("D")
    lead.choose("Team", "Agreement")
    dialog = lead.dialog
    lead.wait(lambda: "It found 0 of 1 object" in dialog.note.text())
    assert dialog.keypoints.rows.cells[:2] == [
        ("All", "3", "3.3", "0.0", "10.0", "–"),
        ("nose", "1", "10.0", "10.0", "10.0", "–"),
    ]
    assert dialog.cases.rows.cells == [("a.png", "nose", "10.0")]
    lead.push("Open in Annotate", dialog)
    photo = lead.session.current.photo
    assert (photo.name, lead.session.current.selection) == ("a.png", ObjectRef(photo.instances[0].id, 0))


def test_the_card_leads_a_labeller_and_a_reviewer_through_a_round(
    open_studio, photo_folder, answer, merge, tmp_path
):
    def step(studio, title):
        studio.wait(lambda: studio.window.next_step.step.title == title, 20)
        studio.activate()

    answer("Cy")
    lead = open_studio(photo_folder)
    lead.choose("Team", "Share Photos")
    QTest.keyClicks(lead.dialog.people, "Ann")
    QTest.keyClick(lead.dialog, Qt.Key.Key_Return)
    ann = open_studio(tmp_path / "photos-Ann")
    assert ann.workspace.panel.isVisible()  # she is not asked what to label
    for _ in range(3):
        label_face(ann)
        ann.press("C")
    step(ann, "Send it back")
    merge(lead, ann.session.project.path)
    lead.push("Review")
    step(lead, "Review 3 photos")
    lead.push("Approve")
    lead.press("D", "Ctrl+Shift+B")
    assert lead.session.current.photo.name == "b.png"  # the one that was passed over
    lead.press("Ctrl+Shift+Y")
    step(lead, "Send your notes")
    merge(ann, lead.session.project.path)
    assert ann.alert.startswith("Merged photos/labels.poselets: ")
    step(ann, "Correct 1 photo")
    ann.push("List Returned Photos")
    assert ann.session.navigation.order == [ann.session.current.photo_id]
    assert ann.window.review_note.alert.text.startswith("Returned by")


def test_review_and_correct(open_studio, photo_folder, answer, merge, tmp_path):
    preferences.put("author", "Ann")
    ann = open_studio(photo_folder)
    for _ in range(2):
        label_face(ann)
        ann.press("D")
    preferences.put("author", "Cy")
    cy = open_studio(shutil.copytree(photo_folder, tmp_path / "copy"))
    assert listed(cy, "To review") == ["a.png", "b.png"]
    answer("Nose <too> low")
    cy.press("Ctrl+Shift+Y", "Ctrl+Shift+B")

    merge(ann, cy.session.project.path)
    assert [listed(ann, each) for each in ("To review", "Approved", "Returned")] == [[], ["a.png"], ["b.png"]]
    ann.press("D")
    note = ann.window.review_note.alert.text
    assert note.startswith("Returned by Cy, ")
    assert note.endswith(": Nose <too> low")
    listed(ann, "All")
    for _ in range(2):
        ann.drag((200, 120), (200, 115), (200, 110))
        ann.press("A")
    assert [listed(ann, each) for each in ("Approved", "Returned", "To review")] == [
        [],
        [],
        ["a.png", "b.png"],
    ]
    assert describe(ann.session.project, ann.session.current.photo_id) == "Changed, 1 object"
