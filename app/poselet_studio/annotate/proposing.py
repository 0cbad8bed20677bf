"""Asking the current model for proposals, in one photo or in all."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer
from PySide6.QtWidgets import QMenu, QWidget

from poselet_studio.annotate.editor import Editor
from poselet_studio.importing import imported
from poselet_studio.jobs import Job
from poselet_studio.models.state import Models
from poselet_studio.widgets import action, count, literal
from poselets.assist.proposals import with_new_proposals
from poselets.errors import UnreadablePhoto
from poselets.labels import Category, Instance, Photo
from poselets.labels.fit import misfit

if TYPE_CHECKING:
    from poselets.assist.proposer import Proposer

Found = dict[int, tuple[tuple[int, int], list[Instance]]]  # by photo id: its size and the model's objects
Start = Callable[[Callable[[], "Proposer"], Category, str], None]
_HERE, _EVERYWHERE = "propose here", "propose everywhere"


class Proposing(QObject):
    def __init__(self, editor: Editor, parent: QWidget) -> None:
        super().__init__(parent)
        self._editor, self._session, self._widget = editor, editor.session, parent
        self._waiting: Start | None = None  # for the model to load
        self._listening = False
        self._session.project_changed.connect(self._stop)

    def here(self) -> None:
        session = self._session
        photo_id, pixels, size = session.photo_id, session.pixels, self._editor.size
        if photo_id is None or pixels is None or self._editor.photo is None:
            return

        def start(make: Callable[[], "Proposer"], category: Category, model: str) -> None:
            def keep(found: list[Instance]) -> None:
                if added := self._keep({photo_id: (size, found)}, category, model):
                    session.notify(f"{count(added, 'proposal')} from {model}")
                elif added == 0 and found:
                    session.notify("All that the model finds here is labelled, proposed or rejected already")
                elif added == 0:
                    session.notify(f"The model finds no {category.name} here. N starts one.")

            session.jobs.run(lambda _: make().propose(pixels), keep, key=(_HERE, photo_id), title="Proposing")

        self._with_model(start)

    def everywhere(self) -> None:
        if _EVERYWHERE not in self._session.jobs.active.values():
            self._with_model(self._start_everywhere)

    def forget(self) -> None:
        if photo := self._editor.photo:
            self._session.edit("forget rejections", replace(photo, rejected=()))

    def list_models(self, menu: QMenu) -> None:
        models = self._session.shared(Models)
        models.refresh()
        menu.clear()
        for entry in models.available:
            use = partial(lambda path, _: models.use(path), entry.path)
            action(menu, literal(entry.name), use, checked=entry.path == models.path)
        menu.addSeparator()
        action(menu, "Open Model…", partial(models.open, self._widget))

    def _start_everywhere(self, make: Callable[[], "Proposer"], category: Category, model: str) -> None:
        session, project = self._session, self._session.project
        ids = [
            each
            for each in session.order
            if category.id not in (status := project.status(each)).complete
            and not (status.excluded or each in project.unfit)
        ]
        paths, unreadable = [project.file(each) for each in ids], []
        found: Found = {}

        def search(job: Job) -> None:
            for done, (photo_id, outcome) in enumerate(zip(ids, make().propose_all(paths), strict=True), 1):
                if isinstance(outcome, UnreadablePhoto):
                    unreadable.append(str(outcome))
                else:
                    found[photo_id] = outcome
                job.report(done, len(ids), f"{done:,} of {len(ids):,}")

        def keep(_: None = None) -> None:
            searched = found.copy()
            if session.project is project and (added := self._keep(searched, category, model)) is not None:
                text = f"{count(added, 'new proposal')} in {count(len(searched), 'unfinished photo')}."
                if unreadable:
                    text += (
                        f" Skipped {count(len(unreadable), 'photo')}, starting with this one: {unreadable[0]}"
                    )
                session.alert(text, error=False, passing=True)

        if ids:  # a cancelled search keeps what it has found
            stopped = partial(QTimer.singleShot, 0, self, keep)
            session.jobs.run(search, keep, key=_EVERYWHERE, title="Proposing", on_cancel=stopped)
        else:
            session.notify("Every listed photo is complete")

    def _keep(self, found: Found, category: Category, model: str) -> int | None:
        """Add the new ones as one undo step. Gives their number, or None if that was not possible."""
        session, project, added = self._session, self._session.project, {}
        if category not in project.categories:
            session.notify("The proposals were dropped, because their category changed meanwhile")
            return None

        def add(photo: Photo) -> Photo:
            size, instances = found[photo.id]
            if misfit(photo, size):
                return photo
            grown = with_new_proposals(photo, instances, model, project.new_id)
            added[photo.id] = len(grown.proposals) - len(photo.proposals)
            return replace(grown, width=size[0], height=size[1]) if added[photo.id] else photo

        ids = [each for each, (_, instances) in found.items() if instances and each in project.names]
        if not session.edit_each("propose objects", ids, add):
            return None
        editor = self._editor
        busy = editor.draft or editor.next_keypoint is not None or (len(found) > 1 and editor.selected)
        if session.photo_id in found and self._widget.isVisible() and not busy:
            editor.select_proposal()
        return sum(added.values())

    def _with_model(self, start: Start) -> None:
        if not self._listening:
            self._session.shared(Models).changed.connect(self._go_on)
        self._waiting, self._listening = start, True
        self._go_on()

    def _go_on(self) -> None:
        models, start = self._session.shared(Models), self._waiting
        if start is None:
            return
        if (detector := models.detector) is None:
            self._session.notify("Loading the model…")
            return
        self._waiting, category, threshold = None, models.category, models.threshold
        if category:
            start(
                lambda: imported("poselets.assist.proposer").Proposer(detector, category, threshold),
                category,
                models.name,
            )
        else:
            self._session.alert(
                f"The model {models.name} finds {detector.model.info.category!r}, and this project has no such "
                "category. Choose another in Assist > Model, or train one.",
                error=False,
            )

    def _stop(self) -> None:
        self._waiting = None
        for job, key in list(self._session.jobs.active.items()):
            if key == _EVERYWHERE or (isinstance(key, tuple) and key[0] == _HERE):
                job.cancel()
