"""Each filter's strongest hits over many photos."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import Table, rank_within
from poselets.training.progress import StepProgress

Found = TypeVar("Found", bound=Table)
# Photos at most before the thresholds first rise. They rise again each time that the photos double.
_FIRST_CHUNK = 16


def strongest_hits(
    scan: Callable[[int], Found],
    scores: Callable[[Found], tuple[NDArray[np.integer], NDArray[np.floating]]],
    photos: NDArray[np.integer],
    thresholds: NDArray[np.floating],
    keep: int,
    progress: StepProgress,
) -> Found:
    """Up to `keep` hits of each filter. `scores` gives the (n,) filters and margins of what `scan` finds in a photo.

    Weak hits take most of the time, so the (P,) `thresholds` that `scan` uses are raised in place as it goes:
    a random share s of the photos is unlikely to hold more than √s of the hits that are kept.
    """
    doublings = np.arange(max(np.log2(len(photos) / _FIRST_CHUNK), 0) + 1)
    ends = np.ceil(len(photos) / 2 ** doublings[::-1]).astype(int)
    chunks = np.split(np.random.default_rng(0).permutation(photos), ends[:-1])
    found: list[Found] = []
    for end, chunk, span in zip(ends, chunks, progress.split(*map(len, chunks)), strict=True):
        found += span.map(scan, chunk)
        hits = found[0].concatenate(found)
        filters, margins = scores(hits)
        rank = rank_within(filters, margins)
        last = rank == int(keep * np.sqrt(end / len(photos))) - 1
        thresholds[filters[last]] = margins[last]
        found = [hits[rank < keep]]
    return found[0]
