"""The skeletons that ship with the product."""

from functools import cache

import msgspec
from msgspec import Struct

from poselets.labels.dataset import Category
from poselets.labels.skeleton import Skeleton
from poselets.shipped import RESOURCES

PRESETS = ("coco_person", "berkeley_person", "face", "quadruped")


class _Keypoint(Struct):
    name: str
    at: tuple[float, float]
    definition: str


class Preset(Struct, frozen=True):
    title: str
    category: str
    keypoints: list[_Keypoint]
    edges: list[tuple[str, str]]

    @property
    def skeleton(self) -> Skeleton:
        names = [keypoint.name for keypoint in self.keypoints]
        return msgspec.structs.replace(
            Skeleton.from_names(names, [(names.index(a), names.index(b)) for a, b in self.edges]),
            definitions=tuple(keypoint.definition for keypoint in self.keypoints),
            layout=tuple(keypoint.at for keypoint in self.keypoints),
        )


@cache
def load_preset(name: str) -> Preset:
    return msgspec.json.decode((RESOURCES / "skeletons" / f"{name}.json").read_bytes(), type=Preset)


def default_category() -> Category:
    """What a new project starts with."""
    preset = load_preset(PRESETS[0])
    return Category(1, preset.category, preset.skeleton)
