"""Times `poselets track` and measures its tracks.

python benchmarks/tracking.py labelled VIDEO LABELS.slp --model M [--count N]   against every frame's labels
python benchmarks/tracking.py speed VIDEO --model M [--count N]                 frames a second
python benchmarks/tracking.py resnet VIDEO                                      one bare ResNet-50 pass at stride 16
python benchmarks/tracking.py touching VIDEO --model M [--count 2]              with a second animal pasted on
python benchmarks/tracking.py memory VIDEO --model M [--count N] [--repeats 5]  over the video played many times

For `labelled`, train on frames 37, 112, 187...; they are left out. `touching` takes one dark animal and a still camera.
"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import av
import cv2
import h5py
import numpy as np
from scipy.ndimage import gaussian_filter1d

from poselets import Detector
from poselets.media.video import Video
from poselets.tracking import TrackFile, Tracks, find_suspects, swap, track_video, write_tracks
from poselets.tracking.geometry import centers, lengths, pose_distances
from poselets.tracking.tracks import assign
from rigs.timing import POSELETS, command, timed

FOUND = 0.25  # body lengths between a pose and its label
OVERLAP = 250  # pixels that the bodies of a pasted pair share
TRAINED = slice(37, None, 75)


def compare(poses, truth, skipped=slice(0)):
    """Both are (frames, individuals, K, 2)."""
    matched, switches, last = np.full_like(truth, np.nan), 0, {}
    for frame, (found, wanted) in enumerate(zip(poses, truth, strict=True)):
        for individual, track in assign(pose_distances(wanted[:, None], found), FOUND).items():
            matched[frame, individual] = found[track]
            switches += last.get(individual, track) != track
            last[individual] = track
    errors = np.delete(lengths(matched - truth), skipped, axis=0)
    right_count = (~np.isnan(poses).all(axis=(2, 3))).sum(axis=1) == truth.shape[1]
    print(
        f"{poses.shape[1]} tracks, {switches} identity switches; so many in {right_count.mean():.1%} of frames, "
        f"and all found in {(~np.isnan(errors).all(axis=2)).all(axis=1).mean():.1%}; "
        f"mean error {np.nanmean(errors):.2f} px, median {np.nanmedian(errors):.2f}"
    )


def speed(options, folder, video=None):
    """The whole command's poses, (frames, tracks, K, 2) in SLEAP's coordinates."""
    count = ("--count", options.count) if options.count else ()
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    words = "track", video or options.video, "--model", options.model, "--out", folder / "t.h5", *count
    seconds, _ = command(POSELETS, *words)
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])
    with h5py.File(folder / "t.h5") as file:
        poses = file["tracks"][:].transpose(3, 0, 2, 1)
    print(
        f"{len(poses)} frames in {seconds:.1f} s ({cpu:.1f} s of CPU): {len(poses) / seconds:.0f} a second; "
        f"{poses.shape[1]} tracks, present in {(~np.isnan(poses[:, :, 0, 0])).sum(axis=0).tolist()} frames"
    )
    return poses


def sleap_poses(path):
    with h5py.File(path) as file:
        frames, instances, points = file["frames"][:], file["instances"][:], file["points"][:]
    places = np.where(points["visible"][:, None], np.column_stack([points["x"], points["y"]]), np.nan)
    poses = np.full((len(frames), instances["track"].max() + 1, len(points) // len(instances), 2), np.nan)
    for frame in frames:
        for each in instances[frame["instance_id_start"] : frame["instance_id_end"]]:
            poses[frame["frame_idx"], each["track"]] = places[each["point_id_start"] : each["point_id_end"]]
    return poses


def labelled(options, folder):
    poses, truth = speed(options, folder), sleap_poses(options.labels)
    compare(poses, truth, TRAINED)
    start = 2 * len(truth) // 3
    print("In the last third:")
    compare(poses[start:], truth[start:], slice((TRAINED.start - start) % TRAINED.step, None, TRAINED.step))


def resnet(options, _):
    import torch
    from transformers import ResNetModel

    network = ResNetModel.from_pretrained("microsoft/resnet-50").eval()
    for layer in network.encoder.stages[-1].modules():  # the last stage is dilated instead, as in DeepLabCut
        if isinstance(layer, torch.nn.Conv2d):
            layer.stride = 1, 1
            if layer.kernel_size == (3, 3):
                layer.dilation = layer.padding = 2, 2
    with Video(options.video) as video, torch.inference_mode():
        frames = [torch.tensor(video.read(each)).permute(2, 0, 1)[None] / 255 for each in range(12)]
        cells = network(frames[0]).last_hidden_state.shape[2:]
        seconds = np.median([timed(network, each)[0] for each in frames])
    print(
        f"ResNet-50 in float32, {video.size} to {tuple(cells)[::-1]} cells: {1 / seconds:.1f} frames a second"
    )


def paste_second(source, poses, target, frames):
    """Each frame gets the animal of a later one, pushed against its own. Gives the (frames, 2, K, 2) poses."""
    later = len(poses) // 2
    with Video(source) as video, video.reopened() as ahead, av.open(str(target), "w") as container:
        size = np.array(video.size)
        floor = np.median([video.read(each)[..., 1] for each in range(0, len(video), 100)], axis=0)

        def animal(pixels):
            """With and without its tail and shadow."""
            dark, black = np.uint8(floor - pixels[..., 1] > 50), np.uint8(pixels[..., 1] < 0.3 * floor)
            return dark, cv2.morphologyEx(black, cv2.MORPH_OPEN, np.ones((11, 11), np.uint8))

        def shifted(image, shift):
            return cv2.warpAffine(image, np.column_stack([np.eye(2), shift]), video.size)

        inwards = gaussian_filter1d(size / 2 - centers(poses[:frames]), 10, axis=0)
        angles = gaussian_filter1d(np.unwrap(np.arctan2(*inwards.T[::-1])), 15)
        stream = container.add_stream("libx264", 30, {"preset": "ultrafast", "crf": "18"})
        (stream.cctx.width, stream.cctx.height), truth = video.size, []
        for number, angle in enumerate(angles):
            own, other = video.read(number), ahead.read(later + number)
            (_, body), (outline, other_body) = animal(own), animal(other)
            start = centers(poses[number]) - centers(poses[later + number])
            shifts = (start + each * np.array([np.cos(angle), np.sin(angle)]) for each in range(16, 300, 2))
            shift = next(
                each for each in shifts if np.count_nonzero(body & shifted(other_body, each)) < OVERLAP
            )
            alpha = shifted(cv2.blur(cv2.dilate(255 * outline, None), (3, 3)), shift)[..., None] / np.float32(
                255
            )
            pixels = np.minimum(own, np.uint8(alpha * shifted(other, shift) + (1 - alpha) * own))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
            truth.append([poses[number], poses[later + number] + shift])
        container.mux(stream.encode())
    return np.array(truth)


def touching(options, folder):
    """The reference is the model's own track of each animal alone."""
    with track_video(options.video, folder / "one.tracks", options.model, count=1) as file:
        alone = file.read(smooth=2).keypoints[:, 0, :, :2] - 0.5
    known = np.flatnonzero(~np.isnan(alone[:, 0, 0]))
    alone = alone[known[np.searchsorted(known, np.arange(len(alone))).clip(max=len(known) - 1)]]
    truth = paste_second(options.video, alone, folder / "two.mp4", options.frames)
    compare(speed(options, folder, folder / "two.mp4"), truth)
    detector = Detector(options.model)
    with Video(folder / "two.mp4") as video:
        counts = [
            len(detector.detect(video.read(n)).above(detector.threshold)) for n in range(0, len(video), 20)
        ]
    print(f"Frame by frame, the detector finds two in {np.mean(np.equal(counts, 2)):.0%}")


def memory(options, folder):
    with av.open(str(options.video)) as source, av.open(str(folder / "long.mp4"), "w") as long:
        stream = long.add_stream_from_template(original := source.streams.video[0])
        for repeat in range(options.repeats):
            source.seek(0)
            for packet in (each for each in source.demux(original) if each.size):
                packet.pts += repeat * original.duration
                packet.dts += repeat * original.duration
                packet.stream = stream
                long.mux(packet)

    def report(done, total):
        if done % (total // 5) == 0:
            print(
                f"After {done:,} frames: peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB"
            )

    with track_video(
        folder / "long.mp4", folder / "t.tracks", options.model, count=options.count, progress=report
    ) as file:
        info, part = file.info, file.read(0, 1080)
    with TrackFile.create(folder / "hour.tracks", info) as hour:
        for start in range(0, 108_000, len(part.scores)):
            hour.append(Tracks(start, part.names, part.keypoints, part.scores, part.labelled))
        print(f"These tracks repeated for an hour: {hour.path.stat().st_size / 1e6:.0f} MB")
        for name, work in {
            "read one frame": lambda: hour.read(77_777, 77_778),
            "read all": hour.read,
            "swap": lambda: hour.apply(swap(hour, 0, len(part.names) - 1, 10)),
            "find suspects": lambda: find_suspects(hour),
            "write CSV": lambda: write_tracks(hour, folder / "t.csv"),
            "write HDF5": lambda: write_tracks(hour, folder / "t.h5"),
        }.items():
            cpu = time.process_time()
            print(f"  {name}: {1e3 * timed(work)[0]:.1f} ms ({1e3 * (time.process_time() - cpu):.1f} of CPU)")


if __name__ == "__main__":
    measures = {each.__name__: each for each in (labelled, speed, resnet, touching, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("video", type=Path)
    parser.add_argument("labels", type=Path, nargs="?")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--count", type=int)
    parser.add_argument("--frames", type=int, default=400, help="for touching")
    parser.add_argument("--repeats", type=int, default=5, help="for memory")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        measures[arguments.measure](arguments, Path(temporary))
