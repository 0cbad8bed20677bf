"""Writing detections as COCO results."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from poselet_studio.inspect.state import Inspection
from poselet_studio.jobs import Job
from poselet_studio.widgets import count
from poselets.errors import PoseletsError
from poselets.shipped import SAMPLE_DATA


def export_results(state: Inspection, parent: QWidget, photo_ids: list[int]) -> None:
    """Ask for a file, then write every hypothesis in those photos, with the settings as they are now."""
    session, model, settings, category = (
        state.session,
        state.models.model,
        state.settings,
        state.models.category,
    )
    if model is None or not photo_ids:
        return
    project, threshold = session.project, state.threshold
    near = (
        Path.home() if project.root.resolve().is_relative_to(SAMPLE_DATA.resolve()) else project.path.parent
    )
    suggestion = str(near / f"{project.title}-detections.json")
    chosen = QFileDialog.getSaveFileName(parent, "Export Detections", suggestion, "COCO results (*.json)")[0]
    if not chosen:
        return
    path, photos = Path(chosen), [(project.file(each), project.names[each], each) for each in photo_ids]

    def export(job: Job) -> str:
        from poselets.batch import Target, detect_all
        from poselets.results import read_results, write_results

        if path.exists() and path.stat().st_size:
            try:
                read_results(path)
            except PoseletsError:
                raise PoseletsError(
                    f"{path} holds something other than detections. Choose another name."
                ) from None
        results, skipped = [], []
        outcomes = detect_all(settings.detector(model), [Target(*each, category) for each in photos])
        for done, outcome in enumerate(outcomes, 1):
            job.report(done, len(photos))
            results.extend(outcome) if isinstance(outcome, list) else skipped.append(str(outcome))
        if len(skipped) == len(photos):
            raise PoseletsError(f"Nothing was exported: {skipped[0]}")
        write_results(results, path)
        likely = sum(each.score >= threshold for each in results)
        return (
            f"Wrote {path}: every hypothesis in {count(len(photos) - len(skipped), 'photo')}, "
            f"{len(results):,} in all, {likely:,} of them above the threshold."
        ) + (
            f" Skipped {count(len(skipped), 'photo')}, starting with this one: {skipped[0]}"
            if skipped
            else ""
        )

    session.jobs.run(export, lambda text: session.alert(text, error=False), title="Exporting detections")
