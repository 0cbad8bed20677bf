import os
import random
import shutil
import signal
import sqlite3
import sys
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import PureWindowsPath
from subprocess import PIPE, Popen

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets.formats.locating import is_dataset
from poselets.formats.reading import open_project, read_dataset
from poselets.labels import Box, Instance, Origin
from poselets.labels.categories import rearranged, recategorise
from poselets.labels.edits import accept, reject, with_instance, with_proposals, without
from poselets.project import backups
from poselets.project.database import DamagedProject, EditConflict, StoreError, address_of
from poselets.project.folder import apply_folder_changes, scan_folder
from poselets.project.history import History
from poselets.project.relinking import relink
from poselets.project.store import Project
from studio_driver import write_photo


def person(number, x=10.0):
    return Instance(number, 1, Box(x, 5, 50, 60), tuple(v for k in range(17) for v in (x + k, 20.0, 2.0)))


def labelling(project, photo_id, x=10.0):
    return project.edit("label", [with_instance(project.photo(photo_id), person(project.new_id(), x))])


def reordering(project, order):
    before = project.categories
    after = (replace(before[0], skeleton=rearranged(before[0].skeleton, order)),)
    return recategorise(project.photos(), before, after, {1: order})


def xs_by_name(project):
    return {photo.name: [each.box.x for each in photo.instances] for photo in project.photos()}


@pytest.fixture
def project(photo_folder):
    """a.png, b.png and sub/c.png each hold one person, at x = 1, 2 and 3."""
    with closing(open_project(photo_folder)) as made:
        for photo_id in made.names:
            made.apply(labelling(made, photo_id, photo_id))
        yield made


def test_the_file_appears_with_the_first_edit(photo_folder):
    project = open_project(photo_folder)
    apply_folder_changes(project, scan_folder(project))
    assert not is_dataset(photo_folder)
    project.apply(labelling(project, 2))
    assert sorted(each.name for each in photo_folder.iterdir()) == [
        "a.png",
        "b.png",
        "labels.poselets",
        "sub",
    ]
    assert read_dataset(photo_folder).photos[1].instances == (person(1),)


def test_a_data_set_holds_no_proposals_or_excluded_photos(project):
    a, b, c = project.photos()
    proposed = with_proposals(a, [person(50), person(51), person(52)], "mine")
    decided = replace(without(accept(proposed, 50), 51), complete=frozenset({1}))
    project.apply(project.edit("mark", [decided, replace(b, excluded=True), replace(c, held_out=True)]))
    project.set_setting("split", {"seed": [1, 2]})

    first, last = read_dataset(project.path).photos
    assert [(each.id, each.origin, each.model) for each in first.instances][1:] == [
        (50, Origin.MODEL, "mine")
    ]
    assert (first.proposals, first.complete, last.complete, last.held_out) == ((), {1}, set(), True)
    again = Project.open(project.path)
    assert [each.id for each in again.photo(1).proposals] == [52]
    assert (again.setting("split"), again.progress(), again.new_id()) == ({"seed": [1, 2]}, (1, 2), 53)


@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.randoms(use_true_random=False))
def test_undoing_everything_restores_the_start(project, rng):
    history, start = History(project), (project.categories, project.photos())
    for _ in range(12):
        photo, count = project.photo(rng.choice([1, 2, 3])), len(project.categories[0].skeleton.names)
        kind = rng.choice(["add", "delete", "mark", "skeleton", "undo"])
        if kind == "add":
            added = replace(person(project.new_id()), keypoints=(rng.random(), 2.0, 1.0) * count)
            history.do(project.edit(kind, [with_instance(photo, added)]))
        elif kind == "delete" and photo.instances:
            history.do(project.edit(kind, [without(photo, photo.instances[0].id)]))
        elif kind == "mark":
            history.do(project.edit(kind, [replace(photo, complete=frozenset({1}), note="注意'; --")]))
        elif kind == "skeleton":
            history.do(reordering(project, rng.sample(range(count), count - 1)))
        elif history.done:
            history.undo()
    end, steps = (project.categories, project.photos()), len(history.done)
    for state, step in ((start, history.undo), (end, history.redo), (start, history.undo)):
        for _ in range(steps):
            step()
        with closing(Project.open(project.path)) as on_disk:
            assert (on_disk.categories, on_disk.photos()) == state


# Each fork streams edits to two photos at once, and acknowledges each when `apply` has returned.
EDITOR = """
import os, sys
from pathlib import Path
from msgspec.structs import replace
from poselets.project.store import Project

for _ in sys.stdin:
    if os.fork() == 0:
        project = Project.open(Path(sys.argv[1]))
        os.write(1, b"%d\\n" % os.getpid())
        while True:
            number = len(project.photo(1).note or "") // 500 + 1
            project.apply(project.edit("", [replace(project.photo(i), note="x" * 500 * number) for i in (1, 3)]))
            os.write(1, b"%d\\n" % number)
    os.wait()
    os.write(1, b"dead\\n")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_moment_loses_no_acknowledged_edit(project):
    rng, saved = random.Random(0), 0
    with Popen([sys.executable, "-c", EDITOR, project.path], stdin=PIPE, stdout=PIPE, text=True) as editor:
        for _ in range(100):
            print(file=editor.stdin, flush=True)
            pid = int(editor.stdout.readline())
            time.sleep(rng.uniform(0, 0.025))
            os.kill(pid, signal.SIGKILL)
            acknowledged = max(map(int, iter(editor.stdout.readline, "dead\n")), default=saved)
            with closing(Project.open(project.path)) as found:
                assert found.db.query("PRAGMA integrity_check") == [("ok",)]
                assert found.photo(1).note == found.photo(3).note
                saved = len(found.photo(1).note or "") // 500
                assert saved in (acknowledged, acknowledged + 1)
                assert xs_by_name(found) == {"a.png": [1], "b.png": [2], "sub/c.png": [3]}
    assert saved > 0


def test_marks_are_written_without_the_objects_and_undone(project):
    history, before = History(project), project.photos()
    history.do(
        project.mark("flag", [3, 1], lambda photo: replace(photo, note="check", complete=frozenset({1})))
    )
    assert project.photos() == [
        replace(each, note="check", complete=frozenset({1})) if each.id != 2 else each for each in before
    ]
    assert (project.status(1).objects, project.status(1).flagged, project.progress()) == (1, True, (2, 3))
    history.undo()
    assert project.photos() == before


def test_the_individuals_follow_edits_and_marks(project):
    history = History(project)
    named = [
        with_instance(project.photo(n), replace(person(50 + n), individual=f"ant{n * 5}")) for n in (1, 2)
    ]
    history.do(project.edit("name", named))
    history.do(project.mark("flag", [1, 2], lambda photo: replace(photo, note="check")))
    assert project.individuals() == Project.open(project.path).individuals() == ["ant5", "ant10"]
    history.undo()
    history.undo()
    assert project.individuals() == []


def test_editing_a_copy_in_memory_leaves_the_file_alone(project):
    before, copy = project.path.read_bytes(), Project.open(project.path, in_memory=True)
    copy.apply(edit := replace(labelling(copy, 1, 9), source=("", "set.json")))
    assert (xs_by_name(copy)["a.png"], copy.source_record, project.path.read_bytes()) == (
        [1, 9],
        "set.json",
        before,
    )
    copy.apply(edit.inverse())
    assert copy.source_record == ""


def test_rejected_proposals_and_dismissed_findings_are_kept(project):
    proposed = with_proposals(project.photo(1), [person(50, 7)], "mine")
    project.apply(project.edit("decide", [replace(reject(proposed, 50), dismissed=("swap:1",))]))
    project.apply(reordering(project, [1, 0]))
    photo = Project.open(project.path).photo(1)
    assert (photo.proposals, photo.rejected[0].points[:, 0].tolist()) == ((), [8, 7])
    exported = read_dataset(project.path).photos[0]
    assert (exported.rejected, exported.dismissed) == (photo.rejected, ("swap:1",))


def test_a_full_disk_or_a_bad_value_changes_nothing(project):
    before = project.photos()
    with pytest.raises(StoreError, match="not valid"):
        project.apply(labelling(project, 1, float("nan")))
    project.db.query("PRAGMA max_page_count = 1")
    with pytest.raises(StoreError, match="the disk is full"):
        project.apply(project.edit("flag", [replace(each, note="x" * 50_000) for each in before]))
    assert Project.open(project.path).photos() == before


def test_two_writers_never_overwrite_each_other(project):
    other, history = Project.open(project.path), History(project)
    stale = with_instance(project.photo(1), person(70))
    other.apply(labelling(other, 1, 8))
    with pytest.raises(EditConflict):
        history.do(project.edit("stale", [stale]))
    history.do(labelling(project, 2, 9))
    other.refresh()
    other.apply(labelling(other, 2, 7))
    project.refresh()
    with pytest.raises(EditConflict):
        history.undo()
    assert xs_by_name(project) == {"a.png": [1, 8], "b.png": [2, 9, 7], "sub/c.png": [3]}


def test_keypoints_are_never_written_for_a_skeleton_that_has_changed(photo_folder):
    project = open_project(photo_folder)
    project.save()
    other, history = Project.open(project.path), History(project)
    history.do(reordering(project, range(16, -1, -1)))
    with pytest.raises(EditConflict):
        other.apply(labelling(other, 1))
    other.refresh()
    other.apply(labelling(other, 1))
    with pytest.raises(EditConflict):
        history.undo()


def test_two_writers_may_both_start_the_project(photo_folder):
    first, second = open_project(photo_folder), open_project(photo_folder)
    first.apply(labelling(first, 1, 1))
    second.apply(labelling(second, 2, 2))
    assert xs_by_name(Project.open(first.path)) == {"a.png": [1], "b.png": [2], "sub/c.png": []}


def test_a_newer_project_is_refused_untouched(project, photo_folder):
    with closing(sqlite3.connect(project.path)) as sql:
        sql.execute("PRAGMA user_version = 99")
    before = project.path.read_bytes(), sorted(photo_folder.iterdir())
    for opener in (open_project, read_dataset):
        with pytest.raises(StoreError, match="newer"):
            opener(photo_folder)
    assert (project.path.read_bytes(), sorted(photo_folder.iterdir())) == before


def test_labels_follow_photos_that_are_renamed_moved_or_exchanged(project, photo_folder):
    (photo_folder / "a.png").rename(photo_folder / "sub/z.png")
    (photo_folder / "b.png").rename(photo_folder / "a.png")
    write_photo(photo_folder / "b.png", seed=9)
    expected = {"a.png": [2], "b.png": [], "sub/c.png": [3], "sub/z.png": [1]}
    assert {
        each.name: [i.box.x for i in each.instances] for each in read_dataset(photo_folder).photos
    } == expected
    apply_folder_changes(project, scan_folder(project))
    assert xs_by_name(project) == expected


def test_a_deleted_frame_does_not_lend_its_labels_to_the_one_renumbered_into_its_place(project, photo_folder):
    (photo_folder / "b.png").replace(photo_folder / "a.png")
    with pytest.raises(PoseletsError, match=r"a\.png is no longer the file"):
        read_dataset(photo_folder)
    apply_folder_changes(project, scan_folder(project))
    assert project.replaced == {1}
    assert [(each.name, each.instances[0].box.x) for each in project.dataset().photos] == [
        ("a.png", 2),
        ("sub/c.png", 3),
    ]


def test_a_missing_photo_keeps_its_labels_until_it_is_located(project, photo_folder, tmp_path):
    (photo_folder / "b.png").rename(tmp_path / "elsewhere.png")
    apply_folder_changes(project, scan_folder(project))
    assert (project.missing, xs_by_name(project)["b.png"]) == ({2}, [2])
    with pytest.raises(PoseletsError, match="labels of its own"):
        relink(project, "locate", {2: photo_folder / "a.png"})
    project.apply(relink(project, "locate", {2: tmp_path / "elsewhere.png"}))
    apply_folder_changes(project, scan_folder(project))
    assert (project.missing, xs_by_name(project)["../elsewhere.png"]) == (set(), [2])


def test_a_project_moves_with_its_folder_or_without_it(project, photo_folder, tmp_path):
    copy = shutil.copytree(photo_folder, tmp_path / ("副本 #1" if os.name == "nt" else "副本 #1?"))
    assert read_dataset(copy).root == copy
    project.move_to(tmp_path / "kept.poselets")
    (tmp_path / "deep/er").mkdir(parents=True)
    shutil.copy(project.path, tmp_path / "deep/er")
    assert read_dataset(tmp_path / "deep/er").root == photo_folder


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_name_that_is_not_text_is_kept(photo_folder):
    name = os.fsdecode(b"caf\xe9.png")
    shutil.copy(photo_folder / "a.png", photo_folder / name)
    open_project(photo_folder).save()
    assert name in [each.name for each in read_dataset(photo_folder).photos]


def test_backups_rotate_and_restore(project):
    start = datetime(2030, 1, 1, tzinfo=UTC)
    for step in range(24):
        project.apply(labelling(project, 1, step))
        for _ in range(2):  # nothing new the second time
            backups.back_up(project.path, start + timedelta(hours=12 * step + _))
    kept = backups.list_backups(project.path)
    assert len(kept) == backups.RECENT + backups.DAYS

    history, latest = History(project), project.photos()
    history.do(backups.restore_edit(project, kept[3]))
    assert project.photo(1).instances == latest[0].instances[:-3]
    history.undo()
    assert project.photos() == latest


def test_a_backup_of_an_earlier_project_of_that_name_goes_to_the_right_photos(project, photo_folder):
    backups.back_up(project.path)
    project.close()
    project.path.unlink()
    write_photo(photo_folder / "0.png", seed=5)
    fresh = open_project(photo_folder)
    fresh.apply(backups.restore_edit(fresh, backups.list_backups(fresh.path)[0]))
    assert xs_by_name(fresh) == {"0.png": [], "a.png": [1], "b.png": [2], "sub/c.png": [3]}


def test_a_damaged_project_is_recovered_from_a_backup(project):
    backups.back_up(project.path)
    labels = project.photos()
    project.close()
    project.path.write_bytes(b"rubbish" * 999)
    with pytest.raises(DamagedProject):
        Project.open(project.path)
    aside = backups.recover(project.path, backups.list_backups(project.path)[0])
    assert Project.open(project.path).photos() == labels
    assert aside.read_bytes().startswith(b"rubbish")


def test_a_project_on_a_network_share_has_an_address_that_sqlite_takes(project):
    assert (
        address_of(PureWindowsPath(r"\\lab\data\a #1.poselets"))
        == "file:////lab/data/a%20%231.poselets?mode=rw"
    )
    assert address_of(PureWindowsPath(r"C:\a.poselets")) == "file:///C:/a.poselets?mode=rw"
    if os.name == "posix":  # where //tmp/x is /tmp/x, so that the first folder can stand for a server
        with closing(sqlite3.connect(address_of(PureWindowsPath(f"/{project.path}")), uri=True)) as sql:
            assert sql.execute("SELECT count(*) FROM photos").fetchall() == [(3,)]


@pytest.mark.parametrize("in_memory", [False, True])
def test_a_project_that_fails_to_open_is_not_left_open(project, monkeypatch, in_memory):
    with project.db.transaction() as sql:
        sql.execute("UPDATE meta SET value = '1' WHERE key = 'categories'")
    made, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: made.append(connect(*a, **k)) or made[-1])
    with pytest.raises(DamagedProject):
        Project.open(project.path, in_memory)
    assert len(made) == 1 + in_memory
    for each in made:
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            each.execute("SELECT 1")


def test_any_valid_name_is_stored_as_text(photo_folder):
    write_photo(photo_folder / "Screenshot at 9.41\u202fAM.png")
    with closing(open_project(photo_folder)) as project:
        assert project.db.query("SELECT DISTINCT typeof(name) FROM photos") == [("text",)]
