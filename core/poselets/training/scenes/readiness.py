"""What a user should know before training a scene model."""

import numpy as np

from poselets import boxes
from poselets.evaluation.matching import Truth
from poselets.labels import Category, Dataset
from poselets.scenes.grid import SMALLEST
from poselets.training.corpus import gather
from poselets.training.readiness import Finding, Readiness

_ONLY_POSELETS = ("poselet", "mirror images")  # advice with these words does not hold for a scene model


def size_problem(objects: Truth) -> str:
    """Why objects of these sizes cannot be learnt; empty if they can."""
    areas = boxes.area(objects.box[objects.required])
    if len(areas) and np.median(areas) >= SMALLEST**2:
        return ""
    return f"A scene model needs objects of {SMALLEST} pixels or more, and most of these are smaller"


def for_scenes(found: Readiness, dataset: Dataset, category: Category) -> Readiness:
    """The findings for a poselet model, made to suit a scene model."""
    findings = [each for each in found.findings if not any(word in each.text for word in _ONLY_POSELETS)]
    if found.ready and (problem := size_problem(gather([dataset], category).objects)):
        findings.insert(0, Finding(f"{problem}.", blocking=True))
    if found.faces_any_way:
        findings.append(
            Finding("These objects face many ways, and a scene model learns one. Poselets suit them.")
        )
    return found._replace(findings=findings)
