"""The headless engine of Poselet Studio: labels, training, detection, segmentation and evaluation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poselets.checks.checker import check_labels
    from poselets.checks.usefulness import rank_photos
    from poselets.detection.detector import Detector
    from poselets.detection.model_file import load_model, save_model
    from poselets.errors import PoseletsError
    from poselets.formats import read_dataset
    from poselets.images import read_image
    from poselets.scenes.detector import SceneDetector
    from poselets.scenes.evaluation import evaluate_scenes
    from poselets.scenes.model_file import load_scene_model, save_scene_model
    from poselets.segmentation.segmenter import Segmenter
    from poselets.training.pipeline import train
    from poselets.training.scenes.pipeline import train_scene_model
    from poselets.training.scenes.settings import SceneSettings
    from poselets.training.settings import Settings

__all__ = [
    "Detector",
    "PoseletsError",
    "SceneDetector",
    "SceneSettings",
    "Segmenter",
    "Settings",
    "check_labels",
    "evaluate_scenes",
    "load_model",
    "load_scene_model",
    "rank_photos",
    "read_dataset",
    "read_image",
    "save_model",
    "save_scene_model",
    "train",
    "train_scene_model",
]

_HOMES = {
    "Detector": "detection.detector",
    "PoseletsError": "errors",
    "SceneDetector": "scenes.detector",
    "SceneSettings": "training.scenes.settings",
    "Segmenter": "segmentation.segmenter",
    "Settings": "training.settings",
    "check_labels": "checks.checker",
    "evaluate_scenes": "scenes.evaluation",
    "load_model": "detection.model_file",
    "load_scene_model": "scenes.model_file",
    "rank_photos": "checks.usefulness",
    "read_dataset": "formats",
    "read_image": "images",
    "save_model": "detection.model_file",
    "save_scene_model": "scenes.model_file",
    "train": "training.pipeline",
    "train_scene_model": "training.scenes.pipeline",
}


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that the window and the commands start quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'poselets' has no attribute {name!r}")
    return getattr(import_module(f"poselets.{_HOMES[name]}"), name)
