"""Which model of a kind is current: choosing it, loading it and remembering the choice."""

from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from poselet_studio.session import Session
from poselets.files import content_digest
from poselets.model_archive import model_kind
from poselets.paths import relative_name
from poselets.training.shelf import Shelf

Loaded = TypeVar("Loaded")


class Entry(NamedTuple):
    """A model that can be made current."""

    path: Path
    name: str
    origin: Literal["shipped", "trained", "opened"]


class ModelSlot(QObject, Generic[Loaded]):
    """A subclass sets the attributes below and `_ready`. Get one with `session.shared`."""

    noun: str  # in title case
    shipped: Path
    setting: str  # the project's key for its current model, relative to the project file; empty if shipped
    scenes = False  # whether it holds scene models, or poselet models

    changed = Signal()  # another model began to load, or has loaded
    available_changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._shipped = session, self.shipped.resolve()
        self.path = self._shipped
        self.detector: Loaded | None = None  # None while it loads
        self.key = ""  # the digest of the model file; empty while it loads
        self.available: list[Entry] = []
        self._opened: list[Path] = []
        given = session.model_path
        self._given = given if given and (model_kind(given) == "scenes") == self.scenes else None
        self._load(self._given or self._remembered())
        session.project_changed.connect(lambda: self._load(self._remembered()))

    @property
    def name(self) -> str:
        return next((each.name for each in self.available if each.path == self.path), self.path.stem)

    @property
    def shelf(self) -> Shelf:
        return Shelf(self._session.project.path)

    @property
    def trained(self) -> list[Path]:
        """The project's own, newest first."""
        return [each.path for each in self.available if each.origin == "trained"]

    def use(self, path: Path) -> None:
        """Make a model current. A project that has its file remembers the choice."""
        self._load(path, remember=True)

    def open(self, parent: QWidget) -> None:
        """Ask for a model file and make it current."""
        start = str(self._session.project.path.parent)
        if name := QFileDialog.getOpenFileName(parent, f"Open {self.noun}", start, "Models (*.npz)")[0]:
            self.use(Path(name))

    def delete(self, path: Path) -> None:
        """Delete one of the project's own. If it was current, the newest of the rest takes over."""
        try:
            self.shelf.delete(path)
        except OSError as error:
            self._session.alert(f"{path.name} was not deleted: {error.strerror}")
            return
        self.refresh()
        if path == self.path:
            self.use(next(iter(self.trained), self._shipped))

    def refresh(self) -> None:
        """List the models again."""
        entries = [
            Entry(each.resolve(), each.stem, "trained") for each in self.shelf.models(scenes=self.scenes)
        ]
        entries.append(Entry(self._shipped, f"{self.shipped.stem} (shipped)", "shipped"))
        listed = {each.path for each in entries}
        entries += [
            Entry(each, each.stem, "opened") for each in self._opened if each not in listed and each.is_file()
        ]
        if entries != self.available:
            self.available = entries
            self.available_changed.emit()

    def _ready(self, path: Path) -> Loaded:
        """A detector that has run once, so that its kernels are compiled. Called off the UI thread."""
        raise NotImplementedError

    def _remembered(self) -> Path:
        project = self._session.project
        name = project.setting(self.setting)
        if name and (path := project.path.parent / name).is_file():
            return path
        return self._shipped if name == "" else self._given or self._shipped

    def _load(self, path: Path, remember: bool = False) -> None:
        path, session, project = path.resolve(), self._session, self._session.project
        fallback = self.path if self.detector and self.path != path else self._shipped

        def loaded(result: tuple[Loaded, str]) -> None:
            self.detector, self.key = result
            if remember and project.on_disk:
                name = "" if path == self._shipped else relative_name(path, project.path.parent)
                session.set_setting(self.setting, name)
            self._announce()

        def failed(error: Exception) -> None:
            self._opened = [each for each in self._opened if each != path]
            session.alert(str(error))
            if path != fallback:
                self._load(fallback)

        if path not in self._opened and path.parent != self.shelf.folder.resolve():
            self._opened.append(path)
        self.path, self.detector, self.key = path, None, ""
        self.refresh()
        session.jobs.run(lambda _: (self._ready(path), content_digest(path)), loaded, key=self, failed=failed)
        self._announce()

    def _announce(self) -> None:
        self.changed.emit()
