"""Precision, recall and false alarms as the score threshold falls."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from poselets.evaluation.matching import Outcome


@dataclass(frozen=True)
class PrecisionRecallCurve:
    """Running counts over detections, highest score first, without the ignored ones."""

    scores: NDArray[np.floating]  # (n,)
    hits: NDArray[np.integer]  # (n,)
    false_alarms: NDArray[np.integer]  # (n,)
    objects: int  # how many there were to find

    @classmethod
    def of(
        cls, scores: NDArray[np.floating], outcomes: NDArray[np.integer], objects: int
    ) -> "PrecisionRecallCurve":
        order = np.argsort(-scores, kind="stable")
        order = order[outcomes[order] != Outcome.IGNORED]
        hit = outcomes[order] == Outcome.HIT
        return cls(scores[order], np.cumsum(hit), np.cumsum(~hit), int(objects))

    @property
    def recall(self) -> NDArray[np.floating]:
        return self.hits / max(self.objects, 1)

    @property
    def precision(self) -> NDArray[np.floating]:
        return self.hits / (self.hits + self.false_alarms)

    @property
    def cuts(self) -> NDArray[np.bool_]:
        """(n,) the rows at which a threshold can stop, since equal scores pass together."""
        return np.diff(self.scores, append=-np.inf) != 0

    @property
    def ap(self) -> float:
        """VOC2007's average precision: the mean of the best precision at recall 0, 0.1 ... 1 or beyond."""
        reached = (10 * self.hits >= tenth * self.objects for tenth in range(11))
        return float(np.mean([self.precision[rows].max(initial=0) for rows in reached]))

    @property
    def area(self) -> float:
        """The whole area under the precision envelope, as VOC measures from 2010."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(np.diff(self.recall, prepend=0) @ envelope)

    @property
    def best_threshold(self) -> float:
        """The score at which F1 peaks."""
        f1 = self.cuts * self.hits / (self.hits + self.false_alarms + self.objects)
        return float(self.scores[f1.argmax()]) if len(f1) else 0.5

    @property
    def working_threshold(self) -> float:
        """`best_threshold`, but at most 0.5: for true probabilities, F1 never peaks at a higher one."""
        return min(self.best_threshold, 0.5)

    def precision_at(self, recall: float) -> tuple[float, float] | None:
        """The best precision of any threshold that reaches that recall, and the threshold. None if none does."""
        rows = np.flatnonzero(self.cuts & (self.recall >= recall - 1e-9))
        if not len(rows):
            return None
        best = rows[self.precision[rows].argmax()]
        return float(self.precision[best]), float(self.scores[best])

    def recall_at(self, false_alarms: float) -> float:
        """The best recall with at most that many false alarms: a point on the ROC curve."""
        return float(self.recall[self.cuts & (self.false_alarms <= false_alarms)].max(initial=0))
