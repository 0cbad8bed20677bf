"""A workspace whose widgets need the engine, which takes most of a second to import."""

from importlib import import_module

from PySide6.QtWidgets import QWidget

from poselet_studio.jobs import Job
from poselet_studio.models.importing import IMPORTING
from poselet_studio.session import Session
from poselet_studio.widgets import column, empty_state
from poselet_studio.workspace import Workspace


class WaitingWorkspace(Workspace):
    """Imports the engine's `module` in a job, and only then calls `build`."""

    def __init__(self, session: Session, module: str) -> None:
        super().__init__(session)
        self.is_built = False
        self._waiting = empty_state("", "Loading…")
        self._layout = column(self._waiting)
        self.setLayout(self._layout)

        def load(_: Job) -> None:
            with IMPORTING:
                import_module(module)

        session.jobs.run(load, self._loaded)

    def build(self) -> QWidget:
        """Import and make the widgets, and fill the menus."""
        raise NotImplementedError

    def _loaded(self, _: None) -> None:
        content = self.build()
        self._waiting.hide()
        self._layout.addWidget(content)
        content.show()
        self.is_built = True
        if self.isVisible():
            self.activated()
