"""Learning to place a category's keypoints from its labels, in the background, as they come."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from poselet_studio.state import preferences
from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselets.labels import Category, Instance
from poselets.project import Project, ProjectChange

if TYPE_CHECKING:
    from poselets.assist import Finder, PoseExample

LEARNED = "your labels"  # in place of a model's name
_PREFERENCE = "learn_deep"
_DELAY_MS = 1500  # from an edit to the next look at the labels
_CHANGED = 0.2  # the share of the examples that must be new, changed or gone before it learns again
_EXAMPLES = 100  # at most
_SEARCHED = 1000  # labelled photos at most, to find examples


def labelled_poses(
    project: Project, photo_ids: Iterator[int], category: Category, skip: int | None
) -> Iterator[tuple[int, Instance]]:
    """The objects with keypoints in those photos, except the object `skip`, each after its photo's id."""
    statuses = ((each, project.status(each)) for each in photo_ids if each not in project.unfit)
    for photo_id in islice((each for each, its in statuses if its.objects and not its.excluded), _SEARCHED):
        for each in project.photo(photo_id).instances_of(category):
            if each.has_keypoints and each.id != skip:
                yield photo_id, each


class Learner(QObject):
    """It learns one category at a time. A fit that is under way is finished before the next begins."""

    changed = Signal()  # it has a new `estimator`, or has found nothing new to learn

    def __init__(self, session: Session, unfinished: Callable[[], int | None], parent: QObject) -> None:
        """`unfinished` gives the id of the object that is being labelled, which is no example yet."""
        super().__init__(parent)
        self._session, self._unfinished = session, unfinished
        self.category: Category | None = None
        self._learned: dict[Category | None, tuple[Finder, frozenset[tuple]]] = {}  # each with its examples
        self.lacking = 0  # how many more objects it needs before it can learn
        self._tried: frozenset[tuple] = frozenset()  # the examples of the last fit
        self._timer = QTimer(self, singleShot=True, interval=_DELAY_MS)
        self._timer.timeout.connect(self._look)
        session.document.opened.connect(self._reset)
        session.document.edited.connect(self._edited)

    @property
    def estimator(self) -> "Finder | None":
        return self._learned[self.category][0] if self.category in self._learned else None

    @property
    def busy(self) -> bool:
        return any(key is self and not job.cancelled for job, key in self._session.jobs.active.items())

    @property
    def deep(self) -> bool:
        """As the user has chosen; until then, whether the current model has deep features."""
        return preferences.get(_PREFERENCE, bool(self._session.models.map_names))

    def use_deep(self, deep: bool) -> None:
        def switch() -> None:
            preferences.put(_PREFERENCE, deep)
            self._start_over()

        self._session.models.weights.ensure(switch) if deep else switch()

    def learn(self, category: Category | None) -> None:
        """Keep learning this category from now on. None stops."""
        if category != self.category:
            self.category = category
            self._start_over(self._learned[category][1] if category in self._learned else frozenset())

    def look_soon(self) -> None:
        """The labels may have changed."""
        if self.category and not self._timer.isActive():
            self._timer.start()

    def hurry(self) -> None:
        """Look at the labels now, even if the last fit was cancelled."""
        if not (self.busy or self.estimator):
            self._start_over()

    def _start_over(self, tried: frozenset[tuple] = frozenset()) -> None:
        self._session.jobs.cancel(self)
        self._tried = tried
        self._look()

    def _reset(self) -> None:
        self.learn(None)
        self._learned.clear()

    def _edited(self, change: ProjectChange) -> None:
        if change.categories and self.category not in self._session.project.categories:
            self.learn(None)
        self.look_soon()

    def _look(self) -> None:
        if (category := self.category) is None:
            return
        if self.busy:
            self._timer.start()
            return
        project, skip = self._session.project, self._unfinished()
        ids = list(project.names)

        def gather(_: Job) -> tuple[list["PoseExample"], int]:
            with IMPORT_LOCK:
                from poselets.assist import PoseExample, examples_lacking

            # Spread over the project, in an order that new labels do not upset.
            spread = (ids[each] for each in np.argsort(np.array(ids) * 0.618034 % 1))
            found = islice(labelled_poses(project, spread, category, skip), _EXAMPLES)
            examples = [PoseExample(project.source(photo_id), each) for photo_id, each in found]
            return examples, examples_lacking(examples)

        self._session.jobs.run(gather, lambda found: self._fit(category, *found), key=self)

    def _fit(self, category: Category, examples: list["PoseExample"], lacking: int) -> None:
        self.lacking, now = lacking, frozenset((each.source, each.instance.keypoints) for each in examples)
        if lacking or max(len(now - self._tried), len(self._tried - now)) < _CHANGED * len(self._tried):
            self.changed.emit()
            return
        self._tried, deep = now, self.deep

        def fit(job: Job) -> "Finder":
            from poselets.assist import fit_pose_estimator

            return fit_pose_estimator(examples, category.skeleton, "deep" if deep else "hog", job.report)

        def take(estimator: "Finder") -> None:
            if self.estimator is None:
                self._session.messages.notify("Suggestions now use what the photo shows")
            self._learned[category] = estimator, now
            self.changed.emit()

        def failed(error: Exception) -> None:
            self._session.messages.notify(f"Learning from your labels stopped: {error}")
            if deep:
                self.use_deep(False)
            self.changed.emit()

        stopped = partial(QTimer.singleShot, 0, self, self.changed.emit)
        title = f"Learning from {len(examples)} labels"
        self._session.jobs.run(fit, take, key=self, title=title, failed=failed, on_cancel=stopped)
