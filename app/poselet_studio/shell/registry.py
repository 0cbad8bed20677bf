"""The workspaces, by title, as "module:class" below `poselet_studio`. Nothing is imported until it is shown."""

from importlib import import_module

from poselet_studio.session import Session
from poselet_studio.workspace import Workspace

WORKSPACES = {
    "Annotate": "annotate.workspace:AnnotateWorkspace",
    "Train": "train.workspace:TrainWorkspace",
    "Poselets": "gallery.workspace:PoseletsWorkspace",
    "Inspect": "inspect.workspace:InspectWorkspace",
    "Evaluate": "evaluate.workspace:EvaluateWorkspace",
}
_ORDER = ("Annotate", "Train", "Poselets", "Inspect", "Evaluate", "Scenes")
SAMPLE_WORKSPACE = "Inspect"


def titles() -> list[str]:
    return sorted(WORKSPACES, key=_ORDER.index)


def build(title: str, session: Session) -> Workspace:
    module, name = WORKSPACES[title].split(":")
    return getattr(import_module(f"poselet_studio.{module}"), name)(session)
