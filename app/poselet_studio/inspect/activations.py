"""Activations before and after context: q against Q (Fig. 1 of the paper)."""

from functools import partial

import numpy as np
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStackedWidget

from poselet_studio import theme
from poselet_studio.canvas import LegendEntry, palette
from poselet_studio.inspect import comparison
from poselet_studio.inspect.card import ActivationCard, scores_of
from poselet_studio.inspect.comparison import Comparison
from poselet_studio.inspect.heat import HeatMap
from poselet_studio.inspect.scatter import LOWEST, Scatter
from poselet_studio.inspect.state import Inspection
from poselet_studio.inspect.view import Canvas, Commands, View, check_box
from poselet_studio.view import Viewport
from poselet_studio.views import marks
from poselet_studio.views.bars import Bar, Bars
from poselet_studio.views.slider import Slider
from poselet_studio.views.words import poselet_name, share, signed
from poselet_studio.widgets import boxed, button, column, count, label, row, tooltip
from poselets import boxes
from poselets.detection.clustering import DROPPED
from poselets.labels import Box

_ALL = -1
_BOLD_LINKS = 12  # neighbours that are drawn by their weight; the others get hairlines


class ActivationsView(View):
    def __init__(self, state: Inspection, commands: Commands) -> None:
        super().__init__(state, commands)
        self.heat = HeatMap(state, self)
        self.heat.arrived.connect(lambda: self.refresh() if self.isVisible() else None)
        for side in range(2):
            canvas = self.add_canvas(partial(self._paint, side), self._paint_selected)
            canvas.clicked.connect(self.on(partial(self._click, canvas)))
            canvas.double_clicked.connect(
                self.on(lambda *_: None if state.activation is None else commands["poselet"].trigger())
            )
            canvas.hovered.connect(self.on(partial(self._hover, canvas)))
        self.least = Slider(
            "Least score", LOWEST, 1, "Hide activations whose q and Q are both lower", log=True, form=".3f"
        )
        self.least.setFixedWidth(250)
        self.least.moved.connect(self.refresh)
        self.scatter = Scatter()
        self.scatter.chosen.connect(self.on(self._pick))
        self.poselets = Bars()
        self.poselets.chosen.connect(self.on(lambda key: state.filter(None if key == _ALL else key)))
        self.poselets.opened.connect(
            self.on(lambda key: None if key == _ALL else commands["poselet"].trigger())
        )
        heading = label("Poselets by best Q: click to filter", "heading")
        strip = row(self.scatter, boxed(column(heading, self.poselets, margin=6, spacing=2)), spacing=0)
        strip.setStretch(0, 1)
        strip.setStretch(1, 1)
        self.card = ActivationCard(state)
        self.reason = label(
            role="heading",
            wrap=True,
            tip="Of each poselet, the best activation that is consistent with this one adds the square root of its "
            "q times a learned weight to the log-odds of Q.",
        )
        self.neighbours = Bars()
        self.neighbours.chosen.connect(self.neighbours.choose)
        self.neighbours.chosen.connect(self.repaint_live)
        self.neighbours.opened.connect(self.on(self._pick))
        self.comparison = Comparison()
        self.comparison.emphasised.connect(self.repaint_live)
        self.reasons = QStackedWidget()
        self.reasons.addWidget(boxed(column(self.reason, self.neighbours, spacing=2)))
        self.reasons.addWidget(self.comparison)
        links = row(
            button("Its Poselet", commands["poselet"].trigger, tip="Open it in the gallery (P)"),
            button("Its Cluster", self.lead_on, tip="See the step at which clustering took it (Enter)"),
        )
        self.summary = label(wrap=True)
        advice = (
            "q scores each window alone. Q rescores it by the activations that predict the same keypoints, so "
            "parts of one object lift each other and strays sink.\n\nClick a blob, or a point in the plot, to see "
            "what made its Q. Shift+click a second to compare their keypoints."
        )
        self.pages = QStackedWidget()
        self.pages.addWidget(
            boxed(column(label("q and Q", "title"), self.summary, label(advice, "muted", wrap=True), None))
        )
        self.pages.addWidget(boxed(column(self.card, self.reasons, links)))
        tools = [check_box(commands["change"]), check_box(commands["heat"]), None, self.least]
        self.arrange(tools, column(self.pages), boxed(strip))

    def present(self) -> None:
        found, rescored, poselet = self.trace.activations, self.trace.context.Q, self.state.poselet
        wanted = np.maximum(np.maximum(found.q, rescored), LOWEST) >= self.least.value
        self.shown = np.flatnonzero(wanted if poselet is None else wanted & (found.poselet == poselet))
        self._centers, change = boxes.centers(found.window), rescored - found.q
        self._one_view = self.commands["change"].isChecked()
        self._radii = [
            marks.blob_radii(each, 18 if self._one_view else 13)
            for each in (abs(change) if self._one_view else found.q, rescored)
        ]
        self.canvases[1].setVisible(not self._one_view)
        self.scatter.present(found.q, rescored, self.shown)
        self._list_poselets()
        rose = int((change[self.shown] > 0).sum())
        self.summary.setText(
            f"Showing {len(self.shown):,} of {count(len(found), 'activation')}: context raised {rose:,} "
            f"and lowered {len(self.shown) - rose:,}."
        )
        self.heat.ask(poselet if self._wants_heat else None)

    def follow(self) -> None:
        activation, partner = self.state.activation, self.state.partner
        self.pages.setCurrentIndex(int(activation is not None))
        self.reasons.setCurrentIndex(int(partner is not None))
        if activation is not None:
            self.card.present(self.trace, activation)
            if partner is None:
                self._list_neighbours(activation)
            else:
                self.comparison.compare(self.trace, activation, partner)
        self.scatter.mark(activation, self._others if activation is not None and partner is None else [])
        self._write_legends()

    def step(self, steps: int) -> None:
        order = self.shown[np.argsort(-self.trace.context.Q[self.shown], kind="stable")]
        if len(order):
            at = np.flatnonzero(order == self.state.activation)
            self._pick(int(order[np.clip(at[0] + steps, 0, len(order) - 1) if len(at) else 0]))

    def lead_on(self) -> None:
        self.led_to.emit("Clusters")

    def _pick(self, activation: int | None) -> None:
        hypothesis = DROPPED if activation is None else int(self.trace.merges.assignment[activation])
        self.state.pick(None if hypothesis == DROPPED else hypothesis, activation)

    def _at(self, canvas: Canvas, x: float, y: float) -> int | None:
        return self.activation_at(x, y, self.shown, self._radii[self.canvases.index(canvas)][self.shown])

    def _click(self, canvas: Canvas, x: float, y: float) -> None:
        found, state = self._at(canvas, x, y), self.state
        if canvas.shift and state.activation is not None:
            state.pick(state.hypothesis, state.activation, found)
        else:
            self._pick(found)

    def _hover(self, canvas: Canvas, x: float, y: float) -> None:
        found, trace = self._at(canvas, x, y), self.trace
        text = (
            ""
            if found is None
            else f"{poselet_name(trace.activations.poselet[found])}\n{scores_of(trace, found)}"
        )
        canvas.setToolTip(tooltip(text))

    def _list_poselets(self) -> None:
        trace, color = self.trace, QColor(theme.colors().accent)
        best = np.zeros(len(trace.layers.context))
        np.maximum.at(best, trace.activations.poselet, trace.context.Q)
        fired = np.bincount(trace.activations.poselet, minlength=len(best)).tolist()
        tip = "Its best Q in this photo, and how often it fired. Double-click to open it in the gallery."
        rows = [
            Bar(
                _ALL,
                "All poselets",
                best.max(),
                share(best.max()),
                color,
                "The best Q in this photo",
                note=f"×{sum(fired):,}",
            )
        ]
        rows += [
            Bar(
                p,
                poselet_name(p),
                best[p],
                share(best[p]),
                marks.hue(p),
                tip,
                self.state.patch(p),
                f"×{fired[p]}",
                not fired[p],
            )
            for p in np.argsort(-best, kind="stable").tolist()
        ]
        scrolled = self.poselets.verticalScrollBar().value()
        self.poselets.present(rows, (0, 1))
        if self.state.poselet is not None:
            self.poselets.verticalScrollBar().setValue(scrolled)
        self.poselets.choose(_ALL if self.state.poselet is None else self.state.poselet)

    def _list_neighbours(self, activation: int) -> None:
        trace = self.trace
        neighbours, pulls = trace.context.neighbours[activation], trace.context.contributions[activation]
        order = np.argsort(-abs(pulls), kind="stable")
        order = order[neighbours[order] >= 0]
        apart = neighbours[order] != activation
        self._others, self._pulls = neighbours[order][apart], pulls[order][apart]
        bias, widest = float(trace.context.bias[activation]), max(float(abs(pulls).max()), 1e-6)
        self.reason.setText(
            f"{count(len(self._others), 'consistent neighbour')}. Log-odds of Q: {signed(bias + pulls.sum())}"
        )
        rows = [
            Bar(
                None,
                "Starts at",
                0,
                signed(bias),
                marks.UP,
                "The log-odds of Q from this activation's own margin, size and place, before any neighbour",
            )
        ]
        for poselet, neighbour, pull, q in zip(
            order.tolist(),
            neighbours[order].tolist(),
            pulls[order].tolist(),
            trace.activations.q[neighbours[order]].tolist(),
            strict=True,
        ):
            name = "Itself" if neighbour == activation else poselet_name(poselet)
            tip = (
                f"√{q:.3f}, the root of its q, times its weight. Click to find it; double-click to select it."
            )
            rows.append(
                Bar(
                    neighbour,
                    name,
                    pull,
                    signed(pull),
                    marks.UP if pull > 0 else marks.DOWN,
                    tip,
                    self.state.patch(poselet),
                )
            )
        self.neighbours.present(rows, (-widest, widest))
        self.neighbours.choose(None)

    def _write_legends(self) -> None:
        if self._one_view:
            keys = [
                LegendEntry("Rose", marks.UP),
                LegendEntry("Fell", marks.DOWN),
                LegendEntry("Area by change", palette.GREY),
            ]
        else:
            keys = [LegendEntry("Area by score, colour by poselet", marks.hue(0))]
        keys += self.heat.legend
        links = [LegendEntry("Raises Q", marks.UP, "line"), LegendEntry("Lowers Q", marks.DOWN, "line")]
        picked = (
            [LegendEntry("Selected", marks.SELECTED, "box"), *links]
            if self.state.partner is None
            else comparison.LEGEND
        )
        if self.state.activation is None:
            picked = []
        legends = self.legend(*keys, *(picked if self._one_view else ())), picked
        captions = (
            "What context changed: Q − q" if self._one_view else "q: each window alone",
            "Q: with context",
        )
        for canvas, legend, caption in zip(self.canvases, legends, captions, strict=True):
            if self._wants_heat and self.state.poselet is None:
                caption = "Choose a poselet below to see its heat map"
            canvas.legend, canvas.title = legend, caption

    @property
    def _wants_heat(self) -> bool:
        return self.commands["heat"].isChecked()

    def _paint(self, side: int, painter: QPainter, viewport: Viewport) -> None:
        trace, shown = self.trace, self.shown
        marks.dim(painter, viewport, trace.photo_size)
        if self.heat.image is not None and side == 0:
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(viewport.rect(Box(0, 0, *trace.photo_size)), self.heat.image)
        sides = self._radii[: 1 if self._one_view else 2]  # both photos keep one scale
        factor = min(marks.shrinkage(viewport, trace.photo_size, each[shown]) for each in sides)
        centers, radii = self._centers[shown], factor * self._radii[side][shown]
        if self._one_view:
            fell = (trace.activations.q >= trace.context.Q)[shown].astype(int)
            marks.draw_blobs(painter, viewport, centers, radii, fell, (marks.UP, marks.DOWN))
        else:
            marks.draw_blobs(painter, viewport, centers, radii, trace.activations.poselet[shown])

    def _paint_selected(self, painter: QPainter, viewport: Viewport) -> None:
        activation, found = self.state.activation, self.trace.activations
        if activation is None:
            return
        if self.state.partner is not None:
            self.comparison.paint(painter, viewport)
            return
        ends = np.stack(np.broadcast_arrays(self._centers[activation], self._centers[self._others]), axis=1)
        pulls, rest = self._pulls, np.arange(len(ends)) >= _BOLD_LINKS
        for color, side in (marks.UP, pulls > 0), (marks.DOWN, pulls <= 0):
            marks.draw_lines(painter, viewport, ends[rest & side], palette.faded(color, 0.4))
        for pair, pull in zip(ends[:_BOLD_LINKS], pulls.tolist(), strict=False):
            color, width = marks.UP if pull > 0 else marks.DOWN, 1 + 3 * abs(pull) / max(abs(pulls[0]), 0.2)
            marks.draw_lines(painter, viewport, pair[None], color, width)
            marks.draw_ring(painter, viewport.point(*pair[1].tolist()), 4, color, 1.5)
        if (pointed := self.neighbours.current) is not None:
            name = poselet_name(found.poselet[pointed])
            marks.draw_frame(
                painter, viewport, found.window[pointed], palette.WHITE, name, width=1.5, below=True
            )
        marks.draw_frame(
            painter,
            viewport,
            found.window[activation],
            marks.SELECTED,
            poselet_name(found.poselet[activation]),
        )
        marks.draw_ring(painter, viewport.point(*self._centers[activation].tolist()), 6, marks.SELECTED)
