"""The state that all workspaces of a window share."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject

from poselet_studio.state.current import CurrentPhoto
from poselet_studio.state.document import Document, Prompts
from poselet_studio.state.jobs import Jobs
from poselet_studio.state.messages import Messages
from poselet_studio.state.navigation import Navigation
from poselet_studio.state.player import Player
from poselet_studio.state.tracks import VideoTracks
from poselet_studio.state.viewport import ViewState
from poselets.project import Project

if TYPE_CHECKING:
    from poselet_studio.state.examples import Examples
    from poselet_studio.state.models.poselet import PoseletModels
    from poselet_studio.state.models.scene import SceneModels
    from poselet_studio.state.scans import Scans


class Session(QObject):
    """Owns the parts of the shared state. Models and scans are imported and loaded on first use."""

    def __init__(self, prompts: Prompts, model_path: Path | None, parent: QObject) -> None:
        super().__init__(parent)
        self._model_path = model_path
        self.jobs = Jobs(self)
        self.messages = Messages(self)
        self.view = ViewState(self)
        self.document = Document(self.jobs, self.messages, prompts, self)
        self.current = CurrentPhoto(self.document, self.view)
        self.navigation = Navigation(self.document, self.current)
        self.player = Player(self.document, self.current, self.navigation)
        self.tracks = VideoTracks(self.document, self.current, self.player)

    @property
    def project(self) -> Project:
        return self.document.project

    @cached_property
    def models(self) -> "PoseletModels":
        from poselet_studio.state.models.poselet import PoseletModels

        return PoseletModels(self.document, self._model_path)

    @cached_property
    def scene_models(self) -> "SceneModels":
        from poselet_studio.state.models.scene import SceneModels

        return SceneModels(self.document, self._model_path)

    def models_of(self, kind: str) -> "PoseletModels | SceneModels":
        """By the name of a `ModelKind`."""
        return self.models if kind == self.models.kind.name else self.scene_models

    @cached_property
    def scans(self) -> "Scans":
        from poselet_studio.state.scans import Scans

        return Scans(self.models, self.jobs)

    @cached_property
    def examples(self) -> "Examples":
        from poselet_studio.state.examples import Examples

        return Examples(self.document, self.models, self.scans)

    def open(self, project: Project, photo_id: int | None = None) -> None:
        self.document.open(project)
        self.navigation.load(photo_id)

    def close(self) -> None:
        self.tracks.close()
        self.document.close()
        self.jobs.close()
