import csv
from dataclasses import replace

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from poselets import PoseletsError, write_tracks
from poselets.labels import Box, Instance, Skeleton
from poselets.tracking import (
    Reason,
    TrackFile,
    TrackInfo,
    Tracks,
    delete,
    find_suspects,
    join,
    rename,
    split,
    swap,
)

BODY = np.array([[0, 0, 0.9], [20, 0, 0.9], [40, 5, 0.9]], np.float32)


def walking(frames, count=2):
    """Individuals that walk to the right at a pixel a frame, 100 pixels apart."""
    tracks = Tracks.empty(0, frames, "abcdef"[:count], 3)
    tracks.keypoints[:], tracks.scores[:] = BODY, 0.9
    tracks.keypoints[..., 0] += np.arange(frames)[:, None, None]
    tracks.keypoints[..., 1] += 100 * np.arange(count)[:, None]
    return tracks


def hide(tracks, where):
    tracks.keypoints[where] = tracks.scores[where] = np.nan


def stored(folder, tracks, count=None):
    skeleton = Skeleton(("head", "back", "tail"))
    info = TrackInfo(
        video="v.mp4", frames=tracks.stop, size=(64, 48), category="x", skeleton=skeleton, count=count
    )
    file = TrackFile.create(folder / "v.tracks", info)
    file.append(tracks.between(0, 7))
    file.append(tracks.between(7, tracks.stop))
    return file


def label(pose, name=""):
    return Instance(1, 1, Box(0, 0, 1, 1), tuple((pose * (1, 1, 0) + (0, 0, 2)).ravel()), individual=name)


def test_any_stretch_reads_back_after_reopening_and_truncating(tmp_path):
    random, tracks = np.random.default_rng(0), walking(700, 3)
    hide(tracks, random.random((700, 3)) < 0.3)
    stored(tmp_path, tracks).close()
    with TrackFile(tmp_path / "v.tracks") as file:
        for start, stop in np.sort(random.integers(0, 720, (20, 2))).tolist():
            assert_array_equal(file.read(start, stop, [2, 0]).keypoints, tracks.keypoints[start:stop, [2, 0]])
        file.truncate(300)
        assert_array_equal(file.read().keypoints, tracks.keypoints[:300])


def test_random_edits_do_what_they_do_to_arrays_and_are_undone(tmp_path):
    random, tracks = np.random.default_rng(1), walking(600, 3)
    hide(tracks, random.random((600, 3)) < 0.4)
    file, expected, done = stored(tmp_path, tracks), tracks.keypoints.copy(), []
    for kind in [swap, join, split] * 4:
        (a, b), start = random.permutation(expected.shape[1])[:2].tolist(), int(random.integers(200))
        rows = np.arange(600) >= start
        if kind is split:
            b, expected = expected.shape[1], np.hstack([expected, expected[:, :1] * np.nan])
        elif kind is join:
            rows &= np.isnan(expected[:, a, 0, 0]) & ~np.isnan(expected[:, b, 0, 0])
        if rows.any():
            done.append(split(file, a, start) if kind is split else kind(file, a, b, start))
            file.apply(done[-1])
            expected[np.ix_(rows, [a, b])] = expected[np.ix_(rows, [b, a])]
            assert_array_equal(file.read().keypoints, expected)
    with pytest.raises(PoseletsError, match="no longer fits"):
        file.apply(done[0].inverse())
    for edit in reversed(done):
        file.apply(edit.inverse())
    assert file.names == tracks.names
    assert_array_equal(file.read().keypoints, tracks.keypoints)


def test_a_reader_outlasts_an_undone_split_and_a_detached_one_does_not_see_it(tmp_path):
    tracks = walking(20)
    with stored(tmp_path, tracks) as file, TrackFile(file.path) as detached:
        file.apply(edit := split(file, 0, 10))
        detached.detach()
        file.apply(edit.inverse())
        assert file.read(tracks=[2, 0]).present.tolist() == [[False, True]] * 20
        assert_array_equal(detached.read(10).keypoints[:, 2], tracks.keypoints[10:, 0])


def test_renaming_from_a_frame_on(tmp_path):
    file = stored(tmp_path, walking(20))
    file.apply(rename(file, 0, "female"))
    file.apply(rename(file, 1, "male", 10))
    file.apply(rename(file, 0, "male", 15))
    assert file.names == ("female", "b", "male")
    assert_array_equal(
        file.read().keypoints[[9, 10, 15], :, 0, 1], [[0, 100, np.nan], [0, np.nan, 100], [100, np.nan, 0]]
    )
    with pytest.raises(PoseletsError, match="needs a name"):
        file.apply(rename(file, 0, " "))


def test_labels_are_shown_in_place_of_poses_and_never_smoothed(tmp_path):
    tracks = walking(20)
    file = stored(tmp_path, tracks)
    moved = tracks.keypoints + np.array([3, 3, 0])
    file.labels = {4: [label(moved[4, 1])], 9: [label(moved[9, 1], "a")]}
    shown = file.read(smooth=3)
    assert np.argwhere(shown.labelled).tolist() == [[4, 1], [9, 0]]
    assert_array_equal(shown.keypoints[shown.labelled][..., :2], moved[[4, 9], 1, :, :2])
    assert_array_equal(file.read(9, 10, [1]).keypoints[0, 0], tracks.keypoints[9, 0])
    file.labels = {}
    assert_array_equal(file.read().keypoints, tracks.keypoints)


def test_an_unnamed_label_never_hides_one_that_names_the_track(tmp_path):
    tracks = walking(10)
    hide(tracks, np.s_[:, 1])
    file, far = stored(tmp_path, tracks), BODY + np.array([500, 0, 0])
    file.labels = {0: [label(BODY), label(far, "a")]}
    assert_array_equal(file.read(0, 1).keypoints[0, ..., :2], [far[:, :2], BODY[:, :2]])


def test_names_that_look_like_formulas_stay_text_in_the_table(tmp_path):
    write_tracks(stored(tmp_path, replace(walking(8), names=("=1+1", "-1"))), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text("utf-8").splitlines()[1].split(",")[1::9] == ["'=1+1", "'-1"]


def test_smoothing_is_a_weighted_line_fit_that_keeps_gaps(tmp_path):
    random, tracks = np.random.default_rng(2), walking(300, 1)
    tracks.keypoints[:] += random.uniform(-0.8, 0.1, tracks.keypoints.shape)
    hide(tracks, np.s_[262:264])
    file = stored(tmp_path, tracks)
    time = np.array([-3, -2, -1, 0, 3])
    x, _, confidence = tracks.keypoints[261 + time, 0, 1].T
    line = np.polyfit(time, x, 1, w=np.sqrt((confidence + 0.01) * (1 - (time / 4) ** 2)))
    assert_allclose(file.read(261, 262, smooth=3).keypoints[0, 0, 1, 0], line[1], atol=1e-3)
    assert_array_equal(np.isnan(file.read(smooth=3).keypoints), np.isnan(tracks.keypoints))


def test_each_kind_of_suspect_is_found_once(tmp_path):
    tracks = walking(1100)
    tracks.keypoints[50, 0, 2, 0] += 30
    tracks.scores[100:110, 1] = 0.2
    tracks.keypoints[200:220, 0, 1, 2] = 0.01
    tracks.keypoints[600:900, 0, 0, 2] = 0.01  # so often that it is taken to be hidden
    hide(tracks, np.s_[1020:1030, 0])
    hide(tracks, np.s_[1090:, 1])
    tracks.keypoints[:, 1, :, 1] -= np.maximum(90 - abs(np.arange(1100) - 500), 0)[:, None]
    suspects = find_suspects(stored(tmp_path, tracks, count=2))
    assert [(each.start, each.track, each.reason) for each in suspects] == [
        (50, 0, Reason.JUMP),
        (100, 1, Reason.LOW_CONFIDENCE),
        (200, 0, Reason.LOST_KEYPOINT),
        (494, 0, Reason.NEAR_SWAP),
        (1020, 0, Reason.GAP),
        (1090, 1, Reason.GAP),
    ]


def test_another_kind_of_file_is_refused(tmp_path):
    (tmp_path / "v.tracks").write_text("not tracks" * 100)
    with pytest.raises(PoseletsError, match="cannot be read"):
        TrackFile(tmp_path / "v.tracks")


@pytest.mark.parametrize("count", [0, 3])
def test_both_tables_hold_gaps_and_any_names(tmp_path, count):
    tracks = replace(walking(1100, count), names=('nan, "a"', "é", "c")[:count])
    hide(tracks, np.s_[1000:, :1])
    file = stored(tmp_path, tracks)
    expected = tracks.keypoints if count else np.full((1100, 1, 3, 3), np.nan)
    write_tracks(file, tmp_path / "t.CSV"), write_tracks(file, tmp_path / "t.h5")
    rows = list(csv.reader((tmp_path / "t.CSV").read_text("utf-8").splitlines()))
    assert tuple(rows[1][1::9]) == (tracks.names or ("track1",))
    assert_allclose(
        [[float(cell or "nan") for cell in row[1:]] for row in rows[4:]], expected.reshape(1100, -1)
    )
    with h5py.File(tmp_path / "t.h5") as table:
        assert [each.decode() for each in table["track_names"]] == rows[1][1::9]
        assert_allclose(table["tracks"][:].transpose(3, 0, 2, 1), expected[..., :2] - 0.5)
        assert_array_equal(table["track_occupancy"], ~np.isnan(expected[..., 0, 0]))


@pytest.mark.parametrize(
    ("count", "complete", "expected"),
    [(1, (), {"a": 300}), (None, {1}, {"a": 300}), (None, (), {"a": 1, "track2": 300})],
)
def test_a_label_that_is_far_from_every_pose_is_exported(tmp_path, count, complete, expected):
    file = stored(tmp_path, walking(9, 1), count)
    file.labels, file.complete = {1: [label(BODY + 300)]}, complete
    write_tracks(file, tmp_path / "t.h5")
    with h5py.File(tmp_path / "t.h5") as table:
        assert (
            dict(zip(table["track_names"].asstr(), table["tracks"][:, 0, 0, 1] + 0.5, strict=True))
            == expected
        )


def test_an_unnamed_label_is_exported_in_a_track_that_was_deleted(tmp_path):
    file = stored(tmp_path, walking(9))
    file.apply(delete(file, 1))
    file.labels = {1: [label(BODY + 300)]}
    write_tracks(file, tmp_path / "t.h5")
    with h5py.File(tmp_path / "t.h5") as table:
        assert table["tracks"][:, 0, 0, 1].tolist() == [0.5, 299.5]
