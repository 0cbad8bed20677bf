"""The hits' keypoint errors in pixels: for each keypoint, and for each confidence cut-off."""

from collections.abc import Iterable

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QSizePolicy, QTreeWidget, QTreeWidgetItem, QWidget

from poselet_studio.state.words import count
from poselet_studio.widgets.builders import column, display_name, grow, label, row, tooltip
from poselet_studio.widgets.figure_table import ABOUT_KEYPOINT_ERROR, ABOUT_PCK, error_cells, figure_table
from poselets.evaluation import TOLERANCE, KeypointErrors

_FIGURES = {"Mean": ABOUT_KEYPOINT_ERROR, "Median": ABOUT_KEYPOINT_ERROR, "Correct": ABOUT_PCK}
_CONFIDENCE = {
    "Confidence": "The model's estimate of the chance that a point is right. Each row leaves out the less sure points.",
    "Points": "The share of the points that are at least this sure.",
}
_OVERALL = (
    "Keypoints are off by {} on average (median {}). {} are correct: "
    f"within {TOLERANCE:.0%} of the object's length of their label."
)
_ROWS_IN_VIEW = 5
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class KeypointErrorTables(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.overall = label(role="heading", wrap=True, tip=f"{ABOUT_KEYPOINT_ERROR}\n{ABOUT_PCK}")
        self._scope = label(role="muted")
        self.by_keypoint = _table({"Keypoint": "The one with the largest mean error comes first."} | _FIGURES)
        self.by_confidence = _table(_CONFIDENCE | _FIGURES)
        tables = row(self.by_keypoint, self.by_confidence, spacing=16)
        self.setLayout(column(row(grow(self.overall), self._scope), tables, margin=8))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)

    def present(self, errors: KeypointErrors | None) -> None:
        self.setVisible(errors is not None)
        if errors is None:
            return
        points = errors.overall.points
        self.overall.setText(_OVERALL.format(*error_cells(errors.overall)))
        self._scope.setText(f"{count(points, 'point')}")
        worst_first = sorted(errors.by_keypoint.items(), key=lambda item: -item[1].mean)
        _fill(self.by_keypoint, ([display_name(name), *error_cells(each)] for name, each in worst_first))
        _fill(
            self.by_confidence,
            (
                [f"≥ {least}" if least else "Any", f"{each.points / points:.0%}", *error_cells(each)]
                for least, each in errors.by_confidence.items()
            ),
        )


def _table(columns: dict[str, str]) -> QTreeWidget:
    table = figure_table(list(columns))
    table.setSelectionMode(QTreeWidget.SelectionMode.NoSelection)
    table.header().setStretchLastSection(False)
    table.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
    table.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
    for index, meaning in enumerate(columns.values()):
        table.headerItem().setToolTip(index, tooltip(meaning))
        if index:
            table.headerItem().setTextAlignment(index, _RIGHT)
    return table


def _fill(table: QTreeWidget, rows: Iterable[list[str]]) -> None:
    scrolled = table.verticalScrollBar().value()
    table.clear()
    for cells in rows:
        item = QTreeWidgetItem(table, cells)
        for index in range(1, len(cells)):
            item.setTextAlignment(index, _RIGHT)
    table.setFixedHeight(table.header().sizeHint().height() + _ROWS_IN_VIEW * table.sizeHintForRow(0) + 2)
    table.verticalScrollBar().setValue(scrolled)
