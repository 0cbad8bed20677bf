"""The current scene model."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from poselet_studio.importing import imported
from poselet_studio.models.slot import ModelSlot
from poselets.shipped import FACE_MODEL

if TYPE_CHECKING:
    from poselets.scenes.detector import SceneDetector
    from poselets.scenes.model import SceneModel


class SceneModels(ModelSlot["SceneDetector"]):
    noun, shipped, setting, scenes = "Scene Model", FACE_MODEL, "scene_model", True

    @property
    def model(self) -> "SceneModel | None":
        return self.detector.model if self.detector else None

    def _ready(self, path: Path) -> "SceneDetector":
        """It edits a scene too, so that no kernel is left to compile on the UI thread."""
        detector = imported("poselets.scenes.detector").SceneDetector(path)
        editing, trace = imported("poselets.scenes.editing"), detector.trace(np.zeros((32, 32), np.uint8))
        editing.appraise(
            trace, editing.settled(trace, editing.with_object(trace, trace.search.scene, 0, 0), 0)
        )
        return detector
