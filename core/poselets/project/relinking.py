"""Edits that tie labels to another file: as they are, or scaled to it."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from poselets._utils.errors import PoseletsError, UnreadablePhoto
from poselets._utils.paths import frame_name, is_video, photo_name
from poselets._utils.progress import Progress, unwatched
from poselets.labels import Photo, Rle
from poselets.labels.edits import Edit, FileLink
from poselets.labels.sizes import scaled_to_file, shape_key, shape_sizes
from poselets.media.images import Size
from poselets.media.sources import source_at
from poselets.project.database import BLANK
from poselets.project.store import Project


def relink(project: Project, text: str, files: Mapping[int, Path], progress: Progress = unwatched) -> Edit:
    """The edit that gives each photo's labels, unscaled, to a file. It records the size they were made at.

    The file of a frame is a video, in which it keeps its number.
    """
    with_objects = (each for each in project.names if project.status(each).objects)
    labelled = {project.names[each]: each for each in with_objects if each not in project.replaced}
    pairs: list[tuple[Photo | None, Photo | None]] = []
    links = {}
    for done, photo in enumerate(project.photos(files)):
        progress(done, len(files))
        file, before = files[photo.id], project.link(photo.id)
        if is_video(file) != (photo.frame is not None):
            raise PoseletsError(f"{file.name} is not a {'video' if photo.video else 'photo'}")
        name = photo_name(file, project.root)
        name = name if photo.frame is None else frame_name(name, photo.frame)
        source = source_at(project.root, name)
        size = source.size()
        if labelled.setdefault(name, photo.id) != photo.id:
            raise PoseletsError(f"{name} has labels of its own in this project")
        masks = (each.mask for each in photo.instances)
        if any(isinstance(mask, Rle) and (mask.width, mask.height) != size for mask in masks):
            raise PoseletsError(f"The masks were painted at another size than that of {name}")
        unscaled = {key: each for key, each in shape_sizes(photo, before.unscaled).items() if each != size}
        pairs.append((photo, replace(photo, name=name, width=size[0], height=size[1])))
        links[photo.id] = before, FileLink(name, source.fingerprint(), unscaled or None)
    names = {after.name for _, after in links.values()}
    namesakes = (each for each, name in project.names.items() if name in names and each not in links)
    displaced = [each for each in namesakes if project.status(each) == BLANK]
    return Edit(text, (*pairs, *((photo, None) for photo in project.photos(displaced))), links=links)


def unscaled_size(project: Project, photo: Photo) -> Size | None:
    """The size that labels were made at, if `relink` left them unscaled and they have not been moved since."""
    if not (sizes := project.link(photo.id).unscaled):
        return None
    return next((sizes[key] for key in map(shape_key, photo.instances) if key in sizes), None)


def fit_labels(project: Project, text: str, photo_ids: Iterable[int], progress: Progress = unwatched) -> Edit:
    """The edit that scales labels to their files. It leaves out the photos for which that cannot be right."""
    photos, pairs, links = project.photos(photo_ids), [], {}
    for done, photo in enumerate(photos):
        progress(done, len(photos))
        before = project.link(photo.id)
        with suppress(UnreadablePhoto):
            if fitted := scaled_to_file(photo, project.source(photo.id), before.unscaled):
                pairs.append((photo, fitted))
                links[photo.id] = before, FileLink(photo.name)
    return Edit(text, tuple(pairs), links=links)
