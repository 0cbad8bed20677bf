"""Training the pose estimator of a deep model."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from poselets._utils.arrays import rounded_weights
from poselets.features.head import as_floats
from poselets.features.runtime import DEVICE, mixed_precision, share_cores
from poselets.labels import boxes
from poselets.labels.detections import Detections
from poselets.learning.optimisers import batches_by_shape, rate_schedule
from poselets.models.pose.confidence import Calibration, fit_calibration
from poselets.models.pose.deep import network
from poselets.models.pose.deep.estimator import predict_crop
from poselets.models.pose.deep.samples import CropAugmentation, PoseSample
from poselets.models.pose.deep.weights import DeepPoseWeights
from poselets.models.pose.estimator import PosePrompt, keypoint_extent
from poselets.models.pose.training.prior import usable
from poselets.models.pose.training.search import fit_patch, fit_view
from poselets.models.pose.training.statistics import fit_statistics
from poselets.training.progress import StepProgress
from poselets.training.training_set import FeatureReader, TrainingSet

_CROPS, _QUICK_CROPS = (700, 18_000), (160, 400)  # the fewest and the most; each takes 150 KB
_CROPS_EACH = 3  # of an object, between those limits
_EPOCHS, _MIN_STEPS, _BATCH = 6, 300, 16
_LARGE = 5000  # crops, from which the network is wider and deeper
_FIRST_PART = 0.75  # of training, which is without the held-out photos
_RATE, _WEIGHT_DECAY = 0.007, 0.1
_CHANNEL_DROPOUT, _PATCH_DROPOUT = 0.1, 0.2  # the second is the most for one crop
_PROMPTED = 0.4  # the share of crops in which some keypoints are given
_SIGMA = 0.3  # patches, of the target heat maps
_TRIALS = 1000  # crops at most, on which confidence is calibrated


def fit_deep_poses(
    training_set: TrainingSet,
    read: FeatureReader,
    detect: Callable[[int], Detections] | None,
    seed: int,
    progress: StepProgress,
) -> DeepPoseWeights:
    """`detect` is as for `fit_statistics`. Without it the user is waiting, and fewer crops are made."""
    for_votes, for_crops, for_first, for_rest = progress.split(0.2 if detect else 0, 5, 3, 1)
    statistics, posed = fit_statistics(training_set, detect, seed, for_votes)
    template, photos, random = statistics.template, posed.photos, np.random.default_rng(seed)
    objects = training_set.originals.objects[usable(training_set.originals.objects.points)]
    extents = np.array([keypoint_extent(each) for each in objects.points])
    margins = np.median((objects.box - extents) / boxes.sizes(extents).max(axis=1, keepdims=True), axis=0)
    view: np.ndarray | None = None
    if template.turns:
        margins = np.median(margins * boxes.OUTWARD) * boxes.OUTWARD
    elif fixed := fit_view(photos, read):
        view = np.concatenate([fixed.size, extents[:, :2].min(axis=0), extents[:, 2:].max(axis=0)])

    augmentation = CropAugmentation(
        training_set.skeleton, bool(template.turns), None if view is None else view[2:]
    )
    copies = posed.copies(np.clip(_CROPS_EACH * len(objects), *(_CROPS if detect else _QUICK_CROPS)))
    rows = [row for row, each in enumerate(copies) if each.any()]
    by_photo = list(
        for_crops.map(lambda row: augmentation.samples(photos[row], copies[row], (seed, row)), rows)
    )
    unseen, seen = (
        [each for row, own in zip(rows, by_photo, strict=True) if posed.held_out[row] == held for each in own]
        for held in (True, False)
    )
    trainer = _Trainer(len(training_set.skeleton.names), len(seen + unseen), random)
    trainer.train(seen, _FIRST_PART, for_first)
    each_object = min(2 * len(objects) / len(seen + unseen), 1)  # many crops of one object tell little more
    calibration = _calibration(trainer.weights, (unseen or seen)[:_TRIALS], each_object, random)
    trainer.train(seen + 2 * unseen, 1, for_rest)
    weights = tuple(rounded_weights(each.detach().cpu().numpy()) for each in trainer.weights)
    patch = fit_patch(photos, read, template)
    return DeepPoseWeights(
        template, statistics.prior, statistics.vote_spread, weights, calibration, margins, patch, view
    )


class _Trainer:
    """Muon moves the hidden matrices, and AdamW the kernels and the outputs."""

    def __init__(self, keypoints: int, samples: int, random: np.random.Generator) -> None:
        initial = network.initial_weights(keypoints, *((160, 4) if samples >= _LARGE else (96, 2)), random)
        self.weights = [torch.tensor(each, device=DEVICE, requires_grad=True) for each in initial]
        self._random, self._step, self._steps = random, 0, max(_EPOCHS * samples // _BATCH, _MIN_STEPS)
        kernels, outputs = self.weights[2:-2:5], self.weights[-2:]
        hidden = [each for each in self.weights[:-2] if not any(each is other for other in kernels)]
        self._optimisers = (
            torch.optim.Muon(hidden, _RATE, _WEIGHT_DECAY, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(kernels + outputs, _RATE, (0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True),
        )

    def train(self, samples: list[PoseSample], until: float, progress: StepProgress) -> None:
        """Go on until that share of all the steps is done."""
        share_cores()
        batches: list[list[PoseSample]] = []
        while len(batches) < (count := int(until * self._steps) - self._step):
            batches += batches_by_shape(samples, lambda each: each.crop.shape, _BATCH, self._random)
        for done, batch in enumerate(batches[:count], 1):
            self._step += 1
            _loss(self.weights, batch, self._random).backward()
            torch.nn.utils.clip_grad_norm_(self.weights, 1)
            for optimiser in self._optimisers:
                optimiser.param_groups[0]["lr"] = _RATE * rate_schedule(self._step, self._steps + 1, 30, 0.7)
                optimiser.step()
                optimiser.zero_grad()
            progress.report(done, count)


def _random_states(points: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """(n, K) `states` of prompts, as they might be part of the way through labelling (n, K, 3) poses."""
    share = (random.random(len(points)) < _PROMPTED) * 0.6 * random.random(len(points)) ** 1.5
    return (random.random(points.shape[:2]) < share[:, None]) * np.where(points[..., 2] > 0, 1, -1)


def _loss(
    weights: Sequence[torch.Tensor], batch: list[PoseSample], random: np.random.Generator
) -> torch.Tensor:
    """The cross-entropy of the keypoints that are not given, and not outside the crop."""
    points, (rows, columns) = np.stack([each.points for each in batch]), batch[0].crop.shape
    states, present = _random_states(points, random), points[..., 2] > 0
    inside = np.stack([each.crop.holds(each.points[:, :2]) for each in batch])
    tokens = as_floats(np.stack([each.tokens for each in batch]))
    arrays = (
        (random.random((len(batch), 1, 1, tokens.shape[3])) >= _CHANNEL_DROPOUT) / (1 - _CHANNEL_DROPOUT),
        random.random((len(batch), rows, columns, 1))
        >= _PATCH_DROPOUT * random.random((len(batch), 1, 1, 1)),
        [each.crop.extent for each in batch],
        [each.crop.from_photo(each.points[:, :2]) for each in batch],
        states,
        present,
        (states == 0) & (inside | ~present),
    )
    channels, patches, extents, places, told, there, counted = (
        torch.tensor(np.array(each), dtype=torch.float32, device=DEVICE) for each in arrays
    )
    prompt = network.prompt_channels((rows, columns), extents, places, told)
    with mixed_precision():
        maps, absence = network.logits(weights, tokens.mul_(channels).mul_(patches), prompt)
    down, across = (network.gaussians(places[..., axis], maps.shape[3 - axis], _SIGMA) for axis in (1, 0))
    at_label = ((maps * across[:, :, None]).sum(dim=3) * down).sum(dim=2) / (down.sum(2) * across.sum(2))
    total = torch.logaddexp(maps.logsumexp(dim=(2, 3)), absence)
    return ((total - torch.where(there > 0, at_label, absence)) * counted).sum() / (_BATCH * len(states.T))


def _calibration(
    weights: Sequence[torch.Tensor], samples: list[PoseSample], weight: float, random: np.random.Generator
) -> Calibration:
    truth = np.stack([each.points for each in samples])
    states, same = _random_states(truth, random), list(range(truth.shape[1]))
    prompts = (
        PosePrompt(points * (own > 0)[:, None], own < 0) for points, own in zip(truth, states, strict=True)
    )
    found = [
        predict_crop(weights, each.crop, each.tokens[None], own, same)
        for each, own in zip(samples, prompts, strict=True)
    ]
    cues, places = np.stack([each.cues for each in found]), np.stack([each.places for each in found])
    start = Calibration(np.array([1.0, 0, 0, 0]), np.zeros(truth.shape[1]))
    return fit_calibration(cues, places, truth * (states == 0)[..., None], start, weight)
