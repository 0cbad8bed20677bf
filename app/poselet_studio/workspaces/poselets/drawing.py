"""Draw your own poselet: drag a window, see its examples, train it and see where it fires."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QTabWidget, QWidget

from poselet_studio.state.importing import IMPORT_LOCK
from poselet_studio.state.jobs import Job
from poselet_studio.state.navigation import Place
from poselet_studio.state.pictures import to_qimage
from poselet_studio.state.scanning import Pass, PassRunner, Plan
from poselet_studio.state.selection import PoseletRef
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import boxed, button, column, label, row, split
from poselet_studio.widgets.crops import CropGrid
from poselet_studio.widgets.legend_bar import LegendBar
from poselet_studio.widgets.slider import Slider
from poselet_studio.widgets.tiles import Tile
from poselet_studio.workspaces.poselets.figures import FilterFigures
from poselet_studio.workspaces.poselets.part_maps import PartMapWeights
from poselet_studio.workspaces.poselets.tiles import (
    EXAMPLE_LEGEND,
    VERDICTS,
    activation_tile,
    example_tile,
    jump_from,
    open_example,
)
from poselet_studio.workspaces.poselets.window_canvas import WindowCanvas
from poselets.analysis import Example, ExampleFinder, PoseletActivations, ScanSchedule
from poselets.models.poselet import Candidates, Settings
from poselets.project import Project
from poselets.training import Observer

if TYPE_CHECKING:
    from poselets.analysis import DrawnSeed

_ADVICE = "Drag a window over part of a labelled object, such as its head and shoulders."
_NO_LABELS = "A poselet is drawn over keypoints. Label some objects in Annotate, or open a labelled data set."
_SURE = 1.0  # the SVM's margin; weaker activations are drawn on the photo only when their tile is clicked


class _Match(NamedTuple):
    drawing: "DrawnSeed"
    weight: float
    candidates: Candidates
    examples: list[Example]


class DrawingPage(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._finders: list[ExampleFinder] | None = None  # one for each category with keypoints
        self._drawn: tuple[int, np.ndarray] | None = None  # a photo's id, and the corners as dragged
        self.match: _Match | None = None
        self._train_asked = False
        self._adding: int | None = None  # the poselet's number in the model that is being saved
        self._floor = _SURE  # the least margin that is drawn on the photo
        self.canvas = WindowCanvas(session)
        self.canvas.drawn.connect(self._draw)
        self.setLayout(column(split(self.canvas, self._lay_out_panel(), 560)))
        self.runner = PassRunner(session, self, "Trying your poselet", self._plan)
        self.runner.changed.connect(self._show_result)
        session.document.edited.connect(self._forget)
        session.document.opened.connect(self._start_over)
        session.current.photo_changed.connect(self._show_photo)
        session.models.changed.connect(self._model_changed)
        self._drop(_ADVICE)

    def train(self) -> None:
        if self._train.isEnabled():  # not while `match` is of an earlier window
            self._train_asked, self._floor = True, _SURE
            self.tabs.setCurrentIndex(1)
            self.runner.start_afresh()

    def add_to_model(self) -> None:
        models, result = self._session.models, self.runner.result
        if self._add.isEnabled() and result and models.model:
            model = models.tuned_model()
            advice = "Your poselet is its last one. Update Model teaches it how far to trust it"
            self._adding = len(model.poselets)
            models.keep(lambda: result.added_to(model), "extended", advice)
        else:
            self._session.messages.notify("Train a poselet first, and let it search the photos")

    def step(self, by: int) -> None:
        """Go to the next or previous listed photo that has keypoints."""
        session = self._session
        posed = {photo_id for finder in self._finders or () for photo_id in finder.photo_ids.tolist()}
        order = session.navigation.order[::by]
        start = order.index(session.current.photo_id) + 1 if session.current.photo_id in order else 0
        if (
            found := next((each for each in order[start:] + order[:start] if each in posed), None)
        ) is not None:
            session.navigation.show_photo(found)

    def showEvent(self, event: QShowEvent) -> None:
        self.canvas.setFocus()
        if self._finders is None:
            self._forget()

    def _lay_out_panel(self) -> QWidget:
        jobs = self._session.jobs
        self.weight = Slider(
            "Match visibility",
            0,
            2,
            "How much it matters that an example shows the same keypoints as your window (λ in the paper). "
            "At 0 only their positions matter, so front and back views can mix",
        )
        self.weight.set_value(Settings().visibility_weight)
        self.weight.moved.connect(self._find)
        self._train = button(
            "Train",
            self.train,
            primary=True,
            tip="Train a poselet on these examples, and search the photos with it",
        )
        self._add = button(
            "Add to Model", self.add_to_model, tip="Make a new model that has this poselet too"
        )
        self.examples, self.activations = CropGrid(jobs, 96), CropGrid(jobs, 96)
        self.examples.clicked.connect(self._open_example)
        self.activations.clicked.connect(self._open_activation)
        self._figures, self.note = FilterFigures(), label(role="muted")
        self._learned = boxed(row(*self._figures.widgets, margin=8))
        self._learned.setFixedHeight(150)
        self.tabs = QTabWidget()
        legends = (
            row(LegendBar(EXAMPLE_LEGEND), None, margin=6),
            row(LegendBar(list(VERDICTS.values())), None, self.note, margin=6),
        )
        self.tabs.addTab(boxed(column(self.examples, legends[0], spacing=0)), "Examples")
        self.tabs.addTab(boxed(column(self._learned, self.activations, legends[1], spacing=0)), "Activations")
        self.part_maps = PartMapWeights(self._session)
        self.part_maps.summary.setText("Its weights on each part map, strongest first.")
        self.tabs.addTab(self.part_maps, "Part Maps")
        return boxed(
            column(row(self.weight, self._train, self._add, margin=8, spacing=10), self.tabs, spacing=0)
        )

    def _model_changed(self) -> None:
        """A poselet is trained on the model's features. Once it has been added, the gallery shows it."""
        added, model = self._adding, self._session.models.model
        if model:
            self._adding = None
        if model and added == len(model.poselets) - 1:
            self._start_over()
            if self.isVisible():
                self._session.navigation.jump(Place("Poselets", None, PoseletRef(added)))
        else:
            self.runner.start_afresh()

    def _start_over(self) -> None:
        self._drawn = self.canvas.drawn_window = None
        self._forget()

    def _forget(self) -> None:
        """The labels have changed."""
        project, jobs = self._session.project, self._session.jobs
        self._finders = None
        jobs.cancel(ExampleFinder)
        self._drop("Reading the labels…")
        if self.isVisible():
            jobs.run(lambda _: _finders(project), self._ready, key=ExampleFinder)

    def _ready(self, finders: list[ExampleFinder]) -> None:
        self._finders = finders
        self._drop(_ADVICE if finders else _NO_LABELS)
        self._show_photo()
        self._find()

    def _drop(self, message: str) -> None:
        self._session.jobs.cancel(DrawingPage)
        self._untrain()
        self.match = None
        self.examples.say(message)
        self.tabs.setTabText(0, "Examples")

    def _untrain(self) -> None:
        self._train_asked = False
        self._train.setEnabled(False)
        self.runner.start_afresh()
        self.tabs.setCurrentIndex(0)

    def _draw(self, corners: np.ndarray) -> None:
        assert self._session.current.photo_id is not None
        self._drawn = self.canvas.drawn_window = self._session.current.photo_id, corners
        self.canvas.update()
        self._find()

    def _find(self) -> None:
        finders, drawn, weight = self._finders, self._drawn, self.weight.value
        if not finders or drawn is None:
            return

        def work(_: Job) -> _Match:
            from poselets.analysis import DrawnSeed

            drawing = DrawnSeed.of(finders, *drawn)
            found = drawing.nearest(weight)
            return _Match(drawing, weight, found, drawing.finder.examples(found))

        self._untrain()
        self._session.jobs.run(
            work, self._found, key=DrawingPage, failed=lambda error: self._drop(f"{error}.")
        )

    def _found(self, match: _Match) -> None:
        assert self._drawn
        self.match, drawing, examples = match, match.drawing, match.examples
        self.canvas.drawn_window = self._drawn[0], drawing.window
        self.canvas.update()
        skeleton = drawing.finder.category.skeleton
        self.examples.present(
            len(examples),
            lambda index: example_tile(examples[index], drawing.points, drawing.shape, skeleton, True),
            drawing.shape[0] / drawing.shape[1],
            "No object shows this pose at a large enough size. Try a larger window.",
        )
        self.examples.rewind()
        self.activations.rewind()
        self.tabs.setTabText(0, count(len(examples), "Example"))
        self._train.setEnabled(bool(examples))

    def _plan(self) -> Plan | None:
        match, result = self.match, self.runner.result
        if match is None or not self._train_asked or self.runner.paused or (result and not result.waiting):
            return None
        if (model := self._session.models.model) is None:
            return None

        def plan(job: Job, schedule: ScanSchedule) -> Pass:
            from poselets.analysis import DrawnPoseletPass

            finder, observer = match.drawing.finder, _JobObserver(job)
            return DrawnPoseletPass(
                finder, match.candidates, match.weight, observer, schedule, model.extractor
            )

        return plan

    def _show_result(self) -> None:
        runner, match, result = self.runner, self.match, self.runner.result
        self._learned.setVisible(result is not None)
        self._add.setEnabled(result is not None and not runner.is_running)
        deep = result is not None and bool(self._session.models.map_names)
        self.tabs.setTabVisible(self.tabs.indexOf(self.part_maps), deep)
        self._show_photo()
        if result is None or match is None:
            waiting = (
                "Training…" if runner.is_running else "Draw a window and press Train to see what it finds."
            )
            self.activations.say(f"{runner.problem}." if runner.problem else waiting)
            self.note.clear()
            return
        drawing = match.drawing
        self._figures.present(
            to_qimage(result.patch), result.filter, drawing.points, drawing.finder.category.skeleton
        )
        if deep:
            self.part_maps.present(to_qimage(result.patch), result.filter)

        def tile(index: int) -> Tile:
            activation = result.activations[index]
            tip = (
                f"Score {activation.q:.2f}; from 1 it is confident. The poselet was not trained on this photo.\n"
                "Click to see it in its photo."
            )
            return activation_tile(
                self._session.project, activation, drawing.shape, f"{activation.q:.2f}", tip
            )

        empty = "No activations yet." if runner.is_running else "It finds nothing. Try a more common pose."
        self.activations.present(len(result.activations), tile, drawing.shape[0] / drawing.shape[1], empty)
        self.note.setText(
            f"Its scores in {count(result.photos, 'photo')}"
            + f" of {result.photos + result.waiting:,}" * bool(result.waiting)
        )

    def _show_photo(self) -> None:
        activations = self.runner.result.activations if self.runner.result else PoseletActivations.none()
        photo = self._session.current.photo
        posed = photo is not None and any(each.has_keypoints for each in photo.instances)
        self.canvas.caption = (
            "" if photo is None else photo.name + ": no keypoints to draw over" * (not posed)
        )
        self.canvas.show_activations(
            activations[
                (activations.photo == self._session.current.photo_id) & (activations.q >= self._floor)
            ]
        )

    def _open_example(self, index: int) -> None:
        assert self.match
        open_example(self._session, None, self.match.examples[index])

    def _open_activation(self, index: int) -> None:
        assert self.runner.result
        activations = self.runner.result.activations
        jump_from(self._session, None, Place(None, int(activations.photo[index])))
        self._floor = min(float(activations.q[index]), _SURE)
        self._show_photo()


class _JobObserver(Observer):
    def __init__(self, job: Job) -> None:
        self._job = job

    def progress(self, step: str, done: float) -> None:
        self._job.report(done, 1, "training")


def _finders(project: Project) -> list[ExampleFinder]:
    with IMPORT_LOCK:  # it brings in SciPy's optimisers, which take a while
        from poselets.analysis import example_finders

    return example_finders(project.dataset())
