"""What a user should know before training a scene model."""

from collections.abc import Iterator

import numpy as np

from poselets import boxes
from poselets.scenes.grid import SMALLEST
from poselets.training.adapting import faces_any_way
from poselets.training.corpus import Corpus
from poselets.training.readiness import Finding


def scene_advice(corpus: Corpus) -> Iterator[Finding]:
    """For `check_readiness`."""
    areas = boxes.area(corpus.objects.box[corpus.objects.required])
    if not len(areas) or np.median(areas) < SMALLEST**2:
        yield Finding(
            f"A scene model needs objects of {SMALLEST} pixels or more: most are smaller.", blocking=True
        )
    if faces_any_way(corpus):
        yield Finding("These objects face many ways, and a scene model learns one. Poselets suit them.")
