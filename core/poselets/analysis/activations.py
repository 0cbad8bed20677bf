"""Where one poselet fires on a data set, and how well q and Q rank that (Figs. 3 and 4 of the paper)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from poselets._utils.arrays import Table
from poselets.analysis.passes import DEFAULT_SCHEDULE, PhotoPass, ScanSchedule
from poselets.analysis.photos import PhotoAnalyser, PhotoAnalysis
from poselets.evaluation.curves import PrecisionRecallCurve
from poselets.labels import Category, Dataset, Photo
from poselets.models.poselet.training.labelling import Verdict


@dataclass(frozen=True)
class PoseletActivations(Table):
    photo: NDArray[np.integer]  # (n,) id
    window: NDArray[np.floating]  # (n, 4)
    q: NDArray[np.floating]  # (n,)
    Q: NDArray[np.floating]  # (n,)
    verdict: NDArray[np.integer]  # (n,) Verdict

    @classmethod
    def none(cls) -> "PoseletActivations":
        return cls(np.zeros(0, int), np.zeros((0, 4)), np.zeros(0), np.zeros(0), np.zeros(0, np.int8))

    @classmethod
    def of(cls, analyses: Sequence[PhotoAnalysis], poselet: int) -> "PoseletActivations":
        parts = [cls.none()]
        for analysis in analyses:
            activations = analysis.scan.activations
            if len(rows := np.flatnonzero(activations.poselet == poselet)):
                photo, verdict = np.full(len(rows), analysis.photo.id), analysis.labels.verdict[rows]
                parts.append(
                    cls(photo, activations.window[rows], activations.q[rows], activations.Q[rows], verdict)
                )
        return cls.concatenate(parts)

    def ranked(self, scores: NDArray[np.floating]) -> "PoseletActivations":
        return self[np.argsort(-scores, kind="stable")]


class RocCurve(NamedTuple):
    """The shares of the false and of the true activations that are kept as the threshold falls."""

    false: NDArray[np.floating]  # (n + 1,)
    true: NDArray[np.floating]  # (n + 1,)

    @classmethod
    def of(cls, scores: NDArray[np.floating], verdicts: NDArray[np.integer]) -> "RocCurve | None":
        """None unless some activations are true and some false."""
        true, false = (verdicts == Verdict.TRUE).sum(), (verdicts == Verdict.FALSE).sum()
        if not (true and false):
            return None
        curve = PrecisionRecallCurve.of(scores, verdicts, true)  # verdicts are numbered as outcomes are
        return cls(
            np.append(0, curve.false_alarms[curve.cuts] / false), np.append(0, curve.recall[curve.cuts])
        )

    @property
    def area(self) -> float:
        return float(np.trapezoid(self.true, self.false))


class AnalysedPhotos(NamedTuple):
    analyses: tuple[PhotoAnalysis, ...]
    waiting: int  # photos not yet scanned
    trained_on: int  # among the analyses
    unreadable: int


class AnalysisPass(PhotoPass[Photo, tuple[PhotoAnalysis, bool]]):
    """Analyses every photo of a data set, and notes whether the model was trained on it."""

    def __init__(
        self,
        dataset: Dataset,
        category: Category | None,
        analyser: PhotoAnalyser,
        schedule: ScanSchedule = DEFAULT_SCHEDULE,
    ) -> None:
        super().__init__(
            [each for each in dataset.photos if schedule.scanning or analyser.has_seen(dataset.source(each))],
            schedule,
        )
        self._dataset, self._category, self._analyser = dataset, category, analyser

    def summary(self) -> AnalysedPhotos:
        analyses = tuple(each for each, _ in self._outcomes)
        trained_on = sum(seen for _, seen in self._outcomes)
        return AnalysedPhotos(
            analyses, len(self._dataset.photos) - self._done, trained_on, len(self._problems)
        )

    def _process(self, photo: Photo) -> tuple[PhotoAnalysis, bool]:
        analysis = self._analyser.analyse(self._dataset, photo, self._category)
        return analysis, self._analyser.trained_on(self._dataset.source(photo))
