"""The paper's Figure 5: the raw detections, and the estimated scene, which can be changed by hand."""

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QMouseEvent, QPainter, QWheelEvent

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_ring
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.canvas.widget import PhotoCanvas
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import count
from poselet_studio.widgets.box_tiles import FALSE_ALARM, LABEL, MISS
from poselet_studio.widgets.marks import dim, draw_frame
from poselet_studio.workspaces.scenes import marks
from poselet_studio.workspaces.scenes.state import Pick, SceneState
from poselets.labels import Box, boxes
from poselets.models.scene import SceneScore, editing

_GRAB = 8  # screen pixels around a part
_LEAST_TAGGED = 46  # screen pixels across an object
_SELECTED = LegendEntry("Selected", palette.SELECTED, "box")
_OVERLAPPING = LegendEntry("Overlapping", palette.FALSE, "box")
_WEAK = LegendEntry("Too little evidence", palette.GREY, "box")


class RawCanvas(PhotoCanvas):
    def __init__(self, state: SceneState) -> None:
        super().__init__(state.session)
        self._state = state
        self.hidden: set[int] = set()  # detectors
        state.traced.connect(self.present)
        state.changed.connect(self.update)

    def present(self) -> None:
        self.caption, self.legend = "" if self._state.problem else "Detecting…", ()
        if trace := self._state.trace:
            counts = np.bincount(trace.raw.detector, minlength=len(trace.model.cascades))
            entries = marks.raw_legend(trace.model.layout, counts)
            self.caption = count(len(trace.raw), "raw detection")
            self.legend = [entry for detector, entry in enumerate(entries) if detector not in self.hidden]
        self.refresh()

    def paint_overlay(self, painter: QPainter, viewport: Viewport) -> None:
        if trace := self._state.trace:
            dim(painter, viewport, trace.size)
            painter.save()
            painter.setClipRect(viewport.rect(Box(0, 0, *trace.size)), Qt.ClipOperation.IntersectClip)
            marks.draw_raw(painter, viewport, trace.raw[~np.isin(trace.raw.detector, [*self.hidden])], 0.6)
            painter.restore()

    def paint_live(self, painter: QPainter, viewport: Viewport) -> None:
        """The detection that the step in view proposed its object from."""
        state, trace = self._state, self._state.trace
        steps = trace.search.steps[state.position :] if trace and not state.edited else ()
        if trace and steps and steps[0].kind == "add":
            source = trace.raw[[steps[0].source]]
            draw_ring(painter, viewport.point(*source.pose[0, :2]), 12, palette.SELECTED)
            marks.draw_raw(painter, viewport, source, 1, 3)


class SceneCanvas(PhotoCanvas):
    def __init__(self, state: SceneState) -> None:
        super().__init__(state.session)
        self._state = state
        self._held: np.ndarray | None = None  # where in the photo the selection is being dragged from
        self._styles: list[LegendEntry] = []  # of each object's box
        self._labels: list[tuple[np.ndarray, LegendEntry]] = []
        state.changed.connect(self._present)
        self.double_clicked.connect(self._add_or_restore)
        self.clicked.connect(lambda *_: state.select(None))

    def add_object(self, x: float, y: float) -> None:
        state = self._state
        if state.trace and state.shown:
            scene = editing.with_object(state.trace, state.shown.scene, x, y)
            state.edit(scene, Pick(len(scene) - 1))

    def paint_live(self, painter: QPainter, viewport: Viewport) -> None:
        state = self._state
        if not (state.trace and state.shown):
            return
        layout, shown, steps = state.trace.model.layout, state.shown, state.trace.search.steps
        for box, style in self._labels:
            tagged = style is MISS and (box[2] - box[0]) * viewport.scale > _LEAST_TAGGED
            width = 2 if style is MISS else 1
            draw_frame(
                painter,
                viewport,
                box,
                style.color,
                style.text if tagged else "",
                width=width,
                dashed=True,
                below=True,
            )
        for row, style in enumerate(self._styles[: len(shown.scene)]):
            tagged = style is _SELECTED or shown.scene.pose[row, 0, 2] * viewport.scale > _LEAST_TAGGED
            text = f"{layout.category} {row + 1}" if tagged else ""
            text += " false" * (style is FALSE_ALARM) + " overlaps" * (style is _OVERLAPPING)
            marks.draw_object(painter, viewport, layout, shown.scene, row, style.color, text.strip())
        if state.pick and state.pick.element:
            x, y, size = shown.scene.pose[state.pick]
            draw_ring(painter, viewport.point(x, y), max(size * viewport.scale / 4, 6), palette.SELECTED, 1.5)
        if not state.edited and state.position < len(steps):
            step = steps[state.position]
            tint = palette.FALSE if step.kind == "remove" else palette.SELECTED
            draw_frame(painter, viewport, layout.box(step.pose[0]), tint, step.kind, below=True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        pick = self._pick_at(event.position()) if event.button() == Qt.MouseButton.LeftButton else None
        self._held = np.array(self.viewport.to_photo(event.position())) if pick else None
        self._state.select(pick) if pick else super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._held is None or not event.buttons():
            over = not event.buttons() and self._pick_at(event.position())
            self.setCursor(Qt.CursorShape.SizeAllCursor if over else Qt.CursorShape.ArrowCursor)
            super().mouseMoveEvent(event)
            return
        place = np.array(self.viewport.to_photo(event.position()))
        by, self._held = place - self._held, place
        self._state.change_picked(lambda scene, row, element: editing.moved(scene, row, element, by))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._held = None
        super().mouseReleaseEvent(event)

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._state.pick and event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            turn = event.angleDelta().y() or event.angleDelta().x()  # macOS turns it sideways with Shift
            self._state.resize_picked(turn / 120)
        else:
            super().wheelEvent(event)

    def _pick_at(self, position: QPointF) -> Pick | None:
        """The nearest part within reach, or else the smallest object there."""
        state, viewport = self._state, self.viewport
        if not (state.trace and state.shown and len(state.shown.scene)):
            return None
        pose, place = state.shown.scene.pose, np.array(viewport.to_photo(position))
        gaps = np.linalg.norm(pose[:, 1:, :2] - place, axis=-1)
        row, part = np.unravel_index(gaps.argmin(), gaps.shape)
        if gaps[row, part] < min(_GRAB / viewport.scale, 0.12 * pose[row, 0, 2]):
            return Pick(int(row), int(part) + 1)
        inside = np.flatnonzero(boxes.contain(state.trace.model.layout.box(pose[:, 0]), place))
        return Pick(int(inside[pose[inside, 0, 2].argmin()])) if len(inside) else None

    def _add_or_restore(self, x: float, y: float) -> None:
        pick, shown = self._pick_at(self.viewport.point(x, y)), self._state.shown
        if pick is None:
            self.add_object(x, y)
        elif shown and not shown.scene.present[pick]:
            self._state.edit(editing.with_part(shown.scene, *pick, True), pick)

    def _choose_styles(
        self, shown: SceneScore, usual: LegendEntry
    ) -> tuple[list[LegendEntry], list[tuple[np.ndarray, LegendEntry]]]:
        """Those of the objects, and the labels with theirs. The legend is made from them."""
        false, labels, pick = np.zeros(len(shown.scene), bool), [], self._state.pick
        if compared := self._state.against_labels():
            truth, errors = compared
            missed = np.isin(truth.instance, errors.objects.instance[errors.missed(0)])
            labels = [
                (truth.box[row], MISS if missed[row] else LABEL) for row in np.flatnonzero(~truth.crowd)
            ]
            false = (shown.detections.box[:, None] == errors.false_alarms(0).box).all(axis=2).any(axis=1)
        picked = np.arange(len(false)) == (pick.row if pick else -1)
        chosen = np.select([shown.crowded, picked, shown.gains <= shown.margins, false], [1, 2, 3, 4])
        return [(usual, _OVERLAPPING, _SELECTED, _WEAK, FALSE_ALARM)[each] for each in chosen], labels

    def _present(self) -> None:
        state, caption, legend = self._state, "", []
        if (trace := state.trace) and (shown := state.shown):
            searching = state.position < len(trace.search.steps)
            caption = (
                "Your scene" if state.edited else "The scene so far" if searching else "Most likely scene"
            )
            self._styles, self._labels = self._choose_styles(shown, marks.legend(trace.model.layout)[0])
            legend = marks.legend(trace.model.layout)
            used = *self._styles, *(style for _, style in self._labels)
            legend += [
                each for each in (_SELECTED, _OVERLAPPING, _WEAK, FALSE_ALARM, MISS, LABEL) if each in used
            ]
            legend += [LegendEntry("Removed part", palette.GREY, "ring")] * (not shown.scene.present.all())
        self.caption, self.legend = caption, legend
        self.update()
