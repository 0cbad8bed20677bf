"""The project's one training: starting, following, stopping and resuming it."""

from collections.abc import Callable

from msgspec import Struct
from PySide6.QtCore import QObject, QTimer, Signal

from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.workspaces.train.planner import Planner
from poselets.models import ModelKind, ModelStore, TrainingPlan, finish_in_child
from poselets.training import TrainingProcess, TrainingStatus

_POLL_MS = 100


class Trainer(QObject):
    changed = Signal()  # it started or ended
    advanced = Signal()

    def __init__(self, session: Session, planner: Planner) -> None:
        super().__init__(session)
        self._session, self._planner = session, planner
        self.status: TrainingStatus | None = None  # of the training that runs, or ended without a model
        self.process: TrainingProcess | None = None
        self.category = ""
        self.kind = self._planner.kind  # of that training
        self._job: Job | None = None  # the preparation, and then the training
        self._timer = QTimer(self, interval=_POLL_MS)
        self._timer.timeout.connect(self._follow)
        session.document.opened.connect(self._leave_project)

    @property
    def running(self) -> bool:
        return self._job is not None

    def status_of(self, kind: ModelKind) -> TrainingStatus | None:
        return self.status if kind is self.kind else None

    def dismiss(self, kind: ModelKind) -> None:
        """A stopped training stays in view until another model of its kind is chosen."""
        if self.status_of(kind) and not self.running:
            self.status = None
            self.changed.emit()

    def start(self) -> None:
        """Train on the labels as they are now."""
        planner = self._planner
        self._with_weights(
            planner.choices.features if "features" in planner.kind.options else "", self._start
        )

    def resume(self) -> None:
        """Carry on with the unfinished training, on the labels as they were when it began."""
        if (plan := self._planner.plan) and plan.unfinished:
            self._with_weights(getattr(plan.unfinished.settings, "features", ""), self._resume)

    def stop(self) -> None:
        if self._job:
            self._job.cancel()

    def discard(self) -> None:
        self.status = None
        store = ModelStore(self._session.project.path)
        self._session.jobs.run(lambda _: store.discard_unfinished(), self._planner.refresh)
        self.changed.emit()

    def _with_weights(self, features: str, then: Callable[[], None]) -> None:
        self._session.models.weights.ensure(then) if features == "deep" else then()

    def _start(self) -> None:
        if not self.running:
            self.kind = self._planner.kind
            job = self._planner.with_plan(self._begin, key="train", failed=self._fail, on_cancel=self._end)
            self._started(job, self._planner.plan.category.name if self._planner.plan else "")

    def _resume(self) -> None:
        if not self.running and (plan := self._planner.plan) and plan.unfinished:
            self.kind = plan.unfinished.kind
            self._launch(plan.unfinished.category, plan.unfinished.settings)

    def _begin(self, plan: TrainingPlan) -> None:
        job = self._job
        if plan.readiness.ready:
            self._planner.adopt(
                plan, lambda adopted: self._prepare(plan, adopted) if self._job is job else None
            )
        else:
            self._prepare(plan, False)

    def _prepare(self, plan: TrainingPlan, adopted: bool) -> None:
        if not adopted:
            self.status = None
            self._end()
            return
        project_file = self._session.project.path
        self._job = self._session.jobs.run(
            lambda _: plan.begin(project_file),
            lambda _: self._launch(plan.category.name, plan.settings),
            failed=self._fail,
            on_cancel=self._end,
        )

    def _launch(self, category: str, settings: Struct) -> None:
        project = self._session.project
        try:
            self.process = finish_in_child(self.kind.steps_for(settings), project.path, project.root)
        except OSError as error:
            self._fail(error)
            return
        self._timer.start()
        self._started(self._session.jobs.track("Training", self._end), category)

    def _started(self, job: Job, category: str) -> None:
        self._job, self.category = job, category
        self.status = self.process.status if self.process else TrainingStatus(self.kind.steps)
        self.changed.emit()

    def _follow(self) -> None:
        assert self.process and self._job
        status = self.process.poll()
        self._job.fraction, self._job.detail = status.fraction, time_left(status) or status.step.lower()
        if status.model:
            self.status = None
            self._end()
            self._session.models_of(self.kind.name).use(status.model)
            self._session.messages.notify(f"Training has finished: {status.model.stem} is the current model")
        elif status.ended:
            self._fail(status.error)
        else:
            self.advanced.emit()

    def _fail(self, error: Exception | str) -> None:
        if self.status:
            self.status.error = str(error)
        self._session.messages.alert(f"Training stopped. {error}.")
        self._end()

    def _end(self) -> None:
        self._timer.stop()
        if self.process and self._job:
            self.process.stop()
            self._session.jobs.finish(self._job)
        self.process = self._job = None
        self._planner.refresh()
        self.changed.emit()

    def _leave_project(self) -> None:
        if self.running:
            self.stop()
            text = "Training has stopped. To resume it, open its project again."
            QTimer.singleShot(0, self, lambda: self._session.messages.alert(text, error=False))
        self.status = None
        self.changed.emit()


def time_left(status: TrainingStatus) -> str:
    seconds = status.seconds_left
    if seconds is None:
        return ""
    if seconds < 55:
        return f"about {max(5 * round(seconds / 5), 5)} s left"
    return f"about {round(seconds / 60)} min left"
