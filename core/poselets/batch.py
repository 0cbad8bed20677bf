"""Running a detector over many photos, one to a core."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from poselets.detection.detector import Detector
from poselets.detection.poser import Poser
from poselets.drawing import draw_detections
from poselets.errors import PoseletsError, UnreadablePhoto
from poselets.formats import is_dataset, read_dataset
from poselets.images import find_photos, read_image
from poselets.labels import Category, Dataset, Photo
from poselets.parallel import parallel_map
from poselets.results import Result, to_results
from poselets.segmentation.segmenter import Segmenter, Stage


@dataclass(frozen=True)
class Target:
    """A photo to search, with what its records say of it."""

    path: Path
    name: str
    image_id: int | None = None
    category: Category | None = None

    @classmethod
    def of(cls, dataset: Dataset, photo: Photo, category: Category | None) -> "Target":
        return cls(dataset.path(photo), photo.name, photo.id, category)


def find_targets(path: Path, category: str, images: Path | None = None) -> list[Target]:
    """The photos of a data set or of a folder, or a single photo."""
    if path.exists() and is_dataset(path):
        dataset = read_dataset(path, images)
        return [Target.of(dataset, photo, dataset.find_category(category)) for photo in dataset.photos]
    if not path.is_dir():
        return [Target(path, path.name)]
    if names := find_photos(path):
        return [Target(path / name, name) for name in names]
    raise PoseletsError(f"There are no photos in {path}")


def detect_all(
    detector: Detector, targets: Sequence[Target], draw: Path | None = None, masks: Stage | None = None
) -> Iterator[list[Result] | UnreadablePhoto]:
    """For each target in turn, its records or why it cannot be read.

    Keypoints are refined on the photo for the detections that reach the threshold.
    `draw` is a folder for pictures of them, and `masks` the last stage of segmentation to run, if any.
    """
    segmenter = Segmenter(detector.model) if masks else None
    poser = Poser(detector.model) if detector.model.poses else None
    skeleton = detector.model.info.skeleton
    pictures = picture_paths(targets, draw) if draw else []

    def detect(index: int) -> list[Result] | UnreadablePhoto:
        target = targets[index]
        try:
            image = read_image(target.path)
        except UnreadablePhoto as error:
            return error
        trace = detector.trace(image)
        detections = poser.refine(image, trace.detections, detector.threshold) if poser else trace.detections
        found = segmenter.masks(image, trace, masks) if segmenter and masks else []
        if pictures:
            pictures[index].parent.mkdir(parents=True, exist_ok=True)
            draw_detections(image, detections.above(detector.threshold), skeleton, found).save(
                pictures[index], quality=92
            )
        return to_results(detections, skeleton, target.name, target.image_id, target.category, found)

    return parallel_map(detect, range(len(targets)))


def picture_paths(targets: Sequence[Target], folder: Path) -> list[Path]:
    """A JPEG for each target, named after it, inside the folder, and never over a photo or another picture."""
    if folder.resolve() in {target.path.parent.resolve() for target in targets}:
        raise PoseletsError(f"{folder} holds the photos themselves; draw into another folder")
    taken, paths = {str(target.path.resolve()).casefold() for target in targets}, []
    for target in targets:
        parts = [part.replace(":", "") for part in PurePosixPath(target.name).parts if part.strip("./")]
        path = folder.resolve().joinpath(*parts or ["photo"]).with_suffix(".jpg")
        stem, copy = path.stem, 1
        while str(path).casefold() in taken:
            copy += 1
            path = path.with_stem(f"{stem}-{copy}")
        taken.add(str(path).casefold())
        paths.append(path)
    return paths
