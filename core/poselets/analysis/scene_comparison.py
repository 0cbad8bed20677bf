"""A scene model and each of its detectors measured on the same photos, filling in as the photos are searched."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets.analysis.comparison import Comparison
from poselets.analysis.passes import DEFAULT_SCHEDULE, PhotoPass, ScanSchedule
from poselets.analysis.pose_errors import PoseErrors
from poselets.evaluation.error_kinds import ErrorAnalysis
from poselets.evaluation.matching import GroundTruth
from poselets.labels import Category, Dataset, Detections, Photo, boxes
from poselets.labels.sizes import check_size
from poselets.media.images import Size
from poselets.media.sources import ImageSource
from poselets.models.scene.detector import SceneDetector, SceneTrace
from poselets.models.scene.evaluation import VoteClusters, detector_truths, vote_clusters
from poselets.models.scene.layout import MIN_OVERLAP, Layout, Scene


class SceneScan(NamedTuple):
    """What measuring needs of a trace."""

    layout: Layout
    size: Size
    detections: Detections  # the scene's objects, then those that the search removed, which score under 0.5
    gains: NDArray[np.floating]  # (n,) their evidence
    margins: NDArray[np.floating]  # (n,) the evidence that each needs
    clusters: list[VoteClusters]  # of each detector

    @classmethod
    def of(cls, trace: SceneTrace) -> "SceneScan":
        search, model = trace.search, trace.model
        removed = [step for step in search.steps if step.kind == "remove"]
        pose = np.concatenate([search.scene.pose, *(step.pose[None] for step in removed)])
        gains = np.r_[search.gains, [-step.change for step in removed]]
        found = trace.describe(Scene(pose, np.ones(pose.shape[:2], bool)), gains)
        margins = model.acceptance.margin(pose[:, 0, 2])
        return cls(model.layout, trace.size, found, gains, margins, vote_clusters(trace))


@dataclass(frozen=True, eq=False)
class SceneAnalysis:
    """One photo's scene and its labels."""

    photo: Photo
    category: Category | None
    truth: GroundTruth  # with keypoints in the model's order
    scan: SceneScan

    @cached_property
    def errors(self) -> ErrorAnalysis:
        found = self.scan.detections
        return ErrorAnalysis.of(self.photo.id, found.box, found.score, self.truth, MIN_OVERLAP)

    @cached_property
    def alone(self) -> list[ErrorAnalysis]:
        """Each detector against the labels of what it finds. Its scores are votes."""
        pairs = zip(self.scan.clusters, detector_truths(self.scan.layout, self.truth), strict=True)
        return [ErrorAnalysis.of(self.photo.id, *found, wanted, MIN_OVERLAP) for found, wanted in pairs]

    @cached_property
    def poses(self) -> PoseErrors:
        return PoseErrors.between(self.photo.id, self.scan.detections, self.truth, MIN_OVERLAP)

    def why(self, instance: int, threshold: float) -> tuple[str, str] | None:
        """What became of a labelled object, as a title and a sentence. None if it need not be found."""
        objects, scan = self.errors.objects, self.scan
        if not (objects := objects[objects.instance == instance]):
            return None
        box, score, name = objects.box[0], objects.score[0], scan.layout.category
        if score >= threshold:
            return "Found", f"Its score is {score:.2f}."
        if np.isfinite(score):
            gain, margin = (each[scan.detections.score == score][0] for each in (scan.gains, scan.margins))
            if gain <= margin:
                return (
                    "Missed: too little evidence",
                    f"Its evidence is {gain:,.1f}, and an object of its size needs {margin:,.1f}.",
                )
            return "Missed: low score", f"Its score is {score:.2f}, and the threshold is {threshold:.2f}."
        if (overlap := boxes.iou(box, scan.detections.box).max(initial=0)) >= MIN_OVERLAP:
            return "Missed: merged", "The detection that overlaps it fits a neighbouring object better."
        if overlap:
            return (
                "Missed: bad box",
                f"The nearest detection overlaps it by {overlap:.2f}, and a hit needs {MIN_OVERLAP}.",
            )
        votes = scan.clusters[0].votes[boxes.iou(box, scan.clusters[0].box) >= MIN_OVERLAP].sum()
        return (
            "Missed: not proposed",
            f"The search placed nothing here. Votes of the {name} detector: {votes:.0f}.",
        )


class SceneAnalyser:
    """One detector's analyses. A photo is searched once, however often its labels change; any thread may ask."""

    def __init__(self, detector: SceneDetector) -> None:
        self.detector = detector
        self._seen: set[ImageSource] = set()
        self._trained: dict[object, bool] = {}  # these two by photo and version
        self._analyses: dict[object, SceneAnalysis] = {}

    def analyse(self, dataset: Dataset, photo: Photo, category: Category | None) -> SceneAnalysis:
        """`category` is the one that the detector finds. Raises `UnreadablePhoto`."""
        source = dataset.source(photo)
        known = self._analyses.get(key := (source, source.version()))
        if known is None or (known.photo, known.category) != (photo, category):
            scan = known.scan if known else SceneScan.of(self.detector.trace(source.read()))
            self._seen.add(source)
            check_size(photo, scan.size)
            truth = GroundTruth.in_photo(photo, category, scan.layout.skeleton)
            self._analyses[key] = known = SceneAnalysis(photo, category, truth, scan)
        return known

    def trained_on(self, source: ImageSource) -> bool:
        if (key := (source, source.version())) not in self._trained:
            self._trained[key] = self.detector.model.trained_on(source)
        if self._trained[key]:
            self._seen.add(source)
        return self._trained[key]

    def has_seen(self, source: ImageSource) -> bool:
        """Whether that photo has been searched or found to be a training photo."""
        return source in self._seen


class _Row(NamedTuple):
    trained_on: bool
    errors: tuple[ErrorAnalysis, ...] = ()  # none if the photo is left out
    poses: PoseErrors | None = None


class SceneComparisonPass(PhotoPass[Photo, _Row]):
    """As `ComparisonPass`. Its summary's `models` are the scene model, each detector alone, and any `other` model."""

    def __init__(
        self,
        dataset: Dataset,
        category: Category,
        analyser: SceneAnalyser,
        include_trained: bool = False,
        schedule: ScanSchedule = DEFAULT_SCHEDULE,
        other: SceneAnalyser | None = None,
    ) -> None:
        self._dataset, self._category = dataset, category
        self._analysers = [analyser, other] if other else [analyser]
        self._include_trained = include_trained
        self._complete = [photo for photo in dataset.photos if category.id in photo.complete]
        seen = (
            photo
            for photo in self._complete
            if schedule.scanning or all(each.has_seen(dataset.source(photo)) for each in self._analysers)
        )
        super().__init__(list(seen), schedule)

    def summary(self) -> Comparison:
        measured = [row.errors for row in self._outcomes if row.errors]
        poses = [row.poses for row in self._outcomes if row.poses]
        return Comparison(
            models=tuple(map(ErrorAnalysis.together, zip(*measured, strict=True))),
            ablated=None,
            evidence=None,
            poses=PoseErrors.concatenate(poses) if poses else None,
            results=None,
            photos=len(measured),
            waiting=len(self._complete) - self._done,
            trained_on=sum(row.trained_on for row in self._outcomes),
            unfinished=len(self._dataset.photos) - len(self._complete),
            problems=tuple(self._problems),
        )

    def _process(self, photo: Photo) -> _Row:
        trained_on = any(each.trained_on(self._dataset.source(photo)) for each in self._analysers)
        if trained_on and not self._include_trained:
            return _Row(trained_on)
        own, *others = (each.analyse(self._dataset, photo, self._category) for each in self._analysers)
        return _Row(trained_on, (own.errors, *own.alone, *(each.errors for each in others)), own.poses)
