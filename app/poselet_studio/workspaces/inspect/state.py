"""The trace of the current photo, the settings that make it, and what is selected in it.

The engine is slow to import, so it is first imported by jobs. The window opens without it.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QColor, QPainter

from poselet_studio.canvas import palette
from poselet_studio.state.jobs import Job
from poselet_studio.state.pictures import Picture
from poselet_studio.state.selection import Corners
from poselet_studio.state.session import Session
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets import marks
from poselet_studio.workspaces.inspect.preview import SavedDetection, saved_for
from poselets._utils import PERSON_MODEL, compiling
from poselets.models.poselet import Tuning

if TYPE_CHECKING:
    from poselets.models.poselet import Detector, Trace


class _Scan(NamedTuple):
    """What decides the activations."""

    picture: Picture
    detector: "Detector"
    poselets: int | None
    muted: tuple[int, ...] | None


class InspectState(QObject):
    changed = Signal()  # the trace, the threshold, the poselet filter or the status
    picked = Signal()  # the hypothesis, the activation or its partner

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session, self.models = session, session.models
        self.settings = self.models.tuning
        self.trace: Trace | None = None
        self.hypothesis: int | None = None
        self.activation: int | None = None
        self.partner: int | None = None  # the activation that `activation` is compared with
        self.poselet: int | None = None  # the only one whose activations are shown
        self.target: Corners | None = None  # the object that another workspace asked about
        self._active = False
        self._answered: tuple[_Scan, Tuning] | None = None
        self._job: Job | None = None
        self._failure = ""
        self._detector = self.models.detector
        self._has_run = self._detector is not None
        self._watch = QTimer(self, interval=200)
        self._watch.timeout.connect(self._notice_compiling)
        session.current.photo_changed.connect(self._photo_changed)
        session.current.pixels_changed.connect(self._photo_changed)
        self.models.changed.connect(self._model_changed)
        self.models.tuned.connect(self._retuned)
        self.models.threshold_changed.connect(self.changed)
        self._watch.start()

    @property
    def settled(self) -> bool:
        """Whether the trace is that of the present photo and settings."""
        return self.trace is not None and self._answered == (self._scan, self.settings)

    @property
    def threshold(self) -> float:
        return self.models.tuned_threshold

    @property
    def status(self) -> tuple[str, str] | None:
        """A title and advice, while there are no activations to show."""
        session = self.session
        if session.current.photo is None:
            return "No photos yet", "Drop a folder of photos on this window, or use File > Open Folder."
        if session.current.picture is None and session.current.problem:
            return "This photo cannot be read", "Choose another in the list on the left."
        if self._compiling:
            saved = "Until then, this photo shows what the same model found in it earlier.\n\n"
            return (
                "Compiling the detector…",
                "This happens once, on first launch, and takes about a quarter of a minute. "
                + (saved if self.preview else "")
                + "Press D for the next photo, drop a folder of your own here, or start labelling in Annotate.",
            )
        if self.models.detector is None:
            return "Loading the model…", ""
        if self._failure:
            return "The detector failed", self._failure
        if self.trace is None:
            return "Detecting…", ""
        if not len(self.trace.activations):
            return (
                "No parts found",
                "Nothing here looks like a part that the model knows. "
                "Press D for the next photo, or choose another model above.",
            )
        return None

    @property
    def preview(self) -> list[SavedDetection]:
        """What is shown in place of the detections while the kernels compile."""
        photo, shipped = self.session.current.photo, self.models.path == PERSON_MODEL.resolve()
        return (
            saved_for(self.session.project.source(photo.id)) if self._compiling and shipped and photo else []
        )

    def set_active(self, active: bool) -> None:
        """Photos are searched only while the workspace is in front."""
        self._active = active
        self._update()

    def reset(self) -> None:
        self.models.reset()

    def pick(self, hypothesis: int | None, activation: int | None = None, partner: int | None = None) -> None:
        if (hypothesis, activation, partner) != (self.hypothesis, self.activation, self.partner):
            self.hypothesis, self.activation, self.partner = hypothesis, activation, partner
            self.picked.emit()

    def hypothesis_of(self, activation: int | None) -> int | None:
        """The one that an activation is part of; None if it was dropped."""
        found = (
            -1 if activation is None or self.trace is None else int(self.trace.merges.assignment[activation])
        )
        return found if found >= 0 else None

    def activation_name(self, activation: int) -> str:
        """That of its poselet."""
        assert self.trace
        return self.models.poselet_name(int(self.trace.activations.poselet[activation]))

    def draw_activation(
        self, painter: QPainter, viewport: Viewport, activation: int, color: QColor = palette.SELECTED
    ) -> None:
        """Its window, tagged with its poselet's name: above if it is the selected one, and else below."""
        assert self.trace
        window, name = self.trace.activations.window[activation], self.activation_name(activation)
        marks.draw_frame(painter, viewport, window, color, name, below=color != palette.SELECTED)

    def filter(self, poselet: int | None) -> None:
        if poselet != self.poselet:
            self.poselet = poselet
            self.changed.emit()

    @property
    def _compiling(self) -> bool:
        return compiling.begun.is_set() and not self._has_run

    @property
    def _scan(self) -> _Scan | None:
        picture, detector = self.session.current.picture, self.models.detector
        return (
            _Scan(picture, detector, self.settings.poselets, self.settings.muted)
            if picture and detector
            else None
        )

    def _notice_compiling(self) -> None:
        if compiling.begun.is_set() or self.models.detector:
            self._watch.stop()
            if self.trace is None:
                self.changed.emit()

    def _photo_changed(self) -> None:
        self.target = None
        self._forget()
        self._update()

    def _model_changed(self) -> None:
        detector = self.models.detector
        if detector is None or detector is not self._detector:
            self._detector = detector
            self.settings, self.poselet = self.models.tuning, None
            self._forget()
            self._update()

    def _retuned(self) -> None:
        scan, self.settings = self._scan, self.models.tuning
        if self._scan != scan:
            self.poselet = None
            self._forget()
        self._update()

    def _forget(self) -> None:
        self.trace = self._answered = self.hypothesis = self.activation = self.partner = None
        self._failure = ""
        self.changed.emit()

    def _update(self) -> None:
        """One job runs at a time and the next takes the latest settings, so a dragged slider builds no queue."""
        scan, settings, evidence = self._scan, self.settings, self.trace
        if not self._active or scan is None or self._job in self.session.jobs.active:
            return
        if self._answered != (scan, settings):
            self._job = self.session.jobs.run(
                lambda _: _trace(scan, settings, evidence),
                lambda trace: self._arrive(scan, settings, trace),
                failed=lambda error: self._arrive(scan, settings, None, str(error)),
            )

    def _arrive(self, scan: _Scan, settings: Tuning, trace: "Trace | None", failure: str = "") -> None:
        self._has_run = True
        if scan == self._scan:
            if trace and self.trace and self.hypothesis is not None:
                self.hypothesis = _same_hypothesis(self.trace, self.hypothesis, trace)
            self.trace, self._answered, self._failure = trace, (scan, settings), failure
            self._update()  # before the views redraw, so that they overlap
            self.changed.emit()
        else:
            self._update()


def _trace(scan: _Scan, settings: Tuning, evidence: "Trace | None") -> "Trace":
    from poselets.models.poselet import interpret, vote_density

    model = scan.detector.model
    if evidence is None:
        detector = settings.detector(model) if scan.poselets or scan.muted is not None else scan.detector
        evidence = detector.trace(scan.picture.pixels)
        vote_density(*np.ones((4, 1)))  # loads its kernel here, not on the UI thread
        if detector is not scan.detector or settings == Tuning():
            return evidence
    return interpret(
        evidence, settings.layers(model), settings.scores, model.verifier if settings.verify else None
    )


def _same_hypothesis(old: "Trace", hypothesis: int, new: "Trace") -> int | None:
    """The hypothesis that its strongest activation belongs to now."""
    from poselets.models.poselet import members

    found = int(new.merges.assignment[members(old, hypothesis)[0]])
    return found if found >= 0 else None
