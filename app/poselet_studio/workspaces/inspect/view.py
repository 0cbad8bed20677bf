"""What all of Inspect's views have in common."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QColor, QMouseEvent, QPainter, QRegion
from PySide6.QtWidgets import QComboBox, QLabel, QLayout, QSizePolicy, QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.canvas.widget import Overlay, PhotoCanvas
from poselet_studio.state.selection import Corners
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import format_score
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar
from poselet_studio.widgets.builders import boxed, column, grow, label, row, stack, toolbar
from poselet_studio.widgets.inputs import check_box_for, combo_box
from poselet_studio.widgets.timeline import Timeline
from poselet_studio.workspaces.inspect import preview
from poselet_studio.workspaces.inspect.state import InspectState
from poselets.labels import Box, Detections, Instance, boxes

if TYPE_CHECKING:
    from poselets.models.poselet import Trace

Commands = dict[str, QAction]
OWNERS = (*palette.OBJECTS, palette.GREY)  # the colour of what belongs to each detection, or to none
_REACH = 12  # screen pixels within which a click finds an activation
_SURROUNDINGS, _SMALLEST_SUBJECT = 1.3, 140  # a close-up's size over its box's, and in photo pixels


class StageCanvas(PhotoCanvas):
    shift = False  # whether it was held at the last click
    _subject: Box | None = None

    @property
    def viewport(self) -> Viewport:
        """What is fitted to the height keeps clear of the legend."""
        full, clear = (
            self.view.viewport(self.photo_size or (1, 1), self.width(), height, self._subject)
            for height in (self.height(), self.height() - self.fontMetrics().height() - 8)
        )
        return clear._replace(height=full.height) if clear.scale < full.scale else full

    def close_in_on(self, corners: np.ndarray | None) -> None:
        """Show a box and its surroundings in place of the whole photo, for as long as the user has not zoomed."""
        subject = None
        if corners is not None:
            size = np.maximum(boxes.sizes(corners) * _SURROUNDINGS, _SMALLEST_SUBJECT)
            subject = Box.from_corners(*boxes.around(boxes.centers(corners), size))
        if subject != self._subject:
            self._subject = subject
            self.redraw()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.shift = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
        super().mousePressEvent(event)


class StageView(QWidget):
    """One stage of the detector: canvases with tools above and a strip below, and `details` on the right.

    Subclasses only ever see a trace that has activations. While there is none, the view says why.
    """

    view_requested = Signal(str)  # the user follows a link to the view of that title
    workspace_requested = Signal(str, object)  # or to that workspace, with a selection
    shows_tuning = True
    next_view = ""  # the title of the view that Enter leads to

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__()
        self.state, self.session, self.commands = state, state.session, commands
        self.canvases: list[StageCanvas] = []
        self.details, self.strip = stack(), stack(QWidget())
        self._title, self._advice = label(role="title", wrap=True), label(role="muted", wrap=True)
        self.title, self.answer = label(role="title"), label(wrap=True)  # each view says what happened
        self._chooser: QComboBox | None = None
        self._everything = ""
        self._timeline: Timeline | None = None
        self.ready = False  # whether there is a trace to draw

    @property
    def trace(self) -> "Trace":
        assert self.state.trace
        return self.state.trace

    @property
    def status(self) -> tuple[str, str] | None:
        """A title and advice, while there is nothing to show."""
        return self.state.status

    @property
    def hypothesis(self) -> int:
        """The selected one, or else the best."""
        chosen = self.state.hypothesis
        return int(self.trace.detections.hypothesis[0]) if chosen is None else chosen

    @property
    def found(self) -> Detections:
        """The detections that reach the threshold."""
        return self.trace.detections.above(self.state.threshold)

    @property
    def shows_all(self) -> bool:
        """Whether every activation, cluster or torso is drawn, and not only the few that matter."""
        return self.commands["all"].isChecked()

    @property
    def subject(self) -> np.ndarray | None:
        """The (4,) box that a close-up shows."""
        chosen = self.state.hypothesis if self._everything else self.hypothesis
        if self._chooser is None or chosen is None:
            return None
        both = self.trace.hypotheses.box[chosen], self.trace.bounds.boxes[chosen]
        return boxes.extent(np.reshape([*both, *filter(None, [self.label_box(chosen)])], (-1, 2)))

    def color(self, hypothesis: int) -> QColor:
        return palette.object_color(self.rank(hypothesis))

    def owners(self, hypotheses: np.ndarray) -> np.ndarray:
        """The indices in OWNERS for (n,) hypotheses. Grey is for -1, and for weak ones that are not selected."""
        order, grey = self.trace.detections.hypothesis, len(OWNERS) - 1
        kinds, ranks = np.full(len(order) + 1, grey), np.arange(len(order))
        lit = (self.trace.detections.score >= self.state.threshold) | (order == self.state.hypothesis)
        kinds[order[lit]] = ranks[lit] % grey
        return kinds[hypotheses]

    def rank(self, hypothesis: int) -> int:
        """Its row in the detections."""
        return int(np.flatnonzero(self.trace.detections.hypothesis == hypothesis)[0])

    def name(self, hypothesis: int) -> str:
        return f"Detection {self.rank(hypothesis) + 1}"

    def scored_name(self, hypothesis: int) -> str:
        score = format_score(self.trace.hypotheses.score[hypothesis], self.state.threshold)
        return f"{self.name(hypothesis)}: score {score}"

    def present(self) -> None:
        """Show a new trace, or new options."""

    def show_selection(self) -> None:
        """Show the selection. Also called after `present`."""

    def step(self, steps: int) -> None:
        """The arrow keys."""
        self._timeline.step(steps) if self._timeline else self.step_detection(steps)

    def play(self) -> None:
        """The space bar."""
        if self._timeline:
            self._timeline.play()

    def open_next(self) -> None:
        """The Enter key: go where the selection leads."""
        if self.next_view:
            self.view_requested.emit(self.next_view)

    def propose(self) -> None:
        """The key that takes a mask into Annotate. Other views show the mask first."""
        self.view_requested.emit("Mask")

    def reset(self) -> None:
        """Put the sliders back."""
        self.state.reset()

    def picture_widget(self) -> QWidget | None:
        """What is saved as a picture, if not the view with its details."""
        return None

    def refresh(self) -> None:
        status = self.status
        self.ready = status is None
        for pages in (self.details, self.strip):
            pages.setCurrentIndex(int(self.ready))
        if self._chooser:
            self._fill_chooser(self._chooser)
        if status:
            self._title.setText(status[0])
            self._advice.setText(status[1])
            for canvas in self.canvases:
                canvas.legend, canvas.caption = (), status[0]
                canvas.close_in_on(None)
        else:
            for canvas in self.canvases:
                canvas.caption = ""
            self.present()
            self.refresh_selection()
        for canvas in self.canvases:
            canvas.refresh()

    def refresh_selection(self) -> None:
        if self.ready:
            if self._chooser:
                chosen = self.state.hypothesis
                self._chooser.setCurrentIndex(
                    max(self._chooser.findData(-1 if chosen is None else chosen), 0)
                )
            self.show_selection()
            for canvas in self.canvases:
                canvas.close_in_on(self.subject if self.commands["close"].isChecked() else None)
            self.repaint_live()

    def repaint_live(self) -> None:
        for canvas in self.canvases:
            canvas.update()

    def step_detection(self, steps: int) -> None:
        order, chosen = self.trace.detections.hypothesis, self.state.hypothesis
        shown = self._chooser.currentData() if self._chooser and chosen is None else chosen
        at = -1 if shown in (None, -1) else self.rank(shown)
        self.state.pick(int(order[np.clip(at + steps, 0, len(order) - 1)]))

    def add_canvas(self, still: Overlay | None = None, live: Overlay | None = None) -> StageCanvas:
        canvas = StageCanvas(self.session)
        for overlays, overlay in (canvas.overlays, still), (canvas.live_overlays, live):
            if overlay:
                overlays.append(partial(self._if_ready, overlay))
        canvas.overlays.append(self._paint_target)
        self.canvases.append(canvas)
        return canvas

    def darken(
        self, painter: QPainter, viewport: Viewport, opacity: float = 0.35, but: np.ndarray | None = None
    ) -> None:
        """The photo, or all of it but a (4,) box."""
        painter.save()
        if but is not None:
            spared = QRegion(viewport.rect(Box.from_corners(*but)).toRect())
            painter.setClipRegion(QRegion(viewport.bounds.toRect()) - spared, Qt.ClipOperation.IntersectClip)
        marks.dim(painter, viewport, self.trace.photo_size, opacity)
        painter.restore()

    def part_name(self, activation: int) -> str:
        """Its poselet's name without the number, such as "Head and shoulders, frontal"."""
        return self.state.activation_name(activation).rpartition(" #")[0]

    def part_frame(self, activation: int, color: QColor, text: str) -> marks.Frame:
        """Its window, within the photo. The tag goes below, where it seldom hides a face."""
        window = boxes.clip(self.trace.activations.window[activation], self.trace.photo_size)
        return marks.Frame(window, color, text, 1.5, below=True)

    def poselet_bar(self, poselet: int, value: float, tip: str) -> Bar:
        """A row with the name and picture of a poselet."""
        name, patch = self.state.models.poselet_name(poselet), self.state.models.patch(poselet)
        return Bar(poselet, name, float(value), f"{value:.2f}", None, tip, patch)

    def activation_bar(self, activation: int, value: float, tip: str) -> Bar:
        poselet = int(self.trace.activations.poselet[activation])
        return self.poselet_bar(poselet, value, tip)._replace(key=activation)

    def paint_preview(self, painter: QPainter, viewport: Viewport) -> None:
        preview.draw(painter, viewport, self.state.preview)

    def on(self, slot: Callable[..., object]) -> Callable[..., None]:
        """A slot that does nothing while there is no trace."""
        return lambda *arguments: self._if_ready(slot, *arguments)

    def detection_tools(self, everything: str = "") -> list[QWidget | None]:
        """A list of the detections, and the close-up. `everything` names a first entry that selects none."""
        chooser = combo_box("Detection", "The detection to explain, with its score. Press O for the next.")
        self._chooser, self._everything = chooser, everything
        chooser.setMaxVisibleItems(16)
        chooser.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        chooser.setMinimumContentsLength(15)
        chooser.activated.connect(lambda: self.state.pick(None if (h := chooser.currentData()) < 0 else h))
        return [chooser, None, check_box_for(self.commands["close"])]

    def arrange(
        self,
        tools: Sequence[QAction | QWidget | None],
        details: QLayout,
        strip: QWidget | None = None,
        strip_height: int = 150,
    ) -> None:
        self.details.addWidget(boxed(column(self._title, self._advice, None, margin=10)))
        self.details.addWidget(boxed(details))
        details.setContentsMargins(10, 8, 10, 8)
        self.toolbar = toolbar(*tools)
        # Alike in all views, so that the photo stays put.
        self.toolbar.setFixedHeight(self.fontMetrics().height() + 24)
        self.setLayout(layout := column(self.toolbar, grow(row(*self.canvases, spacing=1), 4), spacing=0))
        if isinstance(strip, Timeline):
            self._timeline = strip
        if strip:
            self.strip.addWidget(strip)
            self.strip.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
            self.strip.setMinimumHeight(strip_height)
            self.strip.setMaximumHeight(strip_height * 3 // 2)
            layout.addWidget(self.strip, 1)

    def legend(self, *entries: LegendEntry) -> list[LegendEntry]:
        asked = [LegendEntry("Chosen label", palette.LABEL, "dashed")] if self.state.target else []
        return [*entries, *asked]

    def labelled(self) -> list[Instance]:
        """The photo's objects of the model's category."""
        photo, category = self.session.current.photo, self.state.models.category
        return photo.instances_of(category) if photo and category and not self.session.current.problem else []

    def labelled_for(self, hypothesis: int) -> Instance | None:
        """The labelled object that it overlaps most, if that is enough."""
        from poselets.models.segmentation import explain

        return explain.labelled_object(self.labelled(), self.trace.hypotheses.box[hypothesis])

    def label_box(self, hypothesis: int) -> Corners | None:
        """What it is held against: the chosen object if they overlap, or else its labelled one."""
        if (target := self.state.target) and boxes.iou(
            self.trace.hypotheses.box[hypothesis], np.array(target)
        ):
            return target
        return labelled.box.corners if (labelled := self.labelled_for(hypothesis)) else None

    def detection_at(self, x: float, y: float) -> int | None:
        """The smallest hypothesis above the threshold whose box holds a point."""
        shown = self.found[boxes.contain(self.found.box, (x, y))]
        return int(shown.hypothesis[boxes.area(shown.box).argmin()]) if len(shown) else None

    def click_detection(self, x: float, y: float) -> None:
        if (found := self.detection_at(x, y)) is not None:
            self.state.pick(found)

    def activation_at(self, x: float, y: float, among: np.ndarray, radii: np.ndarray) -> int | None:
        """The one of (n,) activations whose blob is at or near a point. Large blobs attract a little more."""
        offsets = boxes.centers(self.trace.activations.window[among]) - (x, y)
        distance = np.hypot(*offsets.T) * self.canvases[0].viewport.scale
        cost = np.where(distance < np.maximum(radii, _REACH), distance / (radii + marks.MIN_RADIUS), np.inf)
        return int(among[cost.argmin()]) if np.isfinite(cost).any() else None

    def _if_ready(self, slot: Callable[..., object], *arguments: object) -> None:
        if self.ready and self.state.trace:
            slot(*arguments)

    def _fill_chooser(self, chooser: QComboBox) -> None:
        chooser.clear()
        if self.ready:
            found = self.trace.detections
            if self._everything:
                chooser.addItem(self._everything, -1)
            for rank, (hypothesis, score) in enumerate(
                zip(found.hypothesis.tolist(), found.score, strict=True)
            ):
                chooser.addItem(f"Detection {rank + 1}  ·  {score:.2f}", hypothesis)

    def _paint_target(self, painter: QPainter, viewport: Viewport) -> None:
        if self.state.target:
            marks.draw_frame(painter, viewport, self.state.target, palette.LABEL, width=1.5, dashed=True)


class WaitingView(StageView):
    """Shown until the first model has loaded, and the engine with it."""

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.add_canvas().overlays.append(self.paint_preview)
        self.arrange([], column())


def hint(text: str) -> QLabel:
    """What to do here, for a toolbar."""
    made = label(text, "muted")
    made.setIndent(8)
    return made
