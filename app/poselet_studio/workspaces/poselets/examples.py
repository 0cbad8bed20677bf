"""One poselet's examples: those it was trained on, or its best matches in the project."""

from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QFileDialog, QMenu, QPushButton, QWidget

from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, boxed, column, grow, label, row
from poselet_studio.widgets.crops import CropGrid
from poselet_studio.widgets.inputs import check_box, combo_box
from poselet_studio.widgets.legend_bar import LegendBar
from poselet_studio.workspaces.poselets.tiles import EXAMPLE_LEGEND, example_tile, open_example
from poselets.analysis import Example, TrainingPhotos, read_photos


class ExamplesPane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._models = session, session.models
        self._poselet: int | None = None
        self._lists: tuple[list[Example], list[Example]] | None = None  # trained on, and best matches
        self.examples: list[Example] = []
        self.grid = CropGrid(session.jobs, 92)
        self.grid.clicked.connect(lambda index: open_example(session, self._poselet, self.examples[index]))
        self.note = label(role="muted", wrap=True)
        tip = "What it was trained on, or the objects in this project whose pose is most like it"
        self.source = combo_box("Examples", tip, ["Training examples", "Best matches here"])
        self.source.hide()
        self.source.activated.connect(self._fill)
        self._keypoints = check_box("Keypoints", "Draw each example's keypoints", checked=True)
        self._keypoints.toggled.connect(self._fill)
        self.menu = QMenu("Locate Training Photos", self)
        action(self.menu, "Data Set, with Its Keypoints…", self._choose_file)
        action(self.menu, "Folder…", self._choose_folder)
        self._locate = QPushButton("Locate Training Photos")
        self._locate.setMenu(self.menu)
        top = row(self.note, self.source, self._locate, margin=8)
        top.setStretch(0, 1)
        self._key = boxed(row(LegendBar(EXAMPLE_LEGEND), None, self._keypoints, margin=6))
        self.setLayout(column(top, grow(self.grid), self._key, spacing=0))
        session.examples.changed.connect(self._find)

    def show_poselet(self, poselet: int | None) -> None:
        self._poselet = poselet
        self._find()
        self.grid.rewind()

    def showEvent(self, event: QShowEvent) -> None:
        if self._lists is None:
            self._find()

    def locate(self, path: Path) -> None:
        """Look for the training photos in a data set or folder too, from now on."""
        if not (model := self._models.model):
            return

        def done(found: bool) -> None:
            if found:
                self._session.examples.add_place(path)
            else:
                sources = ", ".join(model.info.sources)
                self._session.messages.alert(
                    f"None of the model's training photos is in {path}. They came from: {sources}."
                )

        self._session.jobs.run(
            lambda _: TrainingPhotos(model, [read_photos(path)]).any(),
            done,
            title="Looking for the training photos",
        )

    def _find(self) -> None:
        model, poselet = self._models.model, self._poselet
        self._lists, self.examples = None, []
        self._session.jobs.cancel(ExamplesPane)
        self.grid.say("Looking for examples…")
        self.note.setText(" ")
        if model is None or poselet is None or poselet >= len(model.poselets) or not self.isVisible():
            return
        gather = self._session.examples.gatherer()

        def work(job: Job) -> tuple[list[Example], list[Example]]:
            trained, matches = gather().training.examples(poselet), gather().labelled(poselet)
            return trained, matches if trained or matches else gather().in_photos(poselet, job.check)

        self._session.jobs.run(work, self._found, key=ExamplesPane, title="Finding examples")

    def _found(self, lists: tuple[list[Example], list[Example]]) -> None:
        trained, matches = self._lists = lists
        if not (trained and matches and self.source.isVisibleTo(self)):
            self.source.setCurrentIndex(0 if trained else 1)
        self.source.setVisible(bool(trained and matches))
        self._fill()

    def _fill(self) -> None:
        model, poselet = self._models.model, self._poselet
        if model is None or poselet is None or self._lists is None:
            return
        trained, total = self._lists[0], int((model.poselets.examples.photo[poselet] >= 0).sum())
        self.examples = examples = self._lists[self.source.currentIndex()]
        unlabelled = any(each.instance is None for each in examples)
        if unlabelled:
            note = "Its best matches in the open photos. Weak ones are likely wrong."
        elif examples is not trained:
            note = f"The {len(examples)} closest poses in your labels. An identical one would differ by 0."
        elif len(trained) < total:
            note = f"{len(trained)} of its {total} training examples. The others' photos are not here."
        else:
            note = f"Its {count(total, 'training example')}, closest pose first."
        if not trained:
            note += " To see what it learnt from, locate the training photos."
        if any(each.points is None for each in examples) and not unlabelled:
            note += " Locate their data set to see their keypoints."
        self.note.setText(note if examples else "The training photos are not here.")
        self._key.setVisible(any(each.points is not None for each in examples))
        self._locate.setVisible(len(trained) < total or any(each.points is None for each in trained))
        seed = model.poselets.seeds[poselet]
        skeleton = model.info.skeleton
        keypoints = self._keypoints.isChecked()
        shape = tuple(seed.shape.tolist())
        self.grid.present(
            len(examples),
            lambda index: example_tile(examples[index], seed.points, shape, skeleton, keypoints),
            shape[0] / shape[1],
            "Open some photos to see its best matches in them, or locate the training photos.",
        )

    def _choose_file(self) -> None:
        if name := QFileDialog.getOpenFileName(self, "The Data Set That Trained the Model")[0]:
            self.locate(Path(name))

    def _choose_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "The Folder of the Training Photos"):
            self.locate(Path(name))
