"""COCO's average precisions, from pycocotools itself."""

import io
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from typing import Any, Literal

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from poselets.evaluation.pixels import as_coco, region, union
from poselets.labels import Box, Category, Instance, Photo
from poselets.results import Result

Kind = Literal["bbox", "keypoints", "segm"]

# How far COCO's annotators disagreed on each keypoint, relative to the object's size.
_SIGMAS = {
    "nose": 0.026,
    "eye": 0.025,
    "ear": 0.035,
    "shoulder": 0.079,
    "elbow": 0.072,
    "wrist": 0.062,
    "hip": 0.107,
    "knee": 0.087,
    "ankle": 0.089,
}
_OTHER_SIGMA = 0.07


def keypoint_sigmas(names: Sequence[str]) -> np.ndarray:
    """(K,) the tolerance of each keypoint in object keypoint similarity (OKS)."""
    return np.array([_SIGMAS.get(name.lower().rpartition("_")[2], _OTHER_SIGMA) for name in names])


def coco_ap(
    kind: Kind, photos: Sequence[Photo], category: Category, results: Mapping[int, Sequence[Result]]
) -> dict[str, float]:
    """AP averaged over the thresholds 0.5 to 0.95, and at 0.5 and 0.75 alone."""
    count = len(category.skeleton.names)
    truths, found = [], []
    for number, photo in enumerate(photos):
        size = photo.width, photo.height
        for instance in photo.instances_of(category):
            truths.append(_truth(instance, count) | {"image_id": number})
            if kind == "segm":  # an object without a mask is a region to ignore
                truths[-1]["segmentation"] = as_coco(region(instance, size))
                truths[-1]["iscrowd"] |= not instance.mask
        for result in results[photo.id]:
            if kind != "segm":
                found.append(_found(result) | {"image_id": number})
            elif mask := result.mask:
                found.append(
                    _found(result) | {"image_id": number, "segmentation": as_coco(union([mask], size))}
                )
    with redirect_stdout(io.StringIO()):
        evaluation = COCOeval(_index(truths, photos), _index(found, photos), kind)
        settings = evaluation.params
        settings.areaRng, settings.areaRngLbl = settings.areaRng[:1], ["all"]
        settings.maxDets = settings.maxDets[-1:]
        settings.kpt_oks_sigmas = keypoint_sigmas(category.skeleton.names)
        evaluation.evaluate()
        evaluation.accumulate()
    by_threshold = evaluation.eval["precision"].clip(0).mean(axis=1).ravel()
    return {"ap": float(by_threshold.mean()), "ap50": float(by_threshold[0]), "ap75": float(by_threshold[5])}


def _truth(instance: Instance, keypoint_count: int) -> dict[str, Any]:
    area = instance.area or instance.box.width * instance.box.height
    return {
        "bbox": list(instance.box),
        # pycocotools ignores areas past 1e10, and has no other flag for that.
        "area": 1e11 if instance.difficult else area,
        "iscrowd": int(instance.crowd),
        "keypoints": instance.keypoints or (0,) * 3 * keypoint_count,
        "num_keypoints": np.count_nonzero(instance.keypoints[2::3]),
    }


def _found(result: Result) -> dict[str, Any]:
    box = Box.from_corners(*result.corners)
    return {
        "bbox": list(box),
        "area": box.width * box.height,
        "score": result.score,
        "keypoints": result.keypoints,
    }


def _index(annotations: list[dict[str, Any]], photos: Sequence[Photo]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": n, "width": photo.width, "height": photo.height} for n, photo in enumerate(photos)],
        "categories": [{"id": 1}],
        "annotations": [each | {"id": n, "category_id": 1} for n, each in enumerate(annotations, 1)],
    }
    coco.createIndex()
    return coco
