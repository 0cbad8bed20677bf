"""The details on the right: the photo's objects, and the keypoints of the selected one."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QMenu, QPushButton, QSizePolicy, QWidget

from poselet_studio.canvas import palette
from poselet_studio.canvas.drawing import side_colors
from poselet_studio.canvas.keypoint_colors import keypoint_colors
from poselet_studio.widgets.builders import boxed, button, column, display_name, grow, label, literal, row
from poselet_studio.widgets.inputs import check_box
from poselet_studio.workspaces.annotate.commands import EditCommands
from poselet_studio.workspaces.annotate.controls import Controls
from poselet_studio.workspaces.annotate.editor import Editor
from poselet_studio.workspaces.annotate.one_object import ABOUT_ONE_OBJECT
from poselet_studio.workspaces.annotate.painting import color_of, sureness
from poselet_studio.workspaces.annotate.rows import Row, Rows
from poselet_studio.workspaces.annotate.skeleton_diagram import SkeletonDiagram
from poselets.labels import Category, Instance, Origin, Visibility

_STATES = {Visibility.ABSENT: "–", Visibility.OCCLUDED: "occluded", Visibility.VISIBLE: "visible"}

_HEIGHT_FOR_FIGURE = 480
_FEW_OBJECTS = 4  # a list of more takes room from the keypoints


class Panel(QWidget):
    keypoint_chosen = Signal(int)

    def __init__(
        self, editor: Editor, commands: EditCommands, controls: Controls, individuals: QMenu
    ) -> None:
        super().__init__()
        self._editor, self._mode = editor, controls.one_object
        self.category = QComboBox()
        self.category.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.category.setToolTip("The category of new objects")
        self.category.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.category.setMinimumContentsLength(9)
        self._categories: tuple[Category, ...] = ()
        self._photo_note = label(wrap=True)
        self.objects = Rows()
        self.one_object = check_box("One object in each photo", ABOUT_ONE_OBJECT)
        self.one_object.clicked.connect(self._mode.enable)
        self.about = label(role="muted", wrap=True)
        self.individual = QPushButton()
        self.individual.setMenu(individuals)
        self.individual.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.individual.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.individual.setToolTip(
            "Which animal or person this is, by the same name in every photo (Shift+I)"
        )
        naming = row(label("Individual", "muted"), grow(self.individual))
        self._decision = boxed(
            row(
                button("Accept", controls.accept, primary=True, tip="Make it a label (Enter)"),
                button(
                    "Reject", commands.delete_object, tip="Remove it, and do not propose it again (Delete)"
                ),
            )
        )
        self.figure = SkeletonDiagram()
        self.figure.setMinimumHeight(150)
        self.figure.setMaximumHeight(280)
        self.name = label(role="title")
        self._place = label(role="muted")
        self.definition = label(role="muted", lines=2)
        for text in (self.name, self.about, self.definition, self._photo_note):
            text.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.keypoints = Rows()
        title = row(grow(self.name), self._place)
        guide = column(grow(self.figure, 5), title, self.definition, grow(self.keypoints, 4), spacing=5)
        self._guide = boxed(guide)
        top = row(label("Objects", "heading"), None, label("Label as", "muted"), self.category)
        self._column = column(
            self._photo_note,
            top,
            self.one_object,
            grow(self.objects),
            naming,
            self.about,
            self._decision,
            grow(self._guide, 4),
            margin=10,
        )
        self.setLayout(self._column)
        self.setMinimumWidth(230)

        self.category.activated.connect(lambda index: editor.choose_category(self._categories[index].id))
        self.objects.chosen.connect(commands.select_object)
        self.objects.opened.connect(self._zoom_to_selected)
        self.figure.chosen.connect(self.keypoint_chosen)
        self.keypoints.chosen.connect(self.keypoint_chosen)

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Above a video's plots there may be no room for the figure."""
        self.figure.setVisible(self.height() >= _HEIGHT_FOR_FIGURE)

    def refresh(self) -> None:
        editor, selected, photo = self._editor, self._editor.selected, self._editor.current.photo
        if (categories := editor.session.project.categories) != self._categories:
            self._categories = categories
            self.category.clear()
            self.category.addItems([each.name for each in categories])
        self.category.setCurrentIndex(categories.index(editor.category) if editor.category else -1)
        note = photo.note if photo else None
        self._photo_note.setText(f"Flagged: {note}" if note else "This photo is flagged")
        self._photo_note.setVisible(note is not None)
        objects = photo.instances + photo.proposals if photo else ()
        waiting = self._mode.enabled and editor.next_keypoint is not None
        if waiting:
            self.objects.placeholder = "Click the first keypoint"
        elif editor.session.tracks.poses:
            self.objects.placeholder = "Press Shift+L to label the tracked poses"
        else:
            self.objects.placeholder = "Press W for proposals, or N to draw one"
        self.objects.viewport().update()
        self._column.setStretchFactor(self.objects, 1 if len(objects) <= _FEW_OBJECTS else 2)
        self.objects.present(
            [self._row(number, each) for number, each in enumerate(objects, 1)],
            objects.index(selected) if selected else None,
        )
        self.about.setText(self._about(selected) if selected else " ")
        self.individual.setEnabled(selected is not None)
        name = self.fontMetrics().elidedText(
            selected.individual if selected else "", Qt.TextElideMode.ElideMiddle, 150
        )
        self.individual.setText(literal(name) or "None")
        self._decision.setVisible(selected is not None and editor.is_proposal(selected))
        category = editor.category_of(selected) if selected else editor.category
        self._guide.setVisible(bool(category and category.skeleton.names))
        self.one_object.setChecked(self._mode.enabled)
        self.one_object.setVisible(not self._guide.isHidden() and (self._mode.enabled or len(objects) < 2))
        if category and category.skeleton.names:
            self._show_keypoints(category, selected)

    def _zoom_to_selected(self) -> None:
        if selected := self._editor.selected:
            self._editor.session.view.show_box(selected.box)

    def _row(self, number: int, instance: Instance) -> Row:
        editor, states = self._editor, instance.keypoints[2::3]
        parts = [f"{sum(map(bool, states))}/{len(states)}"] if instance.has_keypoints else []
        parts += ["mask"] if instance.mask else []
        detail = "proposed" if editor.is_proposal(instance) else " · ".join(parts) or "box"
        return Row(
            number - 1,
            f"{number}  {instance.individual}{' · ' if instance.individual else ''}{editor.title(instance)}",
            detail,
            color_of(editor, instance),
            flagged=instance.note is not None,
        )

    def _about(self, instance: Instance) -> str:
        origin = instance.origin.capitalize()
        if instance.origin in (Origin.MODEL, Origin.ADJUSTED):
            verb = "Proposed by" if self._editor.is_proposal(instance) else "Accepted from"
            origin = f"{verb} {instance.model.removesuffix(' (shipped)')}" + (
                "" if instance.score is None else f", score {instance.score:.2f}"
            )
        parts = [origin, *["difficult"] * instance.difficult, *["automatic box"] * instance.auto_box]
        return " · ".join(parts) + (f"\nFlagged: {instance.note}" if instance.note else "")

    def _show_keypoints(self, category: Category, selected: Instance | None) -> None:
        editor, skeleton = self._editor, self._editor.guide(category)
        current = editor.keypoint if editor.next_keypoint is None else editor.next_keypoint
        states = selected.keypoints[2::3] if selected and selected.keypoints else (0,) * len(skeleton.names)
        self.figure.present(skeleton, states, current)
        colors, suggestions = keypoint_colors(skeleton), editor.suggestions.on(editor.active)
        rows = enumerate(zip(skeleton.names, map(Visibility, map(int, states)), colors, strict=True))
        self.keypoints.present(
            [
                Row(i, display_name(name), sureness(suggestions, i) or _STATES[state], color, state)
                for i, (name, state, color) in rows
            ],
            current,
        )
        if selected is None and current is None:
            self.keypoints.verticalScrollBar().setValue(0)
        if current is None:
            self.name.setText(category.name)
            self._place.setText(f"{len(skeleton.names)} keypoints")
            self.definition.setText("Click a keypoint to select it, or to place it." if selected else "")
            return
        self.name.setText(display_name(skeleton.names[current]))
        self._place.setText(f"{current + 1} of {len(skeleton.names)}")
        side = {
            id(palette.LEFT): "The subject's own left, not the viewer's.",
            id(palette.RIGHT): "The subject's own right, not the viewer's.",
        }
        self.definition.setText(
            skeleton.definitions[current] or side.get(id(side_colors(skeleton)[current]), "")
        )
