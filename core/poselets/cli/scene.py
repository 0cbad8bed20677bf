"""`poselets scene train|detect|evaluate`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from poselets._utils.errors import PoseletsError
from poselets.cli import common
from poselets.cli.detect import Draw, Out, Paths, write_detections
from poselets.cli.evaluate import CategoryName, Json, Results, labels_to_measure, print_report, stored_results
from poselets.cli.outputs import check_output
from poselets.cli.train import Datasets, ModelOut, PresetName, TrainedCategory, run_training
from poselets.models.scene.report import SceneReport

app = typer.Typer(
    help="Scene models: the most likely scene, given detectors for an object and its parts.",
    no_args_is_help=True,
)

ModelPath = Annotated[Path | None, typer.Option(help="A scene model.", show_default="the shipped face model")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and input give the same result.")]


@app.command()
def train(
    paths: Datasets,
    out: ModelOut,
    category: TrainedCategory = None,
    negatives: Annotated[
        list[Path] | None, typer.Option(help="A photo or folder of photos without it; see --without.")
    ] = None,
    without: Annotated[
        str | None,
        typer.Option(metavar="CATEGORY", help="--negatives are data sets: take their photos without this."),
    ] = None,
    unfinished: Annotated[
        bool,
        typer.Option("--unfinished", help="DATASET does not label every object: it gives no background."),
    ] = False,
    preset: Annotated[PresetName, typer.Option(help="Short cascades (quick) or long ones (full).")] = "full",
    seed: Seed = 0,
    images: common.Images = None,
) -> None:
    """Train a scene model. If it is interrupted, the same command resumes it."""
    from poselets.formats.locating import is_dataset
    from poselets.models.scene.kind import SCENES
    from poselets.models.scene.training.pipeline import negative_photos

    check_output(out, "model")
    datasets = [common.read_labels(path, images) for path in paths]
    places = negatives or []
    if unfinished:
        datasets = [each.as_unfinished() for each in datasets]
    photos = []
    if without is not None:
        photos = [
            photo for path in places for photo in negative_photos(common.read_labels(path, None), without)
        ]
    elif labelled := next((path for path in places if path.is_file() and is_dataset(path)), None):
        raise PoseletsError(f"{labelled} is a data set: say with --without which category its negatives lack")
    observer = run_training(
        SCENES, datasets, SCENES.settings(preset, {"seed": seed}), out, category, photos or places
    )
    model = SCENES.load(out).model
    observer.remark(
        f"Wrote {out}: detectors of {', '.join(model.layout.detectors)}, from {model.info.objects} objects"
    )
    observer.skips.exit()


@app.command()
def detect(
    paths: Paths,
    out: Out,
    model: ModelPath = None,
    draw: Draw = None,
    seed: Seed = 0,
    images: common.Images = None,
) -> None:
    """Write the most likely scene of each photo: its objects, their parts and their scores."""
    from poselets.models.scene.detector import SceneDetector
    from poselets.models.scene.kind import SCENES

    detector, skips = SceneDetector(model, seed=seed), common.Skips()
    layout, run = detector.model.layout, partial(SCENES.detect, detector, draw=draw)
    results, photos = write_detections(paths, images, layout, run, out, skips)
    common.console.print(f"Wrote {out}: {len(results)} of {layout.category!r} in {photos}")
    skips.exit()


@app.command()
def evaluate(
    path: common.DatasetPath,
    model: ModelPath = None,
    results: Results = None,
    category: CategoryName = None,
    seed: Seed = 0,
    images: common.Images = None,
    json: Json = False,
) -> None:
    """Measure precision and recall at IoU 0.3: of each detector alone, and of all combined."""
    from poselets.models.scene.detector import SceneDetector
    from poselets.models.scene.evaluation import evaluate_results, evaluate_scenes

    skips = common.Skips()
    dataset = labels_to_measure(path, images, model, results, skips)
    if results:
        report = evaluate_results(dataset, *stored_results(results, dataset, category))
    else:
        detector = SceneDetector(model, seed=seed)
        with common.watching("Detecting") as progress:
            report = evaluate_scenes(detector, dataset, category, progress=progress, skipped=skips)
    print_report(report, _describe, json, dataset, None if results else detector.model.trained_on)
    skips.exit()


def _describe(report: SceneReport) -> str:
    rows = report.rows
    width = max(map(len, rows))
    lines = [
        f"{report.category}: {report.objects} objects in {report.photos} photos",
        f"{'':{width}}  Precision  Recall  Found  False  Landmark error (of the {report.landmark_unit})",
    ]
    for name, each in rows.items():
        error = "-" if each.landmark_error is None else f"{each.landmark_error:.1%}"
        counts = f"{each.hits:5}  {each.false_alarms:5}"
        lines.append(f"{name:{width}}  {each.precision:9.3f}  {each.recall:6.3f}  {counts}  {error:>14}")
    if report.alone:
        lines.append(f"Precision at the combined recall of {report.recall:.3f} or more")
    for name, each in report.alone.items():
        lines.append(f"{name + ' alone':{width}}  {each.at_equal_recall or 'never reaches it'}")
    return "\n".join(lines)
