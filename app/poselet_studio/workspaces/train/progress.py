"""A poselet model's training as it runs or, between trainings, the current model."""

from PySide6.QtCore import QSize
from PySide6.QtGui import QResizeEvent

from poselet_studio.state.navigation import Place
from poselet_studio.state.pictures import to_qimage
from poselet_studio.state.selection import BaselineRef, PoseletRef
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import button, column, label, literal, row
from poselet_studio.widgets.tiles import Tile, TileGrid
from poselet_studio.workspaces.train.catalogue import Catalogue, describe
from poselet_studio.workspaces.train.coverage import CoveragePlot
from poselet_studio.workspaces.train.page import TrainingPage
from poselet_studio.workspaces.train.trainer import Trainer
from poselets.models.poselet import DEEP_STEPS, POSELETS
from poselets.training import Selection, TrainingStatus


class ProgressView(TrainingPage):
    def __init__(self, session: Session, trainer: Trainer, catalogue: Catalogue) -> None:
        super().__init__(trainer, session.models)
        self._session, self._models, self._catalogue = session, session.models, catalogue
        self._order: list[int] = []  # the candidates, selected ones first
        self._drawn: Selection | None = None
        self.plot = CoveragePlot()
        self.grid = TileGrid(self._tile, QSize(56, 56))
        self._grid_title = label(
            role="heading",
            tip="A poselet detects one part in one pose. Its picture averages its examples.",
        )
        self._grid_key = label(role="muted")
        tip = "See its misses, false alarms and worst keypoints on the held-out photos"
        self._errors = button("Show Errors", lambda: session.navigation.jump(Place("Evaluate")), tip=tip)
        self._compare = button("", self._compare_with_previous, tip="Open both models in Evaluate")
        tip = "Go to Annotate, where Track follows every individual through the video"
        self._video = button("Go to the Video", lambda: session.navigation.jump(Place("Annotate")), tip=tip)
        curve = column(label("Coverage", "heading"), self.plot, margin=10)
        poselets = column(row(self._grid_title, None, self._grid_key), self.grid, margin=10)
        self._lay_out({curve: 4, poselets: 5}, self._compare, self._errors, self._video)
        self.grid.clicked.connect(self._open_poselet)
        catalogue.changed.connect(self.present)
        self.present()

    def present(self) -> None:
        done = not self._status and self._is_trained_here
        previous = self._catalogue.previous
        record = self._catalogue.records.get(self._models.path)
        self._errors.setVisible(done and bool(record and record.measurement))
        self._video.setVisible(done and bool(self._session.project.videos))
        self._compare.setVisible(done and previous is not None)
        self._compare.setText(f"Compare with {literal(previous.stem)}" if previous else "")
        if status := self._status:
            self._draw_curves(status)
        super().present()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.grid.set_picture_size(QSize(1, 1) * (56 if self.width() < 1300 else 80))

    def _show_training(self, status: TrainingStatus) -> None:
        super()._show_training(status)
        if status.selection is not self._drawn:
            self._draw_curves(status)
        chosen = status.selection.candidates if status.selection else []
        self._order = chosen + sorted(status.patches.keys() - set(chosen))
        self._grid_title.setText(
            f"{len(chosen)} of {len(self._order)} selected"
            if chosen
            else count(len(self._order), "candidate")
        )
        self._grid_key.setText("Faded: not selected" if chosen else "")
        self.grid.fill(len(self._order), "Candidates appear here as their examples are cut out.")

    def _draw_curves(self, status: TrainingStatus) -> None:
        now, first = status.selection, status.first_selection
        self._drawn = now
        if now is None:
            self.plot.present((), "", waiting=True)
            return
        name = f"{now.scanned:.0%} of photos scanned"
        self.plot.present(now.coverage, name, first.coverage if first else (), "First selection")

    def _show_model(self) -> None:
        models, model = self._models, None if self._models.mismatch else self._models.model
        record = self._catalogue.records.get(models.path)
        steps = DEEP_STEPS if models.map_names else POSELETS.steps
        self.steps.set_steps(each for each in steps if each != "Learning masks" or not model or model.shapes)
        about = describe(record, self._is_trained_here) if record else None
        self._describe_model(about, record.notes if record else ())
        self.plot.present(model.info.coverage if model else (), "Training photos")
        self._grid_title.setText(count(len(model.poselets), "poselet") if model else "Poselets")
        self._grid_key.setText("Click one to open it" if model else "")
        empty = "The parts that your model learns appear here." if models.detector else "Loading the model…"
        self.grid.fill(len(model.poselets) if model else 0, empty)

    def _tile(self, index: int) -> Tile:
        status, model = self._status, self._models.model
        if status and index < len(self._order) and self._order[index] in status.patches:
            image, selection = to_qimage(status.patches[self._order[index]]), status.selection
            if selection and index < len(selection.coverage):
                return Tile(image, f"#{index}", _covers(index, selection.coverage[index]))
            return Tile(image, "", "A candidate: the average of its examples", faded=selection is not None)
        if not status and model and index < len(model.poselets):
            return Tile(self._models.patch(index), f"#{index}", _covers(index, model.info.coverage[index]))
        return Tile(None)

    def _compare_with_previous(self) -> None:
        if previous := self._catalogue.previous:
            self._session.navigation.jump(Place("Evaluate", None, BaselineRef(previous, previous.stem)))

    def _open_poselet(self, index: int) -> None:
        if self._status is None:
            self._session.navigation.jump(Place("Poselets", None, PoseletRef(index)))


def _covers(index: int, share: float) -> str:
    return f"Poselet #{index}. Together with the earlier ones, it covers {share:.0%} of the objects."
