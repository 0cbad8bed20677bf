"""`poselets evaluate`, and what `poselets scene evaluate` shares with it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec
import typer
from msgspec.structs import replace

from poselets._utils.errors import PoseletsError
from poselets.cli import common
from poselets.evaluation.error_summary import TOLERANCE, ErrorSummary, KeypointErrors

if TYPE_CHECKING:
    from poselets.evaluation.report import EvaluationReport
    from poselets.formats.coco.results import Result
    from poselets.labels import Category, Dataset
    from poselets.media.sources import ImageSource
    from poselets.models.scene.report import SceneReport

Report = TypeVar("Report", "EvaluationReport", "SceneReport")
Results = Annotated[Path | None, typer.Option(help="A COCO results file to measure, in place of a model.")]
CategoryName = Annotated[str | None, typer.Option(help="What to measure.", show_default="the model's")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, with figures from 0 to 1.")]


def evaluate(
    path: common.DatasetPath,
    model: common.ModelPath = None,
    results: Results = None,
    category: CategoryName = None,
    scores: common.Scores = "Q",
    poselets: common.PoseletCount = None,
    fast: common.Fast = False,
    no_verify: common.NoVerify = False,
    no_align: common.NoAlign = False,
    no_refine: common.NoRefine = False,
    images: common.Images = None,
    json: Json = False,
) -> None:
    """Measure a model, or any detector's results, against labels."""
    from poselets.evaluation import report
    from poselets.models.poselet import evaluation

    skips = common.Skips()
    dataset = labels_to_measure(path, images, model, results, skips)
    if results:
        measured = report.evaluate(dataset, *stored_results(results, dataset, category))
    else:
        detector = common.make_detector(model, scores, poselets, fast, no_verify)
        stage = common.mask_stage(no_align, no_refine)
        with common.watching("Detecting") as progress:
            measured = evaluation.evaluate(
                detector, dataset, category, masks=stage, progress=progress, skipped=skips
            )
    print_report(measured, _describe, json, dataset, None if results else detector.model.trained_on)
    skips.exit()


def _describe(report: "EvaluationReport") -> str:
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
    errors = _error_table(report.keypoint_errors) if report.keypoint_errors else []
    return "\n".join([heading, *(f"{name:34}{value}" for name, value in rows.items()), *errors])


def _error_table(errors: KeypointErrors) -> list[str]:
    def line(name: str, each: ErrorSummary) -> str:
        return f"{name:34}{each.points:6}{each.mean:10.1f}{each.median:11.1f}{each.pck:10.1%}"

    return [
        f"\n{f'Keypoint errors of {errors.objects} hits':34}Points   Mean px  Median px  PCK@{TOLERANCE}",
        line("All", errors.overall),
        *(line(f"  {name}", each) for name, each in errors.by_keypoint.items()),
        *(line(f"Confidence {least} or more", each) for least, each in errors.by_confidence.items() if least),
    ]


def labels_to_measure(
    path: Path, images: Path | None, model: Path | None, results: Path | None, skips: common.Skips
) -> "Dataset":
    from poselets.labels.sizes import file_size_mismatch

    if model and results:
        raise PoseletsError("Give --model or --results, not both")
    dataset = common.read_labels(path, images)
    for photo in dataset.photos:
        if photo.complete and (reason := file_size_mismatch(photo, dataset.source(photo))):
            skips(reason)
    return dataset


def stored_results(file: Path, dataset: "Dataset", category: str | None) -> tuple["Category", list["Result"]]:
    from poselets.evaluation.report import likely_category
    from poselets.formats.coco.results import read_results

    results = read_results(file)
    return dataset.category(category) if category else likely_category(dataset, results), results


def print_report(
    report: Report,
    describe: Callable[[Report], str],
    json: bool,
    dataset: "Dataset",
    trained_on: Callable[["ImageSource"], bool] | None,
) -> None:
    """Print the figures and then, where it is seen last, a warning if the model has learnt from the photos."""
    from poselets.evaluation.report import measurable_photos

    chosen = dataset.category(report.category)
    warnings: list[str] = []
    sources = [dataset.source(photo) for photo in measurable_photos(dataset, chosen)]
    if trained_on and (seen := sum(map(trained_on, sources))):
        warnings.append(
            f"Warning: the model was trained on {seen:,} of these {len(sources):,} photos, "
            "so it does better here than it would on new ones."
        )
    for remark in report.remarks:
        common.console.print(remark)
    report = replace(report, remarks=(*report.remarks, *warnings))
    print(msgspec.json.encode(report).decode() if json else describe(report), flush=True)
    for warning in warnings:
        common.console.print(warning, style="bold red")
