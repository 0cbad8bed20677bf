"""Overlay colours, from Okabe and Ito's set for colour-blind viewers. They are the same in both themes."""

from PySide6.QtGui import QColor

ORANGE = QColor("#e69f00")
SKY = QColor("#56b4e9")
GREEN = QColor("#009e73")
YELLOW = QColor("#f0e442")
BLUE = QColor("#0072b2")
VERMILION = QColor("#d55e00")
PINK = QColor("#cc79a7")
WHITE = QColor("#ffffff")
GREY = QColor("#b8bec6")
SHADOW = QColor(0, 0, 0, 150)  # under lines, so that they show on any photo
PLATE = QColor(18, 20, 24, 215)  # behind text on a photo

LEFT, RIGHT, MIDDLE = ORANGE, SKY, WHITE
TRUE, FALSE = SKY, VERMILION
SERIES = (GREEN, PINK, YELLOW, BLUE, VERMILION, SKY, ORANGE)


def faded(color: QColor, opacity: float) -> QColor:
    return QColor(color.red(), color.green(), color.blue(), round(255 * opacity))
