import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings, strategies as st
from msgspec.structs import replace
from pycocotools.coco import COCO

from label_sets import write_photo
from poselets._utils.errors import PoseletsError
from poselets.formats.export import convert, write_export
from poselets.formats.export_plan import plan_export
from poselets.formats.locating import is_dataset
from poselets.formats.reading import read_dataset
from poselets.labels import Box, Category, Dataset, Instance, Photo, Polygons, Skeleton
from poselets.labels.masks import decode_mask, encode_mask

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
    assert loose == Instance(1, 3, Box(1, 2, 30, 40), extra='{"flags":null}')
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
        ([1, 2], "not a COCO annotation file"),
        (document(bbox="1 2 3 4"), r"annotations\[0\].*bbox"),
        (
            document() | {"images": [{"id": 7, "file_name": "a", "width": 10**6, "height": 10**6}]},
            "megapixels",
        ),
        ('{"info":' + "[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_record_and_the_cause(save, content, cause):
    with pytest.raises(PoseletsError, match=rf"set\.json.*{cause}"):
        read_dataset(save(content))


def test_a_folder_of_photos_with_results_in_it_is_not_a_data_set(save, tmp_path):
    save([{"image_id": 1}], "results.json")
    save({"camera": []}, "a.json")
    assert not is_dataset(tmp_path)


coordinate = st.floats(0, 300).map(lambda value: round(value, 2))
point = st.one_of(st.just((0, 0, 0)), st.tuples(coordinate, coordinate, st.sampled_from([1, 2])))
instances = st.builds(
    Instance,
    st.just(0),
    st.just(3),
    st.builds(Box, coordinate, coordinate, coordinate.filter(bool), coordinate.filter(bool)),
    st.tuples(point, point, point).map(lambda rows: sum(rows, ())),
    st.sampled_from([None, Polygons(((1, 1, 9, 1, 9, 9),)), encode_mask(np.eye(300, 400, dtype=bool))]),
    st.floats(1, 999),
    st.booleans(),
    st.booleans(),
)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(instances, min_size=1, max_size=4), st.sampled_from([(), (3,), (3, 8)]), st.booleans())
def test_a_round_trip_through_a_project(tmp_path, objects, complete, held_out):
    photo_folder = write_photo(tmp_path / "photos/sub/c.png").parents[1]
    skeleton = Skeleton(tuple(NAMES), ((2, 0),), ((0, 2),), None, ("a", "b", "c"))
    objects = tuple(replace(each, id=900100217285 + number) for number, each in enumerate(objects))
    photo = Photo(0, "sub/c.png", 400, 300, objects, frozenset(complete), held_out=held_out)
    dataset = Dataset(photo_folder, (Category(3, "猫", skeleton), Category(8, "ball")), (photo,))
    write_export(plan_export(dataset, "coco"), tmp_path / "first.json", force=True)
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


def test_an_ignore_region_has_a_mask_for_pycocotools_and_none_when_it_is_read_again(tmp_path):
    region = Instance(1, 1, Box(10, 20, 30, 40), area=1200, crowd=True)
    photo = Photo(1, write_photo(tmp_path / "a.png").name, 400, 300, (region,), frozenset({1}))
    write_export(
        plan_export(Dataset(tmp_path, (Category(1, "ball"),), (photo,)), "coco"), tmp_path / "a.json"
    )
    coco = COCO(tmp_path / "a.json")
    pixels = coco.annToMask(coco.anns[1])
    assert pixels.sum() == pixels[20:60, 10:40].sum() == 1200
    assert read_dataset(tmp_path / "a.json").photos[0].instances == (region,)


def test_unknown_fields_survive_a_stay_in_a_project(save, tmp_path):
    content = document(
        {"supercategory": "pet", "colour": [1, 2]}, area=7.5, iscrowd=0, num_keypoints=2, segmentation=[]
    )
    first = content["annotations"][0]
    odd = {f'"field {number}': number for number in range(40)}
    crowd = {"iscrowd": 1, "segmentation": {"size": [300, 400], "counts": [5, 10, 119985]}}
    content["annotations"] += [
        first | {"id": 900100217285, "attributes": {"note": "a, NaN]", "deep": [None, 10**30]}} | crowd,
        first | {"id": 6, "attributes": None, "score": 0.5},
        first | {"id": 8} | odd,
        first | {"id": 9},
    ]
    content["images"][0] |= {"file_name": "a.png", "license": 3, "flickr_url": "http://x/é"}
    content |= {"info": {"year": 2020}, "licenses": [{"id": 3}], "videos": [[1], "two"], "type": "instances"}
    convert(save(content), tmp_path / "kept.poselets", "project")
    convert(tmp_path / "kept.poselets", tmp_path / "out.json", "coco")
    written = json.loads((tmp_path / "out.json").read_bytes())
    del written["poselet_studio"]
    assert written == content


def test_ids_that_are_text(save):
    content = document(image_id="7")
    content["images"].append({"id": "frame-a", "file_name": "b.png"})
    content["annotations"].append(content["annotations"][0] | {"image_id": "frame-a", "id": "x"})
    dataset = read_dataset(save(content))
    assert [(photo.id, photo.instances[0].id) for photo in dataset.photos] == [(7, 5), (8, 6)]
    assert "not numbers" in dataset.remarks[0]


def test_results_are_proposals_and_never_labels(save, tmp_path):
    labels = read_dataset(save(document()))
    record = {
        "image_id": 7,
        "category_id": 3,
        "score": 0.8,
        "keypoints": [5, 6, 0.9, 15, 26, 1, 99, 999, 0.4],
    }
    by_id = save([record, record | {"image_id": 99}], "results.json")
    dataset = read_dataset(by_id, into=labels)
    (photo,), (proposal,) = dataset.photos, dataset.photos[0].proposals
    assert (photo.instances, photo.complete, proposal.score) == ((), set(), 0.8)
    assert (proposal.keypoints, proposal.box) == ((5, 6, 2, 15, 26, 2, 0, 0, 0), (3, 4, 14, 24))
    assert dataset.remarks[0].endswith(": 1")
    with pytest.raises(PoseletsError, match="names no files"):
        read_dataset(by_id)
    named = save([record | {"file_name": "a.png"}], "named.json")
    assert read_dataset(named).photos[0].proposals[0].keypoints == proposal.keypoints
    with pytest.raises(PoseletsError, match="proposals are not labels"):
        convert(named, tmp_path / "out", "yolo")


def test_a_list_of_test_photos_does_not_say_that_they_are_empty(save):
    content = document()
    del content["annotations"]
    assert not read_dataset(save(content)).photos[0].complete
    assert read_dataset(save(content | {"annotations": []})).photos[0].complete


def test_results_go_to_the_files_named_after_their_ids_when_the_ids_are_not_ours(save, tmp_path):
    photos = (Photo(number, f"{name:012}.jpg") for number, name in enumerate((2, 139, 285), 1))
    ours = Dataset(tmp_path, (Category(1, "cat"),), tuple(photos))
    file = save([{"image_id": each, "bbox": [each, 2, 3, 4], "score": 0.5} for each in (2, 285)])
    found = [[each.box.x for each in photo.proposals] for photo in read_dataset(file, into=ours).photos]
    assert found == [[2], [], [285]]


@pytest.mark.parametrize("counts", ["", "xyz", "é", "0123", "o" * 20 + "0"])
def test_damaged_run_lengths_are_refused_with_their_record(save, counts):
    with pytest.raises(PoseletsError, match=r"annotations\[0\].*run lengths"):
        read_dataset(save(document(segmentation={"size": [300, 400], "counts": counts})))


@pytest.mark.parametrize("share", [0, 0.0005, 0.5, 1])
def test_run_lengths_decode_what_pycocotools_encodes(share):
    pixels = np.random.default_rng(0).random((300, 400)) < share
    assert (decode_mask(encode_mask(pixels), 300, 400) == pixels).all()


@pytest.mark.parametrize(
    ("fields", "individual", "extra"),
    [
        ({"track_id": 0}, "0", ""),
        ({"track_id": "ant"}, "ant", ""),
        ({"track_id": -1}, "", '{"track_id":-1}'),
        ({"attributes": {"track_id": 4.0, "occluded": False}}, "4", '{"attributes":{"occluded":false}}'),
        ({"attributes": {"individual": "ant", "track_id": 4}}, "ant", '{"attributes":{}}'),
    ],
)
def test_tracks_are_individuals(save, tmp_path, fields, individual, extra):
    convert(save(document(**fields)), tmp_path / "out.json", "coco")
    for found in (only_instance(save(document(**fields))), only_instance(tmp_path / "out.json")):
        assert (found.individual, found.extra) == (individual, extra)


def test_what_is_dropped_is_reported(save):
    content = document({"skeleton": [[1, 2], [1, 9]]})
    content["annotations"] *= 2
    content["annotations"].append(content["annotations"][0] | {"bbox": [5, 5, 0, 0], "keypoints": []})
    said = " ".join(read_dataset(save(content)).remarks)
    assert all(words in said for words in ("edges", "empty box", "repeated"))
