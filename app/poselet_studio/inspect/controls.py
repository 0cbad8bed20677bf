"""The controls that change how the detector runs."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from poselet_studio.inspect.state import Inspection, Settings
from poselet_studio.models.chooser import ModelChooser
from poselet_studio.views.slider import Slider, reset_button
from poselet_studio.widgets import column, label, row, tooltip

_TAU_RANGE = 5  # τ goes this many times below and above the model's


class DetectorControls(QWidget):
    """The model, its kind of score and its number of poselets."""

    def __init__(self, state: Inspection) -> None:
        super().__init__()
        self._state = state
        self.scores = _combo(
            "Scores", "Cluster and score by Q, which weighs the activations that agree, or by q alone"
        )
        for name in "Qq":
            self.scores.addItem(f"{name} scores", name)
        self.poselets = _combo(
            "Poselets", "Use only the model's first poselets, in the order of their selection"
        )
        self.scores.activated.connect(
            lambda: state.tune(state.settings._replace(scores=self.scores.currentData()))
        )
        self.poselets.activated.connect(
            lambda: state.tune(state.settings._replace(poselets=self.poselets.currentData()))
        )
        self.setLayout(row(ModelChooser(state.session), self.poselets, self.scores, spacing=4))
        state.tuned.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        settings, model = self._state.settings, self._state.models.model
        self.scores.setCurrentIndex(self.scores.findData(settings.scores))
        self.poselets.clear()
        self.poselets.setEnabled(model is not None)
        for index, number in enumerate(model.counts[::-1] if model else ()):
            self.poselets.addItem(f"{number} poselets", number if index else None)
        self.poselets.setCurrentIndex(self.poselets.findData(settings.poselets) if settings.poselets else 0)


class Tuning(QWidget):
    """Sliders that re-run the stages after the scan."""

    def __init__(self, state: Inspection) -> None:
        super().__init__()
        self._state = state
        self.tau = Slider(
            "τ", 1, 2, "Activations whose keypoints differ by less than this are consistent. "
            "It decides both Q and the clusters: a higher τ gives fewer, larger ones.", log=True,
        )  # fmt: skip
        self.overlap = Slider(
            "Torso overlap", 0, 1, "Clusters whose torsos overlap more than this (IoU) merge"
        )
        self.threshold = Slider(
            "Threshold", 0, 1, "The least score of a detection. Evaluate's curve sets it too."
        )
        self.tau.moved.connect(lambda value: state.tune(state.settings._replace(tau=value)))
        self.overlap.moved.connect(lambda value: state.tune(state.settings._replace(torso_overlap=value)))
        self.threshold.moved.connect(state.models.set_threshold)
        self.reset = reset_button(state.reset, "Go back to the values fitted in training (R)")
        sliders = self.tau, self.overlap, self.threshold
        for each in sliders:
            each.name.setFixedWidth(self.overlap.name.sizeHint().width())
        heading = label(
            "Try other settings",
            "heading",
            tip="These change this workspace and its exports, not the model file",
        )
        self.setLayout(layout := column(row(heading, None, self.reset), *sliders, spacing=3))
        layout.setContentsMargins(10, 6, 10, 8)
        state.tuned.connect(self._follow)
        state.models.threshold_changed.connect(self._follow)
        self._follow()

    def _follow(self) -> None:
        state, model, layers = self._state, self._state.models.model, self._state.layers
        self.reset.setEnabled(state.is_tuned)
        if model and layers:
            fitted = Settings(state.settings.scores, state.settings.poselets).layers(model).tau
            self.tau.set_range(fitted / _TAU_RANGE, fitted * _TAU_RANGE)
            self.tau.set_value(layers.tau)
            self.overlap.set_value(layers.torso_overlap)
            self.threshold.set_value(state.threshold)


def _combo(name: str, tip: str) -> QComboBox:
    made = QComboBox(placeholderText=name)
    made.setAccessibleName(name)
    made.setToolTip(tooltip(tip))
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
    return made
