"""Learning whole poses: their prior, their look, and how far to trust the activations and the result."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from poselets._utils.parallel import one_blas_thread
from poselets.features.extractor import FeatureExtractor
from poselets.labels.detections import Detections
from poselets.learning.mlp import MLP
from poselets.models.pose.confidence import fit_calibration
from poselets.models.pose.mixture import MixturePoseEstimator
from poselets.models.pose.prior import as_complex
from poselets.models.pose.training.keypoint_maps import NetworkTrainer
from poselets.models.pose.training.samples import cut_samples
from poselets.models.pose.training.search import fit_patch, fit_view
from poselets.models.pose.training.statistics import fit_statistics, vote_spread
from poselets.models.pose.training.trials import Trials, fit_presence, try_out
from poselets.models.pose.weights import CUES, MixturePoseWeights
from poselets.training.progress import StepProgress
from poselets.training.training_set import FeatureReader, TrainingSet

_SHOWN = 9000, 25_000  # windows shown to the network, repeats included: the fewest and the most
_QUICK_SHOWN = 2400, 4800  # the same without a detector, when the user is waiting
_FRESH = 0.53  # the share of them that are not repeats
_FIRST_PART = 0.65  # of training, which is without the held-out photos
_TRIALS = 240  # at least; few objects are tried several times


@one_blas_thread
def fit_poses(
    training_set: TrainingSet,
    extractor: FeatureExtractor,
    read: FeatureReader,
    detect: Callable[[int], Detections] | None,
    seed: int,
    progress: StepProgress,
) -> MixturePoseWeights:
    """`detect` is as for `fit_statistics`. Without it, this takes seconds."""
    for_votes, for_cutting, for_first, for_trials, for_rest = progress.split(1 if detect else 0, 3, 4, 1, 2)
    statistics, posed = fit_statistics(training_set, detect, seed, for_votes)
    skeleton = training_set.skeleton
    template = statistics.template
    photos = posed.photos
    spread = statistics.vote_spread
    objects, fixed = [pair for pairs in posed.tried for pair in pairs], None
    if view := None if template.turns else fit_view(photos, read):
        factor, origin = map(complex, template.frames(as_complex(view.pose), view.pose[:, 2] + 0.01))
        fixed, spread = (factor, origin), vote_spread([(truth, view.pose) for truth, _ in objects], template)

    shown = int(np.clip(100 * sum(map(len, posed.weights)) ** 0.7, *(_SHOWN if detect else _QUICK_SHOWN)))
    copies = posed.copies(_FRESH * shown)
    samples = cut_samples(photos, copies, read, skeleton, template, fixed, for_cutting)
    trainer = NetworkTrainer(samples)
    rows = np.arange(len(samples.photo))
    unseen = posed.held_out[samples.photo]
    network = trainer.train(rows[~unseen], int(_FIRST_PART * shown), 1, for_first)

    count, repeats = len(skeleton.names), -(-_TRIALS // len(objects))
    unsure = MLP((np.zeros((1, count * CUES + 1), np.float32), np.zeros((count, 2), np.float32)))
    poses = MixturePoseWeights(template, statistics.prior, spread, network, unsure, view=view)
    estimator = MixturePoseEstimator(poses, skeleton, extractor)

    def try_photo(row: int) -> Trials:
        return try_out(estimator, read(photos[row]), posed.tried[row], repeats, np.random.default_rng(row))

    by_photo = list(for_trials.map(try_photo, range(len(posed.tried))))
    trials, fair = Trials.concatenate(by_photo), Trials.concatenate(by_photo[: max(posed.held_out.sum(), 1)])
    return replace(
        poses,
        network=trainer.train(np.append(rows, rows[unseen]), int((1 - _FIRST_PART) * shown), 0.5, for_rest),
        presence=fit_presence(trials[~trials.lost], skeleton.mirror_order),
        calibration=fit_calibration(
            fair.confidence_cues, fair.places, fair.open_truth, poses.confidence, min(2 / repeats, 1)
        ),
        patch=fit_patch(photos, read, template),
    )
