"""Which scene model is current, and the combo box that picks it."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QComboBox, QFileDialog, QWidget

from poselet_studio.importing import imported
from poselet_studio.session import Session
from poselet_studio.widgets import tooltip
from poselets.model_archive import model_kind
from poselets.paths import relative_name
from poselets.shipped import FACE_MODEL
from poselets.training.shelf import Shelf

if TYPE_CHECKING:
    from poselets.scenes.detector import SceneDetector
    from poselets.scenes.model import SceneModel

_SETTING = "scene_model"  # relative to the project file; empty for the shipped one
_SHIPPED = FACE_MODEL.resolve()


class SceneModels(QObject):
    """Get it with `session.shared(SceneModels)`."""

    changed = Signal()  # another model began to load, or has loaded

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.path = _SHIPPED
        self.detector: SceneDetector | None = None  # None while it loads
        self._load(self._remembered())
        session.project_changed.connect(lambda: self._load(self._remembered()))

    @property
    def model(self) -> "SceneModel | None":
        return self.detector.model if self.detector else None

    @property
    def name(self) -> str:
        return model_name(self.path)

    @property
    def shelf(self) -> Shelf:
        return Shelf(self._session.project.path)

    @property
    def trained(self) -> list[Path]:
        """The project's own, newest first."""
        return [path.resolve() for path in self.shelf.models(scenes=True)]

    def use(self, path: Path) -> None:
        """Make a model current. A project that has its file remembers the choice."""
        self._load(path, remember=True)

    def open(self, parent: QWidget) -> None:
        start = str(self._session.project.path.parent)
        if name := QFileDialog.getOpenFileName(parent, "Open Scene Model", start, "Models (*.npz)")[0]:
            self.use(Path(name))

    def _remembered(self) -> Path:
        project, given = self._session.project, self._session.model_path
        if given and model_kind(given) == "scenes":
            return given
        name = project.setting(_SETTING)
        return path if name and (path := project.path.parent / name).is_file() else _SHIPPED

    def _load(self, path: Path, remember: bool = False) -> None:
        path, session, project = path.resolve(), self._session, self._session.project
        fallback = self.path if self.detector and self.path != path else _SHIPPED

        def loaded(detector: "SceneDetector") -> None:
            self.detector = detector
            if remember and project.on_disk:
                session.set_setting(
                    _SETTING, "" if path == _SHIPPED else relative_name(path, project.path.parent)
                )
            self.changed.emit()

        def failed(error: Exception) -> None:
            session.alert(str(error))
            if path != fallback:
                self._load(fallback)

        self.path, self.detector = path, None
        session.jobs.run(lambda _: _ready_detector(path), loaded, key=SceneModels, failed=failed)
        self.changed.emit()


class SceneModelChooser(QComboBox):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._models = session.shared(SceneModels)
        self.setAccessibleName("Scene model")
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.setMaximumWidth(220)
        self._models.changed.connect(self._fill)
        self.activated.connect(self._chosen)
        self._fill()

    def _fill(self) -> None:
        current = self._models.path
        self.clear()
        for path in dict.fromkeys([*self._models.trained, _SHIPPED, current]):
            self.addItem(model_name(path), str(path))
        self.insertSeparator(self.count())
        self.addItem("Open Scene Model…")
        self.setCurrentIndex(self.findData(str(current)))
        self.setToolTip(tooltip(f"The scene model in use\n{current}"))

    def _chosen(self, index: int) -> None:
        path = self.itemData(index)
        self._fill()
        self._models.use(Path(path)) if path else self._models.open(self)


def model_name(path: Path) -> str:
    return "faces (shipped)" if path == _SHIPPED else path.stem


def _ready_detector(path: Path) -> "SceneDetector":
    """One that has searched and edited a scene, so that no kernel is left to compile on the UI thread."""
    detector = imported("poselets.scenes.detector").SceneDetector(path)
    editing, trace = imported("poselets.scenes.editing"), detector.trace(np.zeros((32, 32), np.uint8))
    editing.appraise(trace, editing.settled(trace, editing.with_object(trace, trace.search.scene, 0, 0), 0))
    return detector
