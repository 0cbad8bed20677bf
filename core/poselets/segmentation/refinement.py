"""Beyond the paper: each pixel decided by the texture round it, then by the object's own colours."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from poselets import boxes
from poselets.arrays import sigmoid
from poselets.detection.perceptron import Perceptron
from poselets.detection.trace import Trace
from poselets.features.hog import hog
from poselets.features.pyramid import Octaves
from poselets.segmentation.appearance import Appearance, blur, edge_aware
from poselets.segmentation.frame import Frame
from poselets.segmentation.prior import Prior

ROUNDS = 2
_LAYOUT = 11  # the first of the fixed cues, which say where the object is expected
_CELL_UNIT = 60  # of cell features, so that they are about as large as those
_OVERVIEW = 64  # pixels across the view of the whole photo
_REACHES = (4, 25)  # pixels over which belief spreads where nothing changes


@dataclass(frozen=True)
class Cues:
    """What stays the same in every round, over one frame."""

    appearance: Appearance
    fixed: np.ndarray  # (features, height, width) float16
    openness: np.ndarray  # (height, width) float16: near 0 on the boundary map's lines
    cells: np.ndarray  # (rows, columns, CHANNELS) int8 features of the frame

    @classmethod
    def of(
        cls,
        octaves: Octaves,
        trace: Trace,
        hypothesis: int,
        frame: Frame,
        prior: Prior,
        others: np.ndarray,
        aligned: np.ndarray,
        boundaries: np.ndarray,
    ) -> "Cues":
        """`others` is the support of all other activations, and `aligned` the boolean mask."""
        pixels = frame.cut(octaves)
        appearance, box = Appearance.of(pixels), trace.hypotheses.box[hypothesis]
        across, down = _place(frame, box)
        shape = prior.mean, np.sqrt(prior.soft), np.log1p(prior.total), np.log1p(others), abs(across), down

        whole = Frame((0, 0, *trace.photo_size), (_OVERVIEW, _OVERVIEW))
        outside = np.maximum(*map(abs, _place(whole, box))) > 1.2
        rarity = appearance.rarity(Appearance.of(whole.cut(octaves)), outside)
        light, a, b = cv2.split(appearance.lab.astype(np.float32) - 128)
        warm = np.exp(-(((a - 16) / 10) ** 2) - ((b - 17) / 12) ** 2)  # pink and brown
        busy = np.log1p(appearance.gaps.sum(axis=0))
        looks = light / 128, np.tanh(a / 15), np.tanh(b / 15), blur(busy, 2), cv2.blur(busy, (21, 21))

        width, height = boxes.sizes(box)
        share = width * height / np.prod(trace.photo_size)
        overall = np.log(trace.hypotheses.score[hypothesis] + 0.01), np.log(width / height), np.log(share)
        x, y = _place(frame, np.array(whole.region))
        openness = 0.99 * (1 - boundaries**2)
        layout = *shape, *overall, abs(x), y
        outlines = blur(aligned.astype(np.float32), 3), blur(boundaries, 4)
        fixed = *layout, *outlines, *looks, *appearance.spread(_REACHES[1], warm, rarity)
        return cls(
            appearance,
            np.array(np.broadcast_arrays(*fixed), np.float16),
            openness.astype(np.float16),
            hog(pixels),
        )

    def cell_features(self) -> np.ndarray:
        """(features, rows × columns): each cell with its eight neighbours, and where the object is expected."""
        blocks = sliding_window_view(np.pad(self.cells, ((1, 1), (1, 1), (0, 0)), "edge"), (3, 3), (0, 1))
        layout = np.array([self.by_cell(each) for each in self.fixed[:_LAYOUT]])
        return np.concatenate([blocks.reshape(layout.shape[1], -1).T / np.float32(_CELL_UNIT), layout])

    def by_cell(self, values: np.ndarray) -> np.ndarray:
        """(rows × columns,) the mean of a (height, width) map in each cell."""
        return cv2.resize(
            values.astype(np.float32), self.cells.shape[1::-1], interpolation=cv2.INTER_AREA
        ).ravel()

    def first_belief(self, texture: Perceptron) -> np.ndarray:
        """The (height, width) probability of the object, from a stack of classifiers of cells."""
        log_odds = texture(self.cell_features()).mean(axis=0).reshape(self.cells.shape[:2])
        return sigmoid(cv2.resize(log_odds, self.openness.shape[::-1]))

    def features(self, first: np.ndarray, belief: np.ndarray) -> np.ndarray:
        """(features, height, width), given the `first_belief` and the probability from the round before."""
        likeness = self.appearance.likeness(belief)
        spread = [each for reach in _REACHES for each in self.appearance.spread(reach, belief, likeness)]
        links = np.array([self.openness] * 2, np.float32)
        spread += [edge_aware(each, links) for each in (belief, likeness)]
        return np.concatenate(
            [self.fixed, [first, likeness, blur(belief, 2), cv2.blur(belief, (25, 25)), *spread]]
        )


def refine(cues: Cues, texture: Perceptron, rounds: Perceptron) -> np.ndarray:
    """The (height, width) probability of the object."""
    belief = first = cues.first_belief(texture)
    for number in range(len(rounds)):
        belief = rounds[number].probabilities(cues.features(first, belief))
    return belief


def _place(frame: Frame, box: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (1, width) columns and (height, 1) rows of a frame, running from -1 to 1 across a box in the photo."""
    left, top, right, bottom = frame.local(box)
    rows, columns = np.indices(frame.size[::-1], sparse=True)
    return (2 * columns + 1 - left - right) / (right - left), (2 * rows + 1 - top - bottom) / (bottom - top)
