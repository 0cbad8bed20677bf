"""The suggested keypoints of the object that is being placed, or of the proposal that is being corrected."""

from collections.abc import Hashable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QObject, QTimer, Signal

from poselet_studio.state import preferences
from poselet_studio.state.session import Session
from poselet_studio.workspaces.annotate.completers import Completers
from poselet_studio.workspaces.annotate.learning import LEARNED
from poselets.assist import PartialPose, PoseCorrection, with_suggestions
from poselets.labels import Box, Category, Instance, Mask, Visibility, poses, with_instance, within_reach
from poselets.project import ProjectChange

_PREFERENCE = "ghosts"  # the key in saved settings
_RETRY_MS = 50


class Suggestions(QObject):
    changed = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session, self._current = session, session.current
        self.enabled: bool = preferences.get(_PREFERENCE, True)
        self.dragging = False  # the canvas keeps it up to date
        self.completers = Completers(session, self._unfinished, self)
        self._placement: PartialPose | None = None
        self._correction: PoseCorrection | None = None
        self._follows = False  # whether the other points of the corrected proposal do
        self._masks: list[Mask] = []  # that models made for it
        self._visited: list[int] = []  # keypoints, in the order in which they were first selected
        self._last: tuple[Hashable, NDArray[np.floating] | None] = None, None
        self.completers.changed.connect(self._completer_changed)
        session.current.photo_changed.connect(self._forget)
        session.current.selection_changed.connect(self._selection_changed)
        session.document.edited.connect(self._edited)

    @property
    def started(self) -> Instance | None:
        """The object that is being placed, as it was at the start."""
        return self._placement.start if self._placement else None

    def enable(self, enabled: bool) -> None:
        self.enabled = enabled
        preferences.put(_PREFERENCE, enabled)
        if not enabled:
            self.completers.want(None)
            self.completers.learner.learn(None)
        elif self._placement:
            self._want(self._placement.start)
        self.end_correction()

    def begin(self, placement: PartialPose) -> None:
        """Suggest the open keypoints of an object, until `end`."""
        self._placement, self._correction, self._visited = placement, None, []
        self._want(placement.start)

    def end(self) -> None:
        self._placement = None
        self.completers.learner.look_soon()

    def begin_correction(self) -> None:
        """A selected proposal's points are suggestions. They follow a correction if one of our models proposed it."""
        photo, instance = self._current.photo, self._current.instance
        if self._correction or self._placement or not (photo and instance and instance.has_keypoints):
            return
        if instance in photo.proposals:
            self._follows = self.enabled and (
                instance.model == LEARNED
                or any(e.name == instance.model for e in self.completers.models.available)
            )
            if self._follows or instance.confidence:
                self._correction = PoseCorrection(instance, self._category(instance).skeleton)
                self._visited = []
                self._masks = [instance.mask] if instance.mask else []
                if self._follows:
                    self._want(instance)
                self.changed.emit()

    def end_correction(self) -> None:
        """Leave the corrected proposal's points where they are from now on."""
        self._correction = None
        self.changed.emit()

    def placed(self, instance: Instance) -> NDArray[np.floating]:
        """(K, 3) the object's points that are not suggestions."""
        if correction := self._correcting(instance):
            return correction.placed(instance)
        if instance.keypoints:
            return within_reach(instance.points, self._current.size)
        return np.zeros((len(self._category(instance).skeleton.names), 3))

    def on(self, instance: Instance | None) -> NDArray[np.floating] | None:
        """(K, 4) x, y, presence and confidence of an object's suggestions; None if it has none.

        A row is NaN where there is no suggestion, and so is a confidence that is not known.
        """
        if instance is None:
            return None
        if correction := self._correcting(instance):
            placed, pose = correction.placed(instance), correction.pose(instance)
            pose[:, :2] = within_reach(instance.points, self._current.size)[:, :2]
            found = None if pose[:, 2].all() else self._corrected(correction, instance)
            pose = np.where(pose[:, 2:3] > 0, pose, np.nan if found is None else found * (1, 1, 0, 1))
            return np.where(placed[:, 2:] > 0, np.nan, pose)
        if self.enabled and (placement := self._placement) and placement.start.id == instance.id:
            saved = instance == (self._current.instance or placement.start)
            return placement.suggestions(self.placed(instance), self._complete, saved)
        return None

    def handles(self, instance: Instance) -> NDArray[np.floating]:
        """(K, 3) the object's points and suggestions, where they can be grabbed."""
        if (suggestions := self.on(instance)) is None:
            return within_reach(instance.points, self._current.size)
        suggested = np.insert(suggestions[:, :2], 2, Visibility.VISIBLE, 1)
        return np.where(np.isnan(suggestions[:, :1]), self.placed(instance), suggested)

    def visiting_order(self, instance: Instance) -> list[int]:
        """Its keypoints as Tab visits them: those that it has been to, and then the least sure first."""
        if (suggestions := self.on(instance)) is None:
            confidence, visited = instance.confidence or np.ones(len(instance.points)), []
        else:
            confidence, visited = np.nan_to_num(suggestions[:, 3], nan=1), self._visited
        return list(dict.fromkeys([*visited, *np.argsort(confidence, kind="stable").tolist()]))

    def visit(self, index: int | None) -> None:
        if index is not None and index not in self._visited:
            self._visited.append(index)

    def filled(self, instance: Instance) -> Instance | None:
        """The object that is being placed, with its likely suggestions for keypoints."""
        if (suggestions := self.on(instance)) is None:
            return None
        placed = instance.points if instance.keypoints else self.placed(instance)
        filled = with_suggestions(instance, placed, np.nan_to_num(suggestions), self._current.size)
        return filled if filled.has_keypoints else None

    def follow(self, before: Instance, after: Instance, index: int) -> Instance:
        """An object in which the user has just set one keypoint, with its suggestions and box moved to suit."""
        if (correction := self._correcting(after)) is None:
            return after
        correction.pin(after, index)
        if not self._follows:
            return after
        return correction.followed(before, after, self._corrected(correction, after), self._current.size)

    def has_models_mask(self, instance: Instance) -> bool:
        """Whether it is a proposal in correction, whose mask should follow its points."""
        return bool(self._correcting(instance) and self._follows and instance.mask in self._masks)

    def take_mask(self, instance: Instance, mask: Mask | None) -> None:
        """Give a corrected proposal the mask that suits it, as part of the last undo step, unless it has changed."""
        photo, document, size = self._current.editable, self._session.document, self._current.size
        last = document.history.done[-1].photos if document.history.done else ()
        saved = last[0][1] if len(last) == 1 and not document.history.undone else None
        if not (mask and photo and saved and photo.find(instance.id) == saved.find(instance.id) == instance):
            return
        if self.dragging:  # an edit would end the drag
            QTimer.singleShot(_RETRY_MS, self, partial(self.take_mask, instance, mask))
            return
        masked, correction = poses.with_mask(instance, mask, size), self._correcting(instance)
        if (
            correction
            and correction.sets_box(instance)
            and (box := poses.box_around(masked.points, mask, size))
        ):
            masked = correction.with_box(masked, box)
        self._masks.append(mask)
        if masked != instance and document.edit("follow with mask", with_instance(photo, masked)):
            document.history.join_last_two()
            document.history_changed.emit()

    def _correcting(self, instance: Instance) -> PoseCorrection | None:
        ours = self._correction
        same = ours and (ours.id, ours.proposal.category_id) == (instance.id, instance.category_id)
        return ours if same and instance.keypoints else None

    def _corrected(self, correction: PoseCorrection, instance: Instance) -> NDArray[np.floating] | None:
        if not self._follows:
            return None
        return self._complete(
            correction.placed(instance), correction.absent(instance), correction.proposal.box
        )

    def _complete(
        self, placed: NDArray[np.floating], absent: frozenset[int], box: Box | None
    ) -> NDArray[np.floating] | None:
        """As `PoseCompleter.complete`. If that would be slow it gives None, and `changed` comes once it is quick."""
        completer, jobs = self.completers.current, self._session.jobs
        inputs = (
            completer,
            placed.tobytes(),
            absent,
            box,
            (alone := bool(self._placement and self._placement.alone)),
        )
        if completer is None or inputs == self._last[0]:
            return self._last[1] if completer else None
        prompt = completer.prompt(placed, absent, box, alone)
        if completer.is_ready(prompt):
            self._last = inputs, completer.estimate(prompt)
            return self._last[1]

        def take(pose: NDArray[np.floating] | None) -> None:
            self._last = inputs, pose
            self.changed.emit()

        if Suggestions not in jobs.active.values():
            jobs.run(lambda _: completer.estimate(prompt), take, key=Suggestions, failed=lambda _: take(None))
        return None

    def _category(self, instance: Instance) -> Category:
        return self._session.project.category(instance.category_id)

    def _want(self, instance: Instance) -> None:
        if self.enabled:
            self.completers.want(self._category(instance))

    def _unfinished(self) -> int | None:
        return getattr(self.started or self._correction, "id", None)

    def _completer_changed(self) -> None:
        if self._placement:
            self._placement.forget()
        self.changed.emit()

    def _selection_changed(self) -> None:
        if self._correction and getattr(self._current.instance, "id", None) != self._correction.id:
            self._correction = None
        self.visit(getattr(self._current.selection, "keypoint", None))

    def _edited(self, change: ProjectChange) -> None:
        if change.categories:
            self._forget()

    def _forget(self) -> None:
        self.completers.want(None)
        self._placement = self._correction = None
        self._last = None, None
