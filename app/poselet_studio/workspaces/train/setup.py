"""The panel where a training is chosen, checked against the data and started."""

from typing import NamedTuple

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QAction, QPainter, QPaintEvent
from PySide6.QtWidgets import QComboBox, QFormLayout, QScrollArea, QToolButton, QWidget

from poselet_studio.state import theme
from poselet_studio.state.navigation import Place
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import boxed, button, button_for, column, label, row, tooltip
from poselet_studio.workspaces.train.advanced import AdvancedSettings
from poselet_studio.workspaces.train.planner import Planner
from poselet_studio.workspaces.train.trainer import Trainer
from poselets._utils import SAMPLE_DATA
from poselets.models import TrainingPlan

_KINDS = {"poselets": "Poselet model", "scenes": "Scene model"}
_PRESETS = {
    ("poselets", "quick"): "A few dozen part detectors (poselets): enough to see whether the labels work.",
    (
        "poselets",
        "full",
    ): "As many poselets as the data supports. Slower to train, and better on a large set.",
    (
        "scenes",
        "quick",
    ): "Small detectors for the object and its parts: enough to see whether the labels work.",
    (
        "scenes",
        "full",
    ): "Larger detectors, trained on more examples. Slower to train, with fewer false alarms.",
}
_ABOUT_KIND = (
    "A poselet model suits objects that bend and turn, such as people and animals. "
    "A scene model is much quicker, and suits rigid ones that face one way, such as faces."
)
_ROTATIONS = {None: "Automatic", True: "Any rotation", False: "As labelled"}
_ABOUT_ROTATION = (
    "Any rotation finds objects that face any way, such as animals seen from above, "
    "even if the labelled ones all face one way. Automatic chooses it when they do not."
)
_FEATURES = {"hog": "Edges and colour (HOG)", "deep": "Deep (pretrained)"}
_ABOUT_FEATURES = (
    "What the poselets look at. Deep features add part maps from a pretrained network to edges and colour. "
    "They are more accurate and slower, and need PyTorch."
)


class TrainCommands(NamedTuple):
    start: QAction
    resume: QAction
    stop: QAction
    discard: QAction


class _Line(NamedTuple):
    icon: str
    color: str  # a field of `theme.Colors`
    text: str
    photos: tuple[int, ...] = ()


class _Icon(QWidget):
    def __init__(self, name: str, color: str) -> None:
        super().__init__()
        self._name, self._color = name, color
        self.setFixedWidth(16)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            theme.draw_icon(painter, QRect(0, 1, 16, 16), self._name, getattr(theme.colors(), self._color))


class SetupPanel(QWidget):
    def __init__(self, session: Session, planner: Planner, trainer: Trainer, commands: TrainCommands) -> None:
        super().__init__()
        self._session, self._commands = session, commands
        self._planner, self._trainer = planner, trainer
        self._lines: list[_Line] = []
        self.category, self.preset = QComboBox(), QComboBox()
        self.category.setToolTip("What the model learns to find")
        self.category.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        for name in "quick", "full":
            self.preset.addItem(name.title(), name)
        self.rotation = QComboBox()
        self.rotation.addItems(list(_ROTATIONS.values()))
        self.rotation.setToolTip(tooltip(_ABOUT_ROTATION))
        self.features = QComboBox()
        for name, title in _FEATURES.items():
            self.features.addItem(title, name)
        self.features.setToolTip(tooltip(_ABOUT_FEATURES))
        self._about_preset = label(role="muted", wrap=True)
        self.advanced = AdvancedSettings(self._planner)
        self.advanced.hide()
        self._fold = QToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.kind = QComboBox()
        for name, title in _KINDS.items():
            self.kind.addItem(title, name)
        self.kind.setToolTip(tooltip(_ABOUT_KIND))
        self._form = form = QFormLayout()
        form.addRow(label("Kind", tip=_ABOUT_KIND), self.kind)
        form.addRow("Category", self.category)
        form.addRow(label("Facing", tip=_ABOUT_ROTATION), self.rotation)
        form.addRow(label("Features", tip=_ABOUT_FEATURES), self.features)
        form.addRow("Preset", self.preset)
        self._choices = boxed(column(form, self._about_preset, row(self._fold, None), self.advanced))
        self._findings = column(spacing=8)
        annotate = button("Go to Annotate", lambda: session.navigation.jump(Place("Annotate")))
        tip = "Open the sample of 120 labelled drawings, which trains in under a minute."
        self._next_steps = boxed(row(annotate, button("Try a Sample Set", self._open_figures, tip=tip)))
        self._about_resuming = label(role="muted", wrap=True)
        self._buttons = {each: button_for(each) for each in commands}
        self._lay_out()

        self._fold.clicked.connect(self._toggle_fold)
        self.category.activated.connect(
            lambda _: self._planner.choose(category_id=self.category.currentData())
        )
        self.kind.activated.connect(lambda _: self._planner.choose(kind=self.kind.currentData()))
        self.preset.activated.connect(lambda _: self._planner.choose(preset=self.preset.currentData()))
        self.features.activated.connect(lambda _: self._planner.choose(features=self.features.currentData()))
        self.rotation.activated.connect(lambda index: self._planner.choose(any_rotation=[*_ROTATIONS][index]))
        self._planner.changed.connect(self._present)
        self._trainer.changed.connect(self._present)
        self._present()

    def _lay_out(self) -> None:
        data = label("The data", "heading"), self._findings
        content = column(label("New model", "heading"), self._choices, *data, None, margin=12, spacing=10)
        scroller = QScrollArea(widgetResizable=True)
        scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroller.setWidget(boxed(content))
        bordered = column(scroller)
        bordered.setContentsMargins(0, 0, 0, 1)
        start, resume, stop, discard = self._buttons.values()
        footer = column(self._next_steps, self._about_resuming, resume, row(start, discard, stop), margin=12)
        self.setLayout(column(boxed(bordered, "bar"), footer, spacing=0))
        self.setMinimumWidth(315)

    def _toggle_fold(self) -> None:
        self.advanced.setVisible(self.advanced.isHidden())
        self._present()

    def _present(self) -> None:
        planner, running = self._planner, self._trainer.running
        plan, choices = planner.plan, planner.choices
        listed = [(each.name, each.id) for each in planner.categories]
        if listed != [
            (self.category.itemText(i), self.category.itemData(i)) for i in range(self.category.count())
        ]:
            self.category.clear()
            for name, category_id in listed:
                self.category.addItem(name, category_id)
        if plan:
            self.category.setCurrentIndex(self.category.findData(plan.category.id))
            self.rotation.setItemText(0, f"Automatic ({_ROTATIONS[plan.readiness.faces_any_way].lower()})")
        self.rotation.setCurrentIndex([*_ROTATIONS].index(choices.any_rotation))
        self.preset.setCurrentIndex(self.preset.findData(choices.preset))
        self.kind.setCurrentIndex(self.kind.findData(choices.kind))
        self._form.setRowVisible(self.rotation, "any_rotation" in planner.kind.options)
        self.features.setCurrentIndex(self.features.findData(choices.features))
        self._form.setRowVisible(self.features, "features" in planner.kind.options)
        self._about_preset.setText(_PRESETS[choices.kind, choices.preset])
        changed = len(choices.overrides.keys() & planner.kind.options) + bool(choices.negatives)
        self._fold.setText(f"Advanced settings ({changed} set)" if changed else "Advanced settings")
        self._fold.setIcon(theme.icon("unfold" if self.advanced.isHidden() else "fold", "muted"))
        self._choices.setEnabled(not running)
        self._show_lines(_lines(plan, planner.problem))
        self._next_steps.setVisible(not plan.readiness.ready if plan else bool(planner.problem))
        self._show_commands(plan, running)

    def _show_commands(self, plan: TrainingPlan | None, running: bool) -> None:
        unfinished = plan.unfinished if plan and not running else None
        start, resume, stop, discard = self._commands
        start.setEnabled(bool(plan and plan.readiness.ready and not running))
        resume.setEnabled(bool(unfinished))
        discard.setEnabled(bool(unfinished))
        stop.setEnabled(running)
        for command, its_button in self._buttons.items():
            its_button.setVisible(command.isEnabled() or (command is start and not running))
        self._buttons[start].setText("Start Over" if unfinished else start.iconText())
        for command, primary in (start, not unfinished), (resume, True):
            self._buttons[command].setProperty("role", "primary" if primary else "")
            self.style().polish(self._buttons[command])
        text = "You can go on labelling. This training uses the labels as they were when it began." * running
        if unfinished:
            begun = f"{unfinished.begun.astimezone():%d %b, %H:%M}"
            text = f"A training of {unfinished.category}, begun {begun}, is unfinished."
            if unfinished.outdated:
                text += (
                    " Labels have changed since. Resume uses them as they were; Start Over uses the new ones."
                )
        self._about_resuming.setText(text)
        self._about_resuming.setVisible(bool(text))

    def _show_lines(self, lines: list[_Line]) -> None:
        if lines == self._lines:
            return
        self._lines = lines
        while (item := self._findings.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        for line in lines:
            layout = row(_Icon(line.icon, line.color), label(line.text, wrap=True), spacing=8)
            layout.setStretch(1, 1)
            if line.photos:
                show = QToolButton()
                show.setIcon(theme.icon("target", "accent"))
                show.setAccessibleName("Show")
                show.setToolTip(tooltip("Open one of these photos in Annotate"))
                show.clicked.connect(lambda _=False, photos=line.photos: self._annotate(photos))
                layout.addWidget(show, 0, Qt.AlignmentFlag.AlignTop)
            self._findings.addWidget(new := boxed(layout))
            new.show()  # now, so that the panel does not flicker

    def _open_figures(self) -> None:
        self._session.navigation.open_wanted.emit(SAMPLE_DATA / "figures" / "train.json", "Train")

    def _annotate(self, photo_ids: tuple[int, ...]) -> None:
        """Go to the first of these photos, or to the next if one of them is current."""
        current = self._session.current.photo_id
        index = photo_ids.index(current) + 1 if current in photo_ids else 0
        self._session.navigation.jump(Place("Annotate", photo_ids[index % len(photo_ids)]))


def _lines(plan: TrainingPlan | None, problem: str) -> list[_Line]:
    if plan is None:
        return [
            _Line("blocked", "error", problem) if problem else _Line("info", "muted", "Checking the labels…")
        ]
    found, lines = plan.readiness, []
    if found.ready:
        text = (
            f"{count(found.objects, 'object')} with keypoints in {count(found.photos, 'photo')} to train on"
        )
        lines.append(
            _Line("done", "good", f"{text}, and {count(len(plan.split.held_out), 'photo')} held out.")
        )
    return lines + [
        _Line(*(("blocked", "error") if each.blocking else ("info", "warning")), each.text, each.photos)
        for each in found.advice
    ]
