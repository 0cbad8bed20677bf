"""The `poselet-studio` command."""

import argparse
import gc
import logging
import os
import signal
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from poselet_studio.startup.display import make_application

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
        help="a video, a folder of photos or videos, a project or a data set; by default the sample",
    )
    parser.add_argument(
        "--model", type=Path, help="the detector to start with: a file, person or person-deep"
    )
    arguments = parser.parse_args()

    from poselets._utils import model_path

    model = arguments.model and model_path(arguments.model)
    for path in (arguments.path, model):
        if path and not path.exists() and sys.stderr:  # with no console, as on Windows, the window says it
            sys.exit(f"poselet-studio: {path} does not exist")
    try:
        window = start(arguments.path, model)
    except OSError as error:
        sys.exit(f"poselet-studio: {error}. POSELET_STUDIO_HOME names another folder for its settings.")

    from PySide6.QtWidgets import QApplication

    status = QApplication.exec()
    window.session.project.close()
    logging.shutdown()
    os._exit(status)  # every edit is on disk, so do not wait for cancelled work to notice


def start(path: Path | None, model: Path | None = None) -> "MainWindow":
    """Make the application and show its window. Qt is imported here, so that --help is instant."""
    gc.disable()  # collecting a widget in a worker thread crashes Qt, so a UI timer collects instead
    sys.setswitchinterval(0.0005)  # the UI thread gets its turn promptly while workers run Python
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # `one_blas_thread` for the whole process
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    app = make_application()

    from PySide6.QtCore import QTimer
    from PySide6.QtGui import QIcon

    from poselet_studio.shell.error_reporting import ErrorReporter
    from poselet_studio.shell.window import NAME, MainWindow
    from poselet_studio.startup.offer import offer_deep_model
    from poselet_studio.startup.precompile import start_precompiling
    from poselet_studio.startup.stalls import TorchPreloader, collect_garbage
    from poselets._utils import RESOURCES

    sys.meta_path.insert(0, TorchPreloader())
    app.setApplicationName(NAME)
    window = MainWindow(model)
    ErrorReporter(window, window.session)
    if model is None:
        window.opener.opened.connect(lambda _: QTimer.singleShot(0, window, lambda: offer_deep_model(window)))
    window.open(path) if path else window.open_sample()
    window.setWindowIcon(QIcon(str(RESOURCES / "icons" / "app.svg")))
    window.show()
    start_precompiling()
    collector = QTimer(app, interval=1000)
    collector.timeout.connect(collect_garbage)
    collector.start()
    return window
