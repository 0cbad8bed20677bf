"""The paper's Table 1: precision and recall of each detector by itself, and of all together."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from poselets._utils.errors import UnreadablePhoto
from poselets._utils.parallel import map_photos
from poselets._utils.progress import Progress, Skipped, readable, unwatched
from poselets.evaluation.curves import PrecisionRecallCurve
from poselets.evaluation.matching import GroundTruth, Matches, Outcome, match
from poselets.evaluation.report import measurable_photos
from poselets.formats.coco.detections import group_by_photo, match_by_name
from poselets.formats.coco.results import Result
from poselets.labels import Category, Dataset, Photo, Skeleton, boxes
from poselets.labels.keypoint_matching import keypoint_columns, mismatch_notice, take_keypoints
from poselets.labels.names import parse_names
from poselets.labels.sizes import read_labelled
from poselets.models.categories import required_category
from poselets.models.scene.detector import SceneDetector, SceneTrace
from poselets.models.scene.layout import MIN_OVERLAP, Layout, Scene
from poselets.models.scene.report import SceneMetrics, SceneReport

MIN_VOTES = 4  # in a cluster, as in OpenCV's default of three besides the best


class PhotoOutcome(NamedTuple):
    """One set of detections in one photo."""

    matches: Matches
    errors: NDArray[np.floating]  # of each labelled keypoint of the hits
    objects: int


class VoteClusters(NamedTuple):
    """One detector's raw detections, grouped by overlap."""

    box: NDArray[np.floating]  # (n, 4) the mean of each group
    votes: NDArray[np.floating]  # (n,) how many it has


def match_photo(
    box: NDArray[np.floating],
    score: NDArray[np.floating],
    points: NDArray[np.floating],
    photo: Photo,
    category: Category,
) -> PhotoOutcome:
    """(n, 4) boxes and (n, K, 3) keypoints in the category's order; all 0 for one that is not found."""
    truth = GroundTruth.in_photo(photo, category)
    matches = match(box, score, truth, MIN_OVERLAP)
    hit = matches.outcome == Outcome.HIT
    labels = truth[matches.nearest[hit]]
    unit = _landmark_units(labels, category.skeleton)[:, None]
    distances = np.linalg.norm(points[hit, :, :2] - labels.points[..., :2], axis=-1)
    known = (labels.points[..., 2] > 0) & points[hit].any(axis=-1) & (unit > 0)
    errors = (distances / np.maximum(unit, 1e-9))[known]
    return PhotoOutcome(matches, errors, int(truth.required.sum()))


def scene_metrics(photos: Sequence[PhotoOutcome]) -> SceneMetrics:
    matches, errors = Matches.concatenate([each.matches for each in photos]), [each.errors for each in photos]
    objects, every = sum(each.objects for each in photos), np.concatenate(errors)
    hits, false = (int((matches.outcome == kind).sum()) for kind in (Outcome.HIT, Outcome.FALSE))
    return SceneMetrics(
        hits / max(hits + false, 1),
        hits / max(objects, 1),
        hits,
        false,
        PrecisionRecallCurve.of(matches.score, matches.outcome, objects).ap,
        float(every.mean()) if len(every) else None,
    )


def match_scenes(
    detector: SceneDetector, dataset: Dataset, category: Category, photos: Sequence[Photo]
) -> Iterator[list[PhotoOutcome] | UnreadablePhoto]:
    """For each photo in turn, the combined detectors and then each alone; or why it cannot be measured."""
    model = detector.model
    columns = keypoint_columns(category.skeleton, model.layout.skeleton)

    def run(photo: Photo) -> list[PhotoOutcome]:
        trace = detector.trace(read_labelled(dataset, photo))
        found = trace.detections
        together = match_photo(
            found.box, found.score, take_keypoints(found.keypoints, columns), photo, category
        )
        truths = detector_truths(model.layout, GroundTruth.in_photo(photo, category, model.layout.skeleton))
        alone = (
            PhotoOutcome(match(*clusters, wanted, MIN_OVERLAP), np.empty(0), int(wanted.required.sum()))
            for clusters, wanted in zip(vote_clusters(trace), truths, strict=True)
        )
        return [together, *alone]

    return map_photos(run, photos)


def scene_report(
    category: Category,
    detectors: Sequence[str],
    photos: Sequence[list[PhotoOutcome]],
    remarks: Sequence[str] = (),
) -> SceneReport:
    """From what `match_scenes` gave for at least one photo."""
    combined, *single = zip(*photos, strict=True)
    together = scene_metrics(combined)
    alone = [_detector_metrics(each, together.recall) for each in single]
    return SceneReport(
        *astuple(together),
        category=category.name,
        photos=len(photos),
        objects=sum(each[0].objects for each in photos),
        landmark_unit="eye distance" if _eyes(category.skeleton) else "object size",
        alone=dict(zip(detectors, alone, strict=True)),
        remarks=tuple(filter(None, remarks)),
    )


def evaluate_scenes(
    detector: SceneDetector,
    dataset: Dataset,
    category: str | None = None,
    *,
    progress: Progress = unwatched,
    skipped: Skipped | None = None,
) -> SceneReport:
    """As `evaluate`, for a scene model: precision and recall of all its detectors together, and of each alone."""
    layout = detector.model.layout
    chosen = required_category(layout, dataset, category)
    photos = measurable_photos(dataset, chosen)
    matched = readable(photos, match_scenes(detector, dataset, chosen, photos), progress, skipped)
    notice = mismatch_notice(layout.skeleton, chosen)
    return scene_report(chosen, layout.detectors, [each for _, each in matched], [notice])


def evaluate_results(dataset: Dataset, category: Category, results: Sequence[Result]) -> SceneReport:
    """Measure any detector's records in the same way."""
    matched = match_by_name(group_by_photo(results, dataset, category), category)
    count, outcomes = len(category.skeleton.names), []
    for photo in measurable_photos(dataset, category):
        own = matched.by_photo[photo.id]
        box = np.array([each.corners for each in own]).reshape(-1, 4)
        points = np.array([each.keypoints or (0,) * 3 * count for each in own]).reshape(len(own), count, 3)
        outcomes.append([match_photo(box, np.array([each.score for each in own]), points, photo, category)])
    return scene_report(category, (), outcomes, matched.remarks)


def vote_clusters(trace: SceneTrace) -> list[VoteClusters]:
    """Those of each detector."""
    layout, clusters = trace.model.layout, []
    for detector in range(len(layout.detectors)):
        own = trace.raw[trace.raw.detector == detector]
        box = boxes.around(own.pose[:, :2], own.pose[:, 2:]) if detector else layout.box(own.pose)
        clusters.append(_clusters(box, own.score))
    return clusters


def detector_truths(layout: Layout, truth: GroundTruth) -> Iterator[GroundTruth]:
    """What each detector should find. An object that lacks its part becomes a region to ignore."""
    yield truth
    labels = Scene.of(truth)
    for detector in range(1, len(layout.detectors)):
        rows, elements = np.indices(labels.present.shape)[:, :, layout.detector_of == detector].reshape(2, -1)
        pose, known = labels.pose[rows, elements], labels.present[rows, elements]
        squares = np.where(known[:, None], boxes.around(pose[:, :2], pose[:, 2:]), truth.box[rows])
        yield replace(truth[rows], box=squares, crowd=~known)


def _detector_metrics(photos: Sequence[PhotoOutcome], recall: float) -> SceneMetrics:
    """With clusters of `MIN_VOTES`, and with the number of votes that suits that recall best."""
    metrics = scene_metrics(
        [each._replace(matches=each.matches[each.matches.score >= MIN_VOTES]) for each in photos]
    )
    matches = Matches.concatenate([each.matches for each in photos])
    curve = PrecisionRecallCurve.of(matches.score, matches.outcome, sum(each.objects for each in photos))
    if equal := curve.precision_at(recall):
        metrics.equal_recall_precision, metrics.equal_recall_votes = equal[0], int(equal[1])
    return metrics


def _clusters(box: np.ndarray, score: np.ndarray) -> VoteClusters:
    """The best of the (n, 4) boxes that are left takes all that overlap it."""
    left, means, votes = np.argsort(-score, kind="stable"), [], []
    while len(left):
        taken = boxes.iou(box[left[0]], box[left]) >= MIN_OVERLAP
        means.append(box[left[taken]].mean(axis=0))
        votes.append(taken.sum())
        left = left[~taken]
    return VoteClusters(np.array(means).reshape(-1, 4), np.array(votes, float))


def _eyes(skeleton: Skeleton) -> tuple[int, int] | None:
    """The pair that is named for the eyes alone, or else one such as their outer corners."""
    parts = [each.part for each in parse_names(skeleton.names)]
    pairs = [pair for pair in skeleton.mirror_pairs if re.search("eye(?!brow|lid|lash)", parts[pair[0]])]
    return min(pairs, key=lambda pair: parts[pair[0]] != "eye", default=None)


def _landmark_units(truth: GroundTruth, skeleton: Skeleton) -> np.ndarray:
    """(m,) the distance between the eyes, 0 if one is unlabelled; or the object's size if the skeleton has none."""
    if (eyes := _eyes(skeleton)) is None:
        return Scene.of(truth).pose[:, 0, 2]
    left, right = truth.points[:, eyes[0]], truth.points[:, eyes[1]]
    return np.linalg.norm(left[:, :2] - right[:, :2], axis=1) * (left[:, 2] * right[:, 2] > 0)
