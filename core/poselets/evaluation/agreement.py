"""How far apart two people placed the same keypoints, beside a model's distance from them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets._utils.parallel import map_photos
from poselets._utils.progress import Progress, counted, unwatched
from poselets.labels import Category, Detections, Skeleton
from poselets.labels.edits import Change
from poselets.labels.keypoint_matching import keypoint_columns
from poselets.media.sources import ImageSource
from poselets.project.changes import UNKNOWN, decode_log, stored_changes
from poselets.project.digests import first_names
from poselets.project.store import Project

_FOUND = 0.5  # a pose is on an object if its median distance is this share of the object's diagonal


class LabelPair(NamedTuple):
    """One object as two people labelled it."""

    photo_id: int
    object_id: int | None  # the label that the project kept, if any
    changes: tuple[Change, Change]  # who placed each set of points, and when
    points: NDArray[np.floating]  # (2, K, 2) pixels; NaN where a point is not placed
    predicted: NDArray[np.floating] | None = None  # (K, 2) the model's pose, if it found the object

    @property
    def distances(self) -> NDArray[np.floating]:
        """(K,) pixels between the two; NaN unless both placed the point."""
        return np.linalg.norm(self.points[0] - self.points[1], axis=-1)

    @property
    def model_errors(self) -> NDArray[np.floating]:
        """(K,) pixels from the model's point to a person's, averaged over the two; NaN where `distances` is."""
        predicted = np.nan if self.predicted is None else self.predicted
        return np.linalg.norm(self.points - predicted, axis=-1).mean(axis=0)

    def with_nearest(self, poses: NDArray[np.floating]) -> "LabelPair":
        """With the nearest of a model's (n, K, 2) poses, unless all are on other objects. NaN is no point."""
        gaps = np.linalg.norm(self.points - poses[:, None], axis=-1).mean(axis=1)
        medians = np.ma.median(np.ma.masked_invalid(gaps), axis=1).filled(np.inf) if len(poses) else [np.inf]
        diagonal = np.hypot(*(np.nanmax(self.points, axis=(0, 1)) - np.nanmin(self.points, axis=(0, 1))))
        is_found = np.min(medians) < (_FOUND * diagonal if self.points.shape[1] > 1 else np.inf)
        return self._replace(predicted=poses[np.argmin(medians)] if is_found else None)


class KeypointAgreement(NamedTuple):
    """Distances are in pixels, and NaN where there is none."""

    name: str
    pairs: int  # how often both people placed it
    mean: float
    median: float
    worst: float
    model: float  # the model's mean error, on those of the objects that it found


def label_pairs(project: Project, category: Category) -> list[LabelPair]:
    """The objects that merges have found labelled in both copies. The one with the largest distance is first."""
    logs = project.db.query(
        "SELECT photo, value FROM logs JOIN photos ON id = photo WHERE instr(value, 'double_labels')"
    )
    name, keypoints = first_names(project.categories)[category.id]
    changes, found = stored_changes(project.db), []
    for photo_id, text in logs:
        log, photo = decode_log(text), project.photo(photo_id)
        ids = {log.keys.get(each.id, str(each.id)): each.id for each in photo.instances}
        latest = {}  # the same two people may have disagreed on an object again
        for each in (each for each in log.double_labels if each.category == name):
            first, second = (changes.get(change, UNKNOWN) for change in each.changes)
            points = np.array(
                [[side.get(key, (np.nan, np.nan)) for key in keypoints] for side in each.points]
            )
            kept = next((ids[key] for key in each.keys if key in ids), None)
            both = LabelPair(photo_id, kept, (first, second), points.reshape(2, -1, 2))
            if first.author > second.author:
                both = both._replace(changes=(second, first), points=both.points[::-1])
            latest[frozenset(each.keys), frozenset((first.author, second.author))] = both
        found += [each for each in latest.values() if np.isfinite(each.distances).any()]
    return sorted(found, key=lambda each: -np.nanmax(each.distances))


def with_predictions(
    found: Sequence[LabelPair],
    project: Project,
    detect: Callable[[NDArray[np.uint8]], Detections],
    skeletons: tuple[Skeleton, Skeleton],
    progress: Progress = unwatched,
) -> list[LabelPair]:
    """With a model's pose for each object that it finds. `skeletons` are the category's and the model's."""
    columns, ids = keypoint_columns(*skeletons), list({each.photo_id for each in found})

    def poses(source: ImageSource) -> NDArray[np.floating]:
        points = detect(source.read()).keypoints[..., :2]
        return np.pad(points, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)[:, columns]

    outcomes = counted(map_photos(poses, [project.source(each) for each in ids]), len(ids), progress)
    read = {i: each for i, each in zip(ids, outcomes, strict=True) if isinstance(each, np.ndarray)}
    return [each.with_nearest(read[each.photo_id]) if each.photo_id in read else each for each in found]


def keypoint_agreement(found: Sequence[LabelPair], category: Category) -> list[KeypointAgreement]:
    """A row for each keypoint, and last one for all of them together."""
    names = category.skeleton.names
    distances = np.reshape([each.distances for each in found], (len(found), len(names)))
    errors = np.reshape([each.model_errors for each in found], distances.shape)

    def summary(name: str, between: NDArray[np.floating], model: NDArray[np.floating]) -> KeypointAgreement:
        between, model = between[np.isfinite(between)], model[np.isfinite(model)]
        measures = (np.mean, between), (np.median, between), (np.max, between), (np.mean, model)
        return KeypointAgreement(
            name, len(between), *(float(f(x)) if len(x) else np.nan for f, x in measures)
        )

    return [*map(summary, names, distances.T, errors.T), summary("All", distances, errors)]
