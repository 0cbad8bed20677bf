"""One object's keypoints from a crop round it. The backbone reads the crop once, and clicks go to the network."""

import threading
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray

from poselets._utils.parallel import parallel_map
from poselets.evaluation.keypoint_errors import tolerance
from poselets.features import backbone
from poselets.features.head import as_floats
from poselets.features.pyramid import ImagePyramid
from poselets.features.runtime import DEVICE, mixed_precision
from poselets.labels import Skeleton, boxes
from poselets.labels.detections import Detections
from poselets.models.pose.deep import network
from poselets.models.pose.deep.crops import Crop, mirrors
from poselets.models.pose.deep.weights import UPSAMPLING, DeepPoseWeights
from poselets.models.pose.estimator import PoseEstimator, PosePrompt, detections_of, keypoint_extent
from poselets.models.pose.mixture import guess_pose
from poselets.models.pose.prior import PosePrior, as_complex, as_pairs

_BANDWIDTH = 0.6  # patches; a keypoint goes where most of its heat map is within this
_ATTEMPTS, _WELL_FRAMED = 3, 0.65  # without a box, it crops again until the pose's box has this IoU
_SAME_GUESS = 0.5  # the IoU at which a crop serves further clicks
_KEPT = 60  # crops of each photo
_SEARCHED, _FOUND = 4, 0.3  # places that `find` tries, and the mean confidence that it asks for


@dataclass(frozen=True)
class CropPrediction:
    """What the network says of one crop."""

    maps: NDArray[np.floating]  # (K, rows, columns) where each keypoint is, if it is there; each sums to 1
    places: NDArray[np.floating]  # (K, 2) photo pixels
    presence: NDArray[np.floating]  # (K,)
    cues: NDArray[np.floating]  # (K, CUES)


@torch.inference_mode()
def predict_crop(
    weights: Sequence[torch.Tensor],
    crop: Crop,
    tokens: NDArray[np.int8],
    prompt: PosePrompt,
    twins: list[int],
) -> CropPrediction:
    """`tokens` (1 or 2, rows, columns, width) are the crop's, then those of its mirror image, if any.

    The two are averaged. `twins` is the skeleton's `mirror_order`.
    """
    torch.set_num_threads(1)  # the network is so small that more are slower
    clicks, states = crop.from_photo(prompt.placed[:, :2]), prompt.states
    told = (
        [crop.extent] * 2,
        [clicks, (clicks * (-1, 1) + (crop.shape[1], 0))[twins]],
        [states, states[twins]],
    )
    arrays = (
        torch.tensor(np.array(each[: len(tokens)]), dtype=torch.float32, device=DEVICE) for each in told
    )
    channels = network.prompt_channels(crop.shape, *arrays)
    with mixed_precision():
        logits, absence = network.logits(weights, as_floats(tokens), channels)
    logits[1:], absence[1:] = logits[1:, twins].flip(3), absence[1:, twins]
    total = logits.logsumexp(dim=(2, 3))
    maps = (logits - total[..., None, None]).clamp(min=-40).exp().mean(dim=0)
    places, mass = network.modes(maps, _BANDWIDTH)
    presence = (total - absence).mean(dim=0).sigmoid().cpu().numpy()
    pose = prompt.settle(crop.to_photo(places.cpu().numpy()), presence, presence)
    reach = tolerance(pose[:, :3] - (0, 0, 0.5)) / crop.patch
    right = network.mass_near(maps, places, float(reach) / 2**0.5).sum(dim=(1, 2))
    odds = torch.stack([right, mass]).logit(1e-3).cpu().numpy()
    cues = [*odds, 2 * presence - 1, np.full_like(presence, presence @ odds[0] / presence.sum())]
    return CropPrediction(maps.cpu().numpy(), pose[:, :2], pose[:, 2], np.column_stack(cues))


@dataclass(frozen=True)
class _EncodedCrop:
    """A crop and the backbone's tokens for it, kept for further clicks."""

    asked: NDArray[np.floating]  # (4,) the box of the prompt that led to it
    crop: Crop
    tokens: NDArray[np.int8]


class DeepPoseEstimator(PoseEstimator):
    poses: DeepPoseWeights

    def __init__(self, poses: DeepPoseWeights, skeleton: Skeleton) -> None:
        self.poses, self.prior, self.skeleton = poses, poses.prior, skeleton
        self._weights = [torch.tensor(each, device=DEVICE) for each in poses.network]
        self._crops: WeakKeyDictionary[ImagePyramid, deque[_EncodedCrop]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def estimate(
        self, photo: ImagePyramid, prompt: PosePrompt, prior: PosePrior | None = None
    ) -> NDArray[np.floating]:
        encoded = self._cached_crop(photo, prompt) or self._encode_crop(photo, prompt)
        found = self._predict(encoded, prompt)
        return prompt.settle(found.places, found.presence, self.poses.calibration(found.cues))

    def heat_maps(
        self, photo: ImagePyramid, prompt: PosePrompt
    ) -> tuple[NDArray[np.floating], NDArray[np.floating]]:
        encoded = self._cached_crop(photo, prompt) or self._encode_crop(photo, prompt)
        maps = self._predict(encoded, prompt).maps
        first = encoded.crop.to_photo(np.full(2, 0.5 / UPSAMPLING))
        transform = np.column_stack([encoded.crop.transform[:, :2] / UPSAMPLING, first])
        return maps / maps.max(axis=(1, 2), keepdims=True), transform

    def is_ready(self, photo: ImagePyramid, prompt: PosePrompt) -> bool:
        return self._cached_crop(photo, prompt) is not None

    def find(self, photo: ImagePyramid) -> Detections:
        """It tries the places that are most like the average patch, or the usual one in a fixed view."""
        template, nothing = self.poses.template, np.zeros((len(self.skeleton.names), 3))
        if (view := self._view(photo)) is not None:
            prompts = [PosePrompt(nothing, box=view)]
        else:
            frames = self.poses.patch.candidates(photo, bool(template.turns), _SEARCHED)
            laid = (as_pairs(factor * as_complex(template.points) + origin) for factor, origin in frames)
            prompts = [PosePrompt(nothing, votes=np.insert(each, 2, 1, axis=1)) for each in laid]
        found = parallel_map(lambda prompt: self.estimate(photo, prompt), prompts)
        poses = np.reshape(list(found), (-1, len(nothing), 4))
        scores = (poses[..., 2] * poses[..., 3]).sum(axis=1) / poses[..., 2].sum(axis=1)
        rows = [row for row in np.argsort(-scores) if view is not None or scores[row] >= _FOUND]
        return detections_of(poses[rows], scores[rows], (photo.width, photo.height))

    def _predict(self, encoded: _EncodedCrop, prompt: PosePrompt) -> CropPrediction:
        return predict_crop(self._weights, encoded.crop, encoded.tokens, prompt, self.skeleton.mirror_order)

    def _view(self, photo: ImagePyramid) -> np.ndarray | None:
        view = self.poses.view
        return view[2:] if view is not None and tuple(view[:2]) == (photo.width, photo.height) else None

    def _first_box(self, photo: ImagePyramid, prompt: PosePrompt) -> tuple[np.ndarray, bool]:
        """The (4,) box to crop round, and whether it is only a guess."""
        if ((box := self._view(photo)) is not None and prompt.allows(box)) or (box := prompt.box) is not None:
            return box, False
        return self._box_of(guess_pose(self.prior, prompt) if prompt.votes is None else prompt.votes), True

    def _box_of(self, pose: np.ndarray) -> np.ndarray:
        corners = keypoint_extent(pose)
        return corners + self.poses.margins * boxes.sizes(corners).max()

    def _cached_crop(self, photo: ImagePyramid, prompt: PosePrompt) -> _EncodedCrop | None:
        box, guessed = self._first_box(photo, prompt)
        clicks, loose = prompt.placed[prompt.states > 0, :2], guessed and prompt.votes is None
        with self._lock:
            cached = list(self._crops.get(photo, ()))
        for each in cached:
            same = boxes.iou(each.asked, box) >= _SAME_GUESS if loose else np.array_equal(each.asked, box)
            if same and each.crop.holds(clicks).all():
                return each
        return None

    def _encode_crop(self, photo: ImagePyramid, prompt: PosePrompt) -> _EncodedCrop:
        asked, guessed = self._first_box(photo, prompt)
        box, clicks = asked, prompt.placed[prompt.states > 0, :2]
        for attempt in range(1, _ATTEMPTS + 1):
            if not (crop := Crop.around(box)).holds(clicks).all():
                crop = Crop.around(boxes.extent(np.vstack([box.reshape(2, 2), clicks])))
            pixels = crop.pixels(photo)
            views = [pixels, pixels[:, ::-1]] if mirrors(self.skeleton, self.poses.view) else [pixels]
            encoded = _EncodedCrop(asked, crop, np.stack(list(parallel_map(backbone.describe, views))))
            if not guessed or attempt == _ATTEMPTS:
                break
            found = self._predict(encoded, prompt)
            before, box = box, self._box_of(np.column_stack([found.places, found.presence]))
            if boxes.iou(before, box) >= _WELL_FRAMED:
                break
        with self._lock:
            self._crops.setdefault(photo, deque(maxlen=_KEPT)).appendleft(encoded)
        return encoded
