"""Every recorded change to one photo."""

from itertools import groupby

from PySide6.QtWidgets import QWidget

from poselet_studio.shell.team.authorship import when
from poselet_studio.shell.team.tables import TextTable
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import button, display_name, label, row
from poselet_studio.widgets.dialogs import Dialog
from poselets.labels import Photo
from poselets.project import LogEntry, log_entries

MARK_NAMES = {
    "complete": "complete mark",
    "excluded": "excluded mark",
    "held_out": "held-out mark",
    "note": "flag",
    "extra": "attributes",
    "dismissed": "dismissed finding",
}


class HistoryDialog(Dialog):
    def __init__(self, parent: QWidget, session: Session, photo: Photo) -> None:
        super().__init__(parent, f"History of {photo.name}")
        names = {each.id: each.name for each in session.project.categories}
        objects = {each.id: f"{names[each.category_id]} {n}" for n, each in enumerate(photo.instances, 1)}

        def cells(entry: LogEntry) -> tuple[str, str, str]:
            what = objects.get(entry.object_id or 0) or MARK_NAMES.get(
                entry.subject, display_name(entry.subject)
            )
            return f"{entry.action.capitalize()} {what}", entry.change.author or "No name", when(entry.change)

        self.table = TextTable(("Change", "Who", "When"), 3)
        entries = map(cells, log_entries(session.project, [photo.id]))
        runs = [(each, len(list(same))) for each, same in groupby(entries)]
        self.table.fill([(what + f", {n} times" * (n > 1), *rest) for (what, *rest), n in reversed(runs)])
        note = label(
            "Newest first." if self.table.rows.cells else "Nobody has changed this photo yet.", "muted"
        )
        self.arrange(self.table, row(note, None, button("Close", self.accept, primary=True)))
        self.resize(520, 400)
