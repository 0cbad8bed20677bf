"""The project's one training: starting, following, stopping and resuming it."""

from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal

from poselet_studio.jobs import Job
from poselet_studio.models.state import Models
from poselet_studio.scenes.models import SceneModels
from poselet_studio.session import Session
from poselet_studio.train.planner import Plan, Planner
from poselets.training.process import TrainingProcess
from poselets.training.scenes.settings import STEPS as SCENE_STEPS
from poselets.training.shelf import Shelf
from poselets.training.status import Status

_POLL_MS = 100


class Trainer(QObject):
    changed = Signal()  # it started or ended
    advanced = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session, self._planner = session, session.shared(Planner)
        self.status: Status | None = None  # of the training that is running, or that ended without a model
        self.process: TrainingProcess | None = None
        self.category = ""
        self.scenes = False  # whether `status` is of a scene model's training
        self._job: Job | None = None  # the preparation, and then the training
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._follow)
        session.project_changed.connect(self._leave_project)
        session.shared(Models).changed.connect(self._make_way)

    @property
    def running(self) -> bool:
        return self._job is not None

    def start(self) -> None:
        """Train on the labels as they are now."""
        if not self.running:
            self.scenes = self._planner.choices.scenes
            job = self._planner.with_plan(self._begin, key="train", failed=self._fail, on_cancel=self._end)
            self._started(job, self._planner.plan.category.name if self._planner.plan else "")

    def resume(self) -> None:
        """Carry on with the unfinished training, on the labels as they were when it began."""
        if not self.running and (plan := self._planner.plan) and plan.unfinished:
            self.scenes = plan.unfinished.scenes
            self._launch(plan.unfinished.category)

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    def discard(self) -> None:
        self.status = None
        shelf = Shelf(self._session.project.path)
        self._session.jobs.run(lambda _: shelf.discard_unfinished(), self._planner.refresh)
        self.changed.emit()

    def _begin(self, plan: Plan) -> None:
        job = self._job
        if plan.readiness.ready:
            self._planner.adopt(
                plan, lambda adopted: self._prepare(plan, adopted) if self._job is job else None
            )
        else:
            self._prepare(plan, False)

    def _prepare(self, plan: Plan, adopted: bool) -> None:
        if not adopted:
            self.status = None
            self._end()
            return
        self._job = self._session.jobs.run(
            partial(_take_snapshot, Shelf(self._session.project.path), plan),
            lambda _: self._launch(plan.category.name),
            failed=self._fail,
            on_cancel=self._end,
        )

    def _launch(self, category: str) -> None:
        project = self._session.project
        try:
            self.process = TrainingProcess(Shelf(project.path), project.root, self._new_status())
        except OSError as error:
            self._fail(error)
            return
        self._timer.start()
        self._started(self._session.jobs.track("Training", self._end), category)

    def _started(self, job: Job, category: str) -> None:
        self._job, self.category = job, category
        self.status = self.process.status if self.process else self._new_status()
        self.changed.emit()

    def _new_status(self) -> Status:
        return Status(SCENE_STEPS) if self.scenes else Status()

    def _follow(self) -> None:
        assert self.process and self._job
        status = self.process.poll()
        self._job.fraction, self._job.detail = status.fraction, time_left(status) or status.step.lower()
        if status.model:
            self.status = None
            self._end()
            models = self._session.shared(SceneModels) if self.scenes else self._session.shared(Models)
            models.use(status.model)
            self._session.notify(f"Training has finished: {status.model.stem} is the current model")
        elif status.ended:
            self._fail(status.error)
        else:
            self.advanced.emit()

    def _fail(self, error: Exception | str) -> None:
        if self.status:
            self.status.error = str(error)
        self._session.alert(f"Training stopped. {error}.")
        self._end()

    def _end(self) -> None:
        self._timer.stop()
        if self.process and self._job:
            self.process.stop()
            self._session.jobs.finish(self._job)
        self.process = self._job = None
        self._planner.refresh()
        self.changed.emit()

    def _make_way(self) -> None:
        """A stopped training stays in view until another model is chosen."""
        if self.status and not (self.running or self.scenes):
            self.status = None
            self.changed.emit()

    def _leave_project(self) -> None:
        if self.running:
            self.stop()
            text = "Training has stopped. To resume it, open its project again."
            QTimer.singleShot(0, self, lambda: self._session.alert(text, error=False))
        self.status = None
        self.changed.emit()


def time_left(status: Status) -> str:
    seconds = status.seconds_left
    if seconds is None:
        return ""
    if seconds < 55:
        return f"about {max(5 * round(seconds / 5), 5)} s left"
    return f"about {round(seconds / 60)} min left"


def _take_snapshot(shelf: Shelf, plan: Plan, job: Job) -> None:
    from poselets.training.runs import begin

    begin(
        shelf,
        plan.dataset,
        plan.category,
        plan.settings,
        plan.choices.preset,
        plan.negatives,
        plan.scene_settings,
    )
