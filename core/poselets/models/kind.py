"""The interface through which the commands and the window use any kind of model.

A kind is quick to import: its methods import what they need when they are called.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import msgspec
from msgspec import Struct

from poselets.models.store import ModelRecord, ModelStore

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from poselets._utils.errors import UnreadablePhoto
    from poselets._utils.progress import Progress
    from poselets.formats.coco.results import Result
    from poselets.labels import Category, Dataset, Rle
    from poselets.labels.detections import Detections
    from poselets.media.sources import ImageSource
    from poselets.models.batch import DetectionTarget
    from poselets.models.categories import ModelCategory
    from poselets.training.progress import Observer
    from poselets.training.readiness import Advice, Readiness
    from poselets.training.training_set import TrainingSet

    Propose = Callable[[NDArray[np.uint8]], tuple[Detections, Sequence[Rle]]]

DetectorT = TypeVar("DetectorT")
SettingsT = TypeVar("SettingsT", bound=Struct)
RecordT = TypeVar("RecordT", bound=ModelRecord)


class ModelKind(ABC, Generic[DetectorT, SettingsT, RecordT]):
    name: str  # as in the header of its files
    subfolder: str  # of a project's folder of models
    shipped: Mapping[str, Path]  # by name; the first is the default
    steps: Mapping[str, float]  # of training, in order, each with its usual share of the time
    options: frozenset[str]  # the settings that the window offers
    record_type: type[RecordT]

    @abstractmethod
    def preset(self, name: str) -> SettingsT:
        """The "quick" or the "full" settings."""

    def settings(self, preset: str, chosen: Mapping[str, object]) -> SettingsT:
        """A preset, by default the quick one, with those values. Settings that only other kinds have are ignored."""
        base = self.preset(preset or "quick")
        return msgspec.convert({**msgspec.to_builtins(base), **chosen}, type(base))

    def steps_for(self, settings: SettingsT) -> Mapping[str, float]:
        """The `steps` of a training with those settings."""
        return self.steps

    def automatic(self, preset: str, settings: SettingsT, readiness: Readiness) -> SettingsT:
        """The value that each setting would take if it were left to the preset and the labels."""
        return self.preset(preset)

    @abstractmethod
    def advise(self, training_set: TrainingSet, settings: SettingsT) -> Iterable[Advice]:
        """What a user should know before training on those labels."""

    @abstractmethod
    def train(
        self,
        datasets: Sequence[Dataset],
        settings: SettingsT,
        out: Path,
        *,
        category: str | None,
        negatives: Sequence[ImageSource | Path],
        checkpoints: Path,
        observer: Observer,
    ) -> None:
        """Train a model and write it to `out`. Finished steps are kept in the `checkpoints` folder and reused."""

    @abstractmethod
    def load(self, path: Path) -> DetectorT: ...

    @abstractmethod
    def finds(self, detector: DetectorT) -> ModelCategory:
        """The name and skeleton of its category."""

    @abstractmethod
    def detect(
        self, detector: DetectorT, targets: Sequence[DetectionTarget], draw: Path | None = None
    ) -> Iterator[list[Result] | UnreadablePhoto]:
        """For each photo in turn, its results or why it cannot be read. `draw` is a folder for pictures."""

    @abstractmethod
    def propose(self, detector: DetectorT, threshold: float | None) -> Propose:
        """A function from a photo to the detections worth proposing, and the masks of the first of them.

        `threshold` is the lowest score to propose; None leaves that to the model.
        """

    @abstractmethod
    def evaluate(
        self, detector: DetectorT, dataset: Dataset, category: Category, progress: Progress
    ) -> Struct | None:
        """A record's `measurement`, from the readable held-out photos that the model was not trained on.

        None if those photos show nothing to find.
        """

    def describe(self, path: Path) -> RecordT:
        """As much of a record as the model file holds."""
        return self.record_type()

    def store(self, project_file: Path) -> ModelStore:
        return ModelStore(project_file, self.subfolder)

    def record(self, store: ModelStore, path: Path) -> RecordT:
        """The stored record of any model file, or else its description."""
        return store.record(path, self.record_type) or self.describe(path)
