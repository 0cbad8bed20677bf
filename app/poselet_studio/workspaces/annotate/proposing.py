"""Asking the current model for proposals, in one photo or in all."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QMenu, QWidget

from poselet_studio.state.jobs import Job
from poselet_studio.state.proposals import Learned, ProposalRequest
from poselet_studio.state.starting import needs_category
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, literal
from poselet_studio.widgets.model_chooser import open_model
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.learning import LEARNED
from poselets.labels import Category, Instance
from poselets.project import is_empty


class ProposalCommands(QObject):
    def __init__(self, editor: Editor, parent: QWidget) -> None:
        super().__init__(parent)
        self._editor, self._session, self._widget = editor, editor.session, parent
        self._waiting: Callable[[ProposalRequest], object] | None = None  # for the model to load
        self._loading: Job | None = None  # shows that wait, which is long on the first launch
        self._notice = ""  # the last one that was shown, so that it does not come again with every photo
        self._learner = editor.suggestions.completers.learner
        self._hurried = False  # whether the learner has been asked for this request
        self._learner.changed.connect(self._start_if_loaded)
        self._session.document.opened.connect(self._reset)

    def here(self) -> None:
        session = self._session
        photo_id, pixels, size = session.current.photo_id, session.current.pixels, self._editor.size
        if photo_id is None or pixels is None or self._editor.photo is None:
            return

        def keep(request: ProposalRequest, found: list[Instance]) -> None:
            if (added := request.keep({photo_id: (size, found)})) is None:
                return
            if session.current.photo_id == photo_id:
                self._select_proposal()
            if added:
                text = f"{count(added, 'proposal')} from {request.model}"
            elif found:
                text = "Everything that the model finds here is already labelled, proposed or rejected"
            elif needs_category(session.project) and request.category in session.project.categories:
                text = "The model finds no person here. To label something else, choose it on the right."
            else:
                text = f"The model finds no {request.category.name} here. Press N to label one."
            session.messages.notify(text)
            if added and request.notice not in ("", self._notice):
                self._notice = request.notice
                session.messages.alert(request.notice, error=False, transient=True)

        self._with_model(
            lambda request: session.jobs.run(
                lambda _: request.proposer().propose(pixels),
                partial(keep, request),
                key=("propose here", photo_id),
                title="Proposing",
            )
        )

    def everywhere(self) -> None:
        def tell(summary: str) -> None:
            if not self._editor.selected:
                self._select_proposal()
            self._session.messages.alert(summary, error=False, transient=True)

        self._with_model(lambda request: request.everywhere(tell))

    def show_next(self) -> None:
        """Go to the next listed photo that has proposals."""
        navigation, status = self._session.navigation, self._session.project.status
        if (
            found := navigation.next_listed(lambda i: status(i).proposals and not status(i).excluded)
        ) is None:
            self._session.messages.notify("No listed photo has proposals")
        else:
            navigation.show_photo(found)
            self._select_proposal()

    def forget(self) -> None:
        if photo := self._editor.photo:
            self._session.document.edit("forget rejections", replace(photo, rejected=()))

    def list_models(self, menu: QMenu) -> None:
        models = self._session.models
        models.refresh()
        menu.clear()
        for entry in models.available:
            use = partial(lambda path, _: models.use(path), entry.path)
            action(menu, literal(entry.name), use, checked=entry.path == models.path)
        menu.addSeparator()
        action(menu, "Open Model…", partial(open_model, models, self._widget))

    def _select_proposal(self) -> None:
        editor = self._editor
        if self._widget.isVisible() and not editor.draft and editor.next_keypoint is None:
            editor.select_proposal()

    def _with_model(self, start: Callable[[ProposalRequest], object]) -> None:
        self._waiting, self._hurried = start, False
        self._session.models.changed.connect(self._start_if_loaded, Qt.ConnectionType.UniqueConnection)
        self._start_if_loaded()

    def _start_if_loaded(self) -> None:
        models, start, category = self._session.models, self._waiting, self._editor.category
        if start is None:
            return
        if (detector := models.detector) is None:
            self._loading = self._loading or self._session.jobs.track("Loading the model", self._reset)
            return
        self._end_loading()
        self._waiting, empty = None, is_empty(self._session.project)
        if category and category.skeleton.names and category != models.category and not empty:
            self._start_if_learned(category, start)
        elif models.category or empty:
            start(ProposalRequest(self._session, models, models.threshold, self._other_models(models.name)))
        else:
            self._session.messages.alert(
                f"The model {models.name} finds {detector.model.info.category!r}, and this project has no such "
                "category. Choose another in Assist > Model, or train one.",
                error=False,
            )

    def _other_models(self, name: str) -> set[str]:
        """Those that W can propose with. So imported predictions are never replaced."""
        return {LEARNED, *(each.name for each in self._session.models.available)} - {name}

    def _start_if_learned(self, category: Category, start: Callable[[ProposalRequest], object]) -> None:
        """The model does not know the category, so use what its labels can teach."""
        session, learner = self._session, self._learner
        if not self._hurried:
            self._hurried = True
            if (completers := self._editor.suggestions.completers).category != category:
                completers.want(None)  # or it would turn the learner back to its own category
            learner.learn(category)
            learner.hurry()
        if learner.category != category:
            return
        if learner.estimator:
            learned = Learned(
                LEARNED, learner.estimator, category.name, category.skeleton, session.models.kind
            )
            start(ProposalRequest(session, learned, replaces={LEARNED}))
        elif learner.busy:
            self._waiting = start
        elif learner.lacking:
            text = (
                f"Label {count(learner.lacking, 'more object')} as {category.name}, and W will propose others like "
                "them. Press N to start one."
            )
            if other := session.models.category:
                text += f" To use the model {session.models.name}, choose {other.name} beside “Label as”."
            else:
                text += " Or choose a model that knows this category, in Assist > Model."
            session.messages.alert(text, error=False, transient=True)

    def _reset(self) -> None:
        self._waiting, self._notice = None, ""
        self._end_loading()

    def _end_loading(self) -> None:
        if job := self._loading:
            self._loading = None
            self._session.jobs.finish(job)
