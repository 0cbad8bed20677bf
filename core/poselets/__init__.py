"""The headless engine of Poselet Studio. These names are its public interface; the modules are internal.

Labels: `read_dataset`, `write_dataset`, `Dataset`, `check_labels`, `rank_photos`.
Photos: `read_image`.
Poselets: `Detector`, `Segmenter`, `train`, `Settings`, `evaluate`, `load_model`, `save_model`.
Scenes: `SceneDetector`, `train_scene_model`, `SceneSettings`, `evaluate_scenes`, `load_scene_model`,
`save_scene_model`.

Bad input raises `PoseletsError`, whose message names the cause.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from poselets.checks.checker import check_labels as check_labels
    from poselets.checks.usefulness import rank_photos as rank_photos
    from poselets.detection.detector import Detector as Detector
    from poselets.detection.model_file import load_model as load_model
    from poselets.detection.model_file import save_model as save_model
    from poselets.errors import PoseletsError as PoseletsError
    from poselets.evaluating import evaluate as evaluate
    from poselets.formats import read_dataset as read_dataset
    from poselets.formats.export import write_dataset as write_dataset
    from poselets.images import read_image as read_image
    from poselets.labels import Dataset as Dataset
    from poselets.scenes.detector import SceneDetector as SceneDetector
    from poselets.scenes.evaluation import evaluate_scenes as evaluate_scenes
    from poselets.scenes.model_file import load_scene_model as load_scene_model
    from poselets.scenes.model_file import save_scene_model as save_scene_model
    from poselets.segmentation.segmenter import Segmenter as Segmenter
    from poselets.training.pipeline import train as train
    from poselets.training.scenes.pipeline import train_scene_model as train_scene_model
    from poselets.training.scenes.settings import SceneSettings as SceneSettings
    from poselets.training.settings import Settings as Settings

_HOMES = {
    "Dataset": "labels",
    "Detector": "detection.detector",
    "PoseletsError": "errors",
    "SceneDetector": "scenes.detector",
    "SceneSettings": "training.scenes.settings",
    "Segmenter": "segmentation.segmenter",
    "Settings": "training.settings",
    "check_labels": "checks.checker",
    "evaluate": "evaluating",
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
    "write_dataset": "formats.export",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Each name is imported on first use, so that the window and the commands start quickly."""
    if name not in _HOMES:
        raise AttributeError(f"module 'poselets' has no attribute {name!r}")
    return getattr(import_module(f"poselets.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
