"""A detection's top poselets, each with its match in the photo, its average and its examples (Fig. 7 of the paper)."""

from typing import NamedTuple

import numpy as np
from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QLayout, QSizePolicy

from poselet_studio.state import theme
from poselet_studio.state.jobs import Job
from poselet_studio.state.thumbnails import Thumbnails
from poselet_studio.state.viewport import Viewport
from poselet_studio.state.words import format_score
from poselet_studio.widgets.builders import grow, label, row
from poselet_studio.widgets.crops import window_crop
from poselet_studio.widgets.row_list import RowList
from poselet_studio.workspaces.inspect.state import InspectState
from poselets.analysis import Example, top_parts
from poselets.labels import Box

_PARTS, _EXAMPLES = 6, 3
_HEIGHT, _GAP = 66, 3  # of a picture, and between pictures
_LIKELY = 0.2  # a match in another photo needs this q to serve as an example
_TIP = (
    "Left to right: what the poselet matched in this photo, the average of its training examples, and examples. "
    "These are from its training photos if they are here, or else similar poses among your labels, or else its best "
    "matches in other open photos. Click to show it on the photo; double-click to open the poselet."
)


class Part(NamedTuple):
    key: int  # the activation
    poselet: int
    window: np.ndarray
    score: str
    tip: str = _TIP


def part_headings() -> QLayout:
    """For the columns of a `PartList`."""
    shares = {"This\nphoto": 1, "Learnt\naverage": 1, "The same part\nin other photos": _EXAMPLES}
    labels = {text: label(text, "muted", tip=_TIP) for text in shares}
    for each in labels.values():
        each.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return row(
        *(grow(labels[text], share) for text, share in shares.items()), margin=(4, 0, 10, 0), spacing=0
    )


class PartList(RowList[Part]):
    def __init__(self, state: InspectState) -> None:
        super().__init__()
        self._state, self._session = state, state.session
        self.row_height = _HEIGHT + self.fontMetrics().height() + 10
        self.verticalScrollBar().setSingleStep(self.row_height // 3)
        self.setMinimumHeight(self.row_height)
        self._found: dict[int, list[Example]] = {}  # by poselet
        self._crops = Thumbnails(state.session.jobs, self, capacity=100)
        self._crops.arrived.connect(self.viewport().update)
        state.session.examples.changed.connect(self._forget)

    def present(self, hypothesis: int | None) -> None:
        trace, model, rows = self._state.trace, self._state.models.model, []
        if trace and model and hypothesis is not None:
            for each in top_parts(trace, hypothesis, model.names, _PARTS):
                found, score = trace.activations, format_score(trace.activation_scores[each])
                rows.append(Part(each, int(found.poselet[each]), found.window[each], f"score {score}"))
        if [each.key for each in rows] != [each.key for each in self.rows]:
            self.verticalScrollBar().setValue(0)
        self.set_rows(rows)
        self._find_examples()

    def examples(self, poselet: int) -> list[Example]:
        """Those that are shown. A match in this very photo would only repeat the first picture."""
        here, found = self._session.current.photo_id, self._found.get(poselet, ())
        fit = (each for each in found if each.instance is not None or each.q >= _LIKELY)
        return [each for each in fit if each.photo_id != here][:_EXAMPLES]

    def paint_row(self, painter: QPainter, rect: QRectF, part: Part) -> None:
        models, look, line = self._state.models, theme.colors(), self.fontMetrics().height()
        if not (models.model and (picture := self._session.current.picture)):
            return
        rect = rect.adjusted(4, 3, -4, 0)
        shape = tuple(models.model.poselets.seeds.shape[part.poselet].tolist())
        painter.setPen(QColor(look.text))
        room = int(rect.width()) - self.fontMetrics().horizontalAdvance(part.score) - 8
        name = self.fontMetrics().elidedText(
            models.poselet_name(part.poselet), Qt.TextElideMode.ElideRight, room
        )
        painter.drawText(rect, Qt.AlignmentFlag.AlignLeft, name)
        painter.drawText(rect, Qt.AlignmentFlag.AlignRight, part.score)
        pitch = (rect.width() + _GAP) / (2 + _EXAMPLES)
        size = QSizeF(shape[1], shape[0]).scaled(pitch - _GAP, _HEIGHT, Qt.AspectRatioMode.KeepAspectRatio)
        top = rect.top() + line + 2 + (_HEIGHT - size.height()) / 2
        places = [QRectF(QPointF(rect.left() + n * pitch, top), size) for n in range(2 + _EXAMPLES)]
        painter.save()
        painter.setClipRect(places[0], Qt.ClipOperation.IntersectClip)
        painter.fillRect(places[0], QColor(look.canvas))
        picture.draw(painter, Viewport.placed(Box.from_corners(*part.window), places[0]), crisp=np.inf)
        painter.restore()
        painter.drawImage(places[1], models.patch(part.poselet))
        examples = self.examples(part.poselet)
        for example, place in zip(examples, places[2:], strict=False):
            crop = self._crops.get(*window_crop(example.source, example.transform, shape))
            painter.drawImage(place, crop or QImage())
        painter.setPen(QColor(look.muted))
        if not examples:
            text = (
                "No good match in\nthe other photos" if part.poselet in self._found else "Finding examples…"
            )
            painter.drawText(places[2].united(places[-1]), Qt.AlignmentFlag.AlignCenter, text)

    def _find_examples(self) -> None:
        """One poselet at a time, from the top."""
        jobs = self._session.jobs
        poselet = next((each.poselet for each in self.rows if each.poselet not in self._found), None)
        if poselet is None or self._state.models.detector is None:
            jobs.cancel(self)
        elif not any(key is self and not job.cancelled for job, key in jobs.active.items()):
            gather = self._session.examples.gatherer()

            def find(job: Job) -> list[Example]:
                return gather().best(poselet, job.check)

            jobs.run(find, lambda found: self._take(poselet, found), key=self)

    def _take(self, poselet: int, examples: list[Example]) -> None:
        self._found[poselet] = examples
        self.viewport().update()
        if self.isVisible():
            self._find_examples()

    def _forget(self) -> None:
        self._found = {}
        self._session.jobs.cancel(self)
        if self.isVisible():
            self._find_examples()
