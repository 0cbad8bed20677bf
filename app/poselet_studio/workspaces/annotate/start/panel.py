"""The right side of Annotate. Until a project has its category, it asks what to label."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QStackedWidget, QWidget

from poselet_studio.state.starting import needs_category
from poselet_studio.widgets.builders import boxed, button, column, label, row, scrolling
from poselet_studio.widgets.dialogs import choose_file
from poselet_studio.widgets.model_chooser import choose_model
from poselet_studio.workspaces.annotate.controls import Controls
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.start.adopting import (
    Choice,
    adopt,
    categories_of_project,
    category_of_model,
    list_first_frames,
)
from poselet_studio.workspaces.annotate.start.sketch_page import SketchPage
from poselets._utils import PoseletsError
from poselets.labels import PRESETS, load_preset
from poselets.project import ProjectChange


class StartPanel(QStackedWidget):
    """It blocks nothing: any tool or proposal brings up the `details`, with people as the category."""

    def __init__(self, editor: Editor, controls: Controls, details: QWidget) -> None:
        super().__init__()
        self._editor, self._session, self._canvas = editor, editor.session, controls.canvas
        self._details, self._asking = details, needs_category(self._session.project)
        self.sketch = SketchPage(editor, controls)
        self.choices = scrolling(self._make_choices())
        for page in details, self.choices, self.sketch:
            self.addWidget(page)
        self._session.document.opened.connect(self._check)
        self._session.document.edited.connect(self._edited)

    def refresh(self) -> None:
        tool = self._canvas.tool
        asking = self._asking and tool is self._canvas.select_tool
        page = self.sketch if tool is self.sketch.tool else self.choices if asking else self._details
        if page is not self.currentWidget():
            had_focus = self.isAncestorOf(self.window().focusWidget() or self._canvas)
            self.setCurrentWidget(page)
            if had_focus:
                self._canvas.setFocus()

    def _make_choices(self) -> QWidget:
        presets = [
            button(
                f"{each.title}  ·  {len(each.keypoints)} keypoints",
                partial(self._adopt, [(each.category, each.skeleton)]),
            )
            for each in map(load_preset, PRESETS)
        ]
        return boxed(
            column(
                label("What do you want to label?", "title", wrap=True),
                button("Your Own Keypoints", self.sketch.begin, primary=True),
                label(
                    "Click them on this photo and name them. That is your first label.", "muted", wrap=True
                ),
                label("A preset", "heading"),
                *presets,
                label("The same keypoints as", "heading"),
                row(
                    button("A Model…", self._from_model, tip="It also becomes this project's model"),
                    button("A Project…", self._from_project, tip="Or any data set. No labels are copied"),
                ),
                None,
                label("To label people, you can just press N or W.", "muted", wrap=True),
                margin=10,
                spacing=8,
            )
        )

    def _from_model(self) -> None:
        def take(path: Path, found: tuple[str, Choice]) -> None:
            if session.project is project and self._adopt([found[1]]):
                session.models_of(found[0]).use(path)

        session, project = self._session, self._session.project
        if path := choose_model(self, "Use the Keypoints of a Model"):
            session.jobs.run(
                lambda _: category_of_model(path), partial(take, path), title=f"Reading {path.name}"
            )

    def _from_project(self) -> None:
        session, project = self._session, self._session.project
        if path := choose_file(self, "Use the Keypoints of a Project or Data Set"):
            session.jobs.run(
                partial(categories_of_project, path),
                lambda found: session.project is project and self._adopt(found),
                title=f"Reading {path.name}",
            )

    def _adopt(self, chosen: Sequence[Choice]) -> bool:
        try:
            saved = adopt(self._editor, chosen)
        except PoseletsError as error:
            self._session.messages.alert(f"{error}.")
            return False
        if saved:
            self._check()
            list_first_frames(self._session)
        return saved

    def _edited(self, change: ProjectChange) -> None:
        if self._asking or change.categories or not self._session.document.history.done:
            self._check()

    def _check(self) -> None:
        if self._asking != (asking := needs_category(self._session.project)):
            self._asking = asking
            self._editor.changed.emit()
