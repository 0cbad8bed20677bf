"""What every kind of model shows in Train: its training as it runs or, between trainings, the current model."""

from collections.abc import Sequence

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QProgressBar, QWidget

from poselet_studio.state.models.slot import ModelSlot
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import boxed, column, label, row, tooltip
from poselet_studio.widgets.dialogs import show_fraction
from poselet_studio.workspaces.train.steps import StepList
from poselet_studio.workspaces.train.trainer import Trainer, time_left
from poselets.training import MEASURING, TrainingStatus

_NOTES_SHOWN = 12


class TrainingHead(QWidget):
    """The title and progress of a training, or a few words on a model."""

    def __init__(self) -> None:
        super().__init__()
        self.title, self.detail = label(role="title"), label(role="muted", wrap=True)
        self.left = label(role="muted", tip="Estimated from the recent speed.")
        self.notes = label(wrap=True)
        self.bar = QProgressBar(maximum=1000, textVisible=False)
        self.setLayout(column(row(self.title, None, self.left), self.detail, self.notes, self.bar, spacing=3))

    def show_training(self, trainer: Trainer, status: TrainingStatus) -> None:
        running, steps = trainer.running, [*status.shares, MEASURING]
        where = f"Step {steps.index(status.step) + 1} of {len(steps)}: {status.step}" if status.step else ""
        self._show(
            f"Training {trainer.category}" if running else "Training has stopped",
            status.error or where or ("Starting…" if running else "It had not begun."),
            status.notes,
            training=True,
        )
        self.left.setText(" · ".join(filter(None, (f"{status.fraction:.0%}", time_left(status) * running))))
        show_fraction(self.bar, status.fraction)

    def show_model(self, title: str, detail: str, notes: Sequence[str]) -> None:
        self._show(title, detail, notes, training=False)

    def _show(self, title: str, detail: str, notes: Sequence[str], training: bool) -> None:
        self.title.setText(title)
        self.detail.setText(detail)
        for each in self.bar, self.left:
            each.setVisible(training)
        self.notes.setVisible(bool(notes))
        if notes:
            self.notes.setText(
                notes[0] + (f" (and {count(len(notes) - 1, 'more note')})" if notes[1:] else "")
            )
            self.notes.setToolTip(tooltip("\n".join(notes[:_NOTES_SHOWN])))


class TrainingPage(QWidget):
    """A head above a row of cards, the first of which lists the steps. A subclass adds the others."""

    def __init__(self, trainer: Trainer, models: ModelSlot) -> None:
        super().__init__()
        self._trainer, self._slot = trainer, models
        self.head, self.steps = TrainingHead(), StepList(models.kind.steps)
        models.changed.connect(lambda: trainer.dismiss(models.kind))
        trainer.advanced.connect(self._advance)
        for signal in trainer.changed, models.changed:
            signal.connect(self.present)

    def present(self) -> None:
        if status := self._status:
            self._show_training(status)
        else:
            self._show_model()

    def showEvent(self, event: QShowEvent) -> None:
        self._advance()

    @property
    def _status(self) -> TrainingStatus | None:
        return self._trainer.status_of(self._slot.kind)

    @property
    def _is_trained_here(self) -> bool:
        return self._slot.path in self._slot.trained

    def _lay_out(self, cards: dict[QLayout, int], *buttons: QWidget) -> None:
        """Each card comes with its share of the width. The buttons stand beside the head."""
        steps = column(label("Steps", "heading"), self.steps, margin=10)
        steps.setStretch(1, 1)
        head, body = row(self.head, *buttons), row(boxed(steps, "card"), spacing=10)
        head.setStretch(0, 1)
        for card, share in cards.items():
            body.addWidget(boxed(card, "card"), share)
        self.setLayout(layout := column(head, body, spacing=10))
        layout.setStretch(1, 1)

    def _advance(self) -> None:
        if self.isVisible() and (status := self._status):
            self._show_training(status)

    def _show_training(self, status: TrainingStatus) -> None:
        self.head.show_training(self._trainer, status)
        self.steps.set_steps(status.shares)
        self.steps.present(status.step, status.done)

    def _show_model(self) -> None:
        raise NotImplementedError

    def _describe_model(self, about: str | None, notes: Sequence[str]) -> None:
        """`about` is None while the model loads."""
        ours = self._is_trained_here
        if mismatch := self._slot.mismatch:
            advice = " To train one on your labels, use the panel on the right."
            self.head.show_model(f"No {self._slot.noun.lower()} of yours is in use", mismatch + advice, ())
            self.steps.present("", 1)
            return
        advice = "" if ours else " To train one on your own labels, use the panel on the right."
        title = f"Current {self._slot.noun.lower()}: {self._slot.name}"
        self.head.show_model(title, about + advice if about else "Loading…", notes)
        self.steps.present(MEASURING if ours else "", 1)
