"""The formats, and what each can hold."""

from importlib import import_module
from typing import cast

from msgspec import Struct

from poselets.formats.common.interface import Reader, Writer
from poselets.labels.comparing import Capabilities

_MODULES = {key: f"{key}.format" for key in ("coco", "cvat", "dlc", "label_studio", "sleap", "yolo")}
_MODULES["coco_results"] = "coco.results"


class Format(Struct, frozen=True):
    key: str
    title: str
    suffix: str  # of an export that is one file; empty if it is always a folder
    holds: Capabilities
    about: str = ""

    @property
    def reader(self) -> Reader:
        """Its module, imported on first use so that the window and the commands start quickly."""
        return cast(Reader, import_module(f"poselets.formats.{_MODULES.get(self.key, self.key)}"))

    @property
    def writer(self) -> Writer:
        return cast(Writer, self.reader)


_ALL = Capabilities(
    fields=("flags", "description", "attributes", "pose", "truncated", "occluded", "subcategory")
)
_SHAPES = Capabilities(edges=False, mirror_pairs=False, ids=False, any_field=False)
_POSES = _SHAPES._replace(polygons=False, pixel_masks=False, crowds=False, difficult=False, individuals=False)

_YOLO = _POSES._replace(outside=False, mirror_pairs=True)
_LABELME = _SHAPES._replace(any_keypoint=True, fields=("flags", "description", "attributes"))
_CVAT = _SHAPES._replace(edges=True, fields=("attributes",))
_DLC = _POSES._replace(boxes=False, occlusion=False, edges=True, individuals=True, fields=("deeplabcut",))
_SLEAP = _DLC._replace(mirror_pairs=True, fields=())
_VOC = _POSES._replace(
    keypoints=False,
    occlusion=False,
    difficult=True,
    individuals=True,
    fields=("pose", "truncated", "occluded"),
)
_BERKELEY = _POSES._replace(
    polygons=True, empty_photos=False, any_keypoint=True, fields=("subcategory", "pose", "voc_id")
)
_PROJECT = _ALL._replace(exact=True)

_WRITTEN = (
    Format(
        "coco",
        "COCO",
        ".json",
        _ALL,
        "One JSON file with every label, for MMPose, Detectron2 and most other tools",
    ),
    Format("yolo", "YOLO", "", _YOLO, "A folder of boxes and keypoints, ready for Ultralytics"),
    Format(
        "labelme", "labelme", "", _LABELME, "A JSON file beside each photo, for labelme and X-AnyLabeling"
    ),
    Format(
        "cvat", "CVAT", ".xml", _CVAT, "CVAT for images 1.1, with the label definitions that a task needs"
    ),
    Format("dlc", "DeepLabCut", ".csv", _DLC, "Tables of keypoints, for DeepLabCut"),
    Format(
        "sleap",
        "SLEAP",
        ".slp",
        _SLEAP,
        "One file of keypoints and individuals, which refers to your videos and photos",
    ),
    Format("voc", "PASCAL VOC", "", _VOC, "An XML file of boxes for each photo"),
    Format(
        "berkeley", "Berkeley XML", "", _BERKELEY, "An XML file for each object, as in the poselets release"
    ),
    Format(
        "project",
        "Poselet Studio project",
        ".poselets",
        _PROJECT,
        "A project to open here or to give to a labmate",
    ),
)
FORMATS = {each.key: each for each in _WRITTEN}
_RESULTS = Format("coco_results", "COCO results", ".json", Capabilities())
_LABEL_STUDIO = Format("label_studio", "Label Studio", ".json", _SHAPES._replace(fields=("attributes",)))

# The formats that can be read, in the order in which they are asked whether a file or a folder is theirs.
FILE_READERS = (
    FORMATS["sleap"],
    _LABEL_STUDIO,
    *(FORMATS[key] for key in ("coco", "labelme", "cvat", "berkeley", "voc", "dlc", "yolo")),
    _RESULTS,
)
FOLDER_READERS = (
    *(FORMATS[key] for key in ("dlc", "yolo", "berkeley", "voc", "labelme", "coco", "cvat")),
    _LABEL_STUDIO,
    FORMATS["sleap"],
)
FILE_PATTERNS = ("*.poselets", "*.json", "*.yaml", "*.yml", "*.xml", "*.csv", "*.slp", "*.txt")
