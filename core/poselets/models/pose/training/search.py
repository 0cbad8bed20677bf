"""Learning where to look for an object without a detector."""

from collections.abc import Sequence

import cv2
import numpy as np

from poselets._utils.parallel import parallel_map
from poselets.models.pose.prior import Template, as_complex
from poselets.models.pose.search import AveragePatch, FixedView, grey_patch
from poselets.models.pose.training.prior import usable
from poselets.training.training_set import FeatureReader, TrainingPhoto

_PHOTOS = 24  # that are looked at
_SIZE_STEP, _MOST_SIZES = 1.25, 6
_CLOSE = 0.25  # a close-up's object spans this share of the photo's shorter side, at least
_ROAMING = 2.5  # and all its places together span no more than so many times that
_STILL = 0.75  # the correlation of a fixed camera's photos with their median


def fit_patch(photos: Sequence[TrainingPhoto], read: FeatureReader, template: Template) -> AveragePatch:
    def frames(photo: TrainingPhoto) -> tuple[np.ndarray, np.ndarray]:
        points = photo.truth.points[usable(photo.truth.points)]
        return template.frames(as_complex(points), points[..., 2] > 0)

    def cut(photo: TrainingPhoto) -> list[np.ndarray]:
        pyramid = read(photo).photo
        return [grey_patch(pyramid, *frame) for frame in zip(*frames(photo), strict=True)]

    patches = [patch for each in parallel_map(cut, photos[:_PHOTOS]) for patch in each]
    least, most = np.percentile(np.concatenate([abs(frames(photo)[0]) for photo in photos]), (10, 90))
    count = min(int(np.log(most / least) / np.log(_SIZE_STEP)) + 1, _MOST_SIZES)
    return AveragePatch(np.mean(patches, axis=0), np.geomspace(least, most, 2 * count + 1)[1::2])


def fit_view(photos: Sequence[TrainingPhoto], read: FeatureReader) -> FixedView | None:
    """If each photo is a close-up of one object, and the camera has not moved."""
    if any(len(photo.truth) > 1 for photo in photos):
        return None

    def thumbnail(photo: TrainingPhoto) -> tuple[tuple[int, int], np.ndarray]:
        image = read(photo).photo.image
        return image.shape[1::-1], cv2.resize(image, (32, 32), interpolation=cv2.INTER_AREA).ravel()

    sizes, thumbnails = zip(*parallel_map(thumbnail, photos[:_PHOTOS]), strict=True)
    points = np.concatenate([photo.truth.points for photo in photos])
    present = points[..., 2] > 0
    span = np.median([np.ptp(each[each[:, 2] > 0, :2], axis=0).max() for each in points])
    usual = np.median(thumbnails, axis=0)
    still = np.median(np.var(thumbnails - usual, axis=1)) < (1 - _STILL**2) * usual.var()
    roaming = np.ptp(points[present][:, :2], axis=0).max()
    if len(set(sizes)) > 1 or not still or span < _CLOSE * min(sizes[0]) or roaming > _ROAMING * span:
        return None
    # A keypoint that was never labelled goes in the middle.
    sums = (points[..., :2] * present[..., None]).sum(axis=0) + 1e-3 * points[present][:, :2].mean(axis=0)
    return FixedView(
        np.array(sizes[0]),
        np.column_stack([sums / (present.sum(axis=0)[:, None] + 1e-3), present.mean(axis=0)]),
    )
