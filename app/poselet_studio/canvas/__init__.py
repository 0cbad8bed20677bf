"""The photo canvas, and what is drawn on it."""

from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.canvas.widget import PhotoCanvas

__all__ = ["LegendEntry", "PhotoCanvas"]
