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
    images: common.Images = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, with figures from 0 to 1.")] = False,
) -> None:
    """Measure a model, or any detector's results, against labels."""
    from poselets.batch import Target
    from poselets.evaluation import report
    from poselets.formats import read_dataset
    from poselets.results import read_results

    if model and results:
        raise PoseletsError("Give --model or --results, not both")
    dataset, skipped = read_dataset(path, images), 0
    if results:
        found = read_results(results)
        chosen = dataset.category(category) if category else report.likely_category(dataset, found)
    else:
        detector = common.make_detector(model, scores, poselets, fast)
        chosen = dataset.category(category or detector.model.info.category)
        targets = [Target.of(dataset, photo, chosen) for photo in report.measurable_photos(dataset, chosen)]
        found, skipped = common.run_detector(detector, targets)
        if seen := sum(detector.model.trained_on(target.path) for target in targets):
            common.console.print(f"The model was trained on {seen} of these photos, which flatters it")
    measured = report.evaluate(dataset, chosen, found)
    print(msgspec.json.encode(measured).decode() if json else _describe(measured))
    raise typer.Exit(common.SOME_SKIPPED if skipped else 0)


def _describe(report: "Report") -> str:
    rows = {
        "AP, VOC2007 11-point": f"{report.ap:.1%}",
        "AP, whole area": f"{report.ap_area:.1%}",
        "Recall at any score": f"{report.recall:.1%}",
    }
    for name, figures in ("COCO box AP", report.coco_box), ("COCO keypoint AP (OKS)", report.coco_keypoints):
        if figures:
            rows[name] = "{ap:.1%}  ({ap50:.1%} at 0.5, {ap75:.1%} at 0.75)".format(**figures)
    for rate, recall in report.torso_roc or ():
        rows[f"Torsos found, {rate:g} false a photo"] = f"{recall:.1%}"
    heading = f"{report.category}: {report.objects} objects in {report.photos} photos, {report.detections} detections"
    return "\n".join([heading, *(f"{name:34}{value}" for name, value in rows.items())])
