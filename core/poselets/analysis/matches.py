"""One photo's detections, held against its labels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets.evaluation.matching import GroundTruth, Outcome, match
from poselets.labels import Category, Detections, Photo


class PhotoMatches(NamedTuple):
    hit: NDArray[np.bool_]  # (H,)
    false: NDArray[np.bool_]  # (H,) false alarms; none unless the photo is complete
    overlap: NDArray[np.floating]  # (H,) IoU with the nearest object
    missed: NDArray[np.floating]  # (m, 4) the boxes of the objects that no detection found
    objects: int  # how many there were to find
    complete: bool  # whether the photo is

    @classmethod
    def of(cls, found: Detections, photo: Photo, category: Category | None) -> "PhotoMatches":
        truth = GroundTruth.in_photo(photo, category)
        matches = match(found.box, found.score, truth)
        hit, missed = matches.outcome == Outcome.HIT, truth.required
        missed[matches.nearest[hit]] = False
        complete = category is not None and category.id in photo.complete
        false = (matches.outcome == Outcome.FALSE) & complete
        return cls(hit, false, matches.overlap, truth.box[missed], int(truth.required.sum()), complete)
