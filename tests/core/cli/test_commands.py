import json
import os
import shutil
import sys

import pytest
from msgspec.structs import replace

import poselets
from figures import FIGURES
from poselets.media.images import image_size
from poselets.models.poselet.model_file import load_model

TEST_SET, PHOTO = FIGURES / "test.json", FIGURES / "images" / "test_001.jpg"


def test_train_writes_a_model_and_leaves_nothing_else(run, tmp_path, brief_pose_training):
    status, out, messages = run("train", TEST_SET, "--out", "m.npz", "--poselets", 3, "--candidates", 6)
    assert (status, out) == (0, "") and "Keeping the best parts" in messages
    assert [path.name for path in tmp_path.glob("m.*")] == ["m.npz"]
    assert load_model(tmp_path / "m.npz").counts == [3]


def test_a_model_of_the_sample_finds_held_out_figures_and_its_results_score_the_same(run, figures_model_path):
    direct = json.loads(run("evaluate", TEST_SET, "--model", figures_model_path, "--json")[1])
    assert direct["ap"] > 0.9 and direct["coco_keypoints"]["ap50"] > 0.5
    assert run("detect", TEST_SET, "--model", figures_model_path, "--out", "r.json", "--masks")[0] == 0
    assert json.loads(run("evaluate", TEST_SET, "--results", "r.json", "--json")[1]) == direct
    printed, errors = (
        run("evaluate", TEST_SET, "--results", "r.json")[1],
        direct["keypoint_errors"]["overall"],
    )
    assert f"{direct['ap']:.1%}" in printed
    assert "All {points} {mean:.1f} {median:.1f} {pck:.1%}".format(**errors) in " ".join(printed.split())


@pytest.mark.parametrize("options", [("--scores", "q"), ("--poselets", 10), ("--fast",)])
def test_options_change_the_scores_and_still_find_the_figures(run, figures_model_path, tmp_path, options):
    for name, given in ("usual", ()), ("other", options):
        run("detect", PHOTO, "--model", figures_model_path, "--out", name, *given)
    usual, other = (json.loads((tmp_path / name).read_text()) for name in ("usual", "other"))
    assert usual[0]["score"] != other[0]["score"] > 0.5
    assert set(other[0]) == {
        "file_name",
        "bbox",
        "score",
        "keypoints",
        "keypoint_names",
        "keypoint_confidence",
        "torso",
    }
    assert other[0]["file_name"] == PHOTO.name


def test_bad_photos_are_named_and_the_rest_is_written(run, figures_model_path, tmp_path):
    (tmp_path / "in" / "[b]猫").mkdir(parents=True)
    shutil.copy(PHOTO, tmp_path / "in" / "[b]猫" / "a.JPG")
    shutil.copy(PHOTO, tmp_path / "in" / "[b]猫" / "a.png")
    (tmp_path / "in" / "[i]cut.jpg").write_bytes(PHOTO.read_bytes()[:900])
    status, _, messages = run(
        "detect", "in", "gone.jpg", "--model", figures_model_path, "--out", "r.json", "--draw", "d"
    )
    assert status == 3 and "[i]cut.jpg" in messages and "gone.jpg" in messages
    records = json.loads((tmp_path / "r.json").read_bytes())
    assert {record["file_name"] for record in records} == {"[b]猫/a.JPG", "[b]猫/a.png"}
    assert [image_size(path) for path in (tmp_path / "d").rglob("*.jpg")] == [(240, 180)] * 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("detect", "a.jpg", "--out", "r.json", "--model", "a.jpg"), "not a model"),
        (("detect", "a.jpg", "--out", "r.json", "--model", "m.npz", "--poselets", 7), "10, 16 poselets"),
        (("detect", "a.jpg", "--out", "a.jpg", "--model", "m.npz"), "overwrite"),
        (("detect", "a.jpg", "--out", "m.npz", "--model", "m.npz"), "not a list of results"),
        (("detect", "a.jpg", "--out", "r.json", "--model", "m.npz", "--draw", "."), "another folder"),
        (("evaluate", TEST_SET, "--model", "m.npz", "--category", "cat"), "it has: figure"),
        (("evaluate", "nowhere.json"), "does not exist"),
        (("train", TEST_SET, "--out", "n.npz", "--category", "cat"), "these categories have them: figure"),
    ],
)
def test_a_mistake_gets_one_line(run, figures_model_path, tmp_path, arguments, message):
    shutil.copy(PHOTO, tmp_path / "a.jpg")
    shutil.copy(figures_model_path, tmp_path / "m.npz")
    status, out, messages = run(*arguments)
    assert (status, out) == (1, "") and message in messages and "\n" not in messages
    assert (tmp_path / "a.jpg").read_bytes() == PHOTO.read_bytes()


@pytest.fixture
def labelled(tmp_path):
    """A folder with the labels of three photos of the sample, and the photos."""
    content = json.loads(TEST_SET.read_bytes())
    content["images"] = content["images"][:3]
    kept = {each["id"] for each in content["images"]}
    content["annotations"] = [each for each in content["annotations"] if each["image_id"] in kept]
    (tmp_path / "set").mkdir()
    for each in content["images"]:
        each["file_name"] = each["file_name"].rpartition("/")[2]
        shutil.copy(PHOTO.with_name(each["file_name"]), tmp_path / "set")
    (tmp_path / "set/labels.json").write_text(json.dumps(content))
    return tmp_path / "set"


@pytest.mark.parametrize("command", ["detect", "train", "check", "scene detect", "scene train"])
def test_no_output_replaces_the_labels_in_a_folder(run, labelled, command):
    before = (labelled / "labels.json").read_bytes()
    status, _, messages = run(*command.split(), labelled, "--out", labelled / "labels.json")
    assert status == 1 and "would overwrite" in messages and (labelled / "labels.json").read_bytes() == before


def test_results_do_not_replace_a_list_of_labels_that_has_scores(run, tmp_path):
    accepted = {"type": "rectanglelabels", "from_name": "bbox", "origin": "prediction", "score": 0.9}
    tasks = json.dumps([{"data": {"image": "a.jpg"}, "annotations": [{"result": [accepted]}]}])
    (out := tmp_path / "label-studio.json").write_text(tasks)
    assert "would overwrite" in run("detect", PHOTO, "--out", out)[2] and out.read_text() == tasks


def test_pictures_replace_earlier_pictures_but_no_photo(run, figures_model_path, tmp_path):
    (tmp_path / "album").mkdir()
    photo = shutil.copy(PHOTO.with_name("test_002.jpg"), tmp_path / "album" / PHOTO.name)
    for _ in range(2):
        assert (
            run("detect", PHOTO, "--model", figures_model_path, "--out", "r.json", "--draw", "album")[0] == 0
        )
    assert photo.read_bytes() == PHOTO.with_name("test_002.jpg").read_bytes()
    assert len(list(photo.parent.iterdir())) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no such names")
def test_a_photo_whose_name_is_not_text(run, figures_model_path, tmp_path):
    shutil.copy(PHOTO, name := os.fsdecode(b"caf\xe9.jpg"))
    assert run("detect", name, "--model", figures_model_path, "--out", "r.json")[0] == 0
    assert json.loads((tmp_path / "r.json").read_bytes())[0]["file_name"] == "caf\ufffd.jpg"


def test_a_skipped_photo_does_not_count_against_the_model(run, figures_model_path, labelled):
    dataset = poselets.read_dataset(labelled)
    dataset.path(next(each for each in dataset.photos if each.instances)).unlink()
    status, out, _ = run("evaluate", labelled, "--model", figures_model_path, "--json")
    assert (status, json.loads(out)["photos"]) == (3, 2)
    with pytest.raises(poselets.PoseletsError, match="is missing"):
        poselets.evaluate(poselets.Detector(figures_model_path), dataset)


def test_a_folder_is_searched_whole_though_its_label_file_lists_fewer_photos(
    run, figures_model_path, tmp_path
):
    (tmp_path / "in").mkdir()
    for name in "abc":
        shutil.copy(PHOTO, tmp_path / "in" / f"{name}.jpg")
    labels = {"images": [{"id": 7, "file_name": "a.jpg"}], "categories": [], "annotations": []}
    (tmp_path / "in" / "set.json").write_text(json.dumps(labels))
    assert "in 3 of 3 photos" in run("detect", "in", "--model", figures_model_path, "--out", "r.json")[2]


def test_evaluating_on_training_photos_ends_with_a_warning(run, figures_model_path, tmp_path):
    coco = json.loads((FIGURES / "train.json").read_text())
    coco["images"] = coco["images"][:4]
    coco["annotations"] = [
        each for each in coco["annotations"] if each["image_id"] in {image["id"] for image in coco["images"]}
    ]
    (tmp_path / "seen.json").write_text(json.dumps(coco))
    status, out, messages = run(
        "evaluate", "seen.json", "--model", figures_model_path, "--images", FIGURES / "images", "--json"
    )
    warning = messages.splitlines()[-1]
    assert status == 0 and warning.startswith("Warning: the model was trained on 4 of these 4 photos")
    assert json.loads(out)["remarks"] == [warning]


@pytest.mark.parametrize("command", [("train", "--out", "n.npz"), ("scene", "train", "--out", "n.npz")])
def test_a_command_names_the_flag_that_helps(run, tmp_path, command):
    shutil.copy(FIGURES / "train.json", tmp_path)
    status, _, messages = run(*command, "train.json")
    assert status == 1 and messages.endswith("(use --images)")


def test_scene_training_passes_on_the_remarks_of_its_background_data_sets(run, monkeypatch):
    dataset = poselets.read_dataset(TEST_SET)

    def read(path, *_):
        return replace(dataset, remarks=(f"A remark on {path}",))

    monkeypatch.setattr("poselets.formats.reading.read_dataset", read)
    messages = run("scene", "train", "faces", "--negatives", "rooms", "--without", "cat", "--out", "n.npz")[2]
    assert "A remark on faces" in messages and "A remark on rooms" in messages
