"""The rows of the photo list: a thumbnail, a name and a status."""

from functools import partial

import numpy as np
from PIL import Image, ImageOps
from PySide6.QtCore import QAbstractListModel, QModelIndex, QObject, QPersistentModelIndex, QRect, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem

from poselet_studio.canvas.drawing import draw_highlight
from poselet_studio.state import theme
from poselet_studio.state.session import Session
from poselet_studio.state.thumbnails import Thumbnails
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import tooltip
from poselets.media import ImageSource
from poselets.project import Project

Index = QModelIndex | QPersistentModelIndex
THUMBNAIL = 56, 42


def describe(project: Project, photo_id: int) -> str:
    status = project.status(photo_id)
    if photo_id in project.missing or photo_id in project.replaced:
        return "File missing" if photo_id in project.missing else "File changed"
    if photo_id in project.misfits:
        return "Wrong size"
    if status.excluded:
        return "Excluded"
    if status.review:
        return (
            f"{status.review.capitalize()}, {count(status.objects, 'object')}"
            + ", held out" * status.held_out
        )
    parts = [count(status.objects, "object")] if status.objects else []
    parts += [f"{status.proposals} proposed"] if status.proposals else []
    parts = parts or ["No objects" if project.is_complete(photo_id) else "Not started"]
    return ", ".join(parts + ["held out"] * status.held_out)


class PhotoRows(QAbstractListModel):
    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self.ids: list[int] = []

    def set_ids(self, ids: list[int]) -> None:
        self.beginResetModel()
        self.ids = ids
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.ids)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role == Qt.ItemDataRole.DisplayRole:
            return self._session.project.names.get(self.ids[index.row()])
        if role == Qt.ItemDataRole.ToolTipRole:
            photo = self._session.project.photo(self.ids[index.row()])
            notes = [note for note in (photo.note, *(each.note for each in photo.instances)) if note]
            notes += [photo.review.note] if photo.review and photo.review.note else []
            return tooltip("\n".join([photo.name, *notes]))
        return None


class PhotoDelegate(QStyledItemDelegate):
    def __init__(self, session: Session, rows: PhotoRows) -> None:
        super().__init__(rows)
        self._session, self._rows = session, rows
        self.thumbnails = Thumbnails(session.jobs, self)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        project, photo_id, look = self._session.project, self._rows.ids[index.row()], theme.colors()
        if photo_id not in project.names:
            return
        status, rect = project.status(photo_id), option.rect.adjusted(6, 1, -4, -1)
        painter.save()
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        if option.state & QStyle.StateFlag.State_Selected:
            draw_highlight(painter, rect)
        painter.setOpacity(0.45 if status.excluded else 1)
        frame = QRect(rect.left() + 4, rect.center().y() - THUMBNAIL[1] // 2 + 1, *THUMBNAIL)
        self._paint_thumbnail(painter, frame, photo_id)

        marks = [("done", look.good)] * project.is_complete(photo_id) + [
            ("flag", look.warning)
        ] * status.flagged
        for place, (name, color) in enumerate(marks, 1):
            theme.draw_icon(
                painter, QRect(rect.right() - 19 * place, rect.center().y() + 2, 15, 15), name, color
            )
        text = QRect(frame.right() + 9, rect.top(), rect.right() - frame.right() - 13, rect.height() // 2)
        elided = option.fontMetrics.elidedText
        painter.setPen(QColor(look.text))
        name = elided(project.names[photo_id], Qt.TextElideMode.ElideLeft, text.width())
        painter.drawText(text, Qt.AlignmentFlag.AlignBottom, name)
        lost = any(photo_id in each for each in (project.missing, project.replaced, project.misfits))
        painter.setPen(QColor(look.error if lost else look.muted))
        state = elided(
            describe(project, photo_id), Qt.TextElideMode.ElideRight, text.width() - 19 * len(marks)
        )
        painter.drawText(text.translated(0, text.height() + 2), Qt.AlignmentFlag.AlignTop, state)
        painter.restore()

    def _paint_thumbnail(self, painter: QPainter, frame: QRect, photo_id: int) -> None:
        project, size = self._session.project, frame.size() * painter.device().devicePixelRatioF()
        key = project.source(photo_id), size.width(), size.height()
        image = self.thumbnails.get(key, partial(_thumbnail, *key))
        if image is None or image.isNull():
            painter.fillRect(frame, QColor(theme.colors().canvas))
        else:
            painter.drawImage(frame, image)


def _thumbnail(source: ImageSource, width: int, height: int) -> np.ndarray:
    small = Image.fromarray(source.read(2 * width))
    return np.asarray(ImageOps.fit(small, (width, height), centering=(0.5, 0.3)))
