"""What a release has saved must open, whole, in every later one. Never regenerate the files that are read here."""

import shutil
from contextlib import closing
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest
from msgspec.structs import replace

import killing
from killing import run_until, some_moments
from label_sets import write_text
from poselets.checks.findings import Finding, FindingKind
from poselets.formats.export import convert
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Category, Instance, Origin, Photo, Polygons, Rle, Skeleton
from poselets.media.fingerprints import fingerprint, sampled_fingerprint
from poselets.project import backups, database
from poselets.project.database import Database, ReadOnlyProject
from poselets.project.folder import apply_folder_changes, scan_folder, upgrade_fingerprints
from poselets.project.store import Project

NAMES = ("left_shoulder", "right_shoulder", "left_hip", "right_hip")
SKELETON = Skeleton(NAMES, ((0, 2),), ((0, 1), (2, 3)), (0, 1, 2, 3), tuple("abcd"), ((0.25, 0.5),) * 4)
CATEGORIES = Category(3, "猫", SKELETON, '{"colour":"red"}'), Category(5, "ball")
POSE = Instance(
    7,
    3,
    Box(1.5, 2, 30, 40),
    (5, 6.25, 2, 7, 8, 1, 0, 0, 0, 9, 10, 2),
    Polygons(((1, 2, 30, 2, 30, 40),)),
    area=99.5,
    difficult=True,
    origin=Origin.DRAWN,
    auto_box=True,
    note="blurred",
    extra='{"track":4}',
)
PLAIN = Instance(
    8, 5, Box(0, 0, 4, 4), (), None, None, False, False, Origin.IMPORTED, "", None, False, None, ""
)
PHOTOS = [
    Photo(
        2,
        "day 1/é.png",
        60,
        50,
        (POSE, PLAIN, Instance(900100217285, 5, Box(0, 0, 60, 50), mask=Rle(50, 60, "0hm2"), crowd=True)),
        frozenset({3}),
        proposals=(Instance(9, 5, Box(9, 9, 5, 5), origin=Origin.MODEL, model="balls", score=0.75),),
        held_out=True,
        note="dark",
        extra='{"license":3}',
        rejected=(Instance(10, 5, Box(20, 9, 5, 5), origin=Origin.MODEL, model="balls", score=0.5),),
        dismissed=("displaced 7 right_hip", "pose as 8651134537d8", "unlabelled 40 10 50 30"),
    ),
    Photo(4, "excluded.png", excluded=True),
    Photo(6, "untouched.png"),
]
CASE = Path(__file__).parents[2] / "cases/project-format-1"  # by the first release, with every field in use


@pytest.fixture
def file(tmp_path):
    (tmp_path / "photos/day 1").mkdir(parents=True)
    shutil.copy(CASE / "labelled.png", tmp_path / "photos" / PHOTOS[0].name)
    return Path(shutil.copy(CASE / "labels.poselets", tmp_path))


@pytest.fixture
def project(file):
    with closing(Project.open(file)) as opened:
        yield opened


def version_of(file):
    with closing(Database(file)) as db:
        return db.version


def test_a_project_of_version_1_opens_whole_and_takes_edits(project, tmp_path):
    assert (project.categories, project.photos()) == (CATEGORIES, PHOTOS)
    assert (project.root, project.extra, project.follows_folder) == (tmp_path / "photos", '{"year":1}', True)
    assert (project.setting("view"), project.status(2).objects, project.new_id()) == ({"zoom": 2}, 3, 11)
    project.apply(edit := project.edit("clear", [Photo(2, PHOTOS[0].name, 60, 50)]))
    project.apply(edit.inverse())
    assert project.photos() == PHOTOS


def test_its_fingerprints_still_know_their_files(project):
    assert project.stored_fingerprint(2) == sampled_fingerprint(project.file(2))
    project.file(2).rename(project.root / "renamed.png")
    apply_folder_changes(project, scan_folder(project))
    assert project.names[2] == "renamed.png"
    upgrade_fingerprints(project)
    assert project.stored_fingerprint(2) == fingerprint(project.file(2))


def test_the_backup_from_before_migration_is_kept_for_good(project):
    for day in range(1, 25):
        project.apply(project.mark("flag", [6], partial(replace, note=str(day))))
        backups.back_up(project.path, datetime(2100, 1, day, tzinfo=UTC))
    original = backups.list_backups(project.path)[-1]
    assert (version_of(project.path), version_of(original.path)) == (2, 1)
    project.apply(backups.restore_edit(project, original))
    assert (project.photos(), version_of(original.path)) == (PHOTOS, 1)


def test_commands_that_read_leave_it_as_it_is(file, tmp_path):
    before = file.read_bytes(), sorted(tmp_path.iterdir())
    assert read_dataset(file).photos[0].instances == PHOTOS[0].instances
    convert(file, tmp_path / "photos/copy.poselets", "project")
    assert (file.read_bytes(), sorted(tmp_path.iterdir())) == before
    assert version_of(tmp_path / "photos/copy.poselets") == 2


@pytest.mark.parametrize("obstacle", ["read-only", "no place for a backup"])
def test_one_that_cannot_be_migrated_opens_and_can_be_kept_elsewhere(file, tmp_path, monkeypatch, obstacle):
    if obstacle == "read-only":  # permissions do not stop an administrator, who may be running this
        modes = {file: "ro"}
        monkeypatch.setattr(database, "address_of", lambda p: f"{p.as_uri()}?mode={modes.get(p, 'rw')}")
    else:
        database.backup_folder(file).touch()
    with closing(Project.open(file)) as project:
        assert project.photos() == PHOTOS
        edit = project.mark("flag", [6], partial(replace, note="x"))
        with pytest.raises(ReadOnlyProject):
            project.apply(edit)
        project.move_to(tmp_path / "mine.poselets")
        project.apply(edit)
    assert (file.read_bytes(), backups.list_backups(file)) == ((CASE / "labels.poselets").read_bytes(), [])


def test_a_migration_that_is_killed_at_any_moment_loses_nothing(file):
    original, versions = file.read_bytes(), set()
    for moment in some_moments(run_until(None, killing.migrate, file), 20):
        file.write_bytes(original)
        shutil.rmtree(database.backup_folder(file))
        run_until(moment, killing.migrate, file)
        versions.add(version := version_of(file))
        assert version == 2 or file.read_bytes() == original
        with closing(Project.open(file)) as project:
            assert (project.db.version, project.categories, project.photos()) == (2, CATEGORIES, PHOTOS)
        for backup in (found := backups.list_backups(file)):
            with closing(Project.open(backup.path, in_memory=True)) as old:
                assert (version_of(backup.path), old.photos()) == (1, PHOTOS)
        assert found
    assert versions == {1, 2}


@pytest.mark.parametrize(
    ("kind", "instance", "keypoints"),
    [
        (FindingKind.DISPLACED, Instance(7, 3, Box(0, 0, 1, 1)), (3,)),
        (FindingKind.BODY_SWAPPED, POSE, ()),
        (FindingKind.UNLABELLED, Instance(0, 3, Box(41, 10, 10, 20)), ()),
    ],
)
def test_its_dismissed_findings_stay_dismissed(project, kind, instance, keypoints):
    photo = project.photo(2)
    assert Finding(kind, 1, "", photo, CATEGORIES[0], instance, keypoints).is_dismissed(photo)


def test_a_manifest_of_version_1_is_read(tmp_path):
    manifest = """{"version": 1, "format": "dlc", "photo_folder": "frames",
        "categories": [{"id": 3, "name": "fly", "skeleton": {"names": ["a", "b"], "mirror_pairs": [[1, 0]]}}],
        "photos": {"p.png": {"id": 9, "name": "p.png", "size": [60, 50], "complete": [], "held_out": true}}}"""
    write_text(tmp_path / ".t.csv.poselet-studio", manifest)
    table = "scorer,s,s,s,s\nbodyparts,a,a,b,b\ncoords,x,y,x,y\np.png,1,2,3,4\n"
    dataset = read_dataset(write_text(tmp_path / "t.csv", table))
    (photo,) = dataset.photos
    assert dataset.categories == (Category(3, "fly", Skeleton(("a", "b"), mirror_pairs=((1, 0),))),)
    assert (dataset.root, photo.id, photo.width) == (tmp_path / "frames", 9, 60)
    assert photo.held_out and not photo.complete
