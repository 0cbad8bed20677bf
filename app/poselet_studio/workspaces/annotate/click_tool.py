"""Making and correcting a mask with clicks."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QLineF
from PySide6.QtGui import QPainter

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import pen
from poselet_studio.state.jobs import Job
from poselet_studio.state.viewport import Viewport
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.masking import Masker
from poselet_studio.workspaces.annotate.shape_tools import MaskTool
from poselet_studio.workspaces.annotate.tool import Pointer
from poselets.assist import Click
from poselets.labels import Instance, Mask, poses

if TYPE_CHECKING:
    from poselets.assist import SamMasker


class ClickTool(MaskTool):
    name = "click_mask"

    def __init__(self, editor: Editor, masker: Masker) -> None:
        super().__init__(editor)
        self._masker, self._job = masker, Job()
        self._made: dict[tuple[int, Mask | None], list[Click]] = {}  # by object and mask, for undo
        self._waiting: list[Click] = []  # whose mask has not come yet
        self._owner: Instance | None = None  # of those, as it was selected

    @property
    def is_drawing(self) -> bool:
        return bool(self._waiting)

    def hint(self) -> str:
        if self.editor.selected:
            return "Click adds to the mask  ·  Right-click removes  ·  Enter starts a new object  ·  Esc ends"
        return "Click a new object to mask it  ·  Zoom in first if it is small  ·  Esc ends"

    def click(self, pointer: Pointer) -> None:
        editor, viewport = self.editor, pointer.viewport
        inside = all(0 <= place < side for place, side in zip(pointer.at, editor.size, strict=True))
        if not inside or (pointer.right and not (editor.selected or self._waiting)):
            return
        earlier, self._owner = self._clicks(), editor.selected
        self._waiting = [*earlier[len(self._settled()) :], Click(pointer.at, not pointer.right)]
        instance, clicks, size = self._target(), self._clicks(), editor.size
        first, view = len(self._settled()), max(viewport.width, viewport.height) / viewport.scale

        def work(sam: "SamMasker") -> Mask | None:
            changed = instance
            for last in range(first, len(clicks)):
                changed = poses.with_mask(changed, sam.click(changed, clicks[: last + 1], view), size)
            return changed.mask

        done = partial(self._take, editor.session.project, editor.current.photo_id, instance, clicks)
        self._job = self._masker.run(work, done, "click", "Finding the outline", self._failed) or Job()
        editor.changed.emit()

    def confirm(self) -> None:
        if not self._waiting:
            self.editor.select(None) if self.editor.selected else self.finished()

    def paint(self, painter: QPainter, viewport: Viewport, pointer: Pointer | None, dragging: bool) -> None:
        for click in self._clicks():
            at = viewport.point(*click.at)
            painter.setPen(pen(palette.WHITE, 1.5))
            painter.setBrush(palette.PLATE)
            painter.drawEllipse(at, 7, 7)
            painter.drawLine(QLineF(-3.5, 0, 3.5, 0).translated(at))
            if click.adds:
                painter.drawLine(QLineF(0, -3.5, 0, 3.5).translated(at))

    def _settled(self) -> list[Click]:
        """The clicks that made the selected object's mask."""
        selected = self.editor.selected
        return self._made.get((selected.id, selected.mask), []) if selected else []

    def _clicks(self) -> list[Click]:
        current = self._owner == self.editor.selected and not self._job.cancelled
        return self._settled() + self._waiting * current

    def _take(
        self,
        project: object,
        photo_id: int | None,
        instance: Instance,
        clicks: list[Click],
        mask: Mask | None,
    ) -> None:
        editor, session, self._waiting = self.editor, self.editor.session, []
        if not (
            session.project is project
            and editor.current.photo_id == photo_id
            and editor.selected == self._owner
        ):
            session.messages.notify("The mask was dropped, because the object or the photo changed meanwhile")
        elif mask == instance.mask:
            session.messages.notify("That click changed nothing. Use the brush (R) or the eraser (E).")
        else:
            self._made[instance.id, mask] = clicks
            self._commit("click mask", instance, mask)
        editor.changed.emit()

    def _failed(self, error: Exception) -> None:
        self._waiting = []
        self._masker.explain(error)
