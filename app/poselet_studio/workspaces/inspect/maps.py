"""The part maps that a deep model reads from the photo, and that its poselets scan."""

import numpy as np
from PySide6.QtGui import QPainter

from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import column, grow, label
from poselet_studio.workspaces.inspect.heat import heat_image, heat_legend
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import Commands, StageView, hint
from poselets.analysis import photo_maps
from poselets.labels import Box

_ABOUT = (
    "A pretrained network marks where each part may be, and the poselets use these maps. For upright objects, "
    "twelve of them divide an object's box into four rows and three columns."
)


class MapsView(StageView):
    shows_tuning, next_view = False, "Activations"

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.maps: np.ndarray | None = None  # (M, rows, columns) probabilities
        self.chosen = -1  # until the first maps arrive, when it is that of the clearest keypoint
        self._of: object = None  # the activations that they belong to
        self.canvas, self.bars = self.add_canvas(self._paint), Bars("Reading the maps…")
        self.bars.chosen.connect(self._choose)
        details = column(
            label("Part maps", "title"),
            label(_ABOUT, "muted", wrap=True),
            self.answer,
            label("Each map's highest value here", "heading"),
            grow(self.bars),
        )
        self.arrange([hint("Click a map in the list, or press the left and right arrow keys.")], details)

    @property
    def status(self) -> tuple[str, str] | None:
        models = self.state.models
        if models.model and not models.map_names:
            return "No part maps", "Only a model with deep features has them, such as person-deep."
        return super().status

    def present(self) -> None:
        pixels, model = self.session.current.pixels, self.state.models.model
        if self._of is not self.trace.activations.q and model and pixels is not None:
            self.maps, self._of = None, self.trace.activations.q
            self.bars.present(())
            self.session.jobs.run(lambda _: photo_maps(model, pixels), self._take, key=self)
        if self.maps is not None:
            name, peak = self.state.models.map_names[self.chosen], self.maps[self.chosen].max()
            self.canvas.caption = f"Part map: {name}"
            self.answer.setText(
                f"Bright spots are where it sees “{name}”, with a chance of up to {peak:.0%}."
            )
            self.canvas.legend = self.legend(*heat_legend({"Unlikely": 0.3, "Possible": 0.65, "Likely": 1}))

    def step(self, steps: int) -> None:
        if self.maps is not None:
            self._choose(min(max(self.chosen + steps, 0), len(self.maps) - 1))

    def _take(self, maps: np.ndarray) -> None:
        if self.state.trace and self._of is self.state.trace.activations.q:
            self.maps, names, peaks = maps, self.state.models.map_names, maps.max(axis=(1, 2)).tolist()
            rows = [Bar(index, names[index], peak, f"{peak:.2f}", None) for index, peak in enumerate(peaks)]
            self.bars.present(rows, (0, 1))
            clearest = int(np.argmax(peaks[: names.index("centre of box")]))
            self._choose(self.chosen if 0 <= self.chosen < len(maps) else clearest)

    def _choose(self, index: int) -> None:
        self.chosen = index
        self.bars.choose(index)
        self.refresh()

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        self.darken(painter, viewport)
        if self.maps is not None:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            photo = viewport.rect(Box(0, 0, *self.trace.photo_size))
            painter.setOpacity(0.75)
            painter.drawImage(photo, heat_image(self.maps[self.chosen]))
