"""Which other poselets raise or lower one poselet's Q."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QWidget

from poselet_studio.state.navigation import Place
from poselet_studio.state.selection import PoseletRef
from poselet_studio.state.session import Session
from poselet_studio.state.words import ABOUT_SCORES, EVIDENCE_SCALE, signed
from poselet_studio.widgets.builders import column, label, row
from poselet_studio.widgets.crops import CropGrid
from poselet_studio.widgets.tiles import Tile
from poselet_studio.workspaces.poselets.tiles import jump_from, poselet_caption

_MIN_WEIGHT = 0.005  # a smaller weight would read as 0.00


class ContextPane(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._poselet = 0
        self._others: dict[int, np.ndarray] = {}
        self.grids = {sign: CropGrid(session.jobs, 116) for sign in (1, -1)}
        self._note = label(wrap=True)
        sides = row(spacing=10)
        for (sign, grid), heading in zip(
            self.grids.items(),
            ("Poselets that raise its score", "Poselets that lower its score"),
            strict=True,
        ):
            grid.caption_lines = 3
            grid.clicked.connect(partial(self._open, sign))
            sides.addLayout(column(label(heading, "heading", tip=ABOUT_SCORES), grid, spacing=2))
        layout = column(self._note, sides, margin=8)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_poselet(self, poselet: int, weights: np.ndarray) -> None:
        """`weights` is its row of the context layer."""
        self._poselet, models = poselet, self._session.models
        assert models.detector

        def tile(sign: int, index: int) -> Tile:
            other = int(self._others[sign][index])
            weight = signed(weights[other])
            tip = (
                f"When poselet #{other} agrees with this one, {weight} times the square root of its "
                "q is added to the log-odds of this one's Q.\nClick to see it."
            )
            return Tile(models.patch(other), poselet_caption(models, other, weight), tip)

        for sign, grid in self.grids.items():
            order = np.argsort(-sign * weights[: len(models.detector.poselets)], kind="stable")
            self._others[sign] = order[(sign * weights[order] >= _MIN_WEIGHT) & (order != poselet)]
            grid.present(len(self._others[sign]), partial(tile, sign), 0.6, "None.")
            grid.rewind()
        self._note.setText(
            "When one of these poselets finds a part of the same object, it adds evidence: at most the amount "
            "under it. "
            f"This poselet starts from a baseline of {signed(weights[-1])}, and its own match adds at most "
            f"{signed(weights[poselet])}. {EVIDENCE_SCALE} The amounts are learnt together, so similar poselets "
            "can offset each other."
        )

    def _open(self, sign: int, index: int) -> None:
        jump_from(
            self._session, self._poselet, Place("Poselets", None, PoseletRef(int(self._others[sign][index])))
        )
