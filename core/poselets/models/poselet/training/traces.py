"""The detector's stages run on the training photos, by filters that never saw them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from poselets._utils.arrays import Table
from poselets.features.pyramid import Level
from poselets.models.poselet.activations import Peaks, activate
from poselets.models.poselet.consistency import distances
from poselets.models.poselet.descriptions import group_sizes
from poselets.models.poselet.model import PoseletModel, Poselets, Scores, Verifier
from poselets.models.poselet.segmenter import shape_votes
from poselets.models.poselet.trace import Evidence, Trace, describe_hypotheses, interpret
from poselets.models.poselet.training.pyramids import Pyramids
from poselets.models.poselet.verification import Verification, verify
from poselets.models.segmentation.prior import ShapeVotes
from poselets.training.training_set import TrainingPhoto, TrainingSet

STORED = 24  # descriptions are kept as int8 multiples of 1 / STORED
_HYPOTHESES = 32, 16  # kept of a photo: with the default stage parameters, and with each other kind in turn


@dataclass(frozen=True)
class HypothesisSamples(Table):
    """What the verifier learns from."""

    description: np.ndarray  # (n, inputs) int8
    box: np.ndarray  # (n, 4)
    total: np.ndarray  # (n,) the paper's strength, before damping
    score: np.ndarray  # (n,) the paper's
    hypothesis: np.ndarray  # (n,) its row in the trace
    photo: np.ndarray  # (n,)
    default: np.ndarray  # (n,) whether the default stage parameters gave it

    def verified(self, photo: TrainingPhoto, verifier: Verifier) -> Verification:
        """For the samples of one trace."""
        descriptions = self.description * np.float32(1 / STORED)
        return verify(descriptions, self.box, self.total, photo.size, verifier.without(photo.fold))


def photo_evidence(
    training_set: TrainingSet,
    photo: TrainingPhoto,
    peaks: Peaks,
    poselets: Poselets,
    levels: Sequence[Level] = (),
) -> Evidence:
    """What a scan by these poselets would give, from the peaks of these and any later ones."""
    activations = activate(peaks[peaks.poselet < len(poselets)], poselets)
    return Evidence(photo.size, training_set.skeleton, activations, distances(activations), levels)


class HeldOutTraces:
    """Traces a photo when a step first asks for it, and keeps the little that the other steps need."""

    def __init__(
        self, training_set: TrainingSet, pyramids: Pyramids, peaks: list[Peaks], model: PoseletModel
    ) -> None:
        self.training_set, self.features, self._pyramids = training_set, pyramids.features, pyramids
        self._peaks, self._model = peaks, model
        self._kept: dict[int, tuple[ShapeVotes, HypothesisSamples]] = {}

    def tracer(self, index: int) -> Callable[[int, Scores], Trace]:
        """Traces one photo anew, with that many poselets and that kind of score."""
        photo, model = self.training_set.photos[index], self._model
        levels = self._pyramids.octaves(photo)

        @cache
        def evidence(count: int) -> Evidence:
            return photo_evidence(
                self.training_set, photo, self._peaks[index], model.poselets[:count], levels
            )

        return lambda count, scores: interpret(evidence(count), model.layers[count, scores], scores)

    def samples(self, index: int) -> HypothesisSamples:
        return self._traced(index)[1]

    def votes(self, index: int, verifier: Verifier | None = None) -> ShapeVotes:
        """With all poselets and Q, and no masks yet. A verifier rescores the strongest, and the others score 0."""
        votes, samples = self._traced(index)
        if verifier is None:
            return votes
        samples = samples[samples.default]
        found = samples.verified(self.training_set.photos[index], verifier)
        box, score = votes.hypotheses.box.copy(), np.zeros(len(votes.hypotheses))
        box[samples.hypothesis], score[samples.hypothesis] = found.boxes, found.scores
        return replace(votes, hypotheses=replace(votes.hypotheses, box=box, score=score))

    def _traced(self, index: int) -> tuple[ShapeVotes, HypothesisSamples]:
        """One verifier serves every number of poselets and both scores, so its samples come from them all."""
        if index not in self._kept:
            count, trace, found = len(self._model.poselets), self.tracer(index), []
            others = [kind for kind in sorted(self._model.layers, reverse=True) if kind != (count, "Q")]
            default, other = trace(count, "Q"), trace(*others[index % len(others)])
            for each, most in zip((default, other), _HYPOTHESES, strict=True):
                stored = np.rint(describe_hypotheses(each, count) * STORED).clip(-127, 127).astype(np.int8)
                stored = stored.reshape(-1, sum(group_sizes(count, self._model.extractor.channels).values()))
                total, rows = each.scoring.contributions.sum(axis=1), each.hypotheses.hypothesis
                marks = rows, np.full(len(rows), index), np.full(len(rows), each is default)
                samples = HypothesisSamples(stored, each.bounds.boxes, total, each.scoring.scores, *marks)
                found.append(samples[np.argsort(-total)[:most]])
            self._kept[index] = (
                shape_votes(default, self._model.poselets, np.zeros(0, np.uint8)),
                HypothesisSamples.concatenate(found),
            )
        return self._kept[index]
