import csv
import shutil
from contextlib import closing, nullcontext

import av
import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import killing
from poselets import PoseletsError, Tuning, write_dataset
from poselets._utils import SAMPLE_DATA
from poselets.formats import open_project, read_dataset
from poselets.labels import Box, Category, Dataset, Instance, Photo, Skeleton
from poselets.media.video import Video
from poselets.project import scan_folder
from poselets.tracking import TrackFile, track_source, track_video, video_labels
from walking import HEIGHT, WIDTH, walk

TIME = np.arange(40)
NEAR = 8  # pixels; a figure is 90 tall


def follows(tracks, truth):
    """(frames, tracks) the figure that each pose is on; -1 for none, and -2 where there is no pose."""
    errors = np.linalg.norm(tracks.keypoints[:, :, None, :, :2] - truth[:, None], axis=-1).mean(axis=-1)
    on = np.where((errors < NEAR).any(axis=-1), np.nan_to_num(errors, nan=np.inf).argmin(axis=-1), -1)
    return np.where(tracks.present, on, -2)


def label(pose, name=""):
    return Instance(
        1, 1, Box(0, 0, 1, 1), tuple(np.column_stack([pose, [2] * len(pose)]).ravel()), individual=name
    )


@pytest.fixture(scope="module")
def meeting(tmp_path_factory):
    """Two figures come together until their arms overlap, and part again."""
    path, apart = tmp_path_factory.mktemp("video") / "meeting.mp4", 15 + 2.5 * abs(TIME - 20)
    return path, walk(path, 120 + apart[:, None] * [-1, 1])


@pytest.mark.parametrize("count", [None, 2])
def test_figures_that_touch_stay_two(meeting, figures_model, tmp_path, count):
    on = follows(track_video(meeting[0], tmp_path / "t", figures_model, count=count).read(), meeting[1])
    assert sorted(on[0]) == [0, 1] and (on == on[0]).all()


@pytest.mark.parametrize("count", [None, 2])
def test_a_hidden_figures_track_does_not_stay_on_the_one_in_front(figures_model, tmp_path, count):
    labels = read_dataset(SAMPLE_DATA / "video/passing-labels.json")
    truth = np.array([[each.points[:, :2] for each in photo.instances] for photo in labels.photos])
    on = follows(
        track_video(labels.root / "passing.mp4", tmp_path / "t", figures_model, count=count).read(), truth
    )
    assert sorted(on[0]) == [0, 1] and (on[100:] == on[0]).mean() > 0.9


def test_a_count_of_one_gives_one_track(meeting, figures_model, tmp_path):
    on = follows(track_video(meeting[0], tmp_path / "t", figures_model, count=1).read(), meeting[1])
    assert on.shape == (40, 1) and on[0, 0] >= 0 and (on == on[0]).all()


def test_a_newcomer_is_tracked_from_its_first_frame(figures_model, tmp_path):
    truth = walk(tmp_path / "v.mp4", np.column_stack([50 + TIME, np.where(TIME < 5, np.nan, 190)])[:20])
    on = follows(track_video(tmp_path / "v.mp4", tmp_path / "t", figures_model).read(), truth)
    assert on.tolist() == [[0, -2]] * 5 + [[0, 1]] * 15


@pytest.mark.parametrize("count", [None, 2])
def test_figures_that_change_places_unseen_are_known_by_their_looks(figures_model, tmp_path, count):
    places = np.repeat([[80, 160], [np.nan, np.nan], [160, 80]], [5, 20, 10], axis=0)
    truth = walk(tmp_path / "v.mp4", places)
    on = follows(track_video(tmp_path / "v.mp4", tmp_path / "t", figures_model, count=count).read(), truth)
    assert sorted(on[0]) == [0, 1] and (on[5:25] == -2).all() and (on[25:] == on[0]).all()


@pytest.mark.parametrize("count", [None, 2])
def test_labels_are_kept_and_name_the_tracks(meeting, figures_model, tmp_path, count):
    video, truth = meeting
    labels = {3: [label(truth[3, 0] + 1, "Ann"), label(truth[3, 1], "Bo")], 35: [label(truth[35, 1], "Ann")]}
    track_video(video, tmp_path / "t", figures_model, count=count, labels=labels).close()
    file = TrackFile(tmp_path / "t")
    tracks = file.read(tracks=[file.names.index("Ann"), file.names.index("Bo")])
    assert follows(tracks, truth).tolist() == [[0, 1]] * 35 + [[1, 0]] * 5
    assert np.argwhere(tracks.labelled).tolist() == [[3, 0], [3, 1], [35, 0]]
    assert_allclose(tracks.keypoints[3, 0, :, :2], truth[3, 0] + 1, atol=1e-4)
    with pytest.raises(PoseletsError, match="show 2 individuals"):
        track_video(video, tmp_path / "t", figures_model, count=1, labels=labels)


def test_a_videos_labels_come_in_the_models_order(tmp_path, figures_model):
    info, pose = figures_model.info, np.arange(26.0).reshape(13, 2)
    category = Category(1, info.category, Skeleton(info.skeleton.names[::-1]))
    photos = tuple(
        Photo(i, name, instances=(label(pose),)) for i, name in enumerate(["a.mp4#7", "b.mp4#8", "a.png"])
    )
    found = video_labels(Dataset(tmp_path, (category,), photos), tmp_path / "a.mp4", info)
    assert list(found) == [7] and (found[7][0].points[:, :2] == pose[::-1]).all()


def test_a_cancelled_run_goes_on_where_it_stopped(meeting, figures_model, tmp_path):
    def cancel(done, total):
        if done == 28:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        track_video(meeting[0], tmp_path / "t", figures_model, progress=cancel)
    kept, steps = TrackFile(tmp_path / "t").read(), []
    file = track_video(meeting[0], tmp_path / "t", figures_model, progress=lambda done, _: steps.append(done))
    assert kept.stop == 28 and steps == list(range(kept.stop + 1, 41))
    assert_array_equal(file.read(0, kept.stop).keypoints, kept.keypoints)
    on = follows(file.read(), meeting[1])
    assert sorted(on[0]) == [0, 1] and (on == on[0]).all()


def test_a_run_that_is_killed_again_and_again_keeps_its_frames_and_ends(
    meeting, figures_model_path, tmp_path
):
    out, lengths, arguments = (
        tmp_path / "t.tracks",
        [],
        (meeting[0], tmp_path / "t.tracks", figures_model_path),
    )
    for moment in 7, *np.random.default_rng(0).integers(60, 200, 4).tolist():
        assert killing.run_until(moment, killing.track, *arguments) == moment
        with TrackFile(out) if out.exists() else nullcontext(()) as file:
            lengths.append(len(file))
    assert lengths == sorted(set(lengths)) and lengths[0] == 0 < lengths[-1] < 40, lengths
    with track_video(*arguments, count=2) as file:
        on = follows(file.read(), meeting[1])
    assert sorted(on[0]) == [0, 1] and (on == on[0]).all()
    assert [each.name for each in tmp_path.iterdir()] == [out.name]


def test_the_command_writes_both_tables_and_a_video(run, meeting, figures_model_path, tmp_path):
    video, truth = meeting
    options = "--model", figures_model_path, "--count", 2, "--smooth", 2, "--draw", "d.mp4"
    for _ in range(2):  # its own files may be replaced
        assert run("track", video, "--out", "t.csv", "--out", "t.h5", *options)[0] == 0
    assert {each.name for each in tmp_path.iterdir()} == {"t.csv", "t.raw.csv", "t.h5", "t.raw.h5", "d.mp4"}
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["scorer", "individuals", "bodyparts", "coords", *map(str, TIME)]
    assert [row[42] for row in rows[1:4]] == ["track2", "head", "likelihood"]
    table = np.array(rows[4:], float)[:, 1:].reshape(40, 2, 13, 3)
    assert np.median(abs(np.sort(table[..., 0], axis=1) - np.sort(truth[..., 0], axis=1))) < 3
    with h5py.File(tmp_path / "t.h5") as file, h5py.File(tmp_path / "t.raw.h5") as raw:
        assert_allclose(file["tracks"][:].transpose(3, 0, 2, 1) + 0.5, table[..., :2], atol=1e-3)
        assert_allclose(file["point_scores"][:].transpose(2, 0, 1), table[..., 2], atol=1e-4)
        assert file["track_occupancy"][:].tolist() == [[1, 1]] * 40 and file["node_names"][0] == b"head"
        assert 0 < abs(file["tracks"][:] - raw["tracks"][:]).mean() < 2
    with Video(tmp_path / "d.mp4") as drawn, Video(video) as plain:
        assert_allclose(drawn.times, plain.times, atol=1e-3)
        x, y = table[9, 0, 0, :2].astype(int)
        assert abs(drawn.read(9)[y, x].astype(int) - plain.read(9)[y, x]).max() > 30
    shutil.copy(video, tmp_path)
    with closing(open_project(tmp_path)) as project:  # exports are neither videos to label nor labels
        assert list(project.videos) == [video.name] and not scan_folder(project).added_videos


def test_the_command_keeps_the_labels_that_it_is_given(
    run, meeting, figures_model, figures_model_path, tmp_path
):
    video, pose = shutil.copy(meeting[0], tmp_path), meeting[1][3, 0] + 2
    category = Category(1, figures_model.info.category, figures_model.info.skeleton)
    photo = Photo(1, "meeting.mp4#3", WIDTH, HEIGHT, (label(pose, "Ann"),))
    empty = Photo(2, "meeting.mp4#5", WIDTH, HEIGHT, complete=frozenset({1}))
    write_dataset(Dataset(tmp_path, (category,), (photo, empty)), tmp_path / "p.poselets", "project")
    options = "--model", figures_model_path, "--count", 1, "--labels", "p.poselets"
    assert run("track", video, "--out", "t.h5", *options)[0] == 0
    with h5py.File(tmp_path / "t.h5") as file:
        assert file["track_names"][0] == b"Ann"
        assert_allclose(file["tracks"][0, :, :, 3].T + 0.5, pose, atol=1e-3)
        assert file["track_occupancy"][4:7, 0].tolist() == [1, 0, 1]


def test_a_tuned_model_does_not_continue_the_tracks_of_the_original(meeting, figures_model):
    tunings = Tuning(), Tuning(), Tuning(tau=0.123), Tuning(muted=(0,)), Tuning(scores="q")
    with Video(meeting[0]) as video:
        sources = [track_source(video, each.detector(figures_model), 2) for each in tunings]
    assert sources[0] == sources[1] and len(set(sources)) == 4


def test_a_batch_keeps_what_can_be_read(run, figures_model_path, tmp_path):
    (folder := tmp_path / "videos").mkdir()
    walk(folder / "cut.mkv", 60.0 + TIME[:, None])
    with av.open(str(folder / "cut.mkv")) as container:
        end = [each.pos for each in container.demux()][25]
    (folder / "cut.mkv").write_bytes((folder / "cut.mkv").read_bytes()[: end + 20])
    (folder / "bad.mp4").write_text("not a video")
    status, _, messages = run("track", folder, "--model", figures_model_path, "--count", 1, "--out", "t.csv")
    assert status == 3 and "bad.mp4 is not a video" in messages and "breaks off after frame 24" in messages
    rows = (tmp_path / "t-cut.csv").read_text().splitlines()
    assert [row.split(",")[0] for row in rows] == ["scorer", "bodyparts", "coords", *map(str, range(25))]


def test_the_command_replaces_no_file_of_the_users(run, meeting, tmp_path):
    (tmp_path / "labels.csv").write_text("scorer,me,me\n")
    shutil.copy(meeting[0], tmp_path / "v.mp4")
    assert "would overwrite" in run("track", "v.mp4", "--out", "labels.csv")[2]
    assert "would overwrite" in run("track", "v.mp4", "--out", "t.csv", "--draw", "v.mp4")[2]
    assert "must end in .csv" in run("track", "v.mp4", "--out", "t.json")[2]
