"""The tasks of speed.py, in the window. Each prepares, yields, and then does what is timed."""

from functools import partialmethod
from unittest.mock import patch

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QMenu

from poselet_studio.state import preferences
from poselets._utils import SAMPLE_DATA, model_path
from rigs.window import LEFT, Watch, launched, press, rest, settle, until

SAMPLE = SAMPLE_DATA / "photos"


def dialog():
    until(QApplication.activeModalWidget)
    return QApplication.activeModalWidget()


def choosing(method, path):
    """Answers the system's file dialog."""
    return patch.object(QFileDialog, method, return_value=(str(path), ""))


class Runner:
    def __init__(self):
        self._launched = launched(SAMPLE)
        self.window = self._launched.__enter__()
        self.session = self.window.session
        preferences.put("author", "benchmark")

    def __call__(self, trial):
        self.task, self.size, self.folder, self.labels, self.out = trial
        self.images = self.folder / "images"
        if self.task.name != "load":
            self.use(self.task.model if self.task.model.startswith("person") else "person")
        next(steps := getattr(self, f"time_{self.task.name.replace('-', '_')}")())
        with Watch() as watch:
            list(steps)
            settle(self.window)
        self.open(SAMPLE)
        settle(self.window)
        return watch.seconds, watch.stall

    def use(self, model):
        if self.session.models.path != model_path(model).resolve():
            self.session.models.use(model_path(model))
        settle(self.window)

    def open(self, path, workspace="Annotate"):
        before, session = self.session.project, self.session
        self.window.open(path, workspace)
        until(lambda: session.project is not before and self.window.workspace and session.current.picture)

    def prepare(self, path=None, workspace="Annotate"):
        """Open it, and wait for the model and for its folder to be listed."""
        self.open(path or self.labels, workspace)
        settle(self.window)
        rest(0.35)
        settle(self.window)
        return self.window.workspace

    def choose(self, text):
        """A menu's item."""
        menus = [*self.window.workspace.menus, *self.window.findChildren(QMenu)]
        next(each for menu in menus for each in menu.actions() if each.text() == text).trigger()

    def time_open(self):
        yield
        self.open(self.labels)

    time_open_sleap = time_open_video = time_open

    def time_tabs(self):
        self.prepare()
        yield
        for number in range(2, 7):
            press(self.window, f"Ctrl+{number}")
            settle(self.window)

    def time_browse(self):
        self.prepare()
        yield
        for _ in range(50):
            press(self.window, "D")
            until(lambda: self.session.current.picture)
        assert self.session.navigation.position == 50

    def time_import(self):
        self.prepare(self.images)
        yield
        self.window.opener.import_wanted.emit(self.labels)
        dialog().go.click()
        assert self.session.current.photo.instances

    def export(self, to, name):
        self.prepare()
        yield
        press(self.window, "Ctrl+Shift+E")
        (export := dialog()).format.setCurrentIndex(export.format.findData(to))
        until(lambda: export.plan)
        export.target.setText(str(self.out / name))
        QTest.keyClick(export.target, "\r")
        assert (self.out / name).exists()

    time_yolo, time_sleap = (
        partialmethod(export, "yolo", "yolo"),
        partialmethod(export, "sleap", "labels.slp"),
    )

    def time_share(self):
        self.prepare()
        yield
        self.choose("Share Photos…")
        (share := dialog()).place.setText(str(self.out))
        share.people.setText("one")
        share.accept()
        assert any(self.out.iterdir())

    def time_merge(self):
        self.prepare()
        yield
        with choosing("getOpenFileName", self.folder / "copy.poselets"):
            press(self.window, "Ctrl+Shift+M")
        dialog().accept()
        assert self.session.document.history.done

    def time_check(self):
        queue = self.prepare().review.queue
        yield
        press(self.window, "Space")
        assert queue.checking
        until(lambda: not queue.checking)
        queue.close()  # before it searches the photos

    def time_suggest(self):
        self.prepare()
        yield
        press(self.window, "Ctrl+Shift+U")
        dialog().accept()
        settle(self.window)
        assert self.session.project.names

    def time_suspects(self):
        self.prepare()
        yield
        self.session.tracks.refresh()
        settle(self.window)
        assert self.session.tracks.suspects

    def export_tracks(self, suffix):
        self.prepare()
        yield
        self.choose("Export Tracks…")
        dialog().formats[suffix].click()
        with choosing("getSaveFileName", file := self.out / f"tracks{suffix}"):
            dialog().accept()
        settle(self.window)
        assert file.exists()

    time_tracks_to_csv = partialmethod(export_tracks, ".csv")
    time_tracks_to_h5 = partialmethod(export_tracks, ".h5")
    time_tracks_to_mp4 = partialmethod(export_tracks, ".mp4")

    def import_tracks(self, name):
        next(self.folder.glob("*.tracks/*.tracks")).unlink()
        self.prepare()
        yield
        with choosing("getOpenFileName", self.folder / name):
            self.choose("Import Predictions…")
            until(lambda: self.session.tracks.file)

    time_tracks_from_csv = partialmethod(import_tracks, "tracks.csv")
    time_tracks_from_h5 = partialmethod(import_tracks, "tracks.h5")

    def time_load(self):
        self.prepare(self.images)
        yield
        self.session.models.use(model_path(self.task.model))
        press(self.window, "Ctrl+4")
        until(lambda: self.window.workspace and self.session.navigation.workspace == "Inspect")

    def time_complete(self):
        space = self.prepare()
        self.session.document.set_setting("benchmark", True)  # makes the file, as any earlier edit would have
        yield
        press(self.window, "N")
        for point in (320, 120), (330, 110):
            QTest.mouseClick(space.canvas, LEFT, pos=space.canvas.viewport.point(*point).toPoint())
        until(lambda: space.editor.suggestions.on(self.session.current.instance) is not None)

    def time_detect(self, item="Export All Detections…"):
        self.prepare(self.images, "Inspect")
        yield
        with choosing("getSaveFileName", self.out / "results.json"):
            self.choose(item)
        settle(self.window)
        assert (self.out / "results.json").exists()

    time_segment = partialmethod(time_detect, "Export All with Masks…")

    def time_propose(self, workspace="Annotate"):
        self.prepare(self.images, workspace)
        yield
        press(self.window, "Shift+W")
        assert self.session.jobs.active

    time_scenes = partialmethod(time_propose, "Scenes")

    def time_evaluate(self):
        self.prepare()
        yield
        press(self.window, "Ctrl+5")
        settle(self.window)
        assert self.window.workspace.state.runs

    def time_update(self):
        self.prepare(workspace="Inspect")
        yield
        press(self.window, "Shift+U")
        update = dialog()
        settle(self.window)
        assert update.outcome
        update.reject()

    def time_track(self):
        self.prepare()
        yield
        press(self.window, "F9")
        dialog().accept()
        until(lambda: self.session.tracks.length == self.size)

    def time_sam(self):
        space, current = self.prepare(), self.session.current
        yield
        space.controls.masker.use_sam(True)
        until(lambda: space.controls.masker.uses_sam)
        for _ in range(self.size):
            space.editor.select(current.photo.instances[0])
            press(self.window, "G")
            until(lambda: current.instance.mask)
            press(self.window, "D")
            until(lambda: current.picture)
        space.controls.masker.use_sam(False)

    def time_learn(self):
        learner = self.prepare().editor.suggestions.completers.learner
        assert not learner.estimator
        yield
        press(self.window, "W")
        until(lambda: learner.estimator)

    time_learn_deep = time_learn

    def time_train(self):
        space, models = self.prepare(workspace="Train"), self.session.models
        features, overrides = models.model.extractor.name, {"poselets": 8, "candidates": 16}
        space.planner.choose(preset="quick", features=features, overrides=overrides)
        space.planner.set_share(0)
        until(lambda: not space.planner.waiting)
        settle(self.window)
        yield
        press(self.window, "Ctrl+Return")
        until(lambda: not space.trainer.running and models.model)
        assert models.path in models.trained

    time_train_deep = time_train
