"""Running a model to propose objects, each with skeleton, box and mask."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from poselets.assist.proposals import instances_of
from poselets.detection.detector import Detector
from poselets.detection.poser import Poser
from poselets.errors import UnreadablePhoto
from poselets.images import Size, read_image
from poselets.labels import Category, Instance
from poselets.parallel import map_photos
from poselets.segmentation.segmenter import Segmenter


class Proposer:
    """Proposes the detections that reach `threshold`, by default the model's own, as objects of a category."""

    def __init__(self, detector: Detector, category: Category, threshold: float | None = None) -> None:
        self._detector, self._category = detector, category
        self._threshold = detector.threshold if threshold is None else threshold
        self._poser = Poser(detector.model)
        self._segmenter = Segmenter(detector.model) if detector.model.shapes else None

    def propose(self, image: np.ndarray) -> list[Instance]:
        """For a (height, width, 3) photo, likeliest first. `with_new_proposals` adds them to a `Photo`."""
        trace = self._detector.trace(image)
        found = self._poser.refine(image, trace.detections.above(self._threshold))
        masks = self._segmenter.masks(image, trace, least=self._threshold) if self._segmenter else []
        return instances_of(found, trace.skeleton, self._category, trace.photo_size, masks)

    def propose_all(self, paths: Sequence[Path]) -> Iterator[tuple[Size, list[Instance]] | UnreadablePhoto]:
        """For each file in turn, its width and height and its proposals, or why it cannot be read."""

        def propose(path: Path) -> tuple[Size, list[Instance]]:
            image = read_image(path)
            return (image.shape[1], image.shape[0]), self.propose(image)

        return map_photos(propose, paths)
