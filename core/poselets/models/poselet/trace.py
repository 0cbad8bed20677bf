"""The record of every stage of one detection, and the chain that makes it from the activations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from poselets._utils.parallel import one_blas_thread
from poselets.features.pyramid import Level
from poselets.labels import Skeleton
from poselets.labels.detections import Detections
from poselets.models.poselet.activations import Activations
from poselets.models.poselet.bounds import Bounds, locate
from poselets.models.poselet.clustering import Clusters, cluster
from poselets.models.poselet.context import Context, rescore
from poselets.models.poselet.descriptions import describe
from poselets.models.poselet.keypoints import predict_keypoints
from poselets.models.poselet.model import Scores, StageParameters, Verifier
from poselets.models.poselet.scoring import Scoring, best_scores, score
from poselets.models.poselet.torsos import Merges, merge_clusters
from poselets.models.poselet.verification import Verification, verify


@dataclass(frozen=True)
class Evidence:
    """What the scan found in one photo. No later setting changes it."""

    photo_size: tuple[int, int]  # width, height
    skeleton: Skeleton
    activations: Activations
    distances: NDArray[np.floating]  # (n, n) between activations
    levels: Sequence[Level]  # one an octave, for verification


@dataclass(frozen=True)
class Trace(Evidence):
    layers: StageParameters  # the settings that made it
    scores: Scores  # which score the clustering and later stages used
    context: Context
    clusters: Clusters
    merges: Merges
    bounds: Bounds
    scoring: Scoring
    hypotheses: Detections  # the final ones, in the order of the merges, bounds and scoring
    verifier: Verifier | None = None
    verification: Verification | None = None  # None where the paper's box and score are final

    def __repr__(self) -> str:
        counts = f"{len(self.activations)} activations, {self.clusters.count} clusters"
        return f"<Trace: {counts}, {len(self.hypotheses)} detections>"

    @cached_property
    def detections(self) -> Detections:
        """The hypotheses, highest score first."""
        return self.hypotheses.ranked()

    @property
    def activation_scores(self) -> NDArray[np.floating]:
        """(n,) q or Q, whichever was used."""
        return self.context.Q if self.scores == "Q" else self.activations.q


@one_blas_thread
def interpret(
    evidence: Evidence, layers: StageParameters, scores: Scores, verifier: Verifier | None = None
) -> Trace:
    """Run every stage after the scan. Given a trace and changed layers, it gives that trace's new outcome."""
    activations, distances = evidence.activations, evidence.distances
    context = rescore(activations, distances, evidence.photo_size, layers.tau, layers.context)
    strength = context.Q if scores == "Q" else activations.q
    clusters = cluster(distances, strength, layers.tau)
    voters = clusters.assignment[:, None] == np.arange(clusters.count)
    if scores == "Q":  # with context, every compatible activation helps to place a torso
        voters |= clusters.linkage < layers.tau
    merges = merge_clusters(activations, strength, clusters, voters, evidence.skeleton, layers.torso_overlap)
    # Q saturates on any clear object, so q counts too, in bounds and score: it tells a good fit from a fair one.
    bounds = locate(
        activations, np.sqrt(strength * activations.q), merges, layers.regression, evidence.photo_size
    )
    features = np.hstack(
        [
            best_scores(activations.poselet, each, merges, len(layers.context))
            for each in (strength, activations.q)
        ]
    )
    scoring = score(features, bounds.boxes, layers.scoring, layers.score_logistic)
    keypoints = predict_keypoints(activations, bounds.weights, merges)
    rows, unknown = np.arange(len(keypoints)), np.full(keypoints.shape[:2], np.nan)
    hypotheses = Detections(bounds.boxes, scoring.scores, merges.torsos, keypoints, rows, unknown)
    trace = Trace(
        evidence.photo_size,
        evidence.skeleton,
        activations,
        distances,
        evidence.levels,
        layers,
        scores,
        context,
        clusters,
        merges,
        bounds,
        scoring,
        hypotheses,
    )
    return verified(trace, verifier) if verifier else trace


def verified(trace: Trace, verifier: Verifier) -> Trace:
    """The trace with the verifier's boxes and scores in place of the paper's."""
    descriptions = describe_hypotheses(trace, verifier.poselets)
    total = trace.scoring.contributions.sum(axis=1)
    found = verify(descriptions, trace.bounds.boxes, total, trace.photo_size, verifier, trace.levels)
    hypotheses = replace(trace.hypotheses, box=found.boxes, score=found.scores)
    return replace(trace, hypotheses=hypotheses, verifier=verifier, verification=found)


def describe_hypotheses(trace: Trace, poselets: int) -> NDArray[np.floating]:
    """(H, inputs) for the verifier of a model with that many poselets."""
    stages = trace.activations, trace.activation_scores, trace.merges, trace.bounds, trace.scoring
    return describe(*stages, trace.levels, trace.photo_size, poselets, trace.scores == "Q")
