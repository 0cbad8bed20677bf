"""Times every task through the window, the command line and Python, on a small and a large input.

    python benchmarks/speed.py [TASK...] [--ways window command python] [--models person ...]
                               [--sizes N...] [--inputs FOLDER]

A command is timed whole. The window and Python are each one process, in which a quick task is timed after it has run
once on another small input. The longest stall counts that first run too. Nothing is in a cache when a task starts.
learn-deep and train-deep take minutes, and run only if they are named.
The window opens on the current display, or with QT_QPA_PLATFORM=offscreen.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from poselets.features import DINOV2, FOLDER_VARIABLE, SAM2, has_extra
from rigs.inputs import write_copies, write_figures, write_people, write_poses, write_sleap
from rigs.timing import POSELETS, apart, command
from rigs.videos import write_tracked_video, write_video

WAYS = "window", "command", "python"
OPENED = "video.mp4", "labels.*"
HOG, DEEP, SAM = "person", "person-deep", "SAM"


class Task(NamedTuple):
    name: str  # with underscores, the method `time_NAME` of speed_window.py and speed_python.py, if they have it
    title: str
    write: Callable  # makes the input
    sizes: tuple[int, ...]  # photos or frames
    model: str = ""
    command: str = ""
    warm_up: bool = True
    asked: bool = False  # too slow to run unless it is named


DETECT = "detect {folder}/images --model {model} --out {out}/results.json"
FACES = "scene detect {folder}/images --out {out}/results.json"
EVALUATE, TRACK = "evaluate {labels} --model {model}", "track {labels} --model {model} --out {out}/tracks.csv"
TRAIN = "train {labels} --preset quick --poselets 8 --candidates 16 --out {out}/model.npz"
CONVERT, MANY, HOUR = "convert {labels} {out}/labels", (200, 10_000), (250, 90_000)
TASKS = (
    Task("open", "Open a COCO file", write_poses, MANY),
    Task("tabs", "Open each tab for the first time", write_figures, (25,), warm_up=False),
    Task("open-sleap", "Open a SLEAP file", write_sleap, MANY),
    Task("browse", "Step through 50 photos", write_poses, MANY),
    Task("import", "Import COCO", write_poses, MANY, "", CONVERT + ".poselets --to project"),
    Task("yolo", "Export YOLO, with photos", write_poses, MANY, "", CONVERT + " --to yolo"),
    Task("sleap", "Export SLEAP", write_poses, MANY, "", CONVERT + ".slp --to sleap"),
    Task("share", "Share photos", write_copies, MANY),
    Task("merge", "Merge a copy", write_copies, MANY),
    Task("check", "Check poses", write_poses, MANY, "", "check {labels} --no-photos --out {out}/found.json"),
    Task("open-video", "Open a video", write_video, HOUR),
    Task("suggest", "Suggest 20 frames", write_video, HOUR),
    Task("suspects", "Find suspect frames", write_tracked_video, HOUR),
    Task("tracks-to-csv", "Export tracks as CSV", write_tracked_video, HOUR),
    Task("tracks-to-h5", "Export tracks as HDF5", write_tracked_video, HOUR),
    Task("tracks-to-mp4", "Export a video with poses", write_tracked_video, (50, 250)),
    Task("tracks-from-csv", "Import tracks from CSV", write_tracked_video, HOUR),
    Task("tracks-from-h5", "Import tracks from HDF5", write_tracked_video, HOUR),
    Task("scenes", "Find faces", write_people, (1, 20), "faces", FACES),
    *(
        task
        for model, photos, frames in ((HOG, 20, 250), (DEEP, 10, 25))
        for task in (
            Task("load", "Load the model and inspect a photo", write_people, (1,), model, warm_up=False),
            Task("complete", "Complete a pose", write_poses, MANY, model),
            Task("detect", "Detect", write_people, (1, photos), model, DETECT),
            Task("segment", "Detect, with masks", write_people, (1, photos), model, DETECT + " --masks"),
            Task("propose", "Propose", write_people, (1, photos), model),
            Task("evaluate", "Evaluate", write_people, (1, photos), model, EVALUATE),
            Task("update", "Update Model", write_people, (2, photos), model),
            Task("track", "Track", write_video, (10, frames), model, TRACK),
        )
    ),
    Task("sam", "Mask an object in each photo", write_people, (1, 3), SAM),
    Task("learn", "Learn from a few labels", write_figures, (8, 50), HOG, warm_up=False),
    Task("learn-deep", "Learn from a few labels", write_figures, (8,), DEEP, warm_up=False, asked=True),
    Task("train", "Train 8 poselets", write_figures, (25, 100), HOG, TRAIN, warm_up=False),
    Task(
        "train-deep", "Train 8 poselets", write_figures, (25,), DEEP, TRAIN + " --features deep", False, True
    ),
)


class Trial(NamedTuple):
    task: Task
    size: int
    folder: Path  # a copy of the input
    labels: Path  # the file in it to open
    out: Path  # an empty folder


def inputs(task: Task, home: Path) -> list[tuple[int, Path]]:
    """The size and folder of each, after a small one to warm up on. They are written if they are not there.

    Those that a model searches have a seed of their own, so that no scan is in memory.
    """
    found, searched = [], task.model and task.write in (write_people, write_video)
    for number, size in enumerate([task.sizes[0]] * task.warm_up + [*task.sizes]):
        name = f"{task.write.__name__} {size}" + f" {task.name} {task.model} {number}" * bool(searched)
        if not (home / name).exists():
            task.write(home / name, size, list(name.encode()))
        found.append((size, home / name))
    return found


def trials(task: Task, sources: list[tuple[int, Path]], data: Path):
    for size, source in sources:
        with tempfile.TemporaryDirectory(dir=data) as scratch:
            folder = shutil.copytree(source, Path(scratch, "input"), copy_function=link_or_copy)
            (out := Path(scratch, "out")).mkdir()
            labels = next(each for name in OPENED for each in folder.glob(name))
            yield Trial(task, size, folder, labels, out)
        for cache in data / "cache", data / "home/scans":
            shutil.rmtree(cache, ignore_errors=True)


def link_or_copy(source: str, target: str) -> None:
    (os.link if source.endswith((".jpg", ".mp4")) else shutil.copyfile)(source, target)


def by_command(trial: Trial) -> tuple[float, float]:
    names = trial._asdict() | {"model": trial.task.model}
    return command(POSELETS, *(word.format(**names) for word in trial.task.command.split()))[0], 0


def measure(way: str, tasks: dict[Task, list], data: Path) -> dict[Task, tuple[list[float], float]]:
    """For each task that can be done in that way: its seconds at each size, and the window's longest stall."""
    runner, figures = None if way == "command" else import_module(f"speed_{way}").Runner(), {}
    for task, sources in tasks.items():
        if hasattr(runner, f"time_{task.name.replace('-', '_')}") if runner else task.command:
            results = map(runner or by_command, trials(task, sources[task.warm_up and not runner :], data))
            seconds, stalls = zip(*results, strict=True)
            figures[task] = seconds[-len(task.sizes) :], max(stalls)
            print(way, task.name, task.model, cell(seconds), "s", cell(stalls, 3), file=sys.stderr)
    return figures


def cell(seconds, digits=2) -> str:
    return " / ".join(f"{each:.{digits}f}" for each in seconds)


def gather_weights(folder: Path) -> None:
    """The benchmark's own data folder has none."""
    for weights in DINOV2, SAM2:
        (own := folder / weights.repository.partition("/")[2]).mkdir(parents=True)
        shutil.copy(weights.checked_file(), own)
    os.environ[FOLDER_VARIABLE] = str(folder)


def main() -> None:
    names, models = (
        list(dict.fromkeys(each.name for each in TASKS)),
        ["faces", HOG, *[DEEP, SAM] * has_extra()],
    )
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("tasks", nargs="*", metavar="TASK", help=", ".join(names))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--models", nargs="*", choices=models, default=models)
    parser.add_argument("--sizes", nargs="+", type=int, help="photos or frames, in place of each task's own")
    parser.add_argument("--inputs", type=Path, help="a folder in which to keep the inputs for the next run")
    options = parser.parse_args()
    if unknown := set(options.tasks) - set(names):
        parser.error(f"no such task: {', '.join(unknown)}")
    tasks = [
        each._replace(sizes=tuple(options.sizes or each.sizes))
        for each in TASKS
        if (each.name in options.tasks if options.tasks else not each.asked)
        and each.model in ("", *options.models)
    ]
    with tempfile.TemporaryDirectory() as name:
        if any(each.model in (DEEP, SAM) for each in tasks):
            gather_weights(Path(name, "weights"))
        os.environ.update(POSELET_STUDIO_HOME=f"{name}/home", POSELET_STUDIO_CACHE=f"{name}/cache")
        sources = {each: inputs(each, options.inputs or Path(name, "inputs")) for each in tasks}
        ways = sorted(options.ways, key=lambda way: way == "command")  # the others compile the kernels
        figures = {way: apart(measure, way, sources, Path(name)) for way in ways}
    print(
        "| Task | Model | Photos or frames |", " | ".join(map(str.title, options.ways)), "| Longest stall |"
    )
    print("|---|---|--:|" + "--:|" * (len(options.ways) + 1))
    for task in tasks:
        seconds, stalls = zip(*(figures[way].get(task, ((), 0)) for way in options.ways), strict=True)
        sizes, stall = (
            " / ".join(f"{each:,}" for each in task.sizes),
            f"{1000 * max(stalls):.0f} ms" * any(stalls),
        )
        print("|", " | ".join([task.title, task.model, sizes, *map(cell, seconds), stall]), "|")


if __name__ == "__main__":
    main()
