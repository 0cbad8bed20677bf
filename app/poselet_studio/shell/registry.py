"""The workspaces, by title, as "module:class" below `poselet_studio`. Nothing is imported until it is shown."""

from poselet_studio.importing import imported
from poselet_studio.session import Session
from poselet_studio.workspace import Workspace

WORKSPACES = {
    "Annotate": "annotate.workspace:AnnotateWorkspace",
    "Train": "train.workspace:TrainWorkspace",
    "Poselets": "gallery.workspace:PoseletsWorkspace",
    "Inspect": "inspect.workspace:InspectWorkspace",
    "Evaluate": "evaluate.workspace:EvaluateWorkspace",
    "Scenes": "scenes.workspace:ScenesWorkspace",
}
LIGHT = "Annotate"  # quick enough to import on the UI thread
SAMPLE_WORKSPACE = "Inspect"


def titles() -> list[str]:
    return list(WORKSPACES)


def module(title: str) -> str:
    return f"poselet_studio.{WORKSPACES[title].partition(':')[0]}"


def build(title: str, session: Session) -> Workspace:
    return getattr(imported(module(title)), WORKSPACES[title].partition(":")[2])(session)
