"""Which model of a kind is current: choosing it, loading it and remembering the choice."""

from copy import copy
from pathlib import Path
from typing import Generic, Literal, NamedTuple, TypeVar

from PySide6.QtCore import QObject, Signal

from poselet_studio.state import preferences
from poselet_studio.state.document import Document
from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.models.weights import WeightsPrompt
from poselets._utils import content_digest, relative_name
from poselets.models import KINDS, ModelKind, ModelStore, found_category, model_kind
from poselets.project import is_unlabelled

Loaded = TypeVar("Loaded")


class ModelEntry(NamedTuple):
    """A model that can be made current."""

    path: Path
    name: str
    origin: Literal["shipped", "trained", "opened"]


class ModelSlot(QObject, Generic[Loaded]):
    """A subclass sets the attributes below and `_warm_up`."""

    noun: str  # in title case
    kind: ModelKind
    setting: str  # the project's key for its current model: a path from the project file, or a shipped model's name

    changed = Signal()  # another model began to load, or has loaded
    available_changed = Signal()

    def __init__(self, document: Document, given: Path | None) -> None:
        super().__init__(document)
        self._document, self.weights = document, WeightsPrompt(document)
        self._shipped = {path.resolve(): name for name, path in self.kind.shipped.items()}
        self.path = self._default = next(iter(self._shipped))
        self.detector: Loaded | None = None  # None while it loads
        self.key = ""  # the digest of the model file; empty while it loads
        self.available: list[ModelEntry] = []
        self._opened: list[Path] = []
        # If the file given at launch is no model at all, the first kind's slot says so.
        self._given = given if given and (model_kind(given) or next(iter(KINDS))) == self.kind.name else None
        self._load(self._given or self._remembered())
        document.opened.connect(lambda: self._load(self._remembered()))

    @property
    def name(self) -> str:
        return next((each.name for each in self.available if each.path == self.path), self.path.stem)

    @property
    def folder(self) -> Path:
        """Where to start looking for a model file."""
        return self._document.project.path.parent

    @property
    def store(self) -> ModelStore:
        return self.kind.store(self._document.project.path)

    @property
    def trained(self) -> list[Path]:
        """The project's own, newest first."""
        return [each.path for each in self.available if each.origin == "trained"]

    @property
    def mismatch(self) -> str:
        """A sentence, if the model finds none of the categories of a project that has begun."""
        project = self._document.project
        found = self.detector and self.kind.finds(self.detector)
        if not found or found_category(found, project.categories) or is_unlabelled(project):
            return ""
        ours = f"“{project.categories[0].name}”" if len(project.categories) == 1 else "categories"
        return f"The current {self.noun.lower()} finds “{found.category}”, not your {ours}."

    def use(self, path: Path) -> None:
        """Make a model current. A project that has its file remembers the choice.

        A shipped model also becomes the one for projects that have made no choice.
        """
        self._load(path, remember=True)

    def delete(self, path: Path) -> None:
        """Delete one of the project's own. If it was current, the newest of the rest takes over."""
        try:
            self.store.delete(path)
        except OSError as error:
            self._document.messages.alert(f"{path.name} was not deleted: {error.strerror}")
            return
        self.refresh()
        if path == self.path:
            self.use(next(iter(self.trained), self._default))

    def refresh(self) -> None:
        """List the models again."""
        entries = [ModelEntry(each.resolve(), each.stem, "trained") for each in self.store.models()]
        entries += [ModelEntry(path, f"{name} (shipped)", "shipped") for path, name in self._shipped.items()]
        listed = {each.path for each in entries}
        entries += [
            ModelEntry(each, each.stem, "opened")
            for each in self._opened
            if each not in listed and each.is_file()
        ]
        if entries != self.available:
            self.available = entries
            self.available_changed.emit()

    def _warm_up(self, detector: Loaded) -> None:
        """Run it once, so that its kernels are compiled. Called off the UI thread."""
        raise NotImplementedError

    def _read(self, path: Path, last: Loaded | None, last_key: str) -> tuple[Loaded, str]:
        """A copy of the `last` one serves if the file is the same. What was cached for that one is then dropped."""
        if last and path.is_file() and content_digest(path) == last_key:
            return copy(last), last_key
        with IMPORT_LOCK:
            detector = self.kind.load(path)
        self._warm_up(detector)
        return detector, content_digest(path)

    def _remembered(self) -> Path:
        project = self._document.project
        name = project.setting(self.setting)
        if name and (path := project.path.parent / name).is_file():
            return path
        if name in self.kind.shipped:
            return self.kind.shipped[name]
        preferred = self.kind.shipped.get(preferences.get(self.setting), self._default)
        return self._default if name == "" else self._given or preferred

    def _load(self, path: Path, remember: bool = False) -> None:
        path, document, project = path.resolve(), self._document, self._document.project
        fallback = self.path if self.detector and self.path != path else self._default

        def loaded(result: tuple[Loaded, str]) -> None:
            self.detector, self.key = result
            if remember and path in self._shipped:
                preferences.put(self.setting, self._shipped[path])
            if remember and project.on_disk:
                name = self._shipped.get(path) or relative_name(path, project.path.parent)
                document.set_setting(self.setting, name)
            self._announce()

        def failed(error: Exception) -> None:
            self._opened = [each for each in self._opened if each != path]
            if self._shipped.get(path) == preferences.get(self.setting, ""):  # or every launch would fail
                preferences.put(self.setting, "")
            self.weights.explain(error, lambda: self.use(path))
            if path != fallback:
                self._load(fallback)

        if path not in self._opened and path.parent != self.store.home.resolve():
            self._opened.append(path)
        last = self.detector, self.key
        self.path, self.detector, self.key = path, None, ""
        self.refresh()
        document.jobs.run(lambda _: self._read(path, *last), loaded, key=self, failed=failed)
        self._announce()

    def _announce(self) -> None:
        self.changed.emit()
