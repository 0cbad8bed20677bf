"""Training a scene model, from labelled photos to the model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import version
from itertools import compress
from pathlib import Path

import msgspec
import numpy as np

from poselets._utils.errors import PoseletsError
from poselets._utils.parallel import one_blas_thread
from poselets.labels import Dataset, boxes
from poselets.media.sources import ImageSource
from poselets.models.scene.grid import SMALLEST
from poselets.models.scene.layout import Layout, Scene
from poselets.models.scene.model import Acceptance, SceneMetadata, SceneModel
from poselets.models.scene.model_file import FORMAT_VERSION
from poselets.models.scene.prior import ScenePrior, fit_prior
from poselets.models.scene.training.rounds import ROUNDS, CascadeData, train_cascades
from poselets.models.scene.training.settings import STEPS, SceneSettings
from poselets.models.scene.training.statistics import fit_acceptance, measure_responses, scan_unseen
from poselets.training.checkpoints import Checkpoints
from poselets.training.progress import Observer, StepProgress
from poselets.training.readiness import Advice, faces_any_way
from poselets.training.training_set import TrainingSet, check_training_photos, gather_training_set

_MOST_WINDOWS = 160_000  # of each class, for all the detectors together: it bounds the memory


@one_blas_thread
def train_scene_model(
    datasets: Dataset | Sequence[Dataset],
    settings: SceneSettings | None = None,
    *,
    category: str | None = None,
    negatives: Sequence[ImageSource | Path | str] = (),
    checkpoints: Path | str | None = None,
    observer: Observer | None = None,
) -> SceneModel:
    """Train a scene model of one category and its keypoints.

    `negatives` are photos, or folders of them, without the object. With a `checkpoints` folder it can resume.
    """
    datasets = [datasets] if isinstance(datasets, Dataset) else datasets
    settings, observer = settings or SceneSettings(), observer or Observer()
    if not 2 <= settings.rounds <= len(ROUNDS) or settings.windows < 100:
        raise PoseletsError(f"Training needs 2 to {len(ROUNDS)} rounds, and at least 100 windows")
    checking, boosting, scanning, fitting = (StepProgress(observer, step) for step in STEPS)
    training_set = check_training_photos(
        gather_training_set(datasets, category, negatives), observer, checking
    )
    for advice in scene_advice(training_set):
        if advice.blocking:
            raise PoseletsError(advice.text.removesuffix("."))
    layout, prior = _layout(training_set), _prior(training_set, len(datasets), settings.seed)
    held_out = _held_out(training_set)
    windows = min(settings.windows, _MOST_WINDOWS // len(layout.detectors))
    settings = msgspec.structs.replace(settings, windows=windows)
    data = CascadeData(
        list(compress(training_set.photos, ~held_out)), layout, _is_symmetric(prior, layout), settings
    )
    inputs = repr(
        ("scenes", version("poselet-studio"), FORMAT_VERSION, ROUNDS, settings, training_set.fingerprint())
    )
    cascades = train_cascades(data, Checkpoints(checkpoints, inputs), boosting)
    unseen = scan_unseen(list(compress(training_set.photos, held_out)), cascades, scanning)
    responses = measure_responses(unseen[: held_out.sum()], layout, cascades)
    photos = tuple((photo.name, photo.digest) for photo in training_set.photos)
    sizes = tuple(photo.size for photo in training_set.photos)
    info = SceneMetadata(layout, int(training_set.objects.posed.sum()), photos, sizes)
    unfitted = Acceptance(np.ones((len(cascades), 2)), np.ones(len(cascades)))
    model = SceneModel(info, cascades, responses, prior, unfitted[0], unfitted)
    variants = [model, *map(model.only, range(len(cascades)))]
    together, *alone = (
        fit_acceptance(variant, unseen, span)
        for variant, span in zip(variants, fitting.split(*[1] * len(variants)), strict=True)
    )
    return replace(model, acceptance=together, alone=Acceptance.concatenate([each[None] for each in alone]))


def scene_advice(training_set: TrainingSet) -> Iterator[Advice]:
    areas = boxes.area(training_set.objects.box[training_set.objects.required])
    if not len(areas) or np.median(areas) < SMALLEST**2:
        yield Advice(
            f"A scene model needs objects of {SMALLEST} pixels or more: most are smaller.", blocking=True
        )
    if faces_any_way(training_set):
        yield Advice("These objects face many ways, and a scene model learns only one. Use a poselet model.")


def negative_photos(dataset: Dataset, without: str) -> list[ImageSource]:
    """The complete photos of a data set that show no object of that category."""
    absent = dataset.category(without)
    empty = [
        photo for photo in dataset.photos if absent.id in photo.complete and not photo.instances_of(absent)
    ]
    if not empty:
        raise PoseletsError(f"The data set of {dataset.root} has no complete photo without a {absent.name!r}")
    return [dataset.source(photo) for photo in empty]


def _layout(training_set: TrainingSet) -> Layout:
    width, height = np.maximum(boxes.sizes(training_set.objects.box[training_set.objects.required]), 1).T
    return Layout(training_set.category, training_set.skeleton, float(np.median(width / height)))


def _prior(training_set: TrainingSet, datasets: int, seed: int) -> ScenePrior:
    """From the data sets' own photos: negatives were chosen for being empty."""
    photos = [photo for photo in training_set.photos if photo.source < datasets]
    scenes = [Scene.of(photo.truth[photo.truth.required]) for photo in photos]
    return fit_prior(scenes, [photo.size for photo in photos], seed)


def _held_out(training_set: TrainingSet) -> np.ndarray:
    """(photos,) a quarter of them, which the cascades do not see. Both sides need labels and background."""
    posed = np.array([(photo.truth.posed & photo.truth.required).any() for photo in training_set.photos])
    complete = np.array([photo.complete for photo in training_set.photos])
    for fold in np.unique(training_set.folds):
        held = training_set.folds == fold
        if all((kind & side).any() for kind in (posed, complete) for side in (held, ~held)):
            return held
    raise PoseletsError("Training needs more photos that differ from each other, both labelled and complete")


def _is_symmetric(prior: ScenePrior, layout: Layout) -> bool:
    """Whether the usual layout of the parts is its own mirror image."""
    places = prior.part_means[:, :2]
    return bool(np.abs(places[layout.skeleton.mirror_order] * (-1, 1) - places).max() < 0.05)
