"""The workspaces, by title, as "module:class" below `workspaces`. Nothing is imported until it is shown."""

from poselet_studio.state.importing import import_module_locked
from poselet_studio.state.session import Session
from poselet_studio.workspaces.base import Workspace

WORKSPACES = {
    "Annotate": "annotate.workspace:AnnotateWorkspace",
    "Train": "train.workspace:TrainWorkspace",
    "Poselets": "poselets.workspace:PoseletsWorkspace",
    "Inspect": "inspect.workspace:InspectWorkspace",
    "Evaluate": "evaluate.workspace:EvaluateWorkspace",
    "Scenes": "scenes.workspace:ScenesWorkspace",
}
LIGHT = "Annotate"  # quick enough to import on the UI thread
SAMPLE_WORKSPACE = "Inspect"
# The session's attribute for the model that a workspace shows. Train and Evaluate say themselves whose model they show.
MODELS = {"Poselets": "models", "Inspect": "models", "Scenes": "scene_models"}


def titles() -> list[str]:
    return list(WORKSPACES)


def module(title: str) -> str:
    return f"poselet_studio.workspaces.{WORKSPACES[title].partition(':')[0]}"


def build(title: str, session: Session) -> Workspace:
    return getattr(import_module_locked(module(title)), WORKSPACES[title].partition(":")[2])(session)
