"""Beyond the paper: each pixel decided by the object's own colours."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from poselets.learning.mlp import MLP
from poselets.models.segmentation.appearance import Appearance, blur, edge_aware
from poselets.models.segmentation.frame import Frame
from poselets.models.segmentation.hypothesis import FramedHypothesis

ROUNDS = 2
_OVERVIEW = 64  # pixels across the view of the whole photo
_REACHES = (4, 25)  # pixels over which belief spreads where nothing changes


@dataclass(frozen=True)
class RefinementInputs:
    """What stays the same in every round, over one frame."""

    appearance: Appearance
    fixed: NDArray[np.floating]  # (features, height, width)
    openness: NDArray[np.floating]  # (height, width) near 0 on the boundary map's lines

    @classmethod
    def of(
        cls, subject: FramedHypothesis, aligned: NDArray[np.bool_], boundaries: NDArray[np.floating]
    ) -> "RefinementInputs":
        """`aligned` is the boolean mask of the stage before."""
        appearance, whole = subject.appearance, Frame((0, 0, *subject.votes.photo_size), (_OVERVIEW,) * 2)
        outside = np.maximum(*map(abs, whole.place(subject.box))) > 1.2
        rarity = appearance.rarity(whole.cut(subject.features.photo), outside)
        light, a, b = appearance.lab - np.float32(128)
        warm = np.exp(-(((a - 16) / 10) ** 2) - ((b - 17) / 12) ** 2)  # pink and brown
        busy = np.log1p(appearance.gaps.sum(axis=0))
        looks = light / 128, np.tanh(a / 15), np.tanh(b / 15), blur(busy, 2), cv2.blur(busy, (21, 21))

        layout = *subject.expected, *subject.situation(subject.frame)
        outlines = blur(aligned.astype(np.float32), 3), blur(boundaries, 4)
        fixed = *layout, *outlines, *looks, *appearance.spread(_REACHES[1], warm, rarity)
        return cls(appearance, subject.frame.stack(fixed), 0.99 * (1 - boundaries**2))

    def compact(self) -> "RefinementInputs":
        """In half precision, for training to keep many."""
        return RefinementInputs(
            self.appearance, self.fixed.astype(np.float16), self.openness.astype(np.float16)
        )

    def features(self, first: NDArray[np.floating], belief: NDArray[np.floating]) -> NDArray[np.floating]:
        """(features, height, width), given the probabilities from the texture and from the round before."""
        likeness = self.appearance.likeness(belief)
        spread = [each for reach in _REACHES for each in self.appearance.spread(reach, belief, likeness)]
        links = np.array([self.openness] * 2, np.float32)
        spread += [edge_aware(each, links) for each in (belief, likeness)]
        return np.array([*self.fixed, first, likeness, blur(belief, 2), cv2.blur(belief, (25, 25)), *spread])


def refine(cues: RefinementInputs, first: NDArray[np.floating], rounds: MLP) -> NDArray[np.floating]:
    """The (height, width) probability of the object, starting from the texture's."""
    belief = first
    for number in range(len(rounds)):
        belief = rounds[number].probabilities(cues.features(first, belief))
    return belief
