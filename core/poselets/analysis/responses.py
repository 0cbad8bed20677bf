"""What a model responds to: keypoint heat maps, a poselet's weights on part maps, and what those add to its score."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets.analysis.pictures import window_transform
from poselets.features.deep import MAP_UNIT, DeepExtractor
from poselets.features.hog import CELL, CHANNELS, UNIT
from poselets.features.pyramid import ImagePyramid
from poselets.features.scan import FilterBank
from poselets.labels import Detections
from poselets.models.pose.estimator import PosePrompt
from poselets.models.poselet.activations import find_peaks
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.model import Filters, PoseletModel


class ScoreBreakdown(NamedTuple):
    """How much higher a poselet's margin is at its activations than on an average window of the same photo."""

    edges: float  # from HOG's channels: edges and colour
    maps: NDArray[np.floating]  # (M,) from each part map
    photos: int  # in which it had an activation

    @property
    def map_share(self) -> float:
        """From 0 to 1. A side that lowers the margin has no share."""
        maps, edges = max(float(self.maps.sum()), 0), max(self.edges, 0)
        return maps / (maps + edges or 1)


def keypoint_maps(
    model: PoseletModel, image: NDArray[np.uint8], found: Detections
) -> tuple[Detections, NDArray[np.floating], NDArray[np.floating]]:
    """One detection with its keypoints fitted to the photo, and the `PoseEstimator.heat_maps` behind them."""
    prompt = PosePrompt(np.zeros_like(found.keypoints[0]), votes=found.keypoints[0], box=found.box[0])
    estimator, photo = model.pose_estimator, ImagePyramid(image)  # one pyramid, so the backbone runs once
    pose = estimator.estimate(photo, prompt)[None]
    return replace(found, keypoints=pose[..., :3], confidence=pose[..., 3]), *estimator.heat_maps(
        photo, prompt
    )


def map_weights(filters: Filters) -> tuple[NDArray[np.floating], NDArray[np.integer]]:
    """One filter's (M, rows, columns) weights on the part maps, scaled into -1 to 1, and the maps by strength."""
    weights = np.moveaxis(filters.weights[: filters.shape[0], : filters.shape[1], CHANNELS:], 2, 0).astype(
        float
    )
    return weights / (np.abs(weights).max() or 1), np.argsort(-np.linalg.norm(weights, axis=(1, 2)))


def score_breakdown(
    detector: Detector, poselet: int, images: Iterable[NDArray[np.uint8]]
) -> ScoreBreakdown | None:
    """The mean over its best activation in each photo, weighted by q. None if it has no activation."""
    filters, statistics = detector.poselets.filters[poselet : poselet + 1], detector.poselets.statistics
    bank = FilterBank(filters.weights, filters.bias, filters.shape)
    rows, columns = filters.shape[0].tolist()
    gains, margins = [], []
    for image in images:
        features = detector.model.extractor.of(ImagePyramid(image))
        peaks, _ = find_peaks(bank, features.levels(detector.scales), statistics.threshold[[poselet]])
        if len(peaks):
            transform = window_transform(peaks.window[peaks.margin.argmax()], (rows, columns))
            cell = transform[0, 0]
            average = features.cells(features.photo.resized(CELL / cell), np.eye(2, 3) * cell).mean(
                axis=(0, 1)
            )
            above = (features.window(transform, (rows, columns))[1] - average) / UNIT
            gains.append((filters.weights[0, :rows, :columns] * above).sum(axis=(0, 1)))
            margins.append(peaks.margin.max())
    if not gains:
        return None
    gain = np.average(gains, axis=0, weights=statistics.q(np.full(len(gains), poselet), np.array(margins)))
    return ScoreBreakdown(float(gain[:CHANNELS].sum()), gain[CHANNELS:], len(gains))


def photo_maps(model: PoseletModel, image: NDArray[np.uint8]) -> NDArray[np.floating]:
    """A deep model's (M, rows, columns) part maps, as probabilities on a grid over the photo."""
    assert isinstance(model.extractor, DeepExtractor)
    return (np.moveaxis(model.extractor.of(ImagePyramid(image)).maps, 2, 0) / MAP_UNIT) ** 2
