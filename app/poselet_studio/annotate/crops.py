"""A grid that shows one keypoint across all objects, to review it or to place it."""

from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QComboBox, QWidget

from poselet_studio import theme
from poselet_studio.annotate.editor import Editor
from poselet_studio.annotate.painting import draw_halo
from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_box, draw_keypoint, draw_skeleton, pen, side_colors
from poselet_studio.session import ObjectRef
from poselet_studio.thumbnails import Thumbnails
from poselet_studio.view import Viewport
from poselet_studio.widgets import boxed, button, column, count, label, row, spoken
from poselets.images import crop_square, image_size, read_image
from poselets.labels import Box, Category, Instance, Photo, Visibility, poses
from poselets.labels.edits import with_instance
from poselets.labels.fit import check_fit
from poselets.labels.project import Change, Project

_SHOWN = {
    "Placed": (Visibility.VISIBLE, Visibility.OCCLUDED),
    "Visible": (Visibility.VISIBLE,),
    "Occluded": (Visibility.OCCLUDED,),
    "Not placed": (Visibility.ABSENT,),
    "All": tuple(Visibility),
}
_SMALLEST_TILE, _GAP = 140, 8
_CLOSE_UP = 0.4  # of the object's longer side, shown around a placed keypoint
_read_last = lru_cache(maxsize=1)(read_image)  # neighbouring tiles often share a photo


class Tile(NamedTuple):
    photo_id: int
    instance_id: int
    window: Box  # a square of the photo; it stays put while the point is corrected


def _state(instance: Instance, keypoint: int) -> float:
    return instance.keypoints[3 * keypoint + 2] if instance.keypoints else Visibility.ABSENT


def _tile(photo: Photo, instance: Instance, keypoint: int) -> Tile:
    (x, y), side = instance.box.center, 1.1 * max(instance.box[2:])
    if _state(instance, keypoint):
        (x, y), side = instance.keypoints[3 * keypoint : 3 * keypoint + 2], _CLOSE_UP * side
    side = round(max(side, 32))
    return Tile(photo.id, instance.id, Box(round(x - side / 2), round(y - side / 2), side, side))


def _find_tiles(
    project: Project, listed: list[int], category: Category, keypoint: int, shown: str
) -> list[Tile]:
    wanted = set(listed) - project.missing
    return [
        _tile(photo, instance, keypoint)
        for photo in project.dataset().photos
        if photo.id in wanted
        for instance in photo.instances_of(category)
        if not instance.crowd and _state(instance, keypoint) in _SHOWN[shown]
    ]


class CropGrid(QAbstractScrollArea):
    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self._session = editor, editor.session
        self.tiles: list[Tile] = []
        self.keypoint = 0
        self.message = ""
        self._crops = Thumbnails(editor.session.jobs, self, capacity=300)
        self._photo = lru_cache(maxsize=256)(lambda photo_id: self._session.project.photo(photo_id))
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)
        self._crops.arrived.connect(self.viewport().update)
        editor.changed.connect(self._refresh)

    def present(self, tiles: list[Tile], message: str) -> None:
        self.tiles, self.message = tiles, message
        self._crops.clear()
        _read_last.cache_clear()
        self.verticalScrollBar().setValue(0)
        self._lay_out()
        self._refresh()

    def choose(self, index: int) -> None:
        """Select a tile's keypoint, so that the keys act on it."""
        self._session.show_photo(self.tiles[index].photo_id)
        self._session.select(ObjectRef(self.tiles[index].instance_id, self.keypoint))
        rect, bar = self.cell(index), self.verticalScrollBar()
        bar.setValue(
            bar.value() + round(min(rect.top(), 0) + max(rect.bottom() - self.viewport().height(), 0))
        )

    @property
    def current(self) -> int | None:
        return next((index for index, tile in enumerate(self.tiles) if self._is_selected(tile)), None)

    def cell(self, index: int) -> QRectF:
        """A tile's picture and the caption under it."""
        columns, side, pitch = self._geometry()
        top = _GAP + index // columns * pitch - self.verticalScrollBar().value()
        return QRectF(_GAP + index % columns * (side + _GAP), top, side, pitch - _GAP)

    def tile_viewport(self, index: int) -> Viewport:
        cell, window = self.cell(index), self.tiles[index].window
        scale = cell.width() / window.width
        return Viewport(
            scale, cell.left() - window.x * scale, cell.top() - window.y * scale, self.width(), self.height()
        )

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), QColor(theme.colors().canvas))
            painter.setRenderHints(
                QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform
            )
            if not self.tiles:
                painter.setPen(QColor(theme.colors().muted))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, self.message)
            for index in reversed(self._in_view()):  # the latest request is decoded first
                painter.save()
                self._paint_tile(painter, index)
                painter.restore()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at = event.position()
        index = next((each for each in self._in_view() if self.cell(each).contains(at)), None)
        if index is None or event.button() == Qt.MouseButton.MiddleButton:
            return
        tile, cell, viewport = self.tiles[index], self.cell(index), self.tile_viewport(index)
        crop = self._crop(tile)
        self.choose(index)
        if at.y() < cell.top() + cell.width() and crop is not None and not crop.isNull():
            occluded = event.button() == Qt.MouseButton.RightButton
            self._place(tile, viewport.to_photo(at), Visibility.OCCLUDED if occluded else Visibility.VISIBLE)

    def _place(self, tile: Tile, at: tuple[float, float], state: Visibility) -> None:
        session, photo = self._session, self._photo(tile.photo_id)
        if (instance := photo.find(tile.instance_id)) is None:
            return
        size, skeleton = image_size(session.project.file(photo.id)), self._editor.skeleton(instance)
        check_fit(photo, size)
        placed = poses.with_keypoint(instance, skeleton, self.keypoint, at, state, size)
        edited = replace(with_instance(photo, placed), width=size[0], height=size[1])
        session.edit(f"place {spoken(skeleton.names[self.keypoint])}", edited)

    def _refresh(self) -> None:
        self._photo.cache_clear()
        self.viewport().update()

    def _geometry(self) -> tuple[int, int, int]:
        """The number of columns, the side of a picture, and the height of a row."""
        width = self.viewport().width() - _GAP
        columns = max(width // (_SMALLEST_TILE + _GAP), 1)
        side = max(width // columns - _GAP, 16)
        return columns, side, side + self.fontMetrics().height() + 6 + _GAP

    def _lay_out(self) -> None:
        columns, _, pitch = self._geometry()
        bar, height = self.verticalScrollBar(), self.viewport().height()
        bar.setRange(0, max(-(-len(self.tiles) // columns) * pitch + _GAP - height, 0))
        bar.setPageStep(height)
        bar.setSingleStep(pitch // 3)

    def _in_view(self) -> range:
        columns, _, pitch = self._geometry()
        top = self.verticalScrollBar().value()
        return range(
            top // pitch * columns,
            min(((top + self.viewport().height()) // pitch + 1) * columns, len(self.tiles)),
        )

    def _is_selected(self, tile: Tile) -> bool:
        selected = self._session.instance
        return selected is not None and tile[:2] == (self._session.photo_id, selected.id)

    def _crop(self, tile: Tile) -> QImage | None:
        file = self._session.project.file(tile.photo_id)
        return self._crops.get(
            tile,
            partial(
                _cut, self._photo(tile.photo_id), file, tile.window, round(200 * self.devicePixelRatioF())
            ),
        )

    def _paint_tile(self, painter: QPainter, index: int) -> None:
        tile, cell, viewport, look = (
            self.tiles[index],
            self.cell(index),
            self.tile_viewport(index),
            theme.colors(),
        )
        photo, square, selected = (
            self._photo(tile.photo_id),
            viewport.rect(tile.window),
            self._is_selected(tile),
        )
        painter.setPen(QColor(look.accent if selected else look.muted))
        name = self.fontMetrics().elidedText(photo.name, Qt.TextElideMode.ElideLeft, int(cell.width()))
        painter.drawText(cell, Qt.AlignmentFlag.AlignBottom | Qt.AlignmentFlag.AlignHCenter, name)
        if selected:
            painter.setPen(pen(QColor(look.accent), 3))
            painter.drawRect(square.adjusted(-1.5, -1.5, 1.5, 1.5))
        painter.setClipRect(square)
        crop, instance = self._crop(tile), photo.find(tile.instance_id)
        if crop is None or crop.isNull() or instance is None:
            painter.fillRect(square, QColor(look.hover))
            return
        painter.drawImage(square, crop)
        if self._editor.labels_hidden:
            return
        skeleton, points = self._editor.skeleton(instance), instance.points
        painter.setOpacity(0.55)
        draw_skeleton(painter, viewport, skeleton, points, radius=2, width=1)
        if state := _state(instance, self.keypoint):
            at: QPointF = viewport.point(*points[self.keypoint, :2])
            painter.setOpacity(1)
            draw_halo(painter, at)
            draw_keypoint(
                painter, at, side_colors(skeleton)[self.keypoint], 3.5, state == Visibility.OCCLUDED
            )
        else:
            draw_box(painter, viewport, instance.box, palette.WHITE, width=1)


def _cut(photo: Photo, file: Path, window: Box, side: int) -> np.ndarray:
    pixels = _read_last(file)
    check_fit(photo, (pixels.shape[1], pixels.shape[0]))
    return crop_square(pixels, int(window.x), int(window.y), int(window.width), side)


class CropsPage(QWidget):
    left = Signal()
    hint = "Click a crop to put the point there, right-click if occluded  ·  Tab selects  ·  Enter opens the photo"

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._session = editor.session
        self._category: Category | None = None
        self.keypoint, self.shown = QComboBox(maxVisibleItems=25), QComboBox()
        self.shown.addItems(list(_SHOWN))
        self._count = label(role="muted")
        self.grid = CropGrid(editor)
        bar = row(
            self.keypoint,
            self.shown,
            self._count,
            None,
            button("Back to the Photo", self.left.emit),
            margin=6,
        )
        self.setLayout(column(boxed(bar, "bar"), self.grid, spacing=0))
        for box in (self.keypoint, self.shown):
            box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
            box.activated.connect(self._reload)
        self._session.project_changed.connect(self._close)
        self._session.edited.connect(self._edited)

    def load(self, category: Category, keypoint: int) -> None:
        self._category = category
        self.keypoint.clear()
        self.keypoint.addItems([spoken(name) for name in category.skeleton.names])
        self.keypoint.setCurrentIndex(keypoint)
        self._reload()

    def step(self, step: int) -> None:
        if tiles := self.grid.tiles:
            current = self.grid.current
            self.grid.choose(0 if current is None else (current + step) % len(tiles))

    def _reload(self) -> None:
        assert self._category
        session, keypoint = self._session, self.keypoint.currentIndex()
        self.grid.present([], "Looking…")
        self.grid.keypoint = keypoint
        if session.instance and session.instance.category_id == self._category.id:
            session.select(ObjectRef(session.instance.id, keypoint))
        find = partial(
            _find_tiles, session.project, session.order, self._category, keypoint, self.shown.currentText()
        )
        session.jobs.run(lambda _: find(), self._found, key="crops")

    def _found(self, tiles: list[Tile]) -> None:
        self.grid.present(tiles, "No listed photo has such an object. Try another choice above.")
        self._count.setText(count(len(tiles), "object"))
        if self.isVisible() and self.grid.current is None:  # or the keys would change what is not on show
            self._session.select(None)

    def _edited(self, change: Change) -> None:
        if change.categories or change.listing:
            self._close()

    def _close(self) -> None:
        self._session.jobs.cancel("crops")
        self.grid.present([], "")
        self.left.emit()
