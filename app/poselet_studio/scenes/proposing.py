"""Taking scenes into Annotate as proposals."""

from collections.abc import Mapping

from msgspec.structs import replace

from poselet_studio.jobs import Job
from poselet_studio.models.proposals import add_proposals, category_for
from poselet_studio.scenes.state import SceneState
from poselet_studio.session import ObjectRef, Place
from poselet_studio.widgets import count
from poselets.assist.proposals import instances_of, with_new_proposals
from poselets.detection.trace import Detections
from poselets.errors import UnreadablePhoto
from poselets.images import read_image
from poselets.labels import Photo
from poselets.parallel import parallel_map
from poselets.scenes.layout import Layout

Found = tuple[tuple[int, int], Detections]  # a photo's size, and its scene


def propose_shown(state: SceneState) -> None:
    """The scene as it is shown, with any changes by hand. Annotate then comes to the front."""
    session, photo_id = state.session, state.session.photo_id
    if not (state.trace and state.shown and photo_id is not None):
        return
    if session.problem:
        session.alert(f"Nothing was proposed: {session.problem}.")
        return
    found = {photo_id: (state.trace.size, state.shown.detections)}
    added = _keep(state, found, state.trace.model.layout, state.models.name)
    if added and session.photo:
        session.jump(Place("Annotate", photo_id, ObjectRef(session.photo.proposals[-added].id)))
        session.notify(f"{count(added, 'proposal')} from {state.models.name}")
    elif added == 0:
        session.notify("All of this scene is labelled, proposed or rejected already")


def propose_everywhere(state: SceneState) -> None:
    """For each listed photo that is not complete."""
    session, project = state.session, state.session.project
    detector, name = state.models.detector, state.models.name
    if detector is None:
        return
    category = category_for(project, detector.model.layout)
    statuses = {each: project.status(each) for each in session.order}
    ids = [
        each
        for each, status in statuses.items()
        if category.id not in status.complete and not status.excluded
    ]

    def detect(photo_id: int) -> Found | None:
        try:
            trace = detector.trace(read_image(project.file(photo_id)))
        except UnreadablePhoto:
            return None
        return trace.size, trace.detections

    def search(job: Job) -> dict[int, Found]:
        found = {}
        for done, (photo_id, outcome) in enumerate(zip(ids, parallel_map(detect, ids), strict=True), 1):
            job.report(done, len(ids), f"{done:,} of {len(ids):,}")
            if outcome:
                found[photo_id] = outcome
        return found

    def keep(found: dict[int, Found]) -> None:
        if (
            session.project is project
            and (added := _keep(state, found, detector.model.layout, name)) is not None
        ):
            text = f"{count(added, 'new proposal')} in {count(len(found), 'unfinished photo')}."
            text += f" Unreadable photos: {len(ids) - len(found):,}." * (len(found) < len(ids))
            session.alert(text, ("Go to Annotate", lambda: session.jump(Place("Annotate"))), error=False)

    session.jobs.run(search, keep, key=propose_everywhere, title="Proposing")


def _keep(state: SceneState, found: Mapping[int, Found], layout: Layout, model: str) -> int | None:
    """Add the new proposals, and their category if need be, as one undo step. Gives their number, if it was saved."""
    session, project = state.session, state.session.project
    category, added = category_for(project, layout), []

    def add(photo: Photo) -> Photo:
        size, detections = found[photo.id]
        if photo.instances and photo.width and (photo.width, photo.height) != size:
            return photo  # its labels are for another size of photo
        instances = instances_of(detections, layout.skeleton, category, size)
        grown = with_new_proposals(photo, instances, model, project.new_id)
        added.append(len(grown.proposals) - len(photo.proposals))
        return replace(grown, width=size[0], height=size[1]) if added[-1] else photo

    ids = [each for each, (_, detections) in found.items() if len(detections) and each in project.names]
    return sum(added) if add_proposals(session, "propose objects", category, ids, add) else None
