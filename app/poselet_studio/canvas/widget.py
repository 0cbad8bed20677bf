"""Pictures with zoom, pan and overlays."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QEvent, QPointF, Qt, QTimer, Signal
from PySide6.QtGui import (
    QColor,
    QMouseEvent,
    QNativeGestureEvent,
    QPainter,
    QPaintEvent,
    QPixmap,
    QWheelEvent,
)
from PySide6.QtWidgets import QSizePolicy, QWidget

from poselet_studio.canvas.drawing import draw_placeholder, draw_tag
from poselet_studio.canvas.legend import LegendEntry, draw_legend
from poselet_studio.state import theme
from poselet_studio.state.pictures import Picture
from poselet_studio.state.session import Session
from poselet_studio.state.viewport import MAX_SCALE, Viewport, ViewState

Overlay = Callable[[QPainter, Viewport], None]
_CLICK_SLACK = 4  # screen pixels that a click may move
_HOLD_MS = 150  # the last photo stays up this long while the next one loads, to avoid a flash


class PictureCanvas(QWidget):
    """The wheel zooms at the cursor, and dragging pans.

    Draw on it by overriding `paint_overlay` (cached until `refresh`) and `paint_live` (every frame),
    or by appending functions to `overlays` and `live_overlays`. Painters work in screen pixels.
    """

    clicked = Signal(float, float)  # photo x, y of a left click that was not a drag
    double_clicked = Signal(float, float)
    hovered = Signal(float, float)

    def __init__(self, view: ViewState) -> None:
        super().__init__()
        self.view = view
        self.overlays: list[Overlay] = []
        self.live_overlays: list[Overlay] = []
        self.legend: Sequence[LegendEntry] = ()
        self.caption = ""  # shown in the top-left corner
        self._backdrop: QPixmap | None = None  # the photo as it is seen now
        self._layer: QPixmap | None = None  # the same with the cached overlays
        self._pressed_at: QPointF | None = None
        self._panned_to: QPointF | None = None
        self.setMouseTracking(True)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setMinimumSize(160, 120)
        view.changed.connect(self.redraw)
        theme.changed.connect(self.redraw)

    @property
    def picture(self) -> Picture | None:
        raise NotImplementedError

    @property
    def placeholder(self) -> str:
        """Shown while there is no picture."""
        raise NotImplementedError

    @property
    def photo_size(self) -> tuple[int, int] | None:
        """None while there is nothing to zoom or draw on."""
        return self.picture.size if self.picture else None

    @property
    def viewport(self) -> Viewport:
        return self.view.viewport(self.photo_size or (1, 1), self.width(), self.height())

    @property
    def is_click(self) -> bool:
        """Whether a button is down and has not been dragged."""
        return self._pressed_at is not None and self._panned_to is None

    def paint_overlay(self, painter: QPainter, viewport: Viewport) -> None:
        for overlay in self.overlays:
            _isolated(overlay, painter, viewport)

    def paint_live(self, painter: QPainter, viewport: Viewport) -> None:
        for overlay in self.live_overlays:
            _isolated(overlay, painter, viewport)

    def refresh(self) -> None:
        """Repaint the cached overlays. `update` repaints only the live ones, the caption and the legend."""
        self._layer = None
        self.update()

    def redraw(self) -> None:
        """Repaint the picture too."""
        self._backdrop = None
        self.refresh()

    def zoom(self, factor: float, anchor: QPointF | None = None) -> None:
        """Zoom about a screen position, by default the middle."""
        if size := self.photo_size:
            now, middle = self.viewport, QPointF(self.width() / 2, self.height() / 2)
            anchor = middle if anchor is None else anchor
            fitted = min(self.width() / size[0], self.height() / size[1])
            scale = min(max(now.scale * factor, min(fitted / 2, 1)), MAX_SCALE)
            (x, y), offset = now.to_photo(anchor), (middle - anchor) / scale
            self.view.look_at(x + offset.x(), y + offset.y(), scale)

    def pan(self, by: QPointF) -> None:
        """Slide the photo by screen pixels, but never out of sight."""
        if size := self.photo_size:
            now = self.viewport
            x, y = now.to_photo(now.bounds.center() - by)
            slack_x, slack_y = 0.4 * now.width / now.scale, 0.4 * now.height / now.scale
            x = min(max(x, -slack_x), size[0] + slack_x)
            self.view.look_at(x, min(max(y, -slack_y), size[1] + slack_y), now.scale)

    def paintEvent(self, event: QPaintEvent) -> None:
        viewport = self.viewport
        with QPainter(self) as painter:
            if self.window().property("saving"):
                self._paint_backdrop(painter, viewport)
                self._paint_layer(painter, viewport)
            else:
                painter.drawPixmap(0, 0, self._cached_layer(viewport))
            if self.photo_size:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                _isolated(self.paint_live, painter, viewport)
                if self.caption:
                    draw_tag(painter, viewport, QPointF(8, self.fontMetrics().height() + 12), self.caption)
                draw_legend(painter, viewport, self.legend)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(1.25 ** (event.angleDelta().y() / 120), event.position())

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QNativeGestureEvent):
            if event.gestureType() == Qt.NativeGestureType.ZoomNativeGesture:  # a pinch on a touchpad
                self.zoom(1 + event.value(), event.position())
            return True
        return super().event(event)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at, self._panned_to = event.position(), None

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        position, start = event.position(), self._pressed_at
        if start is None or not event.buttons():
            if self.picture:
                self.hovered.emit(*self.viewport.to_photo(position))
        elif self._panned_to is not None or (position - start).manhattanLength() > _CLICK_SLACK:
            self.pan(position - (start if self._panned_to is None else self._panned_to))
            self._panned_to = position

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        was_click = self.is_click
        self._pressed_at = self._panned_to = None
        if was_click and event.button() == Qt.MouseButton.LeftButton and self.picture:
            self.clicked.emit(*self.viewport.to_photo(event.position()))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.picture:
            self.double_clicked.emit(*self.viewport.to_photo(event.position()))

    def _cached_layer(self, viewport: Viewport) -> QPixmap:
        ratio = self.devicePixelRatioF()
        size = self.size() * ratio
        if self._layer is not None and self._layer.size() == size:
            return self._layer
        if self._backdrop is None or self._backdrop.size() != size:
            self._backdrop = QPixmap(size)
            self._backdrop.setDevicePixelRatio(ratio)
            with QPainter(self._backdrop) as painter:
                self._paint_backdrop(painter, viewport)
        self._layer = self._backdrop.copy()
        with QPainter(self._layer) as painter:
            self._paint_layer(painter, viewport)
        return self._layer

    def _paint_backdrop(self, painter: QPainter, viewport: Viewport) -> None:
        painter.fillRect(viewport.bounds.adjusted(0, 0, 1, 1), QColor(theme.colors().canvas))
        if self.picture:
            self.picture.draw(painter, viewport, self.view.tones())

    def _paint_layer(self, painter: QPainter, viewport: Viewport) -> None:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setFont(self.font())
        if not self.picture:
            draw_placeholder(painter, self.rect(), self.placeholder)
        if self.photo_size:
            _isolated(self.paint_overlay, painter, viewport)


class LoadedCanvas(PictureCanvas):
    """Shows the picture that it is given, or why that could not be read. A double click shows all of it."""

    def __init__(self, view: ViewState) -> None:
        super().__init__(view)
        self.loaded: Picture | Exception | None = None
        self.double_clicked.connect(view.fit)

    @property
    def picture(self) -> Picture | None:
        return self.loaded if isinstance(self.loaded, Picture) and not self.placeholder else None

    @property
    def placeholder(self) -> str:
        return str(self.loaded) if isinstance(self.loaded, Exception) else ""

    def show_picture(self, outcome: Picture | Exception | None) -> None:
        self.loaded = outcome
        self.redraw()


class PhotoCanvas(PictureCanvas):
    """Shows the current photo, and zooms and pans with the session's other canvases."""

    def __init__(self, session: Session) -> None:
        super().__init__(session.view)
        self.session, self.current = session, session.current
        self._hold = QTimer(self, singleShot=True, interval=_HOLD_MS)
        self._hold.timeout.connect(self.redraw)
        self.current.photo_changed.connect(self.redraw)
        self.current.pixels_changed.connect(self.redraw)

    @property
    def picture(self) -> Picture | None:
        return self.current.picture

    @property
    def placeholder(self) -> str:
        if self.current.photo is None:
            return "No photos yet. Drop a folder of photos here, or use the File menu."
        return "This photo cannot be shown." if self.current.problem else "Loading…"

    def refresh(self) -> None:
        self.update() if self._hold.isActive() else super().refresh()

    def redraw(self) -> None:
        current = self.current
        if not current.photo or current.picture or current.problem:
            self._hold.stop()
        elif self._backdrop is not None:
            self._hold.start()
        super().redraw()


def _isolated(overlay: Overlay, painter: QPainter, viewport: Viewport) -> None:
    painter.save()
    overlay(painter, viewport)
    painter.restore()
