"""Adding the frames that are most worth labelling to the photo list."""

from PySide6.QtWidgets import QCheckBox, QRadioButton, QSpinBox, QWidget

from poselet_studio.state.jobs import Job
from poselet_studio.state.model_jobs import CurrentModel, with_model
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import label, literal, row
from poselet_studio.widgets.dialogs import Dialog
from poselets._utils import PoseletsError, UnreadablePhoto, frame_name, part_of
from poselets.assist import doubt_of, evenly_spaced, suggest_frames
from poselets.project import add_photos

_TITLE = "Choosing frames"


def suggest(session: Session, window: QWidget) -> None:
    SuggestDialog(window, session).open()


class SuggestDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Suggest Frames")
        self._session, self._name, models = session, session.player.name or "", session.models
        self.count = QSpinBox(minimum=1, maximum=5000, value=20)
        self.varied = QRadioButton("As different as possible from each other and from those listed")
        self.unsure = QRadioButton(literal(f"Where the model {models.name} is least sure"))
        self.even = QRadioButton("Evenly spaced")
        (self.unsure if models.path in models.trained else self.varied).setChecked(True)
        self.everywhere = QCheckBox(f"From each of the {len(session.project.videos):,} videos")
        self.arrange(
            label(session.player.title, "title"),
            row(label("Frames to add to the photo list"), self.count, None),
            self.varied,
            self.unsure,
            self.even,
            self.everywhere,
            self.footer("Suggest"),
        )
        self.everywhere.setVisible(len(session.project.videos) > 1)
        self.setMinimumWidth(420)

    def accept(self) -> None:
        session = self._session
        project = self._session.project
        wanted = self.count.value()
        even = self.even.isChecked()
        names = list(project.videos) if self.everywhere.isChecked() else [self._name]
        listed, problems = {name: set(project.videos.get(name, ())) for name in names}, list[str]()

        def choose(job: Job, model: CurrentModel | None = None) -> list[str]:
            if model and not model.category:
                raise PoseletsError(
                    f"{model.name} finds none of this project's categories. Train a model first."
                )
            doubt, chosen = doubt_of(model.analyser.detector) if model else None, []
            for part, (name, taken) in enumerate(listed.items()):
                path, progress = project.root / name, part_of(job.report, part, len(listed))
                try:
                    if even:
                        numbers = evenly_spaced(path, wanted, taken, progress)
                    else:
                        numbers = suggest_frames(path, wanted, taken, doubt, progress)
                    chosen += [frame_name(name, each) for each in numbers]
                except UnreadablePhoto as error:
                    problems.append(str(error))
            return chosen

        def add(chosen: list[str]) -> None:
            if session.project is project and session.document.write(lambda: add_photos(project, chosen)):
                if chosen and session.current.photo_id == shown:  # not while the user works on another
                    session.navigation.show_photo(project.find(chosen[0]))
                session.messages.notify(
                    f"Added {count(len(chosen), 'frame')} to the photo list. D goes to the next."
                )
                if problems:
                    session.messages.alert(f"Skipped {count(len(problems), 'video')}. {problems[0]}.")

        shown = session.current.photo_id
        if self.unsure.isChecked():
            with_model(session, _TITLE, choose, add, lambda: None)
        else:
            session.jobs.run(choose, add, title=_TITLE)
        super().accept()
