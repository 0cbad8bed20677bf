"""Labels as immutable values."""

from poselets.labels.dataset import Box, Category, Dataset, Instance, Origin, Photo, Visibility
from poselets.labels.masks import Mask, Polygons, Rle
from poselets.labels.skeleton import Skeleton

__all__ = [
    "Box",
    "Category",
    "Dataset",
    "Instance",
    "Mask",
    "Origin",
    "Photo",
    "Polygons",
    "Rle",
    "Skeleton",
    "Visibility",
]
