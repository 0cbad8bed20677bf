"""The base of the dialogs, and waiting for long work while the window stays alive."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import TypeVar

from PySide6.QtCore import QEventLoop, Qt, QTimer
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QApplication, QDialog, QFileDialog, QLayout, QProgressBar, QPushButton, QWidget

from poselet_studio.state.jobs import Job
from poselet_studio.widgets.builders import Item, button, column, confirm, label, row
from poselets.formats import FILE_PATTERNS

Result = TypeVar("Result")
_DIALOG_DELAY_MS = 400  # quicker work shows no dialog


class Dialog(QDialog):
    """It is deleted when it closes. Enter presses its primary button, or closes it if it has none."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def arrange(self, *items: Item, spacing: int = 10) -> None:
        self.setLayout(column(*items, margin=16, spacing=spacing))

    def footer(self, verb: str, left: Item = None) -> QLayout:
        """Cancel, and the button that accepts."""
        return row(left, button("Cancel", self.reject), button(verb, self.accept, primary=True))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif not event.isAutoRepeat():  # a key that is held must not answer the next dialog too
            buttons = (each for each in self.findChildren(QPushButton) if each.isVisible())
            primary = next((each for each in buttons if each.property("role") == "primary"), None)
            primary.click() if primary else self.accept()


def choose_file(window: QWidget, title: str) -> Path | None:
    kinds = f"Projects and data sets ({' '.join(FILE_PATTERNS)});;All files (*)"
    chosen = QFileDialog.getOpenFileName(window, title, "", kinds)[0]
    return Path(chosen) if chosen else None


def choose_save_file(parent: QWidget, title: str, start: Path | str, kinds: Mapping[str, str]) -> Path | None:
    """`kinds` has the name of each suffix. A file name without one gets that of the chosen kind."""
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    chosen, kind = QFileDialog.getSaveFileName(parent, title, str(start), ";;".join(filters))
    if not chosen or Path(chosen).suffix.lower() in kinds:
        return Path(chosen) if chosen else None
    path = Path(chosen + filters.get(kind, next(iter(kinds))))  # which the file dialog has not asked about
    return path if not path.exists() or confirm(parent, f"Replace {path.name}?", "Replace") else None


def typed_path(text: str) -> Path:
    """With ~ as the home folder. `Path.expanduser` would raise for ~name, if there is no such user."""
    return Path(os.path.expanduser(text.strip()))  # noqa: PTH111


def show_progress(bar: QProgressBar, job: Job) -> None:
    show_fraction(bar, job.fraction)


def show_fraction(bar: QProgressBar, fraction: float | None) -> None:
    """None shows that it is busy."""
    bar.setUpdatesEnabled(False)  # or Qt paints the window at once, while other views may be out of date
    bar.setMaximum(0 if fraction is None else 1000)
    bar.setValue(round(1000 * (fraction or 0)))
    bar.setUpdatesEnabled(True)


class WaitDialog(Dialog):
    def __init__(self, parent: QWidget, job: Job) -> None:
        super().__init__(parent, "Please Wait")
        self.setWindowModality(Qt.WindowModality.ApplicationModal)
        self._job, self.bar = job, QProgressBar(textVisible=False)
        self.arrange(label(job.title, wrap=True), self.bar, row(None, button("Cancel", self.reject)))
        self.setMinimumWidth(380)

    def accept(self) -> None:
        """There is nothing to confirm."""

    def reject(self) -> None:
        """It stays up until the work has stopped."""
        self._job.cancel()


def wait_for(parent: QWidget, title: str, work: Callable[[Job], Result]) -> Result:
    """`work(job)` in another thread. Until it ends, the only input is Cancel, which raises `Cancelled`."""
    job, loop = Job(title), QEventLoop()
    dialog, tick, delay = WaitDialog(parent, job), QTimer(interval=10), QTimer(singleShot=True)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(work, job)
        tick.timeout.connect(lambda: loop.quit() if future.done() else show_progress(dialog.bar, job))
        delay.timeout.connect(loop.quit)
        if not wait([future], 0.02).done:
            tick.start()
            delay.start(_DIALOG_DELAY_MS)
            loop.exec(QEventLoop.ProcessEventsFlag.ExcludeUserInputEvents)
            delay.stop()
        if not future.done():
            active = QApplication.activeWindow()
            dialog.show()
            loop.exec()
            dialog.hide()
            if active:
                active.activateWindow()
        tick.stop()
    dialog.deleteLater()
    return future.result()
