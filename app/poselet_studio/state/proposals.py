"""Adding the proposals of any kind of model to a project, which may lack its category."""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace
from PySide6.QtCore import QTimer

from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.models.slot import ModelSlot
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselets._utils import UnreadablePhoto
from poselets.assist import with_new_proposals
from poselets.labels import (
    Category,
    Edit,
    Instance,
    Photo,
    Skeleton,
    mismatch_notice,
    size_mismatch,
)
from poselets.media import Size
from poselets.models import ModelCategory, ModelKind, found_category
from poselets.project import Project, is_empty

if TYPE_CHECKING:
    from poselets.assist import Proposer

_EVERYWHERE = "propose everywhere"


def category_for(project: Project, finder: ModelCategory) -> Category:
    """The project's category that a model finds, or else a new one. In an empty project it replaces the default."""
    known = project.categories
    found = found_category(finder, known)
    if (not found or mismatch_notice(finder.skeleton, found)) and is_empty(project):
        return Category(known[0].id, finder.category, finder.skeleton)
    return found or Category(
        max((each.id for each in known), default=0) + 1, finder.category, finder.skeleton
    )


def add_proposals(
    session: Session, text: str, category: Category, photo_ids: Sequence[int], add: Callable[[Photo], Photo]
) -> bool:
    """`Document.edit_each`, which gives the project a category of `category_for` in the same undo step."""
    project, known = session.project, session.project.categories
    others = tuple(each for each in known if each.id != category.id)

    def make(job: Job) -> Edit:
        edit = project.edit_each(text, photo_ids, add, job.report)
        needed = category not in known and (edit or not others)
        return replace(edit, categories=(known, (*others, category))) if needed else edit

    return session.document.apply_prepared(text, len(photo_ids), make)


class Learned(NamedTuple):
    """A pose estimator that was learned from the project's labels, in place of a model."""

    name: str
    detector: object
    category: str
    skeleton: Skeleton
    kind: ModelKind


class ProposalRequest:
    """A request to the model that is current and loaded now."""

    def __init__(
        self,
        session: Session,
        models: ModelSlot | Learned,
        threshold: float | None = None,
        replaces: Container[str] = (),
    ) -> None:
        """`replaces` names the models whose proposals give way to new ones for the same objects."""
        self._session, self._project, self._replaces = session, session.project, replaces
        self._kind, self._detector, self._threshold = models.kind, models.detector, threshold
        self._finder: ModelCategory = (
            models if isinstance(models, Learned) else models.kind.finds(models.detector)
        )
        self.model, self.category = models.name, category_for(session.project, self._finder)
        self.notice = mismatch_notice(self._finder.skeleton, self.category)  # names the unmatched keypoints

    def proposer(self) -> "Proposer":
        """Call it off the UI thread."""
        with IMPORT_LOCK:
            from poselets.assist import Proposer

            return Proposer(self._detector, self.category, self._threshold, self._kind)

    def keep(self, found: Mapping[int, tuple[Size, list[Instance]]]) -> int | None:
        """Add the new ones, by photo id, as one undo step. Gives their number, or None if that was not possible."""
        session, project, added = self._session, self._project, {}
        if session.project is not project:
            return None
        category = category_for(project, self._finder)
        if category.skeleton != self.category.skeleton:
            session.messages.notify("The proposals were dropped, because their category changed meanwhile")
            return None

        def add(photo: Photo) -> Photo:
            size, instances = found[photo.id]
            if size_mismatch(photo, size):
                return photo
            instances = [replace(each, category_id=category.id) for each in instances]
            grown = with_new_proposals(photo, instances, self.model, project.new_id, self._replaces)
            added[photo.id] = sum(photo.find(each.id) is None for each in grown.proposals)
            return replace(grown, width=size[0], height=size[1]) if added[photo.id] else photo

        ids = [each for each, (_, instances) in found.items() if instances and each in project]
        return sum(added.values()) if add_proposals(session, "propose objects", category, ids, add) else None

    def everywhere(self, then: Callable[[str], object]) -> None:
        """Propose in each unfinished listed photo, and give `then` a summary. Cancelling keeps what is found."""
        session, project = self._session, self._project
        if _EVERYWHERE in session.jobs.active.values():
            return

        def is_wanted(photo_id: int) -> bool:
            status = project.status(photo_id)
            return not (self.category.id in status.complete or status.excluded or photo_id in project.unfit)

        ids = list(filter(is_wanted, session.navigation.order))
        sources, found, unreadable = [project.source(each) for each in ids], {}, []

        def search(job: Job) -> None:
            for done, (photo_id, outcome) in enumerate(
                zip(ids, self.proposer().propose_all(sources), strict=True), 1
            ):
                if session.project is not project:
                    return
                if isinstance(outcome, UnreadablePhoto):
                    unreadable.append(str(outcome))
                else:
                    found[photo_id] = outcome
                job.report(done, len(ids), f"{done:,} of {len(ids):,}")

        def keep(_: None = None) -> None:
            searched = found.copy()
            if session.project is project:  # the user may have finished some meanwhile
                searched = {each: searched[each] for each in searched if each in project and is_wanted(each)}
            if (added := self.keep(searched)) is not None:
                photos = count(len(searched), "unfinished photo")
                text = f"{count(added, 'new proposal')} in {photos}, from {self.model}. {self.notice}"
                text = text.rstrip()
                if unreadable:
                    text += (
                        f" Skipped {count(len(unreadable), 'photo')}, starting with this one: {unreadable[0]}"
                    )
                then(text)

        if ids:
            stopped = partial(QTimer.singleShot, 0, session, keep)
            session.jobs.run(search, keep, key=_EVERYWHERE, title="Proposing", on_cancel=stopped)
        else:
            session.messages.notify("Every listed photo is complete")
