"""Which of a data set's categories a model finds."""

from collections.abc import Sequence
from typing import Protocol

from poselets.labels import Category, Skeleton


class Finder(Protocol):
    """A poselet model's `Info`, or a scene model's `Layout`."""

    @property
    def category(self) -> str: ...

    @property
    def skeleton(self) -> Skeleton: ...


def found_category(info: Finder, categories: Sequence[Category]) -> Category | None:
    """The one of the model's name, or else the only one with its keypoints."""
    named = [each for each in categories if each.name.casefold() == info.category.casefold()]
    alike = [each for each in categories if each.skeleton.names == info.skeleton.names]
    return named[0] if named else alike[0] if len(alike) == 1 else None
