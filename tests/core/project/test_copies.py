"""Copies and shares of a project: who changed what, merging them, reviews, and agreement."""

import csv
import shutil
import time
from contextlib import ExitStack, closing
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

import killing
from killing import run_until, some_moments
from poselets._utils import PoseletsError
from poselets.assist import with_new_proposals
from poselets.evaluation import keypoint_agreement, label_pairs
from poselets.formats import FORMATS, divide, plan_import, write_share
from poselets.formats.export import convert
from poselets.labels import (
    Box,
    Category,
    Dataset,
    Instance,
    Origin,
    Photo,
    Skeleton,
    accept,
    rearranged,
    recategorise,
    reject,
    with_instance,
    with_proposals,
    without,
)
from poselets.project import (
    Choice,
    History,
    Project,
    back_up,
    list_backups,
    log_entries,
    restore_edit,
    reviewed,
    write_log,
)
from studio_driver import write_photo, write_video

MOUSE = Category(1, "mouse", Skeleton(("snout", "ear", "tail")))


def mouse(number, x, snout=0):
    points = (x + snout, 10, 2, x + 10, 20, 2, x + 20, 40, 2)
    return Instance(number, 1, Box(x, 10, 20, 30), points, origin=Origin.DRAWN)


@pytest.fixture
def opened():
    with ExitStack() as stack:

        def open_as(path, author):
            project = stack.enter_context(closing(Project.open(path)))
            project.author = author
            return project

        yield open_as


@pytest.fixture
def copy_of(opened, tmp_path):
    """A plain copy of the file, in a folder without the photos."""

    def copy(project, author):
        (tmp_path / author).mkdir()
        return opened(shutil.copyfile(project.path, tmp_path / author / f"{author}.poselets"), author)

    return copy


@pytest.fixture
def ann(photo_folder, opened):
    """Mice at x = 0 and 100 in a.png and b.png; sub/c.png is unlabelled."""
    photos = [
        Photo(i, name, 400, 300, (mouse(2 * i - 1, 0), mouse(2 * i, 100)))
        for i, name in ((1, "a.png"), (2, "b.png"))
    ]
    dataset = Dataset(photo_folder, (MOUSE,), (*photos, Photo(3, "sub/c.png")))
    with closing(Project.new(dataset, photo_folder / "labels.poselets")) as project:
        project.save()
    return opened(project.path, "Ann")


@pytest.fixture
def ben(ann, copy_of):
    return copy_of(ann, "Ben")


def change(project, photo_id, how):
    edit = project.edit_each("edit", [photo_id], how)
    project.apply(edit)
    return edit


def at(photo, x):
    return next((each for each in photo.instances if each.box.x == x), None)


def put(project, photo_id, x, snout=0):
    """Move the snout of the mouse at x, or add one there."""
    old = at(project.photo(photo_id), x)
    new = mouse(old.id if old else project.new_id(), x, snout)
    return change(project, photo_id, lambda photo: with_instance(photo, new))


def delete(project, photo_id, x):
    return change(project, photo_id, lambda photo: without(photo, at(photo, x).id))


def snouts(project, photo_id):
    return sorted((e.box.x, e.keypoints[0] - e.box.x) for e in project.photo(photo_id).instances)


def merge(project, other, choice=None):
    plan = plan_import(project, other.path)
    project.apply(plan.edit({each.key: choice for each in plan.conflicts if choice}))
    return plan.conflicts


def test_changes_on_one_side_apply_without_a_question(ann, ben):
    put(ann, 1, 0, 3), put(ann, 2, 200), delete(ann, 2, 0)
    put(ben, 1, 100, 4), put(ben, 2, 300), delete(ben, 2, 100)  # the two additions have one id
    ben.apply(ben.mark("mark", [1], lambda photo: replace(photo, complete=frozenset({1}), note="dark")))
    assert not merge(ann, ben)
    assert snouts(ann, 1) == [(0, 3), (100, 4)]
    assert snouts(ann, 2) == [(200, 0), (300, 0)]
    assert (ann.is_complete(1), ann.photo(1).note) == (True, "dark")
    assert plan_import(ann, ben.path).is_empty
    authors = {e.object_id: e.change.author for e in log_entries(ann, [1]) if e.is_current}
    assert authors == {1: "Ann", 2: "Ben", None: "Ben"}

    put(ben, 2, 300, 5), put(ann, 1, 100, 6)
    assert not merge(ann, ben) + merge(ben, ann)
    for each in (ann, ben):
        assert snouts(each, 1) + snouts(each, 2) == [(0, 3), (100, 6), (200, 0), (300, 5)]


@pytest.mark.parametrize("seed", range(12))
def test_edits_to_different_objects_merge_alike_in_either_order(seed, ann, ben, copy_of):
    random, truth = Random(seed), {(photo, x): 0 for photo in (1, 2) for x in (0, 100)}
    places = [(photo, x) for photo in (1, 2, 3) for x in (0, 100, 200, 300)]
    for turn in range(3):
        random.shuffle(places)  # so that each goes on with objects that the other made
        for project, own in ((ann, places[:6]), (ben, places[6:])):
            for _ in range(random.randrange(10)):
                place, before = random.choice(own), dict(truth)
                if place in truth and random.random() < 0.35:
                    edit = delete(project, *place)
                    del truth[place]
                else:
                    truth[place] = random.randrange(9)
                    edit = put(project, *place, truth[place])
                if random.random() < 0.2:
                    project.apply(edit.inverse())
                    truth = before
        earlier = copy_of(ann, f"Ann{turn}")
        assert not merge(ann, ben) + merge(ben, random.choice([ann, earlier]))
        for project in (ann, ben):
            found = [((photo, x), snout) for photo in (1, 2, 3) for x, snout in snouts(project, photo)]
            assert found == sorted(truth.items())


@pytest.mark.parametrize(
    ("choice", "kept"), [(Choice.MINE, [3]), (Choice.THEIRS, [8]), (Choice.BOTH, [3, 8])]
)
@pytest.mark.parametrize("photo", [1, 3], ids=["both moved it", "both added it"])
def test_a_conflict_is_asked_once(photo, choice, kept, ann, ben):
    started = int(time.time())
    put(ann, photo, 0, 3), put(ben, photo, 0, 8), put(ben, photo, 100, 1)
    (conflict,) = merge(ann, ben)
    assert [each.author for each in conflict.changes] == ["Ann", "Ben"]
    assert all(started <= each.time <= time.time() for each in conflict.changes)
    assert conflict.distances == {0: 5, 1: 0, 2: 0}
    assert snouts(ann, photo) == [(0, 3), (100, 1)]

    assert len(merge(ann, ben, choice)) == 1  # it was left open
    assert not merge(ann, ben) + merge(ben, ann)
    assert snouts(ann, photo) == snouts(ben, photo) == [*((0, each) for each in kept), (100, 1)]


def test_copies_from_before_the_logs_lose_nothing(ann, ben):
    put(ann, 3, 0), put(ben, 3, 100), put(ben, 3, 200), put(ben, 3, 300), put(ben, 1, 0, 4)
    for each in (ann, ben):
        each.db.query("DELETE FROM logs")
    assert len(merge(ann, ben, Choice.BOTH)) == 2
    put(ann, 3, 350), put(ben, 3, 200, 1)
    assert not merge(ann, ben)
    assert snouts(ann, 3) == [(0, 0), (100, 0), (200, 1), (300, 0), (350, 0)]
    assert snouts(ann, 1) == [(0, 0), (0, 4), (100, 0)]


def test_undoing_an_edit_gives_the_object_back_to_its_author(ann):
    put(ann, 1, 0, 3)
    ann.author = "Ben"
    ann.apply(put(ann, 1, 0, 5).inverse())
    entries = [(each.change.author, each.is_current) for each in log_entries(ann, [1])]
    assert entries == [("Ann", True), ("Ben", False), ("Ben", False)]


def test_opposite_answers_in_the_two_copies_lose_nothing(ann, ben, copy_of):
    put(ann, 3, 0, 3), put(ben, 3, 0, 8)
    earlier = copy_of(ann, "Earlier")
    merge(ann, ben, Choice.MINE), merge(ben, earlier, Choice.MINE)
    assert len(merge(ann, ben, Choice.THEIRS)) == 1
    assert snouts(ann, 3) == [(0, 8)]


def test_conflicts_in_one_photo_are_settled_one_by_one(ann, ben):
    delete(ann, 1, 0), put(ben, 1, 0, 8), put(ann, 1, 100, 2), delete(ben, 1, 100)
    plan = plan_import(ann, ben.path)
    ann.apply(plan.edit({e.key: Choice.MINE if e.mine else Choice.THEIRS for e in plan.conflicts}))
    assert snouts(ann, 1) == [(0, 8), (100, 2)]


def test_the_same_change_on_both_sides_is_no_conflict(ann, ben):
    for each in (ann, ben):
        put(each, 1, 0, 3), put(each, 3, 0), delete(each, 2, 0)
    assert not merge(ann, ben) + merge(ben, ann)
    assert [snouts(ann, i) for i in (1, 2, 3)] == [[(0, 3), (100, 0)], [(100, 0)], [(0, 0)]]


def test_proposals_are_not_repeated(ann, ben):
    for each in (ann, ben):
        proposed = [mouse(each.new_id(), x) for x in (0, 100, 200)]
        change(each, 3, lambda photo, proposed=proposed: with_proposals(photo, proposed, "model"))
    change(ben, 3, lambda photo: accept(photo, photo.proposals[0].id))
    change(ann, 3, lambda photo: reject(photo, photo.proposals[1].id))
    assert not merge(ann, ben)
    photo = ann.photo(3)
    assert [[e.box.x for e in some] for some in (photo.instances, photo.rejected, photo.proposals)] == [
        [0],
        [100],
        [200],
    ]


def edit_skeleton(project, name, sources, names):
    after = Category(1, name, replace(rearranged(project.categories[0].skeleton, sources), names=names))
    project.apply(recategorise(project.photos(), project.categories, (after,), {1: sources}))


@pytest.mark.parametrize("mine", [True, False])
def test_a_skeleton_edited_on_one_side(mine, ann, ben):
    editor, labeller = (ann, ben) if mine else (ben, ann)
    edit_skeleton(editor, "rat", [2, None, 0, 1], ("tail", "paw", "nose", "ear"))
    put(labeller, 1, 0, 3), put(labeller, 3, 0, 4)
    assert not merge(ann, ben) + merge(ben, ann)
    for each in (ann, ben):
        assert [(e.name, e.skeleton.names) for e in each.categories] == [
            ("rat", ("tail", "paw", "nose", "ear"))
        ]
        found = [at(each.photo(i), 0).keypoints for i in (1, 2, 3)]
        assert found == [(20, 40, 2, 0, 0, 0, x, 10, 2, 10, 20, 2) for x in (3, 0, 4)]
    assert plan_import(ann, ben.path).is_empty


@pytest.mark.parametrize("used", [True, False])
def test_a_deleted_keypoint_stays_only_if_the_other_has_placed_it_since(used, ann, ben):
    edit_skeleton(ben, "mouse", [0, 1], ("snout", "ear"))
    if used:
        put(ann, 3, 0)
    assert not merge(ann, ben)
    assert ann.categories[0].skeleton.names == ("snout", "ear", "tail")[: 2 + used]
    assert sum(map(bool, at(ann.photo(1), 0).keypoints[2::3])) == 2
    assert [e.keypoints for e in ann.photo(3).instances] == [mouse(0, 0).keypoints] * used


def test_labels_of_two_sizes_are_never_mixed(ann, ben):
    put(ann, 1, 200)
    change(ben, 1, lambda photo: replace(photo, width=800, height=600, instances=(mouse(1, 50),)))
    (conflict,) = merge(ann, ben)
    assert (conflict.pair.same_size, len(snouts(ann, 1))) == (False, 3)
    merge(ann, ben, Choice.THEIRS)
    assert (ann.photo(1).width, snouts(ann, 1)) == (800, [(50, 0)])
    assert not merge(ann, ben)


def test_what_an_undo_or_a_restore_takes_back_can_be_merged_again(ann, ben):
    put(ben, 1, 0, 3), put(ben, 3, 0)
    before, history = ann.photos(), History(ann)
    back_up(ann.path)
    history.do(plan_import(ann, ben.path).edit())
    after = [snouts(ann, i) for i in ann.names]
    history.undo()
    assert ann.photos() == before
    merge(ann, ben)
    ann.apply(restore_edit(ann, list_backups(ann.path)[0]))
    assert not ann.photo(3).instances
    merge(ann, ben)
    assert [snouts(ann, i) for i in ann.names] == after == [snouts(ben, i) for i in ben.names]


def test_a_merge_that_is_killed_at_any_moment_is_whole_or_can_be_repeated(ann, ben):
    put(ann, 2, 0, 1), put(ben, 1, 0, 3)
    change(ben, 3, lambda photo: replace(photo, instances=tuple(mouse(10 + i, i) for i in range(60))))
    before, original, theirs, half_written = ann.photos(), ann.path.read_bytes(), ben.path.read_bytes(), 0
    total = run_until(None, killing.merge, ann.path, ben.path)
    after = ann.photos()
    assert (snouts(ann, 1)[0], snouts(ann, 2)[0], len(snouts(ann, 3))) == ((0, 3), (0, 1), 60)
    ann.close()
    for moment in some_moments(total, 15):
        ann.path.write_bytes(original)
        run_until(moment, killing.merge, ann.path, ben.path)
        was_written = ann.path.read_bytes() != original
        with closing(Project.open(ann.path)) as again:
            again.db.check()
            assert again.photos() in (before, after)
            half_written += was_written and again.photos() == before
            assert not merge(again, ben)
            assert again.photos() == after
    assert half_written and ben.path.read_bytes() == theirs


def test_shares_work_elsewhere_and_come_back(tmp_path, opened):
    write_photo(tmp_path / "outside.png", 1), write_photo(tmp_path / "set" / "a.png", 2)
    write_video(tmp_path / "set" / "clip.avi", range(0, 200, 20))
    names = "../outside.png", "clip.avi#2", "a.png"
    dataset = Dataset(tmp_path / "set", (MOUSE,), tuple(Photo(i, name) for i, name in enumerate(names, 1)))
    with closing(Project.new(dataset, tmp_path / "set" / "labels.poselets")) as whole:
        file = write_share(whole, [1, 2], tmp_path / "for Ben", "Ben")
        with pytest.raises(PoseletsError, match="exists"):
            write_share(whole, [1], file.parent)
        ben = opened(file.parent.rename(tmp_path / "laptop") / file.name, "Ben")
        assert all(ben.file(i).is_relative_to(ben.path.parent) and ben.source(i).size() for i in ben.names)
        put(ben, 1, 0, 1), put(ben, 2, 0, 2), put(ben, ben.frame_id("clip.avi", 7), 0, 7), put(whole, 3, 0, 3)
        sent = opened(shutil.copyfile(ben.path, tmp_path / "mail.poselets"), "")
        assert not merge(whole, sent)
        found = {name: snouts(whole, i)[0][1] for i, name in whole.names.items()}
        assert found == {"../outside.png": 1, "clip.avi#2": 2, "clip.avi#7": 7, "a.png": 3}

        change(whole, 1, lambda photo: reviewed(photo, False, "ear"))
        assert not merge(ben, whole)
        assert (len(ben.names), ben.status(1).review, ben.photo(1).review.note) == (3, "returned", "ear")


def test_dividing_covers_every_photo_and_overlaps_as_asked():
    parts = [set(each) for each in divide(range(100), 3, 10)]
    assert set.union(*parts) == set(range(100))
    assert [len(each) for each in parts] == [40] * 3
    assert len(set.intersection(*parts)) == 10


def test_an_edit_after_approval_is_not_approved(ann, ben):
    for photo_id in (1, 2):
        change(ann, photo_id, lambda photo: reviewed(photo, True))
    ann.apply(ann.mark("mark", [1], lambda photo: replace(photo, held_out=True)))
    assert ann.status(1).review == "approved"
    edit = put(ann, 1, 0, 1)
    assert ann.status(1).review == "changed"
    ann.apply(edit.inverse())
    put(ben, 2, 0, 1)
    assert not merge(ann, ben) + merge(ben, ann)
    for each in (ann, ben):
        assert [each.status(i).review for i in (1, 2, 3)] == ["approved", "changed", ""]


@pytest.mark.parametrize("key", FORMATS)
def test_names_are_not_exported(key, ann, tmp_path, opened):
    ann.author = "Zebedee"
    share = opened(write_share(ann, [1, 2], tmp_path / "share", "Zebedee"), "Zebedee")
    put(share, 1, 0, 3), change(share, 1, lambda photo: reviewed(photo, True))
    (out := tmp_path / "out").mkdir()
    convert(share.path, out / f"labels{FORMATS[key].suffix}", key)
    files = [each.read_bytes() for each in out.rglob("*") if each.is_file()]
    assert b"Zebedee" in share.path.read_bytes()
    assert files
    assert not any(b"Zebedee" in each for each in files)
    assert "Zebedee" not in repr((share.dataset(), share.photos()))  # all that training sees


def test_the_list_of_changes_names_them(ann, tmp_path):
    put(ann, 1, 0, 3)
    ann.author = "=Ben, Jr"
    delete(ann, 1, 100)
    write_log(ann, tmp_path / "changes.csv")
    rows = list(csv.reader((tmp_path / "changes.csv").read_text("utf-8-sig").splitlines()))
    assert [each[:5] for each in rows[1:]] == [
        ["a.png", "object", "1", "changed", "Ann"],
        ["a.png", "object", "", "removed", "'=Ben, Jr"],
    ]


def test_agreement_outlives_the_merge(ann, ben):
    for x, gap in ((0, 2), (100, 6), (200, 1)):
        put(ann, 3, x), put(ben, 3, x, gap)
    merge(ann, ben), merge(ann, ben, Choice.MINE), merge(ben, ann)
    for project in (ann, ben):
        found = label_pairs(project, MOUSE)
        assert [project.photo(3).find(each.object_id).box.x for each in found] == [100, 0, 200]
        poses = np.array([mouse(0, x).points[:, :2] + [0, 4] for x in (0, 100)])
        rows = keypoint_agreement([each.with_nearest(poses) for each in found], MOUSE)
        snout = (4 + 4 + np.hypot(4, 2) + np.hypot(4, 6)) / 4
        assert rows[0] == ("snout", 3, 3, 2, 6, pytest.approx(snout))
        assert rows[1] == ("ear", 3, 0, 0, 0, 4)
        assert rows[3][:3] == ("All", 9, 1)


@pytest.mark.parametrize("into_ann", [True, False])
def test_replacing_a_proposal_does_not_conflict_with_deciding_on_it(into_ann, ann, copy_of):
    def propose(model, snout):
        found = [mouse(0, x, snout) for x in (0, 100, 200)]
        change(ann, 3, lambda photo: with_new_proposals(photo, found, model, ann.new_id, {"old"}))

    propose("old", 1)
    ben = copy_of(ann, "Ben")
    propose("new", 2)
    change(ben, 3, lambda photo: reject(accept(photo, photo.proposals[0].id), photo.proposals[1].id))
    first, second = (ann, ben) if into_ann else (ben, ann)
    assert not merge(first, second) + merge(second, first)
    for each in ann, ben:
        photo = each.photo(3)
        assert snouts(each, 3) == [(0, 1)] and len(photo.rejected) == 1
        assert {(e.box.x, e.model) for e in photo.proposals} - {(100, "new")} == {(200, "new")}


@pytest.mark.parametrize("into_ann", [True, False])
def test_a_review_outlives_reordered_keypoints_but_not_deleted_ones(into_ann, ann, ben):
    change(ann, 1, lambda photo: reviewed(photo, True))
    merge(ben, ann)
    change(ben, 2, lambda photo: reviewed(photo, False))
    put(ann, 3, 0), change(ann, 3, lambda photo: reviewed(photo, True)), put(ann, 3, 0, 1)
    ann.author = "Carl"
    edit_skeleton(ann, "mouse", [2, 0, 1], ("tail", "snout", "ear"))
    assert ann.status(1).review == "approved"
    first, second = (ann, ben) if into_ann else (ben, ann)
    assert not merge(first, second) + merge(second, first)
    for each in ann, ben:
        assert [each.status(i).review for i in (1, 2, 3)] == ["approved", "returned", "changed"]
        assert [e.change.author for e in log_entries(each, [1]) if e.subject == "review"] == ["Ann"]
    edit_skeleton(ann, "mouse", [1, 2], ("snout", "ear"))
    assert ann.status(1).review == "changed"


def test_a_category_that_is_renamed_before_its_first_use_stays_one(ann, copy_of):
    for photo_id in (1, 2):
        change(ann, photo_id, lambda photo: replace(photo, instances=()))
    ben = copy_of(ann, "Ben")
    put(ben, 3, 0)
    edit_skeleton(ann, "rat", [0, 1, 2], MOUSE.skeleton.names)
    assert not merge(ann, ben)
    assert [each.name for each in ann.categories] == ["rat"]
    assert snouts(ann, 3) == [(0, 0)]


def rename_and_reuse_the_name(project):
    """The mice become pups, and a new category is called mouse."""
    edit_skeleton(project, "pup", [0, 1, 2], MOUSE.skeleton.names)
    after = (*project.categories, replace(MOUSE, id=2))
    project.apply(recategorise(project.photos(), project.categories, after, {1: [0, 1, 2]}))


def kinds(project, photo_id):
    photo = project.photo(photo_id)
    objects = {each.box.x: project.category(each.category_id).name for each in photo.instances}
    return objects, {project.category(each).name for each in photo.complete}


@pytest.mark.parametrize("into_ann", [True, False])
@pytest.mark.parametrize("shared", ["before", "after"])
def test_a_new_category_with_the_old_name_of_another_stays_apart(shared, into_ann, ann, ben):
    rename_and_reuse_the_name(ann)
    if shared == "after":
        merge(ben, ann)
    put(ben, 3, 0), change(ben, 3, lambda photo: replace(photo, complete=frozenset({1})))
    adult = replace(mouse(ann.new_id(), 100), category_id=2)
    change(ann, 3, lambda photo: replace(with_instance(photo, adult), complete=frozenset({2})))
    first, second = (ann, ben) if into_ann else (ben, ann)
    assert not merge(first, second) + merge(second, first)
    for each in ann, ben:
        assert [category.name for category in each.categories] == ["pup", "mouse"]
        assert kinds(each, 1) == ({0: "pup", 100: "pup"}, set())
        assert kinds(each, 3) == ({0: "pup", 100: "mouse"}, {"pup", "mouse"})

    change(ben, 1, lambda photo: with_instance(photo, replace(at(photo, 0), category_id=2)))
    assert not merge(ann, ben)
    assert kinds(ann, 1)[0] == {0: "mouse", 100: "pup"}


def points(project, photo_id, x):
    found = at(project.photo(photo_id), x)
    names = project.category(found.category_id).skeleton.names
    return {name: row[0] for name, row in zip(names, found.points.tolist(), strict=True) if row[2]}


def set_points(project, photo_id, x, *xs):
    values = tuple(value for each in xs for value in ((each, 40, 2) if each else (0, 0, 0)))
    change(project, photo_id, lambda photo: with_instance(photo, replace(at(photo, x), keypoints=values)))


@pytest.mark.parametrize("into_ann", [True, False])
def test_a_new_keypoint_with_the_old_name_of_another_stays_apart(into_ann, ann, ben):
    edit_skeleton(ann, "mouse", [0, 1, 2, None], ("snout", "ear", "tail_base", "tail"))
    set_points(ann, 1, 0, 0, 0, 20, 30), set_points(ben, 2, 0, 0, 0, 25)
    first, second = (ann, ben) if into_ann else (ben, ann)
    assert not merge(first, second) + merge(second, first)
    for each in ann, ben:
        assert each.categories[0].skeleton.names == ("snout", "ear", "tail_base", "tail")
        assert (points(each, 1, 0), points(each, 2, 0)) == ({"tail_base": 20, "tail": 30}, {"tail_base": 25})

    set_points(ben, 1, 0, 0, 0, 30, 20)
    assert not merge(ann, ben)
    assert points(ann, 1, 0) == {"tail_base": 30, "tail": 20}

    edit_skeleton(ben, "mouse", [0, 1, 3], ("snout", "ear", "tail"))
    assert not merge(ann, ben)
    assert points(ann, 1, 0) == {"tail": 20}


def test_reused_names_are_numbered_if_both_sides_edited_the_categories(ann, ben):
    edit_skeleton(ann, "mouse", [0, 1, 2, None], ("snout", "ear", "tail", "paw"))
    rename_and_reuse_the_name(ben)
    pup = replace(ben.categories[0], skeleton=Skeleton(("snout", "ear", "tail_base", "tail")))
    sources = {1: [0, 1, 2, None], 2: [0, 1, 2]}
    ben.apply(recategorise(ben.photos(), ben.categories, (pup, ben.categories[1]), sources))
    change(ben, 3, lambda photo: with_instance(photo, replace(mouse(ben.new_id(), 0), category_id=2)))
    for x in 30, 35:
        set_points(ben, 1, 0, 0, 0, 20, x)
        assert not merge(ann, ben)
        assert [each.name for each in ann.categories] == ["mouse", "mouse 2"]
        assert (points(ann, 1, 0), kinds(ann, 3)[0]) == ({"tail": 20, "tail 2": x}, {0: "mouse 2"})
