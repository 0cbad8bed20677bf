"""The `poselet-studio` command."""

import argparse
import gc
import logging
import os
import signal
import sys
from pathlib import Path
from types import TracebackType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from poselet_studio.shell.window import MainWindow


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="poselet-studio", description="Annotate keypoints, train a poselet detector, and see inside it."
    )
    parser.add_argument(
        "path",
        nargs="?",
        type=Path,
        help="a folder of photos, a project or a data set; by default the sample",
    )
    parser.add_argument("--model", type=Path, help="the detector to start with")
    arguments = parser.parse_args()
    for path in (arguments.path, arguments.model):
        if path and not path.exists():
            sys.exit(f"poselet-studio: {path} does not exist")
    if sys.platform == "linux" and not any(
        map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))
    ):
        sys.exit("poselet-studio: there is no display to open a window on; `poselets` works without one")

    window = start(arguments.path, arguments.model)
    from PySide6.QtWidgets import QApplication

    status = QApplication.exec()
    window.session.project.close()
    logging.shutdown()
    os._exit(status)  # every edit is on disk, so do not wait for cancelled work to notice


def start(path: Path | None, model: Path | None = None) -> "MainWindow":
    """Make the application and show its window. Qt is imported here, so that --help is instant."""
    gc.disable()  # a collection in a worker thread could destroy widgets, so a UI timer does it instead
    sys.setswitchinterval(0.001)  # the UI thread gets its turn promptly while workers run Python
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from poselet_studio.shell.window import NAME, MainWindow
    from poselets.shipped import RESOURCES

    app = QApplication(sys.argv[:1])
    app.setApplicationName(NAME)
    window = MainWindow(model)
    window.open(path) if path else window.open_sample()
    window.setWindowIcon(QIcon(str(RESOURCES / "icons" / "app.svg")))
    window.show()
    sys.excepthook = lambda *error: _report(window, *error)
    gc.freeze()
    collector = QTimer(app, interval=1000)
    collector.timeout.connect(_collect)
    collector.start()
    return window


def _collect() -> None:
    """Collect the oldest generation that is due, as Python itself would."""
    counts = zip(gc.get_count(), gc.get_threshold(), strict=True)
    if due := [generation for generation, (count, limit) in enumerate(counts) if count > limit]:
        gc.collect(due[-1])


def _report(
    window: "MainWindow", kind: type[BaseException], error: BaseException, trace: TracebackType | None
) -> None:
    from poselet_studio.preferences import data_folder
    from poselets.errors import PoseletsError

    if isinstance(error, PoseletsError):
        window.session.alert(str(error))
        return
    log = data_folder() / "errors.log"
    if not logging.root.handlers:
        handlers: list[logging.Handler] = [
            logging.FileHandler(log, encoding="utf-8"),
            logging.StreamHandler(),
        ]
        logging.basicConfig(handlers=handlers, format="%(asctime)s %(message)s")
    logging.error("Unexpected error", exc_info=(kind, error, trace))
    window.session.alert(f"Something went wrong ({kind.__name__}: {error}). The details are in {log}.")
