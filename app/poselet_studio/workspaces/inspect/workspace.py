"""The Inspect tab: a view for each stage of the detector, over one trace."""

from collections.abc import Callable
from functools import partial

import numpy as np
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QStackedWidget, QWidget

from poselet_studio.state import theme
from poselet_studio.state.importing import import_module_locked, import_then, is_imported
from poselet_studio.state.navigation import Place
from poselet_studio.state.selection import Focus, ObjectRef, PoseletRef, Selected, StageRef
from poselet_studio.state.session import Session
from poselet_studio.widgets.builders import action, boxed, column, grow, header, row, split, toolbar
from poselet_studio.widgets.timeline import STEP_COMMANDS
from poselet_studio.widgets.tuning import TuningPanel
from poselet_studio.workspaces.base import Workspace
from poselet_studio.workspaces.correcting import Corrector, Subject
from poselet_studio.workspaces.exporting import detecting, export_detections
from poselet_studio.workspaces.inspect import links
from poselet_studio.workspaces.inspect.controls import DetectorControls
from poselet_studio.workspaces.inspect.state import InspectState
from poselet_studio.workspaces.inspect.view import Commands, StageView, WaitingView
from poselets.analysis import PhotoMatches
from poselets.evaluation import MIN_OVERLAP, NEAR_OVERLAP
from poselets.labels import Box, boxes
from poselets.models.poselet import Tuning

_DETAILS_WIDTH = 340  # for a poselet's name, or a row of five pictures
VIEWS = {
    "Detections": "What the detector found",
    "Activations": "Where each poselet found its part, and how context changed the scores",
    "Clusters": "How the activations were grouped",
    "Torsos": "Which clusters merged because their torsos overlap",
    "Box": "How the activations voted for a detection's box",
    "Score": "What each poselet added to a detection's score",
    "Verification": "How a second check changed a detection's box and score",
    "Mask": "How a detection's mask was built, aligned and refined",
    "Keypoints": "Where each keypoint is likely to be, and how sure the model is",
    "Maps": "The part maps that a deep model reads from the photo",
}


def view_module(title: str) -> str:
    return f"poselet_studio.workspaces.inspect.{title.lower()}"


class InspectWorkspace(Workspace):
    gestures = (
        ("Select a detection or activation", "Click"),
        ("Compare with another activation", "Shift+click"),
        ("Open a detection's cluster, or an activation's poselet", "Double-click"),
        ("Step through clustering or merging", "Drag along the timeline"),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.state = state = InspectState(session)
        self.title = "Detections"  # of the view in front
        self.commands: Commands = {}
        self._make_menus()
        self.corrector = Corrector(session, self.add_menu("Fi&x"), self, self._subject)
        self._views: dict[str, StageView] = {}
        self._pending: Selected = None  # a selection that waits for its trace
        self._pages, self._details = QStackedWidget(), QStackedWidget()
        self.view = self._add(WaitingView(state, self.commands))
        self.controls, self.tuning = DetectorControls(state), TuningPanel(state.models)
        stages = toolbar(*(self.commands[title] for title in VIEWS))
        stages.setStyleSheet("QToolButton { padding: 4px 1px; }")  # so that all ten fit
        rule = boxed(row(), "bar")
        rule.setFixedHeight(1)
        fixes = column(self.corrector.buttons, self.corrector.status, margin=(10, 2, 10, 4), spacing=3)
        self._fixes = boxed(fixes)
        panel = column(grow(self._details), self._fixes, rule, self.tuning, spacing=0)
        self._body = split(self._pages, boxed(panel), _DETAILS_WIDTH)
        self.setLayout(column(header(stages, self.controls), grow(self._body), spacing=0))
        state.changed.connect(self._refresh)
        state.picked.connect(self._refresh_selection)
        theme.changed.connect(self._refresh)
        session.current.photo_changed.connect(partial(setattr, self, "_pending", None))
        session.document.edited.connect(
            lambda change: self._refresh() if session.current.photo_id in change.photos else None
        )

    def activated(self) -> None:
        self.setFocus()  # or the model chooser would take it, and keys would change the model
        self.state.set_active(True)
        self._refresh()

    def deactivated(self) -> None:
        self.state.set_active(False)

    def shut_down(self) -> None:
        self.state.set_active(False)

    def reveal(self, selection: Selected) -> None:
        if (title := links.view_for(selection)) is None:
            return
        state, self._pending = self.state, selection
        own = Tuning(muted=state.settings.muted)
        if not isinstance(selection, Focus | StageRef) and state.settings != own:
            state.models.tune(own)  # Poselets shows the model's own scores
            self.session.messages.notify("Went back to the model's own settings")
        self.show_view(title)

    def picture_widget(self) -> QWidget:
        return self.view.picture_widget() or self._body

    def show_view(self, title: str) -> None:
        self.setFocus()
        self.title = title
        self.commands[title].setChecked(True)
        self._refresh()

    def _refresh(self) -> None:
        if self.session.navigation.workspace != "Inspect":
            return
        state = self.state
        self.commands["Maps"].setVisible(bool(state.models.map_names) or self.title == "Maps")
        if self.title not in self._views and state.models.model:
            if is_imported(module := view_module(self.title)):
                kind = getattr(import_module_locked(module), f"{self.title}View")
                self._views[self.title] = self._add(kind(state, self.commands))
            else:  # the view in front stays until then
                import_then(self.session.jobs, module, self._refresh, key=StageView)
        if self._pending is not None and state.settled:
            selection, self._pending = self._pending, None
            links.restore(state, selection)  # which refreshes
            return
        self.view = self._views.get(self.title, self.view)
        self._pages.setCurrentWidget(self.view)
        self._details.setCurrentWidget(self.view.details)
        self.tuning.setVisible(self.view.shows_tuning and state.models.model is not None)
        self.view.refresh()
        self._refresh_fixes()

    def _refresh_selection(self) -> None:
        if self.session.navigation.workspace == "Inspect":
            self.view.refresh_selection()
            self._refresh_fixes()

    def _refresh_fixes(self) -> None:
        self.corrector.refresh()
        self._fixes.setVisible(any(self._subject()) and self.title != "Maps")

    def _subject(self) -> Subject:
        """The selected detection, and the labelled object that it is on or that was asked about."""
        state, photo = self.state, self.session.current.photo
        if state.trace is None or photo is None or not self.view.ready:
            return Subject()
        labels = [each for each in self.view.labelled() if not each.crowd]
        asked = next((each for each in labels if each.box.corners == state.target), None)
        if state.hypothesis is None or asked:
            return Subject(None, asked)
        box = state.trace.hypotheses.box[state.hypothesis]
        corners = np.array([each.box.corners for each in labels]).reshape(-1, 4)
        overlap = boxes.iou(box, corners)
        nearest = labels[int(overlap.argmax())] if overlap.max(initial=0) >= NEAR_OVERLAP else None
        shown = state.trace.detections.above(state.threshold)
        false = PhotoMatches.of(shown, photo, state.models.category).false
        is_alarm = state.hypothesis in shown.hypothesis[false] or overlap.max(initial=0) < MIN_OVERLAP
        return Subject(tuple(box.tolist()) if is_alarm else None, nearest)

    def _annotate(self) -> None:
        alarm, labelled = self._subject()
        self._jump("Annotate", ObjectRef(labelled.id) if labelled else None)
        if alarm and not labelled:
            self.session.view.show_box(Box.from_corners(*alarm))

    def _add(self, view: StageView) -> StageView:
        self._pages.addWidget(view)
        self._details.addWidget(view.details)
        view.view_requested.connect(lambda title: self._jump("Inspect", links.focus(self.state, title)))
        view.workspace_requested.connect(self._jump)
        return view

    def _jump(self, workspace: str, selection: Selected) -> None:
        self.session.current.select(links.focus(self.state, self.title))
        self.session.navigation.jump(Place(workspace, None, selection))

    def _open_poselet(self) -> None:
        poselet, activation = self.state.poselet, self.state.activation
        if activation is not None:
            poselet = self.view.trace.activations.poselet[activation]
        if poselet is None:
            self.session.messages.notify("Select an activation first")
        else:
            self._jump("Poselets", PoseletRef(int(poselet)))

    def _zoom(self) -> None:
        state, trace = self.state, self.view.trace
        if state.hypothesis is None and state.activation is not None:
            corners = trace.activations.bounds[state.activation]
        else:
            corners = trace.hypotheses.box[self.view.hypothesis]
        self.session.view.show_box(Box.from_corners(*corners))

    def _deselect(self) -> None:
        """One thing at a time: the partner, the activation, the detection, then the filter."""
        state = self.state
        if state.partner is not None:
            state.pick(state.hypothesis, state.activation)
        elif state.activation is not None and self.title != "Activations":
            state.pick(state.hypothesis)
        elif state.hypothesis is not None or state.activation is not None:
            state.pick(None)
        else:
            state.target = state.poselet = None
            state.changed.emit()

    def _swap_scores(self) -> None:
        settings = self.state.settings
        self.state.models.tune(settings._replace(scores="q" if settings.scores == "Q" else "Q"))

    def _export(self, all_listed: bool, masks: bool = False) -> None:
        """Every hypothesis, with the settings as they are now."""
        session, models, settings = self.session, self.state.models, self.state.settings
        if (model := models.model) is None or session.current.photo is None:
            session.messages.notify("There is nothing to export yet")
            return
        ids = session.navigation.order if all_listed else [session.current.photo.id]
        detect = detecting(session.project, ids, partial(settings.detector, model), models.category, masks)
        export_detections(session, self, detect, self.state.threshold)

    def _toggled(self, view: str, _: bool) -> None:
        state, wants_heat = self.state, self.commands["heat"].isChecked()
        if wants_heat and state.poselet is None and state.trace and view == "Activations":
            found = state.trace.activations
            state.poselet = int(found.poselet[state.activation or 0]) if len(found) else 0
        self.show_view(view or self.title)

    def _make_menus(self) -> None:
        commands, menu = self.commands, self.add_menu("&Inspect")
        commands |= self.add_views(menu, VIEWS, self.show_view)
        menu.addSeparator()
        action(menu, "Turn Context On or Off", self._swap_scores, "Q")
        action(menu, "Turn Verification On or Off", self.state.models.switch_verification)
        action(menu, "Save Settings as a Model", self.state.models.save_tuned)
        commands["reset"] = action(menu, "Reset the Sliders", lambda: self.view.reset(), "R")
        menu.addSeparator()
        action(menu, "Export This Photo's Detections…", partial(self._export, False))
        tip = "Write the detections of every listed photo as COCO results"
        commands["export"] = action(menu, "Export All Detections…", partial(self._export, True), tip=tip)
        commands["export"].setIconText("Export…")
        action(menu, "Export All with Masks…", partial(self._export, True, masks=True))

        menu = self.add_menu("&Go")
        add = partial(self._add_command, menu)
        add("Next Detection", lambda: self.view.step_detection(1), "O")
        add("Previous Detection", lambda: self.view.step_detection(-1), "Shift+O")
        add("Zoom to Selection", self._zoom, "Z")
        add("Deselect", self._deselect, "Esc")
        menu.addSeparator()
        add("Explain the Selection", lambda: self.view.open_next(), "Return", "Enter")
        commands["propose"] = add("Propose the Mask in Annotate", lambda: self.view.propose(), "M")
        add("Open Selection in Annotate", self._annotate, "E")
        commands["poselet"] = add("Open Poselet", self._open_poselet, "P")
        menu.addSeparator()
        add("Play or Pause", lambda: self.view.play(), "Space")
        for text, steps, key in STEP_COMMANDS:
            add(text, partial(lambda by: self.view.step(by), steps), key)

        menu = self.add_menu("&Show")
        for name, view, text, key, tip, shown in (
            ("boxes", "Detections", "Boxes", "B", "Each detection's box, number and score", True),
            ("skeletons", "Detections", "Skeletons", "K", "The keypoints, as they are exported", True),
            ("torsos", "Detections", "Torsos", "T", "The predicted torsos", False),
            ("misses", "Detections", "Misses", "I", "The labelled objects that no detection found", True),
            ("labels", "Detections", "Labels", "L", "The boxes of all labelled objects", False),
            ("all", "", "Weak Ones Too", "W", "Every activation, cluster and torso, however weak", False),
            ("close", "", "Close-Up", "V", "Fill the view with the detection that it explains", True),
            ("sides", "Activations", "Before and After", "C", "Scores without and with context, side by side", False),
            ("heat", "Activations", "Heat Map", "H", "One poselet's score q everywhere in the photo", False),
            ("truth", "Mask", "Labelled Mask", "G", "The labelled mask, where there is one", True),
        ):  # fmt: skip
            commands[name] = action(menu, text, partial(self._toggled, view), key, tip=tip, checked=shown)
        commands["close"].triggered.connect(self.session.view.fit)

    def _add_command(self, menu: QMenu, text: str, slot: Callable[[], object], *keys: str) -> QAction:
        """An action that needs a trace."""
        return action(menu, text, lambda: self.view.ready and slot(), keys)
