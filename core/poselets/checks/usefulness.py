"""Which unfinished photos a model would learn most from."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from poselets._utils.arrays import rank_within, rows_by_group
from poselets._utils.errors import UnreadablePhoto
from poselets._utils.parallel import one_blas_thread
from poselets._utils.progress import Progress, counted, unwatched
from poselets.analysis.passes import ScanSchedule
from poselets.analysis.photos import PhotoAnalyser
from poselets.checks.findings import accounted_for
from poselets.labels import Category, Dataset, Photo
from poselets.media.near_duplicates import group_photos
from poselets.models.categories import found_category
from poselets.models.poselet.detector import Detector

MAX_SCANNED = 2000  # photos; that is more than anyone labels before training again
_MIN_SCORE = 0.05  # hypotheses below this score are everywhere, and mean nothing
_SPREAD_PICKS = 300  # of one group of near-duplicates


@one_blas_thread
def rank_photos(
    dataset: Dataset, detector: Detector | PhotoAnalyser | None = None, progress: Progress = unwatched
) -> list[Photo]:
    """The unfinished photos, the most useful first. With no detector, they are only ordered for variety."""
    analyser = PhotoAnalyser(detector) if isinstance(detector, Detector) else detector
    photos = [photo for photo in dataset.photos if not photo.excluded]
    wanted = {each.id for each in dataset.categories}
    finished = np.array([bool(photo.complete) and photo.complete >= wanted for photo in photos], bool)
    if finished.all():
        return []
    groups = group_photos([dataset.source(each) for each in photos], progress)
    values = 1 + np.random.default_rng(0).random(len(photos)) / 100
    order = order_by_value(values, groups, finished)
    if analyser:
        values[:], rows = 0, order[:MAX_SCANNED]
        category = found_category(analyser.detector.model.info, dataset.categories)
        found = ScanSchedule().map(
            lambda row: _uncertainty(analyser, dataset, photos[row], category), rows.tolist()
        )
        values[rows] = [
            -1 if isinstance(each, UnreadablePhoto) else each for each in counted(found, len(rows), progress)
        ]
        order = np.append(order_by_value(values, groups, finished, rows), order[MAX_SCANNED:])
    return [photos[row] for row in order]


def _uncertainty(analyser: PhotoAnalyser, dataset: Dataset, photo: Photo, category: Category | None) -> float:
    """The summed entropy of the scores of a photo's detections that have no label yet, in nats."""
    found = analyser.analyse(dataset, photo, category).scan.detections.above(_MIN_SCORE)
    scores = found.score[~accounted_for(found.box, photo, category)] if category else found.score
    return float((entr(scores) + entr(1 - scores)).sum())


def order_by_value(
    values: NDArray[np.floating],
    groups: NDArray[np.integer],
    finished: NDArray[np.bool_],
    among: NDArray[np.integer] | None = None,
) -> NDArray[np.integer]:
    """The rows that are not finished, or those `among` them, by (N,) value.

    Each group of near-duplicates gives one photo before any gives a second. Finished photos count towards that.
    """
    rows = np.flatnonzero(~finished) if among is None else among
    groups = np.unique(groups, return_inverse=True)[1]
    turns = np.zeros(len(values), int)
    turns[rows] = rank_within(groups[rows], values[rows])
    is_open = np.isin(np.arange(len(values)), rows)
    for members in rows_by_group(groups, groups.max() + 1):
        if len(members) > 2:
            waiting, done = members[is_open[members]], members[finished[members]]
            turns[waiting[_farthest_first(waiting, values[waiting], done)]] = np.arange(len(waiting))
    turns += np.bincount(groups[finished], minlength=len(groups))[groups]
    return rows[np.lexsort((-values[rows], turns[rows], values[rows] < 0))]


def _farthest_first(rows: np.ndarray, values: np.ndarray, taken: np.ndarray) -> np.ndarray:
    """An order of one group's rows that keeps away from those taken: neighbours in the list are neighbouring frames."""
    ends = np.r_[-np.inf, taken, np.inf]
    after = np.searchsorted(ends, rows)
    gaps = np.minimum(
        np.minimum(rows - ends[after - 1], ends[after] - rows), np.ptp(rows) + 1 if len(rows) else 1
    )
    worth, picks = values.clip(1e-3), []
    for _ in range(min(len(rows), _SPREAD_PICKS)):
        picks.append(int((worth * gaps).argmax()))
        gaps = np.minimum(gaps, abs(rows - rows[picks[-1]]))
    return np.r_[picks, np.argsort(-worth * gaps, kind="stable")[: len(rows) - len(picks)]].astype(int)
