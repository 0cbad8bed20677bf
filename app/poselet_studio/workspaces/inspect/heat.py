"""Heat maps: their colours, and that of one poselet's best q at every place in the photo."""

import cv2
import numpy as np
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QImage

from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state.pictures import to_qimage
from poselet_studio.workspaces.inspect.scatter import LOWEST
from poselet_studio.workspaces.inspect.state import InspectState
from poselets.models.poselet import heat_map

_COLORS = cv2.applyColorMap(np.arange(256, dtype=np.uint8), cv2.COLORMAP_INFERNO).reshape(256, 3)[:, ::-1]


class HeatMap(QObject):
    arrived = Signal()

    def __init__(self, state: InspectState, parent: QObject) -> None:
        super().__init__(parent)
        self._state = state
        self.image: QImage | None = None  # to be stretched over the photo
        self._of: tuple[object, int | None] = None, None  # the activations and the poselet

    @property
    def legend(self) -> list[LegendEntry]:
        return (
            [] if self.image is None else heat_legend({f"q {q:g}": float(_level(q)) for q in (0.01, 0.1, 1)})
        )

    def ask(self, poselet: int | None) -> None:
        """Make that poselet's map, unless it is made already. None takes the map away."""
        state, jobs = self._state, self._state.session.jobs
        activations = state.trace.activations.q if state.trace else None
        if activations is self._of[0] and poselet == self._of[1]:
            return
        self.image, self._of = None, (activations, poselet)
        jobs.cancel(self)
        pixels, detector = state.session.current.pixels, state.models.detector
        if poselet is not None and detector and pixels is not None:
            jobs.run(lambda _: heat_image(_level(heat_map(detector, pixels, poselet))), self._take, key=self)

    def _take(self, image: QImage) -> None:
        self.image = image
        self.arrived.emit()


def heat_image(heat: np.ndarray) -> QImage:
    """(rows, columns) from 0, which is clear, to 1."""
    level = (255 * heat.clip(0, 1)).astype(np.uint8)
    return to_qimage(np.dstack([_COLORS[level], np.minimum(2.5 * level, 215).astype(np.uint8)]))


def heat_legend(heats: dict[str, float]) -> list[LegendEntry]:
    return [LegendEntry(text, QColor(*_COLORS[int(255 * heat)].tolist())) for text, heat in heats.items()]


def _level(q: np.ndarray | float) -> np.ndarray:
    """0 to 1, by the logarithm."""
    return 1 - np.log(np.maximum(q, LOWEST)) / np.log(LOWEST)
