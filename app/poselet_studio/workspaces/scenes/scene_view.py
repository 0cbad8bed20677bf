"""The photo's detections beside its scene, over the timeline of the search, with the figures on the right."""

from collections.abc import Mapping

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.state import theme
from poselet_studio.state.words import count, signed
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import boxed, column, display_name, label, row, split, toolbar
from poselet_studio.widgets.timeline import Timeline, TimelineSteps
from poselet_studio.workspaces.scenes import marks
from poselet_studio.workspaces.scenes.canvases import RawCanvas, SceneCanvas
from poselet_studio.workspaces.scenes.state import Pick, SceneState
from poselets.labels import Box
from poselets.models.scene import SceneScore, SceneTrace

_KINDS = {
    "add": LegendEntry("Object added", palette.TRUE),
    "move": LegendEntry("Object and parts moved", palette.GREY),
    "remove": LegendEntry("Too little evidence: removed", palette.FALSE),
}
_ABOUT_LIKELIHOOD = (
    "How well this scene explains the raw detections, compared with an empty scene. "
    "Higher is better, and the search tries to raise it."
)
_ABOUT_PRIOR = (
    "How typical this scene is of the training photos. Compare it only between scenes with the same number of "
    "objects. The search uses how parts are arranged, but not the usual number or position of objects."
)
_TIMELINE_HEIGHT = 165


class SceneView(QWidget):
    def __init__(self, state: SceneState, commands: Mapping[str, QAction]) -> None:
        super().__init__()
        self._state = state
        self.raw, self.canvas = RawCanvas(state), SceneCanvas(state)
        self.timeline = Timeline(
            "The scene's log likelihood after each step of the search. The line marks the final value.",
            "Total evidence as the search goes on",
        )
        self.timeline.setFixedHeight(_TIMELINE_HEIGHT)
        self.title, self.explanation = label(role="title", wrap=True), label(role="muted", lines=4)
        self.likelihood, self.prior = label(tip=_ABOUT_LIKELIHOOD), label(tip=_ABOUT_PRIOR)
        self.objects = Bars("Double-click the scene to add an object.")
        self.parts = Bars("Select an object to see what each of its parts adds.")
        self._parts_heading = label("Evidence from each part", "heading")
        self.figure = boxed(row(self.raw, self.canvas, spacing=1))
        details = column(
            self.title,
            self.explanation,
            row(label("Total evidence", tip=_ABOUT_LIKELIHOOD), None, self.likelihood),
            row(label("How typical (log prior)", tip=_ABOUT_PRIOR), None, self.prior),
            label("Evidence for each object", "heading"),
            self.objects,
            self._parts_heading,
            self.parts,
            margin=10,
        )
        edits = toolbar(*(commands[name] for name in ("add", "remove", "refine", "reset")))
        self.setLayout(
            column(split(boxed(column(edits, self.figure, self.timeline, spacing=0)), boxed(details)))
        )

        self.timeline.moved.connect(state.go_to)
        self.objects.chosen.connect(lambda number: state.select(Pick(number)))
        self.objects.opened.connect(lambda _: self.zoom_to_selection())
        self.parts.chosen.connect(lambda element: state.select(state.pick and Pick(state.pick.row, element)))
        state.traced.connect(self._show_search)
        state.changed.connect(self._present)
        theme.changed.connect(self._show_search)
        self._show_search()
        self._present()

    def zoom_to_selection(self) -> None:
        if (pick := self._state.pick) and (shown := self._state.shown) and (trace := self._state.trace):
            box = trace.model.layout.box(shown.scene.pose[pick.row, 0] * (1, 1, 1.3))
            self._state.session.view.show_box(Box.from_corners(*box))

    def _show_search(self) -> None:
        trace = self._state.trace
        steps, values = (trace.search.steps, trace.search.cumulative_gain) if trace else ((), np.zeros(1))
        top = max(values.max(), 1)
        kinds = np.array([[*_KINDS].index(step.kind) for step in steps], int)
        texts = "0", f"{abs(values[-1]):,.0f}", f"{top:,.0f}" * bool(steps)
        self.timeline.pause()
        self.timeline.present(
            TimelineSteps(
                values[1:] / top, kinds, [*_KINDS.values()], values[-1] / top, texts, np.arange(len(steps))
            )
        )

    def _present(self) -> None:
        state, trace, shown = self._state, self._state.trace, self._state.shown
        self.timeline.show_position(state.position)
        if not (trace and shown):
            self.title.setText(
                state.problem or ("Searching…" if state.models.model else "Loading the model…")
            )
            if state.session.current.photo is None or state.session.current.problem:
                self.title.setText("No photo to search")
            for each in self.likelihood, self.prior, self.explanation:
                each.clear()
            self.objects.present([])
            self.parts.present([])
            return
        self.title.setText(
            f"{count(len(shown.scene), 'object')}: {trace.model.layout.category}"
            if len(shown.scene)
            else "Empty scene"
        )
        self.likelihood.setText(signed(shown.gain, 1))
        self.prior.setText(signed(shown.log_prior, 1) if np.isfinite(shown.log_prior) else "impossible")
        self.explanation.setText(self._explanation(trace, shown))
        self.objects.present(_object_bars(trace, shown), rewind=False)
        self.objects.choose(state.pick.row if state.pick else None)
        self.parts.present(_part_bars(trace, shown, state.pick.row) if state.pick else [])
        owner = f" of {trace.model.layout.category} {state.pick.row + 1}" if state.pick else ""
        self._parts_heading.setText(f"Evidence from each part{owner}")
        self.parts.choose(state.pick.element if state.pick else None)
        self.parts.setFixedHeight(min(len(trace.model.layout.elements), 7) * self.parts.row_height)

    def _explanation(self, trace: SceneTrace, shown: SceneScore) -> str:
        state, search = self._state, trace.search
        if shown.crowded.any():
            return "This scene is not allowed: objects may overlap by 30% at most."
        if state.edited:
            difference = shown.gain - search.cumulative_gain[-1]
            return f"Your scene's log likelihood differs from the search's result by {signed(difference, 1)}."
        if state.position >= len(search.steps):
            return (
                "Simple detectors gave the marks on the left. An object's evidence is how much better the marks are "
                "explained with it than without. Those with enough are kept."
            )
        step = search.steps[state.position]
        if step.kind == "add":
            name = trace.model.layout.detectors[trace.raw.detector[step.source]]
            return f"The circled {name} detection suggested an object, with evidence {step.change:,.1f}."
        if step.kind == "move":
            return f"An object and its parts moved to where they fit best: {signed(step.change, 1)}."
        margin = trace.model.acceptance.margin(step.pose[0, 2])
        return (
            f"An object was removed. Its evidence was {-step.change:,.1f}, and its size needs {margin:,.0f}."
        )


def _object_bars(trace: SceneTrace, shown: SceneScore) -> list[Bar]:
    name = trace.model.layout.category
    return [
        Bar(
            number,
            f"{name} {number + 1}",
            gain,
            signed(gain, 0),
            palette.TRUE if gain > margin else palette.FALSE,
            f"Its evidence is what it adds to the log likelihood: {gain:,.1f}. It needs {margin:,.0f} to be kept. "
            f"Its score, the chance that it is real, is {score:.1%}.",
            note=f"needs {margin:,.0f}",
        )
        for number, (gain, margin, score) in enumerate(
            zip(shown.gains, shown.margins, shown.detections.score, strict=True)
        )
    ]


def _part_bars(trace: SceneTrace, shown: SceneScore, number: int) -> list[Bar]:
    layout = trace.model.layout
    tip = (
        "Detections near a part raise its evidence, and their absence lowers it. A very small part has none."
    )
    return [
        Bar(
            element,
            display_name(name),
            share,
            signed(share, 0) if present else "none",
            palette.TRUE if share >= 0 else palette.FALSE,
            tip,
            marks.color(layout.detector_of[element]),
            faint=not present,
        )
        for element, (name, share, present) in enumerate(
            zip(layout.elements, shown.shares[number], shown.scene.present[number], strict=True)
        )
    ]
