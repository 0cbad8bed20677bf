"""A grid that shows one keypoint across all objects, to review it or to place it."""

from functools import lru_cache, partial
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QComboBox, QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_box, draw_keypoint, draw_skeleton
from poselet_studio.canvas.keypoint_colors import keypoint_colors
from poselet_studio.state.selection import ObjectRef
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import boxed, button, column, display_name, label, row
from poselet_studio.widgets.crops import CropGrid
from poselet_studio.widgets.tiles import Tile
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.painting import draw_halo
from poselets.labels import Box, Category, Instance, Photo, Visibility, check_size, poses, with_instance
from poselets.media import ImageSource, crop_square
from poselets.project import Project, ProjectChange

_SHOWN = {
    "Placed": (Visibility.VISIBLE, Visibility.OCCLUDED),
    "Visible": (Visibility.VISIBLE,),
    "Occluded": (Visibility.OCCLUDED,),
    "Not placed": (Visibility.ABSENT,),
    "All": tuple(Visibility),
}
_SMALLEST_TILE = 140
_CLOSE_UP = 0.4  # of the object's longer side, shown around a placed keypoint


class KeypointTile(NamedTuple):
    photo_id: int
    instance_id: int
    window: Box  # a square of the photo; it stays put while the point is corrected


def _state(instance: Instance, keypoint: int) -> float:
    return instance.keypoints[3 * keypoint + 2] if instance.keypoints else Visibility.ABSENT


def _tile(photo: Photo, instance: Instance, keypoint: int) -> KeypointTile:
    (x, y), side = instance.box.center, 1.1 * max(instance.box[2:])
    if _state(instance, keypoint):
        (x, y), side = instance.keypoints[3 * keypoint : 3 * keypoint + 2], _CLOSE_UP * side
    side = round(max(side, 32))
    return KeypointTile(photo.id, instance.id, Box(round(x - side / 2), round(y - side / 2), side, side))


def _find_tiles(
    project: Project, listed: list[int], category: Category, keypoint: int, shown: str
) -> list[KeypointTile]:
    wanted = set(listed) - project.missing
    return [
        _tile(photo, instance, keypoint)
        for photo in project.dataset().photos
        if photo.id in wanted
        for instance in photo.instances_of(category)
        if not instance.crowd and _state(instance, keypoint) in _SHOWN[shown]
    ]


class KeypointGrid(CropGrid):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor.session.jobs, _SMALLEST_TILE)
        self._editor, self._session = editor, editor.session
        self.tiles: list[KeypointTile] = []
        self.keypoint = 0
        self._indices: dict[tuple[int | None, int], int] = {}  # by the ids of photo and object
        self._photo = lru_cache(maxsize=256)(lambda photo_id: self._session.project.photo(photo_id))
        self.viewport().setMouseTracking(False)
        self.viewport().setCursor(Qt.CursorShape.CrossCursor)
        editor.changed.connect(self._refresh)

    def show_tiles(self, tiles: list[KeypointTile], message: str) -> None:
        self.tiles, self._indices = tiles, {tile[:2]: index for index, tile in enumerate(tiles)}
        _read_last.cache_clear()
        self.say(message)
        self.present(len(tiles), self._crop, message=message)
        self.rewind()
        self._refresh()

    def choose(self, index: int) -> None:
        """Select a tile's keypoint, so that the keys act on it."""
        tile = self.tiles[index]
        self._session.navigation.show_photo(tile.photo_id)
        self._session.current.select(ObjectRef(tile.instance_id, self.keypoint))
        self.set_current(index)

    def tile_viewport(self, index: int) -> Viewport:
        return Viewport.placed(self.tiles[index].window, QRectF(self.picture_rect(index)))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        at, index = event.position(), self.index_at(event.position().toPoint())
        if index is None or event.button() == Qt.MouseButton.MiddleButton:
            return
        tile, point = self.tiles[index], self.tile_viewport(index).to_photo(at)
        image, on_picture = self.image(self.tile(index)), self.picture_rect(index).contains(at.toPoint())
        self.choose(index)
        if on_picture and image is not None and not image.isNull():
            occluded = event.button() == Qt.MouseButton.RightButton
            self._place_point(tile, point, Visibility.OCCLUDED if occluded else Visibility.VISIBLE)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        """The cursor stays a cross."""

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def _place_point(self, tile: KeypointTile, at: tuple[float, float], state: Visibility) -> None:
        session, photo = self._session, self._photo(tile.photo_id)
        if (instance := photo.find(tile.instance_id)) is None:
            return
        size, skeleton = session.project.source(photo.id).size(), self._editor.skeleton(instance)
        check_size(photo, size)
        placed = poses.with_keypoint(instance, skeleton, self.keypoint, at, state, size)
        edited = replace(with_instance(photo, placed), width=size[0], height=size[1])
        session.document.edit(f"place {display_name(skeleton.names[self.keypoint])}", edited)

    def _refresh(self) -> None:
        self._photo.cache_clear()
        selected = self._session.current.instance
        self.set_current(
            self._indices.get((self._session.current.photo_id, selected.id)) if selected else None,
            scroll=False,
        )

    def _crop(self, index: int) -> Tile:
        tile = self.tiles[index]
        photo, source = self._photo(tile.photo_id), self._session.project.source(tile.photo_id)
        cut = partial(_cut, photo, source, tile.window, round(200 * self.devicePixelRatioF()))
        return Tile(
            (tile, cut), PurePosixPath(photo.name).name, photo.name, overlay=partial(self._draw_labels, index)
        )

    def _draw_labels(self, index: int, painter: QPainter, _: QRectF) -> None:
        tile, viewport = self.tiles[index], self.tile_viewport(index)
        instance = self._photo(tile.photo_id).find(tile.instance_id)
        if instance is None or self._editor.labels_hidden:
            return
        skeleton, points = self._editor.skeleton(instance), instance.points
        painter.setOpacity(0.55)
        draw_skeleton(painter, viewport, skeleton, points, radius=2, width=1)
        if state := _state(instance, self.keypoint):
            at = viewport.point(*points[self.keypoint, :2])
            painter.setOpacity(1)
            draw_halo(painter, at)
            draw_keypoint(
                painter, at, keypoint_colors(skeleton)[self.keypoint], 3.5, state == Visibility.OCCLUDED
            )
        else:
            draw_box(painter, viewport, instance.box, palette.WHITE, width=1)


@lru_cache(maxsize=1)  # neighbouring tiles often share a photo
def _read_last(source: ImageSource) -> NDArray[np.uint8]:
    return source.read()


def _cut(photo: Photo, source: ImageSource, window: Box, side: int) -> NDArray[np.uint8]:
    pixels = _read_last(source)
    check_size(photo, (pixels.shape[1], pixels.shape[0]))
    return crop_square(pixels, int(window.x), int(window.y), int(window.width), side)


class KeypointGridPage(QWidget):
    left = Signal()
    hint = "Click a picture to put the point there, right-click if occluded  ·  Tab selects  ·  Enter opens the photo"

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._session = editor.session
        self._category: Category | None = None
        self.keypoint, self.shown = QComboBox(maxVisibleItems=25), QComboBox()
        self.shown.addItems(list(_SHOWN))
        self._count = label(role="muted")
        self.grid = KeypointGrid(editor)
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
        self._session.document.opened.connect(self._close)
        self._session.document.edited.connect(self._edited)

    def load(self, category: Category, keypoint: int) -> None:
        self._category = category
        self.keypoint.clear()
        self.keypoint.addItems([display_name(name) for name in category.skeleton.names])
        self.keypoint.setCurrentIndex(keypoint)
        self._reload()

    def step(self, step: int) -> None:
        if tiles := self.grid.tiles:
            current = self.grid.current
            self.grid.choose(0 if current is None else (current + step) % len(tiles))

    def _reload(self) -> None:
        assert self._category
        session, keypoint = self._session, self.keypoint.currentIndex()
        self.grid.show_tiles([], "Looking…")
        self.grid.keypoint = keypoint
        if session.current.instance and session.current.instance.category_id == self._category.id:
            session.current.select(ObjectRef(session.current.instance.id, keypoint))
        asked = session.project, session.navigation.order, self._category, keypoint, self.shown.currentText()
        session.jobs.run(lambda _: _find_tiles(*asked), self._found, key="crops")

    def _found(self, tiles: list[KeypointTile]) -> None:
        self.grid.show_tiles(tiles, "No listed photo has such an object. Try another choice above.")
        self._count.setText(count(len(tiles), "object"))
        if self.isVisible() and self.grid.current is None:  # or the keys would change what is not on show
            self._session.current.select(None)

    def _edited(self, change: ProjectChange) -> None:
        if change.categories or change.listing:
            self._close()

    def _close(self) -> None:
        self._session.jobs.cancel("crops")
        self.grid.show_tiles([], "")
        self.left.emit()
