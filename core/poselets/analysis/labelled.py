"""A data set's labels as a model sees them: one category, with keypoints in the model's order."""

from dataclasses import replace

from poselets.errors import UnreadablePhoto
from poselets.evaluation.matching import Truth
from poselets.images import image_size
from poselets.keypoints import keypoint_columns, take_keypoints
from poselets.labels import Category, Dataset, Photo, Skeleton
from poselets.training.corpus import Corpus, TrainingPhoto


def truth_of(photo: Photo, category: Category | None, skeleton: Skeleton) -> Truth:
    """The photo's objects of that category, with the keypoints that `skeleton` names."""
    if category is None:
        return Truth.of([], len(skeleton.names))
    truth = Truth.of(photo.instances_of(category), len(category.skeleton.names))
    return replace(truth, points=take_keypoints(truth.points, keypoint_columns(skeleton, category.skeleton)))


def labelled_corpus(dataset: Dataset, category: Category, skeleton: Skeleton) -> Corpus:
    """Every photo, in order. Only the headers of photos with keypoints and no stored size are read."""
    photos = []
    for photo in dataset.photos:
        path, size = dataset.path(photo), (photo.width, photo.height)
        truth = truth_of(photo, category, skeleton)
        if not all(size) and truth.posed.any():
            try:
                size = image_size(path)
            except UnreadablePhoto:
                truth = truth[:0]
        instances, complete = tuple(photo.instances_of(category)), category.id in photo.complete
        photos.append(TrainingPhoto(0, photo.name, path, size, instances, truth, complete))
    return Corpus(category.name, skeleton, (), tuple(photos))
