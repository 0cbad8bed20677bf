"""How far apart two people placed the same keypoints, beside the model's error; and the worst cases."""

import numpy as np
from numpy.typing import NDArray
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_keypoint, draw_ring, draw_suggested_point, draw_tag, outlined
from poselet_studio.canvas.legend import LegendEntry
from poselet_studio.canvas.widget import LoadedCanvas
from poselet_studio.shell.team.authorship import who
from poselet_studio.shell.team.tables import TextTable
from poselet_studio.state.importing import import_then
from poselet_studio.state.jobs import Job
from poselet_studio.state.navigation import Place
from poselet_studio.state.pictures import Picture
from poselet_studio.state.selection import ObjectRef
from poselet_studio.state.session import Session
from poselet_studio.state.viewport import Viewport, ViewState
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import (
    boxed,
    button,
    column,
    display_name,
    empty_state,
    grow,
    label,
    row,
    stack,
)
from poselet_studio.widgets.dialogs import Dialog
from poselet_studio.widgets.inputs import combo_box
from poselets.evaluation import LabelPair, keypoint_agreement, label_pairs, with_predictions
from poselets.labels import Box, Category

_COLORS = palette.LABEL, palette.PINK, palette.GREEN  # the two people, and the model
_MOST_CASES = 200
_ADVICE = (
    "In Team > Share Photos, give some photos to everyone. Once you have merged their shares, "
    "this shows how far apart they placed each keypoint."
)


class _CasePane(LoadedCanvas):
    def __init__(self, view: ViewState) -> None:
        super().__init__(view)
        self.case: LabelPair | None = None
        self.keypoint, self.tag = 0, ""

    def paint_overlay(self, painter: QPainter, viewport: Viewport) -> None:
        if not (case := self.case):
            return
        for index in np.flatnonzero(np.isfinite(case.distances)):
            a, b = (viewport.point(*each) for each in case.points[:, index])
            for pen in outlined(palette.SELECTED if index == self.keypoint else palette.GREY):
                painter.setPen(pen)
                painter.drawLine(a, b)
        for x, y in _placed(case.predicted):
            draw_suggested_point(painter, viewport.point(x, y), _COLORS[2], 4)
        for x, y in _placed(case.points[1]):
            draw_ring(painter, viewport.point(x, y), 6, _COLORS[1])
        for x, y in _placed(case.points[0]):
            draw_keypoint(painter, viewport.point(x, y), _COLORS[0], 3.5)
        x, y = case.points[:, self.keypoint].min(axis=0) - 10 / viewport.scale
        draw_tag(painter, viewport, viewport.point(x, y), self.tag, palette.SELECTED)


class AgreementDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Agreement Between Labellers")
        self._session, self._project, self._view = session, session.project, ViewState(self)
        self._categories = self._project.categories
        self._model_notes: dict[Category, str] = {}
        self._found: dict[Category, list[LabelPair]] = {}
        self._groups: list[tuple[Category, tuple[str, ...]]] = []  # with the two people, or none for everyone
        self._cases: list[tuple[LabelPair, int]] = []  # with the keypoint that each is listed for
        self.group = combo_box("Who", "Whose labels to compare")
        self.keypoints = TextTable(("Keypoint", "Pairs", "Mean", "Median", "Worst", "Model"), 1)
        self.cases = TextTable(("Photo", "Keypoint", "Pixels"), 2)
        self.pane, self.note = _CasePane(self._view), label(role="muted", wrap=True, lines=3)
        left = boxed(
            column(
                row(label("Distance in pixels", "heading"), None, self.group),
                grow(self.keypoints),
                self.note,
                label("Worst cases", "heading"),
                grow(self.cases),
            )
        )
        left.setFixedWidth(440)
        nothing = empty_state("No object has been labelled by two people", _ADVICE)
        self._pages = stack(empty_state("", "Comparing…"), nothing, row(left, self.pane, spacing=12))
        self._open = button("Open in Annotate", self._open_case, primary=True)
        self._open.hide()
        self.arrange(grow(self._pages), row(None, button("Close", self.reject), self._open))
        self.resize(min(parent.width() - 120, 1200), min(parent.height() - 70, 800))

        self.group.activated.connect(self._show_group)
        self.keypoints.selectionModel().currentRowChanged.connect(self._list_cases)
        self.cases.selectionModel().currentRowChanged.connect(self._show_case)
        self.cases.doubleClicked.connect(self._open_case)
        session.document.opened.connect(self.reject)
        session.jobs.run(
            lambda _: {each: label_pairs(self._project, each) for each in self._categories},
            self._take,
            key=self,
        )

    def done(self, result: int) -> None:
        for key in (self, self.pane):
            self._session.jobs.cancel(key)
        super().done(result)

    def _take(self, found: dict[Category, list[LabelPair]]) -> None:
        self._found = {category: each for category, each in found.items() if each}
        self._pages.setCurrentIndex(2 if self._found else 1)
        for category, own in self._found.items():
            pairs = sorted(set(map(_people, own)))
            for people in [()] * (len(pairs) > 1) + pairs:
                self._groups.append((category, people))
                self.group.addItem(
                    f"{category.name}: " * (len(self._found) > 1) + (" and ".join(people) or "Everyone")
                )
        if self._found:
            self._open.show()
            self._model_notes = dict.fromkeys(self._found, "Loading the model…")
            self.group.setCurrentIndex(0)
            self._show_group()
            import_then(self._session.jobs, "poselet_studio.state.models.poselet", self._wait_for_model, self)

    def _wait_for_model(self) -> None:
        self._session.models.changed.connect(self._run_model)
        self._run_model()

    def _run_model(self) -> None:
        models = self._session.models
        if not (detector := models.detector):
            return
        category, name, project = models.category, models.name, self._project
        self._found = {key: [e._replace(predicted=None) for e in own] for key, own in self._found.items()}
        self._model_notes = dict.fromkeys(
            self._found, "Train a model of this category to see its error here."
        )
        self._session.jobs.cancel(self)
        if category in self._found:
            found, threshold = self._found[category], models.threshold

            def measure(job: Job) -> tuple[list[LabelPair], int]:
                propose = models.kind.propose(detector, threshold)
                skeletons = category.skeleton, detector.model.info.skeleton
                measured = with_predictions(
                    found, project, lambda image: propose(image)[0], skeletons, job.report
                )
                hits = (each for each in measured if each.predicted is not None)
                return measured, sum(
                    detector.model.trained_on(project.source(each.photo_id)) for each in hits
                )

            def show(result: tuple[list[LabelPair], int]) -> None:
                self._found[category], seen = result
                hits = sum(each.predicted is not None for each in result[0])
                note = f"The last column is the mean distance from the model “{name}” to the two labellers. "
                note += f"It found {hits:,} of {count(len(found), 'object')}"
                self._model_notes[category] = (
                    note + f", and was trained on {seen:,} of those" * bool(seen) + "."
                )
                self._show_group()

            self._model_notes[category] = f"Running {name} on these photos…"
            self._session.jobs.run(measure, show, key=self, title="Measuring the model")
        self._show_group()

    def _chosen(self) -> tuple[Category, list[LabelPair]]:
        category, people = self._groups[self.group.currentIndex()]
        return category, [each for each in self._found[category] if people in ((), _people(each))]

    def _show_group(self) -> None:
        category, found = self._chosen()
        keypoint, case = (max(each.currentIndex().row(), 0) for each in (self.keypoints, self.cases))
        *rows, total = keypoint_agreement(found, category)
        self.keypoints.fill(
            [(display_name(name), f"{n:,}", *map(_pixels, rest)) for name, n, *rest in (total, *rows)]
        )
        self.note.setText(self._model_notes[category])
        self.keypoints.selectRow(min(keypoint, len(rows)))
        self.cases.selectRow(max(min(case, len(self._cases) - 1), 0))

    def _list_cases(self) -> None:
        """Those of the selected keypoint, or else each object with its worst."""
        (category, found), chosen = self._chosen(), self.keypoints.currentIndex().row() - 1
        gaps = np.nan_to_num([each.distances for each in found], nan=-1)
        columns = gaps.argmax(axis=1) if chosen < 0 else np.full(len(gaps), chosen)
        worst = gaps[np.arange(len(gaps)), columns]
        order = [i for i in np.argsort(-worst, kind="stable")[:_MOST_CASES] if worst[i] >= 0]
        self._cases = [(found[i], int(columns[i])) for i in order]
        names, keypoints = self._project.names, category.skeleton.names
        self.cases.fill(
            [
                (names.get(e.photo_id, ""), display_name(keypoints[k]), _pixels(e.distances[k]))
                for e, k in self._cases
            ]
        )
        self.cases.selectRow(0)

    def _show_case(self) -> None:
        place, pane = self.cases.currentIndex().row(), self.pane
        (case, pane.keypoint), (_, keypoint, gap) = self._cases[place], self.cases.rows.cells[place]
        is_new = not pane.case or pane.case.photo_id != case.photo_id
        pane.case, pane.tag = case, f"{keypoint}: {gap} px"
        first, second = _people(case)
        pane.legend = [LegendEntry(first, _COLORS[0]), LegendEntry(second, _COLORS[1], "ring")]
        pane.legend += [LegendEntry("Model", _COLORS[2], "diamond")] * (case.predicted is not None)
        points = _placed(case.points)
        self._view.show_box(Box.from_corners(*points.min(axis=0) - 15, *points.max(axis=0) + 15))
        if is_new and case.photo_id in self._project:
            pane.show_picture(None)
            source, show = self._project.source(case.photo_id), pane.show_picture
            self._session.jobs.run(
                lambda _: Picture(source.read()), show, key=pane, failed=show, lane="photos"
            )
        pane.redraw()

    def _open_case(self) -> None:
        if (place := self.cases.currentIndex().row()) >= 0:
            case, keypoint = self._cases[place]
            selection = None if case.object_id is None else ObjectRef(case.object_id, keypoint)
            self._session.navigation.jump(Place("Annotate", case.photo_id, selection))
            self.accept()


def _people(case: LabelPair) -> tuple[str, ...]:
    return tuple(map(who, case.changes))


def _placed(points: NDArray[np.floating] | None) -> NDArray[np.floating]:
    """(n, 2) those of the points that are not NaN."""
    return np.empty((0, 2)) if points is None else points[np.isfinite(points[..., 0])]


def _pixels(distance: float) -> str:
    return f"{distance:,.1f}" if np.isfinite(distance) else "–"
