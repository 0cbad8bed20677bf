"""Running a scene detector over many photos, one to a core."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from poselets.batch import Target, picture_paths
from poselets.drawing import draw_detections
from poselets.errors import UnreadablePhoto
from poselets.images import read_image
from poselets.parallel import parallel_map
from poselets.results import Result, to_results
from poselets.scenes.detector import SceneDetector


def detect_scenes(
    detector: SceneDetector, targets: Sequence[Target], draw: Path | None = None
) -> Iterator[list[Result] | UnreadablePhoto]:
    """For each target in turn, the records of its scene or why it cannot be read. `draw` is a folder for pictures."""
    skeleton, pictures = detector.model.layout.skeleton, picture_paths(targets, draw) if draw else []

    def detect(index: int) -> list[Result] | UnreadablePhoto:
        target = targets[index]
        try:
            image = read_image(target.path)
        except UnreadablePhoto as error:
            return error
        found = detector.detect(image)
        if pictures:
            pictures[index].parent.mkdir(parents=True, exist_ok=True)
            draw_detections(image, found, skeleton).save(pictures[index], quality=92)
        records = to_results(found, skeleton, target.name, target.image_id, target.category)
        return [replace(record, torso=None) for record in records]

    return parallel_map(detect, range(len(targets)))
