import json
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from pycocotools.coco import COCO

from poselets.cli import main
from poselets.errors import PoseletsError
from poselets.formats import is_dataset, open_project, read_dataset
from poselets.formats.export import convert, export_coco
from poselets.labels import Box, Category, Dataset, Instance, Photo, Polygons, Skeleton
from poselets.labels.backups import list_backups
from poselets.labels.edits import with_instance
from poselets.labels.masks import decode_mask, encode_mask
from studio_driver import write_photo

NAMES = ["鼻", "left_ear", "right_ear"]


def document(category=None, **annotation):
    record = {
        "id": 5,
        "image_id": 7,
        "category_id": 3,
        "bbox": [1, 2, 30, 40],
        "keypoints": [5, 6, 2, 15, 26, 1, 0, 0, 0],
    }
    return {
        "images": [{"id": 7, "file_name": "sub\\a.png", "width": 400, "height": 300}],
        "categories": [{"id": 3, "name": "猫", "keypoints": NAMES, "skeleton": [[1, 2]]} | (category or {})],
        "annotations": [record | annotation],
    }


@pytest.fixture
def save(tmp_path):
    def write(content, name="set.json", encoding="utf-8"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding)
        return tmp_path / name

    return write


def only_instance(path):
    return read_dataset(path).photos[0].instances[0]


def test_a_file_as_windows_saves_it(save, tmp_path):
    write_photo(tmp_path / "val/sub/a.png")
    text = json.dumps(document(), indent=1, ensure_ascii=False).replace("\n", "\r\n")
    save(text, "annotations/people_val.json", "utf-8-sig")
    dataset = read_dataset(tmp_path)
    assert dataset.path(dataset.photos[0]) == tmp_path / "val/sub/a.png"
    assert dataset.categories == (Category(3, "猫", Skeleton(tuple(NAMES), ((0, 1),), ((1, 2),))),)
    assert dataset.photos[0].complete == {3}


def test_what_other_tools_leave_out_or_get_wrong(save):
    nan = float("nan")
    assert only_instance(save(document(bbox=None))).box == (3, 4, 14, 24)
    assert only_instance(save(document(bbox=[nan] * 4, segmentation=[1, 1, 9, 1, 9, 9]))).box == (1, 1, 8, 8)
    assert only_instance(save(document(keypoints=[nan, nan, 0, 1, 2, 2, None, None, 2]))).keypoints == (
        0,
        0,
        0,
        1,
        2,
        2,
        0,
        0,
        0,
    )
    loose = only_instance(
        save(document(id=None, iscrowd=None, area=nan, segmentation=[[]], keypoints=None, flags=None))
    )
    assert loose == Instance(1, 3, Box(1, 2, 30, 40))
    for edges, expected in (
        ([[0, 1], [1, 2]], ((0, 1), (1, 2))),
        ([[1, 3], [3, 4], [2, 2], [-1, 2]], ((0, 2),)),
        (None, ()),
    ):
        assert read_dataset(save(document({"skeleton": edges}))).categories[0].skeleton.edges == expected
    assert read_dataset(save(document({"keypoints": []}))).categories[0].skeleton.names[-1] == "point_3"


def test_list_run_lengths(save):
    mask = only_instance(save(document(segmentation={"size": [2, 3], "counts": [1, 2, 3]}))).mask
    assert decode_mask(mask, 2, 3).tolist() == [[False, True, False], [True, False, False]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (document(image_id=8), r"annotations\[0\] \(id 5\) belongs to image 8"),
        (document(category_id=9), "category 9"),
        (document(keypoints=[1, 2, 2]), "3 keypoint numbers"),
        (document(keypoints=[1, 2, 0.8] * 3), "visibility of 0.8"),
        (document(bbox=[1, 2, -3, 4]), "not x, y, width, height"),
        (document(bbox=None, keypoints=None), "no bbox"),
        (document(segmentation=[[1, 2, 3]]), "outlines"),
        (document(segmentation={"size": [2, 3], "counts": [99]}), "run lengths"),
        (document(segmentation={"size": [10**6, 10**6], "counts": "0"}), "mask of"),
        (document() | {"images": document()["images"] * 2}, "more than one image"),
        (json.dumps(document())[:-9], "truncated"),
        ([{"image_id": 1, "score": 1}], "not a COCO annotation file"),
        ('{"info":' + "[" * 100_000, "not a COCO annotation file"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_record_and_the_cause(save, content, cause):
    with pytest.raises(PoseletsError, match=rf"set\.json.*{cause}"):
        read_dataset(save(content))


def test_a_folder_of_photos_with_results_in_it_is_not_a_data_set(save, tmp_path):
    save([{"image_id": 1}], "results.json")
    save({"shapes": []}, "a.json")
    assert not is_dataset(tmp_path)


coordinate = st.floats(0, 300).map(lambda value: round(value, 2))
point = st.one_of(st.just((0, 0, 0)), st.tuples(coordinate, coordinate, st.sampled_from([1, 2])))
instances = st.builds(
    Instance,
    st.just(0),
    st.just(3),
    st.builds(Box, coordinate, coordinate, coordinate, coordinate),
    st.tuples(point, point, point).map(lambda rows: sum(rows, ())),
    st.sampled_from([None, Polygons(((1, 1, 9, 1, 9, 9),)), encode_mask(np.eye(300, 400, dtype=bool))]),
    st.floats(1, 999),
    st.booleans(),
    st.booleans(),
)


@settings(max_examples=20, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(instances, min_size=1, max_size=4), st.sampled_from([(), (3,), (3, 8)]), st.booleans())
def test_a_round_trip_through_a_project(photo_folder, tmp_path, objects, complete, held_out):
    skeleton = Skeleton(tuple(NAMES), ((2, 0),), ((0, 2),), None, ("a", "b", "c"))
    objects = tuple(replace(each, id=900100217285 + number) for number, each in enumerate(objects))
    photo = Photo(0, "sub/c.png", 400, 300, objects, frozenset(complete), held_out=held_out)
    dataset = Dataset(photo_folder, (Category(3, "猫", skeleton), Category(8, "ball")), (photo,))
    export_coco(dataset, tmp_path / "first.json")
    convert(tmp_path / "first.json", tmp_path / "kept/project", "project", force=True)
    convert(tmp_path / "kept/project", tmp_path / "out/second", "coco", force=True)
    assert read_dataset(tmp_path / "out/second") == dataset


def test_pycocotools_reads_an_export(save, tmp_path):
    content = document(
        id=0, keypoints=[5, 6, 2, 15, 26, 1, 9, 9, 0], segmentation=[[0, 0, 10, 0, 10, 10, 0, 10]]
    )
    content["annotations"] *= 2
    convert(save(content), tmp_path / "out.json", "coco")
    coco = COCO(tmp_path / "out.json")
    assert len(coco.anns) == 2 and 0 not in coco.anns
    record = coco.loadAnns(coco.getAnnIds(imgIds=7))[0]
    assert (record["keypoints"], record["num_keypoints"], record["area"]) == (
        [5, 6, 2, 15, 26, 1, 0, 0, 0],
        2,
        100,
    )
    assert coco.cats[3]["skeleton"] == [[1, 2]]


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["poselets", "convert", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code or capsys.readouterr().out

    return run


def test_convert_never_passes_an_unlabelled_photo_off_as_empty(command, photo_folder, tmp_path):
    project, out = open_project(photo_folder), tmp_path / "out.json"
    a, b, _ = project.photos()
    project.apply(
        project.edit(
            "", [with_instance(a, Instance(1, 1, Box(1, 1, 5, 5))), replace(b, complete=frozenset({1}))]
        )
    )
    assert "included: 1, unfinished photos left out: 1" in command(photo_folder, out, "--to", "coco")
    assert [(each.name, each.width, each.complete) for each in read_dataset(out).photos] == [
        ("a.png", 400, set()),
        ("b.png", 400, {1}),
    ]
    assert "--force" in command(photo_folder, out, "--to", "coco", "--complete-only")
    command(photo_folder, out, "--to", "coco", "--complete-only", "--force")
    assert [each.name for each in read_dataset(out).photos] == ["b.png"]

    assert "source itself" in command(photo_folder, project.path, "--to", "coco", "--force")
    project.close()
    command(out, photo_folder, "--to", "project", "--force", "--unfinished")
    assert not any(each.complete or each.instances for each in read_dataset(photo_folder).photos)
    assert open_project(list_backups(project.path)[0].path).photo(1).instances
