"""The kinds of errors, and the stage that lost a missed object."""

from dataclasses import replace

import numpy as np
import pytest
from msgspec.structs import replace as edit
from PIL import Image

from poselets.analysis.diagnosis import Cause, diagnose, why_missed
from poselets.analysis.photos import PhotoAnalysis
from poselets.analysis.pose_errors import PoseErrors
from poselets.analysis.scans import Scan, ScanActivations, ScoredBoxes
from poselets.evaluation.error_kinds import ErrorAnalysis, ErrorType
from poselets.evaluation.matching import GroundTruth
from poselets.labels import Box, Instance, Photo
from poselets.labels.detections import Detections
from poselets.models.poselet.training.labelling import ActivationLabels


def truth_at(*corners, **flags):
    return GroundTruth.of(
        [Instance(row + 1, 1, Box.from_corners(*each), **flags) for row, each in enumerate(corners)]
    )


def test_false_alarms_have_kinds():
    truth = GroundTruth.concatenate(
        [truth_at((0, 0, 100, 100), (200, 0, 300, 100)), truth_at((400, 0, 500, 100), difficult=True)]
    )
    corners = [(0, 0, 100, 90), (0, 0, 90, 100), (200, 0, 300, 30), (600, 0, 700, 100), (400, 0, 500, 100)]
    judged = ErrorAnalysis.of(7, np.array(corners, float), np.array([0.9, 0.8, 0.7, 0.6, 0.5]), truth)
    assert judged.detections.kind.tolist() == [
        ErrorType.HIT,
        ErrorType.DUPLICATE,
        ErrorType.POORLY_PLACED,
        ErrorType.BACKGROUND,
    ]
    assert (judged.counts(0.7), judged.missed(0.9).tolist(), judged.missed(0.91).tolist()) == (
        (1, 2),
        [False, True],
        [True, True],
    )
    for recall, precision, score in judged.outline(100)[1:]:
        hits, false_alarms = judged.counts(score)
        assert (recall, precision) == (hits / 2, hits / (hits + false_alarms))
    assert ErrorAnalysis.together([]).outline(100).shape == (0, 3)


OBJECT, NEIGHBOUR, SLIVER = (0, 0, 100, 200), (120, 0, 220, 200), (0, 0, 100, 60)


@pytest.mark.parametrize(
    ("q", "context", "box", "score", "plain_score", "cause"),
    [
        (0.9, 0.9, OBJECT, 0.9, 0.9, Cause.FOUND),
        (0.02, 0.02, SLIVER, 0.1, 0.1, Cause.NO_ACTIVATION),
        (0.4, 0.3, OBJECT, 0.2, 0.9, Cause.WEAK_CONTEXT),
        (0.9, 0.05, SLIVER, 0.1, 0.1, Cause.WEAK_CONTEXT),
        (0.9, 0.9, NEIGHBOUR, 0.9, 0.1, Cause.MERGED),
        (0.9, 0.9, SLIVER, 0.9, 0.1, Cause.BAD_BOX),
        (0.9, 0.2, SLIVER, 0.9, 0.9, Cause.BAD_BOX),
        (0.4, 0.4, OBJECT, 0.2, 0.2, Cause.LOW_SCORE),
    ],
)
def test_each_stage_is_named_when_it_loses_the_object(q, context, box, score, plain_score, cause):
    ours, theirs = diagnose(lone_cluster(q, context, (box, score), (box, score), plain_score, None), 0.5)
    assert (ours.instance, ours.cause, ours.box, len(ours.facts)) == (1, cause, box, 5)
    assert theirs.cause == (Cause.FOUND if box == NEIGHBOUR else Cause.NO_ACTIVATION)


@pytest.mark.parametrize(
    ("before", "after", "cause", "passed", "words"),
    [
        ((OBJECT, 0.4), (OBJECT, 0.2), Cause.UNVERIFIED, [True, None, False], "scored it 0.20"),
        ((OBJECT, 0.4), (SLIVER, 0.9), Cause.UNVERIFIED, [True, None, False], "overlapped by 0.30"),
        ((OBJECT, 0.1), (SLIVER, 0.9), Cause.UNVERIFIED, [True, None, False], "moved its box"),
        ((OBJECT, 0.4), (NEIGHBOUR, 0.9), Cause.UNVERIFIED, [True, None, False], "moved its box"),
        ((OBJECT, 0.1), (OBJECT, 0.2), Cause.LOW_SCORE, [True, None, False], "verification's score of 0.20"),
        ((SLIVER, 0.4), (SLIVER, 0.9), Cause.BAD_BOX, [False, None, False], "by 0.30"),
        ((SLIVER, 0.1), (OBJECT, 0.9), Cause.FOUND, [False, None, True], "corrected its box"),
    ],
)
def test_verification_is_blamed_only_for_what_it_changed(before, after, cause, passed, words):
    found = diagnose(lone_cluster(0.4, 0.4, before, after, 0.1, 0.3), 0.5)[0]
    assert (found.cause, found.box, [each.passed for each in found.facts[3:]]) == (cause, after[0], passed)
    assert words in found.message


def test_a_likelier_rival_is_named_when_it_costs_the_object():
    analysis = lone_cluster(0.4, 0.4, (OBJECT, 0.4), (OBJECT, 0.2), 0.1, 0.3)
    analysis = replace(analysis, scan=replace(analysis.scan, unsuppressed=np.array([0.8])))
    assert "lowered its score from 0.80 to 0.20" in diagnose(analysis, 0.5)[0].message


def lone_cluster(q, context, before, after, plain_score, unverified_threshold):
    """One activation on the first object, in the only cluster; its box and score before and after verification."""
    vote, first = np.array([OBJECT], float), np.zeros(1, int)
    activations = ScanActivations(first, np.ones(1), vote, np.array([q]), np.array([context]), vote, first)
    early, late, plain = (
        ScoredBoxes(np.array([box], float), np.array([score]))
        for box, score in (before, after, (OBJECT, plain_score))
    )
    found = Detections(late.box, late.score, vote, np.zeros((1, 0, 3)), first, np.zeros((1, 0)))
    scan, labels = (
        Scan(np.array([300, 300]), activations, found, early, late.score, plain),
        ActivationLabels(first - 1, first - 1),
    )
    return PhotoAnalysis(
        Photo(1, "a"), None, truth_at(OBJECT, NEIGHBOUR), scan, labels, 0.5, 0.5, unverified_threshold
    )


def test_a_pose_error_is_the_mean_distance_of_the_labelled_keypoints_over_the_diagonal():
    analysis = lone_cluster(0.9, 0.9, (OBJECT, 0.9), (OBJECT, 0.9), 0.9, None)
    labelled = np.array([[[10, 10, 2], [50, 50, 1], [0, 0, 0]]] * 2, float)
    found = replace(analysis.scan.detections, keypoints=np.array([[[13, 14, 1], [50, 65, 1], [90, 90, 1.0]]]))
    errors = PoseErrors.of(
        replace(
            analysis,
            truth=replace(analysis.truth, points=labelled),
            scan=replace(analysis.scan, detections=found),
        )
    )
    assert (errors.instance.tolist(), errors.worst.tolist()) == ([1], [1])
    assert errors.error == pytest.approx([10 / np.hypot(100, 200)])
    assert not len(errors.worst_first(0.95))


def test_why_missed_on_a_real_picture(detector, dataset):
    photo = dataset.photos[0]
    assert Cause.FOUND in {each.cause for each in why_missed(detector, dataset, photo)}
    assert Cause.LOW_SCORE in {each.cause for each in why_missed(detector, dataset, photo, threshold=1.1)}
    speck = edit(
        photo, instances=(Instance(1, 1, Box(0, 0, 6, 6)), Instance(2, 1, Box(9, 9, 6, 6), crowd=True))
    )
    assert [each.cause for each in why_missed(detector, dataset, speck)] == [Cause.NO_ACTIVATION]
    assert why_missed(detector, dataset, edit(photo, instances=())) == []
    Image.new("RGB", (8, 8)).save(dataset.path(photo))
    assert why_missed(detector, dataset, edit(speck, width=8, height=8))[0].facts[0].text == "none"
