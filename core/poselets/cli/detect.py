"""`poselets detect`"""

from pathlib import Path
from typing import Annotated

import typer

from poselets.cli import common


def detect(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, folders of photos, or data sets.")
    ],
    out: Annotated[Path, typer.Option(help="The COCO results file to write.")],
    model: common.ModelPath = None,
    scores: common.Scores = common.ScoreKind.context,
    poselets: common.PoseletCount = None,
    fast: common.Fast = False,
    no_verify: common.NoVerify = False,
    masks: Annotated[
        bool, typer.Option("--masks", help="Segment the objects that pass the mask cut-off.")
    ] = False,
    no_align: common.NoAlign = False,
    no_refine: common.NoRefine = False,
    draw: Annotated[Path | None, typer.Option(help="A folder for pictures of the likely detections.")] = None,
    images: common.Images = None,
) -> None:
    """Find a model's category in photos, and write every hypothesis with its score."""
    from poselets.batch import find_targets
    from poselets.results import write_results

    detector = common.make_detector(model, scores, poselets, fast, no_verify)
    targets = [
        target for path in paths for target in find_targets(path, detector.model.info.category, images)
    ]
    common.check_output(out, [*paths, model, *(target.path for target in targets)])
    stage = common.mask_stage(no_align, no_refine) if masks or no_align or no_refine else None
    results, skipped = common.run_detector(detector, targets, draw, stage)
    write_results(results, out)
    likely = sum(result.score >= detector.threshold for result in results)
    common.console.print(
        f"Wrote {out}: {len(results)} hypotheses in {len(targets) - skipped} of {len(targets)} photos, "
        f"{likely} above the model's threshold of {detector.threshold:.2f}"
    )
    raise typer.Exit(common.SOME_SKIPPED if skipped else 0)
