"""Labels as immutable values."""

from poselets.labels.dataset import Box, Category, Dataset, Instance, Photo, Visibility
from poselets.labels.masks import Mask, Polygons, Rle
from poselets.labels.skeleton import Skeleton

__all__ = [
    "Box",
    "Category",
    "Dataset",
    "Instance",
    "Mask",
    "Photo",
    "Polygons",
    "Rle",
    "Skeleton",
    "Visibility",
]
