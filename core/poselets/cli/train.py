"""`poselets train`"""

import time
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
import typer
from rich.progress import Progress

from poselets.cli import common
from poselets.training.progress import STEPS, Observer
from poselets.training.status import share_done


class Preset(StrEnum):
    quick = "quick"
    full = "full"


def train(
    paths: Annotated[
        list[Path], typer.Argument(metavar="DATASET...", help="Data sets; one must have keypoints.")
    ],
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    category: Annotated[
        str | None, typer.Option(help="What to learn.", show_default="the one with keypoints")
    ] = None,
    negatives: Annotated[
        list[Path] | None, typer.Option(help="A photo, or folder of photos, without it.")
    ] = None,
    preset: Annotated[Preset, typer.Option(help="Up to 40 poselets (quick) or 200 (full).")] = Preset.full,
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
    from poselets.detection.model_file import save_model
    from poselets.formats import read_dataset
    from poselets.training import pipeline
    from poselets.training.adapting import faces_any_way
    from poselets.training.checkpoints import discard_checkpoints
    from poselets.training.corpus import gather
    from poselets.training.settings import Settings

    datasets = [read_dataset(path, images) for path in paths]
    common.check_output(out, paths)
    if any_rotation is None and (any_rotation := faces_any_way(gather(datasets, category))):
        common.console.print("The labelled objects face many ways, so --any-rotation is on")
    settings = Settings.preset("quick" if preset is Preset.quick else "full")
    settings = msgspec.structs.replace(
        settings, seed=seed, any_rotation=any_rotation, poselets=poselets, candidates=candidates
    )
    checkpoints = out.with_name(f"{out.name}.checkpoints")
    with common.progress_bar() as bar:
        observer = ConsoleObserver(bar)
        model = pipeline.train(
            datasets,
            settings,
            category=category,
            negatives=negatives or (),
            checkpoints=checkpoints,
            observer=observer,
        )
    save_model(model, out)
    discard_checkpoints(checkpoints)
    observer.say(
        f"Wrote {out}: {len(model.poselets)} poselets of {model.info.category!r}, "
        f"which cover {model.info.coverage[-1]:.0%} of {model.info.objects} objects"
    )
    raise typer.Exit(common.SOME_SKIPPED if observer.any_skipped else 0)


class ConsoleObserver(Observer):
    def __init__(self, bar: Progress, steps: Mapping[str, float] = STEPS) -> None:
        self._steps = steps
        self._bar, self._task = bar, bar.add_task("Starting", total=1)
        self._start, self._step = time.monotonic(), ""
        self.any_skipped = False

    def say(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._start), 60)
        common.console.print(f"{minutes:2}:{seconds:02}  {text}")

    def progress(self, step: str, done: float) -> None:
        if step != self._step:
            self._step = step
            self.say(step)
        self._bar.update(self._task, description=step, completed=share_done(self._steps, step, done))

    def skipped(self, reason: str) -> None:
        self.any_skipped = True
        common.console.print(f"Skipped: {reason}")
