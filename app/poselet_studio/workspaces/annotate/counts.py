"""How far the project is, and how often each keypoint is labelled."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QWidget

from poselet_studio.state.words import count
from poselet_studio.widgets.builders import button, display_name, label, row
from poselet_studio.widgets.dialogs import Dialog
from poselet_studio.workspaces.annotate.editor import Editor
from poselets.labels import Category, keypoint_counts
from poselets.project import Project

_COLUMNS = {
    "Category and keypoint": "",
    "Visible": "Objects in which it is placed and can be seen",
    "Occluded": "Objects in which it is placed but hidden",
    "Absent": "Objects in which it is not placed",
    "Placed": "The share of objects in which it is placed",
}


class CountsDialog(Dialog):
    def __init__(self, editor: Editor, parent: QWidget) -> None:
        super().__init__(parent, "Progress and Counts")
        project, jobs = editor.session.project, editor.session.jobs
        done, total = project.progress()
        statuses = [project.status(each) for each in project.names]
        started = sum(
            project.is_unfinished(each) and project.status(each).objects > 0 for each in project.names
        )
        others = {
            "in progress": started,
            "not started": total - done - started,
            "flagged": sum(each.flagged for each in statuses),
            "excluded": len(statuses) - total,
        }
        self.tree = QTreeWidget(columnCount=len(_COLUMNS))
        self.tree.setHeaderLabels(list(_COLUMNS))
        self.tree.header().setStretchLastSection(False)
        self.tree.header().setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        for index, tip in enumerate(_COLUMNS.values()):
            self.tree.headerItem().setToolTip(index, tip)
        _align(self.tree.headerItem())
        self.arrange(
            label(f"{done:,} of {count(total, 'photo')} complete", "title"),
            label("  ·  ".join(f"{number:,} {what}" for what, number in others.items()), "muted"),
            self.tree,
            row(None, button("Close", self.accept)),
        )
        self.resize(680, 600)
        job = jobs.run(lambda _: _count(project), self._fill, title="Counting")
        self.finished.connect(lambda: job.cancel())

    def _fill(self, counted: list[tuple[Category, int, np.ndarray]]) -> None:
        for category, objects, counts in counted:
            parent = QTreeWidgetItem(self.tree, [f"{category.name}: {count(objects, 'object')}"])
            for name, (absent, occluded, visible) in zip(
                category.skeleton.names, counts.tolist(), strict=True
            ):
                share = f"{(occluded + visible) / objects:.0%}" if objects else "–"
                _align(
                    QTreeWidgetItem(
                        parent, [display_name(name), f"{visible:,}", f"{occluded:,}", f"{absent:,}", share]
                    )
                )
        self.tree.expandAll()


def _count(project: Project) -> list[tuple[Category, int, np.ndarray]]:
    dataset = project.dataset()
    return [(each, *keypoint_counts(dataset.photos, each)) for each in dataset.categories]


def _align(item: QTreeWidgetItem) -> None:
    for index in range(1, len(_COLUMNS)):
        item.setTextAlignment(index, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
