"""Which model is current, and its detector."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, Signal

from poselet_studio.importing import IMPORTING, exempt_from_collection
from poselet_studio.session import Session
from poselets.files import content_digest
from poselets.labels import Category
from poselets.labels.project import Change
from poselets.paths import relative_name
from poselets.shipped import PERSON_MODEL
from poselets.training.shelf import Shelf

if TYPE_CHECKING:
    from poselets.detection.detector import Detector
    from poselets.detection.model import Model

_SETTING = "model"  # the project's current model, relative to the project file; empty for the shipped one


class Entry(NamedTuple):
    """A model that can be made current."""

    path: Path
    name: str
    origin: Literal["shipped", "trained", "opened"]


class Models(QObject):
    """Get it with `session.shared(Models)`."""

    changed = Signal()  # another model began to load or has loaded, or `category` is another one
    threshold_changed = Signal()
    available_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.path = PERSON_MODEL
        self.detector: Detector | None = None  # None while it loads
        self.key = ""  # the digest of the model file; empty while it loads
        self.available: list[Entry] = []
        self._opened: list[Path] = []
        self._has_loaded = False
        self._threshold: float | None = None
        self._category: Category | None = None
        self._load(session.model_path or self._remembered())
        session.project_changed.connect(lambda: self._load(self._remembered()))
        session.edited.connect(self._edited)

    @property
    def model(self) -> "Model | None":
        return self.detector.model if self.detector else None

    @property
    def name(self) -> str:
        return next((each.name for each in self.available if each.path == self.path), self.path.stem)

    @property
    def category(self) -> Category | None:
        """The project's category that the model finds: the one of its name, or else the only one with its keypoints."""
        if not self.model:
            return None
        from poselets.detection.categories import found_category  # quick, now that a model has loaded

        return found_category(self.model.info, self._session.project.categories)

    @property
    def threshold(self) -> float:
        """The score from which a detection is shown: the user's, or else the model's own."""
        if self._threshold is not None:
            return self._threshold
        return float(self.detector.threshold) if self.detector else 0.5

    def set_threshold(self, value: float | None) -> None:
        """None goes back to the model's own."""
        if value != self._threshold:
            self._threshold = value
            self.threshold_changed.emit()

    def use(self, path: Path) -> None:
        """Make a model current. A project that has its file remembers the choice."""
        self._load(path, remember=True)

    def refresh(self) -> None:
        """List the models again."""
        trained = Shelf(self._session.project.path).models()
        entries = [Entry(each.resolve(), each.stem, "trained") for each in trained]
        entries.append(Entry(PERSON_MODEL.resolve(), "person (shipped)", "shipped"))
        listed = {each.path for each in entries}
        entries += [
            Entry(each, each.stem, "opened") for each in self._opened if each not in listed and each.is_file()
        ]
        if entries != self.available:
            self.available = entries
            self.available_changed.emit()

    def _remembered(self) -> Path:
        project = self._session.project
        name = project.setting(_SETTING)
        if name and (path := project.path.parent / name).is_file():
            return path
        return PERSON_MODEL if name == "" else self._session.model_path or PERSON_MODEL

    def _load(self, path: Path, remember: bool = False) -> None:
        path, project = path.resolve(), self._session.project
        fallback = self.path if self.detector and self.path != path else PERSON_MODEL.resolve()

        def loaded(result: "tuple[Detector, str]") -> None:
            if not self._has_loaded:
                exempt_from_collection()
            self._has_loaded = True
            self.detector, self.key = result
            self._category = self.category
            if remember and project.on_disk:
                shipped = path == PERSON_MODEL.resolve()
                self._session.set_setting(
                    _SETTING, "" if shipped else relative_name(path, project.path.parent)
                )
            self.changed.emit()

        def failed(error: Exception) -> None:
            self._opened = [each for each in self._opened if each != path]
            self._session.alert(str(error))
            if path != fallback:
                self._load(fallback)

        if path not in self._opened and path.parent != Shelf(project.path).folder.resolve():
            self._opened.append(path)
        self.path, self.detector, self.key, self._threshold = path, None, "", None
        self.refresh()
        self._session.jobs.run(lambda job: _ready_detector(path), loaded, key=Models, failed=failed)
        self.changed.emit()

    def _edited(self, change: Change) -> None:
        if change.categories and self.category != self._category:
            self._category = self.category
            self.changed.emit()


def _ready_detector(path: Path) -> "tuple[Detector, str]":
    """A detector that has run once, so that its kernels are compiled, and its file's digest."""
    with IMPORTING:
        from poselets.detection.detector import Detector

    detector = Detector(path)
    detector.detect(np.zeros((64, 64, 3), np.uint8))
    return detector, content_digest(path)
