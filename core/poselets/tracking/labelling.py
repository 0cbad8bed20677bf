"""Between a video's tracks and the project's labels: poses become labels, and labels follow changes of identity."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from poselets.labels.dataset import Box, Category, Dataset, Instance, Origin, Photo, Visibility
from poselets.labels.individuals import without_repeats
from poselets.labels.keypoint_matching import keypoint_columns, take_keypoints
from poselets.labels.poses import with_following_box
from poselets.models.categories import found_category
from poselets.tracking.run import listed_frames, video_labels
from poselets.tracking.store import TrackEdit, TrackFile, TrackInfo

TRACKED = "tracking"  # the `Instance.model` of a label that was a tracked pose


def show_labels(file: TrackFile, dataset: Dataset, video: Path) -> None:
    """Lay the labels that a data set has for that video over the file's poses."""
    labels, category = video_labels(dataset, video, file.info), found_category(file.info, dataset.categories)
    complete = {
        number
        for number, photo in listed_frames(dataset, video).items()
        if category
        and category.id in photo.complete
        and all(each.has_keypoints for each in photo.instances_of(category))
    }
    file.labels, file.complete = {number: labels.get(number, []) for number in {*labels, *complete}}, complete


def unlabelled_poses(file: TrackFile, frame: int) -> dict[int, NDArray[np.floating]]:
    """By track, the (K, 3) poses of a frame that none of the file's `labels` stands for."""
    found = file.read(frame, frame + 1)
    tracks = np.flatnonzero(found.present & ~(found.labelled & (frame in file.labels)))
    return {track: found.keypoints[0, track] for track in tracks.tolist()}


def as_label(pose: NDArray[np.floating], name: str, info: TrackInfo, category: Category) -> Instance:
    """A track's (K, 3) pose as an object with id 0."""
    places = np.clip(pose[:, :2].astype(float), 0, info.size).round(2)
    points = np.where(np.isnan(places[:, :1]), 0, np.insert(places, 2, Visibility.VISIBLE, axis=1))
    points = take_keypoints(points[None], keypoint_columns(category.skeleton, info.skeleton))
    flat, box = tuple(points.ravel().tolist()), Box(0, 0, 0, 0)
    label = Instance(0, category.id, box, flat, origin=Origin.MODEL, model=TRACKED, individual=name)
    return with_following_box(label, info.size)


def label_keypoint(keypoint: int, info: TrackInfo, category: Category) -> int | None:
    """Where a keypoint of the tracks is in the category's skeleton, if it is there."""
    columns = keypoint_columns(category.skeleton, info.skeleton)
    return columns.index(keypoint) if keypoint in columns else None


def next_named_frame(photos: Iterable[Photo], names: Iterable[str], after: int) -> int | None:
    """The first later frame in which the user, and not tracking, has said who one of those individuals is."""
    wanted = set(names)
    named = (
        photo.frame or 0
        for photo in photos
        if not photo.excluded
        and any(each.individual in wanted and each.model != TRACKED for each in photo.instances)
    )
    return min((each for each in named if each > after), default=None)


def with_edit_followed(photo: Photo, edit: TrackEdit, category: Category, only_tracked: bool) -> Photo:
    """A frame whose labels have the names that the edit gives their tracks.

    With `only_tracked`, labels that the user named stay as they are.
    """
    (before, after), (a, b) = edit.names, edit.pair
    inside = any(start <= (photo.frame or 0) < stop for start, stop in edit.spans)
    moves = {a: b, b: a} if inside and not edit.deletes else {}
    names = {name: after[moves.get(track, track)] for track, name in enumerate(before)}
    instances = tuple(
        replace(each, individual=names.get(each.individual, each.individual))
        if each.category_id == category.id and (each.model == TRACKED or not only_tracked)
        else each
        for each in photo.instances
    )
    return without_repeats(photo, replace(photo, instances=instances))
