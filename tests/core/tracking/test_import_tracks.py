import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from poselets import PoseletsError, write_tracks
from poselets.labels import Category, Skeleton
from poselets.tracking import TrackFile, TrackInfo, Tracks, import_tracks
from sleap_files import write_cvat, write_slp
from videos import write

HEADER = "scorer,m,m,m\nbodyparts,a,a,a\ncoords,x,y,likelihood\n"


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write(tmp_path_factory.mktemp("video") / "clip.mp4")


@pytest.mark.parametrize("suffix", [".csv", ".h5"])
@pytest.mark.parametrize("names", [("track1",), ("Émile", "b, c", "d")])
def test_written_tracks_come_back(tmp_path, clip, suffix, names):
    random, tracks = np.random.default_rng(0), Tracks.empty(0, 100, names, 3)
    tracks.keypoints[:], tracks.scores[:] = random.random(tracks.keypoints.shape) * (128, 32, 1), 1
    tracks.keypoints[:, :, 1:][random.random((100, len(names), 2)) < 0.2] = np.nan
    absent = random.random(tracks.scores.shape) < 0.3
    tracks.keypoints[absent] = tracks.scores[absent] = np.nan
    skeleton = Skeleton.from_names(("earL", "nose", "earR"), [(1, 0)] if suffix == ".h5" else [])
    info = TrackInfo(
        video="clip.mp4", frames=100, size=(128, 32), category="x", skeleton=skeleton, count=len(names)
    )
    with TrackFile.create(out := tmp_path / "a.tracks", info) as file:
        file.append(tracks)
        write_tracks(file, table := tmp_path / f"a{suffix}")
    with import_tracks(table, out, clip) as file:
        assert (file.names, file.info.skeleton, file.info.problem) == (names, skeleton, "")
        assert_allclose(file.read().keypoints, tracks.keypoints, atol=1e-3)
        assert_array_equal(file.read().present, ~absent)


def test_sleap_gives_one_videos_poses_and_those_without_a_track_are_linked(tmp_path, clip):
    frames = {
        (0, 0): [(99, 0, 0.5)],
        (1, 2): [(10, -1, 0.5), (80, -1, 0.5), (40, 1, 0.25)],
        (1, 3): [(81, -1, 0.5), (11, -1, 0.5), (0, 1, 0.25), (41, 1, None)],
    }
    source = write_slp(tmp_path / "a.slp", ["other.mp4", "D:\\x\\CLIP.mp4"], frames)
    fly = Category(2, "fly", Skeleton(("A", "Head", "wing")))
    with import_tracks(source, tmp_path / "a.tracks", clip, categories=[Category(1, "animal"), fly]) as file:
        assert (file.names, file.info.category) == (("male", "track1", "track2"), "fly")
        heads = file.read().keypoints[:, :, 0]
        assert_array_equal(heads[..., 0], [[np.nan] * 3] * 2 + [[40.5, 10.5, 80.5], [41.5, 11.5, 81.5]])
        assert heads[2:, 0, 2].tolist() == [0.25, 1]
        assert "distance alone: 4" in file.info.problem and "wing" in file.info.problem


def test_cvat_tracks_and_a_table_saved_by_a_spreadsheet(tmp_path, clip):
    with import_tracks(write_cvat(tmp_path / "a.xml", "renamed.mp4"), tmp_path / "a.tracks", clip) as file:
        assert (file.names, file.info.category, len(file)) == (("0", "2"), "mouse", 5)
        assert file.read(4).keypoints[0, :, 0].tolist() == [[12, 5, 1], [80, 5, 1]]
    text = HEADER.replace(",", ";") + "0;-1;-1;-1\n\n1;2,5;3;0,25\n100;1;1;1\n"
    (tmp_path / "a.csv").write_text(text, "utf-8-sig", newline="\r\n")
    h5py.File(tmp_path / "a.h5", "w").close()  # DeepLabCut's, for which the table beside it is read
    with import_tracks(tmp_path / "a.h5", tmp_path / "a.tracks", clip) as file:
        assert_array_equal(file.read(0, 2).keypoints[:, 0, 0], [[np.nan] * 3, [2.5, 3, 0.25]])
        assert len(file) == 100 and "last frame" in file.info.problem


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", HEADER + "0,1,1,1\n500,1,1,1\n", "another video"),
        ("a.csv", HEADER + "0,1,1,1\n1,1", "cut short"),
        ("a.csv", HEADER + "a.png,1,1,1\n", "frame number"),
        ("a.csv", HEADER, "no poses"),
        ("a.csv", "x,y\n", "is not SLEAP's"),
        ("a.slp", "", "damaged"),
        ("a.h5", "text", "damaged"),
        ("a.xml", "<annotations></annotations>", "no tracks"),
        ("huge.h5", None, "limit"),
    ],
)
def test_a_bad_file_leaves_the_tracks_as_they_were(tmp_path, clip, name, text, message):
    import_tracks(write_cvat(tmp_path / "good.xml"), out := tmp_path / "a.tracks", clip).close()
    before = out.read_bytes()
    if text is None:
        with h5py.File(tmp_path / name, "w") as file:
            file.create_dataset("tracks", (1000, 2, 10, 10**9), "f8", chunks=(1, 2, 10, 10))
    else:
        (tmp_path / name).write_text(text)
    with pytest.raises(PoseletsError, match=message):
        import_tracks(tmp_path / name, out, clip)
    assert out.read_bytes() == before


def test_a_plain_table_reads_the_same_as_one_with_semicolons_and_rows_out_of_order(tmp_path, clip):
    random = np.random.default_rng(0)
    cells = random.uniform(0, 1, (60, 3, 3)).round(3).astype(str)
    cells[random.random((60, 3)) < 0.4], cells[::7, :, 2], cells[5, 0] = "", "", "-1"
    header = ["scorer" + ",m" * 9, "individuals" + ",p" * 6 + ",q" * 3, "bodyparts,a,a,a" + ",b" * 6]
    header.append("coords" + ",x,y,likelihood" * 3)
    rows, found = [",".join([str(number), *row.ravel()]) for number, row in enumerate(cells)], []
    for text in "\r\n".join(header + rows), "\n".join(header + rows[::-1]).replace(",", ";"):
        (tmp_path / "a.csv").write_bytes(text.encode())
        with import_tracks(tmp_path / "a.csv", tmp_path / "a.tracks", clip) as file:
            found.append(file.read().keypoints)
    assert_array_equal(*found)
    assert np.isfinite(found[0][..., 0]).sum() == np.count_nonzero(
        (cells[..., 0] != "") & (cells[..., 0] != "-1")
    )
