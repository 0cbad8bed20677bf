"""Two versions of a photo's labels side by side, for the user to choose between."""

from collections.abc import Hashable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QKeySequence, QPainter, QShortcut
from PySide6.QtWidgets import QCheckBox, QListWidget, QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import draw_box, draw_ring, draw_skeleton, draw_tag
from poselet_studio.canvas.legend import SIDES, LegendEntry
from poselet_studio.canvas.masks import draw_mask
from poselet_studio.canvas.widget import LoadedCanvas
from poselet_studio.state import theme
from poselet_studio.state.jobs import Jobs
from poselet_studio.state.pictures import Picture
from poselet_studio.state.viewport import Viewport, ViewState
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import button, column, display_name, label, row
from poselets.labels import Box, Difference, Photo, Skeleton, boxes, size_mismatch
from poselets.project import Choice, Merge, PhotoPair

_CHOSEN = {Choice.MINE: "mine", Choice.THEIRS: "theirs", Choice.BOTH: "both"}
_LEGEND = LegendEntry("Different", palette.YELLOW, "box"), LegendEntry("Same", palette.GREY, "box")
_FIELD_NAMES = {
    "box": "box",
    "mask": "mask",
    "crowd": "ignore mark",
    "difficult": "difficult mark",
    "note": "flag",
    "extra": "attributes or flags",
}


class Explanation(NamedTuple):
    """What is shown of two versions."""

    titles: tuple[str, str]
    text: str
    differences: list[Difference]
    can_keep_both: bool = True


class _LabelPane(LoadedCanvas):
    """One side. Both zoom and pan together."""

    def __init__(self, view: ViewState) -> None:
        super().__init__(view)
        self.photo = Photo(0, "")
        self.skeletons: dict[int, Skeleton] = {}
        self.differing: dict[int, tuple[int, ...]] = {}  # keypoints, by the `id()` of their object

    @property
    def placeholder(self) -> str:
        loaded = self.loaded
        return size_mismatch(self.photo, loaded.size) if isinstance(loaded, Picture) else super().placeholder

    @property
    def photo_size(self) -> tuple[int, int] | None:
        """Labels are drawn even if the file cannot be read."""
        labelled = max(self.photo.width, 1), max(self.photo.height, 1)
        return super().photo_size if isinstance(self.loaded, Picture) else labelled

    def paint_overlay(self, painter: QPainter, viewport: Viewport) -> None:
        for each in self.photo.instances:
            differs = id(each) in self.differing
            color = palette.YELLOW if differs else palette.GREY
            if each.mask:
                draw_mask(painter, viewport, each.mask, color, 0.15)
            draw_box(painter, viewport, each.box, color, width=1.5 if differs else 1)
            draw_skeleton(
                painter, viewport, self.skeletons[each.category_id], each.points, None if differs else color
            )
            if each.individual:
                draw_tag(painter, viewport, viewport.point(each.box.x, each.box.y), each.individual, color)
            for x, y, state in each.points[list(self.differing.get(id(each), ())) if each.keypoints else []]:
                if state:
                    draw_ring(painter, viewport.point(x, y), 9, palette.YELLOW)


class ConflictView(QWidget):
    chosen = Signal()

    def __init__(self, merge: Merge, jobs: Jobs, pairs: Mapping[Hashable, PhotoPair] | None = None) -> None:
        """`pairs` are by their keys in `choices`. By default they are the merge's disagreements, by photo id."""
        super().__init__()
        self.choices: dict[Any, Choice] = {}
        pairs = pairs or {each.mine.id: each for each in merge.disagreements}
        self._keys, self._pairs = list(pairs), list(pairs.values())
        self._merge, self._jobs, self._view = merge, jobs, ViewState(self)
        self._skeletons = {each.id: each.skeleton for each in merge.categories}
        self.list = QListWidget()
        self.list.setUniformItemSizes(True)
        self.list.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.list.addItems([f"{each.mine.name}: undecided" for each in self._pairs])
        self.list.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setFixedWidth(210)
        self.sides = _LabelPane(self._view), _LabelPane(self._view)
        self.titles = label(role="heading"), label(role="heading")
        self.difference = label(wrap=True)
        self._rest = QCheckBox("Do the same for all that are undecided")
        self._buttons = {}
        for choice, text, key, tip in (
            (Choice.MINE, "Keep Mine", "1", ""),
            (Choice.THEIRS, "Take Theirs", "2", ""),
            (Choice.BOTH, "Keep Both", "3", "Keep my labels, and add the objects that only they have"),
        ):
            self._buttons[choice] = button(f"{text} ({key})", partial(self._choose, choice), tip=tip)
            QShortcut(QKeySequence(key), self, self._buttons[choice].click)
            self._buttons[choice].setCheckable(True)
        panes = row(*(column(title, side) for title, side in zip(self.titles, self.sides, strict=True)))
        answers = row(*self._buttons.values(), self._rest, None)
        self.setLayout(row(self.list, column(panes, self.difference, answers, spacing=8), spacing=12))
        self.list.currentRowChanged.connect(self._show)
        self.list.setCurrentRow(0)

    def _choose(self, choice: Choice) -> None:
        pairs, place, for_rest = self._pairs, self.list.currentRow(), self._rest.isChecked()
        undecided = (index for index, each in enumerate(self._keys) if each not in self.choices)
        if choice is Choice.BOTH:
            undecided = (index for index in undecided if self._explain(index).can_keep_both)
        for index in [place, *undecided] if for_rest else [place]:
            photo, item = pairs[index].mine, self.list.item(index)
            self.choices[self._keys[index]] = choice
            item.setText(f"{photo.name}: {_CHOSEN[choice]}")
            item.setForeground(QColor(theme.colors().muted))
        self._rest.setChecked(False)
        if not for_rest and place + 1 < len(pairs):
            self.list.setCurrentRow(place + 1)
        self._show_choice()
        self.chosen.emit()

    def _show_choice(self) -> None:
        for choice, its_button in self._buttons.items():
            its_button.setChecked(self.choices.get(self._keys[self.list.currentRow()]) == choice)

    def _explain(self, place: int) -> Explanation:
        mine, theirs, disputed, same_size = self._pairs[place]
        contested = (
            [each for each in photo.instances if each.category_id in disputed] for photo in (mine, theirs)
        )
        found = self._merge.comparer(mine, theirs).differences(*contested)
        own, other = (
            f"{count(len(each.instances), 'object')}, {'complete' if disputed <= each.complete else 'unfinished'}"
            for each in (mine, theirs)
        )
        text = describe(found, self._skeletons) or "Only the flag on this photo differs."
        text = text if same_size else "The two versions were labelled at different photo sizes."
        return Explanation((f"Mine: {own}", f"Theirs: {other}"), text, found, same_size)

    def _show(self) -> None:
        merge, (mine, theirs, _, same_size) = self._merge, self._pairs[self.list.currentRow()]
        titles, text, found, can_keep_both = self._explain(self.list.currentRow())
        for index, photo in enumerate((mine, theirs)):
            self.titles[index].setText(titles[index])
            side = self.sides[index]
            side.photo, side.skeletons = photo, self._skeletons
            side.legend = _LEGEND + SIDES * any(each.has_keypoints for each in photo.instances)
            side.differing = {id((each.mine, each.theirs)[index]): each.keypoints for each in found}
        self.difference.setText(text)
        self._buttons[Choice.BOTH].setEnabled(can_keep_both)
        corners = np.array([each.box.corners for pair in found for each in (pair.mine, pair.theirs) if each])
        if len(corners) and same_size:
            self._view.show_box(Box.from_corners(*boxes.extent(corners.reshape(-1, 2))))
        else:
            self._view.fit()
        self._show_choice()
        self._show_picture(None)
        source = merge.project.source(mine.id)
        self._jobs.run(
            lambda _: Picture(source.read()),
            self._show_picture,
            key=ConflictView,
            failed=self._show_picture,
            lane="photos",
        )

    def _show_picture(self, outcome: Picture | Exception | None) -> None:
        for side in self.sides:
            side.show_picture(outcome)


def describe(found: list[Difference], skeletons: dict[int, Skeleton]) -> str:
    both = [(a, b, fields, keypoints) for a, b, fields, keypoints in found if a and b]
    names = [
        *dict.fromkeys(
            display_name(skeletons[a.category_id].names[i]) for a, _, _, indices in both for i in indices
        )
    ]
    parts = names[:4] + [count(len(names) - 4, "more keypoint")] * (len(names) > 4)
    parts += [name for field, name in _FIELD_NAMES.items() if any(field in each.fields for each in found)]
    renamed = [
        (a.individual or "none", b.individual or "none") for a, b, fields, _ in both if "individual" in fields
    ]
    parts += [f"individual (mine {a}, theirs {b})" for a, b in renamed[:3]]
    only_mine = sum(each.theirs is None for each in found)
    only_theirs = sum(each.mine is None for each in found)
    sentences = (
        (both, f"Labelled differently in {count(len(both), 'object')}: {', '.join(parts)}."),
        (only_mine, f"Only mine has {count(only_mine, 'object')}."),
        (only_theirs, f"Only theirs has {count(only_theirs, 'object')}."),
    )
    return " ".join(text for holds, text in sentences if holds)
