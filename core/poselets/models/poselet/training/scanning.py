"""Step 3: a scan of the training photos that keeps each poselet's strongest activations."""

from dataclasses import dataclass

import numpy as np

from poselets._utils.arrays import Table
from poselets.features.scan import SLACKS, FilterBank
from poselets.models.poselet.activations import Peaks, find_peaks
from poselets.models.poselet.model import Seeds
from poselets.models.poselet.training.classifiers import MARGIN_FLOOR, Classifiers
from poselets.models.poselet.training.labelling import ActivationLabels, label_activations
from poselets.models.poselet.training.pyramids import Pyramids
from poselets.models.poselet.training.settings import Settings
from poselets.models.poselet.training.strongest import strongest_hits
from poselets.training.progress import StepProgress
from poselets.training.training_set import TrainingSet

_PER_OBJECT = 2  # activations kept of each poselet, for each object with keypoints
_DEEP_FLOOR = -1.3  # deep filters seldom fire on background, so their weaker activations are worth keeping
_SLACK_PHOTOS, _SLACK_FILTERS = 16, 32


@dataclass(frozen=True)
class LabelledActivations(Table):
    """Activations over many photos. Here an owner is a row of the training set's objects."""

    photo: np.ndarray  # (n,)
    peaks: Peaks
    labels: ActivationLabels


def fit_slack(training_set: TrainingSet, pyramids: Pyramids, classifiers: Classifiers, share: float) -> float:
    """The least slack with which the scan finds that `share` of the margins that it does with the most."""
    posed = [photo for photo in training_set.photos if photo.truth.posed.any()]
    some = classifiers[:: -(-len(classifiers) // _SLACK_FILTERS)]
    sample = posed[:: -(-len(posed) // _SLACK_PHOTOS)]
    halves = [pyramids.features(photo).levels(pyramids.scales, slice(1, None, 2)) for photo in sample]

    def found(slack: float) -> float:
        bank, floor = some.bank(slack), np.full(len(some), MARGIN_FLOOR)
        return sum((bank.scan(levels, floor).margin - MARGIN_FLOOR).sum() for levels in halves)

    needed = share * found(SLACKS[-1])
    return next((slack for slack in SLACKS[:-1] if found(slack) >= needed), SLACKS[-1])


def scan_fold(
    training_set: TrainingSet,
    pyramids: Pyramids,
    photos: np.ndarray,
    fold: int,
    bank: FilterBank,
    seeds: Seeds,
    settings: Settings,
    progress: StepProgress,
) -> LabelledActivations:
    """Scan those of the photos that are in one fold, with a bank of the filters that never saw them.

    A filter scores its own training patches too highly; these activations are as new photos will give.
    """
    photos = photos[training_set.folds[photos] == fold]
    keep = _PER_OBJECT * max(
        sum(training_set.photos[index].truth.posed.sum() for index in photos), len(photos) // 2, 1
    )
    thresholds = np.full(len(seeds), _DEEP_FLOOR if settings.features == "deep" else MARGIN_FLOOR, np.float32)

    def scan(index: int) -> LabelledActivations:
        photo = training_set.photos[index]
        peaks, _ = find_peaks(bank, pyramids.levels(photo), thresholds)
        labels = label_activations(peaks, seeds, photo.truth, photo.complete, settings.visibility_weight)
        owner = np.where(
            labels.owner < 0, -1, labels.owner + np.searchsorted(training_set.object_photo, index)
        )
        return LabelledActivations(np.full(len(peaks), index), peaks, ActivationLabels(labels.verdict, owner))

    return strongest_hits(
        scan, lambda each: (each.peaks.poselet, each.peaks.margin), photos, thresholds, keep, progress
    )
