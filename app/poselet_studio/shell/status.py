"""The strips that tell what is going on: alerts above the workspace, and jobs in the status bar."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QProgressBar, QScrollArea, QSizePolicy, QWidget

from poselet_studio.state.jobs import Job, Jobs
from poselet_studio.state.messages import Alert
from poselet_studio.widgets.builders import button, grow, icon_button, label, row, tooltip
from poselet_studio.widgets.dialogs import show_progress

_MOST_LINES = 4


class _Message(QScrollArea):
    """Text that takes a few lines at most, and scrolls if it has more."""

    def __init__(self) -> None:
        super().__init__(widgetResizable=True)
        self._text = label(wrap=True)
        self._text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWidget(self._text)
        self.setStyleSheet("QScrollArea, QScrollArea > QWidget, QLabel { background: transparent; }")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def present(self, text: str) -> None:
        self._text.setText(text)
        self._fit()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit()
        super().resizeEvent(event)

    def _fit(self) -> None:
        most = _MOST_LINES * (self.fontMetrics().lineSpacing() + 1)
        self.setFixedHeight(min(max(self._text.heightForWidth(self.width()), 0), most))


class Banner(QFrame):
    """Shows one alert at a time."""

    def __init__(self) -> None:
        super().__init__()
        self.alert: Alert | None = None
        self._text = _Message()
        self._buttons = row()
        close = icon_button("close", "Dismiss", "muted")
        close.clicked.connect(self.dismiss)
        self.setLayout(row(grow(self._text), self._buttons, close, margin=(12, 5, 6, 5)))
        self.hide()

    def present(self, alert: Alert) -> None:
        self.alert = alert
        self._text.present(alert.text)
        while (item := self._buttons.takeAt(0)) and (old := item.widget()):
            old.hide()
            old.deleteLater()
        for text, slot in alert.actions:
            self._buttons.addWidget(made := button(text, partial(self._choose, slot)))
            made.show()
        self.setProperty("role", "error" if alert.error else "notice")
        self.style().polish(self)
        self.show()

    def dismiss(self) -> None:
        self.alert = None
        self.hide()

    def dismiss_transient(self) -> None:
        if self.alert and self.alert.transient:
            self.dismiss()

    def dismiss_outdated(self, *_: object) -> None:
        """After an edit, the buttons of a transient alert may no longer apply."""
        if self.alert and self.alert.actions:
            self.dismiss_transient()

    def _choose(self, slot: Callable[[], object]) -> None:
        self.dismiss()
        slot()


class JobsBar(QWidget):
    """The two latest jobs that have a title, once they have lasted long enough to be worth showing."""

    def __init__(self, jobs: Jobs) -> None:
        super().__init__()
        self._jobs = jobs
        self._slots = [_JobView(), _JobView()]
        self.setLayout(row(*self._slots, spacing=12))
        self.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Preferred)  # notices get the rest
        self._timer = QTimer(self, interval=150)
        self._timer.timeout.connect(self._show_jobs)
        jobs.changed.connect(self._wake)

    def _wake(self) -> None:
        if not self._timer.isActive():
            self._timer.start()

    def _show_jobs(self) -> None:
        shown = [job for job in self._jobs.active if job.title and not job.cancelled][-len(self._slots) :]
        for index, slot in enumerate(self._slots):
            slot.present(shown[index] if index < len(shown) else None)
        if not shown:
            self._timer.stop()


class _JobView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._job: Job | None = None
        self._text = label()
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(110)
        cancel = icon_button("close", "Cancel", "muted")
        cancel.clicked.connect(lambda: self._job.cancel() if self._job else None)
        cancel.setFixedSize(18, 18)
        cancel.setStyleSheet("padding: 0")
        self.setLayout(row(self._text, self._bar, cancel))
        self.hide()

    def present(self, job: Job | None) -> None:
        self._job = job
        self.setVisible(job is not None)
        if job:
            text = f"{job.title}: {job.detail}" if job.detail else job.title
            self._text.setText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, 300))
            self._text.setToolTip(tooltip(text))
            show_progress(self._bar, job)
