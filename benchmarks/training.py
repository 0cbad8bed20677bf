"""Time and peak memory of training a poselet model as `poselets train` does, on Linux or macOS.

python benchmarks/training.py DATASET... --out MODEL [--photos N] [--features F]
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from poselets.cli.train import run_training
from poselets.formats.reading import read_dataset
from poselets.labels import Dataset
from poselets.models.poselet.kind import POSELETS
from poselets.models.poselet.training.settings import Settings


def sample(dataset: Dataset, share: float) -> Dataset:
    chosen = np.random.default_rng(0).permutation(len(dataset.photos))[: round(share * len(dataset.photos))]
    return replace(dataset, photos=tuple(dataset.photos[index] for index in sorted(chosen)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path, nargs="+")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--photos", type=int, help="train on this many, an equal share of each data set")
    parser.add_argument("--features", choices=("hog", "deep"), default="hog")
    options = parser.parse_args()
    start = time.perf_counter()
    datasets = [read_dataset(path) for path in options.datasets]
    if options.photos:
        share = options.photos / sum(len(each.photos) for each in datasets)
        datasets = [sample(each, share) for each in datasets]
    run_training(POSELETS, datasets, Settings(features=options.features), options.out, None, ())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(
        f"{sum(len(each.photos) for each in datasets)} photos: {time.perf_counter() - start:.0f} s "
        f"({time.process_time():.0f} s of CPU), {peak / 1e9:.2f} GB at most"
    )
