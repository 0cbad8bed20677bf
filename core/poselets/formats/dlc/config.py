"""The settings of a DeepLabCut project, which a data set keeps so that an export can give them back."""

from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from poselets._utils.cells import unescaped
from poselets.formats.common.builder import DatasetBuilder, NamedPairs
from poselets.formats.common.fields import extra_fields, extra_text
from poselets.formats.common.parsing import error_context, read_yaml
from poselets.labels import Dataset

DATA_FOLDER = "labeled-data"
SINGLE = "single"  # the individual that holds the parts of which a scene has only one
_KEY = "deeplabcut"  # in `Dataset.extra`
_DERIVED = frozenset(  # an export makes these from the labels
    {"project_path", "multianimalproject", "bodyparts", "multianimalbodyparts", "uniquebodyparts", "skeleton"}
)


class DlcConfig(Struct, omit_defaults=True):
    """The settings of config.yaml that do not follow from the labels."""

    task: str = field(default="", name="Task")
    scorer: str = "PoseletStudio"
    date: str = ""
    identity: bool = False
    individuals: tuple[str, ...] = ()
    video_sets: dict[str, dict[str, str]] = {}
    engine: str = "pytorch"
    start: int | float = 0
    stop: int | float = 1
    numframes2pick: int = 20
    skeleton_color: str = "black"
    pcutoff: float = 0.6
    dotsize: int | float = 8
    alphavalue: float = 0.7
    colormap: str = "jet"
    training_fraction: tuple[float, ...] = field(default=(0.95,), name="TrainingFraction")
    iteration: int = 0
    default_net_type: str = "resnet_50"
    default_augmenter: str = "imgaug"
    default_track_method: str = "ellipse"
    snapshotindex: int = -1
    detector_snapshotindex: int = -1
    batch_size: int = 8
    detector_batch_size: int = 1
    cropping: bool = False
    x1: int = 0
    x2: int = 640
    y1: int = 277
    y2: int = 624
    corner2move2: tuple[int, ...] = (50, 50)
    move2corner: bool = True

    @classmethod
    def of(cls, dataset: Dataset) -> "DlcConfig":
        kept = extra_fields(dataset.extra).get(_KEY)
        return _converted(kept if isinstance(kept, dict) else {})[0]

    def as_extra(self) -> str:
        changed = msgspec.to_builtins(self)
        return extra_text({_KEY: changed} if changed else {})

    def as_settings(self) -> dict[str, Any]:
        fields = msgspec.structs.fields(self)
        return {each.encode_name: getattr(self, each.name) for each in fields}


def read_config(path: Path, builder: DatasetBuilder) -> tuple[DlcConfig, NamedPairs]:
    """The settings of a config.yaml, and the edges of its skeleton."""
    with error_context(path):
        settings = read_yaml(path)
    config, left = _converted({key: each for key, each in settings.items() if each not in ("", "null", "~")})
    if names := [key for key in left if key not in _DERIVED]:
        builder.remark(f"Settings in config.yaml that were not read ({', '.join(names[:8])})", len(names))
    config.scorer, config.individuals = unescaped(config.scorer), tuple(map(unescaped, config.individuals))
    edges = settings.get("skeleton") or ()
    pairs = (each for each in edges if isinstance(each, list) and len(each) == 2)
    named = ((a, b) for a, b in pairs if isinstance(a, str) and isinstance(b, str))
    return config, [(unescaped(a), unescaped(b)) for a, b in named]


def _converted(settings: dict[str, Any]) -> tuple[DlcConfig, list[str]]:
    """With the keys that are unknown or have a value of the wrong type. YAML is read as text."""
    config, left = DlcConfig(), []
    fields = {each.encode_name: each for each in msgspec.structs.fields(DlcConfig)}
    for key, value in settings.items():
        try:
            setattr(config, fields[key].name, msgspec.convert(value, fields[key].type, strict=False))
        except (KeyError, msgspec.ValidationError):
            left.append(key)
    return config, left
