"""Running work that needs the current model's scans, which may have to load first."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from PySide6.QtCore import Qt

from poselet_studio.state.importing import import_then
from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselets.labels import Category

if TYPE_CHECKING:
    from poselets.analysis import PhotoAnalyser

Result = TypeVar("Result")
_SCANS = "poselet_studio.state.scans"


class CurrentModel(NamedTuple):
    analyser: "PhotoAnalyser"
    name: str
    category: Category | None  # the project's that it finds


def with_model(
    session: Session,
    title: str,
    work: Callable[[Job, CurrentModel], Result],
    done: Callable[[Result], object],
    stopped: Callable[[], object],
) -> Job:
    """Call `work(job, model)` in a thread; then `done`, or `stopped` if it is cancelled or fails."""
    jobs, models = session.jobs, session.models
    parts: list[Job] = []  # the one that runs in a thread, once the model is there

    def cancelled() -> None:
        for part in parts:
            part.cancel()
        jobs.finish(job)
        stopped()

    def conclude(result: Result) -> None:
        jobs.finish(job)
        done(result)

    def failed(error: Exception) -> None:
        job.cancel()
        session.messages.alert(str(error))

    def start() -> None:
        if job.cancelled:
            return
        if (analyser := session.scans.analyser) is None:
            models.changed.connect(start, Qt.ConnectionType.SingleShotConnection)
            return
        model = CurrentModel(analyser, models.name, models.category)
        parts.append(jobs.run(lambda _: work(job, model), conclude, failed=failed))

    job = jobs.track(title, cancelled)
    import_then(jobs, _SCANS, start, None)
    return job
