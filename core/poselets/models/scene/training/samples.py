"""The windows that cascades learn from: jittered copies of the labels, and the false alarms of a scan."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from poselets.evaluation.matching import GroundTruth
from poselets.labels import boxes
from poselets.models.scene.cascades import Cascades, RawDetections, scan_band, to_detections
from poselets.models.scene.channels import CELL, CHANNELS, MARGIN, channels
from poselets.models.scene.grid import LEVELS_PER_OCTAVE, bands, grid_shapes, octaves, to_grey
from poselets.models.scene.layout import Layout, Scene, relative_pose
from poselets.training.training_set import TrainingPhoto

NEAR = np.array([0.22, 0.22, 0.5])  # a window within this relative pose of a label is no false alarm
_MOST_PIXELS = 600_000  # a larger photo is shrunk, as far as its objects stay _AMPLE_SIZE
_AMPLE_SIZE = 64
_MOST_ENLARGED = 1.3  # a label that needs more to fill a window is too small to learn from
_TILT = np.radians(7)  # standard deviation


@dataclass(frozen=True)
class GreyPhoto:
    """A training photo in grey, with its labels."""

    grey: NDArray  # (height, width) uint8
    truth: GroundTruth
    complete: bool

    @classmethod
    def of(cls, photo: TrainingPhoto) -> "GreyPhoto":
        return cls(to_grey(photo.read()), photo.truth, photo.complete).scaled(working_scale(photo))

    @property
    def size(self) -> tuple[int, int]:
        return self.grey.shape[1], self.grey.shape[0]

    @property
    def positions(self) -> int:
        return int(grid_shapes(self.size).prod(axis=1).sum())

    def scaled(self, factor: float) -> "GreyPhoto":
        if factor == 1 or min(self.size) * factor < 1:
            return self
        method = cv2.INTER_AREA if factor < 0.7 else cv2.INTER_LINEAR
        truth = replace(
            self.truth, box=self.truth.box * factor, points=self.truth.points * (factor, factor, 1)
        )
        return GreyPhoto(
            cv2.resize(self.grey, None, fx=factor, fy=factor, interpolation=method), truth, self.complete
        )

    def varied(self, rng: np.random.Generator) -> "GreyPhoto":
        """With windows that no earlier round has seen: rescaled and, if it shows no object, mirrored or turned."""
        view = self
        if not len(self.truth):
            grey = np.rot90(self.grey, rng.choice(4, p=[0.55, 0.15, 0.15, 0.15]))
            view = replace(self, grey=np.ascontiguousarray(grey[:, :: rng.choice([-1, 1])]))
        return view.scaled(2 ** rng.uniform(-0.25, 0))


def working_scale(photo: TrainingPhoto) -> float:
    sizes = Scene.of(photo.truth).pose[photo.truth.required, 0, 2]
    ample = _AMPLE_SIZE / np.median(sizes) if len(sizes) else 0
    return float(min(max(np.sqrt(_MOST_PIXELS / np.prod(photo.size)), ample), 1))


def positives(
    view: GreyPhoto, layout: Layout, cascades: Cascades, copies: float, mirror: bool, rng: np.random.Generator
) -> list[NDArray[np.integer]]:
    """For each detector, (n, features) windows of its labels: `copies` for each object, on average."""
    scene, halves = Scene.of(view.truth), octaves(view.grey)
    windows = []
    for detector in range(len(cascades)):
        own = layout.detector_of == detector
        poses = scene.pose[scene.present & own]
        poses = poses[poses[:, 2] * _MOST_ENLARGED >= CELL * cascades.cells[detector]]
        poses = np.repeat(poses, (copies / own.sum() + rng.random(len(poses))).astype(int), axis=0)
        rows, columns = cascades.window[detector]
        shape = rows + 2 * MARGIN + 1, columns + 2 * MARGIN + 1
        strip = _jittered(halves, poses, CELL * cascades.cells[detector], CELL * np.array(shape), mirror, rng)
        planes = channels(strip.reshape(-1, strip.shape[2]))[:, : len(poses) * shape[0]]
        cells = planes.reshape(CHANNELS, len(poses), shape[0], shape[1] - 1).swapaxes(0, 1)
        cells = cells[..., MARGIN : MARGIN + rows, MARGIN : MARGIN + columns]
        windows.append(cells.reshape(len(poses), CHANNELS * rows * columns))
    return windows


def _jittered(
    halves: list[np.ndarray],
    poses: np.ndarray,
    pixels: float,
    shape: np.ndarray,
    mirror: bool,
    rng: np.random.Generator,
) -> np.ndarray:
    """(n + 1, *shape) patches in which each pose is `pixels` large, off by as much as the nearest position may be.

    The last is blank: it is the margin that `channels` takes off.
    """
    count, size = len(poses), shape[::-1]
    shrink = poses[:, 2] / pixels * 2 ** (rng.uniform(-0.6, 0.6, count) / LEVELS_PER_OCTAVE)
    octave = np.clip(np.log2(shrink).astype(int), 0, len(halves) - 1)
    turn = np.exp(1j * rng.normal(0, _TILT, count)) * shrink / 2**octave
    stretch, side = np.exp(rng.normal(0, 0.04, count)), np.where(mirror & (rng.random(count) < 0.5), -1, 1)
    across, down = turn * stretch * side, 1j * turn / stretch  # a step in the patch, as x + iy in the photo
    x, y = ((size - 1) / 2 + rng.uniform(-0.55, 0.55, (count, 2)) * CELL).T
    origin = (poses[:, 0] + 1j * poses[:, 1]) / 2**octave - (0.5 + 0.5j) - x * across - y * down
    steps = np.column_stack([across, down, origin])
    matrices, blur = np.stack([steps.real, steps.imag], axis=1), rng.uniform(-1.5, 0.9, count)
    patches = np.zeros((count + 1, *shape), np.uint8)
    flags, extent = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, size.tolist()
    for i, tones in enumerate(_tone_curves(count, rng)):
        patch = cv2.warpAffine(
            halves[octave[i]], matrices[i], extent, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )
        patches[i] = cv2.LUT(cv2.GaussianBlur(patch, (3, 3), blur[i]) if blur[i] > 0.4 else patch, tones)
    return patches


def _tone_curves(count: int, rng: np.random.Generator) -> np.ndarray:
    """(count, 256) uint8 tables that change gamma and contrast."""
    gamma = np.exp(rng.normal(0, 0.25, (count, 1)))
    contrast = np.minimum(rng.uniform(0.45, 1.5, (count, 1)), 1)
    floor = (1 - contrast) * rng.uniform(0, 0.6, (count, 1))
    return np.rint(255 * (contrast * np.linspace(0, 1, 256) ** gamma + floor)).astype(np.uint8)


def is_false(found: RawDetections, view: GreyPhoto, layout: Layout) -> NDArray[np.bool_]:
    """(n,) the detections that are surely wrong. In an unfinished photo, only those on a labelled object can be."""
    scene, false = Scene.of(view.truth), np.full(len(found), view.complete)
    spots = boxes.around(found.pose[:, :2], np.ones(2))
    doubtful = np.zeros(len(found), bool)
    for box, poses, present in zip(view.truth.box, scene.pose, scene.present, strict=True):
        inside = boxes.intersection(spots, box) > 0
        false |= inside
        for detector, pose, known in zip(layout.detector_of, poses, present, strict=True):
            own = np.flatnonzero(found.detector == detector)
            near = (np.abs(relative_pose(found.pose[own], pose)) < NEAR).all(axis=1) if known else inside[own]
            doubtful[own[near]] = True
    return false & ~doubtful


def false_alarms(
    view: GreyPhoto,
    layout: Layout,
    cascades: Cascades,
    share: float,
    rng: np.random.Generator,
    cut: bool = True,
) -> list[NDArray[np.integer]]:
    """For each detector, a random share of its false alarms: (n, features) windows if `cut`, or else their scores."""
    parts: list[NDArray[np.integer]] = [np.empty((0, 5), np.int64)]
    kept = []
    for band in bands(view.grey, cascades.reach):
        planes = channels(band.pixels)
        rows = scan_band(cascades, band, planes)
        parts.append(rows[rng.random(len(rows)) < share])
        kept.append((band, planes))
    every = np.concatenate(parts)
    false = is_false(to_detections(cascades, every), view, layout)
    if not cut:
        return [every[false & (every[:, 0] == d), 4] for d in range(len(cascades))]
    windows = [[np.empty((0, CHANNELS * window.prod()), np.int8)] for window in cascades.window]
    masks = np.split(false, np.cumsum([len(rows) for rows in parts])[:-1])
    for (band, planes), rows, mask in zip(kept, parts[1:], masks[1:], strict=True):
        for detector in np.unique(rows[mask, 0]):
            own, window = rows[mask & (rows[:, 0] == detector)], cascades.window[detector]
            top, left = (own[:, 2:4] - (band.first_row, 0) + band.reach - window // 2).T
            cells = sliding_window_view(planes, (CHANNELS, *window))[0, top, left]
            windows[detector].append(cells.reshape(len(own), -1))
    return [np.concatenate(each) for each in windows]
