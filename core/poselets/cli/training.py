"""What the `train` commands of both kinds of model share."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import Progress

from poselets.cli import common
from poselets.training.progress import Observer
from poselets.training.status import share_done

Paths = Annotated[
    list[Path], typer.Argument(metavar="DATASET...", help="Data sets; one must have keypoints.")
]
Out = Annotated[Path, typer.Option(help="The model file to write.")]
CategoryName = Annotated[
    str | None, typer.Option(help="What to learn.", show_default="the one with keypoints")
]


class Preset(StrEnum):
    quick = "quick"
    full = "full"


class ConsoleObserver(Observer):
    def __init__(self, bar: Progress, steps: Mapping[str, float]) -> None:
        self._steps = steps
        self._bar, self._task = bar, bar.add_task("Starting", total=1)
        self._start, self._step = time.monotonic(), ""
        self.skips = common.Skips()

    def say(self, text: str) -> None:
        minutes, seconds = divmod(round(time.monotonic() - self._start), 60)
        common.console.print(f"{minutes:2}:{seconds:02}  {text}")

    def progress(self, step: str, done: float) -> None:
        if step != self._step:
            self._step = step
            self.say(step)
        self._bar.update(self._task, description=step, completed=share_done(self._steps, step, done))

    def skipped(self, reason: str) -> None:
        self.skips(reason)


@contextmanager
def resumable(out: Path, steps: Mapping[str, float]) -> Iterator[tuple[Path, ConsoleObserver]]:
    """The checkpoint folder and the observer of a training. The folder goes once the block has saved the model."""
    from poselets.training.checkpoints import discard_checkpoints

    checkpoints = out.with_name(f"{out.name}.checkpoints")
    with common.progress_bar() as bar:
        yield checkpoints, ConsoleObserver(bar, steps)
    discard_checkpoints(checkpoints)
