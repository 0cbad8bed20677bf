"""Labels on the frames of videos: SLEAP's files and CVAT's tracks."""

import io

import h5py
import numpy as np
import pytest
from PIL import Image

from label_sets import named, write_photo
from poselets import PoseletsError, write_dataset
from poselets.formats import open_project, plan_import, read_dataset
from poselets.labels import reject
from sleap_files import write_cvat, write_slp
from videos import shown, write

ONE = {(0, 7): [(20, 1, None)]}


@pytest.fixture
def clip(tmp_path):
    return write(tmp_path / "clip.mp4", ticks=range(12))


@pytest.mark.parametrize(("version", "shift"), [(1.0, 0), (1.2, 0.5)])
def test_sleap_gives_its_skeleton_labels_and_tracks(tmp_path, clip, version, shift):
    dataset = read_dataset(write_slp(tmp_path / "a.slp", ["D:\\lab\\day 1\\clip.mp4"], ONE, version))
    (category,), (photo,) = dataset.categories, dataset.photos
    assert (category.skeleton.edges, category.skeleton.mirror_pairs) == (((0, 1), (0, 2)), ((1, 2),))
    assert named(dataset) == [
        ("animal", {"head": (20 + shift, 5 + shift, 2), "a": (30 + shift, 6 + shift, 2)})
    ]
    assert (photo.name, photo.width, photo.instances[0].individual) == ("clip.mp4#7", 128, "male")
    assert shown(dataset.source(photo).read()) == 7 and photo.complete and not dataset.remarks


def test_predictions_are_proposals_unless_they_were_corrected(tmp_path, clip):
    frames = {
        (0, 1): [(20, -1, 0.5), (21, -1, None, 0)],
        (0, 2): [(20, 0, 0.5), (21, 0, None), (60, 1, 1.25)],
        (0, 3): [],
    }
    dataset = read_dataset(write_slp(tmp_path / "a.slp", ["clip.mp4"], frames))
    assert [(len(p.instances), len(p.proposals), bool(p.complete)) for p in dataset.photos] == [
        (1, 0, True),
        (1, 1, False),
        (0, 0, False),
    ]
    (proposal,) = dataset.photos[1].proposals
    assert (proposal.score, proposal.confidence, proposal.individual) == (1, (1, 1, 0), "male")
    assert "corrected in SLEAP" in dataset.remarks[0] and dataset.remarks[0].endswith(": 2")


def test_two_videos_of_one_name_are_never_taken_for_each_other(tmp_path, clip):
    frames = ONE | {(1, 7): [(50, 0, None)]}
    file = write_slp(tmp_path / "a.slp", ["/gone/day1/clip.mp4", "/gone/day2/clip.mp4"], frames)
    dataset = read_dataset(file)
    assert (
        not any(dataset.path(each).exists() for each in dataset.photos) and "not found" in dataset.remarks[0]
    )
    for day in "day1", "day2":
        (tmp_path / day).mkdir()
        (tmp_path / day / "clip.mp4").hardlink_to(clip)
    assert [each.name for each in read_dataset(file).photos] == ["day1/clip.mp4#7", "day2/clip.mp4#7"]


def test_a_list_of_images_gives_photos_and_other_kinds_of_video_are_reported(tmp_path):
    write_photo(tmp_path / "elsewhere/b.png")
    videos = [{"filename": "C:\\x\\a.png", "filenames": ["C:\\x\\a.png", "C:\\x\\b.png"]}, "box.h5"]
    file = write_slp(tmp_path / "a.slp", videos, {(0, 1): [(20, 0, None)], (1, 0): [(20, 0, None)]})
    dataset = read_dataset(file, images=tmp_path / "elsewhere")
    assert [(each.name, each.width) for each in dataset.photos] == [("b.png", 400)]
    assert "box.h5" in dataset.remarks[0]


@pytest.mark.parametrize("order", ["RGB", "BGR", "pixels"])
def test_a_package_gives_its_own_frames_unless_the_video_is_there(tmp_path, clip, order):
    pixels = np.full((32, 128, 3), (200, 90, 10), np.uint8)
    Image.fromarray(pixels[..., ::-1] if order == "BGR" else pixels).save(png := io.BytesIO(), "PNG")
    path = write_slp(tmp_path / "a.pkg.slp", [{"filename": ".", "dataset": "video0/video"}], ONE)
    with h5py.File(path, "a") as file:
        padded = np.frombuffer(png.getvalue() + bytes(9), np.int8)
        picture = pixels if order == "pixels" else padded
        file["video0/video"], file["video0/frame_numbers"] = [0 * picture, picture], [2, 7]
        file["video0/video"].attrs["channel_order"] = order
        file.create_group("video0/source_video").attrs["json"] = '{"backend": {"filename": "/x/clip.mp4"}}'
    assert read_dataset(path).photos[0].name == "clip.mp4#7"
    clip.unlink()
    for _ in range(2):
        (photo,) = (dataset := read_dataset(path)).photos
        assert (photo.name, len(photo.instances)) == ("clip/img000007.png", 1)
        assert (dataset.source(photo).read() == pixels).all()


def test_an_export_refers_to_the_video_and_imports_back_onto_it(tmp_path, clip):
    project = open_project(write_slp(tmp_path / "a.slp", ["clip.mp4"], ONE))
    assert list(project.videos) == ["clip.mp4"]
    write_dataset(project.dataset(), target := tmp_path / "out/b.slp", "sleap")
    with h5py.File(target) as file:
        assert (file["frames"]["frame_idx"][0], *file["points"][0].tolist()[:3]) == (7, 20, 5, True)
    assert not list(target.parent.rglob("*.png")) and not plan_import(project, target).edit()
    (tmp_path / "mail").mkdir()
    clip.rename(tmp_path / "mail/clip.mp4")
    back = read_dataset(target.rename(tmp_path / "mail/b.slp"))
    assert shown(back.source(back.photos[0]).read()) == 7


def test_predictions_added_to_an_export_do_not_share_ids_with_its_labels(tmp_path, clip):
    labels = read_dataset(write_slp(tmp_path / "a.slp", ["clip.mp4"], ONE))
    write_dataset(labels, target := tmp_path / "b.slp", "sleap")
    write_slp(target, ["clip.mp4"], {(0, 7): [(60, 0, 0.9), (20, 1, None)]})
    (photo,) = open_project(target).photos()
    assert reject(photo, photo.proposals[0].id).instances == photo.instances != ()


@pytest.mark.parametrize(
    ("fault", "message"), [("huge", "limit"), ("link", "not followed"), ("short", "points are missing")]
)
def test_bad_sleap_files_are_refused(tmp_path, fault, message):
    with h5py.File(path := write_slp(tmp_path / "a.slp", ["clip.mp4"], ONE), "a") as file:
        points = file.pop("points")[()]
        if fault == "huge":
            file.create_dataset("points", (10**11,), points.dtype, chunks=(10,))
        else:
            file["points"] = points[:2] if fault == "short" else h5py.ExternalLink("b.slp", "points")
    with pytest.raises(PoseletsError, match=message):
        read_dataset(path)


@pytest.mark.parametrize("source", ["clip.mp4", ""])
def test_cvat_tracks_are_individuals_on_the_videos_frames(tmp_path, clip, source):
    dataset = read_dataset(write_cvat(tmp_path / "a.xml", source))
    assert {p.name: [each.individual for each in p.instances] for p in dataset.photos} == {
        "clip.mp4#3": ["0"],
        "clip.mp4#4": ["0", "2"],
    }
    assert named(dataset) == [("mouse", {"nose": (10, 5, 2), "tail": (19, 8, 1)})]
    assert dataset.photos[0].instances[0].box == (8, 2, 14, 10) and not dataset.remarks


def test_cvat_tracks_go_to_its_saved_frames_if_there_is_no_video(tmp_path):
    for number in 3, 4:
        write_photo(tmp_path / f"images/frame_00000{number}.png", (128, 32))
    dataset = read_dataset(write_cvat(tmp_path / "a.xml"))
    assert [dataset.path(each).is_file() for each in dataset.photos] == [True, True]
