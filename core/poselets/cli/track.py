"""`poselets track`"""

import time
from pathlib import Path
from typing import Annotated

import typer

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets.cli import common
from poselets.cli.outputs import check_output


def track(
    paths: Annotated[list[Path], typer.Argument(metavar="VIDEO...", help="Videos, or folders of them.")],
    out: Annotated[
        list[Path],
        typer.Option(help="A .csv for DeepLabCut's table, or an .h5 for SLEAP's. It may be given twice."),
    ],
    model: common.ModelPath = None,
    count: Annotated[int | None, typer.Option(min=1, help="There are exactly so many individuals.")] = None,
    draw: Annotated[Path | None, typer.Option(help="An MP4 to write, with the poses drawn.")] = None,
    smooth: Annotated[
        int,
        typer.Option(
            min=0, max=100, help="Smooth over so many frames each way. Raw values go to a second file."
        ),
    ] = 0,
    labels: Annotated[
        Path | None, typer.Option(help="A project whose labelled frames are to be kept.")
    ] = None,
) -> None:
    """Follow a model's category through videos. A run that was stopped goes on when it is started again.

    With several videos, each one's name is added to the names of its files.
    """
    from poselets.tracking.drawing import draw_tracks
    from poselets.tracking.labelling import show_labels
    from poselets.tracking.run import track_video, video_labels
    from poselets.tracking.store import SUFFIX
    from poselets.tracking.writers import TABLE_SUFFIXES, exported_tracks, write_tracks

    if any(each.suffix.lower() not in TABLE_SUFFIXES for each in out):
        raise PoseletsError("--out must end in .csv for DeepLabCut's table, or in .h5 for SLEAP's")
    if draw and draw.suffix.lower() != ".mp4":
        raise PoseletsError("--draw must end in .mp4")
    videos = _tagged(_videos(paths))
    tables = [("", smooth, each) for each in out] + [(".raw", 0, each) for each in out if smooth]
    for tag in videos.values():
        for ending, _, table in tables:
            check_output(_named(table, tag + ending), "tracks")
        if draw:
            check_output(_named(draw, tag), "drawn", "--draw")
    detector, skips = common.make_detector(model), common.Skips()
    dataset = common.read_labels(labels, None) if labels else None
    unfinished = {video: Path(f"{_named(out[0], tag)}{SUFFIX}") for video, tag in videos.items()}
    for video, tag in videos.items():
        start = time.monotonic()
        anchors = video_labels(dataset, video, detector.model.info) if dataset else None
        if dataset and not anchors:
            common.console.print(f"{labels} has no labelled frames of {video.name}")
        try:
            with common.watching(f"Tracking {video.name}") as progress:
                file = track_video(
                    video, unfinished[video], detector, count=count, labels=anchors, progress=progress
                )
        except UnreadablePhoto as error:
            if len(videos) == 1:
                raise
            skips(error)
            continue
        with file:
            if dataset:
                show_labels(file, dataset, video)
            for ending, radius, table in tables:
                write_tracks(file, _named(table, tag + ending), radius)
            written = [_named(table, tag + ending) for ending, _, table in tables]
            found = len(exported_tracks(file))
            common.console.print(
                f"Wrote {' and '.join(map(str, written))}: {found} track{'s' * (found != 1)} "
                f"in {len(file):,} frames, in {time.monotonic() - start:.0f} s"
            )
            if not file.tracks_in():
                common.console.print(f"No {file.info.category} was found. Is it the right --model?")
            if draw:
                with common.watching("Drawing") as progress:
                    draw_tracks(file, video, _named(draw, tag), smooth, progress)
                common.console.print(f"Wrote {_named(draw, tag)}")
            if file.info.problem:
                skips(file.info.problem)
    for each in unfinished.values():  # only now, so that a batch that is stopped keeps its finished videos
        each.unlink(missing_ok=True)
    skips.exit()


def _videos(paths: list[Path]) -> list[Path]:
    from poselets._utils.paths import find_media

    videos = []
    for path in paths:
        found = [path / name for name in find_media(path)[1]] if path.is_dir() else [path]
        if not found:
            raise PoseletsError(f"There are no videos in {path}")
        videos += found
    return list(dict.fromkeys(videos))


def _tagged(videos: list[Path]) -> dict[Path, str]:
    """What tells each video's files from the others'."""
    from poselets.formats.common.export_output import unique_names

    names = zip(videos, unique_names(each.name for each in videos), strict=True)
    return {video: f"-{Path(name).stem}" if len(videos) > 1 else "" for video, name in names}


def _named(path: Path, tag: str) -> Path:
    return path.with_stem(path.stem + tag)
