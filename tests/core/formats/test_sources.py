"""A project and the data set that it was made from, when either changes."""

import json
import os
import shutil
from contextlib import closing

import pytest
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets.formats.export import write_dataset
from poselets.formats.importing import importing, plan_import
from poselets.formats.reading import open_project, project_file, read_dataset, unlisted_photos
from poselets.formats.registry import FORMATS
from poselets.formats.source.update import find_update, store_record
from poselets.labels import Box, Category, Dataset, Instance, Photo, Skeleton
from poselets.labels.categories import recategorise
from poselets.project.history import History
from poselets.project.merging import Choice
from studio_driver import write_photo

MOUSE = Category(1, "mouse", Skeleton.from_names(["nose", "tail"]))
KEYS = [key for key in FORMATS if key != "project"]
START = {"a": [50, 200], "b": [100], "c": [120]}


def write_source(folder, key, labels):
    """Write or rewrite a folder's data set. An object at x has its box and its nose there."""
    photos, scratch = [], folder.with_name("scratch")
    for n, (name, xs) in enumerate(labels.items(), 1):
        write_photo(folder.with_name("photos") / f"{name}.png", ord(name))
        objects = (
            Instance(10 * n + i, 1, Box(x, 40, 80, 80), (x, 50, 2, x + 60, 110, 2)) for i, x in enumerate(xs)
        )
        photos.append(Photo(n, f"{name}.png", 400, 300, tuple(objects), frozenset({1})))
    dataset = Dataset(folder.with_name("photos"), (MOUSE,), tuple(photos))
    if key == "coco":
        return write_dataset(dataset, folder / "set.json", key, force=True)
    shutil.rmtree(scratch, ignore_errors=True)
    write_dataset(dataset, scratch, key, copy_photos=True)
    for file in [each for each in folder.rglob("*") if each.is_file() and "poselets" not in str(each.name)]:
        file.unlink()
    return shutil.copytree(scratch, folder, dirs_exist_ok=True)


def positions(photos):
    def x_of(each):
        return round(each.keypoints[0] if each.keypoints else each.box.x)

    return {photo.name[-5]: sorted(map(x_of, photo.instances)) for photo in photos}


def edited(folder, recorded=True):
    """Open the folder and move the first object of photo a to 70."""
    with closing(open_project(folder)) as project:
        photo = project.photos()[0]
        first = photo.instances[0]
        points = first.keypoints and (70.0, *first.keypoints[1:])
        moved = replace(first, box=first.box._replace(x=70), keypoints=points)
        project.apply(project.edit("move", [replace(photo, instances=(moved, *photo.instances[1:]))]))
        if not recorded:
            store_record(project, "")
        return project.path


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set").mkdir()
    return tmp_path / "set"


@pytest.mark.parametrize("key", KEYS)
def test_a_folder_gives_both_the_sources_changes_and_the_projects_edits(folder, key):
    write_source(folder, key, START)
    file = edited(folder)
    assert read_dataset(folder).remarks == ()
    write_source(folder, key, {"a": [50, 210], "b": [105], "d": [30]})
    before, expected = file.read_bytes(), {"a": [70, 210], "b": [105], "d": [30]}

    merged, alone = read_dataset(folder), read_dataset(file)
    assert positions(merged.photos) == expected and "has changed" in merged.remarks[0]
    assert positions(alone.photos) == START | {"a": [70, 200]} and "has changed" in alone.remarks[0]
    assert file.read_bytes() == before

    with closing(open_project(folder)) as project:
        history = History(project)
        history.do(importing(project, folder))
        assert positions(project.photos()) == expected and find_update(project) is None
        history.undo()
        assert not find_update(project).is_empty
        history.redo()
    write_source(folder, key, {"a": [50, 220], "b": [105], "d": [35]})
    assert positions(read_dataset(folder).photos) == {"a": [70, 220], "b": [105], "d": [35]}


@pytest.mark.parametrize("key", ["dlc", "yolo", "labelme"])
@pytest.mark.parametrize(("choice", "x"), [(Choice.MINE, 70), (Choice.THEIRS, 55)])
def test_an_object_that_both_changed_stops_a_command_until_it_is_settled(folder, key, choice, x):
    write_source(folder, key, START)
    edited(folder)
    write_source(folder, key, START | {"a": [55, 200]})
    with pytest.raises(PoseletsError, match=r"disagree on .*a\.png"):
        read_dataset(folder)
    with closing(open_project(folder)) as project:
        project.apply(importing(project, folder, choice))
    dataset = read_dataset(folder)
    assert (positions(dataset.photos), dataset.remarks) == (START | {"a": [x, 200]}, ())


@pytest.mark.parametrize("key", KEYS)
def test_a_project_without_a_record_notices_changes_by_their_content(folder, key):
    write_source(folder, key, START)
    file = edited(folder, recorded=False)
    assert read_dataset(folder).remarks == ()
    write_source(folder, key, START | {"b": [105], "d": [30]})
    os.utime(file, (4e9, 4e9))  # as after a later edit
    with pytest.raises(PoseletsError, match="has changed"):
        read_dataset(folder)
    with closing(open_project(folder)) as project:
        assert len(plan_import(project, folder).disagreements) == 1
        project.apply(importing(project, folder))
    assert positions(read_dataset(folder).photos) == {"a": [70, 200], "b": [105], "c": [120], "d": [30]}


def test_a_project_without_a_record_notices_a_newer_source_after_it_is_opened(folder):
    write_source(folder, "labelme", START)
    os.utime(edited(folder, recorded=False), (1e9, 1e9))
    write_source(folder, "labelme", START | {"a": [55, 200]})
    with closing(open_project(folder)) as project:
        project.set_setting("zoom", 1)
    dataset = read_dataset(folder)
    assert positions(dataset.photos)["a"] == [70, 200] and "may have changed" in dataset.remarks[0]


def test_a_copied_folder_has_not_changed_and_follows_its_own_source(folder, tmp_path):
    write_source(folder, "labelme", START)
    edited(folder)
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copy)
    write_source(folder, "labelme", START | {"b": [105]})
    dataset = read_dataset(copy)
    assert (positions(dataset.photos), dataset.remarks) == (START | {"a": [70, 200]}, ())


def test_an_edited_photo_stays_when_the_source_drops_it(folder):
    write_source(folder, "coco", START)
    edited(folder)
    write_source(folder, "coco", {"b": [100]})
    dataset = read_dataset(folder)
    assert positions(dataset.photos) == {"a": [70, 200], "b": [100]} and "keeps: 1" in dataset.remarks[1]


def test_changes_follow_a_category_and_a_keypoint_that_were_renamed(folder):
    write_source(folder, "dlc", START)
    with closing(open_project(folder)) as project:
        renamed = (Category(1, "rat", Skeleton.from_names(["snout", "tail"])),)
        project.apply(recategorise(project.photos(), project.categories, renamed, {1: [0, 1]}))
    write_source(folder, "dlc", START | {"b": [105]})
    dataset = read_dataset(folder)
    assert [(each.name, each.skeleton.names) for each in dataset.categories] == [("rat", ("snout", "tail"))]
    assert positions(dataset.photos) == START | {"b": [105]}


def test_a_source_that_cannot_be_read_any_more_is_named(folder):
    write_source(folder, "coco", START)
    file = edited(folder)
    (folder / "set.json").write_text('{"images": [')
    with pytest.raises(PoseletsError, match=r"set\.json"):
        read_dataset(folder)
    assert "cannot be read" in read_dataset(file).remarks[0]


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize(("own", "other"), [("set.json", "set.xml"), ("set.xml", "set.json")])
def test_data_sets_with_one_stem_have_a_project_each(folder, recorded, own, other):
    write_source(folder, "coco", START)
    write_dataset(read_dataset(folder / "set.json"), folder / "set.xml", "cvat")
    assert edited(folder / own, recorded) == folder / "set.poselets" == project_file(folder / own)
    assert "lacks any edits" in read_dataset(folder / own).remarks[0]
    assert not any("edits" in each for each in read_dataset(folder / other).remarks)
    with closing(open_project(folder / other)) as project:
        assert positions(project.photos()) == START
    assert edited(folder / other) == folder / f"{other}.poselets" == project_file(folder / other)


def test_photos_beside_a_data_set_that_it_does_not_list(photo_folder):
    document = {"images": [{"id": 1, "file_name": "a.png"}], "annotations": [], "categories": []}
    (photo_folder / "set.json").write_text(json.dumps(document))
    dataset = read_dataset(photo_folder)
    assert unlisted_photos(photo_folder, dataset) == ["b.png", "sub/c.png"]
    assert unlisted_photos(photo_folder / "set.json", dataset) == []


def test_attributes_and_photo_flags_follow_the_source(folder):
    write_source(folder, "labelme", START)
    edited(folder)
    document = json.loads((folder / "b.json").read_text())
    document["flags"], document["shapes"][0]["attributes"] = {"dark": True}, {"sex": "f"}
    (folder / "b.json").write_text(json.dumps(document))
    photo = read_dataset(folder).photos[1]
    assert json.loads(photo.extra) == {"flags": {"dark": True}}
    assert json.loads(photo.instances[0].extra) == {"attributes": {"sex": "f"}}
