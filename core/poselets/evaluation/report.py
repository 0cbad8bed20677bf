"""Every measure of one set of results against one category's labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from poselets._utils.errors import PoseletsError
from poselets.evaluation.coco_metrics import coco_ap
from poselets.evaluation.curves import PrecisionRecallCurve
from poselets.evaluation.error_summary import KeypointErrors
from poselets.evaluation.keypoint_errors import keypoint_errors, posed_hits
from poselets.evaluation.matching import GroundTruth, Matches, match
from poselets.evaluation.pixels import pixel_counts
from poselets.formats.coco.detections import group_by_photo, match_by_name
from poselets.formats.coco.results import Result, best_matching
from poselets.formats.common.fields import sized
from poselets.labels import Category, Dataset, Photo, Skeleton
from poselets.labels.sizes import file_size_mismatch
from poselets.labels.torsos import torso_bounds, torso_ends, torsos_between

FALSE_ALARMS_PER_PHOTO = (0.01, 0.03, 0.1, 0.3, 1.0, 3.0)  # where the torso ROC is read


class EvaluationReport(Struct, omit_defaults=True):
    """Rates and average precisions run from 0 to 1."""

    category: str
    photos: int
    objects: int  # without difficult ones and crowds
    detections: int
    ap: float  # VOC2007's 11-point measure
    ap_area: float  # the whole area, as from VOC2010
    recall: float  # at any score
    coco_box: dict[str, float]
    coco_keypoints: dict[str, float] | None = None
    keypoint_errors: KeypointErrors | None = None
    coco_mask: dict[str, float] | None = None
    pixel_iou: float | None = None
    torso_roc: list[tuple[float, float]] | None = None  # false alarms a photo, and the share of torsos found
    remarks: tuple[str, ...] = ()  # keypoints that could not be matched by name, and were left out or assumed


def measurable_photos(dataset: Dataset, category: Category) -> list[Photo]:
    """The complete photos: in any other, a false alarm cannot be told from an unlabelled object.

    Those whose labels were made at another size are left out.
    """
    complete = (photo for photo in dataset.photos if category.id in photo.complete)
    photos = [photo for photo in complete if not file_size_mismatch(photo, dataset.source(photo))]
    if not any(GroundTruth.of(photo.instances_of(category)).required.any() for photo in photos):
        raise PoseletsError(f"Evaluation needs photos that are marked complete and hold a {category.name!r}")
    return photos


def has_masks(photos: Sequence[Photo], category: Category) -> bool:
    return any(each.mask and not each.crowd for photo in photos for each in photo.instances_of(category))


def likely_category(dataset: Dataset, results: Sequence[Result]) -> Category:
    """The category that results are meant for.

    Of those that have the keypoints they name, it is the one with their id, or with keypoints, or "person".
    """
    ids, categories = {result.category_id for result in results}, list(dataset.categories)
    if results and results[0].keypoint_names and len(ids) == 1:
        categories = best_matching(results[0], categories) or categories
    for candidates in (
        [each for each in categories if ids == {each.id}],
        [each for each in categories if each.skeleton.names],
        categories,
        [each for each in categories if each.name.casefold() == "person"],
    ):
        if len(candidates) == 1:
            return candidates[0]
    names = ", ".join(each.name for each in categories)
    raise PoseletsError(f"The results could be for any of these categories: {names}", "category")


def evaluate(dataset: Dataset, category: Category, results: Sequence[Result]) -> EvaluationReport:
    """Keypoints are matched by name, and those that the results lack are not measured."""
    photos, skeleton = measurable_photos(dataset, category), category.skeleton
    grouped, predicted, remarks = match_by_name(group_by_photo(results, dataset, category), category)
    found = [result for photo in photos for result in grouped[photo.id]]
    truths = [GroundTruth.in_photo(photo, category) for photo in photos]
    curve = _curve(photos, truths, grouped, np.array([result.corners for result in found]))
    report = EvaluationReport(
        category.name,
        len(photos),
        curve.objects,
        len(found),
        curve.ap,
        curve.area,
        float(curve.recall.max(initial=0)),
        coco_ap("bbox", photos, category, grouped),
        remarks=remarks,
    )
    if any(truth.points[:, predicted, 2].any() for truth in truths):
        report.coco_keypoints = coco_ap("keypoints", photos, category, grouped, predicted)
        report.keypoint_errors = _keypoint_errors(photos, truths, grouped, skeleton)
        if skeleton.torso and predicted[list(skeleton.torso)].all():
            report.torso_roc = _torso_roc(photos, truths, grouped, skeleton)
    if has_masks(photos, category) and any(result.segmentation for result in found):
        photos = [sized(dataset, photo) for photo in photos]
        report.coco_mask = coco_ap("segm", photos, category, grouped)
        report.pixel_iou = _pixel_iou(photos, category, grouped)
    return report


def _keypoint_errors(
    photos: list[Photo], truths: list[GroundTruth], grouped: Mapping[int, list[Result]], skeleton: Skeleton
) -> KeypointErrors | None:
    """Where results have confidences, only those count: the others are under the model's threshold."""
    rated = any(each.keypoint_confidence for own in grouped.values() for each in own)
    found, objects = [], []
    for photo, truth in zip(photos, truths, strict=True):
        own = [each for each in grouped[photo.id] if (each.keypoint_confidence if rated else each.keypoints)]
        corners = np.array([each.corners for each in own], float).reshape(-1, 4)
        rows, hit = posed_hits(corners, np.array([each.score for each in own]), truth)
        for each in (own[row] for row in rows):
            found.append(np.c_[each.points[:, :2], each.keypoint_confidence or each.points[:, 2]])
        objects.append(hit.points)
    labelled = np.concatenate(objects)
    return keypoint_errors(np.reshape(found, labelled.shape), labelled, skeleton.names)


def _pixel_iou(photos: list[Photo], category: Category, grouped: Mapping[int, list[Result]]) -> float:
    shared = either = 0
    for photo in photos:
        masks = [mask for result in grouped[photo.id] if (mask := result.mask)]
        counts = pixel_counts(masks, photo.instances_of(category), (photo.width, photo.height))
        shared, either = shared + counts[0], either + counts[1]
    return shared / max(either, 1)


def _curve(
    photos: list[Photo], truths: list[GroundTruth], grouped: Mapping[int, list[Result]], corners: np.ndarray
) -> PrecisionRecallCurve:
    """`corners` holds the boxes of all the photos' results, one photo after another."""
    scores = [np.array([result.score for result in grouped[photo.id]]) for photo in photos]
    by_photo = np.split(corners.reshape(-1, 4), np.cumsum([len(each) for each in scores])[:-1])
    matches = Matches.concatenate([match(*each) for each in zip(by_photo, scores, truths, strict=True)])
    return PrecisionRecallCurve.of(
        matches.score, matches.outcome, sum(truth.required.sum() for truth in truths)
    )


def _torso_roc(
    photos: list[Photo], truths: list[GroundTruth], grouped: Mapping[int, list[Result]], skeleton: Skeleton
) -> list[tuple[float, float]] | None:
    posed = {photo.id: [each for each in grouped[photo.id] if each.keypoints] for photo in photos}
    found = [result for own in posed.values() for result in own]
    if not found:
        return None
    torsos = torsos_between(torso_ends(np.array([result.points[:, :2] for result in found]), skeleton))
    torsos = np.array([result.torso or torso for result, torso in zip(found, torsos, strict=True)])
    roc = _curve(photos, [torso_truth(truth, skeleton) for truth in truths], posed, torso_bounds(torsos))
    rates = [(rate, roc.recall_at(rate * len(photos))) for rate in FALSE_ALARMS_PER_PHOTO]
    return rates if roc.objects else None


def torso_truth(truth: GroundTruth, skeleton: Skeleton) -> GroundTruth:
    """The labelled torsos. An object that lacks a shoulder or hip becomes a region to ignore."""
    whole = truth.points[:, list(skeleton.torso or ()), 2].min(axis=1) > 0
    bounds = torso_bounds(torsos_between(torso_ends(truth.points[..., :2], skeleton)))
    return replace(truth, box=np.where(whole[:, None], bounds, truth.box), crowd=~whole)
