"""`poselets detect`, and what `poselets scene detect` shares with it."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from poselets._utils.errors import UnreadablePhoto
from poselets._utils.progress import readable
from poselets.cli import common
from poselets.cli.outputs import check_output

if TYPE_CHECKING:
    from poselets.formats.coco.results import Result
    from poselets.models.batch import DetectionTarget
    from poselets.models.categories import ModelCategory

Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="Photos, folders of photos, or data sets.")
]
Out = Annotated[Path, typer.Option(help="The COCO results file to write.")]
Draw = Annotated[Path | None, typer.Option(help="A folder for pictures of the likely detections.")]


def detect(
    paths: Paths,
    out: Out,
    model: common.ModelPath = None,
    scores: common.Scores = "Q",
    poselets: common.PoseletCount = None,
    fast: common.Fast = False,
    no_verify: common.NoVerify = False,
    masks: Annotated[
        bool, typer.Option("--masks", help="Segment the objects that pass the mask cut-off.")
    ] = False,
    no_align: common.NoAlign = False,
    no_refine: common.NoRefine = False,
    draw: Draw = None,
    images: common.Images = None,
) -> None:
    """Find a model's category in photos, and write every hypothesis with its score."""
    from poselets.models.poselet.batch import detect_all

    detector, skips = common.make_detector(model, scores, poselets, fast, no_verify), common.Skips()
    stage = common.mask_stage(no_align, no_refine) or ("refined" if masks else None)
    run = partial(detect_all, detector, draw=draw, masks=stage)
    results, photos = write_detections(paths, images, detector.model.info, run, out, skips)
    likely = sum(result.score >= detector.threshold for result in results)
    common.console.print(
        f"Wrote {out}: {len(results)} detections in {photos}, "
        f"{likely} above the model's threshold of {detector.threshold:.2f}"
    )
    skips.exit()


def write_detections(
    paths: Sequence[Path],
    images: Path | None,
    model: "ModelCategory",
    detect: Callable[[list["DetectionTarget"]], Iterable["list[Result] | UnreadablePhoto"]],
    out: Path,
    skips: common.Skips,
) -> tuple[list["Result"], str]:
    """The records, and in words how many of the photos have any."""
    from poselets.formats.coco.detections import write_results
    from poselets.labels.keypoint_matching import mismatch_notice
    from poselets.models.batch import find_targets

    targets = [target for path in paths for target in find_targets(path, model, images, common.console.print)]
    for category in dict.fromkeys(target.category for target in targets):
        if category and (notice := mismatch_notice(model.skeleton, category)):
            common.console.print(notice)
    check_output(out, "results")
    with common.watching("Detecting") as progress:
        found = readable(targets, detect(targets), progress, skips)
    results = [record for _, records in found for record in records]
    write_results(results, out)
    return results, f"{sum(bool(records) for _, records in found)} of {len(targets)} photos"
