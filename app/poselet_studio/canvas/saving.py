"""Saving a view as a picture."""

from pathlib import Path

from PySide6.QtCore import QIODevice, QPoint, QSaveFile
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QWidget

from poselets.errors import PoseletsError

_PNG_SCALE = 2


def save_view(widget: QWidget, path: Path) -> None:
    """Save any widget as SVG or, for another suffix, as PNG at twice its size."""
    file = QSaveFile(str(path))
    if file.open(QIODevice.OpenModeFlag.WriteOnly):
        if path.suffix.lower() == ".svg":
            drawing = QSvgGenerator(QSvgGenerator.SvgVersion.Svg11)  # the version that can clip
            drawing.setOutputDevice(file)
            drawing.setSize(widget.size())
            drawing.setViewBox(widget.rect())
            drawing.setResolution(widget.logicalDpiX())
            with QPainter(drawing) as painter:
                _render(widget, painter)
        else:
            image = QImage(widget.size() * _PNG_SCALE, QImage.Format.Format_RGB32)
            image.setDevicePixelRatio(_PNG_SCALE)
            with QPainter(image) as painter:
                _render(widget, painter)
            image.save(file, "PNG")  # type: ignore[call-overload]
        if file.commit():
            return
    raise PoseletsError(f"{path} cannot be written: {file.errorString()}")


def _render(widget: QWidget, painter: QPainter) -> None:
    """Canvases repaint from their sources while this runs, instead of from their cached pixels."""
    widget.window().setProperty("saving", True)
    try:
        widget.render(painter, QPoint())
    finally:
        widget.window().setProperty("saving", False)
