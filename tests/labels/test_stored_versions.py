"""What a release has saved must open, whole, in every later one. Never regenerate the files that are read here."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from label_sets import write_text
from poselets.checks.findings import Finding, Kind
from poselets.formats import read_dataset
from poselets.labels import Box, Category, Instance, Origin, Photo, Polygons, Rle, Skeleton
from poselets.labels.folder import survey
from poselets.labels.project import Project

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
CONTENT = bytes(range(251)) * 400  # stands for the first photo


@pytest.fixture
def project(tmp_path):
    with closing(sqlite3.connect(file := tmp_path / "labels.poselets")) as sql:
        sql.executescript(Path(__file__).with_name("version_1.sql").read_text("utf-8"))
    with closing(Project.open(file)) as opened:
        yield opened


def test_a_project_of_version_1_opens_whole_and_takes_edits(project, tmp_path):
    assert (project.categories, project.photos()) == (CATEGORIES, PHOTOS)
    assert (project.root, project.extra, project.follows_folder) == (tmp_path / "photos", '{"year":1}', True)
    assert (project.setting("view"), project.status(2).objects, project.new_id()) == ({"zoom": 2}, 3, 11)
    project.apply(edit := project.edit("clear", [Photo(2, PHOTOS[0].name, 60, 50)]))
    project.apply(edit.inverse())
    assert project.photos() == PHOTOS


def test_its_fingerprints_still_know_their_files(project):
    project.root.mkdir()
    (project.root / "renamed.png").write_bytes(CONTENT)
    assert survey(project).moved == {2: "renamed.png"}


@pytest.mark.parametrize(
    ("kind", "instance", "keypoints"),
    [
        (Kind.DISPLACED, Instance(7, 3, Box(0, 0, 1, 1)), (3,)),
        (Kind.BODY_SWAPPED, POSE, ()),
        (Kind.UNLABELLED, Instance(0, 3, Box(41, 10, 10, 20)), ()),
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
