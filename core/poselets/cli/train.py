"""`poselets train`, and what `poselets scene train` shares with it."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from msgspec import Struct
from rich.progress import Progress

from poselets.cli import common
from poselets.cli.outputs import check_output
from poselets.training.progress import Observer
from poselets.training.status import share_done

if TYPE_CHECKING:
    from poselets.labels import Dataset
    from poselets.media.sources import ImageSource
    from poselets.models.kind import ModelKind

Datasets = Annotated[
    list[Path], typer.Argument(metavar="DATASET...", help="Data sets; one must have keypoints.")
]
ModelOut = Annotated[Path, typer.Option(help="The model file to write.")]
TrainedCategory = Annotated[
    str | None, typer.Option(help="What to learn.", show_default="the one with keypoints")
]


PresetName = Literal["quick", "full"]


def train(
    paths: Datasets,
    out: ModelOut,
    category: TrainedCategory = None,
    negatives: Annotated[
        list[Path] | None, typer.Option(help="A photo, or folder of photos, without it.")
    ] = None,
    preset: Annotated[PresetName, typer.Option(help="Up to 40 poselets (quick) or 200 (full).")] = "full",
    features: Annotated[
        Literal["hog", "deep"],
        typer.Option(help="Deep features are more accurate and slower, and need PyTorch."),
    ] = "hog",
    poselets: Annotated[int | None, typer.Option(min=1, max=400, help="How many poselets to select.")] = None,
    candidates: Annotated[
        int | None, typer.Option(min=1, max=3000, help="How many to select them from.")
    ] = None,
    any_rotation: Annotated[
        bool | None,
        typer.Option(
            "--any-rotation/--no-any-rotation",
            help="Find objects that face any way, such as animals seen from above.",
            show_default="on if the labelled ones do",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed and data give the same model.")] = 0,
    images: common.Images = None,
) -> None:
    """Train a detector. If it is interrupted, the same command resumes it."""
    from poselets.models.poselet.kind import POSELETS
    from poselets.training.readiness import faces_any_way
    from poselets.training.training_set import gather_training_set

    check_output(out, "model")
    datasets = [common.read_labels(path, images) for path in paths]
    common.fetch_weights(features)
    if any_rotation is None and (any_rotation := faces_any_way(gather_training_set(datasets, category))):
        common.console.print("The labelled objects face many ways, so --any-rotation is on")
    chosen = {"seed": seed, "any_rotation": any_rotation, "poselets": poselets, "candidates": candidates}
    settings = POSELETS.settings(preset, {**chosen, "features": features})
    observer = run_training(POSELETS, datasets, settings, out, category, negatives or ())
    model = POSELETS.describe(out)
    observer.remark(
        f"Wrote {out}: {model.poselets} poselets of {model.category!r}, "
        f"which cover {model.coverage:.0%} of {model.objects} objects"
    )
    observer.skips.exit()


class ConsoleObserver(Observer):
    def __init__(self, bar: Progress, steps: Mapping[str, float]) -> None:
        self._steps = steps
        self._bar, self._task = bar, bar.add_task("Starting", total=1)
        self._start, self._step = time.monotonic(), ""
        self.skips = common.Skips()

    def remark(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._start), 60)
        common.console.print(f"{minutes:2}:{seconds:02}  {text}")

    def progress(self, step: str, done: float) -> None:
        if step != self._step:
            self._step = step
            self.remark(step)
        self._bar.update(self._task, description=step, completed=share_done(self._steps, step, done))

    def skipped(self, reason: str) -> None:
        self.skips(reason)


def run_training(
    kind: "ModelKind",
    datasets: Sequence["Dataset"],
    settings: Struct,
    out: Path,
    category: str | None,
    negatives: Sequence["ImageSource | Path"],
) -> ConsoleObserver:
    """Train with a progress bar, keeping checkpoints beside `out` until the model is written."""
    from poselets.training.checkpoints import discard_checkpoints

    checkpoints = out.with_name(f"{out.name}.checkpoints")
    with common.progress_bar() as bar:
        observer = ConsoleObserver(bar, kind.steps_for(settings))
        kind.train(
            datasets,
            settings,
            out,
            category=category,
            negatives=negatives,
            checkpoints=checkpoints,
            observer=observer,
        )
    discard_checkpoints(checkpoints)
    return observer
