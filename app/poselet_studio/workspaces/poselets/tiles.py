"""Examples and activations as tiles, and where a click on one leads."""

from functools import partial

import numpy as np
from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_skeleton, pen
from poselet_studio.canvas.legend import SIDES, LegendEntry
from poselet_studio.state.models.poselet import PoseletModels
from poselet_studio.state.navigation import Place
from poselet_studio.state.selection import ActivationRef, ObjectRef, PoseletRef
from poselet_studio.state.session import Session
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import format_score
from poselet_studio.widgets.crops import window_crop
from poselet_studio.widgets.tiles import Tile
from poselets.analysis import Example, PoseletActivations, window_transform
from poselets.labels import Skeleton, boxes
from poselets.models.poselet import Verdict
from poselets.project import Project

Shape = tuple[int, int]  # rows and columns of cells

EXAMPLE_LEGEND = (*SIDES, LegendEntry("Difference from the poselet's pose", palette.FALSE, "line"))
VERDICTS = {
    Verdict.TRUE: LegendEntry("✓ Right", palette.TRUE, "box"),
    Verdict.FALSE: LegendEntry("✗ Wrong", palette.FALSE, "box"),
    Verdict.UNKNOWN: LegendEntry("? Only roughly alike, or unlabelled", palette.GREY, "box"),
}
_MEANINGS = {
    Verdict.TRUE: "Right: a labelled object matches it.",
    Verdict.FALSE: "Wrong: no labelled object matches it.",
    Verdict.UNKNOWN: "The pose is only roughly alike, or the labels here do not say.",
}
_WEAK = 0.5  # q


def in_cells(place: QRectF, shape: Shape) -> Viewport:
    """Maps a poselet's cells to the place where its window is drawn."""
    return Viewport(
        place.width() / shape[1], place.center().x(), place.center().y(), place.right(), place.bottom()
    )


def example_tile(
    example: Example, seed: np.ndarray, shape: Shape, skeleton: Skeleton, keypoints: bool
) -> Tile:
    picture = window_crop(example.source, example.transform, shape)
    if example.instance is None:
        tip_q = f"{example.source.name}\nq is the chance that it is right here.\nClick to open it in Inspect."
        return Tile(picture, f"q {format_score(example.q)}" + ", weak" * (example.q < _WEAK), tip_q)
    caption = f"Differs {example.distance:.2f}"
    is_seed = example.distance < 1e-4
    tip = [
        example.source.name + ", mirrored" * example.is_mirrored,
        f"Its pose differs by {example.distance:.3f} from the one that defines the poselet, called its seed.",
        f"Of that, {example.residual:.3f} is from the keypoints' positions, and the rest from keypoints that only "
        "one of the two shows." * (not np.isnan(example.residual)),
        "Click to open it in Annotate." if example.photo_id is not None else "It is not in this project.",
    ]
    return Tile(
        picture,
        "Defining pose" if is_seed else caption,
        "\n".join(filter(None, tip)),
        overlay=partial(_draw_fit, example.points, seed, shape, skeleton) if keypoints else None,
    )


def poselet_caption(models: PoseletModels, poselet: int, value: str = "") -> str:
    """Its name and number on two lines, with a value after them."""
    part, comma, rest = models.poselet_name(poselet).rpartition(", ")
    lines = (part, rest) if comma else rest.rsplit(" ", 1)
    return "\n".join(lines) + (f"\n{value}" if value else "")


def jump_from(session: Session, poselet: int | None, place: Place) -> None:
    """Jump, so that Back returns to that poselet; or, for None, to the drawing."""
    session.current.select(None if poselet is None else PoseletRef(poselet))
    session.navigation.jump(place)


def open_example(session: Session, poselet: int | None, example: Example) -> None:
    if example.photo_id is None:
        session.messages.notify(f"{example.source} is not in this project")
    elif example.instance is None:
        assert poselet is not None and session.models.model
        size = example.transform[0, 0] * session.models.model.poselets.seeds.shape[poselet, ::-1]
        window = tuple(boxes.around(example.transform[:, 2], size).tolist())
        jump_from(session, poselet, Place("Inspect", example.photo_id, ActivationRef(poselet, window)))
    else:
        jump_from(session, poselet, Place("Annotate", example.photo_id, ObjectRef(example.instance)))


def activation_tile(
    project: Project, activation: PoseletActivations, shape: Shape, caption: str, tip: str
) -> Tile:
    """`activation` is one row."""
    verdict, source = Verdict(int(activation.verdict)), project.source(int(activation.photo))
    return Tile(
        window_crop(source, window_transform(activation.window, shape), shape),
        f"{VERDICTS[verdict].text[0]} {caption}",
        f"{source.name}\n{_MEANINGS[verdict]}\n{tip}",
        VERDICTS[verdict].color,
    )


def _draw_fit(
    points: np.ndarray | None,
    seed: np.ndarray,
    shape: Shape,
    skeleton: Skeleton,
    painter: QPainter,
    place: QRectF,
) -> None:
    if points is not None:
        viewport = in_cells(place, shape)
        draw_skeleton(painter, viewport, skeleton, points, radius=2.5, width=1)
        shared = (seed[:, 2] > 0) & (points[:, 2] > 0)
        ends = np.hstack([viewport.to_screen(each[shared, :2]) for each in (points, seed)]).tolist()
        painter.setPen(pen(palette.FALSE, 1.5))
        painter.drawLines([QLineF(*each) for each in ends])
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(palette.FALSE)
        for *_, x, y in ends:
            painter.drawEllipse(QPointF(x, y), 1.5, 1.5)
