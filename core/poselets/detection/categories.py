"""Which of a data set's categories a model finds."""

from collections.abc import Sequence

from poselets.detection.model import Info
from poselets.labels import Category


def found_category(info: Info, categories: Sequence[Category]) -> Category | None:
    """The one of the model's name, or else the only one with its keypoints."""
    named = [each for each in categories if each.name.casefold() == info.category.casefold()]
    alike = [each for each in categories if each.skeleton.names == info.skeleton.names]
    return named[0] if named else alike[0] if len(alike) == 1 else None
