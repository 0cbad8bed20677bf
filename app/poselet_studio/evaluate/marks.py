"""How hits, false alarms and misses are named and drawn."""

from typing import NamedTuple

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.models.refs import Corners
from poselets.evaluation.error_kinds import NEAR_OVERLAP, Calls, Kind
from poselets.evaluation.matching import MIN_OVERLAP

HIT = LegendEntry("Hit", palette.TRUE, "box")
FALSE_ALARM = LegendEntry("False alarm", palette.FALSE, "box")
UNLABELLED = LegendEntry("Unlabelled detection", palette.GREY, "box")  # in a photo that is not complete
MISS = LegendEntry("Missed", palette.YELLOW, "box")
NEAR_MISS = LegendEntry("Its cluster", palette.PINK, "box")
LABEL = LegendEntry("Label", palette.WHITE, "dashed")

KINDS = {
    Kind.BACKGROUND: (
        "Background",
        f"It overlaps no labelled object by {NEAR_OVERLAP}. If it is a real one, label it.",
    ),
    Kind.DUPLICATE: ("Duplicate", "A stronger detection has already found this object."),
    Kind.POORLY_PLACED: (
        "Poorly placed",
        f"It is on a labelled object, but a hit needs an overlap of {MIN_OVERLAP}.",
    ),
}


class AlarmRef(NamedTuple):
    """A selection: a false alarm in the current photo."""

    box: Corners
    label: Corners | None = None  # the labelled object that it is on

    @classmethod
    def of(cls, call: Calls) -> "AlarmRef":
        """`call` is one row."""
        label = None if call.kind == Kind.BACKGROUND else tuple(call.instance_box.tolist())
        return cls(tuple(call.box.tolist()), label)
