"""The headless engine of Poselet Studio: labels, training, detection, segmentation and evaluation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poselets.detection.detector import Detector
    from poselets.detection.model_file import load_model, save_model
    from poselets.errors import PoseletsError
    from poselets.formats import read_dataset
    from poselets.images import read_image
    from poselets.segmentation.segmenter import Segmenter
    from poselets.training.pipeline import train
    from poselets.training.settings import Settings

__all__ = [
    "Detector",
    "PoseletsError",
    "Segmenter",
    "Settings",
    "load_model",
    "read_dataset",
    "read_image",
    "save_model",
    "train",
]

_HOMES = {
    "Detector": "detection.detector",
    "PoseletsError": "errors",
    "Segmenter": "segmentation.segmenter",
    "Settings": "training.settings",
    "load_model": "detection.model_file",
    "read_dataset": "formats",
    "read_image": "images",
    "save_model": "detection.model_file",
    "train": "training.pipeline",
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that the window and the commands start quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'poselets' has no attribute {name!r}")
    return getattr(import_module(f"poselets.{_HOMES[name]}"), name)
