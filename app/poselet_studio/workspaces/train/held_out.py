"""The photos that train a model and those that measure it, side by side."""

from PySide6.QtCore import QSignalBlocker, QSize
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QSpinBox, QWidget

from poselet_studio.state.navigation import Place
from poselet_studio.state.session import Session
from poselet_studio.state.thumbnails import Thumbnails
from poselet_studio.state.words import count
from poselet_studio.widgets.builders import action, boxed, button_for, column, confirm, label, row, tooltip
from poselet_studio.widgets.tiles import Tile, TileGrid
from poselet_studio.workspaces.train.planner import Planner

_PICTURE = QSize(104, 72)
_ABOUT = (
    "Held-out photos are never trained on, so they show how a model does on new ones. A photo stays in its group "
    "from one training to the next, and near-duplicates (marked ≈) are always in the same group."
)


class _Side(QWidget):
    def __init__(self, session: Session, planner: Planner, menu: QMenu, held_out: bool) -> None:
        super().__init__()
        self._session, self._planner, self._held_out = session, planner, held_out
        self.ids: list[int] = []
        self._thumbnails = Thumbnails(session.jobs, self)
        self.grid = TileGrid(self._tile, _PICTURE, selectable=True)
        self._title = label(role="heading")
        text, keys = ("Train on Selected", "Shift+H") if held_out else ("Hold Out Selected", "H")
        self.command: QAction = action(menu, text, self._move, keys)
        card = column(row(self._title, None, button_for(self.command)), self.grid, margin=10)
        self.setLayout(column(boxed(card, "card")))

        self._thumbnails.arrived.connect(self.grid.viewport().update)
        self.grid.selection_changed.connect(self.enable)
        self.grid.double_clicked.connect(
            lambda index: session.navigation.jump(Place("Annotate", self.ids[index]))
        )
        session.document.opened.connect(self._thumbnails.clear)

    def present(self) -> None:
        plan, selected = self._planner.plan, {self.ids[index] for index in self.grid.selected}
        self.ids = plan.split.side(self._held_out) if plan else []
        self._title.setText(
            f"{'Held out' if self._held_out else 'Training'}: {count(len(self.ids), 'photo')}"
        )
        empty = (
            "Select photos on the left and hold them out."
            if self._held_out
            else "Label some photos in Annotate first."
        )
        self.grid.fill(len(self.ids), empty if plan else "")
        self.grid.select({index for index, each in enumerate(self.ids) if each in selected})

    def enable(self) -> None:
        self.command.setEnabled(self.isVisible() and bool(self.grid.selected))

    def _move(self) -> None:
        self._planner.move([self.ids[index] for index in self.grid.selected], not self._held_out)

    def _tile(self, index: int) -> Tile:
        project, plan, photo_id = self._session.project, self._planner.plan, self.ids[index]
        if plan is None or photo_id not in project.names:
            return Tile(None)
        name, source = project.names[photo_id], project.source(photo_id)
        twins = len(plan.split.near_duplicates[photo_id]) - 1
        status = project.status(photo_id)
        facts = [
            name,
            count(status.objects, "object") + ", unfinished" * (plan.category.id not in status.complete),
        ]
        facts += [count(twins, "near-duplicate")] * bool(twins)
        image = self._thumbnails.get(name, lambda: source.read(2 * _PICTURE.width()))
        return Tile(
            image,
            "≈ " * bool(twins) + source.name,
            "\n".join([*facts, "Double-click to open it in Annotate"]),
        )


class HeldOutView(QWidget):
    def __init__(self, session: Session, planner: Planner, menu: QMenu) -> None:
        super().__init__()
        self._planner = planner
        self.training = _Side(session, planner, menu, False)
        self.held_out = _Side(session, planner, menu, True)
        self._again = action(menu, "Choose Held-Out Photos Again…", self._choose_again)
        self._again.setIconText("Choose Again…")
        self.share = QSpinBox(maximum=50, singleStep=5, suffix="%")
        self.share.setKeyboardTracking(False)
        self.share.setToolTip(tooltip("At 0%, only the photos that you pick are held out."))
        sides = row(self.training, self.held_out, spacing=10)
        sides.setStretch(0, 3)
        sides.setStretch(1, 2)
        policy = row(
            label("Hold out"), self.share, label("of newly completed photos"), None, button_for(self._again)
        )
        layout = column(label(_ABOUT, "muted", wrap=True), policy, sides, margin=12, spacing=10)
        layout.setStretch(2, 1)
        self.setLayout(layout)

        self.share.valueChanged.connect(lambda percent: self._planner.set_share(percent / 100))
        self._planner.changed.connect(self._present)
        self._present()

    def enable_commands(self) -> None:
        self.training.enable()
        self.held_out.enable()

    def _present(self) -> None:
        plan = self._planner.plan
        self.training.present()
        self.held_out.present()
        self._again.setEnabled(bool(plan and plan.split.near_duplicates))
        if plan and not self.share.hasFocus():
            with QSignalBlocker(self.share):
                self.share.setValue(round(100 * plan.split.policy.share))

    def _choose_again(self) -> None:
        question = f"Forget which photos are held out, and hold out {self.share.text()} of all complete ones?"
        if confirm(self, question, "Choose Again"):
            self._planner.choose_again()
