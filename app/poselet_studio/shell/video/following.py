"""Proposing poses in the frames near a labelled one."""

from collections.abc import Mapping, Sequence

from PySide6.QtWidgets import QWidget

from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselets.assist import CARRIED, INTERPOLATED, carry, interpolate, pair_objects, with_proposed_poses
from poselets.labels import Instance, Photo
from poselets.media import VideoFrame

_CARRIED_FRAMES = 10
_LONGEST_GAP = 500  # frames


def carry_forward(session: Session, window: QWidget) -> None:
    """The labels of the current frame into the next ones."""
    photo, video, project = session.current.editable, session.player.video, session.project
    if not (photo and photo.instances and photo.frame is not None and video):
        session.messages.notify("Label an object in this frame first, or accept a proposal")
        return
    numbers = range(photo.frame, min(photo.frame + _CARRIED_FRAMES + 1, len(video)))
    categories = project.categories

    def follow(job: Job) -> dict[int, list[Instance]]:
        frames = (VideoFrame(video.path, each).read() for each in numbers)
        return dict(zip(numbers[1:], carry(photo.instances, frames), strict=False))

    def keep(found: dict[int, list[Instance]]) -> None:
        if session.project is project and project.categories == categories:
            proposed = _propose(session, "carry poses forward", photo, found, CARRIED)
            if proposed and session.current.photo_id == photo.id:
                session.navigation.show_photo(proposed[0])
            lost = len(found) < len(numbers) - 1
            ending = f". The objects could not be followed past frame {numbers[len(found)]:,}" if lost else ""
            session.messages.notify(f"Proposed poses in {count(len(proposed), 'frame')}{ending}")

    session.jobs.run(follow, keep, key=CARRIED, title="Carrying poses forward")


def fill_gap(session: Session, window: QWidget) -> None:
    """Interpolate between the labelled frames on both sides of the current one; from a labelled one, back."""
    photo, project = session.current.editable, session.project
    if not (photo and photo.video and photo.frame is not None):
        return
    frames = project.videos[photo.video]
    labelled = sorted(
        n for n, each in frames.items() if project.status(each).objects and each not in project.unfit
    )
    start = max((each for each in labelled if each < photo.frame), default=photo.frame)
    end = min((each for each in labelled if each >= photo.frame and each > start), default=None)
    if start not in labelled or end is None:
        session.messages.notify("Label a frame before this one and a frame after it first")
    elif end - start > _LONGEST_GAP:
        session.messages.notify(
            f"Frames {start:,} and {end:,} are over {_LONGEST_GAP} apart. Label one between them."
        )
    else:
        pairs = pair_objects(*(project.photo(frames[each]).instances for each in (start, end)))
        found = {
            number: [interpolate(*pair, (number - start) / (end - start)) for pair in pairs]
            for number in range(start + 1, end)
        }
        proposed = _propose(session, "interpolate poses", photo, found, INTERPOLATED)
        session.messages.notify(
            f"Proposed poses in {count(len(proposed), 'frame')} between {start:,} and {end:,}"
        )


def _propose(
    session: Session, text: str, origin: Photo, found: Mapping[int, Sequence[Instance]], model: str
) -> list[int]:
    """Add proposals by frame number, in the video of `origin`, as one undo step. Gives the ids of those frames."""
    project, video, changed = session.project, origin.video or "", []
    ids = {
        project.frame_id(video, each): objects for each, objects in found.items() if video in project.videos
    }

    def add(photo: Photo) -> Photo:
        grown = with_proposed_poses(
            photo, ids[photo.id], model, (origin.width, origin.height), project.new_id
        )
        changed.extend([photo.id] * (grown != photo))
        return grown

    return (
        sorted(changed, key=list(ids).index)
        if session.document.edit_each(text, ids.keys() - project.unfit, add)
        else []
    )
