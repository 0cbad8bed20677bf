"""YOLO's settings and rows, with predictions as Ultralytics' `Results.save_txt` writes them."""

from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from label_sets import write_photo, write_text
from poselets._utils.errors import PoseletsError
from poselets.formats.export import convert
from poselets.formats.reading import open_project, read_dataset
from poselets.formats.registry import FORMATS
from poselets.formats.yolo.rows import infer_layout

CASES = Path(__file__).parents[2] / "cases"
BOX = "0 0.5 0.5 0.5 0.6"


def read_rows(folder, files, settings=None):
    for number, rows in enumerate(files):
        write_photo(folder / f"images/{number}.png", (200, 100))
        write_text(folder / f"labels/{number}.txt", "\n".join(rows))
    write_text(
        folder / ("classes.txt" if settings is None else "data.yaml"),
        f"names: [fish]\n{settings}" if settings is not None else "fish",
    )
    return read_dataset(folder)


@pytest.mark.parametrize(("name", "rest"), [("with-classes", ()), ("with-shape", (0, 0, 0))])
def test_keypoint_confidences_make_a_proposal(name, rest):
    (photo,) = read_dataset(CASES / "yolo-predictions" / name).photos
    (found,) = photo.proposals
    assert (found.box, found.keypoints) == ((50, 20, 100, 60), (60, 30, 2, 140, 70, 2, *rest))
    assert not (photo.instances or photo.complete or found.mask)


def test_a_box_with_a_confidence_and_a_track():
    for photo in read_dataset(CASES / "yolo-conf-box").photos:
        (found,) = photo.proposals
        assert (found.score, found.individual, found.mask) == (0.91, "3", None)
        assert found.box == pytest.approx(np.multiply((0.3, 0.3, 0.4, 0.4), (photo.width, photo.height) * 2))


def test_validation_is_val():
    assert [each.held_out for each in read_dataset(CASES / "yolo-validation-key").photos] == [False, True]


def test_nc_numbers_the_classes():
    dataset = read_dataset(CASES / "yolo-seg-nc/data.yaml")
    assert [each.name for each in dataset.categories] == ["class_0"]
    assert [len(each.instances[0].mask.outlines[0]) for each in dataset.photos] == [8, 8]


def random_shape(random, kind):
    """The numbers of a row after its class, in fractions."""
    size = random.uniform(0.1, 0.5, 2)
    centre = random.uniform(size / 2, 1 - size / 2)
    if kind == "outline":
        angles = np.linspace(0, 2 * np.pi, random.integers(8, 30), endpoint=False)
        return (centre + size / 2 * np.column_stack([np.cos(angles), np.sin(angles)])).ravel()
    points = np.column_stack([centre + size * random.uniform(-0.5, 0.5, (9, 2)), random.uniform(0.6, 1, 9)])
    return np.concatenate([centre, size, points[:, : {"box": 0, "xy": 2, "xyc": 3}[kind]].ravel()])


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("box", None),
        ("box", ""),
        ("outline", None),
        ("outline", ""),
        ("xy", None),
        ("xy", "kpt_shape: [9, 2]"),
        ("xyc", None),
        ("xyc", ""),
        ("xyc", "kpt_shape: [9, 3]"),
    ],
)
@pytest.mark.parametrize("confidence", [False, True])
@pytest.mark.parametrize("tracks", [(None, None), (1, 1), (1, 17)])
def test_every_kind_of_saved_prediction(tmp_path, kind, settings, confidence, tracks):
    random = np.random.default_rng(0)
    shapes = [[random_shape(random, kind) for _ in tracks] for _ in range(3)]
    rows = [
        [
            " ".join(f"{value:g}" for value in (0, *shape, *[0.75] * confidence, *[track] * bool(track)))
            for shape, track in zip(each, tracks, strict=True)
        ]
        for each in shapes
    ]
    predicted = confidence or any(tracks) or kind == "xyc"
    for photo, expected in zip(read_rows(tmp_path, rows, settings).photos, shapes, strict=True):
        objects = photo.proposals if predicted else photo.instances
        for found, shape, track in zip(objects, expected, tracks, strict=True):
            assert found.individual == str(track or "") and (found.score == 0.75) == confidence
            assert len(found.points) == 9 * kind.startswith("xy") and bool(found.mask) == (kind == "outline")
            places = found.mask.outlines[0] if found.mask else (*found.box.center, *found.box[2:])
            assert (np.reshape(places, (-1, 2)) / (200, 100)).ravel() == pytest.approx(
                shape[: len(places)], abs=1e-4
            )
            if found.keypoints:
                assert found.points[:, :2] / (200, 100) == pytest.approx(
                    shape[4:].reshape(9, -1)[:, :2], abs=1e-4
                )


@pytest.mark.parametrize(
    "row",
    ["0 0.4 0.4 0.6 0.4 0.6 0.6 0.4 0.6", "0 0.2 1 0.4 0.5 0.6 0.5 0.8 1", "0 0.1 0.1 0.5 0.1 0.3 0.6"],
)
def test_an_outline_stays_a_label(tmp_path, row):
    dataset = read_rows(tmp_path, [[row]])
    assert len(dataset.photos[0].instances[0].mask.outlines[0]) == row.count(" ") and not dataset.remarks


def test_keypoints_at_zero_are_not_corners(tmp_path):
    (found,) = read_rows(tmp_path, [[BOX + " 0.5 0.5 0 0 0 0 0 0 0.55 0.5"]] * 3).photos[0].instances
    assert found.keypoints == (100, 50, 2, *[0] * 9, 110, 50, 2)


def test_an_ambiguous_row_gets_a_message_whose_advice_works(tmp_path):
    row = [["0 0.5 0.5 0.5 0.6 0.3 0.7 0.3 0.3"]]
    with pytest.raises(PoseletsError, match=r"keypoints or outlines.*kpt_shape: \[2, 2\].*task: segment"):
        read_rows(tmp_path, row)
    assert read_rows(tmp_path, row, "kpt_shape: [2, 2]").photos[0].instances[0].keypoints == (
        60,
        70,
        2,
        60,
        30,
        2,
    )
    assert read_rows(tmp_path, row, "task: segment").photos[0].instances[0].mask


@pytest.mark.parametrize("suffix", ["", " 0.75", " 2", " 0.75 1"])
@pytest.mark.parametrize(("count", "dims"), [(1, 2), (2, 2), (3, 2), (5, 2), (1, 3), (2, 3), (3, 3)])
def test_a_few_keypoints_are_read_as_such_or_refused(count, dims, suffix):
    random = np.random.default_rng(0)
    for length in [1, 1, 2, 5] * 10:
        shapes = np.array([random_shape(random, "xyc"[:dims])[: 4 + count * dims] for _ in range(length)])
        if dims == 3:
            shapes[:, 6::3] = random.uniform(0.2, 1, (length, count))
        else:
            shapes[:, 4:] *= np.repeat(random.random((length, count)) < 0.8, 2, axis=1)  # not all are placed
        rows = [f"0 {' '.join(f'{value:g}' for value in each)}{suffix}".split() for each in shapes]
        try:
            assert infer_layout(rows, False)[:2] == (count, dims)
        except PoseletsError as error:
            assert "kpt_shape" in str(error)


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        ([BOX, BOX + " 0.9"], "", "line 2 has a confidence or track id, but line 1 has none"),
        ([BOX + " 1.5"], "", "confidence of 1.5"),
        ([BOX + " .5 .5 2 .9 .9"], "kpt_shape: [1, 3]", "not a track id"),
        ([BOX + " .5 .5 2 .5 .5 0.5"], "kpt_shape: [2, 3]", "visibility of 0.5"),
        (["0 0.5 0.5"], "", "has 3 numbers"),
    ],
)
def test_a_damaged_row_is_not_taken_for_a_prediction(tmp_path, rows, settings, cause):
    with pytest.raises(PoseletsError, match=cause):
        read_rows(tmp_path, [rows], settings)


def test_a_folder_of_saved_predictions_says_nothing_of_photos_without_any(tmp_path):
    write_photo(tmp_path / "a.png")
    write_photo(tmp_path / "b.png")
    write_text(tmp_path / "labels/a.txt", BOX + " 0.9")
    assert [(len(each.proposals), each.complete) for each in read_dataset(tmp_path).photos] == [
        (1, set()),
        (0, set()),
    ]


@pytest.mark.parametrize("key", [key for key in FORMATS if key != "label_studio"])
def test_only_a_project_takes_predictions(tmp_path, key):
    if key == "project":
        assert convert(CASES / "yolo-conf-box", tmp_path / "out", key).counts.proposals == 2
        with closing(open_project(tmp_path / "out")) as project:
            assert [(each.score, each.individual) for p in project.photos() for each in p.proposals] == [
                (0.91, "3")
            ] * 2
    else:
        with pytest.raises(PoseletsError, match="proposals are not labels"):
            convert(CASES / "yolo-conf-box", tmp_path / "out", key)
