"""Learning whole poses."""

from poselets.detection.activations import Peaks
from poselets.detection.model import Model
from poselets.detection.poses import Poses
from poselets.training.corpus import Corpus
from poselets.training.progress import Progress


def fit_poses(corpus: Corpus, peaks: list[Peaks], model: Model, progress: Progress) -> Poses:
    """`peaks` are each photo's, from filters that were not trained on it."""
    objects = corpus.objects
    progress.report(1)
    return Poses((objects.points[objects.posed, :, 2] > 0).mean(axis=0))
