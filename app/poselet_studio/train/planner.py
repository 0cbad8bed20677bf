"""What training would do with the project as it stands, worked out off the UI thread."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import QObject, QTimer, Signal

from poselet_studio.importing import IMPORTING
from poselet_studio.jobs import Job
from poselet_studio.session import Session
from poselets.labels import Category, Dataset
from poselets.labels.project import Project
from poselets.training.scenes.settings import SceneSettings
from poselets.training.shelf import Shelf

if TYPE_CHECKING:
    from poselets.training.held_out import Split
    from poselets.training.readiness import Readiness
    from poselets.training.settings import Settings

_CHOICES, _HELD_OUT = "training", "held_out"  # settings of the project
_SETTLE_MS = 150


class Choices(Struct, frozen=True):
    category_id: int | None = None  # None takes the one that has the most objects with keypoints
    scenes: bool = False  # a scene model, in place of a poselet model
    preset: str = "quick"
    any_rotation: bool | None = None  # None leaves it to the labels
    overrides: dict[str, int | float] = {}  # fields of `Settings`
    negatives: str = ""  # a folder of photos without the category


class Unfinished(NamedTuple):
    category: str
    begun: datetime
    outdated: bool  # labels have been edited since
    scenes: bool


class Plan(NamedTuple):
    choices: Choices
    category: Category
    dataset: Dataset  # with the split applied
    split: "Split"
    revision: int  # of the project that it was made for
    settings: "Settings"
    automatic: "Settings"  # what each setting comes to if it is left to the preset and the data
    readiness: "Readiness"
    held_out_digest: str
    unfinished: Unfinished | None

    @property
    def negatives(self) -> list[Path]:
        return [Path(self.choices.negatives)] if self.choices.negatives else []

    @property
    def scene_settings(self) -> SceneSettings | None:
        preset = SceneSettings.preset(self.choices.preset)
        return replace(preset, seed=self.settings.seed) if self.choices.scenes else None


class Planner(QObject):
    changed = Signal()

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.plan: Plan | None = None
        self.choices = Choices()
        self.problem = ""  # why there is no plan
        self._watching = False
        self._moves: list[tuple[list[int], bool]] = []
        self._soon = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._soon.timeout.connect(self._replan)
        session.project_changed.connect(self._reset)
        session.edited.connect(self.refresh)
        self._reset()

    @property
    def categories(self) -> list[Category]:
        """Those that can be trained."""
        return [each for each in self._session.project.categories if each.skeleton.names]

    @property
    def waiting(self) -> bool:
        """Whether a new plan is about to be made."""
        return self._soon.isActive()

    def watch(self, watching: bool) -> None:
        """Plans follow the edits only while somebody looks at them."""
        self._watching = watching
        self._replan() if watching else self._soon.stop()

    def refresh(self, *_: object) -> None:
        if self._watching:
            self._soon.start()

    def choose(self, **choices: Any) -> None:
        self.choices = replace(self.choices, **choices)
        self.refresh()

    def set_share(self, share: float) -> None:
        policy = self._session.project.setting(_HELD_OUT, {})
        self._session.set_setting(_HELD_OUT, policy | {"share": share})
        self.refresh()

    def move(self, photo_ids: list[int], held_out: bool) -> None:
        """Put photos on one side. This takes the place of a move that is still being planned, and includes it."""

        def change(split: "Split") -> "Split":
            for move in moves:
                split = split.moved(*move)
            return split

        def moved(plan: Plan, stored: bool) -> None:
            self._moves = self._moves[len(moves) :]
            if stored and (twins := len(plan.split.with_twins(photo_ids) - set(photo_ids))):
                self._session.notify(f"Near-duplicates moved too: {twins}")

        moves = [*self._moves, (photo_ids, held_out)]
        self.with_plan(
            lambda plan: self._store(plan, partial(moved, plan)),
            change=change,
            on_cancel=lambda: self._moves.clear(),
        )
        self._moves = list(moves)

    def choose_again(self) -> None:
        self.with_plan(self._store, afresh=True)

    def adopt(self, plan: Plan, then: Callable[[bool], object]) -> None:
        """Keep the plan's held-out photos and choices in the project, and tell `then` if they were saved."""
        self._store(plan, lambda stored: then(stored and self._session.set_setting(_CHOICES, plan.choices)))

    def with_plan(
        self,
        then: Callable[[Plan], object],
        *,
        afresh: bool = False,
        change: Callable[["Split"], "Split"] = lambda split: split,
        key: str = "act on the plan",
        failed: Callable[[Exception], object] | None = None,
        on_cancel: Callable[[], object] | None = None,
    ) -> Job:
        """Call `then` with a plan for the present labels, unless another project is open by then."""
        project = self._session.project
        return self._session.jobs.run(
            partial(_make_plan, project, self.choices, afresh, change),
            lambda plan: then(plan) if project is self._session.project else None,
            key=key,
            title="Checking the labels",
            failed=failed,
            on_cancel=on_cancel,
        )

    def _store(self, plan: Plan, then: Callable[[bool], object] = lambda stored: None) -> None:
        session, split = self._session, plan.split
        fresh = session.project.revision == plan.revision and self.choices == plan.choices
        stored = session.mark(
            "change of the held-out photos",
            [each for each in split.twins if each in session.project.names],
            lambda photo: replace(photo, held_out=photo.id in split.held_out),
        ) and session.set_setting(_HELD_OUT, split.policy)
        if stored:
            session.jobs.cancel("plan")  # it began before this
            self._show(plan)
            self._soon.stop() if fresh else self.refresh()
        then(stored)

    def _reset(self) -> None:
        self._session.jobs.cancel("plan")
        self._moves = []
        self.choices = msgspec.convert(self._session.project.setting(_CHOICES, {}), Choices)
        self._show(None)
        self.refresh()

    def _replan(self) -> None:
        if self.categories:
            self.with_plan(self._show, key="plan", failed=lambda error: self._show(None, str(error)))
        else:
            self._show(
                None,
                "No category has keypoints. Give one a skeleton in Annotate, with Tools > Categories and Skeletons.",
            )

    def _show(self, plan: Plan | None, problem: str = "") -> None:
        self.plan, self.problem = plan, problem
        self.changed.emit()


def _make_plan(
    project: Project, choices: Choices, afresh: bool, change: Callable[["Split"], "Split"], job: Job
) -> Plan:
    with IMPORTING:
        from poselets.training import held_out, measuring, readiness, runs
        from poselets.training.scenes.readiness import scene_advice
        from poselets.training.settings import Settings

    revision, labels = project.revision, project.dataset()
    category = next((each for each in labels.categories if each.id == choices.category_id), None)
    if category is None or not category.skeleton.names:
        category = readiness.likeliest_category(labels)
    policy = held_out.Policy.of(project)
    split = change(held_out.plan_split(labels, category, policy, afresh=afresh, report=job.report))
    dataset = split.applied_to(labels)
    preset = Settings.preset("full" if choices.preset == "full" else "quick")
    settings = replace(preset, any_rotation=choices.any_rotation, **choices.overrides)
    negatives = [Path(choices.negatives)] if choices.negatives else []
    found = readiness.check_readiness(
        dataset, category, settings, negatives, scene_advice if choices.scenes else None
    )
    turning = found.faces_any_way if choices.any_rotation is None else choices.any_rotation
    candidates = replace(settings, candidates=None, any_rotation=turning).fitted_to(found.objects).candidates
    job.check()
    snapshot = runs.unfinished(Shelf(project.path))
    return Plan(
        choices,
        category,
        dataset,
        split,
        revision,
        settings,
        replace(replace(preset, any_rotation=turning).fitted_to(found.objects), candidates=candidates),
        found,
        measuring.held_out_digest(dataset, category),
        Unfinished(
            snapshot.category.name, snapshot.taken, snapshot.outdated_by(labels), bool(snapshot.scenes)
        )
        if snapshot
        else None,
    )
