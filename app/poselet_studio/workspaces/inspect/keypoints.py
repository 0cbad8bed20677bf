"""A detection's keypoints as they are exported, with the confidence and the heat map of each."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, Qt
from PySide6.QtGui import QImage, QPainter, QTransform

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_ring, side_colors
from poselet_studio.state.viewport import Viewport
from poselet_studio.widgets import marks
from poselet_studio.widgets.bars import Bar, Bars
from poselet_studio.widgets.builders import column, display_name, grow, label
from poselet_studio.workspaces.inspect.heat import heat_image, heat_legend
from poselet_studio.workspaces.inspect.poses import draw_poses, pose_legend
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import Commands, StageView, hint
from poselets.analysis import keypoint_maps
from poselets.assist import DOUBTFUL
from poselets.labels import Box, Detections

_ALL = -1
_ABOUT_CONFIDENCE = (
    "Confidence is the chance that the keypoint is within 5% of the object's length of its true place."
)


class _Pose(NamedTuple):
    found: Detections  # the one detection
    maps: np.ndarray  # (K, rows, columns)
    transform: np.ndarray  # (2, 3) from a sample's column and row to photo pixels


class KeypointsView(StageView):
    shows_tuning, next_view = False, "Mask"

    def __init__(self, state: InspectState, commands: Commands) -> None:
        super().__init__(state, commands)
        self.pose: _Pose | None = None
        self.keypoint = _ALL
        self._of: tuple[object, int] = None, -1  # the trace and the hypothesis
        self._heat = QImage()
        self.canvas, self.list = self.add_canvas(self._paint), Bars("Placing the keypoints…")
        self.canvas.clicked.connect(self.on(self._click))
        self.list.chosen.connect(self.on(self._choose))
        heading = label("Confidence; left of the line is doubtful", "heading", tip=_ABOUT_CONFIDENCE)
        how = hint("Click a keypoint to see its own heat map.")
        about = label(
            "The heat map is bright where the photo looks like the keypoint. The point may be put elsewhere, "
            "because it must also fit the rest of the pose.",
            "muted",
            wrap=True,
        )
        details = column(self.title, self.answer, about, heading, grow(self.list), spacing=4)
        self.arrange([*self.detection_tools(), how], details)

    @property
    def status(self) -> tuple[str, str] | None:
        if (model := self.state.models.model) and not model.poses:
            return "This model cannot place keypoints", "Label some objects with keypoints, and train again."
        return super().status

    def show_selection(self) -> None:
        trace, hypothesis = self.trace, self.hypothesis
        model, pixels = self.state.models.model, self.session.current.pixels
        if (self._of[0] is not trace or self._of[1] != hypothesis) and model and pixels is not None:
            self._of, self.pose, self.keypoint = (trace, hypothesis), None, _ALL
            found = trace.hypotheses[hypothesis : hypothesis + 1]
            self.session.jobs.run(lambda _: _Pose(*keypoint_maps(model, pixels, found)), self._take, key=self)
        self.title.setText(self.name(hypothesis))
        self.answer.clear()
        self.list.present((), rewind=False)
        if self.pose:
            self._describe(self.pose)
        self.canvas.legend = self.legend(
            *pose_legend(trace.skeleton), *heat_legend({"Looks a little like it": 0.3, "Very like it": 0.85})
        )
        self.canvas.refresh()

    def step(self, steps: int) -> None:
        self._choose(int(np.clip(self.keypoint + steps, _ALL, len(self.trace.skeleton.names) - 1)))

    def _take(self, pose: _Pose) -> None:
        self.pose, least = pose, self._least_sure(pose)
        self.keypoint = _ALL if least is None else least
        if self.isVisible():
            self.refresh_selection()

    def _choose(self, keypoint: int) -> None:
        self.keypoint = keypoint
        self.refresh_selection()

    def _click(self, x: float, y: float) -> None:
        if self.pose and self.detection_at(x, y) in (None, self.hypothesis):
            apart = np.hypot(*(self.pose.found.keypoints[0, :, :2] - (x, y)).T) * self.canvas.viewport.scale
            self._choose(int(apart.argmin()) if apart.min() < 20 else _ALL)
        else:
            self.click_detection(x, y)

    def _least_sure(self, pose: _Pose) -> int | None:
        shown = np.flatnonzero(pose.found.shown[0])
        return int(shown[pose.found.confidence[0, shown].argmin()]) if len(shown) else None

    def _describe(self, pose: _Pose) -> None:
        skeleton, shown, confidence = self.trace.skeleton, pose.found.shown[0], pose.found.confidence[0]
        names = list(map(display_name, skeleton.names))
        colors = side_colors(skeleton)
        worst = self._least_sure(pose)
        self.answer.setText(
            f"{shown.sum()} of its {len(names)} keypoints are in view, {(confidence[shown] < DOUBTFUL).sum()} of "
            f"those doubtful. The least sure is the {names[worst]} ({confidence[worst]:.2f})."
            if worst is not None
            else "None of its keypoints is likely to be in view."
        )
        mean = float(confidence[shown].mean()) if shown.any() else 0
        rows = [Bar(_ALL, "All keypoints", mean, f"{mean:.2f}", None, "The mean of those in view")]
        for k, value in enumerate(confidence.tolist()):
            bar = Bar(k, names[k], value, f"{value:.2f}", None, _ABOUT_CONFIDENCE, colors[k])
            rows.append(
                bar if shown[k] else bar._replace(value=0, number="–", note="not in view", faint=True)
            )
        self.list.present(rows, (0, 1), DOUBTFUL, rewind=False)
        self.list.choose(self.keypoint)
        maps = pose.maps[shown if self.keypoint == _ALL else [self.keypoint]]
        self._heat = heat_image(maps.max(axis=0, initial=0))
        self.canvas.caption = "Heat map: " + (
            "all keypoints" if self.keypoint == _ALL else names[self.keypoint]
        )

    def _paint(self, painter: QPainter, viewport: Viewport) -> None:
        self.darken(painter, viewport, 0.45)
        if (pose := self.pose) is None:
            return
        painter.save()
        painter.setClipRect(viewport.rect(Box(0, 0, *self.trace.photo_size)), Qt.ClipOperation.IntersectClip)
        painter.translate(viewport.left, viewport.top)
        painter.setTransform(QTransform(*(viewport.scale * pose.transform).T.ravel().tolist()), True)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        painter.drawImage(QPointF(-0.5, -0.5), self._heat)
        painter.restore()
        draw_poses(painter, viewport, self.trace.skeleton, pose.found)
        if (k := self.keypoint) != _ALL:
            at = viewport.point(*pose.found.keypoints[0, k, :2].tolist())
            draw_ring(painter, at, 9, palette.SELECTED)
            text = f"{display_name(self.trace.skeleton.names[k])} {pose.found.confidence[0, k]:.2f}"
            text = f"Least sure: {text}" if k == self._least_sure(pose) else text
            on_left = pose.found.keypoints[0, k, 0] < np.median(pose.found.keypoints[0, :, 0])
            aside = -painter.fontMetrics().horizontalAdvance(text) - 22 if on_left else 12  # off the body
            marks.draw_tags(painter, viewport, [(at + QPointF(aside, -8), text, palette.SELECTED)])
