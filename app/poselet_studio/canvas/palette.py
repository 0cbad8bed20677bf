"""Overlay colours. They are the same in both themes, and each has one meaning."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QColor

from poselets.media import colours

GREEN = QColor(colours.GREEN)
YELLOW = QColor(colours.YELLOW)
PINK = QColor(colours.PINK)
WHITE = QColor("#ffffff")
GREY = QColor(colours.GREY)
SHADOW = QColor(0, 0, 0, 150)  # under lines, so that they show on any photo
PLATE = QColor(18, 20, 24, 215)  # behind text on a photo

LEFT, RIGHT, MIDDLE = QColor(colours.LEFT), QColor(colours.RIGHT), QColor(colours.MIDDLE)
TRUE, FALSE = QColor(colours.TRUE), QColor(colours.FALSE)  # also what raises a score, and what lowers it
SELECTED = YELLOW
LABEL = WHITE  # a labelled object, beside what a model found
BEFORE = GREY  # the result of an earlier stage, beside that of a later one
OBJECTS = tuple(map(QColor, colours.OBJECTS))


def object_color(index: int) -> QColor:
    """The colour of an object, a detection or an individual."""
    return OBJECTS[index % len(OBJECTS)]


def tinted(opacity: NDArray[np.floating], color: QColor) -> NDArray[np.uint8]:
    """(height, width) opacities from 0 to 1 as RGBA pixels of one colour."""
    pixels = np.full((*opacity.shape, 4), color.getRgb(), np.uint8)
    pixels[..., 3] = 255 * opacity
    return pixels


def faded(color: QColor, opacity: float) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), round(255 * opacity))
