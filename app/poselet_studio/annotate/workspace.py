"""The Annotate workspace."""

from poselet_studio.canvas import PhotoCanvas
from poselet_studio.session import Session
from poselet_studio.widgets import column
from poselet_studio.workspace import Workspace


class AnnotateWorkspace(Workspace):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.canvas = PhotoCanvas(session)
        self.setLayout(column(self.canvas))
