"""Listing the unfinished photos by how much the model would learn from them."""

from PySide6.QtWidgets import QMenu

from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.model_jobs import CurrentModel, with_model
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import action


class PhotoRanking:
    def __init__(self, session: Session, menu: QMenu) -> None:
        self._session = session
        self._job: Job | None = None
        self._action = action(menu, "List Most Useful Photos First", self._toggle, "Shift+U", checked=False)
        session.navigation.ranked.connect(self._show_state)
        session.document.opened.connect(self._stop)
        self._show_state()

    def _toggle(self, wanted: bool) -> None:
        session, project = self._session, self._session.project
        if not wanted:
            self._stop()
            session.navigation.rank([])
            return
        shown = session.current.photo_id

        def work(job: Job, model: CurrentModel) -> tuple[list[int], bool]:
            with IMPORT_LOCK:
                from poselets.checks import rank_photos

            photos = rank_photos(
                project.dataset(job.report), model.analyser if model.category else None, job.report
            )
            return [each.id for each in photos], model.category is not None

        def done(result: tuple[list[int], bool]) -> None:
            ids, by_model = result
            self._job = None
            session.navigation.rank(ids)
            if not ids:
                session.messages.notify("Every photo is complete")
                return
            # Not while the user works on another.
            if session.current.photo_id == shown and session.navigation.order:
                session.navigation.show_photo(session.navigation.order[0])
            session.messages.notify(
                "The photos that the model is least sure of come first, and near-duplicates last"
                if by_model
                else "The model finds another category, so the photos are ordered for variety alone"
            )

        self._job = with_model(session, "Choosing what to label", work, done, self._ended)

    def _stop(self) -> None:
        if self._job:
            self._job.cancel()
        self._show_state()

    def _ended(self) -> None:
        self._job = None
        self._show_state()

    def _show_state(self) -> None:
        self._action.setChecked(bool(self._job or self._session.navigation.ranking))
