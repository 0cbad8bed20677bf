"""Importing data sets and other people's projects."""

import json
import shutil
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets.formats.export import write_dataset, write_export
from poselets.formats.export_plan import ExportOptions as ExportOptions, photo_sizes, plan_export
from poselets.formats.importing import importing, plan_import
from poselets.formats.reading import open_project, read_dataset
from poselets.formats.registry import FORMATS
from poselets.labels import Box, Category, Dataset, Instance, Photo, Polygons, Skeleton
from poselets.labels.edits import reject
from poselets.project.backups import back_up, list_backups, restore_edit
from poselets.project.folder import apply_folder_changes, scan_folder
from poselets.project.history import History
from poselets.project.merging import Choice, Merge, MergeOptions
from poselets.project.photo_matching import IncomingLabels, match_photos
from poselets.project.store import Project
from studio_driver import write_photo

MOUSE = Category(1, "mouse", Skeleton.from_names(["nose", "left_ear", "right_ear"], [(0, 1), (0, 2)]))
DONE = frozenset({1})


def mouse(number, x, nose=5.25):
    return Instance(
        number, 1, Box(x, 20.5, 40.25, 30), (x + nose, 25.0, 2.0, x + 20.0, 30.0, 1.0, 0.0, 0.0, 0.0)
    )


def project_of(folder, labels, category=MOUSE, complete=DONE):
    """A project on disk with these objects, by photo name. A photo with none is untouched."""
    photos = (
        Photo(number, name, 400, 300, tuple(objects), complete if objects else frozenset())
        for number, (name, objects) in enumerate(labels.items(), 1)
    )
    project = Project.new(Dataset(folder, (category,), tuple(photos)), folder / "labels.poselets")
    apply_folder_changes(project, scan_folder(project))
    project.save()
    return project


def merging(project, source, **options):
    if not isinstance(source, Dataset):
        return plan_import(project, source, **options)
    incoming = IncomingLabels("set", source)
    return Merge(project, incoming, match_photos(project, incoming), options=MergeOptions(**options))


def noses(project):
    return {photo.name: [each.keypoints[0] for each in photo.instances] for photo in project.photos()}


def state(project):
    with closing(Project.open(project.path)) as stored:
        return stored.categories, stored.photos(), stored.extra


@pytest.fixture
def mine(photo_folder):
    objects = [replace(mouse(1, 10), mask=Polygons(((12.0, 22.0, 45.5, 22.0, 30.0, 48.0),))), mouse(2, 100)]
    with closing(
        project_of(photo_folder, {"a.png": objects, "b.png": [mouse(3, 200)], "sub/c.png": []})
    ) as made:
        yield made


@pytest.mark.parametrize("copies", [False, True])
@pytest.mark.parametrize("key", FORMATS)
def test_every_format_imports_once_and_adds_nothing_to_its_source(mine, photo_folder, tmp_path, key, copies):
    dataset = mine.dataset()
    write_export(
        plan_export(
            dataset, key, ExportOptions(copy_photos=copies and key != "project"), photo_sizes(dataset)
        ),
        tmp_path / "out",
    )
    again = merging(mine, tmp_path / "out")
    assert (again.new, again.disagreements) == ([], [])
    assert all(before.instances == after.instances for before, after in again.updates)

    shutil.copytree(photo_folder, tmp_path / "fresh", ignore=shutil.ignore_patterns("*.poselets"))
    with closing(open_project(tmp_path / "fresh")) as fresh:
        history, start = History(fresh), (fresh.categories, fresh.photos(), fresh.extra)
        history.do(importing(fresh, tmp_path / "out"))
        assert {each.name: len(each.instances) for each in fresh.photos()} == {
            "a.png": 2,
            "b.png": 1,
            "sub/c.png": 0,
        }
        assert not any(importing(fresh, tmp_path / "out", choice) for choice in Choice)
        history.undo()
        assert state(fresh) == start


def test_a_labmates_photos_are_known_by_content_even_when_only_the_project_is_sent(mine, tmp_path):
    for name, seed in (("b.png", 0), ("renamed.png", 1), ("c.png", 2), ("a.png", 9)):
        write_photo(tmp_path / "theirs" / name, seed)
    labels = {
        "b.png": mine.photo(1).instances,
        "renamed.png": [mouse(3, 200, nose=9), mouse(4, 300)],
        "c.png": [mouse(5, 50)],
        "a.png": [mouse(6, 70)],
    }
    project_of(tmp_path / "theirs", labels).close()
    sent = shutil.move(tmp_path / "theirs/labels.poselets", mine.root / "ann.poselets")
    merge = merging(mine, sent)
    assert (merge.unchanged, merge.missing, [each.mine.name for each in merge.disagreements]) == (
        1,
        1,
        ["b.png"],
    )

    history, before = History(mine), state(mine)
    for choice, expected in (
        (Choice.MINE, [205.25]),
        (Choice.THEIRS, [209, 305.25]),
        (Choice.BOTH, [205.25, 305.25]),
    ):
        history.do(merge.edit({2: choice}))
        assert noses(mine) == {
            "a.png": [15.25, 105.25],
            "ann/a.png": [75.25],
            "b.png": expected,
            "sub/c.png": [55.25],
        }
        assert not importing(mine, sent, choice)
        history.undo()
        assert state(mine) == before

    history.redo()
    shutil.copy(tmp_path / "theirs/a.png", mine.root / "late.png")
    apply_folder_changes(mine, scan_folder(mine))
    assert noses(mine)["late.png"] == [75.25]


def test_saying_that_a_photo_is_empty_disagrees_with_labelling_it(mine, photo_folder):
    empty = Dataset(photo_folder, (MOUSE,), (Photo(1, "a.png", complete=DONE),))
    assert len(merging(mine, empty).disagreements) == 1
    assert not merging(mine, empty, complete=False).edit()


def test_labels_without_photos_go_by_name_unless_that_is_ambiguous(tmp_path):
    names = ["day1/f.png", "day2/f.png", "day2/g.png", "h.png"]
    project = project_of(tmp_path, {name: [] for name in names})
    wanted = ["f.png", "g.png", "data/day1/f.png", "day3/f.png", "images/h.png"]
    photos = tuple(Photo(n, name, instances=(mouse(n, n),)) for n, name in enumerate(wanted, 1))
    project.apply(merging(project, Dataset(tmp_path / "nowhere", (MOUSE,), photos)).edit())
    found = {name: [int(x - 5) for x in xs] for name, xs in noses(project).items()}
    assert found == {
        "day1/f.png": [3],
        "day2/f.png": [],
        "day2/g.png": [2],
        "h.png": [5],
        "f.png": [1],
        "day3/f.png": [4],
    }


def test_yolo_labels_without_photos_take_the_projects_and_finish_no_others(tmp_path):
    for seed, name in enumerate("ab"):
        write_photo(tmp_path / f"photos/train/{name}.png", seed)
    (tmp_path / "set/labels/train").mkdir(parents=True)
    (tmp_path / "set/data.yaml").write_text("train: images/train\nnames: [ball]\n")
    (tmp_path / "set/labels/train/a.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    project = open_project(tmp_path / "photos")
    project.apply(importing(project, tmp_path / "set"))
    assert project.photo(1).instances[0].box == pytest.approx((180, 135, 40, 30))
    assert project.progress() == (1, 2)


def test_keypoints_go_by_name_and_those_that_the_project_lacks_are_added(mine, photo_folder):
    theirs = Category(7, "Mouse", Skeleton.from_names(["L_Paw", "leftear", "R_Paw", "Nose"], [(0, 3)]))
    instance = Instance(1, 7, Box(0, 0, 9, 9), (1, 1, 2, 2, 2, 2, 3, 3, 1, 4, 4, 2))
    history, before = History(mine), state(mine)
    history.do(
        merging(
            mine, Dataset(photo_folder, (theirs,), (Photo(1, "sub/c.png", instances=(instance,)),))
        ).edit()
    )
    (skeleton,) = (each.skeleton for each in mine.categories)
    assert skeleton.names == ("nose", "left_ear", "right_ear", "L_Paw", "R_Paw")
    assert (skeleton.mirror_pairs, skeleton.edges[2:]) == (((1, 2), (3, 4)), ((3, 0),))
    assert mine.photo(3).instances[0].points[:, 0].tolist() == [4, 2, 0, 1, 3]
    assert mine.photo(2).instances[0].keypoints == mouse(3, 200).keypoints + (0,) * 6
    history.undo()
    assert state(mine) == before


def test_labels_made_at_another_size_never_mix_with_ours(mine, photo_folder):
    ball = Category(2, "ball")
    theirs = Photo(1, "b.png", 800, 600, (Instance(9, 2, Box(500, 500, 9, 9)),))
    merge = merging(mine, Dataset(photo_folder, (ball,), (theirs,)))
    (pair,) = merge.disagreements
    assert merge.outcome(pair, Choice.BOTH) == pair.mine
    taken = merge.outcome(pair, Choice.THEIRS)
    assert (taken.width, taken.instances) == (800, theirs.instances)


def test_a_failed_or_cancelled_import_changes_nothing(mine, photo_folder, tmp_path, monkeypatch):
    monkeypatch.setattr("poselets.project.rows._SLICE", 1)
    photos = tuple(Photo(n, f"{n}.png", instances=(mouse(n, n),)) for n in range(1, 4))

    def cancel(done, total):
        if done == 2:
            raise KeyboardInterrupt

    (tmp_path / "new").mkdir()
    for project in (mine, open_project(tmp_path / "new")):
        before = (
            project.categories,
            project.photos(),
            {f: f.read_bytes() for f in project.root.glob("*.poselets*")},
        )
        with pytest.raises(KeyboardInterrupt):
            project.apply(merging(project, Dataset(photo_folder, (MOUSE,), photos)).edit(), cancel)
        bad = (*photos, Photo(4, "4.png", instances=(mouse(4, float("nan")),)))
        with pytest.raises(PoseletsError, match=r"4\.png"):
            project.apply(merging(project, Dataset(photo_folder, (MOUSE,), bad)).edit())
        project.refresh()
        assert (
            project.categories,
            project.photos(),
            {f: f.read_bytes() for f in project.root.glob("*.poselets*")},
        ) == before


def test_ids_and_unknown_coco_fields_come_through_the_store(photo_folder, tmp_path):
    document = {
        "licenses": [{"id": 3, "name": "CC BY"}],
        "lab": {"rig": [1, None]},
        "categories": [{"id": 5, "name": "ball", "supercategory": "toy"}],
        "images": [{"id": 77, "file_name": "photos/a.png", "width": 400, "height": 300, "license": 3}],
        "annotations": [{"id": 901, "image_id": 77, "category_id": 5, "bbox": [1, 2, 3, 4], "track": "猫"}],
    }
    (tmp_path / "set.json").write_text(json.dumps(document))
    (tmp_path / "empty").mkdir()
    opened, imported = open_project(tmp_path / "set.json"), open_project(tmp_path / "empty")
    imported.apply(importing(imported, tmp_path / "set.json"))
    for project in (opened, imported):
        project.apply(project.mark("flag", [77], lambda photo: replace(photo, note="")))
        dataset = read_dataset(project.path)
        write_export(
            plan_export(dataset, "coco", ExportOptions(), photo_sizes(dataset)), tmp_path / "out.json", True
        )
        out = json.loads((tmp_path / "out.json").read_text("utf-8"))
        assert (out["licenses"], out["lab"], out["categories"]) == (
            document["licenses"],
            document["lab"],
            document["categories"],
        )
        assert out["annotations"][0].items() >= document["annotations"][0].items()
        assert (out["images"][0]["id"], out["images"][0]["license"]) == (77, 3)


def test_results_become_proposals_once_and_not_where_something_is_decided(mine, tmp_path):
    found = [(10, 0.9), (200, 0.8), (300, 0.7), (250, 0.1)]
    records = [
        {"image_id": 1, "category_id": 1, "bbox": [x, 20, 40, 30], "score": score} for x, score in found
    ]
    (tmp_path / "results.json").write_text(json.dumps(records))
    mine.apply(merging(mine, tmp_path / "results.json", lowest_score=0.5).edit())
    photo = mine.photo(1)
    assert ([each.box.x for each in photo.proposals], len(photo.instances)) == ([200, 300], 2)
    mine.apply(mine.edit("reject", [reject(photo, photo.proposals[0].id)]))
    assert not merging(mine, tmp_path / "results.json", lowest_score=0.5).edit()


SIDE = st.lists(
    st.lists(st.tuples(st.sampled_from([0, 60, 120]), st.sampled_from([5, 6])), max_size=3),
    min_size=3,
    max_size=3,
)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(SIDE, SIDE, st.sampled_from(Choice), st.booleans())
def test_any_merge_keeps_ids_apart_settles_at_once_and_undoes(
    photo_folder, tmp_path_factory, ours, theirs, choice, done
):
    def dataset(side):
        photos = (
            Photo(
                n,
                name,
                400,
                300,
                tuple(mouse(10 * n + i, *at) for i, at in enumerate(places)),
                DONE if done else frozenset(),
            )
            for n, (name, places) in enumerate(zip(("a.png", "b.png", "sub/c.png"), side, strict=True), 1)
        )
        return Dataset(photo_folder, (MOUSE,), tuple(photos))

    with closing(Project.new(dataset(ours), tmp_path_factory.mktemp("merge") / "p.poselets")) as project:
        before, choices = project.photos(), dict.fromkeys(project.names, choice)
        edit = merging(project, dataset(theirs)).edit(choices)
        project.apply(edit)
        ids = [each.id for photo in project.photos() for each in photo.instances]
        assert len(ids) == len(set(ids))
        if choice != Choice.THEIRS:
            assert all(
                set(a.instances) <= set(b.instances) for a, b in zip(before, project.photos(), strict=True)
            )
        assert not merging(project, dataset(theirs)).edit(choices)
        project.apply(edit.inverse())
        assert project.photos() == before


@pytest.mark.parametrize(
    ("ours", "theirs", "nose"),
    [("1.png", ("left/1.png", "right/1.png"), []), ("b/1.png", ("1.png", "b/1.png"), [25.25])],
)
def test_labels_without_photos_never_take_the_photo_of_a_namesake(tmp_path, ours, theirs, nose):
    write_photo(tmp_path / "mine" / ours, 0)
    photos = (
        Photo(number, name, 400, 300, (mouse(number, 10 * number),)) for number, name in enumerate(theirs, 1)
    )
    with closing(project_of(tmp_path / "mine", {ours: []})) as project:
        source = Dataset(tmp_path / "gone", (MOUSE,), tuple(photos))
        project.apply(merging(project, source).edit())
        assert noses(project)[ours] == nose and not merging(project, source).edit()


def test_rejected_proposals_keep_their_category_through_an_import(photo_folder):
    with closing(open_project(photo_folder)) as project:
        rejected = Instance(1, 1, Box(1, 1, 50, 50), (5.0, 5.0, 2.0) * 17)
        project.apply(project.edit("", [replace(project.photo(1), rejected=(rejected,))]))
        source = Dataset(photo_folder, (MOUSE,), (Photo(1, "a.png", 400, 300, (mouse(1, 10),)),))
        project.apply(merging(project, source).edit())
        assert [each.name for each in project.categories] == ["person", "mouse"]


RICH = replace(
    mouse(1, 10),
    mask=Polygons(((12.0, 22.0, 45.5, 22.0, 30.0, 48.0),)),
    difficult=True,
    individual="ann",
    note="blurred",
)
CROWD = Instance(4, 1, Box(300, 200, 50, 50), crowd=True)
CHANGES = {
    "point": ("keypoints", replace(RICH, keypoints=RICH.keypoints[:3] + (0.0,) * 6)),
    "pose": ("keypoints", replace(RICH, keypoints=(0.0,) * 9)),
    "mask": ("polygons", replace(RICH, mask=None)),
    "difficult": ("difficult", replace(RICH, difficult=False)),
    "individual": ("individuals", replace(RICH, individual="bob")),
    "flag": ("exact", replace(RICH, note=None)),
    "object": (None, None),
}


def exported(project, key, target, instances):
    dataset = project.dataset()
    first = replace(dataset.photos[0], instances=tuple(filter(None, instances)))
    write_dataset(replace(dataset, photos=(first, *dataset.photos[1:])), target, key)
    return target


@pytest.mark.parametrize(
    ("change", "complete"), [*((each, DONE) for each in CHANGES), ("object", frozenset())]
)
@pytest.mark.parametrize("key", FORMATS)
def test_a_deletion_is_seen_where_the_format_holds_the_thing(photo_folder, tmp_path, key, change, complete):
    needs, changed = CHANGES[change]
    holds, others = FORMATS[key].holds, (mouse(2, 100), CROWD)
    is_held = needs is None or getattr(holds, needs)
    with closing(project_of(photo_folder, {"a.png": [RICH, *others]}, complete=complete)) as project:
        source = exported(project, key, tmp_path / "out", (changed, *others))
        assert len(merging(project, source).disagreements) == (is_held)
        project.apply(importing(project, source, Choice.THEIRS))
        if change == "pose" and not holds.boxes:
            changed = None
        expected = changed if is_held else RICH
        assert project.photo(1).instances == tuple(filter(None, (expected, *others)))
        assert not merging(project, source).disagreements


def test_points_and_flags_deleted_in_labelme_are_seen(photo_folder, tmp_path):
    flagged = replace(mouse(1, 10), extra='{"flags":{"sick":true}}')
    with closing(project_of(photo_folder, {"a.png": [flagged]})) as project:
        file = exported(project, "labelme", tmp_path / "out", [flagged]) / "a.json"
        assert merging(project, file).is_empty
        document = json.loads(file.read_text())
        file.write_text(json.dumps(document | {"shapes": [document["shapes"][0] | {"flags": {}}]}))
        (tmp_path / "out/.poselet-studio").unlink()
        merge = merging(project, tmp_path / "out")
        ((mine, theirs, *_),) = merge.disagreements
        (found,) = merge.comparer(mine, theirs).differences(mine.instances, theirs.instances)
        assert (found.fields, found.keypoints) == (("keypoints", "extra"), (0, 1))


@pytest.mark.parametrize("key", FORMATS)
@pytest.mark.parametrize(
    ("field", "before", "after"),
    [
        ("attributes", {"sex": "f", "age": 2, "occluded": False}, {"age": 2}),
        ("attributes", {"sex": "f"}, {"sex": "m"}),
        ("description", "limps", ""),
        ("pose", "Left", "Unspecified"),
    ],
)
def test_a_changed_field_is_seen_where_the_format_holds_it(photo_folder, tmp_path, key, field, before, after):
    ours, theirs = (replace(mouse(1, 10), extra=json.dumps({field: each})) for each in (before, after))
    with closing(project_of(photo_folder, {"a.png": [ours]})) as project:
        assert not merging(project, exported(project, key, tmp_path / "same", [ours])).disagreements
        source = exported(project, key, tmp_path / "out", [theirs])
        is_held = field in FORMATS[key].holds.fields
        assert len(merging(project, source).disagreements) == is_held
        project.apply(importing(project, source, Choice.THEIRS))
        assert (project.photo(1).instances[0].extra != ours.extra) == is_held
        assert not merging(project, source).disagreements


def test_objects_pair_up_by_individual_and_names_fill_in(photo_folder):
    def dataset(*objects):
        return Dataset(photo_folder, (MOUSE,), (Photo(1, "a.png", 400, 300, objects, DONE),))

    ann, bob = replace(mouse(1, 10), individual="ann"), replace(mouse(2, 100), individual="bob")
    with closing(project_of(photo_folder, {"a.png": [replace(ann, note="thin"), mouse(2, 100)]})) as project:
        project.apply(merging(project, dataset(ann, bob)).edit())
        assert [each.individual for each in project.photo(1).instances] == ["ann", "bob"]
        swapped = merging(project, dataset(replace(ann, individual="bob"), replace(bob, individual="ann")))
        assert not swapped.edit({1: Choice.BOTH})
        project.apply(swapped.edit({1: Choice.THEIRS}))
        found = [(each.id, each.individual, each.note, each.box.x) for each in project.photo(1).instances]
        assert found == [(1, "ann", "thin", 100), (2, "bob", None, 10)]


def test_keypoints_that_cannot_be_matched_are_named_and_never_taken_for_deleted(mine, photo_folder):
    theirs = Category(1, "mouse", Skeleton.from_names(["Nose", "earR", "tail"]))
    instance = replace(mouse(3, 200), keypoints=(205.25, 25, 2, 0, 0, 0, 0, 0, 0))
    merge = merging(mine, Dataset(photo_folder, (theirs,), (Photo(1, "b.png", instances=(instance,)),)))
    assert [each.rpartition(": ")[2] for each in merge.remarks] == ["tail", "left_ear"]
    assert not merge.disagreements


def new_photos(folder, *ids, prefix="new"):
    photos = (Photo(each, f"{prefix}{each}.png", 400, 300, (mouse(1, 10),)) for each in ids)
    return Dataset(folder, (MOUSE,), tuple(photos))


@pytest.mark.parametrize("from_release", [False, True])
def test_a_backup_never_labels_a_photo_that_came_with_the_id_of_an_undone_one(mine, from_release):
    history = History(mine)
    history.do(merging(mine, new_photos(mine.root, 7, prefix="A")).edit())
    back_up(mine.path)
    history.undo()
    if from_release:
        mine.db.query("DELETE FROM meta WHERE key = 'last_removed_id'")
    history.do(merging(mine, new_photos(mine.root, 7, prefix="B")).edit())
    mine.apply(restore_edit(mine, list_backups(mine.path)[0]))
    assert (noses(mine)["A7.png"], noses(mine)["B7.png"]) == ([15.25], [])


@pytest.mark.parametrize("folder", ["empty", "photos"])
def test_imported_photos_keep_the_ids_that_the_project_never_used(photo_folder, tmp_path, folder):
    (tmp_path / "empty").mkdir()
    with closing(open_project(tmp_path / folder)) as project:
        for ids in (0, 90), (50,):
            project.apply(merging(project, new_photos(project.root, *ids)).edit())
        assert [project.find(f"new{each}.png") for each in (0, 50, 90)] == [0, 50, 90]


def test_an_imported_photo_never_takes_the_id_of_a_shown_frame(tmp_path):
    dataset = Dataset(tmp_path, (MOUSE,), videos=("clip.mp4",))
    with closing(Project.new(dataset, tmp_path / "labels.poselets")) as project:
        shown = project.frame_id("clip.mp4", 6)
        project.apply(merging(project, new_photos(tmp_path, shown)).edit())
        assert project.name(shown) == "clip.mp4#6"


@pytest.mark.parametrize("complete", [{1}, {1, 2}])
@pytest.mark.parametrize("skeleton", [Skeleton(), MOUSE.skeleton])
def test_a_changed_category_keeps_what_the_format_cannot_hold(photo_folder, tmp_path, skeleton, complete):
    categories = Category(1, "cat", skeleton), Category(2, "dog", skeleton)
    cat = RICH if skeleton.names else replace(RICH, keypoints=())
    photo = Photo(1, "a.png", 400, 300, (cat,), frozenset(complete))
    dataset = Dataset(photo_folder, categories, (photo,))
    with closing(Project.new(dataset, photo_folder / "labels.poselets")) as project:
        source = exported(project, "yolo", tmp_path / "out", [replace(cat, category_id=2)])
        project.apply(importing(project, source, Choice.THEIRS))
        (dog,) = project.photo(1).instances
        assert dog.keypoints == pytest.approx(cat.keypoints, abs=0.01)
        assert replace(dog, keypoints=cat.keypoints) == replace(cat, category_id=2)
        assert not merging(project, source).disagreements


@pytest.mark.parametrize("known", [1, 2, 3])
def test_added_keypoints_complete_mirror_pairs_and_the_torso(photo_folder, known):
    whole = Skeleton.from_names(["left_shoulder", "right_shoulder", "left_hip", "right_hip"])
    part = Category(1, "mouse", Skeleton.from_names(whole.names[:known]))
    with closing(project_of(photo_folder, {"a.png": []}, part)) as project:
        assert (
            merging(project, Dataset(photo_folder, (replace(part, skeleton=whole),))).categories[0].skeleton
            == whole
        )


def test_an_added_keypoint_takes_no_twin_from_another(mine):
    theirs = Category(1, "mouse", Skeleton(("left_ear", "other_ear"), mirror_pairs=((0, 1),)))
    assert merging(mine, Dataset(mine.root, (theirs,))).categories[0].skeleton.mirror_pairs == ((1, 2),)
