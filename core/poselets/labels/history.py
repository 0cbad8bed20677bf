"""Unlimited undo and redo."""

from poselets.labels.database import Conflict
from poselets.labels.edits import Edit
from poselets.labels.project import Change, Project


class History:
    """Applies edits to a project and remembers them. A step moves only once it is on disk."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.done: list[Edit] = []
        self.undone: list[Edit] = []

    def do(self, edit: Edit, continues: Edit | None = None) -> Change:
        """If the last step is `continues`, an edit of other photos, the two become one."""
        change = self.project.apply(edit)
        if self.done and self.done[-1] is continues:
            edit = Edit(edit.text, self.done.pop().photos + edit.photos)
        self.done.append(edit)
        self.undone.clear()
        return change

    def undo(self) -> Change:
        return self._step(self.done[-1].inverse(), self.done, self.undone)

    def redo(self) -> Change:
        return self._step(self.undone[-1], self.undone, self.done)

    def clear(self) -> None:
        self.done.clear()
        self.undone.clear()

    def _step(self, edit: Edit, source: list[Edit], target: list[Edit]) -> Change:
        try:
            change = self.project.apply(edit)
        except Conflict:
            source.pop()  # it would overwrite another window's work, now or later
            raise
        target.append(source.pop())
        return change
