"""What a detector finds in a photo, whatever its labels say, and a cache of that on disk."""

import hashlib
import zlib
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import Table, flatten, sigmoid
from poselets._utils.disk_cache import DiskCache
from poselets.evaluation.matching import GroundTruth
from poselets.labels import boxes
from poselets.labels.detections import Detections
from poselets.models.poselet.activations import Peaks
from poselets.models.poselet.clustering import DROPPED
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.model import StageParameters
from poselets.models.poselet.trace import interpret

Record = TypeVar("Record")
_CACHE_BYTES = 2**30


@dataclass(frozen=True)
class ScanActivations(Peaks):
    """A photo's activations, without their keypoints."""

    q: NDArray[np.floating]  # (n,)
    Q: NDArray[np.floating]  # (n,)
    bounds: NDArray[np.floating]  # (n, 4) the box that each votes for
    detection: NDArray[np.integer]  # (n,) the row of the detection that it ends in, or DROPPED


@dataclass(frozen=True)
class ScoredBoxes(Table):
    box: NDArray[np.floating]  # (H, 4) left, top, right, bottom
    score: NDArray[np.floating]  # (H,)


@dataclass(frozen=True)
class Scan:
    """The part of a trace that is small enough to keep for every photo."""

    size: NDArray[np.integer]  # (2,) the photo's width and height
    activations: ScanActivations
    detections: Detections
    unverified: ScoredBoxes  # the same rows, as they were before verification
    unsuppressed: NDArray[np.floating]  # (H,) their scores before overlap with a likelier box lowered them
    plain: ScoredBoxes  # the detections without context, from q alone

    @classmethod
    def of(cls, detector: Detector, image: NDArray[np.uint8]) -> "Scan":
        trace = detector.trace(image)
        found, detections = trace.activations, trace.detections
        if detector.model.poses:
            detections = detector.model.pose_estimator.refine(image, detections, detector.threshold)
        plain = interpret(trace, parameters_without_context(detector), "q", detector.verifier).detections
        rows = np.full(len(trace.merges.torsos) + 1, DROPPED, np.int16)
        rows[detections.hypothesis] = np.arange(len(detections))
        floats = found.margin, found.window, found.q, trace.context.Q, found.bounds
        margin, window, q, Q, bounds = (each.astype(np.float32) for each in floats)
        unsuppressed = sigmoid(trace.verification.log_odds) if trace.verification else trace.hypotheses.score
        return cls(
            np.array(trace.photo_size),
            ScanActivations(
                found.poselet.astype(np.int16), margin, window, q, Q, bounds, rows[trace.merges.assignment]
            ),
            replace(detections, keypoints=detections.keypoints.astype(np.float32)),
            ScoredBoxes(trace.bounds.boxes, trace.scoring.scores)[detections.hypothesis],
            unsuppressed[detections.hypothesis],
            ScoredBoxes(plain.box, plain.score),
        )

    def vote_overlaps(self, truth: GroundTruth) -> NDArray[np.floating]:
        """(n, m) the IoU of the box that each activation votes for with each object; 0 for crowds."""
        votes = boxes.clip(self.activations.bounds, tuple(self.size))
        return boxes.iou(votes[:, None], truth.box) * ~truth.crowd


def parameters_without_context(detector: Detector) -> StageParameters:
    """Those that it would use without context."""
    return detector.model.layers_for(len(detector.poselets), "q")


def plain_threshold(detector: Detector) -> float:
    return (detector.verifier or parameters_without_context(detector)).threshold


def detector_key(detector: Detector) -> str:
    """Changes with anything that could change a scan, or how it compares with labels."""
    settings = (
        version("poselet-studio"),
        detector.scales,
        detector.scores,
        detector.model.info.skeleton,
        detector.model.extractor.name,
        detector.model.info.visibility_weight,
    )
    digest = hashlib.sha256(repr(settings).encode())
    poselets, plain = detector.poselets, parameters_without_context(detector)
    later = detector.layers, plain, detector.verifier, detector.model.poses, detector.model.extractor
    for record in filter(None, (poselets.filters, poselets.statistics, poselets.seeds, *later)):
        for array in flatten(record, "").values():
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


class ScanCache:
    """Scans, and what is worked out from them: any dataclass of arrays."""

    def __init__(self, folder: Path, limit: int = _CACHE_BYTES) -> None:
        self._files = DiskCache(folder, limit, atomic=False)

    def get(self, key: str, kind: type[Record]) -> Record | None:
        """None if it is not there, or is damaged."""
        stored = memoryview(self._files.get(f"{key}.scan") or b"")
        if stored[:4] != zlib.crc32(stored[4:]).to_bytes(4):
            return None
        try:
            return msgspec.msgpack.decode(stored[4:], type=kind, dec_hook=lambda _, parts: np.ndarray(*parts))
        except msgspec.DecodeError:
            return None

    def put(self, key: str, record: object) -> None:
        packed = msgspec.msgpack.encode(record, enc_hook=lambda a: (a.shape, a.dtype.str, a.tobytes()))
        self._files.put(f"{key}.scan", zlib.crc32(packed).to_bytes(4) + packed)
