"""The steps of training, in order."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

import cv2
import msgspec
import numpy as np

from poselets._utils.arrays import rows_by_group
from poselets._utils.errors import PoseletsError
from poselets._utils.parallel import one_blas_thread
from poselets.features.extra import require_extra
from poselets.features.extractor import FeatureExtractor, HogExtractor
from poselets.features.hog import CELL
from poselets.features.pyramid import ImagePyramid
from poselets.labels import Dataset
from poselets.labels.detections import Detections
from poselets.media.sources import ImageSource
from poselets.models.pose.deep.weights import DeepPoseWeights
from poselets.models.pose.training.pipeline import fit_poses
from poselets.models.pose.weights import MixturePoseWeights
from poselets.models.poselet.activations import Peaks
from poselets.models.poselet.model import (
    ModelMetadata,
    PoseletModel,
    Poselets,
    Scores,
    Seeds,
    StageParameters,
    Statistics,
)
from poselets.models.poselet.training.adapting import adapt
from poselets.models.poselet.training.background import Background
from poselets.models.poselet.training.calibration import calibrate
from poselets.models.poselet.training.classifiers import Classifiers, bootstrap, whitened_classifiers
from poselets.models.poselet.training.copies import with_copies
from poselets.models.poselet.training.examples import Candidates, find_candidates
from poselets.models.poselet.training.part_maps import PartMaps
from poselets.models.poselet.training.patches import Patches, cut_patches, show_patch
from poselets.models.poselet.training.pyramids import Pyramids
from poselets.models.poselet.training.scanning import LabelledActivations, fit_slack, scan_fold
from poselets.models.poselet.training.selection import coverage_curve, covers, select
from poselets.models.poselet.training.settings import Settings
from poselets.models.poselet.training.shapes import fit_shapes, has_masks
from poselets.models.poselet.training.stage_parameters import fit_stage_parameters, offered_counts
from poselets.models.poselet.training.traces import HeldOutTraces
from poselets.models.poselet.training.verifier import fit_verifier
from poselets.training.checkpoints import Checkpoints
from poselets.training.progress import Observer, StepProgress
from poselets.training.training_set import (
    FOLDS,
    FeatureReader,
    TrainingSet,
    check_training_photos,
    gather_training_set,
)

# The part of the background that each round mines: for all candidates, and then for the selected ones.
_ROUNDS = ((0, 0.1), (0.1, 0.35)), ((0.35, 1), (0, 1))
_AMPLE_ROUNDS = ((0, 0.1),), ((0.1, 0.35), (0.35, 1), (0, 0.35))
_AMPLE_BACKGROUND = 1000  # photos; then one round is enough to compare candidates
_FOUND = {"selection": 0.85, "scan": 0.98}  # the share of the hits' margins that each scan must find
_LESSER_PHOTOS = 1000  # from twice this many, only some fit the stages for fewer than all poselets
_KEPT_BYTES = 1_500_000_000  # of feature levels between the last scan and verification
_SELECTION_LEVELS = 3  # per octave; enough to compare candidates


@contextmanager
def _one_opencv_thread() -> Iterator[None]:
    """The pool fills every core. OpenCV's own threads would spin beside it, and double the time of small warps."""
    threads = cv2.getNumThreads()
    cv2.setNumThreads(0)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)


@one_blas_thread
@_one_opencv_thread()
def train(
    datasets: Dataset | Sequence[Dataset],
    settings: Settings = Settings(),  # noqa: B008 (it is frozen)
    *,
    category: str | None = None,
    negatives: Sequence[ImageSource | Path | str] = (),
    checkpoints: Path | str | None = None,
    observer: Observer | None = None,
) -> PoseletModel:
    """Train a detector of one category. Finished steps are kept in the `checkpoints` folder and reused."""
    datasets, observer = [datasets] if isinstance(datasets, Dataset) else datasets, observer or Observer()
    training_set = check_training_photos(
        gather_training_set(datasets, category, negatives),
        observer,
        StepProgress(observer, "Checking photos"),
    )
    settings = adapt(settings, training_set)
    training_set = with_copies(training_set, settings)
    inputs = repr((version("poselet-studio"), settings, training_set.fingerprint()))
    return _Training(training_set, settings, Checkpoints(checkpoints, inputs), observer).run()


@dataclass(frozen=True)
class _Selection:
    rows: np.ndarray  # (P,) the selected candidates, in order
    coverage: np.ndarray  # (P,)


@dataclass(frozen=True)
class _BothScores:
    plain: StageParameters
    context: StageParameters


@dataclass
class _Training:
    training_set: TrainingSet
    settings: Settings
    checkpoints: Checkpoints
    observer: Observer
    numbers: np.ndarray | None = None  # of the candidates that are left, once they have been selected

    def run(self) -> PoseletModel:
        extractor, self._features = self._fit_features()
        candidates, patch, classifiers = self._choose_and_train()
        self.__dict__.pop("_background", None)  # frees a gigabyte
        photos = np.arange(len(self.training_set.photos))
        pyramids = Pyramids(self._features, self.settings.scales, _KEPT_BYTES)
        activations, slack = self._scan(
            "scan",
            photos,
            pyramids,
            classifiers,
            candidates.seeds,
            self._progress("Testing the parts"),
        )
        statistics, choice = self._select(activations, photos, candidates.seeds)
        self._announce(choice, 1)
        poselets = Poselets(classifiers.filters(), statistics, candidates.seeds, candidates.examples, patch)[
            choice.rows
        ]
        rank = np.full(len(classifiers), len(classifiers))
        rank[choice.rows] = np.arange(len(choice.rows))
        peaks = replace(activations.peaks, poselet=rank[activations.peaks.poselet])
        by_photo = [peaks[rows] for rows in rows_by_group(activations.photo, len(photos))]
        model = PoseletModel(
            self._metadata(choice, slack), poselets, self._fit_stages(poselets, by_photo), extractor=extractor
        )
        traces = HeldOutTraces(self.training_set, pyramids, by_photo, model)
        progress = self._progress("Improving the boxes")
        model = replace(model, verifier=fit_verifier(traces, len(poselets), progress))
        progress.report(1)
        poses = self._fit_poses(model, traces)
        progress = self._progress("Learning masks")
        shapes = fit_shapes(traces, model, progress) if has_masks(self.training_set) else None
        progress.report(1)
        return replace(model, poses=poses, shapes=shapes)

    def _fit_poses(self, model: PoseletModel, traces: HeldOutTraces) -> MixturePoseWeights | DeepPoseWeights:
        least, seed = model.layers[len(model.poselets), "Q"].threshold / 4, self.settings.seed
        progress = self._progress("Learning poses")

        def detect(index: int) -> Detections:
            return traces.votes(index).hypotheses.above(least)

        if self.settings.features == "hog":
            return fit_poses(self.training_set, model.extractor, self._features, detect, seed, progress)
        from poselets.models.pose.deep.training import fit_deep_poses  # imports PyTorch

        fit = partial(fit_deep_poses, self.training_set, self._features, detect, seed, progress)
        return self.checkpoints.step("poses", DeepPoseWeights, fit)

    def _choose_and_train(self) -> tuple[Candidates, np.ndarray, Classifiers]:
        """The selected candidates, their average patches and their final classifiers."""
        step, training_set, settings = self.checkpoints.step, self.training_set, self.settings
        candidates = step(
            "examples",
            Candidates,
            lambda: find_candidates(training_set, settings, self._progress("Choosing parts to try")),
        )
        patches = step(
            "patches",
            Patches,
            lambda: cut_patches(
                training_set, self._features, candidates, self._progress("Collecting examples")
            ),
        )
        for index, shape in enumerate(candidates.seeds.shape):
            show_patch(self.observer, index, patches.average[index], shape)
        classifiers = step(
            "whitened",
            Classifiers,
            lambda: whitened_classifiers(patches, candidates.seeds.shape, self._background, settings.seed),
        )
        complete = min(sum(photo.complete for photo in training_set.photos), settings.background_photos)
        ample = complete >= _AMPLE_BACKGROUND and settings.features == "hog"
        first_rounds, last_rounds = _AMPLE_ROUNDS if ample else _ROUNDS
        classifiers = self._rounds(
            "candidates",
            first_rounds,
            classifiers,
            patches,
            candidates.seeds,
            self._progress("Learning each part"),
        )

        posed = np.flatnonzero([photo.truth.posed.any() for photo in training_set.photos])
        photos = np.sort(np.random.default_rng(settings.seed).permutation(posed)[: settings.selection_photos])
        sparse = Pyramids(
            self._features, msgspec.structs.replace(settings.scales, levels_per_octave=_SELECTION_LEVELS)
        )
        activations, _ = self._scan(
            "selection",
            photos,
            sparse,
            classifiers,
            candidates.seeds,
            self._progress("Keeping the best parts"),
        )
        choice = self._select(activations, photos, candidates.seeds)[1]
        self._announce(choice, 1)
        self.numbers = choice.rows

        candidates = candidates[choice.rows]
        patches = patches[choice.rows]
        classifiers = classifiers[choice.rows]
        classifiers = self._rounds(
            "selected",
            last_rounds,
            classifiers,
            patches,
            candidates.seeds,
            self._progress("Learning from mistakes"),
        )
        rows, columns = classifiers.shape.max(axis=0) * CELL
        return candidates, patches.average[:, :rows, :columns], classifiers

    def _rounds(
        self,
        name: str,
        parts: Sequence[tuple[float, float]],
        classifiers: Classifiers,
        patches: Patches,
        seeds: Seeds,
        progress: StepProgress,
    ) -> Classifiers:
        def run(before: Classifiers, part: tuple[float, float], span: StepProgress) -> Classifiers:
            photos = np.arange(
                int(part[0] * len(self._background)), np.ceil(part[1] * len(self._background)), dtype=int
            )
            return bootstrap(before, patches, seeds, self._background, photos, self.settings, span)

        spans = progress.split(*(end - start + 0.1 for start, end in parts))
        for number, (part, span) in enumerate(zip(parts, spans, strict=True)):
            classifiers = self.checkpoints.step(
                f"{name}{number}", Classifiers, partial(run, classifiers, part, span)
            )
        return classifiers

    def _scan(
        self,
        name: str,
        photos: np.ndarray,
        pyramids: Pyramids,
        classifiers: Classifiers,
        seeds: Seeds,
        progress: StepProgress,
    ) -> tuple[LabelledActivations, float]:
        """The held-out activations in those photos, and the slack of the scan that found them."""
        parts, slack = [], fit_slack(self.training_set, pyramids, classifiers, _FOUND[name])
        for fold, span in enumerate(progress.split(*[1] * FOLDS)):
            if (self.training_set.folds[photos] == fold).any():
                bank = classifiers.bank(slack, fold)
                scan = partial(
                    scan_fold, self.training_set, pyramids, photos, fold, bank, seeds, self.settings, span
                )
                parts.append(self.checkpoints.step(f"{name}{fold}", LabelledActivations, scan))
                if (
                    self.observer.wants_drafts
                    and (scanned := (self.training_set.folds[photos] <= fold).mean()) < 1
                ):
                    with suppress(PoseletsError):  # nothing has been found yet
                        self._announce(
                            self._select(LabelledActivations.concatenate(parts), photos, seeds)[1], scanned
                        )
        return LabelledActivations.concatenate(parts), slack

    def _announce(self, choice: _Selection, scanned: float) -> None:
        candidates = choice.rows if self.numbers is None else self.numbers[choice.rows]
        self.observer.selected(candidates, choice.coverage, float(scanned))

    def _select(
        self, activations: LabelledActivations, photos: np.ndarray, seeds: Seeds
    ) -> tuple[Statistics, _Selection]:
        objects = self.training_set.objects
        posed = int(objects.posed[np.isin(self.training_set.object_photo, photos)].sum())
        statistics = calibrate(activations, seeds, objects, posed)
        covered = covers(activations, statistics, len(objects)) & (statistics.precision > 0)[:, None]
        rows = select(covered, self.settings.poselets or len(covered))
        if not len(rows):
            raise PoseletsError(
                "No poselet learned to find its own pattern: training needs more labelled objects"
            )
        return statistics, _Selection(rows, coverage_curve(covered[rows], posed))

    def _fit_stages(
        self, poselets: Poselets, peaks: list[Peaks]
    ) -> dict[tuple[int, Scores], StageParameters]:
        def fit(count: int, span: StepProgress) -> _BothScores:
            some = slice(None, None, 1 if count == len(poselets) else max(len(peaks) // _LESSER_PHOTOS, 1))
            training_set = replace(self.training_set, photos=self.training_set.photos[some])
            fitted = fit_stage_parameters(training_set, peaks[some], poselets[:count], self.settings, span)
            return _BothScores(fitted["q"], fitted["Q"])

        counts = offered_counts(len(poselets))
        layers: dict[tuple[int, Scores], StageParameters] = {}
        spans = self._progress("Combining the parts").split(*(count + 40 for count in counts))
        for count, span in zip(counts, spans, strict=True):
            pair = self.checkpoints.step(f"layers{count}", _BothScores, partial(fit, count, span))
            layers[count, "q"], layers[count, "Q"] = pair.plain, pair.context
        return layers

    def _metadata(self, choice: _Selection, slack: float) -> ModelMetadata:
        training_set, settings = self.training_set.originals, self.settings
        return ModelMetadata(
            training_set.category,
            training_set.skeleton,
            settings.scales,
            slack,
            settings.visibility_weight,
            training_set.sources,
            tuple((photo.source, photo.name, photo.digest) for photo in training_set.photos),
            int(training_set.objects.posed.sum()),
            settings.seed,
            tuple(choice.coverage.round(4).tolist()),
            photo_sizes=tuple(photo.size for photo in training_set.photos),
        )

    def _fit_features(self) -> tuple[FeatureExtractor, FeatureReader]:
        if self.settings.features == "hog":
            return HogExtractor(), lambda photo: HogExtractor().of(ImagePyramid(photo.read()))
        require_extra()
        from poselets.models.poselet.training.deep_head import fit_deep_features  # imports PyTorch

        parts = PartMaps.of(self.training_set, bool(self.settings.any_rotation), has_masks(self.training_set))
        spans = self._progress("Describing the photos"), self._progress("Learning where parts lie")
        return fit_deep_features(self.training_set, parts, self.settings.seed, self.checkpoints, *spans)

    @cached_property
    def _background(self) -> Background:
        return Background(
            self.training_set, self._features, self.settings, self._progress("Collecting background")
        )

    def _progress(self, step: str) -> StepProgress:
        return StepProgress(self.observer, step)
