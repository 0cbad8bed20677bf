"""Drawing boxes, ignore regions and masks."""

import math

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPen

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_ring, outlined, pen, polygon
from poselet_studio.state.viewport import Viewport
from poselet_studio.workspaces.annotate.editor import Editor, Point
from poselet_studio.workspaces.annotate.tool import Gesture, Pointer, Tool
from poselets.labels import Instance, Mask, Polygons, painting, poses

_SMALLEST_BOX = 4  # screen pixels; less than this was a click
_REACH = 7


class BoxTool(Tool):
    def __init__(self, editor: Editor, ignore: bool = False) -> None:
        super().__init__(editor)
        self.ignore, self.name = ignore, "ignore" if ignore else "box"

    def hint(self) -> str:
        what = "a crowd, or whatever should be neither found nor background" if self.ignore else "the object"
        return f"Drag a box around {what}  ·  Esc cancels"

    def press(self, pointer: Pointer) -> Gesture | None:
        return None if pointer.right else self._draw(pointer)

    def paint(self, painter: QPainter, viewport: Viewport, pointer: Pointer | None, dragging: bool) -> None:
        if pointer and not dragging:
            x, y = pointer.screen.x(), pointer.screen.y()
            for line in (pen(palette.SHADOW, 1), pen(palette.WHITE, 1, dashed=True)):
                painter.setPen(line)
                painter.drawLine(QPointF(x, 0), QPointF(x, viewport.height))
                painter.drawLine(QPointF(0, y), QPointF(viewport.width, y))

    def _draw(self, start: Pointer) -> Gesture:
        editor, pointer = self.editor, start
        blank = replace(editor.new_instance(), crowd=self.ignore)
        while not pointer.released:
            pointer = yield
            editor.draft = poses.with_box(
                blank, poses.clipped_box(np.array([start.at, pointer.at]), editor.size)
            )
        if editor.draft and min(editor.draft.box[2:]) * pointer.viewport.scale >= _SMALLEST_BOX:
            editor.commit("draw ignore region" if self.ignore else "draw box", editor.draft)
            self.finished()


class MaskTool(Tool):
    """Works on the selected object, or makes one."""

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        editor.masks_shown = True

    def _target(self) -> Instance:
        return self.editor.selected or self.editor.new_instance()

    def _whose(self) -> str:
        return "the selected object's mask" if self.editor.selected else "a new object"

    def _commit(self, text: str, instance: Instance, mask: Mask | None) -> None:
        if mask != instance.mask:
            self.editor.commit(text, poses.with_mask(instance, mask, self.editor.size))


class PolygonTool(MaskTool):
    name = "polygon"

    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._corners: list[Point] = []

    @property
    def is_drawing(self) -> bool:
        return bool(self._corners)

    def hint(self) -> str:
        if self._corners:
            return "Click the first corner or press Enter to close  ·  Backspace goes back  ·  Esc cancels"
        return f"Click around {self._whose()}  ·  Drag a corner to move it, right-click to remove it  ·  Esc ends"

    def press(self, pointer: Pointer) -> Gesture | None:
        selected = self.editor.selected
        if selected and not self._corners:
            for number, outline in enumerate(self._outlines(selected)):
                gaps = np.hypot(*(outline - pointer.at).T) * pointer.viewport.scale
                if gaps.min() < _REACH:
                    return self._edit_corner(selected, number, int(gaps.argmin()), pointer)
        return None

    def click(self, pointer: Pointer) -> None:
        if pointer.right:
            self.back()
        elif self._closes(pointer):
            self.confirm()
        else:
            self._corners.append(pointer.at)
            self.editor.changed.emit()

    def double_click(self, pointer: Pointer) -> bool:
        if len(self._corners) >= 3:
            self.confirm()
        return True

    def confirm(self) -> None:
        if len(self._corners) >= 3:
            corners, self._corners, instance = self._corners, [], self._target()
            self._commit(
                "draw polygon", instance, painting.add_outline(instance.mask, corners, self.editor.size)
            )
        elif not self._corners:
            self.finished()

    def back(self) -> None:
        self._corners = self._corners[:-1]
        self.editor.changed.emit()

    def paint(self, painter: QPainter, viewport: Viewport, pointer: Pointer | None, dragging: bool) -> None:
        if self._corners:
            path = polygon(viewport.to_screen(self._corners + ([pointer.at] if pointer else [])))
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(palette.faded(palette.WHITE, 0.18))
            painter.drawPolygon(path)
            for line in outlined(palette.WHITE):
                painter.setPen(line)
                painter.drawPolyline(path)
        instance = self.editor.draft or self.editor.selected
        outlines = [np.array(self._corners)] if self._corners else self._outlines(instance)
        painter.setPen(QPen(palette.PLATE, 1))
        painter.setBrush(palette.WHITE)
        for x, y in viewport.to_screen(np.vstack([np.zeros((0, 2)), *outlines])).tolist():
            painter.drawRect(QRectF(x - 2.5, y - 2.5, 5, 5))
        if pointer and self._closes(pointer):
            painter.drawEllipse(viewport.point(*self._corners[0]), _REACH, _REACH)

    def _closes(self, pointer: Pointer) -> bool:
        return (
            len(self._corners) >= 3
            and math.dist(self._corners[0], pointer.at) * pointer.viewport.scale < _REACH
        )

    @staticmethod
    def _outlines(instance: Instance | None) -> list[NDArray[np.float64]]:
        mask = instance.mask if instance else None
        return (
            [np.reshape(each, (-1, 2)).astype(float) for each in mask.outlines]
            if isinstance(mask, Polygons)
            else []
        )

    def _edit_corner(self, instance: Instance, number: int, corner: int, start: Pointer) -> Gesture:
        editor, outlines, pointer = self.editor, self._outlines(instance), start
        origin = outlines[number][corner] - start.at
        if start.right:
            outlines[number] = np.delete(outlines[number], corner, axis=0)
        while not pointer.released:
            pointer = yield
            if not start.right and (pointer.at != start.at or editor.draft):
                outlines[number][corner] = np.clip(origin + pointer.at, 0, editor.size).round(2)
            kept = tuple(tuple(each.ravel().tolist()) for each in outlines if len(each) >= 3)
            editor.draft = replace(instance, mask=Polygons(kept) if kept else None)
        self._commit("edit polygon", instance, editor.draft.mask if editor.draft else None)


class BrushTool(MaskTool):
    def __init__(self, editor: Editor, erase: bool = False) -> None:
        super().__init__(editor)
        self.erase, self.name = erase, "eraser" if erase else "brush"
        self._stroke: list[Point] = []
        self._erasing, self._diameter = erase, 1

    def hint(self) -> str:
        if self.erase and not self.editor.selected:
            return "Select an object first: Esc, then click it"
        verb, other = ("Erase from", "paints") if self.erase else ("Paint", "erases")
        return f"{verb} {self._whose()}  ·  The right button {other}  ·  [ and ] change the size  ·  Esc ends"

    def press(self, pointer: Pointer) -> Gesture:
        return self._paint_stroke(pointer)

    def paint(self, painter: QPainter, viewport: Viewport, pointer: Pointer | None, dragging: bool) -> None:
        if dragging:
            color = palette.SHADOW if self._erasing else palette.faded(palette.WHITE, 0.45)
            line = pen(color, self._diameter * viewport.scale)
            line.setCapStyle(Qt.PenCapStyle.RoundCap)
            painter.setPen(line)
            painter.drawPolyline(polygon(viewport.to_screen(self._stroke)))
        if pointer:
            radius = self._diameter_at(viewport) * viewport.scale / 2
            draw_ring(painter, pointer.screen, radius, palette.WHITE, 1.2, self.erase)

    def _diameter_at(self, viewport: Viewport) -> int:
        """In photo pixels. The brush keeps its size on screen, so zooming in makes it finer."""
        return max(round(self.editor.brush_size / viewport.scale), 1)

    def _paint_stroke(self, pointer: Pointer) -> Gesture:
        self._erasing, self._diameter = self.erase != pointer.right, self._diameter_at(pointer.viewport)
        self._stroke = [pointer.at]
        while not pointer.released:
            pointer = yield
            self._stroke.append(pointer.at)
        instance = self._target()
        mask = painting.brush(instance.mask, self._stroke, self._diameter, self.editor.size, self._erasing)
        self._commit("erase mask" if self._erasing else "paint mask", instance, mask)
