"""The Update Model dialog: it learns from the corrections, and shows what changed before the model is kept."""

from collections import Counter
from functools import partial

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QWidget

from poselet_studio.state.jobs import Job
from poselet_studio.state.session import Session
from poselet_studio.state.words import count
from poselet_studio.widgets.box_tiles import FALSE_ALARM, HIT, MISS, boxes_tile
from poselet_studio.widgets.builders import button, grow, label, row, tabs
from poselet_studio.widgets.crops import CropGrid
from poselet_studio.widgets.dialogs import Dialog, show_progress
from poselet_studio.widgets.inputs import check_box
from poselet_studio.widgets.tiles import Tile
from poselets.models.poselet import ChangeType, ModelUpdate, update_model

_CHANGES = {
    ChangeType.FOUND: ("Now Found", HIT),
    ChangeType.ALARM_GONE: ("False Alarms Gone", FALSE_ALARM),
    ChangeType.LOST: ("Now Missed", MISS),
    ChangeType.NEW_ALARM: ("New False Alarms", FALSE_ALARM),
    ChangeType.NOT_FIXED: ("Not Fixed", MISS),
}


class UpdateDialog(Dialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent, "Update Model")
        self._session, self._job = session, Job()
        self.outcome: ModelUpdate | None = None
        self.title, self.summary = label(role="title", wrap=True), label(lines=3)
        self._bar, self._tick = QProgressBar(textVisible=False), QTimer(self, interval=100)
        self._tick.timeout.connect(lambda: show_progress(self._bar, self._job))
        self.tabs, self.grid = tabs(*(name for name, _ in _CHANGES.values())), CropGrid(session.jobs, 110)
        self.grid.viewport().setMouseTracking(False)  # the crops are no links
        self.tabs.currentChanged.connect(self._fill)
        tip = "Also learn from labelled photos that have no correction, unless the model was trained on them"
        self.new_labels = check_box("Learn from new labels too", tip, checked=True)
        self.new_labels.clicked.connect(self._start)
        self._keep = button(
            "Use the New Model", self.accept, primary=True, tip="The old one stays in the list"
        )
        footer = row(self.new_labels, None, button("Cancel", self.reject), self._keep)
        self.arrange(self.title, self.summary, self._bar, self.tabs, grow(self.grid), footer)
        self.resize(780, 560)
        self.finished.connect(self._finish)
        self._start()

    def _start(self) -> None:
        session, models = self._session, self._session.models
        project, model, category = session.project, models.tuned_model(), models.category
        new_labels = self.new_labels.isChecked()

        def work(job: Job) -> ModelUpdate:
            name = category.name if category else None
            return update_model(model, project.dataset(), name, new_labels=new_labels, progress=job.report)

        self._present(
            None, f"Updating {models.name}…", "It looks at each photo again, and learns from its errors."
        )
        failed = partial(self._present, None, "The model was not updated", busy=False)
        self._job = session.jobs.run(
            work, self._updated, key=UpdateDialog, failed=lambda error: failed(f"{error}.")
        )

    def _updated(self, update: ModelUpdate) -> None:
        photos = count(update.measured_on, "photo")
        if update.ap is None:
            title = "The model is updated"
            text = ["There is no AP, because no complete photo shows an object."]
        else:
            title = f"AP {100 * update.ap[0]:.1f} → {100 * update.ap[1]:.1f}"
            title += f" on {photos} that it {'did not learn' if update.unseen else 'learned'} from"
            (hits, alarms), (new_hits, new_alarms) = (
                each.counts(update.threshold) for each in (update.before, update.after)
            )
            objects = len(update.before.objects)
            text = [
                f"In those photos, hits went from {hits:,} to {new_hits:,} of {count(objects, 'object')}, "
                f"and false alarms from {alarms:,} to {new_alarms:,}."
            ]
            if not update.unseen:
                text.append("That flatters it: for a fair test, label other photos and mark them complete.")
        learned = count(update.learned_from, "photo")
        text.append(
            f"The tabs also show the {learned} that it learned from."
            if update.unseen
            else f"It learned from {learned}."
        )
        if update.corrections:
            text.append(f"Corrections that it now gets right: {update.followed:,} of {update.corrections:,}.")
        if update.followed < update.corrections:
            text.append("For the rest, train a model or draw a poselet.")
        if update.problems:
            text.append(
                f"Left out {count(len(update.problems), 'photo')}, starting with this one: {update.problems[0]}."
            )
        self._present(update, title, " ".join(text), busy=False)

    def _present(self, update: ModelUpdate | None, title: str, text: str, busy: bool = True) -> None:
        self.outcome = update
        self.title.setText(title)
        self.summary.setText(text)
        self._bar.setVisible(busy)
        self._tick.start() if busy else self._tick.stop()
        self._keep.setEnabled(update is not None)
        self.tabs.setVisible(update is not None)
        counts = Counter(each.kind for each in (update.changes if update else ()))
        for kind, (name, _) in _CHANGES.items():
            self.tabs.setTabText(kind, f"{name}  {counts[kind]:,}")
        self.tabs.setCurrentIndex(min(counts, default=0))
        self._fill()

    def _fill(self) -> None:
        update = self.outcome
        changes = [
            each for each in (update.changes if update else ()) if each.kind == self.tabs.currentIndex()
        ]

        def tile(index: int) -> Tile:
            change = changes[index]
            source = self._session.project.source(change.photo)
            marks = [
                (np.array(change.box), FALSE_ALARM if change.instance is None else _CHANGES[change.kind][1])
            ]
            if change.corrected:
                return boxes_tile(source, marks, "Your correction", "You made this correction")
            if change.learned:
                return boxes_tile(source, marks, "Learned from", "The update learned from this photo")
            return boxes_tile(source, marks, "Test photo", "The update did not learn from this photo")

        self.grid.present(len(changes), tile, message="None." if update else "")
        self.grid.rewind()

    def _finish(self, accepted: int) -> None:
        self._job.cancel()
        self.grid.say("")  # which stops loading its pictures
        if accepted and (update := self.outcome):
            self._session.models.keep(lambda: update.model, "updated")
