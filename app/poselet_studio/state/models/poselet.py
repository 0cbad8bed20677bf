"""The current poselet model, its category in the project, and the settings that are tried on it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Signal
from PySide6.QtGui import QImage

from poselet_studio.state.document import Document
from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.models.slot import ModelSlot
from poselet_studio.state.pictures import to_qimage
from poselet_studio.state.words import capitalised
from poselets.labels import Category
from poselets.models import found_category
from poselets.models.poselet import POSELETS, Tuning
from poselets.project import ProjectChange

if TYPE_CHECKING:
    from poselets.models.poselet import Detector, PoseletModel


class PoseletModels(ModelSlot["Detector"]):
    """`changed` also tells that `category` is another one."""

    noun, kind, setting = "Model", POSELETS, "model"
    threshold_changed = Signal()
    tuned = Signal()  # `tuning` changed
    derived = Signal(Path, str)  # `keep` made the current model from the one with this path and name
    tuning = Tuning()  # what Inspect and Evaluate run it with
    _threshold: float | None = None
    _category: Category | None = None

    def __init__(self, document: Document, given: Path | None) -> None:
        self._patches: dict[int, QImage] = {}
        super().__init__(document, given)
        document.edited.connect(self._edited)

    @property
    def model(self) -> "PoseletModel | None":
        return self.detector.model if self.detector else None

    @property
    def map_names(self) -> list[str]:
        """Of its part maps, short and in words; empty unless it has deep features."""
        names = getattr(self.model and self.model.extractor, "map_names", ())
        return [name.replace("_", " ").replace(" of the box", " of box") for name in names]

    def poselet_name(self, index: int) -> str:
        """Such as "Head and shoulders, frontal #0". The number is its index in Python."""
        assert self.model
        return f"{capitalised(self.model.names[index])} #{index}"

    def patch(self, index: int) -> QImage:
        """A poselet's average example."""
        assert self.model
        if index not in self._patches:
            self._patches[index] = to_qimage(self.model.poselets.average_patch(index))
        return self._patches[index]

    @property
    def category(self) -> Category | None:
        """The project's category that the model finds: the one of its name, or else the only one with its keypoints."""
        if not self.model:
            return None
        return found_category(self.model.info, self._document.project.categories)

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

    @property
    def tuned_threshold(self) -> float:
        """The user's, or else the one that was fitted for `tuning`."""
        return self.tuning.threshold(self.model) if self.model and self._threshold is None else self.threshold

    @property
    def is_tuned(self) -> bool:
        """Whether there are settings that the model's file lacks, and could keep."""
        return self._threshold is not None or self.tuning != Tuning(self.tuning.scores, self.tuning.poselets)

    def tune(self, tuning: Tuning) -> None:
        if tuning != self.tuning:
            if tuning.verify != self.tuning.verify:
                self._threshold = None  # it was chosen for other scores
            self.tuning = tuning
            self.tuned.emit()

    def switch_verification(self) -> None:
        if self.model and self.model.verifier:
            self.tune(self.tuning._replace(verify=not self.tuning.verify))

    def switch_muted(self, poselet: int) -> None:
        if self.model:
            muted = tuple(sorted({poselet}.symmetric_difference(self.tuning.muted_in(self.model))))
            self.tune(self.tuning._replace(muted=None if muted == self.model.info.muted else muted))

    def reset(self) -> None:
        """Go back to the model's own settings and threshold."""
        self.set_threshold(None)
        self.tune(Tuning(self.tuning.scores, self.tuning.poselets))

    def tuned_model(self) -> "PoseletModel":
        assert self.model
        return self.tuning.applied_to(self.model, self._threshold)

    def save_tuned(self) -> None:
        if self.model and self.is_tuned:
            model = self.tuned_model()
            self.keep(lambda: model, "tuned")
        else:
            self._document.messages.notify("The settings are the model's own. Change one first")

    def keep(self, make: Callable[[], "PoseletModel"], how: str, advice: str = "") -> None:
        """Add a model to the project's and make it current. `make` is called off the UI thread."""
        document, project, store = self._document, self._document.project, self.store
        original = self.path, self.name

        def work(_: Job) -> Path:
            with IMPORT_LOCK:
                from poselets.models.poselet import keep_model

            return keep_model(store, make(), how)

        def kept(path: Path) -> None:
            if document.project is project:
                document.messages.notify(
                    f"Saved {path.stem}, which is now the current model. {advice}".strip()
                )
                self.use(path)
                self.derived.emit(*original)

        if how not in document.jobs.active.values():
            document.jobs.run(work, kept, key=how, title="Saving the model")

    def _warm_up(self, detector: "Detector") -> None:
        detector.detect(np.zeros((64, 64, 3), np.uint8))
        _ = detector.model.names  # made here, off the UI thread

    def _announce(self) -> None:
        if self.detector is None:
            self._threshold, self.tuning = None, Tuning(self.tuning.scores)
        self._category, self._patches = self.category, {}
        super()._announce()

    def _edited(self, change: ProjectChange) -> None:
        if change.categories and self.detector and self.category != self._category:
            self._announce()
