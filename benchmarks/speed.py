"""Times every feature through the window, the command line and Python, on a small and a large input.

    python benchmarks/speed.py [FEATURE...] [--ways python command window]

A command is timed whole. The window and Python are each one process, in which a feature is timed after it has run
once on another small input. The window opens on the current display, or with QT_QPA_PLATFORM=offscreen.
"""

import argparse
import os
import shutil
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from rigs.inputs import write_figures, write_people, write_poses
from rigs.timing import POSELETS, apart, command

INPUTS = {  # what writes it, and the photos in the small and the large one
    "poses": (write_poses, 200, 10_000),
    "people": (write_people, 1, 20),
    "figures": (write_figures, 25, 100),
}
FEATURES = {
    "open": "poses",
    "browse": "poses",
    "import": "poses",
    "export": "poses",
    "complete": "poses",
    "check": "poses",
    "detect": "people",
    "segment": "people",
    "propose": "people",
    "evaluate": "people",
    "scenes": "people",
    "train": "figures",
}
WAYS = "window", "command", "python"
SIZES = "warm-up", "small", "large"


def command_words(feature, labels, out):
    """None where there is no command."""
    photos, short = labels.with_name("images"), ("--preset", "quick", "--poselets", 8, "--candidates", 16)
    return {
        "import": ("convert", labels, out / "labels.poselets", "--to", "project"),
        "export": ("convert", labels, out / "yolo", "--to", "yolo"),
        "check": ("check", labels, "--no-photos", "--out", out / "findings.json"),
        "detect": ("detect", photos, "--out", out / "results.json"),
        "segment": ("detect", photos, "--masks", "--out", out / "results.json"),
        "evaluate": ("evaluate", labels),
        "scenes": ("scene", "detect", photos, "--out", out / "results.json"),
        "train": ("train", labels, *short, "--out", out / "model.npz"),
    }.get(feature)


def trials(features, data):
    """The feature, size, labels and output folder of each. Its output, project and models are then removed."""
    for feature in features:
        for size in SIZES[feature == "train" :]:  # too long to be worth a warm-up
            folder, out = data / FEATURES[feature] / size, Path(tempfile.mkdtemp(dir=data))
            yield feature, size, folder / "labels.json", out
            for made in out, *folder.glob("*labels.[pm]*"), *folder.glob("images/*labels.*"):
                shutil.rmtree(made) if made.is_dir() else made.unlink()


def by_command(trials):
    for feature, size, labels, out in trials:
        if size != "warm-up" and (words := command_words(feature, labels, out)):
            yield (feature, size), command(POSELETS, *words)[:1]


def measure(way, features, data):
    """Seconds by feature and size; for the window, also its longest stall."""
    run, times = by_command if way == "command" else import_module(f"speed_{way}").measure, {}
    for key, figures in run(trials(features, data)):
        print(way, *key, cell(*figures), file=sys.stderr)
        times[key] = figures
    return times


def cell(seconds=None, stall=None):
    return "" if seconds is None else f"{seconds:.2f}" + (f" ({stall:.2f})" if stall else "")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("features", nargs="*", metavar="FEATURE", help=" ".join(FEATURES))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    options = parser.parse_args()
    if unknown := set(options.features) - set(FEATURES):
        parser.error(f"no such feature: {', '.join(unknown)}")
    features, times = options.features or list(FEATURES), {}
    with tempfile.TemporaryDirectory() as name:
        data, os.environ["POSELET_STUDIO_HOME"] = Path(name), f"{name}/home"
        for kind in {FEATURES[each] for each in features}:
            write, small, large = INPUTS[kind]
            for size, photos in zip(SIZES, (small, small, large), strict=True):
                # Each has its own seed, so that no scan is cached.
                write(data / kind / size, photos, seed=list(f"{kind} {size}".encode()))
        for way in sorted(options.ways, key=lambda way: way == "command"):  # the others compile the kernels
            times[way] = apart(measure, way, features, data)
    print("Seconds, with the window's longest stall in brackets\n")
    print("| Feature | Photos |", " | ".join(way.title() for way in options.ways), "|")
    print("|---|--:|" + "--:|" * len(options.ways))
    for feature in features:
        for size, photos in zip(SIZES[1:], INPUTS[FEATURES[feature]][1:], strict=True):
            cells = (cell(*times[way].get((feature, size), ())) for way in options.ways)
            print(f"| {feature if size == 'small' else ''} | {photos:,} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
