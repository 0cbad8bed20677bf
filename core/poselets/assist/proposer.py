"""Running a model to propose objects, each with skeleton, box and mask."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.parallel import map_photos
from poselets.assist.proposals import instances_of
from poselets.features.pyramid import ImagePyramid
from poselets.labels import LIKELY, Category, Detections, Instance, Rle
from poselets.media.images import Size
from poselets.media.sources import ImageSource
from poselets.models.kind import ModelKind
from poselets.models.pose.estimator import PoseEstimator
from poselets.models.poselet.kind import POSELETS

if TYPE_CHECKING:
    from poselets.models.kind import Propose


class Proposer:
    """Proposes the detections that reach `threshold`, by default the model's own, as objects of a category."""

    def __init__(
        self, detector: object, category: Category, threshold: float | None = None, kind: ModelKind = POSELETS
    ) -> None:
        """`detector` is one that `kind` has loaded, or a pose estimator that was learned from a few labels."""
        self._category = category
        if isinstance(detector, PoseEstimator):
            self._find, self._skeleton = _propose_with(detector), detector.skeleton
        else:
            self._find, self._skeleton = kind.propose(detector, threshold), kind.finds(detector).skeleton

    def propose(self, image: NDArray[np.uint8]) -> list[Instance]:
        """For a (height, width, 3) photo, likeliest first. `with_new_proposals` adds them to a `Photo`."""
        found, masks = self._find(image)
        return instances_of(found, self._skeleton, self._category, (image.shape[1], image.shape[0]), masks)

    def propose_all(
        self, sources: Sequence[ImageSource]
    ) -> Iterator[tuple[Size, list[Instance]] | UnreadablePhoto]:
        """For each photo in turn, its width and height and its proposals, or why it cannot be read."""

        def propose(source: ImageSource) -> tuple[Size, list[Instance]]:
            image = source.read()
            return (image.shape[1], image.shape[0]), self.propose(image)

        return map_photos(propose, sources)


def _propose_with(estimator: PoseEstimator) -> "Propose":
    def propose(image: np.ndarray) -> tuple[Detections, Sequence[Rle]]:
        if (found := estimator.find(ImagePyramid(image))) is None:
            raise PoseletsError("To propose objects of this category, train a model first")
        return estimator.refine(image, found.above(LIKELY)), ()

    return propose
