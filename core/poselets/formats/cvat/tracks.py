"""CVAT for video 1.1, which lists each track with its shape in every frame."""

from collections import defaultdict
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement

from poselets._utils.errors import PoseletsError
from poselets._utils.paths import VIDEO_SUFFIXES, frame_name, holds_any, is_video
from poselets.formats.common.fields import integer_id
from poselets.formats.common.folders import Folder
from poselets.formats.common.interface import ReadOptions
from poselets.formats.common.photo_search import find_by_path
from poselets.formats.common.xml_files import is_true, text_of


class TrackCollector:
    """Turns tracks into `image` elements. The individual is the id of a track, or of the first in its group."""

    def __init__(self, meta: Element) -> None:
        self._source = text_of(meta, ".//source").replace("\\", "/")
        self._size = {side: text_of(meta, f".//original_size/{side}") or "0" for side in ("width", "height")}
        self._groups: dict[str, str] = {}
        self._tasks: set[str | None] = set()
        self.frames: dict[int, list[Element]] = defaultdict(list)

    def add(self, track: Element) -> None:
        self._tasks.add(track.get("task_id"))
        if len(self._tasks) > 1:
            raise PoseletsError("holds the tracks of several tasks; export the tasks one by one")
        name, group = track.get("id", ""), track.get("group_id", "0")
        individual = self._groups.setdefault(group, name) if group.strip("0 ") else name
        _join_keypoint_tracks(track)
        for shape in track:
            number = integer_id(shape.get("frame", ""))
            if number is None or number >= 10**9:
                raise PoseletsError(f"track {name} has a shape without a frame number")
            parts = shape.findall("points")
            if is_true(shape.get("outside")) or (
                parts and all(is_true(each.get("outside")) for each in parts)
            ):
                continue
            shape.attrib |= {"label": track.get("label", ""), "group_id": group}
            if not any(each.get("name") == "individual" and each.text for each in shape):
                SubElement(shape, "attribute", name="individual").text = individual
            self.frames[number].append(shape)

    def images(self, file: Path, options: ReadOptions) -> tuple[Path | None, list[Element]]:
        """With the video's folder; or with None, if the frames are photos that CVAT saved."""
        video, images = options.video or self._video(file, options), []
        for number, shapes in sorted(self.frames.items()):
            name = frame_name(video.name, number) if video else f"frame_{number:06}"
            images.append(image := Element("image", self._size, name=name))
            image.extend(shapes)
        return video and video.parent, images

    def _video(self, file: Path, options: ReadOptions) -> Path | None:
        """The one that the file names, even if it is missing. The export of a job names none, so take the only one."""
        named = None
        if is_video(self._source):
            root, names = find_by_path(file.parent, [self._source], options)
            named = root / names[self._source]
            if holds_any(root, names.values()):
                return named
        if (file.parent / "images").is_dir():
            return None
        videos = Folder(options.images or file.parent).files(*VIDEO_SUFFIXES)
        if options.into and not videos:
            videos = [options.into.root / each for each in options.into.all_videos()]
        return named or (videos[0] if len(videos) == 1 else None)


def _join_keypoint_tracks(track: Element) -> None:
    """Older versions of CVAT give each keypoint a track of its own, inside the skeleton's."""
    skeletons = {each.get("frame"): each for each in track.findall("skeleton")}
    for inner in track.findall("track"):
        track.remove(inner)
        for point in inner:
            if (frame := point.get("frame", "")) not in skeletons:
                skeletons[frame] = SubElement(track, "skeleton", frame=frame)
            point.set("label", inner.get("label", ""))
            skeletons[frame].append(point)
