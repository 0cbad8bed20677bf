"""Frame n of each video here shows n in black and white bars."""

import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import av
import numpy as np
import pytest

from poselets._utils import SAMPLE_DATA
from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets.media import VideoFrame
from poselets.media.video import Video
from videos import COUNT, H264, shown, write

OPEN_GOP = "libx264", {"x264-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0:open-gop=1"}
MPEG2 = "mpeg2video", {"g": "12", "bf": "2"}
UNEVEN = np.cumsum([0] + [1] * 40 + [7, 2, 3] * 20)[:COUNT].tolist()


def assert_exact(video, expected):
    assert [shown(video.read(number)) for number in range(len(video))] == list(expected)
    numbers = [*np.random.default_rng(0).permutation(len(video)).tolist(), 5, 5]
    assert [shown(video.read(each)) for each in numbers] == [expected[each] for each in numbers]


@pytest.mark.parametrize(
    ("name", "codec", "ticks"),
    [
        ("uneven.mp4", H264, UNEVEN),
        ("uneven.mkv", H264, UNEVEN),
        ("uneven.ts", H264, UNEVEN),
        ("uneven.webm", ("libvpx-vp9", {"g": "12", "deadline": "realtime"}), UNEVEN),
        ("uneven.avi", ("mjpeg", {}), UNEVEN),
        ("uneven.wmv", ("wmv2", {}), UNEVEN),
        ("one-keyframe.mp4", ("libx264", {"x264-params": "bframes=16:b-adapt=0:scenecut=0"}), range(COUNT)),
        ("open-gop.mp4", OPEN_GOP, range(COUNT)),
        ("no-timestamps.avi", H264, range(COUNT)),
        ("no-timestamps.h264", H264, range(COUNT)),
        ("b-frames.avi", ("mpeg4", {"bf": "2"}), range(COUNT)),
        ("late-start.mpg", MPEG2, range(COUNT)),
    ],
)
def test_frames_are_exact_in_any_order(tmp_path, name, codec, ticks):
    with Video(write(tmp_path / name, codec, ticks)) as video:
        assert (video.size, video.truncated) == ((128, 32), False)
        assert video.times == pytest.approx(np.array(ticks) / 25, abs=1e-3)
        assert_exact(video, range(COUNT))


def test_frames_that_an_edit_list_trims_are_not_counted(tmp_path):
    with Video(write(tmp_path / "trimmed.mp4", ticks=range(-5, 45))) as video:
        assert_exact(video, range(5, 50))


def test_joined_recordings_whose_timestamps_start_again(tmp_path):
    parts = [write(tmp_path / f"{first}.ts", ticks=range(50), first=first) for first in (0, 50)]
    (tmp_path / "joined.ts").write_bytes(b"".join(each.read_bytes() for each in parts))
    with Video(tmp_path / "joined.ts") as video:
        assert_exact(video, range(COUNT))


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_frames_are_upright(tmp_path, degrees):
    with Video(write(tmp_path / "turned.mp4", ticks=[0], rotation=degrees, first=3)) as video:
        assert video.read(0).shape[1::-1] == video.size
        assert shown(np.rot90(video.read(0), -degrees // 90)) == 3


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv", "cut.avi"])
@pytest.mark.parametrize("share", [0.8, 0.83, 0.86])
def test_a_truncated_video_keeps_its_first_frames_and_says_where_it_stops(tmp_path, name, share):
    path = write(tmp_path / name, ("mjpeg", {}) if name == "cut.avi" else H264)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with Video(path) as video:
        assert 40 < len(video) < COUNT
        assert_exact(video, range(len(video)))
    assert f"{name} breaks off after frame {len(video) - 1}," in video.warning
    with pytest.raises(UnreadablePhoto, match="breaks off"):
        VideoFrame(path, COUNT - 1).read()


def test_a_damaged_frame_is_named_and_the_others_keep_their_numbers(tmp_path):
    path = write(tmp_path / "damaged.mov", ("mjpeg", {}))
    with av.open(str(path)) as container:
        start, size = [(each.pos, each.size) for each in container.demux()][50]
    with path.open("r+b") as file:
        file.seek(start)
        file.write(bytes(size))
    with Video(path) as video, pytest.raises(PoseletsError, match="damaged at frame 50"):
        video.read(50)
    others = [each for each in range(COUNT) if each != 50]
    assert [shown(VideoFrame(path, each).read()) for each in others] == others


def test_reading_a_video_through_can_be_cancelled(tmp_path):
    def cancel(done, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Video(write(tmp_path / "a.mp4", ticks=range(3)), cancel)


def test_threads_read_the_frames_of_many_videos_at_once(tmp_path):
    paths = [write(tmp_path / f"{first}.mp4", first=first) for first in range(5)]
    wanted = np.random.default_rng(0).integers((5, COUNT), size=(150, 2)).tolist()
    with ThreadPoolExecutor(6) as pool:
        found = pool.map(lambda each: shown(VideoFrame(paths[each[0]], each[1]).read()), wanted)
        assert list(found) == [first + number for first, number in wanted]


def test_a_frame_is_known_by_its_video_and_number_whatever_the_tags(tmp_path):
    path, tagged = write(tmp_path / "a.mp4"), tmp_path / "b.mp4"
    tagged.write_bytes(path.read_bytes().replace(b"VideoHandler", b"Vid\xe9oHandler"))
    first = VideoFrame(path, 3).identity()
    assert VideoFrame(tagged, 3).identity() == first != VideoFrame(path, 4).identity()
    write(path, first=9, ticks=range(50))
    assert VideoFrame(path, 3).identity() != first
    assert shown(VideoFrame(path, 3).read()) == 12


def test_a_jump_follows_the_x264_build_that_only_the_first_packet_names(tmp_path):
    """Old builds coded 4:4:4 differently. So a file that falsely names one must decode differently, too."""
    path, old = tmp_path / "new.mp4", tmp_path / "old.mp4"
    with av.open(str(path), "w") as container, av.open(str(SAMPLE_DATA / "video" / "passing.mp4")) as sample:
        stream = container.add_stream("libx264", 25, {"g": "6", "crf": "20"})
        stream.cctx.width, stream.cctx.height, stream.cctx.pix_fmt = 240, 180, "yuv444p"
        for frame in islice(sample.decode(video=0), 12):
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(frame.to_ndarray(format="rgb24"), "rgb24"))
            )
        container.mux(stream.encode())
    old.write_bytes(re.sub(rb"x264 - core \d+", b"x264 - core 148", path.read_bytes()))
    assert (VideoFrame(old, 11).read() != VideoFrame(path, 11).read()).any()
