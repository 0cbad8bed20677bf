"""Which photos are measured, and which are left out."""

from collections.abc import Callable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLayout, QSplitter, QWidget

from poselet_studio.state.words import count
from poselet_studio.widgets.builders import (
    DETAILS_WIDTH,
    boxed,
    button,
    column,
    label,
    row,
    scrolling,
    split,
    tooltip,
)
from poselet_studio.widgets.inputs import check_box
from poselet_studio.workspaces.evaluate.runs import Evaluation
from poselets.labels import mismatch_notice

_PROBLEMS_LISTED = 10

_CLEAR_GAP = 0.5  # points of AP


class ScopePanel(QWidget):
    def __init__(self, state: Evaluation, settings: Callable[[], str] = str) -> None:
        """`settings` describes those that the user has changed."""
        super().__init__()
        self._state, self._settings = state, settings
        self.text = label(role="muted", wrap=True)
        tip = "A model does better on the photos that it was trained on, so they are left out"
        self._trained = check_box("Include training photos", tip)
        self._trained.clicked.connect(state.set_include_trained)
        self._resume = button("Resume", state.runner.resume, tip="Scan the rest of the photos")
        self.setLayout(column(self.text, row(self._trained, None, self._resume), spacing=4))
        state.changed.connect(self._describe)
        self._describe()

    def _describe(self) -> None:
        state, found = self._state, self._state.comparison
        self._trained.setChecked(state.include_trained)
        self._trained.setVisible(state.include_trained or bool(found and found.trained_on))
        self._resume.setVisible(state.runner.paused and (found is None or found.waiting > 0))
        if found is None:
            self.text.setText(" ")
            return
        objects = len(state.runs[0].errors.objects) if state.runs else 0
        text = f"{count(objects, 'object')} in {count(found.photos, 'photo')}"
        text += f" so far; {found.waiting:,} to go." if found.waiting else "."
        if len(state.runs) == 2 and not found.waiting:
            worse, better = sorted(state.runs, key=lambda run: run.ap)
            gap = round(100 * better.ap, 1) - round(100 * worse.ap, 1)
            ahead = f" “{better.name}” is better here, by {gap:.1f} AP."
            text += ahead if gap >= _CLEAR_GAP else " The two curves have about the same AP."
        if found.trained_on and state.include_trained:
            text += f" The model was trained on {found.trained_on:,} of them, which flatters the result."
        left_out = {
            "used in training": found.trained_on * (not state.include_trained),
            "not complete": found.unfinished,
            "unreadable": len(found.problems),
        }
        if reasons := [f"{number:,} {reason}" for reason, number in left_out.items() if number]:
            text += f" Left out: {', '.join(reasons)}."
        if changes := self._settings():
            text += f" Your settings: {changes}."
        if state.finds and state.category:
            text += f" {mismatch_notice(state.finds.skeleton, state.category)}"
        self.text.setText(text.strip())
        rule = "Only photos that are marked complete count. Crowds and difficult objects are neither hits nor misses."
        self.text.setToolTip(tooltip("\n".join([rule, *found.problems[:_PROBLEMS_LISTED]])))


def beside_details(galleries: QWidget, details: QLayout) -> QSplitter:
    scroller = scrolling(boxed(details))  # for a short window
    scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroller.setMinimumWidth(DETAILS_WIDTH + 50)  # for the card's buttons
    halves = split(galleries, scroller)
    halves.setStretchFactor(0, 2)
    halves.setStretchFactor(1, 1)
    halves.setSizes([690, 360])
    return halves
