"""`poselets scene train|detect|evaluate`"""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
import typer

from poselets.cli import common
from poselets.cli.train import ConsoleObserver, Preset
from poselets.errors import PoseletsError, UnreadablePhoto
from poselets.scenes.report import SceneReport
from poselets.training.scenes.settings import STEPS, SceneSettings

Found = TypeVar("Found")

app = typer.Typer(
    help="Scene models: the most likely scene, given detectors for an object and its parts.",
    no_args_is_help=True,
)

ModelPath = Annotated[Path | None, typer.Option(help="A scene model.", show_default="the shipped face model")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed and input give the same result.")]


@app.command()
def train(
    paths: Annotated[
        list[Path], typer.Argument(metavar="DATASET...", help="Data sets; one must have keypoints.")
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    category: Annotated[
        str | None, typer.Option(help="What to learn.", show_default="the one with keypoints")
    ] = None,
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
    preset: Annotated[Preset, typer.Option(help="Short cascades (quick) or long ones (full).")] = Preset.full,
    seed: Seed = 0,
    images: common.Images = None,
) -> None:
    """Train a scene model. If it is interrupted, the same command resumes it."""
    from poselets.formats import read_dataset
    from poselets.scenes.model_file import save_scene_model
    from poselets.training.checkpoints import discard_checkpoints
    from poselets.training.scenes.pipeline import as_unfinished, negative_photos, train_scene_model

    datasets = [read_dataset(path, images) for path in paths]
    common.check_output(out, [*paths, *(negatives or ())])
    checkpoints = out.with_name(f"{out.name}.checkpoints")
    with common.progress_bar() as bar:
        observer = ConsoleObserver(bar, STEPS)
        model = train_scene_model(
            [as_unfinished(each) for each in datasets] if unfinished else datasets,
            msgspec.structs.replace(SceneSettings.preset(preset), seed=seed),
            category=category,
            negatives=[photo for path in negatives or () for photo in negative_photos(path, without)],
            checkpoints=checkpoints,
            observer=observer,
        )
    save_scene_model(model, out)
    discard_checkpoints(checkpoints)
    observer.say(
        f"Wrote {out}: detectors of {', '.join(model.layout.detectors)}, from {model.info.objects} objects"
    )
    raise typer.Exit(common.SOME_SKIPPED if observer.any_skipped else 0)


@app.command()
def detect(
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Photos, folders of photos, or data sets.")
    ],
    out: Annotated[Path, typer.Option(help="The COCO results file to write.")],
    model: ModelPath = None,
    draw: Annotated[Path | None, typer.Option(help="A folder for pictures of the scenes.")] = None,
    seed: Seed = 0,
    images: common.Images = None,
) -> None:
    """Write the most likely scene of each photo: its objects, their parts and their scores."""
    from poselets.batch import find_targets
    from poselets.results import write_results
    from poselets.scenes.batch import detect_scenes
    from poselets.scenes.detector import SceneDetector

    detector = SceneDetector(model, seed=seed)
    name = detector.model.layout.category
    targets = [target for path in paths for target in find_targets(path, name, images)]
    common.check_output(out, [*paths, model, *(target.path for target in targets)])
    scenes = _readable(detect_scenes(detector, targets, draw), len(targets))
    results = [record for scene in scenes for record in scene]
    write_results(results, out)
    common.console.print(f"Wrote {out}: {len(results)} of {name!r} in {len(scenes)} of {len(targets)} photos")
    raise typer.Exit(common.SOME_SKIPPED if len(scenes) < len(targets) else 0)


@app.command()
def evaluate(
    path: Annotated[
        Path, typer.Argument(metavar="DATASET", help="A project, an annotation file or a folder.")
    ],
    model: ModelPath = None,
    results: Annotated[
        Path | None, typer.Option(help="A COCO results file to measure, in place of a model.")
    ] = None,
    category: Annotated[str | None, typer.Option(help="What to measure.", show_default="the model's")] = None,
    seed: Seed = 0,
    images: common.Images = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON, with figures from 0 to 1.")] = False,
) -> None:
    """Measure precision and recall at IoU 0.3: of each detector alone, and of all combined."""
    from poselets.evaluation.report import likely_category, measurable_photos
    from poselets.formats import read_dataset
    from poselets.results import read_results
    from poselets.scenes import evaluation
    from poselets.scenes.detector import SceneDetector

    if model and results:
        raise PoseletsError("Give --model or --results, not both")
    dataset = read_dataset(path, images)
    if results:
        found = read_results(results)
        chosen = dataset.category(category) if category else likely_category(dataset, found)
        photos, report = (
            measurable_photos(dataset, chosen),
            evaluation.evaluate_results(dataset, chosen, found),
        )
    else:
        detector = SceneDetector(model, seed=seed)
        chosen = dataset.category(category or detector.model.layout.category)
        photos = measurable_photos(dataset, chosen)
        judged = _readable(evaluation.judge_photos(detector, dataset, chosen, photos), len(photos))
        report = evaluation.scene_report(chosen, detector.model.layout.detectors, judged)
        if seen := sum(detector.model.trained_on(dataset.path(photo)) for photo in photos):
            common.console.print(f"The model was trained on {seen} of these photos, which flatters it")
    print(msgspec.json.encode(report).decode() if json else _describe(report))
    raise typer.Exit(common.SOME_SKIPPED if report.photos < len(photos) else 0)


def _readable(outcomes: Iterable[Found | UnreadablePhoto], total: int) -> list[Found]:
    """What was found in the photos that could be read. The others are named."""
    found = []
    with common.progress_bar() as bar:
        for outcome in bar.track(outcomes, total, description="Detecting"):
            if isinstance(outcome, UnreadablePhoto):
                common.console.print(f"Skipped: {outcome}")
            else:
                found.append(outcome)
    if total and not found:
        raise PoseletsError("No photo could be read; if a data set's are elsewhere, give --images")
    return found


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
    return "\n".join(lines)
