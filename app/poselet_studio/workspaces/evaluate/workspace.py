"""The Evaluate tab."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QMenu, QWidget, QWidgetAction

from poselet_studio.state.selection import BaselineRef, ObjectRef, SceneModelRef, Selected
from poselet_studio.state.session import Session
from poselet_studio.state.words import ABOUT_SCORES
from poselet_studio.widgets.builders import (
    DETAILS_WIDTH,
    action,
    button,
    column,
    grow,
    header,
    label,
    row,
    stack,
)
from poselet_studio.widgets.inputs import combo_box
from poselet_studio.widgets.model_chooser import ModelChooser, choose_model
from poselet_studio.widgets.slider import small_button
from poselet_studio.widgets.tuning import TuningPanel, describe_tuning
from poselet_studio.workspaces.base import Workspace
from poselet_studio.workspaces.correcting import Corrector
from poselet_studio.workspaces.evaluate.curves import CurvesPanel
from poselet_studio.workspaces.evaluate.diagnosis import DiagnosisCard, subject
from poselet_studio.workspaces.evaluate.galleries import KEYPOINTS, Galleries
from poselet_studio.workspaces.evaluate.photo import OutcomeCanvas, PhotoOutcomes
from poselet_studio.workspaces.evaluate.scene_page import ScenePage
from poselet_studio.workspaces.evaluate.scope import ScopePanel, beside_details
from poselet_studio.workspaces.evaluate.state import PoseletEvaluation, Variant

_VARIANTS: dict[Variant, str] = {
    "settings": "its own settings",
    "context": "itself without context (q)",
    "verification": "itself without verification",
}


class EvaluateWorkspace(Workspace):
    gestures = (
        ("Set the threshold", "Click or drag on a curve"),
        ("See why an object was missed", "Click it"),
        ("Open it in Inspect, or a pose in Annotate", "Double-click it"),
    )

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._menu, self._fix = self.add_menu("Eval&uate"), self.add_menu("Fi&x")
        self._pages = stack(page := QWidget())
        self.scenes: ScenePage | None = None  # built when it is first wanted
        # The project and poselet model when a page was chosen.
        self._chosen_for: tuple[object, Path] | None = None
        self.state = state = PoseletEvaluation(session, page)
        self.outcomes = PhotoOutcomes(state, page)
        self.canvas = OutcomeCanvas(state, self.outcomes)
        self.galleries, self.curves = Galleries(state, self.canvas), CurvesPanel(state)
        self.corrector = Corrector(session, self._fix, self, partial(subject, state))
        self.why = DiagnosisCard(state, self.outcomes, self.corrector.buttons)
        for each in self.outcomes.changed, session.current.selection_changed:
            each.connect(self.corrector.refresh)
        self.corrector.refresh()
        self.tuning = TuningPanel(session.models)
        self.tuning.setMinimumWidth(DETAILS_WIDTH + 20)
        for slider in self.tuning.tau, self.tuning.overlap:
            slider.handle.setTracking(False)  # each value scans the photos again
        self._settings = small_button(
            "Settings", lambda: None, "Measure other settings, and save them as a model"
        )
        self._settings.setMenu(popup := QMenu(self))
        (holder := QWidgetAction(popup)).setDefaultWidget(self.tuning)
        popup.addAction(holder)
        self.tuning.save.clicked.connect(popup.close)
        self.galleries.opened.connect(self._open)
        self.canvas.double_clicked.connect(lambda *_: self.why.inspect())
        self._left_with: Selected = None  # the selection when the tab was last in front

        self.against = combo_box("Compare with", f"What the second curve shows. {ABOUT_SCORES}")
        self.against.setMaximumWidth(240)
        self.against.activated.connect(self._compare)
        scope = ScopePanel(state, partial(describe_tuning, state.models))
        self.scope = scope.text
        export = button(
            "Export…", partial(state.export, self), tip="Every detection in every photo, as COCO results"
        )
        chooser = ModelChooser(session.models, ("Evaluate a Scene Model", partial(self._choose_page, True)))
        bar = header(self.galleries.tabs, chooser, label("against"), self.against, export)
        panel = column(
            scope,
            grow(self.curves),
            self.why,
            row(self._settings, grow(self.corrector.status), spacing=10),
            margin=10,
            spacing=4,
        )
        panel.addStretch()
        page.setLayout(column(bar, beside_details(self.galleries, panel), spacing=0))
        self.setLayout(column(self._pages))
        self._make_menu()
        for signal in (state.baseline_changed, state.models.changed, state.models.available_changed):
            signal.connect(self._list_baselines)
        state.changed.connect(self._update_menu)
        state.models.changed.connect(self._suit_project)
        self._list_baselines()
        self._suit_project()

    @property
    def _page(self) -> "EvaluateWorkspace | ScenePage":
        """Whichever holds the state and the galleries that are on show."""
        return self.scenes if self.scenes and self._pages.currentWidget() is self.scenes else self

    def activated(self) -> None:
        page, selection = self._page, self.session.current.selection
        page.outcomes.refresh()
        is_new = isinstance(selection, ObjectRef) and selection != self._left_with
        if is_new and page.galleries.grid.current is None:
            page.galleries.show_photo()  # it was selected elsewhere, and is not in the gallery
        page.galleries.grid.setFocus()

    def reveal(self, selection: Selected) -> None:
        if isinstance(selection, BaselineRef | SceneModelRef):
            self.session.current.select(None)
            self._choose_page(isinstance(selection, SceneModelRef))
        if isinstance(selection, BaselineRef):
            self.state.compare_with_model(*selection)

    def inspect(self) -> None:
        self.why.inspect()

    def annotate(self) -> None:
        self.why.annotate()

    def deactivated(self) -> None:
        places = self.session.navigation.back_stack
        jumped = bool(places) and places[-1].workspace == "Evaluate"
        self._left_with = places[-1].selection if jumped else self.session.current.selection

    def _choose_page(self, scenes: bool) -> None:
        self._chosen_for = self.session.project, self.state.models.path
        self._show_page(scenes)

    def _suit_project(self) -> None:
        """Unless the user has chosen, show the scene model if the project has only its category."""
        models, project = self.state.models, self.session.project
        if models.model and self._chosen_for != (project, models.path):
            lacking = models.category is None and self.state.baseline is None
            self._show_page(lacking and self._scene_page().state.category is not None)

    def _scene_page(self) -> ScenePage:
        if self.scenes is None:
            self.scenes = ScenePage(self.session, partial(self._choose_page, False))
            self._pages.addWidget(self.scenes)
            self.scenes.state.changed.connect(self._update_menu)
            self.session.scene_models.changed.connect(self._suit_project)
        return self.scenes

    def _show_page(self, scenes: bool) -> None:
        if scenes != (self._page is not self):
            self._pages.setCurrentIndex(self._pages.indexOf(self._scene_page()) if scenes else 0)
            self._page.outcomes.refresh()
            if self.isVisible():
                self._page.galleries.grid.setFocus()
        self._update_menu()

    def _update_menu(self) -> None:
        scenes = self._page is not self
        self._include.setChecked(self._page.state.include_trained)
        self._scene_model.setChecked(scenes)
        self._inspect.setText(f"Open Selection in {'Scenes' if scenes else 'Inspect'}")
        for each in self._for_poselets:
            each.setEnabled(not scenes)

    def _open(self) -> None:
        self.why.annotate() if self.galleries.tabs.currentIndex() == KEYPOINTS else self.why.inspect()

    def _make_menu(self) -> None:
        menu, state = self._menu, self.state

        def show_tab(index: int) -> None:
            self._page.galleries.tabs.setCurrentIndex(index)

        for index, name in enumerate(self.galleries.TABS):
            action(menu, name, partial(show_tab, index), str(index + 1))
        menu.addSeparator()
        self._inspect = action(menu, "Open Selection in Inspect", lambda: self._page.inspect(), "I")
        action(menu, "Open Selection in Annotate", lambda: self._page.annotate(), "E")
        menu.addSeparator()
        self._scene_model = action(menu, "Evaluate the Scene Model", self._choose_page, "S", checked=False)
        action(menu, "Switch Curve", lambda: self._page.state.choose(1 - self._page.state.chosen), "C")
        self._include = action(
            menu,
            "Include Training Photos",
            lambda on: self._page.state.set_include_trained(on),
            checked=False,
        )
        action(menu, "Reset Threshold", lambda: self._page.state.set_threshold(None), "R")
        action(menu, "Compare with a Model…", lambda: self._page.open_model())
        shared = len(menu.actions())
        menu.addSeparator()
        for variant in "context", "verification":
            action(
                menu,
                f"Compare with Itself Without {variant.title()}",
                partial(state.compare_with_itself, variant),
            )
        action(menu, "Compare with a Results File…", self._open_results)
        action(menu, "Try Other Settings…", self._settings.showMenu, "T")
        action(menu, "Save Settings as a Model", state.models.save_tuned)
        menu.addSeparator()
        action(menu, "Export Detections…", partial(state.export, self))
        action(menu, "Export Detections with Masks…", partial(state.export, self, masks=True))
        self._for_poselets = [*menu.actions()[shared:], self._fix.menuAction()]

    def _list_baselines(self) -> None:
        state, box, baseline = self.state, self.against, self.state.baseline
        others, variants = state.comparable, state.variants
        self._choices: list[tuple[str, Callable[[], object]]] = [
            (_VARIANTS[each], partial(state.compare_with_itself, each)) for each in variants
        ]
        self._choices += [
            (name, partial(state.compare_with_model, path, name)) for path, name in others.items()
        ]
        if baseline and baseline.path not in others:
            others[baseline.path] = baseline.name
            self._choices.append((baseline.name, self._list_baselines))
        self._choices += [("Another Model…", self.open_model), ("COCO Results File…", self._open_results)]
        box.clear()
        box.addItems([name for name, _ in self._choices])
        box.setCurrentIndex(
            len(variants) + list(others).index(baseline.path) if baseline else variants.index(state.variant)
        )

    def _compare(self, index: int) -> None:
        choice = self._choices[index][1]
        self._list_baselines()  # the box changes when the baseline has loaded
        choice()

    def open_model(self) -> None:
        if path := choose_model(self, "Compare with a Model", self.state.models.folder):
            self.state.compare_with_model(path.resolve(), path.stem)

    def _open_results(self) -> None:
        start = str(self.session.project.path.parent)
        name, _ = QFileDialog.getOpenFileName(self, "Compare with Results", start, "COCO results (*.json)")
        if name:
            self.state.compare_with_results(Path(name))
