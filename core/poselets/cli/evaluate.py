"""`poselets evaluate`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from poselets.cli import common
from poselets.errors import PoseletsError

if TYPE_CHECKING:
    from poselets.evaluation.report import Report


def evaluate(
    path: Annotated[
        Path, typer.Argument(metavar="DATASET", help="A project, an annotation file or a folder.")
    ],
    model: common.ModelPath = None,
    results: Annotated[
        Path | None, typer.Option(help="A COCO results file to measure, in place of a model.")
    ] = None,
    category: Annotated[str | None, typer.Option(help="What to measure.", show_default="the model's")] = None,
    scores: common.Scores = common.ScoreKind.context,
    poselets: common.PoseletCount = None,
    fast: common.Fast = False,
    no_verify: common.NoVerify = False,
    no_align: common.NoAlign = False,
    no_refine: common.NoRefine = False,
    images: common.Images = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, with figures from 0 to 1.")] = False,
) -> None:
    """Measure a model, or any detector's results, against labels."""
    from poselets.batch import Target
    from poselets.evaluation import report
    from poselets.formats import read_dataset
    from poselets.labels.fit import without_misfits
    from poselets.results import read_results

    if model and results:
        raise PoseletsError("Give --model or --results, not both")
    dataset, skipped = read_dataset(path, images), 0
    misfits = without_misfits(dataset)[1]
    for reason in misfits:
        common.console.print(f"Skipped: {reason}", markup=False)
    if results:
        found = read_results(results)
        chosen = dataset.category(category) if category else report.likely_category(dataset, found)
    else:
        detector = common.make_detector(model, scores, poselets, fast, no_verify)
        chosen = dataset.category(category or detector.model.info.category)
        photos = report.measurable_photos(dataset, chosen)
        targets = [Target.of(dataset, photo, chosen) for photo in photos]
        segment = no_align or no_refine or (detector.model.shapes and report.has_masks(photos, chosen))
        stage = common.mask_stage(no_align, no_refine) if segment else None
        found, skipped = common.run_detector(detector, targets, masks=stage)
        if seen := sum(detector.model.trained_on(target.path) for target in targets):
            common.console.print(f"The model was trained on {seen} of these photos, which flatters it")
    measured = report.evaluate(dataset, chosen, found)
    print(msgspec.json.encode(measured).decode() if json else _describe(measured))
    raise typer.Exit(common.SOME_SKIPPED if skipped or misfits else 0)


def _describe(report: "Report") -> str:
    rows = {
        "AP, VOC2007 11-point": f"{report.ap:.1%}",
        "AP, whole area": f"{report.ap_area:.1%}",
        "Recall at any score": f"{report.recall:.1%}",
    }
    if report.pixel_iou is not None:
        rows["Pixel IoU"] = f"{report.pixel_iou:.1%}"
    coco = {
        "box AP": report.coco_box,
        "keypoint AP (OKS)": report.coco_keypoints,
        "mask AP": report.coco_mask,
    }
    for name, figures in coco.items():
        if figures:
            rows[f"COCO {name}"] = "{ap:.1%}  ({ap50:.1%} at 0.5, {ap75:.1%} at 0.75)".format(**figures)
    for rate, recall in report.torso_roc or ():
        rows[f"Torsos found, {rate:g} false a photo"] = f"{recall:.1%}"
    heading = f"{report.category}: {report.objects} objects in {report.photos} photos, {report.detections} detections"
    return "\n".join([heading, *(f"{name:34}{value}" for name, value in rows.items())])
