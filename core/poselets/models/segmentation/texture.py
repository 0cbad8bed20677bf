"""Beyond the paper: a first belief in each cell of a frame, from the detector's own features."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from poselets._utils.arrays import sigmoid
from poselets.features.extractor import FeatureExtractor
from poselets.features.hog import CELL, OUTSIDE, TEXTURE
from poselets.labels.detections import Detections
from poselets.learning.mlp import MLP
from poselets.models.segmentation.frame import Frame
from poselets.models.segmentation.hypothesis import FramedHypothesis

_UNIT = 60  # of cell features, so that they are about as large as the other cues
_LEAST_SCORE = 0.02  # of a detection whose box counts


@dataclass(frozen=True)
class TextureCells:
    frame: Frame
    features: NDArray[np.int8]  # (rows, columns, channels) int8
    # (rows, columns, cues) float32: where objects are expected; first the prior's mean
    layout: NDArray[np.floating]

    @classmethod
    def of(cls, subject: FramedHypothesis) -> "TextureCells":
        to_photo = np.column_stack([np.diag(subject.frame.step * CELL), subject.frame.region[:2]])
        features = subject.features.cells(subject.pixels, to_photo)
        grid = replace(subject.frame, size=(features.shape[1], features.shape[0]))
        layout = (
            *(_shrunk(each, features) for each in subject.expected),
            *subject.situation(grid),
            *_claims(subject.votes.hypotheses, grid),
        )
        return cls(subject.frame, features, grid.stack(layout).transpose(1, 2, 0))

    def inputs(self) -> NDArray[np.floating]:
        """(cells, inputs): each with its eight neighbours, the frame's mean, its contrasts, and the layout."""
        cells = self.features / np.float32(_UNIT)
        blocks = sliding_window_view(np.pad(cells, ((1, 1), (1, 1), (0, 0)), "edge"), (3, 3), (0, 1))
        inside, looks = self.layout[..., :1] ** 2 + 1e-3, cells[..., TEXTURE:OUTSIDE]
        contrasts = (
            2 * abs(looks - (looks * weights).sum(axis=(0, 1)) / weights.sum())
            for weights in (inside, 1.001 - np.sqrt(inside / inside.max()))
        )
        whole = np.broadcast_to(cells.mean(axis=(0, 1)), cells.shape)
        inputs = np.concatenate(
            [blocks.reshape(*cells.shape[:2], -1), whole, *contrasts, self.layout], axis=-1
        )
        return inputs.reshape(-1, inputs.shape[-1])

    def means(self, values: NDArray[np.floating]) -> NDArray[np.floating]:
        """(cells,) the mean of a (height, width) map in each."""
        return _shrunk(values, self.features).ravel()

    def belief(self, classifiers: MLP) -> NDArray[np.floating]:
        """The (height, width) probability of an object, from a stack of classifiers."""
        log_odds = classifiers(self.inputs().T).mean(axis=0).reshape(self.features.shape[:2])
        return sigmoid(cv2.resize(log_odds, self.frame.size))


def mirror_inputs(count: int, extractor: FeatureExtractor) -> tuple[np.ndarray, np.ndarray]:
    """The (count,) order and signs that give a cell's inputs in the mirrored photo."""
    order, sign = np.arange(count), np.ones(count, np.int8)
    channels, (twins, signs) = extractor.channels, extractor.mirror
    order[: 9 * channels] = np.arange(9 * channels).reshape(-1, 3, 3)[twins, :, ::-1].ravel()
    order[9 * channels : 10 * channels] = 9 * channels + twins
    sign[: 10 * channels] = np.append(signs.repeat(9), signs)
    return order, sign


def _claims(hypotheses: Detections, frame: Frame) -> np.ndarray:
    """(3, height, width) the sum and the highest of the scores of the boxes on each pixel, and of their middles."""
    found = hypotheses.above(_LEAST_SCORE)
    across, down = (each.astype(np.float32) for each in frame.place(found.box))
    rows = found.score[:, None, None].astype(np.float32) * sigmoid(10 * (1 - abs(down)))
    claims = rows * sigmoid(8 * (1 - abs(across)))
    middles = claims * np.exp(-2 * across**2)
    return 3 * np.sqrt([claims.sum(axis=0), claims.max(axis=0, initial=0), middles.sum(axis=0)])


def _shrunk(values: np.ndarray, like: np.ndarray) -> np.ndarray:
    return cv2.resize(values.astype(np.float32), like.shape[1::-1], interpolation=cv2.INTER_AREA)
